"""Plays a scenario in the assessment form. It shows no result before the last step."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QBoxLayout, QGridLayout, QSizePolicy, QWidget

from app.forms.vitals_section import VitalsSection
from app.i18n import tr
from app.pages.teaching.checks import CHECKS, EXAMINATION_CHECKS, QUESTION_CHECKS
from app.pages.teaching.grading import DESTINATION_CHOICES
from app.pages.teaching.lesson import Lesson
from app.pages.teaching.lesson_widgets import (
    LessonReadingList,
    build_lesson_banner,
    build_lesson_form,
    format_elapsed_time,
    format_vitals,
)
from app.pages.teaching.pre_alert import build_pre_alert_text
from app.pages.teaching.scenario_feed import ScenarioFeed
from app.pages.teaching.scenario_run import ScenarioRun
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog, show_choices, show_confirmation
from app.widgets.fonts import CAPTION_FONT_PX
from app.widgets.icons import Icon
from app.widgets.labels import Label
from app.widgets.layout import Card, ScrollArea, create_column, create_row
from app.widgets.theme import MIN_TOUCH_TARGET_PX, SMALL_SPACING_PX
from ingest.core.message import Message

_PANEL_WIDTH_PX = 316
_PANEL_HEIGHT_PX = 284
_CHECK_COLUMN_COUNT = 3
_STEP_LABELS = {
    "decide": Message("Choose destination"),
    "pre_alert": Message("Record pre-alert"),
    "depart": Message("Depart"),
    "drive": Message("Drive on"),
    "update": Message("Update the hospital"),
}


class ScenarioView(QWidget):
    """The form beside the patient of `lesson`. `on_done` receives the run after its last step.

    The clock runs only while the view is visible.
    """

    def __init__(
        self,
        workspace: Workspace,
        lesson: Lesson,
        trainee: str,
        on_done: Callable[[ScenarioRun], object],
        on_leave: Callable[[], object],
    ) -> None:
        super().__init__()
        self._workspace, self._on_done, self._on_leave = workspace, on_done, on_leave
        self.run = ScenarioRun(lesson)
        self._is_destination_final = False
        self._reading_list: LessonReadingList | None = None
        self.form = build_lesson_form(
            workspace,
            self.run.observe(),
            is_serial=True,
            vitals=(tr("Vitals"), self._build_vitals_tab),
        )
        self.form.entered.connect(partial(self._apply, self.run.add_entry))
        self.feed = ScenarioFeed(self.run)
        leave_button = Button(tr("Leave"), self._confirm_leave, icon="x", icon_only=True)
        banner = build_lesson_banner(lesson, leave_button, trainee=trainee, is_compact=True)
        patient = create_column(banner, self._build_monitor(), self.feed, spacing=SMALL_SPACING_PX)
        patient.setStretch(2, 1)
        controls = create_column(self._build_check_grid(), self._build_action_row(), spacing=6)
        self._panel = QWidget()
        self._panel_layout = create_column(patient, controls, spacing=6)
        self._panel_layout.setStretch(0, 1)
        self._panel.setLayout(self._panel_layout)
        self._layout = create_row(self.form, self._panel)
        self._layout.setStretch(0, 1)
        self.setLayout(self._layout)
        self.timer = QTimer(self, interval=1000)
        self.timer.timeout.connect(self._tick)
        self._refresh()

    def _build_vitals_tab(self) -> VitalsSection:
        section = VitalsSection()
        self._reading_list = LessonReadingList(partial(self._apply, self.run.toggle_reading))
        self._reading_list.show_readings(self.run.lesson, self.run.excluded_readings)
        section.body.insertWidget(3, self._reading_list)
        return section

    def _build_monitor(self) -> Card:
        self._clock_label = Label("", "strong", wrap=False)
        self._vitals_label = Label("", "label")
        clock_row = create_row(Icon("timer", "accent"), self._clock_label)
        vitals_row = create_row(Icon("heart-pulse", "accent"), self._vitals_label)
        return Card(clock_row, vitals_row, margin=6, spacing=2)

    def _build_check_grid(self) -> QGridLayout:
        create_button = partial(Button, font_size=CAPTION_FONT_PX, padding=5)
        self.check_buttons = {
            name: create_button(CHECKS[name].label, partial(self._perform_check, name))
            for name in (*EXAMINATION_CHECKS, "glucose")
        }
        ask_button = create_button(tr("Ask about…"), self._prompt_for_question)
        grid = QGridLayout()
        grid.setSpacing(SMALL_SPACING_PX)
        for index, button in enumerate((*self.check_buttons.values(), ask_button)):
            button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            button.setFixedHeight(MIN_TOUCH_TARGET_PX)
            grid.addWidget(button, *divmod(index, _CHECK_COLUMN_COUNT))
        return grid

    def _build_action_row(self) -> QBoxLayout:
        create_button = partial(Button, icon_only=True)
        undo, wait = self.run.undo_entry, partial(self.run.advance_clock, 60)
        self._undo_button = create_button(tr("Undo"), partial(self._apply, undo), icon="undo-2")
        self._destination_button = create_button(
            tr("Change destination"), self._prompt_for_destination, icon="map-pin"
        )
        wait_button = Button(
            "+1 min", partial(self._apply, wait), font_size=CAPTION_FONT_PX, padding=4
        )
        wait_button.setAccessibleName(tr("Wait 1 min"))
        self._step_button = Button("", self._take_next_step, "primary", padding=4)
        self._step_button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._step_button.setFixedHeight(MIN_TOUCH_TARGET_PX + SMALL_SPACING_PX)
        buttons = self._undo_button, wait_button, self._destination_button, self._step_button
        row = create_row(*buttons, spacing=SMALL_SPACING_PX)
        row.setStretch(3, 1)
        return row

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Place the patient's panel beside the form in landscape, and below it in portrait."""
        is_portrait = self.window().height() > self.window().width()
        across, down = QBoxLayout.Direction.LeftToRight, QBoxLayout.Direction.TopToBottom
        self._layout.setDirection(down if is_portrait else across)
        self._panel_layout.setDirection(across if is_portrait else down)
        self._panel_layout.setStretch(1, int(is_portrait))
        self._panel.setFixedSize(
            self.width() if is_portrait else _PANEL_WIDTH_PX,
            _PANEL_HEIGHT_PX if is_portrait else self.height(),
        )

    def showEvent(self, event: QShowEvent) -> None:
        self.timer.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self.timer.stop()

    def _tick(self) -> None:
        if self.run.advance_clock(1):
            self._refresh()
        else:
            self._show_clock()

    def _apply(self, action: Callable[..., object], *arguments: object) -> None:
        action(*arguments)
        self._refresh()

    def _perform_check(self, name: str) -> None:
        self._apply(self.run.perform_check, name)

    def _prompt_for_question(self) -> None:
        options = [(name, check.label) for name, check in QUESTION_CHECKS.items()]
        show_choices(self, tr("Ask about…"), options, self._perform_check)

    def _prompt_for_destination(self) -> None:
        # Where the glucose can be treated, the trainee has to treat it and not merely say so.
        lesson = self.run.lesson
        can_defer = "undecided" in lesson.destinations or not (
            lesson.hides_findings and lesson.is_glucose_resolved
        )
        options = [
            (kind, label)
            for kind, label in DESTINATION_CHOICES.items()
            if can_defer or kind != "undecided"
        ]
        choose = partial(self._apply, self.run.choose_destination)
        show_choices(self, tr("Choose destination"), options, choose)

    def _take_next_step(self) -> None:
        match self.run.next_step:
            case "decide":
                self._prompt_for_destination()
            case "pre_alert":
                self._apply(self.run.send_pre_alert)
            case "depart":
                self._apply(self.run.depart)
            case "drive":
                self._apply(self.run.drive_on)
            case "update":
                self._open_update()

    def _open_update(self) -> None:
        self._is_destination_final = True  # The text gives the scale's verdict and the alerts.
        self._refresh()
        triage = self.run.compute_triage(None, self._workspace.protocol)
        note_text = tr(
            "Built from what you recorded. You can add to it, but the destination is final."
        )
        note = Label(note_text, "muted")
        text = Card(Label(build_pre_alert_text(self.run, triage)), outlined=True)
        send_button = Button(
            tr("Send the update"), lambda: dialog.finish(self._finish), "primary", icon="radio"
        )
        dialog = Dialog(
            self,
            tr("Update the hospital"),
            note,
            ScrollArea(text),
            send_button,
            width=720,
            full_height=True,
        )
        dialog.open()

    def _finish(self) -> None:
        self.run.send_update()
        self._on_done(self.run)

    def _confirm_leave(self) -> None:
        text = tr("This attempt will not be recorded.")
        show_confirmation(self, tr("Leave the scenario?"), text, tr("Leave"), self._on_leave)

    def _show_clock(self) -> None:
        run = self.run
        phase = tr("In transit") if run.list_actions("departure") else tr("On scene")
        self._clock_label.setText(f"{run.now:%H:%M} · {phase} · {format_elapsed_time(run.seconds)}")

    def _refresh(self) -> None:
        run, observation = self.run, self.run.observe()
        self.form.decided_at = run.get_time_at(run.decision_seconds) if run.destination else None
        self.form.show_observation(observation)
        if self._reading_list:
            self._reading_list.show_readings(run.lesson, run.excluded_readings)
        self.feed.show_new_actions()
        self._show_clock()
        vitals = {signal: reading[1] for signal, reading in observation.latest.items()}
        self._vitals_label.setText(format_vitals(vitals) or tr("No readings"))
        self._undo_button.setEnabled(run.can_undo)
        self._destination_button.setEnabled(
            bool(run.destination) and not self._is_destination_final
        )
        previous_text = self._step_button.text()
        self._step_button.setText(_STEP_LABELS[run.next_step])
        if self._step_button.text() != previous_text:
            self._step_button.mark_action_changed()
