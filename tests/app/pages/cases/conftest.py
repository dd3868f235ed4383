import pytest

from app.i18n import set_language
from app.session.workspace import Workspace
from app.window.main_window import MainWindow
from tests.app.support.layout_checks import process_events


@pytest.fixture
def window(qtbot):
    workspace = Workspace()
    workspace.update_settings(language="en")
    window = MainWindow(workspace)
    qtbot.addWidget(window)
    window.show()
    process_events()
    yield window
    workspace.close()
    set_language("en")
