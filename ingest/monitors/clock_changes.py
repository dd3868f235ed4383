"""Detects changes of a monitor's wall clock, and moves all times to the clock that was set last.

A monitor writes no zone, so after its clock goes back the newest reading has an earlier time than
older ones. Order of recording overrides the wall clock: times before a change move by the size of
the change. Inside this module, times and steps are integer milliseconds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ingest.core.message import Message
from ingest.recording import TIME_DTYPE, TimeArray

type IntegerArray = NDArray[np.int64]

CLOCK_CHANGED: Final = Message(
    "The clocks changed during the recording: all times are on the later one."
)

_MINUTE: Final = 60_000
_HOUR: Final = 60 * _MINUTE
# These limits are assumptions.
_MAX_CHANGE_COUNT: Final = 2  # A sequence with more backward steps is unordered.
_MAX_GAP_AT_WHOLE_HOURS: Final = 15 * _MINUTE
_DEVICE_JITTER: Final = 5_000
_COUNTER_DRIFT: Final = 30_000


class RecordSequence(NamedTuple):
    """Records in file order. Each of `signal_masks` has one bit for each signal in its record."""

    times: TimeArray
    signal_masks: IntegerArray


class ClockPeriod(NamedTuple):
    """The first and last time written between two changes, and the offset to the last clock."""

    start: int
    end: int
    offset: int


@dataclass(frozen=True)
class ClockCorrection:
    """The result of `correct_clock`.

    `times` holds each sequence's corrected times, in file order. `periods` is empty if the clock
    did not change. `misordered_indices` lists records that are out of order for another reason.
    """

    times: list[TimeArray] = field(default_factory=list)
    periods: list[ClockPeriod] = field(default_factory=list)
    misordered_indices: list[int] = field(default_factory=list)

    @property
    def warnings(self) -> tuple[Message, ...]:
        """`CLOCK_CHANGED` if the clock changed, otherwise nothing."""
        return (CLOCK_CHANGED,) if self.periods else ()

    def correct_time(self, time: np.datetime64) -> np.datetime64:
        """Return `time` on the last clock, for a record whose order of recording is unknown."""
        if not self.periods:
            return time
        return time + np.timedelta64(_find_offset(self.periods, _to_integers(time)), "ms")

    def correct_start_time(self, time: np.datetime64) -> np.datetime64:
        """Return `time` on the last clock, for an event that precedes every record."""
        return time + np.timedelta64(self.periods[0].offset if self.periods else 0, "ms")


class _Run(NamedTuple):
    """Records of one sequence in order of recording, and each change as (position, step)."""

    sequence_index: int
    indices: NDArray[np.intp]
    times: IntegerArray
    changes: list[tuple[int, int]]


def correct_clock(sequences: Sequence[RecordSequence], *, is_device: bool) -> ClockCorrection:
    """Move the times of `sequences`, which share one wall clock, to the clock set last.

    A sequence may be oldest first, newest first or grouped by signal. With `is_device`, one
    backward step never means newest first, and a step of a few seconds is jitter.
    """
    if all(_is_continuous(sequence.times) for sequence in sequences):
        return ClockCorrection([sequence.times for sequence in sequences])
    runs: list[_Run] = []
    misordered: list[int] = []
    for sequence_index, sequence in enumerate(sequences):
        times, masks = _to_integers(sequence.times), sequence.signal_masks
        for indices in _split_into_runs(times, masks, is_device):
            changes, positions = _find_changes(times[indices], masks[indices], is_device)
            runs.append(_Run(sequence_index, indices, times[indices], changes))
            misordered += indices[positions].tolist()
    corrected = [sequence.times.copy() for sequence in sequences]
    changed_runs = [run for run in runs if run.changes]
    if not changed_runs:
        return ClockCorrection(corrected, [], misordered)
    # The densest run gives the best estimate of each step.
    reference = max(changed_runs, key=lambda run: (len(run.changes), len(run.times)))
    periods = _build_periods(reference.times, reference.changes)
    for run in runs:
        offsets = _align_run(run, reference, periods)
        corrected[run.sequence_index][run.indices] = (run.times + offsets).astype(TIME_DTYPE)
    return ClockCorrection(corrected, periods, misordered)


def correct_clock_by_counter(times: TimeArray, counter: IntegerArray) -> ClockCorrection | None:
    """As `correct_clock` for one sequence, from each record's millisecond uptime `counter`.

    Return None if `counter` is absent, stalled or reset.
    """
    wall = _to_integers(times)
    if len(wall) < 2 or not np.ptp(counter):
        return None
    if np.ptp(wall - counter) <= _COUNTER_DRIFT:
        return ClockCorrection([times])
    wall_steps, counter_steps = np.diff(wall), np.diff(counter)
    steps = wall_steps - counter_steps
    positions = np.flatnonzero(np.abs(steps) > _COUNTER_DRIFT)
    is_stalled = (counter_steps[positions] == 0).any() or len(positions) > _MAX_CHANGE_COUNT
    if is_stalled or (counter_steps < 0).any():
        return None
    changes = [(int(position) + 1, _round_step(int(steps[position]))) for position in positions]
    corrected = (wall + _compute_offsets(len(wall), changes)).astype(TIME_DTYPE)
    return ClockCorrection([corrected], _build_periods(wall, changes) if changes else [])


def _to_integers(times: TimeArray | np.datetime64) -> IntegerArray:
    return np.asarray(times, TIME_DTYPE).astype(np.int64)


def _is_continuous(times: TimeArray) -> bool:
    """Whether no step goes back, or forward by over an hour, so that none is a clock change."""
    integers = _to_integers(times)
    steps = integers[1:] - integers[:-1]
    return bool(((steps >= 0) & (steps <= _HOUR)).all())


def _round_step(step: int) -> int:
    """Round to whole hours if within the counter's drift of them, else to whole seconds."""
    hours = round(step / _HOUR) * _HOUR
    return hours if abs(step - hours) <= _COUNTER_DRIFT else round(step, -3)


def _split_into_runs(
    times: IntegerArray, masks: IntegerArray, is_device: bool
) -> list[NDArray[np.intp]]:
    """Return the indices of each group of signals, in order of recording."""
    indices = np.arange(len(times))
    if (np.diff(times) >= 0).all():
        return [indices] if len(indices) else []
    forward, backward = (
        _split_by_signal(order, times, masks) for order in (indices, indices[::-1])
    )
    forward_cost = _compute_cost(forward, times)
    if is_device and forward_cost[0] <= 1:
        return forward
    return forward if forward_cost <= _compute_cost(backward, times) else backward


def _split_by_signal(
    order: NDArray[np.intp], times: IntegerArray, masks: IntegerArray
) -> list[NDArray[np.intp]]:
    """Split `order` where the time starts again and no signal occurs on both sides."""
    times, masks = times[order], masks[order]
    before = np.bitwise_or.accumulate(masks)[:-1]
    after = np.bitwise_or.accumulate(masks[::-1])[::-1][1:]
    is_backward = np.diff(times) < 0
    boundaries = []
    for position in np.flatnonzero((before & after) == 0).tolist():
        earlier, later = int(times[position]), int(times[position + 1])
        is_summer_time_end = earlier - later > _HOUR / 2 and _is_repeated_hour(earlier, later)
        restarts = is_backward[position] and not is_summer_time_end
        if restarts or (is_backward[:position].any() and is_backward[position + 1 :].any()):
            boundaries.append(position + 1)
    return np.split(order, boundaries)


def _compute_cost(runs: list[NDArray[np.intp]], times: IntegerArray) -> tuple[int, int]:
    """Return the count of backward steps that summer time cannot explain, and the duration."""
    unexplained_count = total_duration = 0
    for indices in runs:
        run_times = times[indices]
        steps = np.diff(run_times)
        positions = np.flatnonzero(steps < 0)
        total_duration += int(steps[steps > 0].sum())
        unexplained_count += len(positions)
        if len(positions) == 1 and _is_repeated_hour(*run_times[positions[0] :][:2].tolist()):
            unexplained_count -= 1
            total_duration += _HOUR + int(steps[positions[0]])
    return unexplained_count, total_duration


def _find_changes(
    times: IntegerArray, masks: IntegerArray, is_device: bool
) -> tuple[list[tuple[int, int]], list[int]]:
    """Return each change as (first position after it, step), and the misordered positions."""
    steps = np.diff(times)
    backward = (np.flatnonzero(steps < (-_DEVICE_JITTER if is_device else 0)) + 1).tolist()
    if len(backward) > max(_MAX_CHANGE_COUNT, len(steps) // 10):
        return [], backward
    changes, misordered = [], []
    for position in backward:
        if _is_repeated_hour(int(times[position - 1]), int(times[position])):
            changes.append((position, -_HOUR))
        elif _is_misordered(times, masks, position):
            misordered.append(position)
        else:
            changes.append((position, _estimate_step(steps, position)))
        if len(changes) > _MAX_CHANGE_COUNT or len(misordered) > _MAX_CHANGE_COUNT:
            return [], backward
    for position in (np.flatnonzero((steps > _HOUR) & (steps < 2 * _HOUR)) + 1).tolist():
        if _contains_skipped_hour(int(times[position - 1]), int(times[position])):
            changes.append((position, _HOUR))
    return sorted(changes), misordered


def _is_misordered(times: IntegerArray, masks: IntegerArray, position: int) -> bool:
    """Whether the backward step to `position` is a misplaced or mistyped record."""
    intervals = np.diff(np.sort(times))
    if len(times) > 3 and times[position] > times[0] and not np.ptp(intervals):
        return True  # The record fills a gap in a regular grid.
    if position + 1 == len(times) or times[position + 1] < times[position - 1]:
        return False
    # The next record is on the old clock again.
    overtaken_signals = masks[position - 1] & masks[position]
    is_superseded = not overtaken_signals & ~np.bitwise_or.reduce(masks[position + 1 :])
    return bool(is_superseded or times[position - 1] - times[position] > _HOUR / 2)


def _estimate_step(steps: IntegerArray, position: int) -> int:
    """Return how far a clock was set back: whole hours if they fit, else by the usual interval."""
    observed = int(steps[position - 1])
    if 0 < (gap := observed % _HOUR) <= _MAX_GAP_AT_WHOLE_HOURS:
        return observed - gap
    # Only earlier intervals count, so that the estimate is stable while an export grows.
    intervals = np.sort(steps[: position - 1][steps[: position - 1] > 0])
    return observed - (int(intervals[len(intervals) // 2]) if len(intervals) else _MINUTE)


def _to_datetime(milliseconds: int) -> datetime:
    return datetime(1970, 1, 1) + timedelta(milliseconds=milliseconds)


def _is_repeated_hour(earlier: int, later: int) -> bool:
    """Whether both times lie in the hour that the end of summer time repeats.

    Central Europe's rule applies as well as the local zone's: servers read exports in UTC.
    """
    if earlier // _HOUR != later // _HOUR or (time := _to_datetime(later)).year <= 1970:
        return False
    is_central_european = (time.month, time.weekday(), time.hour) == (10, 6, 2) and time.day >= 25
    return is_central_european or time.replace(fold=1).timestamp() > time.timestamp()


def _contains_skipped_hour(earlier: int, later: int) -> bool:
    """Whether the local zone's summer time starts between the two times."""
    start, end = _to_datetime(earlier), _to_datetime(later)
    if start.year <= 1970 or later // _HOUR - earlier // _HOUR != 2:
        return False
    skipped = start + timedelta(hours=1)
    return skipped.replace(fold=1).timestamp() < skipped.timestamp() and end > skipped


def _compute_offsets(record_count: int, changes: list[tuple[int, int]]) -> IntegerArray:
    offsets = np.zeros(record_count, np.int64)
    for position, step in changes:
        offsets[:position] += step
    return offsets


def _build_periods(times: IntegerArray, changes: list[tuple[int, int]]) -> list[ClockPeriod]:
    offsets = _compute_offsets(len(times), changes)
    bounds = [0, *(position for position, _ in changes), len(times)]
    return [
        ClockPeriod(int(times[start:end].min()), int(times[start:end].max()), int(offsets[start]))
        for start, end in pairwise(bounds)
    ]


def _align_run(run: _Run, reference: _Run, periods: list[ClockPeriod]) -> IntegerArray:
    """Return the offsets of `run`, using the steps of `reference` where it saw the same changes."""
    if not run.changes:
        return np.full(len(run.times), _find_offset(periods, run.times))
    changes = run.changes
    if len(changes) == len(reference.changes):
        changes = [
            (own[0], other[1]) for own, other in zip(changes, reference.changes, strict=True)
        ]
    return _compute_offsets(len(run.times), changes)


def _find_offset(periods: list[ClockPeriod], times: IntegerArray) -> int:
    """Return the offset of the period nearest to `times`; of the earliest, if several fit."""
    first, last = int(times.min()), int(times.max())
    return min(periods, key=lambda p: max(p.start - first, 0) + max(last - p.end, 0)).offset
