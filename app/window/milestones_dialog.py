"""Records and corrects the episode's four milestones, and lists the treatment windows."""

from datetime import datetime, timedelta
from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from app.formatting import format_clock_time, format_duration, format_time_with_age
from app.i18n import localise, tr
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog
from app.widgets.labels import Label
from app.widgets.layout import MessageCard, add_items, clear_layout, create_row
from app.widgets.notices import SectionHeader
from app.widgets.time_picker import TimePickerDialog
from app.widgets.value_tile import ValueTile
from app.window.bar_status import format_time_left
from ingest.cases.events import Answered
from ingest.core.times import compute_minutes_between, to_utc
from ingest.schema.catalogue import FIELDS, MILESTONE_FIELDS
from ingest.schema.consistency import find_form_conflicts


class MilestonesDialog(Dialog):
    """Each change is an entry of `workspace`'s live case, which Undo reverts."""

    def __init__(self, owner: QWidget, workspace: Workspace) -> None:
        super().__init__(owner, tr("Times"), width=680)
        self._workspace = workspace
        self.rows = {name: _MilestoneRow(name, workspace) for name in MILESTONE_FIELDS}
        self._conflict_card = MessageCard()
        self._scene_label = Label("", "strong")
        self._window_grid = QGridLayout()
        add_items(
            self.body,
            *self.rows.values(),
            self._conflict_card,
            self._scene_label,
            SectionHeader(tr("Treatment windows"), "hourglass"),
            self._window_grid,
        )
        workspace.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        for row in self.rows.values():
            row.refresh()
        form, clocks = self._workspace.state.form, self._workspace.triage.clocks
        conflicts = find_form_conflicts({name: form[name] for name in self.rows if name in form})
        pairs = (" / ".join(localise(FIELDS[name].label) for name in c.fields) for c in conflicts)
        self._conflict_card.set_text_or_hide(
            tr("These times are in the wrong order: {names}", names="; ".join(pairs))
            if conflicts
            else ""
        )
        minutes = clocks.on_scene_minutes
        self._scene_label.setText(
            tr(
                "Time on scene: {duration}. Target: {target}.",
                duration=tr("Not known") if minutes is None else format_duration(minutes),
                target=format_duration(clocks.on_scene_target_minutes),
            )
        )
        self._refresh_windows()

    def _refresh_windows(self) -> None:
        grid, triage = self._window_grid, self._workspace.triage
        clear_layout(grid)
        if not triage.clocks.windows:
            grid.addWidget(Label(tr("Enter last known well to see the time left."), "muted"))
            return
        for column, heading in enumerate((tr("Closes"), tr("Now"), tr("At arrival")), start=1):
            grid.addWidget(Label(heading, "small"), 0, column)
        names = {"thrombolysis": tr("Thrombolysis"), "thrombectomy": tr("Thrombectomy")}
        for row, window in enumerate(triage.clocks.windows, start=1):
            at_arrival = window.minutes_left_at_arrival
            cells = (
                names[window.treatment],
                format_clock_time(window.closes_at, triage.observation.assessed_at),
                format_time_left(window.minutes_left),
                tr("No drive time") if at_arrival is None else format_time_left(at_arrival),
            )
            for column, text in enumerate(cells):
                grid.addWidget(Label(text, "compact" if column else "label"), row, column)
                grid.setColumnStretch(column, 1)


class _MilestoneRow(QWidget):
    """A tile that opens the time picker for the field `name`, and buttons for small corrections."""

    def __init__(self, name: str, workspace: Workspace) -> None:
        super().__init__()
        self._name, self._workspace = name, workspace
        self.tile = ValueTile(self._open_time_picker)
        self.earlier_button = Button("\N{MINUS SIGN}1 min", partial(self._shift_time, -1))
        self.later_button = Button("+1 min", partial(self._shift_time, 1))
        self.now_button = Button(tr("Now"), self._record_current_time, icon="clock")
        buttons = (self.earlier_button, self.later_button, self.now_button)
        for button in buttons:
            button.setAccessibleName(f"{localise(FIELDS[name].label)}: {button.text()}")
            button.setMinimumHeight(52)
        layout = create_row(self.tile, *buttons)
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def refresh(self) -> None:
        time, now = self._get_time(), self._workspace.clock()
        text = format_time_with_age(time, now) if time else ""
        self.tile.set_value(FIELDS[self._name].label, text)
        self.earlier_button.setEnabled(time is not None)
        self.later_button.setEnabled(time is not None and compute_minutes_between(time, now) >= 1)
        # A recorded time is replaced only through the picker, never by one accidental tap.
        self.now_button.setEnabled(time is None)

    def _get_time(self) -> datetime | None:
        value = self._workspace.state.form.get(self._name)
        return value if isinstance(value, datetime) else None

    def _set_time(self, time: datetime | None) -> None:
        self._workspace.add_event(Answered({self._name: time}))

    def _record_current_time(self) -> None:
        self._set_time(self._workspace.clock().replace(microsecond=0))

    def _shift_time(self, minutes: int) -> None:
        if time := self._get_time():
            self._set_time((to_utc(time) + timedelta(minutes=minutes)).astimezone())

    def _open_time_picker(self) -> None:
        label = FIELDS[self._name].label
        TimePickerDialog(self, label, self._set_time, self._workspace.clock).open()
