"""Converts the rows of a vitals table to a recording."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ingest.core.archive import MEGABYTE
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.monitors.clock_changes import CLOCK_CHANGED, RecordSequence, correct_clock
from ingest.monitors.files import ExportFile
from ingest.monitors.readings import ReadingCollector, is_inverted
from ingest.monitors.vitals_columns import (
    find_flagged_rows,
    find_signal_columns,
    read_signal_values,
)
from ingest.monitors.vitals_headers import find_date_header, find_time_header
from ingest.parsing.dates import DateOrder
from ingest.parsing.field_names import describe_misspelling, normalize_name
from ingest.recording import Recording, TimeArray
from ingest.schema.columns import Columns, get_column
from ingest.schema.signals import PRESSURE_SIGNALS, SIGNALS
from ingest.tables import build_table, read_sheet
from ingest.tables.sheet import FactorizedColumn
from ingest.tables.table import Table

MAX_BYTES = 32 * MEGABYTE
_MAX_GAP_HOURS = 6  # Assumed: no one incident has a longer pause between readings.
_MAX_CLOCK_LENGTH = len("12:00:00 p. m.")
_PATIENT_ID_NAMES = ("id", "subject_id", "stay_id", "patientunitstayid", "case_id", "mrn")


def read_vitals(file: ExportFile, date_order: DateOrder | None) -> Recording:
    """Return the recording in the table `file`. `date_order` resolves ambiguous dates."""
    try:
        table, units = _read_table(file, date_order)
        recording, readings = _read_rows(table, units)
    except InputError as error:
        raise error.with_location(file.path / file.member) from error
    return readings.add_to_recording(recording)


def _read_table(file: ExportFile, date_order: DateOrder | None) -> tuple[Table, dict[str, str]]:
    """Return the table, with signal columns under their signals' names, and each one's unit."""
    path, data = file.path / file.member, bytes(file.read(MAX_BYTES)) if file.archive else None
    sheet, headers = find_signal_columns(read_sheet(path, data, MAX_BYTES))
    renames = {header: parsed.signal for header, parsed in headers.items()}
    table = build_table(sheet, path, renames, date_order, recode=None)
    if not headers:
        raise InputError(Message("has no column of vitals, such as heart_rate, spo2, sbp or dbp"))
    return table, {parsed.signal: parsed.unit for parsed in headers.values()}


def _read_rows(table: Table, units: dict[str, str]) -> tuple[Recording, ReadingCollector]:
    patient_id, id_columns = _read_patient_id(table)
    times, time_columns = _read_times(table)
    values = read_signal_values(table, units)
    signal_masks = np.zeros(len(table), np.int64)
    for bit, numbers in enumerate(values.values()):
        signal_masks[~np.isnan(numbers)] |= 1 << bit
    is_filled = signal_masks != 0
    table.reject_cells(is_filled & np.isnat(times), time_columns[0], Message("the time is missing"))
    rows = _drop_repeated_rows(np.flatnonzero(is_filled), times, values)
    _check_time_gaps(table, times, rows, time_columns[0])
    times = _correct_times(table, RecordSequence(times[rows], signal_masks[rows]), rows)
    flagged, flag_columns = find_flagged_rows(table)
    readings = _collect_readings(
        times,
        {signal: numbers[rows] for signal, numbers in values.items()},
        {signal: flagged[signal][rows] for signal in values},
    )
    _report_unused(table, [*units, *time_columns, *id_columns, *flag_columns])
    recording = Recording(
        str(Message("Vitals table")),  # Stored as plain text, and translated where shown.
        patient_id=patient_id,
        started_at=times.min() if len(times) else None,
        warnings=tuple(table.warnings),
    )
    return recording, readings


def _read_times(table: Table) -> tuple[TimeArray, list[str]]:
    """Return each row's time and its source columns: a datetime, or a time and a date."""
    if (time := find_time_header(table.names)) is None:
        raise InputError(Message("a table of vitals needs a column named time"))
    date = find_date_header(table.names) or time
    if date == time or max(map(len, table.cells[time].get_distinct_texts())) > _MAX_CLOCK_LENGTH:
        return table.parse_times(time), [time]
    dates = table.cells[date].map_texts(lambda text: f"{text} ")
    texts = dates.expand_to_rows(dates.distinct) + table.get_texts(time)
    texts[~table.cells[time].get_filled_mask()] = ""
    table.cells[time] = FactorizedColumn(np.arange(len(texts)), texts)
    return table.parse_times(time), [time, date]


def _drop_repeated_rows(
    rows: NDArray[np.intp], times: TimeArray, values: Columns
) -> NDArray[np.intp]:
    """Drop copies of earlier rows if they are what makes the time go back."""
    backward_count = _count_backward_steps(times[rows])
    if backward_count in (0, len(rows) - 1):  # Strictly newest first has no copies either.
        return rows
    is_copy = pd.DataFrame({"time": times, **values}).iloc[rows].duplicated().to_numpy()
    unique_rows: NDArray[np.intp] = rows[~is_copy]
    return unique_rows if _count_backward_steps(times[unique_rows]) < backward_count else rows


def _count_backward_steps(times: TimeArray) -> int:
    return int((times[1:] < times[:-1]).sum())


def _check_time_gaps(table: Table, times: TimeArray, rows: NDArray[np.intp], name: str) -> None:
    """Report long gaps, because a mistyped date or hour would change which reading is latest."""
    hours = np.diff(times[rows]) / np.timedelta64(1, "h")
    jumps = rows[1:][np.abs(hours) > _MAX_GAP_HOURS]
    if not len(jumps):
        return
    if (hours > 0).any() and (hours < 0).any():
        cause = Message(
            "this time is out of order by more than {hours} hours; "
            "check the date, which changes at midnight, and a.m. or p.m.",
            hours=_MAX_GAP_HOURS,
        )
        table.reject_cells(np.arange(len(table)) == jumps[0], name, cause)
    table.warnings.append(
        Message(
            "Row {row} is more than {hours} hours from the row above. Check its date.",
            row=int(table.row_numbers[jumps[0]]),
            hours=_MAX_GAP_HOURS,
        )
    )


def _correct_times(table: Table, sequence: RecordSequence, rows: NDArray[np.intp]) -> TimeArray:
    """Return the times of `sequence` on the clock set last, and warn of changes and disorder."""
    if CLOCK_CHANGED in table.warnings:  # The times have UTC offsets, which settle their order.
        return sequence.times
    correction = correct_clock([sequence], is_device=False)
    table.warnings.extend(correction.warnings)
    if correction.misordered_indices:
        table.warnings.append(
            Message(
                "Row {row} is out of order. Check its time: the latest time counts as newest.",
                row=int(table.row_numbers[rows[min(correction.misordered_indices)]]),
            )
        )
    return correction.times[0]


def _read_patient_id(table: Table) -> tuple[str, list[str]]:
    """Return the patient's ID or "", and the ID columns. Refuse a table of several patients."""
    names = list(dict.fromkeys(filter(None, map(table.find_column, _PATIENT_ID_NAMES))))
    ids_by_column = [set(table.get_texts(name)) - {""} for name in names]
    if (count := max(map(len, ids_by_column), default=0)) > 1:
        raise InputError(Message("holds {count} patients; save one to a file", count=count))
    return next((ids.pop() for ids in ids_by_column if ids), ""), names


def _collect_readings(
    times: TimeArray, columns: Columns, flagged: dict[str, NDArray[np.bool_]]
) -> ReadingCollector:
    readings = ReadingCollector()
    if not columns:
        return readings
    inverted = is_inverted(get_column(columns, "sbp"), get_column(columns, "dbp"))
    for signal, values in columns.items():
        is_given = ~np.isnan(values)
        for time in times[is_given & flagged[signal]]:
            readings.add_flagged(signal, time)
        is_kept = is_given & ~flagged[signal]
        checked = np.where(inverted, np.nan, values) if signal in PRESSURE_SIGNALS else values
        readings.add_column(signal, times[is_kept], checked[is_kept])
    return readings


def _report_unused(table: Table, used: list[str]) -> None:
    unused = [name for name in table.names if name not in used]
    absent = {normalize_name(signal): signal for signal in SIGNALS if signal not in used}
    for name in unused:
        if cause := describe_misspelling(name, absent):
            raise InputError(cause, table.source, Message("header"))
    table.warn_unused(unused)
