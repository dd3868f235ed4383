"""The `Table` type, which parses and validates columns on demand, once per distinct value."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from dataclasses import field as dataclass_field
from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.times import to_common_wall_clock, to_utc
from ingest.parsing.dates import DateOrder, infer_date_order, parse_datetime
from ingest.parsing.field_names import (
    SIMULATED_COLUMN,
)
from ingest.parsing.scalars import (
    check_decimal_marks,
    is_number,
    parse_flag,
    parse_number,
)
from ingest.parsing.values import (
    ParsingConventions,
    are_valid_without_parsing,
    infer_sex_of_m,
    parse_plain_decimals,
    parse_value,
)
from ingest.schema.catalogue import FIELDS
from ingest.schema.columns import (
    Column,
    Columns,
    encode_value,
    get_untestable_column_name,
    with_both_glucose_units,
    with_implied_anticoagulant,
)
from ingest.schema.consistency import TIME_FIELDS, FieldConflict, find_conflicts
from ingest.schema.field import UNTESTABLE, Field, FieldValue, Form
from ingest.schema.table_fields import TABLE_FIELDS
from ingest.tables.cell_grid import CellGrid
from ingest.tables.sheet import FactorizedColumn
from ingest.tables.time_cells import split_time_offsets


@dataclass(eq=False)
class Table(CellGrid):
    """A `CellGrid` whose columns can be parsed as numbers, flags, times and catalogue fields."""

    decimal_mark: str = "."
    date_order: DateOrder | None = None
    cells_with_markers: dict[str, FactorizedColumn] = dataclass_field(default_factory=dict)
    """The columns that `clear_missing_markers` changed, as they were before."""
    columns_without_codes: frozenset[str] = frozenset()
    """Columns that the user has declared free of numeric missing-value codes."""

    def is_numeric(self, name: str) -> bool:
        """Return whether every non-empty cell of column `name` is a number."""
        cells = self.cells[self.resolve_column(name)]
        return cells.is_float or all(is_number(text) for text in cells.get_distinct_texts() if text)

    def parse_numbers(self, name: str) -> Column:
        """Return column `name` as floats, with NaN where it is missing."""
        name = self.resolve_column(name)
        cells = self.cells[name]
        if cells.is_float and not np.isinf(cells.distinct).any():
            return cells.expand_to_rows(cells.distinct)
        try:
            check_decimal_marks(cells.get_distinct_texts(), self.decimal_mark)
        except InputError as error:
            raise error.with_location(self.source, self._describe_column(name)) from None
        return cells.expand_to_rows(np.array(self._parse_distinct(name, parse_number), dtype=float))

    def parse_flags(self, name: str) -> Column:
        """Return the yes/no column `name` as 1 and 0, with NaN where it is missing."""
        return self.parse_column(name, parse_flag).astype(float)

    def parse_times(self, name: str) -> NDArray[np.datetime64]:
        """Return column `name` as wall-clock times, with NaT where it is missing."""
        name = self.resolve_column(name)
        rounded, offsets = split_time_offsets(self._get_distinct_texts(name))
        texts = rounded.get_distinct_texts()
        try:
            order = self.conventions.date_order or infer_date_order(texts)
            times = [parse_datetime(text, order) if text else None for text in texts]
        except InputError:  # Parse the cells as they were written, to report the invalid ones.
            order = self.get_date_order(name)
            times = self._parse_distinct(name, lambda text: parse_datetime(text, order))
            rounded = FactorizedColumn(np.arange(len(times)), self.cells[name].distinct)
            offsets = np.zeros_like(offsets)
        naive_times, has_offset_change = to_common_wall_clock(times)
        if has_offset_change:
            self.warnings.append(
                Message("The clocks changed during the recording: all times are on the later one.")
            )
        # pandas converts datetimes ten times faster than numpy does.
        rounded_times = pd.DatetimeIndex(naive_times).to_numpy("datetime64[ms]")
        return self.cells[name].expand_to_rows(rounded.expand_to_rows(rounded_times) + offsets)

    def parse_column(self, name: str, parse: Callable[[str], object]) -> NDArray[np.object_]:
        """Return `parse` of each cell of column `name`, with None where it is missing.

        `parse` raises `InputError` for an invalid cell.
        """
        name = self.resolve_column(name)
        return self.cells[name].expand_to_rows(
            np.array(self._parse_distinct(name, parse), dtype=object)
        )

    def parse_values(self, name: str, field: Field | None = None) -> NDArray[np.object_]:
        """Return column `name` as form values, with None where it is missing.

        `field` defines the valid values, and defaults to the column's own field.
        """
        name = self.resolve_column(name)
        values = self._parse_distinct_values(name, field or TABLE_FIELDS[name])
        return self.cells[name].expand_to_rows(np.array(values, dtype=object))

    def encode_column(self, name: str, field: Field) -> Column:
        """Return column `name`, validated as `field`, in the numeric encoding of `Columns`."""
        name = self.resolve_column(name)
        return self._encode_field(name, field)[name]

    def to_columns(self, used: Iterable[str] = ()) -> Columns:
        """Return every field and feature in the table, validated. See also `complete_columns`.

        Missing history flags are extracted from the row's notes. Other columns, except those in
        `used`, are listed in `warnings`. A misspelt field name raises `InputError`.
        """
        self.report_unused(used)
        fields = {name: TABLE_FIELDS[name] for name in self.cells if name in TABLE_FIELDS}
        columns = with_both_glucose_units(self._encode_and_validate(fields))
        if "notes" not in self.cells:
            return columns
        from ingest.tables.note_columns import fill_history_from_notes  # Slow to import.

        return fill_history_from_notes(columns, self.cells["notes"])

    def to_forms(self) -> list[Form]:
        """Return one validated form for each row."""
        names = [name for name in self.cells if name in FIELDS]
        self._encode_and_validate({name: FIELDS[name] for name in names})
        values = [self.parse_values(name, FIELDS[name]) for name in names]
        rows = zip(*values, strict=True) if names else [()] * len(self)
        return [
            {name: value for name, value in zip(names, row, strict=True) if value is not None}
            for row in rows
        ]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Every column, not validated: floats if numeric, otherwise text; NaN if missing."""
        return pd.DataFrame(
            {
                name: self.parse_numbers(name)
                if name != "id" and self.is_numeric(name)
                else pd.Series(self.get_texts(name), dtype="str").replace("", None)
                for name in self.cells
            }
        )

    @property
    def is_simulated(self) -> bool:
        """Whether any row is marked as a simulated patient."""
        return SIMULATED_COLUMN in self and bool((self.parse_flags(SIMULATED_COLUMN) == 1).any())

    @cached_property
    def conventions(self) -> ParsingConventions:
        """The date order and the meaning of `M`, inferred from the whole table."""
        dates = (
            text
            for name in TIME_FIELDS
            if name in self.cells
            for text in self._get_distinct_texts(name)
        )
        try:
            order = self.date_order or infer_date_order(dates)
        except InputError as error:
            raise error.with_location(self.source) from None
        return ParsingConventions(
            order, infer_sex_of_m(self._get_distinct_texts("sex")) if "sex" in self.cells else None
        )

    def get_date_order(self, name: str) -> DateOrder | None:
        """Return the date order of column `name`, as configured or inferred, or None."""
        try:
            return self.conventions.date_order or infer_date_order(
                self._get_distinct_texts(self.resolve_column(name))
            )
        except InputError as error:
            raise error.with_location(
                self.source, self._describe_column(self.resolve_column(name))
            ) from None

    def _parse_distinct_values(self, name: str, field: Field) -> list[FieldValue | None]:
        conventions = self.conventions
        if field.kind == "time" and name not in TIME_FIELDS:
            conventions = ParsingConventions(self.get_date_order(name))
        return self._parse_distinct(name, lambda text: parse_value(field, text, conventions))

    def _encode_field(self, name: str, field: Field) -> Columns:
        cells = self.cells[name]
        plain = cells.distinct if cells.is_float else parse_plain_decimals(cells.distinct.tolist())
        if plain is not None and are_valid_without_parsing(field, plain):
            return {name: cells.expand_to_rows(plain)}
        values = self._parse_distinct_values(name, field)
        numbers = np.array([_encode_optional_value(field, value) for value in values])
        columns = {name: cells.expand_to_rows(numbers)}
        if field.may_be_untestable and UNTESTABLE in values:
            untestable = np.array([value == UNTESTABLE for value in values], dtype=float)
            columns[get_untestable_column_name(name)] = cells.expand_to_rows(untestable)
        return columns

    def _encode_and_validate(self, fields: Mapping[str, Field]) -> Columns:
        columns: Columns = {}
        for name, field in fields.items():
            if field.kind != "text":
                columns |= self._encode_field(name, field)
        for conflict in find_conflicts(columns):
            if conflict.is_convention:
                self._warn_of_conflict(conflict)
                continue
            for name in conflict.fields:
                self.reject_cells(conflict.rows, name, conflict.cause)
                columns[name][conflict.rows] = np.nan
        columns = with_implied_anticoagulant(columns)
        return {name: values for name, values in columns.items() if name not in TIME_FIELDS}

    def _warn_of_conflict(self, conflict: FieldConflict) -> None:
        warning = Message(
            "row {row}, and {count} in all: {cause}; the values are used as given",
            row=int(self.row_numbers[conflict.rows.argmax()]),
            count=int(conflict.rows.sum()),
            cause=conflict.cause,
        )
        if warning not in self.warnings:
            self.warnings.append(warning)


def _encode_optional_value(field: Field, value: FieldValue | None) -> float:
    if isinstance(value, datetime):
        return to_utc(value).timestamp()
    return np.nan if value is None else encode_value(field, value)
