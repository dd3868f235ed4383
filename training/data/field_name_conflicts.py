"""Detects columns that have a field's name but not its meaning, such as `grip` in kilograms."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Final

import numpy as np

from ingest.core.errors import InputError
from ingest.schema.table_fields import TABLE_FIELDS
from ingest.tables.cell_grid import CellError
from ingest.tables.table import Table

_MIN_INVALID_CELLS: Final = 5
_MIN_INVALID_FRACTION: Final = 0.02
_MAX_MISSING_CODES: Final = 2
_MAX_DISCRETE_VALUES: Final = 12


def find_field_name_conflicts(table: Table, names: Sequence[str]) -> set[str]:
    """Return the columns in `names` that often fail their field's validation, alone or together.

    A column with only a few typos, or a code such as 999 among measurements, remains a field, so
    that reading it reports the cell for the user to correct.
    """
    fields = [name for name in names if name in TABLE_FIELDS and TABLE_FIELDS[name].kind != "text"]
    conflicts = {name for name in fields if _is_invalid_alone(table, name)}
    return conflicts | _find_invalid_columns(table, [n for n in fields if n not in conflicts])


def _is_invalid_alone(table: Table, name: str) -> bool:
    try:
        return bool(_find_invalid_columns(table, [name]))
    except InputError:
        return True  # The error concerns the whole column, not one cell.


def _find_invalid_columns(table: Table, names: Iterable[str]) -> set[str]:
    """Validate the columns `names` together, and return those with systematic errors."""
    cells = {name: deepcopy(table.cells[name]) for name in names}
    errors: list[CellError] = []
    replace(table, cells=cells, warnings=[], cell_errors=errors).to_columns()
    return {name for name in cells if _has_systematic_errors(table, name, errors)}


def _has_systematic_errors(table: Table, name: str, errors: Sequence[CellError]) -> bool:
    texts = table.get_texts(name)
    row_numbers = [error.row for error in errors if error.column == table.headers[name]]
    invalid = texts[np.isin(table.row_numbers, row_numbers)]
    filled_count = np.count_nonzero(texts != "")
    if len(invalid) < max(_MIN_INVALID_CELLS, _MIN_INVALID_FRACTION * filled_count):
        return False
    is_measurement = TABLE_FIELDS[name].kind == "number" and len(set(texts)) > _MAX_DISCRETE_VALUES
    return not is_measurement or len(set(invalid)) > _MAX_MISSING_CODES
