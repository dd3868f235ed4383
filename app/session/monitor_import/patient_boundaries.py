"""Finds the current patient's part of a recording that spans more than one patient."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from app.storage.case_store import CaseStore
from app.storage.case_summary import CaseSummary
from ingest.cases.case import Case
from ingest.core.times import compute_minutes_between, to_wall_clock
from ingest.recording import Recording, TimeArray, to_timedelta

NEW_PATIENT_GAP = to_timedelta(30 * 60)
"""Readings that resume after a longer gap may be another patient's."""
_MAX_LEAD_BEFORE_CASE = to_timedelta(15 * 60)  # The cuff often goes on before the first tap.
_RECENT_CASE_COUNT = 10


@dataclass(frozen=True)
class CaseHistory:
    """What the case store knows about a recording and the previous patient.

    Attributes:
        case_started_at: The start of the live case.
        other_case: The latest other case that the recording is attached to.
        other_recording: That case's version of the recording, on the monitor's clock.
        previous_decision_at: When the previous patient's destination was decided.
    """

    case_started_at: datetime
    other_case: CaseSummary | None = None
    other_recording: Recording | None = None
    previous_decision_at: datetime | None = None


def load_case_history(store: CaseStore, case: Case, recording_key: str) -> CaseHistory:
    """Return what `store` knows about `recording_key` and the patient before `case`."""
    other_case = store.find_case_with_recording(recording_key, case)
    loaded_cases = store.iter_cases([other_case.id] if other_case else [])
    attachments = (loaded.get_state().attachment for loaded in loaded_cases)
    decision_times = (
        summary.started_at + timedelta(minutes=summary.decisions.minutes_to_decision)
        for summary in _list_other_recent_cases(store, case)
        if summary.decisions.minutes_to_decision is not None
        and compute_minutes_between(summary.started_at, case.started_at) > 0
    )
    return CaseHistory(
        case_started_at=case.started_at,
        other_case=other_case,
        other_recording=next((each.original for each in attachments if each), None),
        previous_decision_at=next(decision_times, None),
    )


def has_later_case(store: CaseStore, case: Case) -> bool:
    """Return whether `store` has a real case that started after `case`."""
    others = _list_other_recent_cases(store, case)
    return any(compute_minutes_between(case.started_at, other.started_at) > 0 for other in others)


def overlaps_previous_case(recording: Recording, history: CaseHistory, shift: float) -> bool:
    """Return whether `recording`, moved by `shift` seconds, starts before the last decision."""
    if history.previous_decision_at is None:
        return False
    first_time = _collect_times(recording)[:1] + to_timedelta(shift)
    return bool((first_time < to_wall_clock(history.previous_decision_at)).any())


def has_long_gap(recording: Recording, since: np.datetime64 | None = None) -> bool:
    """Return whether readings at or after `since` are more than `NEW_PATIENT_GAP` apart."""
    times = _collect_times(recording)
    return len(_find_times_after_gaps(times if since is None else times[times >= since])) > 0


def find_patient_start(
    recording: Recording, history: CaseHistory, shift: float
) -> np.datetime64 | None:
    """Return the time of the first reading after all evidence of an earlier patient.

    The result is on the monitor's clock, which `shift` seconds convert to the tablet's. It is
    None if there is no such evidence, or no such reading.
    """
    all_times = _collect_times(recording)
    times = all_times[all_times >= max(_find_times_after_gaps(all_times), default=all_times[:1])]
    if history.other_recording and history.other_recording.last_reading_time is not None:
        times = times[times > history.other_recording.last_reading_time]
    if history.previous_decision_at is not None:
        times = times[times + to_timedelta(shift) >= to_wall_clock(history.previous_decision_at)]
    if len(times) == len(all_times):
        return None
    earliest = to_wall_clock(history.case_started_at) - _MAX_LEAD_BEFORE_CASE
    times = times[times + to_timedelta(shift) >= earliest]
    return times[0] if len(times) else None


def slice_recording(recording: Recording, since: np.datetime64) -> Recording:
    """Return `recording` from `since` on, without the patient ID, which is the first patient's."""
    readings = {name: series.slice_since(since) for name, series in recording.readings.items()}
    return Recording(
        device=recording.device,
        serial=recording.serial,
        incident_id=recording.incident_id,
        started_at=since,
        readings={name: series for name, series in readings.items() if len(series)},
        beats=recording.beats[recording.beats >= since],
        twelve_leads=tuple(ecg for ecg in recording.twelve_leads if ecg.taken_at >= since),
        rhythm=recording.rhythm.slice_since(since),
        warnings=recording.warnings,
    )


def _list_other_recent_cases(store: CaseStore, case: Case) -> list[CaseSummary]:
    summaries = store.list_summaries(limit=_RECENT_CASE_COUNT)
    return [each for each in summaries if not each.fictional and each.id != case.id]


def _collect_times(recording: Recording) -> TimeArray:
    times = [series.times for series in recording.readings.values()]
    return np.unique(np.concatenate(times)) if times else recording.rhythm.times


def _find_times_after_gaps(times: TimeArray) -> TimeArray:
    return times[1:][np.diff(times) > NEW_PATIENT_GAP]
