"""The view of an ordinal outcome: exact, exceedance and conditional probabilities by level."""

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from app.formatting import format_percent
from app.i18n import tr
from app.widgets.bar_chart import FractionBar
from app.widgets.buttons import Button
from app.widgets.labels import Label, LabelStyle
from app.widgets.layout import clear_layout, create_column
from models.inference.probability import Float64Array
from models.manifest import Manifest
from models.prognosis.outcome_scale import OutcomeScale, get_outcome_scale

_PLACEHOLDER = "–"
_LEVEL_COLUMN, _EXACT_COLUMN, _EXCEEDANCE_COLUMN, _CONDITIONAL_COLUMN = range(4)
_VALUE_WIDTH_PX = 68


def _format_probability(probability: float) -> str:
    return _PLACEHOLDER if np.isnan(probability) else format_percent(probability)


def _create_value_label(text: str = "", style: LabelStyle = "body") -> Label:
    label = Label(text, style)
    label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    label.setFixedWidth(_VALUE_WIDTH_PX)
    return label


class DistributionView(QWidget):
    """Lists the levels, best first. `condition_button` cycles through the conditioning levels."""

    def __init__(self) -> None:
        super().__init__()
        self._scale: OutcomeScale | None = None
        self._probabilities = np.zeros(0)
        self._condition_level = 1
        self._bars: list[FractionBar] = []
        self.probability_labels: list[tuple[Label, Label, Label]] = []
        """For each level: P(= level), P(>= level) and P(>= level | condition)."""
        self.headline = Label("", "heading")
        self.condition_button = Button("", self._advance_condition, icon="refresh-cw")
        self._grid = QGridLayout()
        self._grid.setVerticalSpacing(4)
        self._grid.setColumnStretch(_LEVEL_COLUMN, 1)
        self.setLayout(create_column(self.headline, self._grid, self.condition_button))

    def show_outcome(self, manifest: Manifest, probabilities: ArrayLike) -> None:
        """Show one patient's `probabilities`, ordered like `manifest.classes`."""
        scale = get_outcome_scale(manifest)
        if scale != self._scale:
            self._scale, self._condition_level = scale, 1
            self._build_grid(scale)
        self._probabilities = np.asarray(probabilities, dtype=np.float64)
        self._update_values(scale)

    def _build_grid(self, scale: OutcomeScale) -> None:
        clear_layout(self._grid)
        exceedance_title = tr("This or better") if scale.is_recognized else tr("This or above")
        self._conditional_title = _create_value_label(style="small")
        titles = (
            _create_value_label(tr("This level"), "small"),
            _create_value_label(exceedance_title, "small"),
            self._conditional_title,
        )
        self._add_row_labels(0, titles)
        self._bars = [FractionBar(height=7) for _ in scale.names]
        self.probability_labels = [
            (_create_value_label(style="strong"), _create_value_label(), _create_value_label())
            for _ in scale.names
        ]
        for level, name in enumerate(scale.names):
            row_index = len(scale.names) - level
            self._grid.addLayout(
                create_column(Label(name), self._bars[level], spacing=0), row_index, _LEVEL_COLUMN
            )
            self._add_row_labels(row_index, self.probability_labels[level])
        self.condition_button.setVisible(len(scale.names) > 3)

    def _add_row_labels(self, row_index: int, labels: tuple[Label, Label, Label]) -> None:
        for column_index, label in zip(
            (_EXACT_COLUMN, _EXCEEDANCE_COLUMN, _CONDITIONAL_COLUMN), labels, strict=True
        ):
            self._grid.addWidget(label, row_index, column_index, Qt.AlignmentFlag.AlignRight)

    def _update_values(self, scale: OutcomeScale) -> None:
        condition_level = self._condition_level
        exact = scale.order_probabilities(self._probabilities)
        exceedance = scale.compute_exceedance(self._probabilities, 0)
        conditional = scale.compute_exceedance(self._probabilities, condition_level)
        for level, (exact_label, exceedance_label, conditional_label) in enumerate(
            self.probability_labels
        ):
            self._bars[level].set_range(exact[level])
            exact_label.setText(format_percent(exact[level]))
            exceedance_label.setText(format_percent(exceedance[level]) if level else _PLACEHOLDER)
            conditional_label.setText(
                _format_probability(conditional[level]) if level > condition_level else _PLACEHOLDER
            )
        is_survival = condition_level == scale.survival_level
        self._conditional_title.setText(
            tr("Given survival") if is_survival else tr("If the condition holds")
        )
        self.condition_button.setText(
            tr(
                "Condition: {level}. Tap to change.",
                level=scale.describe_threshold(condition_level),
            )
        )
        self.headline.set_text_or_hide(self._format_headline(scale, conditional))

    def _format_headline(self, scale: OutcomeScale, conditional: Float64Array) -> str:
        target = max(scale.independence_level or 0, self._condition_level + 1)
        if target >= len(scale.names):
            return ""
        goal, probability = scale.describe_threshold(target), conditional[target]
        if np.isnan(probability):
            return tr("The condition is too unlikely to say what would follow it.")
        if self._condition_level == scale.survival_level:
            return tr(
                "{goal}, given survival: {chance}", goal=goal, chance=format_percent(probability)
            )
        return tr(
            "{goal}, given “{condition}”: {chance}",
            goal=goal,
            condition=scale.describe_threshold(self._condition_level),
            chance=format_percent(probability),
        )

    def _advance_condition(self) -> None:
        if self._scale:
            self._condition_level = self._condition_level % (len(self._scale.names) - 2) + 1
            self._update_values(self._scale)
