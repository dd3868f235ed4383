"""Calibration: agreement between predicted probabilities and observed frequencies."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from scipy.stats import binomtest

from models.inference.probability import Float64Array, logit
from training.arrays import MIN_CELL_COUNT, BoolArray, divide_or_nan
from training.metrics.bootstrap import Bootstrap, ConfidenceInterval

_MAX_NEWTON_STEPS = 30
_KNOT_COUNT = 40
_SMOOTHER_SPAN = 0.75


class WeightedCalibration:
    """Slope, observed over expected, Brier score and ICI, as one bootstrap statistic.

    The slope is that of a logistic regression of the outcome on the predicted log-odds. The
    integrated calibration index (ICI) is the mean distance between the prediction and a local
    linear smooth of the outcome (tricube weights over the nearest 75% of the predictions).
    """

    NAMES = ("slope", "observed_over_expected", "brier", "ici")

    def __init__(self, y_true: BoolArray, probabilities: Float64Array) -> None:
        self._y_true = y_true.astype(np.float64)
        self._probabilities = probabilities
        self._log_odds = logit(probabilities)
        knots = np.unique(np.quantile(probabilities, np.linspace(0, 1, _KNOT_COUNT)))
        offsets = probabilities[:, None] - knots
        bandwidths = np.quantile(np.abs(offsets), _SMOOTHER_SPAN, axis=0) + 1e-9
        kernel = np.clip(1 - np.abs(offsets / bandwidths) ** 3, 0, None) ** 3
        self._moments = [kernel, kernel * offsets, kernel * offsets**2]
        self._interpolation_matrix = np.array(
            [np.interp(probabilities, knots, unit) for unit in np.eye(len(knots))]
        )

    def __call__(self, weights: Float64Array) -> Float64Array:
        total = weights.sum(axis=1)
        observed_over_expected = divide_or_nan(
            weights @ self._y_true, weights @ self._probabilities
        )
        brier = weights @ (self._probabilities - self._y_true) ** 2 / total
        ici = (weights * np.abs(self._smooth(weights) - self._probabilities)).sum(axis=1) / total
        return np.column_stack([self.compute_slope(weights), observed_over_expected, brier, ici])

    def compute_slope(self, weights: Float64Array) -> Float64Array:
        """Return the calibration slope for each row of `weights`; NaN if it does not converge.

        Newton's method runs on all resamples at once; g is the gradient and h the Hessian.
        """
        centred = self._log_odds - self._log_odds.mean()
        powers = np.column_stack([np.ones_like(centred), centred, centred**2])
        coefficients = np.zeros((len(weights), 2))
        fitted = np.full(len(centred), 0.5)  # The prediction of zero coefficients.
        for _ in range(_MAX_NEWTON_STEPS):
            g0, g1 = ((weights * (self._y_true - fitted)) @ powers[:, :2]).T
            h0, h1, h2 = ((weights * fitted * (1 - fitted)) @ powers).T
            determinant = h0 * h2 - h1**2 - 1e-12
            step = divide_or_nan(np.array([h2 * g0 - h1 * g1, h0 * g1 - h1 * g0]), determinant).T
            coefficients += step
            if not (np.abs(step) > 1e-4).any():
                break
            fitted = expit(coefficients @ powers[:, :2].T)
        return np.where(np.abs(step[:, 1]) <= 1e-4, coefficients[:, 1], np.nan)

    def _smooth(self, weights: Float64Array) -> Float64Array:
        """Return the local linear fit of the outcome at each row, [resamples, rows]."""
        s0, s1, s2 = (weights @ moment for moment in self._moments)
        events = weights * self._y_true
        t0, t1 = events @ self._moments[0], events @ self._moments[1]
        s2 = s2 + 1e-10  # Gives the local mean where all nearby predictions are equal.
        knot_values = np.nan_to_num(divide_or_nan(s2 * t0 - s1 * t1, s0 * s2 - s1**2))
        return np.asarray(np.clip(knot_values, 0, 1) @ self._interpolation_matrix)


def compute_calibration_intervals(
    y_true: BoolArray, probabilities: Float64Array, bootstrap: Bootstrap
) -> dict[str, ConfidenceInterval]:
    """Return the confidence interval of each metric in `WeightedCalibration.NAMES`.

    The ICI is an absolute error, to which resampling adds noise. Its lower limit is reduced by
    that bias: the median of the replicates less the estimate.
    """
    statistic, names = WeightedCalibration(y_true, probabilities), WeightedCalibration.NAMES
    values = statistic(np.ones((1, len(y_true))))[0]
    matrix = bootstrap.compute_replicates(statistic)
    replicates = {name: matrix[:, index] for index, name in enumerate(names)}
    intervals = {
        name: ConfidenceInterval.from_replicates(value, replicates[name])
        for name, value in zip(names, values, strict=True)
    }
    ici = intervals["ici"]
    bias = max(float(np.median(replicates["ici"])) - ici.value, 0.0)
    return intervals | {"ici": ConfidenceInterval(ici.value, max(ici.low - bias, 0.0), ici.high)}


@dataclass(frozen=True)
class CalibrationBin:
    """One bin of a calibration curve: the mean prediction and the observed event rate."""

    predicted: float
    observed: ConfidenceInterval


def compute_calibration_curve(
    y_true: BoolArray, probabilities: Float64Array
) -> list[CalibrationBin]:
    """Return up to ten quantile bins of `probabilities`, with Wilson intervals.

    Each bin has at least 20 rows.
    """
    min_bin_size = max(4 * MIN_CELL_COUNT, len(y_true) // 10)
    order = np.argsort(probabilities, kind="stable")
    sorted_probabilities = probabilities[order]
    bins, start = [], 0
    while start < len(order):
        # Tied predictions share a bin, so that the curve does not depend on the row order.
        upper_edge = sorted_probabilities[min(start + min_bin_size, len(order)) - 1]
        end = int(np.searchsorted(sorted_probabilities, upper_edge, side="right"))
        end = len(order) if len(order) - end < min_bin_size else end
        binomial = binomtest(int(y_true[order[start:end]].sum()), end - start)
        low, high = binomial.proportion_ci(method="wilson")
        observed = ConfidenceInterval(binomial.statistic, low, high)
        bins.append(CalibrationBin(float(sorted_probabilities[start:end].mean()), observed))
        start = end
    return bins
