import pytest
from PySide6.QtWidgets import QWidget

from app.i18n import set_language
from app.widgets.theme import apply_theme


@pytest.fixture
def screen(qtbot):
    """An empty window that owns the dialogs under test."""
    apply_theme(night=False)
    set_language("en")
    window = QWidget()
    qtbot.addWidget(window)
    window.resize(1024, 768)
    window.show()
    yield window
    set_language("en")
