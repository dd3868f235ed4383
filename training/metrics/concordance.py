"""The ordinal c-index and Somers' D, as Bhattacharyay et al. (2022) compute them."""

from itertools import combinations

import numpy as np

from models.inference.probability import EPSILON, Float64Array
from training.arrays import IndexArray, divide_or_nan
from training.metrics.discrimination import WeightedAuc


class Concordance:
    """Both measures of `probabilities` [rows, levels] against the level indices `y_true`.

    Each pair of levels a < b has the AUC of p_b / (p_a + p_b) among its rows. The c-index is the
    unweighted mean of these AUCs. Somers' D is 2c - 1, with each pair weighted by the product of
    its levels' sizes. A level that is absent from a resample is omitted from it.
    """

    NAMES = ("c_index", "somers_d")

    def __init__(self, y_true: IndexArray, probabilities: Float64Array) -> None:
        level_count = probabilities.shape[1]
        pairs = list(combinations(range(level_count), 2))
        self._lower, self._upper = np.array(pairs).T
        self._indicators = np.eye(level_count)[y_true]
        self._aucs = [_build_pair_auc(y_true, probabilities, *pair) for pair in pairs]

    def __call__(self, weights: Float64Array) -> Float64Array:
        """Return [resamples, NAMES] for the row `weights` [resamples, rows]."""
        aucs = np.column_stack([auc(weights) for auc in self._aucs])
        level_sizes = weights @ self._indicators
        pair_sizes = level_sizes[:, self._lower] * level_sizes[:, self._upper]
        c_index = divide_or_nan(np.nansum(aucs, axis=1), (pair_sizes > 0).sum(axis=1))
        weighted = divide_or_nan(np.nansum(aucs * pair_sizes, axis=1), pair_sizes.sum(axis=1))
        return np.column_stack([c_index, 2 * weighted - 1])


def _build_pair_auc(
    y_true: IndexArray, probabilities: Float64Array, lower: int, upper: int
) -> WeightedAuc:
    total = np.maximum(probabilities[:, lower] + probabilities[:, upper], EPSILON)
    in_pair = (y_true == lower) | (y_true == upper)
    return WeightedAuc(y_true == upper, probabilities[:, upper] / total, in_pair)
