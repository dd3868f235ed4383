"""The controls that change the replay position: play, pause, speed, step and the seek bar."""

import time
from bisect import bisect_left, bisect_right

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from app.i18n import localise, tr
from app.pages.replay.probability_curve import build_recorded_curve
from app.pages.replay.timeline_markers import format_position, list_episode_markers
from app.pages.replay.timeline_plot import TimelinePlot
from app.session.case_timeline import CaseTimeline
from app.widgets.buttons import Button
from app.widgets.dialog import show_choices, show_message
from app.widgets.layout import create_row

SPEEDS = (1, 2, 5, 10, 20, 30, 60)
_MULTIPLICATION_SIGN = "\N{MULTIPLICATION SIGN}"
_TICK_INTERVAL_MS = 100
_BUTTON_WIDTH_PX, _BUTTON_HEIGHT_PX = 52, 60


class PlaybackControls(QWidget):
    """Holds the playback `position`, in seconds, and emits `moved` when it changes."""

    moved = Signal()  # Also emitted on pause.

    def __init__(self) -> None:
        super().__init__()
        self.position = 0.0
        self.speed = 1
        self.is_dragging = False
        self._step_positions: list[float] = []
        self._last_tick = 0.0
        self._timer = QTimer(self, interval=_TICK_INTERVAL_MS)
        self._timer.timeout.connect(self._advance_position)
        self.plot = TimelinePlot()
        self.plot.dragged.connect(self._on_dragged)
        self.plot.released.connect(self.pause)
        self._play_button = Button(
            tr("Play"), self._toggle_playback, "primary", icon="play", icon_only=True
        )
        self._speed_button = Button("", self._choose_speed, padding=2)
        events_button = Button(tr("Events"), self._choose_marker, padding=2)
        buttons = (
            Button(tr("Previous"), self._step_backward, icon="skip-back", icon_only=True),
            self._play_button,
            Button(tr("Next"), self._step_forward, icon="skip-forward", icon_only=True),
            self._speed_button,
        )
        grid = QGridLayout()
        grid.setSpacing(6)
        for index, button in enumerate(buttons):
            button.setFixedSize(_BUTTON_WIDTH_PX, _BUTTON_HEIGHT_PX)
            grid.addWidget(button, *divmod(index, 3))
        events_button.setFixedHeight(_BUTTON_HEIGHT_PX)
        grid.addWidget(events_button, 1, 1, 1, 2)
        layout = create_row(grid, self.plot)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.set_speed(1)

    @property
    def is_moving(self) -> bool:
        """Whether playback or a drag is in progress."""
        return self.is_dragging or self._timer.isActive()

    def load_timeline(self, timeline: CaseTimeline) -> None:
        """Show `timeline`, paused at position 0."""
        self.plot.reset_plot(
            timeline.length, build_recorded_curve(timeline), list_episode_markers(timeline)
        )
        self.position = 0.0
        self._step_positions = sorted({0.0, *timeline.list_step_positions(), timeline.length})
        self.pause()

    def seek(self, position: float) -> None:
        """Move to `position` seconds, without starting or stopping playback."""
        self.position = position
        self.plot.show_position(position)
        self.moved.emit()

    def pause(self) -> None:
        """Stop playback or dragging at the current position."""
        self._pause_at(self.position)

    def set_speed(self, speed: int) -> None:
        """Set the playback `speed`, as a multiple of real time."""
        self.speed = speed
        self._speed_button.setText(f"{speed}{_MULTIPLICATION_SIGN}")

    def _choose_speed(self) -> None:
        show_choices(
            self,
            tr("Speed"),
            [(speed, f"{speed}{_MULTIPLICATION_SIGN}") for speed in SPEEDS],
            self.set_speed,
        )

    def _choose_marker(self) -> None:
        self.pause()
        options = [
            (marker.position, f"{format_position(marker.position)}  {localise(marker.text)}")
            for marker in self.plot.markers
        ]
        if options:
            show_choices(self, tr("Events"), options, self._pause_at)
        else:
            show_message(self, tr("Events"), tr("No examination, treatment, alert or milestone."))

    def _stop_timer(self) -> None:
        self._timer.stop()
        self._play_button.setText(tr("Play"))
        self._play_button.set_icon("play", icon_only=True)

    def _pause_at(self, position: float) -> None:
        self._stop_timer()
        self.is_dragging = False
        self.seek(position)

    def _toggle_playback(self) -> None:
        if self._timer.isActive():
            self.pause()
            return
        self._last_tick = time.monotonic()
        self._timer.start()
        self._play_button.setText(tr("Pause"))
        self._play_button.set_icon("pause", icon_only=True)
        self.seek(0.0 if self.position >= self.plot.length else self.position)

    def _advance_position(self) -> None:
        """Advance by the elapsed time, so that a slow tablet drops frames but keeps the speed."""
        previous_tick, self._last_tick = self._last_tick, time.monotonic()
        position = self.position + (self._last_tick - previous_tick) * self.speed
        if position < self.plot.length:
            self.seek(position)
        else:
            self._pause_at(self.plot.length)

    def _on_dragged(self, position: float) -> None:
        if self.is_dragging and position == self.position:  # Ignore stationary touch events.
            return
        self._stop_timer()
        self.is_dragging = True
        self.seek(position)

    def _step_backward(self) -> None:
        self._pause_at(
            self._step_positions[max(bisect_left(self._step_positions, self.position) - 1, 0)]
        )

    def _step_forward(self) -> None:
        next_index = bisect_right(self._step_positions, self.position)
        self._pause_at(self._step_positions[min(next_index, len(self._step_positions) - 1)])
