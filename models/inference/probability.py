"""Logit, sigmoid and softmax reweighting of probabilities."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Float64Array = NDArray[np.float64]

EPSILON = 1e-9


def logit(probability: ArrayLike, margin: float = EPSILON) -> Float64Array:
    """Return the log-odds of `probability`, clipped to [`margin`, 1 - `margin`]."""
    clipped = np.clip(np.asarray(probability, dtype=np.float64), margin, 1 - margin)
    return np.log(clipped / (1 - clipped))


def sigmoid(log_odds: ArrayLike) -> Float64Array:
    """Return the probability for `log_odds`, without overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * np.asarray(log_odds, dtype=np.float64))


def reweight_probabilities(
    probabilities: Float64Array, offsets: ArrayLike, slope: float = 1.0
) -> Float64Array:
    """Return softmax(`slope` x log p + `offsets`) by row. With slope 1, this is Bayes' rule."""
    scores = slope * np.log(np.maximum(probabilities, EPSILON)) + np.asarray(offsets)
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
