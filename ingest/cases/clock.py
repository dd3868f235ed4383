"""A case's monotonic timeline, which is unaffected by changes to the tablet's clock."""

from datetime import UTC, datetime, timezone
from typing import NamedTuple

from ingest.core.times import to_naive_local_time, to_wall_clock
from ingest.recording import to_timedelta

_TICK_SECONDS = 0.001


class EventTiming(NamedTuple):
    """An event's position on its case's timeline.

    `elapsed` is the seconds since the first event. `offset` is the seconds by which the wall clock
    has been changed since then, manually or by daylight saving.
    """

    elapsed: float
    offset: float


FIRST_EVENT_TIMING = EventTiming(0.0, 0.0)


def compute_elapsed_seconds(earlier: datetime, later: datetime) -> float:
    """Return the seconds from `earlier` to `later`, or 1 ms if the clock was set back past it."""
    seconds = round(later.timestamp() - earlier.timestamp(), 6)
    return seconds if seconds >= 0 else _TICK_SECONDS


def compute_clock_jump(earlier: datetime, later: datetime) -> float:
    """Return the seconds by which the wall clock provably changed from `earlier` to `later`."""
    elapsed_seconds = compute_elapsed_seconds(earlier, later)
    wall_clock_change = to_naive_local_time(later) - to_naive_local_time(earlier)
    if wall_clock_change.total_seconds() == elapsed_seconds:  # The usual case, without NumPy.
        return 0.0
    wall_clock_seconds = float((to_wall_clock(later) - to_wall_clock(earlier)) / to_timedelta(1))
    jump = round(wall_clock_seconds - elapsed_seconds, 3)
    return jump if abs(jump) > _TICK_SECONDS else 0.0


def compute_next_timing(timing: EventTiming, earlier: datetime, later: datetime) -> EventTiming:
    """Return the timing of an event at `later` that follows one with `timing` at `earlier`."""
    # Fixed offsets other than UTC, which `to_naive_local_time` converts, rule out a clock change.
    zone = later.tzinfo
    if type(zone) is timezone and zone == earlier.tzinfo and zone != UTC and later >= earlier:
        elapsed = round(timing.elapsed + (later - earlier).total_seconds(), 6)
        return EventTiming(elapsed, timing.offset)
    elapsed = round(timing.elapsed + compute_elapsed_seconds(earlier, later), 6)
    return EventTiming(elapsed, timing.offset + compute_clock_jump(earlier, later))
