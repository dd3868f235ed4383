"""Selection of one case from a case file of any size, without importing it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from app.i18n import tr
from app.result.stored_result_text import format_case_outcome, format_case_title
from app.storage.case_summary import CaseSummary, build_search_text, summarize_case
from app.storage.database import matches_search
from app.storage.search_query import parse_search_query
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog
from app.widgets.keyboard import KeyboardDialog
from app.widgets.labels import Label
from app.widgets.layout import ScrollArea, add_items, clear_layout, create_row
from ingest.cases.case import Case
from ingest.cases.file import read_case_file
from ingest.core.errors import InputError
from ingest.core.message import Message

PAGE_SIZE = 25


class CaseFileEntry(NamedTuple):
    """A case's summary and searchable text. Its events are not kept in memory."""

    summary: CaseSummary
    search_text: str


def list_case_file_entries(path: Path, passphrase: str | None) -> list[CaseFileEntry]:
    """Return an entry for each case in `path`. Raises `InputError` if it has no cases."""
    if entries := [*map(_build_entry, read_case_file(path, passphrase))]:
        return entries
    raise InputError(Message("holds no cases"), path)


def _build_entry(case: Case) -> CaseFileEntry:
    state = case.get_state()
    summary = summarize_case(case, state)
    # The title of a de-identified case is a prefix of its ID.
    return CaseFileEntry(summary, f"{build_search_text(summary, state)} {case.id[:6]}")


def read_case(path: Path, passphrase: str | None, summary: CaseSummary) -> Case:
    """Return the case in `path` with the ID of `summary`. Raises `InputError` if it is absent."""
    for case in read_case_file(path, passphrase):
        if case.id == summary.id:
            return case
    raise InputError(Message("no longer holds that case"), path)


class CaseChooserDialog(Dialog):
    """A paginated, searchable list of `entries`. `on_choice` receives the selected summary."""

    def __init__(
        self,
        owner: QWidget,
        entries: Sequence[CaseFileEntry],
        on_choice: Callable[[CaseSummary], object],
    ) -> None:
        super().__init__(owner, tr("Which case?"), width=760, full_height=True)
        self._entries = self._matches = entries
        self._on_choice, self._query, self._offset = on_choice, "", 0
        self._search_button = Button("", self._prompt_for_query, "row", icon="search")
        self._case_list = ScrollArea(spacing=6)
        self._range_label = Label("", "muted")
        self._previous_button = Button(
            tr("Previous"), lambda: self._show_page_at(self._offset - PAGE_SIZE)
        )
        self._next_button = Button(tr("Next"), lambda: self._show_page_at(self._offset + PAGE_SIZE))
        pager = create_row(self._range_label, self._previous_button, self._next_button)
        pager.setStretch(0, 1)
        add_items(self.body, self._search_button, self._case_list, pager)
        self._apply_query("")

    def _prompt_for_query(self) -> None:
        KeyboardDialog(self, tr("Search"), self._apply_query, text=self._query).open()

    def _apply_query(self, query: str) -> None:
        self._query, parsed_query = query.strip(), parse_search_query(query)
        self._matches = [
            entry for entry in self._entries if matches_search(parsed_query, entry.search_text)
        ]
        button_text = tr("Search: {words}", words=self._query[:40])
        self._search_button.setText(
            button_text if parsed_query else tr("Search by ID, date, age, notes or diagnosis")
        )
        self._show_page_at(0)

    def _show_page_at(self, offset: int) -> None:
        self._offset, total = offset, len(self._matches)
        end = min(offset + PAGE_SIZE, total)
        clear_layout(self._case_list.body)
        add_items(
            self._case_list.body,
            *(self._create_case_button(entry.summary) for entry in self._matches[offset:end]),
        )
        self._case_list.scroll_to_top()
        range_text = tr(
            "Cases {first} to {last} of {total}", first=offset + 1, last=end, total=total
        )
        self._range_label.setText(range_text if total else tr("No case matches."))
        self._previous_button.setEnabled(offset > 0)
        self._next_button.setEnabled(end < total)

    def _create_case_button(self, summary: CaseSummary) -> Button:
        text = f"{format_case_title(summary)}\n{format_case_outcome(summary)}"
        return Button(text, partial(self.finish, self._on_choice, summary), "row")
