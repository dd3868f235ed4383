"""Drive time entry, and the comparison of direct transport with nearest-first."""

from functools import partial
from typing import Any, Protocol

from PySide6.QtWidgets import QWidget

from app.formatting import format_duration
from app.i18n import tr
from app.result.route_comparison_view import RouteComparisonView
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog
from app.widgets.labels import Label
from app.widgets.layout import add_items, create_column, create_row
from app.widgets.number_pad import NumberPadDialog
from ingest.cases.events import DriveTimesSet
from ingest.cases.state import CaseState
from models.triage.result import TriageResult
from models.triage.route_comparison import DRIVE_LABELS

_MAX_DRIVE_MINUTES = 600


class RouteSource(Protocol):
    """The case that `RoutesDialog` edits: the live workspace or a replay position."""

    @property
    def state(self) -> CaseState: ...

    @property
    def triage(self) -> TriageResult: ...

    @property
    def changed(self) -> Any: ...  # A Qt signal.

    def add_event(self, event: DriveTimesSet, /) -> None: ...


class DriveTimeForm(QWidget):
    """Edits the typed drive times of `source`, in minutes. Call `refresh` when it changes."""

    def __init__(self, source: RouteSource) -> None:
        super().__init__()
        self._source = source
        self.buttons = {
            name: Button(on_tap=partial(self._prompt_for_drive_time, name), icon="timer")
            for name in DRIVE_LABELS
        }
        column = create_column()
        for name, button in self.buttons.items():
            button.setFixedWidth(180)
            add_items(column, create_row(Label(DRIVE_LABELS[name], "strong"), button))
        self.setLayout(column)

    def refresh(self) -> None:
        """Display the typed times."""
        drives = self._source.state.drive_minutes
        for name, button in self.buttons.items():
            button.setText(format_duration(drives[name]) if name in drives else tr("Enter"))

    def _prompt_for_drive_time(self, name: str) -> None:
        NumberPadDialog(
            self,
            DRIVE_LABELS[name],
            partial(self._set_drive_time, name),
            maximum=_MAX_DRIVE_MINUTES,
            unit="min",
            clearable=name in self._source.state.drive_minutes,
        ).open()

    def _set_drive_time(self, name: str, minutes: float | None) -> None:
        drives = {**self._source.state.drive_minutes, name: minutes}
        self._source.add_event(DriveTimesSet({k: v for k, v in drives.items() if v is not None}))


class RoutesDialog(Dialog):
    """Edits the drive times of `source`, and displays its route comparisons."""

    def __init__(self, owner: QWidget, source: RouteSource) -> None:
        super().__init__(owner, tr("Drive times"), width=680)
        self._source = source
        self._form, self._comparison_view = DriveTimeForm(source), RouteComparisonView()
        self.drive_buttons = self._form.buttons
        note = Label(tr("A typed time overrides the map's."), "small")
        add_items(self.body, self._form, note, self._comparison_view)
        source.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        self._form.refresh()
        self._comparison_view.show_triage(self._source.triage)
