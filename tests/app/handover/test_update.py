import pytest

from app.handover.update import build_last_call_handover, build_update_text
from ingest.cases.events import (
    Answered,
    DestinationDecided,
    DriveTimesSet,
    ExaminationStarted,
    GlucoseMeasured,
    ReadingsTyped,
    TreatmentGiven,
)
from tests.app.handover.episodes import (
    NO_POSTERIOR_SIGNS,
    NORMAL,
    at,
    build_handover,
    make_typical_case,
)


def speak_update(*later_events, case=None, pre_alert_minute=10):
    case = case or make_typical_case()
    case.add_event(
        Answered({"pre_alert_at": at(pre_alert_minute), "departed_at": at(10)}, at=at(10))
    )
    for event in later_events:
        case.add_event(event)
    current = build_handover(case)
    text = build_update_text(build_last_call_handover(case, current, None), current)
    return text.removeprefix("Update on the 72-year-old woman. ")


def test_there_is_no_update_before_a_pre_alert():
    case = make_typical_case()
    assert build_last_call_handover(case, build_handover(case), None) is None


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (Answered({"notes": "On the way"}, at=at(30)), ""),
        (ReadingsTyped({"sbp": 158, "dbp": 88}, at=at(15)), ""),
        (ReadingsTyped({"sbp": 178, "dbp": 95}, at=at(15)), "Pressure 178/95."),
        (
            ReadingsTyped({"sbp": 224, "dbp": 110}, at=at(15)),
            "Madrid-DIRECT 0, negative (pressure deducts 4). Severe hypertension: 224/110. "
            "The protocol advises: nearest stroke unit.",
        ),
        (ReadingsTyped({"spo2": 88}, at=at(15)), "SpO2 88%."),
        (GlucoseMeasured({"glucose_mg_dl": 140}, at=at(15)), "Glucose 140 mg/dL."),
        (
            TreatmentGiven("anticonvulsant_at", at=at(15)),
            "Treatment given: anticonvulsant at 10:15.",
        ),
        (
            Answered({"recent_surgery": True, "vomiting": True}, at=at(15)),
            "Vomiting, recent surgery.",
        ),
        (
            Answered({"anticoagulant": True, "anticoagulant_drug": "edoxaban"}, at=at(15)),
            "Anticoagulated with edoxaban, last dose unknown.",
        ),
        (
            Answered({"last_known_well": at(-90)}, at=at(15)),
            "72-year-old woman, last seen well at 08:30.",
        ),
        (DriveTimesSet({"scene_to_centre": 27}, at=at(15)), ""),
        (DriveTimesSet({"scene_to_centre": 40}, at=at(15)), "Expected arrival at 10:50."),
        (
            DestinationDecided("stroke_unit", "Hospital B", at=at(15)),
            "Destination: Hospital B, stroke unit. "
            "Expected arrival at 10:20. The protocol advises: thrombectomy centre.",
        ),
        (
            ExaminationStarted(NORMAL | NO_POSTERIOR_SIGNS, at=at(15)),
            "Improved at 10:15: deficit resolved. Madrid-DIRECT 0, negative; RACE 0.",
        ),
        (
            Answered({"gaze": 0}, at=at(15)),
            "Examination at 10:05, amended: right hemiplegia and severe aphasia; "
            "Madrid-DIRECT 3, positive; RACE 8.",
        ),
    ],
)
def test_the_update_gives_only_what_changed(event, expected):
    assert speak_update(event) == expected


def test_a_new_critical_alert_leads_the_update():
    text = speak_update(ExaminationStarted({"consciousness": 3}, at=at(15)))
    assert text.startswith("Airway at risk.")
    assert "10:15: coma; rest not examined again" in text


def test_a_peak_between_two_ordinary_pressures_is_in_the_update():
    text = speak_update(
        ReadingsTyped({"sbp": 230, "dbp": 120}, at=at(14)),
        ReadingsTyped({"sbp": 155, "dbp": 85}, at=at(20)),
    )
    assert text == "Severe hypertension: 230/120 at 10:14, now 155/85."


def test_a_withdrawn_alert_is_in_the_update():
    text = speak_update(
        Answered({"unstable": False}, at=at(15)), case=make_typical_case(unstable=True)
    )
    assert text.startswith("Alert withdrawn: unstable patient.")


def test_a_pre_alert_moved_earlier_includes_what_was_entered_since():
    assert "Right hemiplegia" in speak_update(pre_alert_minute=3)


@pytest.mark.parametrize(
    ("corrected_time", "expected"),
    [(at(7), "Treatment given: anticonvulsant at 10:07."), (None, "No treatment given.")],
)
def test_a_corrected_dose_is_not_another_dose(corrected_time, expected):
    case = make_typical_case(anticonvulsant_at=at(0))
    correction = Answered({"anticonvulsant_at": corrected_time}, at=at(15))
    assert speak_update(correction, case=case) == f"Correction. {expected}"
