"""Report sections on the held-out performance of any set of binary predictions."""

from collections.abc import Mapping, Sequence

import numpy as np

from models.inference.probability import Float64Array
from training.arrays import MIN_CELL_COUNT
from training.metrics.calibration import compute_calibration_curve
from training.metrics.decision_curve import DECISION_THRESHOLDS, compute_net_benefit
from training.metrics.discrimination import compute_roc_curve
from training.metrics.fairness import FairnessMetrics
from training.metrics.performance import BinaryPerformance, BinaryPredictions
from training.report.document import (
    Caution,
    Plot,
    ReportBlock,
    ReportSection,
    ReportTable,
    ReportTopic,
    format_cell,
)
from training.report.plots import DIAGONAL, PlotSeries, plot_lines
from training.report.small_counts import CountRange, hide_small_counts

# The usual minimum for validating a prediction model, of events and of non-events.
_MIN_VALIDATION_EVENTS = 100
# With enough patients every model is measurably miscalibrated; a larger deviation gets a caution.
_CALIBRATION_TOLERANCE = 0.1
_SUBGROUP_TITLES = {
    "observed": "Observed",
    "observed_over_expected": "Observed / expected",
    "selection_rate": "Called",
    "true_positive_rate": "True pos. rate",
    "false_positive_rate": "False pos. rate",
}
RATE_TITLES = {
    "sensitivity": "Sensitivity (recall)",
    "specificity": "Specificity",
    "ppv": "PPV (precision)",
    "npv": "NPV",
    "accuracy": "Calls correct",
    "f1": "F1",
}


def build_summary_section(results: Mapping[str, BinaryPerformance]) -> ReportSection:
    """Return the summary table of `results`, followed by their cautions."""
    rows = [
        [
            name,
            len(result.predictions.y_true),
            event_count,
            result.auc,
            result.calibration["slope"],
            result.calibration["observed_over_expected"],
        ]
        for (name, result), event_count in zip(results.items(), _count_events(results), strict=True)
    ]
    header = ["Outcome", "Rows", "With it", "AUC", "Calibration slope", "Observed / expected"]
    blocks: list[ReportBlock] = [ReportTable(header, rows), *map(Caution, list_cautions(results))]
    return ReportSection(ReportTopic.SUMMARY, "On patients the model was not fitted on", blocks)


def _count_events(results: Mapping[str, BinaryPerformance]) -> list[CountRange]:
    """Return each result's event count, without revealing that of an unmeasured class."""
    labels = [result.predictions.y_true for result in results.values()]
    counts = [int(y_true.sum()) for y_true in labels]
    unmeasured_count = max(map(len, labels), default=0) - sum(counts)
    return hide_small_counts([*counts, max(unmeasured_count, 0)])[:-1]


def list_cautions(results: Mapping[str, BinaryPerformance]) -> list[str]:
    """Return one sentence for each problem in `results`, naming the affected outcomes."""
    names_by_finding: dict[str, list[str]] = {}
    for name, result in results.items():
        slope, ratio = result.calibration["slope"], result.calibration["observed_over_expected"]
        y_true = result.predictions.y_true
        checks = {
            "Not shown to be better than chance": not result.auc.low > 0.5,
            "Overconfident (calibration slope under 1)": _is_materially_below_one(
                slope.value, slope.high
            ),
            "Underconfident (calibration slope over 1)": (
                slope.value > 1 + _CALIBRATION_TOLERANCE and slope.low > 1
            ),
            "Predicted too often": _is_materially_below_one(ratio.value, ratio.high),
            "Predicted too seldom": ratio.value > 1 + _CALIBRATION_TOLERANCE and ratio.low > 1,
            f"Imprecise, with under {_MIN_VALIDATION_EVENTS} patients on one side": (
                min(y_true.sum(), (~y_true).sum()) < _MIN_VALIDATION_EVENTS
            ),
        }
        for finding in filter(checks.get, checks):
            names_by_finding.setdefault(finding, []).append(name)
    return [f"{finding}: {', '.join(names)}." for finding, names in names_by_finding.items()]


def _is_materially_below_one(value: float, high: float) -> bool:
    return value < 1 - _CALIBRATION_TOLERANCE and high < 1


def build_performance_section(results: Mapping[str, BinaryPerformance]) -> ReportSection:
    """Return the ROC curves, calibration curves and metrics table of `results`."""
    predictions_by_name = {name: result.predictions for name, result in results.items()}
    performances = list(results.values())
    rows: list[Sequence[object]] = [
        ["AUC", *(result.auc for result in performances)],
        ["Brier score", *(result.calibration["brier"] for result in performances)],
        ["Calibration error (ICI)", *(result.calibration["ici"] for result in performances)],
        ["Called from probability", *(result.predictions.threshold for result in performances)],
        *(
            [title, *(result.rates[rate] for result in performances)]
            for rate, title in RATE_TITLES.items()
        ),
    ]
    blocks = (
        plot_roc_curves(predictions_by_name),
        plot_calibration_curves(predictions_by_name),
        ReportTable(["Measure", *results], rows),
    )
    return ReportSection(
        ReportTopic.PERFORMANCE, "Discrimination and calibration", blocks if results else ()
    )


def plot_roc_curves(
    predictions_by_name: Mapping[str, BinaryPredictions], points: Sequence[PlotSeries] = ()
) -> Plot:
    """Plot one ROC curve per entry; `points` are the operating points of binary rules."""
    curves = [
        PlotSeries(name, *compute_roc_curve(predictions.y_true, predictions.probabilities))
        for name, predictions in predictions_by_name.items()
    ]
    note = " Each mark is a rule at its own cut-off." if points else ""
    caption = f"ROC curves. The diagonal is chance.{note}"
    return plot_lines([DIAGONAL, *curves, *points], "1 - specificity", "Sensitivity", caption)


def plot_calibration_curves(predictions_by_name: Mapping[str, BinaryPredictions]) -> Plot:
    """Plot the observed event rate against the predicted probability, by quantile bin."""
    lines = [DIAGONAL]
    for name, predictions in predictions_by_name.items():
        bins = compute_calibration_curve(predictions.y_true, predictions.probabilities)
        table = np.array(
            [
                (item.predicted, item.observed.value, item.observed.low, item.observed.high)
                for item in bins
            ]
        )
        lines.append(
            PlotSeries(name, table[:, 0], table[:, 1], table[:, 2], table[:, 3], has_markers=True)
        )
    caption = "Calibration, by groups of patients with similar predictions. The diagonal is ideal."
    return plot_lines(lines, "Predicted probability", "Observed share", caption)


def build_decision_section(
    predictions_by_name: Mapping[str, BinaryPredictions],
    baselines: Mapping[str, Mapping[str, Float64Array]] | None = None,
) -> ReportSection:
    """Return decision curves; `baselines[name]` holds other rules' scores for the same rows.

    A row with a NaN score is in none of that plot's curves.
    """
    plots = [
        _plot_decision_curve(name, predictions, (baselines or {}).get(name, {}))
        for name, predictions in predictions_by_name.items()
    ]
    text = (
        "Net benefit is true positives per patient, less false positives weighted by the odds of "
        "the threshold. A model helps where its curve lies above acting on everyone and on no one."
    )
    return ReportSection(
        ReportTopic.PERFORMANCE, "Decision curves", (text, *plots) if plots else ()
    )


def _plot_decision_curve(
    name: str, predictions: BinaryPredictions, baselines: Mapping[str, Float64Array]
) -> Plot:
    # Counting an undecided scale as negative would favour the model.
    is_decided = ~np.isnan(sum(baselines.values(), predictions.probabilities))
    predictions = predictions.select_rows(is_decided)
    baselines = {rule: scores[is_decided] for rule, scores in baselines.items()}
    prevalence = float(predictions.y_true.mean())
    thresholds = DECISION_THRESHOLDS * min(1, 5 * prevalence)  # Lower for a rare outcome.
    rules = {
        "Model": predictions.probabilities,
        **baselines,
        "Everyone": np.ones(len(predictions.y_true)),
    }
    lines = [
        PlotSeries(
            rule,
            thresholds,
            compute_net_benefit(predictions.y_true, scores, thresholds),
            is_reference=rule == "Everyone",
        )
        for rule, scores in rules.items()
    ]
    lines.append(PlotSeries("", thresholds, 0 * thresholds, is_reference=True))
    limits = (-0.15 * prevalence, 1.05 * prevalence)
    note = " Rows that a plotted scale leaves undecided are in no curve." if baselines else ""
    caption = f"Acting on: {name}.{note}"
    return plot_lines(lines, "Threshold probability", "Net benefit", caption, limits)


def build_fairness_section(
    class_name: str, threshold: float, results: Mapping[str, FairnessMetrics]
) -> ReportSection:
    """Return one table per grouping in `results`, for `class_name` predicted from `threshold`."""
    header = ["Rows", "AUC", *_SUBGROUP_TITLES.values()]
    blocks: list[ReportBlock] = [
        f"Called positive from a probability of {threshold:.2f}. Groups that differ in how often "
        "the outcome occurs should differ in how often it is called; observed / expected "
        "other than 1 is the model's own error."
    ]
    for grouping, result in results.items():
        rows = [
            [name, group.patients, group.auc, *(group.intervals[key] for key in _SUBGROUP_TITLES)]
            if group
            else [name, "hidden", *[""] * (len(header) - 1)]
            for name, group in result.groups.items()
        ]
        caption = (
            f"By {grouping}: demographic parity difference "
            f"{format_cell(result.demographic_parity_difference)}, equalized odds difference "
            f"{format_cell(result.equalized_odds_difference)}"
        )
        blocks.append(ReportTable([grouping.capitalize(), *header], rows, caption))
    if not results:
        blocks = ["The table gives neither sex nor age, so fairness was not assessed."]
    elif not all(group for result in results.values() for group in result.groups.values()):
        blocks.append(
            f"A group needs {MIN_CELL_COUNT} patients with the outcome and {MIN_CELL_COUNT} "
            "without. Another is hidden with it if subtraction would reveal its counts."
        )
    return ReportSection(ReportTopic.PERFORMANCE, f"Fairness: {class_name}", blocks)
