"""The Why? dialog: the scale's sum and the findings, then the model, then the other scales."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Protocol, cast

from PySide6.QtCore import SignalInstance
from PySide6.QtWidgets import QWidget

from app.formatting import format_percent, format_uncertainty
from app.i18n import tr
from app.result.contributions import build_contribution_bars, is_focal_deficit
from app.result.explanation_worker import ExplanationWorker, get_target_class
from app.result.model_card_dialog import ModelCardDialog
from app.result.prediction_panel import format_diagnosis, format_estimate_title
from app.result.scale_sums import iter_other_scale_widgets, iter_routing_widgets
from app.widgets.bar_chart import BarChart, BarEntry
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog
from app.widgets.labels import Label, format_bullet_list
from app.widgets.layout import ScrollArea, add_items, clear_layout
from app.widgets.notices import CaveatRow, SectionHeader
from ingest.schema.catalogue import FIELDS
from models.estimate import EVIDENCE_LABELS, STAGE_LABELS, Estimate
from models.triage.alert_rules import contradicts_alert
from models.triage.result import TriageResult

if TYPE_CHECKING:
    from models.explain import Explanation

_BAR_WIDTH = 220


class ResultSource(Protocol):
    """The widget whose result `ExplanationDialog` explains."""

    triage: TriageResult
    explanation_worker: ExplanationWorker

    @property
    def updated(self) -> SignalInstance: ...


class ExplanationDialog(Dialog):
    """Explains the result of `panel`, and refreshes when it changes, as after a monitor import."""

    def __init__(self, panel: ResultSource) -> None:
        self._panel = panel
        self._scroll_area = ScrollArea()
        self._content_key: object = None
        owner = cast(QWidget, panel)
        super().__init__(
            owner, tr("Why this result?"), self._scroll_area, width=760, full_height=True
        )
        if panel.triage.model:
            add_items(self.body, Button(tr("Model card"), self._open_model_card, icon="file-text"))
        panel.updated.connect(self._refresh)
        self._refresh()

    def _open_model_card(self) -> None:
        if model := self._panel.triage.model:
            ModelCardDialog(self, model).open()

    def _refresh(self) -> None:
        triage, advice = self._panel.triage, self._panel.explanation_worker.advice
        examinations = [(item.answers, item.scales, item.valid) for item in triage.examinations]
        notices = triage.alerts, triage.warnings
        content_key = (triage.estimate, triage.destination, examinations, notices, id(advice))
        if content_key == self._content_key:
            return
        self._content_key = content_key
        clear_layout(self._scroll_area.body)
        add_items(
            self._scroll_area.body,
            *iter_routing_widgets(triage),
            *_iter_model_widgets(triage, advice.explanation if advice else None),
            *iter_other_scale_widgets(triage),
        )


def _iter_model_widgets(triage: TriageResult, explanation: Explanation | None) -> Iterator[QWidget]:
    estimate = triage.estimate
    if triage.model is None:
        return
    yield SectionHeader(format_estimate_title(triage), "brain")
    if estimate.withheld:
        yield Label(tr("No probabilities: for this patient they would mislead."), "strong")
        yield CaveatRow(format_bullet_list(estimate.withheld_reasons))
        return
    if not estimate.probabilities:
        placeholder = tr("Too little to go on yet. The probabilities appear as you examine.")
        yield Label(estimate.incomplete_reason or placeholder, "muted")
        return
    yield Label(EVIDENCE_LABELS[triage.model.evidence], "small", "warning")
    caveats = [text for text in estimate.warnings if not contradicts_alert(text, triage.alerts)]
    yield CaveatRow(format_bullet_list(caveats))
    yield _build_chart([_build_class_entry(estimate, name) for name in estimate.probabilities])
    if steps := _list_step_entries(estimate.probabilities):
        yield SectionHeader(tr("Stages of the cascade"))
        yield _build_chart(steps)
    if explanation:
        yield SectionHeader(tr("What pushes it up and down"))
        note = tr(
            "{diagnosis}: from {before} to {after}, in percentage points. "
            "This is how the model reasons, not what caused the stroke.",
            diagnosis=format_diagnosis(get_target_class(triage)),
            before=format_percent(explanation.baseline),
            after=format_percent(explanation.probability),
        )
        yield Label(note, "caption")
        columns = triage.routing_examination.observation.columns
        if any(is_focal_deficit(item, columns) for item in explanation.lowering):
            reference = tr(
                "Each finding is compared with not examining it, so a deficit can be negative "
                "if it is no worse than the model expected."
            )
            yield Label(reference, "caption")
        yield _build_chart(build_contribution_bars(explanation, columns))


def _list_step_entries(probabilities: Mapping[str, float]) -> list[BarEntry]:
    """Return the conditional probabilities of the four diagnoses; empty for other classes.

    The model's raw stages precede its calibration and the case mix, so they would not multiply
    to `probabilities`.
    """
    if probabilities.keys() != FIELDS["diagnosis"].levels.keys():
        return []
    ischemic = probabilities["lvo"] + probabilities["ischemic_no_lvo"]
    stroke = ischemic + probabilities["hemorrhage"]
    if ischemic <= 0:
        return []
    steps = {
        "stroke": stroke,
        "hemorrhage": probabilities["hemorrhage"] / stroke,
        "ischemic": ischemic / stroke,
        "lvo": probabilities["lvo"] / ischemic,
    }
    return [BarEntry(STAGE_LABELS[name], format_percent(p), p) for name, p in steps.items()]


def _build_class_entry(estimate: Estimate, name: str) -> BarEntry:
    label, probability = format_diagnosis(name), (estimate.probabilities or {})[name]
    if interval := (estimate.intervals or {}).get(name):
        label = f"{label} ({format_uncertainty(interval, uncertain=False)})"
    return BarEntry(label, format_percent(probability), probability)


def _build_chart(entries: list[BarEntry]) -> BarChart:
    chart = BarChart(_BAR_WIDTH)
    chart.set_entries(entries)
    return chart
