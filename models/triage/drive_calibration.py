"""Calibrates the routing engine's drive times with a service's recorded trips."""

from collections.abc import Iterable
from typing import Final, NamedTuple

import numpy as np

from ingest.core.errors import InputError
from ingest.core.message import Message
from models.triage.protocol import DriveCalibration

MIN_TRIP_COUNT: Final = 20
_MIN_ENGINE_MINUTES: Final = 3  # Below it, the delay of a tap dominates the ratio.
_MIN_RATIO, _MAX_RATIO = 0.25, 4  # Beyond them, a milestone was forgotten or mistimed.


class Trip(NamedTuple):
    """One drive from the scene to a hospital."""

    engine_minutes: float
    recorded_minutes: float


def fit_calibration(trips: Iterable[Trip]) -> DriveCalibration:
    """Return the median ratio of recorded to engine minutes, and the range of 80% of trips.

    Raises `InputError` with fewer than `MIN_TRIP_COUNT` plausible trips.
    """
    all_ratios = (
        trip.recorded_minutes / trip.engine_minutes
        for trip in trips
        if trip.engine_minutes >= _MIN_ENGINE_MINUTES
    )
    ratios = [ratio for ratio in all_ratios if _MIN_RATIO <= ratio <= _MAX_RATIO]
    if len(ratios) < MIN_TRIP_COUNT:
        raise InputError(
            Message(
                "Calibration needs {minimum} trips with a position, a hospital, a departure and an "
                "arrival. There are {count}.",
                minimum=MIN_TRIP_COUNT,
                count=len(ratios),
            )
        )
    # With ranks p(n + 1), the interval covers 80% of future trips even in a small sample.
    low, median, high = np.quantile(ratios, (0.1, 0.5, 0.9), method="weibull").tolist()
    return DriveCalibration(
        round(median, 3), round(low / median, 3), round(high / median, 3), len(ratios)
    )


def describe_calibration(calibration: DriveCalibration) -> Message:
    """Return a sentence with the factor and the range of `calibration`, and their basis."""
    values = {
        "factor": round(100 * calibration.factor),
        "low": round(100 * (1 - calibration.low_ratio)),
        "high": round(100 * (calibration.high_ratio - 1)),
    }
    if calibration.trip_count:
        return Message(
            "Drives take {factor}% of the map's time, from -{low}% to +{high}% ({count} trips).",
            count=calibration.trip_count,
            **values,
        )
    return Message(
        "Drives are assumed to take {factor}% of the map's time, from -{low}% to +{high}%.",
        **values,
    )
