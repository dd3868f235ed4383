"""Fully connected layers with ReLU activations. This module does not import JAX."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from training.export.graph_builder import GraphBuilder

type Tensor = Any  # A NumPy or JAX array: the arithmetic in this package is valid for both.
type Layer = tuple[Tensor, Tensor]  # (weights, bias)


def initialize_weights(shape: Sequence[int], rng: np.random.Generator) -> NDArray[np.float32]:
    """Return Glorot-uniform weights of `shape`, whose last axis is the output."""
    limit = np.sqrt(6 / (np.prod(shape[:-1]) + shape[-1]))
    return rng.uniform(-limit, limit, shape).astype(np.float32)


def initialize_layers(sizes: Sequence[int], rng: np.random.Generator) -> list[Layer]:
    """Return a layer for each consecutive pair of `sizes`, from the input to the output size."""
    return [
        (initialize_weights(shape, rng), np.zeros(shape[1], np.float32))
        for shape in pairwise(sizes)
    ]


def apply_relu(values: Tensor) -> Tensor:
    """Return `values` with the negative elements set to zero."""
    return values * (values > 0)


def apply_layers(
    layers: Sequence[Layer], values: Tensor, dropout: Callable[[Tensor, int], Tensor] | None = None
) -> Tensor:
    """Run the forward pass on `values` and return the last layer's linear output.

    `dropout(activations, layer_index)`, if given, is applied to each hidden layer.
    """
    for index, (weights, bias) in enumerate(layers):
        if index:
            values = dropout(apply_relu(values), index) if dropout else apply_relu(values)
        values = values @ weights + bias
    return values


def add_layers(graph: GraphBuilder, layers: Sequence[Layer], value: str) -> str:
    """Add the forward pass of the tensor `value` to `graph`, and return the output's name."""
    for index, (weights, bias) in enumerate(layers):
        if index:
            value = graph.add_node("Relu", value)
        value = graph.add_node("Gemm", value, weights, bias)
    return value


def pad_to_multiple(values: Tensor, multiple: int, axis: int = -1) -> NDArray[np.float32]:
    """Pad `axis` with zeros to a multiple of `multiple`.

    Folds of slightly different sizes then share one JAX compilation.
    """
    widths = [(0, 0)] * values.ndim
    widths[axis] = (0, -values.shape[axis] % multiple)
    return np.pad(values, widths).astype(np.float32)
