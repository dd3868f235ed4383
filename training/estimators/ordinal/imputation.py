"""Impute the missing values of the concise and extended predictor sets.

Models are fitted on multiple imputations by predictive mean matching, which copies values from
other patients. A bundle may contain no patient's values, so a new patient's missing values are
estimated by regression instead. Test rows are imputed by regression too, so that the report
describes the bundle.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from models.inference.probability import Float64Array
from models.manifest import ModelInput
from training.arrays import BoolArray, IndexArray
from training.data.encoding import Matrix, PredictorEncoder
from training.export.graph_builder import GraphBuilder

_ITERATION_COUNT = 3
_DONOR_COUNT = 5
_MAX_COVARIATES = 15
_RIDGE_PENALTY = 5.0


@dataclass(frozen=True)
class RegressionImputer:
    """Encodes and standardises predictors, estimating each missing value from the row's others."""

    encoder: PredictorEncoder
    coefficients: Matrix
    """[design columns, design columns]: each column's regression on its covariates."""

    @classmethod
    def fit(cls, predictors: Sequence[ModelInput], X: Matrix) -> Self:
        """Fit on the training rows `X`, which have a column for each of `predictors`."""
        encoder = PredictorEncoder.fit(predictors, X).standardise(X)
        design = encoder.transform(X).astype(np.float64)
        gram = design.T @ design
        coefficients = np.zeros_like(gram)
        for index in np.unique(encoder.predictor_indices):
            is_target, is_present = encoder.predictor_indices == index, ~np.isnan(X[:, index])
            covariates = _select_covariates(gram, is_target)
            coefficients[np.ix_(covariates, is_target)] = _fit_ridge(
                design[:, covariates][is_present], design[:, is_target][is_present]
            )
        return cls(encoder, coefficients.astype(np.float32))

    def transform(self, X: Matrix) -> Matrix:
        """Return the design matrix of `X`, with regression estimates for its missing values."""
        design = self.encoder.transform(X)
        is_missing = np.isnan(X[:, self.encoder.predictor_indices])
        return np.where(is_missing, design @ self.coefficients, design)

    def to_graph(self, graph: GraphBuilder, value: str) -> str:
        """Add `transform` of the tensor `value` to `graph`, and return the output's name."""
        add_node = graph.add_node
        design = self.encoder.to_graph(graph, value)
        is_missing = add_node("IsNaN", graph.select_columns(value, self.encoder.predictor_indices))
        return add_node("Where", is_missing, add_node("MatMul", design, self.coefficients), design)

    def draw_imputations(
        self, X: Matrix, y: IndexArray, count: int, rng: np.random.Generator
    ) -> list[Matrix]:
        """Return `count` completed design matrices of `X`, or one if no value is missing.

        The level indices `y` help to match donors; omitting them would shrink every coefficient.
        """
        initial, is_missing = self.transform(X), np.isnan(X)
        predictor_indices = self.encoder.predictor_indices
        incomplete = [index for index in np.unique(predictor_indices) if is_missing[:, index].any()]
        if not incomplete:
            return [initial]
        gram, outcome = initial.T @ initial, np.eye(y.max() + 1)[y]
        designs = [initial.copy() for _ in range(count)]
        for design in designs:
            for index in incomplete * _ITERATION_COUNT:
                is_target, is_recipient = predictor_indices == index, is_missing[:, index]
                covariates = np.hstack([design[:, _select_covariates(gram, is_target)], outcome])
                donors = _draw_donors(covariates, design[:, is_target], is_recipient, rng)
                design[np.ix_(is_recipient, is_target)] = design[np.ix_(donors, is_target)]
        return designs


def _select_covariates(gram: Float64Array | Matrix, is_target: BoolArray) -> IndexArray:
    """Return the other design columns that are most correlated with the target columns."""
    others = np.flatnonzero(~is_target)
    association = np.abs(gram[np.ix_(is_target, others)]).max(axis=0)
    return others[np.argsort(-association, kind="stable")[:_MAX_COVARIATES]]


def _fit_ridge(covariates: Float64Array, targets: Float64Array | Matrix) -> Float64Array:
    gram = covariates.T @ covariates + _RIDGE_PENALTY * np.eye(covariates.shape[1])
    return np.asarray(np.linalg.solve(gram, covariates.T @ targets), dtype=np.float64)


def _draw_donors(
    covariates: Float64Array, targets: Matrix, is_recipient: BoolArray, rng: np.random.Generator
) -> IndexArray:
    """For each recipient, draw one of the five complete rows nearest in predicted mean."""
    donors = np.flatnonzero(~is_recipient)
    resample = rng.choice(donors, len(donors))  # Propagates the regression's sampling error.
    predicted = covariates @ _fit_ridge(covariates[resample], targets[resample])
    # A category has several columns: match on the predictions' first principal component.
    scores = predicted @ np.linalg.eigh(predicted.T @ predicted)[1][:, -1]
    scores += rng.normal(0, 1e-6, len(scores))  # Otherwise tied rows would share five donors.
    ranked = donors[np.argsort(scores[donors])]
    nearest = np.searchsorted(scores[ranked], scores[is_recipient])
    ranks = nearest + rng.integers(_DONOR_COUNT, size=len(nearest)) - _DONOR_COUNT // 2
    return np.asarray(ranked.take(ranks, mode="clip"))
