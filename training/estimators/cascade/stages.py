"""The classifier of one stage. Each stage's default learner is monotone in the findings."""

import math
from collections.abc import Sequence
from typing import Any, Final, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.impute import SimpleImputer
from sklearn.isotonic import isotonic_regression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import DecisionTreeClassifier

from models.inference.probability import Float64Array, sigmoid
from training.arrays import LabelArray
from training.estimators.cascade.inputs import get_monotonic_constraints
from training.estimators.cascade.settings import StageSettings
from training.estimators.cascade.transformers import MissingnessTransformer, RiskScoreTransformer
from training.export.neighbours import Neighbours
from training.export.prototypes import MIN_PROTOTYPE_SIZE, build_prototypes
from training.learners import fit_learner, predict_log_odds
from training.sampling import oversample

DEFAULT_LEARNERS: Final = {
    "stroke": "boosting",
    "ischemic": "tree",
    "hemorrhage": "knn",
    "lvo": "boosting",
}
"""The registry learner of which each stage's default is a monotone variant."""

_MAX_PROTOTYPES: Final = 48
_NEIGHBOUR_COUNT: Final = 6


class StageClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The binary classifier of `stage`, on the columns of `X` that `settings.inputs` names.

    `feature_names` are the names of all columns of `X`. Missing values are NaN.
    """

    def __init__(
        self, stage: str, settings: StageSettings, feature_names: Sequence[str], seed: int = 0
    ) -> None:
        self.stage = stage
        self.settings = settings
        self.feature_names = feature_names
        self.seed = seed

    def fit(self, X: Float64Array, y: LabelArray, *, groups: LabelArray | None = None) -> Self:
        """Fit to the 0/1 labels `y`. `groups` is each row's patient; None means one row each."""
        inputs = self.settings.inputs or self.feature_names
        self.classes_ = np.arange(2)
        self.feature_indices_ = np.array([self.feature_names.index(name) for name in inputs])
        self.constraints_ = get_monotonic_constraints(self.stage, inputs)
        X, y = np.ascontiguousarray(X[:, self.feature_indices_]), y.astype(int)
        groups = np.arange(len(y)) if groups is None else groups
        default_fits = {
            "boosting": self._fit_default_boosting,
            "tree": self._fit_monotone_tree,
            "knn": self._fit_monotone_neighbours,
        }
        if self.settings.learner is None:
            self.pipeline_ = default_fits[DEFAULT_LEARNERS[self.stage]](X, y, groups)
        else:
            self.pipeline_ = self._fit_learner(self.settings.learner, {}, X, y, groups)
        return self

    def decision_function(self, X: Float64Array) -> Float64Array:
        """Return the uncalibrated log-odds of each row of `X`; for an SVM, the margin."""
        return predict_log_odds(self.pipeline_, X[:, self.feature_indices_])

    def predict_proba(self, X: Float64Array) -> Float64Array:
        """Return uncalibrated probabilities of shape [rows, 2]."""
        positive = sigmoid(self.decision_function(X))
        return np.column_stack([1 - positive, positive])

    def _fit_learner(
        self,
        name: str,
        defaults: dict[str, Any],
        X: Float64Array,
        y: LabelArray,
        groups: LabelArray,
    ) -> Pipeline:
        """Fit a registry learner. Boosting also gets missingness features and constraints."""
        parameters = defaults | dict(self.settings.parameters)
        options: dict[str, Any] = {
            "smote": self.settings.smote,
            "seed": self.seed,
            "groups": groups,
        }
        if name != "boosting":
            return fit_learner(name, X, y, parameters, **options)
        transformer = MissingnessTransformer(self.constraints_).fit(X, y)
        parameters.setdefault("monotonic_cst", transformer.output_constraints)
        boosting = fit_learner(name, transformer.transform(X), y, parameters, **options)
        return make_pipeline(transformer, boosting)

    def _fit_default_boosting(self, X: Float64Array, y: LabelArray, groups: LabelArray) -> Pipeline:
        """Fit boosting whose number and depth of trees grow with the number of patients."""
        patient_count = len(np.unique(groups))
        defaults = {
            "max_iter": int(np.clip(1.5 * patient_count**0.5, 30, 200)),
            "max_depth": 2 if patient_count < 2_000 else 3 if patient_count < 10_000 else 4,
            "min_samples_leaf": max(_compute_min_leaf_size(groups), patient_count // 200),
            "l2_regularization": 20.0,
            "max_features": 0.5,
            "max_bins": 128,
        }
        return self._fit_learner("boosting", defaults, X, y, groups)

    def _fit_monotone_tree(self, X: Float64Array, y: LabelArray, groups: LabelArray) -> Pipeline:
        if self.settings.smote:
            X, y = oversample(X, y, self.seed)
        min_leaf_size = max(2 * _compute_min_leaf_size(groups), len(y) // 400)
        defaults = {"max_leaf_nodes": 64, "min_samples_leaf": min_leaf_size}
        tree = DecisionTreeClassifier(
            monotonic_cst=self.constraints_,
            random_state=self.seed,
            **defaults | dict(self.settings.parameters),
        )
        imputer = SimpleImputer(strategy="mean", keep_empty_features=True)
        return make_pipeline(imputer, tree).fit(X, y)

    def _fit_monotone_neighbours(
        self, X: Float64Array, y: LabelArray, groups: LabelArray
    ) -> Pipeline:
        """Fit neighbours on one risk score, among prototypes whose risk is isotonic in it."""
        transformer = RiskScoreTransformer(self.constraints_).fit(X, y)
        first_rows = np.unique(groups, return_index=True)[1]
        max_count = min(_MAX_PROTOTYPES, 1 + len(first_rows) // 20)
        prototypes = build_prototypes(transformer.transform(X[first_rows]), max_count)
        order = np.argsort(prototypes.centres[:, 0])
        sizes, event_rates = prototypes.sizes[order], prototypes.compute_means(y[first_rows])[order]
        # Adding one average patient to each prototype keeps its risk away from 0 and 1.
        smoothed_rates = (event_rates * sizes + y.mean()) / (sizes + 1)
        risks = isotonic_regression(smoothed_rates, sample_weight=sizes)
        parameters = {"n_neighbors": _NEIGHBOUR_COUNT} | dict(self.settings.parameters)
        neighbours = Neighbours(**parameters).fit_prototypes(
            prototypes.centres[order], np.column_stack([1 - risks, risks]), (0, 1)
        )
        return make_pipeline(transformer, neighbours)


def _compute_min_leaf_size(groups: LabelArray) -> int:
    """Return a row count that covers `MIN_PROTOTYPE_SIZE` average patients, and at least 20."""
    rows_per_patient = math.ceil(len(groups) / len(np.unique(groups)))
    return max(20, MIN_PROTOTYPE_SIZE * rows_per_patient)
