"""Conversions between UTC instants, for elapsed time, and the naive wall clock of monitors.

A naive `datetime` is in this machine's local time zone.
"""

import sys
import time as system_time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np


def get_current_time() -> datetime:
    """Return the current time with the local UTC offset."""
    return datetime.now(UTC).astimezone()


def get_uptime() -> float:
    """Return seconds on a monotonic clock that keeps running while the system is suspended."""
    if sys.platform == "linux":
        return system_time.clock_gettime(system_time.CLOCK_BOOTTIME)
    return system_time.monotonic()


def to_utc(time: datetime) -> datetime:
    """Return `time` in UTC, so that it can be compared and subtracted across a clock change."""
    if time.tzinfo is None and time.year <= 1970:
        # A monitor with an unset clock reports 1970, which Windows cannot localize.
        return time.replace(tzinfo=UTC)
    return time.astimezone(UTC)


def compute_minutes_between(earlier: datetime, later: datetime) -> float:
    """Return the minutes elapsed from `earlier` to `later`, allowing for daylight saving."""
    return (to_utc(later) - to_utc(earlier)).total_seconds() / 60


def add_minutes(time: datetime, minutes: float) -> datetime:
    """Return `time` plus `minutes` of elapsed time, in local time if `time` is in that zone."""
    result = to_utc(time) + timedelta(minutes=minutes)
    if time.tzinfo is None:
        return (result if time.year <= 1970 else result.astimezone()).replace(tzinfo=None)
    is_local = time.year > 1970 and time.utcoffset() == time.astimezone().utcoffset()
    return result.astimezone(None if is_local else time.tzinfo)


def to_wall_clock(time: datetime) -> np.datetime64:
    """Return `to_naive_local_time(time)` as `datetime64[ms]`, the time type of a recording."""
    return np.datetime64(to_naive_local_time(time), "ms")


def to_naive_local_time(time: datetime) -> datetime:
    """Return the naive time that a monitor's clock showed at `time`.

    A non-zero offset identifies the patient's zone, so it is dropped without conversion. UTC
    identifies no zone, so it is converted to this machine's.
    """
    return time if time.tzinfo is None else _to_local_zone(time).replace(tzinfo=None)


def restore_local_offset(time: datetime, now: datetime) -> datetime:
    """Return `time` with the UTC offset that the local zone had then, if it has that of `now`.

    A case keeps earlier times at the current offset, which differs after a daylight-saving change.
    `time` is unchanged if it is naive, or if `now` is not in the local zone.
    """
    if time.tzinfo is None or min(time.year, now.year) <= 1970:
        return time
    is_local = time.utcoffset() == now.utcoffset() == now.astimezone().utcoffset()
    return time.astimezone() if is_local else time


def to_common_wall_clock(times: Sequence[datetime | None]) -> tuple[list[datetime | None], bool]:
    """Return `times` as naive times, and whether the UTC offset changed during them.

    All are converted to the newest time's offset, which preserves their order and intervals.
    """
    aware_times = [time for time in times if time and time.tzinfo]
    if not aware_times:
        return list(times), False
    first, last = _to_local_zone(min(aware_times)), _to_local_zone(max(aware_times))
    naive_times = [
        time.astimezone(last.tzinfo).replace(tzinfo=None) if time and time.tzinfo else time
        for time in times
    ]
    return naive_times, first.utcoffset() != last.utcoffset()


def _to_local_zone(time: datetime) -> datetime:
    return time if time.utcoffset() else time.astimezone()


def from_wall_clock(time: np.datetime64) -> datetime:
    """Return a recording's `time` as a naive local `datetime`."""
    converted: datetime = time.astype("datetime64[ms]").item()
    return converted
