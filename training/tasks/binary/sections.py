"""The binary report's sections on predictor selection, learners, time points and uncertainty."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from training.metrics.paired_test import PairedTestResult, run_paired_test
from training.metrics.uncertainty import ENTROPY_THRESHOLDS, UncertaintyMetrics
from training.report.document import (
    ReportBlock,
    ReportSection,
    ReportTable,
    ReportTopic,
    format_cell,
    format_p_value,
)
from training.report.plots import PlotSeries, plot_bars, plot_lines
from training.tasks.binary.bundle import select_exported_results
from training.tasks.binary.candidates import LEARNER_TITLES, SELECTION_TITLES, format_candidate
from training.tasks.binary.comparison import BinaryCandidateMetrics, TimePointResult

_MAX_PLOTTED_WEIGHTS = 15
_TEST_HEADER = ["AUC gain", "p (paired t)", "p (corrected)"]
_ERROR_METRIC_TITLES = {
    "wrong_when_certain": "Share wrong, when certain",
    "wrong_when_uncertain": "Share wrong, when uncertain",
    "mean_when_right": "Mean uncertainty, when right",
    "mean_when_wrong": "Mean uncertainty, when wrong",
    "entropy_finds_errors": "AUC of the uncertainty for being wrong",
    "dropout_finds_errors": "AUC of the dropout spread for being wrong",
}


def build_selection_section(result: TimePointResult) -> ReportSection:
    """Show what each method selects from all rows. Each fold made its own selection."""
    ranking, get_names = result.model.classifier.ranking_, result.task.dataset.get_predictor_names
    top = ranking.chi_square_order[:_MAX_PLOTTED_WEIGHTS]
    weights = dict(zip(get_names(top), ranking.chi_square_weights[top].tolist(), strict=True))
    blocks: list[ReportBlock] = [
        plot_bars(weights, "Chi-square, as a share of the largest", "Chi-square ranking.")
    ]
    series = [
        PlotSeries(
            LEARNER_TITLES[tuned.candidate.learner],
            np.arange(len(tuned.trial_scores)) + 1,
            tuned.trial_scores,
            has_markers=True,
        )
        for tuned in result.inner_result.tuning
        if tuned.candidate.selection == "forward" and tuned.candidate.smote
    ]
    if series:
        caption = "Forward selection with SMOTE. Each line ends at its first optimum."
        blocks.append(
            plot_lines(series, "Top-ranked predictors", "AUC in the inner folds", caption)
        )
    blocks.append(f"MRMR picks, in order: {', '.join(get_names(ranking.mrmr_order))}.")
    return ReportSection(ReportTopic.DEVELOPMENT, f"Selection: {result.name}", blocks)


def build_comparison_section(result: TimePointResult) -> ReportSection:
    """List the candidates by descending outer-fold AUC, and test each against the first."""
    best, *others = ranked = sorted(result.candidate_metrics, key=lambda row: -row.auc.value)
    header = ["Learner", "Predictors", "SMOTE", "AUC", "F1", "Accuracy", "Balanced", "Folds chosen"]
    blocks: list[ReportBlock] = [
        f"Fitted on all patients: {result.title}, reading "
        f"{', '.join(result.predictor_names)}. The first is the simplest learner within one "
        f"standard error ({result.inner_result.standard_error:.3f}) of the best in the inner "
        "folds. F1 and accuracy are at each learner's own boundary, before calibration. Top n is "
        "the median size of forward selection's first optimum.",
        ReportTable(header, [_build_candidate_row(row) for row in ranked]),
    ]
    if others:
        rows = [
            [
                format_candidate(row.candidate),
                *_format_test(run_paired_test(row.fold_aucs, best.fold_aucs)),
            ]
            for row in others
        ]
        caption = f"Paired tests against {format_candidate(best.candidate)}"
        blocks.append(ReportTable(["Candidate", *_TEST_HEADER], rows, caption, collapsed=True))
    return ReportSection(ReportTopic.DEVELOPMENT, f"Learners compared: {result.name}", blocks)


def _build_candidate_row(metrics: BinaryCandidateMetrics) -> list[object]:
    candidate, count = metrics.candidate, metrics.forward_count
    return [
        LEARNER_TITLES[candidate.learner],
        f"top {count:g}" if count else SELECTION_TITLES[candidate.selection],
        candidate.smote,
        metrics.auc,
        metrics.f1,
        metrics.accuracy,
        metrics.balanced_accuracy,
        str(metrics.times_chosen),
    ]


def build_time_points_section(results: Sequence[TimePointResult]) -> ReportSection:
    """Summarise the model of each time point in `results`, and whether the bundle holds it."""
    if len(results) == 1:
        title = format_candidate(results[0].candidate)
        return ReportSection(ReportTopic.SUMMARY, "The model", [f"{title}."])
    exported_names = [result.name for result in select_exported_results(results)]
    rows = [
        [
            result.name,
            str(len(result.task.dataset.predictors)),
            format_candidate(result.candidate),
            result.performance.auc,
            *_format_test(test),
            result.name in exported_names,
        ]
        for result, test in zip(results, compare_time_points(results), strict=True)
    ]
    header = ["Time point", "Known", "Model", "AUC", *_TEST_HEADER, "In the bundle"]
    text = (
        "Each model sees only what was known by its time point, and is tested against the one "
        "before. A later model that selects nothing new is not bundled."
    )
    return ReportSection(ReportTopic.SUMMARY, "Time points", [text, ReportTable(header, rows)])


def compare_time_points(results: Sequence[TimePointResult]) -> list[PairedTestResult | None]:
    """Return the paired test of each of `results` against the previous; None for the first."""
    tests = (
        run_paired_test(later.fold_aucs, prior.fold_aucs) for prior, later in pairwise(results)
    )
    return [None, *tests]


def build_uncertainty_section(result: TimePointResult, threshold: float) -> ReportSection:
    """Show how errors vary with entropy. `threshold` is the bundle's limit, in nats."""
    by_model = result.uncertainty
    text = (
        "Uncertainty is the entropy of the predicted probability (for the graph network, of the "
        f"mean of 100 dropout passes), from 0 to 0.69. Above {threshold:g} the tablet calls a "
        "prediction uncertain. With two classes it depends only on how far the probability is "
        "from a half, so any calibrated model is more often wrong where it is high. For a rare "
        "outcome the accepted patients are all at low risk, and the AUC among them falls."
    )
    error_rows = [
        [title, *(getattr(metrics, key) for metrics in by_model.values())]
        for key, title in _ERROR_METRIC_TITLES.items()
    ]
    blocks: list[ReportBlock] = [
        text,
        ReportTable(["Measure", *by_model], error_rows),
        _plot_by_threshold(by_model, "auc", "AUC among accepted"),
        _plot_by_threshold(by_model, "share", "Share accepted"),
    ]
    for name, metrics in by_model.items():
        rows = [
            [f"{row.threshold:g}", row.share, row.auc, row.accuracy] for row in metrics.by_threshold
        ]
        blocks.append(ReportTable(["Threshold", "Share accepted", "AUC", "Accuracy"], rows, name))
    return ReportSection(ReportTopic.PERFORMANCE, f"Uncertainty: {result.name}", blocks)


def _plot_by_threshold(
    by_model: Mapping[str, UncertaintyMetrics], key: str, title: str
) -> ReportBlock:
    series = [
        PlotSeries(
            name,
            ENTROPY_THRESHOLDS,
            [getattr(row, key) for row in metrics.by_threshold],
            has_markers=True,
        )
        for name, metrics in by_model.items()
    ]
    return plot_lines(series, "Uncertainty threshold", title, f"{title}, by threshold.")


def _format_test(test: PairedTestResult | None) -> list[str]:
    if test is None:
        return ["", "", ""]
    p_values = map(format_p_value, (test.p_value, test.corrected_p_value))
    return [format_cell(test.difference), *p_values]
