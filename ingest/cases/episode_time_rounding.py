"""Rounds the milestones and treatment times of a de-identified case that were chosen by the clock.

An exactly shifted 10:05 would reveal the minute and second at which the case started. Plain
rounding would move a dose across a reading, and so change which pressure or examination is used.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec

from ingest.cases import events
from ingest.cases.case import Case
from ingest.cases.state import CaseState
from ingest.core.times import from_wall_clock
from ingest.schema.catalogue import EPISODE_TIME_FIELDS, TREATMENT_FIELDS
from ingest.schema.signals import PRESSURE_SIGNALS

_TICK = timedelta(milliseconds=1)


class _TimeAnswer(NamedTuple):
    shifted_time: datetime
    event_index: int
    name: str
    is_clock_time: bool


def round_episode_times(
    original: Case, shifted: Sequence[events.CaseEvent], origin: datetime, resolution: timedelta
) -> list[events.CaseEvent]:
    """Return `shifted`, the copies of `original`'s events, with whole-minute episode times rounded.

    Each moves back to a multiple of `resolution` from `origin`, but never before an earlier
    milestone, dose, or reading that it must follow. Those times are already in the copy.
    """
    rounded = list(shifted)
    # A treatment precedes a milestone of the same time, since its lower bound may be later.
    answers = sorted(
        _iter_time_answers(original, shifted),
        key=lambda answer: (answer.shifted_time, answer.name not in TREATMENT_FIELDS),
    )
    if not any(answer.is_clock_time for answer in answers):
        return rounded
    state = Case(shifted).get_state()
    dose_times = [event.at for event in shifted if isinstance(event, events.TreatmentGiven)]
    previous_time = datetime.min
    for time, index, name, is_clock_time in answers:
        if is_clock_time and isinstance(event := rounded[index], events.Answered):
            bounds = (*dose_times, *_iter_ordering_times(state, name))
            time = max(
                time - (time - origin) % resolution,
                previous_time,
                *(bound for bound in bounds if bound <= time),
            )
            rounded[index] = msgspec.structs.replace(event, values=event.values | {name: time})
        previous_time = time
    return rounded


def _iter_time_answers(
    original: Case, shifted: Sequence[events.CaseEvent]
) -> Iterator[_TimeAnswer]:
    for index, (event, copy) in enumerate(zip(original.events, shifted, strict=True)):
        if isinstance(event, events.Answered) and isinstance(copy, events.Answered):
            for name in EPISODE_TIME_FIELDS.intersection(event.values):
                if isinstance(time := event.values[name], datetime):
                    is_clock_time = not (time.second or time.microsecond)
                    yield _TimeAnswer(copy.values[name], index, name, is_clock_time)


def _iter_ordering_times(state: CaseState, name: str) -> Iterator[datetime]:
    """Yield the times whose order relative to the field `name` affects a result."""
    if name == "antihypertensive_at":
        for signal in state.recording.readings.keys() & PRESSURE_SIGNALS:
            yield from map(from_wall_clock, state.recording.readings[signal].times)
    elif name == "glucose_given_at" and state.episode:
        yield from (item.assessed_at + _TICK for item in state.episode.examinations)
        yield from (reading.time for reading in state.episode.glucose_readings)
