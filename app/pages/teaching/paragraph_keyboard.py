"""An on-screen keyboard for multi-line text."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from app.i18n import tr
from app.widgets.buttons import Button
from app.widgets.keyboard import KeyboardDialog
from app.widgets.layout import create_row, enable_touch_scrolling
from app.widgets.theme import BODY_FONT_PX, create_font

_TEXT_VIEW_HEIGHT_PX = 170


class ParagraphKeyboard(KeyboardDialog):
    """Shows the whole text above the keys. A tap in the text moves the cursor."""

    def __init__(
        self, owner: QWidget, title: str, on_done: Callable[[str], object], *, text: str, hint: str
    ) -> None:
        super().__init__(owner, title, on_done, text=text, hint=hint)
        self.text_view = QPlainTextEdit(text, readOnly=True)
        self.text_view.setFont(create_font(BODY_FONT_PX))
        self.text_view.setFixedHeight(_TEXT_VIEW_HEIGHT_PX)
        self.text_view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.text_view.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.text_view.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        enable_touch_scrolling(self.text_view)
        self.text_view.cursorPositionChanged.connect(self._sync_cursor)
        self.line_edit.textChanged.connect(self._sync_text_view)
        paragraph_button = Button(tr("New paragraph"), lambda: self.line_edit.insert("\n\n"))
        self.body.insertLayout(0, create_row(self.text_view, paragraph_button))
        self._sync_text_view()

    def _sync_cursor(self) -> None:
        self.line_edit.setCursorPosition(self.text_view.textCursor().position())

    def _sync_text_view(self) -> None:
        position = self.line_edit.cursorPosition()
        self.text_view.setPlainText(self.line_edit.text())
        cursor = self.text_view.textCursor()
        cursor.setPosition(position)
        self.text_view.setTextCursor(cursor)
        self.line_edit.setCursorPosition(position)
