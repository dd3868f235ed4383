"""Load a table of key-muscle grades: within 24 hours as `X`, and at six months as `y`."""

import logging
from dataclasses import replace
from typing import Final

import numpy as np

from ingest.core.errors import InputError
from ingest.schema.catalogue import FIELDS, KEY_MUSCLES
from ingest.tables.table import Table
from training.data.dataset import Dataset
from training.data.identifiers import encode_patients

logger = logging.getLogger(__name__)

FOLLOW_UP_COLUMNS: Final = tuple(f"{muscle}_6m" for muscle in KEY_MUSCLES)
MIN_GRADED_MUSCLES: Final = 16


def load_muscle_dataset(table: Table, min_patient_count: int) -> Dataset:
    """Return the rows of `table` that have enough early grades and any follow-up grade.

    `X` and `y` are [patients, muscles], with NaN for a missing grade. Cells are validated as on
    the form. Raises `InputError` if a muscle has fewer than `min_patient_count` follow-up grades.
    """
    _validate_layout(table)
    X, y = (
        np.column_stack([table.encode_column(name, FIELDS[KEY_MUSCLES[0]]) for name in names])
        for names in (KEY_MUSCLES, FOLLOW_UP_COLUMNS)
    )
    is_usable = ((~np.isnan(X)).sum(axis=1) >= MIN_GRADED_MUSCLES) & ~np.isnan(y).all(axis=1)
    follow_up_counts = (~np.isnan(y[is_usable])).sum(axis=0)
    if follow_up_counts.min() < min_patient_count:
        raise InputError(
            f"{follow_up_counts.min()} patients have {FOLLOW_UP_COLUMNS[follow_up_counts.argmin()]}"
            f" and at least {MIN_GRADED_MUSCLES} early grades; {min_patient_count} are needed",
            table.source,
        )
    for warning in table.warnings:
        logger.warning(warning)
    if excluded_count := np.count_nonzero(~is_usable):
        reason = f"under {MIN_GRADED_MUSCLES} early grades or no follow-up"
        logger.warning("Left out, with %s: %s rows", reason, f"{excluded_count:,}")
    return replace(Dataset.from_arrays(X[is_usable], y[is_usable]), table_row_count=len(table))


def _validate_layout(table: Table) -> None:
    if absent := [name for name in (*KEY_MUSCLES, *FOLLOW_UP_COLUMNS) if name not in table]:
        others = f" and {len(absent) - 1} more" if absent[1:] else ""
        raise InputError(
            f"no column {absent[0]}{others}: the table needs the 20 key muscles, as c5_left, "
            "and their grades at six months, as c5_left_6m",
            table.source,
        )
    is_repeated = np.ones(len(table), dtype=bool)
    is_repeated[np.unique(encode_patients(table), return_index=True)[1]] = False
    if is_repeated.any():
        raise InputError(
            "this patient is listed twice; give one row a patient",
            table.source,
            location=f"row {table.row_numbers[is_repeated.argmax()]}",
        )
