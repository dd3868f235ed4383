"""The raw form that every table reader returns, and header row detection."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import strip_invisible_characters
from ingest.parsing.field_names import find_field_name
from ingest.parsing.scalars import find_missing_texts, is_number

MAX_COLUMNS = 2_000
MAX_HEADER_ROWS = 30
"""The number of leading rows that are searched for the header."""


@dataclass(frozen=True)
class FactorizedColumn:
    """A column stored as `distinct` values and, in `codes`, each row's index into them.

    `distinct` holds stripped strings, with "" for missing; or, for a column of continuous
    measurements, floats with NaN for missing.
    """

    codes: NDArray[np.integer[Any]]
    distinct: NDArray[Any]

    @classmethod
    def from_texts(cls, texts: Sequence[str] | NDArray[np.object_]) -> FactorizedColumn:
        """Factorize `texts`, which has one string for each row."""
        codes, distinct = pd.factorize(np.asarray(texts, dtype=object))
        return cls.from_codes(codes, distinct.tolist())

    @classmethod
    def from_codes(cls, codes: NDArray[np.integer[Any]], texts: list[str]) -> FactorizedColumn:
        """Build a column from distinct `texts` and each row's index into them, `codes`."""
        strip = str.strip if _is_printable_ascii("".join(texts)) else strip_invisible_characters
        compact_codes = codes.astype(np.min_scalar_type(len(texts)), copy=False)
        return cls(compact_codes, np.fromiter(map(strip, texts), object, len(texts)))

    @property
    def is_float(self) -> bool:
        """Whether `distinct` holds floats."""
        return bool(self.distinct.dtype == np.float64)

    @cached_property
    def may_have_words(self) -> bool:
        """False if every cell starts with a digit, as no word for a missing value does."""
        texts = [] if self.is_float else self.get_distinct_texts()
        return bool(texts) and not (min(texts)[:1] >= "0" and max(texts)[:1] <= "9")

    def get_distinct_texts(self) -> list[str]:
        """Return the distinct values as strings."""
        if self.is_float:
            return ["" if value != value else repr(value) for value in self.distinct.tolist()]
        texts: list[str] = self.distinct.tolist()
        return texts

    def get_cell_text(self, row: int) -> str:
        """Return the text of the cell at index `row`."""
        cell = FactorizedColumn(self.codes, self.distinct[[self.codes[row]]])
        return cell.get_distinct_texts()[0]

    def expand_to_rows[Scalar: np.generic](self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """Expand `values`, one for each distinct value, to one for each row."""
        return np.asarray(values.take(self.codes))

    def get_filled_mask(self) -> NDArray[np.bool_]:
        """Return a mask of the rows that are not missing."""
        is_filled: NDArray[np.bool_] = (
            ~np.isnan(self.distinct) if self.is_float else self.distinct != ""
        )
        return self.expand_to_rows(is_filled)

    def take_rows(self, rows: NDArray[np.bool_]) -> FactorizedColumn:
        """Return the rows in the mask `rows`, dropping distinct values that are no longer used."""
        codes, used_codes = pd.factorize(self.codes[rows])
        return FactorizedColumn(codes.astype(self.codes.dtype), self.distinct[used_codes])

    def map_texts(self, transform: Callable[[str], str]) -> FactorizedColumn:
        """Return a copy with `transform` applied to each distinct text."""
        return FactorizedColumn(
            self.codes, np.array(list(map(transform, self.get_distinct_texts())), dtype=object)
        )

    def clear_rows(self, rows: NDArray[np.bool_]) -> FactorizedColumn:
        """Return a copy in which the cells in the mask `rows` are missing."""
        empty = np.array([np.nan if self.is_float else ""], dtype=self.distinct.dtype)
        codes = self.codes.astype(np.int32)
        codes[rows] = len(self.distinct)
        return FactorizedColumn(codes, np.concatenate([self.distinct, empty]))

    def clear_missing_texts(self) -> FactorizedColumn:
        """Return the column with texts such as `n/a` replaced by ""."""
        if not (self.may_have_words and (missing := find_missing_texts(self.get_distinct_texts()))):
            return self
        return self.map_texts(lambda text: "" if text in missing else text)


def _is_printable_ascii(text: str) -> bool:
    """Return `text.isascii() and text.isprintable()`, many times faster for a long text."""
    if not text.isascii():
        return False
    codes = np.frombuffer(text.encode(), np.uint8)
    return bool(((codes >= ord(" ")) & (codes <= ord("~"))).all())


@dataclass(frozen=True)
class RawSheet:
    """A header and the columns below it. `header_row` is 1-based, as in a spreadsheet."""

    header: list[str]
    columns: list[FactorizedColumn]
    header_row: int
    warnings: list[str]
    decimal_mark: str = "."
    """The mark that the file format implies. Ambiguous numbers are checked against it."""


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """Return the index of the header in `rows`, skipping any title or export metadata."""
    filled_rows = {
        index: cells
        for index, row in enumerate(rows[:MAX_HEADER_ROWS])
        if (cells := [strip_invisible_characters(cell) for cell in row[: MAX_COLUMNS + 1]])
        and any(cells)
    }
    if not filled_rows:
        raise InputError(
            Message("there is no table in the first {rows} rows", rows=MAX_HEADER_ROWS)
        )
    first_index = min(filled_rows)
    candidates = [
        index
        for index, cells in filled_rows.items()
        if index == first_index or not any(map(is_number, cells))
    ]
    index = max(candidates, key=lambda index: _score_header(filled_rows[index]))
    if 2 * sum(map(is_number, filled_rows[index])) > sum(map(bool, filled_rows[index])):
        raise InputError(Message("the table needs a first row of column names"))
    return index


def count_known_fields(header: Sequence[str]) -> int:
    """Return the number of distinct catalogue fields that `header` names."""
    return len({find_field_name(cell) for cell in header} - {None})


def build_skipped_rows_warnings(rows: Sequence[Sequence[str]], header_index: int) -> list[str]:
    """Return a warning if any of `rows` above `header_index` is not blank."""
    if not any(cell.strip() for row in rows[:header_index] for cell in row):
        return []
    return [
        Message("the table starts at row {row}; what is above was skipped", row=header_index + 1)
    ]


def check_size(row_count: int, column_count: int, max_cells: int) -> None:
    """Raise `InputError` if a table exceeds `MAX_COLUMNS` columns or `max_cells` cells."""
    if column_count > MAX_COLUMNS:
        raise InputError(Message("the table has more than {limit} columns", limit=MAX_COLUMNS))
    if row_count * column_count > max_cells:
        raise InputError(Message("the table has more than {limit} cells", limit=f"{max_cells:,}"))


def _score_header(cells: Sequence[str]) -> tuple[int, int, int]:
    field_count = count_known_fields(cells)
    # A single field name may match by chance, and the first column often has no header.
    return field_count if field_count > 1 else 0, sum(map(bool, cells[1:])), field_count
