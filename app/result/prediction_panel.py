"""Displays the model's probabilities, always below its evidence level."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from app.formatting import format_percent, format_uncertainty
from app.i18n import localise, tr
from app.result.contributions import format_finding, is_focal_deficit
from app.result.explanation_worker import ModelAdvice, get_target_class
from app.result.probability_legend import ProbabilityLegend
from app.widgets.bar_chart import StackedBar
from app.widgets.labels import Label, format_bullet_list
from app.widgets.layout import Card, MessageCard, create_column, create_row
from app.widgets.notices import CaveatRow
from app.widgets.theme import MARGIN_PX, SPACING_PX
from ingest.core.message import Message
from ingest.schema.catalogue import FIELDS
from ingest.schema.columns import Columns
from models.estimate import EVIDENCE_LABELS, SHORT_EVIDENCE_LABELS
from models.triage.result import TriageResult

if TYPE_CHECKING:
    from models.explain import Contribution

_DIAGNOSIS_LABELS = {str(name): label for name, label in FIELDS["diagnosis"].levels.items()}
_DIAGNOSIS_LABELS["ischemic"] = Message("Ischemic stroke")
_MAX_LISTED_FINDINGS = 3
_MIN_LISTED_CONTRIBUTION = 0.01


def format_diagnosis(name: str) -> str:
    """Return the translated label of the model class `name`, or `name` if it has none."""
    return localise(_DIAGNOSIS_LABELS.get(name, name))


def _format_short_diagnosis(name: str) -> str:
    return tr("LVO") if name == "lvo" else format_diagnosis(name)


def format_estimate_title(triage: TriageResult) -> str:
    """Return the heading of the estimate, with its examination if `triage` has several."""
    may_lead = triage.protocol.model.lead_from_probability is not None
    title = tr("Model estimate") if may_lead else tr("Second opinion")
    if len(triage.examinations) == 1:
        return title
    number = triage.routing_examination.number
    if triage.model and any(item.name == "nihss_change" for item in triage.model.inputs):
        return tr("{title} · exam {number} + trend", title=title, number=number)
    return tr("{title} · exam {number}", title=title, number=number)


class PredictionPanel(Card):
    """The probability of each class, with the interval, main contributions and caveats."""

    def __init__(self) -> None:
        self.title_label = Label("", "overline")
        self._evidence_label = Label("", "caption", "warning")
        self._diagnosis_label = Label("", "label")
        self.probability_label = Label("", "heading", wrap=False)
        self._uncertainty_label = Label("", "caption")
        self._probability_bar = StackedBar(12)
        self._legend = ProbabilityLegend()
        self.contributions_label = Label("", "caption")
        self._placeholder_label = Label("", "small")
        self._error_message = MessageCard(tone="danger")
        self.caveats = CaveatRow()
        target_row = create_row(
            create_column(self._diagnosis_label, self._uncertainty_label, spacing=0),
            self.probability_label,
        )
        target_row.setStretch(0, 1)
        self._prediction_widget = QWidget()
        self._prediction_widget.setLayout(
            create_column(target_row, self._legend, self._probability_bar, spacing=4)
        )
        super().__init__(
            self.title_label,
            self._evidence_label,
            self._prediction_widget,
            self._placeholder_label,
            self._error_message,
            self.caveats,
            self.contributions_label,
            spacing=3,
        )
        self.body.setContentsMargins(MARGIN_PX, SPACING_PX, MARGIN_PX, SPACING_PX)

    def show_triage(self, triage: TriageResult, model_error: str = "") -> None:
        """Display the estimate of `triage`. `model_error` is shown if it has no model."""
        model, probabilities = triage.model, triage.estimate.probabilities
        self.title_label.setText(format_estimate_title(triage))
        self._evidence_label.set_text_or_hide(EVIDENCE_LABELS[model.evidence] if model else "")
        self.caveats.set_text_or_hide(
            format_bullet_list([t for t in triage.warnings if t in triage.estimate.warnings])
        )
        self.contributions_label.setHidden(not probabilities)
        self._error_message.set_text_or_hide(
            "" if model else model_error or tr("No model is in use.")
        )
        placeholder = tr("Too little to go on yet. The probabilities appear as you examine.")
        if triage.estimate.withheld:
            placeholder = tr("No probabilities: for this patient they would mislead.")
        elif triage.estimate.incomplete_reason:
            placeholder = localise(triage.estimate.incomplete_reason)
        self._placeholder_label.set_text_or_hide(placeholder if model and not probabilities else "")
        self._prediction_widget.setHidden(not probabilities)
        if probabilities:
            self._show_probabilities(triage, probabilities)
        else:
            self.probability_label.clear()

    def _show_probabilities(self, triage: TriageResult, probabilities: dict[str, float]) -> None:
        target, estimate = get_target_class(triage), triage.estimate
        interval = estimate.intervals[target] if estimate.intervals else None
        self._diagnosis_label.setText(format_diagnosis(target))
        self.probability_label.setText(format_percent(probabilities[target]))
        self._uncertainty_label.setText(format_uncertainty(interval, uncertain=estimate.uncertain))
        self._uncertainty_label.set_tone("warning" if estimate.uncertain else "plain")
        others = {name: value for name, value in probabilities.items() if name != target}
        other_texts = [f"{format_diagnosis(n)} {format_percent(p)}" for n, p in others.items()]
        self._legend.set_entries(
            [(format_diagnosis(name), probability) for name, probability in others.items()],
            target_probability=probabilities[target],
        )
        target_text = f"{self._diagnosis_label.text()} {self.probability_label.text()}"
        self._probability_bar.set_fractions(
            [probabilities[target], *others.values()], ", ".join((target_text, *other_texts))
        )

    def show_advice(self, advice: ModelAdvice | None, columns: Columns, target: str) -> None:
        """List the findings for and against the class `target`; none if `advice` is None."""
        explanation = advice.explanation if advice else None
        # The class is named because another one, printed just above, may be the likeliest.
        lines, diagnosis = [], _format_short_diagnosis(target)
        if explanation and (raising := _format_top_findings(explanation.raising, columns)):
            lines.append(tr("For {diagnosis}: {findings}", diagnosis=diagnosis, findings=raising))
        if explanation and (lowering := _format_top_findings(explanation.lowering, columns)):
            lines.append(
                tr("Against {diagnosis}: {findings}", diagnosis=diagnosis, findings=lowering)
            )
        # Reserve the height while advice is pending, so that the widgets below do not move.
        reserved_height = (
            self.contributions_label.height()
            if self.contributions_label.text()
            else self.contributions_label.minimumHeight()
        )
        self.contributions_label.setMinimumHeight(0 if advice else reserved_height)
        self.contributions_label.setText("\n".join(lines))


class PredictionSummary(Card):
    """The target and the likeliest other class, for when alerts leave no room for the card."""

    def __init__(self) -> None:
        self.has_estimate = False
        self._evidence_label, self.probabilities_label = (
            Label("", "caption", "warning"),
            Label("", "label"),
        )
        super().__init__(self._evidence_label, self.probabilities_label, spacing=0)
        self.body.setContentsMargins(MARGIN_PX, 5, SPACING_PX, 5)
        self.hide()

    def show_triage(self, triage: TriageResult) -> None:
        """Set the texts from the estimate of `triage`. The owner decides whether to show them."""
        model, probabilities = triage.model, triage.estimate.probabilities
        self.has_estimate = bool(model and probabilities)
        if not (model and probabilities):
            self.probabilities_label.clear()
            return
        target = get_target_class(triage)
        other = max(probabilities.keys() - {target}, key=lambda name: (probabilities[name], name))
        parts = [
            f"{_format_short_diagnosis(name)} {format_percent(probabilities[name])}"
            for name in (target, other)
        ]
        if triage.estimate.uncertain:
            parts.append(tr("Uncertain"))
        evidence = SHORT_EVIDENCE_LABELS[model.evidence]
        self._evidence_label.setText(tr("Model: {evidence}", evidence=evidence))
        self.probabilities_label.setText(" · ".join(parts))


def _format_top_findings(contributions: Sequence[Contribution], columns: Columns) -> str:
    significant = [
        contribution
        for contribution in contributions
        if abs(contribution.value) >= _MIN_LISTED_CONTRIBUTION
        and (contribution.value > 0 or not is_focal_deficit(contribution, columns))
    ]
    return ", ".join(
        format_finding(contribution, columns) for contribution in significant[:_MAX_LISTED_FINDINGS]
    )
