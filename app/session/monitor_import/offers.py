"""Builds the offer that the physician confirms or declines, with its warnings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from app.session.imported_recording import ImportedRecording
from app.session.monitor_import import matching, patient_boundaries
from app.session.monitor_import.matching import RecordingComparison, RecordingRelation
from app.session.monitor_import.patient_boundaries import CaseHistory
from ingest.cases.clock import compute_clock_jump
from ingest.cases.state import CaseState
from ingest.core.message import Message
from ingest.core.text import fold_case_and_accents
from ingest.recording import Recording

STALE_AFTER_SECONDS = 15 * 60
_CLOCK_TOLERANCE_SECONDS = 120
_MAX_TIME_ZONE_SECONDS = 26 * 3600  # The largest difference between two time zones.


@dataclass(frozen=True)
class RecordingOffer:
    """A recording that is attached only after a tap.

    Attributes:
        imported: The export as it was read.
        comparison: Its relation to the attached recording, and the content to attach.
        shift: The seconds to add to the monitor's clock to get the tablet's.
        is_stale: Whether the last reading or the file is older than `STALE_AFTER_SECONDS`.
        warnings: Every reason why it may not be this patient's.
        patient_start: Where this patient's part starts, if it may start with another patient.
    """

    imported: ImportedRecording
    comparison: RecordingComparison
    shift: float
    is_stale: bool
    warnings: tuple[Message, ...]
    patient_start: np.datetime64 | None

    @property
    def recording(self) -> Recording:
        """The content to attach, on the monitor's clock."""
        return self.comparison.recording

    @property
    def is_revision(self) -> bool:
        """Whether the attached export was modified, so that attached readings may be wrong."""
        return self.comparison.relation is RecordingRelation.REVISION


def build_offer(
    imported: ImportedRecording, state: CaseState, history: CaseHistory, now: datetime
) -> RecordingOffer:
    """Return the offer of `imported` to the case in `state` at the time `now`."""
    comparison = matching.compare_with_attachment(state.attachment, imported)
    recording = comparison.recording
    other = history.other_recording
    if other and other.readings and not matching.has_common_reading(other, imported.recording):
        history = replace(history, other_case=None, other_recording=None)  # Only the key matches.
    file_age = max(0.0, now.timestamp() - imported.modified_at.timestamp())
    age = matching.compute_age_seconds(recording, now)
    if _should_keep_shift(comparison, state):
        base_shift = matching.get_current_shift(state, now)
        clock_lead = max(0.0, base_shift - age)
    else:
        base_shift = _compute_daylight_saving_shift(imported.modified_at, now)
        clock_lead = _estimate_clock_lead(age - base_shift, file_age)
    shift = base_shift - clock_lead
    is_stale = max(age - shift, file_age) > STALE_AFTER_SECONDS
    warnings = [
        *_list_history_warnings(recording, history, shift, is_stale=is_stale),
        *_list_content_warnings(recording, state, clock_lead),
        *_list_replacement_warnings(comparison, state),
    ]
    patient_start = None
    if comparison.relation is RecordingRelation.UNRELATED:
        patient_start = patient_boundaries.find_patient_start(recording, history, shift)
    return RecordingOffer(imported, comparison, shift, is_stale, tuple(warnings), patient_start)


def is_same_export(shown: RecordingOffer, current: RecordingOffer) -> bool:
    """Return whether `current` is the export of `shown`, with at most added readings."""
    old, new = shown.imported, current.imported
    return (
        (old.source, old.key) == (new.source, new.key)
        and old.recording.patient_id in ("", new.recording.patient_id)
        and matching.contains_readings(new.recording, old.recording)
    )


def has_conflicting_patient_id(recording: Recording, state: CaseState) -> bool:
    """Return whether the ID in `recording` differs from both the form's and the attached one."""
    attached_id = state.attachment.original.patient_id if state.attachment else ""
    known_ids = {
        fold_case_and_accents(each) for each in (str(state.form.get("id", "")), attached_id) if each
    }
    return (
        bool(known_ids and recording.patient_id)
        and fold_case_and_accents(recording.patient_id) not in known_ids
    )


def _should_keep_shift(comparison: RecordingComparison, state: CaseState) -> bool:
    """A revision may have corrected the time that made the monitor's clock appear ahead."""
    if state.attachment is None or comparison.relation is RecordingRelation.UNRELATED:
        return False
    return comparison.relation is not RecordingRelation.REVISION or state.attachment.shift > 0


def _compute_daylight_saving_shift(modified_at: datetime, now: datetime) -> float:
    """Return the seconds by which local time changed since a recent `modified_at`."""
    if not 0 < now.timestamp() - modified_at.timestamp() < _MAX_TIME_ZONE_SECONDS:
        return 0.0
    return compute_clock_jump(modified_at.astimezone(), now.astimezone())


def _estimate_clock_lead(reading_age: float, file_age: float) -> float:
    """Return the minimum seconds by which the monitor's clock is ahead, from two ages in seconds.

    A reading cannot be later than the file that contains it. A lead beyond any time zone, with
    readings that are not in the future, is blamed on the file's date: it only marks the export
    as stale.
    """
    lead = file_age - reading_age
    if reading_age < 0 or _CLOCK_TOLERANCE_SECONDS < lead <= _MAX_TIME_ZONE_SECONDS:
        return lead
    return 0.0


def _list_history_warnings(
    recording: Recording, history: CaseHistory, shift: float, *, is_stale: bool
) -> Iterator[Message]:
    if history.other_case:
        started_at = f"{history.other_case.started_at:%Y-%m-%d %H:%M}"
        yield Message("Already attached to another case, started {time}.", time=started_at)
    elif not is_stale and patient_boundaries.overlaps_previous_case(recording, history, shift):
        yield Message("The monitor was already recording during the last case.")
    if is_stale:
        yield Message("Old export: it may be an earlier patient's.")


def _list_content_warnings(
    recording: Recording, state: CaseState, clock_lead: float
) -> Iterator[Message]:
    if has_conflicting_patient_id(recording, state):
        yield Message("The monitor has another patient ID: {id}.", id=recording.patient_id)
    if patient_boundaries.has_long_gap(recording):
        yield Message("It has a long pause, so it may hold more than one patient.")
    if clock_lead > _CLOCK_TOLERANCE_SECONDS:
        yield Message(
            "The monitor's clock is at least {minutes} min ahead. Its times will be moved back.",
            minutes=round(clock_lead / 60),
        )


def _list_replacement_warnings(
    comparison: RecordingComparison, state: CaseState
) -> Iterator[Message]:
    if state.attachment is None:
        return
    if comparison.relation is RecordingRelation.REVISION:
        yield Message(
            "The attached file has changed. It was corrected, or now holds another patient."
        )
    elif comparison.relation is RecordingRelation.UNRELATED:
        yield Message("It would replace the recording that is attached now.")
    elif state.attachment.source and not comparison.is_same_source:
        yield Message("It continues the attached recording, but comes from another file.")
