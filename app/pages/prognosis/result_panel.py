"""The prognosis result panel: evidence level, probability, uncertainty and explanation."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from app.formatting import format_number, format_percent, format_uncertainty
from app.i18n import localise, tr, translate
from app.pages.prognosis.distribution import DistributionView
from app.result.contributions import build_contribution_bars
from app.result.model_card_dialog import ModelCardDialog
from app.widgets.bar_chart import BarChart, FractionBar
from app.widgets.buttons import Button
from app.widgets.labels import Label, format_bullet_list
from app.widgets.layout import Card, MessageCard, ScrollArea, create_column, create_row
from app.widgets.notices import SectionHeader
from ingest.core.message import Message
from ingest.schema.field import Form
from models.bundle import Bundle
from models.estimate import EVIDENCE_LABELS, Estimate
from models.explain import explain
from models.inference.input_labels import get_finding_label
from models.manifest import Manifest
from models.prognosis.result import (
    PrognosisResult,
    compute_prognosis,
    encode_answers,
    get_primary_outcome,
)

INSUFFICIENT_INPUT = Message("Too little to go on yet. Answer more of the form.")
_EXPLANATION_DELAY_MS = 20
_MAX_CONTRIBUTION_BARS = 6
_MAX_LISTED_INPUTS = 4


class EvidenceCard(Card):
    """The evidence level and population in `manifest` and, unless `wide`, its first limit."""

    def __init__(self, manifest: Manifest, *, wide: bool = False) -> None:
        self._manifest = manifest
        is_simulated = manifest.evidence == "simulated"
        sentences = (manifest.population, *([] if wide else manifest.limits[:1]))
        text_column = create_column(
            Label(
                EVIDENCE_LABELS[manifest.evidence], "label", "warning" if is_simulated else "plain"
            ),
            Label(" ".join(map(translate, sentences)), "caption"),
            spacing=2,
        )
        card_button = Button(
            tr("Model card"), self._open_model_card, icon="info", icon_only=not wide
        )
        row = create_row(text_column, card_button)
        row.setStretch(0, 1)
        super().__init__(row, tone="warning" if is_simulated else "plain", margin=8)

    def _open_model_card(self) -> None:
        ModelCardDialog(self, self._manifest).open()


class PrognosisResultPanel(QWidget):
    """The result of `bundle`. The evidence card is outside the scroll area, so always visible."""

    def __init__(self, bundle: Bundle) -> None:
        super().__init__()
        self._bundle = bundle
        self._answers: Form = {}
        self.prognosis: PrognosisResult | None = None
        self._outcome = translate(localise(get_primary_outcome(bundle.manifest)[0]))
        self.probability_label = Label("", "figure", wrap=False)
        self._interval_label = Label("", "small")
        self._probability_bar = FractionBar(height=18)
        self._variant_label = Label("", "small")
        self._unanswered_label = Label("", "small")
        self._uncertainty_label = Label("", "small")
        self._distribution = DistributionView()
        if bundle.manifest.task != "ordinal":
            self._distribution.hide()
        self._result_card = self._build_result_card()
        self._placeholder_card = MessageCard(tone="plain")
        self._warning_card = MessageCard()
        self._explanation_label = Label("", "small")
        self.contributions = BarChart(bar_width=110)
        heading = SectionHeader(tr("What pushes it up and down"), "arrow-up-down")
        self._explanation_card = Card(
            heading, self._explanation_label, self.contributions, spacing=4
        )
        area = ScrollArea(
            self._placeholder_card,
            self._warning_card,
            self._result_card,
            self._explanation_card,
            spacing=6,
        )
        self.setLayout(create_column(EvidenceCard(bundle.manifest), area, spacing=6))
        self._explanation_timer = QTimer(self, singleShot=True, interval=_EXPLANATION_DELAY_MS)
        self._explanation_timer.timeout.connect(self._show_explanation)

    def _build_result_card(self) -> Card:
        name = create_column(
            None, Label(self._outcome, "strong"), self._interval_label, None, spacing=0
        )
        header = create_row(name, self.probability_label)
        header.setStretch(0, 1)
        manifest = self._bundle.manifest
        outcome_labels = (
            [Label(translate(manifest.outcome), "small")] if manifest.task == "ordinal" else []
        )
        parts = (
            header,
            self._probability_bar,
            self._variant_label,
            self._unanswered_label,
            self._uncertainty_label,
            self._distribution,
        )
        return Card(*outcome_labels, *parts, spacing=4)

    def show_answers(self, answers: Form) -> None:
        """Compute and show the prognosis for `answers`. The explanation follows after a repaint."""
        self._answers, self.prognosis = answers, compute_prognosis(self._bundle, answers)
        estimate, probability = self.prognosis.estimate, self.prognosis.probability
        self._warning_card.set_text_or_hide(format_bullet_list(estimate.warnings))
        self._result_card.setHidden(probability is None)
        self._explanation_card.hide()  # The explanation is stale.
        if probability is None or estimate.probabilities is None:
            self.probability_label.clear()
            self._placeholder_card.set_text_or_hide(INSUFFICIENT_INPUT)
            return
        self._placeholder_card.set_text_or_hide("")
        self._show_probability(self.prognosis, probability)
        if self._bundle.manifest.task == "ordinal":
            probabilities = list(estimate.probabilities.values())
            self._distribution.show_outcome(self._bundle.manifest, probabilities)
        self._explanation_timer.start()

    def _show_probability(self, prognosis: PrognosisResult, probability: float) -> None:
        self.probability_label.setText(format_percent(probability))
        self._probability_bar.set_range(probability, interval=prognosis.interval)
        self._interval_label.set_text_or_hide(
            format_uncertainty(prognosis.interval, uncertain=prognosis.uncertain)
        )
        self._interval_label.set_tone("warning" if prognosis.uncertain else "plain")
        self._unanswered_label.set_text_or_hide(_format_unanswered_inputs(prognosis))
        self._uncertainty_label.set_text_or_hide(_format_uncertainty_score(prognosis.estimate))
        if (variant := prognosis.estimate.variant) and len(self._bundle.manifest.variants) > 1:
            name = translate(variant.label) or variant.name
            self._variant_label.set_text_or_hide(tr("Using: {name}", name=name))
        else:
            self._variant_label.hide()

    def _show_explanation(self) -> None:
        manifest = self._bundle.manifest
        columns = encode_answers(manifest, self._answers)
        explanation = explain(self._bundle, columns, get_primary_outcome(manifest)[1])
        if not explanation or not (bars := build_contribution_bars(explanation, columns)):
            return
        self._explanation_label.setText(
            tr(
                "{outcome}: from {before} to {after}, in percentage points. "
                "This is how the model reasons, not a cause.",
                outcome=self._outcome,
                before=format_percent(explanation.baseline),
                after=format_percent(explanation.probability),
            )
        )
        self.contributions.set_entries(bars[:_MAX_CONTRIBUTION_BARS])
        self._explanation_card.show()


def _format_uncertainty_score(estimate: Estimate) -> str:
    if (
        estimate.uncertainty is None
        or not estimate.variant
        or not estimate.variant.uncertainty_threshold
    ):
        return ""
    return tr(
        "Uncertainty {value}; above {threshold} counts as uncertain.",
        value=format_number(estimate.uncertainty, 2),
        threshold=format_number(estimate.variant.uncertainty_threshold, 2),
    )


def _format_unanswered_inputs(prognosis: PrognosisResult) -> str:
    names = list(
        dict.fromkeys(
            localise(get_finding_label(model_input)) for model_input in prognosis.unanswered_inputs
        )
    )
    text = ", ".join(names[:_MAX_LISTED_INPUTS])
    if len(names) > _MAX_LISTED_INPUTS:
        text = tr("{names} and {count} more", names=text, count=len(names) - _MAX_LISTED_INPUTS)
    if prognosis.unanswered_range:
        return tr("Not given: {names}. The range allows for that.", names=text)
    return tr("Not given: {names}.", names=text) if names else ""
