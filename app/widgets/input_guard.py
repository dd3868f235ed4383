"""Discards a tap whose target changed between aiming and pressing.

A press occurs some time after the user chose its target, and is often repeated by accident. If
the screen changed in between, the tap would activate a button that the user has not seen there.
Buttons record where they were painted, so the guard does not depend on any screen's layout.

The intervals are assumptions. `EXPECTED_CHANGE_SECONDS` is Windows' default double-click time.
"""

import math
from dataclasses import dataclass
from time import monotonic
from typing import Final, NamedTuple

from PySide6.QtCore import QEvent, QObject, QPoint, QRect, Qt
from PySide6.QtGui import QHideEvent, QMouseEvent
from PySide6.QtWidgets import QAbstractButton, QWidget

from app.widgets.theme import MIN_TOUCH_TARGET_PX

EXPECTED_CHANGE_SECONDS: Final = 0.5
"""How long a button ignores taps after a change that the user's own tap caused."""
UNEXPECTED_CHANGE_SECONDS: Final = 1.0
"""How long a button ignores taps after any other change, such as a monitor's export."""
REPEAT_SECONDS: Final = 1.0
"""How long the area of a tapped button blocks taps on a button that replaced it."""

_RESPONSE_SECONDS: Final = 0.3  # A change this soon after a tap is attributed to that tap.
_MAX_CHANGE_COUNT: Final = 128  # Over one second of scrolling at 120 frames per second.


class _AreaChange(NamedTuple):
    """`area`, in window coordinates, was a button's rectangle or a dialog's until `time`."""

    time: float
    area: QRect


def _log_change(changes: list[_AreaChange], area: QRect) -> None:
    """Append a change of `area` now. It outlasts any earlier change of the same area."""
    others = [change for change in changes if change.area != area]
    changes[:] = [*others, _AreaChange(monotonic(), area)][-_MAX_CHANGE_COUNT:]


@dataclass
class _TapRecord:
    """An accepted tap. `area` and `position` are in window coordinates."""

    button: GuardedButton | None
    area: QRect
    position: QPoint
    pressed_at: float
    released_at: float


class GuardedButton(QAbstractButton):
    """A button that `InputGuard` protects. Subclasses call `record_area` when they paint.

    Set `is_typing_key` on keys that only edit a dialog's pending text. They accept taps as soon
    as they appear, because a discarded first digit would turn 185 into 85.
    """

    is_typing_key = False

    def __init__(self) -> None:
        super().__init__()
        self.is_press_blocked = False
        self.changes: list[_AreaChange] = []
        self._painted_area = QRect()

    def record_area(self) -> QRect:
        """Return the button's rectangle in window coordinates, and log it if it has changed."""
        area = QRect(self.mapTo(self.window(), QPoint()), self.size())
        if area != self._painted_area:
            _log_change(self.changes, self._painted_area)
            self._painted_area = area
        return area

    def mark_action_changed(self) -> None:
        """Treat the button as new and cancel a press in progress: it now does something else."""
        self._painted_area = QRect()
        self.setDown(False)
        self.update()

    def hideEvent(self, event: QHideEvent) -> None:
        self._painted_area = QRect()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.is_press_blocked:
            self.is_press_blocked = False
        else:
            super().mousePressEvent(event)


class InputGuard(QObject):
    """Checks each press on a top-level window before Qt delivers it to a `GuardedButton`.

    A blocked press still reaches the scroll area around the button, so it can start a drag.
    """

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._last_tap = _TapRecord(None, QRect(), QPoint(), -math.inf, -math.inf)
        self._is_tap_in_progress = False
        self._closed_dialogs: list[_AreaChange] = []

    def install(self) -> None:
        """Start filtering. Call this once the window is shown and so has a native handle."""
        self._window.windowHandle().installEventFilter(self)

    def record_launch(self) -> None:
        """Attribute the window's first paint, now, to the tap that launched the application."""
        self._last_tap.released_at = monotonic()

    def record_closed_dialog(self, area: QRect) -> None:
        """Log that a dialog no longer covers `area`, given in window coordinates."""
        _log_change(self._closed_dialogs, area)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QMouseEvent) and event.button() == Qt.MouseButton.LeftButton:
            if event.type() == QEvent.Type.MouseButtonPress:
                self._check_press(event.position().toPoint())
            elif event.type() == QEvent.Type.MouseButtonRelease and self._is_tap_in_progress:
                self._is_tap_in_progress = False
                self._last_tap.released_at = monotonic()
        return False

    def _check_press(self, position: QPoint) -> None:
        button = self._window.childAt(position)
        if not isinstance(button, GuardedButton):
            return
        area, now = button.record_area(), monotonic()
        button.is_press_blocked = self._is_repeat(button, position, now) or (
            not button.is_typing_key and self._has_target_changed(button, position, now)
        )
        self._is_tap_in_progress = not button.is_press_blocked
        if self._is_tap_in_progress:
            self._last_tap = _TapRecord(button, area, position, now, now)

    def _is_repeat(self, button: GuardedButton, position: QPoint, now: float) -> bool:
        """Return whether the press is the second half of a double tap, with another effect."""
        tap = self._last_tap
        elapsed = now - tap.released_at
        if button is tap.button:
            # A second tap on an answer would clear it.
            return button.isCheckable() and elapsed < EXPECTED_CHANGE_SECONDS
        if button.is_typing_key:
            is_near = (position - tap.position).manhattanLength() < MIN_TOUCH_TARGET_PX
            is_new = button.changes[-1].time >= tap.pressed_at
            is_first_key = tap.button is None or not tap.button.is_typing_key
            return is_first_key and is_new and is_near and elapsed < EXPECTED_CHANGE_SECONDS
        return tap.area.contains(position) and elapsed < REPEAT_SECONDS

    def _has_target_changed(self, button: GuardedButton, position: QPoint, now: float) -> bool:
        """Return whether `position` showed something other than `button` too recently."""
        changes = [
            *(change for change in button.changes if not change.area.contains(position)),
            *(change for change in self._closed_dialogs if change.area.contains(position)),
        ]
        return any(now - change.time < self._get_timeout(change) for change in changes)

    def _get_timeout(self, change: _AreaChange) -> float:
        # A change before the last accepted tap was on screen when the user aimed that tap.
        is_expected = change.time <= self._last_tap.released_at + _RESPONSE_SECONDS
        return EXPECTED_CHANGE_SECONDS if is_expected else UNEXPECTED_CHANGE_SECONDS
