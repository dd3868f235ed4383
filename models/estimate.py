"""A bundle's prediction for one patient, with its warnings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ingest.core.message import Message
from ingest.schema.columns import Column
from models.bundle import Bundle, CaseMix
from models.inference.input_labels import get_input_label
from models.inference.withholding import UNSCORED_SIDE_REASON, find_unscored_side_rows
from models.manifest import Manifest, Variant

EVIDENCE_LABELS = {
    "simulated": Message("Simulated evidence: fitted on simulated patients, not validated"),
    "published": Message("Published evidence: the coefficients of a published model"),
    "patients": Message("Patient evidence: fitted and evaluated on real patients"),
}
SHORT_EVIDENCE_LABELS = {
    "simulated": Message("simulated evidence, not validated"),
    "published": Message("published evidence"),
    "patients": Message("patient evidence"),
}
STAGE_LABELS = {
    "stroke": Message("Stroke, rather than TIA or mimic"),
    "ischemic": Message("Ischemic, if a stroke"),
    "hemorrhage": Message("Hemorrhage, if a stroke"),
    "bayes": Message("Ischemic, both joined by naive Bayes"),
    "lvo": Message("Large-vessel occlusion, if ischemic"),
}
_UNTRAINED_CLASS_WARNINGS = {
    "lvo": Message("This model was fitted without LVO labels and gives no probability of LVO."),
    "hemorrhage": Message(
        "This model was fitted without hemorrhages: its probabilities assume there is no bleed."
    ),
    "other": Message(
        "This model was fitted without TIAs and mimics: its probabilities assume a stroke."
    ),
}


@dataclass(frozen=True)
class Estimate:
    """One patient's prediction. `probabilities` is None if withheld or if inputs are too few."""

    probabilities: dict[str, float] | None = None
    intervals: dict[str, tuple[float, float]] | None = None
    uncertain: bool = True
    stages: dict[str, float] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    uncertainty: float | None = None
    variant: Variant | None = None
    withheld_reasons: tuple[str, ...] = ()
    """Why the bundle does not support this patient's presentation. Also in `warnings`."""
    uncertain_reasons: tuple[str, ...] = ()
    """Why the estimate is uncertain, other than by its interval. Also in `warnings`."""
    incomplete_reason: str | None = None
    """The missing part of the examination that prevents a prediction, if one can be named."""

    @property
    def withheld(self) -> bool:
        """Whether the probabilities are withheld because they would mislead."""
        return bool(self.withheld_reasons)

    def to_json(self) -> dict[str, Any]:
        """Return the estimate's keys of `ictus triage --json`."""
        return {
            "probabilities": self.probabilities,
            "intervals": self.intervals
            and {name: list(bounds) for name, bounds in self.intervals.items()},
            "uncertain": self.uncertain,
            "uncertain_reasons": [*map(str, self.uncertain_reasons)],
            "withheld": self.withheld,
            "withheld_reasons": [*map(str, self.withheld_reasons)],
            "stages": self.stages,
        }


def estimate(
    bundle: Bundle, columns: Mapping[str, ArrayLike], case_mix: CaseMix = None
) -> Estimate:
    """Return the estimate for one patient, given as `columns` of length one.

    `case_mix` holds a region's proportion of each class. An input outside the fitted range makes
    the estimate uncertain. Raises `InputError` for an unknown key or an impossible value.
    """
    return estimate_validated(bundle, bundle.validate(columns), case_mix)


def estimate_validated(
    bundle: Bundle, columns: Mapping[str, Column], case_mix: CaseMix = None
) -> Estimate:
    """Like `estimate`, for columns that `Bundle.validate` or one of Ictus's readers has checked."""
    manifest = bundle.manifest
    prediction = bundle.predict_validated(columns, case_mix)
    untrained_warnings = [
        _UNTRAINED_CLASS_WARNINGS[name]
        for name in manifest.untrained
        if name in _UNTRAINED_CLASS_WARNINGS
    ]
    if withheld := tuple(prediction.withheld_reasons):
        return Estimate(warnings=(*untrained_warnings, *withheld), withheld_reasons=withheld)
    if not np.isfinite(prediction.probabilities).all():
        has_unscored_side = find_unscored_side_rows(manifest, columns).any()
        return Estimate(
            warnings=tuple(untrained_warnings),
            incomplete_reason=UNSCORED_SIDE_REASON if has_unscored_side else None,
        )
    variant = manifest.variants[prediction.variant[0]]
    reasons = (*_list_range_warnings(bundle, variant, columns), *prediction.uncertain_reasons)
    uncertainty = float(prediction.uncertainty[0])
    return Estimate(
        probabilities=_map_classes_to_values(manifest, prediction.probabilities[0].tolist()),
        intervals=_build_intervals(manifest, prediction.low[0], prediction.high[0]),
        uncertain=bool(prediction.uncertain[0] or reasons),
        stages={
            name: float(value)
            for name, (value,) in prediction.stages.items()
            if not np.isnan(value)
        },
        warnings=(*untrained_warnings, *reasons),
        uncertain_reasons=reasons,
        uncertainty=None if np.isnan(uncertainty) else uncertainty,
        variant=variant,
    )


def _map_classes_to_values(manifest: Manifest, values: list[Any]) -> dict[str, Any]:
    return dict(zip(manifest.classes, values, strict=True))


def _build_intervals(
    manifest: Manifest, low: Column, high: Column
) -> dict[str, tuple[float, float]] | None:
    if np.isnan(low).any():
        return None
    return _map_classes_to_values(manifest, list(zip(low.tolist(), high.tolist(), strict=True)))


def _list_range_warnings(
    bundle: Bundle, variant: Variant, columns: Mapping[str, Column]
) -> list[str]:
    """Return one out-of-range warning per label, so that a pressure and its mean share one."""
    out_of_range = bundle.find_out_of_range_rows(columns)
    warnings: dict[str, str] = {}
    for item in bundle.manifest.get_variant_inputs(variant):
        if item.name in out_of_range:
            warnings[get_input_label(item)] = Message(
                "{label} {value:.4g} is outside what the model was fitted on"
                " ({low:g} to {high:g}).",
                label=get_input_label(item),
                value=float(columns[item.name][0]),
                low=item.low,
                high=item.high,
            )
    return list(warnings.values())
