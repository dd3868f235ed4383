"""The lesson editor. Each change is saved immediately, so an interruption loses nothing."""

from collections.abc import Callable

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from app.formatting import format_error
from app.forms.field_input import prompt_for_reading
from app.forms.vitals_section import VitalsSection
from app.i18n import localise, tr
from app.pages.teaching.answer_key import play_answer_key
from app.pages.teaching.lesson import MAX_STAGES, Lesson, LessonStage
from app.pages.teaching.lesson_edits import (
    append_reading,
    apply_entry,
    replace_stage,
    toggle_artefact,
)
from app.pages.teaching.lesson_widgets import (
    LessonReadingList,
    build_lesson_banner,
    build_lesson_form,
)
from app.pages.teaching.library import LessonLibrary
from app.pages.teaching.stage_tab import StageTab
from app.pages.teaching.story_tab import StoryTab
from app.result.panel import ResultPanel
from app.result.split_view import SplitView
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.layout import MessageCard, clear_layout, create_column, create_row
from app.widgets.segmented_control import SegmentedControl
from ingest.cases.events import Answered, ReadingsTyped
from ingest.core.errors import InputError
from ingest.core.times import to_wall_clock
from ingest.features import Observation, observe
from ingest.recording import Recording
from models.triage.result import compute_triage


def build_stage_observation(lesson: Lesson, stage_number: int) -> Observation:
    """Return the true patient after the first `stage_number` stages, as a single examination."""
    stages, recording = lesson.stages[:stage_number], Recording()
    if stages:
        for signal, value in lesson.compute_vitals(stages).items():
            recording = recording.with_reading(signal, to_wall_clock(lesson.assessed_at), value)
    else:
        for reading in lesson.readings:
            time = to_wall_clock(lesson.get_reading_time(reading))
            for signal, value in reading.true_values.items():
                recording = recording.with_reading(signal, time, value)
    return observe({**lesson.compute_values(stages), "assessed_at": lesson.assessed_at}, recording)


class LessonEditor(QWidget):
    """Edits `lesson` in `library`. The form sets the patient in the selected stage."""

    def __init__(
        self,
        workspace: Workspace,
        library: LessonLibrary,
        lesson: Lesson,
        on_leave: Callable[[], object],
    ) -> None:
        super().__init__()
        self._workspace, self._library, self.lesson = workspace, library, lesson
        self._stage_number = 0  # 0 is the start.
        self._reading_list = LessonReadingList(
            lambda index: self._set_lesson(toggle_artefact(self.lesson, index))
        )
        reading_actions = create_row(
            Button(tr("Add a later reading"), self._add_reading),
            Button(tr("Remove the last reading"), self._remove_reading),
        )
        self._readings_editor = QWidget(self)
        self._readings_editor.setLayout(create_column(reading_actions, self._reading_list))
        self._readings_editor.hide()
        self._story_tab = StoryTab(lesson, self._set_lesson)
        self._stage_tab = StageTab(self._set_stage)
        story = QWidget()
        story.setLayout(create_column(self._story_tab, self._stage_tab))
        self.form = build_lesson_form(
            workspace,
            build_stage_observation(lesson, 0),
            vitals=(tr("Vitals"), self._build_vitals_tab),
            story=(tr("Story"), lambda: story),
        )
        self.form.entered.connect(self._apply_entry)
        self.form.show_tab("story")
        self.result = ResultPanel()
        self.result.entered.connect(self._apply_entry)
        self.result.field_requested.connect(self.form.prompt_for_field)
        self._status_card = MessageCard()
        self._stage_row = create_row()
        self._add_stage_button = Button(tr("Add a stage"), self._add_stage, icon="plus")
        banner = build_lesson_banner(
            lesson, self._add_stage_button, Button(tr("Done"), on_leave, "primary")
        )
        split_view = SplitView(self.form, self.result)
        layout = create_column(banner, self._stage_row, split_view, self._status_card, spacing=6)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self._rebuild_stage_selector()

    def _build_vitals_tab(self) -> VitalsSection:
        section = VitalsSection()
        section.body.insertWidget(1, self._readings_editor)
        self._readings_editor.setVisible(not self._stage_number)
        return section

    def _rebuild_stage_selector(self) -> None:
        numbers = range(1, len(self.lesson.stages) + 1)
        options = [(0, tr("On arrival")), *((n, tr("Stage {number}", number=n)) for n in numbers)]
        selector = SegmentedControl(options, required=True)
        selector.set_value(self._stage_number)
        selector.selected.connect(self._select_stage)
        clear_layout(self._stage_row)
        self._stage_row.addWidget(selector)
        self._add_stage_button.setEnabled(len(numbers) < MAX_STAGES)
        self._refresh()

    def _select_stage(self, number: int) -> None:
        self._stage_number = number
        self._refresh()

    def _add_stage(self) -> None:
        self._stage_number = len(self.lesson.stages) + 1
        self._set_stage(LessonStage())
        self.form.show_tab("story")

    def _set_stage(self, stage: LessonStage | None) -> None:
        lesson = replace_stage(self.lesson, self._stage_number, stage)
        if stage is None:
            self._stage_number -= 1
        self._set_lesson(lesson)

    def _add_reading(self) -> None:
        def on_entry(entry: object) -> None:
            self.lesson = append_reading(self.lesson)
            self._apply_entry(entry)

        prompt_for_reading(self, "sbp", on_entry)

    def _remove_reading(self) -> None:
        self._set_lesson(replace(self.lesson, readings=self.lesson.readings[:-1]))

    def _apply_entry(self, entry: object) -> None:
        if isinstance(entry, Answered | ReadingsTyped):
            self._set_lesson(apply_entry(self.lesson, entry, self._stage_number))

    def _set_lesson(self, lesson: Lesson) -> None:
        previous, self.lesson = self.lesson, lesson
        if len(lesson.stages) == len(previous.stages):
            self._refresh()
        else:
            self._rebuild_stage_selector()
        try:
            self._library.save(lesson)
        except InputError as error:
            self._status_card.set_text_or_hide(format_error(error), "danger")

    def _refresh(self) -> None:
        workspace, lesson, number = self._workspace, self.lesson, self._stage_number
        observation = build_stage_observation(lesson, number)
        self.form.show_observation(observation)
        self._story_tab.show_lesson(lesson)
        self._story_tab.setVisible(not number)
        self._stage_tab.setVisible(bool(number))
        if number:
            self._stage_tab.show_stage(lesson.stages[number - 1])
        self._readings_editor.setVisible(not number and "vitals" in self.form.tab_widgets)
        self._reading_list.show_readings(lesson, lesson.artefact_indices)
        bundle = workspace.bundle
        if number:  # Earlier examinations and pressures may route, so play up to this stage.
            played = replace(lesson, stages=lesson.stages[:number], destinations=())
            run = play_answer_key(played, None, workspace.protocol)
            triage = run.compute_triage(bundle, workspace.protocol)
        else:
            triage = compute_triage(observation, bundle, workspace.protocol, lesson.drive_minutes)
        self.result.show_triage(triage, bundle, workspace.bundle_problem)
        missing_parts = ", ".join(map(localise, lesson.missing_parts))
        message = tr("Still needed to play it: {parts}.", parts=missing_parts)
        self._status_card.set_text_or_hide("" if lesson.is_ready else message, "accent")
