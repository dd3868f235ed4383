"""Monitor import through the real window, watcher and reader subprocess."""

import os
import signal
import sys
import threading
import time
from datetime import timedelta

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from app.i18n import tr
from app.session import reader_process
from app.session.monitor_import import controller
from ingest.cases.case import Case
from ingest.core.times import get_current_time
from tests.app.support.interaction import collect_text, find_button, get_topmost_widget, tap_buttons
from tests.app.support.layout_checks import SCREEN_SIZES, find_layout_errors
from tests.ingest.monitors.builders import (
    make_lifepak_event,
    make_lifepak_report,
    make_lifepak_waveform,
    write_files,
)


class WindowDriver:
    """A window on the Vitals tab, and the directory to which its monitor exports."""

    def __init__(self, window, qtbot, directory):
        self.window, self.workspace, self.directory = window, window.workspace, directory
        self.qtbot, self.start = qtbot, get_current_time().replace(microsecond=0, tzinfo=None)
        self.workspace.update_settings(watch_directory=str(directory))
        self.controller = self.workspace.start_monitor_import()
        window.show_page("vitals")

    def write_export(self, sbp_by_minute, name="vitals.csv"):
        rows = (f"{self.start + timedelta(minutes=m)},{v},90\n" for m, v in sbp_by_minute.items())
        (self.directory / name).write_text("time,sbp,dbp\n" + "".join(rows))
        return self.directory / name

    def wait_until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=20_000)

    def wait_for_text(self, text):
        self.wait_until(lambda: text in collect_text(self.window))

    def attach_export(self, sbp_by_minute):
        self.write_export(sbp_by_minute)
        self.wait_for_text("Yes, attach")
        tap_buttons(self.window, "Yes, attach")

    @property
    def pressures(self):
        series = self.workspace.observation.readings.get("sbp")
        return series.values.tolist() if series else []


@pytest.fixture
def driver(window, qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr(controller, "POLL_INTERVAL_MS", 10)
    return WindowDriver(window, qtbot, tmp_path)


def test_an_export_waits_for_one_tap_and_then_grows_by_itself(driver):
    driver.write_export({-5: 150})
    driver.wait_for_text("5 min ago\nPressure 150/90 mmHg")
    assert driver.pressures == []
    tap_buttons(driver.window, "Yes, attach")
    assert driver.pressures == [150]
    driver.write_export({-5: 150, -1: 170})
    driver.wait_until(lambda: driver.pressures == [150, 170])
    assert driver.controller.offer is None


def test_the_last_patients_export_raises_a_warning_and_is_not_attached(driver):
    driver.attach_export({-5: 150})
    first = driver.workspace.case
    driver.workspace.start_new_case()
    driver.window.show_page("vitals")
    driver.write_export({-5: 150, -1: 170})
    driver.wait_for_text("Pressure 170/90 mmHg\nAlready attached to another case")
    assert driver.pressures == []
    assert len(first.get_state().recording.readings["sbp"]) == 1
    tap_buttons(driver.window, "Not this patient")
    assert driver.controller.offer is None


def test_a_reopened_case_takes_no_readings_of_the_patient_after_it(driver):
    driver.attach_export({-5: 150})
    first = driver.workspace.case
    driver.workspace.start_new_case()
    driver.controller.accept_offer(driver.controller.offer)
    driver.workspace.open_case(first)
    driver.write_export({-5: 150, -1: 220})
    driver.wait_until(lambda: driver.controller.offer)
    assert driver.pressures == [150]


def test_readings_after_a_long_pause_need_another_tap(driver):
    driver.write_export({-50: 150})
    driver.wait_for_text("Old export")
    tap_buttons(driver.window, "Attach anyway")
    driver.write_export({-50: 150, -1: 220})
    driver.wait_for_text("more than one patient")
    assert driver.pressures == [150]
    tap_buttons(driver.window, "Attach anyway")
    assert driver.pressures == [150, 220]


def test_a_read_that_ends_after_new_patient_is_dropped(driver, monkeypatch):
    driver.workspace.update_settings(watch_directory=None)
    may_finish, finished = threading.Event(), threading.Event()

    def read_slowly(path, **options):
        may_finish.wait()  # On the GUI thread this would never return.
        imported = reader_process.read_export_in_subprocess(path, **options)
        finished.set()
        return imported

    monkeypatch.setattr(controller, "read_export_in_subprocess", read_slowly)
    driver.controller.import_path(driver.write_export({-1: 150}))
    driver.workspace.start_new_case()
    may_finish.set()
    driver.wait_until(finished.is_set)
    driver.qtbot.wait(60)
    assert (driver.controller.offer, driver.workspace.case.events) == (None, [])


def test_a_tap_never_attaches_an_export_that_arrived_during_the_press(driver):
    driver.write_export({-5: 150})
    driver.wait_for_text("Yes, attach")
    attach = find_button(driver.window, "Yes, attach")
    QTest.mousePress(attach, Qt.MouseButton.LeftButton)
    driver.write_export({-1: 220}, "other.csv")
    driver.wait_for_text("220/90")
    QTest.mouseRelease(attach, Qt.MouseButton.LeftButton)
    assert driver.pressures == []


def test_a_fictional_case_takes_no_real_export(driver):
    driver.workspace.open_case(Case(fictional=True))
    driver.controller.import_path(driver.write_export({-1: 150}))
    driver.wait_until(lambda: not driver.controller.is_importing)
    assert driver.controller.offer is None


def test_a_monitor_whose_clock_is_ahead_still_gives_its_readings(driver):
    driver.write_export({55: 150, 60: 170})
    driver.wait_for_text("60 min ahead")
    tap_buttons(driver.window, "Attach anyway")
    assert driver.pressures == [150, 170]
    assert driver.workspace.observation.get_reading_age_minutes("sbp") < 1


def test_a_real_export_gives_readings_at_the_tap_and_rhythm_afterwards(driver, lifepak_export):
    driver.window.open_path(lifepak_export)
    driver.wait_for_text("Old export")
    tap_buttons(driver.window, "The monitor's clock is wrong")
    QTest.mouseClick(
        find_button(driver.window, "Attach as just measured"), Qt.MouseButton.LeftButton
    )
    recording = driver.workspace.state.recording
    assert (len(recording.readings["heart_rate"]), len(recording.rhythm)) == (36, 0)
    assert driver.workspace.observation.get_reading_age_minutes("heart_rate") < 1
    driver.wait_until(lambda: not driver.controller.is_reading_waveforms)
    assert len(driver.workspace.state.recording.rhythm) > 0


def test_a_12_lead_taken_later_arrives_with_its_traces_and_a_new_id_needs_a_tap(driver):
    trend = make_lifepak_report(make_lifepak_event(60, sbp=170))
    write_files(driver.directory, {"a_TrendData.xml": trend})
    driver.wait_for_text("LP15  ·  S-1")
    tap_buttons(driver.window, "Attach anyway")
    ecg = make_lifepak_report(make_lifepak_event(120, "12Lead", heart_rate=88))
    traces = make_lifepak_waveform({"I": [1, 0], "II": [2, 0.5]}, rate=500)
    write_files(driver.directory, {"a_12-Lead 1.xml": ecg, "a_12-Lead 1_Waveform.xml": traces})
    driver.wait_until(
        lambda: any(ecg.leads for ecg in driver.workspace.state.recording.twelve_leads)
    )
    later = make_lifepak_report(make_lifepak_event(60, sbp=170), make_lifepak_event(180, sbp=220))
    files = {"a_TrendData.xml": later, "a_12-Lead 1.xml": ecg, "a_12-Lead 1_Waveform.xml": traces}
    write_files(
        driver.directory, {name: text.replace(b"P-I-1", b"P-2") for name, text in files.items()}
    )
    driver.wait_for_text("another patient ID: P-2")
    assert driver.pressures == [170]


def test_a_struck_reading_leaves_the_result_and_undo_brings_it_back(driver):
    driver.attach_export({-5: 150, -1: 260})
    tap_buttons(driver.window, "Strike out a reading")
    row = next(
        line
        for line in collect_text(get_topmost_widget(driver.window)).splitlines()
        if "260/90" in line
    )
    tap_buttons(driver.window, row, "Strike out as an artefact")
    assert driver.pressures == [150]
    driver.workspace.undo_last_entry()
    assert driver.pressures == [150, 260]
    tap_buttons(driver.window, "Remove recording", "Remove")
    assert (driver.pressures, driver.controller.offer) == ([], None)


def test_a_missing_directory_and_an_unreadable_file_are_reported(driver):
    driver.directory.rmdir()
    driver.wait_for_text("watch folder is missing")
    driver.directory.mkdir()
    (driver.directory / "case.pco").write_bytes(b"closed")
    driver.wait_for_text("case.pco: a .pco file")


@pytest.mark.parametrize("language", ["en", "es"])
def test_the_offer_and_the_readings_fit_every_screen(driver, language):
    driver.attach_export({-5: 150})
    driver.controller.import_path(driver.write_export({-90: 150, -20: 170}, "old.csv"))
    driver.wait_until(lambda: driver.controller.offer)
    driver.workspace.update_settings(language=language)
    driver.window.show_page("vitals")
    for size in SCREEN_SIZES:
        driver.window.resize(*size)
        assert find_layout_errors(driver.window) == []
        tap_buttons(driver.window, tr("Strike out a reading"))
        assert find_layout_errors(get_topmost_widget(driver.window)) == []
        tap_buttons(driver.window, tr("Close"))


def test_a_corrected_table_shows_a_banner_until_it_is_accepted(driver):
    driver.attach_export({-5: 150, -1: 250})
    driver.write_export({-5: 150})
    driver.wait_for_text("Use the changed file?")
    assert "monitor file has changed" in collect_text(driver.window.banners)
    assert (driver.pressures, driver.controller.status) == ([150, 250], "Monitor: check")
    assert find_layout_errors(driver.window) == []
    tap_buttons(driver.window, "Replace the readings")
    assert (driver.pressures, driver.workspace.monitor_problem) == ([150], "")


def test_an_old_file_from_a_monitor_that_is_ahead_is_an_old_export(driver, tmp_path_factory):
    driver.directory = tmp_path_factory.mktemp("usb")
    path = driver.write_export({-5: 150})
    os.utime(path, (time.time() - 65 * 60,) * 2)
    driver.window.open_path(path)
    driver.wait_for_text("Old export")
    assert "60 min ahead" in collect_text(driver.window)
    assert "File written" in collect_text(driver.window)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGSTOP")
@pytest.mark.parametrize("route", ["watched", "manual"])
def test_a_stopped_reader_is_restarted_with_a_banner(driver, monkeypatch, route):
    driver.attach_export({-5: 150})
    driver.wait_until(lambda: not driver.controller.is_reading_waveforms)
    if route == "manual":
        driver.workspace.update_settings(watch_directory=None)
    stopped = [process.popen for process in reader_process._running_processes]
    for popen in stopped:
        popen.send_signal(signal.SIGSTOP)
    monkeypatch.setattr(controller, "TIMEOUT_BANNER_MS", 500)
    with monkeypatch.context() as patch:
        patch.setattr(reader_process, "READ_TIMEOUT_SECONDS", 0.5)
        path = driver.write_export({-5: 150, -1: 170})
        if route == "manual":
            driver.controller.import_path(path)
        driver.wait_for_text("stalled and was restarted")
    driver.wait_until(lambda: driver.pressures == [150, 170])
    driver.wait_until(lambda: all(popen.poll() is not None for popen in stopped))
    driver.wait_until(lambda: "stalled" not in collect_text(driver.window))
