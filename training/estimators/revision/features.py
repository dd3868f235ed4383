"""The revision layer's design matrix. Every column is non-decreasing in every known input."""

from dataclasses import dataclass
from typing import Final, Self

import numpy as np

from models.inference.probability import Float64Array
from training.arrays import BoolArray
from training.export.graph_builder import GraphBuilder

_MAX_Z_SCORE: Final = 4.0
# Dividing a rare finding by its own standard deviation would all but remove its penalty.
_MIN_INTEGER_SCALE: Final = 0.5
_MIN_RESIDUAL_VARIANCE: Final = 0.2


@dataclass(frozen=True, kw_only=True)
class RevisionFeatures:
    """Standardises the inputs, and appends the severity of the deficit and an intercept.

    Severity is the posterior mean of a one-factor model of the known focal signs. A missing focal
    sign is imputed from it, so a short examination keeps its weight. Other inputs are imputed
    with the mean. Each array has one entry for each input.
    """

    means: Float64Array
    scales: Float64Array
    loadings: Float64Array
    """On severity: non-negative, and 0 for an input that is not a focal sign."""
    residual_variances: Float64Array

    @classmethod
    def fit(cls, X: Float64Array, is_focal: BoolArray) -> Self:
        """Fit on `X` [rows, inputs], in which NaN is missing. `is_focal` marks the focal signs."""
        is_known = ~np.isnan(X)
        known_counts = np.maximum(is_known.sum(axis=0), 1)
        means = np.nansum(X, axis=0) / known_counts
        centred = np.nan_to_num(X - means)
        is_integer = (np.nan_to_num(X) % 0.5 == 0).all(axis=0)
        deviations = np.sqrt((centred**2).sum(axis=0) / known_counts)
        scales = np.maximum(deviations, np.where(is_integer, _MIN_INTEGER_SCALE, 1e-3))
        scores = centred / scales
        severity = scores @ is_focal / np.maximum(is_known @ (is_focal * 1.0), 1)
        severity /= max(severity.std(), 1e-9)
        severity_norms = np.maximum(severity**2 @ is_known, 1)
        loadings = np.clip(severity @ scores / severity_norms, 0, 1) * is_focal
        residuals = np.maximum((deviations / scales) ** 2 - loadings**2, _MIN_RESIDUAL_VARIANCE)
        return cls(means=means, scales=scales, loadings=loadings, residual_variances=residuals)

    def transform(self, X: Float64Array) -> Float64Array:
        """Return [rows, inputs + 2]: the inputs' z-scores, the severity, and ones."""
        scores = np.clip(np.nan_to_num((X - self.means) / self.scales), -_MAX_Z_SCORE, _MAX_Z_SCORE)
        severity = scores @ self._factor_weights * self._compute_severity_variance(X)
        imputed = scores + np.isnan(X) * severity * self.loadings
        return np.hstack([imputed, severity, np.ones_like(severity)])

    def compute_missing_variance(self, X: Float64Array, weights: Float64Array) -> Float64Array:
        """Return the variance that missing inputs add to `transform(X) @ weights`."""
        is_missing, input_weights = np.isnan(X), weights[:-2]
        independent = is_missing @ (input_weights**2 * self.residual_variances[:, None])
        shared = is_missing @ (input_weights * self.loadings[:, None])
        return np.asarray(independent + shared**2 * self._compute_severity_variance(X))

    def to_graph(self, graph: GraphBuilder, value: str, weights: Float64Array) -> tuple[str, str]:
        """Add `transform` and `compute_missing_variance` of `value`; return their names."""
        add, input_weights = graph.add_node, weights[:-2]
        if not len(self.means):
            rows = add("Shape", graph.input, end=1)
            constants = np.array([[0.0, 1.0]]), np.zeros((1, weights.shape[1]))
            design, variance = (
                add("Expand", c, add("Concat", rows, [1], axis=0)) for c in constants
            )
            return design, variance
        is_missing = graph.cast(add("IsNaN", value))
        centred = add("Sub", graph.fill_missing(graph.cast(value), self.means), self.means)
        scores = add("Clip", add("Div", centred, self.scales), -_MAX_Z_SCORE, _MAX_Z_SCORE)
        precision = add("Gemm", add("Sub", 1.0, is_missing), self._precisions, [1.0])
        severity = add("Div", add("MatMul", scores, self._factor_weights), precision)
        imputed = add("Add", scores, add("Mul", is_missing, add("Mul", severity, self.loadings)))
        ones = add("Div", precision, precision)
        independent = add("MatMul", is_missing, input_weights**2 * self.residual_variances[:, None])
        shared = add("MatMul", is_missing, input_weights * self.loadings[:, None])
        variance = add("Add", independent, add("Div", add("Mul", shared, shared), precision))
        return add("Concat", imputed, severity, ones, axis=1), variance

    @property
    def _factor_weights(self) -> Float64Array:
        return (self.loadings / self.residual_variances)[:, None]

    @property
    def _precisions(self) -> Float64Array:
        return self._factor_weights * self.loadings[:, None]

    def _compute_severity_variance(self, X: Float64Array) -> Float64Array:
        return np.asarray(1 / (1 + ~np.isnan(X) @ self._precisions))
