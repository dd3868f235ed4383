"""Numeric missing-value codes such as 99 and -999: detecting them, and `--missing`.

The candidate codes and the detection thresholds are assumptions.
"""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Final

import numpy as np

from ingest.core.errors import InputError
from ingest.core.text import normalize_key, truncate_for_message
from ingest.parsing.scalars import is_number, parse_number
from ingest.schema.columns import Column
from ingest.schema.table_fields import TABLE_FIELDS
from ingest.tables.missing_cells import match_codes
from ingest.tables.table import Table

type MissingCodes = dict[str, list[str]]

_REPEATED_DIGITS: Final = [int(digit * length) for digit in "789" for length in range(2, 10)]
_POSITIVE_CODES: Final = (
    *_REPEATED_DIGITS,
    *(10**length - offset for length in range(2, 10) for offset in (2, 3)),
    9, 666, 6666, 9.99, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99,
)  # fmt: skip
_CANDIDATES: Final = np.array([*_POSITIVE_CODES, *(-code for code in _POSITIVE_CODES), -1, -7, -8])
# Measurements for which values up to 100 are ordinary, however often they occur.
_VITAL_SIGN_HEADER: Final = re.compile(
    r"(^|_)(s[pa]?o2|sat|sats|sato2|o2sat|saturation|saturacion|oxygen|hr|heart_?rate|pulse|pulso"
    r"|fc|sbp|dbp|map|bp|systolic|diastolic|glucose_mg_dl|temp|temperature)($|_)"
)
_MIN_REFERENCE_ROWS: Final = 10
_MIN_CLUSTER_ROWS: Final = 3
_MIN_SPIKE_ROWS: Final = 5
_SPIKE_RATIO: Final = 4
_NEIGHBOUR_COUNT: Final = 6
_TAIL_QUANTILE: Final = 0.975


def find_missing_codes(table: Table, name: str) -> dict[float, int]:
    """Return the row count of each value in column `name` that appears to be a missing code.

    A candidate is reported if it lies apart from the column's other values or is far more frequent
    than its neighbours. A column that is not numeric has no codes.
    """
    name = table.resolve_column(name)
    if not table.is_numeric(name) or (name in TABLE_FIELDS and name.endswith("_count")):
        return {}
    values = table.parse_numbers(name)
    values = values[~np.isnan(values)]
    is_candidate = np.isin(values, _CANDIDATES)
    reference = values[~is_candidate]
    if len(reference) < _MIN_REFERENCE_ROWS:
        return {}
    candidates, counts = np.unique(values[is_candidate], return_counts=True)
    codes = {}
    # Nearest first: a genuine 98 joins the reference values before 99 is compared with them.
    for index in np.argsort(np.abs(candidates - np.median(reference))):
        value, count = float(candidates[index]), int(counts[index])
        if not _is_ordinary_value(name, value) and _is_code(value, count, reference):
            codes[value] = count
        else:
            reference = np.append(reference, np.full(count, value))
    return codes


def refuse_missing_codes(table: Table, names: Iterable[str]) -> None:
    """Raise `InputError` if any column in `names` holds an undeclared missing-value code."""
    columns = dict.fromkeys(filter(None, map(table.find_column, names)))
    found = [
        (table.headers[name], f"{code:.12g}", count)
        for name in columns
        if name not in table.columns_without_codes
        for code, count in find_missing_codes(table, name).items()
    ]
    if found:
        listed = ", ".join(
            f"{code} in {truncate_for_message(header)} ({count:,} of {len(table):,} rows)"
            for header, code, count in found
        )
        declarations = " ".join(_quote_argument(f"{header}={code}") for header, code, _ in found)
        first_header, first_code, _ = found[0]
        first_row = table.row_numbers[match_codes(table, first_header, [first_code])][0]
        raise InputError(
            f"these look like missing-value codes: {listed}; declare them with "
            f"--missing {declarations}, or name a column of real values with --not-missing COLUMN",
            table.source,
            f"row {first_row}, column {truncate_for_message(first_header)}",
        )


def resolve_declarations(table: Table, declarations: Sequence[str]) -> MissingCodes:
    """Return the codes for each column from the `[COLUMN=]CODE[,CODE...]` values of `--missing`.

    `COLUMN` may hold `*`. A numeric code without a column skips each column in which it is an
    ordinary measurement, with a warning in `table.warnings`.
    """
    resolved: MissingCodes = {}
    for declaration in declarations:
        pattern, _, listed = declaration.rpartition("=")
        codes = [code.strip() for code in listed.split(",")]
        if not all(codes):
            raise InputError(
                f"--missing needs COLUMN=CODE, not '{truncate_for_message(declaration)}'"
            )
        for code in codes:
            names = _match_columns(table, pattern) if pattern else _find_coded_columns(table, code)
            for name in names:
                resolved[name] = list(dict.fromkeys((*resolved.get(name, ()), code)))
    return resolved


def merge_missing_codes(table: Table, *declared: Mapping[str, Sequence[str]]) -> MissingCodes:
    """Return the union of the `declared` codes, under `table`'s names for the columns."""
    merged: MissingCodes = {}
    for codes_by_column in declared:
        for column, codes in codes_by_column.items():
            name = table.find_column(column) or column
            merged[name] = list(dict.fromkeys((*merged.get(name, ()), *codes)))
    return merged


def _is_ordinary_value(name: str, value: float) -> bool:
    if _VITAL_SIGN_HEADER.search(normalize_key(name)) and 60 <= value <= 100:
        return True
    field = TABLE_FIELDS.get(name)
    return field is not None and abs(value) < 10 and field.bounds[0] <= value <= field.bounds[1]


def _is_code(value: float, count: int, reference: Column) -> bool:
    """Return whether `count` rows of `value` are implausible beside the `reference` values."""
    distinct, frequencies = np.unique(reference, return_counts=True)
    low, high = distinct[0], distinct[-1]
    gap = max(low - value, value - high)
    if value < 0 <= low and (value < -1 or (count > 1 and len(distinct) > 3)):
        return True
    if 0 < value < low:  # A positive code is chosen to lie above the measurements.
        return False
    if gap > 3 * (high - low) and (count > 1 or abs(value) >= 99 or len(distinct) <= 2):
        return True
    max_spacing = np.diff(distinct).max(initial=0)
    if gap > 2 * max_spacing and (count >= _MIN_CLUSTER_ROWS or (count > 1 and gap > high - low)):
        return True
    is_in_tail = abs(value) >= 99 and value >= np.quantile(reference, _TAIL_QUANTILE)
    if not (is_in_tail or abs(value) > 100 or value == -99):
        return False
    neighbours = np.argsort(np.abs(distinct - value))[:_NEIGHBOUR_COUNT]
    return count >= max(_MIN_SPIKE_ROWS, _SPIKE_RATIO * int(frequencies[neighbours].max()))


def _match_columns(table: Table, pattern: str) -> list[str]:
    matches = [
        name
        for name in table.names
        if name != table.find_id_column()
        and any(fnmatchcase(text.lower(), pattern.lower()) for text in (name, table.headers[name]))
    ]
    return matches if matches and "*" in pattern else [table.resolve_column(pattern)]


def _find_coded_columns(table: Table, code: str) -> list[str]:
    names = []
    for name in _match_columns(table, "*"):
        if is_number(code) and _is_measured_value(table, name, parse_number(code)):
            header = table.headers[name]
            table.warnings.append(
                f"column {truncate_for_message(header)}: {code} lies among the measurements and "
                "was kept; "
                f"if it is a code there too, add --missing {_quote_argument(f'{header}={code}')}"
            )
        elif match_codes(table, name, [code]).any():
            names.append(name)
    return names


def _is_measured_value(table: Table, name: str, value: float) -> bool:
    if not table.is_numeric(name) or value in (codes := find_missing_codes(table, name)):
        return False
    values = table.parse_numbers(name)
    others = values[~np.isnan(values) & ~np.isin(values, [value, *codes])]
    is_within = others.size > 0 and others.min() - 1 <= value <= others.max() + 1
    return bool((values == value).any() and (is_within or _is_ordinary_value(name, value)))


def _quote_argument(argument: str) -> str:
    """Quote with double quotes, which POSIX and Windows shells both accept."""
    return argument if shlex.quote(argument) == argument else f'"{argument}"'
