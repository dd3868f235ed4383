"""A nearest-neighbours classifier whose ONNX export does not depend on tie-breaking."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from models.inference.probability import Float64Array
from training.export.graph_builder import GraphBuilder

# Keeps the weights defined when all the nearest prototypes are equally far.
TIE_MARGIN = 1e-2


class Neighbours(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A distance-weighted vote of the `n_neighbors` nearest rows; inputs are complete and scaled.

    A vote's weight falls to about zero at the distance of the next row after those, so the output
    is continuous and independent of tie-breaking. The fitted rows are stored in the graph: fit on
    prototypes, never on patients.
    """

    def __init__(self, n_neighbors: int = 5) -> None:
        self.n_neighbors = n_neighbors

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Store the rows `X` with their labels `y`."""
        classes, codes = np.unique(np.asarray(y), return_inverse=True)
        return self.fit_prototypes(X, np.eye(len(classes))[codes], classes)

    def fit_prototypes(
        self, centres: ArrayLike, class_fractions: Float64Array, classes: ArrayLike
    ) -> Self:
        """Store `centres`, each voting with its row of `class_fractions` [centres, classes]."""
        self.centres_ = np.asarray(centres, dtype=np.float64)
        self.class_fractions_, self.classes_ = class_fractions, np.asarray(classes)
        self.n_features_in_ = self.centres_.shape[1]
        return self

    @property
    def _search_count(self) -> int:
        return min(self.n_neighbors + 1, len(self.centres_))

    def predict_proba(self, X: ArrayLike) -> Float64Array:
        """Return the probabilities of `classes_` for the rows of `X`."""
        rows = np.asarray(X, dtype=np.float64)
        squared = (rows**2).sum(axis=1, keepdims=True) - 2 * rows @ self.centres_.T
        distances = np.sqrt(np.maximum(squared + (self.centres_**2).sum(axis=1), 0))
        radius = np.partition(distances, self._search_count - 1, axis=1)[
            :, [self._search_count - 1]
        ]
        votes = np.maximum(radius + TIE_MARGIN - distances, 0) @ self.class_fractions_
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the most probable class for each row of `X`."""
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    def to_graph(self, graph: GraphBuilder, value: str) -> str:
        """Add `predict_proba` of the tensor `value` to `graph`; return the output's name."""
        distances = graph.add_node("Sqrt", graph.add_squared_distances(value, self.centres_))
        nearest, _ = graph.add_multi_output_node(
            "TopK", 2, distances, [self._search_count], largest=0, sorted=0
        )
        margin = graph.add_constant(TIE_MARGIN, np.float64)
        radius = graph.add_node("Add", graph.add_node("ReduceMax", nearest, [1]), margin)
        weights = graph.add_node("Relu", graph.add_node("Sub", radius, distances))
        votes = graph.add_node(
            "MatMul", weights, graph.add_constant(self.class_fractions_, np.float64)
        )
        return graph.add_node("Div", votes, graph.add_node("ReduceSum", votes, [1]))
