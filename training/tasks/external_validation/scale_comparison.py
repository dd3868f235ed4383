"""Paired comparison of a triage model with the stroke scales."""

from dataclasses import dataclass

import numpy as np

from ingest.schema.columns import Columns, get_column
from models.inference.probability import Float64Array
from models.scales.definitions import SCALES, ScaleRange
from models.scales.examination import BoundedExamination
from models.triage.protocol import ScaleRule, configure_scales
from training.arrays import BoolArray
from training.metrics.bootstrap import ConfidenceInterval
from training.metrics.classification import compute_rates
from training.metrics.discrimination import WeightedAuc
from training.metrics.performance import BinaryPredictions
from training.report.document import (
    Caution,
    ReportBlock,
    ReportSection,
    ReportTable,
    ReportTopic,
    format_p_value,
)
from training.report.performance import plot_roc_curves
from training.report.plots import PlotSeries

REFERENCE_SCALE = "madrid_direct_modified"
PLOTTED_SCALES = ("madrid_direct", "race")
# Assumptions. Decided rows are the clearest cases, so a scale is judged only if few are left out.
MIN_DECIDED_FRACTION = 0.8
MIN_DECIDED_FRACTION_WITH_ABSENT_ITEM = 0.95


@dataclass(frozen=True)
class ScaleComparisonMetrics:
    """Metrics of the model and one scale on the `patients` rows where both give a result."""

    patients: int
    scale_auc: ConfidenceInterval
    model_auc: ConfidenceInterval
    auc_gain: ConfidenceInterval
    p_value: float
    scale: dict[str, float]
    model: dict[str, float]
    second_transfers_avoided_per_100: ConfidenceInterval
    extra_centre_load_per_100: ConfidenceInterval


def score_routing_scales(
    columns: Columns, mask: BoolArray, rule: ScaleRule | None = None
) -> dict[str, ScaleRange]:
    """Return each scale that has a cut-off, scored for the rows of `columns` in `mask`.

    `rule` applies a protocol's scoring options and cut-off.
    """
    examination = BoundedExamination(columns)
    scores = {
        name: scale.score_examination(examination)
        for name, scale in (configure_scales(rule) if rule else SCALES).items()
        if scale.cut_off is not None
    }
    return {
        name: ScaleRange(score.low[mask], score.high[mask], score.cut_off)
        for name, score in scores.items()
    }


def find_uncomputable_scales(
    lvo: BinaryPredictions, scales: dict[str, ScaleRange], columns: Columns
) -> dict[str, str]:
    """Return the reason for each scale that the table cannot decide for enough patients.

    `scales` are scored for the rows of `lvo`; `columns` holds all the table's rows.
    """
    reasons = {}
    for name, scale in scales.items():
        is_decided = ~np.isnan(scale.verdict)
        absent = [item for item in SCALES[name].items if np.isnan(get_column(columns, item)).all()]
        required = MIN_DECIDED_FRACTION_WITH_ABSENT_ITEM if absent else MIN_DECIDED_FRACTION
        is_one_sided = not is_decided.all() and len(np.unique(scale.verdict[is_decided])) < 2
        if min(is_decided[lvo.y_true].mean(), is_decided[~lvo.y_true].mean()) < required:
            reason = f"It is decided for under {required:.0%} of the rows with LVO, or without."
        elif is_one_sided:
            reason = "It is decided only for rows on one side of its cut-off."
        elif not lvo.select_rows(is_decided).is_measurable:
            reason = "It is decided for too few patients."
        else:
            continue
        reasons[name] = f"{reason} No row gives {', '.join(absent)}." if absent else reason
    return reasons


def compare_scales(
    lvo: BinaryPredictions, scales: dict[str, ScaleRange]
) -> dict[str, ScaleComparisonMetrics]:
    """Return a comparison for each of `scales`, which must all be computable."""
    decided = {name: ~np.isnan(scale.verdict) for name, scale in scales.items()}
    return {
        name: _compare_with_scale(lvo.select_rows(rows), scales[name], rows)
        for name, rows in decided.items()
    }


def _compare_with_scale(
    lvo: BinaryPredictions, scale: ScaleRange, rows: BoolArray
) -> ScaleComparisonMetrics:
    by_scale, by_model = scale.verdict[rows] == 1, lvo.probabilities >= lvo.threshold
    scale_auc = WeightedAuc(lvo.y_true, (scale.low + scale.high)[rows] / 2)
    gain, p_value = lvo.bootstrap.compare_statistics(
        WeightedAuc(lvo.y_true, lvo.probabilities), scale_auc
    )
    extra_referrals = by_model.astype(float) - by_scale
    effects = 100 * np.column_stack([extra_referrals * lvo.y_true, extra_referrals])
    avoided, extra = lvo.bootstrap.compute_intervals(
        lambda weights: weights @ effects / weights.sum(axis=1, keepdims=True)
    )
    return ScaleComparisonMetrics(
        patients=len(lvo.y_true),
        scale_auc=lvo.bootstrap.compute_interval(scale_auc),
        model_auc=lvo.compute_auc(),
        auc_gain=gain,
        p_value=p_value,
        scale=compute_rates(lvo.y_true, by_scale),
        model=compute_rates(lvo.y_true, by_model),
        second_transfers_avoided_per_100=avoided,
        extra_centre_load_per_100=extra,
    )


def to_decision_rules(scales: dict[str, ScaleRange]) -> dict[str, Float64Array]:
    """Return the 0 or 1 verdicts of `PLOTTED_SCALES` by label; NaN is undecided."""
    return {SCALES[name].label: scales[name].verdict for name in PLOTTED_SCALES if name in scales}


def build_scales_section(
    lvo: BinaryPredictions,
    comparisons: dict[str, ScaleComparisonMetrics],
    uncomputable: dict[str, str],
) -> ReportSection:
    """Return the section on AUC differences and on routing by the model instead of a scale."""
    title = "Beside the scales"
    rows = [[str(SCALES[name].label), reason] for name, reason in uncomputable.items()]
    omitted: list[ReportBlock] = (
        [ReportTable(["Scale", "Why"], rows, "Not computable")] if rows else []
    )
    if not comparisons:
        caution = Caution(
            "No scale is computable from this table, so the model is compared with none."
        )
        return ReportSection(ReportTopic.PERFORMANCE, title, [caution, *omitted])
    labelled = {str(SCALES[name].label): comparison for name, comparison in comparisons.items()}
    ranking = [
        [
            name,
            comparison.patients,
            comparison.scale_auc,
            comparison.model_auc,
            comparison.auc_gain,
            format_p_value(comparison.p_value),
        ]
        for name, comparison in labelled.items()
    ]
    points = [
        _to_operating_point(name, comparisons)
        for name in (*PLOTTED_SCALES, "lams", "c_stat")
        if name in comparisons
    ]
    blocks = (
        "Each row uses the patients for whom that scale is decided and the model answers. A scale "
        "with open items is ranked by the middle of its range.",
        ReportTable(["Scale", "Rows", "Its AUC", "Model's AUC", "Difference", "p"], ranking),
        *omitted,
        f"Suppose that everyone called positive (by the model, from {lvo.threshold:.2f}) went to a "
        "thrombectomy centre and every missed LVO needed a second transfer. Per 100 patients, "
        "following the model instead of the scale gives the changes below; a negative number of "
        "transfers avoided means that the scale does better.",
        _build_consequences_table(labelled),
        plot_roc_curves({"Model": lvo}, points),
    )
    return ReportSection(ReportTopic.PERFORMANCE, title, blocks)


def _to_operating_point(name: str, comparisons: dict[str, ScaleComparisonMetrics]) -> PlotSeries:
    rates = comparisons[name].scale
    return PlotSeries(
        SCALES[name].label, [1 - rates["specificity"]], [rates["sensitivity"]], has_markers=True
    )


def _build_consequences_table(labelled: dict[str, ScaleComparisonMetrics]) -> ReportTable:
    header = ["Scale", "Sensitivity: scale, model", "Specificity: scale, model"]
    rows = [
        [
            name,
            *(
                f"{comparison.scale[rate]:.2f}, {comparison.model[rate]:.2f}"
                for rate in ("sensitivity", "specificity")
            ),
            *map(
                format_per_100,
                (comparison.second_transfers_avoided_per_100, comparison.extra_centre_load_per_100),
            ),
        ]
        for name, comparison in labelled.items()
    ]
    return ReportTable(
        [*header, "Second transfers avoided", "Extra thrombectomy-centre load"], rows
    )


def format_per_100(change: ConfidenceInterval) -> str:
    """Return a signed `change` per 100 patients, with its interval."""
    return f"{change.value:+z.1f} ({change.low:+z.1f}\u00a0to\u00a0{change.high:+z.1f})"
