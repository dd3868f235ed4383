"""The cross-validated AUC, with an interval corrected for overlapping training sets."""

from collections.abc import Sequence

import numpy as np

from models.inference.probability import Float64Array
from training.arrays import BoolArray, IndexArray, divide_or_nan
from training.metrics.bootstrap import Bootstrap, ConfidenceInterval
from training.metrics.discrimination import WeightedAuc


def compute_variance_inflation(fold_count: int) -> float:
    """Return the variance correction for `fold_count`-fold validation (Nadeau and Bengio 2003)."""
    return 1 + fold_count / (fold_count - 1)


def compute_cross_validated_auc(
    y_true: BoolArray,
    probabilities: Float64Array,
    test_indices: Sequence[IndexArray],
    bootstrap: Bootstrap,
) -> ConfidenceInterval:
    """Return the size-weighted mean AUC of the folds, whose rows are `test_indices`.

    Pooling the folds would compare the scores of different models, which biases an uninformative
    model below 0.5. The bootstrap holds the models fixed, so its interval is widened by
    `compute_variance_inflation`.
    """
    folds = [(rows, WeightedAuc(y_true[rows], probabilities[rows])) for rows in test_indices]
    fold_sizes = np.array([len(rows) for rows in test_indices], dtype=np.float64)

    def compute_mean_auc(weights: Float64Array) -> Float64Array:
        aucs = np.column_stack([fold_auc(weights.take(rows, axis=1)) for rows, fold_auc in folds])
        return divide_or_nan(np.nan_to_num(aucs) @ fold_sizes, np.isfinite(aucs) @ fold_sizes)

    interval = bootstrap.compute_interval(compute_mean_auc)
    scale = np.sqrt(compute_variance_inflation(len(test_indices)))
    low, high = (
        interval.value + scale * (bound - interval.value) for bound in (interval.low, interval.high)
    )
    return ConfidenceInterval(interval.value, *np.clip([low, high], 0, 1).tolist())
