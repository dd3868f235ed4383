"""Non-blocking modal dialogs, drawn inside the window, that return results through callbacks."""

from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from app.i18n import tr
from app.widgets.buttons import Button, ButtonVariant
from app.widgets.input_guard import InputGuard
from app.widgets.labels import Label
from app.widgets.layout import (
    Card,
    LayoutItem,
    ScrollArea,
    Surface,
    add_items,
    create_column,
    create_row,
)
from app.widgets.theme import CORNER_RADIUS_PX

_WINDOW_MARGIN_PX = 12


class Dialog(QWidget):
    """A card over the dimmed window of `owner`. Add content to `body`, then call `open`.

    `width` is in px. A `full_height` dialog is as tall as the window and should contain a
    `ScrollArea`.

    Call `dismiss` and `finish` only in response to a tap or a key, never from a timer. An open
    card grows downwards, so put content whose height varies below the buttons.
    """

    closes_when_file_opens = False

    def __init__(
        self,
        owner: QWidget,
        title: str,
        *items: LayoutItem,
        width: int = 560,
        full_height: bool = False,
    ) -> None:
        super().__init__(owner.window())
        self._card_width = width
        self._is_full_height = full_height
        self._fixed_top: int | None = None
        self.title = Label(title, "title")
        self.close_button = Button(tr("Close"), self.dismiss, icon="x")
        self.body = create_column(*items)
        heading = create_row(self.title, self.close_button)
        heading.setStretch(0, 1)
        # Qt repaints nothing under an opaque widget, which the rounded card itself is not.
        self._card_backing = Surface()
        self._card_backing.setParent(self)
        self._card = Card(heading, self.body, margin=16, spacing=12, outlined=True)
        self._card.body.setStretch(1, 1)
        self._card.setParent(self)
        self.setAccessibleName(self.title.text())
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.window().installEventFilter(self)

    def open(self) -> None:
        """Show the dialog above all other widgets and give it the keyboard focus."""
        self.show()
        self.raise_()
        self._update_geometry()
        self.setFocus()

    def dismiss(self) -> None:
        """Close and delete the dialog without a result."""
        # By default Qt would focus New patient, and an accidental Space key would activate it.
        focus_stack = [
            self.window(),
            *(dialog for dialog in list_open_dialogs(self) if dialog is not self),
        ]
        focus_stack[-1].setFocus()
        if guard := self.window().findChild(InputGuard):
            guard.record_closed_dialog(self._card.geometry())
        self.hide()
        self.deleteLater()

    def finish(self, callback: Callable[..., object], *arguments: object) -> None:
        """Dismiss the dialog, then call `callback(*arguments)`."""
        self.dismiss()
        callback(*arguments)

    def _update_geometry(self) -> None:
        self.setGeometry(self.window().rect())
        width = min(self._card_width, self.width() - 2 * _WINDOW_MARGIN_PX)
        height = self.height() - 2 * _WINDOW_MARGIN_PX
        if not self._is_full_height:
            height = min(height, self._card.body.totalHeightForWidth(width))
        left, top = (self.width() - width) // 2, (self.height() - height) // 2
        if self._fixed_top is not None:
            top = min(self._fixed_top, self.height() - _WINDOW_MARGIN_PX - height)
        self._card.setGeometry(left, top, width, height)
        inset = CORNER_RADIUS_PX
        self._card_backing.setGeometry(self._card.geometry().adjusted(inset, inset, -inset, -inset))

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self._update_geometry()
        return super().event(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._fixed_top = None
            self._update_geometry()
        return False

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Cycle the Tab focus within the dialog, so that it cannot reach the form underneath."""
        buttons: Iterable[Button] = self.findChildren(Button)
        tab_stops = [button for button in buttons if button.isVisible()]
        if not tab_stops:
            return super().focusNextPrevChild(forward)
        focus_index = next(
            (index for index, button in enumerate(tab_stops) if button.hasFocus()), -1
        )
        tab_stops[(focus_index + (1 if forward else -1)) % len(tab_stops)].setFocus()
        return True

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.dismiss()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Ignore a tap outside the card: in a moving vehicle it is usually accidental."""

    def paintEvent(self, event: QPaintEvent) -> None:
        self._fixed_top = self._card.y()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(5, 12, 24, 170))


class _ContentHeightScrollArea(ScrollArea):
    """Requests the height of its content, so it scrolls only if the window is too short."""

    def hasHeightForWidth(self) -> bool:
        return True

    def heightForWidth(self, width: int) -> int:
        return self.body.totalHeightForWidth(width)


def list_open_dialogs(widget: QWidget) -> list[Dialog]:
    """Return the open dialogs of `widget`'s window in stacking order, topmost last."""
    children = widget.window().children()
    return [child for child in children if isinstance(child, Dialog) and not child.isHidden()]


def show_message(owner: QWidget, title: str, text: str) -> Dialog:
    """Open and return a dialog that displays `text`."""
    dialog = Dialog(owner, title, Label(text))
    dialog.open()
    return dialog


def show_confirmation(
    owner: QWidget,
    title: str,
    text: str,
    button_text: str,
    on_confirm: Callable[[], object],
    variant: ButtonVariant = "primary",
) -> Dialog:
    """Open and return a dialog whose `button_text` button calls `on_confirm`."""
    dialog = Dialog(owner, title, Label(text))
    dialog.close_button.setText(tr("Cancel"))
    add_items(dialog.body, Button(button_text, lambda: dialog.finish(on_confirm), variant))
    dialog.open()
    return dialog


def show_choices(
    owner: QWidget,
    title: str,
    options: Iterable[tuple[Any, str]],
    on_choice: Callable[[Any], object],
) -> Dialog:
    """Open and return a list of `(value, text)` options. `on_choice` receives the tapped value."""

    def create_button(value: Any, text: str) -> Button:
        return Button(
            text, lambda: dialog.finish(on_choice, value), "row", trailing_icon="chevron-right"
        )

    buttons = [create_button(value, text) for value, text in options]
    dialog = Dialog(owner, title, _ContentHeightScrollArea(*buttons))
    dialog.open()
    return dialog
