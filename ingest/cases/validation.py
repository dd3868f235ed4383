"""Validation of imported events, before they are displayed, stored or used for training."""

from collections.abc import Mapping
from datetime import datetime

from ingest.cases import events
from ingest.cases.stored_text import validate_text
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.recording import Recording
from ingest.schema.catalogue import EXAMINATION_FIELDS, FIELDS, GLUCOSE_FIELDS, TREATMENT_FIELDS
from ingest.schema.field import UNTESTABLE, Field
from ingest.schema.signals import SIGNALS

_YEARS = range(1971, 3000)  # The years that Windows can convert to a timestamp.
_MONITOR_YEARS = range(1900, 3000)
_MAX_SHIFT_SECONDS = 100 * 366 * 86_400
_MAX_DRIVE_MINUTES = 1440
_MAX_DOSE_SHIFT_MINUTES = 366 * 1440


def validate_event(event: events.CaseEvent) -> None:
    """Raise `InputError` if `event` has an invalid value; a malformed one raises other errors."""
    _require_valid(event.at.year in _YEARS, "at")
    match event:
        case events.ResultShown():
            for text in event.result.list_texts():
                validate_text(text)
        case events.Answered():
            _validate_values(event.values, FIELDS)
            _validate_values(event.from_notes or {}, FIELDS)
            for name in ("examination_number", "glucose_number"):
                _require_valid(getattr(event, name) is None or getattr(event, name) >= 1, name)
        case events.ExaminationStarted():
            _validate_values(event.values, {name: FIELDS[name] for name in EXAMINATION_FIELDS})
        case events.GlucoseMeasured():
            _validate_values(event.values, {name: FIELDS[name] for name in GLUCOSE_FIELDS})
        case events.TreatmentGiven():
            _require_valid(event.name in TREATMENT_FIELDS, event.name)
        case events.DoseCorrected():
            _require_valid(event.name in TREATMENT_FIELDS, event.name)
            _require_valid(
                abs(event.shift_minutes or 0) <= _MAX_DOSE_SHIFT_MINUTES, "shift_minutes"
            )
        case events.ReadingsTyped():
            _validate_values(event.values, SIGNALS)
        case events.ReadingExcluded():
            _require_valid(event.time.year in _MONITOR_YEARS, "time")
        case events.OutcomeRecorded():
            _validate_values({"diagnosis": event.diagnosis}, FIELDS)
        case events.RecordingAttached() | events.RecordingExtended() | events.TwelveLeadAttached():
            _require_valid(abs(event.shift) < _MAX_SHIFT_SECONDS, "shift")
            Recording.from_bytes(event.data)
        case events.DriveTimesSet():
            for name, minutes in event.minutes.items():
                _require_valid(0 <= minutes <= _MAX_DRIVE_MINUTES, name)


def _validate_values(values: Mapping[str, object], fields: Mapping[str, Field]) -> None:
    for name, value in values.items():
        _require_valid(
            name in fields and (value is None or _is_valid_value(fields[name], value)), name
        )


def _is_valid_value(field: Field, value: object) -> bool:
    match field.kind:
        case "text":
            return isinstance(value, str)
        case "time":
            return isinstance(value, datetime) and value.year in _YEARS
        case "flag":
            return isinstance(value, bool)
        case "number":
            low, high = field.bounds
            return isinstance(value, int | float) and low <= value <= high
        case _:
            return value in [*field.levels] or (field.may_be_untestable and value == UNTESTABLE)


def _require_valid(is_valid: bool, name: str) -> None:
    if not is_valid:
        raise InputError(Message("{name} has a value that it cannot have", name=name[:40]))
