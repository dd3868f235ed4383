"""The text cells of a table: lookup by column name, and reporting of invalid cells."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import truncate_for_message
from ingest.parsing.field_names import (
    SIMULATED_COLUMN,
    describe_missing_column,
    describe_misspelling,
    find_field_name,
    normalize_name,
)
from ingest.parsing.id_headers import is_id_header, is_possible_id_header
from ingest.parsing.scalars import (
    reject_spreadsheet_error,
)
from ingest.schema.table_fields import TABLE_FIELDS
from ingest.tables.sheet import FactorizedColumn

_MAX_LISTED_NAMES = 12


@dataclass(frozen=True)
class CellError:
    """An invalid cell that was treated as missing. `row` is its 1-based row in the file."""

    source: Path
    row: int
    column: str
    cause: str


@dataclass(eq=False)
class CellGrid:
    """The cells of a table's non-empty rows, in file order.

    A field's column is keyed by the field name, and any other column by its header. Methods accept
    either, ignoring case and spacing. An invalid cell raises `InputError` with its row and column.
    If `cell_errors` is set to a list, the cell is recorded there and treated as missing instead.
    """

    source: Path
    cells: dict[str, FactorizedColumn]
    headers: dict[str, str]
    row_numbers: NDArray[np.intp]
    warnings: list[str]
    cell_errors: list[CellError] | None = None

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __contains__(self, name: str) -> bool:
        return self.find_column(name) is not None

    @property
    def names(self) -> list[str]:
        """The column names, in file order."""
        return list(self.cells)

    def find_column(self, name: str) -> str | None:
        """Return the key in `cells` of the column `name`, or None if there is no such column."""
        if name in self.cells:
            return name
        found = self._names_by_key.get(normalize_name(name)) or find_field_name(name)
        return found if found in self.cells else None

    def resolve_column(self, name: str) -> str:
        """Return `find_column(name)`, or raise `InputError` with a suggestion if it is None."""
        if found := self.find_column(name):
            return found
        raise InputError(describe_missing_column(name, self.headers.values()), self.source)

    def find_id_column(self) -> str | None:
        """Return `id`, else the first column with an identifier's header (`record_id`), or None."""
        if "id" in self.cells:
            return "id"
        names = [name for name in self.cells if name not in TABLE_FIELDS]
        strong_matches = (
            name
            for name in names
            if is_id_header(name) and self.cells[name].get_filled_mask().any()
        )
        unique_weak_matches = (
            name
            for name in filter(is_possible_id_header, names)
            if len(set(self.get_texts(name)) - {""}) == len(self)
        )
        return next(strong_matches, None) or next(unique_weak_matches, None)

    def get_texts(self, name: str) -> NDArray[np.object_]:
        """Return the text of column `name` for each row, with "" where it is missing."""
        cells = self.cells[self.resolve_column(name)]
        return cells.expand_to_rows(np.array(cells.get_distinct_texts(), dtype=object))

    def recode(self, name: str, transform: Callable[[str], str]) -> None:
        """Apply `transform` to the non-empty cells of column `name`, in place."""
        name = self.resolve_column(name)
        self.cells[name] = self.cells[name].map_texts(lambda text: text and transform(text))

    def report_unused(
        self, used: Iterable[str] = (), expected: Iterable[str] = TABLE_FIELDS
    ) -> list[str]:
        """Return the columns that are neither fields nor in `used`, and add a warning for them.

        Raises `InputError` if one is a typo for an `expected` column that the table lacks.
        """
        known = {
            *TABLE_FIELDS,
            self.find_id_column(),
            *map(self.find_column, (SIMULATED_COLUMN, *used)),
        }
        unused = [name for name in self.cells if name not in known]
        absent = {normalize_name(name): name for name in expected if name not in self}
        for name in unused:
            if find_field_name(name) is None and (cause := describe_misspelling(name, absent)):
                raise InputError(cause, self.source, Message("header"))
        self.warn_unused(unused)
        return unused

    def warn_unused(self, unused: list[str]) -> None:
        """Add a warning that lists the `unused` columns, unless it is already present."""
        listed_names = ", ".join(
            truncate_for_message(self.headers[name]) for name in unused[:_MAX_LISTED_NAMES]
        )
        overflow_suffix = (
            f" (+{len(unused) - _MAX_LISTED_NAMES})" if len(unused) > _MAX_LISTED_NAMES else ""
        )
        warning = Message(
            "these columns were not used: {names}", names=listed_names + overflow_suffix
        )
        if unused and warning not in self.warnings:
            self.warnings.append(warning)

    def reject_spreadsheet_errors(self, name: str) -> None:
        """Reject the cells of column `name` that hold an error value, such as `#DIV/0!`."""
        name = self.resolve_column(name)
        if not self.cells[name].is_float:
            self._parse_distinct(name, reject_spreadsheet_error)

    def reject_cells(self, rows: NDArray[np.bool_], name: str, cause: str) -> None:
        """Raise `InputError` with `cause` for the first cell of column `name` in the mask `rows`.

        If `cell_errors` is a list, record and clear all those cells instead.
        """
        if rows.any():
            self._report_cell_errors(name, ((row, cause) for row in np.flatnonzero(rows)))
            self.cells[name] = self.cells[name].clear_rows(rows)

    @cached_property
    def _names_by_key(self) -> dict[str, str]:
        by_header = {normalize_name(header): name for name, header in self.headers.items()}
        return by_header | {normalize_name(name): name for name in self.cells}

    def _get_distinct_texts(self, name: str) -> list[str]:
        return self.cells[name].get_distinct_texts()

    def _describe_column(self, name: str) -> Message:
        return Message("column {name}", name=truncate_for_message(self.headers[name]))

    def _parse_distinct[T](self, name: str, parse: Callable[[str], T]) -> list[T | None]:
        cells = self.cells[name]
        values: list[T | None] = []
        causes: dict[int, str] = {}
        for code, text in enumerate(cells.get_distinct_texts()):
            try:
                values.append(parse(text) if text else None)
            except InputError as error:
                values.append(None)
                causes[code] = error.cause
        if causes:
            self._reject_distinct_values(name, causes)
        return values

    def _reject_distinct_values(self, name: str, causes: Mapping[int, str]) -> None:
        cells = self.cells[name]
        rows = np.flatnonzero(np.isin(cells.codes, list(causes)))
        self._report_cell_errors(name, ((row, causes[cells.codes[row]]) for row in rows))
        distinct = cells.distinct.copy()  # An array from pandas is read-only.
        distinct[list(causes)] = np.nan if cells.is_float else ""
        self.cells[name] = FactorizedColumn(cells.codes, distinct)

    def _report_cell_errors(self, name: str, causes: Iterable[tuple[np.intp, str]]) -> None:
        for row, cause in causes:
            cell_error = CellError(
                self.source, int(self.row_numbers[row]), self.headers[name], cause
            )
            if self.cell_errors is None:
                location = Message(
                    "row {row}, column {name}",
                    row=cell_error.row,
                    name=truncate_for_message(cell_error.column),
                )
                raise InputError(cause, self.source, location)
            self.cell_errors.append(cell_error)
