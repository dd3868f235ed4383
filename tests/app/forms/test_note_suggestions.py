"""On the tablet, notes only suggest: an answer exists only after a tap confirms it."""

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton

from ingest.cases.deidentify import deidentify
from ingest.cases.events import Answered
from tests.app.support.interaction import collect_text, find_button, get_topmost_widget, tap_buttons
from tests.app.support.layout_checks import find_layout_errors, process_events

NOTES = "<b>x</b> & more. Known AF. Did not take apixaban this morning."


def get_button_geometries(section):
    process_events()
    controls = section.findChildren(QAbstractButton)
    notes_control = section.rows["notes"].control
    return [
        (control.mapTo(section.widget(), control.rect().topLeft()), control.size())
        for control in controls
        if control is not notes_control
    ]


def test_a_suggestion_is_not_an_answer_until_it_is_tapped(window):
    workspace = window.workspace
    tap_buttons(window, "History")
    section = window.assessment.form.current_tab
    tap_buttons(section.rows["notes"], "Enter")
    QTest.keyClicks(get_topmost_widget(window).line_edit, NOTES)
    tap_buttons(window, "OK")
    assert NOTES in collect_text(window)
    assert "Tap to confirm · Atrial fibrillation: Yes\n“<b>x</b> & more. Known AF." in collect_text(
        window
    )
    assert not {"atrial_fibrillation", "anticoagulant"} & workspace.observation.form.keys()
    assert not find_button(section.rows["anticoagulant"], "Yes").isChecked()

    tap_buttons(section, "Tap to confirm · On an anticoagulant: Yes")
    assert workspace.observation.form["anticoagulant"] is True
    assert "atrial_fibrillation" not in workspace.observation.form
    assert "Confirmed · On an anticoagulant: Yes" in collect_text(window)

    workspace.undo_last_entry()
    assert "anticoagulant" not in workspace.observation.form
    assert section.suggestions.buttons["anticoagulant"].isEnabled()


def test_suggestions_move_no_control(window):
    tap_buttons(window, "History")
    section = window.assessment.form.current_tab
    expected = get_button_geometries(section)
    for values in ({"notes": f"{NOTES} Diabetic. Previous stroke."}, {"anticoagulant": True}):
        window.workspace.add_event(Answered(values))
        assert get_button_geometries(section) == expected
        assert not list(find_layout_errors(window))


def test_a_suggestion_does_not_replace_an_answer(window):
    window.workspace.add_event(Answered({"anticoagulant": False, "notes": "Toma Sintrom"}))
    tap_buttons(window, "History")
    assert window.workspace.observation.form["anticoagulant"] is False
    assert "Tap to confirm · On an anticoagulant: Acenocoumarol\n“Toma Sintrom”" in collect_text(
        window
    )


def test_the_result_announces_a_pending_anticoagulant_until_it_is_answered(window):
    warning = "The notes may name an anticoagulant."
    window.workspace.add_event(Answered({"notes": "Hoy no ha tomado el Eliquis"}))
    assert warning in collect_text(window.assessment.result_panel)
    window.workspace.add_event(Answered({"anticoagulant": True}))
    assert warning not in collect_text(window.assessment.result_panel)


def test_unconfirmed_notes_reach_no_handover_or_export(window):
    window.workspace.add_event(Answered({"age": 74, "notes": "FA, no toma anticoagulantes"}))
    tap_buttons(window, "Handover")
    assert "no anticoagulant" not in collect_text(window.assessment.form).lower()
    exported_state = deidentify(window.workspace.case).get_state()
    assert not exported_state.from_notes
    assert not {"atrial_fibrillation", "anticoagulant"} & exported_state.observe().form.keys()
    window.workspace.add_event(Answered({"anticoagulant": False}))
    assert "no anticoagulant" in collect_text(window.assessment.form).lower()


def test_confirming_a_named_anticoagulant_records_the_drug(window):
    window.workspace.add_event(Answered({"notes": "Toma Xarelto"}))
    tap_buttons(window, "History", "Tap to confirm · On an anticoagulant: Rivaroxaban")
    assert window.workspace.state.form["anticoagulant_drug"] == "rivaroxaban"
