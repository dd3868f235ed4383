"""Episodes for the handover tests. Minute 0 is 10:00 on 2026-03-14, at UTC+2."""

from dataclasses import replace

from app.handover.text import Handover
from ingest.cases.case import Case
from ingest.cases.events import (
    Answered,
    DestinationDecided,
    DriveTimesSet,
    ExaminationStarted,
    GlucoseMeasured,
    ReadingsTyped,
    RecordingAttached,
    TreatmentGiven,
)
from ingest.schema.catalogue import FIELDS
from models.bundle import load_bundle
from models.triage.protocol import load_protocol
from models.triage.result import compute_triage
from tests.ingest.cases.builders import get_time_at_minute as at
from tests.ingest.cases.builders import make_recording, make_twelve_lead

NORMAL = dict.fromkeys(
    ("consciousness", "face", "arm_left", "arm_right", "leg_left", "leg_right", "gaze", "commands",
     "language", "dysarthria"), 0,
) | dict.fromkeys(("unaware_of_weakness", "unaware_of_arm"), False)  # fmt: skip
NO_POSTERIOR_SIGNS = dict.fromkeys(("vertigo", "diplopia", "dysphagia", "gait_ataxia"), False)
LEFT_HEMISPHERE = NORMAL | {
    "face": 2, "arm_right": 4, "leg_right": 3, "gaze": 2, "commands": 2, "language": 2,
}  # fmt: skip
WOMAN = {
    "age": 72, "sex": "female", "prior_mrs": 0, "anticoagulant": False, "last_known_well": at(-46),
}  # fmt: skip


def build_handover(case, *, with_model=False, unit_name=""):
    state, bundle = case.get_state(), load_bundle("triage") if with_model else None
    result = compute_triage(
        state.observe(), bundle, load_protocol(), state.drive_minutes, decision=state.decision
    )
    return Handover(result, state, case.fictional, unit_name)


def make_episode(findings, *later_events, pressure=(152, 84), glucose=110, **history):
    """Return a case with vitals at 10:02 and an examination at 10:05. None leaves a field out."""
    answers = {name: value for name, value in (WOMAN | history).items() if value is not None}
    return Case(
        [
            Answered(answers | {"on_scene_at": at(0)}, at=at(0)),
            ReadingsTyped(dict(zip(("sbp", "dbp"), pressure, strict=True)), at=at(2)),
            GlucoseMeasured({"glucose_mg_dl": glucose}, at=at(2)),
            Answered(findings, at=at(5)),
            *later_events,
        ]
    )


def list_transport_events(minute, kind="thrombectomy_centre"):
    return [
        DriveTimesSet({"scene_to_centre": 25, "scene_to_local": 10}, at=at(minute)),
        DestinationDecided(kind, "Hospital del Río", at=at(minute)),
    ]


def make_typical_case(**history):
    return make_episode(LEFT_HEMISPHERE, *list_transport_events(10), **history)


def make_improving_case():
    return make_episode(
        LEFT_HEMISPHERE,
        ExaminationStarted(NORMAL | NO_POSTERIOR_SIGNS | {"face": 1}, at=at(11)),
        *list_transport_events(12),
    )


def make_hypoglycemic_case(*later_events):
    return make_episode(
        LEFT_HEMISPHERE,
        TreatmentGiven("glucose_given_at", at=at(6)),
        GlucoseMeasured({"glucose_mg_dl": 130}, at=at(11)),
        *later_events,
        glucose=42,
    )


def make_hemorrhage_case():
    return make_episode(
        NORMAL | {"consciousness": 1, "arm_left": 4, "leg_left": 4, "face": 2, "gaze": 1},
        TreatmentGiven("antihypertensive_at", at=at(8)),
        ReadingsTyped({"sbp": 165, "dbp": 95}, at=at(18)),
        *list_transport_events(19, "stroke_unit"),
        pressure=(228, 136),
        sex="male",
        headache=True,
        vomiting=True,
        anticoagulant=True,
        anticoagulant_drug="apixaban",
        anticoagulant_last_dose=at(-120),
    )


def make_basilar_case():
    signs = {"consciousness": 2, "dysarthria": 2, "vertigo": True, "diplopia": True}
    return make_episode(NORMAL | signs, anticoagulant=None, sex="male")


def make_comatose_case():
    findings = {"consciousness": 3, "language": 3, "gcs_eye": 1, "gcs_verbal": 1, "gcs_motor": 3}
    return make_episode(
        findings, pressure=(228, 110), glucose=480, last_known_well=None, found_at=at(-15)
    )


def make_crowded_case():
    """Return a case with five examinations, a monitor, a 12-lead and every history answer."""
    recording = make_recording(
        sbp={0: 204, 5: 226, 12: 198, 20: 176, 28: 168},
        dbp={0: 108, 5: 124, 12: 104, 20: 96, 28: 90},
        heart_rate={0: 104, 6: 98, 15: 126, 28: 131},
        spo2={0: 97, 10: 95, 28: 91},
    )
    ecg = make_twelve_lead(3, measurements={"ecg_qrs": 92}, statements=("Atrial fibrillation",))
    flags = {
        name: index % 3 == 0
        for index, (name, field) in enumerate(FIELDS.items())
        if field.kind == "flag" and field.group in ("story", "neurologist")
    }
    history = flags | {
        "id": "CIPA-77", "notes": "<b>Núñez</b> & son\n" + "ñandú " * 150, "weight_kg": 68,
        "allergies": "<i>penicillin</i>", "witness_phone": "600 000 000", "temperature_c": 38.4,
        "anticoagulant": True, "anticoagulant_drug": "acenocoumarol", "on_waking": True,
        "anticoagulant_last_dose": at(-14 * 60), "last_known_well": at(-690), "found_at": at(-20),
    }  # fmt: skip
    return make_episode(
        LEFT_HEMISPHERE,
        TreatmentGiven("glucose_given_at", at=at(6)),
        GlucoseMeasured({"glucose_mg_dl": 130}, at=at(9)),
        ExaminationStarted(NORMAL | {"arm_right": 2, "leg_right": 1, "language": 1}, at=at(10)),
        TreatmentGiven("antihypertensive_at", at=at(11)),
        *list_transport_events(12),
        Answered({"departed_at": at(14), "pre_alert_at": at(13)}, at=at(14)),
        ExaminationStarted(LEFT_HEMISPHERE | NO_POSTERIOR_SIGNS, at=at(18)),
        TreatmentGiven("antihypertensive_at", at=at(21)),
        ExaminationStarted({"consciousness": 2}, at=at(24)),
        ExaminationStarted({"gcs_eye": 2, "gcs_verbal": 2, "gcs_motor": 4}, at=at(27)),
        RecordingAttached.from_recording(replace(recording, twelve_leads=(ecg,)), at=at(29)),
        glucose=48,
        **history,
    )


WAKE_UP_ANSWERS = {
    "id": "CIPA-77", "age": 74, "sex": "female", "prior_mrs": 0, "notes": "<b>Núñez</b> & son",
    "last_known_well": at(-690), "found_at": at(-20),
    "on_waking": True,
    "arm_right": 4, "leg_right": 3, "arm_left": 0, "leg_left": "untestable", "gaze": 2, "face": 2,
    "commands": 1, "language": 2, "anticoagulant": True, "seizure": False, "glucose_mmol_l": 5.5,
}  # fmt: skip


def make_wake_up_case(**changes):
    recording = make_recording(
        sbp={0: 158, 5: 152}, dbp={0: 88, 5: 84}, heart_rate={0: 104, 6: 98}, spo2={-20: 97}
    )
    ecg = make_twelve_lead(3, measurements={"ecg_qrs": 92}, statements=("Atrial fibrillation",))
    return Case(
        [
            RecordingAttached.from_recording(replace(recording, twelve_leads=(ecg,)), at=at(6)),
            Answered(WAKE_UP_ANSWERS | changes, at=at(7)),
            DriveTimesSet({"scene_to_centre": 25}, at=at(8)),
            DestinationDecided("thrombectomy_centre", "Hospital del Río", at=at(10)),
        ]
    )


def make_longest_case():
    """Return the case with the longest possible handover."""
    worst = {name: max(field.levels) for name, field in FIELDS.items() if field.kind == "level"}
    flags = {name: True for name, field in FIELDS.items() if field.kind == "flag"}
    case = make_wake_up_case(
        **worst, **flags, notes="ñandú " * 2000, id="9" * 500, glucose_mmol_l=2.0
    )
    case.add_event(
        DestinationDecided("stroke_unit", "Hóspital " * 100, "because " * 200, at=at(40))
    )
    return case
