"""Selects the rows and inputs of a table that triage training may use."""

import math
from dataclasses import replace
from typing import Final

import numpy as np

from ingest.features import complete_columns
from ingest.outcomes import STROKE_TYPE
from ingest.parsing.field_names import SIMULATED_COLUMN
from ingest.schema.catalogue import DIAGNOSES, GCS_PARTS, LIMB_FIELDS, NON_PREDICTOR_FIELDS
from ingest.schema.columns import get_column
from ingest.schema.table_fields import TABLE_FIELDS
from ingest.tables.table import Table
from models.manifest import Manifest
from training.arrays import MIN_CELL_COUNT
from training.data.dataset import Dataset, require_events
from training.data.diagnoses import ANY_ISCHEMIC, ISCHEMIC, ISCHEMIC_SUBTYPES
from training.data.labels import read_triage_labels, select_labelled_rows
from training.estimators.cascade.coarse_inputs import (
    RECORDED_FIELD_BY_INPUT,
    list_unrecorded_inputs,
)
from training.estimators.cascade.inputs import DERIVED_INPUTS, add_derived_inputs

# For each diagnosis: enough for three folds, each with a prototype of five patients.
_MIN_TRAINING_EVENTS: Final = 14
_MIN_KNOWN_FRACTION: Final = 0.05
_NON_PREDICTORS: Final = ("id", "diagnosis", "notes", STROKE_TYPE.name, SIMULATED_COLUMN)
# The search sees each of these through a derived input, such as the worse limb or a total.
_REPLACED_BY_DERIVED: Final = (
    *LIMB_FIELDS, "nihss", "nihss_items", "gcs", "gcs_parts", *GCS_PARTS,
    "glucose_mmol_l", "sbp_mean", "dbp_mean", *RECORDED_FIELD_BY_INPUT.values(),
)  # fmt: skip


def load_triage_dataset(table: Table, test_fraction: float) -> Dataset:
    """Return the rows of `table` that have a diagnosis, and the columns that no bundle may use.

    Raise `InputError` if a diagnosis has too few patients to hold out `test_fraction` of them.
    """
    y = read_triage_labels(table)
    encoded = table.to_columns(used=[STROKE_TYPE.name])
    columns = {name: values for name, values in encoded.items() if name != "diagnosis"}
    # `complete_columns` needs at least one column to determine the row count.
    columns = complete_columns({"age": np.full(len(table), np.nan)} | columns)
    excluded_columns = {
        name: reason
        for name in table.names
        if name not in _NON_PREDICTORS and (reason := _get_exclusion_reason(name))
    }
    dataset = replace(select_labelled_rows(table, columns, y), excluded_columns=excluded_columns)
    min_count = max(MIN_CELL_COUNT / test_fraction, _MIN_TRAINING_EVENTS / (1 - test_fraction))
    return _check_class_sizes(dataset, math.ceil(min_count - 1e-9), str(table.source))


def find_searchable_inputs(train: Dataset) -> tuple[str, ...]:
    """Return the permitted inputs that vary and are known often enough in the rows of `train`."""
    columns = add_derived_inputs(train.columns)
    min_known_count = max(_MIN_KNOWN_FRACTION * len(train), 1)
    skipped = {*_REPLACED_BY_DERIVED, *list_unrecorded_inputs(train.columns)}
    names_by_content: dict[bytes, str] = {}
    # Of identical columns the first is kept: derived before raw, and worse limb before better.
    for name in (*(step.name for step in DERIVED_INPUTS), *sorted(train.columns)):
        if name in skipped or (name in train.columns and _get_exclusion_reason(name)):
            continue
        known = columns[name][~np.isnan(columns[name])]
        if len(known) >= min_known_count and np.ptp(known) > 0:
            names_by_content.setdefault(np.nan_to_num(columns[name], nan=-np.inf).tobytes(), name)
    return tuple(names_by_content.values())


def list_unread_findings(manifest: Manifest, dataset: Dataset) -> list[str]:
    """Return the coarse fields that hold the examination in `dataset`, but `manifest` never reads.

    The list is empty if at least half of the rows score a limb.
    """
    has_limb = np.any([~np.isnan(get_column(dataset.columns, n)) for n in LIMB_FIELDS], axis=0)
    if 2 * has_limb.sum() >= len(dataset):
        return []
    read = {step.name for step in manifest.derived}
    unread = RECORDED_FIELD_BY_INPUT.keys() & set(find_searchable_inputs(dataset)) - read
    return sorted(RECORDED_FIELD_BY_INPUT[name] for name in unread)


def _get_exclusion_reason(name: str) -> str | None:
    field = TABLE_FIELDS.get(name)
    if field is None:
        return "the tablet cannot supply it"
    if field.kind == "time":
        return "it is a time"
    if name in NON_PREDICTOR_FIELDS:
        return "it identifies the patient, or records what the crew did"
    if field.group in ("head", "cord"):
        return "it is not on the triage form"
    return "it counts readings, which reflects the crew's routine" if "_count" in name else None


def _check_class_sizes(dataset: Dataset, min_count: int, source: str) -> Dataset:
    """Require `min_count` patients of each stroke diagnosis present, and drop a smaller `other`.

    An absent diagnosis is allowed: its stage is not fitted.
    """
    counts = {name: dataset.count_patients(dataset.y == name) for name in DIAGNOSES}
    required = {ISCHEMIC: dataset.count_patients(np.isin(dataset.y, ANY_ISCHEMIC))}
    if any(counts[name] for name in ISCHEMIC_SUBTYPES):
        required = {name: counts[name] for name in ISCHEMIC_SUBTYPES}
    if counts["hemorrhage"] or (ISCHEMIC in required and counts["other"] < min_count):
        required["hemorrhage"] = counts["hemorrhage"]
    require_events(required, min_count, source, "retraining")
    if 0 < counts["other"] < min_count:
        reason = f"TIA or mimic, of which {min_count} are needed to learn that class"
        return dataset.exclude_rows(dataset.y == "other", reason)
    return dataset
