"""Random access to a case's state and triage result at any time, for replay and teaching."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from types import UnionType
from typing import Self

import numpy as np

from app.formatting import MIN_LOCAL_YEAR
from app.session.positioning.demo_town import select_case_protocol
from ingest.cases import events
from ingest.cases.case import Case
from ingest.cases.deidentify import DEIDENTIFIED_START
from ingest.cases.state import CaseState
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.times import from_wall_clock, to_wall_clock
from ingest.episode import Episode, GlucoseReading
from ingest.features import Observation, observe
from ingest.recording import TIME_DTYPE, Recording, TimeSeries, to_timedelta
from ingest.schema.catalogue import EXAMINATION_FIELDS, GLUCOSE_FIELDS
from ingest.schema.field import FieldValue, Form
from models.bundle import Bundle
from models.triage.protocol import TriageProtocol
from models.triage.result import TriageResult, compute_triage

_MIN_LENGTH_SECONDS = 60.0
_RESULT_DELAY_SECONDS = 3.0  # Upper bound on the delay between an entry and its recorded result.

OverrideEvent = (
    events.Answered | events.GlucoseMeasured | events.ReadingsTyped | events.DriveTimesSet
)


@dataclass(frozen=True)
class WhatIfOverrides:
    """Values that replace the recorded ones at every position.

    `values` maps a field name to its value, or to None for unanswered. `drives` replaces the drive
    times, in minutes, unless it is None.
    """

    values: Mapping[str, FieldValue | None] = field(default_factory=dict)
    drives: Mapping[str, float] | None = None

    def __bool__(self) -> bool:
        return bool(self.values) or self.drives is not None

    def apply_event(self, event: OverrideEvent) -> WhatIfOverrides:
        """Return a copy that also contains the values or drive times of `event`."""
        if isinstance(event, events.DriveTimesSet):
            return replace(self, drives=event.minutes)
        values = {**self.values}
        if isinstance(event, events.GlucoseMeasured):
            values |= dict.fromkeys(GLUCOSE_FIELDS)  # The other unit must not remain.
        return replace(self, values=values | event.values)

    def observe(self, state: CaseState) -> Observation:
        """Return the observation of `state` with `values` applied.

        An overridden vital sign or glucose replaces all its readings, so that they do not affect
        its features. An overridden item replaces its answer in every examination so far,
        since any of them may route.
        """
        if not self.values:
            return state.observe()
        form = {**state.form, **self.values, "assessed_at": state.at}
        recording = state.recording
        readings = {
            name: series for name, series in recording.readings.items() if name not in self.values
        }
        answered = {name: value for name, value in form.items() if value is not None}
        episode = state.episode and self._override_episode(state.episode, answered)
        return observe(
            answered, replace(recording, readings=readings), read_notes=False, episode=episode
        )

    def _override_episode(self, episode: Episode, form: Form) -> Episode:
        items = {name: value for name, value in self.values.items() if name in EXAMINATION_FIELDS}
        examinations = tuple(
            replace(
                examination,
                answers={
                    name: value
                    for name, value in {**examination.answers, **items}.items()
                    if value is not None
                },
            )
            for examination in episode.examinations
        )
        readings = episode.glucose_readings
        if not self.values.keys().isdisjoint(GLUCOSE_FIELDS):
            reading = GlucoseReading.from_form(form, examinations[0].assessed_at)
            readings = (reading,) if reading else ()
        return replace(episode, examinations=examinations, glucose_readings=readings)


NO_OVERRIDES = WhatIfOverrides()


@dataclass(frozen=True)
class ReplayFrame:
    """The case state at one position, and its result under the current model and protocol."""

    state: CaseState
    triage: TriageResult


class CaseTimeline:
    """A private copy of a case, indexed by position: seconds since its first event."""

    def __init__(self, case: Case, device: str = "", length: float = 0) -> None:
        """Copy `case`. `length` is the minimum length of the timeline, in seconds.

        `device` is the monitor's name if the case consists only of a monitor export.
        """
        self.case = Case(
            case.events, id=case.id, fictional=case.fictional, deidentified=case.deidentified
        )
        self.device = device
        self._start = self.case.started_at
        self.entry_positions = self._list_event_positions(events.UserEntry, events.Undone)
        # Diagnoses and clock-driven results can be days later, so they do not extend the length.
        last_position = max(
            (*self.entry_positions, *self._list_event_positions(events.RecordingExtended)),
            default=0,
        )
        self.length = max(length, last_position + _RESULT_DELAY_SECONDS, _MIN_LENGTH_SECONDS)

    @classmethod
    def from_recording(cls, recording: Recording) -> Self:
        """Return a timeline that runs from the first reading of `recording` to its last.

        Raises `InputError` if it has neither readings nor 12-lead ECGs.
        """
        time_arrays = [series.times for series in recording.readings.values()]
        time_arrays += [np.array([ecg.taken_at]) for ecg in recording.twelve_leads]
        if not time_arrays:
            raise InputError(Message("holds no readings to replay"))
        first_time = min(times[0] for times in time_arrays)
        last_time = max(times[-1] for times in time_arrays)
        start = from_wall_clock(first_time)
        start = (start if start.year >= MIN_LOCAL_YEAR else DEIDENTIFIED_START).astimezone()
        shift_seconds = float((to_wall_clock(start) - first_time) / to_timedelta(1))
        case = Case([events.RecordingAttached.from_recording(recording, shift_seconds, at=start)])
        length = float((last_time - first_time) / to_timedelta(1))
        return cls(case, device=recording.device or "?", length=length)

    def get_time_at(self, position: float) -> datetime:
        """Return the time at `position` seconds."""
        return self._start + timedelta(seconds=position)

    def compute_state(self, position: float) -> CaseState:
        """Return the case state at `position` seconds."""
        return self.case.get_state(self.get_time_at(position))

    def compute_frame(
        self,
        position: float,
        bundle: Bundle | None,
        protocol: TriageProtocol,
        what_if: WhatIfOverrides = NO_OVERRIDES,
    ) -> ReplayFrame:
        """Return the state at `position` seconds and its triage result, with `what_if` applied."""
        state = self.compute_state(position)
        if what_if.drives is not None:
            state = replace(state, drive_minutes=what_if.drives)
        triage = compute_triage(
            what_if.observe(state),
            bundle,
            select_case_protocol(self.case, protocol),
            state.drive_minutes,
            decision=state.decision,
            position=state.position,
        )
        return ReplayFrame(state, triage)

    def list_step_positions(self) -> list[float]:
        """Return the position of each entry, or of the recorded result that directly follows it."""
        result_positions = [position for position, _ in self.iter_recorded_results()]
        result_positions.append(math.inf)
        pairs = (
            (entry, result_positions[bisect_left(result_positions, entry)])
            for entry in self.entry_positions
        )
        return [
            result if result - entry < _RESULT_DELAY_SECONDS else entry for entry, result in pairs
        ]

    def list_pressure_positions(self) -> list[float]:
        """Return the sorted positions of the systolic readings, including excluded ones."""
        state = self.compute_state(self.length)
        excluded_times = (
            event.time for event in self.case.events if isinstance(event, events.ReadingExcluded)
        )
        included_times = state.recording.readings.get("sbp", TimeSeries()).times
        times = np.array([*included_times, *map(to_wall_clock, excluded_times)], TIME_DTYPE)
        positions = (self.length + (times - to_wall_clock(state.at)) / to_timedelta(1)).round(3)
        return sorted(float(position) for position in positions if 0 <= position <= self.length)

    def iter_recorded_results(self) -> Iterator[tuple[float, events.ResultShown]]:
        """Yield the position and event of each displayed result within `length`."""
        for index, event in enumerate(self.case.events):
            if (
                isinstance(event, events.ResultShown)
                and self.case.get_elapsed_seconds(index) <= self.length
            ):
                yield self.case.get_elapsed_seconds(index), event

    def _list_event_positions(self, *event_types: type | UnionType) -> list[float]:
        return sorted(
            {
                self.case.get_elapsed_seconds(index)
                for index, event in enumerate(self.case.events)
                if isinstance(event, event_types)
            }
        )


@dataclass(frozen=True)
class ReplayMoment:
    """A position in a timeline, in seconds, from which to create a teaching case."""

    timeline: CaseTimeline
    position: float
