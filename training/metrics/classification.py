"""Metrics of thresholded binary predictions, and the objectives that a search can maximise."""

import numpy as np

from models.inference.probability import Float64Array
from training.arrays import BoolArray, divide_or_nan
from training.metrics.bootstrap import Bootstrap, ConfidenceInterval, WeightedStatistic
from training.metrics.discrimination import WeightedAuc

RATE_NAMES = ("sensitivity", "specificity", "ppv", "npv", "accuracy", "f1", "called")
OBJECTIVES = ("auc", "f1", "precision", "recall")
_Z_95 = 1.959964
_RATE_BY_OBJECTIVE = {"f1": "f1", "precision": "ppv", "recall": "sensitivity"}


class WeightedRates:
    """The rates in `RATE_NAMES`, as one bootstrap statistic."""

    def __init__(self, y_true: BoolArray, y_pred: BoolArray) -> None:
        cells = [y_true & y_pred, ~y_true & y_pred, y_true & ~y_pred, ~y_true & ~y_pred]
        self._confusion_cells = np.column_stack(cells).astype(np.float64)

    def __call__(self, weights: Float64Array) -> Float64Array:
        return divide_or_nan(*self.compute_fractions(weights)).T

    def compute_fractions(self, weights: Float64Array) -> tuple[Float64Array, Float64Array]:
        """Return the rates' numerators and denominators, each [rates, resamples]."""
        tp, fp, fn, tn = (weights @ self._confusion_cells).T
        total = tp + fp + fn + tn
        numerators = [tp, tn, tp, tn, tp + tn, 2 * tp, tp + fp]
        denominators = [tp + fn, tn + fp, tp + fp, tn + fn, total, 2 * tp + fp + fn, total]
        return np.array(numerators), np.array(denominators)


def compute_rates(y_true: BoolArray, y_pred: BoolArray) -> dict[str, float]:
    """Return sensitivity, specificity, PPV, NPV, accuracy, F1 and the positive rate (`called`)."""
    values = WeightedRates(y_true, y_pred)(np.ones((1, len(y_true))))[0]
    return dict(zip(RATE_NAMES, values.tolist(), strict=True))


def compute_rate_intervals(
    y_true: BoolArray, y_pred: BoolArray, bootstrap: Bootstrap
) -> dict[str, ConfidenceInterval]:
    """Return the rates of `compute_rates` with their bootstrap confidence intervals."""
    statistic = WeightedRates(y_true, y_pred)
    denominators = statistic.compute_fractions(np.ones((1, len(y_true))))[1].ravel().tolist()
    intervals = map(
        _widen_boundary_interval, bootstrap.compute_intervals(statistic), denominators, strict=True
    )
    return dict(zip(RATE_NAMES, intervals, strict=True))


def _widen_boundary_interval(rate: ConfidenceInterval, denominator: float) -> ConfidenceInterval:
    """Return Wilson's interval for a rate of 0 or 1, whose bootstrap interval has no width."""
    width = _Z_95**2 / (denominator + _Z_95**2)
    if rate.value == 0:
        return ConfidenceInterval(value=0.0, low=0.0, high=width)
    if rate.value == 1:
        return ConfidenceInterval(value=1.0, low=1 - width, high=1.0)
    return rate


def make_objective_statistic(
    objective: str, y_true: BoolArray, scores: Float64Array, threshold: float
) -> WeightedStatistic:
    """Return the bootstrap statistic of `objective`, one of `OBJECTIVES`.

    A row is predicted positive if its score is at least `threshold`. An undefined rate is 0.
    """
    if objective == "auc":
        return WeightedAuc(y_true, scores)
    weighted_rates = WeightedRates(y_true, scores >= threshold)
    index = RATE_NAMES.index(_RATE_BY_OBJECTIVE[objective])
    return lambda weights: np.nan_to_num(weighted_rates(weights)[:, index])


def compute_objective_score(
    objective: str, y_true: BoolArray, scores: Float64Array, threshold: float
) -> float:
    """Return the value of `objective` on the rows without resampling."""
    statistic = make_objective_statistic(objective, y_true, scores, threshold)
    return float(statistic(np.ones((1, len(y_true))))[0])
