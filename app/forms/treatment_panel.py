"""Records each treatment with one tap, and corrects or removes each dose."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from app.formatting import format_clock_time
from app.forms.section import FormState
from app.i18n import localise, tr
from app.widgets.buttons import Button
from app.widgets.dialog import show_choices
from app.widgets.fonts import SMALL_FONT_PX
from app.widgets.time_picker import TimePickerDialog
from app.widgets.trend_plot import TREATMENT_LABELS
from ingest.cases.events import Answered, DoseCorrected, TreatmentGiven
from ingest.schema.catalogue import FIELDS

type _Action = tuple[Callable[[], object], str]


class TreatmentPanel(QWidget):
    """For each treatment, a button that records a dose now, above one that shows its times."""

    entered = Signal(object)

    def __init__(self, state: FormState) -> None:
        super().__init__()
        self._state = state
        self.dose_buttons: dict[str, Button] = {}
        self.time_buttons: dict[str, Button] = {}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(6)
        grid.setVerticalSpacing(0)
        for column, name in enumerate(TREATMENT_LABELS):
            create_button = partial(Button, font_size=SMALL_FONT_PX, padding=4)
            self.dose_buttons[name] = create_button(
                FIELDS[name].label, partial(self._record_dose, name), icon="syringe"
            )
            self.time_buttons[name] = create_button(
                "", partial(self._edit_times, name), "quiet", icon="clock"
            )
            for row, button in enumerate((self.dose_buttons[name], self.time_buttons[name])):
                button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
                grid.addWidget(button, row, column)
            grid.setColumnStretch(column, 1)

    def show_state(self, state: FormState) -> None:
        """Display the doses in `state`. The buttons are disabled unless it is serial."""
        self._state, now = state, state.observation.assessed_at
        self.setEnabled(state.is_serial)
        for name, button in self.time_buttons.items():
            times = self._list_dose_times(name)
            text = format_clock_time(times[0], now) if times else tr("Enter a time")
            if len(times) > 1:
                text = tr("{time} · {count} doses", time=text, count=len(times))
            button.setText(text)
            button.setAccessibleName(f"{localise(FIELDS[name].label)}: {text}")
            self.dose_buttons[name].set_variant("primary" if times else "plain")
            self.dose_buttons[name].set_icon("check" if times else "syringe")

    def _list_dose_times(self, name: str) -> list[datetime]:
        return [dose.time for dose in self._state.observation.treatments if dose.name == name]

    def _record_dose(self, name: str) -> None:
        if name not in self._state.form:
            self.entered.emit(TreatmentGiven(name))
            return
        # A second tap on a recorded treatment is more often an accident than another dose.
        self._show_actions(
            name, [(lambda: self.entered.emit(TreatmentGiven(name)), tr("Another dose now"))]
        )

    def _edit_times(self, name: str) -> None:
        if len(self._list_dose_times(name)) > 1:
            self._show_actions(name, [])
        else:
            self._open_time_picker(name, 1)

    def _show_actions(self, name: str, actions: list[_Action]) -> None:
        """Offer `actions`, then the correction and the removal of each dose of `name`."""
        now = self._state.observation.assessed_at
        for number, time in enumerate(self._list_dose_times(name), 1):
            text = format_clock_time(time, now)
            actions += (
                (
                    partial(self._open_time_picker, name, number),
                    tr("Dose at {time}: correct its time", time=text),
                ),
                (
                    partial(self._correct_dose, name, number, None),
                    tr("Dose at {time}: not given, remove it", time=text),
                ),
            )
        show_choices(self, FIELDS[name].label, actions, lambda action: action())

    def _open_time_picker(self, name: str, number: int) -> None:
        def set_time(time: datetime | None) -> None:
            if time is not None:  # An unknown time must not delete a recorded dose.
                self._correct_dose(name, number, time)

        def get_time() -> datetime:
            return self._state.observation.assessed_at

        TimePickerDialog(self, FIELDS[name].label, set_time, get_time).open()

    def _correct_dose(self, name: str, number: int, time: datetime | None) -> None:
        """Move dose `number` (from 1) of `name` to the minute of `time`, or remove it if None."""
        times = self._list_dose_times(name)
        if len(times) <= 1:
            self.entered.emit(Answered({name: time}))
            return
        previous_minute = times[number - 1].timestamp() // 60
        shift_minutes = None if time is None else int(time.timestamp() // 60 - previous_minute)
        self.entered.emit(DoseCorrected(name, number, shift_minutes))
