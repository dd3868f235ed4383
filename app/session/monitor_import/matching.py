"""Compares an imported recording with the attached one, and builds the events that extend it."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from app.session.imported_recording import ImportedRecording, has_measurements
from app.session.monitor_import.patient_boundaries import slice_recording
from ingest.cases.clock import compute_clock_jump
from ingest.cases.events import ReadingExcluded, RecordingExtended, get_recording_key
from ingest.cases.state import CaseState, RecordingAttachment
from ingest.core.times import from_wall_clock, to_wall_clock
from ingest.recording import Recording, TimeSeries, to_timedelta
from ingest.schema.signals import PRESSURE_SIGNALS

_MAX_WAVEFORM_LEAD = to_timedelta(15 * 60)  # How far traces may run past the last attached reading.


class RecordingRelation(Enum):
    """How an imported recording relates to the attached one."""

    DUPLICATE = auto()
    """The same incident with the same readings and no later 12-lead, from any source."""
    EXTENSION = auto()
    """The same incident with every attached reading unchanged, and more, from any source."""
    REVISION = auto()
    """The attached source, with an attached reading or the patient ID changed or removed."""
    UNRELATED = auto()


@dataclass(frozen=True)
class RecordingComparison:
    """The result of `compare_with_attachment`.

    Attributes:
        relation: How the two recordings relate.
        recording: The imported recording. Unless it is unrelated, it is on the attached
            recording's clock, and sliced where the attached recording was sliced.
        key: The recording key under which to attach `recording`.
        is_same_source: Whether both were read from the same location.
    """

    relation: RecordingRelation
    recording: Recording
    key: str
    is_same_source: bool = False


def compare_with_attachment(
    attached: RecordingAttachment | None, imported: ImportedRecording
) -> RecordingComparison:
    """Classify `imported` against `attached` by source and by content.

    Equal keys alone prove nothing: tables without an ID share a key if their first times match.
    """
    if attached is None:
        return RecordingComparison(RecordingRelation.UNRELATED, imported.recording, imported.key)
    old, is_same_source = attached.original, attached.source == imported.source
    aligned = _align_clock(attached, imported.recording)
    key, new = get_recording_key(aligned), aligned
    if old.started_at is not None and get_recording_key(old) != attached.key == key:
        new = slice_recording(aligned, old.started_at)
    is_same_incident = key == attached.key and old.patient_id in ("", new.patient_id)
    if not has_measurements(new):
        relation = RecordingRelation.UNRELATED
    elif is_same_incident and contains_readings(new, old):
        is_longer = get_last_time(new) > get_last_time(old)
        has_more = is_longer or not contains_readings(old, new)
        relation = RecordingRelation.EXTENSION if has_more else RecordingRelation.DUPLICATE
    elif is_same_source and (key == attached.key or has_common_reading(new, old)):
        relation = RecordingRelation.REVISION
    else:
        relation = RecordingRelation.UNRELATED
    if relation is RecordingRelation.UNRELATED:
        return RecordingComparison(relation, imported.recording, imported.key, is_same_source)
    return RecordingComparison(relation, new, key, is_same_source)


def contains_readings(recording: Recording, subset: Recording) -> bool:
    """Return whether `recording` has every reading of `subset`, with equal time and value."""
    return all(
        _match_readings(series, recording.readings.get(signal, TimeSeries())).all()
        for signal, series in subset.readings.items()
    )


def has_common_reading(first: Recording, second: Recording) -> bool:
    """Return whether both recordings have a reading with equal signal, time and value."""
    return any(
        _match_readings(series, second.readings.get(signal, TimeSeries())).any()
        for signal, series in first.readings.items()
    )


def get_last_time(recording: Recording) -> np.datetime64:
    """Return the time of the last measurement in `recording`, which must have one."""
    times = [series.times[-1] for series in recording.readings.values()]
    return max(
        [*times, *(ecg.taken_at for ecg in recording.twelve_leads)] or recording.rhythm.times
    )


def get_last_tablet_time(attached: RecordingAttachment) -> np.datetime64:
    """Return the time of the last attached measurement, on the tablet's clock."""
    return get_last_time(attached.original) + to_timedelta(attached.shift)


def compute_age_seconds(recording: Recording, now: datetime) -> float:
    """Return the seconds from the last measurement to `now`; negative if it is in the future."""
    return float((to_wall_clock(now) - get_last_time(recording)) / to_timedelta(1))


def get_current_shift(state: CaseState, now: datetime) -> float:
    """Return the attachment's shift in seconds, including a clock change since the last event."""
    assert state.attachment
    return state.attachment.shift + compute_clock_jump(state.at, now)


def build_growth_event(
    state: CaseState, extension: Recording, now: datetime
) -> RecordingExtended | None:
    """Return the event that updates the attachment to `extension`, or None if nothing changes.

    `extension` is the `recording` of a duplicate or extension `RecordingComparison`.
    """
    attached = state.attachment
    assert attached
    merged = merge_waveforms(extension, fallback=attached.original)
    if merged == attached.original:
        return None
    shift = min(get_current_shift(state, now), compute_age_seconds(merged, now))
    return attached.make_extension_event(merged, shift, now)


def build_waveform_event(
    state: CaseState, with_waveforms: Recording, now: datetime
) -> RecordingExtended | None:
    """Return the event that adds the 12-leads and rhythm of `with_waveforms`, but no reading."""
    assert state.attachment
    old = state.attachment.original
    new = with_waveforms.slice_until(get_last_time(old) + _MAX_WAVEFORM_LEAD)
    updated = replace(old, twelve_leads=new.twelve_leads, rhythm=new.rhythm)
    return build_growth_event(state, updated, now)


def build_strike_events(
    attached: RecordingAttachment, replacement: Recording, shift: float, now: datetime
) -> list[ReadingExcluded]:
    """Return events that strike out again each struck reading that `replacement` still has.

    `shift` is the replacement's, in seconds. A reading whose value was corrected is not struck.
    """
    events: dict[tuple[str, np.datetime64], ReadingExcluded] = {}
    for signal, time in attached.excluded_readings:
        # A pressure is struck with all its parts, so its first part that exists stands for it.
        group = PRESSURE_SIGNALS if signal in PRESSURE_SIGNALS else (signal,)
        for name in group:
            old = (
                attached.original.readings.get(name, TimeSeries())
                .slice_since(time)
                .slice_until(time)
            )
            if len(old):
                if _match_readings(old, replacement.readings.get(name, TimeSeries())).any():
                    tablet_time = from_wall_clock(time + to_timedelta(shift))
                    events[name, time] = ReadingExcluded(name, tablet_time, at=now)
                break
    return list(events.values())


def merge_waveforms(recording: Recording, *, fallback: Recording) -> Recording:
    """Return `recording` with the 12-lead traces and rhythm that only `fallback` has."""
    by_time = {ecg.taken_at: ecg for ecg in fallback.twelve_leads}
    for ecg in recording.twelve_leads:
        if ecg.leads or ecg.taken_at not in by_time:
            by_time[ecg.taken_at] = ecg
    return replace(
        recording,
        twelve_leads=tuple(by_time[time] for time in sorted(by_time)),
        rhythm=recording.rhythm if len(recording.rhythm) else fallback.rhythm,
    )


def _align_clock(attached: RecordingAttachment, recording: Recording) -> Recording:
    """Undo the constant offset that a reader applies to earlier times after a clock change.

    The attachment stays on its original clock, so its key and struck readings remain valid.
    """
    if recording.started_at is None or not any(map(_is_clock_warning, recording.warnings)):
        return recording
    try:  # The key ends with the start of the whole export, even if a slice was attached.
        attached_start = np.datetime64(attached.key.rpartition("|")[2], "ms")
    except ValueError:
        return recording
    if np.isnat(attached_start) or attached_start == recording.started_at:
        return recording
    aligned = recording.shift_times(attached_start - recording.started_at)
    return aligned if contains_readings(aligned, attached.original) else recording


def _is_clock_warning(warning: str) -> bool:
    from ingest.monitors.clock_changes import CLOCK_CHANGED  # Its package imports every parser.

    return getattr(warning, "template", None) == CLOCK_CHANGED.template


def _match_readings(series: TimeSeries, other: TimeSeries) -> NDArray[np.bool_]:
    """Return a mask of the readings in `series` that `other` has with equal time and value."""
    count = len(series)
    if series == TimeSeries(other.times[:count], other.values[:count]):
        return np.ones(count, bool)
    return np.isin(_pack_readings(series), _pack_readings(other))


def _pack_readings(series: TimeSeries) -> NDArray[np.complex128]:
    """Pack each (time, value) pair into one number. Milliseconds are exact in a float64."""
    return np.asarray(series.times.astype(np.int64) + 1j * series.values, np.complex128)
