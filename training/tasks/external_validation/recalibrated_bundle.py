"""The manifest of a recalibrated bundle, and its report section."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from ingest.tables.table import Table
from models.inference.probability import Float64Array, reweight_probabilities
from models.manifest import Manifest
from training.artifacts import to_json_value
from training.data.dataset import Dataset, require_events
from training.export.describe import update_typical_values
from training.metrics.bootstrap import Bootstrap
from training.metrics.performance import BinaryPerformance, measure_performance, to_metrics
from training.options import TrainingOptions, get_evidence
from training.provenance import fingerprint_rows, get_recalibrations
from training.report.document import Caution, ReportBlock, ReportSection, ReportTable, ReportTopic
from training.report.performance import list_cautions, plot_calibration_curves
from training.tasks.external_validation import recalibration
from training.tasks.external_validation.class_predictions import split_predictions_by_class

_METRIC_TITLES = {
    "slope": "Calibration slope",
    "observed_over_expected": "Observed / expected",
    "brier": "Brier score",
}


@dataclass(frozen=True)
class RecalibrationResult:
    """The recalibrated manifest and its cross-validated performance."""

    manifest: Manifest
    results: dict[str, BinaryPerformance]


def recalibrate_manifest(
    manifest: Manifest,
    dataset: Dataset,
    probabilities: Float64Array,
    table: Table,
    options: TrainingOptions,
) -> RecalibrationResult:
    """Return `manifest` recalibrated to `dataset`, the labelled rows of `table`.

    `probabilities` [rows, classes] are the original bundle's; rows with NaN are ignored. Raises
    `InputError` if a class has too few patients.
    """
    evidence = get_evidence(table)
    predicted_indices = np.flatnonzero(~np.isnan(probabilities[:, 0]))
    dataset, probabilities = dataset.take(predicted_indices), probabilities[predicted_indices]
    compatible = dataset.match_classes(manifest.classes)
    is_unambiguous = compatible & (compatible.sum(axis=1, keepdims=True) == 1)
    counts = dict(zip(manifest.classes, map(dataset.count_patients, is_unambiguous.T), strict=True))
    require_events(counts, recalibration.MIN_EVENT_COUNT, str(options.table_path), "recalibration")
    step = recalibration.fit_recalibration(probabilities, compatible)
    out_of_fold = recalibration.cross_validate_recalibration(
        probabilities, compatible, dataset.patients, options.seed
    )
    reweighted = reweight_probabilities(probabilities, step.offsets, step.slope)
    case_mix = reweighted.mean(axis=0).round(4).tolist()
    population = options.describe_population(evidence, dataset.patient_count)
    provenance = options.build_provenance(dataset.patient_count) | fingerprint_rows(manifest, table)
    recalibrated = replace(
        manifest,
        name=options.name or manifest.name,
        version=f"{manifest.version}+r{str(provenance['table_sha256'])[:6]}",
        # Recalibration never raises the evidence level: the weights are unchanged.
        evidence="simulated" if evidence == "simulated" else manifest.evidence,
        recalibration=recalibration.compose_recalibrations(manifest.recalibration, step),
        local_validation=None,  # It measured other probabilities.
        case_mix=dict(zip(manifest.classes, case_mix, strict=True)),
        inputs=update_typical_values(manifest.inputs, dataset.columns),
        limits=(*manifest.limits, f"Recalibrated, not refitted, on: {population}"),
        provenance={
            **manifest.provenance,
            "recalibrations": [*get_recalibrations(manifest), provenance],
        },
    )
    bootstrap = Bootstrap(len(dataset), dataset.patients, options.resample_count, options.seed)
    results = measure_performance(
        split_predictions_by_class(recalibrated, dataset, out_of_fold, bootstrap)
    )
    method = (
        f"{recalibration.FOLD_COUNT}-fold cross-validation of the recalibration, on: {population}"
    )
    return RecalibrationResult(
        replace(recalibrated, metrics=to_json_value({**to_metrics(results), "method": method})),
        results,
    )


def build_recalibration_section(
    before: dict[str, BinaryPerformance], recalibrated: RecalibrationResult
) -> ReportSection:
    """Return the section comparing the calibration `before` with the cross-validated one after."""
    rows = [
        [name, when, result.auc, *(result.calibration[key] for key in _METRIC_TITLES)]
        for name in recalibrated.results
        for when, result in (("before", before[name]), ("after", recalibrated.results[name]))
    ]
    blocks: list[ReportBlock] = [
        "The new bundle keeps the model and adjusts one slope and one offset for each class. The "
        f"figures after are from {recalibration.FOLD_COUNT}-fold cross-validation: each patient is "
        "scored by a recalibration fitted without them. Other sections describe the old bundle.",
        ReportTable(["Outcome", "When", "AUC", *_METRIC_TITLES.values()], rows),
        *(Caution(f"After recalibration. {text}") for text in list_cautions(recalibrated.results)),
        plot_calibration_curves(
            {name: result.predictions for name, result in recalibrated.results.items()}
        ),
    ]
    if recalibrated.manifest.evidence != "patients":
        blocks.append(
            f"The new bundle's evidence is '{recalibrated.manifest.evidence}'. Recalibration "
            "never raises it: for 'patients' evidence, retrain."
        )
    return ReportSection(ReportTopic.UPDATING, "Recalibration", blocks)
