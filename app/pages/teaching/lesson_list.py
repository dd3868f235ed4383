"""The lesson list, with the selection of class and trainee, import and export."""

import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QWidget

from app.formatting import format_error
from app.i18n import tr
from app.pages.file_export import pick_export_path, pick_import_file
from app.pages.teaching.answer_key import build_replay_case
from app.pages.teaching.attempt_log import Attempt, AttemptLog, match_name, sort_attempts
from app.pages.teaching.attempt_table import TABLE_SUFFIX, read_attempt_table
from app.pages.teaching.lesson import Lesson, generate_lesson_id
from app.pages.teaching.lesson_widgets import format_lesson_origin, format_lesson_title
from app.pages.teaching.library import (
    LESSON_SUFFIX,
    LessonLibrary,
    load_bundled_lessons,
    read_lessons,
    write_lessons,
)
from app.pages.teaching.results_dialog import ClassResultsDialog
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.dialog import show_choices, show_confirmation
from app.widgets.keyboard import KeyboardDialog
from app.widgets.layout import (
    MessageCard,
    ScrollArea,
    add_items,
    clear_layout,
    create_column,
    create_row,
)
from app.widgets.notices import CaveatRow, SectionHeader
from app.widgets.pin_dialog import require_pin
from ingest.core.errors import InputError

_MAX_NAME_LENGTH = 40
_MAX_LISTED_ERRORS = 3


class LessonListView(QWidget):
    """Lists the user's lessons, then the bundled ones. Two signals carry a `Lesson`."""

    play_requested = Signal(object)
    edit_requested = Signal(object)
    drill_requested = Signal()

    def __init__(
        self, workspace: Workspace, library: LessonLibrary, attempt_log: AttemptLog
    ) -> None:
        super().__init__()
        self._workspace, self._library, self._attempt_log = workspace, library, attempt_log
        self.group = self.trainee = ""
        self._status_card = MessageCard(
            "\n".join(map(format_error, library.load_errors[:_MAX_LISTED_ERRORS]))
        )
        self._group_button = Button(
            "", partial(self._prompt_for_name, "group", tr("Class")), "row", icon="users"
        )
        self._trainee_button = Button(
            "", partial(self._prompt_for_name, "trainee", tr("Trainee")), "row", icon="user"
        )
        self._lesson_list = ScrollArea(spacing=6)
        self._export_button = Button(
            tr("Export my cases"),
            lambda: self._export_lessons(self._list_user_lessons()),
            icon="upload",
        )
        header = create_row(
            self._group_button,
            self._trainee_button,
            Button(tr("Results"), self._open_results, icon="chart-column"),
        )
        header.setStretch(0, 1)
        header.setStretch(1, 1)
        new_button = Button(
            tr("New case"),
            lambda: self.edit_requested.emit(
                Lesson(id=generate_lesson_id(), fictional=True, hides_findings=True)
            ),
            icon="plus",
        )
        import_button = Button(tr("Import"), self._pick_file, icon="download")
        drill_button = Button(tr("Drill"), self.drill_requested.emit, "primary", icon="repeat")
        actions = create_row(new_button, import_button, self._export_button, drill_button)
        self.setLayout(create_column(header, self._status_card, self._lesson_list, actions))
        if attempts := self._read_attempts():
            self.group, self.trainee = attempts[-1].group, attempts[-1].trainee

    def refresh(self) -> None:
        """Rebuild the list, marking the lessons that the current trainee has answered."""
        self._group_button.setText(tr("Class: {name}", name=self.group or tr("No name")))
        self._trainee_button.setText(tr("Trainee: {name}", name=self.trainee or tr("No name")))
        last_attempts = {attempt.case_id: attempt for attempt in self.list_trainee_attempts()}
        body = self._lesson_list.body
        clear_layout(body)
        for title, lessons in (
            (tr("Your scenarios"), self._list_user_lessons()),
            (tr("Scenarios that come with Ictus"), load_bundled_lessons()),
        ):
            if lessons:
                add_items(body, SectionHeader(title))
            for lesson in lessons:
                add_items(body, self._create_lesson_row(lesson, last_attempts.get(lesson.id)))
        note = tr("A language model wrote these scenarios. No clinician has reviewed them.")
        body.insertWidget(body.count() - len(load_bundled_lessons()), CaveatRow(note))
        self._export_button.setEnabled(bool(self._library.lessons))

    def list_trainee_attempts(self) -> list[Attempt]:
        """Return the current trainee's attempts, oldest first."""
        key = self.group, self.trainee
        return sort_attempts(
            item for item in self._read_attempts() if (item.group, item.trainee) == key
        )

    def clear_status(self) -> None:
        """Hide the message of the last file operation."""
        self._status_card.set_text_or_hide("")

    def import_file(self, path: Path) -> None:
        """Import the lessons or the table of results in `path`, and show the count or the error."""
        is_table = path.suffix.lower() == TABLE_SUFFIX
        import_path = self._import_results if is_table else self._import_lessons
        self._run_file_operation(partial(import_path, path))

    def _import_lessons(self, path: Path) -> str:
        lessons = read_lessons(path)
        new_count = self._library.import_lessons(lessons)
        known_count = len(lessons) - new_count
        return tr("Cases imported: {new}. Already here: {known}.", new=new_count, known=known_count)

    def _import_results(self, path: Path) -> str:
        """Import the attempts in `path`, and select their class."""
        attempts = read_attempt_table(path)
        new_count = self._attempt_log.import_attempts(attempts)
        if attempts:
            self.group = match_name(attempts[-1].group, self._list_names("group"))
        known_count = len(attempts) - new_count
        return tr(
            "Results imported: {new}. Already here: {known}.", new=new_count, known=known_count
        )

    def _run_file_operation(self, action: Callable[[], str | None]) -> None:
        """Call `action`, show the message that it returns or its `InputError`, and refresh."""
        try:
            self._status_card.set_text_or_hide(action() or "", "good")
        except InputError as error:
            self._status_card.set_text_or_hide(format_error(error), "danger")
        self.refresh()

    def _read_attempts(self) -> list[Attempt]:
        try:
            return self._attempt_log.read_attempts()[0]
        except InputError as error:
            self._status_card.set_text_or_hide(format_error(error), "danger")
            return []

    def _list_user_lessons(self) -> list[Lesson]:
        return sorted(self._library.lessons.values(), key=format_lesson_title)

    def _create_lesson_row(self, lesson: Lesson, attempt: Attempt | None) -> QHBoxLayout:
        tags = [format_lesson_origin(lesson)]
        icon = "circle-play" if lesson.is_ready else "pencil"
        if attempt:
            results = {True: tr("Passed"), False: tr("Not passed"), None: tr("Answered")}
            tags.append(results[attempt.passed])
            icon = "circle-check" if attempt.passed else "rotate-ccw"
        if not lesson.is_ready:
            tags.append(tr("Draft"))
        text = f"{format_lesson_title(lesson)}\n{'  ·  '.join(tags)}"
        signal = self.play_requested if lesson.is_ready else self.edit_requested
        row = create_row(
            Button(text, partial(signal.emit, lesson), "row", icon=icon),
            Button(tr("More"), partial(self._show_lesson_actions, lesson)),
            spacing=6,
        )
        row.setStretch(0, 1)
        return row

    def _show_lesson_actions(self, lesson: Lesson) -> None:
        edit, replay = self.edit_requested.emit, partial(self._workspace.show_page, "replay")
        options: list[tuple[Callable[[], object], str]] = [
            (lambda: replay(build_replay_case(lesson, self._workspace.protocol)), tr("Replay")),
            (partial(edit, replace(lesson, id=generate_lesson_id())), tr("Edit a copy")),
        ]
        if lesson.id in self._library.lessons:
            options += [
                (partial(edit, lesson), tr("Edit")),
                (partial(self._export_lessons, [lesson]), tr("Export")),
                (partial(self._confirm_delete, lesson), tr("Delete")),
            ]
        show_choices(self, format_lesson_title(lesson), options, lambda action: action())

    def _confirm_delete(self, lesson: Lesson) -> None:
        operation = partial(self._run_file_operation, partial(self._library.delete, lesson))
        delete = partial(require_pin, self, operation)
        text = tr("This teaching case is erased from this tablet.")
        show_confirmation(
            self, format_lesson_title(lesson), text, tr("Delete for good"), delete, "danger"
        )

    def _prompt_for_name(self, attribute: str, title: str) -> None:
        """Set `attribute`, "group" or "trainee", to a name that the user selects or types.

        Existing names are offered, since a second spelling would split the results.
        """

        names = self._list_names(attribute)

        def on_name_selected(name: str | None) -> None:
            if name is None:
                keyboard = KeyboardDialog(self, title, on_name_selected)
                keyboard.line_edit.setMaxLength(_MAX_NAME_LENGTH)
                keyboard.open()
            else:
                setattr(self, attribute, match_name(name, names))
                self.refresh()

        if names:
            options = [(name, name or tr("No name")) for name in names]
            show_choices(self, title, [(None, tr("Another name")), *options], on_name_selected)
        else:
            on_name_selected(None)

    def _list_names(self, attribute: str) -> list[str]:
        """Return every class if `attribute` is "group", or else the current class's trainees."""
        return sorted(
            {
                getattr(attempt, attribute)
                for attempt in self._read_attempts()
                if attribute == "group" or attempt.group == self.group
            }
        )

    def _open_results(self) -> None:
        def open_dialog() -> None:
            dialog = ClassResultsDialog(self, self._workspace, self._attempt_log, self.group)
            dialog.deleted.connect(self.refresh)
            dialog.open()

        self._run_file_operation(open_dialog)

    def _pick_file(self) -> None:
        pick_import_file(self, self._workspace, self.import_file, LESSON_SUFFIX, TABLE_SUFFIX)

    def _export_lessons(self, lessons: list[Lesson]) -> None:
        def write_file(path: Path) -> str:
            write_lessons(path, lessons)
            self._workspace.update_settings(export_directory=str(path.parent))
            return tr("Saved as {name}", name=path.name)

        def on_path_selected(path: Path) -> None:
            self._run_file_operation(partial(write_file, path))

        file_name = f"ictus-teaching-{secrets.token_hex(3)}{LESSON_SUFFIX}"
        pick_export_path(self, self._workspace, file_name, on_path_selected)
