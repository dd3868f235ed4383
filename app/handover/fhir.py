"""Builds the full record of an episode as a FHIR R4 collection bundle. No Qt.

LOINC codes come from the field catalogue. A field, scale, treatment or alert without one is coded
by its name in `ICTUS_CODE_SYSTEM`.
"""

from collections.abc import Iterator
from datetime import datetime

import msgspec
import numpy as np

from app.formatting import format_level, format_percent
from app.handover.examinations import (
    describe_findings,
    describe_invalid_examination,
    select_reported_scores,
)
from app.handover.fhir_elements import (
    HL7_SYSTEM_PREFIX,
    ICTUS_CODE_SYSTEM,
    LOINC_SYSTEM,
    JsonObject,
    build_absent_reason,
    build_concept,
    build_entry,
    build_field_code,
    build_observation,
    build_quantity,
    build_value,
    format_instant,
)
from app.handover.text import Handover, build_radio_text, describe_destination
from app.handover.vitals import list_pressures, select_reported_pressures
from app.i18n import localise, tr
from ingest.cases.pressure import align_diastolic_to_systolic
from ingest.core.times import from_wall_clock, to_utc, to_wall_clock
from ingest.features import Observation
from ingest.recording import TimeSeries
from ingest.schema.catalogue import FIELDS, MILESTONE_FIELDS
from ingest.schema.field import Field, FieldValue
from models.estimate import EVIDENCE_LABELS
from models.scales.score import ScaleScore
from models.triage.examinations import ExaminationResult
from models.triage.result import TriageResult

_PRESSURE_PANEL_CODE, _PULSE_OXIMETRY_CODE = "85354-9", "59408-5"
_VITAL_SIGNS = ("heart_rate", "spo2", "resp_rate")
_MAX_PRESSURE_COUNT = 200
_INTERPRETATION_CODES = {True: "POS", False: "NEG", None: "IND"}
# The head, cord and label groups belong to prognosis and outcome, which a handover never holds.
_HISTORY_FIELDS = (
    *(
        name
        for name, field in FIELDS.items()
        if field.group in ("patient", "times", "story", "neurologist", "milestones", "workflow")
        and name not in ("id", "sex", "assessed_at")
    ),
    "unstable",
)
_RECORDED_TOTALS = ("nihss", "gcs", "madrid_direct", "race")  # Exported as scales.


def build_fhir_bundle(handover: Handover) -> bytes:
    """Return `handover` as a FHIR bundle in UTF-8 JSON."""
    triage = handover.triage
    observation = triage.observation
    patient = build_entry(_build_patient(triage))
    resources = (
        *_iter_alert_flags(triage),
        *_iter_vital_signs(triage),
        *_iter_glucose_observations(observation),
        *_iter_history_observations(handover),
        *_iter_treatments(observation),
        *_iter_risk_assessments(triage),
        *_iter_transport_observations(handover),
        _build_communication(handover),
    )
    entries = [
        *(
            entry
            for item in triage.examinations
            for entry in _list_examination_entries(triage, item)
        ),
        *map(build_entry, resources),
    ]
    for entry in entries:
        entry["resource"]["subject"] = {"reference": patient["fullUrl"]}
    bundle: JsonObject = {
        "resourceType": "Bundle",
        "type": "collection",
        "timestamp": format_instant(observation.assessed_at, observation.assessed_at),
        "entry": [patient, *entries],
    }
    if handover.fictional:
        bundle["meta"] = {
            "security": [{"system": f"{HL7_SYSTEM_PREFIX}v3-ActReason", "code": "HTEST"}]
        }
    return msgspec.json.format(msgspec.json.encode(bundle), indent=1)


def _build_patient(triage: TriageResult) -> JsonObject:
    form = triage.observation.form
    patient_id = str(form.get("id", "")).strip()
    identifier = {"identifier": [{"value": patient_id}]} if patient_id else {}
    return {"resourceType": "Patient", "gender": form.get("sex", "unknown"), **identifier}


def _iter_vital_signs(triage: TriageResult) -> Iterator[JsonObject]:
    """Yield the latest pressures with any earlier extreme, and the latest of the other signs."""
    observation, readings = triage.observation, triage.observation.readings
    pressures = {
        "sbp": readings.get("sbp", TimeSeries()),
        "dbp": align_diastolic_to_systolic(readings),
    }
    times = np.union1d(*(series.times for series in pressures.values()))
    extremes = [
        to_wall_clock(item.time) for item in select_reported_pressures(list_pressures(observation))
    ]
    for time in sorted({*times[-_MAX_PRESSURE_COUNT:], *extremes}):
        instant = format_instant(from_wall_clock(time), observation.assessed_at)
        components = [
            _build_pressure_component(FIELDS[name], series, time)
            for name, series in pressures.items()
        ]
        panel = build_concept(LOINC_SYSTEM, _PRESSURE_PANEL_CODE, tr("Pressure"))
        yield build_observation("vital-signs", panel, instant) | {"component": components}
    for name in filter(observation.latest.__contains__, _VITAL_SIGNS):
        measured_at, value = observation.latest[name]
        code = build_field_code(FIELDS[name])
        if name == "spo2":
            code["coding"].append({"system": LOINC_SYSTEM, "code": _PULSE_OXIMETRY_CODE})
        instant = format_instant(measured_at, observation.assessed_at)
        yield build_observation("vital-signs", code, instant) | build_quantity(FIELDS[name], value)


def _build_pressure_component(field: Field, series: TimeSeries, time: np.datetime64) -> JsonObject:
    values = series.values[series.times == time].tolist()
    return {"code": build_field_code(field)} | (
        build_quantity(field, values[-1]) if values else build_absent_reason("unknown")
    )


def _build_answer(
    category: str, name: str, value: FieldValue, time: datetime, now: datetime
) -> JsonObject:
    """Return the Observation of the answer `value` of the field `name` at `time`."""
    code = build_field_code(FIELDS[name])
    answer = build_observation(category, code, format_instant(time, now))
    return answer | build_value(FIELDS[name], value, now)


def _iter_alert_flags(triage: TriageResult) -> Iterator[JsonObject]:
    for alert in triage.alerts:
        if alert.code != "model_disagrees":  # The RiskAssessment gives the model with its evidence.
            yield {
                "resourceType": "Flag",
                "status": "active",
                "category": [build_concept(ICTUS_CODE_SYSTEM, f"severity_{alert.severity}")],
                "code": build_concept(ICTUS_CODE_SYSTEM, f"alert_{alert.code}", alert.text),
            }


def _iter_glucose_observations(observation: Observation) -> Iterator[JsonObject]:
    for time, name, value in observation.glucose_readings:
        yield _build_answer("laboratory", name, value, time, observation.assessed_at)


def _iter_history_observations(handover: Handover) -> Iterator[JsonObject]:
    """Yield each history answer at the time of its entry, and each milestone at its own time."""
    form, now = handover.triage.observation.form, handover.triage.observation.assessed_at
    answered_at = handover.state.answered_at if handover.state else {}
    for name in _HISTORY_FIELDS:
        if not str(value := form.get(name, "")).strip():
            continue
        time = answered_at.get(name) or answered_at.get("notes", now)
        if name in MILESTONE_FIELDS and isinstance(value, datetime):
            time = value
        category = "vital-signs" if name in ("weight_kg", "temperature_c") else "survey"
        yield _build_answer(category, name, value, time, now)


def _iter_treatments(observation: Observation) -> Iterator[JsonObject]:
    for time, name in observation.treatments:
        yield {
            "resourceType": "MedicationAdministration",
            "status": "completed",
            "medicationCodeableConcept": build_field_code(FIELDS[name]),
            "effectiveDateTime": format_instant(time, observation.assessed_at),
        }


def _list_examination_entries(
    triage: TriageResult, examination: ExaminationResult
) -> list[JsonObject]:
    """Return the entry of `examination`, then those of its members: the answers and the scales."""
    if not examination.answers and len(triage.examinations) > 1:
        return []
    now = triage.observation.assessed_at
    answered_at = triage.observation.examinations[examination.number - 1].answered_at
    members = [
        _build_answer("exam", name, value, answered_at.get(name, examination.assessed_at), now)
        for name, value in examination.answers.items()
        if name not in _RECORDED_TOTALS
    ]
    scored_at = max((examination.assessed_at, *answered_at.values()), key=to_utc)
    notes = (
        []
        if examination.valid or not examination.answers
        else [describe_invalid_examination(examination)]
    )
    for name, score in select_reported_scores(triage, examination).items():
        scale = _build_scale_observation(name, score, format_instant(scored_at, now))
        if notes:  # A verdict on a hypoglycemic examination would mislead.
            scale.pop("interpretation", None)
            scale["note"] = [{"text": notes[0]}]
        members.append(scale)
    if examination.valid and examination is triage.routing_examination:
        notes.append(tr("The destination advice uses this examination."))
    entries = [*map(build_entry, members)]
    label = tr("Examination {number}", number=examination.number)
    code = build_concept(ICTUS_CODE_SYSTEM, "examination", label)
    group = build_observation("exam", code, format_instant(examination.assessed_at, now)) | {
        "valueString": describe_findings(examination.answers),
        "hasMember": [{"reference": entry["fullUrl"]} for entry in entries],
    }
    if notes:
        group["note"] = [{"text": note} for note in notes]
    return [build_entry(group), *entries]


def _build_scale_observation(name: str, score: ScaleScore, instant: str) -> JsonObject:
    """Return the observation of `score`: a range, never a number, if items are unanswered."""
    code = (
        build_field_code(FIELDS[name])
        if name in FIELDS
        else build_concept(ICTUS_CODE_SYSTEM, name, score.label)
    )
    scale = build_observation("survey", code, instant)
    if score.min == score.max:
        scale["valueInteger"] = score.min
    else:
        low = {} if score.lower_bound is None else {"low": {"value": score.lower_bound}}
        scale["valueRange"] = low | {"high": {"value": score.max}}
    if score.cut_off is not None:
        verdict = build_concept(
            f"{HL7_SYSTEM_PREFIX}v3-ObservationInterpretation",
            _INTERPRETATION_CODES[score.positive],
        )
        scale["interpretation"] = [verdict]
    return scale


def _iter_risk_assessments(triage: TriageResult) -> Iterator[JsonObject]:
    estimate, model = triage.estimate, triage.model
    if model is None or estimate.probabilities is None:
        return
    notes = [EVIDENCE_LABELS[model.evidence], *estimate.warnings]
    if estimate.uncertain:
        notes.append(tr("The model is uncertain about this patient."))
    notes.append(tr("Ictus is not a certified medical device. The physician decides."))
    yield {
        "resourceType": "RiskAssessment",
        "status": "preliminary",
        "occurrenceDateTime": format_instant(
            triage.routing_examination.assessed_at, triage.observation.assessed_at
        ),
        "method": build_concept(
            ICTUS_CODE_SYSTEM, f"evidence_{model.evidence}", f"{model.name} {model.version}"
        ),
        "prediction": [
            _build_prediction(triage, diagnosis, probability)
            for diagnosis, probability in estimate.probabilities.items()
        ],
        "note": [{"text": localise(note)} for note in notes],
    }


def _build_prediction(triage: TriageResult, diagnosis: str, probability: float) -> JsonObject:
    """Return one prediction. R4 uses per cent; as on screen, it never rounds to 0 or 100."""
    outcome = build_concept(
        ICTUS_CODE_SYSTEM, diagnosis, format_level(FIELDS["diagnosis"], diagnosis)
    )
    prediction = {
        "outcome": outcome,
        "probabilityDecimal": min(max(round(100 * probability, 1), 0.1), 99.9),
    }
    if intervals := triage.estimate.intervals:
        low, high = map(format_percent, intervals[diagnosis])
        prediction["rationale"] = tr("Interval: {low} to {high}", low=low, high=high)
    return prediction


def _iter_transport_observations(handover: Handover) -> Iterator[JsonObject]:
    observation = handover.triage.observation
    now = observation.assessed_at
    if (decision := handover.decision) and decision.kind:
        code = build_concept(ICTUS_CODE_SYSTEM, "destination", tr("Destination"))
        destination = build_concept(
            ICTUS_CODE_SYSTEM, decision.kind, describe_destination(handover)
        )
        yield build_observation("survey", code, format_instant(decision.at, now)) | {
            "valueCodeableConcept": destination
        }
    elif handover.triage.destination.hospital:
        code = build_concept(ICTUS_CODE_SYSTEM, "proposed_destination", tr("Advised destination"))
        destination = build_concept(
            ICTUS_CODE_SYSTEM, handover.triage.destination.kind, describe_destination(handover)
        )
        yield build_observation("survey", code, format_instant(now, now)) | {
            "valueCodeableConcept": destination
        }
    arrival = handover.triage.clocks.expected_arrival
    if arrival and "arrived_at" not in observation.form:
        code = build_concept(ICTUS_CODE_SYSTEM, "expected_arrival", tr("Expected arrival"))
        yield build_observation("survey", code, format_instant(now, now)) | {
            "valueDateTime": format_instant(arrival, now)
        }


def _build_communication(handover: Handover) -> JsonObject:
    payload = [{"contentString": build_radio_text(handover)}]
    sender = {"sender": {"display": handover.unit_name}} if handover.unit_name.strip() else {}
    return {"resourceType": "Communication", "status": "preparation", "payload": payload} | sender
