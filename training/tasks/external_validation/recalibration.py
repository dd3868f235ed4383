"""Recalibration: fitting a slope and class offsets to a bundle's log-probabilities."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from models.inference.probability import EPSILON, Float64Array, reweight_probabilities
from models.manifest import Recalibration
from training.arrays import BoolArray, LabelArray
from training.model_selection.splits import make_folds

FOLD_COUNT = 10
MIN_EVENT_COUNT = 10
# Weak priors centred on "no change" keep a small sample from making a model overconfident.
_SLOPE_SD = 0.5
_OFFSET_SD = 2.0


def fit_recalibration(probabilities: Float64Array, compatible: BoolArray) -> Recalibration:
    """Return the slope and class offsets that best fit `probabilities` [rows, classes].

    `compatible` [rows, classes] marks the classes that each row's label allows.
    """
    log_probabilities = np.log(np.maximum(probabilities, EPSILON))
    identity = np.r_[1.0, np.zeros(log_probabilities.shape[1])]
    precision = 1 / np.r_[_SLOPE_SD, np.full(log_probabilities.shape[1], _OFFSET_SD)] ** 2

    def compute_loss_and_gradient(parameters: Float64Array) -> tuple[float, Float64Array]:
        fitted = softmax(parameters[0] * log_probabilities + parameters[1:], axis=1)
        likelihood = (fitted * compatible).sum(axis=1, keepdims=True) + 1e-300
        error, change = fitted - fitted * compatible / likelihood, parameters - identity
        gradient = np.r_[(error * log_probabilities).sum(), error.sum(axis=0)] + precision * change
        return precision @ change**2 / 2 - np.log(likelihood).sum(), gradient

    bounds = [(0, None)] + [(None, None)] * log_probabilities.shape[1]
    slope, *offsets = minimize(
        compute_loss_and_gradient, identity, jac=True, bounds=bounds
    ).x.tolist()
    return Recalibration(tuple(offsets), slope)


def cross_validate_recalibration(
    probabilities: Float64Array, compatible: BoolArray, groups: LabelArray, seed: int
) -> Float64Array:
    """Return out-of-fold recalibrated `probabilities`; rows of equal `groups` share a fold."""
    out_of_fold = np.empty_like(probabilities)
    for train_indices, test_indices in make_folds(
        compatible.argmax(axis=1), groups, FOLD_COUNT, seed
    ):
        recalibration = fit_recalibration(probabilities[train_indices], compatible[train_indices])
        out_of_fold[test_indices] = reweight_probabilities(
            probabilities[test_indices], recalibration.offsets, recalibration.slope
        )
    return out_of_fold


def compose_recalibrations(first: Recalibration | None, second: Recalibration) -> Recalibration:
    """Return the recalibration equivalent to applying `first`, if any, and then `second`."""
    if first is None:
        return second
    offsets = second.slope * np.array(first.offsets) + np.array(second.offsets)
    return Recalibration(tuple(offsets.tolist()), first.slope * second.slope)
