"""The steps of `ictus-train triage`: split the table, develop the cascade, and test it."""

import dataclasses
from typing import Any

import numpy as np
from msgspec.structs import replace

from ingest.tables.table import Table
from models.manifest import Manifest
from models.triage.protocol import TriageProtocol
from training.arrays import BoolArray
from training.artifacts import (
    MODEL_FILE,
    BundleContents,
    TrainingOutputs,
    summarize_performance,
    to_json_value,
)
from training.data.dataset import Dataset
from training.data.exclusions import group_by_reason
from training.estimators.cascade.classifier import CascadeClassifier
from training.estimators.cascade.inputs import add_derived_inputs
from training.estimators.cascade.targets import build_stage_targets
from training.export.writer import build_bundle
from training.jobs import JobRunner
from training.metrics.bootstrap import Bootstrap
from training.metrics.performance import to_metrics
from training.model_selection.splits import make_holdout_split
from training.options import TrainingOptions, get_evidence
from training.provenance import add_row_fingerprints
from training.report.document import Caution, Report, ReportSection, ReportTopic
from training.report.performance import list_cautions
from training.report.specification import build_specification_section
from training.tasks.external_validation.bundle_evaluation import (
    BundleEvaluation,
    build_participant_sections,
    evaluate_bundle,
)
from training.tasks.triage import report as sections
from training.tasks.triage.baseline_comparison import (
    compare_with_baselines,
    compute_search_gain,
    evaluate_challengers,
)
from training.tasks.triage.development import CascadeDevelopment, develop_cascade
from training.tasks.triage.loading import load_triage_dataset
from training.tasks.triage.manifest import (
    build_manifest_fields,
    list_leakage_warnings,
    list_untrained_warnings,
)
from training.tasks.triage.recipes import TriageRecipe
from training.tasks.triage.revision import export_revised_cascade, fit_cascade_layer


@dataclasses.dataclass(frozen=True)
class _TriageRun:
    """A developed cascade, the whole dataset, and the rows that were held out for the test."""

    dataset: Dataset
    is_test: BoolArray
    development: CascadeDevelopment
    recipe: TriageRecipe
    options: TrainingOptions


def train_triage(
    table: Table,
    recipe: TriageRecipe,
    options: TrainingOptions,
    runner: JobRunner,
    protocol: TriageProtocol,
) -> TrainingOutputs:
    """Return the cascade that `recipe` develops on `table`, with its held-out test results.

    After the test, it is refitted on all patients. `protocol` gives the scale to compare with.
    """
    dataset, evidence = load_triage_dataset(table, recipe.test_fraction), get_evidence(table)
    dataset.log_excluded_rows(table)
    dataset.log_exclusions()
    train_indices, test_indices = make_holdout_split(
        dataset.y, dataset.groups, recipe.test_fraction, options.seed
    )
    train, test = dataset.take(train_indices), dataset.take(test_indices)
    development = develop_cascade(train, recipe, options, runner)
    fields = build_manifest_fields(
        development,
        recipe,
        options,
        evidence=evidence,
        train_count=train.patient_count,
        test_count=test.patient_count,
    )
    tested = _export_model(development.cascade, train, recipe, fields)
    bundle = build_bundle(tested.manifest, tested.graphs)
    evaluation = evaluate_bundle(bundle, test, options, "On the test patients")
    is_test = np.isin(np.arange(len(dataset)), test_indices)
    run = _TriageRun(dataset, is_test, development, recipe, options)
    bootstrap = Bootstrap(len(test), test.patients, options.resample_count, options.seed)
    _add_search_results(evaluation, run, test, bootstrap, runner)
    evaluation.add_metrics(
        "differences",
        *compare_with_baselines(bundle, development, train, test, bootstrap, protocol),
    )
    cascade = CascadeClassifier(development.cascade.settings, options.seed)
    cascade.fit(dataset.columns, dataset.y, groups=dataset.patients)
    final = _export_model(cascade, dataset, recipe, fields)
    manifest = add_row_fingerprints(_add_test_results(final.manifest, evaluation, test), table)
    return TrainingOutputs(
        report=_build_report(run, manifest, evaluation),
        metrics={
            **evaluation.metrics,
            "patients": {"training": train.patient_count, "test": test.patient_count},
            "left_out": group_by_reason(dataset.excluded_columns),
            "support": manifest.support,
        },
        bundles={MODEL_FILE: BundleContents(manifest, final.graphs)},
        summary=summarize_performance(evaluation.results, evidence, test.patients),
        warnings=[
            *list_cautions(evaluation.results),
            *evaluation.warnings,
            *list_untrained_warnings(development),
            *list_leakage_warnings(development),
        ],
    )


def _export_model(
    cascade: CascadeClassifier, dataset: Dataset, recipe: TriageRecipe, fields: dict[str, Any]
) -> BundleContents:
    """Return the bundle of `cascade`, which was fitted on `dataset`, with the manifest `fields`."""
    layer = fit_cascade_layer(cascade, dataset) if recipe.has_revision_layer else None
    support = dataset.count_support()
    return export_revised_cascade(cascade, layer, dataset, support=support, **fields)


def _add_search_results(
    evaluation: BundleEvaluation,
    run: _TriageRun,
    test: Dataset,
    bootstrap: Bootstrap,
    runner: JobRunner,
) -> None:
    """Add the metrics and sections on inputs, fronts, challengers, the prior and the gain."""
    development, inputs = run.development, run.development.cascade.stage_inputs_
    # The test rows alone may have too few events for `build_stage_targets` to keep a stage.
    test_targets = {
        stage: (mask[run.is_test], target[run.is_test])
        for stage, (mask, target) in build_stage_targets(run.dataset.y).items()
    }
    challengers = evaluate_challengers(development, test, test_targets, bootstrap, runner)
    stage_sections = [
        sections.build_stage_section(task, inputs[task.stage], challengers[task.stage])
        for task in (result.task for result in development.stage_results)
    ]
    gains = compute_search_gain(development, test, evaluation.results)
    search_section = sections.build_search_section(development, run.recipe)
    prior_section = sections.build_prior_section(development, run.recipe)
    evaluation.add_metrics("inputs", inputs)
    evaluation.add_metrics("pareto_fronts", _serialize_fronts(development), search_section)
    evaluation.add_metrics("challengers", challengers, *stage_sections)
    evaluation.add_metrics("prior", development.prior, prior_section)
    evaluation.add_metrics("gain_from_search", gains, sections.build_gain_section(gains))


def _serialize_fronts(development: CascadeDevelopment) -> dict[str, list[dict[str, object]]]:
    """Return the points of every Pareto front by stage, for metrics.json."""
    return {
        result.task.stage: [
            {
                "percent_known": search.threshold.percent,
                "complete_cases": not search.threshold.row_mask.all(),
                "inputs": result.task.get_feature_names(
                    search.to_stage_indices(subset.feature_indices)
                ),
                result.task.objective: subset.score,
            }
            for search in result.subset_searches
            for subset in search.front.subsets
        ]
        for result in development.stage_results
    }


def _add_test_results(manifest: Manifest, evaluation: BundleEvaluation, test: Dataset) -> Manifest:
    """Return `manifest` with the test's metrics, and its cautions appended to the limits."""
    method = f"{test.patient_count:,} held-out patients, before the refit on everyone"
    cautions = (*list_cautions(evaluation.results), *evaluation.unmeasured)
    return replace(
        manifest,
        metrics=to_json_value({**to_metrics(evaluation.results), "method": method}),
        limits=(*manifest.limits, *(f"In the test: {caution}" for caution in cautions)),
    )


def _build_report(run: _TriageRun, manifest: Manifest, evaluation: BundleEvaluation) -> Report:
    title = f"Retraining: {manifest.name} {manifest.version}"
    report = Report(title, manifest.evidence, manifest.population)
    is_analysed = ~run.is_test
    is_analysed[run.is_test] = evaluation.is_answered
    dataset = dataclasses.replace(run.dataset, columns=add_derived_inputs(run.dataset.columns))
    dataset, is_test = dataset.exclude_unanswered_rows(is_analysed), run.is_test[is_analysed]
    samples = {"Training": ~is_test, "Test": is_test}
    feature_names = list(run.development.feature_names)
    untrained = list(map(Caution, list_untrained_warnings(run.development)))
    leakage = list(map(Caution, list_leakage_warnings(run.development)))
    report.add_sections(
        sections.build_methods_section(run.recipe, run.options, dataset.excluded_columns),
        *build_participant_sections(dataset, samples, feature_names, triage=True),
        *evaluation.sections,
        sections.build_support_section(manifest),
        build_specification_section(manifest),
        ReportSection(ReportTopic.SUMMARY, "Not trained", untrained),
        ReportSection(ReportTopic.SUMMARY, "Leakage?", leakage),
        ReportSection(ReportTopic.LIMITATIONS, "As the bundle states them", manifest.limits),
    )
    return report
