"""A stored case shows everything that the result panel showed."""

import pytest

from app.i18n import set_language
from app.storage.case_store import CaseStore
from app.widgets.labels import Label
from ingest.cases.events import Answered, DestinationDecided, DriveTimesSet, ReadingsTyped
from tests.app.support.interaction import collect_stored_result_text

OCCLUSION = {
    "age": 70, "arm_right": 4, "leg_right": 4, "arm_left": 0, "leg_left": 0, "gaze": 2,
    "commands": 2, "face": 2, "anticoagulant": True,
}  # fmt: skip
BASILAR = OCCLUSION | {"arm_right": 0, "leg_right": 0, "gaze": 0, "commands": 0, "ataxia": 2}
BASILAR |= {"anticoagulant": False}
UNDECIDED = {"age": 70, "arm_right": 4, "leg_right": 4, "arm_left": 0, "leg_left": 0}


def enter_case(qtbot, window, answers):
    """Enter and decide a case, and return its state at the decision as read from the disk."""
    workspace = window.workspace
    workspace.add_event(Answered(answers))
    workspace.add_event(ReadingsTyped({"sbp": 150, "dbp": 160, "spo2": 90}))
    workspace.add_event(
        DriveTimesSet({"scene_to_local": 10, "scene_to_centre": 30, "local_to_centre": 25})
    )
    qtbot.waitUntil(
        lambda: window.assessment.result_panel.explanation_worker.advice is not None, timeout=20_000
    )
    workspace.add_event(DestinationDecided("stroke_unit"))
    store = CaseStore(workspace.data_directory)
    state = store.resume_live_case().state_at_decision()
    store.close()
    return state


@pytest.mark.parametrize("answers", [OCCLUSION, BASILAR, UNDECIDED])
def test_every_text_of_the_panel_is_in_the_stored_result(qtbot, window, answers):
    state = enter_case(qtbot, window, answers)
    panel = window.assessment.result_panel
    # The destination card now shows the decision, and the headings hold no result.
    sections = (panel.scale_card, panel.critical_alerts, panel.scroll_area)
    labels = [
        label
        for section in sections
        for label in section.findChildren(Label)
        if label.isVisible() and label is not panel.prediction_panel.title_label
    ]
    lines = [line for label in labels for line in label.text().splitlines()]
    lines += [panel.scale_card.sum_chips.text(), panel.triage.destination.label]
    phrases = [phrase.strip("• ") for line in lines for phrase in line.split(" · ")]
    stored_text = collect_stored_result_text(state)
    assert len(phrases) > 8
    assert [phrase for phrase in phrases if phrase not in stored_text] == []


def test_stored_alerts_and_warnings_follow_the_language(qtbot, window):
    state = enter_case(qtbot, window, BASILAR)
    phrases = ("Possible basilar occlusion", "Check the pressure, 150/160")
    assert all(phrase in collect_stored_result_text(state) for phrase in phrases)
    set_language("es")
    assert not any(phrase in collect_stored_result_text(state) for phrase in phrases)
