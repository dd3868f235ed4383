from datetime import timedelta

import pytest

from ingest.cases.events import Answered, DestinationDecided, DriveTimesSet
from tests.app.support.interaction import collect_text, get_topmost_widget, tap_buttons
from tests.app.support.layout_checks import SCREEN_SIZES, find_layout_errors
from tests.app.support.pointer import Pointer


def set_minutes_ago(window, **minutes_by_field):
    now = window.workspace.clock()
    times = {name: now - timedelta(minutes=minutes) for name, minutes in minutes_by_field.items()}
    window.workspace.add_event(Answered(times))


def advance_clock(window, minutes):
    window.workspace.clock.offset += timedelta(minutes=minutes)
    window.workspace.refresh()


@pytest.mark.parametrize(
    ("minutes", "expected", "needs_attention"),
    [
        (101.5, ("4.5 h window", "2 h 48 min left"), False),
        (259.5, ("4.5 h window", "10 min left"), True),
        (299.5, ("24 h window", "19 h left"), False),
        (1500, ("24 h window", "Closed"), False),
    ],
)
def test_the_clock_shows_the_window_that_closes_next(window, minutes, expected, needs_attention):
    set_minutes_ago(window, last_known_well=minutes)
    status = window.top_bar.onset_button.status
    assert (status.window, status.needs_attention) == (expected, needs_attention)


def test_the_clock_and_the_arrival_follow_the_confirmed_destination(window):
    set_minutes_ago(window, last_known_well=90, departed_at=0)
    window.workspace.add_event(DriveTimesSet({"scene_to_centre": 45, "scene_to_local": 9}))
    for kind, arrival_minutes in (("thrombectomy_centre", 135), ("stroke_unit", 99)):
        window.workspace.add_event(DestinationDecided(kind))
        status = window.top_bar.onset_button.status
        assert status.elapsed_fraction == pytest.approx(90 / 270, abs=0.002)
        assert status.arrival_fraction == pytest.approx(arrival_minutes / 270, abs=0.002)
        assert "En route" in window.top_bar.scene_button.text()


def test_one_tap_starts_the_scene_clock_and_a_double_tap_does_no_more(window, monkeypatch):
    pointer, tile = Pointer(window, monkeypatch), window.top_bar.scene_button
    pointer.tap(tile)
    pointer.tap(tile, delay=0.2)
    assert get_topmost_widget(window) is window
    target = window.workspace.triage.clocks.on_scene_target_minutes
    advance_clock(window, 8)
    assert (tile.text(), tile.needs_attention) == (f"On scene\n8/{target:g} min", False)
    advance_clock(window, target - 7)
    assert tile.needs_attention
    tap_buttons(window, "Undo")
    assert "on_scene_at" not in window.workspace.state.form


def test_the_dialog_corrects_milestones_and_names_a_wrong_order(window):
    set_minutes_ago(window, departed_at=12.5)
    window.top_bar.scene_button.click()
    assert "on_scene_at" not in window.workspace.state.form
    rows = get_topmost_widget(window).rows
    tap_buttons(window, "On scene", "10 min ago")
    assert "wrong order: On scene / Departure" in collect_text(window)
    tap_buttons(window, "On scene", "20 min ago")
    rows["departed_at"].later_button.click()
    assert "Time on scene: 8 min" in collect_text(window)
    assert "wrong order" not in collect_text(window)
    rows["arrived_at"].now_button.click()
    assert not rows["arrived_at"].later_button.isEnabled()
    assert "Arrived" in window.top_bar.scene_button.text()


def test_old_vitals_are_marked(window, show_demo):
    window.workspace.start_monitor_import()
    show_demo(window)
    tile = window.top_bar.monitor_button
    assert f"{window.workspace.observation.latest['sbp'][1]:.0f}/" in tile.text()
    assert not tile.needs_attention
    advance_clock(window, 20)
    assert tile.needs_attention


@pytest.mark.parametrize("language", ["en", "es"])
def test_the_longest_statuses_fit(launch, show_demo, language):
    window = launch(language)
    monitor = window.workspace.start_monitor_import()
    show_demo(window)
    window.assessment.hide()

    def check_fit():
        for size in SCREEN_SIZES[:2]:
            window.resize(*size)
            assert find_layout_errors(window.top_bar) == []

    set_minutes_ago(window, last_known_well=220, on_scene_at=28)
    for minutes in (0, 28, 800, 340):
        advance_clock(window, minutes)
        check_fit()
    set_minutes_ago(window, departed_at=0)
    monitor.is_directory_missing = True
    window.workspace.add_event(DriveTimesSet({"scene_to_centre": 45, "scene_to_local": 9}))
    check_fit()
