"""The nested ensemble: four learners for each muscle, and AdaBoost on their five-fold predictions.

Grades are integers, so every stump is linear in the indicators "grade above 0" to "above 4", and
each learner is one matrix for all twenty muscles. Departures from the paper: the SVC's kernel is
centred on prototypes, because support vectors are patients; and a fitted temperature converts the
final votes to probabilities, which does not change the predicted grade.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.ensemble import AdaBoostClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from models.inference.probability import Float64Array
from models.prognosis.motor_scores import GRADE_COUNT, MAX_GRADE
from training.arrays import IndexArray
from training.estimators.muscles.anatomy import MUSCLE_COUNT
from training.estimators.muscles.classifier import MuscleClassifier, impute_grades
from training.export.graph_builder import GraphBuilder
from training.export.prototypes import build_prototypes
from training.model_selection.splits import make_folds

type GradeCoefficients = tuple[Float64Array, Float64Array]  # One muscle's (weights, bias).

FIRST_STAGE_LEARNERS = ("svc", "adaboost", "weak_learner", "dummy")
STACKING_FOLD_COUNT = 5

_GRADE_THRESHOLDS = np.arange(MAX_GRADE) + 0.5
_TIE_BREAK_BIAS = -1e-9 * np.arange(GRADE_COUNT)  # Ties resolve to the lower grade.
_ABSENT_GRADE_BIAS = -1e3
_MAX_PROTOTYPES = 64


@dataclass(frozen=True)
class LinearGradeScorer:
    """A linear map from features [patients, features] to scores [patients, muscles, grades]."""

    weights: Float64Array
    bias: Float64Array

    @classmethod
    def from_muscles(cls, coefficients: Sequence[GradeCoefficients]) -> Self:
        """Concatenate the `coefficients` of each muscle."""
        weights, bias = zip(*coefficients, strict=True)
        return cls(np.hstack(weights), (np.array(bias) + _TIE_BREAK_BIAS).ravel())

    def compute_scores(self, features: Float64Array) -> Float64Array:
        """Return the scores of `features`."""
        scores = np.asarray(features @ self.weights + self.bias)
        return scores.reshape(-1, MUSCLE_COUNT, GRADE_COUNT)

    def to_graph(self, graph: GraphBuilder, features: str) -> str:
        """Add the scores of the tensor `features` to `graph`, and return the output's name."""
        scores = graph.add_node("Gemm", features, self.weights, self.bias)
        return graph.add_node("Reshape", scores, [-1, MUSCLE_COUNT, GRADE_COUNT])


@dataclass(frozen=True, kw_only=True)
class EnsembleFirstStage:
    """The fitted `FIRST_STAGE_LEARNERS`."""

    kernel_centres: Float64Array
    gamma: float
    svc: LinearGradeScorer
    """Reads the RBF kernel with `kernel_centres`."""
    threshold_scorers: tuple[LinearGradeScorer, ...]
    """The other learners, which read the thermometer encoding."""

    @classmethod
    def fit(cls, grades: Float64Array, y: Float64Array, stump_count: int) -> Self:
        """Fit on complete early `grades` and later grades `y`, boosting `stump_count` stumps."""
        gamma = 1 / (MUSCLE_COUNT * max(float(grades.var()), 1e-3))
        centres = np.unique(build_prototypes(grades, _MAX_PROTOTYPES).centres, axis=0)
        kernel = Nystroem(gamma=gamma, n_components=len(centres), random_state=0).fit(centres)
        mapped, indicators = kernel.transform(grades), encode_thermometer(grades)
        targets = _split_by_muscle(y)
        from_muscles = LinearGradeScorer.from_muscles
        svc = from_muscles([_fit_svc(mapped[rows], target) for rows, target in targets])
        adaboost, weak_learner = (
            from_muscles(
                [fit_adaboost(indicators[rows], target, count) for rows, target in targets]
            )
            for count in (stump_count, 1)
        )
        zeros = np.zeros((indicators.shape[1], GRADE_COUNT))
        dummy = from_muscles([(zeros, _encode_majority(target)) for _, target in targets])
        return cls(
            kernel_centres=kernel.components_,
            gamma=gamma,
            svc=LinearGradeScorer(kernel.normalization_.T @ svc.weights, svc.bias),
            threshold_scorers=(adaboost, weak_learner, dummy),
        )

    def compute_scores(self, grades: Float64Array) -> list[Float64Array]:
        """Return each learner's scores [patients, muscles, grades] for complete early `grades`."""
        similarities = rbf_kernel(grades, self.kernel_centres, gamma=self.gamma)
        indicators = encode_thermometer(grades)
        others = (scorer.compute_scores(indicators) for scorer in self.threshold_scorers)
        return [self.svc.compute_scores(similarities), *others]

    def predict(self, grades: Float64Array) -> Float64Array:
        """Return the predicted grades [patients, learners x muscles] for complete `grades`."""
        predictions = [scores.argmax(axis=2) for scores in self.compute_scores(grades)]
        return np.hstack(predictions).astype(float)

    def to_graph(self, graph: GraphBuilder, grades: str) -> str:
        """Add `predict` of the tensor `grades` to `graph`, and return the output's name."""
        add_node = graph.add_node
        distances = graph.add_squared_distances(grades, self.kernel_centres)
        similarities = add_node("Exp", add_node("Mul", distances, -self.gamma))
        indicators = _add_thermometer(graph, grades)
        scores = [self.svc.to_graph(graph, similarities)]
        scores += [scorer.to_graph(graph, indicators) for scorer in self.threshold_scorers]
        stacked = add_node("Concat", *scores, axis=1)
        return graph.cast(add_node("ArgMax", stacked, axis=2, keepdims=0))


class EnsembleMuscleClassifier(MuscleClassifier):
    """The two-stage ensemble. Each AdaBoost has `stump_count` stumps; `seed` draws the folds."""

    first_stage_: EnsembleFirstStage
    second_stage_: LinearGradeScorer

    def __init__(self, *, stump_count: int, seed: int = 0) -> None:
        self.stump_count, self.seed = stump_count, seed

    def predict_first_stage(self, X: Float64Array) -> dict[str, Float64Array]:
        """Return each first-stage learner's scores [patients, muscles, grades] for grades `X`."""
        scores = self.first_stage_.compute_scores(impute_grades(X))
        return dict(zip(FIRST_STAGE_LEARNERS, scores, strict=True))

    def _fit_complete(self, grades: Float64Array, y: Float64Array) -> None:
        out_of_fold = np.empty((len(grades), len(FIRST_STAGE_LEARNERS) * MUSCLE_COUNT))
        for train, test in make_folds(np.zeros(len(grades)), None, STACKING_FOLD_COUNT, self.seed):
            stage = EnsembleFirstStage.fit(grades[train], y[train], self.stump_count)
            out_of_fold[test] = stage.predict(grades[test])
        features = encode_thermometer(out_of_fold)
        votes = _fit_second_stage(features, y, self.stump_count)
        scale = _fit_inverse_temperature(votes.compute_scores(features), y)
        self.second_stage_ = LinearGradeScorer(scale * votes.weights, scale * votes.bias)
        self.first_stage_ = EnsembleFirstStage.fit(grades, y, self.stump_count)

    def _predict_complete(self, grades: Float64Array) -> Float64Array:
        features = encode_thermometer(self.first_stage_.predict(grades))
        return np.asarray(softmax(self.second_stage_.compute_scores(features), axis=2))

    def _add_prediction(self, graph: GraphBuilder, grades: str) -> str:
        features = _add_thermometer(graph, self.first_stage_.to_graph(graph, grades))
        return graph.add_node("Softmax", self.second_stage_.to_graph(graph, features))


def encode_thermometer(grades: Float64Array) -> Float64Array:
    """Expand each column of `grades` to five indicators: above 0, above 1, and so on."""
    return (grades[..., None] > _GRADE_THRESHOLDS).reshape(len(grades), -1).astype(np.float64)


def _add_thermometer(graph: GraphBuilder, grades: str) -> str:
    expanded = graph.add_node("Unsqueeze", grades, [2])
    is_above = graph.add_node("Greater", expanded, _GRADE_THRESHOLDS)
    return graph.add_node("Flatten", graph.cast(is_above))


def fit_adaboost(indicators: Float64Array, y: IndexArray, stump_count: int) -> GradeCoefficients:
    """Fit AdaBoost on 0/1 `indicators`, as coefficients that give each grade's vote fraction."""
    weights, bias = np.zeros((indicators.shape[1], GRADE_COUNT)), np.zeros(GRADE_COUNT)
    try:
        model = AdaBoostClassifier(n_estimators=stump_count, random_state=0).fit(indicators, y)
    except ValueError:  # The first stump is no better than chance.
        return weights, _encode_majority(y)
    fractions = model.estimator_weights_ / model.estimator_weights_.sum()
    for stump, fraction in zip(model.estimators_, fractions, strict=False):
        vote_if_zero, vote_if_one = _get_stump_votes(stump)
        bias += fraction * vote_if_zero
        weights[max(stump.tree_.feature[0], 0)] += fraction * (vote_if_one - vote_if_zero)
    return weights, bias


def _get_stump_votes(stump: DecisionTreeClassifier) -> tuple[Float64Array, Float64Array]:
    votes = np.eye(GRADE_COUNT)[stump.classes_[stump.tree_.value[:, 0].argmax(axis=1)]]
    return (votes[1], votes[2]) if len(votes) > 1 else (votes[0], votes[0])


def _encode_majority(y: IndexArray) -> Float64Array:
    return np.asarray(np.eye(GRADE_COUNT)[np.bincount(y, minlength=1).argmax()])


def _fit_svc(features: Float64Array, y: IndexArray) -> GradeCoefficients:
    weights = np.zeros((features.shape[1], GRADE_COUNT))
    bias, grades = np.full(GRADE_COUNT, _ABSENT_GRADE_BIAS), np.unique(y)
    bias[grades] = 0
    if len(grades) > 1:
        model = LinearSVC(dual=False).fit(features, y)
        scored = grades[-len(model.coef_) :]  # With two classes, only the second has coefficients.
        weights[:, scored], bias[scored] = model.coef_.T, model.intercept_
    return weights, bias


def _split_by_muscle(y: Float64Array) -> list[tuple[IndexArray, IndexArray]]:
    """Return, for each muscle, the rows that have a later grade, and those grades."""
    graded_rows = [np.flatnonzero(~np.isnan(column)) for column in y.T]
    return [(rows, y[rows, muscle].astype(np.intp)) for muscle, rows in enumerate(graded_rows)]


def _fit_second_stage(
    features: Float64Array, y: Float64Array, stump_count: int
) -> LinearGradeScorer:
    """Fit each muscle on the four first-stage predictions of that muscle only."""
    feature_muscles = np.arange(features.shape[1]) // len(_GRADE_THRESHOLDS) % MUSCLE_COUNT
    coefficients = []
    for muscle, (rows, target) in enumerate(_split_by_muscle(y)):
        weights, is_used = np.zeros((features.shape[1], GRADE_COUNT)), feature_muscles == muscle
        weights[is_used], bias = fit_adaboost(features[rows][:, is_used], target, stump_count)
        coefficients.append((weights, bias))
    return LinearGradeScorer.from_muscles(coefficients)


def _fit_inverse_temperature(votes: Float64Array, y: Float64Array) -> float:
    """Return the multiplier of `votes` whose softmax maximises the likelihood of `y`."""
    has_follow_up = ~np.isnan(y)
    fractions, y_true = votes[has_follow_up], y[has_follow_up].astype(int)[:, None]

    def compute_loss(scale: float) -> float:
        log_probabilities = log_softmax(scale * fractions, axis=1)
        return -float(np.take_along_axis(log_probabilities, y_true, axis=1).mean())

    return float(minimize_scalar(compute_loss, bounds=(0.1, 50), method="bounded").x)
