"""The local validation that `evaluate` records in a copy of a triage bundle."""

from typing import Final

import numpy as np
from msgspec.structs import replace

from models.manifest import (
    EvidenceLevel,
    IntervalEstimate,
    LocalValidation,
    Manifest,
    ScaleComparison,
)
from models.scales.definitions import ScaleRange
from models.triage.lead_rule import (
    CALIBRATION_RANGE,
    get_lead_threshold,
    get_net_benefit_gain,
    get_validation_failure,
)
from models.triage.protocol import ScaleRule, TriageProtocol
from training.arrays import BoolArray, IndexArray
from training.artifacts import VALIDATED_MODEL_FILE
from training.data.dataset import Dataset
from training.metrics.decision_curve import compute_net_benefit
from training.metrics.performance import BinaryPerformance, BinaryPredictions
from training.provenance import TrainingOverlap
from training.tasks.external_validation.drift import find_absent_inputs
from training.tasks.external_validation.scale_comparison import (
    find_uncomputable_scales,
    score_routing_scales,
)

THRESHOLDS: Final = np.arange(1, 100) / 100
_CALIBRATION_MEASURES: Final = ("slope", "observed_over_expected")


def find_disqualification(
    evidence: EvidenceLevel, overlap: TrainingOverlap, lvo: BinaryPerformance | None
) -> str | None:
    """Return why an evaluation cannot be recorded as a local validation, or None if it can.

    `evidence` is that of the evaluated table, and `lvo` the bundle's LVO performance on it.
    """
    if evidence != "patients":
        return "the patients are simulated"
    if overlap.is_found:
        return "the model was fitted or recalibrated on some of these patients"
    if overlap.status == "unknown":
        return "an overlap with the model's training rows cannot be tested"
    if lvo is None:
        return "the LVO probability could not be measured"
    intervals = [lvo.calibration[name] for name in _CALIBRATION_MEASURES]
    if not np.isfinite(
        [(interval.value, interval.low, interval.high) for interval in intervals]
    ).all():
        return "the calibration could not be estimated"
    return None


def build_local_validation(
    lvo: BinaryPerformance, dataset: Dataset, population: str, rule: ScaleRule
) -> LocalValidation:
    """Return the record of `lvo`, measured on `dataset`, with each computable scale.

    The scales are scored as the protocol's `rule` says.
    """
    predictions = lvo.predictions
    patients = dataset.patients[predictions.row_mask]
    scales = score_routing_scales(dataset.columns, predictions.row_mask, rule)
    uncomputable = find_uncomputable_scales(predictions, scales, dataset.columns)
    slope, observed_over_expected = (
        IntervalEstimate(float(interval.value), float(interval.low), float(interval.high))
        for interval in (lvo.calibration[name] for name in _CALIBRATION_MEASURES)
    )
    lvo_count, no_lvo_count = _count_patients(patients, predictions.y_true)
    return LocalValidation(
        population=population,
        lvo_count=lvo_count,
        no_lvo_count=no_lvo_count,
        calibration_slope=slope,
        observed_over_expected=observed_over_expected,
        thresholds=tuple(THRESHOLDS.tolist()),
        comparisons=tuple(
            _compare_net_benefit(replace(rule, name=name), scale, predictions, patients)
            for name, scale in scales.items()
            if name not in uncomputable
        ),
    )


def describe_local_validation(
    validation: LocalValidation, manifest: Manifest, protocol: TriageProtocol, dataset: Dataset
) -> list[str]:
    """Return lines on the figures of `validation`, and whether they let the model lead.

    `manifest` records it, `dataset` holds its patients, and `protocol` sets the requirements.
    """
    lines = [
        f"{VALIDATED_MODEL_FILE} records this validation, on {validation.lvo_count:,} patients "
        f"with LVO and {validation.no_lvo_count:,} without."
    ]
    if manifest.evidence != "patients":
        verdict = "The scale leads: the model was not fitted on real patients."
        return [*lines, f"Protocol: {protocol.name}. {verdict}"]
    threshold = get_lead_threshold(manifest, protocol)
    verdict = get_validation_failure(manifest, protocol) or (
        f"The model may lead, if the protocol sets model.lead_from_probability = {threshold} and "
        "names this file in model.bundle_sha256."
    )
    low, high = CALIBRATION_RANGE
    lines += [
        f"Protocol: {protocol.name}. {verdict}",
        f"Calibration slope {validation.calibration_slope.value:.2f} and observed/expected "
        f"{validation.observed_over_expected.value:.2f}; both must be from {low} to {high}.",
    ]
    if (gain := get_net_benefit_gain(validation, protocol, threshold)) is not None:
        lines.append(
            f"Net benefit at {threshold}, less the scale's: {100 * gain:+.1f} per 100 patients; it "
            "must not be negative."
        )
    if absent := find_absent_inputs(manifest, dataset):
        lines.append(
            "No patient here has these inputs, so their effect on the tablet's probabilities is "
            f"not validated: {', '.join(absent)}."
        )
    return lines


def _compare_net_benefit(
    rule: ScaleRule, scale: ScaleRange, predictions: BinaryPredictions, patients: IndexArray
) -> ScaleComparison:
    is_decided = ~np.isnan(scale.verdict)
    y_true, patients = predictions.y_true[is_decided], patients[is_decided]
    by_model, by_scale = (
        tuple(compute_net_benefit(y_true, scores[is_decided], THRESHOLDS).round(6).tolist())
        for scores in (predictions.probabilities, scale.verdict)
    )
    lvo_count, no_lvo_count = _count_patients(patients, y_true)
    return ScaleComparison(
        scale=rule.name,
        cut_off=int(scale.cut_off or 0),
        lvo_count=lvo_count,
        no_lvo_count=no_lvo_count,
        model_net_benefit=by_model,
        scale_net_benefit=by_scale,
        bands_start_above_180=rule.bands_start_above_180,
        cortical_items_add_up=rule.cortical_items_add_up,
    )


def _count_patients(patients: IndexArray, has_lvo: BoolArray) -> tuple[int, int]:
    """Return how many `patients` have LVO in any of their rows, and how many in none."""
    lvo_count = len(np.unique(patients[has_lvo]))
    return lvo_count, len(np.unique(patients)) - lvo_count
