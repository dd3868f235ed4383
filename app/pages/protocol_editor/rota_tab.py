"""The rota as a month calendar that marks the days without a thrombectomy centre on call."""

import calendar
import datetime as dt
from collections.abc import Collection
from functools import partial
from string import ascii_uppercase
from typing import Final

from PySide6.QtCore import QLocale
from PySide6.QtWidgets import QWidget

from app.i18n import get_language, localise, tr
from app.pages.protocol_editor.draft import ProtocolDraft
from app.pages.protocol_editor.edits import (
    WEEKDAYS,
    RotaDay,
    list_rota_names,
    set_rota_names,
    set_value,
)
from app.pages.protocol_editor.setting_tiles import (
    GridTile,
    prompt_for_hour,
)
from app.pages.protocol_editor.shift_dialog import format_weekday
from app.pages.protocol_labels import format_hour
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog
from app.widgets.labels import Label
from app.widgets.layout import MessageCard, ScrollArea, add_items, create_grid, create_row
from app.widgets.theme import Tone
from app.widgets.value_tile import ValueTile
from models.triage.rota_coverage import (
    WEEKDAY_LABELS,
    compute_day_coverage,
    describe_uncovered_days,
)

_WEEK_COUNT: Final = 6
_MAX_UNSCROLLED_CENTRE_COUNT: Final = 7


class RotaTab(ScrollArea):
    """Edits the rota of `draft`: a weekday's heading sets every week, and a cell one date."""

    def __init__(self, draft: ProtocolDraft, workspace: Workspace) -> None:
        super().__init__()
        self._draft, self._workspace = draft, workspace
        self._month = workspace.clock().date().replace(day=1)
        self._month_label = Label("", "heading", wrap=False)
        self._legend_label = Label("", "compact")
        self._summary_card = MessageCard()
        self._hour_tile = ValueTile(
            partial(prompt_for_hour, self, tr("The rota changes at"), self._set_change_hour)
        )
        previous_button, next_button = (
            Button(text, partial(self._shift_month, step), icon=icon, icon_only=True)
            for text, icon, step in (
                (tr("Previous month"), "chevron-left", -1),
                (tr("Next month"), "chevron-right", 1),
            )
        )
        self._weekday_buttons = [
            Button("", partial(self._prompt_for_centres, weekday), "advised row", padding=10)
            for weekday in WEEKDAYS
        ]
        self._day_tiles = [
            GridTile(partial(self._open_day, index)) for index in range(7 * _WEEK_COUNT)
        ]
        grid = create_grid([*self._weekday_buttons, *self._day_tiles], 7, spacing=4)
        add_items(
            self.body,
            create_row(previous_button, next_button, self._month_label, None, self._hour_tile),
            grid,
            self._legend_label,
            self._summary_card,
        )

    def refresh(self) -> None:
        """Display the draft's rota for the selected month."""
        protocol, month = self._draft.protocol, self._month
        month_name = QLocale(get_language()).standaloneMonthName(month.month).capitalize()
        self._month_label.setText(f"{month_name} {month.year}")
        self._hour_tile.set_value(
            tr("The rota changes at"), format_hour(protocol.rota.changes_at_hour)
        )
        for index, button in enumerate(self._weekday_buttons):
            codes = self._format_codes(list_rota_names(protocol, WEEKDAYS[index]))
            button.setText(f"{format_weekday(index)}\n{codes or '—'}")
        gap_count = 0
        for index, tile in enumerate(self._day_tiles):
            date = self._get_date(index)
            tile.setVisible(date.month == month.month)
            if date.month == month.month:
                gap_count += self._show_day(tile, date)
        legend = " · ".join(f"{code}: {name}" for name, code in self._assign_codes().items())
        hint = tr("Tap a weekday to set every week, or a date for an exception (*).")
        self._legend_label.setText(f"{legend}\n{hint}".strip())
        self._summary_card.set_text_or_hide(*self._summarise_gaps(gap_count))

    def _get_date(self, index: int) -> dt.date:
        return self._month + dt.timedelta(days=index - self._month.weekday())

    def _assign_codes(self) -> dict[str, str]:
        """Return A, B, ... Z, AA, BB, ... by centre name. Numbers would resemble dates."""
        centres = self._draft.protocol.list_hospitals("thrombectomy_centre")
        letter_count = len(ascii_uppercase)
        return {
            centre.name: ascii_uppercase[index % letter_count] * (index // letter_count + 1)
            for index, centre in enumerate(centres)
        }

    def _format_codes(self, names: Collection[str]) -> str:
        return ", ".join(code for name, code in self._assign_codes().items() if name in names)

    def _show_day(self, tile: GridTile, date: dt.date) -> bool:
        """Display the coverage of `date` in `tile`, and return whether it has a gap."""
        names, gaps = compute_day_coverage(self._draft.protocol, date)
        title = f"{date.day} *" if list_rota_names(self._draft.protocol, date) else str(date.day)
        if not names:
            tile.set_value(title, tr("Gap"), tone="danger")
        else:
            tile.set_value(title, self._format_codes(names), tone="warning" if gaps else "plain")
        return bool(gaps)

    def _summarise_gaps(self, gap_count: int) -> tuple[str, Tone]:
        protocol = self._draft.protocol
        if not protocol.list_hospitals("thrombectomy_centre"):
            return tr("Add a thrombectomy centre under Hospitals first."), "warning"
        lines = list(map(localise, describe_uncovered_days(protocol.rota, self._get_today())))
        if gap_count:
            text = tr(
                "Days of this month with hours when no centre is on call: {count}.", count=gap_count
            )
            lines.insert(0, text)
        if lines:
            return "\n".join(lines), "warning"
        if not protocol.rota.duties:
            return tr("There is no rota, so every centre counts as on call."), "accent"
        return tr("A centre is on call at every hour of this month."), "good"

    def _get_today(self) -> dt.date:
        return self._workspace.clock().date()

    def _shift_month(self, step: int) -> None:
        day_count = calendar.monthrange(self._month.year, self._month.month)[1]
        offset = dt.timedelta(days=day_count if step > 0 else -1)
        self._month = (self._month + offset).replace(day=1)
        self.refresh()

    def _set_change_hour(self, hour: float) -> None:
        self._draft.apply(set_value(self._draft.protocol, ("rota", "changes_at_hour"), hour))

    def _open_day(self, index: int) -> None:
        self._prompt_for_centres(self._get_date(index))

    def _prompt_for_centres(self, day: RotaDay) -> None:
        OnCallDialog(self, self._draft, day).open()


class OnCallDialog(Dialog):
    """Selects the centres that are on call on `day`, a date or a weekday, in `draft`."""

    def __init__(self, owner: QWidget, draft: ProtocolDraft, day: RotaDay) -> None:
        protocol = draft.protocol
        centres = protocol.list_hospitals("thrombectomy_centre")
        is_scrollable = len(centres) > _MAX_UNSCROLLED_CENTRE_COUNT
        super().__init__(owner, _format_day(day), width=620, full_height=is_scrollable)
        self._draft, self._day = draft, day
        self.close_button.setText(tr("Cancel"))
        self._buttons: dict[str, Button] = {}
        names = list_rota_names(protocol, day)
        notes = [tr("Select the centres on call.")]
        if isinstance(day, dt.date):
            names = names or list_rota_names(protocol, WEEKDAYS[day.weekday()])
            notes.append(tr("With none selected, the date follows its weekday."))
            notes += [
                tr("No centre from {start} to {end}.", start=f"{start:%H:%M}", end=f"{end:%H:%M}")
                for start, end in compute_day_coverage(protocol, day).gaps
            ]
        self._initial_names = names
        for centre in centres:
            button = self._buttons[centre.name] = Button(centre.name, self._update_icons, "row")
            button.setCheckable(True)
            button.setChecked(centre.name in names)
        self._update_icons()
        buttons = self._buttons.values()
        add_items(self.body, Label(" ".join(notes), "muted"))
        add_items(self.body, *([ScrollArea(*buttons)] if is_scrollable else buttons))
        add_items(self.body, Button(tr("OK"), partial(self.finish, self._store_names), "primary"))

    def _update_icons(self) -> None:
        for button in self._buttons.values():
            button.set_icon("square-check" if button.isChecked() else "square")

    def _store_names(self) -> None:
        names = {name for name, button in self._buttons.items() if button.isChecked()}
        if names != self._initial_names:
            self._draft.apply(set_rota_names(self._draft.protocol, self._day, names))


def _format_day(day: RotaDay) -> str:
    if isinstance(day, dt.date):
        return f"{localise(WEEKDAY_LABELS[day.weekday()]).capitalize()} {day.isoformat()}"
    return tr("Every {weekday}", weekday=WEEKDAY_LABELS[WEEKDAYS.index(day)])
