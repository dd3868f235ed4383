"""Discrimination: the AUC, for one sample or a block of resamples, and the ROC curve."""

import numpy as np

from models.inference.probability import Float64Array
from training.arrays import MIN_CELL_COUNT, BoolArray, divide_or_nan


class WeightedAuc:
    """The AUC as a bootstrap statistic: one sort, then one cumulative sum per resample.

    Ties count one half. Rows outside `mask`, and rows whose score is NaN, are ignored.
    """

    def __init__(
        self, y_true: BoolArray, scores: Float64Array, mask: BoolArray | None = None
    ) -> None:
        y_true = np.asarray(y_true, dtype=bool)
        is_included = ~np.isnan(scores) if mask is None else mask & ~np.isnan(scores)
        negatives = np.flatnonzero(is_included & ~y_true)
        self._negatives = negatives[np.argsort(scores[negatives])]
        self._positives = np.flatnonzero(is_included & y_true)
        negative_scores, positive_scores = scores[self._negatives], scores[self._positives]
        self._lower_count = np.searchsorted(negative_scores, positive_scores, side="left")
        self._lower_or_tied_count = np.searchsorted(negative_scores, positive_scores, side="right")

    def __call__(self, weights: Float64Array) -> Float64Array:
        cumulative = np.zeros((len(weights), len(self._negatives) + 1))
        np.cumsum(weights.take(self._negatives, axis=1), axis=1, out=cumulative[:, 1:])
        positive_weights = weights.take(self._positives, axis=1)
        outranked_twice = cumulative.take(self._lower_count, axis=1) + cumulative.take(
            self._lower_or_tied_count, axis=1
        )
        concordant = np.einsum("ij,ij->i", positive_weights, outranked_twice) / 2
        return divide_or_nan(concordant, positive_weights.sum(axis=1) * cumulative[:, -1])


def compute_auc(y_true: BoolArray, scores: Float64Array) -> float:
    """Return the area under the ROC curve; NaN if `y_true` has only one class."""
    return float(WeightedAuc(y_true, scores)(np.ones((1, len(scores))))[0])


def compute_roc_curve(y_true: BoolArray, scores: Float64Array) -> tuple[Float64Array, Float64Array]:
    """Return false- and true-positive rates, in steps too coarse to reveal a single patient."""
    descending = np.sort(scores)[::-1]
    step = max(2 * MIN_CELL_COUNT, len(descending) // 60)
    thresholds = np.concatenate(
        [[np.inf], descending[step - 1 : len(descending) - step : step], [-np.inf]]
    )
    y_pred = scores >= thresholds[:, None]
    return y_pred[:, ~y_true].mean(axis=1), y_pred[:, y_true].mean(axis=1)
