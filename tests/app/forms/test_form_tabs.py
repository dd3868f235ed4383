from datetime import timedelta

import pytest
from PySide6.QtCore import QEvent, QObject
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton

from tests.app.support.interaction import collect_text, find_button, tap_buttons
from tests.app.support.layout_checks import find_layout_errors


class TapCounter(QObject):
    count = 0

    def eventFilter(self, watched, event):
        self.count += event.type() == QEvent.Type.MouseButtonRelease and isinstance(
            watched, QAbstractButton
        )
        return False


def tap_answer(window, name, text):
    tap_buttons(window.assessment.form.current_tab.rows[name], text)


def get_destination_text(window):
    return collect_text(window.assessment.result_panel.destination_card)


def get_form(window):
    return window.workspace.state.form


# Totals calculated independently from the two scales' items.
@pytest.mark.parametrize(
    ("side", "answers", "expected_madrid", "expected_race"),
    [
        # The longest path: with left weakness, RACE needs both recognition questions.
        ("Left only", {"arm_left": "No lift", "leg_left": "Falls", "face": "Slight droop",
                       "gaze": "Normal", "commands": "Does both",
                       "unaware_of_weakness": "Admits deficit",
                       "unaware_of_arm": "Disowns arm"}, (2, True), (5, True)),
        ("Right only", {"arm_right": "No movement", "leg_right": "No lift", "face": "Lower face",
                        "gaze": "Forced deviation", "commands": "Does neither"},
         (4, True), (9, True)),
        ("No weakness", {"face": "Slight droop", "gaze": "Normal", "commands": "Does one"},
         (1, False), (2, False)),
    ],
)  # fmt: skip
def test_both_scales_are_decided_within_16_taps(
    window, qapp, side, answers, expected_madrid, expected_race
):
    tap_counter = TapCounter()
    qapp.installEventFilter(tap_counter)
    tap_buttons(window, "Age", *"72", "OK", *"165", "OK", side)
    for name, text in answers.items():
        tap_answer(window, name, text)
    qapp.removeEventFilter(tap_counter)
    scales = window.workspace.triage.scales
    for score, (points, positive) in (
        (scales["madrid_direct"], expected_madrid),
        (scales["race"], expected_race),
    ):
        assert (score.min, score.max, score.positive) == (points, points, positive)
    assert (
        "Thrombectomy centre" if expected_madrid[1] else "Nearest stroke unit"
    ) in get_destination_text(window)
    assert len(answers) < tap_counter.count <= 16


def test_a_new_patient_has_no_answers_no_verdict_and_no_probability(window):
    assert get_form(window) == {}
    assert "Not decided yet" in get_destination_text(window)
    assert "%" not in collect_text(window)


def test_the_destination_card_lists_the_missing_scale_items(window):
    tap_buttons(window, "Right only")
    for name in ("arm_right", "leg_right"):
        tap_answer(window, name, "No lift")
    tap_answer(window, "gaze", "Normal")
    tap_answer(window, "commands", "Does one")
    assert "Not decided yet" in get_destination_text(window)
    assert "Systolic pressure, Age" in get_destination_text(window)


def test_correcting_the_weak_side_leaves_no_false_normal(window):
    tap_buttons(window, "Left only")
    assert get_form(window) == {"arm_right": 0, "leg_right": 0}
    tap_buttons(window, "Right only")
    assert get_form(window) == {"arm_left": 0, "leg_left": 0}
    tap_buttons(window, "Both sides")
    assert get_form(window) == {}


def test_a_limb_scored_in_the_nihss_changes_the_weak_side(window):
    tap_buttons(window, "Left only", "NIHSS")
    tap_answer(window, "arm_right", "Falls")
    assert "NIHSS 2–36\n2 of 15 items" in collect_text(window.assessment.form)
    tap_buttons(window, "Exam")
    assert find_button(window, "Right arm").text() == "Right arm\nFalls"
    assert not find_button(window, "Left only").isChecked()


def test_the_rapid_examination_neither_scrolls_nor_moves_in_spanish(launch, show_demo):
    window = launch("es")
    window.resize(1024, 768)
    show_demo(window)
    assert list(window.assessment.form.tab_widgets) == ["exam"]
    section = window.assessment.form.current_tab
    expected = [row.geometry() for row in section.rows.values()]
    for text in (
        "Solo izquierda", "Ambos lados", "Sin debilidad", "Solo derecha", "Inestable", "Reexplorar",
        "Ambos lados", "Reexplorar", "Somnoliento", "Reexplorar", "Sin cambios", "Reexplorar",
    ):  # fmt: skip
        tap_buttons(window, text)
        assert [row.geometry() for row in section.rows.values()] == expected
        assert section.verticalScrollBar().maximum() == 0
        assert find_layout_errors(section) == []


def test_a_mis_tap_on_speech_or_posterior_signs_leaves_no_false_normal(window):
    tap_answer(window, "language", "Normal")
    tap_buttons(window, "No signs", "Mild aphasia", "Diplopia")
    assert get_form(window) == {"language": 1, "diplopia": True}
    tap_buttons(window, "Dysarthria", "Vertigo", "Diplopia")
    assert get_form(window) == {"language": 1, "dysarthria": 1, "vertigo": True}
    assert find_button(window, "Mild aphasia").isChecked()


def test_a_limb_scored_as_normal_by_mistake_stays_correctable(window):
    tap_buttons(window, "Left only")
    for name, text in (("arm_left", "Holds"), ("leg_left", "Holds"), ("leg_left", "Drifts")):
        tap_answer(window, name, text)
    tap_buttons(window, "Left only")
    assert get_form(window) == {"arm_left": 0, "leg_left": 1}


def test_the_neurologists_questions_are_answered_by_taps(window):
    tap_buttons(window, "History", "Apixaban")
    assert find_button(window, "Apixaban").text() == "Apixaban\nEliquis"
    for name, text in (("anticoagulant_last_dose", "4 h ago"), ("allergies", "None known")):
        tap_answer(window, name, "Enter")
        tap_buttons(window, text)
    assert get_form(window)["anticoagulant"] is True
    assert "anticoagulant_last_dose" in get_form(window)
    tap_answer(window, "anticoagulant", "No")
    assert get_form(window) == {"anticoagulant": False, "allergies": "None known"}


def test_undo_reverts_one_tap_at_a_time(window):
    tap_buttons(window, "No weakness", "Partial palsy", "Forced deviation", "Undo")
    assert find_button(window, "Partial palsy").isChecked()
    tap_buttons(window, "Undo", "Undo")
    assert get_form(window) == {}
    assert not find_button(window, "Undo").isEnabled()


def test_an_unstable_patient_goes_to_the_nearest_hospital_in_one_tap(window):
    tap_buttons(window, "Unstable")
    assert "Nearest hospital" in get_destination_text(window)
    assert "Madrid-DIRECT" in collect_text(window.assessment.result_panel)


def test_glucose_is_taken_in_either_unit_and_the_unit_is_remembered(launch):
    window = launch("es")
    tap_buttons(window, "Glucemia", *"110", "Aceptar", "Glucemia", "mmol/L", *"2,8", "Aceptar")
    assert get_form(window) == {"glucose_mmol_l": 2.8}
    assert "2,8 mmol/L" in collect_text(window)
    assert window.workspace.triage.find_alert("hypoglycemia")
    tap_buttons(window, "Nuevo paciente", "Glucemia")
    assert find_button(window, "mmol/L").isChecked()


def test_neither_onset_time_defaults_to_the_other(window):
    tap_buttons(window, "History")
    tap_answer(window, "found_at", "Enter")
    tap_buttons(window, "20 min ago")
    assert set(get_form(window)) == {"found_at"}
    tap_buttons(window, "New patient", "Last well: not known", "On waking", "22:00")
    assert set(get_form(window)) == {"last_known_well", "on_waking"}


def test_times_in_the_wrong_order_show_a_warning(window):
    tap_buttons(window, "Last well: not known", "20 min ago", "History")
    tap_answer(window, "found_at", "Enter")
    tap_buttons(window, "2 h ago")
    assert "check both times" in collect_text(window)


def test_the_space_key_after_a_dialog_closes_activates_no_button(window, qapp):
    window.activateWindow()
    tap_buttons(window, "Glucose", *"99", "OK")
    QTest.keyClick(qapp.focusWidget(), " ")
    assert get_form(window) == {"glucose_mg_dl": 99}


def test_the_clock_runs_and_closes_the_window_without_a_tap(window, show_demo):
    show_demo(window)
    assert "Last well 1 h 42 min ago" in collect_text(window)
    assert "Thrombectomy centre" in get_destination_text(window)
    window.workspace.clock.offset = timedelta(hours=23)
    window.workspace.tick()
    assert "Last well 24 h 42 min ago" in collect_text(window)
    assert "Nearest stroke unit" in get_destination_text(window)
    assert "Systolic · 23 h" in collect_text(window)


def test_nothing_on_screen_carries_over_to_the_next_patient(window, show_demo, qtbot):
    def collect_screen_lines():
        qtbot.waitUntil(
            lambda: window.assessment.result_panel.explanation_worker.advice is not None
        )
        return sorted(collect_text(window).splitlines())

    window.workspace.start_monitor_import()
    initial_lines = collect_screen_lines()
    show_demo(window, "hemorrhage")
    tap_buttons(
        window, "Decide", "Nearest hospital", "Menu", "Prognosis", "Back to the patient", "Vitals"
    )
    tap_buttons(window, "Diastolic", *"99")
    window.workspace.start_new_case()
    assert collect_screen_lines() == initial_lines
    assert (window.pages, window.workspace.case.events) == ({}, [])
