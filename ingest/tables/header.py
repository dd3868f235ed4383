"""Resolves a sheet's headers to column names, and finds the rows that hold patients."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import normalize_key, strip_invisible_characters, truncate_for_message
from ingest.parsing.field_names import normalize_name
from ingest.parsing.scalars import is_missing, parse_unit
from ingest.parsing.table_field_names import find_table_field_name
from ingest.schema.catalogue import FIELDS
from ingest.tables.sheet import FactorizedColumn, RawSheet

_SUMMARY_WORDS = frozenset(
    {"total", "totals", "totales", "grand_total", "total_general", "sum", "suma"}
    | {"average", "promedio"}
)
# These aliases are ignored if another column matches the same field.
_WEAK_ALIASES = frozenset({"gender", "pulse"})


def resolve_column_names(
    sheet: RawSheet, renames: Mapping[str, str]
) -> dict[str, tuple[str, FactorizedColumn]]:
    """Return each column's header and cells, keyed by its field name or else its header.

    `renames` maps headers to field names. Raises `InputError` if two columns are the same field.
    """
    renames_by_key = {normalize_name(header): name for header, name in renames.items()}
    nonempty_columns = [
        (header or f"column {column_number}", cells)
        for column_number, (header, cells) in enumerate(
            zip(map(strip_invisible_characters, sheet.header), sheet.columns, strict=True), 1
        )
        if header or cells.get_filled_mask().any()
    ]
    renamed_fields = {
        renames_by_key[key]
        for header, _ in nonempty_columns
        if (key := normalize_name(header)) in renames_by_key
    }
    header_keys = {normalize_name(header) for header, _ in nonempty_columns} - renames_by_key.keys()
    matched_fields = {
        find_table_field_name(h)
        for h, _ in nonempty_columns
        if normalize_name(h) not in _WEAK_ALIASES
    }
    columns: dict[str, tuple[str, FactorizedColumn]] = {}
    headers: dict[str, str] = {}
    for header, cells in nonempty_columns:
        name = renames_by_key.get(normalize_name(header)) or find_table_field_name(header) or header
        key = normalize_name(header)
        is_redundant_alias = key in _WEAK_ALIASES and name in matched_fields
        if key not in renames_by_key and (
            is_redundant_alias or _is_superseded(header, name, renamed_fields, header_keys, columns)
        ):
            name = f"{header} (unused)" if name in renamed_fields else header
        if key == "race" and key not in renames_by_key and _has_only_words(cells):
            name = f"{header} (ethnicity)" if header == key else header  # Not the RACE scale.
        if (first_header := headers.get(_normalize_column_name(name))) is not None:
            cause = Message(
                "the columns '{first}' and '{second}' are the same field; keep one",
                first=truncate_for_message(first_header),
                second=truncate_for_message(header),
            )
            raise InputError(cause, location=Message("row {row}", row=sheet.header_row))
        headers[_normalize_column_name(name)] = header
        columns[name] = header, cells
    return columns


def _has_only_words(cells: FactorizedColumn) -> bool:
    """Return whether `cells` has a value, and no value has a digit."""
    texts = [text for text in cells.get_distinct_texts() if not is_missing(text)]
    return bool(texts) and not any(character.isdigit() for text in texts for character in text)


def _normalize_column_name(name: str) -> str:
    return " ".join(name.casefold().split())


def _is_superseded(
    header: str,
    name: str,
    renamed_fields: set[str],
    header_keys: set[str],
    assigned_columns: Mapping[str, object],
) -> bool:
    """Return whether another column takes precedence over `header` for the field `name`.

    An explicit rename always does. Tables often have several ID or notes columns, so for a text
    field the exact field name takes precedence, and otherwise the first column.
    """
    if name in renamed_fields:
        return True
    is_alias_of_text = (
        name in FIELDS and FIELDS[name].kind == "text" and normalize_name(header) != name
    )
    return is_alias_of_text and (name in header_keys or name in assigned_columns)


def find_patient_rows(
    columns: Mapping[str, FactorizedColumn], first_row: int, warnings: list[str]
) -> NDArray[np.bool_]:
    """Return a mask that excludes empty rows, a leading units row and a trailing totals row.

    Skipped rows are reported in `warnings`, numbered from `first_row`.
    """
    is_patient_row: NDArray[np.bool_] = np.zeros(
        len(next(iter(columns.values())).codes), dtype=bool
    )
    for cells in columns.values():
        is_patient_row |= cells.get_filled_mask()
        if is_patient_row.all():
            break
    rows = np.flatnonzero(is_patient_row)
    if len(rows) > 1 and _is_units_row(_get_filled_cells(columns, int(rows[0]))):
        is_patient_row[rows[0]] = False
        warnings.append(Message("row {row} holds units; skipped", row=first_row + int(rows[0])))
    if len(rows) > 1 and _is_summary_row(_get_filled_cells(columns, int(rows[-1]))):
        is_patient_row[rows[-1]] = False
        warnings.append(Message("row {row} holds totals; skipped", row=first_row + int(rows[-1])))
    return is_patient_row


def _get_filled_cells(columns: Mapping[str, FactorizedColumn], row: int) -> dict[str, str]:
    return {name: text for name, cells in columns.items() if (text := cells.get_cell_text(row))}


def _is_units_row(row: Mapping[str, str]) -> bool:
    """Return whether each cell is its column's unit or a placeholder such as `-`.

    A lone `Y` is an answer, not years.
    """
    units = {name: text for name, text in row.items() if not is_missing(text)}
    return any(len(text) > 1 or text == "%" for text in units.values()) and all(
        parse_unit(text) == FIELDS[name].unit if name in FIELDS else parse_unit(text)
        for name, text in units.items()
    )


def _is_summary_row(row: Mapping[str, str]) -> bool:
    return normalize_key(next(iter(row.values()))) in _SUMMARY_WORDS
