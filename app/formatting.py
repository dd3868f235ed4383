"""Formats numbers, times, answers and triage results in the active language. No Qt."""

import math
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from app.i18n import get_decimal_separator, localise, tr
from ingest.cases.pressure import get_latest_pressure
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.times import compute_minutes_between, from_wall_clock, to_wall_clock
from ingest.schema.catalogue import FIELDS
from ingest.schema.field import UNTESTABLE, Field, FieldValue
from models.scales.unanswered_items import find_deciding_items, get_worded_field

if TYPE_CHECKING:
    from ingest.episode import GlucoseReading
    from models.triage.result import TriageResult

MIN_LOCAL_YEAR = 1971  # Windows cannot convert an earlier time to local time.
_MAX_OPEN_ITEMS = 4


def format_number(value: float, decimals: int | None = None) -> str:
    """Return `value` with `decimals` decimal places, or by default without trailing zeros."""
    format_spec = "g" if decimals is None else f".{decimals}f"
    return format(float(value), format_spec).replace(".", get_decimal_separator())


def format_percent_value(probability: float) -> str:
    """Return `probability` (0 to 1) in whole per cent without the sign: `<1`, 1 to 99, or `>99`."""
    percent = round(100 * probability)
    return {0: "<1", 100: ">99"}.get(percent, str(percent))


def format_percent(probability: float) -> str:
    """Return `probability` (0 to 1) in whole per cent, never rounded to 0 or 100."""
    return f"{format_percent_value(probability)}\N{NO-BREAK SPACE}%"


def format_uncertainty(interval: tuple[float, float] | None, *, uncertain: bool) -> str:
    """Return the probability `interval` in per cent, after a marker if `uncertain`."""
    parts = [tr("Uncertain")] if uncertain else []
    if interval:
        parts.append(
            tr("{low} to {high}", low=format_percent(interval[0]), high=format_percent(interval[1]))
        )
    return " · ".join(parts)


def format_unit(unit: str) -> str:
    """Return the display form of `unit`, a UCUM code of the field catalogue."""
    if unit == "a":
        return tr("years")
    return "°C" if unit == "Cel" else unit.replace("[", "").replace("]", "")


def format_duration(minutes: float) -> str:
    """Return `minutes`, rounded down, as in `1 h 42 min`; in days from 48 hours on."""
    hours, remaining_minutes = divmod(int(minutes), 60)
    if hours >= 48:
        return tr("{days} days", days=hours // 24)
    if hours and remaining_minutes:
        return f"{hours} h {remaining_minutes} min"
    return f"{hours} h" if hours else f"{remaining_minutes} min"


def format_drive_minutes(minutes: float, minutes_range: tuple[float, float] | None) -> str:
    """Return `minutes_range` rounded outward, as in `14–22 min`, or `minutes` without one."""
    if minutes_range is None:
        return format_duration(minutes)
    low, high = max(math.floor(minutes_range[0]), 1), max(math.ceil(minutes_range[1]), 1)
    return f"{low}–{high} min" if low < high else f"{high} min"


def format_timestamp(time: datetime) -> str:
    """Return the wall-clock date and time of `time`, as in `2026-03-14 10:05`."""
    return f"{from_wall_clock(to_wall_clock(time)):%Y-%m-%d %H:%M}"


def format_clock_time(time: datetime, now: datetime) -> str:
    """Return `time` in the local time zone, with its day unless that is the day of `now`."""
    local = time.astimezone()
    days_ago = (now.astimezone().date() - local.date()).days
    if days_ago == 1:
        return tr("yesterday {time}", time=f"{local:%H:%M}")
    if days_ago == -1:
        return tr("tomorrow {time}", time=f"{local:%H:%M}")
    return f"{local:%Y-%m-%d %H:%M}" if days_ago else f"{local:%H:%M}"


def format_time_with_age(time: datetime, now: datetime) -> str:
    """Return `time` and its age at `now`, as in `14:05, 20 min ago`."""
    minutes = compute_minutes_between(time, now)
    if minutes <= -1:
        return tr("{time}, in the future", time=format_clock_time(time, now))
    if minutes < 1:
        return tr("{time}, just now", time=format_clock_time(time, now))
    return tr("{time}, {age} ago", time=format_clock_time(time, now), age=format_duration(minutes))


def format_monitor_time(time: np.datetime64, now: datetime, *, with_age: bool = False) -> str:
    """Return the wall-clock `time` as translated text, with its age at `now` if `with_age`."""
    local = from_wall_clock(time)
    if local.year < MIN_LOCAL_YEAR:
        return local.isoformat(" ", "minutes")
    return format_time_with_age(local, now) if with_age else format_clock_time(local, now)


def list_answer_options(field: Field) -> list[tuple[FieldValue, str]]:
    """Return the (value, label) choices of `field`; empty if its value is typed."""
    if field.kind == "flag":
        return [(False, tr("No")), (True, tr("Yes"))]
    options: list[tuple[FieldValue, str]] = [
        (key, localise(text)) for key, text in field.levels.items()
    ]
    if field.name == "prior_mrs":  # Clinicians know the mRS grades by number.
        return [(level, f"{level} {text}") for level, text in options]
    return (
        [*options, (UNTESTABLE, _get_untestable_text(field))]
        if field.may_be_untestable
        else options
    )


def _get_untestable_text(field: Field) -> str:
    """Return the label of the untestable answer. For an NIHSS item it is the only valid reason."""
    if field.name == "dysarthria":
        return tr("Intubated or other barrier")
    return tr("Amputated or fused") if field.group == "nihss" else tr("Cannot test")


def format_level(field: Field, value: object) -> str:
    """Return the label of the choice `value` of `field`, or an empty string if there is none."""
    return next((text for option, text in list_answer_options(field) if option == value), "")


def format_answer(field: Field, value: FieldValue, at: datetime) -> str:
    """Return the `value` of `field` as text. A time includes its age at the time `at`."""
    if isinstance(value, datetime):
        return format_time_with_age(value, at)
    if field.kind == "number" and isinstance(value, str):  # Beyond a meter's range: LO or >600.
        return value if value.isalpha() else f"{value} {format_unit(field.unit)}"
    if field.kind == "number":
        return f"{format_number(float(value))} {format_unit(field.unit)}".strip()
    return dict(list_answer_options(field)).get(value, str(value))


def format_glucose(reading: GlucoseReading) -> str:
    """Return the value of `reading` with its unit, or a meter's `LO` or `HI`."""
    return format_answer(FIELDS[reading.field_name], reading.value, reading.time)


def format_destination_kind(kind: str | None) -> str:
    """Return the label of the destination `kind`, or an empty string if it is unknown."""
    from models.triage.destination import DESTINATION_LABELS  # Not needed by the form.

    return next((localise(label) for name, label in DESTINATION_LABELS.items() if name == kind), "")


def list_cautions(triage: TriageResult) -> list[str]:
    """Return the untranslated warnings of `triage`, after any about an impossible pressure."""
    warnings = list(triage.warnings)
    pressure = get_latest_pressure(triage.observation.readings)
    if pressure and pressure.is_impossible:
        text = Message(
            "Check the pressure, {value}: the diastolic must be lower.", value=pressure.text
        )
        return [text, *warnings]
    return warnings


def list_open_items(triage: TriageResult) -> list[Message]:
    """Return one line that names the items that the protocol's scale needs, if they are few."""
    if triage.destination.kind != "undecided":
        return []
    form = triage.observation.form
    scale = triage.protocol.scales[triage.protocol.scale.name]
    open_items = find_deciding_items(scale, triage.observation)
    names = [localise(get_worded_field(name, form).label) for name in open_items]
    if not 0 < len(names) <= _MAX_OPEN_ITEMS:
        return []
    return [Message("Still open: {items}", items=", ".join(names))]


def format_error(error: InputError | OSError) -> str:
    """Return the file name, the location and the cause of `error` on one line."""
    if isinstance(error, OSError):
        return error.strerror or str(error)
    parts = (error.source and Path(error.source).name, error.location, error.cause)
    return ": ".join(localise(part) for part in parts if isinstance(part, str) and part)
