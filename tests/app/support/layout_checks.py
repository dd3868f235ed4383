"""Detects clipped, unreachable and undersized widgets."""

from PySide6.QtCore import QCoreApplication, QEvent, QPoint, QRect, Qt
from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import QAbstractButton, QAbstractScrollArea, QLabel, QLineEdit, QWidget

from app.widgets.buttons import Button

SCREEN_SIZES = [(1024, 768), (768, 1024), (1280, 720)]
"""The tablet in landscape and portrait, and 1920x1080 at 150%."""


def process_events():
    """Process pending layout and deletion events. Each nesting level needs one loop iteration."""
    for _ in range(5):
        QCoreApplication.processEvents()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def find_layout_errors(root):
    """Return a message for each clipped, unreachable, undersized, unnamed or rich-text widget."""
    process_events()
    widget_types = QAbstractButton | QLabel | QLineEdit
    visible_widgets = [
        w for w in root.findChildren(QWidget) if w.isVisible() and isinstance(w, widget_types)
    ]
    return [
        f"{widget.text()!r} {error}"
        for widget in visible_widgets
        for error in _check_widget(widget)
    ]


def _check_widget(widget):
    if isinstance(widget, QLabel):
        yield from _check_label(widget)
    elif min(widget.width(), widget.height()) < 48:
        yield f"is only {widget.width()}x{widget.height()}"
    if not isinstance(widget, QLabel) and not get_accessible_name(widget):
        yield "has no accessible name"
    if isinstance(widget, Button) and not widget.does_text_fit():
        yield "is clipped"
    if not _is_reachable(widget):
        yield "extends beyond its parent"


def get_accessible_name(widget):
    """Return the name that Qt gives to a screen reader for `widget`."""
    return QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name).strip()


def _check_label(label):
    if label.textFormat() != Qt.TextFormat.PlainText:
        yield "may be read as markup"
    flags = Qt.TextFlag.TextWordWrap.value if label.wordWrap() else 0
    required = label.fontMetrics().boundingRect(
        QRect(0, 0, label.width(), 9999), flags, label.text()
    )
    if label.text() and (
        required.width() > label.width() + 1 or required.height() > label.height()
    ):
        yield "is clipped"


def _is_reachable(widget):
    """Return whether `widget` is inside all its ancestors, allowing for vertical scrolling."""
    child = widget
    while (parent := child.parentWidget()) is not None:
        box = QRect(child.mapTo(parent, QPoint()), child.size())
        area = parent.parentWidget()
        if isinstance(area, QAbstractScrollArea) and area.viewport() is parent:
            if box.width() > parent.width() or parent.height() < min(48, box.height()):
                return False
        elif not box.isEmpty() and not parent.rect().contains(box):
            return False
        child = parent
    return True
