"""Pairs diastolic with systolic readings, which have different times if entered manually."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ingest.recording import TimeArray, TimeSeries

_MAX_PAIRING_GAP = np.timedelta64(5, "m")


class BloodPressure(NamedTuple):
    """One measurement, in mmHg."""

    systolic: float
    diastolic: float | None

    @classmethod
    def from_numbers(cls, systolic: float, diastolic: float) -> BloodPressure:
        """Return the pressure for two array elements. A `diastolic` of NaN is missing."""
        return cls(float(systolic), None if math.isnan(diastolic) else float(diastolic))

    @property
    def text(self) -> str:
        """The pressure as `170/95`, or `170` without a diastolic."""
        return "/".join(f"{value:.0f}" for value in self if value is not None)

    @property
    def is_impossible(self) -> bool:
        """Whether the diastolic is at least the systolic."""
        return self.diastolic is not None and self.diastolic >= self.systolic


def align_diastolic_to_systolic(readings: Mapping[str, TimeSeries]) -> TimeSeries:
    """Return the diastolic `readings`, each moved to the nearest systolic within five minutes."""
    systolic, diastolic = (readings.get(name, TimeSeries()) for name in ("sbp", "dbp"))
    if not systolic or np.array_equal(systolic.times, diastolic.times):
        return diastolic
    midpoints = systolic.times[:-1] + np.diff(systolic.times) / 2
    nearest = systolic.times[np.searchsorted(midpoints, diastolic.times)]
    is_paired = abs(nearest - diastolic.times) <= _MAX_PAIRING_GAP
    return TimeSeries(np.where(is_paired, nearest, diastolic.times), diastolic.values)


def get_values_at(series: TimeSeries, times: TimeArray) -> NDArray[np.float64]:
    """Return the last value of `series` at exactly each of `times`, or NaN where it has none."""
    if not series:
        return np.full(len(times), np.nan)
    indices = series.times.searchsorted(times, "right") - 1
    return np.where(series.times[indices] == times, series.values[indices], np.nan)


def get_pressure_at(readings: Mapping[str, TimeSeries], index: int) -> BloodPressure:
    """Return the systolic at `index` of `readings["sbp"]`, with its paired diastolic."""
    systolic = readings["sbp"]
    time = systolic.times[index]
    # Only a systolic within twice the gap can be nearer to one of this reading's diastolics.
    start, end = time - 2 * _MAX_PAIRING_GAP, time + 2 * _MAX_PAIRING_GAP
    nearby = {
        name: readings[name].slice_since(start).slice_until(end)
        for name in ("sbp", "dbp")
        if name in readings
    }
    diastolic = align_diastolic_to_systolic(nearby)
    paired_values = diastolic.values[diastolic.times == time]
    return BloodPressure(
        float(systolic.values[index]), float(paired_values[-1]) if len(paired_values) else None
    )


def get_latest_pressure(readings: Mapping[str, TimeSeries]) -> BloodPressure | None:
    """Return the latest systolic in `readings` with its paired diastolic, or None."""
    systolic, diastolic = readings.get("sbp"), readings.get("dbp")
    if systolic and diastolic and systolic.times[-1] == diastolic.times[-1]:  # As from a monitor.
        return BloodPressure(float(systolic.values[-1]), float(diastolic.values[-1]))
    return get_pressure_at(readings, -1) if systolic else None
