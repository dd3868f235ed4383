"""Collects a reader's values, and drops the implausible ones with a warning."""

import math
import re
import struct
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.recording import Recording, TimeArray, TimeSeries
from ingest.schema.columns import Column
from ingest.schema.signals import PRESSURE_SIGNALS, SIGNALS, is_plausible

MAX_VALUES = 2_000_000
MAX_NAMES = 200
_BOUNDS = {signal: field.bounds for signal, field in SIGNALS.items()}
# A UTC offset is ignored, because readings are on the monitor's wall clock.
_ISO_TIME = re.compile(
    r"\s*((?:19|2[01])\d\d-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,3})?)?)\d*"
    r"(?:Z|[+-]\d\d:?\d\d)?\s*",
    re.ASCII,
)


def parse_iso_time(text: str | None) -> np.datetime64:
    """Parse a device's ISO 8601 `text`, ignoring any UTC offset, or raise `InputError`."""
    try:
        if match := _ISO_TIME.fullmatch(text or ""):
            return np.datetime64(match[1], "ms")
    except ValueError:
        pass
    raise InputError(Message("'{value}' is not a time", value=(text or "")[:40]))


def parse_device_number(text: object) -> float:
    """Return `text` as a float, or NaN. A comma is always a decimal mark."""
    try:
        value = float(str(text).replace(",", "."))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan


def pack_floats(numbers: list[float]) -> bytes:
    """Return `numbers` as native float64. `struct` converts a list twice as fast as NumPy does."""
    return struct.pack(f"{len(numbers)}d", *numbers)


def is_inverted(systolic: Any, diastolic: Any) -> Any:
    """Return whether both are plausible and `systolic < diastolic`, for scalars or arrays."""
    are_plausible = is_plausible(SIGNALS["sbp"], systolic) & is_plausible(SIGNALS["dbp"], diastolic)
    return are_plausible & (systolic < diastolic)


def check_count(count: int, limit: int) -> None:
    """Raise `InputError` if `count` exceeds `limit`."""
    if count > limit:
        raise InputError(Message("holds more than {limit} values", limit=f"{limit:,}"))


class ReadingCollector:
    """Accumulates up to `MAX_VALUES` values, in any order and with duplicates."""

    def __init__(self) -> None:
        self._values: defaultdict[str, list[tuple[np.datetime64, float]]] = defaultdict(list)
        self._unused: defaultdict[str, list[tuple[np.datetime64, float]]] = defaultdict(list)
        self._columns: dict[str, TimeSeries] = {}
        self._implausible: set[tuple[str, np.datetime64]] = set()
        self._implausible_counts: Counter[str] = Counter()  # Of whole columns.
        self._flagged: set[tuple[str, np.datetime64]] = set()
        self._unrecognized_names: dict[str, None] = {}
        self._count = 0

    def add(self, signal: str, time: np.datetime64, value: float) -> None:
        """Add a reading of `signal`, or count it as implausible."""
        self._increment_count(1)
        low, high = _BOUNDS[signal]
        if low <= value <= high:
            self._values[signal].append((time, value))
        else:
            self._implausible.add((signal, time))

    def add_column(self, signal: str, times: TimeArray, values: Column) -> None:
        """Add all `values` of `signal` at once. Do not combine with `add` for the same signal."""
        self._increment_count(len(values))
        is_valid = is_plausible(SIGNALS[signal], values)
        self._implausible_counts[signal] += len(sort_unique_times(times[~is_valid]))
        if is_valid.any():
            self._columns[signal] = TimeSeries.from_unsorted(times[is_valid], values[is_valid])

    def add_cuff(self, time: np.datetime64, pressures: Sequence[float | None]) -> None:
        """Add `pressures` (systolic, diastolic, mean). All are invalid if systolic < diastolic."""
        is_invalid = is_inverted(pressures[0] or math.nan, pressures[1] or math.nan)
        for signal, value in zip(PRESSURE_SIGNALS, pressures, strict=True):
            if value is not None:
                self.add(signal, time, math.nan if is_invalid else value)

    def add_flagged(self, signal: str, time: np.datetime64) -> None:
        """Count a reading that the monitor marked as suspect. A cuff's pressures count once."""
        self._increment_count(1)
        self._flagged.add(("sbp" if signal in PRESSURE_SIGNALS else signal, time))

    def add_unused(self, name: str, time: np.datetime64, value: float) -> None:
        """Add a value that is not a signal, under the export's `name`."""
        self._increment_count(1)
        if not math.isnan(value) and (name in self._unused or len(self._unused) < MAX_NAMES):
            self._unused[name].append((time, value))

    def add_unrecognized_name(self, name: str) -> None:
        """Record `name` for `Recording.unrecognized_names`, up to `MAX_NAMES` names."""
        if len(self._unrecognized_names) < MAX_NAMES:
            self._unrecognized_names[name[:80]] = None

    def add_to_recording(self, recording: Recording, warnings: Sequence[str] = ()) -> Recording:
        """Return `recording` with these readings, `warnings`, and a warning for dropped values."""
        series_by_signal = self._columns | {
            name: _build_series(pairs) for name, pairs in self._values.items()
        }
        return replace(
            recording,
            readings={name: series_by_signal[name] for name in SIGNALS if name in series_by_signal},
            unused_readings={name: _build_series(pairs) for name, pairs in self._unused.items()},
            unrecognized_names=tuple(self._unrecognized_names),
            warnings=(*recording.warnings, *warnings, *self._build_drop_warnings()),
        )

    def _build_drop_warnings(self) -> list[Message]:
        if not (self._implausible or self._implausible_counts or self._flagged):
            return []
        implausible_counts = self._implausible_counts + Counter(
            signal for signal, _ in self._implausible
        )
        counts = Counter(signal for signal, _ in self._flagged)
        last_times = dict(sorted(self._flagged))
        return [
            Message(
                "Impossible {signal} values left out: {count}.",
                signal=SIGNALS[signal].label,
                count=count,
            )
            for signal, count in sorted(implausible_counts.items())
        ] + [
            Message(
                "Readings of {signal} that the monitor marked as suspect or invalid were left out: "
                "{count}, the last at {time}.",
                signal=Message("Blood pressure") if signal == "sbp" else SIGNALS[signal].label,
                count=counts[signal],
                time=f"{time.item():%H:%M:%S}",
            )
            for signal, time in last_times.items()
        ]

    def _increment_count(self, count: int) -> None:
        self._count += count
        check_count(self._count, MAX_VALUES)


def sort_unique_times(times: TimeArray) -> TimeArray:
    """Return `times` sorted and without duplicates."""
    if len(times) < 2:
        return times
    ordered = np.sort(times)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def _build_series(pairs: list[tuple[np.datetime64, float]]) -> TimeSeries:
    return TimeSeries.from_unsorted(*zip(*pairs, strict=True))
