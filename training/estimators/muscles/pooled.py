"""One multinomial regression for all muscles, each described by its distance below the injury.

Pooling gives twenty rows per patient, and what is learnt about the first muscle below a C5 lesion
transfers to the first below a C7 lesion.
"""

import numpy as np
from scipy.special import softmax

from models.inference.probability import Float64Array
from models.prognosis.motor_scores import ANTIGRAVITY_GRADE, GRADE_COUNT, MAX_GRADE
from training.estimators.muscles.anatomy import (
    IS_LEG,
    IS_SAME_LIMB,
    IS_SAME_SIDE,
    MUSCLE_COUNT,
    SEGMENT_OFFSETS,
)
from training.estimators.muscles.classifier import MuscleClassifier
from training.estimators.ordinal.regression import fit_multinomial
from training.export.graph_builder import GraphBuilder

MAX_DISTANCE = 4
"""Distances below the motor level are clipped to this value."""

# Each matrix is [source muscle, target muscle].
_IS_ABOVE = 1.0 * (IS_SAME_SIDE & (SEGMENT_OFFSETS > 0))
# No key muscle lies between T1 and L2, so the legs are far below any cervical level.
_DISTANCE_WEIGHTS = (IS_SAME_SIDE & (SEGMENT_OFFSETS >= 0)) * np.where(
    IS_LEG & ~IS_LEG[:, None], MAX_DISTANCE, 1.0
)
_LEG_WEIGHTS = IS_LEG[:, None] * np.ones((MUSCLE_COUNT, MUSCLE_COUNT))


def _build_adjacency(offset: int) -> Float64Array:
    """Select the muscle `offset` segments above in the limb; at the limb's end, the same muscle."""
    is_adjacent = IS_SAME_LIMB & (offset == SEGMENT_OFFSETS)
    return np.asarray(is_adjacent + np.diag(1.0 - is_adjacent.sum(axis=0)))


_CONTEXT_WEIGHTS = [
    weights / np.maximum(weights.sum(axis=0), 1)
    for weights in (
        ~IS_SAME_SIDE & (SEGMENT_OFFSETS == 0),  # The same muscle on the other side.
        _build_adjacency(1),
        _build_adjacency(-1),
        _LEG_WEIGHTS,
        1 - _LEG_WEIGHTS,  # Both arms.
    )
]


class PooledMuscleClassifier(MuscleClassifier):
    """The pooled regression, which the task compares with the paper's ensemble."""

    weights_: Float64Array
    bias_: Float64Array

    def _fit_complete(self, grades: Float64Array, y: Float64Array) -> None:
        has_follow_up = ~np.isnan(y)
        design, targets = _build_features(grades)[has_follow_up], y[has_follow_up].astype(np.intp)
        self.weights_, self.bias_ = fit_multinomial(design, targets, GRADE_COUNT)

    def _predict_complete(self, grades: Float64Array) -> Float64Array:
        return np.asarray(softmax(_build_features(grades) @ self.weights_ + self.bias_, axis=2))

    def _add_prediction(self, graph: GraphBuilder, grades: str) -> str:
        scores = graph.add_node("MatMul", _add_features(graph, grades), self.weights_)
        return graph.add_node("Softmax", graph.add_node("Add", scores, self.bias_))


def compute_distance_below_level(grades: Float64Array) -> Float64Array:
    """Return how many key muscles below its side's motor level each muscle is; 0 at or above it.

    `grades` is [patients, muscles]. The motor level is the lowest key muscle of grade 3 or more
    that has only muscles of grade 5 above it.
    """
    has_weakness_above = (grades < MAX_GRADE) @ _IS_ABOVE > 0
    is_below_level = (grades < ANTIGRAVITY_GRADE) | has_weakness_above
    return np.asarray(np.minimum(is_below_level @ _DISTANCE_WEIGHTS, MAX_DISTANCE))


def _build_features(grades: Float64Array) -> Float64Array:
    """Return [patients, muscles, features]. `_add_features` must compute the same."""
    grade = np.eye(GRADE_COUNT)[grades.astype(int)]
    distance = np.eye(MAX_DISTANCE + 1)[compute_distance_below_level(grades).astype(int)]
    has_leg_movement = np.minimum(grades @ _LEG_WEIGHTS, 1)
    means = np.stack([*(grades @ weights for weights in _CONTEXT_WEIGHTS), has_leg_movement], 2)
    context = np.concatenate([distance, means], axis=2)
    is_paralysed = grade[..., :1]
    return np.concatenate([grade, context, context * is_paralysed], axis=2)


def _add_features(graph: GraphBuilder, grades: str) -> str:
    add_node = graph.add_node
    grade = _add_one_hot(graph, grades, GRADE_COUNT)
    has_leg_movement = add_node("Min", add_node("MatMul", grades, _LEG_WEIGHTS), 1.0)
    means = [*(add_node("MatMul", grades, item) for item in _CONTEXT_WEIGHTS), has_leg_movement]
    distance = _add_one_hot(graph, _add_distance(graph, grades), MAX_DISTANCE + 1)
    columns = [add_node("Unsqueeze", mean, [2]) for mean in means]
    context = add_node("Concat", distance, *columns, axis=2)
    is_paralysed = add_node("Gather", grade, [0], axis=2)
    return add_node("Concat", grade, context, add_node("Mul", context, is_paralysed), axis=2)


def _add_distance(graph: GraphBuilder, grades: str) -> str:
    add_node = graph.add_node
    is_weak = graph.cast(add_node("Less", grades, float(MAX_GRADE)))
    has_weakness_above = add_node("Greater", add_node("MatMul", is_weak, _IS_ABOVE), 0.0)
    is_below_antigravity = add_node("Less", grades, float(ANTIGRAVITY_GRADE))
    is_below_level = graph.cast(add_node("Or", is_below_antigravity, has_weakness_above))
    distance = add_node("MatMul", is_below_level, _DISTANCE_WEIGHTS)
    return add_node("Min", distance, float(MAX_DISTANCE))


def _add_one_hot(graph: GraphBuilder, value: str, category_count: int) -> str:
    return graph.add_node("Gather", np.eye(category_count), graph.cast(value, np.int64))
