"""The previous patient's case or monitor recording is still open for the next patient."""

from datetime import timedelta

import pytest

from app.widgets.dialog import list_open_dialogs
from ingest.cases.events import Answered, DestinationDecided
from ingest.core.times import get_current_time
from tests.app.support.interaction import collect_text, get_topmost_widget, tap_buttons
from tests.app.support.layout_checks import find_layout_errors

QUESTION = "Is this still the same patient?"


def attach_export(tablet, wait_until, pressures, start):
    tablet.write_export(pressures, start)
    tablet.workspace.show_page("vitals")
    wait_until(lambda: tablet.monitor_controller.offer)
    tap_buttons(tablet.window, "Yes, attach")


@pytest.mark.parametrize("scenario", ["restart", "left open", "tapped on waking"])
def test_a_case_left_for_hours_asks_whose_it_is(tablet, scenario):
    tap_buttons(tablet.window, "Forced deviation")
    if scenario == "restart":
        tablet.restart(after=timedelta(hours=3))
    elif scenario == "left open":
        tablet.advance_time(180)
    else:
        tablet.elapsed_time += timedelta(hours=3)
        tap_buttons(tablet.window, "Unstable")
    tablet.advance_time(1)
    assert len(list_open_dialogs(tablet.window)) == 1
    assert QUESTION in collect_text(tablet.window)
    assert find_layout_errors(get_topmost_widget(tablet.window)) == []
    tap_buttons(tablet.window, "New patient")
    assert (tablet.workspace.state.form, list_open_dialogs(tablet.window)) == ({}, [])
    assert len(tablet.workspace.store.list_summaries()) == 1


def test_a_long_transport_is_asked_about_once_an_hour_and_a_crash_not_at_all(tablet):
    tap_buttons(tablet.window, "Forced deviation")
    tablet.restart(after=timedelta(minutes=50))
    assert QUESTION not in collect_text(tablet.window)
    tablet.advance_time(20)
    tap_buttons(tablet.window, "Same patient")
    tablet.advance_time(50)
    assert QUESTION not in collect_text(tablet.window)
    assert tablet.workspace.state.form == {"gaze": 2}


@pytest.mark.parametrize("scenario", ["left open", "reopened"])
def test_an_earlier_case_takes_no_more_readings_without_a_tap(tablet, wait_until, scenario):
    start, workspace = get_current_time(), tablet.workspace
    attach_export(tablet, wait_until, {-1: 150}, start)
    if scenario == "reopened":
        first_case = workspace.case
        workspace.start_new_case()
        workspace.open_case(first_case)
    tablet.advance_time(70 if scenario == "left open" else 0)
    tablet.write_export(
        {-1: 150} | (dict.fromkeys((20, 45, 65), 220) if scenario == "left open" else {0: 220}),
        start,
    )
    wait_until(lambda: tablet.monitor_controller.offer)
    assert tablet.pressures == [150]


def test_a_monitor_left_running_gives_the_next_patient_only_their_part(tablet, wait_until):
    start, workspace = get_current_time(), tablet.workspace
    attach_export(tablet, wait_until, {-1: 220}, start)
    tap_buttons(tablet.window, "New patient")
    tablet.advance_time(40)
    pressures = {-1: 220, 15: 210, 38: 130}
    tablet.write_export(pressures, start)
    workspace.show_page("vitals")
    wait_until(lambda: "130/90" in collect_text(tablet.window))
    button_text = next(
        line for line in collect_text(tablet.window).splitlines() if "Attach only" in line
    )
    assert f"{start + timedelta(minutes=38):%H:%M}" in button_text
    assert find_layout_errors(tablet.window) == []
    tap_buttons(tablet.window, button_text)
    assert tablet.pressures == [130]
    tablet.write_export(pressures | {39: 140}, start)
    wait_until(
        lambda: len(tablet.pressures) > 1 and not tablet.monitor_controller.is_reading_waveforms
    )
    assert tablet.pressures == [130, 140]
    tablet.assert_stored_case_matches_window()


def test_an_unattached_recording_that_overlaps_the_previous_case_has_a_warning(tablet, wait_until):
    start = get_current_time()
    tablet.workspace.add_event(Answered({"gaze": 2}))
    tablet.workspace.add_event(DestinationDecided("thrombectomy_centre"))
    tablet.advance_time(10)
    tap_buttons(tablet.window, "New patient")
    tablet.write_export({-2: 220, 9: 130}, start)
    wait_until(lambda: tablet.monitor_controller.offer)
    assert tablet.monitor_controller.offer.warnings == (
        "The monitor was already recording during the last case.",
    )
