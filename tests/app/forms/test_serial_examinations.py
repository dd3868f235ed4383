"""Episodes entered by taps, with mis-taps. Totals are calculated from the scales' items."""

from datetime import timedelta

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from app.forms.exam_answers import compute_unchanged_answers
from app.widgets.dialog import list_open_dialogs
from ingest.cases.events import Answered, DestinationDecided, ExaminationStarted
from tests.app.forms.test_form_tabs import get_form, tap_answer
from tests.app.support.interaction import collect_text, find_button, tap_buttons

NO_WEAKNESS = dict.fromkeys(("arm_left", "arm_right", "leg_left", "leg_right"), 0)


def enter_right_hemiplegia(window, systolic="150"):
    """Enter RACE 9: face 2, arm 2, leg 2, gaze 1, commands 2."""
    tap_buttons(window, "Age", *"72", "OK", *systolic, "OK", "Left only", "Right only")
    tap_answer(window, "arm_right", "No movement")
    tap_answer(window, "leg_right", "No movement")
    tap_buttons(window, "Whole side", "Forced deviation", "Does neither")


def get_examinations(window):
    return window.workspace.observation.examinations


def get_alert_codes(window):
    return {alert.code for alert in window.workspace.triage.alerts}


def select_examination(window, number):
    control = window.assessment.form.current_tab.switcher._control
    QTest.mouseClick(control.segments[number], Qt.MouseButton.LeftButton)


def test_an_improvement_keeps_the_first_examination(window):
    enter_right_hemiplegia(window)
    tap_buttons(window, "Re-examine")
    assert get_examinations(window)[1].answers == {}
    previous = find_button(window, "Forced deviation")
    assert previous.is_previous and not previous.isChecked()
    tap_buttons(window, "No weakness", "Slight droop", "Does both")
    tap_answer(window, "gaze", "Normal")
    text = collect_text(window.assessment.form)
    assert "RACE 9" in text and "RACE 1 ↓" in text
    assert "improved" in get_alert_codes(window)
    assert window.workspace.triage.scales["race"].min == 9


def test_a_hypoglycemic_examination_is_marked_until_it_is_repeated(window):
    enter_right_hemiplegia(window)
    tap_buttons(window, "Glucose", *"24", "OK", "Glucose")
    time = f"{window.workspace.observation.glucose_readings[0].time.astimezone():%H:%M}"
    tap_buttons(window, f"Correct 24 mg/dL ({time}) instead", *"42", "OK")
    tap_buttons(window, "Vitals", "Glucose given", "Exam", "Glucose", *"130", "OK")
    assert [reading.value for reading in window.workspace.observation.glucose_readings] == [42, 130]
    assert "Not valid" in collect_text(window.assessment.form)
    assert window.workspace.triage.destination.kind == "undecided"
    tap_buttons(window, "Re-examine", "No change")
    first, second = get_examinations(window)
    assert (first.is_valid, second.is_valid, second.answers) == (False, True, first.answers)
    assert window.workspace.triage.score.positive is True


def test_a_meters_lo_is_a_hypoglycemia_in_every_section(window):
    tap_buttons(window, "Glucose", "LO", "Vitals", "Handover")
    assert get_form(window) == {"glucose_mg_dl": "LO"}
    assert "hypoglycemia" in get_alert_codes(window)


def test_a_treated_pressure_does_not_change_the_scale(window):
    enter_right_hemiplegia(window, systolic="228")
    tap_buttons(window, "Drowsy", "History", "Acenocoumarol")
    for name in ("headache", "vomiting"):
        tap_answer(window, name, "Yes")
    tap_buttons(window, "Vitals", "Anticonvulsant given", "Anticonvulsant given")
    time = f"{window.workspace.state.form['anticonvulsant_at']:%H:%M}"
    tap_buttons(
        window,
        f"Dose at {time}: not given, remove it",
        "Antihypertensive given",
        "Systolic",
        *"165",
        "OK",
    )
    assert {"hemorrhage_suspected", "severe_hypertension"} <= get_alert_codes(window)
    assert window.workspace.triage.score.max == 0  # 4 points, less 4 for the pressure.
    markers = window.assessment.form.current_tab.trend.markers
    assert [marker.label for marker in markers] == ["Exam 1", "Antihypertensive"]
    time = f"{window.workspace.state.form['antihypertensive_at']:%H:%M}"
    tap_buttons(window, "Antihypertensive given", f"Dose at {time}: correct its time", "10 min ago")
    observation = window.workspace.observation
    (dose,) = observation.treatments
    assert (observation.assessed_at - dose.time).seconds // 60 == 10


def test_a_negative_scale_asks_for_posterior_signs_until_they_are_examined_or_skipped(window):
    tap_buttons(window, "Age", *"60", "OK", *"150", "OK", "No weakness", "Does both")
    tap_answer(window, "gaze", "Normal")
    assert "posterior_check" in get_alert_codes(window)
    tap_buttons(window.assessment.form, "Skip")
    assert "posterior_check" not in get_alert_codes(window)
    tap_buttons(window.assessment.form, "Skip", "Drowsy", "Dysarthria", "Vertigo", "Diplopia")
    assert "basilar_suspected" in get_alert_codes(window)


def test_coma_with_extreme_pressure_and_glucose_raises_three_alerts(window):
    tap_buttons(window, "Systolic", *"228", "OK", "Glucose", *"480", "OK", "Coma")
    assert {"airway", "severe_hypertension", "hyperglycemia"} <= get_alert_codes(window)


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ("The patient has changed", [{"gaze": 1, "face": 1}, {"gaze": 2}]),
        ("Correct a mistake", [{"gaze": 2, "face": 1}]),
        ("Cancel", [{"gaze": 1, "face": 1}]),
    ],
)
def test_changing_an_answer_after_the_decision_asks_why(window, choice, expected):
    tap_buttons(window, "Partial palsy")
    window.workspace.add_event(DestinationDecided("nearest_hospital"))
    tap_buttons(window, "Exam", "Slight droop", "Forced deviation", choice)
    assert [record.answers for record in get_examinations(window)] == expected
    assert find_button(window, "Partial palsy").isChecked() == (choice == "Cancel")


def test_only_a_recent_answer_after_the_decision_is_replaced_without_a_question(window):
    window.workspace.add_event(DestinationDecided("nearest_hospital"))
    tap_buttons(window, "Exam", "Drowsy", "Coma")
    assert list_open_dialogs(window) == []
    window.workspace.clock.offset = timedelta(minutes=2)
    window.workspace.tick()
    tap_buttons(window, "Drowsy")
    assert len(list_open_dialogs(window)) == 1


def test_an_earlier_examination_changes_only_by_an_explicit_correction(window):
    for score in (0, 1, 1, 2):
        window.workspace.add_event(ExaminationStarted({"gaze": score}))
    select_examination(window, 2)
    time = f"{get_examinations(window)[0].assessed_at.astimezone():%H:%M}"
    tap_buttons(window, f"Exam 1 · {time} · RACE 0–8", "Drowsy", "Correct a mistake")
    assert get_examinations(window)[0].answers == {"gaze": 0, "consciousness": 1}
    window.assessment.form.submit_entry(Answered({"face": 1}))
    assert get_examinations(window)[3].answers == {"gaze": 2, "face": 1}
    assert find_button(window, "Slight droop").isChecked()


@pytest.mark.parametrize(
    ("answers", "previous", "expected"),
    [
        ({}, {"gaze": 1, "race": 5}, {"gaze": 1, "race": 5}),
        ({"consciousness": 3}, {"language": 0, "commands": 0}, {}),
        ({"gaze": 0}, {"gaze": 1, "face": 2, "race": 5}, {"face": 2}),
        ({"arm_right": 0, "leg_right": 0}, NO_WEAKNESS | {"face": 1}, {"face": 1}),
    ],
)
def test_no_change_copies_nothing_that_a_new_answer_contradicts(answers, previous, expected):
    assert compute_unchanged_answers(answers, previous) == expected


@pytest.mark.parametrize(
    ("taps", "minutes", "expected"),
    [
        ((), 9, False),
        ((), 11, True),
        (("Vitals", "Anticonvulsant given", "Exam"), 0, True),
        (("Glucose", *"42", "OK", "Glucose", *"130", "OK"), 0, True),
    ],
)
def test_a_stale_answer_is_not_overwritten_before_the_decision(window, taps, minutes, expected):
    tap_buttons(window, "Forced deviation", *taps)
    window.workspace.clock.offset = timedelta(minutes=minutes)
    window.workspace.tick()
    tap_buttons(window, "Partial palsy")
    assert bool(list_open_dialogs(window)) == expected
    assert get_examinations(window)[0].answers == {"gaze": 2 if expected else 1}


def test_a_mistyped_pressure_is_struck_out_from_its_pad(window):
    tap_buttons(window, "Systolic", *"250", "OK", "Systolic")
    time, _ = window.workspace.observation.latest["sbp"]
    tap_buttons(window, f"Strike out 250 ({time:%H:%M}): it is wrong", *"150", "OK")
    assert window.workspace.observation.readings["sbp"].values.tolist() == [150]
    assert "severe_hypertension" not in get_alert_codes(window)


def test_sex_is_asked_with_the_age_and_a_withdrawn_instability_is_unanswered(window):
    tap_buttons(window, "Age", "Female", *"72", "OK", "Cancel", "Unstable", "Unstable")
    assert get_form(window) == {"age": 72, "sex": "female"}


def test_old_typed_readings_do_not_question_a_monitor_clock(window):
    tap_buttons(window, "Systolic", *"150", "OK")
    window.workspace.clock.offset = timedelta(minutes=12)
    window.workspace.tick()
    assert window.workspace.triage.warnings == ("The last pressure is 12 min old.",)
