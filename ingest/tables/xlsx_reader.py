"""Reader for Excel workbooks (.xlsx)."""

import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path
from string import ascii_uppercase, digits

from python_calamine import CalamineError, CalamineWorkbook

from ingest.core.archive import open_archive
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import truncate_for_message
from ingest.parsing.field_names import find_field_name
from ingest.tables.sheet import (
    MAX_HEADER_ROWS,
    FactorizedColumn,
    RawSheet,
    build_skipped_rows_warnings,
    check_size,
    count_known_fields,
    find_header,
)

MAX_CELLS = 10_000_000

# Excel stores a typed 24:00 as the number 1, which is read as a duration or as its first date.
_END_OF_DAY_CELLS = (timedelta(days=1), date(1900, 1, 1))

type _SheetRows = Sequence[Sequence[object]]
_FILLED_CELL = re.compile(rb"""<(?:\w++:)?+c\s[^<>]*?\br=["']([A-Za-z]++\d++)["'][^<>]*+(?<!/)>""")
_ERROR_CELL = re.compile(
    rb"""\br=["'](\w+)["'][^<>]*\bt=["']e["'][^<>]*>(?:<f[^<]*(?:</f>)?)?<v>(?!#N/A|#NULL!)([^<]*)"""
)
_FORMULA_WITHOUT_VALUE = re.compile(
    rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


def read_workbook(path: Path) -> RawSheet:
    """Return the patient sheet of the workbook at `path`. Raises `InputError` if it is invalid."""
    _check_sheets(path)
    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
            sheets = {
                name: rows for name in workbook.sheet_names if (rows := _read_rows(workbook, name))
            }
    except CalamineError, ValueError, OverflowError:
        raise InputError(Message("is not an Excel workbook (.xlsx), or is damaged")) from None
    name = _choose_patient_sheet(sheets)
    rows = sheets.pop(name)
    first_rows = _get_first_rows(rows)
    header_index = find_header(first_rows)
    warnings = build_skipped_rows_warnings(first_rows, header_index)
    if sheets:
        warnings.append(
            Message("only the sheet '{name}' was read", name=truncate_for_message(name))
        )
    body = rows[header_index + 1 :]
    columns = [
        _build_column(name, [row[index] for row in body])
        for index, name in enumerate(first_rows[header_index])
    ]
    return RawSheet(first_rows[header_index], columns, header_index + 1, warnings)


def _read_rows(workbook: CalamineWorkbook, name: str) -> _SheetRows:
    return workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
        skip_empty_area=False
    )


def _check_sheets(path: Path) -> None:
    """Reject error cells, which calamine reads as empty, and grids too large to allocate."""
    with open_archive(path) as archive:
        if "xl/workbook.xml" not in archive.sizes:
            raise InputError(Message("is not a table; save it as .xlsx or CSV"))
        cell_count = 0
        for name in archive.sizes:
            content = archive.read(name)
            if b"sheetData" in content:
                row_count, column_count = _measure_sheet(content)
                cell_count += row_count * column_count
                check_size(row_count, column_count, MAX_CELLS)
                check_size(cell_count, 1, MAX_CELLS)
                _check_error_cells(content)


def _measure_sheet(sheet: bytes) -> tuple[int, int]:
    """Return the last non-empty row number (at least 1,000) and column number of `sheet`."""
    references = b" ".join(_FILLED_CELL.findall(sheet)).upper()
    row_names = set(references.translate(None, ascii_uppercase.encode()).split())
    column_names = set(references.translate(None, digits.encode()).split())
    row_count = max([1_000, *(int(name[:12]) for name in row_names)])
    column_numbers = (
        sum(
            (letter - ord("A") + 1) * 26**exponent for exponent, letter in enumerate(name[:6][::-1])
        )
        for name in column_names
    )
    return row_count, max(column_numbers, default=1)


def _check_error_cells(sheet: bytes) -> None:
    if b't="e"' in sheet and (error := _ERROR_CELL.search(sheet)):
        value = truncate_for_message(error[2].decode(errors="replace"))
        cause = Message("holds the spreadsheet error {value}", value=value)
        raise InputError(cause, location=Message("cell {cell}", cell=error[1].decode()))
    if b"</f>" in sheet and (formula := _FORMULA_WITHOUT_VALUE.search(sheet)):
        cause = Message("holds a formula with no result; open the file in Excel and save it")
        raise InputError(cause, location=Message("cell {cell}", cell=formula[1].decode()))


def _choose_patient_sheet(sheets: Mapping[str, _SheetRows]) -> str:
    if not sheets:
        raise InputError(Message("the file is empty"))
    field_counts = {
        name: max(map(count_known_fields, _get_first_rows(rows))) for name, rows in sheets.items()
    }
    best_names = [name for name in sheets if field_counts[name] == max(field_counts.values())]
    if len(best_names) > 1 and field_counts[best_names[0]] > 1:
        cause = Message(
            "the sheets '{first}' and '{second}' both hold patients; save each as its own file",
            first=truncate_for_message(best_names[0]),
            second=truncate_for_message(best_names[1]),
        )
        raise InputError(cause)
    return max(best_names, key=lambda name: len(sheets[name]) * len(sheets[name][0]))


def _get_first_rows(rows: _SheetRows) -> list[list[str]]:
    return [[_format_cell(cell) for cell in row] for row in rows[:MAX_HEADER_ROWS]]


def _build_column(header: str, values: list[object]) -> FactorizedColumn:
    if find_field_name(header) == "spo2" and not any(type(n) is float and n > 1 for n in values):
        # Excel stores a typed 97% as 0.97.
        values = [cell * 100 if isinstance(cell, float) else cell for cell in values]
    types = set(map(type, values))
    if not types.isdisjoint((time, timedelta)):
        values = ["24:00:00" if cell in _END_OF_DAY_CELLS else cell for cell in values]
    if datetime in types:  # Calamine reads midnight as a `date`.
        values = [datetime.combine(cell, time()) if type(cell) is date else cell for cell in values]
    return FactorizedColumn.from_texts([_format_cell(cell) for cell in values])


def _format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"  # Excel's precision is 15 significant digits.
    return str(cell)
