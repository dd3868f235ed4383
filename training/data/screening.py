"""Loads a `Dataset` from any table, screening each column as a possible predictor."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Final

import numpy as np

from ingest.core.errors import InputError
from ingest.parsing.field_names import SIMULATED_COLUMN
from ingest.schema.catalogue import NON_PREDICTOR_FIELDS
from ingest.schema.columns import Column, Columns, get_column, take_rows
from ingest.schema.table_fields import TABLE_FIELDS
from ingest.tables.table import Table
from models.inference.graph_inputs import add_derived_columns, build_input_matrix
from models.inference.table_encoding import encode_inputs
from models.manifest import ModelInput
from training.arrays import IndexArray, LabelArray
from training.data import identifiers, leakage, stroke_form
from training.data.cohort_summary import load_cohort_summary
from training.data.dataset import Dataset
from training.data.encoding import PredictorEncoder
from training.data.exclusions import get_table_warnings
from training.data.labels import read_characteristics
from training.data.missing_codes import refuse_missing_codes
from training.data.public.ist import find_post_baseline_columns
from training.data.record_linkage import encode_groups, find_first_rows
from training.data.time_points import is_known_after_label
from training.data.type_inference import infer_inputs, unify_case
from training.export.describe import describe_input, with_fitted_range

MAX_PREDICTORS: Final = 2000
_MAX_MAGNITUDE: Final = 1e15  # Its square must fit in float32, which graphs compute in.
_IDENTIFIER_REASON: Final = "it looks like an identifier"


@dataclass(frozen=True)
class ColumnSelection:
    """The columns to use. Names may contain `*`; naming a column exactly overrides most checks."""

    label: str
    columns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    group: str | None = None
    stroke_form: bool = False
    max_missing_fraction: float = 0.5
    allows_text: bool = False
    """Whether the learner can use free text."""
    levels: tuple[str, ...] = ()
    """The label's values in order, if it is ordinal."""


def load_dataset(table: Table, selection: ColumnSelection) -> Dataset:
    """Return the labelled rows of `table`, with the predictors in `selection` that pass screening.

    Raise `InputError` if no row has a label, or no column can be a predictor.
    """
    label_column = table.resolve_column(selection.label)
    table.reject_spreadsheet_errors(label_column)
    labels = unify_case(table.get_texts(label_column)).astype(str)
    rows = np.flatnonzero(labels != "")
    if not rows.size:
        raise InputError(f"the label {selection.label} is empty in every row", table.source)
    group_column = (
        table.resolve_column(selection.group)
        if selection.group
        else identifiers.find_hospital_column(table)
    )
    patients, groups = _encode_patients_and_groups(table, group_column)
    screener = _ColumnScreener(
        table=table,
        selection=selection,
        label_column=label_column,
        rows=rows,
        y=labels[rows],
        patients=np.where(labels != "", patients, -1),
    )
    if selection.stroke_form:
        inputs, columns = screener.read_stroke_form()
        derived, predictors = stroke_form.FORM_DERIVED, stroke_form.describe_form_predictors(inputs)
    else:
        reserved = {label_column, group_column, table.find_column(SIMULATED_COLUMN)}
        inputs, columns = screener.screen_columns(reserved)
        derived, predictors = (), inputs
    predictor_names = [item.name for item in predictors]
    return Dataset(
        X=build_input_matrix(add_derived_columns(columns, derived), predictor_names),
        y=labels[rows],
        patients=patients[rows],
        groups=groups[rows],
        columns=columns,
        predictors=predictors,
        inputs=inputs,
        derived=derived,
        label_column=label_column,
        group_column=group_column,
        characteristics=take_rows(read_characteristics(table), rows),
        table_row_count=len(table),
        cohort_summary=load_cohort_summary(table.source, table.warnings),
        excluded_columns=screener.excluded_columns,
        warnings=(*screener.warnings, *get_table_warnings(table)),
    )


def split_names(values: Iterable[str], known_names: Table | set[str]) -> list[str]:
    """Return the comma-separated names in `values`. One in `known_names` keeps its commas."""
    parts = (
        part for value in values for part in ([value] if value in known_names else value.split(","))
    )
    return [part.strip() for part in parts if part.strip()]


def _encode_patients_and_groups(
    table: Table, group_column: str | None
) -> tuple[IndexArray, IndexArray]:
    """Return each row's patient and group. All rows of a patient take the first row's group."""
    for name in filter(None, (group_column, table.find_id_column())):
        table.reject_spreadsheet_errors(name)
    patients = identifiers.encode_patients(table)
    groups = encode_groups(table, group_column) if group_column else patients
    return patients, groups[find_first_rows(patients)]


@dataclass(kw_only=True)
class _ColumnScreener:
    """Checks each column's name, kind and values. A `_check_*` method returns why it fails."""

    table: Table
    selection: ColumnSelection
    label_column: str
    rows: IndexArray
    """The indices of the labelled rows, whose labels are `y`."""
    y: LabelArray
    patients: IndexArray
    """For every row of the table; -1 where there is no label."""
    excluded_columns: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def read_stroke_form(self) -> tuple[tuple[ModelInput, ...], Columns]:
        """Return the fixed inputs of the stroke form, and their values."""
        names = stroke_form.FORM_FIELDS
        if self.selection.columns or self.selection.exclude or self.label_column in names:
            raise InputError("--stroke-form uses a fixed set of columns, apart from the label")
        for name in names:
            self.table.resolve_column(name)
        refuse_missing_codes(self.table, names)
        encoded = encode_inputs(map(describe_input, names), self.table)
        columns = take_rows({name: encoded[name] for name in names}, self.rows)
        return stroke_form.describe_form_inputs(columns), columns

    def screen_columns(self, reserved: set[str | None]) -> tuple[tuple[ModelInput, ...], Columns]:
        """Return the inputs that pass every check, and their values, omitting `reserved`."""
        inputs = infer_inputs(self.table, self._screen_names(reserved), self.patients)
        inputs = [item for item in inputs if self._record_check(item.name, self._check_kind(item))]
        self.warnings += [
            f"{item.label} does not hold the values of Ictus's field of that name, so it is read "
            f"as a column of its own, {item.name}."
            for item in inputs
            if item.name not in self.table.cells
        ]
        columns = self._encode(inputs)
        inputs = [with_fitted_range(item, columns[item.name]) for item in inputs]
        inputs = [
            item
            for item in inputs
            if self._record_check(item.name, self._check_values(item, columns[item.name]))
        ]
        if not inputs:
            first_excluded = list(self.excluded_columns.items())[:5]
            reasons = "; ".join(f"{name}: {reason}" for name, reason in first_excluded)
            raise InputError(f"no column can be a predictor ({reasons})", self.table.source)
        return tuple(inputs), {item.name: columns[item.name] for item in inputs}

    def _screen_names(self, reserved: set[str | None]) -> list[str]:
        patterns = self.selection.columns
        requested = self._match_patterns(patterns) if patterns else self.table.names
        omitted = reserved.union(self._match_patterns(self.selection.exclude))
        names = [
            name
            for name in requested
            if name not in omitted and self._record_check(name, self._check_name(name))
        ]
        if len(names) > MAX_PREDICTORS:
            cause = f"has over {MAX_PREDICTORS:,} possible predictors; choose some with --columns"
            raise InputError(cause, self.table.source)
        for name in names:
            self.table.reject_spreadsheet_errors(name)
        refuse_missing_codes(self.table, names)
        return names

    def _encode(self, inputs: list[ModelInput]) -> Columns:
        """Return the values of `inputs` in the labelled rows, validating no other column."""
        names = [self.table.resolve_column(item.name) for item in inputs]
        table = replace(self.table, cells={name: self.table.cells[name] for name in names})
        encoded = encode_inputs(inputs, table)
        return {item.name: get_column(encoded, item.name)[self.rows] for item in inputs}

    def _record_check(self, name: str, exclusion_reason: str | None) -> bool:
        """Return whether column `name` passed a check; if not, record `exclusion_reason`."""
        if exclusion_reason:
            self.excluded_columns[name] = exclusion_reason
        return exclusion_reason is None

    def _match_patterns(self, patterns: tuple[str, ...]) -> list[str]:
        matches = []
        for pattern in split_names(patterns, self.table):
            names = [n for n in self.table.names if fnmatchcase(n.lower(), pattern.lower())]
            matches += names if names and "*" in pattern else [self.table.resolve_column(pattern)]
        return list(dict.fromkeys(matches))

    @cached_property
    def _post_baseline_columns(self) -> set[str]:
        return set(find_post_baseline_columns(self.table.names))

    def _is_requested_by_name(self, name: str) -> bool:
        """Return whether `selection.columns` names this column exactly, without a wildcard."""
        patterns = split_names(self.selection.columns, self.table)
        exact = {self.table.find_column(pattern) for pattern in patterns if "*" not in pattern}
        return self.table.find_column(name) in exact

    def _check_name(self, name: str) -> str | None:
        if identifiers.is_identifier_name(name):
            return _IDENTIFIER_REASON
        if name in TABLE_FIELDS and TABLE_FIELDS[name].kind == "time":
            return "it is a time"
        if name in NON_PREDICTOR_FIELDS:
            return "it identifies the patient, or records what the crew did"
        if self._is_requested_by_name(name):
            return None
        if is_known_after_label(name, self.label_column) or name in self._post_baseline_columns:
            return "it was not known before the outcome"
        return None

    def _check_kind(self, item: ModelInput) -> str | None:
        if item.kind in ("category", "text") and not item.levels:
            return "no five patients share an answer"
        return "it is free text" if item.kind == "text" and not self.selection.allows_text else None

    def _is_serial_number(self, values: Column) -> bool:
        """Return whether `values` number the rows, or the patients."""
        first_rows = np.sort(np.unique(self.patients[self.rows], return_index=True)[1])
        return any(map(identifiers.is_serial_number, (values, values[first_rows])))

    def _check_values(self, item: ModelInput, values: Column) -> str | None:
        is_number = item.kind == "number"
        if is_number and item.name not in TABLE_FIELDS and self._is_serial_number(values):
            return _IDENTIFIER_REASON
        if (np.abs(values) > _MAX_MAGNITUDE).any():
            return f"it holds a number beyond {_MAX_MAGNITUDE:g}"
        auc = leakage.compute_univariate_auc(values, is_number, self.y, self.selection.levels)
        if leakage.is_leakage(auc, is_number, self.y) and not self._is_requested_by_name(item.name):
            return "it gives the label away (name it in --columns if it is a true predictor)"
        max_missing = self.selection.max_missing_fraction
        is_sparse = np.isnan(values).mean() > max_missing and item.kind != "text"
        if is_sparse and not self._is_requested_by_name(item.name):
            suffix = ", or shared by under five patients" if item.kind == "category" else ""
            return f"over {max_missing:.0%} of it is missing{suffix}"
        encoder = PredictorEncoder.fit([item], values[:, None].astype(np.float32))
        if not encoder.predictor_indices.size:
            return "it hardly varies"
        if auc >= leakage.SUSPICIOUS_AUC:
            self.warnings.append(
                f"{item.name} alone has an AUC of {auc:.2f}: was it known before the outcome?"
            )
        return None
