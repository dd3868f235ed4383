"""The durations and documented items of a case. They are stored in its summary for the audit."""

from datetime import datetime

import msgspec

from ingest.cases.state import CaseState
from ingest.core.times import compute_minutes_between
from ingest.schema.catalogue import EXAMINATION_FIELDS, GLUCOSE_FIELDS
from ingest.schema.field import Form


class ProcessRecord(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """The inputs of the process measures. None means that a milestone is missing.

    Attributes:
        scene_minutes: From arrival on scene to departure.
        onset_to_door_minutes: From last known well to arrival at the hospital.
        has_pre_alert: None unless a departure or an arrival was recorded.
        has_scale: Whether the patient was examined and the protocol's scale has a verdict.
    """

    scene_minutes: float | None = None
    onset_to_door_minutes: float | None = None
    has_pre_alert: bool | None = None
    has_last_known_well: bool = False
    has_glucose: bool = False
    has_scale: bool = False
    has_anticoagulant_answer: bool = False


def extract_process_record(state: CaseState, *, deidentified: bool) -> ProcessRecord:
    """Return the record of a case whose current state is `state`.

    A `deidentified` case has no durations, because its times are rounded to 15 minutes.
    """
    form = state.form
    times = {} if deidentified else form
    was_transported = "departed_at" in form or "arrived_at" in form
    return ProcessRecord(
        scene_minutes=_compute_duration(times, "on_scene_at", "departed_at"),
        onset_to_door_minutes=_compute_duration(times, "last_known_well", "arrived_at"),
        has_pre_alert="pre_alert_at" in form if was_transported else None,
        has_last_known_well="last_known_well" in form,
        has_glucose=any(name in form for name in GLUCOSE_FIELDS),
        has_scale=_has_scale_verdict(state),
        has_anticoagulant_answer="anticoagulant" in form or "anticoagulant_drug" in form,
    )


def _compute_duration(form: Form, start_field: str, end_field: str) -> float | None:
    """Return the minutes between two time fields, or None if one is missing or out of order."""
    start, end = form.get(start_field), form.get(end_field)
    if not (isinstance(start, datetime) and isinstance(end, datetime)):
        return None
    minutes = compute_minutes_between(start, end)
    return minutes if minutes >= 0 else None


def _has_scale_verdict(state: CaseState) -> bool:
    # Age alone can make Madrid-DIRECT negative, so a verdict does not imply an examination.
    was_examined = not EXAMINATION_FIELDS.isdisjoint(state.form) or (
        state.episode is not None and any(record.answers for record in state.episode.examinations)
    )
    if not (was_examined and state.result_event):
        return False
    result = state.result_event.result
    scale_name = result.scale_name
    match state.setup and state.setup.protocol:
        case {"scale": {"name": str(name)}} if not scale_name:  # Version 1 results name no scale.
            scale_name = name
    scale = result.scales.get(scale_name)
    return scale is not None and scale.positive is not None
