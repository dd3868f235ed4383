import sys

import pytest

from app.i18n import set_language
from app.storage import model_registry
from app.widgets.dialog import list_open_dialogs
from app.window.launch import open_window
from ingest.cases.events import Answered
from models.triage.protocol import BUNDLED_PROTOCOL_DIRECTORY
from tests.app.support.interaction import collect_text, tap_buttons
from tests.app.support.layout_checks import process_events


@pytest.fixture
def restart(qapp, monkeypatch):
    """Return a function that closes the previous window and starts as `ictus` does."""
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr("signal.signal", lambda *arguments: None)
    windows = []

    def close_windows():
        while windows:
            windows.pop().workspace.close()
        process_events()

    def start_window(*arguments, **options):
        close_windows()
        windows.append(window := open_window(*arguments, **options))
        process_events()
        return window

    yield start_window
    close_windows()
    set_language("en")


def test_one_tap_skips_the_first_start_permanently(restart):
    window = restart()
    tap_buttons(window, "Skip")
    assert list_open_dialogs(window) == []
    assert list_open_dialogs(restart()) == []


def test_the_choices_survive_a_change_of_language_and_a_restart(restart):
    window = restart()
    tap_buttons(window, "Unit name", "Shift", "U", "Space", "7", "OK", "RACE", "Español")
    assert "U 7" in collect_text(window)
    tap_buttons(window, "Probar un paciente de ejemplo")
    assert window.workspace.case.fictional and list_open_dialogs(window) == []
    workspace = restart().workspace
    assert (workspace.settings.language, workspace.settings.unit_name) == ("es", "U 7")
    assert workspace.protocol.scale.name == "race"


@pytest.mark.parametrize("content", ['{"night":true}', "unreadable"])
def test_a_tablet_with_settings_is_not_asked(restart, ictus_home, content):
    ictus_home.mkdir(exist_ok=True)
    (ictus_home / "settings.json").write_text(content)
    assert list_open_dialogs(restart()) == []


def test_a_tablet_with_cases_and_no_settings_is_not_asked(restart, ictus_home):
    workspace = restart().workspace
    workspace.add_event(Answered({"gaze": 2}))
    workspace.start_new_case()
    (ictus_home / "settings.json").unlink()
    assert list_open_dialogs(restart()) == []


def test_an_opened_file_is_never_covered(restart, tmp_path):
    export = tmp_path / "vitals.csv"
    export.write_text("time,sbp\n2026-01-01 10:00,152\n")
    window = restart()
    window.activate_window(str(export))
    assert list_open_dialogs(window) == []


def test_a_services_protocol_cannot_be_replaced_by_a_tap(restart, tmp_path):
    text = (BUNDLED_PROTOCOL_DIRECTORY / "race.toml").read_text(encoding="utf-8")
    (path := tmp_path / "north.toml").write_text(text.replace('"RACE"', '"North"'))
    model_registry.install_file(path)
    [dialog] = list_open_dialogs(restart())
    assert "Installed by your service: North" in collect_text(dialog)
    assert "Madrid-DIRECT" not in collect_text(dialog)


def test_a_protocol_that_cannot_be_installed_is_reported(restart, ictus_home):
    window = restart()
    (ictus_home / "installed").touch()
    tap_buttons(window, "RACE")
    assert "The protocol was not changed" in collect_text(window)
    assert window.workspace.protocol.scale.name == "madrid_direct"
