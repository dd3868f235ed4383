"""Parser for delimited text, separated by commas, semicolons, tabs or vertical bars."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.tables.csv_columns import describe_unclosed_quote, read_columns
from ingest.tables.sheet import (
    MAX_HEADER_ROWS,
    RawSheet,
    build_skipped_rows_warnings,
    check_size,
    find_header,
)

MAX_CELLS = 150_000_000
MAX_ROWS = 10_000_000
BLOCK_BYTES = 4_000_000
"""The approximate size of the parts of a table that are parsed in parallel."""

# Ties go to the earlier separator, because decimal commas can look like columns.
_SEPARATORS = "\t;|,"
_SAMPLE_ROWS = 500
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def parse_csv(text: str) -> RawSheet:
    """Parse `text`, detecting its separator and header row. Raises `InputError` if malformed."""
    separator = max(_SEPARATORS, key=lambda candidate: _score_separator(text, candidate))
    first_rows, end_offsets = _read_first_rows(text, separator, MAX_HEADER_ROWS + _SAMPLE_ROWS)
    header_index = find_header(first_rows)
    header = first_rows[header_index]
    blocks = _split_into_blocks(text, end_offsets[header_index])
    row_count = sum(map(_count_lines, blocks))
    if row_count > MAX_ROWS:
        raise InputError(Message("the table has more than {limit} rows", limit=f"{MAX_ROWS:,}"))
    check_size(row_count, len(header), MAX_CELLS)
    if not all(_is_rectangular(block, separator, len(header)) for block in blocks):
        blocks = _pad_rows(b"".join(blocks).decode(), separator, header, header_index + 2)
    columns = read_columns(blocks, separator, len(header), first_rows[header_index + 1 :])
    warnings = build_skipped_rows_warnings(first_rows, header_index)
    return RawSheet(
        header, columns, header_index + 1, warnings, decimal_mark="," if separator == ";" else "."
    )


def _read_first_rows(text: str, separator: str, count: int) -> tuple[list[list[str]], list[int]]:
    """Return the first `count` rows of `text`, and the offset at which each ends."""
    end = 0

    def iter_lines() -> Iterator[str]:
        nonlocal end
        for line in _LINE.finditer(text):
            end = line.end()
            yield line[0]

    rows: list[list[str]] = []
    end_offsets: list[int] = []
    try:
        for row in islice(
            csv.reader(iter_lines(), delimiter=separator, skipinitialspace=True), count
        ):
            rows.append(row)
            end_offsets.append(end)
    except csv.Error:
        pass  # An oversized cell. The full parse reports its row.
    return rows, end_offsets


def _score_separator(text: str, separator: str) -> int:
    """Return how many leading rows of `text` have the modal cell count under `separator`."""
    rows = _read_first_rows(text[:1_000_000], separator, MAX_HEADER_ROWS * 2)[0]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    # On a tie the wider row wins, so that one short row does not set the width.
    width, count = max(widths.items(), key=lambda item: (item[1], item[0]))
    first_row = next(row for row in rows if len(row) > 1)
    is_decimal_comma = width == 2 and first_row[0].isdigit() and first_row[1].isdigit()
    return -1 if is_decimal_comma else count


def _split_into_blocks(text: str, start: int) -> list[bytes]:
    """Return `text` from offset `start` in blocks of whole lines, without trailing empty lines."""
    blocks = []
    while start < len(text):
        end = text.find("\n", start + BLOCK_BYTES) + 1 or len(text)
        blocks.append(text[start:end].replace("\0", "").encode())
        start = end
    while blocks:
        if last_block := blocks.pop().rstrip(b"\n"):
            return [*blocks, last_block + b"\n"]
    return []


def _count_lines(block: bytes) -> int:
    """Return the number of line ends in `block`, several times faster than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def _is_rectangular(block: bytes, separator: str, width: int) -> bool:
    """Return whether every line certainly has `width` cells, without splitting the lines."""
    structural_bytes = separator.encode() + b'"\n'
    structure = block.translate(None, bytes(set(range(256)) - set(structural_bytes)))
    if b'"' in structure:
        structure = re.sub(b'"[^"\n]*"', b"", structure.replace(b'""', b""))
    line = separator.encode() * (width - 1) + b"\n"
    return structure == line * (len(structure) // len(line))


def _pad_rows(body: str, separator: str, header: Sequence[str], first_row: int) -> list[bytes]:
    """Return blocks of rows of the header's width. Raise `InputError` if cells may be shifted."""
    named_width = max(column_number for column_number, name in enumerate(header, 1) if name.strip())
    blocks = []
    output = io.StringIO()
    writer = csv.writer(output, delimiter=separator, lineterminator="\n")
    first_width = 0
    for row_number, row in _iter_numbered_rows(body, separator, first_row):
        if "".join(row).strip():
            first_width = first_width or len(row)
            has_extra_cells = any(cell.strip() for cell in row[len(header) :])
            if len(row) < named_width or has_extra_cells or len(row) != first_width:
                raise _make_ragged_row_error(
                    row_number, len(row), len(header), first_width, first_row
                )
        if output.tell() >= BLOCK_BYTES:
            blocks.append(output.getvalue().encode())
            output.seek(0)
            output.truncate()
        writer.writerow((row + [""] * len(header))[: len(header)])
    return [*blocks, output.getvalue().encode()]


def _iter_numbered_rows(
    body: str, separator: str, first_row: int
) -> Iterator[tuple[int, list[str]]]:
    # Allow spaces after a closing quote. Any other character there means unbalanced quotes.
    body = re.sub(f'" +(?=[{separator}\n]|$)', '"', body)
    lines = (line[0] for line in _LINE.finditer(body))
    row_number = first_row
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            yield row_number, row
            row_number += 1
    except csv.Error:
        raise InputError(
            describe_unclosed_quote(), location=Message("row {row}", row=row_number)
        ) from None


def _make_ragged_row_error(
    row_number: int, cell_count: int, width: int, first_width: int, first_row: int
) -> InputError:
    if cell_count == width:  # The first data row is the one with the wrong width.
        row_number, cell_count = first_row, first_width
    cause = Message(
        "the header has {width} cells and this row {cells}; "
        "look for a missing cell, or a comma that needs quotes",
        cells=cell_count,
        width=width,
    )
    return InputError(cause, location=Message("row {row}", row=row_number))
