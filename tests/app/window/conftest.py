from datetime import timedelta

import pytest

from app.i18n import set_language
from app.session.demo_patients import DEMO_PATIENTS
from app.session.workspace import Workspace
from app.window.main_window import MainWindow
from ingest.core.times import get_current_time
from tests.app.support.layout_checks import process_events


class OffsetClock:
    """The system clock plus `offset`, which a test can set."""

    offset = timedelta()

    def __call__(self):
        return get_current_time() + self.offset


@pytest.fixture
def launch(qapp):
    """Return a function that opens a new main window. Call it again to simulate a restart."""
    windows = []

    def open_window(language="en"):
        workspace = Workspace(OffsetClock())
        workspace.update_settings(language=language)
        windows.append(window := MainWindow(workspace))
        window.show()
        process_events()
        return window

    yield open_window
    for window in windows:
        window.workspace.close()
    process_events()
    set_language("en")


@pytest.fixture
def window(launch):
    return launch()


@pytest.fixture
def show_demo():
    def open_demo_case(window, name="occlusion"):
        window.workspace.open_case(DEMO_PATIENTS[name].build_case(window.workspace.clock()))
        process_events()

    return open_demo_case
