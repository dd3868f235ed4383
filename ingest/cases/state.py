"""The state of a case at one time, computed by applying its events in order."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import NamedTuple

import msgspec
import numpy as np

from ingest.cases import events
from ingest.cases.answer_history import AnswerHistory, convert_episode_times
from ingest.cases.clock import EventTiming, compute_clock_jump, compute_elapsed_seconds
from ingest.cases.hospital_calls import HospitalCall, apply_call_event
from ingest.cases.position import CasePosition
from ingest.cases.position_history import PositionHistory, PositionHistoryEvent
from ingest.cases.pressure import align_diastolic_to_systolic
from ingest.cases.recording_delta import apply_delta, compute_delta
from ingest.core.times import compute_minutes_between, to_utc, to_wall_clock
from ingest.episode import Episode
from ingest.features import Observation, observe
from ingest.recording import Recording, TimeArray, to_timedelta
from ingest.schema.field import FieldValue
from ingest.schema.signals import PRESSURE_SIGNALS

_FIRST_ASSESSMENT_MINUTES = 10  # From the first examination. An assumption.


class TypedReading(NamedTuple):
    """A manually entered reading, timed on the tablet's wall clock."""

    signal: str
    time: np.datetime64
    value: float


@dataclass(frozen=True)
class RecordingAttachment:
    """A case's serialized recording. `excluded_readings` are timed on the monitor's clock."""

    key: str
    base_data: bytes
    shift: float
    excluded_readings: tuple[tuple[str, np.datetime64], ...] = ()
    delta_data: bytes = b""
    total_delta_bytes: int = 0
    source: str = ""

    @property
    def original(self) -> Recording:
        """The recording as read: on the monitor's clock, with no readings excluded."""
        return _decode_recording(self.base_data, self.delta_data)

    def make_extension_event(
        self, recording: Recording, shift: float, at: datetime
    ) -> events.RecordingExtended:
        """Return the event that updates the attachment to `recording`, with `shift` in seconds.

        It stores a delta until the deltas' total size reaches that of `base_data`.
        """
        if self.total_delta_bytes < len(self.base_data):
            delta = compute_delta(_decode_recording(self.base_data, b""), recording)
            if delta is not None:
                return events.RecordingExtended(
                    self.key, delta.to_bytes(), shift, is_addition=True, at=at
                )
        return events.RecordingExtended(self.key, recording.to_bytes(), shift, at=at)


@dataclass
class CaseState:
    """A case's data at time `at`. Each call of `Case.get_state` returns a new instance.

    `form` holds the history, the latest examination and the latest glucose; `episode` holds every
    examination and glucose. `answered_at` maps each field of `form` to the time of its entry.
    `decision.at` is when the destination was chosen, even if its reason was added later.
    """

    at: datetime
    form: dict[str, FieldValue] = field(default_factory=dict)
    from_notes: Mapping[str, bool] = field(default_factory=dict)
    typed_readings: tuple[TypedReading, ...] = ()
    attachment: RecordingAttachment | None = None
    drive_minutes: Mapping[str, float] = field(default_factory=dict)
    decision: events.DestinationDecided | None = None
    diagnosis: str | None = None
    setup: events.SetupUsed | None = None
    result_event: events.ResultShown | None = None
    is_past: bool = False
    answered_at: dict[str, datetime] = field(default_factory=dict)
    is_result_redacted: bool = False
    episode: Episode | None = None
    position: CasePosition | None = None
    twelve_leads: tuple[RecordingAttachment, ...] = ()  # From other devices than the monitor.
    calls: tuple[HospitalCall, ...] = ()  # The pre-alert, then each update.

    @property
    def recording(self) -> Recording:
        """The monitor and typed readings on the tablet's clock, without the excluded ones."""
        merged = _merge_readings(self.attachment, self.typed_readings, self.twelve_leads)
        return merged.slice_until(self.at) if self.is_past else merged

    @property
    def is_diverted(self) -> bool:
        """Whether the confirmed destination is not the one that received the last call."""
        return bool(self.calls) and self.calls[-1].is_other_destination(self.decision)

    def observe(self, at: datetime | None = None) -> Observation:
        """Return the observation for the scales and the model at `at` (default: `self.at`)."""
        at = at or self.at
        form, recording, episode = self.form, self.recording, self.episode
        if jump := compute_clock_jump(self.at, at):
            recording = recording.shift_times(to_timedelta(jump))
            state_time = at - timedelta(seconds=compute_elapsed_seconds(self.at, at))
            convert = partial(_move_to_clock, self.at, state_time)
            form = convert_episode_times(form, convert)
            episode = episode and episode.map_times(convert)
        observation = observe(
            {**form, "assessed_at": at}, recording, read_notes=False, episode=episode
        )
        if form.get("seizure") and self._is_answered_late("seizure"):
            return replace(observation, has_late_seizure=True)
        return observation

    def _is_answered_late(self, name: str) -> bool:
        """Return whether the field `name` was entered after the first assessment ended.

        It ends at a re-examination, the pre-alert, the departure or `_FIRST_ASSESSMENT_MINUTES`.
        """
        if (answered_at := self.answered_at.get(name)) is None:
            return False
        ends = [self.form.get("pre_alert_at"), self.form.get("departed_at")]
        if self.episode and self.episode.examinations:
            first, *later = self.episode.examinations
            ends += (item.assessed_at for item in later)
            if first.answers:
                ends.append(first.assessed_at + timedelta(minutes=_FIRST_ASSESSMENT_MINUTES))
        return any(
            isinstance(end, datetime) and compute_minutes_between(end, answered_at) > 0
            for end in ends
        )

    def apply_clock_jump(self, jump: float) -> None:
        """Shift reading times by a clock change of `jump` seconds, which preserves their age."""
        self.typed_readings = tuple(
            reading._replace(time=reading.time + to_timedelta(jump))
            for reading in self.typed_readings
        )
        if self.attachment:
            self.attachment = replace(self.attachment, shift=self.attachment.shift + jump)
        self.twelve_leads = tuple(replace(e, shift=e.shift + jump) for e in self.twelve_leads)


class StateCheckpoint(NamedTuple):
    """A state, with the accumulators from which `compute_state` can resume. Never mutate it."""

    state: CaseState
    answers: AnswerHistory
    positions: PositionHistory


def compute_state(
    active_events: Iterable[tuple[events.CaseEvent, EventTiming]],
    end: EventTiming,
    at: datetime,
    start: StateCheckpoint | None = None,
) -> StateCheckpoint:
    """Apply `active_events`, and return the state at time `at` on the clock of timing `end`.

    `start` is the result for the events before `active_events`. It is valid only if none of them
    has been undone since, and the clock offset of every event up to `end` is zero.
    """
    if start:
        state = replace(start.state, at=at)
        answers, positions = start.answers.copy(), copy(start.positions)
    else:
        state, answers, positions = CaseState(at), AnswerHistory(), PositionHistory()
    offset = 0.0
    for event, timing in active_events:
        if timing.offset != offset:
            state.apply_clock_jump(timing.offset - offset)
            offset = timing.offset
        _apply_event(state, event)
        if isinstance(event, events.AnswerEvent):
            to_current_clock = None
            if timing.offset != end.offset:
                # After a clock change, an answer keeps its age, as a reading does.
                age = timedelta(seconds=end.elapsed - timing.elapsed)
                to_current_clock = partial(_move_to_clock, event.at, at - age)
            answers.apply_event(event, to_current_clock)
        elif isinstance(event, PositionHistoryEvent):
            positions.apply_event(event, timing.elapsed)
    state.position = positions.build_position(at, end.elapsed)
    if end.offset != offset:
        state.apply_clock_jump(end.offset - offset)
    state.form, state.answered_at = answers.build_form()
    state.episode = answers.build_episode(at)
    return StateCheckpoint(state, answers, positions)


def _move_to_clock(old_reference: datetime, new_reference: datetime, time: datetime) -> datetime:
    """Return `time` on the clock that shows `new_reference` when its own shows `old_reference`."""
    return new_reference + (to_utc(time) - to_utc(old_reference))


def _apply_event(state: CaseState, event: events.CaseEvent) -> None:
    match event:
        case events.ResultShown():
            state.result_event, state.is_result_redacted = event, False
        case events.Redacted():
            state.result_event, state.is_result_redacted = None, True
        case events.Answered():
            if event.from_notes is not None:
                state.from_notes = event.from_notes
            state.calls = apply_call_event(state.calls, event, state.decision)
        case events.ReadingsTyped():
            time = to_wall_clock(event.at)
            state.typed_readings += tuple(
                TypedReading(name, time, v) for name, v in event.values.items()
            )
        case events.ReadingExcluded():
            _exclude_reading(state, event)
        case events.RecordingAttached():
            state.attachment = RecordingAttachment(
                event.key, event.data, event.shift, source=event.source
            )
        case events.RecordingExtended():
            state.attachment = _extend_attachment(state.attachment, event)
        case events.RecordingDetached():
            state.attachment = None
        case events.TwelveLeadAttached():
            state.twelve_leads += (RecordingAttachment(event.key, event.data, event.shift),)
        case events.TwelveLeadsDetached():
            state.twelve_leads = ()
        case events.DriveTimesSet():
            state.drive_minutes = event.minutes
        case events.DestinationDecided():
            state.decision = _merge_decision(state.decision, event)
            state.calls = apply_call_event(state.calls, event, state.decision)
        case events.UpdateGiven():
            state.calls = apply_call_event(state.calls, event, state.decision)
        case events.OutcomeRecorded():
            state.diagnosis = event.diagnosis
        case events.SetupUsed():
            state.setup = event


def _merge_decision(
    previous: events.DestinationDecided | None, event: events.DestinationDecided
) -> events.DestinationDecided | None:
    """Return the decision in force. Adding a reason or naming the hospital keeps its time."""
    if not event.kind:
        return None
    if previous and previous.kind == event.kind and previous.hospital in (None, event.hospital):
        return msgspec.structs.replace(event, at=previous.at)
    return event


def _exclude_reading(state: CaseState, event: events.ReadingExcluded) -> None:
    time = np.datetime64(event.time.replace(tzinfo=None), "ms")
    signals = PRESSURE_SIGNALS if event.signal in PRESSURE_SIGNALS else (event.signal,)
    excluded_keys: set[tuple[str, np.datetime64]] = {(signal, time) for signal in signals}
    if "dbp" in signals:
        excluded_keys |= {
            ("dbp", typed_at) for typed_at in _find_paired_diastolic_times(state, time)
        }
    state.typed_readings = tuple(
        reading
        for reading in state.typed_readings
        if (reading.signal, reading.time) not in excluded_keys
    )
    if attached := state.attachment:
        excluded = tuple((signal, time - to_timedelta(attached.shift)) for signal in signals)
        state.attachment = replace(
            attached, excluded_readings=attached.excluded_readings + excluded
        )


def _find_paired_diastolic_times(
    state: CaseState, systolic_time: np.datetime64
) -> Iterable[np.datetime64]:
    """Return the diastolic times paired with `systolic_time`, to exclude them with it."""
    if not any(reading.signal == "dbp" for reading in state.typed_readings):
        return ()
    readings = state.recording.readings
    times: TimeArray = readings["dbp"].times[
        align_diastolic_to_systolic(readings).times == systolic_time
    ]
    return times


def _extend_attachment(
    attached: RecordingAttachment | None, event: events.RecordingExtended
) -> RecordingAttachment | None:
    if attached is None or attached.key != event.key:  # Its attachment was undone.
        return attached
    if not event.is_addition:
        return RecordingAttachment(
            event.key, event.data, event.shift, attached.excluded_readings, source=attached.source
        )
    total_delta_bytes = attached.total_delta_bytes + len(event.data)
    return replace(
        attached, shift=event.shift, delta_data=event.data, total_delta_bytes=total_delta_bytes
    )


@lru_cache(maxsize=8)
def _decode_recording(base_data: bytes, delta_data: bytes) -> Recording:
    if delta_data:
        return apply_delta(_decode_recording(base_data, b""), Recording.from_bytes(delta_data))
    return Recording.from_bytes(base_data)


@lru_cache(maxsize=4)
def _merge_readings(
    attached: RecordingAttachment | None,
    typed: tuple[TypedReading, ...],
    twelve_leads: tuple[RecordingAttachment, ...],
) -> Recording:
    recording = Recording()
    if attached:
        recording = attached.original
        for signal, time in attached.excluded_readings:
            recording = recording.drop_reading(signal, time)
        if attached.shift:
            recording = recording.shift_times(to_timedelta(attached.shift))
    for each in twelve_leads:
        added = each.original.shift_times(to_timedelta(each.shift)).twelve_leads
        ecgs = sorted((*recording.twelve_leads, *added), key=lambda ecg: ecg.taken_at.item())
        recording = replace(recording, twelve_leads=tuple(ecgs))
    for reading in typed:
        recording = recording.with_reading(*reading)
    return recording
