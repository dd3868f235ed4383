"""Intervals for the cascade's probabilities, allowing for sample size and missing inputs.

Three variances of the log-odds are added:

- estimation: the Wald variance of a ridge logistic regression on the cascade's inputs. It falls
  with the number of patients, and is larger for an atypical patient;
- instability: the mean jackknife variance over the folds' cascades. It overlaps with the first,
  but with only the larger of the two, a 90% interval covered about 80%;
- missing inputs: the squared out-of-fold change in log-odds when masked inputs were restored.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Final, Self

import numpy as np
from scipy.optimize import minimize

from models.inference.probability import Float64Array, logit, sigmoid
from training.export.graph_builder import GraphBuilder

INTERVAL_LEVEL: Final = 0.9
INTERVAL_Z: Final = NormalDist().inv_cdf((1 + INTERVAL_LEVEL) / 2)
_MIN_PROBABILITY: Final = 1e-6
# The precision of a prior that one standard deviation of an input moves the log-odds by about 0.3.
_RIDGE: Final = 10.0
_MAX_MASKED_ROWS: Final = 30_000
# The recorded rows are incomplete too, so restoring their inputs understates the change to a
# complete form. The first class (LVO) depends least on the inputs that are usually missing. On
# simulated patients, coverage from a GCS alone falls to 86% without these factors.
_FIRST_CLASS_VARIANCE_FACTOR: Final = 1.1
_VARIANCE_FACTOR: Final = 1.35


@dataclass(frozen=True, kw_only=True)
class MissingInputVariance:
    """min(m @ additive + scale x (exp(m @ multiplicative) - 1), limit), for each class.

    `m` holds the missingness indicators. Inputs substitute for one another, so two missing inputs
    can add more variance than the sum of each alone.
    """

    additive: Float64Array
    multiplicative: Float64Array
    scale: Float64Array
    limit: Float64Array

    @classmethod
    def fit(cls, X: Float64Array, log_odds: Float64Array, recorded_count: int) -> Self:
        """Fit on `recorded_count` recorded rows followed by their masked copies."""
        copies = np.arange(recorded_count, len(X))[:_MAX_MASKED_ROWS]
        originals = copies % recorded_count
        copy_missing, original_missing = (np.isnan(X[rows]) * 1.0 for rows in (copies, originals))
        squared_changes = (log_odds[copies] - log_odds[originals]) ** 2
        parameters = np.column_stack(
            [_fit_variance(copy_missing, original_missing, each) for each in squared_changes.T]
        )
        additive, multiplicative = np.vsplit(parameters[1:], 2)
        factors = np.full(log_odds.shape[1], _VARIANCE_FACTOR)
        factors[0] = _FIRST_CLASS_VARIANCE_FACTOR
        return cls(
            additive=factors * additive,
            multiplicative=multiplicative,
            scale=factors * np.exp(parameters[0]),
            limit=factors * 1.5 * log_odds[:recorded_count].var(axis=0),
        )

    def predict(self, X: Float64Array) -> Float64Array:
        """Return the variance of the log-odds, with shape [rows, classes]."""
        missing = np.isnan(X)
        variance = missing @ self.additive + self.scale * np.expm1(missing @ self.multiplicative)
        return np.asarray(np.minimum(variance, self.limit))

    def to_graph(self, graph: GraphBuilder) -> str:
        """Add `predict` of the graph's input to `graph`, and return the result's name."""
        add = graph.add_node
        missing = graph.cast(add("IsNaN", graph.input))
        growth = add("Sub", add("Exp", add("MatMul", missing, self.multiplicative)), 1.0)
        variance = add("Gemm", missing, self.additive, add("Mul", growth, self.scale))
        return add("Min", variance, self.limit)


@dataclass(frozen=True, kw_only=True)
class IntervalModel:
    """The three variances of each class's log-odds."""

    means: Float64Array
    covariance_roots: Float64Array
    """[classes, inputs + 1, inputs + 1]. The estimation variance is |[x - means, 1] @ root|^2."""
    instability: Float64Array
    missing_input_variance: MissingInputVariance

    @classmethod
    def fit(
        cls,
        X: Float64Array,
        probabilities: Float64Array,
        fold_probabilities: list[Float64Array],
        *,
        recorded_count: int,
        effective_count: int,
    ) -> Self:
        """Fit on the out-of-fold `probabilities` of `X`.

        `X` has `recorded_count` recorded rows, worth at most `effective_count` patients, and then
        their masked copies. `fold_probabilities` are each fold's outputs for one common sample.
        """
        recorded = np.ma.masked_invalid(X[:recorded_count].astype(np.float64))
        means, scale = recorded.mean(axis=0).filled(0), recorded.std(axis=0).filled(1)
        design = _build_design(X[:recorded_count], means)
        row_weight = min(1, effective_count / recorded_count)
        roots = [
            _compute_covariance_root(design, probability, scale, row_weight)
            for probability in probabilities[:recorded_count].T
        ]
        fold_log_odds = logit(fold_probabilities, _MIN_PROBABILITY)
        jackknife = (len(fold_probabilities) - 1) * fold_log_odds.var(axis=0)
        log_odds = logit(probabilities, _MIN_PROBABILITY)
        return cls(
            means=means,
            covariance_roots=np.array(roots),
            instability=jackknife.mean(axis=0),
            missing_input_variance=MissingInputVariance.fit(X, log_odds, recorded_count),
        )

    def predict_bounds(
        self, X: Float64Array, probabilities: Float64Array
    ) -> tuple[Float64Array, Float64Array]:
        """Return the lower and upper bounds of the `probabilities` predicted for `X`."""
        estimation = ((_build_design(X, self.means) @ self.covariance_roots) ** 2).sum(axis=2).T
        variance = estimation + self.instability + self.missing_input_variance.predict(X)
        log_odds = logit(probabilities, _MIN_PROBABILITY)
        half_width = INTERVAL_Z * np.sqrt(variance)
        return sigmoid(log_odds - half_width), sigmoid(log_odds + half_width)

    def to_graph(self, graph: GraphBuilder, probabilities: str) -> tuple[str, str]:
        """Add `predict_bounds` to `graph`, and return the names of the two bounds."""
        add = graph.add_node
        class_count, size, _ = self.covariance_roots.shape
        centred = add("Sub", graph.fill_missing(graph.cast(graph.input), self.means), self.means)
        stacked_roots = np.hstack(list(self.covariance_roots))
        projected = add("Gemm", centred, stacked_roots[:-1], stacked_roots[-1])
        by_class = add("Reshape", projected, [-1, class_count, size])
        estimation = add("ReduceSumSquare", by_class, [2], keepdims=0)
        missing_input = self.missing_input_variance.to_graph(graph)
        variance = add("Sum", estimation, self.instability, missing_input)
        half_width = add("Mul", add("Sqrt", variance), INTERVAL_Z)
        log_odds = graph.add_logit(
            add("Clip", probabilities, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
        )
        low = add("Sigmoid", add("Sub", log_odds, half_width))
        return low, add("Sigmoid", add("Add", log_odds, half_width))


def _build_design(X: Float64Array, means: Float64Array) -> Float64Array:
    return np.column_stack([np.nan_to_num(X - means), np.ones(len(X))])


def _compute_covariance_root(
    design: Float64Array, probability: Float64Array, scale: Float64Array, row_weight: float
) -> Float64Array:
    information = row_weight * (design.T * probability * (1 - probability)) @ design
    prior = np.diag(np.append(_RIDGE * np.maximum(scale, 1e-3) ** 2, 1e-3))
    return np.asarray(np.linalg.inv(np.linalg.cholesky(information + prior)).T, dtype=np.float64)


def _fit_variance(
    copy_missing: Float64Array, original_missing: Float64Array, squared_changes: Float64Array
) -> Float64Array:
    """Return log scale, additive and multiplicative weights, by quasi-Poisson likelihood."""
    input_count, masked = copy_missing.shape[1], copy_missing - original_missing
    if not len(squared_changes):
        return np.zeros(2 * input_count + 1)

    def compute_loss(parameters: Float64Array) -> tuple[float, Float64Array]:
        additive, multiplicative = np.split(parameters[1:], 2)
        copy_term, original_term = (
            np.exp(parameters[0] + missing @ multiplicative)
            for missing in (copy_missing, original_missing)
        )
        increase = copy_term - original_term + masked @ additive
        expected = np.abs(increase) + 1e-2
        slope = (1 - squared_changes / expected) * np.sign(increase) / len(squared_changes)
        gradient = np.hstack(
            [
                slope @ (copy_term - original_term),
                slope @ masked,
                (slope * copy_term) @ copy_missing - (slope * original_term) @ original_missing,
            ]
        )
        return float(np.mean(expected - squared_changes * np.log(expected))), gradient

    start = np.hstack([-3.0, np.full(input_count, 0.01), np.full(input_count, 2 / input_count)])
    bounds = [(-8, 2), *[(0, 2)] * (2 * input_count)]
    result = minimize(compute_loss, start, jac=True, bounds=bounds, options={"maxiter": 60})
    return np.asarray(result.x)
