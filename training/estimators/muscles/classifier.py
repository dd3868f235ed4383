"""The base class of the key-muscle classifiers, which handles missing early grades."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
import onnx

from models.inference.probability import Float64Array
from models.prognosis.motor_scores import GRADE_COUNT, MAX_GRADE
from training.arrays import IndexArray
from training.data.encoding import Matrix
from training.estimators.muscles.anatomy import IS_SAME_LIMB, MUSCLE_COUNT, SEGMENT_OFFSETS
from training.export.graph_builder import GraphBuilder

_IS_NEIGHBOUR = (IS_SAME_LIMB & (np.abs(SEGMENT_OFFSETS) == 1)) | (SEGMENT_OFFSETS == 0)
# The small weight of all other muscles takes effect if every neighbour is missing.
_NEIGHBOUR_WEIGHTS = _IS_NEIGHBOUR + 0.01
np.fill_diagonal(_NEIGHBOUR_WEIGHTS, 0)
_ROUNDING_OFFSET = 0.5 + 1e-6  # So that NumPy and ONNX round an exact half in the same direction.
_EPSILON = 1e-12


def estimate_from_neighbours(X: Float64Array) -> Float64Array:
    """Estimate every grade in `X` from the opposite side and the adjacent muscles of its limb."""
    total_weights = ~np.isnan(X) @ _NEIGHBOUR_WEIGHTS
    means = np.nan_to_num(X) @ _NEIGHBOUR_WEIGHTS / (total_weights + _EPSILON)
    return np.asarray(np.floor(means + _ROUNDING_OFFSET))


def impute_grades(X: Float64Array) -> Float64Array:
    """Return the grades `X` [patients, muscles], with each NaN estimated from its neighbours."""
    return np.where(np.isnan(X), estimate_from_neighbours(X), X)


class MuscleClassifier(ABC):
    """An estimator from early grades to the distribution of each muscle's later grade.

    Subclasses receive complete grades: an imputed grade is accurate enough to inform the other
    muscles. The ungraded muscle itself gets the wider distribution of the later grades that
    followed such an estimate in training.
    """

    imputed_distributions_: Float64Array
    """[estimated early grade, later grade]"""

    def fit(self, X: Float64Array, y: Float64Array, *, groups: IndexArray | None = None) -> Self:
        """Fit on the early grades `X` and the later grades `y`, both [patients, muscles].

        NaN is missing. `groups` is ignored, since each patient has one row.
        """
        self._fit_complete(impute_grades(X), y)
        has_follow_up = ~np.isnan(y)
        estimates = estimate_from_neighbours(X)[has_follow_up].astype(int)
        counts = np.ones((GRADE_COUNT, GRADE_COUNT))
        np.add.at(counts, (estimates, y[has_follow_up].astype(int)), 1)
        self.imputed_distributions_ = counts / counts.sum(axis=1, keepdims=True)
        return self

    def predict_proba(self, X: Float64Array | Matrix) -> Float64Array:
        """Return the probabilities [patients, muscles, grades] for the early grades `X`."""
        grades = impute_grades(X.astype(np.float64))
        fallback = self.imputed_distributions_[grades.astype(int)]
        return np.where(np.isnan(X)[..., None], fallback, self._predict_complete(grades))

    def to_onnx(self) -> onnx.ModelProto:
        """Return `predict_proba` as a graph, with the output [patients, muscles x grades]."""
        graph = GraphBuilder(MUSCLE_COUNT, np.float64)
        add_node = graph.add_node
        is_missing = add_node("IsNaN", graph.input)
        recorded = add_node("Where", is_missing, 0.0, graph.cast(graph.input))
        recorded = add_node("Clip", recorded, 0.0, float(MAX_GRADE))
        is_present = graph.cast(add_node("Not", is_missing))
        weights = add_node("Add", add_node("MatMul", is_present, _NEIGHBOUR_WEIGHTS), _EPSILON)
        means = add_node("Div", add_node("MatMul", recorded, _NEIGHBOUR_WEIGHTS), weights)
        estimates = add_node("Floor", add_node("Add", means, _ROUNDING_OFFSET))
        grades = add_node("Where", is_missing, estimates, recorded)
        fallback = add_node("Gather", self.imputed_distributions_, graph.cast(grades, np.int64))
        predicted = self._add_prediction(graph, grades)
        selected = add_node("Where", add_node("Unsqueeze", is_missing, [2]), fallback, predicted)
        return graph.build_model({"probabilities": add_node("Flatten", selected)})

    @abstractmethod
    def _fit_complete(self, grades: Float64Array, y: Float64Array) -> None:
        """Fit on complete early `grades`. `y` may still contain NaN."""

    @abstractmethod
    def _predict_complete(self, grades: Float64Array) -> Float64Array:
        """Return the probabilities [patients, muscles, grades] for complete early `grades`."""

    @abstractmethod
    def _add_prediction(self, graph: GraphBuilder, grades: str) -> str:
        """Add `_predict_complete` of the tensor `grades` to `graph`; return the output's name."""
