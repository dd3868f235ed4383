"""Encodes predictors as a complete numeric matrix, in NumPy and in ONNX."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from typing import Final, Self

import numpy as np
from numpy.typing import NDArray

from models.manifest import ModelInput
from training.export.graph_builder import GraphBuilder
from training.export.prototypes import MIN_PROTOTYPE_SIZE

type Matrix = NDArray[np.float32]

_FLOAT32_MAX: Final = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class PredictorEncoder:
    """Each output column is a predictor clipped to [low, high], or whether it lies in that range.

    A number is clipped to its fitted range, and imputed with the median. A category is one-hot
    encoded, and an ordered level has an indicator for each level reached. Those are imputed with
    the indicator's mean, so an item that was not assessed is never treated as normal.
    """

    predictor_indices: NDArray[np.intp]
    """For each output column, the index of its predictor."""
    is_number: NDArray[np.bool_]
    low: Matrix
    high: Matrix
    fill: Matrix
    centre: Matrix
    scale: Matrix

    @classmethod
    def fit(cls, predictors: Sequence[ModelInput], X: Matrix) -> Self:
        """Return the encoder for a fold's training rows `X`. Rare values get no output column."""
        terms = [
            (index, item.kind == "number", *term)
            for index, item in enumerate(predictors)
            for term in _iter_terms(item, X[:, index][~np.isnan(X[:, index])])
        ]
        indices, is_number, low, high, fill = np.array(terms, dtype=np.float32).reshape(-1, 5).T
        return cls(
            predictor_indices=indices.astype(np.intp),
            is_number=is_number.astype(np.bool_),
            low=low,
            high=high,
            fill=fill,
            centre=np.zeros_like(fill),
            scale=np.ones_like(fill),
        )

    def select_predictors(self, indices: Collection[int]) -> Self:
        """Return the encoder of the predictors at `indices`. Its input is still all of `X`."""
        is_selected = np.isin(self.predictor_indices, list(indices))
        return type(self)(*(values[is_selected] for values in astuple(self)))

    def standardise(self, X: Matrix) -> Self:
        """Return the encoder whose output for `X` has mean 0 and standard deviation 1."""
        design = self._encode(X).astype(np.float64)
        scale = np.where(np.ptp(design, axis=0) > 0, design.std(axis=0), 1)
        return replace(self, centre=design.mean(axis=0).astype("f4"), scale=scale.astype("f4"))

    def transform(self, X: Matrix) -> Matrix:
        """Return the design matrix for `X`, which has no missing values."""
        return (self._encode(X) - self.centre) / self.scale

    def to_graph(self, graph: GraphBuilder, value: str) -> str:
        """Add `transform` of `value` to `graph`, in float32 so that trees get identical inputs."""
        add = graph.add_node
        selected = graph.select_columns(value, self.predictor_indices)
        clipped = add("Min", add("Max", selected, self.low), self.high)
        is_within = graph.cast(add("Equal", clipped, selected))
        encoded = add("Where", graph.add_constant(self.is_number, np.bool_), clipped, is_within)
        imputed = add("Where", add("IsNaN", selected), self.fill, encoded)
        return add("Div", add("Sub", imputed, self.centre), self.scale)

    def _encode(self, X: Matrix) -> Matrix:
        selected = np.asarray(X, dtype=np.float32)[:, self.predictor_indices]
        clipped = np.clip(selected, self.low, self.high)
        encoded = np.where(self.is_number, clipped, clipped == selected)
        return np.where(np.isnan(selected), self.fill, encoded)


def _iter_terms(item: ModelInput, known: Matrix) -> Iterator[tuple[float, float, float]]:
    """Yield (low, high, fill) for each output column of `item`, given its `known` values."""
    if len(known) < 2 * MIN_PROTOTYPE_SIZE:
        return
    if item.kind == "number":
        low = -_FLOAT32_MAX if item.low is None else item.low
        high = _FLOAT32_MAX if item.high is None else item.high
        if np.ptp(np.clip(known, low, high)) > 0:
            yield low, high, float(np.median(known))
        return
    if item.kind in ("category", "text"):
        levels = np.unique(known).tolist()
        ranges = [(level, level) for level in levels[1 if len(levels) == 2 else 0 :]]
    else:
        ranges = [(level, _FLOAT32_MAX) for level in np.arange(known.min() + 1, known.max() + 1)]
    for low, high in ranges:
        count = np.count_nonzero((known >= low) & (known <= high))
        if MIN_PROTOTYPE_SIZE <= count <= len(known) - MIN_PROTOTYPE_SIZE:
            yield low, high, count / len(known)
