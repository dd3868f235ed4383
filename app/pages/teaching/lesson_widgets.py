"""Widgets and text formatting shared by the scenario, the debrief and the editor."""

from collections.abc import Callable, Collection, Mapping
from functools import partial

from PySide6.QtWidgets import QWidget

from app.formatting import format_number
from app.forms.form_tabs import FormTabs, TabDefinition
from app.forms.history_section import HistorySection
from app.i18n import get_language, localise, tr
from app.pages.teaching.grading import DESTINATION_CHOICES
from app.pages.teaching.lesson import Lesson, LessonReading
from app.pages.teaching.scenario_run import Action, ScenarioRun
from app.session.workspace import Workspace
from app.widgets.buttons import Button, ButtonVariant
from app.widgets.labels import Label
from app.widgets.layout import Card, add_items, clear_layout, create_column, create_row
from ingest.features import Observation
from ingest.schema.catalogue import FIELDS


def format_lesson_title(lesson: Lesson) -> str:
    """Return the title of `lesson` in the current language, or a placeholder."""
    return lesson.get_texts(get_language()).title or tr("Untitled")


def format_lesson_origin(lesson: Lesson) -> str:
    """Return the label that says whether `lesson` is fictional or from a real case."""
    return tr("Fictional") if lesson.fictional else tr("From a real case, de-identified")


def build_lesson_banner(
    lesson: Lesson, *buttons: Button, trainee: str = "", is_compact: bool = False
) -> Card:
    """Return the "not a live patient" banner with the lesson's origin, `trainee` and `buttons`."""
    warning = tr("TEACHING: not a live patient")
    details = format_lesson_origin(lesson), trainee and tr("Trainee: {name}", name=trainee)
    subject = Label(" · ".join(filter(None, details)), "caption" if is_compact else "small")
    title = Label(warning, "label" if is_compact else "strong", "warning")
    text_column = create_column(None, title, subject, None, spacing=0)
    row = create_row(text_column, *buttons)
    row.setStretch(0, 1)
    row.setContentsMargins(6, 0, 0, 0)
    return Card(row, tone="warning", margin=4)


def build_lesson_form(
    workspace: Workspace,
    observation: Observation,
    *,
    is_serial: bool = False,
    **tabs: TabDefinition,
) -> FormTabs:
    """Return the assessment form without patient ID and notes. `tabs` add or replace tabs."""
    protocol = workspace.protocol
    items = protocol.scales[protocol.scale.name].items
    form = FormTabs(
        observation,
        items,
        {"history": (tr("History"), _build_anonymous_history_section), **tabs},
        is_serial=is_serial,
        shows_scores=False,
    )
    form.glucose_field = workspace.settings.glucose_field
    return form


def _build_anonymous_history_section() -> HistorySection:
    section = HistorySection()
    for name in ("id", "witness_phone", "notes"):
        section.rows[name].hide()
    section.suggestions.hide()
    return section


def format_elapsed_time(seconds: float) -> str:
    """Return `seconds` as in `4 min 05 s`."""
    minutes, remainder = divmod(int(seconds), 60)
    return f"{minutes} min {remainder:02} s"


def describe_action(run: ScenarioRun, action: Action) -> str:
    """Return the translated text of an `action` of `run` other than a check."""
    match action.kind:
        case "stage":
            text = run.lesson.stages[int(action.subject)].get_text(get_language())
            return text or tr("The patient looks different.")
        case "decision":
            labels = {str(kind): label for kind, label in DESTINATION_CHOICES.items()}
            return localise(labels[action.subject])
        case "treatment":
            return localise(FIELDS[action.subject].label)
        case "update":
            return tr("Update to the hospital")
        case _:
            return tr("Departure") if action.kind == "departure" else tr("Pre-alert")


def format_lesson_reading(lesson: Lesson, reading: LessonReading) -> str:
    """Return the time and the vital signs of `reading` as one line."""
    return f"{lesson.get_reading_time(reading):%H:%M}  ·  {format_vitals(reading.values)}"


def format_vitals(values: Mapping[str, float]) -> str:
    """Return the blood pressure, heart rate and SpO2 in `values` as one line."""
    pressure = "/".join(
        format_number(values[name]) if name in values else "–" for name in ("sbp", "dbp")
    )
    labels = {"heart_rate": tr("HR"), "spo2": localise(FIELDS["spo2"].label)}
    other_vitals = (
        f"{name} {format_number(values[key])}" for key, name in labels.items() if key in values
    )
    has_pressure = "sbp" in values or "dbp" in values
    return "  ·  ".join(filter(None, (pressure if has_pressure else "", *other_vitals)))


class LessonReadingList(QWidget):
    """Lists a lesson's readings, newest first. A tap calls `on_toggle` with the reading's index."""

    def __init__(self, on_toggle: Callable[[int], object]) -> None:
        super().__init__()
        self._on_toggle = on_toggle
        self._shown: object = None
        self._layout = create_column(spacing=4)
        self.setLayout(self._layout)

    def show_readings(self, lesson: Lesson, struck_indices: Collection[int]) -> None:
        """Show the readings of `lesson`, with those at `struck_indices` marked as excluded."""
        if self._shown == (shown := (lesson.readings, {*struck_indices})):
            return
        self._shown = shown
        clear_layout(self._layout)
        if any(reading.has_pressure for reading in lesson.readings):
            add_items(self._layout, Label(tr("Tap a false pressure to strike it out."), "small"))
        for index, reading in reversed([*enumerate(lesson.readings)]):
            text, toggle = format_lesson_reading(lesson, reading), partial(self._on_toggle, index)
            if index in struck_indices:
                text = f"{text}\n{tr('Pressure struck out')}"
            variant: ButtonVariant = "danger" if index in struck_indices else "row"
            if reading.has_pressure or index in struck_indices:
                add_items(self._layout, Button(text, toggle, variant, font_size=14, padding=8))
            else:
                add_items(self._layout, Card(Label(text, "small"), margin=8))
