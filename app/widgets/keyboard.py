"""An on-screen keyboard. Windows does not open its own for Qt's text fields."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QWidget

from app.i18n import tr
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog
from app.widgets.labels import Label
from app.widgets.layout import add_items, create_row
from app.widgets.number_pad import create_backspace_button
from app.widgets.theme import create_font

_LETTER_ROWS = ("1234567890", "qwertyuiop", "asdfghjklñ", "zxcvbnm,.-")
_SYMBOL_ROWS = ("áéíóúüç¿?!", "@#$%&*()/\\", "+=_:;'\"<>¡", "[]{}|~^`€°")
_MAX_TEXT_LENGTH = 10_000


class KeyboardDialog(Dialog):
    """Edits one line, initially `text`, and passes it to `on_done`. `secret` masks the input."""

    def __init__(
        self,
        owner: QWidget,
        title: str,
        on_done: Callable[[str], object],
        *,
        text: str = "",
        hint: str = "",
        secret: bool = False,
    ) -> None:
        super().__init__(owner, title, width=820)
        self._on_done = on_done
        self.line_edit = _create_line_edit(text, secret=secret)
        self.line_edit.setAccessibleName(self.title.text())
        self.line_edit.returnPressed.connect(self._submit_text)
        self._key_buttons = [
            Button(key, partial(self._insert_character, index), "option", font_size=20, padding=2)
            for index, key in enumerate("".join(_LETTER_ROWS))
        ]
        for key in self._key_buttons:
            key.is_typing_key = True
        self._shift_button = self._create_modifier_button(tr("Shift"))
        self._symbols_button = self._create_modifier_button("á @ ?")
        self.close_button.setText(tr("Cancel"))
        backspace_button = create_backspace_button(self.line_edit.backspace)
        backspace_button.setMinimumSize(72, 52)
        backspace_button.setAutoRepeat(True)
        space_button = Button(tr("Space"), lambda: self.line_edit.insert(" "))
        bottom_row = create_row(
            self._shift_button,
            self._symbols_button,
            space_button,
            Button(tr("OK"), self._submit_text, "primary", icon="check"),
            spacing=6,
        )
        bottom_row.setStretch(2, 1)
        bottom_row.setStretch(3, 1)
        if hint:
            add_items(self.body, Label(hint, "muted"))
        key_rows = (
            create_row(*self._key_buttons[start : start + 10], spacing=6)
            for start in range(0, 40, 10)
        )
        add_items(self.body, create_row(self.line_edit, backspace_button), *key_rows, bottom_row)

    def open(self) -> None:
        super().open()
        self.line_edit.setFocus()
        self.line_edit.deselect()

    def _create_modifier_button(self, text: str) -> Button:
        button = Button(text, self._update_key_labels)
        button.setCheckable(True)
        return button

    def _update_key_labels(self) -> None:
        keys = "".join(_SYMBOL_ROWS if self._symbols_button.isChecked() else _LETTER_ROWS)
        for button, key in zip(self._key_buttons, keys, strict=True):
            button.setText(key.upper() if self._shift_button.isChecked() else key)

    def _insert_character(self, index: int) -> None:
        self.line_edit.insert(self._key_buttons[index].text())
        self._shift_button.setChecked(False)
        self._update_key_labels()

    def _submit_text(self) -> None:
        self.finish(self._on_done, self.line_edit.text())


def _create_line_edit(text: str, *, secret: bool) -> QLineEdit:
    line_edit = QLineEdit(text)
    line_edit.setMaxLength(max(_MAX_TEXT_LENGTH, len(text)))
    line_edit.setFont(create_font(20))
    line_edit.setMinimumHeight(52)
    line_edit.setTextMargins(8, 0, 8, 0)
    line_edit.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
    if secret:
        line_edit.setEchoMode(QLineEdit.EchoMode.Password)
    return line_edit
