"""The population graph over prototypes, and the Chebyshev convolution on it.

The edge rule connects patients who are equal in one predictor and close in another, so the graph
is dense: 15,000 patients have over 20 million edges. Similar patients have the same neighbours,
so each group of them becomes one node, weighted by its size. This is exactly the graph of all
patients after replacing each with their prototype. A patient, in training or prediction, receives
messages from the prototypes and sends none.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from models.inference.probability import Float64Array
from training.arrays import BoolArray
from training.data.encoding import Matrix
from training.estimators.networks.dense import Layer, Tensor, apply_relu
from training.export.graph_builder import GraphBuilder
from training.export.prototypes import MIN_PROTOTYPE_SIZE, Prototypes, build_prototypes

type PatientLayer = tuple[Tensor, Tensor, Tensor]  # (self_weights, messages, bias)

CHEBYSHEV_ORDER = 3
DROPOUT_RATE = 0.1
MAX_NODES = 128
_EPSILON = 1e-3  # Avoids division by zero for a constant profile, or a patient with no edge.


@dataclass(frozen=True, kw_only=True)
class EdgeRule:
    """Which patients are connected. The indices are columns of the predictor matrix.

    Two patients are connected if they are equal at `stratum_index` and less than `max_distance`
    apart at `distance_index`. The edge's weight is (1 + r) / 2, where r is the correlation of
    their standardised values at `profile_indices`.
    """

    distance_index: int
    max_distance: float
    stratum_index: int | None = None
    profile_indices: tuple[int, ...] = ()

    @property
    def column_indices(self) -> list[int]:
        """The distance column, the stratum column (or a placeholder), then the profile."""
        stratum = self.distance_index if self.stratum_index is None else self.stratum_index
        return [self.distance_index, stratum, *self.profile_indices]


@dataclass(frozen=True, kw_only=True)
class PopulationGraph:
    """The prototypes that form the graph's nodes."""

    rule: EdgeRule
    fill_values: Matrix
    profile_mean: Matrix
    profile_scale: Matrix
    nodes: Matrix
    """[nodes, rule.column_indices]"""
    node_sizes: Matrix
    """The number of patients that each node represents."""

    @classmethod
    def fit(cls, rule: EdgeRule, X: Matrix, design: Matrix) -> tuple[Self, Matrix]:
        """Return the graph of `X`, which has one row per patient, and each node's mean `design`."""
        values = X[:, rule.column_indices].astype(np.float64)
        fill_values = np.array([_compute_lower_median(column) for column in values.T])
        values = np.where(np.isnan(values), fill_values, values)
        mean, scale = values.mean(axis=0), np.maximum(values.std(axis=0), _EPSILON)
        prototypes, is_member = _build_nodes(rule, values, (values - mean) / scale)
        population = cls(
            rule=rule,
            fill_values=fill_values.astype(np.float32),
            profile_mean=mean[2:].astype(np.float32),
            profile_scale=scale[2:].astype(np.float32),
            nodes=prototypes.compute_means(values[is_member]).astype(np.float32),
            node_sizes=prototypes.sizes.astype(np.float32),
        )
        return population, prototypes.compute_means(design[is_member]).astype(np.float32)

    def compute_node_laplacian(self) -> Matrix:
        """Return the scaled Laplacian among the prototypes, [nodes, nodes]."""
        return self._compute_laplacian_rows(self.nodes)

    def compute_patient_laplacian(self, X: Matrix) -> Matrix:
        """Return the row of the scaled Laplacian for each row of `X`, [rows, nodes]."""
        values = X[:, self.rule.column_indices]
        return self._compute_laplacian_rows(np.where(np.isnan(values), self.fill_values, values))

    def to_graph(self, graph: GraphBuilder, value: str) -> str:
        """Add `compute_patient_laplacian` of the tensor `value` to `graph`; return its name."""
        add_node = graph.add_node
        selected = graph.select_columns(value, self.rule.column_indices)
        values = graph.fill_missing(selected, self.fill_values)
        weights = graph.add_constant(self.node_sizes)
        for index, limit in self._get_distance_limits():
            distance = add_node("Sub", graph.select_columns(values, [index]), self.nodes[:, index])
            is_connected = graph.cast(add_node("Less", add_node("Abs", distance), limit))
            weights = add_node("Mul", weights, is_connected)
        if self.rule.profile_indices:
            weights = add_node("Mul", weights, self._add_similarity(graph, values))
        degree = add_node("Max", add_node("ReduceSum", weights, [1]), _EPSILON)
        normalized = add_node("Div", weights, add_node("Sqrt", degree))
        return add_node("Div", normalized, -self._compute_root_degrees(self.nodes))

    def _get_distance_limits(self) -> list[tuple[int, float]]:
        """Return (column of `nodes`, exclusive limit on the distance) for each edge criterion."""
        stratum_limits = [] if self.rule.stratum_index is None else [(1, 0.5)]
        return [(0, float(self.rule.max_distance)), *stratum_limits]

    def _compute_edge_weights(self, values: Matrix) -> Matrix:
        weights: Tensor = self.node_sizes
        for index, limit in self._get_distance_limits():
            weights = weights * (np.abs(values[:, [index]] - self.nodes[:, index]) < limit)
        if self.rule.profile_indices:
            profiles, node_profiles = map(self._normalize_profiles, (values, self.nodes))
            weights = weights * (0.5 + 0.5 * profiles @ node_profiles.T)
        return np.asarray(weights)

    def _compute_root_degrees(self, values: Matrix) -> Matrix:
        degrees = self._compute_edge_weights(values).sum(axis=1)
        return np.asarray(np.sqrt(np.maximum(degrees, _EPSILON)))

    def _compute_laplacian_rows(self, values: Matrix) -> Matrix:
        """With the largest eigenvalue taken as 2, the scaled Laplacian is -D^-1/2 W D^-1/2."""
        roots = np.outer(self._compute_root_degrees(values), self._compute_root_degrees(self.nodes))
        return np.asarray(-self._compute_edge_weights(values) / roots)

    def _normalize_profiles(self, values: Matrix) -> Matrix:
        """Return centred profiles of unit length, whose dot product is their correlation."""
        profiles = (values[:, 2:] - self.profile_mean) / self.profile_scale
        profiles = profiles - profiles.mean(axis=1, keepdims=True)
        return np.asarray(profiles / np.sqrt((profiles**2).sum(axis=1, keepdims=True) + _EPSILON))

    def _add_similarity(self, graph: GraphBuilder, values: str) -> str:
        add_node = graph.add_node
        profiles = graph.select_columns(values, 2 + np.arange(len(self.rule.profile_indices)))
        profiles = add_node("Div", add_node("Sub", profiles, self.profile_mean), self.profile_scale)
        profiles = add_node("Sub", profiles, add_node("ReduceMean", profiles, [1]))
        squared_norm = add_node("Add", add_node("ReduceSumSquare", profiles, [1]), _EPSILON)
        normalized = add_node("Div", profiles, add_node("Sqrt", squared_norm))
        node_profiles = self._normalize_profiles(self.nodes)
        return add_node("Add", add_node("MatMul", normalized, 0.5 * node_profiles.T), 0.5)


def apply_chebyshev_convolution(
    weights: Tensor, laplacian: Tensor, features: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Convolve the nodes' `features` with `weights` [order + 1, inputs, outputs].

    Returns the nodes' output, `self_weights` and `messages`. A patient with features h and
    Laplacian row a has the output h @ self_weights + a @ messages, which is cheap to compute: by
    the recurrence T(k) = 2 L T(k-1) - T(k-2), their k-th term is T_k(0) h + a @ incoming[k].
    """
    terms, incoming = [features, laplacian @ features], [0 * features, features]
    for _ in range(2, len(weights)):
        incoming.append(2 * terms[-1] - incoming[-2])
        terms.append(2 * (laplacian @ terms[-1]) - terms[-2])
    output = sum(term @ weights[k] for k, term in enumerate(terms))
    self_weights = sum((-1) ** (k // 2) * weights[k] for k in range(0, len(weights), 2))
    messages = sum(incoming[k] @ weights[k] for k in range(1, len(weights)))
    return output, self_weights, messages


def compute_patient_layers(
    convolutions: Sequence[Layer], laplacian: Tensor, features: Tensor
) -> list[PatientLayer]:
    """Run the nodes' `features` through `convolutions`; return the layers that score a patient."""
    layers = []
    for weights, bias in convolutions:
        output, self_weights, messages = apply_chebyshev_convolution(weights, laplacian, features)
        layers.append((self_weights, messages, bias))
        features = apply_relu(output + bias)
    return layers


def _compute_lower_median(column: Float64Array) -> float:
    """Return a median that occurs in `column`, so that a missing category gets a real stratum."""
    present = column[~np.isnan(column)]
    if len(present) < MIN_PROTOTYPE_SIZE:
        return 0.0
    return float(np.quantile(present, 0.5, method="lower"))


def _build_nodes(
    rule: EdgeRule, values: Float64Array, standardized: Float64Array
) -> tuple[Prototypes, BoolArray]:
    """Return prototypes that never mix strata, and the mask of the rows that they contain."""
    strata = np.zeros(len(values)) if rule.stratum_index is None else values[:, 1]
    _, codes, counts = np.unique(strata, return_inverse=True, return_counts=True)
    is_member = counts[codes] >= MIN_PROTOTYPE_SIZE
    coordinates = np.column_stack([values[:, 0] / rule.max_distance, standardized[:, 2:]])
    return build_prototypes(coordinates[is_member], MAX_NODES, codes[is_member]), is_member
