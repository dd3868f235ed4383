"""The cascade's inputs, and each one's monotonic constraint in each stage.

No default input distinguishes left from right. Heart rate and SpO2 only separate strokes from
mimics. Breathing, glucose and the monitor's trends are excluded, because no published figure links
them to the diagnosis.
"""

from collections.abc import Iterable, Mapping
from typing import Final

from ingest.ecg.rhythm import IRREGULAR_THRESHOLD
from ingest.schema.catalogue import GCS_PARTS, NIHSS_ITEMS, POSTERIOR_SIGNS
from ingest.schema.columns import Column, Columns
from ingest.schema.consistency import COMA_LEVEL
from models.inference.graph_inputs import add_derived_columns
from models.manifest import DerivedColumn
from models.scales.atypical_signs import COMA_GCS
from training.estimators.cascade.coarse_inputs import COARSE_DERIVATIONS, COARSE_FOCAL_INPUTS

DERIVED_INPUTS: Final = (
    # Until both sides are examined, one normal side is coded as an intermediate level.
    DerivedColumn("arm", "worse", ("arm_left", "arm_right"), at_least=1.5),
    DerivedColumn("leg", "worse", ("leg_left", "leg_right"), at_least=1.5),
    DerivedColumn("better_arm", "min", ("arm_left", "arm_right")),
    DerivedColumn("better_leg", "min", ("leg_left", "leg_right")),
    DerivedColumn("nihss_items", "sum", NIHSS_ITEMS),
    DerivedColumn("nihss_total", "first", ("nihss_items", "nihss")),
    DerivedColumn("gcs_parts", "sum", GCS_PARTS),
    DerivedColumn("gcs_total", "first", ("gcs_parts", "gcs")),
    # The risk of hemorrhage is far from linear in consciousness: aphasia alone gives a GCS of 10.
    DerivedColumn("gcs_normal", "present", ("gcs_total",), 15),
    DerivedColumn("gcs_above_coma", "present", ("gcs_total",), COMA_GCS + 1),
    DerivedColumn("gcs_above_deep_coma", "present", ("gcs_total",), 6),
    DerivedColumn("comatose", "present", ("consciousness",), COMA_LEVEL),
    # The latest reading is the fallback when the feature window has none.
    DerivedColumn("systolic", "first", ("sbp_mean", "sbp")),
    DerivedColumn("diastolic", "first", ("dbp_mean", "dbp")),
    DerivedColumn("pulse", "first", ("heart_rate_mean", "heart_rate")),
    DerivedColumn("saturation", "first", ("spo2_mean", "spo2")),
    DerivedColumn("irregular", "present", ("irregular_rhythm",), IRREGULAR_THRESHOLD),
    *COARSE_DERIVATIONS,
)

FOCAL_INPUTS: Final = (
    "gaze", "face", "arm", "leg", "better_arm", "better_leg", "grip", "commands", "questions",
    "language", "dysarthria", "neglect", "unaware_of_weakness", "unaware_of_arm", "visual",
    "sensory", "nihss_total", *COARSE_FOCAL_INPUTS,
)  # fmt: skip
_POSTERIOR_INPUTS: Final = ("ataxia", *POSTERIOR_SIGNS)
EXAMINATION_INPUTS: Final = (
    *FOCAL_INPUTS,
    "madrid_direct_points",
    *_POSTERIOR_INPUTS,
    "consciousness",
    "gcs_total",
)
_HEMORRHAGE_HISTORY: Final = ("headache", "vomiting", "seizure")
_EMBOLIC_INPUTS: Final = ("atrial_fibrillation", "irregular")


def _build_constraints(
    *, increasing: Iterable[str], decreasing: Iterable[str], free: Iterable[str] = ()
) -> dict[str, int]:
    return dict.fromkeys(increasing, 1) | dict.fromkeys(decreasing, -1) | dict.fromkeys(free, 0)


_HEMORRHAGE_CONSTRAINTS: Final = _build_constraints(
    increasing=(
        "systolic", "diastolic", "consciousness", *_HEMORRHAGE_HISTORY, "anticoagulant",
        "comatose", "nihss_change",
    ),
    decreasing=(
        "gcs_total", "gcs_normal", "gcs_above_coma", "gcs_above_deep_coma",
        *_EMBOLIC_INPUTS, "on_waking", "age", "diabetes", "prior_stroke",
    ),
    free=("vertigo",),
)  # fmt: skip
_CONSTRAINTS: Final = {
    "stroke": _build_constraints(
        increasing=(
            *FOCAL_INPUTS, "ataxia", "diplopia", "dysphagia", "gait_ataxia", "nihss_change",
            "systolic", "diastolic", "saturation", "age", *_EMBOLIC_INPUTS,
        ),
        decreasing=("seizure", "pulse", "prior_stroke"),
        free=("consciousness", "gcs_total", "headache", "vomiting", "vertigo", "on_waking"),
    ),
    "hemorrhage": _HEMORRHAGE_CONSTRAINTS,
    "ischemic": {name: -sign for name, sign in _HEMORRHAGE_CONSTRAINTS.items()},
    "lvo": _build_constraints(
        increasing=(*FOCAL_INPUTS, "madrid_direct_points", "consciousness", *_EMBOLIC_INPUTS),
        decreasing=("gcs_total",),
        free=("sex", *_POSTERIOR_INPUTS),
    ),
}  # fmt: skip
_FOCAL_CONSTRAINTS: Final = {"hemorrhage": 1, "ischemic": -1}


def add_derived_inputs(columns: Mapping[str, Column]) -> Columns:
    """Return `columns` with `DERIVED_INPUTS` added."""
    return add_derived_columns(columns, DERIVED_INPUTS)


def get_default_inputs(stage: str, with_lvo: bool = True) -> tuple[str, ...]:
    """Return the inputs of `stage` in a cascade that has an LVO stage if `with_lvo`.

    Focal signs affect the type of stroke through the LVO stage, or directly if there is none.
    """
    return tuple(_CONSTRAINTS[stage] | ({} if with_lvo else dict.fromkeys(FOCAL_INPUTS, 0)))


def get_monotonic_constraints(stage: str, inputs: Iterable[str]) -> list[int]:
    """Return 1 for each of `inputs` that may only raise the output of `stage`, -1 lower, else 0."""
    signs = dict.fromkeys(FOCAL_INPUTS, _FOCAL_CONSTRAINTS.get(stage, 0)) | _CONSTRAINTS[stage]
    return [signs.get(name, 0) for name in inputs]


def resolve_derivation(inputs: Iterable[str]) -> tuple[tuple[str, ...], tuple[DerivedColumn, ...]]:
    """Return the fields and features that `inputs` are computed from, and the steps in order."""
    sources = dict.fromkeys(inputs)
    steps: list[DerivedColumn] = []
    for step in reversed(DERIVED_INPUTS):
        if step.name in sources:
            del sources[step.name]
            sources |= dict.fromkeys(step.sources)
            steps.insert(0, step)
    return tuple(sources), tuple(steps)
