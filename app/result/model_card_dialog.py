"""The model card: a model's purpose, evidence, inputs and limits."""

from collections.abc import Iterator

from PySide6.QtWidgets import QWidget

from app.formatting import format_number, format_percent
from app.i18n import localise, tr, translate
from app.result.prediction_panel import format_diagnosis
from app.widgets.dialog import Dialog
from app.widgets.labels import Label, format_bullet_list
from app.widgets.layout import MessageCard, ScrollArea, add_items
from app.widgets.notices import SectionHeader
from ingest.core.message import Message
from models.estimate import EVIDENCE_LABELS
from models.inference.input_labels import get_finding_label
from models.inference.support import PRESENTATION_LABELS
from models.inference.withholding import list_unsupported_presentations
from models.manifest import Manifest

_EVIDENCE_CAVEATS = {
    "simulated": Message(
        "The patients were simulated from published statistics. Nobody has measured how often "
        "this model is right about a large-vessel occlusion in real patients."
    ),
    "published": Message(
        "The coefficients are a published model's. Check that its patients are like yours."
    ),
    "patients": Message("It may do worse in patients unlike those it was fitted on."),
}


class ModelCardDialog(Dialog):
    """Displays the non-empty model card sections of the manifest `model`."""

    def __init__(self, owner: QWidget, model: Manifest) -> None:
        evidence_label = localise(EVIDENCE_LABELS[model.evidence])
        evidence = f"{evidence_label}. {localise(_EVIDENCE_CAVEATS[model.evidence])}"
        scroll_area = ScrollArea(
            Label(translate(model.title) or model.name, "heading"),
            Label(tr("Model version {version}", version=model.version), "caption"),
            MessageCard(evidence),
            spacing=4,
        )
        for heading, text in _iter_sections(model):
            if text:
                scroll_area.body.addSpacing(4)
                add_items(scroll_area.body, SectionHeader(heading), Label(text))
        super().__init__(owner, tr("Model card"), scroll_area, width=760, full_height=True)


def _iter_sections(model: Manifest) -> Iterator[tuple[str, str]]:
    """Yield the translated heading and text of each section. The text may be empty."""
    case_mix = (
        f"{format_diagnosis(name)} {format_percent(fraction)}"
        for name, fraction in model.case_mix.items()
    )
    yield tr("What it estimates"), translate(model.outcome)
    yield tr("Fitted on"), translate(model.population)
    yield tr("Case mix"), ", ".join(case_mix)
    yield tr("What it is given"), format_model_inputs(model)
    yield tr("Gives no probabilities for"), format_unsupported_presentations(model)
    yield tr("Local validation"), format_local_validation(model)
    yield tr("Interval and uncertainty"), _describe_uncertainty(model)
    yield tr("Discrimination (AUC)"), _format_auc_lines(model)
    caution = tr("Not a certified medical device. You decide.")
    yield tr("Limits"), format_bullet_list([*map(translate, model.limits), caution])
    yield tr("Credit"), translate(model.credit)


def format_model_inputs(model: Manifest) -> str:
    """Return the translated list of the findings that `model` takes as inputs."""
    return ", ".join(dict.fromkeys(localise(get_finding_label(item)) for item in model.inputs))


def format_metric(metric: object) -> str:
    """Return a manifest's `metric` as in `0.85 (0.80–0.90)`; empty if it has another schema."""
    match metric:
        case {"value": float(value), "low": float(low), "high": float(high)}:
            return f"{format_number(value, 2)} ({format_number(low, 2)}–{format_number(high, 2)})"
    return ""


def format_unsupported_presentations(model: Manifest) -> str:
    """Return the translated list of presentations for which `model` withholds probabilities."""
    names = list_unsupported_presentations(model)
    return ", ".join(localise(PRESENTATION_LABELS[name]) for name in names)


def format_local_validation(model: Manifest) -> str:
    """Return the translated summary of a triage model's local validation; empty for other tasks."""
    if model.task != "triage":
        return ""
    if (validation := model.local_validation) is None:
        return tr("None recorded")
    summary = tr(
        "{lvo} patients with LVO and {no_lvo} without. Calibration slope {slope}; "
        "observed/expected {ratio}.",
        lvo=validation.lvo_count,
        no_lvo=validation.no_lvo_count,
        slope=format_number(validation.calibration_slope.value, 2),
        ratio=format_number(validation.observed_over_expected.value, 2),
    )
    if validation.is_cross_validated:
        summary += " " + tr("From cross-validation only, so it cannot let the model lead.")
    return f"{validation.population}\n{summary}"


def _describe_uncertainty(model: Manifest) -> str:
    if not (model.threshold and model.interval_level):
        return ""
    return tr(
        "The range beside the probability is a {level} interval. Uncertain means that it includes "
        "{threshold}, that an input is outside what the model was fitted on, that a stroke cannot "
        "be ruled out although TIA or mimic ranks first, that an occlusion may persist although "
        "the deficit has improved, or that the answer rests mostly on assumptions.",
        level=format_percent(model.interval_level),
        threshold=format_percent(model.threshold.probability),
    )


def _format_auc_lines(model: Manifest) -> str:
    """Return each class's AUC and interval, one per line.

    The result is empty for a simulated model, whose AUC would be misread as clinical accuracy.
    """
    if model.evidence == "simulated" or not isinstance(aucs := model.metrics.get("auc"), dict):
        return ""
    texts = {name: format_metric(auc) for name, auc in aucs.items()}
    return "\n".join(f"{format_diagnosis(name)}: {text}" for name, text in texts.items() if text)
