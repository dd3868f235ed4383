"""The base class for the form's sections, built from field rows and value tiles."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from app.formatting import format_duration, format_glucose, format_number
from app.forms.exam_answers import collect_previous_answers
from app.forms.field_input import prompt_for_field
from app.forms.field_row import FieldRow
from app.i18n import localise
from app.widgets.layout import ScrollArea, add_items
from app.widgets.notices import SectionHeader
from app.widgets.theme import MARGIN_PX, SPACING_PX, Tone
from app.widgets.value_tile import ValueTile
from ingest.cases.events import Answered
from ingest.episode import select_history_answers
from ingest.features import Observation, observe
from ingest.schema.catalogue import FIELDS, GLUCOSE_FIELDS
from ingest.schema.field import FieldValue, Form
from ingest.schema.signals import VITALS
from models.scales.unanswered_items import get_worded_field
from models.triage.vital_alerts import HIGH_GLUCOSE_MG_DL
from models.triage.vital_limits import VITAL_LIMITS


@dataclass(frozen=True)
class FormState:
    """What a section displays: `observation`, with its examination `examination_number` (from 1).

    `glucose_field` is the default glucose unit. `is_serial` is whether the owner accepts new
    examinations, glucose measurements and treatments. `shows_scores` is False in a quiz.
    """

    observation: Observation
    examination_number: int = 1
    glucose_field: str = GLUCOSE_FIELDS[0]
    is_serial: bool = False
    shows_scores: bool = True

    @property
    def is_latest(self) -> bool:
        """Whether the displayed examination is the latest."""
        return self.examination_number == len(self.observation.examinations)

    @cached_property
    def form(self) -> Form:
        """The history, with the answers of the displayed examination."""
        if self.is_latest:
            return self.observation.form
        answers = self.observation.examinations[self.examination_number - 1].answers
        return select_history_answers(self.observation.form) | dict(answers)

    @cached_property
    def previous_answers(self) -> Form:
        """Each item's last answer before the displayed examination."""
        earlier = self.observation.examinations[: self.examination_number - 1]
        return collect_previous_answers(earlier)


class FormSection(ScrollArea):
    """Displays a `FormState` and emits `entered` with a case event for each answer."""

    entered = Signal(object)
    examination_selected = Signal(int)

    def __init__(self, spacing: int = 6) -> None:
        super().__init__(spacing=spacing)
        self.body.setContentsMargins(MARGIN_PX, SPACING_PX, MARGIN_PX, SPACING_PX)
        self.state = FormState(observe({}))
        self.rows: dict[str, QWidget] = {}
        self.tiles: dict[str, ValueTile] = {}
        self._field_rows: list[FieldRow] = []
        self._tile_titles: dict[str, str] = {}

    def add_heading(self, text: str, icon: str) -> None:
        """Append a heading with the Lucide `icon`."""
        add_items(self.body, SectionHeader(text, icon))

    def add_row(self, name: str, number: str = "", *, show_points: bool = False) -> None:
        """Append a `FieldRow` for the field `name`, with its item `number` in a scale."""
        row = FieldRow(
            FIELDS[name],
            lambda: self.state.observation.assessed_at,
            number=number,
            show_points=show_points,
        )
        row.answered.connect(self.emit_answer)
        self.rows[name] = row
        self._field_rows.append(row)
        add_items(self.body, row)

    def add_rows(self, names: Iterable[str]) -> None:
        """Append a `FieldRow` for each catalogue field in `names`."""
        for name in names:
            self.add_row(name)

    def create_tile(self, name: str, title: str) -> ValueTile:
        """Return a tile that displays the field or vital sign `name` and edits it when tapped."""
        self._tile_titles[name] = title
        self.tiles[name] = ValueTile(partial(self.prompt_for_input, name))
        return self.tiles[name]

    def prompt_for_input(self, name: str) -> None:
        """Open the input dialog for the field or vital sign `name`."""
        state = self.state
        prompt_for_field(
            self,
            name,
            state.observation,
            self.entered.emit,
            state.glucose_field,
            is_serial=state.is_serial,
        )

    def show_state(self, state: FormState) -> None:
        """Display `state` without emitting `entered`."""
        self.state = state
        for row in self._field_rows:
            name = row.field.name
            row.set_field_text(get_worded_field(name, state.form))
            row.set_value(state.form.get(name))
            row.set_previous_value(state.previous_answers.get(name))
        for name, tile in self.tiles.items():
            title = localise(self._tile_titles[name]) + _format_reading_age(name, state.observation)
            text, tone = _format_tile_value(name, state.observation)
            tile.set_value(title, text, tone=tone)

    def emit_answer(self, name: str, value: FieldValue | None) -> None:
        """Emit `entered` with `value` for the field `name`. None clears it."""
        self.entered.emit(Answered({name: value}))


def _format_reading_age(name: str, observation: Observation) -> str:
    minutes = observation.get_reading_age_minutes(name) if name in observation.latest else 0
    return f" · {format_duration(minutes)}" if minutes >= 1 else ""


def _format_tile_value(name: str, observation: Observation) -> tuple[str, Tone]:
    if name in GLUCOSE_FIELDS and observation.glucose_readings:
        reading = observation.glucose_readings[-1]
        tone: Tone = "warning" if reading.mg_dl > HIGH_GLUCOSE_MG_DL else "plain"
        return format_glucose(reading), "danger" if reading.is_low else tone
    if name in VITALS and name in observation.latest:
        value = observation.latest[name][1]
        return f"{value:.0f}", "warning" if VITAL_LIMITS[name].is_abnormal(value) else "plain"
    number = observation.form.get(name)
    return format_number(number) if isinstance(number, int | float) else "", "plain"
