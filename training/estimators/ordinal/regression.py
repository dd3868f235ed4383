"""Multinomial and proportional-odds regression, as the weights and bias of an output head."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from models.inference.probability import EPSILON, Float64Array, logit
from training.arrays import IndexArray

RIDGE_PENALTY = 1.0
"""Keeps the coefficients finite when all rows of a rare category have the same outcome."""

_ABSENT_LEVEL_BIAS = -20.0
# Newton's method needs few steps, but each is quadratic in the number of coefficients.
_MAX_NEWTON_COEFFICIENTS = 400


def fit_multinomial(
    design: Float64Array, y: IndexArray, level_count: int
) -> tuple[Float64Array, Float64Array]:
    """Return the weights and bias of a softmax over `level_count` levels.

    The level indices `y` need not contain every level.
    """
    weights = np.zeros((design.shape[1], level_count))
    bias = np.full(level_count, _ABSENT_LEVEL_BIAS)
    levels, counts = np.unique(y, return_counts=True)
    bias[levels] = np.log(counts / counts[0])
    if len(levels) > 1 and weights.size:
        solver = "newton-cholesky" if weights.size <= _MAX_NEWTON_COEFFICIENTS else "lbfgs"
        model = LogisticRegression(C=1 / RIDGE_PENALTY, solver=solver, max_iter=2000).fit(design, y)
        scored = levels[-len(model.coef_) :]  # With two levels, only the second has coefficients.
        weights[:, scored], bias[scored] = model.coef_.T, model.intercept_
    return weights, bias


def fit_proportional_odds(
    design: Float64Array, y: IndexArray, level_count: int
) -> tuple[Float64Array, Float64Array]:
    """Return the weights and bias of the ordinal head, for the level indices `y`.

    Only the first threshold has weights; the others follow it at fixed offsets.
    """
    log_odds = logit([np.mean(y > level) for level in range(level_count - 1)], 1e-3)
    offsets = np.log(np.expm1(np.maximum(-np.diff(log_odds), 1e-3)))
    result = minimize(
        compute_proportional_odds_loss,
        np.concatenate([np.zeros(design.shape[1]), log_odds[:1], offsets]),
        args=(design, y),
        method="L-BFGS-B",
        jac=True,
        tol=1e-10,
    )
    weights = np.zeros((design.shape[1], level_count - 1))
    weights[:, 0], bias = np.split(result.x, [design.shape[1]])
    return weights, bias


def compute_proportional_odds_loss(
    parameters: Float64Array, design: Float64Array, y: IndexArray
) -> tuple[float, Float64Array]:
    """Return the penalised mean negative log-likelihood of `y`, and its gradient.

    `parameters` holds the slopes, the first intercept, and the inverse softplus of each decrement
    to the next intercept.
    """
    slopes, first, offsets = np.split(parameters, [design.shape[1], design.shape[1] + 1])
    later = first - np.cumsum(np.logaddexp(0, offsets))
    intercepts = np.concatenate([[np.inf], first, later, [-np.inf]])
    scores = design @ slopes
    at_least, above = expit(scores + intercepts[y]), expit(scores + intercepts[y + 1])
    likelihood = np.maximum(at_least - above, EPSILON)
    at_least_gradient = at_least * (at_least - 1) / likelihood
    above_gradient = above * (1 - above) / likelihood
    intercept_gradient = np.bincount(y, at_least_gradient, len(intercepts))
    intercept_gradient += np.bincount(y + 1, above_gradient, len(intercepts))
    # A parameter moves its own intercept and all later ones.
    cumulative_gradient = np.cumsum(intercept_gradient[-2:0:-1])[::-1]
    gradient = np.concatenate(
        [
            (at_least_gradient + above_gradient) @ design + RIDGE_PENALTY * slopes,
            cumulative_gradient[:1],
            -cumulative_gradient[1:] * expit(offsets),
        ]
    )
    loss = RIDGE_PENALTY * slopes @ slopes / 2 - np.log(likelihood).sum()
    return float(loss / len(y)), gradient / len(y)
