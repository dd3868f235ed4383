"""Distinguishes premature beats on a regular rhythm from an irregular rhythm, by intervals."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

_PREMATURE_FRACTION: Final = 0.85
_MIN_CHANGE_COUNT: Final = 3


def find_premature_intervals(seconds: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return which of the beat intervals `seconds` (at least two) end in a premature beat."""
    return seconds < _PREMATURE_FRACTION * _estimate_cycle_length(seconds)


def is_regular_except_for_ectopy(seconds: NDArray[np.float64], max_change: float) -> bool:
    """Whether the beat intervals `seconds` have premature beats and are otherwise regular.

    Three quarters of the changes between cycles must be under `max_change` of the cycle length,
    with the pauses taken either as compensatory (ventricular) or as resetting (atrial).
    """
    is_premature = find_premature_intervals(seconds)
    if not is_premature.any():
        return False
    cycle_length = _estimate_cycle_length(seconds)
    # A group is one undisturbed interval, or a run of premature intervals and the pause after it.
    starts = np.flatnonzero(np.append(True, ~is_premature[:-1]))
    spans, sizes = np.add.reduceat(seconds, starts), np.diff(starts, append=len(seconds))
    if is_premature[-1]:  # The last group lacks its pause.
        spans, sizes = spans[:-1], sizes[:-1]
    cycle_counts = np.where(sizes == 1, 1, np.maximum(np.round(spans / cycle_length), 1))
    compensatory = np.diff(spans / cycle_counts)
    resetting = np.append(np.diff(spans[sizes == 1]), np.diff(spans[sizes == 2] / 2))
    return any(
        len(changes) >= _MIN_CHANGE_COUNT
        and np.quantile(np.abs(changes), 0.75) < max_change * cycle_length
        for changes in (compensatory, resetting)
    )


def _estimate_cycle_length(seconds: NDArray[np.float64]) -> float:
    """A premature beat and its pause average to one cycle, so this holds in bigeminy too."""
    pair_means = (seconds[1:] + seconds[:-1]) / 2
    estimate = float(np.median(pair_means))
    # Frequent couplets pull the median down, so pairs of two premature intervals are left out.
    is_couplet = np.maximum(seconds[1:], seconds[:-1]) < _PREMATURE_FRACTION * estimate
    return float(np.median(pair_means[~is_couplet]))
