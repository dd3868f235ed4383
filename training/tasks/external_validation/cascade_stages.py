"""Evaluation of each cascade stage, and of the Madrid study's three populations."""

from dataclasses import dataclass, replace

import numpy as np

from models.estimate import STAGE_LABELS
from models.inference.probability import Float64Array
from training.data.dataset import Dataset
from training.data.diagnoses import ISCHEMIC_SUBTYPES
from training.estimators.cascade.targets import build_stage_targets
from training.metrics.bootstrap import Bootstrap, ConfidenceInterval
from training.metrics.classification import compute_rate_intervals
from training.metrics.performance import BinaryPredictions
from training.report.document import ReportSection, ReportTable, ReportTopic
from training.report.performance import RATE_TITLES, plot_calibration_curves, plot_roc_curves
from training.tasks.external_validation.scale_comparison import (
    REFERENCE_SCALE,
    score_routing_scales,
)


def split_predictions_by_stage(
    stages: dict[str, Float64Array], dataset: Dataset, bootstrap: Bootstrap
) -> dict[str, BinaryPredictions]:
    """Return each stage's predictions of its own target, on the rows that it applies to."""
    targets = build_stage_targets(dataset.y)
    if "ischemic" in targets:
        targets["bayes"] = targets["ischemic"]
    predictions_by_stage = {}
    for name in STAGE_LABELS:
        if name in stages and name in targets:
            mask, y_true = targets[name]
            predictions_by_stage[name] = BinaryPredictions.from_arrays(
                y_true == 1, stages[name], bootstrap, mask=mask
            )
    # The threshold is the mean: at 0.5, the stage of a rare class would never be positive.
    return {
        name: replace(predictions, threshold=float(predictions.probabilities.mean()))
        for name, predictions in predictions_by_stage.items()
        if predictions.is_measurable
    }


def compute_stage_metrics(predictions: BinaryPredictions) -> dict[str, ConfidenceInterval]:
    """Return the AUC and the classification rates of `predictions`, with confidence intervals."""
    y_pred = predictions.probabilities >= predictions.threshold
    return {
        "auc": predictions.compute_auc(),
        **compute_rate_intervals(predictions.y_true, y_pred, predictions.bootstrap),
    }


def build_stages_section(
    predictions_by_stage: dict[str, BinaryPredictions],
    metrics_by_stage: dict[str, dict[str, ConfidenceInterval]],
) -> ReportSection:
    """Return the section with the stages' curves and one table column per stage."""
    if not predictions_by_stage:
        return ReportSection(ReportTopic.PERFORMANCE, "Each stage", ())
    titles = {"auc": "AUC", **RATE_TITLES}
    rows = [
        [title, *(metrics[key] for metrics in metrics_by_stage.values())]
        for key, title in titles.items()
    ]
    header = ["Called above its mean", *(STAGE_LABELS[name] for name in metrics_by_stage)]
    blocks = (
        plot_roc_curves(predictions_by_stage),
        plot_calibration_curves(predictions_by_stage),
        ReportTable(header, rows),
    )
    return ReportSection(ReportTopic.PERFORMANCE, "Each stage of the cascade", blocks)


@dataclass(frozen=True)
class PopulationMetrics:
    """Metrics of the LVO stage and the study's reference scale on `patients` rows."""

    patients: int
    model: dict[str, ConfidenceInterval]
    scale: dict[str, ConfidenceInterval]


def evaluate_study_populations(
    stages: dict[str, Float64Array], dataset: Dataset, lvo: BinaryPredictions
) -> dict[str, PopulationMetrics]:
    """Return metrics among the predicted ischemic (naive Bayes), the truly ischemic, and all.

    `stages` holds each stage's probabilities for all rows of `dataset`.
    """
    if "lvo" not in stages:
        return {}
    verdict = score_routing_scales(dataset.columns, lvo.row_mask)[REFERENCE_SCALE].verdict
    by_bayes = stages.get("bayes", np.ones(len(dataset))) >= 0.5
    by_bayes[lvo.row_mask] &= lvo.probabilities > 0  # A hard gate rejects with probability 0.
    masks = {
        "Ischemic by naive Bayes": by_bayes,
        "Really ischemic": np.isin(dataset.y, ISCHEMIC_SUBTYPES),
        "Everyone": np.ones(len(dataset), bool),
    }
    populations = {}
    for name, mask in masks.items():
        is_included = mask[lvo.row_mask] & ~np.isnan(verdict)
        stage = BinaryPredictions.from_arrays(
            lvo.y_true, stages["lvo"][lvo.row_mask], lvo.bootstrap, mask=is_included
        )
        if stage.is_measurable:
            by_scale = compute_rate_intervals(
                stage.y_true, verdict[stage.row_mask] == 1, stage.bootstrap
            )
            populations[name] = PopulationMetrics(
                len(stage.y_true), compute_stage_metrics(stage), by_scale
            )
    return populations


def build_populations_section(populations: dict[str, PopulationMetrics]) -> ReportSection:
    """Return the equivalent of the study's table 5 for `populations`."""
    keys = ("sensitivity", "specificity", "ppv", "npv")
    rows = [
        row
        for name, metrics in populations.items()
        for row in (
            [name, metrics.patients, "LVO stage", *(metrics.model[key] for key in keys)],
            ["", "", "Scale", *(metrics.scale[key] for key in keys)],
        )
    ]
    blocks = (
        "As in the Madrid study: the LVO stage alone, called from 0.5, beside Madrid-DIRECT "
        "without its age deduction, among patients for whom that scale is decided.",
        ReportTable(["Population", "Rows", "Rule", *(RATE_TITLES[key] for key in keys)], rows),
    )
    return ReportSection(ReportTopic.PERFORMANCE, "The three populations", blocks if rows else ())
