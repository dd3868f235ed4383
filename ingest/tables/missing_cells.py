"""Empties the cells of a table that hold a missing-value marker or a declared code."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from ingest.core.message import Message
from ingest.core.text import truncate_for_message
from ingest.parsing.scalars import (
    find_missing_markers,
    normalize_code,
)
from ingest.schema.table_fields import TABLE_FIELDS
from ingest.tables.sheet import FactorizedColumn
from ingest.tables.table import Table


def clear_missing_markers(table: Table) -> None:
    """Empty the cells that hold an exporter's missing-value marker, such as `UNK` or `.a`."""
    for name, cells in table.cells.items():
        is_typed = name in TABLE_FIELDS and TABLE_FIELDS[name].kind != "text"
        texts = cells.get_distinct_texts() if cells.may_have_words else []
        if markers := find_missing_markers(texts, is_typed=is_typed):
            table.cells_with_markers[name] = cells
            distinct = np.where(np.isin(cells.distinct, list(markers)), "", cells.distinct)
            table.cells[name] = FactorizedColumn(cells.codes, distinct)


def match_codes(table: Table, name: str, codes: Iterable[str]) -> NDArray[np.bool_]:
    """Return which rows of column `name` hold one of `codes`, where `99.0` matches `99`."""
    cells, keys = table.cells[table.resolve_column(name)], set(map(normalize_code, codes))
    return cells.expand_to_rows(
        np.array([normalize_code(text) in keys for text in cells.get_distinct_texts()])
    )


def clear_missing_codes(table: Table, codes_by_column: Mapping[str, Iterable[str]]) -> None:
    """Empty the cells that hold their column's declared codes, and count them in `warnings`."""
    for column, codes in codes_by_column.items():
        if (name := table.find_column(column)) and (rows := match_codes(table, name, codes)).any():
            every_row = np.ones(len(table), dtype=np.bool_)
            table.cells[name] = table.cells[name].clear_rows(rows).take_rows(every_row)
            table.warnings.append(
                Message(
                    "column {name}: {codes} counts as missing in {count} rows",
                    name=truncate_for_message(table.headers[name]),
                    codes=", ".join(codes),
                    count=int(rows.sum()),
                )
            )
