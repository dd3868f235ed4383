"""The result panel during an episode: the primary button, serial examinations and alerts."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from app.i18n import localise, tr
from app.result.explanation_worker import ModelAdvice
from app.result.stored_result_text import describe_answers
from ingest.cases.events import Answered, DriveTimesSet, ExaminationStarted, ReadingsTyped
from ingest.features import observe
from models.explain import Contribution, Explanation
from models.triage.protocol import Hospital
from tests.app.result.test_hospital_choice import install_rota
from tests.app.result.test_panel import wait_for_advice
from tests.app.support.interaction import (
    collect_stored_result_text,
    collect_text,
    get_topmost_widget,
    tap_buttons,
)
from tests.app.support.layout_checks import SCREEN_SIZES, find_layout_errors, process_events

HEMIPLEGIA = {
    "arm_right": 4,
    "leg_right": 4,
    "arm_left": 0,
    "leg_left": 0,
    "gaze": 2,
    "commands": 2,
}


def enter_crowded_case(workspace):
    """Raise six critical alerts, the most that can coincide, and several lesser ones."""
    workspace.add_event(Answered({"age": 80, "consciousness": 3, **HEMIPLEGIA}))
    workspace.add_event(ReadingsTyped({"sbp": 228, "dbp": 136, "spo2": 88}))
    last_dose = workspace.clock() - timedelta(minutes=20)
    history = {"headache": True, "vomiting": True, "seizure": True, "glucose_mg_dl": 42}
    drug = {"anticoagulant_drug": "acenocoumarol", "anticoagulant_last_dose": last_dose}
    workspace.add_event(Answered(history | drug))
    workspace.clock.offset += timedelta(minutes=5)
    workspace.add_event(ReadingsTyped({"sbp": 80, "dbp": 50}, at=workspace.clock()))


def is_fully_visible(widget):
    return widget.visibleRegion().boundingRect() == widget.rect()


def test_each_step_is_one_tap_and_can_be_undone(window, show_demo, tmp_path):
    install_rota(window, tmp_path, ["South"])
    show_demo(window)
    workspace, panel = window.workspace, window.assessment.result_panel
    workspace.add_event(DriveTimesSet({"scene_to_centre": 25}))
    assert "25 min · arrival" in collect_text(panel.destination_card)
    position = panel.primary_button.mapTo(window, panel.primary_button.rect().center())
    tap_buttons(window, "Confirm destination")
    decision = workspace.state.decision
    assert (decision.kind, decision.hospital) == ("thrombectomy_centre", "South")
    assert window.assessment.form.tab_bar.value == "handover"
    for label, field_name in (
        ("Record pre-alert", "pre_alert_at"),
        ("Record departure", "departed_at"),
        ("Record arrival", "arrived_at"),
    ):
        assert field_name not in workspace.state.form
        tap_buttons(window, label)
        assert abs(workspace.state.form[field_name] - workspace.clock()) < timedelta(minutes=1)
        assert window.childAt(position) is panel.primary_button
    assert "Arrived at" in collect_text(panel.destination_card)
    tap_buttons(window, "Undo")
    assert "arrived_at" not in workspace.state.form
    assert panel.primary_button.text() == "Record arrival"


def test_without_advice_the_primary_button_asks_for_the_destination(window):
    tap_buttons(window, "Choose destination")
    assert window.workspace.state.decision is None
    tap_buttons(window, "Nearest hospital")
    panel = window.assessment.result_panel
    assert panel.destination_card.destination_label.text() == "Nearest hospital"
    assert not panel.disagreement_card.isVisible()


def test_the_confirmed_destination_stays_when_the_advice_changes(window, show_demo):
    show_demo(window, "minor")
    panel = window.assessment.result_panel
    tap_buttons(window, "Confirm destination")
    assert not panel.disagreement_card.isVisible()
    window.workspace.add_event(ExaminationStarted(HEMIPLEGIA))
    assert panel.destination_card.destination_label.text() == "Nearest stroke unit"
    assert "advice has changed: Thrombectomy centre" in collect_text(panel.disagreement_card)
    window.workspace.add_event(Answered({"glucose_mg_dl": 40}))
    assert "Low glucose" in collect_text(panel.disagreement_card)


def test_after_improvement_every_view_describes_the_routing_examination(window, show_demo, qtbot):
    show_demo(window, "improving")
    panel, triage = window.assessment.result_panel, window.workspace.triage
    for expected in ("Madrid-DIRECT 4, positive", "Arm +1", "From examination 1", "4 → 0"):
        assert expected in collect_text(panel.scale_card)
    assert panel.prediction_panel.title_label.text() == "Second opinion · exam 1 + trend"
    assert wait_for_advice(window, qtbot).explanation.probability == pytest.approx(
        triage.examinations[0].estimate.probabilities["lvo"], abs=1e-4
    )
    tap_buttons(window, "Why?")
    text = collect_text(get_topmost_widget(window))
    headings = ("Madrid-DIRECT 4", "Right hemiplegia", "Examination 2", "cascade", "5b ", "FAST-ED")
    indices = [text.index(heading) for heading in headings]
    assert indices == sorted(indices)
    window.workspace.flush_shown_result()
    state = window.workspace.case.get_state()
    lines = collect_stored_result_text(state).splitlines()
    first, second = (line for line in lines if line.startswith("Examin"))
    assert "RACE 9" in first and "Used for the destination" in first
    assert "RACE 1" in second and "Used for the destination" not in second
    assert any("Examination 1" in line and "Forced" in line for line in describe_answers(state))


def test_an_examination_before_glucose_correction_is_marked_and_cannot_be_confirmed(
    window, show_demo
):
    show_demo(window, "corrected_glucose")
    panel = window.assessment.result_panel
    assert "Not valid for routing" in collect_text(panel.scale_card)
    assert panel.primary_button.text() == "Choose destination"
    assert "%" not in collect_text(panel)


@pytest.mark.parametrize("language", ["en", "es"])
def test_the_destination_and_critical_alerts_are_never_scrolled_out_of_view(launch, language):
    window = launch(language)
    workspace, panel = window.workspace, window.assessment.result_panel
    hospital = Hospital("Hospital Universitario del Norte", "thrombectomy_centre", "900 000 000")
    workspace.protocol = replace(workspace.protocol, hospitals=(hospital,))
    workspace.add_event(Answered({"age": 80, **HEMIPLEGIA}))
    workspace.add_event(ReadingsTyped({"sbp": 150}))
    workspace.add_event(DriveTimesSet({"scene_to_centre": 25}))
    tap_buttons(window, tr("Confirm destination"))
    enter_crowded_case(workspace)
    assert len(panel.critical_alerts.rows) == 6
    for size in SCREEN_SIZES:
        window.resize(*size)
        process_events()
        scroll_bar = panel.scroll_area.verticalScrollBar()
        scroll_bar.setValue(scroll_bar.maximum())
        assert find_layout_errors(panel) == [], size
        pinned = (panel.destination_card, panel.disagreement_card, *panel.critical_alerts.rows)
        assert [is_fully_visible(widget) for widget in pinned] == [True] * 8, size
    tap_buttons(window, tr("Why?"))
    for alert in workspace.triage.alerts:
        assert localise(alert.text) in collect_text(get_topmost_widget(window))


def test_a_deficit_is_never_listed_against_an_occlusion(window):
    panel = window.assessment.result_panel.prediction_panel
    columns = observe({"leg_left": 0, "leg_right": 3, "gaze": 0, "seizure": True}).columns
    contributions = (
        Contribution("Leg", ("leg_left", "leg_right"), -0.1),
        Contribution("Gaze", ("gaze",), -0.1),
        Contribution("Seizure", ("seizure",), -0.1),
    )
    panel.show_advice(ModelAdvice(Explanation(0.5, 0.2, contributions)), columns, "lvo")
    assert panel.contributions_label.text() == "Against LVO: Gaze (normal), Seizure"
