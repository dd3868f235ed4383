"""Builds the FHIR R4 data types and the common elements of the handover's resources. No Qt."""

import uuid
from datetime import datetime
from typing import Any, Final

from app.formatting import format_level, format_unit
from app.i18n import localise
from ingest.schema.field import UNTESTABLE, Field, FieldValue

type JsonObject = dict[str, Any]

ICTUS_CODE_SYSTEM: Final = "urn:uuid:6f1f2a0c-3b0e-4c59-9d57-1c7b5e0a9a41"
LOINC_SYSTEM, _UCUM_SYSTEM = "http://loinc.org", "http://unitsofmeasure.org"
HL7_SYSTEM_PREFIX = "http://terminology.hl7.org/CodeSystem/"
_VITAL_SIGNS_PROFILE = "http://hl7.org/fhir/StructureDefinition/vitalsigns"


def build_entry(resource: JsonObject) -> JsonObject:
    """Return the bundle entry of `resource`, with a new random ID."""
    resource_id = str(uuid.uuid4())
    header = {"resourceType": resource["resourceType"], "id": resource_id}
    return {"fullUrl": f"urn:uuid:{resource_id}", "resource": header | resource}


def format_instant(time: datetime, assessed_at: datetime) -> str:
    """Return `time` as a FHIR instant. A naive time gets the UTC offset of `assessed_at`."""
    if time.tzinfo is None:
        local = assessed_at if assessed_at.utcoffset() else assessed_at.astimezone()
        time = time.replace(tzinfo=local.tzinfo)
    return time.isoformat(timespec="seconds")


def build_concept(system: str, code: str, text: str = "") -> JsonObject:
    """Return the CodeableConcept of `code` in `system`, with the translated `text`."""
    concept: JsonObject = {"coding": [{"system": system, "code": code}]}
    if text:
        concept["text"] = localise(text)
    return concept


def build_field_code(field: Field) -> JsonObject:
    """Return the LOINC code of `field`, or else its name in `ICTUS_CODE_SYSTEM`."""
    return build_concept(
        LOINC_SYSTEM if field.loinc else ICTUS_CODE_SYSTEM, field.loinc or field.name, field.label
    )


def build_quantity(field: Field, value: float) -> JsonObject:
    """Return the `valueQuantity` element of `value`, in the unit of `field`."""
    quantity = {
        "value": round(value) if value == round(value) else value,
        "unit": format_unit(field.unit),
        "system": _UCUM_SYSTEM,
        "code": field.unit,
    }
    return {"valueQuantity": quantity}


def build_absent_reason(reason: str) -> JsonObject:
    """Return the `dataAbsentReason` element with the HL7 code `reason`."""
    return {"dataAbsentReason": build_concept(f"{HL7_SYSTEM_PREFIX}data-absent-reason", reason)}


def build_observation(category: str, code: JsonObject, instant: str) -> JsonObject:
    """Return an Observation of `code` at `instant`, without its subject and value."""
    profile = {"meta": {"profile": [_VITAL_SIGNS_PROFILE]}} if category == "vital-signs" else {}
    return profile | {
        "resourceType": "Observation",
        "status": "final",
        "category": [build_concept(f"{HL7_SYSTEM_PREFIX}observation-category", category)],
        "code": code,
        "effectiveDateTime": instant,
    }


def build_value(field: Field, value: FieldValue, assessed_at: datetime) -> JsonObject:
    """Return the elements of an Observation that hold the answer `value` of `field`."""
    if isinstance(value, datetime):
        return {"valueDateTime": format_instant(value, assessed_at)}
    if isinstance(value, bool):
        return {"valueBoolean": value}
    if field.kind == "level" and value == UNTESTABLE:
        return build_absent_reason("not-performed")
    if isinstance(value, str):
        return {"valueString": value}
    if field.kind == "level":
        return {"valueInteger": int(value), "note": [{"text": format_level(field, value)}]}
    return build_quantity(field, value)
