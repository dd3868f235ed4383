"""Extracts from stored cases the trips that calibrate drive times. No Qt."""

from datetime import datetime

from ingest.cases.case import Case
from ingest.core.times import compute_minutes_between
from models.triage.drive_calibration import Trip
from models.triage.route_notes import MAX_POSITION_AGE_MINUTES


def extract_trip(case: Case) -> Trip | None:
    """Return the drive of a real `case` to its confirmed hospital.

    It is None without both milestones, a current position at the departure, or if the hospital
    was changed on the way.
    """
    state = case.get_state()
    departed_at, arrived_at = state.form.get("departed_at"), state.form.get("arrived_at")
    hospital = state.decision.hospital if state.decision else None
    if case.fictional or not hospital:
        return None
    if not (isinstance(departed_at, datetime) and isinstance(arrived_at, datetime)):
        return None
    start = case.get_past_state(departed_at)
    position = start.position
    if position is None or (start.decision and start.decision.hospital not in (None, hospital)):
        return None
    age_minutes = compute_minutes_between(position.located_at, start.at)
    if position.point.source == "gps" and age_minutes > MAX_POSITION_AGE_MINUTES:
        return None
    engine_minutes = (position.point.hospital_minutes or {}).get(hospital)
    if engine_minutes is None:
        return None
    return Trip(engine_minutes, compute_minutes_between(departed_at, arrived_at))
