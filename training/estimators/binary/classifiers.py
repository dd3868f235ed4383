"""The base class of the binary classifiers, and the classifier for `training.learners`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from models.inference.probability import Float64Array
from models.manifest import ModelInput
from training.arrays import BoolArray, IndexArray
from training.data.encoding import Matrix, PredictorEncoder
from training.estimators.binary.feature_ranking import PredictorRanking
from training.export.convert import add_log_odds
from training.export.graph_builder import GraphBuilder
from training.learners import fit_learner, predict_log_odds
from training.model_selection.candidate import Candidate
from training.model_selection.task import FitCache

_MAX_ROWS_PER_TREE = 4000


@dataclass(kw_only=True)
class BinaryClassifier(ABC):
    """An estimator that encodes the predictors, selects among them and fits `candidate`.

    Every method takes the matrix of all `predictors`, and reads only the selected columns.
    Classifiers fitted on the same rows may share a `cache`.
    """

    candidate: Candidate
    predictors: Sequence[ModelInput]
    seed: int = 0
    cache: FitCache = field(default_factory=FitCache)
    ranking_: PredictorRanking = field(init=False, repr=False)
    encoder_: PredictorEncoder = field(init=False, repr=False)

    def fit(self, X: Matrix, y: BoolArray, *, groups: IndexArray | None = None) -> Self:
        """Fit on `X` (NaN is missing) and the event flags `y`. `groups` is each row's patient."""
        patients = np.arange(len(y)) if groups is None else groups
        self.ranking_ = self.cache.get_or_compute(
            "predictor_ranking", lambda: PredictorRanking(self.predictors, X, y, patients)
        )
        if self.candidate.selection == "mrmr":
            selected = self.ranking_.mrmr_order
        else:
            selected = self.ranking_.chi_square_order[: self.candidate.feature_count]
        self.encoder_ = self.ranking_.encoder.select_predictors(selected)
        self._fit_model(X, y, patients)
        return self

    @property
    def predictor_indices(self) -> list[int]:
        """The sorted indices of the predictors that the fitted model reads."""
        return sorted(set(self.encoder_.predictor_indices.tolist()))

    def decision_function(self, X: Matrix) -> Float64Array:
        """Return each row's uncalibrated log-odds; for an SVM, its margin."""
        return self.predict_scores(X)[0]

    def predict_proba(self, X: Matrix) -> Float64Array:
        """Return the uncalibrated probabilities [rows, 2]; the second column is the event's."""
        event = expit(self.decision_function(X))
        return np.column_stack([1 - event, event])

    @abstractmethod
    def predict_scores(self, X: Matrix) -> tuple[Float64Array, Float64Array | None]:
        """Return each row's log-odds, and their standard deviation if the model has one."""

    @abstractmethod
    def to_graph(self, graph: GraphBuilder, value: str) -> tuple[str, str | None]:
        """Add `predict_scores` of the tensor `value` to `graph`, and return the outputs' names."""

    @abstractmethod
    def _fit_model(self, X: Matrix, y: BoolArray, patients: IndexArray) -> None:
        """Fit the model on the predictors that `encoder_` reads."""


@dataclass(kw_only=True)
class LearnerClassifier(BinaryClassifier):
    """A scikit-learn learner from `training.learners`, fitted on the encoded predictors."""

    parameter_overrides: Mapping[str, Any] = field(default_factory=dict)
    """Hyperparameters that take precedence over the candidate's."""
    pipeline_: Any = field(init=False, repr=False)
    covariance_root_: Float64Array | None = field(init=False, repr=False, default=None)

    def _fit_model(self, X: Matrix, y: BoolArray, patients: IndexArray) -> None:
        parameters = {**self.candidate.parameters, **self.parameter_overrides}
        if self.candidate.learner == "forest" and len(y) > _MAX_ROWS_PER_TREE:
            parameters["max_samples"] = _MAX_ROWS_PER_TREE
        self.covariance_root_ = None
        self.pipeline_ = fit_learner(
            self.candidate.learner,
            np.asarray(self.encoder_.transform(X)),
            y.astype(int),
            parameters,
            smote=self.candidate.smote,
            seed=self.seed,
            groups=patients,
        )

    def fit_standard_error(self, X: Matrix) -> Self:
        """Estimate the Wald standard error of the log-odds from the training rows `X`.

        The estimate allows for the ridge penalty. It is valid only for logistic regression
        without SMOTE; any other classifier is returned unchanged.
        """
        regression = self.pipeline_[-1]
        if self.candidate.smote or not isinstance(regression, LogisticRegression):
            return self
        design = self.encoder_.transform(X).astype(np.float64)
        mean, scale = design.mean(axis=0), np.maximum(design.std(axis=0), 1e-12)
        standardized = np.column_stack([(design - mean) / scale, np.ones(len(design))])
        risk = expit(self.decision_function(X))
        penalty = np.diag([1 / regression.C] * len(scale) + [0])
        information = (standardized.T * (risk * (1 - risk))) @ standardized + penalty
        root = np.linalg.inv(np.linalg.cholesky(information)).T
        slopes = root[:-1] / scale[:, None]
        self.covariance_root_ = np.vstack([slopes, root[-1] - mean @ slopes])
        return self

    def predict_scores(self, X: Matrix) -> tuple[Float64Array, Float64Array | None]:
        """Return the log-odds and, after `fit_standard_error`, their standard error."""
        design, root = self.encoder_.transform(X), self.covariance_root_
        error = None if root is None else np.linalg.norm(design @ root[:-1] + root[-1], axis=1)
        return predict_log_odds(self.pipeline_, np.asarray(design)), error

    def to_graph(self, graph: GraphBuilder, value: str) -> tuple[str, str | None]:
        """Add `predict_scores` of the tensor `value` to `graph`, and return the outputs' names."""
        design, root = self.encoder_.to_graph(graph, value), self.covariance_root_
        log_odds = add_log_odds(graph, self.pipeline_, design)
        if root is None:
            return log_odds, None
        projected = graph.add_node("Gemm", design, root[:-1], root[-1])
        return log_odds, graph.add_node("ReduceL2", projected, [1])
