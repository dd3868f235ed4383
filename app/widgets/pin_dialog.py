"""The masked keypad for the service PIN, and the guard that opens it before an action."""

from collections.abc import Callable

from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from app.formatting import format_error
from app.i18n import tr
from app.storage.service.pin import MAX_PIN_LENGTH, check_pin_format, has_pin, verify_pin
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog
from app.widgets.labels import Label
from app.widgets.layout import Card, MessageCard, add_items
from app.widgets.number_pad import BACKSPACE_KEY, create_digit_keys, dispatch_key_event
from app.widgets.theme import MIN_TOUCH_TARGET_PX
from ingest.core.errors import InputError
from ingest.core.times import get_current_time


class PinDialog(Dialog):
    """Prompts for a PIN until `check` does not raise `InputError`, then passes it to `on_done`."""

    def __init__(
        self,
        owner: QWidget,
        title: str,
        check: Callable[[str], object],
        on_done: Callable[[str], object],
    ) -> None:
        super().__init__(owner, title, width=440)
        self._check, self._on_done = check, on_done
        self._pin = ""
        self._mask_label = Label("", "display", wrap=False)
        self._mask_label.setFixedHeight(MIN_TOUCH_TARGET_PX)
        self._error_card = MessageCard(tone="danger")
        self.close_button.setText(tr("Cancel"))
        add_items(
            self.body,
            Card(self._mask_label, tone="accent", margin=6),
            create_digit_keys(self._press_key, ""),
            Button(tr("OK"), self._submit_pin, "primary", icon="check"),
            self._error_card,
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        dispatch_key_event(event, self._press_key, self._submit_pin)
        super().keyPressEvent(event)

    def _press_key(self, key: str) -> None:
        if key == BACKSPACE_KEY:
            self._set_input(self._pin[:-1])
        elif key.isascii() and key.isdigit():
            self._set_input((self._pin + key)[:MAX_PIN_LENGTH])

    def _set_input(self, pin: str) -> None:
        self._pin = pin
        self._mask_label.setText("•" * len(pin))

    def _submit_pin(self) -> None:
        pin = self._pin
        self._set_input("")
        try:
            check_pin_format(pin)
            self._check(pin)
        except InputError as error:
            self._error_card.set_text_or_hide(format_error(error))
        else:
            self.finish(self._on_done, pin)


def require_pin(owner: QWidget, action: Callable[[], object]) -> None:
    """Call `action` once the service PIN is entered, or immediately if none is set."""
    if has_pin():
        PinDialog(
            owner,
            tr("Service PIN"),
            lambda pin: verify_pin(pin, get_current_time()),
            lambda _: action(),
        ).open()
    else:
        action()
