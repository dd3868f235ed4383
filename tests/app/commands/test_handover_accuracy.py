"""Handover statements that must not mislead the receiving neurologist.

The expectations are model-labelled, from the rules in docs/reference/protocols.md.
"""

import json
import time
from datetime import datetime

import pytest

from app.cli import main
from app.handover.pdf import render_handover_pdf
from app.handover.text import build_radio_text
from app.handover.timeline import build_timeline
from app.i18n import set_language
from ingest.cases.case import Case
from ingest.cases.events import Answered, ExaminationStarted, ReadingsTyped
from ingest.patient_record import read_patient_record
from tests.app.commands.episodes import (
    BASE,
    HEMIPLEGIA,
    LEFT_MCA,
    MINOR,
    NORMAL,
    RIGHT_MCA,
    format_time,
)
from tests.app.commands.test_episodes import write_form_arguments
from tests.app.handover.episodes import at, build_handover, make_episode
from tests.app.handover.readers import extract_pdf_pages

LEFT_HEMIPLEGIA = NORMAL | {"arm_left": 4, "leg_left": 4}
NOW_LEFT = "Weakness now on the left, earlier on the right: check the side."


@pytest.fixture
def run_triage(capsys, tmp_path):
    def run_command(forms):
        assert main(["triage", *write_form_arguments(tmp_path, forms), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run_command


@pytest.fixture
def madrid_time_zone():
    if not hasattr(time, "tzset"):
        pytest.skip("needs time.tzset")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Europe/Madrid")
        time.tzset()
        yield
    time.tzset()


# fmt: off
@pytest.mark.parametrize(("forms", "code", "expected"), [
    ({0: BASE | LEFT_MCA, 10: LEFT_HEMIPLEGIA}, "worsened", NOW_LEFT),
    ({0: BASE | LEFT_MCA, 10: RIGHT_MCA, 20: RIGHT_MCA}, "worsened", NOW_LEFT),
    ({0: BASE | MINOR, 10: RIGHT_MCA}, "worsened", f"Worse: RACE from 1 to 9. {NOW_LEFT}"),
    ({0: BASE | RIGHT_MCA, 10: MINOR}, "worsened",
     "Weakness now on the right, earlier on the left: check the side."),
    ({0: BASE | HEMIPLEGIA, 10: NORMAL | {"language": 2}}, "worsened",
     "New deficit despite a lower RACE: Language."),
    ({0: BASE | HEMIPLEGIA, 10: NORMAL, 20: NORMAL | {"face": 1}}, "worsened",
     "New deficit despite a lower RACE: Face."),
    # Mutism masked the dysarthria.
    ({0: BASE | LEFT_MCA, 10: MINOR | {"dysarthria": 1}}, "improved",
     "Improved: RACE from 9 to 1."),
    ({0: BASE | MINOR | {"irregular_rhythm": 1}, 10: MINOR}, "irregular_rhythm",
     "Irregular rhythm on the monitor. Is it atrial fibrillation?"),
    # The ranges overlap, and the left limbs gain 2 + 2 NIHSS points.
    ({0: BASE | LEFT_MCA, 10: {"arm_left": 2, "leg_left": 2, "arm_right": 4}}, "worsened",
     "Worse: NIHSS up 4 points in the items examined again."),
    ({0: BASE | MINOR, 10: {"seizure": True}}, "seizure_at_onset",
     "Seizure, recorded after the first assessment."),
    ({0: BASE | MINOR | {"seizure": True}, 10: {"seizure": True}}, "seizure_at_onset",
     "Seizure at onset."),
    ({0: BASE | {"gcs_eye": 1, "gcs_verbal": "untestable", "gcs_motor": 3}}, "airway",
     "Coma: airway at risk."),
    ({0: BASE | {"gcs_eye": 2, "gcs_motor": 4}, 10: {"face": 1}}, "airway",
     "Coma: airway at risk."),
    ({0: BASE | {"gcs_eye": "untestable", "gcs_verbal": 1, "gcs_motor": 4}}, "airway",
     "Coma: airway at risk."),
    ({0: BASE | {"gcs_eye": 3, "gcs_verbal": "untestable", "gcs_motor": 5}}, "airway", None),
    ({0: BASE | {"gcs_verbal": 1, "gcs_motor": 5}}, "airway", None),
])
def test_alert_text(run_triage, forms, code, expected):
    texts = {item["code"]: item["text"] for item in run_triage(forms)["alerts"]}
    assert texts.get(code) == expected


@pytest.mark.parametrize(("forms", "expected", "unexpected"), [
    ({0: BASE | LEFT_MCA, 10: LEFT_HEMIPLEGIA}, NOW_LEFT, "mproved"),
    ({0: BASE | HEMIPLEGIA, 10: NORMAL | {"language": 2}}, "New deficit at 12:10", "mproved"),
    ({0: BASE | LEFT_MCA, 10: HEMIPLEGIA | {"gaze": None, "commands": None, "language": 3}},
     "RACE 9", "RACE at least"),
    ({0: BASE | MINOR | {"seizure": False}, 10: {"seizure": True}},
     "Seizure recorded after the first assessment.", "at onset"),
    ({0: BASE | MINOR | {"age": ">89"}, 10: MINOR}, "Woman aged 90 or over", "year-old"),
    ({0: BASE | MINOR | {"age": "90+", "sex": "male"}}, "Man aged 90 or over", "year-old"),
    ({0: BASE | MINOR | {"anticoagulant": False, "anticoagulant_last_dose": format_time(-4320)}},
     "No current anticoagulant; last dose 3 days ago at 12:00.", "conflict"),
])
def test_radio_text(run_triage, forms, expected, unexpected):
    result = run_triage(forms)
    assert expected in result["handover"]
    assert unexpected not in " ".join((result["handover"], *result["warnings"]))
# fmt: on


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("2027-03-28T01:50+01:00", "2027-03-28T03:10+02:00"),
        ("2027-03-28T01:50", "2027-03-28T03:10"),
        ("2027-10-31T02:50+02:00", "2027-10-31T02:10+01:00"),
    ],
)
@pytest.mark.usefixtures("madrid_time_zone")
def test_a_form_keeps_its_clock_time_across_daylight_saving(capsys, tmp_path, earlier, later):
    arguments = []
    forms = ({"assessed_at": earlier, "sbp": 200, "spo2": 90}, {"assessed_at": later, "sbp": 150})
    for index, form in enumerate(forms):
        path = tmp_path / f"form-{index}.json"
        path.write_text(json.dumps(form))
        arguments += ["--form", str(path)]
    assert main(["triage", *arguments, "--json"]) == 0
    text = json.loads(capsys.readouterr().out)["handover"]
    assert f"200 systolic at {earlier[11:16]}" in text
    assert f"SpO2 90% at {earlier[11:16]}" in text


@pytest.mark.usefixtures("madrid_time_zone")
def test_a_case_keeps_its_clock_times_across_daylight_saving():
    earlier, later = map(datetime.fromisoformat, ("2027-03-28T01:50+01", "2027-03-28T03:10+02"))
    events = [
        ReadingsTyped({"sbp": 200, "dbp": 100}, at=earlier),
        Answered(LEFT_MCA, at=earlier),
        ReadingsTyped({"sbp": 150, "dbp": 90}, at=later),
        ExaminationStarted(MINOR, at=later),
    ]
    handover = build_handover(Case(events))
    text = build_radio_text(handover)
    assert "200/100 at 01:50" in text
    assert "At 01:50: right hemiplegia" in text
    assert {f"{entry.time:%H:%M}" for entry in build_timeline(handover)} == {"01:50", "03:10"}


@pytest.mark.parametrize(("minute", "is_at_onset"), [(7, True), (25, False)])
def test_a_seizure_entered_late_in_a_case_is_not_at_onset(minute, is_at_onset):
    case = make_episode(MINOR, Answered({"seizure": True}, at=at(minute)))
    assert ("at onset" in build_radio_text(build_handover(case))) is is_at_onset


def test_an_imported_minimum_age_is_a_plain_integer(tmp_path):
    path = tmp_path / "form.json"
    path.write_text('{"age": "90+"}')
    assert type(read_patient_record(path, at(0).date()).values["age"]) is int


@pytest.mark.parametrize(
    ("language", "expected"),
    [("en", "An examination is timed before last known well"), ("es", "exploración anterior")],
)
@pytest.mark.usefixtures("qapp")
def test_the_pdf_warns_of_an_examination_before_last_known_well(language, expected):
    case = make_episode(MINOR, Answered({"last_known_well": at(20)}, at=at(30)))
    set_language(language)
    try:
        assert expected in extract_pdf_pages(render_handover_pdf(build_handover(case)))[0]
    finally:
        set_language("en")
