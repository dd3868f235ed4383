from datetime import timedelta

from app.storage.model_registry import get_protocol_slot
from app.storage.service.action_log import read_log
from app.storage.service.pin import set_pin
from app.widgets.dialog import list_open_dialogs
from ingest.cases.events import Answered
from models.triage.protocol import BUNDLED_PROTOCOL_DIRECTORY
from tests.app.service.conftest import PIN, generate_keys, sign_files
from tests.app.support.interaction import collect_text, get_topmost_widget, tap_buttons


def add_patient(window, patient_id):
    workspace = window.workspace
    workspace.add_event(Answered({"id": patient_id}, at=workspace.clock()))
    return workspace.case


def test_pin_guards_service_actions_and_never_patient_care(window, ictus_home):
    tap_buttons(window, "Menu", "Service", "Set a PIN", *PIN, "OK", *PIN, "OK")
    assert "A PIN is set" in collect_text(window)
    add_patient(window, "MAD-4471")
    for page in ("assessment", "vitals", "route", "handover", "ecg", "prognosis", "cases"):
        window.show_page(page)
        assert not list_open_dialogs(window)
    tap_buttons(window, "Menu", "Night")
    assert window.workspace.settings.night
    for steps in (
        ("Menu", "Service"),
        ("Menu", "Edit protocol"),
        ("Menu", "Unit name"),
        ("Select all", "Export", "Complete, encrypted"),
    ):
        tap_buttons(window, *steps)
        assert get_topmost_widget(window).title.text() == "Service PIN"
        for dialog in list_open_dialogs(window):
            dialog.dismiss()
    tap_buttons(window, "Delete", "Delete for good", *"000000", "OK")
    assert "The PIN is wrong." in collect_text(window)
    assert window.workspace.store.list_summaries()
    tap_buttons(window, *PIN, "OK")
    assert not window.workspace.store.list_summaries()
    assert [entry.action for entry in read_log()] == ["pin_set", "pin_rejected", "cases_deleted"]
    assert "MAD" not in (ictus_home / "service" / "log.jsonl").read_text()


def test_classroom_mode_hides_earlier_real_cases(launch):
    window = launch()
    add_patient(window, "MAD-4471")
    tap_buttons(window, "Menu", "Service", "Start a class", "Start a class")
    window.workspace.close()
    window = launch()
    assert "Classroom mode" in collect_text(window)
    add_patient(window, "MAD-9000")
    window.workspace.start_new_case()
    window.show_page("cases")
    text = collect_text(window, include_hidden=True)
    assert "MAD-9000" in text and "MAD-4471" not in text
    window.show_page("audit")
    assert "audit" not in window.pages
    tap_buttons(window, "Close", "Menu", "Service", "End the class", "Menu", "Cases")
    assert "MAD-4471" in collect_text(window)


def test_enrolled_window_installs_only_signed_files(window, tmp_path):
    key_directory = generate_keys(tmp_path / "keys", "<b>SAMUR</b>")
    window.open_path(key_directory / "service.ictuskey")
    tap_buttons(window, "Enrol")
    path = (BUNDLED_PROTOCOL_DIRECTORY / "race.toml").copy(tmp_path / "ours.toml")
    window.open_path(path)
    assert "Nothing was changed. ours.toml: Unsigned" in collect_text(window)
    sign_files(key_directory, path)
    set_pin(PIN)
    window.open_path(path)
    assert "Signed by <b>SAMUR</b>" in collect_text(get_topmost_widget(window))
    tap_buttons(window, "Install")
    assert not get_protocol_slot().installed_paths
    tap_buttons(window, *PIN, "OK")
    assert "Signed by <b>SAMUR</b>" in collect_text(window.pages["updates"])
    tap_buttons(window, "Roll back", "Roll back", *PIN, "OK")
    assert not get_protocol_slot().installed_paths


def test_window_applies_retention(window, monkeypatch):
    monkeypatch.setattr("app.session.workspace._MAINTENANCE_INTERVAL_TICKS", 1)
    workspace = window.workspace
    case = add_patient(window, "MAD-4471")
    workspace.start_new_case()
    workspace.store.record_export({case.id: len(case.events)}, workspace.clock(), is_complete=True)
    tap_buttons(window, "Menu", "Service", "Set the days", "1", "OK")
    for day, expected_count in ((1, 1), (2, 0)):
        workspace.clock.offset = timedelta(days=day, minutes=day)
        workspace.tick()
        assert len(workspace.store.list_summaries()) == expected_count
    tap_buttons(window, "Show the log")
    assert "Cases deleted by retention  ·  1" in collect_text(window)
