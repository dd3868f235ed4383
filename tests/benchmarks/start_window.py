"""Runs `ictus` until the milestone `sys.argv[1]`, then exits without any clean-up.

- `tap`: an answer is tapped as soon as it is painted, and is saved and painted as selected. On a
  first start, the welcome dialog is dismissed by a tap before that.
- `guarded_tap`: the same through the input guard, repeating each tap until it is accepted.
- `result`: the result panel is painted, with the probabilities if the case has any.

It imports only what the command does, so that it adds nothing to the measured time.
"""

import gc
import os
import sys

from app.cli import main
from app.window.application import start_application

gc.disable()  # As the command does before this call.
application = start_application()

from PySide6.QtCore import QEvent, QObject, QPointF, Qt, QTimer  # noqa: E402
from PySide6.QtGui import QMouseEvent  # noqa: E402

MILESTONE = sys.argv[1]
RETRY_INTERVAL_MS = 5
TIMEOUT_MS = 60_000


class PaintWatcher(QObject):
    """Calls `on_painted` from the event loop, after the next paint of `widget`."""

    def __init__(self, widget, on_painted):
        super().__init__(widget)
        self._on_painted = on_painted
        widget.installEventFilter(self)
        widget.update()  # In case it was painted already.

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            watched.removeEventFilter(self)
            QTimer.singleShot(0, self._on_painted)
        return False


def tap_until_accepted(button, on_accepted):
    window = button.window()
    position = button.rect().center()
    global_position, receiver = button.mapToGlobal(position), button
    if MILESTONE == "guarded_tap":
        position, receiver = button.mapTo(window, position), window.windowHandle()

    def send_mouse_event(event_type, held_buttons):
        event = QMouseEvent(
            event_type,
            QPointF(position),
            QPointF(global_position),
            Qt.MouseButton.LeftButton,
            held_buttons,
            Qt.KeyboardModifier.NoModifier,
        )
        application.sendEvent(receiver, event)

    send_mouse_event(QEvent.Type.MouseButtonPress, Qt.MouseButton.LeftButton)
    is_accepted = button.isDown()
    send_mouse_event(QEvent.Type.MouseButtonRelease, Qt.MouseButton.NoButton)
    if is_accepted:
        on_accepted()
    else:
        QTimer.singleShot(RETRY_INTERVAL_MS, lambda: tap_until_accepted(button, on_accepted))


def tap_answer(window):
    from app.widgets.dialog import list_open_dialogs

    button = window.assessment.form.current_tab.rows["consciousness"].control.buttons[1]

    def tap_button():
        tap_until_accepted(button, lambda: PaintWatcher(button, exit_if_selected))

    def exit_if_selected():
        os._exit(0 if button.isChecked() else 1)

    if dialogs := list_open_dialogs(window):
        PaintWatcher(button, lambda: tap_until_accepted(dialogs[0].close_button, tap_button))
    else:
        PaintWatcher(button, tap_button)


def exit_after_result():
    if "MEMORY" in os.environ:
        import psutil

        print(psutil.Process().memory_info().rss, flush=True)
    os._exit(0)


def wait_for_result(window):
    def watch_panel():
        PaintWatcher(window.assessment.result_panel.destination_card, exit_after_result)

    window.workspace.changed.connect(watch_panel)


def start_driver():
    window = next(widget for widget in application.topLevelWidgets() if widget.isVisible())
    (wait_for_result if MILESTONE == "result" else tap_answer)(window)


QTimer.singleShot(0, start_driver)
QTimer.singleShot(TIMEOUT_MS, lambda: os._exit(1))
main([])
