"""Formats readings, and lists them in a dialog where a tap strikes out an artefact."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QWidget

from app.formatting import format_monitor_time, format_number, format_unit
from app.i18n import localise, tr
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog, show_confirmation
from app.widgets.fonts import SMALL_FONT_PX
from app.widgets.labels import Label
from app.widgets.layout import ScrollArea, add_items, clear_layout
from app.widgets.segmented_control import SegmentedControl
from ingest.cases.events import ReadingExcluded
from ingest.cases.pressure import align_diastolic_to_systolic
from ingest.core.message import Message
from ingest.core.times import from_wall_clock
from ingest.recording import Recording
from ingest.schema.signals import PRESSURE_SIGNALS, VITALS
from models.triage.vital_limits import VITAL_LIMITS

_PAGE_SIZE = 30
_SIGNAL_TITLES = {"sbp": Message("Pressure")} | {
    name: field.label for name, field in VITALS.items() if name not in PRESSURE_SIGNALS
}


def format_reading(recording: Recording, signal: str, index: int) -> str:
    """Return reading `index` of `signal` with its unit. A systolic includes its diastolic."""
    series = recording.readings[signal]
    values = [series.values[index]]
    if signal == "sbp" and (diastolic := align_diastolic_to_systolic(recording.readings)):
        values += [*diastolic.values[diastolic.times == series.times[index]][-1:]]
    return f"{'/'.join(map(format_number, values))} {format_unit(VITALS[signal].unit)}"


def format_latest_readings(recording: Recording) -> str:
    """Return the latest values of up to three signals, to compare with the monitor's screen."""
    present = [signal for signal in _SIGNAL_TITLES if signal in recording.readings]
    return "  ·  ".join(
        f"{localise(_SIGNAL_TITLES[signal])} {format_reading(recording, signal, -1)}"
        for signal in present[:3]
    )


class ReadingsDialog(Dialog):
    """Lists the readings of one signal, newest first, and strikes out the tapped one."""

    def __init__(self, owner: QWidget, workspace: Workspace) -> None:
        super().__init__(owner, tr("Strike out a reading"), width=680, full_height=True)
        self._workspace = workspace
        self._list = ScrollArea(spacing=6)
        hint = tr(
            "Tap an artefact to leave it out of the scales and the model. Undo brings it back."
        )
        add_items(self.body, Label(hint, "muted"))
        readings = workspace.state.recording.readings
        if signals := [(name, title) for name, title in _SIGNAL_TITLES.items() if name in readings]:
            choice = SegmentedControl(signals, required=True, font_size=SMALL_FONT_PX)
            choice.set_value(signals[0][0])
            choice.selected.connect(self._show_signal)
            add_items(self.body, choice)
            self._show_signal(signals[0][0])
        add_items(self.body, self._list)

    def _show_signal(self, signal: str) -> None:
        clear_layout(self._list.body)
        self._list.scroll_to_top()
        recording = self._workspace.state.recording
        self._append_page(recording, signal, range(len(recording.readings.get(signal, ())))[::-1])

    def _append_page(self, recording: Recording, signal: str, indices: range) -> None:
        for index in indices[:_PAGE_SIZE]:
            time = recording.readings[signal].times[index]
            time_text = format_monitor_time(time, self._workspace.clock())
            text = f"{time_text}    {format_reading(recording, signal, index)}"
            limits, value = VITAL_LIMITS.get(signal), recording.readings[signal].values[index]
            button = Button(
                text,
                partial(self._confirm_strike, signal, time, text),
                "row",
                icon="triangle-alert" if limits and limits.is_abnormal(value) else "dot",
                trailing_icon="strikethrough",
            )
            add_items(self._list.body, button)
        if remaining := indices[_PAGE_SIZE:]:
            more_button = Button(
                tr("Show more"), partial(self._append_page, recording, signal, remaining), "quiet"
            )
            more_button.clicked.connect(more_button.hide)
            add_items(self._list.body, more_button)

    def _confirm_strike(self, signal: str, time: np.datetime64, text: str) -> None:
        def strike_reading() -> None:
            event = ReadingExcluded(signal, from_wall_clock(time), at=self._workspace.clock())
            self.finish(self._workspace.add_event, event)

        show_confirmation(
            self,
            _SIGNAL_TITLES[signal],
            text,
            tr("Strike out as an artefact"),
            strike_reading,
            "danger",
        )
