"""The one rule for when a model may choose the destination in place of the protocol's scale."""

from typing import Final

import numpy as np

from ingest.core.message import Message
from models.manifest import LocalValidation, Manifest, ScaleComparison
from models.triage.protocol import TriageProtocol

MIN_PATIENTS_PER_CLASS: Final = 100
CALIBRATION_RANGE: Final = (0.8, 1.25)
"""The accepted calibration slope and observed/expected ratio. The range is an assumption."""


def get_lead_failure(
    manifest: Manifest | None, bundle_sha256: str | None, protocol: TriageProtocol
) -> Message | None:
    """Return why a model may not lead under `protocol`, or None if it may.

    `bundle_sha256` is the SHA-256 of the bundle's file; None for a bundle that has no file.
    """
    if protocol.model.lead_from_probability is None:
        return Message("The scale leads: the protocol does not let a model lead.")
    if manifest is None or manifest.evidence != "patients":
        return Message("The scale leads: the model was not fitted on real patients.")
    if failure := get_validation_failure(manifest, protocol):
        return failure
    named_sha256 = protocol.model.bundle_sha256
    if named_sha256 is None or named_sha256.lower() != bundle_sha256:
        return Message("The scale leads: the protocol does not name this model file.")
    return None


def get_validation_failure(manifest: Manifest, protocol: TriageProtocol) -> Message | None:
    """Return why the bundle's local validation does not qualify it to lead, or None if it does.

    Net benefit is compared with that of the protocol's scale at `model.lead_from_probability`,
    or at the bundle's own threshold if the protocol sets none.
    """
    validation = manifest.local_validation
    if validation is None:
        return Message("The scale leads: the model has no local validation.")
    if validation.is_cross_validated:
        return Message("The scale leads: the model has only been cross-validated.")
    if min(validation.lvo_count, validation.no_lvo_count) < MIN_PATIENTS_PER_CLASS:
        return Message(
            "The scale leads: the model's local validation needs {minimum} patients with LVO and "
            "{minimum} without.",
            minimum=MIN_PATIENTS_PER_CLASS,
        )
    low, high = CALIBRATION_RANGE
    measures = (validation.calibration_slope, validation.observed_over_expected)
    if not all(low <= measure.value <= high for measure in measures):
        return Message("The scale leads: the model was not calibrated in its local validation.")
    gain = get_net_benefit_gain(validation, protocol, get_lead_threshold(manifest, protocol))
    if gain is None:
        return Message(
            "The scale leads: the model's local validation does not cover this protocol's scale "
            "and threshold."
        )
    if not gain >= 0:
        return Message("The scale leads: it did better than the model in the local validation.")
    return None


def get_lead_threshold(manifest: Manifest, protocol: TriageProtocol) -> float | None:
    """Return the protocol's `model.lead_from_probability`, or else the bundle's own threshold."""
    bundle_threshold = manifest.threshold.probability if manifest.threshold else None
    return protocol.model.lead_from_probability or bundle_threshold


def get_net_benefit_gain(
    validation: LocalValidation, protocol: TriageProtocol, threshold: float | None
) -> float | None:
    """Return the model's net benefit minus the scale's at `threshold`; None if not recorded."""
    thresholds = validation.thresholds
    if threshold is None or not thresholds or not thresholds[0] <= threshold <= thresholds[-1]:
        return None
    for comparison in validation.comparisons:
        patient_count = min(comparison.lvo_count, comparison.no_lvo_count)
        if _matches_scale(comparison, protocol) and patient_count >= MIN_PATIENTS_PER_CLASS:
            gains = np.subtract(comparison.model_net_benefit, comparison.scale_net_benefit)
            return float(np.interp(threshold, thresholds, gains))
    return None


def _matches_scale(comparison: ScaleComparison, protocol: TriageProtocol) -> bool:
    rule = protocol.scale
    if (comparison.scale, comparison.cut_off) != (rule.name, protocol.scales[rule.name].cut_off):
        return False
    return not rule.name.startswith("madrid_direct") or (
        comparison.bands_start_above_180 == rule.bands_start_above_180
        and comparison.cortical_items_add_up == rule.cortical_items_add_up
    )
