"""The steps of `ictus-train update`: select a strategy, fit it, and judge the result."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from ingest.core.errors import InputError
from ingest.tables.table import Table
from models.bundle import Bundle
from models.inference.probability import Float64Array
from models.inference.support import PRESENTATION_LABELS
from models.inference.withholding import list_unsupported_presentations
from models.manifest import EvidenceLevel, LocalValidation, Manifest
from models.triage.examination_check import check_examination_use
from models.triage.protocol import TriageProtocol
from training.arrays import BoolArray
from training.artifacts import (
    MODEL_FILE,
    VALIDATED_MODEL_FILE,
    BundleContents,
    TrainingOutputs,
    summarize_performance,
    to_json_value,
)
from training.data.dataset import Dataset
from training.data.leakage import LEAKAGE_AUC, compute_univariate_auc
from training.export.writer import build_bundle
from training.jobs import JobRunner
from training.metrics.bootstrap import Bootstrap
from training.metrics.fairness import compare_sex_and_age_groups
from training.metrics.performance import BinaryPerformance, measure_performance, to_metrics
from training.options import TrainingOptions, get_evidence
from training.provenance import TrainingOverlap, detect_overlap, exclude_fitted_patients
from training.report import performance
from training.report.document import Report, ReportSection, ReportTopic, format_percentage
from training.report.specification import build_specification_section
from training.tasks.external_validation.bundle_evaluation import build_participant_sections
from training.tasks.external_validation.class_predictions import split_predictions_by_class
from training.tasks.external_validation.drift import build_drift_section, compute_input_shifts
from training.tasks.external_validation.local_validation import (
    build_local_validation,
    describe_local_validation,
    find_disqualification,
)
from training.tasks.external_validation.paired_comparison import CURRENT_MODEL_KEY, PairedComparison
from training.tasks.external_validation.strata import (
    Strata,
    assess_sample_size,
    build_strata_section,
    measure_strata,
    read_strata,
    take_strata,
)
from training.tasks.triage.loading import list_unread_findings
from training.tasks.update import external_splits
from training.tasks.update import report as sections
from training.tasks.update.bundle import build_updated_bundle, list_unchanged_parts
from training.tasks.update.coarse_table import refit_on_coarse_table
from training.tasks.update.loading import read_labelled_rows, select_updatable_rows
from training.tasks.update.selection import StrategySelection, select_strategy
from training.tasks.update.strategies import UpdateProblem
from training.tasks.update.verdict import decide_verdict


@dataclass(frozen=True, kw_only=True)
class _UpdateRun:
    """The model in use, its update, and the patients that both were judged on."""

    base: Bundle
    updated: Bundle
    problem: UpdateProblem
    selection: StrategySelection
    is_answered: BoolArray
    """The rows for which the tablet would show the probabilities of both models."""
    bootstrap: Bootstrap

    def mask_unanswered(self, probabilities: Float64Array) -> Float64Array:
        return np.where(self.is_answered[:, None], probabilities, np.nan)

    def measure(self, probabilities: Float64Array) -> dict[str, BinaryPerformance]:
        return measure_performance(
            split_predictions_by_class(
                self.updated.manifest, self.problem.dataset, probabilities, self.bootstrap
            )
        )


def update_bundle(
    base: Bundle,
    table: Table,
    options: TrainingOptions,
    runner: JobRunner,
    *,
    protocol: TriageProtocol,
    site_column: str | None = None,
) -> TrainingOutputs:
    """Return the best update of the triage bundle `base` on `table`, with its verdict and report.

    `protocol` gives the scale and threshold to compare with, and `site_column` each row's site.
    Raises `InputError` if `table` has too few events, or holds patients that fitted `base`.
    """
    dataset, row_indices = read_labelled_rows(base, table)
    overlap, evidence = detect_overlap(base.manifest, table), get_evidence(table)
    if overlap.is_found:
        advice = "Give the new patients alone, or update the earlier model with the whole table."
        raise InputError(f"{overlap.describe()} {advice}", table.source)
    # A layer over coarse findings would count the examination twice on the tablet, where the
    # model also receives the items.
    if unread_fields := list_unread_findings(base.manifest, dataset):
        return refit_on_coarse_table(
            base.manifest, table, options, runner, protocol=protocol, unread_fields=unread_fields
        )
    dataset, row_indices = exclude_fitted_patients(base.manifest, table, dataset, row_indices)
    dataset, row_indices = select_updatable_rows(base, table, dataset, row_indices)
    strata = take_strata(read_strata(table, site_column), row_indices)
    problem = UpdateProblem.from_bundle(base, dataset, options.seed)
    selection = select_strategy(problem, options.effort, runner)
    contents = build_updated_bundle(base, problem, selection.strategy, table, options)
    updated = build_bundle(contents.manifest, contents.graphs)
    run = _UpdateRun(
        base=base,
        updated=updated,
        problem=problem,
        selection=selection,
        is_answered=_find_answered_rows(base, dataset) & _find_answered_rows(updated, dataset),
        bootstrap=Bootstrap(len(dataset), dataset.patients, options.resample_count, options.seed),
    )
    held_out = run.mask_unanswered(selection.cross_fitted)
    comparison = PairedComparison(base.manifest, dataset, held_out, run.bootstrap, protocol)
    differences = comparison.compare_all(
        {
            CURRENT_MODEL_KEY: ("The model in use", selection.by_method["keep"]),
            "ridge": ("Plain regression", selection.by_method["ridge"]),
        }
    )
    if CURRENT_MODEL_KEY not in differences:
        cause = "too few events among the patients for whom the model gives probabilities"
        raise InputError(cause, table.source)
    verdict = decide_verdict(selection.strategy, differences, _find_objection(run))
    cautions = list(_iter_cautions(run))
    # A kept model was not fitted on these patients, so its own predictions describe it.
    is_kept = selection.strategy == "keep"
    results = run.measure(run.mask_unanswered(problem.probabilities) if is_kept else held_out[0])
    scores_by_name = {
        str(name): comparison.measure(each) for name, each in selection.by_method.items()
    } | {"selected": comparison.measure(selection.cross_fitted)}

    population = options.describe_population(evidence, dataset.patient_count)
    report = Report(f"Update of {base.manifest.name} {base.manifest.version}", evidence, population)
    report.add_sections(
        sections.build_verdict_section(verdict, differences, comparison, cautions),
        overlap.report_finding(),
        sections.build_strategies_section(selection, scores_by_name, comparison.target),
    )
    metrics = to_metrics(results) | _add_performance(report, run, results, comparison.target)
    metrics |= _add_strata(report, run, strata, comparison.target, runner)
    manifest = contents.manifest
    if not is_kept:
        method = f"Cross-validation of the update, including its choice, on: {population}"
        manifest = replace(
            manifest, metrics=to_json_value(to_metrics(results) | {"method": method})
        )
    bundles, lines = _record_validations(run, manifest, results, overlap, report, protocol)
    report.add_sections(ReportSection(ReportTopic.SUMMARY, "Local validation", lines))
    return TrainingOutputs(
        report=report,
        metrics={
            "verdict": verdict.decision,
            "strategy": selection.strategy,
            "reasons": verdict.reasons,
            "further_patients": verdict.further_patients,
            "patients": dataset.patient_count,
            "differences": differences,
            "strategies": scores_by_name,
            **metrics,
            **overlap.to_metrics(),
            "withheld_rows": int((~run.is_answered).sum()),
            "support": manifest.support,
            "local_validation": bundles[MODEL_FILE].manifest.local_validation,
        },
        bundles=bundles,
        summary=[
            f"{sections.VERDICT_TITLES[verdict.decision]}. {' '.join(verdict.reasons)}",
            f"Strategy: {selection.strategy}",
            *summarize_performance(results, evidence, dataset.patients),
        ],
        warnings=[*cautions, *performance.list_cautions(results), *lines],
    )


def _find_answered_rows(bundle: Bundle, dataset: Dataset) -> BoolArray:
    return np.asarray(~np.isnan(bundle.predict_validated(dataset.columns).probabilities[:, 0]))


def _find_objection(run: _UpdateRun) -> str | None:
    """Return a reason not to install the update, whatever its accuracy."""
    if run.updated.manifest.evidence == "simulated" != run.base.manifest.evidence:
        return "Simulated patients cannot improve on a model of real ones."
    if check_examination_use(run.updated) and not check_examination_use(run.base):
        return "The new model ignores the examination: RACE 0 and RACE 9 score nearly the same."
    return None


def _iter_cautions(run: _UpdateRun) -> Iterator[str]:
    problem, dataset = run.problem, run.problem.dataset
    before, after = (list_unsupported_presentations(b.manifest) for b in (run.base, run.updated))
    if lost := [str(PRESENTATION_LABELS[name]) for name in after if name not in before]:
        yield (
            "Too few real patients had these presentations, so the new model gives no probability "
            f"for them, although the model in use does: {', '.join(lost)}."
        )
    if withheld_count := int((~run.is_answered).sum()):
        percentage = format_percentage(withheld_count, len(dataset))
        yield (
            f"One model or both give no probability for {percentage} of the rows. They were used "
            "for fitting, but are in none of the figures."
        )
    for part in list_unchanged_parts(problem):
        yield f"No strategy could update {part}."
    if "lvo" not in problem.classes and "lvo" in dataset.y:
        yield "The model in use predicts no LVO. To learn it, run ictus-train triage."
    leaking = [
        name
        for name, values in zip(problem.feature_names, problem.X.T, strict=True)
        if compute_univariate_auc(values, is_number=True, y=dataset.y) >= LEAKAGE_AUC
    ]
    if leaking:
        yield (
            "These inputs alone all but give the diagnosis; check that they were recorded before "
            f"it was known: {', '.join(leaking)}."
        )


def _add_performance(
    report: Report, run: _UpdateRun, results: dict[str, BinaryPerformance], target: str
) -> dict[str, object]:
    """Add the sections on participants and performance to `report`, and return their metrics."""
    dataset, manifest, predictions = (
        run.problem.dataset,
        run.updated.manifest,
        results[target].predictions,
    )
    fairness = compare_sex_and_age_groups(predictions, dataset.characteristics)
    dataset = dataset.exclude_unanswered_rows(run.is_answered)
    shifts = compute_input_shifts(run.base, dataset)
    sample_size, sample_size_section = assess_sample_size(predictions, target)
    names = [item.name for item in manifest.inputs]
    samples = {"Analysed": np.ones(len(dataset), dtype=np.bool_)}
    report.add_sections(
        performance.build_summary_section(results),
        *build_participant_sections(dataset, samples, names, triage=True),
        sample_size_section,
        build_drift_section(run.base, dataset, shifts),
        build_specification_section(manifest),
        performance.build_performance_section(results),
        performance.build_decision_section({target: predictions}),
        performance.build_fairness_section(target, predictions.threshold, fairness),
        ReportSection(ReportTopic.LIMITATIONS, "As the bundle states them", manifest.limits),
    )
    return {"drift": shifts, "fairness": fairness, "sample_size": sample_size}


def _add_strata(
    report: Report, run: _UpdateRun, strata: Strata, target: str, runner: JobRunner
) -> dict[str, object]:
    """Add the validation by period and by site to `report`, and return its metrics."""
    metrics: dict[str, object] = {}
    for kind, labels in strata.items():
        probabilities = external_splits.predict_held_out_strata(
            run.problem, run.selection.strategy, kind, labels, runner
        )
        predictions = split_predictions_by_class(
            run.base.manifest,
            run.problem.dataset,
            run.mask_unanswered(probabilities),
            run.bootstrap,
        )
        metrics[f"by_{kind}"] = results = measure_strata(predictions[target], labels)
        report.add_sections(
            build_strata_section(kind, results, target, external_splits.METHODS[kind])
        )
    return metrics


def _record_validations(
    run: _UpdateRun,
    manifest: Manifest,
    results: dict[str, BinaryPerformance],
    overlap: TrainingOverlap,
    report: Report,
    protocol: TriageProtocol,
) -> tuple[dict[str, BundleContents], list[str]]:
    """Return the bundles by file name, with their local validations, and lines that describe them.

    Only the model in use was fitted without these patients. The update's record is from
    cross-validation, and is marked as such.
    """
    dataset, base = run.problem.dataset, run.base
    current = run.measure(base.predict_validated(dataset.columns).probabilities)
    evidence: EvidenceLevel = "patients" if report.evidence == "patients" else "simulated"
    if reason := find_disqualification(evidence, overlap, current.get("lvo")):
        bundles = {MODEL_FILE: BundleContents(manifest, run.updated.graphs)}
        return bundles, [f"No local validation was recorded: {reason}."]

    def build_record(lvo: BinaryPerformance) -> LocalValidation:
        return build_local_validation(lvo, dataset, report.population, protocol.scale)

    validation = build_record(current["lvo"])
    validated = replace(base.manifest, local_validation=validation)
    lines = [
        f"{VALIDATED_MODEL_FILE} is the model in use, which none of these patients fitted.",
        *describe_local_validation(validation, validated, protocol, dataset),
    ]
    if run.selection.strategy == "keep":
        manifest = validated
    elif not find_disqualification(evidence, overlap, results.get("lvo")):
        record = replace(build_record(results["lvo"]), is_cross_validated=True)
        manifest = replace(manifest, local_validation=record)
        lines.append(
            f"{MODEL_FILE} records its cross-validation, which cannot let it lead. For that, run "
            "ictus-train evaluate on later patients."
        )
    return {
        MODEL_FILE: BundleContents(manifest, run.updated.graphs),
        VALIDATED_MODEL_FILE: BundleContents(validated, base.graphs),
    }, lines
