"""The time from stroke onset to the assessment."""

from dataclasses import dataclass
from datetime import datetime

from ingest.core.times import compute_minutes_between
from ingest.features import Observation

# Beyond ten years a time is a placeholder or an unset clock, and must not exclude a patient.
_MAX_PLAUSIBLE_MINUTES = 10 * 365 * 24 * 60


@dataclass(frozen=True)
class OnsetTiming:
    """Minutes before the assessment. An implausible time is None and sets `has_invalid_time`."""

    minutes_since_well: float | None
    minutes_since_found: float | None
    has_invalid_time: bool

    @classmethod
    def from_observation(cls, observation: Observation) -> OnsetTiming:
        """Compute the timing from `observation`'s `last_known_well` and `found_at`."""
        minutes = [
            compute_minutes_between(time, observation.assessed_at)
            if isinstance(time, datetime)
            else None
            for time in map(observation.form.get, ("last_known_well", "found_at"))
        ]
        since_well, since_found = (
            value if value is not None and 0 <= value <= _MAX_PLAUSIBLE_MINUTES else None
            for value in minutes
        )
        return cls(since_well, since_found, has_invalid_time=[since_well, since_found] != minutes)

    @property
    def elapsed_minutes(self) -> float | None:
        """The longer of the known durations, which is compared with the treatment windows."""
        known = [
            value
            for value in (self.minutes_since_well, self.minutes_since_found)
            if value is not None
        ]
        return max(known, default=None)
