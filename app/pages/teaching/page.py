"""The Teaching page, which switches between the lesson list, scenario, debrief and editor."""

from pathlib import Path
from random import Random

from PySide6.QtWidgets import QLayout, QWidget

from app.formatting import format_error
from app.i18n import tr
from app.pages.teaching.attempt_log import AttemptLog, build_attempt
from app.pages.teaching.debrief import DebriefView
from app.pages.teaching.drill import DRILL_ID_PREFIX, draw_drill
from app.pages.teaching.editor import LessonEditor
from app.pages.teaching.grading import grade_scenario
from app.pages.teaching.lesson import Lesson
from app.pages.teaching.lesson_list import LessonListView
from app.pages.teaching.library import LessonLibrary
from app.pages.teaching.recorded_case import create_lesson_from_replay
from app.pages.teaching.scenario_run import ScenarioRun
from app.pages.teaching.scenario_view import ScenarioView
from app.session.case_timeline import ReplayMoment
from app.session.workspace import Workspace
from app.widgets.dialog import show_message
from app.widgets.layout import create_column
from ingest.core.errors import InputError


class TeachingPage(QWidget):
    """Stores its files in the `teaching` subdirectory of the data directory; modifies no case."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.library = LessonLibrary(workspace.data_directory / "teaching")
        self.attempt_log = AttemptLog(workspace.data_directory / "teaching" / "results.jsonl")
        self.lesson_list = LessonListView(workspace, self.library, self.attempt_log)
        self.lesson_list.play_requested.connect(self.start_scenario)
        self.lesson_list.drill_requested.connect(self.start_drill)
        self.lesson_list.edit_requested.connect(self.edit_lesson)
        self.view: QWidget = self.lesson_list
        self._layout = create_column(self.lesson_list)
        self._layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(self._layout)
        self.lesson_list.refresh()

    def open(self, subject: object = None) -> None:
        """Edit a draft if `subject` is a `ReplayMoment`, or import it if it is a path."""
        if isinstance(subject, ReplayMoment):
            self.edit_lesson(create_lesson_from_replay(subject))
        elif isinstance(subject, Path):
            self._show_lesson_list()
            self.lesson_list.import_file(subject)

    def start_scenario(self, lesson: Lesson) -> None:
        """Play `lesson` for the current trainee."""
        self._set_view(
            ScenarioView(
                self._workspace,
                lesson,
                trainee=self.lesson_list.trainee,
                on_done=self._finish_scenario,
                on_leave=self._show_lesson_list,
            )
        )

    def start_drill(self) -> None:
        """Play a new patient, weighted towards the current trainee's errors."""
        self.start_scenario(draw_drill(self.lesson_list.list_trainee_attempts(), Random()))

    def edit_lesson(self, lesson: Lesson) -> None:
        """Show `lesson` in the editor."""
        self._set_view(LessonEditor(self._workspace, self.library, lesson, self._show_lesson_list))

    def _finish_scenario(self, run: ScenarioRun) -> None:
        workspace = self._workspace
        graded = grade_scenario(run, workspace.bundle, workspace.protocol)
        on_next = self.start_drill if run.lesson.id.startswith(DRILL_ID_PREFIX) else None
        self._set_view(DebriefView(workspace, graded, self._show_lesson_list, on_next))
        attempt = build_attempt(
            graded,
            group=self.lesson_list.group,
            trainee=self.lesson_list.trainee,
            finished_at=self._workspace.clock(),
        )
        try:
            self.attempt_log.append_attempt(attempt)
        except InputError as error:
            show_message(self, tr("This result was not saved"), format_error(error))

    def _show_lesson_list(self) -> None:
        self.lesson_list.refresh()
        self._set_view(self.lesson_list)

    def _set_view(self, view: QWidget) -> None:
        self.window().setFocus()
        self.view.hide()
        if self.view is not self.lesson_list:
            self.view.deleteLater()
        if view is not self.lesson_list:
            self.lesson_list.clear_status()
            self._layout.addWidget(view)
        self.view = view
        view.show()
