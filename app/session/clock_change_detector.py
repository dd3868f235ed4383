"""Detects changes to the system clock, which invalidate the time since onset."""

from datetime import datetime

from ingest.core.times import compute_minutes_between, get_uptime

_MIN_CHANGE_MINUTES = 2  # A time server's corrections are smaller.


class ClockChangeDetector:
    """Compares the clock with the system's uptime, starting at the time `now`."""

    def __init__(self, now: datetime) -> None:
        self._last_time = now
        self._last_uptime_seconds = get_uptime()

    def measure_change_minutes(self, now: datetime) -> int:
        """Return the minutes by which the clock, now at `now`, was set since the last call.

        The result is negative if it was set back, and 0 after sleep or a daylight saving change.
        """
        uptime_seconds = get_uptime()
        elapsed_minutes = (uptime_seconds - self._last_uptime_seconds) / 60
        change_minutes = compute_minutes_between(self._last_time, now) - elapsed_minutes
        self._last_time, self._last_uptime_seconds = now, uptime_seconds
        return round(change_minutes) if abs(change_minutes) >= _MIN_CHANGE_MINUTES else 0
