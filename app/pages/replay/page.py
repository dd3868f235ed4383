"""The Replay page: selects a stored case, a case file or a monitor export, and plays it."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QLayout, QWidget

from app.formatting import format_error
from app.i18n import tr
from app.pages.file_export import get_export_directory
from app.pages.replay.case_chooser import (
    CaseChooserDialog,
    CaseFileEntry,
    list_case_file_entries,
    read_case,
)
from app.pages.replay.player import ReplayPlayer
from app.session.case_timeline import CaseTimeline
from app.session.task_runner import TaskRunner
from app.session.workspace import Workspace
from app.storage.case_summary import CaseSummary
from app.widgets.buttons import Button
from app.widgets.dialog import show_choices
from app.widgets.file_picker import FilePickerDialog
from app.widgets.keyboard import KeyboardDialog
from app.widgets.layout import Card, MessageCard, ScrollArea, create_column
from app.widgets.notices import EmptyState
from ingest.cases.case import Case
from ingest.cases.file import CASE_FILE_SUFFIX, needs_passphrase
from ingest.core.errors import InputError

_SOURCE_ICONS = ("archive", "folder-open", "graduation-cap")


class ReplayPage(QWidget):
    """Shows the source choices until a timeline is loaded, and then its `player`."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.player: ReplayPlayer | None = None
        self._was_stored = False
        self._task_runner = TaskRunner(self)
        self._status_card = MessageCard()
        description = tr("A replay shows a case as it stood at each moment. It changes no record.")
        sources = [
            Button(text, action, "row", icon=icon, trailing_icon="chevron-right")
            for (action, text), icon in zip(self._list_sources(), _SOURCE_ICONS, strict=True)
        ]
        self._start_screen = ScrollArea(
            Card(EmptyState("circle-play", tr("Choose what to replay"), description), *sources)
        )
        self._layout = create_column(self._status_card, spacing=6)
        self._layout.addWidget(self._start_screen, 1)
        self._layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(self._layout)

    def open(self, subject: object = None) -> None:
        """Play `subject`: a case, or the path of a case file or monitor export.

        With any other value, keep the current replay unless its case was deleted from the store.
        """
        if isinstance(subject, Case):
            self.play(CaseTimeline(subject))
        elif isinstance(subject, Path):
            self._open_path(subject)
        elif self.player and self._was_deleted(self.player.timeline):
            self._close_player()
            self._start_screen.show()

    def play(self, timeline: CaseTimeline) -> None:
        """Replace the current player with one for `timeline`."""
        self._close_player()
        self._start_screen.hide()
        self._was_stored = self._is_stored(timeline)
        self.player = ReplayPlayer(self._workspace, timeline, self._show_source_choices)
        self._layout.addWidget(self.player, 1)

    def _close_player(self) -> None:
        self._task_runner.discard_pending_tasks()
        self._status_card.set_text_or_hide("")
        if self.player:
            self.player.hide()
            self.player.deleteLater()
        self.player = None

    def _is_stored(self, timeline: CaseTimeline) -> bool:
        return any(self._workspace.store.iter_cases([timeline.case.id]))

    def _was_deleted(self, timeline: CaseTimeline) -> bool:
        return self._was_stored and not self._is_stored(timeline)

    def _list_sources(self) -> list[tuple[Callable[[], object], str]]:
        show_page = self._workspace.show_page
        return [
            (partial(show_page, "cases"), tr("A stored case\nTap it in the list, then Replay")),
            (self._pick_file, tr("A case file or a monitor's export\nNothing is imported")),
            (
                partial(show_page, "teaching"),
                tr("A teaching case\nTap More beside it, then Replay"),
            ),
        ]

    def _show_source_choices(self) -> None:
        show_choices(self, tr("Replay"), self._list_sources(), lambda action: action())

    def _pick_file(self) -> None:
        FilePickerDialog(
            self,
            tr("Replay"),
            self._open_path,
            directory_button_text=tr("This folder is the export"),
            initial_directory=get_export_directory(self._workspace),
        ).open()

    def _open_path(self, path: Path) -> None:
        def read_cases(passphrase: str | None) -> None:
            self._read_in_background(
                partial(list_case_file_entries, path, passphrase),
                partial(self._choose_case, path, passphrase),
            )

        try:
            if path.suffix.lower() != CASE_FILE_SUFFIX:
                self._read_in_background(partial(_load_export_timeline, path), self.play)
            elif needs_passphrase(path):
                KeyboardDialog(
                    self, tr("Passphrase"), read_cases, hint=path.name, secret=True
                ).open()
            else:
                read_cases(None)
        except InputError as error:
            self._status_card.set_text_or_hide(format_error(error), "danger")

    def _read_in_background[T](self, read: Callable[[], T], on_done: Callable[[T], object]) -> None:
        def on_finished(future: Future[T]) -> None:
            self._status_card.set_text_or_hide("")
            try:
                on_done(future.result())
            except InputError as error:
                self._status_card.set_text_or_hide(format_error(error), "danger")

        self._task_runner.discard_pending_tasks()
        self._status_card.set_text_or_hide(tr("Working…"), "accent")
        self._task_runner.submit(read, on_finished)

    def _choose_case(
        self, path: Path, passphrase: str | None, entries: list[CaseFileEntry]
    ) -> None:
        def play_case(summary: CaseSummary) -> None:
            self._read_in_background(
                lambda: CaseTimeline(read_case(path, passphrase, summary)), self.play
            )

        if len(entries) == 1:
            play_case(entries[0].summary)
        elif self.isVisible():  # The dialog must never open over the live assessment.
            CaseChooserDialog(self, entries, play_case).open()


def _load_export_timeline(path: Path) -> CaseTimeline:
    from ingest.monitors import read_export

    try:
        return CaseTimeline.from_recording(read_export(path, waveforms=True))
    except InputError as error:
        raise error.with_location(path) from None
