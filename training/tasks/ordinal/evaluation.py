"""Metrics that `ictus-train evaluate` adds for an ordinal bundle: concordance and thresholds."""

from collections.abc import Sequence

import numpy as np

from models.inference.probability import Float64Array
from models.manifest import Manifest
from models.prognosis.outcome_scale import (
    OutcomeScale,
    compute_exceedance_probabilities,
    get_outcome_scale,
)
from training.arrays import IndexArray, LabelArray
from training.metrics.bootstrap import Bootstrap
from training.metrics.concordance import Concordance
from training.metrics.performance import BinaryPredictions, measure_performance
from training.report.document import ReportSection, ReportTable, ReportTopic
from training.report.performance import build_summary_section, plot_calibration_curves

CONCORDANCE_TITLES = {"c_index": "Ordinal c-index", "somers_d": "Somers' D"}


def encode_levels(labels: LabelArray, classes: Sequence[str], scale: OutcomeScale) -> IndexArray:
    """Return the level index on `scale` of each of `labels`, which are among `classes`."""
    levels = {classes[index]: level for level, index in enumerate(scale.class_indices)}
    return np.array([levels[label] for label in labels.tolist()])


def split_predictions_by_threshold(
    scale: OutcomeScale, y_true: IndexArray, probabilities: Float64Array, bootstrap: Bootstrap
) -> dict[str, BinaryPredictions]:
    """Return the binary predictions of reaching each level after the first, by display name.

    `y_true` and the columns of `probabilities` are level indices on `scale`.
    """
    return {
        str(scale.describe_threshold(level)): BinaryPredictions.from_arrays(
            y_true >= level, exceedance, bootstrap
        )
        for level, exceedance in enumerate(compute_exceedance_probabilities(probabilities).T)
        if level
    }


def evaluate_ordinal_predictions(
    manifest: Manifest, labels: LabelArray, probabilities: Float64Array, bootstrap: Bootstrap
) -> tuple[dict[str, object], ReportSection]:
    """Return the metrics and report section of `probabilities` [rows, manifest.classes].

    `labels` are class names. Rows without a prediction (NaN) are ignored.
    """
    scale, is_predicted = get_outcome_scale(manifest), ~np.isnan(probabilities[:, 0])
    y_true = encode_levels(labels[is_predicted], manifest.classes, scale)
    by_level = probabilities[is_predicted][:, scale.class_indices]
    bootstrap = bootstrap.select_rows(is_predicted)
    concordance = bootstrap.compute_intervals(Concordance(y_true, by_level))
    results = measure_performance(
        split_predictions_by_threshold(scale, y_true, by_level, bootstrap)
    )
    blocks = (
        ReportTable(list(CONCORDANCE_TITLES.values()), [concordance]),
        *build_summary_section(results).blocks,
        plot_calibration_curves({name: result.predictions for name, result in results.items()}),
    )
    metrics: dict[str, object] = dict(zip(Concordance.NAMES, concordance, strict=True))
    metrics["thresholds"] = {
        name: {"auc": result.auc, **result.calibration} for name, result in results.items()
    }
    return metrics, ReportSection(ReportTopic.PERFORMANCE, "As an ordered outcome", blocks)
