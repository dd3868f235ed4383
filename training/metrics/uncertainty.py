"""Measure whether a binary model's uncertain predictions are wrong more often."""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from models.inference.probability import Float64Array
from training.arrays import MIN_CELL_COUNT, BoolArray, divide_or_nan
from training.metrics.bootstrap import Bootstrap, ConfidenceInterval
from training.metrics.discrimination import compute_auc

ENTROPY_THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
DEFAULT_ENTROPY_THRESHOLD = 0.6


@dataclass(frozen=True, kw_only=True)
class AcceptedRowMetrics:
    """Metrics of the rows whose entropy is at most `threshold`; NaN if they are too few.

    The field names are keys in `metrics.json`.
    """

    threshold: float
    share: float
    auc: float
    accuracy: float


@dataclass(frozen=True, kw_only=True)
class UncertaintyMetrics:
    """A prediction is wrong if the more probable class is not the true one.

    The field names are keys in `metrics.json`.
    """

    by_threshold: list[AcceptedRowMetrics]
    mean_when_right: float
    mean_when_wrong: float
    wrong_when_certain: ConfidenceInterval
    wrong_when_uncertain: ConfidenceInterval
    entropy_finds_errors: float
    """The AUC of the entropy for detecting wrong predictions."""
    dropout_finds_errors: float
    """The same AUC for the standard deviation of the dropout passes."""


def measure_uncertainty(
    y_true: BoolArray,
    probabilities: Float64Array,
    deviations: Float64Array,
    *,
    threshold: float,
    bootstrap: Bootstrap,
) -> UncertaintyMetrics:
    """Relate the entropy of the event's `probabilities` to their errors.

    `deviations` are the probabilities' standard deviations, or NaN if the model has none.
    A prediction is uncertain if its entropy exceeds `threshold`, in nats (0 to 0.693).
    """
    entropy = np.asarray(entr(probabilities) + entr(1 - probabilities))
    is_wrong = (probabilities >= 0.5) != y_true
    has_deviations = not np.isnan(deviations).any()
    return UncertaintyMetrics(
        by_threshold=[
            _measure_accepted_rows(limit, entropy <= limit, y_true, probabilities)
            for limit in ENTROPY_THRESHOLDS
        ],
        mean_when_right=_compute_mean(entropy[~is_wrong]),
        mean_when_wrong=_compute_mean(entropy[is_wrong]),
        wrong_when_certain=_compute_error_rate(is_wrong, entropy <= threshold, bootstrap),
        wrong_when_uncertain=_compute_error_rate(is_wrong, entropy > threshold, bootstrap),
        entropy_finds_errors=compute_auc(is_wrong, entropy),
        dropout_finds_errors=compute_auc(is_wrong, deviations) if has_deviations else np.nan,
    )


def _measure_accepted_rows(
    threshold: float, is_accepted: BoolArray, y_true: BoolArray, probabilities: Float64Array
) -> AcceptedRowMetrics:
    y_true, probabilities = y_true[is_accepted], probabilities[is_accepted]
    has_both_classes = min(y_true.sum(), (~y_true).sum()) >= MIN_CELL_COUNT
    return AcceptedRowMetrics(
        threshold=threshold,
        share=np.nan if 0 < is_accepted.sum() < MIN_CELL_COUNT else float(is_accepted.mean()),
        auc=compute_auc(y_true, probabilities) if has_both_classes else np.nan,
        accuracy=_compute_mean(((probabilities >= 0.5) == y_true).astype(np.float64)),
    )


def _compute_mean(values: Float64Array) -> float:
    return float(values.mean()) if len(values) >= MIN_CELL_COUNT else np.nan


def _compute_error_rate(
    is_wrong: BoolArray, mask: BoolArray, bootstrap: Bootstrap
) -> ConfidenceInterval:
    if mask.sum() < MIN_CELL_COUNT:
        return ConfidenceInterval(np.nan, np.nan, np.nan)
    return bootstrap.compute_interval(
        lambda weights: divide_or_nan(weights @ (is_wrong & mask), weights @ mask)
    )
