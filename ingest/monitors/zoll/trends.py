"""Extracts vitals and cuff readings from the trend reports of a ZOLL case."""

import numpy as np

from ingest.monitors.readings import (
    ReadingCollector,
    parse_device_number,
    parse_iso_time,
)
from ingest.monitors.units import convert_value
from ingest.monitors.zoll.clock import MonitorClock
from ingest.monitors.zoll.schema import CuffTrend, Trend, TrendParameter, TrendReport
from ingest.schema.signals import PRESSURE_SIGNALS

# Some files have only numeric codes. These are the pairs seen in a file that has both forms.
_UNITS_BY_CODE = {"0": "", "2": "mmHg", "5": "%", "10": "/min", "11": "/min"}


def add_trend(trend: Trend, time: np.datetime64, readings: ReadingCollector) -> None:
    """Add the valid values of `trend` at `time` to `readings`, except the cuff's."""
    parameters = {
        "heart_rate": trend.hr,
        "spo2": trend.spo2,
        "resp_rate": trend.resp,
        "etco2": trend.etco2,
    }
    for signal, parameter in parameters.items():
        if (value := _read_value(signal, parameter, readings)) is None:
            continue
        if _is_suspect(parameter):
            readings.add_flagged(signal, time)
        else:
            readings.add(signal, time, value)


def add_cuff_readings(
    reports: list[TrendReport], clock: MonitorClock, readings: ReadingCollector
) -> None:
    """Add each cuff reading once. Every report repeats the last one, with its own `Time`."""
    is_suspect_by_reading: dict[tuple[np.datetime64, tuple[float | None, ...]], bool] = {}
    previous = None
    for index in np.argsort(clock.report_times, kind="stable").tolist():
        cuff = reports[index].trend.nibp
        parts = (cuff.sys, cuff.dia, cuff.map)
        pressures = tuple(
            _read_value(signal, part, readings, cuff.chan_state)
            for signal, part in zip(PRESSURE_SIGNALS, parts, strict=True)
        )
        if all(value is None for value in pressures):
            continue
        if not isinstance(cuff.time, str) or (cuff.time, pressures) != previous:
            time = _get_cuff_time(cuff, index, clock)
        previous = cuff.time, pressures
        is_suspect = any(map(_is_suspect, (cuff, *parts)))
        is_suspect_by_reading[time, pressures] = is_suspect or is_suspect_by_reading.get(
            (time, pressures), False
        )
    for (time, pressures), is_suspect in is_suspect_by_reading.items():
        if is_suspect:
            readings.add_flagged("sbp", time)
        else:
            readings.add_cuff(time, pressures)


def _get_cuff_time(cuff: CuffTrend, report_index: int, clock: MonitorClock) -> np.datetime64:
    """Return the time of a cuff reading that first appears in the report at `report_index`."""
    report_time: np.datetime64 = clock.report_times[report_index]
    if not isinstance(cuff.time, str):
        return report_time
    # The clock may have changed between the previous report, the reading and this report.
    offsets = clock.report_offsets[[report_index, max(report_index - 1, 0)]]
    candidates = parse_iso_time(cuff.time) + offsets
    nearest: np.datetime64 = candidates[np.abs(candidates - report_time).argmin()]
    return nearest


def _is_suspect(node: CuffTrend | TrendParameter) -> bool:
    return str(node.is_suspect or "").strip().lower() not in ("", "false", "0", "no")


def _read_value(
    signal: str, parameter: TrendParameter, readings: ReadingCollector, parent_state: int | str = 0
) -> float | None:
    """Return the value in the unit of `signal`, or None if it is invalid or cannot be converted."""
    data = parameter.trend_data
    if data.data_state is not None:
        is_valid = data.data_state.strip().lower() == "valid"
    else:  # An unmonitored channel can have `DataStatus` 0, but has `ChanState` 1.
        is_valid = data.data_status == 0 and "1" not in map(
            str, (parameter.chan_state, parent_state)
        )
    if not is_valid:
        return None
    unit, code = data.val.unit, data.val.unit_code
    if not unit and code is not None:
        unit = _UNITS_BY_CODE.get(str(code), f"@Units {code}")
    # Only pressures have a choice of units.
    is_pressure = signal in (*PRESSURE_SIGNALS, "etco2")
    value = convert_value(signal, parse_device_number(data.val.text), unit if is_pressure else "")
    if value is None:
        name = "Nibp" if signal in PRESSURE_SIGNALS else "Etco2"
        readings.add_unrecognized_name(f"{name} ({unit})")
    return value
