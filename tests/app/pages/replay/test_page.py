import time

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from app.i18n import tr
from app.pages.replay.recorded_result import format_result_difference
from app.pages.replay.timeline_markers import format_position
from app.pages.teaching.answer_key import build_replay_case
from app.pages.teaching.library import load_bundled_lessons
from app.session.demo_patients import DEMO_PATIENTS
from app.session.result_recorder import record_result
from app.widgets.buttons import Button
from app.widgets.dialog import list_open_dialogs
from app.widgets.layout import ScrollArea
from ingest.cases.events import Answered
from ingest.cases.file import write_case_file
from models.estimate import EVIDENCE_LABELS
from models.triage.result import compute_triage
from tests.app.pages.audit.case_factory import make_finished_case
from tests.app.pages.replay.recorded_cases import make_recorded_case
from tests.app.support.interaction import collect_text, get_topmost_widget, tap_buttons
from tests.app.support.layout_checks import SCREEN_SIZES, find_layout_errors, process_events

LEFT_BUTTON = Qt.MouseButton.LeftButton


def open_replay(window, subject=None):
    window.workspace.show_page("replay", subject or make_recorded_case(window.workspace.bundle))
    process_events()
    return window.pages["replay"]


def drag_to(player, *seconds):
    plot = player.controls.plot
    points = [QPoint(round(plot.position_to_x(second)), 50) for second in seconds]
    QTest.mousePress(plot, LEFT_BUTTON, pos=points[0])
    for point in points[1:]:
        QTest.mouseMove(plot, point)
    QTest.mouseRelease(plot, LEFT_BUTTON, pos=points[-1])
    process_events()


def test_dragging_shows_each_moment_and_nothing_later(window):
    player = open_replay(window).player
    drag_to(player, 10, 300)
    assert player.result.destination_card.destination_label.text() == "Thrombectomy centre"
    drag_to(player, 900, 650)
    assert "Systolic\n230" in collect_text(player)
    assert player.result.destination_card.destination_label.text() == "Nearest stroke unit"
    assert "Hospital Zeta" not in collect_text(player)
    drag_to(player, 1100)
    assert "The crew chose: Hospital Zeta" in collect_text(player)
    drag_to(player, 5)
    assert "74 years" not in collect_text(player.form)


def test_it_plays_at_the_chosen_speed_and_stops_at_the_end(window, qtbot):
    player = open_replay(window).player
    controls = player.controls
    tap_buttons(window, "1×", "60×")
    start_time = time.monotonic()
    tap_buttons(window, "Play")
    playing_since = time.monotonic()
    qtbot.wait(250)
    before = time.monotonic()
    with qtbot.waitSignal(controls.moved):
        pass
    tap_buttons(window, "Pause")
    assert (
        60 * (before - playing_since) <= controls.position <= 60 * (time.monotonic() - start_time)
    )
    controls.seek(player.timeline.length - 1)
    tap_buttons(window, "Play")
    qtbot.waitUntil(lambda: not controls.is_moving)
    assert controls.position == player.timeline.length


def test_next_and_previous_step_through_the_entries(window):
    controls = open_replay(window).player.controls
    tap_buttons(window, "Next", "Next", "Next", "Previous")
    assert controls.position == 100


def test_replay_and_what_if_write_to_no_case(window, qtbot):
    workspace, case = window.workspace, make_recorded_case(window.workspace.bundle)
    workspace.store.import_cases([case])
    workspace.add_event(Answered({"age": 50}))
    # The live case records its advice whenever the worker finishes.
    worker = window.assessment.result_panel.explanation_worker
    qtbot.waitUntil(lambda: worker.advice is not None, timeout=20_000)
    workspace.flush_shown_result()
    stored = workspace.store.load_case(case.id)
    before = [*stored.events], [*workspace.case.events]
    player = open_replay(window, stored).player
    drag_to(player, 300)
    tap_buttons(player.form.current_tab.rows["gaze"], "Normal")
    assert player.result.destination_card.destination_label.text() == "Nearest stroke unit"
    assert "What if: Gaze" in collect_text(player)
    qtbot.waitUntil(lambda: player.controls.plot.curve is not None, timeout=30_000)
    assert {p.destination_kind for p in player.controls.plot.curve.points} == {
        "undecided",
        "stroke_unit",
    }
    tap_buttons(window, "End what if")
    assert player.result.destination_card.destination_label.text() == "Thrombectomy centre"
    assert (stored.events, workspace.case.events) == before
    assert len(workspace.store.list_summaries()) == 2


def test_replay_says_what_it_is_and_one_tap_leaves_it(window):
    player = open_replay(window).player
    tap_buttons(window, "Play")
    assert "REPLAY: not a live patient" in collect_text(window)
    tap_buttons(window, "Back to the patient")
    assert window.assessment.isVisible()
    assert not player.controls.is_moving
    assert not player.curve_runner.is_busy


def test_recorded_result_is_shown_beside_the_recomputed_one(window):
    player = open_replay(window, make_recorded_case(bundle=None)).player
    drag_to(player, 300)
    tap_buttons(window, "Then")
    assert "Madrid-DIRECT 2, positive" in collect_text(player.form)
    assert "%" not in collect_text(player.form).replace("SpO2", "")
    assert "Shown then: Thrombectomy centre" in collect_text(player.result)
    assert player.result.prediction_panel.probability_label.text().endswith("%")
    tap_buttons(window, "The hospital's diagnosis")
    assert "Large-vessel occlusion" in collect_text(get_topmost_widget(window))


def test_prognosis_receives_the_frame_and_replay_keeps_its_position(window):
    player = open_replay(window).player
    player.controls.seek(300)
    tap_buttons(window, "Prognosis")
    assert "A replayed patient." in collect_text(window)
    tap_buttons(window, "Back to replay")
    assert player.isVisible()
    assert player.controls.position == 300


def pick_first_case(window, qtbot):
    rows = get_topmost_widget(window).findChild(ScrollArea).findChildren(Button)
    QTest.mouseClick(next(row for row in rows if row.isVisible()), LEFT_BUTTON)
    page = window.pages["replay"]
    qtbot.waitUntil(
        lambda: "Working…" not in collect_text(page) or bool(page.player), timeout=30_000
    )


def test_any_case_of_a_long_file_can_be_reached(window, qtbot, tmp_path):
    cases = [*(make_finished_case("hemorrhage") for _ in range(104)), make_recorded_case()]
    write_case_file(tmp_path / "long.ictuscase", cases)
    page = open_replay(window, tmp_path / "long.ictuscase")
    qtbot.waitUntil(lambda: "Cases 1 to 25 of 105" in collect_text(window), timeout=30_000)
    assert find_layout_errors(window) == []
    tap_buttons(window, "Next", "Next", "Next", "Next", "Next")
    assert "Cases 101 to 105 of 105" in collect_text(window)
    tap_buttons(window, "Search by ID, date, age, notes or diagnosis")
    get_topmost_widget(window).line_edit.setText("female 74")
    tap_buttons(window, "OK")
    assert "Cases 1 to 1 of 1" in collect_text(window)
    pick_first_case(window, qtbot)
    assert page.player.timeline.case.get_state().form["age"] == 74


def test_a_case_file_replaced_while_it_is_listed_plays_no_other_case(window, qtbot, tmp_path):
    write_case_file(
        path := tmp_path / "two.ictuscase", [make_finished_case(), make_finished_case()]
    )
    page = open_replay(window, path)
    qtbot.waitUntil(lambda: "Which case?" in collect_text(window), timeout=30_000)
    write_case_file(path, [make_finished_case(), make_finished_case()])
    pick_first_case(window, qtbot)
    assert "no longer holds that case" in collect_text(page)
    assert page.player is None


def test_a_probability_that_the_panel_withholds_is_not_plotted(window, qtbot):
    lesson, setup = load_bundled_lessons()[4], (window.workspace.bundle, window.workspace.protocol)
    case = build_replay_case(replace(lesson, stages=()), setup[1])  # Untreated hypoglycemia.
    arrived_at = case.get_state().at  # The replay ends with the last entry.
    case.add_event(Answered({"arrived_at": arrived_at}, at=arrived_at))
    record_result(case, compute_triage(case.get_state().observe(), *setup), *setup)
    player = open_replay(window, case).player
    qtbot.waitUntil(lambda: player.controls.plot.curve is not None, timeout=30_000)
    drag_to(player, player.timeline.length)
    assert player.triage.estimate.withheld
    plot = player.controls.plot
    for curve in (plot.curve, plot.recorded_curve):
        assert {point.lvo_probability for point in curve.points} == {None}
    tap_buttons(window, "Then")
    assert "Madrid-DIRECT 3, positive" in collect_text(player.form)
    assert "%" not in collect_text(player.form)


def test_what_if_drive_time_changes_the_destination(window):
    workspace = window.workspace
    travel = replace(workspace.protocol.travel, max_total_minutes=30)
    workspace.protocol = replace(workspace.protocol, travel=travel)
    player = open_replay(window).player
    recorded = [*player.timeline.case.events]
    drag_to(player, 300)
    tap_buttons(window, "Routes")
    QTest.mouseClick(get_topmost_widget(window).drive_buttons["scene_to_centre"], LEFT_BUTTON)
    tap_buttons(window, "4", "5", "OK")
    assert "45 min" in collect_text(get_topmost_widget(window))
    tap_buttons(window, "Close")
    assert "What if: Drive times" in collect_text(player)
    assert player.result.destination_card.destination_label.text() == "Nearest stroke unit"
    tap_buttons(window, "End what if")
    assert player.result.destination_card.destination_label.text() == "Thrombectomy centre"
    assert (player.timeline.case.events, workspace.case.events) == (recorded, [])


def test_an_encrypted_case_file_plays_without_being_imported(window, qtbot, tmp_path):
    path, passphrase = tmp_path / "two.ictuscase", "several plain words"
    write_case_file(path, [make_recorded_case(), make_recorded_case()], passphrase)
    page = open_replay(window, path)
    get_topmost_widget(window).line_edit.setText(passphrase)
    tap_buttons(window, "OK")
    qtbot.waitUntil(lambda: "Which case?" in collect_text(window), timeout=30_000)
    pick_first_case(window, qtbot)
    assert "ZQX-771" in collect_text(page.player)
    assert window.workspace.store.list_summaries() == []


def test_a_real_export_plays(window, qtbot, lifepak_export):
    page = open_replay(window, lifepak_export)
    qtbot.waitUntil(lambda: page.player is not None, timeout=60_000)
    drag_to(page.player, page.player.timeline.length)
    assert len(page.player.form.current_tab.trend.readings["heart_rate"]) > 1
    assert window.workspace.case.events == []


@pytest.mark.parametrize("name", ["notes.ictuscase", "notes.xml", "notes.zip"])
def test_invalid_file_shows_an_error_with_its_name(window, qtbot, tmp_path, name):
    (tmp_path / name).write_text("shopping list", encoding="utf-8")
    page = open_replay(window, tmp_path / name)
    qtbot.waitUntil(lambda: f"{name}: " in collect_text(page), timeout=30_000)
    assert page.player is None


def test_deleting_the_case_closes_the_player(window):
    workspace, case = window.workspace, make_recorded_case()
    workspace.store.import_cases([case])
    page = open_replay(window, case)
    workspace.store.delete_cases([case.id])
    workspace.show_page("replay")
    assert page.player is None


@pytest.mark.parametrize("language", ["en", "es"])
def test_replay_fits(launch, language):
    window = launch(language)
    player = open_replay(window).player
    player.controls.seek(1001)
    tap_buttons(player.form.current_tab.rows["gaze"], tr("Partial palsy"))
    for size in SCREEN_SIZES:
        window.resize(*size)
        for tab in ("Vitals", "Then", "Exam"):
            tap_buttons(window, tr(tab))
            assert find_layout_errors(window) == []
        tap_buttons(window, tr("Open"))
        assert find_layout_errors(window) == []
        list_open_dialogs(window)[0].dismiss()


@pytest.mark.parametrize("language", ["en", "es"])
def test_many_notices_do_not_push_the_probability_out_of_view(launch, language):
    window = launch(language)
    player = open_replay(window).player
    player.controls.seek(1001)
    player.add_event(Answered({"gaze": 0, "arm_right": 1, "spo2": 90}))
    player.add_event(Answered({"anticoagulant": True, "nihss": 42}))
    result = player.result
    assert len(player.triage.alerts) + len(player.triage.warnings) >= 3
    assert tr(EVIDENCE_LABELS["simulated"]) in format_result_difference(player.frame)
    for size in SCREEN_SIZES:
        window.resize(*size)
        process_events()
        label, view = result.prediction_panel.probability_label, result.scroll_area.viewport()
        if result.prediction_summary.isVisible():
            label = result.prediction_summary.probabilities_label
        assert (
            label.isVisible() and result.critical_alerts.isVisible() and result.warnings.isVisible()
        )
        assert label.mapTo(view, label.rect().bottomLeft()).y() <= view.height(), size


def test_the_timeline_marks_the_episode_and_each_event_can_be_reached(window, qtbot):
    case = DEMO_PATIENTS["treated_hemorrhage"].build_case(window.workspace.clock())
    case.add_event(Answered({"pre_alert_at": window.workspace.clock()}))
    player = open_replay(window, case).player
    plot = player.controls.plot
    qtbot.waitUntil(lambda: plot.curve is not None, timeout=30_000)
    kinds = [marker.kind for marker in plot.markers]
    assert (kinds.count("examination"), kinds.count("treatment")) == (1, 1)
    assert kinds.count("critical") == 3  # Hemorrhage, pressure and anticoagulant, once each.
    assert plot.markers[-1].text == "Pre-alert"
    assert not player.triage.observation.treatments
    tap_buttons(window, "Events")
    treatment = plot.markers[kinds.index("treatment")]
    tap_buttons(window, f"{format_position(treatment.position)}  {treatment.text}")
    assert [name for _, name in player.triage.observation.treatments] == ["antihypertensive_at"]
