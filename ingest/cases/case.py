"""`Case`: the append-only event log that autosave, undo, audit and replay all read."""

import uuid
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise
from operator import attrgetter

from ingest.cases.clock import FIRST_EVENT_TIMING, EventTiming, compute_next_timing
from ingest.cases.events import (
    CaseEvent,
    DestinationDecided,
    OutcomeRecorded,
    PositionMeasured,
    RecordingAttached,
    RecordingExtended,
    Redacted,
    ResultShown,
    SetupUsed,
    Undone,
    UserEntry,
)
from ingest.cases.state import CaseState, StateCheckpoint, compute_state
from ingest.core.times import compute_minutes_between, get_current_time

_MAX_RESPONSE_SECONDS = 2.0
_MAX_CHECKPOINT_COUNT = 4


class Case:
    """One patient's events. They are only appended, and their order overrides their timestamps.

    The case's timeline starts at `started_at` and is monotonic, so `get_event_time(i)` differs from
    `events[i].at` after the tablet's clock has been set back.
    """

    def __init__(
        self,
        events: Iterable[CaseEvent] = (),
        *,
        id: str | None = None,
        fictional: bool = False,
        deidentified: bool = False,
    ) -> None:
        self.id = id or uuid.uuid4().hex
        self.fictional = fictional
        self.deidentified = deidentified
        self.events: list[CaseEvent] = []
        self.on_event: Callable[[Case], None] | None = None
        self._computed_timings = [FIRST_EVENT_TIMING]
        self._entry_indices: list[int] = []
        self._undone_by: dict[int, int] = {}
        self._checkpoints: dict[int, StateCheckpoint] = {}  # By event count, in order of use.
        for event in events:
            self.add_event(event)

    def add_event(self, event: CaseEvent) -> None:
        """Append `event` and call `on_event`, through which the store saves the case."""
        index = len(self.events)
        self.events.append(event)
        if isinstance(event, UserEntry):
            self._entry_indices.append(index)
        elif isinstance(event, Undone) and self._entry_indices:
            self._undo(self._entry_indices.pop(), index)
        if self.on_event:
            self.on_event(self)

    def _undo(self, entry_index: int, undo_index: int) -> None:
        """Mark an entry as undone, with an attachment's extensions.

        Otherwise they would apply to an earlier attachment of the same export.
        """
        self._undone_by[entry_index] = undo_index
        if isinstance(attached := self.events[entry_index], RecordingAttached):
            for index, event in enumerate(self.events[entry_index:], entry_index):
                if isinstance(event, RecordingExtended) and event.key == attached.key:
                    self._undone_by.setdefault(index, undo_index)

    @property
    def _timings(self) -> list[EventTiming]:
        """The timing of each event. It is computed on first use, which an export may not need."""
        timings = self._computed_timings
        if len(timings) < len(self.events):
            timings = timings.copy()  # A worker thread may be extending its own copy.
            for earlier, later in pairwise(self.events[len(timings) - 1 :]):
                timings.append(compute_next_timing(timings[-1], earlier.at, later.at))
            self._computed_timings = timings
        return timings

    @property
    def last_used_at(self) -> datetime | None:
        """The time of the last user entry or undo, or None."""
        user_events = (
            event for event in reversed(self.events) if isinstance(event, UserEntry | Undone)
        )
        return next((event.at for event in user_events), None)

    @property
    def can_undo(self) -> bool:
        """Whether there is an entry to undo."""
        return bool(self._entry_indices)

    @property
    def started_at(self) -> datetime:
        """The time of the first event, or the current time if there is none."""
        return self.events[0].at if self.events else get_current_time()

    def get_elapsed_seconds(self, index: int) -> float:
        """Return the seconds from the first event to the event at `index`."""
        return self._timings[index].elapsed

    def get_clock_offset(self, index: int) -> float:
        """Return the seconds by which the wall clock was changed before the event at `index`."""
        return self._timings[index].offset

    def get_event_time(self, index: int) -> datetime:
        """Return the first timeline time at which `get_state` includes the event at `index`."""
        return self.started_at + timedelta(seconds=self.get_elapsed_seconds(index))

    def get_state(self, at: datetime | None = None) -> CaseState:
        """Return the state at the timeline time `at`, or the current state if `at` is None."""
        if at is None:
            return self.get_state_after(len(self.events))
        elapsed = round(at.timestamp() - self.started_at.timestamp(), 6)
        count = bisect_right(self._timings, elapsed, hi=len(self.events), key=attrgetter("elapsed"))
        state = self.get_state_after(count)
        state.at = (
            state.at + timedelta(seconds=elapsed - self.get_elapsed_seconds(count - 1))
            if count
            else at
        )
        state.is_past = True
        return state

    def get_past_state(self, time: datetime) -> CaseState:
        """Return the state at `time`, a time in the current state's form."""
        # The timeline differs from the wall clock after a clock change, but ages do not.
        age = timedelta(minutes=compute_minutes_between(time, self.events[-1].at))
        return self.get_state(self.get_event_time(len(self.events) - 1) - age)

    def get_state_after(self, event_count: int) -> CaseState:
        """Return the state after the first `event_count` events."""
        if not event_count:
            return CaseState(self.started_at)
        # Worker threads read states too, so the dictionary is replaced and never mutated.
        checkpoints = dict(self._checkpoints)
        checkpoint = checkpoints.pop(event_count, None) or self._compute_checkpoint(event_count)
        items = [*checkpoints.items(), (event_count, checkpoint)]
        self._checkpoints = dict(items[-_MAX_CHECKPOINT_COUNT:])
        state = checkpoint.state
        return replace(state, form=dict(state.form), is_past=event_count < len(self.events))

    def _compute_checkpoint(self, event_count: int) -> StateCheckpoint:
        """Apply the first `event_count` events, resuming from a checkpoint if one is valid."""
        checkpoints, timings = self._checkpoints, self._timings
        start_count = max((count for count in checkpoints if count < event_count), default=0)
        if start_count and not self._can_resume(start_count, event_count):
            start_count = 0
        active_events = (
            (self.events[index], timings[index])
            for index in range(start_count, event_count)
            if self._undone_by.get(index, event_count) >= event_count
        )
        end, at = timings[event_count - 1], self.events[event_count - 1].at
        return compute_state(active_events, end, at, checkpoints.get(start_count))

    def _can_resume(self, start_count: int, event_count: int) -> bool:
        """Return whether no undo or clock change invalidates the checkpoint at `start_count`."""
        has_clock_change = any(map(attrgetter("offset"), self._timings[:event_count]))
        later_events = self.events[start_count:event_count]
        return not (has_clock_change or any(isinstance(event, Undone) for event in later_events))

    @property
    def seconds_to_decision(self) -> float | None:
        """Seconds from the first event to the decision, or None if there is no decision."""
        index = self._truncate_before_outcome()._find_decision_index()
        return None if index is None else self.get_elapsed_seconds(index)

    def _find_decision_index(self) -> int | None:
        """Return the index at which the final destination kind was chosen, or None.

        Later events may add its reason or hospital.
        """
        decision_index, kind = None, None
        for index in self._entry_indices:
            if isinstance(event := self.events[index], DestinationDecided) and event.kind != kind:
                decision_index, kind = index, event.kind
        return decision_index if kind else None

    def state_at_decision(self) -> CaseState:
        """Return the state when the destination was decided, with the later diagnosis added.

        Without a decision, it is the state at the last user entry.
        """
        truncated = self._truncate_before_outcome()
        state = truncated.get_state_after(truncated._find_cutoff_index() + 1)
        state.is_past = True
        state.decision = truncated.get_state().decision
        state.diagnosis = self.get_state().diagnosis
        return state

    def _find_cutoff_index(self) -> int:
        if (index := self._find_decision_index()) is not None:
            return index
        last_entry = max((*self._entry_indices[-1:], *self._undone_by.values()), default=-1)
        return self._find_last_response_index(last_entry)

    def _truncate_before_outcome(self) -> Case:
        """Drop entries made after the diagnosis was recorded, which would leak the label."""
        outcome_index = None
        for index, event in enumerate(self.events):
            if isinstance(event, OutcomeRecorded):
                if event.diagnosis is None:
                    outcome_index = None
                elif outcome_index is None:
                    outcome_index = index
        if outcome_index is None:
            return self
        was_edited = any(
            isinstance(event, UserEntry | Undone) for event in self.events[outcome_index:]
        )
        return Case(self.events[:outcome_index]) if was_edited else self

    def _find_last_response_index(self, entry_index: int) -> int:
        """Return the index of the last event that records the UI's response to an entry."""
        for index in range(entry_index + 1, len(self.events)):
            is_response = isinstance(
                self.events[index], SetupUsed | ResultShown | Redacted | PositionMeasured
            )
            if (
                not is_response
                or self.get_elapsed_seconds(index)
                > self.get_elapsed_seconds(entry_index) + _MAX_RESPONSE_SECONDS
            ):
                return index - 1
        return len(self.events) - 1
