"""The Cases page: search, open, diagnose, export, import and delete stored cases."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QHBoxLayout, QWidget

from app.formatting import format_error
from app.i18n import tr
from app.pages.cases.details_dialog import CaseDetailsDialog
from app.pages.cases.import_export import start_case_export, start_case_import
from app.pages.file_export import pick_import_file
from app.result.stored_result_text import format_case_outcome, format_case_title
from app.session.workspace import Workspace
from app.storage.case_summary import CaseSummary
from app.storage.search_query import parse_search_query
from app.storage.service.action_log import log_action
from app.widgets.buttons import Button
from app.widgets.dialog import show_confirmation, show_message
from app.widgets.keyboard import KeyboardDialog
from app.widgets.labels import Label
from app.widgets.layout import (
    MessageCard,
    ScrollArea,
    add_items,
    clear_layout,
    create_column,
    create_row,
)
from app.widgets.notices import EmptyState
from app.widgets.pin_dialog import require_pin
from ingest.cases.file import CASE_FILE_SUFFIX
from ingest.core.errors import InputError

PAGE_SIZE = 25
_CHECKBOX_ICONS = {False: "square", True: "square-check"}


class CasesPage(QWidget):
    """A paginated case list. Only the `PAGE_SIZE` visible cases have widgets."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._query = ""
        self._offset = 0
        self._selected_ids: set[str] = set()
        self._search_button = Button("", self._prompt_for_query, "row", icon="search")
        self._clear_button = Button(tr("Clear"), partial(self.search, ""), icon="x")
        self._error_card = MessageCard(tone="danger")
        self._case_list = ScrollArea(spacing=6)
        self._selection_label = Label("", "muted")
        self._select_all_button = Button("", self._toggle_all, icon="list-checks")
        self._export_button = Button(tr("Export"), self._export_selected, icon="upload")
        self._delete_button = Button(tr("Delete"), self._delete_selected, "danger", icon="trash-2")
        toolbar = create_row(
            self._search_button,
            self._clear_button,
            Button(tr("Import"), self._pick_file, icon="download"),
        )
        selection_bar = create_row(
            self._select_all_button, self._selection_label, self._export_button, self._delete_button
        )
        toolbar.setStretch(0, 1)
        selection_bar.setStretch(1, 1)
        self.setLayout(create_column(toolbar, self._error_card, self._case_list, selection_bar))

    def open(self, subject: object = None) -> None:
        """Refresh the list. If `subject` is a path, import that case file."""
        self._refresh()
        if isinstance(subject, Path):
            self._import_file(subject)

    def search(self, query: str) -> None:
        """Clear the selection and show the first page of the cases that match `query`."""
        self._query = query.strip()
        self._selected_ids.clear()
        self._show_page_at(0)

    def _show_page_at(self, offset: int) -> None:
        self._offset = offset
        self._refresh()
        self._case_list.scroll_to_top()

    def _refresh(self) -> None:
        store, end = self._workspace.store, self._offset + PAGE_SIZE
        summaries = self._list_visible_summaries(end + 1)
        if self._offset and len(summaries) <= self._offset:
            self._show_page_at(0)
            return
        clear_layout(self._case_list.body)
        add_items(self._case_list.body, *map(self._create_row, summaries[self._offset : end]))
        if not summaries:
            add_items(self._case_list.body, self._create_empty_state())
        if self._offset or len(summaries) > end:
            add_items(self._case_list.body, self._create_pager(has_more=len(summaries) > end))
        search_text = tr("Search: {words}", words=self._query[:40])
        self._search_button.setText(
            search_text if self._query else tr("Search by ID, date, age, notes or diagnosis")
        )
        self._clear_button.setVisible(bool(self._query))
        self._error_card.set_text_or_hide(store.problem or "")
        self._select_all_button.setEnabled(bool(summaries))
        self._show_selection()

    def _list_visible_summaries(self, limit: int | None = None) -> list[CaseSummary]:
        workspace, query = self._workspace, parse_search_query(self._query)
        if not workspace.settings.is_classroom:
            return workspace.store.list_summaries(query, limit)
        summaries = workspace.store.list_summaries(query)
        return [summary for summary in summaries if not workspace.is_case_hidden(summary)][:limit]

    def _create_empty_state(self) -> EmptyState:
        if self._workspace.settings.is_classroom and not self._query:
            hint = tr("Demo patients, de-identified cases and this class's cases appear here.")
            return EmptyState("graduation-cap", tr("Classroom mode hides real cases."), hint)
        if self._query:
            hint = tr("Try fewer words, or clear the search.")
            return EmptyState("search-x", tr("No case matches."), hint)
        hint = tr("Each patient is saved here from the first answer. You can also import a file.")
        show_assessment = partial(self._workspace.show_page, "assessment")
        button = Button(tr("Assess a patient"), show_assessment, "primary", icon="stethoscope")
        return EmptyState("folder-open", tr("No cases yet."), hint, button)

    def _create_row(self, summary: CaseSummary) -> QHBoxLayout:
        text = f"{format_case_title(summary)}\n{format_case_outcome(summary)}"
        if summary.id == self._workspace.case.id:
            text = tr("Live patient  ·  {case}", case=text)
        is_selected = summary.id in self._selected_ids
        checkbox = Button(
            tr("Select"),
            lambda: self._toggle_selection(summary.id, checkbox),
            icon=_CHECKBOX_ICONS[is_selected],
            icon_only=True,
        )
        checkbox.setCheckable(True)
        checkbox.setChecked(is_selected)
        checkbox.setAccessibleName(tr("Select {case}", case=format_case_title(summary)))
        checkbox.setFixedWidth(52)
        button = Button(
            text, partial(self._show_case, summary.id), "row", trailing_icon="chevron-right"
        )
        return create_row(checkbox, button, spacing=6)

    def _create_pager(self, *, has_more: bool) -> QHBoxLayout:
        pager = create_row()
        if self._offset:
            add_items(
                pager,
                Button(
                    tr("Newer"),
                    partial(self._show_page_at, self._offset - PAGE_SIZE),
                    icon="chevron-left",
                ),
            )
        if has_more:
            add_items(
                pager,
                Button(
                    tr("Older"),
                    partial(self._show_page_at, self._offset + PAGE_SIZE),
                    trailing_icon="chevron-right",
                ),
            )
        return pager

    def _toggle_selection(self, case_id: str, checkbox: Button) -> None:
        self._selected_ids ^= {case_id}
        checkbox.set_icon(_CHECKBOX_ICONS[case_id in self._selected_ids], icon_only=True)
        self._show_selection()

    def _toggle_all(self) -> None:
        summaries = [] if self._selected_ids else self._list_visible_summaries()
        self._selected_ids = {summary.id for summary in summaries}
        self._refresh()

    def _show_selection(self) -> None:
        count = len(self._selected_ids)
        self._selection_label.setText(tr("Selected: {count}", count=count) if count else "")
        self._select_all_button.setText(tr("Select none") if count else tr("Select all"))
        self._export_button.setEnabled(bool(count))
        self._delete_button.setEnabled(bool(count))

    def _prompt_for_query(self) -> None:
        KeyboardDialog(self, tr("Search"), self.search, text=self._query).open()

    def _show_case(self, case_id: str) -> None:
        try:
            case = self._workspace.store.load_case(case_id)
        except InputError as error:
            show_message(self, tr("Cases"), format_error(error))
            return
        if self._workspace.is_case_hidden(case):
            show_message(self, tr("Cases"), tr("Classroom mode hides real cases."))
        else:
            delete = partial(self._confirm_delete, [case_id])
            CaseDetailsDialog(self, self._workspace, case, self._refresh, delete).open()

    def _export_selected(self) -> None:
        start_case_export(self, self._workspace, [*self._selected_ids])

    def _delete_selected(self) -> None:
        self._confirm_delete([*self._selected_ids])

    def _confirm_delete(self, case_ids: Sequence[str]) -> None:
        title = tr("Cases to delete: {count}", count=len(case_ids))
        text = tr("They are erased from this tablet, and Undo cannot bring them back.")
        if self._workspace.case.id in case_ids:
            text = tr("{text} The live patient is among them.", text=text)
        show_confirmation(
            self,
            title,
            text,
            tr("Delete for good"),
            partial(require_pin, self, partial(self._delete_cases, case_ids)),
            "danger",
        )

    def _delete_cases(self, case_ids: Sequence[str]) -> None:
        try:
            self._workspace.store.delete_cases(case_ids)
        except InputError as error:
            show_message(self, tr("Cases"), format_error(error))
            return
        log_action("cases_deleted", len(case_ids))
        self._selected_ids.difference_update(case_ids)
        self._refresh()
        if self._workspace.case.id in case_ids:
            self._workspace.start_new_case()

    def _pick_file(self) -> None:
        pick_import_file(self, self._workspace, self._import_file, CASE_FILE_SUFFIX)

    def _import_file(self, path: Path) -> None:
        start_case_import(
            self, self._workspace.store, path, self._show_case, self._on_import_closed
        )

    def _on_import_closed(self) -> None:
        self._workspace.refresh()  # The file may have added events to the live case.
        self._refresh()
