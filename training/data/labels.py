"""Reads a table's labels, and selects the rows that have one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Final

import numpy as np

from ingest.core.errors import InputError
from ingest.core.text import truncate_for_message
from ingest.outcomes import STROKE_TYPE
from ingest.schema.catalogue import DIAGNOSES, FIELDS
from ingest.schema.columns import Columns
from ingest.schema.field import Field
from ingest.tables.table import Table
from training.arrays import LabelArray
from training.data.cohort_summary import load_cohort_summary
from training.data.dataset import Dataset
from training.data.diagnoses import ISCHEMIC, ISCHEMIC_SUBTYPES
from training.data.identifiers import encode_patients
from training.data.type_inference import normalize_label

CHARACTERISTICS: Final = ("age", "sex", "atrial_fibrillation", "sbp", "nihss")
"""The fields by which reports describe and divide the patients."""


def select_labelled_rows(table: Table, columns: Columns, y: LabelArray) -> Dataset:
    """Return the rows of `table` whose label in `y` is not empty, with their input `columns`."""
    patients = encode_patients(table)
    all_rows = Dataset(
        X=np.empty((len(table), 0)),
        y=y,
        patients=patients,
        groups=patients,
        columns=columns,
        characteristics=read_characteristics(table),
        table_row_count=len(table),
        cohort_summary=load_cohort_summary(table.source, table.warnings),
        flow=(("In the table", len(table)),),
    )
    return all_rows.exclude_rows(y == "", "no label")


def read_triage_labels(table: Table) -> LabelArray:
    """Return each row's `diagnosis` or, if blank, its `stroke_type`, which has no LVO status.

    Raise `InputError` if the table has neither column, or if the two contradict each other.
    """
    if STROKE_TYPE.name not in table:
        table.resolve_column("diagnosis")
    diagnosis = _read_choices(table, "diagnosis", None)
    stroke_type = _read_choices(table, STROKE_TYPE.name, STROKE_TYPE)
    implied_type = np.where(np.isin(diagnosis, ISCHEMIC_SUBTYPES), ISCHEMIC, diagnosis)
    conflicts = np.isin(diagnosis, DIAGNOSES) & (stroke_type != "") & (stroke_type != implied_type)
    if conflicts.any():
        column = table.resolve_column(STROKE_TYPE.name)
        table.reject_cells(conflicts, column, "contradicts the diagnosis")
    return np.where(diagnosis == "", stroke_type, diagnosis)


def read_class_labels(table: Table, name: str, classes: Sequence[str]) -> LabelArray:
    """Return column `name`, spelled as in `classes`. Any other value raises `InputError`."""
    classes_by_key = {normalize_label(label): label for label in classes}

    def parse_class(text: str) -> str:
        if text in classes:
            return text
        if normalize_label(text) not in classes_by_key:
            raise InputError(
                f"'{truncate_for_message(text)}' is not a class of this model "
                f"({', '.join(classes)})"
            )
        return classes_by_key[normalize_label(text)]

    return np.array([label or "" for label in table.parse_column(name, parse_class)])


def _read_choices(table: Table, name: str, field: Field | None) -> LabelArray:
    values = table.parse_values(name, field) if name in table else [None] * len(table)
    return np.array([value or "" for value in values], dtype=str)


def read_characteristics(table: Table) -> Columns:
    """Return the `CHARACTERISTICS` that `table` holds in the catalogue's coding."""
    # Parsing may empty cells or report them, which must not affect the model's own columns.
    table = replace(table, cells=dict(table.cells), warnings=[], cell_errors=None)
    characteristics = {"age": np.full(len(table), np.nan)}
    for name in filter(table.find_column, CHARACTERISTICS):
        with suppress(InputError):  # The table has its own coding, such as sex as 1 and 2.
            characteristics[name] = table.encode_column(name, FIELDS[name])
    return characteristics
