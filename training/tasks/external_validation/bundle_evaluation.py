"""Evaluation of a bundle on held-out patients: the metrics and their report sections."""

from dataclasses import dataclass, field, replace

import numpy as np

from models.bundle import Bundle
from models.inference.prediction import NO_VARIANT, Prediction
from models.triage.examination_check import check_examination_use
from training.arrays import BoolArray
from training.data.dataset import Dataset
from training.estimators.cascade.targets import build_stage_targets
from training.metrics.bootstrap import Bootstrap
from training.metrics.classification import compute_rates
from training.metrics.fairness import compare_sex_and_age_groups
from training.metrics.performance import (
    BinaryPerformance,
    BinaryPredictions,
    measure_performance,
    to_metrics,
)
from training.metrics.univariate import run_univariate_tests
from training.options import TrainingOptions
from training.report import importance, performance
from training.report.document import (
    Caution,
    ReportSection,
    ReportTable,
    ReportTopic,
    format_percentage,
)
from training.report.participants import (
    build_missingness_section,
    build_univariate_section,
)
from training.report.study import build_study_sections
from training.tasks.external_validation import cascade_stages, scale_comparison
from training.tasks.external_validation.class_predictions import (
    select_primary_class,
    split_predictions_by_class,
)
from training.tasks.external_validation.strata import assess_sample_size
from training.tasks.ordinal.evaluation import evaluate_ordinal_predictions


@dataclass
class BundleEvaluation:
    """The result of `evaluate_bundle`. `metrics` is written to metrics.json unchanged."""

    prediction: Prediction
    results: dict[str, BinaryPerformance]
    unmeasured: list[str]
    metrics: dict[str, object]
    target: str = ""
    """The key in `results` that decisions, fairness and importance refer to."""
    sections: list[ReportSection] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Findings that head the report, and that the command prints on standard error."""

    @property
    def is_answered(self) -> BoolArray:
        """The rows for which the model gave probabilities."""
        return np.asarray(~np.isnan(self.prediction.probabilities[:, 0]))

    def add_warning(self, title: str, text: str) -> None:
        """Record `text` as a warning, with a summary section called `title`."""
        self.warnings.append(text)
        self.sections.append(ReportSection(ReportTopic.SUMMARY, title, [Caution(text)]))

    def add_metrics(self, key: str, values: object, *sections: ReportSection) -> None:
        """Record `values` under `key` in the metrics, and the `sections` that present them."""
        self.metrics[key] = values
        self.sections.extend(sections)


def evaluate_bundle(
    bundle: Bundle, dataset: Dataset, options: TrainingOptions, title: str
) -> BundleEvaluation:
    """Return the evaluation of `bundle` on `dataset`, with a summary section called `title`.

    Predictions come from the ONNX graphs, so the metrics are those of the shipped file. `options`
    supplies the seed and the effort.
    """
    manifest, prediction = bundle.manifest, bundle.predict_validated(dataset.columns)
    bootstrap = Bootstrap(len(dataset), dataset.patients, options.resample_count, options.seed)
    predictions_by_name = split_predictions_by_class(
        manifest, dataset, prediction.probabilities, bootstrap
    )
    results = measure_performance(predictions_by_name)
    aucs = {
        name: results[name].auc if name in results else predictions.compute_auc()
        for name, predictions in predictions_by_name.items()
    }
    unmeasured = ", ".join(name for name in predictions_by_name if name not in results)
    cautions = [f"Not measured, for want of labelled patients: {unmeasured}."] if unmeasured else []
    evaluation = BundleEvaluation(
        prediction, results, cautions, to_metrics(results) | {"auc": aucs}
    )
    evaluation.sections += [
        replace(performance.build_summary_section(results), title=title),
        ReportSection(ReportTopic.SUMMARY, "Not measured", list(map(Caution, cautions))),
        performance.build_performance_section(results),
    ]
    if manifest.task == "triage":
        _add_triage_warnings(evaluation, bundle)
    if results:
        _add_primary_class(evaluation, bundle, dataset, bootstrap, options)
    return evaluation


def _add_triage_warnings(evaluation: BundleEvaluation, bundle: Bundle) -> None:
    """Record whether the bundle ignores the examination, and for how many rows it withholds."""
    examination_warning = check_examination_use(bundle)
    evaluation.add_metrics("ignores_examination", examination_warning is not None)
    if examination_warning:
        evaluation.add_warning("The examination is ignored", str(examination_warning))
    withheld_count = int(evaluation.prediction.withheld.sum())
    evaluation.add_metrics("withheld_rows", withheld_count)
    if withheld_count:
        percentage = format_percentage(withheld_count, len(evaluation.prediction.withheld))
        evaluation.add_warning(
            "Withheld probabilities",
            f"The model withholds its probabilities for {percentage} of the rows, such as "
            "those with a presentation that too few training patients had. They are in none of "
            "the model's figures, nor in the comparison with the scales.",
        )


def _add_primary_class(
    evaluation: BundleEvaluation,
    bundle: Bundle,
    dataset: Dataset,
    bootstrap: Bootstrap,
    options: TrainingOptions,
) -> None:
    manifest, prediction, results = bundle.manifest, evaluation.prediction, evaluation.results
    target = select_primary_class(manifest)
    if target not in results:
        target = next(iter(results))
    predictions = results[target].predictions
    if manifest.task == "triage" and target == "lvo":
        _add_scale_comparison(evaluation, dataset, predictions)
    else:
        evaluation.sections.append(performance.build_decision_section({target: predictions}))
    if manifest.task == "triage":
        _add_stages(evaluation, dataset, bootstrap)
    elif manifest.task == "ordinal":
        ordinal_results = evaluate_ordinal_predictions(
            manifest, dataset.y, prediction.probabilities, bootstrap
        )
        evaluation.add_metrics("ordinal", *ordinal_results)
    evaluation.target = target
    evaluation.add_metrics("sample_size", *assess_sample_size(predictions, target))
    evaluation.sections.append(_build_uncertainty_section(prediction, predictions, target))
    fairness = compare_sex_and_age_groups(predictions, dataset.characteristics)
    evaluation.add_metrics(
        "fairness",
        fairness,
        performance.build_fairness_section(target, predictions.threshold, fairness),
    )
    sample_size = importance.SAMPLE_SIZE_BY_EFFORT[options.effort]
    shap = importance.compute_shapley_importance(
        bundle, dataset.columns, target, sample_size, options.seed
    )
    evaluation.add_metrics("shap", shap, importance.build_importance_section(shap, target))


def build_participant_sections(
    dataset: Dataset, samples: dict[str, BoolArray], names: list[str], triage: bool
) -> list[ReportSection]:
    """Return the flow, characteristics, missingness and univariate test sections of `dataset`.

    `samples` holds a row mask for each sample, and `names` the columns to describe. If `triage`,
    the tests are against the cascade's stage targets instead of the label.
    """
    columns = {name: dataset.columns[name] for name in names if name in dataset.columns}
    # The tests assume independent rows, so each patient counts once.
    is_first_visit = np.isin(
        np.arange(len(dataset)), np.unique(dataset.patients, return_index=True)[1]
    )
    tested_targets = {"the label": (is_first_visit, dataset.y)}
    if triage:
        targets = build_stage_targets(dataset.y)
        titles = {"hemorrhage": "hemorrhage among strokes", "lvo": "LVO among ischemic strokes"}
        tested_targets = {title: targets[name] for name, title in titles.items() if name in targets}
    sections = [
        *build_study_sections(dataset, samples),
        build_missingness_section(columns),
    ]
    for title, (mask, labels) in tested_targets.items():
        tested_columns = {name: values[mask & is_first_visit] for name, values in columns.items()}
        sections.append(
            build_univariate_section(
                title, run_univariate_tests(tested_columns, labels[mask & is_first_visit])
            )
        )
    return sections


def _add_scale_comparison(
    evaluation: BundleEvaluation, dataset: Dataset, lvo: BinaryPredictions
) -> None:
    scored = scale_comparison.score_routing_scales(dataset.columns, lvo.row_mask)
    uncomputable = scale_comparison.find_uncomputable_scales(lvo, scored, dataset.columns)
    scored = {name: scale for name, scale in scored.items() if name not in uncomputable}
    comparisons = scale_comparison.compare_scales(lvo, scored)
    curves = performance.build_decision_section(
        {"lvo": lvo}, {"lvo": scale_comparison.to_decision_rules(scored)}
    )
    evaluation.add_metrics(
        "scales",
        comparisons,
        curves,
        scale_comparison.build_scales_section(lvo, comparisons, uncomputable),
    )
    evaluation.add_metrics("scales_not_computable", uncomputable)
    populations = {}
    if scale_comparison.REFERENCE_SCALE in scored:
        populations = cascade_stages.evaluate_study_populations(
            evaluation.prediction.stages, dataset, lvo
        )
    evaluation.add_metrics(
        "populations", populations, cascade_stages.build_populations_section(populations)
    )


def _add_stages(evaluation: BundleEvaluation, dataset: Dataset, bootstrap: Bootstrap) -> None:
    predictions_by_name = cascade_stages.split_predictions_by_stage(
        evaluation.prediction.stages, dataset, bootstrap
    )
    metrics_by_stage = {
        name: cascade_stages.compute_stage_metrics(predictions)
        for name, predictions in predictions_by_name.items()
    }
    evaluation.add_metrics(
        "stages",
        metrics_by_stage,
        cascade_stages.build_stages_section(predictions_by_name, metrics_by_stage),
    )


def _build_uncertainty_section(
    prediction: Prediction, predictions: BinaryPredictions, target: str
) -> ReportSection:
    unanswered_count = int(((prediction.variant == NO_VARIANT) & ~prediction.withheld).sum())
    if unanswered_count:
        percentage = format_percentage(unanswered_count, len(prediction.variant))
        text = (
            f"The model had too little to go on for {percentage} of the rows. It gave them no "
            "answer, and they are in none of the figures."
        )
    else:
        text = "No row went unanswered for lack of inputs."
    is_uncertain = prediction.uncertain[predictions.row_mask]
    subgroups = {
        "Not flagged": predictions.select_rows(~is_uncertain),
        "Flagged uncertain": predictions.select_rows(is_uncertain),
    }
    rows = [
        [name, len(subgroup.y_true), subgroup.compute_auc(), _compute_error_rate(subgroup)]
        for name, subgroup in subgroups.items()
        if subgroup.is_measurable
    ]
    table = ReportTable(["Answer", "Rows", f"AUC, {target}", "Share of calls wrong"], rows)
    blocks = (text, table) if len(rows) == 2 else (text,)
    return ReportSection(ReportTopic.PERFORMANCE, "Withheld and uncertain answers", blocks)


def _compute_error_rate(predictions: BinaryPredictions) -> float:
    y_pred = predictions.probabilities >= predictions.threshold
    return 1 - compute_rates(predictions.y_true, y_pred)["accuracy"]
