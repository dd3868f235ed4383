"""A numeric keypad dialog with range validation. It accepts a decimal comma or point."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from app.i18n import get_decimal_separator, tr
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog
from app.widgets.labels import Label
from app.widgets.layout import Card, add_items, create_row
from app.widgets.theme import MIN_TOUCH_TARGET_PX

BACKSPACE_KEY = "\N{LEFTWARDS ARROW}"
_MAX_INPUT_LENGTH = 7


def create_backspace_button(on_tap: Callable[[], object]) -> Button:
    """Return a backspace key that calls `on_tap`."""
    button = Button(BACKSPACE_KEY, on_tap, icon="delete", icon_only=True)
    button.setAccessibleName(tr("Backspace"))
    return button


def create_digit_keys(on_key: Callable[[str], object], extra_key: str) -> QGridLayout:
    """Return a telephone-style grid of digits, `extra_key` (omitted if empty) and backspace.

    `on_key` receives the text of the tapped key.
    """
    grid = QGridLayout()
    grid.setSpacing(6)
    for index, key in enumerate([*"123456789", extra_key, "0", BACKSPACE_KEY]):
        if key:
            on_tap = partial(on_key, key)
            button = (
                create_backspace_button(on_tap)
                if key == BACKSPACE_KEY
                else Button(key, on_tap, font_size=24)
            )
            button.is_typing_key = True
            button.setMinimumHeight(58)
            grid.addWidget(button, *divmod(index, 3))
            grid.setColumnStretch(index % 3, 1)
    return grid


def dispatch_key_event(
    event: QKeyEvent, on_key: Callable[[str], object], on_ok: Callable[[], object]
) -> None:
    """Call `on_ok` if `event` is Enter; otherwise pass the key's text to `on_key`."""
    if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
        on_ok()
    else:
        on_key(BACKSPACE_KEY if event.key() == Qt.Key.Key_Backspace else event.text())


class NumberPadDialog(Dialog):
    """Prompts for a number from `minimum` to `maximum` inclusive, and passes it to `on_done`.

    `clearable` adds a Remove button, which passes None. The dialog stays open until OK, Remove or
    Cancel is tapped.
    """

    def __init__(
        self,
        owner: QWidget,
        title: str,
        on_done: Callable[[float | None], object],
        *,
        minimum: float = 0,
        maximum: float = 9999,
        unit: str = "",
        allow_decimals: bool = False,
        clearable: bool = False,
    ) -> None:
        super().__init__(owner, title, width=420)
        self._on_done = on_done
        self._input_text = ""
        self._value_label = Label("", "figure", wrap=False)
        # An empty label is shorter, so the first digit would move the keys.
        self._value_label.setFixedHeight(MIN_TOUCH_TARGET_PX)
        self._unit_label = Label("", "muted", wrap=False)
        self._hint_label = Label("", "small")
        self.set_range(minimum, maximum, unit)
        self._allow_decimals = allow_decimals
        self.close_button.setText(tr("Cancel"))
        actions = create_row(Button(tr("OK"), self._submit_value, "primary", icon="check"))
        if clearable:
            actions.insertWidget(
                0, Button(tr("Remove"), lambda: self.finish(on_done, None), icon="eraser")
            )
        display = Card(create_row(self._value_label, None, self._unit_label), tone="accent")
        display.body.setContentsMargins(12, 6, 12, 6)
        self._display_row = create_row(display, spacing=6)
        self._display_row.setStretch(0, 1)
        keys = create_digit_keys(self.press_key, get_decimal_separator() if allow_decimals else "")
        add_items(self.body, self._display_row, self._hint_label, keys, actions)

    def add_result_key(self, text: str, on_tap: Callable[[], object]) -> Button:
        """Add and return a key that closes the dialog and calls `on_tap` instead of `on_done`.

        It is for a result that is not a number, such as a glucose meter's LO and HI.
        """
        button = Button(text, partial(self.finish, on_tap), font_size=18)
        button.setMinimumSize(64, 60)
        self._display_row.addWidget(button)
        return button

    def set_range(self, minimum: float, maximum: float, unit: str) -> None:
        """Set the inclusive range of valid values and the displayed `unit`."""
        self._minimum, self._maximum = float(minimum), float(maximum)
        self._unit_label.setText(unit)
        self._hint_label.setText(
            tr("From {low:g} to {high:g}", low=self._minimum, high=self._maximum)
        )
        self._hint_label.set_tone("plain")

    def press_key(self, key: str) -> None:
        """Apply `key`: a digit, a decimal mark or `BACKSPACE_KEY`. Other keys are ignored."""
        if key == BACKSPACE_KEY:
            self._input_text = self._input_text[:-1]
        elif key in (".", ","):
            # Accepted in integer fields too: ignoring it would turn 5.5 into 55.
            self._input_text += "" if "." in self._input_text else "."
        elif key.isdecimal() and key.isascii() and len(self._input_text) < _MAX_INPUT_LENGTH:
            self._input_text += key
        self._value_label.setText(self._input_text.replace(".", get_decimal_separator()))

    def _submit_value(self) -> None:
        value = float(self._input_text) if self._input_text.strip(".") else None
        if value is None or not self._minimum <= value <= self._maximum:
            self._show_error(
                tr(
                    "Enter a number from {low:g} to {high:g}.",
                    low=self._minimum,
                    high=self._maximum,
                )
            )
        elif not self._allow_decimals and not value.is_integer():
            self._show_error(tr("Enter a whole number."))
        else:
            self.finish(self._on_done, value)

    def _show_error(self, message: str) -> None:
        self._hint_label.setText(message)
        self._hint_label.set_tone("danger")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        dispatch_key_event(event, self.press_key, self._submit_value)
        super().keyPressEvent(event)
