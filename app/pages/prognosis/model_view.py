"""The view of one prognosis model: a form generated from its inputs, and its result."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QLayout, QWidget

from app.forms.field_row import FieldRow
from app.i18n import translate
from app.pages.prognosis.muscle_grid import MuscleGrid
from app.pages.prognosis.result_panel import INSUFFICIENT_INPUT, EvidenceCard, PrognosisResultPanel
from app.widgets.layout import Card, MessageCard, ScrollArea, add_items, create_column, create_row
from app.widgets.notices import SectionHeader
from ingest.features import Observation
from ingest.schema.field import FieldValue, Form
from models.bundle import Bundle
from models.estimate import estimate
from models.manifest import Manifest
from models.prognosis.result import (
    encode_answers,
    extract_answers,
    get_input_field,
    group_inputs_by_variant,
)

_RESULT_PANEL_FRACTION = 0.44


class PrognosisInputForm(ScrollArea):
    """One row per model input, grouped by the first variant (time point) that uses it."""

    def __init__(self, manifest: Manifest) -> None:
        super().__init__()
        self.rows: dict[str, FieldRow] = {}
        for variant, inputs in group_inputs_by_variant(manifest):
            card = Card(spacing=10)
            if len(manifest.variants) > 1:
                add_items(
                    card.body, SectionHeader(translate(variant.label) or variant.name, "clock")
                )
            for model_input in inputs:
                self.rows[model_input.name] = FieldRow(get_input_field(model_input))
                add_items(card.body, self.rows[model_input.name])
            add_items(self.body, card)

    def set_form(self, answers: Form) -> None:
        """Show `answers`, without emitting any signal."""
        for name, field_row in self.rows.items():
            field_row.set_value(answers.get(name))


class PrognosisModelView(QWidget):
    """The form and result of `bundle`.

    An answer entered here overrides the case's value in this view only, until that value changes.
    """

    def __init__(self, bundle: Bundle) -> None:
        super().__init__()
        self.bundle = bundle
        self._case_answers: dict[str, FieldValue] | None = None
        self._overrides: dict[str, FieldValue | None] = {}
        self.form: PrognosisInputForm | MuscleGrid
        self.result: PrognosisResultPanel | None = None
        if bundle.manifest.task == "muscles":
            self.form, self._warning_card = MuscleGrid(), MessageCard()
            self.form.answered.connect(self._set_override)
            area = ScrollArea(
                EvidenceCard(bundle.manifest, wide=True), self.form, self._warning_card, spacing=4
            )
            self._layout: QBoxLayout = create_column(area)
        else:
            self.form = PrognosisInputForm(bundle.manifest)
            self.result = PrognosisResultPanel(bundle)
            for field_row in self.form.rows.values():
                field_row.answered.connect(self._set_override)
            self._layout = create_row(self.form, self.result)
        self._layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(self._layout)

    @property
    def answers(self) -> dict[str, FieldValue]:
        """The case's answers with the overrides applied."""
        merged = {**(self._case_answers or {}), **self._overrides}
        return {name: value for name, value in merged.items() if value is not None}

    def show_case(self, observation: Observation) -> None:
        """Load the answers from `observation`, and drop the overrides of those that changed."""
        previous, current = self._case_answers, extract_answers(observation, self.bundle.manifest)
        if current == previous:
            return
        for name in list(self._overrides):
            if current.get(name) != (previous or {}).get(name):
                del self._overrides[name]
        self._case_answers = current
        self._refresh()

    def _set_override(self, name: str, value: FieldValue | None) -> None:
        self._overrides[name] = value
        self._refresh()

    def _refresh(self) -> None:
        self.form.set_form(self.answers)
        if self.result:
            self.result.show_answers(self.answers)
        elif isinstance(self.form, MuscleGrid):
            prediction = estimate(self.bundle, encode_answers(self.bundle.manifest, self.answers))
            probabilities = prediction.probabilities
            self.form.show_prediction(
                None if probabilities is None else list(probabilities.values())
            )
            self._warning_card.set_text_or_hide(
                next(iter(prediction.warnings), "") if probabilities else INSUFFICIENT_INPUT
            )

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.result is None:
            return
        is_portrait = self.window().height() > self.window().width()
        directions = QBoxLayout.Direction
        self._layout.setDirection(directions.BottomToTop if is_portrait else directions.LeftToRight)
        if is_portrait:
            self.result.setFixedSize(self.width(), round(self.height() * _RESULT_PANEL_FRACTION))
        else:
            self.result.setFixedSize(round(self.width() * _RESULT_PANEL_FRACTION), self.height())
