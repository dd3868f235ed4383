"""A fast cross-validated score for any subset of features.

The surrogate model is a ridge regression on two terms for each feature: its normal score, and that
score's absolute value. Each fold's cross-products are computed once, so a subset costs one small
linear solve per fold. The model captures curvature but not interactions, so the real learner makes
the final choice among the subsets that it proposes.
"""

from collections.abc import Sequence
from typing import Final

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from models.inference.probability import Float64Array
from training.arrays import BoolArray
from training.metrics.classification import compute_objective_score
from training.model_selection.splits import Split

_RIDGE: Final = 10.0
_TERMS_PER_FEATURE: Final = 2


class SubsetScorer:
    """Scores subsets of the columns of `X`, given as boolean masks, on fixed `splits`."""

    def __init__(
        self, X: Float64Array, y: BoolArray, splits: Sequence[Split], objective: str = "auc"
    ) -> None:
        terms = np.column_stack([term for values in X.T for term in _compute_terms(values)])
        self.feature_count = X.shape[1]
        self._objective = objective
        self._y = np.concatenate([y[test_indices] for _, test_indices in splits])
        self._folds = [_compute_fold_products(terms, y, split) for split in splits]

    def score(self, subset: BoolArray) -> float:
        """Return the out-of-fold objective, classifying above-average risk as positive."""
        excess_risk = self._predict_excess_risk(subset)
        return compute_objective_score(self._objective, self._y, excess_risk, 1e-12)

    def compute_penalised_error(self, subset: BoolArray) -> float:
        """Return n x log(out-of-fold mean squared error), plus a penalty for each feature.

        The penalty is 2 log(`feature_count`), the risk inflation criterion: the expected gain from
        the best of that many noise features.
        """
        error = np.mean((self._y - self._y.mean() - self._predict_excess_risk(subset)) ** 2)
        penalty = 2 * np.log(max(self.feature_count, 3))
        return float(len(self._y) * np.log(error + 1e-12) + penalty * subset.sum())

    def _predict_excess_risk(self, subset: BoolArray) -> Float64Array:
        terms = np.flatnonzero(np.repeat(subset, _TERMS_PER_FEATURE))
        return np.concatenate(
            [
                np.linalg.solve(gram[terms[:, None], terms], moments[terms]) @ test_terms[terms]
                for gram, moments, test_terms in self._folds
            ]
        )


def _compute_fold_products(
    terms: Float64Array, y: BoolArray, split: Split
) -> tuple[Float64Array, Float64Array, Float64Array]:
    """Return the training rows' penalised Gram matrix and X'y, and the test rows transposed."""
    train_indices, test_indices = split
    centred = terms - terms[train_indices].mean(axis=0)
    train_terms = centred[train_indices]
    gram = train_terms.T @ train_terms + _RIDGE * np.eye(terms.shape[1])
    return gram, train_terms.T @ y[train_indices], np.ascontiguousarray(centred[test_indices].T)


def _compute_terms(values: Float64Array) -> tuple[Float64Array, Float64Array]:
    """Return the linear and absolute terms. Both are 0 for NaN, so missingness has no effect."""
    is_known = ~np.isnan(values)
    linear, absolute = np.zeros(len(values)), np.zeros(len(values))
    distinct_count = len(np.unique(values[is_known]))
    if distinct_count > 1:
        linear[is_known] = _normalize_term(ndtri(rankdata(values[is_known]) / (is_known.sum() + 1)))
    if distinct_count > 2:
        absolute[is_known] = _normalize_term(np.abs(linear[is_known])) / 2
    return linear, absolute


def _normalize_term(values: Float64Array) -> Float64Array:
    return np.asarray((values - values.mean()) / (values.std() + 1e-12))
