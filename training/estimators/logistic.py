"""Logistic regression with bounded coefficients, which scikit-learn lacks, and Platt scaling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from models.inference.probability import Float64Array, sigmoid
from training.arrays import BoolArray, LabelArray
from training.export.graph_builder import GraphBuilder

type CoefficientBounds = tuple[float | None, float | None]
NON_NEGATIVE: Final[CoefficientBounds] = (0, None)
NON_POSITIVE: Final[CoefficientBounds] = (None, 0)
UNBOUNDED: Final[CoefficientBounds] = (None, None)

# Calibration may flatten an uninformative score, but must not reverse its ranking.
_MIN_PLATT_SLOPE: Final = 0.02


def fit_bounded_logistic(
    X: Float64Array, y: LabelArray, bounds: Sequence[CoefficientBounds], ridge: float
) -> tuple[Float64Array, float]:
    """Return the coefficients, each within its entry of `bounds`, and the intercept.

    `y` holds 0 and 1. The summed log loss is penalised by `ridge` x |coefficients|^2 / 2.
    """
    means = X.mean(axis=0)
    centred = X - means

    def compute_loss(parameters: Float64Array) -> tuple[float, Float64Array]:
        weights = parameters[:-1]
        log_odds = centred @ weights + parameters[-1]
        residuals = sigmoid(log_odds) - y
        loss = np.logaddexp(0, log_odds).sum() - log_odds @ y + ridge * weights @ weights / 2
        gradient = np.append(residuals @ centred + ridge * weights, residuals.sum())
        return loss / len(y), gradient / len(y)

    start = np.zeros(len(bounds) + 1)
    solution = minimize(compute_loss, start, jac=True, bounds=[*bounds, UNBOUNDED]).x
    return solution[:-1], float(solution[-1] - means @ solution[:-1])


@dataclass(frozen=True)
class LinearPredictor:
    """Log-odds as a linear function of one or more scores, in NumPy and in ONNX."""

    weights: tuple[float, ...]
    intercept: float

    def __call__(self, *scores: Float64Array) -> Float64Array:
        """Return the log-odds, given one array of `scores` for each weight."""
        return np.asarray(np.column_stack(scores) @ np.array(self.weights) + self.intercept)

    def to_graph(self, graph: GraphBuilder, *scores: str) -> str:
        """Add the log-odds of the named `scores` to `graph`, and return the result's name."""
        joined = graph.add_node("Concat", *scores, axis=1)
        return graph.add_node("Gemm", joined, np.array(self.weights)[:, None], [self.intercept])


@dataclass(frozen=True)
class PlattScaling(LinearPredictor):
    """A logistic regression from out-of-fold scores to calibrated log-odds.

    It undoes SMOTE's class balance, and turns an SVM's margin into a probability. Scores that
    separate the classes need regularisation: `fit` smooths the targets.
    """

    @property
    def slope(self) -> float:
        """The weight of the first score."""
        return self.weights[0]

    @classmethod
    def fit(cls, scores: Float64Array, y: BoolArray) -> Self:
        """Return the scaling of one array of `scores`, fitted to Platt's smoothed targets."""
        positive_count, negative_count = y.sum(), (~y).sum()
        targets = np.where(y, (positive_count + 1) / (positive_count + 2), 1 / (negative_count + 2))

        def compute_loss(parameters: Float64Array) -> tuple[float, Float64Array]:
            log_odds = parameters[0] * scores + parameters[1]
            residuals = expit(log_odds) - targets
            loss = (np.logaddexp(0, log_odds) - targets * log_odds).sum()
            return loss, np.array([residuals @ scores, residuals.sum()])

        bounds = [(_MIN_PLATT_SLOPE, None), UNBOUNDED]
        slope, intercept = minimize(compute_loss, [1, 0], jac=True, bounds=bounds).x.tolist()
        return cls((slope,), intercept)
