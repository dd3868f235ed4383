"""Splitting of blood pressures that are written in one cell, such as `158/85`."""

import re
from typing import Final

import numpy as np

from ingest.parsing.field_names import HEADER_WITH_UNIT, normalize_name
from ingest.parsing.scalars import is_missing, normalize_code
from ingest.tables.sheet import FactorizedColumn
from ingest.tables.table import Table

BLOOD_PRESSURE: Final = "blood_pressure"
"""The mapping target of a column that holds both pressures."""

_HEADER_KEYS: Final = frozenset(
    {"bloodpressure", "bp", "nibp", "ta", "pa", "pani", "ctesta", "tension", "tensionarterial"}
    | {"presionarterial", "tastad", "paspad", "sbpdbp"}
)
_PAIR: Final = re.compile(r"(\d{2,3}) ?(?:[/\\]|over|sobre) ?(\d{2,3}|[-?]*|[^\W\d]+)(?: ?mm ?hg)?")
_NAMES: Final = ("sbp", "dbp")


def split_blood_pressures(table: Table) -> None:
    """Move the pairs in the pressure columns of `table` to `sbp` and `dbp`, in place.

    A value that contradicts the other column's is reported through `Table.reject_cells`.
    """
    for name in table.names:
        if not (name in _NAMES or _is_pressure_header(name)):
            continue
        texts = table.get_texts(name).tolist()
        pairs = [_PAIR.fullmatch(text.lower()) for text in texts]
        if not any(pairs) and name != BLOOD_PRESSURE:
            continue
        header = table.headers[name]
        del table.cells[name]
        for index, target in enumerate(_NAMES):
            # A single number is the column's own pressure, or else the systolic one.
            keeps_single_values = target == (name if name in _NAMES else "sbp")
            values = [
                _get_pressure(pair, index) if pair else (text if keeps_single_values else "")
                for text, pair in zip(texts, pairs, strict=True)
            ]
            table.headers.setdefault(target, f"{header} ({target})")
            _merge_column(table, target, values, header)


def _is_pressure_header(header: str) -> bool:
    match = HEADER_WITH_UNIT.fullmatch(header)
    return normalize_name(match[1] if match else header) in _HEADER_KEYS


def _get_pressure(pair: re.Match[str], index: int) -> str:
    """Return one side of `pair`; empty for a diastolic that was not measured, as in `90/palp`."""
    text = pair[index + 1]
    return text if text.isdecimal() else ""


def _merge_column(table: Table, name: str, values: list[str], header: str) -> None:
    existing = table.get_texts(name).tolist() if name in table.cells else [""] * len(values)
    rows = [
        ("" if is_missing(old) else old, "" if is_missing(new) else new)
        for old, new in zip(existing, values, strict=True)
    ]
    table.cells[name] = FactorizedColumn.from_texts([old or new for old, new in rows])
    conflicts = [
        bool(old and new) and normalize_code(old) != normalize_code(new) for old, new in rows
    ]
    table.reject_cells(np.array(conflicts), name, f"contradicts the pressure in {header}")
