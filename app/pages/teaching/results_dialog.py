"""The dialog that summarizes, exports and deletes a class's attempts."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from app.formatting import format_error
from app.i18n import tr
from app.pages.file_export import export_table
from app.pages.teaching.attempt_log import AttemptLog, number_attempts
from app.pages.teaching.attempt_table import build_attempt_rows
from app.pages.teaching.class_summary import (
    build_item_tables,
    build_overview_tables,
    build_progress_tables,
)
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog, show_choices, show_confirmation
from app.widgets.labels import Label
from app.widgets.layout import MessageCard, ScrollArea, add_items, clear_layout, create_row
from app.widgets.notices import EmptyState
from app.widgets.pin_dialog import require_pin
from app.widgets.segmented_control import SegmentedControl
from ingest.core.errors import InputError


class ClassResultsDialog(Dialog):
    """Shows the attempts of the class `group`. Emits `deleted` after they are deleted."""

    deleted = Signal()

    def __init__(
        self, owner: QWidget, workspace: Workspace, attempt_log: AttemptLog, group: str
    ) -> None:
        attempts, unreadable_count = attempt_log.read_attempts()
        title = tr("Results: {name}", name=group) if group else tr("Results")
        super().__init__(owner, title, width=900, full_height=True)
        self._workspace, self._attempt_log, self._group = workspace, attempt_log, group
        self._attempts = [attempt for attempt in attempts if attempt.group == group]
        warning = tr("Left out, damaged or from a newer Ictus: {count}", count=unreadable_count)
        self._status_card = MessageCard(warning if unreadable_count else "")
        if not self._attempts:
            empty_state = EmptyState(
                "graduation-cap",
                tr("No results in this class yet."),
                tr("Finish a scenario, or import another tablet's results."),
            )
            add_items(self.body, self._status_card, empty_state)
            return
        self._view_selector = SegmentedControl(
            [
                (build_overview_tables, tr("Overview")),
                (build_item_tables, tr("By item")),
                (build_progress_tables, tr("Progress")),
            ],
            required=True,
        )
        self._view_selector.set_value(build_overview_tables)
        self._view_selector.selected.connect(self._show_tables)
        self._trainee: str | None = None
        self._trainee_button = Button("", self._prompt_for_trainee, icon="users")
        header = create_row(self._view_selector, self._trainee_button)
        header.setStretch(0, 1)
        self._tables = ScrollArea()
        note = Label(tr("First tries only. The exported table has every try."), "small")
        export_button = Button(tr("Export"), self._export_attempts, "primary", icon="upload")
        delete_button = Button(tr("Delete"), self._confirm_delete, "danger", icon="trash-2")
        footer = create_row(note, delete_button, export_button)
        footer.setStretch(0, 1)
        add_items(self.body, header, self._tables, self._status_card, footer)
        self._show_tables()

    def _show_tables(self) -> None:
        """Show first attempts only: in a later one the trainee knows the answer."""
        trainee = self._trainee
        attempts = [
            attempt
            for number, attempt in number_attempts(self._attempts)
            if number == 1 and trainee in (None, attempt.trainee)
        ]
        self._trainee_button.setText(
            tr("Whole class") if trainee is None else trainee or tr("No name")
        )
        clear_layout(self._tables.body)
        add_items(self._tables.body, *self._view_selector.value(attempts))
        self._tables.scroll_to_top()

    def _prompt_for_trainee(self) -> None:
        def select_trainee(name: str | None) -> None:
            self._trainee = name
            self._show_tables()

        names = sorted({attempt.trainee for attempt in self._attempts})
        options = [(None, tr("Whole class")), *((name, name or tr("No name")) for name in names)]
        show_choices(self, tr("Trainee"), options, select_trainee)

    def _export_attempts(self) -> None:
        name = f"ictus-class-{self._workspace.clock():%Y%m%d-%H%M%S}.csv"
        export_table(self, self._workspace, name, build_attempt_rows(self._attempts))

    def _confirm_delete(self) -> None:
        text = tr("This class's results are erased from this tablet.")
        delete = partial(require_pin, self, self._delete_attempts)
        show_confirmation(self, self.title.text(), text, tr("Delete for good"), delete, "danger")

    def _delete_attempts(self) -> None:
        try:
            self._attempt_log.delete_group(self._group)
        except InputError as error:
            self._status_card.set_text_or_hide(format_error(error), "danger")
        else:
            self.finish(self.deleted.emit)
