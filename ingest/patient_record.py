"""Reads what a record system knows about a patient: a form, or FHIR R4 JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Annotated

import msgspec

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import read_text, strip_invisible_characters
from ingest.forms import parse_form, read_form
from ingest.schema.field import FieldValue, MinimumAge

_IGNORED_FIELDS = ("assessed_at", "diagnosis")
_VOID_STATUSES = ("cancelled", "entered-in-error")
_MAX_NAME_LENGTH = 80
_BIRTH_DATE = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?")


@dataclass(frozen=True)
class PatientRecord:
    """Form `values` by field name. `name` and `warnings` are displayed, and never stored."""

    values: dict[str, FieldValue]
    name: str = ""
    warnings: tuple[str, ...] = ()


class _Identifier(msgspec.Struct):
    value: Annotated[str, msgspec.Meta(max_length=200)] = ""
    use: str = ""


class _HumanName(msgspec.Struct):
    text: str = ""
    family: str = ""
    given: list[str] = []
    use: str = ""


class _Reference(msgspec.Struct):
    reference: str = ""
    display: str = ""
    identifier: _Identifier | None = None


class _Patient(msgspec.Struct, rename="camel"):
    id: str = ""
    identifier: list[_Identifier] = []
    name: list[_HumanName] = []
    gender: str = ""
    birth_date: str = ""


class _Encounter(msgspec.Struct):
    status: str = ""
    subject: _Reference = msgspec.field(default_factory=_Reference)


def read_patient_record(path: Path, today: date) -> PatientRecord:
    """Return the form, or FHIR Patient, Encounter or Bundle, at `path`, with the age on `today`.

    Raises `InputError` if the file is invalid, describes several patients or fills in no field.
    """
    resource = _load_fhir_resource(path)
    try:
        record = _parse_fhir(resource, today) if resource else _read_form_record(path)
    except (msgspec.ValidationError, RecursionError) as error:
        cause = Message("is not valid FHIR: {reason}", reason=str(error)[:120])
        raise InputError(cause, path) from None
    except InputError as error:
        raise (error if error.source else error.with_location(path)) from None
    if not record.values:
        raise InputError(Message("holds no patient ID, age, sex or other field"), path)
    return record


def _load_fhir_resource(path: Path) -> dict[str, object] | None:
    if path.suffix.lower() != ".json":
        return None
    try:
        document = json.loads(read_text(path))
    except ValueError, RecursionError:
        return None  # The form reader reports the cause.
    return document if isinstance(document, dict) and "resourceType" in document else None


def _read_form_record(path: Path) -> PatientRecord:
    warnings: list[str] = []
    features: dict[str, float] = {}
    values = {
        name: value.astimezone() if isinstance(value, datetime) else value
        for name, value in read_form(path, warnings, features).items()
        if name not in _IGNORED_FIELDS
    }
    if isinstance(age := values.get("age"), MinimumAge):
        values["age"] = int(age)  # A case stores only built-in types.
    if features:
        warnings.append(Message("Its vital signs have no time, and are not imported."))
    return PatientRecord(values, warnings=tuple(warnings))


def _iter_resources(resource: object) -> Iterator[dict[str, object]]:
    """Yield `resource`, the resources that it contains, and those of its bundle entries."""
    fields = msgspec.convert(resource, dict[str, object])
    yield fields
    for contained in msgspec.convert(fields.get("contained", []), list[object]):
        yield from _iter_resources(contained)
    if fields.get("resourceType") == "Bundle":
        for entry in msgspec.convert(fields.get("entry", []), list[dict[str, object]]):
            yield from _iter_resources(entry.get("resource", {}))


def _parse_fhir(root: dict[str, object], today: date) -> PatientRecord:
    resources = [(each.get("resourceType"), each) for each in _iter_resources(root)]
    patients = [msgspec.convert(each, _Patient) for kind, each in resources if kind == "Patient"]
    encounters = [
        msgspec.convert(each, _Encounter) for kind, each in resources if kind == "Encounter"
    ]
    subjects = [each.subject for each in encounters if each.status not in _VOID_STATUSES]
    if encounters and not subjects:
        raise InputError(Message("the encounter was cancelled or entered in error"))
    patients = patients or [
        _Patient(identifier=[subject.identifier], name=[_HumanName(subject.display)])
        for subject in subjects
        if subject.identifier
    ]
    if not patients:
        raise InputError(Message("holds no FHIR Patient, and no Encounter with subject.identifier"))
    patient = patients[0]
    if any(other != patient for other in patients) or any(
        _refers_to_another_patient(subject, patient) for subject in subjects
    ):
        raise InputError(Message("describes more than one patient"))
    return _convert_patient(patient, today)


def _refers_to_another_patient(subject: _Reference, patient: _Patient) -> bool:
    match = re.search(r"(?:Patient/|^#)([^/]+)", subject.reference)
    if match and patient.id:
        return match[1] != patient.id
    known_values = [identifier.value for identifier in patient.identifier]
    return bool(
        known_values and subject.identifier and subject.identifier.value not in known_values
    )


def _convert_patient(patient: _Patient, today: date) -> PatientRecord:
    identifiers = [each for each in patient.identifier if each.value and each.use != "old"]
    identifiers.sort(key=lambda each: (each.use != "official", each.use != "usual"))
    age = _compute_age(patient.birth_date, today) if patient.birth_date else None
    gender = patient.gender.strip().lower()
    answers = {
        "id": identifiers[0].value if identifiers else None,
        "age": age,
        "sex": gender if gender in ("female", "male") else None,
    }
    names = (
        each.text or " ".join([*each.given, each.family])
        for each in patient.name
        if each.use != "old"
    )
    warnings = []
    if patient.birth_date and age is None:
        warnings.append(Message("The date of birth is incomplete, so the age is not filled in."))
    name = " ".join(strip_invisible_characters(next(names, "")).split())[:_MAX_NAME_LENGTH]
    return PatientRecord(dict(parse_form(answers)), name, tuple(warnings))


def _compute_age(birth_date: str, today: date) -> int | None:
    """Return the completed years on `today`, or None if a partial `birth_date` allows two."""
    try:
        if not (match := _BIRTH_DATE.fullmatch(birth_date)):
            raise ValueError(birth_date)
        parts = tuple(int(part) for part in match.groups() if part)
        date(*(*parts, 1, 1)[:3])
    except ValueError:
        raise InputError(Message("birthDate must be a date such as 1950-03-27")) from None
    birthday, current = parts[1:], (today.month, today.day)[: len(parts) - 1]
    if len(birthday) < 2 and birthday == current:
        return None
    return today.year - parts[0] - (current < birthday)
