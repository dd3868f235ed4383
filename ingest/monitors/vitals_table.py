"""Reader for a generic vitals table, with a `time` column and one column for each signal.

Parsing needs pandas, which takes longer to import than a LIFEPAK export takes to read, so it is
imported only after a table has been detected.
"""

import re
from typing import TYPE_CHECKING

from ingest.core.archive import open_archive
from ingest.core.errors import InputError
from ingest.monitors.files import ExportFile
from ingest.recording import Recording

if TYPE_CHECKING:
    from ingest.parsing.dates import DateOrder

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".csv.gz", ".tsv.gz")
_TIME_WORD = re.compile(rb"time|hora|date|fecha|ed.?at|en.?at|evitals", re.IGNORECASE)
# Excel keeps a workbook's texts in the first of these, header first; other programs in the second.
_WORKBOOK_TEXTS = ("xl/sharedStrings.xml", "xl/worksheets/sheet1.xml")
_TEXT_CELL = re.compile(rb"[<:]t(?: [^<>]{0,40})?>([ -;=-~]{1,80})<")


def exports(files: list[ExportFile]) -> list[list[ExportFile]]:
    """Return each of `files` that has a vitals header, as an export of its own."""
    return [[file] for file in files if _has_vitals_header(_read_head(file))]


def read(
    files: list[ExportFile], waveforms: bool, date_order: DateOrder | None = None
) -> Recording:
    """Return the recording in the single table `files`. A table has no `waveforms`.

    `date_order` resolves dates such as 02/03/2024.
    """
    from ingest.monitors.vitals_rows import read_vitals

    (file,) = files
    return read_vitals(file, date_order)


def has_table_name(file: ExportFile) -> bool:
    """Return whether `file` has a table's suffix."""
    return file.name.lower().endswith(_TABLE_SUFFIXES)


def _read_head(file: ExportFile) -> bytes:
    """Return the first rows. For a workbook, return its first strings joined as one row."""
    if file.archive or not file.name.lower().endswith(".xlsx"):
        return file.head_ascii
    try:
        with open_archive(file.path) as workbook:
            parts = [
                next(workbook.iter_chunks(name, 1 << 14), b"")
                for name in _WORKBOOK_TEXTS
                if name in workbook.sizes
            ]
    except InputError:
        return b""
    return b",".join(_TEXT_CELL.findall(b"".join(parts)))


def _has_vitals_header(head: bytes) -> bool:
    if head.startswith((b"<", b"{")):
        return False
    rows = (
        re.split('[,;\t|"]', row.decode()) for row in head.splitlines() if _TIME_WORD.search(row)
    )
    return any(_is_vitals_header(cells) for cells in rows)


def _is_vitals_header(cells: list[str]) -> bool:
    # Lazy import: LIFEPAK and ZOLL exports do not need it.
    from ingest.monitors import vitals_headers

    time = vitals_headers.find_time_header(cells)
    if time is None or time == vitals_headers.find_date_header(cells):
        return False
    return any(map(vitals_headers.parse_signal_header, cells))
