"""The disk becomes full or read-only, or the watch directory is deleted, during a case."""

import errno
import shutil
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from app.storage.settings import SettingsFile
from app.widgets.dialog import list_open_dialogs
from ingest.cases.events import Answered
from ingest.core.times import get_current_time
from tests.app.storage.test_case_store import posix_only, simulate_full_disk
from tests.app.support.interaction import collect_text, get_topmost_widget, tap_buttons


@contextmanager
def simulate_read_only_disk(tablet):
    """Set SQLite to query-only and make `fsync` fail, because root ignores permission bits."""
    [connection] = (database._connection for database in tablet.workspace.store._databases)
    connection.execute("PRAGMA query_only = ON")
    with patch("os.fsync", side_effect=OSError(errno.EROFS, "Read-only file system")):
        yield
    connection.execute("PRAGMA query_only = OFF")


@posix_only
@pytest.mark.parametrize(
    "simulate_failure",
    [lambda _: simulate_full_disk(), simulate_read_only_disk],
    ids=["full", "locked"],
)
def test_triage_goes_on_and_everything_is_saved_once_the_disk_is_back(tablet, simulate_failure):
    window, workspace = tablet.window, tablet.workspace
    tap_buttons(window, "Forced deviation")
    with simulate_failure(tablet):
        tap_buttons(window, "Unstable", "Menu", "Night")
        window_text = collect_text(window)
        tap_buttons(window, "New patient", "Unstable")
    assert "Not saved" in window_text
    assert "Nearest hospital" in window_text
    assert not SettingsFile(workspace.data_directory / "settings.json").settings.night
    tablet.advance_time(0)
    assert "Not saved" not in collect_text(window)
    tablet.restart()
    store = tablet.workspace.store
    forms = [store.load_case(summary.id).get_state().form for summary in store.list_summaries()]
    assert forms == [{"unstable": True}, {"gaze": 2, "unstable": True}]
    assert tablet.workspace.settings.night


@posix_only
@pytest.mark.parametrize("action", ["Save PDF", "Save FHIR"])
def test_a_handover_to_a_full_or_removed_drive_is_reported_and_leaves_no_file(tablet, action):
    window = tablet.window
    tap_buttons(window, "Forced deviation", "Handover", action)
    with simulate_full_disk():
        tap_buttons(window, "Save here")
    assert "full, read-only or gone" in collect_text(window)
    assert list(tablet.export_directory.iterdir()) == []
    tap_buttons(window, action, "Save here")
    assert "Saved as" in collect_text(window)
    tap_buttons(window, action)
    shutil.rmtree(tablet.export_directory)
    tap_buttons(window, "Save here")
    assert "full, read-only or gone" in collect_text(window)


@posix_only
@pytest.mark.parametrize("passphrases", [[], ["several long words"] * 2], ids=["open", "encrypted"])
def test_an_export_to_a_full_drive_is_reported_and_leaves_no_file(tablet, wait_until, passphrases):
    window = tablet.window
    tap_buttons(window, "Forced deviation", "Menu", "Cases", "Select all", "Export")
    tap_buttons(window, "Complete, encrypted" if passphrases else "De-identified")
    for passphrase in passphrases:
        get_topmost_widget(window).line_edit.setText(passphrase)
        tap_buttons(window, "OK")
    with simulate_full_disk():
        tap_buttons(window, "Save here")
        wait_until(lambda: "Cancel" not in collect_text(list_open_dialogs(window)[-1]))
    assert "the disk is full" in collect_text(get_topmost_widget(window))
    assert list(tablet.export_directory.iterdir()) == []


def test_a_deleted_and_recreated_watch_directory_loses_no_reading(tablet, wait_until):
    start = get_current_time()
    tablet.write_export({-5: 150}, start)
    tablet.workspace.show_page("vitals")
    wait_until(lambda: tablet.monitor_controller.offer)
    tap_buttons(tablet.window, "Yes, attach")
    wait_until(lambda: not tablet.monitor_controller.is_reading_waveforms)
    shutil.rmtree(tablet.watch_directory)
    wait_until(lambda: "Monitor folder missing" in collect_text(tablet.window))
    assert tablet.pressures == [150]
    tablet.watch_directory.mkdir()
    tablet.write_export({-5: 150, -1: 170}, start)
    wait_until(lambda: tablet.pressures == [150, 170])
    assert "missing" not in collect_text(tablet.window.top_bar)


def test_a_case_leaves_nothing_readable_on_the_disk_or_the_console(tablet, capfd, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tablet.root))
    tablet.workspace.add_event(
        Answered({"id": "Quintanilla", "notes": "Quintanilla takes warfarin"})
    )
    tap_buttons(tablet.window, "Handover", "QR code", "Close", "Menu", "Cases")
    tablet.workspace.show_page("replay", tablet.workspace.case)
    files = [path for path in tablet.root.rglob("*") if path.is_file()]
    expected_names = {"cases.db", "cases.key", "settings.json", "log.jsonl"}
    assert {path.name.split("-")[0] for path in files} <= expected_names
    assert not any(b"uintanilla" in path.read_bytes() for path in files)
    assert "uintanilla" not in "".join(capfd.readouterr())
