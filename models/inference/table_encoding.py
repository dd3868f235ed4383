"""Encoding of a table's cells as model input columns, shared by training and scoring."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ingest.core.text import normalize_key
from ingest.features import complete_columns
from ingest.parsing.scalars import is_missing_marker
from ingest.schema.columns import Column, Columns
from ingest.schema.table_fields import TABLE_FIELDS
from models.inference.input_labels import get_finding_label
from models.manifest import Manifest, ModelInput

if TYPE_CHECKING:
    from ingest.tables.table import Table


MISSING_CODES_KEY = "missing_codes"
"""The key in a manifest's `provenance` that maps each column to its missing-value codes."""


def get_missing_codes(manifest: Manifest) -> dict[str, list[str]]:
    """Return the missing-value codes that were declared in training, by column."""
    # A recalibration's codes include those of the fits before it.
    fits = (manifest.provenance, *manifest.provenance.get("recalibrations", ()))
    return {name: codes for fit in fits for name, codes in fit.get(MISSING_CODES_KEY, {}).items()}


def encode_table(manifest: Manifest, table: Table) -> Columns:
    """Return the columns of `manifest`'s inputs, with its missing-value codes read as missing.

    The coded cells are emptied in `table` too.
    """
    from ingest.tables.missing_cells import clear_missing_codes  # Imports pandas.

    clear_missing_codes(table, get_missing_codes(manifest))
    return encode_inputs(manifest.inputs, table, is_form_table=manifest.task == "triage")


def normalize_text_level(text: str) -> str:
    """Return the comparison key of `text`: its lower-case letters and digits."""
    return normalize_key(text).replace("_", "")


def encode_levels(item: ModelInput, cells: Iterable[str | None]) -> Column:
    """Return the index of each of `cells` in `item.levels`, or NaN for an empty cell.

    An unlisted value gets `len(item.levels)` if `item.other_level` is set, and otherwise NaN.
    """
    normalize = normalize_text_level if item.kind == "text" else str.casefold
    indices = {normalize(level): float(index) for index, level in enumerate(item.levels)}
    unlisted_code = float(len(item.levels)) if item.other_level else np.nan
    cell_list = list(cells)
    codes = {
        cell: indices.get(normalize(cell), unlisted_code) if cell else np.nan
        for cell in set(cell_list)
    }
    return np.array([codes[cell] for cell in cell_list], dtype=np.float64)


def encode_inputs(
    inputs: Iterable[ModelInput], table: Table, is_form_table: bool = False
) -> Columns:
    """Return a validated column for each of `inputs` that `table` has.

    With `is_form_table`, every catalogue field in `table` is validated and returned. Otherwise the
    table may have any layout, and columns that the model does not read are ignored.
    """
    inputs = list(inputs)
    custom_inputs = [item for item in inputs if _has_custom_encoding(item)]
    field_names = [item.name for item in inputs if item not in custom_inputs]
    field_table = (
        table
        if is_form_table
        else _select_field_columns(
            table, field_names, {table.find_column(item.name) for item in custom_inputs}
        )
    )
    # The placeholder column fixes the row count even if the table has no catalogue field.
    columns = complete_columns({"age": np.full(len(table), np.nan)} | field_table.to_columns())
    return columns | {
        item.name: _encode_custom_input(item, table) for item in custom_inputs if item.name in table
    }


def _has_custom_encoding(item: ModelInput) -> bool:
    """Return whether the manifest, not the field catalogue, defines `item`'s encoding."""
    field = TABLE_FIELDS.get(item.name)
    if field and item.kind == "category":
        return item.levels != tuple(map(str, field.levels))
    return field is None or item.kind == "text"


def _select_field_columns(table: Table, names: list[str], custom_names: set[str | None]) -> Table:
    """Return `table` with only the fields `names` and their sources, less `custom_names`."""
    findings = {get_finding_label(ModelInput(name)) for name in (*names, "notes")}
    candidates = (
        name for name in table.names if name in TABLE_FIELDS and name not in custom_names - {*names}
    )
    cells = {
        name: table.cells[name]
        for name in candidates
        if get_finding_label(ModelInput(name)) in findings
    }
    return replace(table, cells=cells)


def _encode_custom_input(item: ModelInput, table: Table) -> Column:
    if item.kind in ("category", "text"):
        table.reject_spreadsheet_errors(item.name)
        cells = table.cells_with_markers.get(table.resolve_column(item.name))
        # A bundle may have been fitted with a marker such as UNK as one of its levels.
        if cells is not None and any(map(is_missing_marker, item.levels)):
            return encode_levels(item, cells.expand_to_rows(cells.distinct))
        return encode_levels(item, table.get_texts(item.name))
    return table.parse_flags(item.name) if item.kind == "flag" else table.parse_numbers(item.name)
