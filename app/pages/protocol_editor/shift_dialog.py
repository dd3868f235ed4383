"""The dialog that edits one shift of a hospital's duty hours."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from app.i18n import localise, tr
from app.pages.protocol_editor.edits import WEEKDAYS
from app.pages.protocol_editor.setting_tiles import prompt_for_hour
from app.pages.protocol_labels import format_hour
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog
from app.widgets.labels import Label
from app.widgets.layout import add_items, create_grid, create_row
from app.widgets.value_tile import ValueTile
from models.triage.protocol import DutyHours
from models.triage.rota_coverage import WEEKDAY_LABELS


def format_weekday(index: int) -> str:
    """Return the three-letter name of weekday `index`, where 0 is Monday."""
    return localise(WEEKDAY_LABELS[index])[:3].capitalize()


def format_shift(shift: DutyHours) -> str:
    """Return the hours and weekdays of `shift`."""
    days = [format_weekday(index) for index, day in enumerate(WEEKDAYS) if day in shift.weekdays]
    hours = f"{format_hour(shift.from_hour)}–{format_hour(shift.to_hour)}"
    return f"{hours} · {', '.join(days) or tr('Every day')}"


class ShiftDialog(Dialog):
    """Passes the edited `shift` to `on_done`. `on_remove`, if given, adds a Remove button."""

    def __init__(
        self,
        owner: QWidget,
        shift: DutyHours,
        on_done: Callable[[DutyHours], object],
        on_remove: Callable[[], object] | None = None,
    ) -> None:
        super().__init__(owner, tr("Duty hours"), width=620)
        self._shift = shift
        self.close_button.setText(tr("Cancel"))
        self._titles = {"from_hour": tr("Starts at"), "to_hour": tr("Ends at")}
        self._hour_tiles = {
            key: ValueTile(partial(prompt_for_hour, self, title, partial(self._set_hour, key)))
            for key, title in self._titles.items()
        }
        self._day_buttons = {}
        for index, weekday in enumerate(WEEKDAYS):
            button = Button(format_weekday(index), self._refresh, "option", padding=4)
            button.setCheckable(True)
            button.setChecked(weekday in (shift.weekdays or WEEKDAYS))
            self._day_buttons[weekday] = button
        self._ok_button = Button(tr("OK"), lambda: self.finish(on_done, self._shift), "primary")
        actions = create_row(self._ok_button)
        if on_remove:
            actions.insertWidget(0, Button(tr("Remove"), partial(self.finish, on_remove)))
        note = tr("Select the days on which it starts. A shift may run past midnight.")
        add_items(
            self.body,
            create_grid(self._hour_tiles.values(), 2),
            Label(note, "small"),
            create_grid(self._day_buttons.values(), len(WEEKDAYS)),
            actions,
        )
        self._refresh()

    def _set_hour(self, key: str, hour: float) -> None:
        self._shift = replace(self._shift, **{key: hour})
        self._refresh()

    def _refresh(self) -> None:
        weekdays = tuple(day for day, button in self._day_buttons.items() if button.isChecked())
        self._shift = replace(self._shift, weekdays=() if weekdays == WEEKDAYS else weekdays)
        self._ok_button.setEnabled(bool(weekdays))  # An empty tuple would mean every day.
        for key, tile in self._hour_tiles.items():
            tile.set_value(self._titles[key], format_hour(getattr(self._shift, key)))
