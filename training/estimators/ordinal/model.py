"""A fitted ordinal model: an input transformer, dense layers and an output head."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Literal, Protocol

import numpy as np
import onnx

from models.inference.probability import Float64Array
from training.arrays import IndexArray
from training.data.encoding import Matrix
from training.estimators.networks.dense import Layer, Tensor, add_layers, apply_layers
from training.export.graph_builder import GraphBuilder

type OutputHead = Literal["multinomial", "ordinal"]

MIN_PROBABILITY = 1e-7


class OrdinalInputTransformer(Protocol):
    """Maps predictors with missing values to the first layer's input."""

    def transform(self, X: Matrix) -> Matrix:
        """Return the complete design matrix of `X`."""

    def to_graph(self, graph: GraphBuilder, value: str) -> str:
        """Add `transform` of the tensor `value` to `graph`, and return the output's name."""


def apply_multinomial_head(scores: Tensor, xp: ModuleType = np) -> Tensor:
    """Return the softmax of `scores`, one per level. `xp` is `numpy` or `jax.numpy`."""
    weights = xp.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def apply_ordinal_head(scores: Tensor, xp: ModuleType = np) -> Tensor:
    """Return the levels' probabilities from `scores`, one per threshold.

    The first score is the log-odds of exceeding the first threshold, and the softplus of each
    other score is subtracted in turn. The paper subtracts a ReLU, but a ReLU at zero gives a level
    zero probability and zero gradient. `xp` is `numpy` or `jax.numpy`.
    """
    first = scores[..., :1]
    increments = xp.concatenate([first, -xp.logaddexp(0, scores[..., 1:])], axis=-1)
    exceedance = 0.5 + 0.5 * xp.tanh(xp.cumsum(increments, axis=-1) / 2)
    bounds = xp.concatenate([xp.ones_like(first), exceedance, xp.zeros_like(first)], axis=-1)
    return bounds[..., :-1] - bounds[..., 1:]


@dataclass(frozen=True)
class OrdinalModel:
    """The fitted parameters of any ordinal candidate. A regression has a single layer."""

    transformer: OrdinalInputTransformer
    layers: Sequence[Layer]
    head: OutputHead
    prior: Float64Array
    """Multiplies the head's output, to undo the miscalibration that class weights cause."""

    def predict_proba(self, X: Matrix) -> Float64Array:
        """Return the probabilities [rows, levels] for the predictors `X`."""
        return self.predict_from_design(self.transformer.transform(X))

    def predict_from_design(self, design: Matrix) -> Float64Array:
        """Return the probabilities [..., levels] for the transformer's output `design`."""
        apply_head = apply_multinomial_head if self.head == "multinomial" else apply_ordinal_head
        balanced = np.maximum(apply_head(apply_layers(self.layers, design)), MIN_PROBABILITY)
        weights = balanced * self.prior
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))

    def to_onnx(self, predictor_count: int, output_levels: IndexArray) -> onnx.ModelProto:
        """Return a graph of `predictor_count` inputs whose output columns are `output_levels`."""
        graph = GraphBuilder(predictor_count)
        add_node = graph.add_node
        scores = add_layers(graph, self.layers, self.transformer.to_graph(graph, graph.input))
        if self.head == "multinomial":
            balanced = add_node("Softmax", scores)
        else:
            balanced = _add_ordinal_head(graph, scores, len(self.prior))
        weights = add_node("Mul", add_node("Max", balanced, MIN_PROBABILITY), self.prior)
        probabilities = add_node("Div", weights, add_node("ReduceSum", weights, [1]))
        reordered = graph.select_columns(probabilities, output_levels)
        return graph.build_model({"probabilities": reordered})


def _add_ordinal_head(graph: GraphBuilder, scores: str, level_count: int) -> str:
    add_node, shape = graph.add_node, (level_count - 1, level_count)
    is_first = graph.add_constant(np.arange(level_count - 1) == 0, np.bool_)
    increments = add_node("Where", is_first, scores, add_node("Neg", add_node("Softplus", scores)))
    exceedance = add_node("Sigmoid", add_node("CumSum", increments, 1))
    differences = np.eye(*shape, k=1) - np.eye(*shape)
    return add_node("Gemm", exceedance, differences, np.eye(level_count)[0])
