"""The window between its first paint and the arrival of the model."""

import ctypes
import sys
import threading
from contextlib import closing
from datetime import timedelta

import pytest
from PySide6.QtCore import QPoint, QRect

from app.session import workspace as workspace_module
from app.session.demo_patients import DEMO_PATIENTS
from app.session.workspace import Workspace
from app.storage import model_registry
from app.storage.case_store import CaseStore
from app.widgets import input_guard
from app.widgets.buttons import Button
from app.widgets.dialog import list_open_dialogs
from app.window import application
from app.window.main_window import MainWindow
from ingest.cases.case import Case
from ingest.cases.events import Answered, ResultShown
from ingest.core.errors import InputError
from ingest.core.times import get_current_time
from tests.app.commands.test_window_and_selftest import run_python
from tests.app.support.interaction import collect_text, tap_buttons
from tests.app.support.layout_checks import process_events
from tests.app.support.pointer import Pointer

LOADING_TEXT = "No result yet"


@pytest.fixture
def release_model(monkeypatch):
    """Block the background load of the model, and return the function that lets it continue."""
    released = threading.Event()

    def load_when_released():
        released.wait(60)
        return model_registry.load_active_bundle()

    monkeypatch.setattr(workspace_module, "_import_rules_and_load_bundle", load_when_released)
    yield released.set
    released.set()


@pytest.fixture
def start_window(qapp, release_model):
    windows = []

    def show_first_stage(size=(1024, 768)):
        windows.append(window := MainWindow(Workspace(defer_model=True)))
        window.resize(*size)
        window.show()
        process_events()
        return window

    yield show_first_stage
    for window in windows:
        window.workspace.close()
    process_events()


@pytest.fixture
def finish_start(qtbot, release_model):
    def wait_for_result_panel(window):
        release_model()
        qtbot.waitUntil(lambda: hasattr(window.assessment, "result_panel"), timeout=30_000)
        process_events()

    return wait_for_result_panel


def store_live_case(directory, events):
    with closing(CaseStore(directory)) as store:
        store.set_live_case(case := Case(events))
    return case


def get_gaze_button(window):
    return window.assessment.form.current_tab.rows["gaze"].control.buttons[2]


def test_the_form_is_painted_and_saves_a_tap_before_any_heavy_import_and_a_kill(ictus_home):
    case = store_live_case(ictus_home, [Answered({"age": 81})])
    process = run_python(
        """
import os, sys
from app.cli import main
from app.window.application import start_application
application = start_application()
from PySide6.QtCore import QTimer
from app.session.workspace import Workspace

def tap_and_exit():
    window = next(widget for widget in application.topLevelWidgets() if widget.isVisible())
    window.assessment.form.current_tab.rows["gaze"].control.buttons[2].click()
    window.repaint()
    print(*sys.modules, flush=True)
    os._exit(0)

Workspace.load_model_in_background = lambda *arguments: QTimer.singleShot(0, tap_and_exit)
main([])
"""
    )
    assert process.returncode == 0, process.stderr
    deferred_modules = {
        *("onnxruntime", "lxml", "pandas", "scipy", "cryptography", "charset_normalizer"),
        *("models.bundle", "models.estimate", "models.triage.destination", "models.triage.result"),
        *("app.result.panel", "app.session.monitor_import", "app.handover", "ingest.monitors"),
    }
    assert "app.forms.rapid_exam" in process.stdout.split()
    assert deferred_modules & set(process.stdout.split()) == set()
    with closing(CaseStore(ictus_home)) as store:
        reopened = store.resume_live_case()
        assert (reopened.id, reopened.get_state().form) == (case.id, {"age": 81, "gaze": 2})


def test_an_early_tap_is_selected_and_counts_in_the_first_result(
    start_window, finish_start, monkeypatch
):
    window = start_window()
    Pointer(window, monkeypatch).tap(button := get_gaze_button(window))
    workspace = window.workspace
    workspace.tick()
    assert button.isChecked() and not workspace.is_model_loaded
    assert not any(isinstance(event, ResultShown) for event in workspace.case.events)
    finish_start(window)
    assert button.isChecked() and LOADING_TEXT not in collect_text(window)
    assert window.assessment.result_panel.triage.observation.form["gaze"] == 2


@pytest.mark.parametrize("size", [(1024, 768), (768, 1024)])
def test_a_reopened_case_shows_no_result_until_the_model_arrives_and_no_answer_moves(
    start_window, finish_start, ictus_home, size
):
    store_live_case(ictus_home, DEMO_PATIENTS["hemorrhage"].build_case(get_current_time()).events)
    window = start_window(size)
    buttons = [
        button
        for parent in (window.assessment.form, window.top_bar)
        for button in parent.findChildren(Button)
        if button.isVisible()
    ]

    def list_button_areas():
        return [QRect(button.mapTo(window, QPoint()), button.size()) for button in buttons]

    first_areas, first_text = list_button_areas(), collect_text(window)
    assert LOADING_TEXT in first_text
    assert "%" not in first_text and "Tap to start" not in first_text
    finish_start(window)
    assert "%" in collect_text(window.assessment.result_panel)
    assert list_button_areas() == first_areas


def test_the_same_patient_question_covers_the_form_from_the_first_paint(
    start_window, finish_start, ictus_home, monkeypatch
):
    two_hours_ago = get_current_time() - timedelta(hours=2)
    previous = store_live_case(ictus_home, [Answered({"age": 81}, at=two_hours_ago)])
    window = start_window()
    assert "Is this still the same patient?" in collect_text(list_open_dialogs(window)[0])
    pointer = Pointer(window, monkeypatch)
    pointer.tap(window.assessment.form.current_tab.rows["consciousness"].control.buttons[1])
    pointer.tap("New patient")
    pointer.tap(get_gaze_button(window))
    finish_start(window)
    assert window.workspace.state.form == {"gaze": 2}
    assert window.workspace.store.load_case(previous.id).get_state().form == {"age": 81}


@pytest.mark.parametrize("tab_title", ["History", "Vitals", "Route", "Handover"])
def test_a_tab_that_is_opened_early_works(start_window, finish_start, tab_title):
    window = start_window()
    tap_buttons(window, tab_title)
    assert window.assessment.form.tab_bar.value == tab_title.lower()
    finish_start(window)
    assert window.assessment.result_panel.triage.model is not None


def test_a_damaged_model_is_reported_in_the_result_panel(start_window, finish_start):
    slot = model_registry.install_file(model_registry.get_triage_slot().shipped_path)
    slot.current_path.write_bytes(b"torn")
    finish_start(window := start_window())
    assert "The model cannot be used" in collect_text(window.assessment.result_panel)


def test_a_repeat_of_the_launch_tap_is_not_an_answer(start_window, monkeypatch):
    monkeypatch.setattr(input_guard, "monotonic", lambda: 100.0)
    window = start_window()
    pointer, button = Pointer(window, monkeypatch), get_gaze_button(window)
    pointer.seconds = 100.0
    pointer.tap(button, delay=0.4)
    assert not button.isChecked() and not window.workspace.case.events
    pointer.tap(button, delay=0.2)
    assert button.isChecked() and window.workspace.state.form == {"gaze": 2}


def test_windows_without_its_own_visual_cpp_runtime_does_not_fall_back_to_qts(monkeypatch):
    def load_library(name):
        if name == "msvcp140.dll":
            raise FileNotFoundError(name)

    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(ctypes, "CDLL", load_library)
    with pytest.raises(InputError, match=r"msvcp140\.dll cannot be loaded: install"):
        application.start_application()
