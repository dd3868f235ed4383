"""A model manifest as labelled text properties, for display and comparison."""

from collections.abc import Iterator
from typing import Any

from app.formatting import format_percent
from app.i18n import localise, tr, translate
from app.result.model_card_dialog import (
    format_local_validation,
    format_metric,
    format_model_inputs,
    format_unsupported_presentations,
)
from app.result.prediction_panel import format_diagnosis
from ingest.core.message import Message
from models.estimate import EVIDENCE_LABELS
from models.manifest import Manifest

_OVERALL_METRICS = {
    "c_index": Message("Concordance (c-index)"),
    "weighted_kappa": Message("Weighted kappa"),
    "mean_absolute_error": Message("Mean absolute error"),
}
_LVO_METRICS = (
    ("classification", "sensitivity", Message("Sensitivity for LVO")),
    ("classification", "specificity", Message("Specificity for LVO")),
    ("calibration", "slope", Message("Calibration slope for LVO")),
)


def format_model_name(model: Manifest) -> str:
    """Return the title, or else the name, of `model`, with its version."""
    name = translate(model.title) or model.name
    return tr("{name} (version {version})", name=name, version=model.version)


def describe_model(model: Manifest) -> dict[str, str]:
    """Return the non-empty translated properties of `model`, keyed by label."""
    properties = {
        tr("Name"): format_model_name(model),
        tr("Evidence"): localise(EVIDENCE_LABELS[model.evidence]),
        tr("Fitted on"): translate(model.population),
        **_describe_performance(model),
        tr("Threshold"): format_percent(model.threshold.probability) if model.threshold else "",
        tr("What it estimates"): translate(model.outcome),
        tr("Cannot recognise"): ", ".join(map(format_diagnosis, model.untrained)),
        tr("Gives no probabilities for"): format_unsupported_presentations(model),
        tr("Local validation"): format_local_validation(model),
        tr("Limits"): "\n".join(f"• {translate(limit)}" for limit in model.limits),
        tr("What it is given"): format_model_inputs(model),
    }
    return {name: text for name, text in properties.items() if text}


def _describe_performance(model: Manifest) -> dict[str, str]:
    """Return the metrics, omitting simulated ones: they would be mistaken for accuracy."""
    heading = tr("Performance")
    if model.evidence == "simulated":
        return {heading: tr("Unknown. Figures from simulated patients are not accuracy.")}
    metric_texts = {
        name: text for name, estimate in _iter_metrics(model) if (text := format_metric(estimate))
    }
    if not metric_texts:
        return {heading: tr("The file states none.")}
    method = model.metrics.get("method")
    note = tr("As stated in the file, with 95 % intervals.")
    return {heading: f"{note}\n{method}" if isinstance(method, str) else note, **metric_texts}


def _iter_metrics(model: Manifest) -> Iterator[tuple[str, Any]]:
    classes = model.classes[1:] if len(model.classes) == 2 else model.classes
    for name in classes:
        yield (
            tr("AUC: {outcome}", outcome=format_diagnosis(name)),
            _get_nested_value(model.metrics, "auc", name),
        )
    for group, metric_name, label in _LVO_METRICS:
        yield localise(label), _get_nested_value(model.metrics, group, "lvo", metric_name)
    for metric_name, label in _OVERALL_METRICS.items():
        yield localise(label), model.metrics.get(metric_name)


def _get_nested_value(metrics: Any, *keys: str) -> Any:
    """Return the value at the path `keys`, or None. A bundle's metrics have no fixed schema."""
    for key in keys:
        metrics = metrics.get(key) if isinstance(metrics, dict) else None
    return metrics
