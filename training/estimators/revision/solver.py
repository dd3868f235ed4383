"""Bounded multinomial regression over a model's log-probabilities, with estimated penalties.

    scores = slope x log p + design @ weights

Three deviations have Gaussian priors, centred on no change:

    weights - transfer x projection,    slope + transfer - 1,    slope - 1

`projection` is the linear approximation of log p. Lowering `slope` and raising `transfer` moves
the model's linear part into the weights at little cost, where a bounded weight can then shrink.

The priors' variances maximise the Laplace approximation of the marginal likelihood, by fixed-point
iteration. A fit therefore needs no inner cross-validation.
"""

from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import Bounds, minimize
from scipy.special import softmax

from models.inference.probability import Float64Array
from training.arrays import BoolArray, IndexArray

UNCONSTRAINED: Final = -1
_ITERATION_COUNT: Final = 5
_PROJECTION_RIDGE: Final = 3.0
_MIN_SLOPE_VARIANCE: Final = 1.0
_INITIAL_VARIANCE: Final = 0.1
# A weak hyperprior on each group's variance: its value, and its weight in degrees of freedom.
_HYPERPRIOR_VARIANCE: Final = 0.01
_HYPERPRIOR_WEIGHT: Final = 1.0
# A row's variance is shrunk to that of its group with this weight, as in a Student t prior.
_GROUP_WEIGHT: Final = 8.0


@dataclass(frozen=True, kw_only=True)
class RevisionProblem:
    """The data and constraints of one fit."""

    log_probabilities: Float64Array
    """[rows, classes], from the model that is revised."""
    design: Float64Array
    """[rows, terms]"""
    compatible: BoolArray
    """[rows, classes]: the classes that each row's label allows."""
    row_weights: Float64Array
    leading_classes: IndexArray
    """For each term, the class whose weight may not be below any other's, or `UNCONSTRAINED`."""
    penalty_groups: IndexArray
    """For each term, an index that terms with a common prior variance share."""
    max_slope: float = np.inf
    has_term_variances: bool = True
    """If false, the terms of a group have equal variances, as in ridge regression."""


@dataclass(frozen=True, kw_only=True)
class RevisionSolution:
    """The posterior mode, and the covariance of the weights."""

    slope: float
    weights: Float64Array
    """[terms, classes]"""
    covariance: Float64Array
    """[terms, classes, terms, classes]"""


def solve_revision(problem: RevisionProblem) -> RevisionSolution:
    """Return the penalised fit of `problem`."""
    term_count, class_count = problem.design.shape[1], problem.compatible.shape[1]
    identified, constrained = _build_bounds(problem)
    is_free = identified.lb < identified.ub
    deviation_matrix = _build_deviation_matrix(problem)
    # The index of each deviation's variance: one for each term, then the two for the model.
    owners = np.append(np.repeat(np.arange(term_count), class_count), term_count + np.arange(2))
    groups = np.append(problem.penalty_groups, problem.penalty_groups.max() + np.arange(1, 3))
    variances = np.full(term_count + 2, _INITIAL_VARIANCE)
    parameters = np.clip(np.zeros(len(owners)), identified.lb, identified.ub)
    information = _compute_information(problem, parameters)
    # The Laplace approximation does not hold at a bound, so only the last pass is constrained.
    for bounds in [identified] * _ITERATION_COUNT + [constrained]:
        weighted_deviations = deviation_matrix / variances[owners, None]
        precision = deviation_matrix.T @ weighted_deviations
        scales = np.diag(information + precision) ** -0.5
        parameters = _minimize_loss(problem, parameters, precision, scales, bounds)
        information = _compute_information(problem, parameters)
        covariance = _invert_block(information + precision, is_free)
        shrinkage = ((deviation_matrix @ covariance) * weighted_deviations).sum(axis=1)
        ranks = np.append(np.full(term_count, class_count - 1), [1, 1])
        freedom = np.maximum(ranks - np.bincount(owners, shrinkage), 0)
        squares = np.bincount(owners, (deviation_matrix @ parameters) ** 2)
        variances = _estimate_variances(squares, freedom, groups, problem.has_term_variances)
        variances[-1] = max(variances[-1], _MIN_SLOPE_VARIANCE)
    weights = parameters[:-2].reshape(term_count, class_count)
    return RevisionSolution(
        slope=float(1 + parameters[-1]),
        weights=weights - weights.mean(axis=1, keepdims=True),
        covariance=covariance[:-2, :-2].reshape(2 * weights.shape),
    )


def _build_bounds(problem: RevisionProblem) -> tuple[Bounds, Bounds]:
    """Return the parameters' bounds without and with the constraints on the weights.

    The parameters are the weights, `transfer`, and `slope` - 1. One weight of each term is fixed
    at 0: that of its leading class, which then bounds the others.
    """
    leading = problem.leading_classes[:, None]
    is_reference = np.arange(problem.compatible.shape[1]) == np.maximum(leading, 0)
    lower = np.append(np.where(is_reference, 0, -np.inf), [-np.inf, -1])
    identified, constrained = (
        Bounds(lower, np.append(np.where(mask, 0, np.inf), [np.inf, problem.max_slope - 1]))
        for mask in (is_reference, is_reference | (leading != UNCONSTRAINED))
    )
    return identified, constrained


def _build_deviation_matrix(problem: RevisionProblem) -> Float64Array:
    """Return the map from the parameters to the three kinds of deviation that are penalised."""
    design, class_count = problem.design, problem.compatible.shape[1]
    ridge = _PROJECTION_RIDGE * np.eye(design.shape[1])
    projection = np.linalg.solve(design.T @ design + ridge, design.T @ problem.log_probabilities)
    # Adding a constant to a term's weights changes nothing, so the penalty is on centred weights.
    centring = np.kron(np.eye(design.shape[1]), np.eye(class_count) - 1 / class_count)
    matrix = np.eye(len(centring) + 2)
    matrix[:-2, :-2] = centring
    if problem.max_slope > 0:
        matrix[:-2, -2] = -centring @ projection.ravel()
        matrix[-2, -1] = 1
    return matrix


def _predict(problem: RevisionProblem, parameters: Float64Array) -> Float64Array:
    weights = parameters[:-2].reshape(problem.design.shape[1], -1)
    scores = (1 + parameters[-1]) * problem.log_probabilities + problem.design @ weights
    return np.asarray(softmax(scores, axis=1))


def _minimize_loss(
    problem: RevisionProblem,
    start: Float64Array,
    precision: Float64Array,
    scales: Float64Array,
    bounds: Bounds,
) -> Float64Array:
    """Return the posterior mode. `scales` is a diagonal preconditioner."""

    def compute_loss(scaled: Float64Array) -> tuple[float, Float64Array]:
        parameters = scaled * scales
        fitted = _predict(problem, parameters)
        allowed = fitted * problem.compatible
        likelihood = allowed.sum(axis=1) + 1e-300
        errors = (fitted - allowed / likelihood[:, None]) * problem.row_weights[:, None]
        slope_gradient = np.vdot(errors, problem.log_probabilities)
        gradient = np.append(problem.design.T @ errors, [0, slope_gradient])
        penalty_gradient = precision @ parameters
        loss = parameters @ penalty_gradient / 2 - problem.row_weights @ np.log(likelihood)
        return loss, (gradient + penalty_gradient) * scales

    scaled_bounds = Bounds(bounds.lb / scales, bounds.ub / scales)
    result = minimize(
        compute_loss, start / scales, jac=True, bounds=scaled_bounds, options={"gtol": 1e-2}
    )
    return np.asarray(np.clip(result.x * scales, bounds.lb, bounds.ub))


def _compute_information(problem: RevisionProblem, parameters: Float64Array) -> Float64Array:
    """Return the Fisher information of the weights and slope, as if every label were exact."""
    fitted, design = _predict(problem, parameters), problem.design
    term_count, class_count = design.shape[1], fitted.shape[1]
    weighted = fitted * problem.row_weights[:, None]
    blocks = np.empty((term_count, class_count, term_count, class_count))
    for first in range(class_count):
        for second in range(first + 1):
            curvature = weighted[:, first] * ((first == second) - fitted[:, second])
            blocks[:, first, :, second] = blocks[:, second, :, first] = (
                design.T * curvature
            ) @ design
    log_probabilities = problem.log_probabilities
    centred = log_probabilities - (fitted * log_probabilities).sum(axis=1, keepdims=True)
    information = np.zeros((len(parameters), len(parameters)))
    information[:-2, :-2] = blocks.reshape(len(parameters) - 2, -1)
    information[-1, :-2] = information[:-2, -1] = (design.T @ (weighted * centred)).ravel()
    information[-1, -1] = np.vdot(weighted, centred**2)
    return information


def _invert_block(matrix: Float64Array, mask: BoolArray) -> Float64Array:
    """Return the inverse of the rows and columns of `matrix` in `mask`, and 0 elsewhere."""
    inverse, block = np.zeros_like(matrix), np.ix_(mask, mask)
    inverse[block] = cho_solve(cho_factor(matrix[block]), np.eye(mask.sum()))
    return inverse


def _estimate_variances(
    squares: Float64Array, freedom: Float64Array, groups: IndexArray, has_term_variances: bool
) -> Float64Array:
    """Return each term's prior variance, from its sum of `squares` and degrees of `freedom`."""
    group_squares = np.bincount(groups, squares) + _HYPERPRIOR_WEIGHT * _HYPERPRIOR_VARIANCE
    variances = (group_squares / (np.bincount(groups, freedom) + _HYPERPRIOR_WEIGHT))[groups]
    if has_term_variances:
        variances = (_GROUP_WEIGHT * variances + squares) / (_GROUP_WEIGHT + freedom)
    return np.asarray(variances)
