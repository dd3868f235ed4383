"""Links a patient's repeat visits by the values in a column, whatever its header is.

Rows that share a record number also share an age. Rows that share a date or a ward do not.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Final

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from ingest.core.text import normalize_key
from ingest.schema.table_fields import TABLE_FIELDS
from ingest.tables.table import Table
from models.inference.probability import Float64Array
from training.arrays import BoolArray, IndexArray

MIN_MEASUREMENT_VALUES: Final = 20
"""The number of distinct values from which a column counts as a measurement."""

_MAX_MEAN_VISITS: Final = 20
_AGE_TOLERANCE_YEARS: Final = 2
_MIN_AGREEMENT: Final = 0.8
_MAX_CHANCE_AGREEMENT: Final = 0.3
_MAX_P_VALUE: Final = 1e-6
_MAX_AGE_CORRELATION: Final = 0.5
_AGE_HEADER: Final = re.compile(r"(^|_)(age|edad|dob|yob|born|nac)($|_)|birth|nacimiento")


def encode_groups(table: Table, name: str) -> IndexArray:
    """Return a code for each row's value in column `name`, ignoring case. Empty cells differ."""
    texts = pd.Series(table.get_texts(name), dtype="str").str.casefold()
    codes = pd.factorize(texts)[0]
    return np.where(texts == "", len(table) + np.arange(len(table)), codes)


def find_first_rows(codes: IndexArray) -> IndexArray:
    """Return, for each row, the index of the first row with the same value in `codes`."""
    _, first_rows, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return first_rows[inverse]


def find_first_visits(table: Table) -> Iterator[IndexArray]:
    """Yield the index of each row's first visit, by each column that acts as a patient ID."""
    validator, row_indices = _IdentifierValidator(table), np.arange(len(table))
    min_distinct_count = max(MIN_MEASUREMENT_VALUES, len(table) / _MAX_MEAN_VISITS)
    for name in table.names:
        if name in TABLE_FIELDS or _AGE_HEADER.search(normalize_key(name)):
            continue
        if not min_distinct_count <= len(table.cells[name].distinct) < len(table):
            continue
        first_rows = find_first_rows(encode_groups(table, name))
        if (is_same_patient := validator.confirm_links(name, first_rows)) is not None:
            yield np.where(is_same_patient, first_rows, row_indices)


class _IdentifierValidator:
    """Tests a possible identifier against values that a patient keeps: age, else measurements."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def confirm_links(self, name: str, first_rows: IndexArray) -> BoolArray | None:
        """Return whether each row is the same patient as its entry in `first_rows`.

        Return None if column `name`, which defines `first_rows`, is not an identifier.
        """
        is_numeric = self._table.is_numeric(name)
        can_use_age = "age" in self._table and not (is_numeric and self._is_measurement(name))
        if can_use_age and _is_stable_in_groups(self._ages, first_rows, _AGE_TOLERANCE_YEARS):
            return np.asarray(~(np.abs(self._ages - self._ages[first_rows]) > _AGE_TOLERANCE_YEARS))
        if is_numeric:
            return None
        # A single stable column may be a recoding of this one, as a week number is of a date.
        stable_count = sum(
            _is_stable_in_groups(values, first_rows, tolerance=0) for values in self._measurements
        )
        return np.ones(len(first_rows), bool) if stable_count >= 2 else None

    def _is_measurement(self, name: str) -> bool:
        numbers = pd.Series(self._coerce_numbers(name))
        with np.errstate(all="ignore"):
            correlation = abs(numbers.corr(pd.Series(self._ages), min_periods=3))
        return bool(correlation > _MAX_AGE_CORRELATION or (numbers % 1 > 0).any())

    @cached_property
    def _ages(self) -> Float64Array:
        return self._coerce_numbers("age")

    @cached_property
    def _measurements(self) -> list[Float64Array]:
        return [
            self._coerce_numbers(name)
            for name, cells in self._table.cells.items()
            if len(cells.distinct) >= MIN_MEASUREMENT_VALUES and self._table.is_numeric(name)
        ]

    def _coerce_numbers(self, name: str) -> Float64Array:
        """Return column `name` with invalid cells as NaN, since no model may be reading it."""
        cells = self._table.cells[self._table.resolve_column(name)]
        texts = pd.Series(cells.get_distinct_texts(), dtype="str").str.replace(",", ".")
        numbers = pd.to_numeric(texts, errors="coerce").to_numpy(float)
        return cells.expand_to_rows(np.where(np.isfinite(numbers), numbers, np.nan))


def _is_stable_in_groups(values: Float64Array, first_rows: IndexArray, tolerance: float) -> bool:
    """Return whether each group's first two `values` agree far more often than chance allows."""
    is_repeat = first_rows != np.arange(len(first_rows))
    repeats = np.flatnonzero(is_repeat & ~np.isnan(values + values[first_rows]))
    second_rows = repeats[np.unique(first_rows[repeats], return_index=True)[1]]
    differences = np.abs(values[second_rows] - values[first_rows[second_rows]])
    agreement_count = int((differences <= tolerance).sum())
    if not agreement_count or agreement_count < _MIN_AGREEMENT * len(second_rows):
        return False
    known = np.sort(values[~np.isnan(values)])
    ends = known.searchsorted(known + tolerance, "right")
    chance = (ends - known.searchsorted(known - tolerance)).mean() / len(known)
    p_value = bdtrc(agreement_count - 1, len(second_rows), chance)
    return bool(chance < _MAX_CHANCE_AGREEMENT and p_value < _MAX_P_VALUE)
