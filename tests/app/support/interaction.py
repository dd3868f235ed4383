"""Finds and clicks buttons by their visible text."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QLabel, QWidget

from app.result.stored_result_view import StoredResultView
from app.widgets.chips import ChipRow
from app.widgets.dialog import list_open_dialogs
from tests.app.support.layout_checks import process_events


def get_topmost_widget(widget):
    """Return the topmost open dialog of `widget`'s window, or `widget` if there is none."""
    return (list_open_dialogs(widget) or [widget])[-1]


def find_button(root, text):
    """Return the only visible button whose first line is `text`, in the top dialog or `root`."""
    matches = [
        candidate
        for candidate in get_topmost_widget(root).findChildren(QAbstractButton)
        if candidate.isVisible() and candidate.text().split("\n")[0] == text
    ]
    assert len(matches) == 1, (
        f"{len(matches)} buttons match {text!r} in:\n{collect_text(get_topmost_widget(root))}"
    )
    return matches[0]


def tap_buttons(root, *labels):
    """Click the button for each of `labels` in order, and return the number of clicks."""
    for text in labels:
        QTest.mouseClick(find_button(root, text), Qt.MouseButton.LeftButton)
        process_events()
    return len(labels)


def collect_text(root, *, include_hidden=False):
    """Return the text of the visible labels, buttons and chips in `root`, joined by newlines."""
    process_events()
    return "\n".join(
        widget.text()
        for widget in root.findChildren(QWidget)
        if isinstance(widget, QLabel | QAbstractButton | ChipRow)
        and (include_hidden or widget.isVisible())
    )


def collect_stored_result_text(state):
    """Return the text that the case details and replay display for the result in `state`."""
    view = StoredResultView()
    view.show_state(state)
    text = collect_text(view, include_hidden=True)
    view.deleteLater()
    return text
