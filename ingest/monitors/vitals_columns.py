"""Finds the signal columns of a table of vitals, and reads each in its signal's unit."""

import re
from dataclasses import replace
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ingest.core.message import Message
from ingest.core.text import normalize_key, strip_invisible_characters, truncate_for_message
from ingest.monitors.units import build_kpa_warning, convert_value, get_unit_factor, is_likely_kpa
from ingest.monitors.vitals_headers import (
    BLOOD_PRESSURE,
    SignalHeader,
    is_unit,
    parse_flag_header,
    parse_signal_header,
)
from ingest.parsing.scalars import split_quantity
from ingest.schema.columns import Column, Columns
from ingest.schema.signals import PRESSURE_SIGNALS, SIGNALS
from ingest.tables.sheet import FactorizedColumn, RawSheet
from ingest.tables.table import Table

_PRESSURE = r"(\d{1,3}(?:[.,]\d+)?|-{1,3}|\?)"
# 171/94, 171/94 (120), 171/94/120 or 171/P (by palpation), with an optional unit.
_PRESSURES: Final = re.compile(
    rf"{_PRESSURE} ?[/\\-] ?(?:{_PRESSURE}|p(?:alp)?)(?: ?[(/] ?{_PRESSURE} ?\)?)?"
    r" ?([a-z ]{0,8})",
    re.IGNORECASE,
)
_INVALID_WORDS: Final = re.compile(
    "invalid[oa]?|not_valid|no_valid[oa]|suspect|sospechos[oa]|questionable|artifact|artefacto?"
    "|error|fail(?:ed)?|fallo|bad|poor|unmonitored"
)
_BOOLEANS: Final = {
    **dict.fromkeys(("true", "yes", "y", "si", "verdadero", "1", "1_0", "x"), True),
    **dict.fromkeys(("false", "no", "n", "falso", "0", "0_0"), False),
}


class SignalColumn(NamedTuple):
    """A column's header, its cells, and the signal and unit that it holds, if any."""

    header: str
    cells: FactorizedColumn
    parsed: SignalHeader | None


def find_signal_columns(sheet: RawSheet) -> tuple[RawSheet, dict[str, SignalHeader]]:
    """Return `sheet` with one value in each cell, and the signal and unit of each signal header.

    A row of units is consumed, and a column like 171/94 becomes one column for each pressure.
    """
    columns = [
        SignalColumn(
            strip_invisible_characters(header),
            cells,
            parse_signal_header(strip_invisible_characters(header)),
        )
        for header, cells in zip(sheet.header, sheet.columns, strict=True)
    ]
    columns = [part for column in _apply_units_row(columns) for part in _split_pressures(column)]
    candidates = [(column.header, column.parsed) for column in columns if column.parsed]
    primary = {parsed.signal for _, parsed in candidates if not parsed.is_fallback}
    chosen: dict[str, SignalHeader] = {}
    for header, parsed in candidates:
        if not (parsed.is_fallback and parsed.signal in primary):
            chosen[header] = parsed
            primary.add(parsed.signal)
    headers, cells = [column.header for column in columns], [column.cells for column in columns]
    return replace(sheet, header=headers, columns=cells), chosen


def read_signal_values(table: Table, units: dict[str, str]) -> Columns:
    """Return the columns of `table` in their signals' units. `units` maps signal to stated unit.

    A column in an unusable unit, or that looks like kPa and has none, is left out with a warning.
    """
    values: Columns = {}
    is_cuff_in_kpa = False
    for signal, unit in units.items():
        header = truncate_for_message(table.headers[signal])
        if get_unit_factor(signal, unit) is None:
            table.warnings.append(
                Message(
                    "{name} was left out: Ictus cannot convert its unit, {unit}.",
                    name=header,
                    unit=truncate_for_message(unit),
                )
            )
            continue
        is_unitless = _convert_cells(table, signal, unit)
        # An implausible value is dropped later with a warning, and does not invalidate the table.
        numbers = table.encode_column(signal, replace(SIGNALS[signal], low=-np.inf, high=np.inf))
        if is_likely_kpa(signal, numbers[is_unitless]):
            table.warnings.append(build_kpa_warning(header))
            is_cuff_in_kpa |= signal in PRESSURE_SIGNALS
        else:
            values[signal] = _check_percentages(table, numbers) if signal == "spo2" else numbers
    omitted = PRESSURE_SIGNALS if is_cuff_in_kpa else ()
    return {signal: numbers for signal, numbers in values.items() if signal not in omitted}


def find_flagged_rows(table: Table) -> tuple[dict[str, NDArray[np.bool_]], list[str]]:
    """Return, by signal, the rows that validity columns mark as invalid; and those columns."""
    flagged = {signal: np.zeros(len(table), np.bool_) for signal in SIGNALS}
    names = []
    for name, cells in table.cells.items():
        if (flag := parse_flag_header(table.headers[name])) is None:
            continue
        words = [normalize_key(text) for text in cells.get_distinct_texts()]
        is_invalid = [
            bool(_INVALID_WORDS.fullmatch(word))
            or (word in _BOOLEANS and _BOOLEANS[word] is flag.invalid_when)
            for word in words
        ]
        if flag.invalid_when is not None or any(is_invalid):
            names.append(name)
        is_cuff = flag.signal in (*PRESSURE_SIGNALS, BLOOD_PRESSURE)
        for signal in PRESSURE_SIGNALS if is_cuff else [flag.signal] if flag.signal else SIGNALS:
            flagged[signal] |= cells.expand_to_rows(np.array(is_invalid))
    return flagged, names


def _apply_units_row(columns: list[SignalColumn]) -> list[SignalColumn]:
    """If the first filled row holds units, move them to the columns and empty the row."""
    is_filled = np.logical_or.reduce([column.cells.get_filled_mask() for column in columns])
    if not is_filled.any():
        return columns
    row = int(is_filled.argmax())
    texts = [column.cells.get_cell_text(row) for column in columns]
    has_unit = any(c.parsed and is_unit(text) for c, text in zip(columns, texts, strict=True))
    if not has_unit or any(text[:1].isdigit() and not is_unit(text) for text in texts):
        return columns
    is_units_row = np.arange(len(is_filled)) == row
    return [
        SignalColumn(
            header,
            cells.clear_rows(is_units_row),
            parsed._replace(unit=text) if parsed and text.strip("-") else parsed,
        )
        for (header, cells, parsed), text in zip(columns, texts, strict=True)
    ]


def _split_pressures(column: SignalColumn) -> list[SignalColumn]:
    header, cells, parsed = column
    # German charts head the blood pressure RR, for Riva-Rocci.
    if parsed is None or not (
        parsed.signal in (BLOOD_PRESSURE, "sbp") or normalize_key(header) == "rr"
    ):
        return [column]
    texts = [] if cells.is_float else cells.get_distinct_texts()
    matches = {text: _PRESSURES.fullmatch(text) for text in texts}
    if not any(match and "/" in text and text[0].isdigit() for text, match in matches.items()):
        return [column._replace(parsed=None) if parsed.signal == BLOOD_PRESSURE else column]
    parts = []
    for group, signal in enumerate(PRESSURE_SIGNALS, 1):
        # Any other text goes to the systolic column, whose parser reports it with its row.
        part_texts = [
            _get_pressure_text(match, group)
            if (match := matches[text])
            else text
            if group == 1
            else ""
            for text in texts
        ]
        if any(part_texts):
            distinct = FactorizedColumn.from_texts(part_texts)
            part_cells = FactorizedColumn(cells.expand_to_rows(distinct.codes), distinct.distinct)
            part_header = SignalHeader(signal, parsed.unit, is_fallback=True)
            parts.append(SignalColumn(f"{header}: {signal}", part_cells, part_header))
    return parts


def _get_pressure_text(match: re.Match[str], group: int) -> str:
    number = match[group] or ""
    return f"{number} {match[4]}".strip() if number[:1].isdigit() else ""


def _convert_cells(table: Table, signal: str, unit: str) -> NDArray[np.bool_]:
    """Convert each cell from its own unit, else from `unit`. Return the rows that had neither."""
    cells = table.cells[signal]
    if cells.is_float and get_unit_factor(signal, unit) == 1:
        return np.full(len(table), not unit)
    converted = {}
    for text in cells.get_distinct_texts():
        quantity = split_quantity(text)
        if quantity and (cell_unit := quantity[1] or unit):
            value = convert_value(signal, quantity[0], cell_unit)
            converted[text] = text if value is None else repr(value)
    table.recode(signal, lambda text: converted.get(text, text))
    return cells.expand_to_rows(
        np.array([text not in converted for text in cells.get_distinct_texts()])
    )


def _check_percentages(table: Table, spo2: Column) -> Column:
    """Reject SpO2 fractions, or mark them implausible, so that 1.0 is not read as 1%."""
    is_fraction = (spo2 > 0) & (spo2 <= 1)
    if not (spo2 > 1).any():
        cause = Message("this looks like a fraction; write SpO2 in per cent, like 97")
        table.reject_cells(is_fraction & (spo2 < 1), "spo2", cause)
        table.reject_cells(is_fraction, "spo2", cause)
    return np.where(is_fraction, 0, spo2) if (is_fraction & (spo2 < 1)).any() else spo2
