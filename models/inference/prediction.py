"""The output of a bundle for a batch of patients."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ingest.core.message import Message
from models.inference.probability import Float64Array, logit, reweight_probabilities, sigmoid
from models.manifest import Manifest, Recalibration

NO_VARIANT = -1


@dataclass(frozen=True)
class Prediction:
    """One row for each patient. With too few inputs, or if withheld, every number is NaN."""

    probabilities: Float64Array
    """[patients, classes]"""
    low: Float64Array
    """[patients, classes]; NaN if the graph gives no interval."""
    high: Float64Array
    uncertainty: Float64Array
    """[patients]; NaN if the graph gives none."""
    uncertain: NDArray[np.bool_]
    stages: dict[str, Float64Array]
    variant: NDArray[np.intp]
    """The index of the variant that was used, or `NO_VARIANT`."""
    withheld_reasons: dict[Message, NDArray[np.bool_]] = field(default_factory=dict)
    """For each reason for withholding that applies to some patient, a mask of those patients."""
    uncertain_reasons: dict[Message, NDArray[np.bool_]] = field(default_factory=dict)
    """The same for each rule of `models.inference.uncertainty_rules`."""

    @property
    def withheld(self) -> NDArray[np.bool_]:
        """A mask of the patients whose probabilities are withheld."""
        mask = np.zeros(len(self.variant), dtype=np.bool_)
        for rows in self.withheld_reasons.values():
            mask |= rows
        return mask

    def mask_rows(self, mask: NDArray[np.bool_]) -> Prediction:
        """Return a copy in which the patients in `mask` have no numbers and no variant."""
        if not mask.any():
            return self
        return replace(
            self,
            probabilities=np.where(mask[:, None], np.nan, self.probabilities),
            low=np.where(mask[:, None], np.nan, self.low),
            high=np.where(mask[:, None], np.nan, self.high),
            uncertainty=np.where(mask, np.nan, self.uncertainty),
            uncertain=self.uncertain | mask,
            stages={name: np.where(mask, np.nan, values) for name, values in self.stages.items()},
            variant=np.where(mask, NO_VARIANT, self.variant),
        )

    def select_scored_rows(
        self, masks: Mapping[Message, NDArray[np.bool_]]
    ) -> dict[Message, NDArray[np.bool_]]:
        """Return `masks` restricted to the patients with probabilities, omitting empty masks."""
        is_scored = self.variant != NO_VARIANT
        return {key: rows for key, mask in masks.items() if (rows := mask & is_scored).any()}

    @classmethod
    def create_empty(
        cls, patient_count: int, class_count: int, stage_names: list[str]
    ) -> Prediction:
        """Return a prediction of the given shape, with NaN and `NO_VARIANT` in every row."""
        probabilities, low, high = np.full((3, patient_count, class_count), np.nan)
        return cls(
            probabilities,
            low,
            high,
            uncertainty=np.full(patient_count, np.nan),
            uncertain=np.ones(patient_count, dtype=np.bool_),
            stages={name: np.full(patient_count, np.nan) for name in stage_names},
            variant=np.full(patient_count, NO_VARIANT, dtype=np.intp),
        )

    def apply_recalibration(self, recalibration: Recalibration) -> Prediction:
        """Return a copy with `recalibration` applied. Intervals keep their width in log-odds."""
        probabilities = reweight_probabilities(
            self.probabilities, recalibration.offsets, recalibration.slope
        )
        shift = logit(probabilities) - logit(self.probabilities)
        low, high = sigmoid(logit(self.low) + shift), sigmoid(logit(self.high) + shift)
        return replace(self, probabilities=probabilities, low=low, high=high)

    def flag_uncertain_rows(self, manifest: Manifest) -> Prediction:
        """Return a copy with `uncertain` set by `manifest`'s thresholds."""
        uncertain = np.isnan(self.probabilities[:, 0])
        for index, variant in enumerate(manifest.variants):
            if variant.uncertainty_threshold is not None:
                above = self.uncertainty > variant.uncertainty_threshold
                uncertain |= (self.variant == index) & above
        if threshold := manifest.threshold:
            class_index = manifest.classes.index(threshold.target)
            low, high = self.low[:, class_index], self.high[:, class_index]
            uncertain |= (low <= threshold.probability) & (threshold.probability <= high)
        return replace(self, uncertain=uncertain)


def compute_case_mix_shift(
    manifest: Manifest, case_mix: Mapping[str, float] | None
) -> Recalibration | None:
    """Return the prior shift (Bayes' rule) from `manifest.case_mix` to a region's `case_mix`.

    Returns None if either is absent, or if `case_mix` lacks a class. For a model with the single
    class "ischemic", the proportions with and without LVO are summed.
    """
    if not case_mix or not manifest.case_mix:
        return None
    proportions = dict(case_mix)
    proportions.setdefault(
        "ischemic", proportions.get("lvo", 0) + proportions.get("ischemic_no_lvo", 0)
    )
    if not set(manifest.classes) <= set(proportions):
        return None
    regional, fitted = (
        np.log(np.maximum([mix[name] for name in manifest.classes], 1e-6))
        for mix in (proportions, manifest.case_mix)
    )
    return Recalibration(tuple((regional - fitted).tolist()))
