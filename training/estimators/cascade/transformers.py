"""Transformers that precede the stages' learners. Both preserve each input's monotonicity."""

from collections.abc import Sequence
from typing import Final, Self

import numpy as np
from sklearn.base import BaseEstimator

from models.inference.probability import Float64Array
from training.arrays import BoolArray, LabelArray
from training.estimators.logistic import NON_NEGATIVE, NON_POSITIVE, UNBOUNDED, fit_bounded_logistic
from training.export.graph_builder import GraphBuilder

_RIDGE: Final = 30
_MAX_R_SQUARED: Final = 0.99
_BOUNDS_BY_CONSTRAINT: Final = {1: NON_NEGATIVE, -1: NON_POSITIVE, 0: UNBOUNDED}


class RiskScoreTransformer(BaseEstimator):  # type: ignore[misc]
    """Projects the inputs onto one risk score, with weights signed as in `constraints`.

    A missing input is imputed with the mean, which lies between no and yes for a flag. An input's
    weight is `weights_ + solo_weights_ x novelty`. Its novelty is 1 when no correlated input is
    known, and falls with each that is, so the GCS alone has the weight that it otherwise shares
    with consciousness. Novelty depends only on which inputs are missing, so the score is monotone.
    """

    def __init__(self, constraints: Sequence[int]) -> None:
        self.constraints = constraints

    def fit(self, X: Float64Array, y: LabelArray) -> Self:
        """Fit the weights by ridge logistic regression on the 0/1 labels `y`."""
        is_known = ~np.isnan(X)
        self.means_ = np.nansum(X, axis=0, dtype=np.float64) / np.maximum(is_known.sum(axis=0), 1)
        centred = np.nan_to_num(X - self.means_)
        self.log_novelty_ = _compute_log_novelty(centred, is_known)
        scale = np.maximum(centred.std(axis=0), 1e-6)
        design = np.hstack([centred / scale, centred / scale * self._compute_novelty(X)])
        bounds = [_BOUNDS_BY_CONSTRAINT[constraint] for constraint in self.constraints]
        weights = fit_bounded_logistic(design, y, 2 * bounds, _RIDGE)[0].reshape(2, -1)
        self.weights_, self.solo_weights_ = weights / scale
        self.importance_ = np.abs(weights).sum(axis=0)[:, None]
        return self

    def transform(self, X: Float64Array) -> Float64Array:
        """Return the risk score, with shape [rows, 1]."""
        weights = self.weights_ + self.solo_weights_ * self._compute_novelty(X)
        return np.asarray((np.nan_to_num(X - self.means_) * weights).sum(axis=1, keepdims=True))

    def to_graph(self, graph: GraphBuilder, value: str) -> str:
        """Add `transform` of `value` to `graph`, and return the result's name."""
        add = graph.add_node
        is_known = graph.cast(add("Not", add("IsNaN", value)))
        novelty = add("Exp", add("MatMul", is_known, self.log_novelty_))
        weights = add("Add", add("Mul", novelty, self.solo_weights_), self.weights_)
        centred = add("Sub", graph.fill_missing(graph.cast(value), self.means_), self.means_)
        return add("ReduceSum", add("Mul", centred, weights), [1])

    def _compute_novelty(self, X: Float64Array) -> Float64Array:
        return np.asarray(np.exp(~np.isnan(X) @ self.log_novelty_))


class MissingnessTransformer(RiskScoreTransformer):
    """Outputs the imputed inputs, the risk score, the missing inputs' importance, and indicators.

    A finding is more informative when little else is known. From NaN alone, shallow trees learn
    one weight for it, and are underconfident on short forms and overconfident on complete ones.
    """

    @property
    def output_constraints(self) -> list[int]:
        """The monotonic constraint of each output column."""
        return [*self.constraints, 1, 0, *[0] * len(self.constraints)]

    def transform(self, X: Float64Array) -> Float64Array:
        """Return the 2 x inputs + 2 output columns, rounded to float32 as in the graph."""
        is_missing = np.isnan(X)
        imputed = np.where(is_missing, self.means_, X)
        blocks = imputed, super().transform(X), is_missing @ self.importance_, is_missing
        return np.hstack(blocks, dtype=np.float32).astype(np.float64)

    def to_graph(self, graph: GraphBuilder, value: str) -> str:
        """Add `transform` of `value` to `graph`, and return the result's name."""
        is_missing = graph.cast(graph.add_node("IsNaN", value))
        imputed = graph.fill_missing(graph.cast(value), self.means_)
        missing_importance = graph.add_node("MatMul", is_missing, self.importance_)
        risk_score = super().to_graph(graph, value)
        return graph.add_node("Concat", imputed, risk_score, missing_importance, is_missing, axis=1)


def _compute_log_novelty(centred: Float64Array, is_known: BoolArray) -> Float64Array:
    """Return log sqrt(1 - r^2) for each pair of inputs, over the rows that have both."""
    sums_of_squares = (centred**2).T @ is_known
    r_squared = (centred.T @ centred) ** 2 / np.maximum(sums_of_squares * sums_of_squares.T, 1e-12)
    np.fill_diagonal(r_squared, 0)
    return np.asarray(np.log1p(-np.minimum(r_squared, _MAX_R_SQUARED)) / 2)
