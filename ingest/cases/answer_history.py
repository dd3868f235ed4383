"""Accumulates a case's answer events into a form, examinations, glucose readings and doses."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from ingest.cases import events
from ingest.core.times import add_minutes, to_utc
from ingest.episode import Episode, ExaminationRecord, GlucoseReading, Treatment
from ingest.schema.catalogue import (
    EPISODE_TIME_FIELDS,
    EXAMINATION_FIELDS,
    GLUCOSE_FIELDS,
)
from ingest.schema.field import FieldValue

type TimeConverter = Callable[[datetime], datetime]


@dataclass
class _TimedAnswers:
    values: dict[str, FieldValue] = field(default_factory=dict)
    times: dict[str, datetime] = field(default_factory=dict)
    first_answered_at: datetime | None = None

    def copy(self) -> _TimedAnswers:
        return _TimedAnswers(dict(self.values), dict(self.times), self.first_answered_at)

    def set_answer(self, name: str, value: FieldValue | None, time: datetime) -> None:
        if value is None:
            self.values.pop(name, None)
            self.times.pop(name, None)
            return
        if not self.values:
            self.first_answered_at = time
        self.values[name], self.times[name] = value, time


class AnswerHistory:
    """The answers of a case so far. Apply its events in order."""

    def __init__(self) -> None:
        self._history = _TimedAnswers()
        self._examinations = [_TimedAnswers()]
        self._glucose_readings: list[GlucoseReading] = []
        self._repeated_treatments: list[Treatment] = []

    def copy(self) -> AnswerHistory:
        """Return a history whose later events change neither this one nor what it has built."""
        history = AnswerHistory()
        history._history = self._history.copy()
        history._examinations = [answers.copy() for answers in self._examinations]
        history._glucose_readings = list(self._glucose_readings)
        history._repeated_treatments = list(self._repeated_treatments)
        return history

    def apply_event(
        self, event: events.AnswerEvent, to_current_clock: TimeConverter | None
    ) -> None:
        """Apply `event`. `to_current_clock` corrects its times if the clock changed later."""
        time = to_current_clock(event.at) if to_current_clock else event.at
        match event:
            case events.Answered():
                values: Mapping[str, FieldValue | None] = event.values
                if to_current_clock:
                    values = convert_episode_times(values, to_current_clock)
                self._set_answers(values, time, event.examination_number)
                if not values.keys().isdisjoint(GLUCOSE_FIELDS):
                    self._correct_glucose(values, time, event.glucose_number)
            case events.ExaminationStarted():
                if self._examinations[-1].values:  # An empty examination is reused.
                    self._examinations.append(_TimedAnswers())
                self._set_answers(event.values, time, None)
            case events.GlucoseMeasured():
                if reading := GlucoseReading.from_form(event.values, time):
                    self._glucose_readings.append(reading)
            case events.TreatmentGiven() if event.name in self._history.values:
                self._repeated_treatments.append(Treatment(time, event.name))
            case events.TreatmentGiven():
                self._history.set_answer(event.name, time, time)
            case events.DoseCorrected():
                self._correct_dose(event, time)

    def build_form(self) -> tuple[dict[str, FieldValue], dict[str, datetime]]:
        """Return the history with the latest examination and glucose, and each answer's time."""
        latest = self._examinations[-1]
        form, times = self._history.values | latest.values, self._history.times | latest.times
        for reading in self._glucose_readings[-1:]:
            form[reading.field_name], times[reading.field_name] = reading.value, reading.time
        return form, times

    def build_episode(self, at: datetime) -> Episode:
        """Return the episode. An examination is timed by its first answer, or `at` if empty."""
        examinations = tuple(
            ExaminationRecord(
                number,
                answers.first_answered_at if answers.values and answers.first_answered_at else at,
                answers.values,
                answers.times,
            )
            for number, answers in enumerate(self._examinations, 1)
        )
        return Episode(
            examinations, tuple(self._glucose_readings), tuple(self._repeated_treatments)
        )

    def _set_answers(
        self, values: Mapping[str, FieldValue | None], time: datetime, number: int | None
    ) -> None:
        count = len(self._examinations)
        index = (number or count) - 1
        for name, value in values.items():
            if name in EXAMINATION_FIELDS:
                if 0 <= index < count:
                    self._examinations[index].set_answer(name, value, time)
            elif name not in GLUCOSE_FIELDS:
                self._history.set_answer(name, value, time)
                if value is None:
                    self._repeated_treatments = [
                        dose for dose in self._repeated_treatments if dose.name != name
                    ]

    def _correct_dose(self, event: events.DoseCorrected, time: datetime) -> None:
        """Apply `event`, entered at `time`. The earliest remaining dose sets the field."""
        name = event.name
        doses = Episode(repeated_treatments=tuple(self._repeated_treatments)).list_treatments(
            self._history.values
        )
        times = [dose.time for dose in doses if dose.name == name]
        if not 1 <= event.number <= len(times):
            return
        previous_time = times.pop(event.number - 1)
        if event.shift_minutes is not None:
            times.append(min(add_minutes(previous_time, event.shift_minutes), time, key=to_utc))
            times.sort(key=to_utc)
        self._history.set_answer(name, times[0] if times else None, time)
        others = [dose for dose in self._repeated_treatments if dose.name != name]
        self._repeated_treatments = [*others, *(Treatment(later, name) for later in times[1:])]

    def _correct_glucose(
        self, values: Mapping[str, FieldValue | None], time: datetime, number: int | None
    ) -> None:
        """Replace or delete reading `number` (default: the latest), or add the first reading."""
        readings = self._glucose_readings
        index = (number or len(readings)) - 1
        if not 0 <= index < len(readings):
            if not readings and (first := GlucoseReading.from_form(values, time)):
                readings.append(first)
        elif corrected := GlucoseReading.from_form(values, readings[index].time):
            readings[index] = corrected
        elif readings[index].field_name in values:
            del readings[index]


def convert_episode_times[T](
    values: Mapping[str, T], convert: TimeConverter
) -> dict[str, T | datetime]:
    """Return `values` with `convert` applied to the times of milestones and treatments."""
    return {
        name: convert(value)
        if name in EPISODE_TIME_FIELDS and isinstance(value, datetime)
        else value
        for name, value in values.items()
    }
