"""Rank predictors by chi-square or by MRMR (minimum redundancy, maximum relevance)."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ingest.core.errors import InputError
from models.inference.probability import Float64Array
from models.manifest import ModelInput
from training.arrays import BoolArray, IndexArray
from training.data.encoding import Matrix, PredictorEncoder
from training.export.prototypes import MIN_PROTOTYPE_SIZE

BIN_COUNT = 10
MRMR_PREDICTOR_COUNT = 10
_MIN_REDUNDANCY = 1e-3


class PredictorRanking:
    """The encoder and the predictor rankings fitted on one set of training rows.

    `patients` is each row's patient index. Raises `InputError` if a class has fewer than five
    patients, or if no predictor can be encoded.
    """

    def __init__(
        self, predictors: Sequence[ModelInput], X: Matrix, y: BoolArray, patients: IndexArray
    ) -> None:
        self._inputs, self._X, self._y = predictors, X, y
        self.encoder = PredictorEncoder.fit(predictors, X)
        first_rows = np.unique(patients, return_index=True)[1]
        smallest_class_size = np.bincount(y[first_rows], minlength=2).min()
        if smallest_class_size < MIN_PROTOTYPE_SIZE or not self.encoder.predictor_indices.size:
            raise InputError("too few patients: a fold has under five of a class or of an answer")

    @cached_property
    def chi_square_weights(self) -> Float64Array:
        """Each predictor's chi-square statistic, divided by the largest."""
        is_number = [predictor.kind == "number" for predictor in self._inputs]
        # Without clipping, one outlier would put all other rows in a single bin.
        bounds = [(predictor.low, predictor.high) for predictor in self._inputs]
        lows, highs = np.array(bounds, np.float32).T
        clipped = np.where(is_number, np.fmin(np.fmax(self._X, lows), highs), self._X)
        clipped = np.where(np.isnan(self._X), self._X, clipped)
        return compute_chi_square_weights(clipped, self._y, is_number)

    @cached_property
    def chi_square_order(self) -> list[int]:
        """The indices of the predictors that vary in these rows, by descending chi-square."""
        order = np.argsort(-self.chi_square_weights, kind="stable")
        return [int(index) for index in order if index in self.encoder.predictor_indices]

    @cached_property
    def mrmr_order(self) -> list[int]:
        """The indices of the predictors that MRMR selects, in order of selection."""
        return select_by_mrmr(
            self.encoder.transform(self._X),
            self._y,
            self.encoder.predictor_indices.tolist(),
            max_count=MRMR_PREDICTOR_COUNT,
        )


def compute_chi_square_weights(X: Matrix, y: BoolArray, is_number: Sequence[bool]) -> Float64Array:
    """Return each column's chi-square statistic against `y`, divided by the largest.

    A column flagged in `is_number` is cut into ten bins of equal width. NaN is ignored.
    """
    weights = np.array(
        [
            _compute_chi_square(column, y, needs_binning)
            for column, needs_binning in zip(X.T, is_number, strict=True)
        ]
    )
    return np.asarray(weights / max(weights.max(), 1e-12))


def _compute_chi_square(column: Matrix, y: BoolArray, needs_binning: bool) -> float:
    is_present = ~np.isnan(column)
    values, y = column[is_present].astype(np.float64), y[is_present]
    if y.all() or not y.any():
        return 0.0
    edges = np.histogram_bin_edges(values, BIN_COUNT)[1:-1]
    categories = np.digitize(values, edges) if needs_binning else values
    cells = np.unique(categories, return_inverse=True)[1]
    sizes, event_counts, prevalence = np.bincount(cells), np.bincount(cells, y), y.mean()
    expected = sizes * prevalence
    return float(((event_counts - expected) ** 2 / (expected * (1 - prevalence))).sum())


def select_by_mrmr(
    design: Matrix, y: BoolArray, predictor_indices: Sequence[int], max_count: int
) -> list[int]:
    """Select up to `max_count` predictors greedily, by F statistic over mean absolute correlation.

    `predictor_indices` maps each column of `design` to its predictor. Selecting a column selects
    its whole predictor. Returns predictor indices in order of selection.
    """
    centred = design - design.mean(axis=0, dtype=np.float64)
    normalized = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    r_squared = (normalized.T @ (y - y.mean())) ** 2 / (len(y) * y.var())
    relevance = r_squared / np.maximum(1 - r_squared, 1e-12) * (len(y) - 2)
    redundancy = np.zeros(len(predictor_indices))
    is_available = np.ones(len(predictor_indices), dtype=np.bool_)
    selected: list[int] = []
    while is_available.any() and len(selected) < max_count:
        penalty = np.maximum(redundancy / len(selected), _MIN_REDUNDANCY) if selected else 1
        best = int(np.argmax(np.where(is_available, relevance / penalty, -1)))
        selected.append(int(predictor_indices[best]))
        is_available &= np.asarray(predictor_indices) != predictor_indices[best]
        redundancy += np.abs(normalized.T @ normalized[:, best])
    return selected
