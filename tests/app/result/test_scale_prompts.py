"""The prompts and warnings that the window shows while a scale is scored."""

import pytest

from ingest.cases.events import Answered, ReadingsTyped
from tests.app.support.interaction import collect_text, get_topmost_widget, tap_buttons


def test_ask_next_offers_recognition_without_mentioning_a_weakness(window):
    window.workspace.add_event(Answered({"age": 70}))
    window.workspace.add_event(ReadingsTyped({"sbp": 150}))
    tap_buttons(window, "No weakness", "Partial palsy", "Does both")
    assert "Still open: Unaware of the deficit, Does not recognise the arm" in collect_text(window)
    assert "weak arm" not in collect_text(window)
    tap_buttons(
        window, "Ask next: Unaware of the deficit", "No", "Ask next: Does not recognise the arm"
    )
    assert "Show each arm" in collect_text(get_topmost_widget(window))
    tap_buttons(window, "No")
    assert window.workspace.triage.score.positive is False


def test_ask_next_skips_items_that_cannot_change_the_total(window):
    # A failed command already gives Madrid-DIRECT's one cortical point.
    window.workspace.add_event(Answered({"arm_right": 4, "leg_right": 3, "gaze": 0, "commands": 2}))
    tap_buttons(window, "Ask next: Systolic pressure", *"150", "OK", "Ask next: Age", *"60", "OK")
    assert window.workspace.triage.score.positive is True


def test_ask_next_follows_the_scale_without_a_model(window):
    window.workspace.bundle = None
    tap_buttons(window, "Right only", "Ask next: Right arm", "No lift")
    assert window.workspace.state.form["arm_right"] == 3


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("arm_right", "Amputated or fused"),
        ("leg_left", "Amputated or fused"),
        ("ataxia", "Amputated or fused"),
        ("dysarthria", "Intubated or other barrier"),
    ],
)
def test_the_untestable_answer_names_its_only_valid_reason(window, name, expected):
    tap_buttons(window, "NIHSS")
    row = window.assessment.form.current_tab.rows[name]
    tap_buttons(row, expected)
    assert window.workspace.state.form == {name: "untestable"}
    assert "Cannot test" not in collect_text(row)


def test_an_untestable_limb_in_a_stuporous_patient_is_questioned(window):
    window.workspace.add_event(Answered({"arm_right": "untestable"}))
    assert "cannot cooperate" not in collect_text(window)
    window.workspace.add_event(Answered({"consciousness": 2}))
    assert "cannot cooperate" in collect_text(window.assessment.result_panel.warnings)


def test_coma_scores_its_items_and_conflicts_with_normal_language(window):
    tap_buttons(window, "NIHSS", "Coma")
    assert "NIHSS 8–42" in collect_text(window.assessment.result_panel)
    tap_buttons(window.assessment.form.current_tab.rows["language"], "Normal")
    assert "In a coma, NIHSS scores Language as Mute" in collect_text(
        window.assessment.result_panel.warnings
    )
    tap_buttons(window, "Mute")
    assert "In a coma" not in collect_text(window)
