"""Parses the `Value` elements of a LIFEPAK event, and maps their type names to signals."""

import re
from functools import lru_cache
from typing import NamedTuple

from ingest.monitors.lifepak.xml import XmlElement
from ingest.monitors.measurements import parse_st_signal_name
from ingest.monitors.readings import parse_device_number
from ingest.monitors.units import convert_value
from ingest.schema.signals import PRESSURE_SIGNALS, SIGNALS, ST_LEVELS

OTHER_VALUE_BIT = 1 << len(SIGNALS)

_SIGNAL_BITS = {signal: 1 << index for index, signal in enumerate(SIGNALS)}
_SIGNALS = {
    "VitalsHeartRate": "heart_rate",
    "VitalsSPO2Saturation": "spo2",
    "VitalsNIBPSystolic": "sbp",
    "VitalsNIBPDiastolic": "dbp",
    "VitalsNIBPMean": "map",
    "VitalsRespRate": "resp_rate",
    "VitalsCO2": "etco2",
}
_UNUSED = re.compile(r"Vitals(?:(?:SPO2|NIBP)PulseRate|SpCO|SpMet|FICO2|IP\d\w+)")
_DEVICE_STATUS = re.compile(
    r"(?:Shared|Defib|Impedance|LeadChange|Gain|Annotation|AutomaticallyCreated|VitalsPaddles"
    r"|VitalsPulseRateMode|VitalsAmbientPressure|PatientAlarm|DataTransfer|ReplaceBattery).*"
    r"|.*Status|"
)
_UNSPECIFIED_UNITS = ("unspecified", "unknown", "none")


class EventValue(NamedTuple):
    """One value of an event. `name`, `number` and `unit` are as the export gives them.

    `signal` is None for any other value, and `signal_bit` is then `OTHER_VALUE_BIT`. `reading` is
    `number` in the signal's unit, or None if there is no signal or `unit` cannot be converted.
    """

    name: str
    number: float
    unit: str
    signal: str | None
    signal_bit: int
    reading: float | None
    is_valid: bool = True


def read_event_values(event: XmlElement) -> tuple[EventValue, ...]:
    """Return the filled values of `event` that describe the patient."""
    values, invalid_prefixes = [], []
    for element in event.iter("{*}Value"):
        name = element.get("Type", "")
        if not _is_device_status(name):
            if (text := element.text) and not text.isspace():
                values.append(_parse_value(name, text, element.get("Units") or element.get("Unit")))
        # A status covers every name with its prefix: `VitalsNIBPStatus` covers three pressures.
        elif name.endswith("Status") and parse_device_number(element.text) != 0:
            invalid_prefixes.append(name.removesuffix("Status"))
    if not invalid_prefixes:
        return tuple(values)
    prefixes = tuple(prefix for prefix in invalid_prefixes if prefix.removeprefix("Vitals"))
    return tuple(
        value._replace(is_valid=False) if value.name.startswith(prefixes) else value
        for value in values
    )


def is_known_name(name: str) -> bool:
    """Return whether the value type `name` is a signal or is deliberately ignored."""
    return bool(_parse_signal_name(name) or _is_device_status(name) or _UNUSED.fullmatch(name))


@lru_cache(maxsize=1024)
def _parse_signal_name(name: str) -> str | None:
    return _SIGNALS.get(name) or parse_st_signal_name(name)


@lru_cache(maxsize=1024)
def _is_device_status(name: str) -> bool:
    """Return whether the value type `name` is a device setting or state, not patient data."""
    return _DEVICE_STATUS.fullmatch(name) is not None


@lru_cache(maxsize=1024)  # Vitals are whole numbers in narrow ranges, so few are distinct.
def _parse_value(name: str, text: str, unit: str | None) -> EventValue:
    number, signal = parse_device_number(text), _parse_signal_name(name)
    if unit is None or unit.lower() in _UNSPECIFIED_UNITS:
        unit = ""
    if signal is None:
        return EventValue(name, number, unit, None, OTHER_VALUE_BIT, None)
    reading = _convert_to_signal_unit(signal, number, unit)
    return EventValue(name, number, unit, signal, _SIGNAL_BITS[signal], reading)


def _convert_to_signal_unit(signal: str, number: float, unit: str) -> float | None:
    """Only pressures and ST levels have a choice of units; ST defaults to millimetres."""
    if signal in (*PRESSURE_SIGNALS, "etco2"):
        return convert_value(signal, number, unit)
    converted = convert_value(signal, number, unit) if signal in ST_LEVELS else None
    return number if converted is None else converted
