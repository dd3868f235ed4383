"""Drives the real window with a fake clock, a fake GPS receiver and temporary directories."""

import os
import sys
import time
from contextlib import closing
from datetime import datetime, timedelta
from operator import attrgetter

import msgspec
import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from app.formatting import format_destination_kind
from app.i18n import set_language
from app.pages.assessment.route import source_dialog
from app.result.destination_card import Confirmation
from app.result.panel import ResultPanel
from app.session import clock_change_detector
from app.session.monitor_import import controller
from app.session.positioning import controller as routing_controller
from app.session.positioning import receivers
from app.session.positioning.demo_town import select_case_protocol
from app.session.workspace import Workspace
from app.storage.case_store import CaseStore
from app.storage.model_registry import get_region_slot, install_file
from app.widgets import file_picker
from app.widgets.file_picker import FilePickerDialog
from app.window.main_window import MainWindow
from ingest.core import times
from ingest.core.atomic_write import write_atomically
from models.region.paths import DEMO_PROTOCOL_PATH, DEMO_REGION_PATH
from models.triage.result import compute_triage
from tests.app.session.test_positioning import make_sentences
from tests.app.support.layout_checks import process_events

needs_pty = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
_COMPARED_PANEL_SECTIONS = (
    "destination_card",
    "scale_card.header",
    "scale_card.details",  # The layout hides it where there is no room.
    "critical_alerts",
    "other_alerts",
    "destination_notes",
    "route_comparison",
    "warnings",
)


class TabletDriver:
    def __init__(self, root, monkeypatch):
        self.root = root
        self.watch_directory = root / "monitor"
        self.export_directory = root / "export"
        self.watch_directory.mkdir(exist_ok=True)
        self.export_directory.mkdir(exist_ok=True)
        self._pty_descriptors, self._serial_ports, self._fix_count = (), [], 0
        for link in root.glob("gps-*"):  # A killed run's terminal may belong to another process.
            link.unlink()
        monkeypatch.setattr(source_dialog, "list_serial_ports", lambda: self._serial_ports)
        self.clock_offset = self.elapsed_time = timedelta()
        self.uncaught_errors = []
        monkeypatch.setenv("ICTUS_HOME", str(root / "data"))
        monkeypatch.setattr(controller, "POLL_INTERVAL_MS", 10)
        monkeypatch.setattr(
            sys, "excepthook", lambda kind, error, trace: self.uncaught_errors.append(error)
        )
        self._install_fake_clock(monkeypatch)
        self._restrict_file_pickers(monkeypatch)
        self._start()
        self.workspace.update_settings(
            language="en",
            watch_directory=str(self.watch_directory),
            export_directory=str(self.export_directory),
        )

    def _install_fake_clock(self, monkeypatch):
        tablet, uptime = self, times.get_uptime

        class FakeDatetime(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime.now(tz) + tablet.clock_offset + tablet.elapsed_time

        monkeypatch.setattr(times, "datetime", FakeDatetime)
        for module in (clock_change_detector, routing_controller, receivers):
            monkeypatch.setattr(
                module, "get_uptime", lambda: uptime() + self.elapsed_time.total_seconds()
            )

    def _restrict_file_pickers(self, monkeypatch):
        """Prevent random taps from reading or writing outside the test's directories."""
        show_directory = FilePickerDialog.show_directory
        allowed_directories = self.watch_directory, self.export_directory

        def show_allowed_directory(picker, directory):
            is_inside = any(map(directory.is_relative_to, allowed_directories))
            show_directory(picker, directory if is_inside else self.export_directory)

        monkeypatch.setattr(FilePickerDialog, "show_directory", show_allowed_directory)
        monkeypatch.setattr(FilePickerDialog, "_prompt_for_path", lambda picker: None)
        monkeypatch.setattr(
            file_picker, "_list_drives", lambda: [("monitor", self.watch_directory)]
        )

    def _start(self):
        self.workspace = Workspace()
        self.window = MainWindow(self.workspace)
        self.window.show()
        self.monitor_controller = self.workspace.start_monitor_import()
        process_events()
        wait_until(lambda: not self.workspace.routing.is_loading)

    def restart(self, after=timedelta()):
        self._close_window()
        self.elapsed_time += after
        self._start()

    def close(self):
        self._close_window()
        for descriptor in self._pty_descriptors:
            os.close(descriptor)
        self._pty_descriptors = ()

    def _close_window(self):
        self.workspace.close()
        process_events()
        set_language("en")

    def install_region(self):
        """Install the demo town as the service's region, with a receiver on a pseudo-terminal."""
        if self.workspace.routing.installed_region is None:
            install_file(DEMO_PROTOCOL_PATH)
            # `install_file` refuses the demo region.
            path = get_region_slot().directory / "000001.ictusregion"
            write_atomically(path, DEMO_REGION_PATH.read_bytes())
            self.workspace.reload_model_and_protocol()
        if not self._pty_descriptors:
            self._pty_descriptors = os.openpty()
            link = self.root / f"gps-{os.getpid()}"
            link.symlink_to(os.ttyname(self._pty_descriptors[1]))
            self._serial_ports.append((str(link), "GPS"))
        self.workspace.update_settings(
            position_source="serial", serial_port=self._serial_ports[0][0]
        )
        wait_until(lambda: not self.workspace.routing.is_loading)

    def send_fix(self, latitude, longitude, knots=0):
        """Write a fix to the receiver, and wait until it is usable."""
        routing = self.workspace.routing
        self._fix_count += 1
        sentences = make_sentences(latitude, longitude, self._fix_count % 60, knots=knots)
        os.write(self._pty_descriptors[0], sentences)

        def is_fix_usable():
            routing.poll_receiver()
            return routing.status.state == "good"

        wait_until(is_fix_usable)

    def advance_time(self, minutes):
        self.elapsed_time += timedelta(minutes=minutes)
        self.workspace.tick()

    def shift_clock(self, minutes):
        self.clock_offset += timedelta(minutes=minutes)
        self.workspace.tick()

    def write_export(self, pressures, start=None, name="vitals.csv"):
        """Write a table of systolic `pressures`, keyed by minutes after `start` (default: now)."""
        start = (start or times.get_current_time()).replace(microsecond=0, tzinfo=None)
        rows = (
            f"{start + timedelta(minutes=minutes)},{sbp},90,80\n"
            for minutes, sbp in pressures.items()
        )
        (self.watch_directory / name).write_text("time,sbp,dbp,heart_rate\n" + "".join(rows))
        # The file system does not follow the fake clock.
        modified_at = times.get_current_time().timestamp()
        os.utime(self.watch_directory / name, (modified_at, modified_at))

    @property
    def pressures(self):
        series = self.workspace.observation.readings.get("sbp")
        return series.values.tolist() if series else []

    def assert_no_errors(self):
        if self.uncaught_errors:
            raise self.uncaught_errors.pop()
        assert not (self.workspace.bundle_problem or self.workspace.protocol_problem)

    def assert_stored_case_matches_window(self):
        """Compare through a second connection, which sees only committed data."""
        workspace = self.workspace
        workspace.flush_shown_result()
        if not workspace.case.events:
            return
        with closing(CaseStore(workspace.data_directory)) as store:
            stored = store.load_case(workspace.case.id)
        assert _convert_to_json(stored.events) == _convert_to_json(workspace.case.events)
        state, shown = stored.get_state(), workspace.state
        assert (state.form, state.drive_minutes) == (shown.form, shown.drive_minutes)
        assert (state.decision, state.recording) == (shown.decision, shown.recording)
        assert state.position == shown.position
        result, triage = state.result_event.result, workspace.triage
        assert result.probabilities == (triage.estimate.probabilities or {})
        assert result.destination.kind == triage.destination.kind
        destination_label = self.window.assessment.result_panel.destination_card.destination_label
        kind = shown.decision.kind if shown.decision else triage.destination.kind
        assert destination_label.text() == format_destination_kind(kind)
        self._assert_panel_matches_fresh_triage(stored)

    def _assert_panel_matches_fresh_triage(self, case):
        """Compare the live result panel with a new one, which has no cached state."""
        workspace, live_panel = self.workspace, self.window.assessment.result_panel
        if not live_panel.isVisible():
            return
        state = case.get_state()
        triage = compute_triage(
            state.observe(workspace.observation.assessed_at),
            workspace.bundle,
            protocol=select_case_protocol(case, workspace.protocol),
            drive_minutes=state.drive_minutes,
            decision=state.decision,
            position=state.position,
        )
        assert triage.estimate.probabilities == workspace.triage.estimate.probabilities
        panel = ResultPanel()
        panel.show_triage(
            triage, None, confirmation=state.decision and Confirmation(state.decision)
        )
        shown, expected = map(_collect_panel_texts, (live_panel, panel))
        panel.deleteLater()
        process_events()
        assert shown == expected, f"shown {shown}, expected {expected}"


def wait_until(condition, timeout_seconds=120):
    """Process events at least once, and until `condition` returns true."""
    deadline = time.monotonic() + timeout_seconds
    QTest.qWait(1)
    while not condition():
        assert time.monotonic() < deadline, f"timed out after {timeout_seconds} s"
        process_events()
        time.sleep(0.005)  # Unlike `qWait`, this releases the GIL to worker threads.


def _collect_panel_texts(panel):
    """Return each section's sorted texts, since reused rows are not children in display order."""
    sections = attrgetter(*_COMPARED_PANEL_SECTIONS)(panel)
    texts = {
        name: sorted(
            label.text()
            for label in section.findChildren(QLabel)
            if label.isVisibleTo(section) and label.text()
        )
        for name, section in zip(_COMPARED_PANEL_SECTIONS, sections, strict=True)
    }
    alert_rows = (*panel.critical_alerts.rows, *panel.other_alerts.rows)
    return texts | {"alert order": [row.label.text() for row in alert_rows]}


def _convert_to_json(events):
    return msgspec.json.decode(msgspec.json.encode(events))
