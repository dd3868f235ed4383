"""Represent each predictor as one token: a quantile bin, a category, a text, or "missing".

Only a token that five patients share has its own vector. Any other uses its predictor's mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from models.inference.probability import Float64Array
from models.manifest import ModelInput
from training.arrays import BoolArray, IndexArray
from training.data.encoding import Matrix
from training.export.graph_builder import GraphBuilder
from training.export.prototypes import MIN_PROTOTYPE_SIZE

MAX_BINS = 20
_UNUSED_EDGE = np.finfo(np.float32).max


@dataclass(frozen=True)
class TokenVocabulary:
    """Gives each predictor a range of tokens: its bins or categories, then one for missing."""

    bin_edges: Matrix
    """[predictors, MAX_BINS - 1]; a value's bin is the number of edges below it."""
    is_categorical: BoolArray
    sizes: IndexArray
    """Each predictor's number of tokens, excluding the one for missing."""

    @classmethod
    def fit(cls, predictors: Sequence[ModelInput], X: Matrix) -> Self:
        """Fit the bins on the training rows `X`, which have a column for each of `predictors`."""
        bin_edges = np.full((len(predictors), MAX_BINS - 1), _UNUSED_EDGE, dtype=np.float32)
        is_categorical = np.array([item.kind in ("category", "text") for item in predictors])
        sizes = np.array([len(item.levels) + item.other_level for item in predictors])
        for index in np.flatnonzero(~is_categorical):
            edges = _compute_bin_edges(X[:, index])
            bin_edges[index, : len(edges)], sizes[index] = edges, len(edges) + 1
        return cls(bin_edges, is_categorical, sizes)

    @property
    def predictor_indices(self) -> IndexArray:
        """The index of each token's predictor."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes + 1)

    @property
    def _first_tokens(self) -> IndexArray:
        return np.cumsum(self.sizes + 1) - self.sizes - 1

    def tokenize(self, X: Matrix) -> IndexArray:
        """Return the token of each value in `X`, [rows, predictors]."""
        pairs = zip(self.bin_edges, X.T, strict=True)
        bins = np.column_stack([np.searchsorted(edges, column) for edges, column in pairs])
        codes = np.where(self.is_categorical, np.clip(X, 0, self.sizes - 1), bins)
        return np.where(np.isnan(X), self.sizes, codes).astype(np.intp) + self._first_tokens

    def to_graph(self, graph: GraphBuilder, value: str) -> str:
        """Add `tokenize` of the tensor `value` to `graph`, and return the output's name."""
        add_node, sizes = graph.add_node, self.sizes.astype(float)
        is_above = add_node("Greater", add_node("Unsqueeze", value, [2]), self.bin_edges)
        bins = add_node("ReduceSum", graph.cast(is_above), [2], keepdims=0)
        categories = add_node("Min", add_node("Relu", value), sizes - 1)
        is_categorical = graph.add_constant(self.is_categorical, np.bool_)
        codes = add_node("Where", is_categorical, categories, bins)
        offsets = graph.cast(add_node("Where", add_node("IsNaN", value), sizes, codes), np.int64)
        return add_node("Add", offsets, self._first_tokens)

    def count_patients(self, tokens: IndexArray, patients: IndexArray) -> IndexArray:
        """Return the number of distinct `patients` (one for each row) that have each token."""
        token_count = len(self.predictor_indices)
        pairs = np.unique(patients[:, None] * token_count + tokens)
        return np.bincount(pairs % token_count, minlength=token_count)


def _compute_bin_edges(column: Matrix) -> Matrix:
    """Return quantile edges midway between adjacent values, with at least five rows in each bin."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    cumulative = np.cumsum(counts)
    if len(values) <= MAX_BINS:
        bin_ends = np.arange(len(values))
    else:
        bin_ends = np.searchsorted(cumulative, cumulative[-1] * np.arange(1, MAX_BINS) / MAX_BINS)
    edges, binned_count = [], 0
    for end in bin_ends:
        bin_size, remainder = cumulative[end] - binned_count, cumulative[-1] - cumulative[end]
        if min(bin_size, remainder) >= MIN_PROTOTYPE_SIZE:
            edges.append(values[end] / 2 + values[end + 1] / 2)
            binned_count = int(cumulative[end])
    return np.array(edges, dtype=np.float32)


@dataclass(frozen=True)
class TokenEmbedding:
    """Maps a row to the significance-weighted mean of its tokens' vectors."""

    vocabulary: TokenVocabulary
    vectors: Matrix
    """[tokens, embedding size], already weighted and divided by the number of predictors."""

    @classmethod
    def from_vectors(
        cls, vocabulary: TokenVocabulary, vectors: Matrix, patient_counts: IndexArray
    ) -> Self:
        """Build from each token's significance-weighted vector and its number of patients."""
        predictor_indices = vocabulary.predictor_indices
        is_frequent = patient_counts >= MIN_PROTOTYPE_SIZE
        scaled = vectors / len(vocabulary.sizes)
        weights: Float64Array = np.where(is_frequent, patient_counts, 0.0)
        weights /= np.maximum(np.bincount(predictor_indices, weights), 1)[predictor_indices]
        means = np.zeros((len(vocabulary.sizes), vectors.shape[1]))
        np.add.at(means, predictor_indices, weights[:, None] * scaled)
        shared = np.where(is_frequent[:, None], scaled, means[predictor_indices])
        return cls(vocabulary, shared.astype(np.float32))

    def transform(self, X: Matrix) -> Matrix:
        """Return the embedding of each row of `X`, [rows, embedding size]."""
        total = np.zeros((len(X), self.vectors.shape[1]), dtype=np.float32)
        for tokens in self.vocabulary.tokenize(X).T:
            total += self.vectors[tokens]
        return total

    def to_graph(self, graph: GraphBuilder, value: str) -> str:
        """Add `transform` of the tensor `value` to `graph`, and return the output's name."""
        vectors = graph.add_node("Gather", self.vectors, self.vocabulary.to_graph(graph, value))
        return graph.add_node("ReduceSum", vectors, [1], keepdims=0)
