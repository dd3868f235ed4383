import time
from datetime import timedelta

import pytest
from PySide6.QtCore import QCoreApplication
from shiboken6 import isValid

from app.i18n import detect_system_language
from app.session.workspace import Workspace
from app.storage.settings import SettingsFile, TabletSettings
from app.widgets.theme import NIGHT_THEME, get_theme
from app.window.main_window import MainWindow
from ingest.cases.events import Answered, DestinationDecided, ResultShown
from models.triage import result
from tests.app.support.interaction import collect_text, find_button, tap_buttons
from tests.app.support.layout_checks import process_events


def test_every_answer_is_restored_after_an_unclean_shutdown(launch):
    first = launch()
    tap_buttons(first, "Left only", "Forced deviation")
    second = launch()
    assert second.workspace.state.form == {"arm_right": 0, "leg_right": 0, "gaze": 2}
    assert find_button(second, "Forced deviation").isChecked()
    assert find_button(second, "Left only").isChecked()


def test_an_old_case_shows_its_start_time(window):
    tap_buttons(window, "Forced deviation")
    assert "Case begun" not in collect_text(window)
    window.workspace.clock.offset = timedelta(hours=2)
    window.workspace.tick()
    assert "Case begun" in collect_text(window)


def test_the_result_on_screen_is_recorded_before_the_decision_made_on_it(window, show_demo):
    show_demo(window)
    window.workspace.add_event(Answered({"unstable": True}))
    window.workspace.add_event(DestinationDecided("nearest_hospital"))
    shown, decided = window.workspace.case.events[-2:]
    assert (type(shown), type(decided)) == (ResultShown, DestinationDecided)
    assert shown.result.destination.kind == "nearest_hospital"


def test_a_demo_leaves_the_real_case_in_the_store_untouched(window, show_demo):
    tap_buttons(window, "Forced deviation")
    show_demo(window)
    tap_buttons(window, "New patient")
    store = window.workspace.store
    real = [
        store.load_case(summary.id) for summary in store.list_summaries() if not summary.fictional
    ]
    assert [case.get_state().form for case in real] == [{"gaze": 2}]
    assert "Fictional" not in collect_text(window)


def test_a_store_that_cannot_be_written_is_explained_and_triage_continues(
    launch, ictus_home, monkeypatch
):
    (ictus_home / "blocked").touch()
    monkeypatch.setenv("ICTUS_HOME", str(ictus_home / "blocked"))
    window = launch()
    tap_buttons(window, "Unstable")
    assert "Not saved" in collect_text(window.banners)
    assert "Nearest hospital" in collect_text(window)
    assert not window.close()
    tap_buttons(window, "Cancel")
    (ictus_home / "blocked").unlink()
    window.workspace.tick()
    assert "Not saved" not in collect_text(window.banners)
    assert window.close()


def test_language_and_theme_change_at_once_keep_the_case_and_are_remembered(window, ictus_home):
    tap_buttons(window, "Forced deviation", "Menu", "Night", "Menu", "Español")
    assert find_button(window, "Desviación forzada").isChecked()
    assert get_theme() is NIGHT_THEME
    assert SettingsFile(ictus_home / "settings.json").settings == TabletSettings(
        language="es", night=True
    )


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("es_ES.UTF-8", "es"),
        ("Spanish_Spain.1252", "es"),
        ("Estonian_Estonia.1257", "en"),
        ("C", "en"),
    ],
)
def test_the_default_language_is_the_system_language(monkeypatch, name, code):
    monkeypatch.setattr("locale.setlocale", lambda category: name)
    assert detect_system_language() == code


def test_an_export_given_at_launch_is_offered_and_never_to_a_demo(
    window, show_demo, lifepak_export, qtbot
):
    show_demo(window)
    window.activate_window(str(lifepak_export))
    qtbot.waitUntil(lambda: window.workspace.monitor_controller.offer is not None, timeout=30_000)
    assert not window.workspace.case.fictional
    assert "Is this your patient's monitor?" in collect_text(window)
    assert window.workspace.state.attachment is None


@pytest.mark.parametrize(
    ("name", "page"), [("a.ictuscase", "cases"), ("a.ICTUS", "updates"), ("a.toml", "updates")]
)
def test_other_files_go_to_their_page(window, monkeypatch, tmp_path, name, page):
    opened = []
    monkeypatch.setattr(window, "show_page", lambda *arguments: opened.append(arguments))
    window.open_path(tmp_path / name)
    assert opened == [(page, tmp_path / name)]


def test_a_window_runs_no_timer_after_its_workspace_is_closed(qtbot):
    workspace = Workspace()
    window = MainWindow(workspace)
    workspace.add_event(Answered({"gaze": 2}))
    window.grab()  # The first paint schedules the monitor start; an explanation is pending.
    worker = window.assessment.result_panel.explanation_worker
    workspace.close()
    for _ in range(30):
        time.sleep(0.01)
        QCoreApplication.processEvents()  # Timers fire here, but nothing is deleted yet.
    assert (workspace.monitor_controller, worker.advice) == (None, None)
    process_events()
    assert not isValid(window)


def test_an_internal_error_is_shown_until_the_next_patient(window):
    window.workspace.report_internal_error("KeyError")
    assert "may be out of date" in collect_text(window.banners)
    tap_buttons(window, "New patient")
    assert "may be out of date" not in collect_text(window.banners)


def test_a_programming_error_in_triage_is_not_reported_as_a_model_problem(window, monkeypatch):
    compute_clocks, errors = result.compute_clocks, [KeyError("windows")]

    def fail_once(*arguments):
        if errors:
            raise errors.pop()
        return compute_clocks(*arguments)

    monkeypatch.setattr(result, "compute_clocks", fail_once)
    with pytest.raises(KeyError):
        window.workspace.refresh()
    assert window.workspace.bundle and not window.workspace.bundle_problem
