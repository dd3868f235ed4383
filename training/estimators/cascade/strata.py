"""Calibration within strata of which kinds of input are known.

The stages overlap differently in each stratum. With a GCS alone, the LVO stage repeats what the
tree already knows; with an NIHSS total alone, it is the only evidence of a hemorrhage. A row's
stratum depends only on which inputs are missing, so monotonicity is preserved.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final, Self

import numpy as np
from onnx import TensorProto

from models.inference.probability import Float64Array
from training.arrays import IndexArray, LabelArray
from training.estimators.cascade.inputs import FOCAL_INPUTS
from training.estimators.logistic import CoefficientBounds, fit_bounded_logistic
from training.export.graph_builder import GraphBuilder

# A stratum's index has one bit for each group, which is set if any input of the group is known.
_INPUT_GROUPS: Final = (
    ("nihss_total",),
    tuple(name for name in FOCAL_INPUTS if name != "nihss_total"),
    ("consciousness", "gcs_total"),
    ("systolic",),
)
_BIT_VALUES: Final = 2.0 ** np.arange(len(_INPUT_GROUPS))
STRATUM_COUNT: Final = 2 ** len(_INPUT_GROUPS)
MIN_STRATUM_EVENTS: Final = 300
"""The rows of each label that a stratum needs for coefficients of its own."""


def assign_strata(X: Float64Array, feature_names: Sequence[str]) -> IndexArray:
    """Return the stratum index of each row of `X`, whose columns are `feature_names`."""
    counts = ~np.isnan(X) @ _build_indicator_matrix(feature_names)
    return np.asarray(np.sign(counts) @ _BIT_VALUES, dtype=np.intp)


def add_strata(graph: GraphBuilder, feature_names: Sequence[str]) -> str:
    """Add `assign_strata` of the graph's input to `graph`, and return the result's name."""
    add = graph.add_node
    is_known = graph.cast(add("Not", add("IsNaN", graph.input)))
    counts = add("MatMul", is_known, _build_indicator_matrix(feature_names))
    return add("Cast", add("MatMul", add("Sign", counts), _BIT_VALUES), to=TensorProto.INT64)


def iter_large_strata(strata: IndexArray, y: LabelArray) -> Iterator[tuple[int, IndexArray]]:
    """Yield each stratum with `MIN_STRATUM_EVENTS` rows of both 0/1 labels `y`, and its rows."""
    for stratum in range(STRATUM_COUNT):
        rows = np.flatnonzero(strata == stratum)
        if np.bincount(y[rows], minlength=2).min() >= MIN_STRATUM_EVENTS:
            yield stratum, rows


def _build_indicator_matrix(feature_names: Sequence[str]) -> Float64Array:
    return 1.0 * np.column_stack([np.isin(feature_names, group) for group in _INPUT_GROUPS])


@dataclass(frozen=True)
class StratifiedScaling:
    """A logistic regression from scores to calibrated log-odds, for each stratum."""

    coefficients: Float64Array
    """[strata, terms + 1]; the last column is the intercept."""

    @classmethod
    def fit(
        cls,
        scores: Float64Array,
        y: LabelArray,
        strata: IndexArray,
        bounds: Sequence[CoefficientBounds],
        ridge: float,
    ) -> Self:
        """Fit on `scores` [rows, terms] and 0/1 labels `y`, with weights within `bounds`.

        A stratum with under `MIN_STRATUM_EVENTS` rows of a label gets the fit on all rows.
        """
        pooled = np.append(*fit_bounded_logistic(scores, y, bounds, ridge))
        coefficients = np.tile(pooled, (STRATUM_COUNT, 1))
        for stratum, rows in iter_large_strata(strata, y):
            fitted = fit_bounded_logistic(scores[rows], y[rows], bounds, ridge)
            coefficients[stratum] = np.append(*fitted)
        return cls(coefficients)

    def __call__(self, strata: IndexArray, *scores: Float64Array) -> Float64Array:
        """Return the log-odds of rows in `strata`, given one array of `scores` for each term."""
        coefficients = self.coefficients[strata]
        weighted = np.column_stack(scores) * coefficients[:, :-1]
        return np.asarray(weighted.sum(axis=1) + coefficients[:, -1])

    def to_graph(self, graph: GraphBuilder, strata: str, *scores: str) -> str:
        """Add the log-odds of the named `scores` to `graph`, and return the result's name."""
        add = graph.add_node
        weights = add("Gather", self.coefficients[:, :-1], strata)
        weighted = add("ReduceSum", add("Mul", add("Concat", *scores, axis=1), weights), [1])
        return add("Add", weighted, add("Gather", self.coefficients[:, -1:], strata))
