"""The registry of learners. To add a learner, add an entry to `LEARNERS`."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from models.inference.probability import Float64Array, logit
from training.arrays import LabelArray
from training.export.convert import MAX_PROBABILITY
from training.export.neighbours import Neighbours
from training.sampling import oversample, reduce_to_prototypes

type Hyperparameters = Mapping[str, Any]


@dataclass(frozen=True)
class LearnerSpec:
    """A scikit-learn classifier, its default hyperparameters, and its search space.

    The preprocessing is limited to what exports to ONNX exactly: a median imputer unless it
    `accepts_missing`, and no scaler before trees. A learner that `stores_rows` (neighbours,
    support vectors) is fitted on prototypes, so that no patient's row is stored in a bundle.
    """

    title: str
    classifier: Callable[..., Any]
    defaults: Hyperparameters
    search_space: Mapping[str, Sequence[Any]]
    accepts_missing: bool = False
    needs_scaling: bool = False
    stores_rows: bool = False
    is_expensive: bool = False
    reducer: Callable[[], Any] | None = None

    def build_preprocessors(self) -> list[Any]:
        """Return the unfitted steps that precede the classifier."""
        return [
            *([] if self.accepts_missing else [SimpleImputer(strategy="median")]),
            *([StandardScaler()] if self.needs_scaling else []),
            *([self.reducer()] if self.reducer else []),
        ]


def _add_pca(learner: LearnerSpec) -> LearnerSpec:
    title = f"PCA, then {learner.title.lower()}"
    return replace(learner, title=title, reducer=lambda: PCA(0.95, svd_solver="full"))


_LINEAR_SVM = LearnerSpec(
    "Linear support-vector machine",
    LinearSVC,
    {"C": 0.1, "dual": False},
    {"C": (0.01, 0.1, 1.0)},
    needs_scaling=True,
)
_SVM = LearnerSpec(
    "Support-vector machine",
    SVC,
    {"C": 1.0, "gamma": "auto"},
    {"C": (0.1, 0.3, 1.0, 3.0, 10.0), "gamma": ("auto", 0.003, 0.01, 0.03, 0.1)},
    needs_scaling=True,
    stores_rows=True,
    is_expensive=True,
)

# Simplest first: of two learners with equal scores, the earlier one is selected.
LEARNERS: dict[str, LearnerSpec] = {
    "logistic": LearnerSpec(
        "Logistic regression",
        LogisticRegression,
        {"C": 0.3, "max_iter": 300},
        {"C": (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 10.0)},
        needs_scaling=True,
    ),
    "naive_bayes": LearnerSpec(
        "Naive Bayes",
        GaussianNB,
        {"var_smoothing": 0.01},
        {"var_smoothing": (0.001, 0.01, 0.1, 1.0)},
        needs_scaling=True,
    ),
    "tree": LearnerSpec(
        "Decision tree",
        DecisionTreeClassifier,
        {"max_depth": 4, "min_samples_leaf": 20},
        {
            "max_depth": (2, 3, 4, 5, 6, 8),
            "min_samples_leaf": (15, 25, 40, 80),
            "criterion": ("gini", "entropy"),
        },
    ),
    "knn": LearnerSpec(
        "Nearest neighbours",
        Neighbours,
        {"n_neighbors": 15},
        {"n_neighbors": (2, 3, 5, 9, 15, 25, 40)},
        needs_scaling=True,
        stores_rows=True,
    ),
    "linear_svm": _LINEAR_SVM,
    "pca_linear_svm": _add_pca(_LINEAR_SVM),
    "svm": _SVM,
    "pca_svm": _add_pca(_SVM),
    "forest": LearnerSpec(
        "Random forest",
        RandomForestClassifier,
        {"n_estimators": 60, "max_depth": 8, "min_samples_leaf": 10},
        {"max_depth": (4, 6, 8, 12), "min_samples_leaf": (5, 10, 20), "max_features": (0.2, 0.4)},
        is_expensive=True,
    ),
    "boosting": LearnerSpec(
        "Gradient boosting",
        HistGradientBoostingClassifier,
        {
            "max_iter": 60,
            "max_depth": 2,
            "learning_rate": 0.1,
            "min_samples_leaf": 20,
            "l2_regularization": 5.0,
            "max_bins": 32,
            "early_stopping": False,
        },
        {
            "max_iter": (30, 60, 120, 200),
            "max_depth": (1, 2, 3, 4),
            "learning_rate": (0.05, 0.1, 0.2),
            "min_samples_leaf": (15, 25, 40),
        },
        accepts_missing=True,
        is_expensive=True,
    ),
}


def fit_learner(
    name: str,
    matrix: Float64Array,
    labels: LabelArray,
    parameters: Hyperparameters | None = None,
    *,
    smote: bool = False,
    seed: int = 0,
    groups: LabelArray | None = None,
) -> Pipeline:
    """Return the pipeline of learner `name`, fitted on `matrix` (NaN is missing) and `labels`.

    `parameters` override the learner's defaults, and `groups` is each row's patient. Pass only a
    fold's training rows, so that imputation, scaling and SMOTE stay within the fold. With `smote`
    the outputs describe balanced classes, and must be calibrated on real rows.
    """
    learner = LEARNERS[name]
    classifier = learner.classifier(**{**learner.defaults, **(parameters or {})})
    if hasattr(classifier, "random_state"):
        classifier.set_params(random_state=seed)
    # Boosting cannot bin a column that is entirely NaN. A constant column is never split on.
    matrix = np.where(np.isnan(matrix).all(axis=0), 0, matrix)
    preprocessors = learner.build_preprocessors()
    for step in preprocessors:
        matrix = step.fit_transform(matrix)
    # Prototypes precede SMOTE, since a mean of synthetic rows may derive from only two patients.
    if learner.stores_rows:
        matrix, labels = reduce_to_prototypes(matrix, labels, groups)
    if smote:
        matrix, labels = oversample(matrix, labels, seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Test scores reveal a poor fit.
        classifier.fit(matrix, labels)
    return make_pipeline(*preprocessors, classifier)


def predict_log_odds(model: Pipeline, matrix: Float64Array) -> Float64Array:
    """Return a binary `model`'s log-odds for each row of `matrix`; for an SVM, the margin."""
    if hasattr(model, "decision_function"):
        return np.asarray(model.decision_function(matrix), dtype=np.float64)
    return logit(model.predict_proba(matrix)[:, 1], 1 - MAX_PROBABILITY)
