"""Taps at window coordinates, delivered as the operating system does, on a simulated clock."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from app.widgets import input_guard
from tests.app.support.interaction import find_button
from tests.app.support.layout_checks import process_events


class Pointer:
    """Unlike `tap_buttons`, which addresses a widget, this passes through the input guard."""

    def __init__(self, window, monkeypatch):
        self.window = window
        self.seconds = input_guard.monotonic()
        monkeypatch.setattr(input_guard, "monotonic", lambda: self.seconds)
        self.wait(2)

    def wait(self, seconds):
        process_events()
        self.seconds += seconds

    def get_position(self, target):
        """Return the centre of `target`, a widget or a button's text, in window coordinates."""
        widget = find_button(self.window, target) if isinstance(target, str) else target
        return widget.mapTo(self.window, widget.rect().center())

    def tap_at(self, position):
        QTest.mouseClick(self.window.windowHandle(), Qt.MouseButton.LeftButton, pos=position)
        process_events()

    def tap(self, *targets, delay=1.1):
        """Tap each target `delay` seconds after the previous tap, and return the last position."""
        for target in targets:
            self.wait(delay)
            self.tap_at(position := self.get_position(target))
        return position
