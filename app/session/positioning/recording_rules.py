"""Decides which fixes a case stores. No Qt."""

from datetime import datetime
from typing import Final

from app.session.positioning.fix import Fix
from ingest.cases.case import Case
from ingest.cases.state import CaseState
from ingest.core.times import compute_minutes_between
from models.region.projection import measure_distance_metres

_MAX_CASE_AGE_MINUTES: Final = 360
_MIN_INTERVAL_SECONDS: Final = 30
_MAX_INTERVAL_SECONDS: Final = 120  # Shorter than the age at which a position is called old.
_MIN_DISPLACEMENT_METRES: Final = 100


def is_episode_in_progress(case: Case, state: CaseState, now: datetime) -> bool:
    """Return whether the patient of `case` can be where the tablet is at `now`."""
    is_finished = "arrived_at" in state.form or state.diagnosis is not None
    is_recent = abs(compute_minutes_between(case.started_at, now)) <= _MAX_CASE_AGE_MINUTES
    return not (case.fictional or case.deidentified or is_finished) and (
        is_recent or not case.events
    )


def should_record_fix(state: CaseState, fix: Fix, now: datetime) -> bool:
    """Return whether the usable `fix` should replace the position in `state`.

    A position that the user entered stays until the ambulance leaves.
    """
    if (position := state.position) is None:
        return True
    if position.point.source != "gps":
        if isinstance(departed_at := state.form.get("departed_at"), datetime):
            return fix.is_moving or compute_minutes_between(position.located_at, departed_at) > 0
        return fix.is_moving and state.decision is not None
    age_seconds = 60 * abs(compute_minutes_between(position.located_at, now))
    if age_seconds < _MIN_INTERVAL_SECONDS:
        return False
    metres = measure_distance_metres(
        (position.point.latitude, position.point.longitude), (fix.latitude, fix.longitude)
    )
    return age_seconds >= _MAX_INTERVAL_SECONDS or metres >= _MIN_DISPLACEMENT_METRES
