"""The `evaluate` task: an existing bundle's performance on a table of new patients."""

import logging

import numpy as np
from msgspec.structs import replace

from ingest.core.errors import InputError
from ingest.tables.table import Table
from models.bundle import Bundle
from models.estimate import EVIDENCE_LABELS
from models.manifest import Manifest
from models.triage.protocol import TriageProtocol
from training.arrays import MIN_CELL_COUNT, IndexArray
from training.artifacts import (
    MODEL_FILE,
    VALIDATED_MODEL_FILE,
    BundleContents,
    TrainingOutputs,
    summarize_performance,
)
from training.data.dataset import Dataset
from training.data.labels import read_class_labels, read_triage_labels, select_labelled_rows
from training.options import TrainingOptions, get_evidence
from training.provenance import detect_overlap, exclude_fitted_patients
from training.report.document import Caution, Report, ReportSection, ReportTopic
from training.report.performance import list_cautions
from training.report.specification import build_specification_section
from training.tasks.external_validation.bundle_evaluation import (
    BundleEvaluation,
    build_participant_sections,
    evaluate_bundle,
)
from training.tasks.external_validation.drift import (
    build_drift_section,
    compute_input_shifts,
    find_absent_inputs,
)
from training.tasks.external_validation.local_validation import (
    build_local_validation,
    describe_local_validation,
    find_disqualification,
)
from training.tasks.external_validation.recalibrated_bundle import (
    build_recalibration_section,
    recalibrate_manifest,
)
from training.tasks.external_validation.strata import (
    build_strata_section,
    measure_strata,
    read_strata,
    take_strata,
)

logger = logging.getLogger(__name__)


def run_external_validation(
    bundle: Bundle,
    table: Table,
    options: TrainingOptions,
    *,
    protocol: TriageProtocol,
    label_column: str | None = None,
    site_column: str | None = None,
    recalibrate: bool = False,
) -> TrainingOutputs:
    """Return the report and metrics of `bundle` on the labelled rows of `table`.

    `label_column` overrides the bundle's own label, and `site_column` names each row's site.
    With `recalibrate`, the outputs include a recalibrated bundle. For a triage bundle and real, new
    patients, they include a copy with the local validation, in which `protocol` scores the scales.
    """
    manifest, evidence = bundle.manifest, get_evidence(table)
    dataset, row_indices = _load_dataset(bundle, table, label_column)
    overlap = detect_overlap(manifest, table)
    if not overlap.is_found:
        dataset, row_indices = exclude_fitted_patients(manifest, table, dataset, row_indices)
    dataset.log_excluded_rows(table)
    _require_patient_ids(dataset, table)
    strata = take_strata(read_strata(table, site_column), row_indices)
    if overlap.is_found and recalibrate:
        raise InputError(f"{overlap.describe()} Recalibrate on new patients alone.", table.source)
    evaluation = evaluate_bundle(bundle, dataset, options, "On this table's patients")
    _require_results(evaluation, table)
    for kind, labels in strata.items():
        results = measure_strata(evaluation.results[evaluation.target].predictions, labels)
        method = f"The model as it is, in each {kind}."
        section = build_strata_section(kind, results, evaluation.target, method)
        evaluation.add_metrics(f"by_{kind}", results, section)

    population = options.describe_population(evidence, dataset.patient_count)
    report = Report(f"Evaluation of {manifest.name} {manifest.version}", evidence, population)
    answered = dataset.exclude_unanswered_rows(evaluation.is_answered)
    shifts = compute_input_shifts(bundle, answered)
    report.add_sections(
        overlap.report_finding(),
        *_report_absent_inputs(bundle, dataset),
        *_build_context_sections(manifest, answered, options),
        build_drift_section(bundle, answered, shifts),
        *evaluation.sections,
    )
    model = {"name": manifest.name, "version": manifest.version, "evidence": manifest.evidence}
    metrics = evaluation.metrics | overlap.to_metrics() | {"model": model, "drift": shifts}
    warnings = [*list_cautions(evaluation.results), *evaluation.warnings]
    bundles = {}

    if recalibrate:
        probabilities = evaluation.prediction.probabilities
        result = recalibrate_manifest(manifest, dataset, probabilities, table, options)
        report.add_sections(build_recalibration_section(evaluation.results, result))
        metrics["recalibrated"] = {"evidence": result.manifest.evidence, **result.manifest.metrics}
        bundles[MODEL_FILE] = BundleContents(result.manifest, bundle.graphs)

    if manifest.task == "triage":
        validation = None
        if reason := find_disqualification(evidence, overlap, evaluation.results.get("lvo")):
            lines = [f"No local validation was recorded: {reason}."]
        else:
            lvo = evaluation.results["lvo"]
            validation = build_local_validation(lvo, dataset, population, protocol.scale)
            validated = replace(manifest, local_validation=validation)
            bundles[VALIDATED_MODEL_FILE] = BundleContents(validated, bundle.graphs)
            lines = describe_local_validation(validation, validated, protocol, dataset)
        metrics["local_validation"] = validation
        report.add_sections(ReportSection(ReportTopic.SUMMARY, "Local validation", lines))
        warnings += lines

    return TrainingOutputs(
        report=report,
        metrics=metrics | {"patients": dataset.patient_count},
        bundles=bundles,
        summary=summarize_performance(evaluation.results, evidence, dataset.patients),
        warnings=warnings,
    )


def _load_dataset(
    bundle: Bundle, table: Table, label_column: str | None
) -> tuple[Dataset, IndexArray]:
    """Return the rows of `table` labelled with one of the bundle's classes, and their indices."""
    manifest = bundle.manifest
    if manifest.task == "triage" and label_column is None:
        labels = read_triage_labels(table)
    elif name := label_column or manifest.label:
        labels = read_class_labels(table, name, manifest.classes)
    else:
        raise InputError("the model does not name its label: give the column with --label")
    dataset = select_labelled_rows(table, bundle.encode(table), labels)
    has_unknown_class = ~dataset.match_classes(manifest.classes).any(axis=1)
    if has_unknown_class.any():
        dataset = dataset.exclude_rows(has_unknown_class, "a class the model lacks")
    return dataset, np.flatnonzero(labels != "")[~has_unknown_class]


def _require_patient_ids(dataset: Dataset, table: Table) -> None:
    if not len(dataset):
        raise InputError("no labelled row of a new patient is left to evaluate", table.source)
    if dataset.patient_count < min(len(dataset), 2 * MIN_CELL_COUNT):
        raise InputError(
            f"{len(dataset):,} labelled rows share too few patient ids ({dataset.patient_count}); "
            "each patient needs an id of their own, or none",
            table.source,
        )


def _require_results(evaluation: BundleEvaluation, table: Table) -> None:
    if evaluation.results:
        return
    predicted_count = int(evaluation.is_answered.sum())
    cause = (
        f"too few events: at least {MIN_CELL_COUNT} patients with an outcome and {MIN_CELL_COUNT} "
        f"without are needed, and about 100 of each for a firm result; {predicted_count} of "
        f"{len(table)} rows have both a label and enough of the model's inputs"
    )
    if withheld_count := int(evaluation.prediction.withheld.sum()):
        cause += f", not counting {withheld_count} for which the model withholds its probabilities"
    raise InputError(cause, table.source)


def _report_absent_inputs(bundle: Bundle, dataset: Dataset) -> list[ReportSection]:
    """Log and return a warning of inputs without values: a misnamed column lowers the metrics."""
    if bundle.manifest.task == "triage":  # It is fitted for any subset of its inputs.
        return []
    absent_inputs = find_absent_inputs(bundle.manifest, dataset)
    if not absent_inputs:
        return []
    text = f"The model reads these, and no row gives them: {', '.join(absent_inputs)}."
    logger.warning(text)
    return [ReportSection(ReportTopic.SUMMARY, "Inputs not given", [Caution(text)])]


def _build_context_sections(
    manifest: Manifest, dataset: Dataset, options: TrainingOptions
) -> list[ReportSection]:
    """Return the sections on the model, the participants and the model's limits."""
    methods = (
        f"{EVIDENCE_LABELS[manifest.evidence]}. {manifest.population}",
        "These figures are a validation only if none of this table's patients were among those. "
        "The bundle was run as the tablet runs it, with nothing refitted. Intervals are from "
        f"{options.resample_count:,} bootstrap resamples of patients, with seed {options.seed}.",
    )
    samples = {"Evaluated": np.ones(len(dataset), bool)}
    names = [item.name for item in manifest.inputs if len(item.levels) <= 2]
    return [
        ReportSection(ReportTopic.METHODS, "The model", methods),
        *build_participant_sections(dataset, samples, names, triage=manifest.task == "triage"),
        build_specification_section(manifest),
        ReportSection(ReportTopic.LIMITATIONS, "The model's own limits", manifest.limits),
    ]
