import bz2
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from os import utime

import pytest

from app.handover.fhir import build_fhir_bundle
from app.handover.pdf import render_handover_pdf
from app.handover.text import Handover
from app.window.page_registry import PAGES
from ingest.cases.deidentify import deidentify
from ingest.cases.events import Answered, ReadingsTyped
from ingest.core.times import get_current_time
from models.triage.onset import OnsetTiming
from tests.app.support.interaction import collect_text, get_topmost_widget, tap_buttons


def enter_assessment(tablet):
    tablet.workspace.add_event(
        Answered({"last_known_well": get_current_time() - timedelta(minutes=200), "gaze": 2})
    )
    tablet.workspace.add_event(ReadingsTyped({"sbp": 260}))
    tablet.advance_time(10)


def get_pressure_age_minutes(tablet):
    return round(tablet.workspace.observation.get_reading_age_minutes("sbp"))


def strike_out_pressure(tablet):
    tablet.workspace.show_page("vitals")
    tap_buttons(tablet.window, "Strike out a reading")
    row = next(
        line
        for line in collect_text(get_topmost_widget(tablet.window)).splitlines()
        if "260" in line
    )
    tap_buttons(tablet.window, row, "Strike out as an artefact")


@pytest.fixture
def madrid_time_zone():
    if not hasattr(time, "tzset"):
        pytest.skip("needs a time zone of its own")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("day", [(3, 29), (10, 25)], ids=["spring", "autumn"])
def test_daylight_saving_in_the_middle_of_a_case_changes_no_interval(madrid_time_zone, tablet, day):
    tablet.restart(after=datetime(2026, *day, 0, 45, tzinfo=UTC) - get_current_time())
    enter_assessment(tablet)
    offset = get_current_time().utcoffset()
    tablet.advance_time(10)
    assert get_current_time().utcoffset() != offset
    assert (
        round(OnsetTiming.from_observation(tablet.workspace.observation).minutes_since_well) == 220
    )
    assert get_pressure_age_minutes(tablet) == 20
    assert not tablet.workspace.clock_problem
    strike_out_pressure(tablet)
    assert tablet.pressures == []
    tablet.assert_stored_case_matches_window()


@pytest.mark.parametrize(("shift_minutes", "expected_age"), [(-180, 15), (-4, 15), (180, 195)])
def test_a_clock_that_is_set_is_announced_and_loses_nothing(tablet, shift_minutes, expected_age):
    """Set forward, it counts as time that passed: readings look older, never fresher."""
    enter_assessment(tablet)
    tablet.shift_clock(shift_minutes)
    tablet.advance_time(5)
    assert f"clock was changed by {shift_minutes:+} min" in collect_text(tablet.window)
    assert "same patient" not in collect_text(tablet.window)
    assert get_pressure_age_minutes(tablet) == expected_age
    strike_out_pressure(tablet)
    assert tablet.pressures == []
    tablet.workspace.add_event(
        Answered({"last_known_well": get_current_time() - timedelta(minutes=215)})
    )
    assert "clock was changed" not in collect_text(tablet.window)
    tablet.assert_stored_case_matches_window()
    tablet.restart()
    assert tablet.workspace.state.form["gaze"] == 2


@contextmanager
def record_calls_invalid_on_windows():
    """Record local-time conversions before 3 January 1970, which Windows' C library rejects."""
    calls = []
    monitoring, tool_id = sys.monitoring, sys.monitoring.PROFILER_ID

    def record_call(code, offset, function, first_argument):
        if getattr(function, "__name__", "") not in ("astimezone", "timestamp"):
            return monitoring.DISABLE  # Other call sites then run at full speed.
        value = getattr(function, "__self__", first_argument)
        if value.replace(tzinfo=None) < datetime(1970, 1, 3):
            calls.append(f"{code.co_filename}: {code.co_qualname}")
        return None

    monitoring.use_tool_id(tool_id, "1970 check")
    monitoring.register_callback(tool_id, monitoring.events.CALL, record_call)
    monitoring.set_events(tool_id, monitoring.events.CALL)
    try:
        yield calls
    finally:
        monitoring.free_tool_id(tool_id)


def test_a_monitor_that_says_1970_reaches_every_page_as_windows_needs(
    tablet, wait_until, real_data
):
    export = tablet.watch_directory / "zoll.json"
    content = bz2.decompress((real_data / "zoll" / "ZOLL_test_case.json.bz2").read_bytes())
    (partial_path := export.with_suffix(".part")).write_bytes(content)
    utime(partial_path, (0, 0))
    workspace = tablet.workspace
    for page in (*PAGES, "handover", "vitals"):  # Import the pages before monitoring calls.
        workspace.show_page(page)
    with record_calls_invalid_on_windows() as calls:
        datetime(1970, 1, 2).timestamp()
        assert calls.pop()
        partial_path.replace(export)
        wait_until(lambda: tablet.monitor_controller.offer)
        tap_buttons(tablet.window, "Attach anyway", "Strike out a reading", "Close")
        wait_until(lambda: not tablet.monitor_controller.is_reading_waveforms)
        assert str(workspace.state.recording.last_reading_time).startswith("1970")
        for page in ("handover", "ecg", "prognosis", "cases", "audit", "vitals"):
            workspace.show_page(page)
            tablet.window.grab()
        for subject in (workspace.case, deidentify(workspace.case)):
            workspace.show_page("replay", subject)
            tablet.window.grab()
        handover = Handover(workspace.triage, workspace.state)
        assert render_handover_pdf(handover) and build_fhir_bundle(handover)
    assert calls == []
