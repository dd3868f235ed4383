"""Conversion of patients' columns to a graph's input, shared by training and scoring."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from ingest.schema.columns import Column, Columns, count_rows, get_column
from models.manifest import DerivedColumn, Need
from models.scales.totals import compute_scale_total


def add_derived_columns(columns: Mapping[str, Column], derived: Iterable[DerivedColumn]) -> Columns:
    """Return a copy of `columns` with each column in `derived` computed, in order."""
    result = dict(columns)
    for item in derived:
        result[item.name] = _derive_column(
            item, [get_column(result, name) for name in item.sources]
        )
    return result


def _derive_column(item: DerivedColumn, sources: list[Column]) -> Column:
    match item.rule:
        case "first":
            return reduce(
                lambda first, fallback: np.where(np.isnan(first), fallback, first), sources
            )
        case "worse":
            highest: Column = reduce(np.fmax, sources)
            has_missing = np.isnan(reduce(np.add, sources))
            return np.where(has_missing, np.maximum(highest, item.at_least), highest)
        case "min":
            return reduce(np.minimum, sources)
        case "sum":
            return reduce(np.add, sources)
        case "present":
            absent = np.where(np.isnan(reduce(np.add, sources)), np.nan, 0.0)
            return np.where(reduce(np.fmax, sources) >= item.at_least, 1.0, absent)
        case "madrid_direct" | "race":
            return compute_scale_total(item.rule, dict(zip(item.sources, sources, strict=True)))


def build_input_matrix(columns: Mapping[str, Column], names: Sequence[str]) -> NDArray[np.float32]:
    """Return the columns `names` as a float32 [patients, names] matrix, with NaN for missing."""
    matrix = np.full((count_rows(columns), len(names)), np.nan, dtype=np.float32)
    for index, name in enumerate(names):
        if name in columns:
            matrix[:, index] = columns[name]
    return matrix


def find_rows_meeting_needs(
    columns: Mapping[str, Column], needs: Iterable[Need]
) -> NDArray[np.bool_]:
    """Return a mask of the patients in `columns` who meet all of `needs`."""
    mask = np.ones(count_rows(columns), dtype=np.bool_)
    for need in needs:
        known_counts = np.count_nonzero(
            ~np.isnan(build_input_matrix(columns, need.columns)), axis=1
        )
        mask &= known_counts >= (len(need.columns) if need.at_least is None else need.at_least)
    return mask
