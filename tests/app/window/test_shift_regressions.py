"""Regressions from a shift of stroke codes: diversions, mis-taps and crowded screens."""

from datetime import timedelta

import pytest
from PySide6.QtCore import QPointF, QRectF, QSizeF

from app.handover.live_case import build_live_handover
from app.handover.timeline import build_timeline
from app.result.explanation_dialog import _list_step_entries
from app.widgets.map_overlays import position_label
from ingest.cases.case import Case
from ingest.cases.events import (
    Answered,
    DestinationDecided,
    DriveTimesSet,
    ExaminationStarted,
    ReadingsTyped,
    ResultShown,
    TreatmentGiven,
)
from tests.app.handover.episodes import LEFT_HEMISPHERE, NORMAL
from tests.app.result.test_panel import wait_for_advice
from tests.app.support.interaction import collect_text, tap_buttons
from tests.app.support.layout_checks import process_events


def enter_patient(workspace, findings=LEFT_HEMISPHERE, systolic=150, **history):
    workspace.add_event(ReadingsTyped({"sbp": systolic, "dbp": 85}))
    workspace.add_event(Answered({"age": 70, **findings, **history}))


def list_calls(workspace):
    entries = build_timeline(build_live_handover(workspace))
    return [
        (entry.event, entry.details.partition(" · ")[0])
        for entry in entries
        if entry.event in ("Pre-alert", "Update given")
    ]


def test_a_diversion_needs_a_new_pre_alert_and_an_update_can_be_marked_as_given(window):
    workspace = window.workspace
    enter_patient(workspace)
    workspace.add_event(DestinationDecided("stroke_unit", "North"))
    tap_buttons(window, "Record pre-alert")
    workspace.add_event(DestinationDecided("thrombectomy_centre", "South"))
    assert "South has had no pre-alert" in collect_text(window)
    assert "Cancel the pre-alert at North." in collect_text(window)
    tap_buttons(window, "Record pre-alert")
    assert "Nothing new since the call" in collect_text(window)
    workspace.add_event(Answered({"vomiting": True}))
    tap_buttons(window, "Update given")
    assert "Nothing new since the call" in collect_text(window)
    expected = [("Pre-alert", "North"), ("Pre-alert", "South"), ("Update given", "South")]
    assert list_calls(workspace) == expected
    workspace.undo_last_entry()
    assert "Update on the 70-year-old patient. Vomiting." in collect_text(window)


def test_undo_reverts_new_patient_only_while_the_new_case_is_empty(window):
    workspace = window.workspace
    enter_patient(workspace)
    case = workspace.case
    tap_buttons(window, "New patient", "Undo")
    assert workspace.case is case
    tap_buttons(window, "New patient", "No weakness", "Undo")
    assert workspace.case is not case
    assert not window.top_bar.undo_button.isEnabled()


def test_any_dose_can_be_moved_or_removed(window):
    workspace = window.workspace
    start = workspace.clock() - timedelta(minutes=8)
    time = start + timedelta(minutes=4)
    workspace.open_case(Case(TreatmentGiven("anticonvulsant_at", at=at) for at in (start, time)))
    tap_buttons(window, "Vitals", "Anticonvulsant given")
    tap_buttons(window, f"Dose at {time:%H:%M}: correct its time", "20 min ago")
    moved, first = (dose.time for dose in workspace.observation.treatments)
    assert first == start
    assert (start - moved).total_seconds() / 60 in (11, 12)  # The minute may change in the test.
    assert workspace.state.form["anticonvulsant_at"] == moved
    tap_buttons(window, "Anticonvulsant given", f"Dose at {moved:%H:%M}: not given, remove it")
    assert [dose.time for dose in workspace.observation.treatments] == [start]


def test_a_reexamination_stays_on_the_weak_side_without_scoring_the_other(window):
    enter_patient(window.workspace)
    window.workspace.add_event(ExaminationStarted({"arm_right": 1}))
    tap_buttons(window.assessment.form.current_tab.rows["leg_right"], "No movement")
    answers = window.workspace.observation.examinations[-1].answers
    assert answers == {"arm_right": 1, "leg_right": 4}


@pytest.mark.parametrize("size", [(1024, 768), (768, 1024)])
def test_four_alerts_and_the_probabilities_are_in_view_without_scrolling(window, size):
    window.resize(*size)
    enter_patient(
        window.workspace, systolic=228, anticoagulant=True, headache=True, glucose_mg_dl=99
    )
    process_events()
    process_events()
    panel = window.assessment.result_panel
    rows = [*panel.critical_alerts.rows, *panel.other_alerts.rows]
    assert len(rows) == 4
    assert "Pressure \N{MINUS SIGN}4 · RACE 9, positive" in collect_text(panel.scale_card)
    labels = panel.prediction_summary.probabilities_label, panel.prediction_panel.probability_label
    (label,) = (item for item in labels if item.isVisible())
    for widget in (*rows, label):
        assert widget.visibleRegion().boundingRect() == widget.rect()
    assert window.assessment.form.current_tab.verticalScrollBar().maximum() == 0


def test_a_result_is_stored_with_its_advice_however_late_that_arrives(window, qtbot):
    workspace = window.workspace
    enter_patient(workspace)
    event_count = len(workspace.case.events)
    workspace._record_timer.timeout.emit()  # The timeout precedes the worker's result.
    wait_for_advice(window, qtbot)
    workspace.flush_shown_result()
    (shown,) = (e for e in workspace.case.events[event_count:] if isinstance(e, ResultShown))
    assert shown.result.advice[0].startswith("For LVO: ")


def test_a_suspected_bleed_is_never_called_a_likely_mimic(window):
    findings = NORMAL | {"consciousness": 1}
    enter_patient(window.workspace, findings, systolic=130, age=40, headache=True, vomiting=True)
    triage = window.workspace.triage
    assert triage.find_alert("subarachnoid_suspected")
    assert any("ranks first" in text for text in triage.estimate.warnings)
    tap_buttons(window, "Why?")
    assert "ranks first" not in collect_text(window, include_hidden=True)


def test_routes_are_not_compared_for_an_excluded_patient_or_after_the_arrival(window):
    workspace = window.workspace
    enter_patient(workspace)
    minutes = {"scene_to_local": 5, "scene_to_centre": 30, "local_to_centre": 28}
    workspace.add_event(DriveTimesSet(minutes))
    for answers in ({"prior_mrs": 5}, {"arrived_at": workspace.clock()}):
        assert workspace.triage.routes
        workspace.add_event(Answered(answers))
        assert workspace.triage.routes == ()
        workspace.undo_last_entry()


def test_a_drive_time_from_the_past_is_not_shown_as_the_time_left(window):
    workspace, card = window.workspace, window.assessment.result_panel.destination_card
    enter_patient(workspace)
    workspace.add_event(DriveTimesSet({"scene_to_centre": 30}))
    assert "30 min" in collect_text(card)
    workspace.add_event(Answered({"departed_at": workspace.clock() - timedelta(minutes=20)}))
    assert "30 min" not in collect_text(card)
    assert "arrival" in collect_text(card)


def test_the_stages_multiply_to_the_final_probabilities(qapp):
    probabilities = {"lvo": 0.4, "ischemic_no_lvo": 0.2, "hemorrhage": 0.2, "other": 0.2}
    percents = [entry.value_text[:2] for entry in _list_step_entries(probabilities)]
    assert percents == ["80", "25", "75", "67"]


def test_a_place_name_moves_clear_of_a_marker():
    marker, point = QRectF(83, 83, 34, 34), QPointF(100, 100)
    assert position_label(point, QSizeF(60, 18), []).center() == point
    assert not position_label(point, QSizeF(60, 18), [marker]).intersects(marker)
