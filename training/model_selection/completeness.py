"""Completeness thresholds, which trade the number of features against that of complete rows."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from models.inference.probability import Float64Array
from training.arrays import BoolArray, IndexArray

_PERCENTAGES: Final = range(100, 0, -5)


@dataclass(frozen=True)
class CompletenessThreshold:
    """The features known in at least `percent` of the rows, and the rows that have all of them."""

    percent: int
    feature_indices: IndexArray
    row_mask: BoolArray


def compute_completeness_thresholds(X: Float64Array) -> list[CompletenessThreshold]:
    """Return the thresholds of `X` from 100% down to 5%, omitting any that adds no feature."""
    is_known = ~np.isnan(X)
    known_counts = is_known.sum(axis=0)
    thresholds: list[CompletenessThreshold] = []
    for percent in _PERCENTAGES:
        indices = np.flatnonzero(100 * known_counts >= percent * len(X))
        if len(indices) > (len(thresholds[-1].feature_indices) if thresholds else 0):
            is_complete = np.asarray(is_known[:, indices].all(axis=1))
            thresholds.append(CompletenessThreshold(percent, indices, is_complete))
    return thresholds


def select_thresholds(
    thresholds: list[CompletenessThreshold], y: BoolArray, min_events: int, max_count: int
) -> list[CompletenessThreshold]:
    """Return up to `max_count` evenly spaced `thresholds` with `min_events` rows of each class.

    The eligible threshold with the most features is always included.
    """
    eligible = [
        threshold
        for threshold in thresholds
        if min(y[threshold.row_mask].sum(), (~y[threshold.row_mask]).sum()) >= min_events
    ]
    indices = np.linspace(len(eligible) - 1, 0, min(max_count, len(eligible))).round().astype(int)
    return [eligible[index] for index in sorted(indices)]
