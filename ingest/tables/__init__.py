"""Reads a patient table from CSV, TSV or xlsx. Importing this package imports pandas."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from ingest.core.archive import MEGABYTE
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import decode_text, read_bytes
from ingest.parsing.dates import DateOrder
from ingest.tables.csv_reader import parse_csv
from ingest.tables.header import find_patient_rows, resolve_column_names
from ingest.tables.missing_cells import clear_missing_markers
from ingest.tables.sheet import FactorizedColumn, RawSheet
from ingest.tables.table import Table

MAX_TABLE_BYTES = 512 * MEGABYTE

_ZIP_SIGNATURE = b"PK\x03\x04"
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def read_table(
    path: Path | str,
    data: bytes | None = None,
    *,
    renames: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    recode: Callable[[Table], None] | None = None,
    max_bytes: int = MAX_TABLE_BYTES,
) -> Table:
    """Read the table at `path`. Raises `InputError` if the file or its layout is invalid.

    `data` is the content of a text table that has already been read. `renames` maps headers to
    field names, and `date_order` resolves ambiguous dates. `recode` is called with the raw cells,
    before markers such as `-` become missing values. `max_bytes` limits the file's size.

    Cells are validated later, when their column is parsed.
    """
    path = Path(path)
    try:
        return build_table(
            read_sheet(path, data, max_bytes), path, renames or {}, date_order, recode
        )
    except InputError as error:
        raise error.with_location(path) from None


def build_table_from_records(
    records: Sequence[Mapping[str, object]],
    source: Path,
    *,
    renames: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    recode: Callable[[Table], None] | None = None,
) -> Table:
    """Return a table with one row for each of `records`, such as the answers of JSON forms.

    `source` is the path in error messages. The other parameters are those of `read_table`.
    """
    header = list(dict.fromkeys(key for record in records for key in record))
    columns = [
        FactorizedColumn.from_texts(
            ["" if (cell := record.get(key)) is None else str(cell) for record in records]
        )
        for key in header
    ]
    return build_table(
        RawSheet(header, columns, header_row=0, warnings=[]),
        source,
        renames or {},
        date_order,
        recode,
    )


def read_sheet(path: Path, data: bytes | None, max_bytes: int) -> RawSheet:
    """Return the header and raw cells of `path`, or of `data` if given, up to `max_bytes`."""
    data = read_bytes(path, max_bytes) if data is None else data
    if data.startswith(_ZIP_SIGNATURE):
        from ingest.tables.xlsx_reader import read_workbook

        return read_workbook(path)
    if data.startswith(_OLE_SIGNATURE):
        cause = Message("is an old or password-protected Excel file; save it as .xlsx or CSV")
        raise InputError(cause)
    text = decode_text(data, path)
    del data  # Free the bytes before parsing, to lower peak memory.
    return parse_csv(text)


def build_table(
    sheet: RawSheet,
    path: Path,
    renames: Mapping[str, str],
    date_order: DateOrder | None,
    recode: Callable[[Table], None] | None,
    *,
    keep_all_rows: bool = False,
) -> Table:
    """Return `sheet` as a table, without its empty, unit and total rows unless `keep_all_rows`.

    The other parameters are those of `read_table`.
    """
    headers_and_cells = resolve_column_names(sheet, renames)
    columns = {name: cells for name, (_, cells) in headers_and_cells.items()}
    warnings = list(sheet.warnings)
    is_patient_row = (
        np.ones(len(sheet.columns[0].codes), dtype=np.bool_)
        if keep_all_rows
        else find_patient_rows(columns, sheet.header_row + 1, warnings)
    )
    if not is_patient_row.any():
        raise InputError(Message("the table has a header but no rows"))
    if not is_patient_row.all():
        columns = {name: cells.take_rows(is_patient_row) for name, cells in columns.items()}
    table = Table(
        source=path,
        cells=columns,
        headers={name: header for name, (header, _) in headers_and_cells.items()},
        row_numbers=np.flatnonzero(is_patient_row) + sheet.header_row + 1,
        warnings=warnings,
        decimal_mark=sheet.decimal_mark,
        date_order=date_order,
    )
    if recode:
        recode(table)
    table.cells = {name: cells.clear_missing_texts() for name, cells in table.cells.items()}
    clear_missing_markers(table)
    return table
