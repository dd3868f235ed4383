"""Recodes the triage form to the variables of the International Stroke Trial.

A deficit is present at level 1 or more, on either side. The trial also recorded "cannot be
assessed", which the form does not distinguish from "not examined". A blank is therefore coded as
unassessable only in a patient who is drowsy or aphasic, and as missing otherwise.
"""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from ingest.schema.catalogue import FIELDS, LIMB_FIELDS
from ingest.schema.columns import Columns, count_rows
from models.manifest import DerivedColumn, ModelInput, Need
from training.export.describe import describe_input

DEFICITS = {
    "face": ("face",),
    "arm": ("arm_left", "arm_right"),
    "leg": ("leg_left", "leg_right"),
    "language": ("language",),
    "visual": ("visual",),
    "neglect": ("neglect",),
    "ataxia": ("ataxia",),
}
_UNCHANGED_FIELDS = ("age", "sex", "on_waking", "atrial_fibrillation", "sbp", "consciousness")
_DEFICIT_ITEMS = tuple(name for names in DEFICITS.values() for name in names)
_OFTEN_SKIPPED = ("visual", "neglect", "ataxia")
_UNREACHABLE_LEVEL = 99

RAPID_EXAMINATION = (
    *LIMB_FIELDS, "face", "gaze", "commands", "unaware_of_weakness", "unaware_of_arm",
)  # fmt: skip
"""The items of the short examination for a routing scale."""

FORM_FIELDS = (*_UNCHANGED_FIELDS, *_DEFICIT_ITEMS)
FORM_PREDICTORS = (
    *_UNCHANGED_FIELDS,
    *(f"{deficit}_{kind}" for kind in ("deficit", "unassessable") for deficit in DEFICITS),
)
FORM_NEEDS = (
    Need(("consciousness", *_DEFICIT_ITEMS), 1),
    Need(("age", "consciousness", *_DEFICIT_ITEMS), 2),
)


def _iter_derived_columns() -> Iterator[DerivedColumn]:
    yield DerivedColumn("hard_to_examine", "present", ("consciousness", "language"))
    for deficit, items in DEFICITS.items():
        yield DerivedColumn(f"{deficit}_deficit", "present", items)
        # 0 if the deficit is known to be present or absent, else missing.
        yield DerivedColumn(
            f"{deficit}_settled", "present", (f"{deficit}_deficit",), _UNREACHABLE_LEVEL
        )
        yield DerivedColumn(
            f"{deficit}_unassessable", "first", (f"{deficit}_settled", "hard_to_examine")
        )


FORM_DERIVED = tuple(_iter_derived_columns())


def describe_form_inputs(columns: Columns) -> tuple[ModelInput, ...]:
    """Return the form's fields as inputs fitted on `columns`, with every deficit level in range.

    The reference value for explanations is 0, since a blank can itself be a finding.
    """
    inputs = (describe_input(name, columns[name]) for name in FORM_FIELDS)
    return tuple(
        replace(item, high=FIELDS[item.name].bounds[1], reference=0.0)
        if item.name in _DEFICIT_ITEMS
        else item
        for item in inputs
    )


def describe_form_predictors(inputs: tuple[ModelInput, ...]) -> tuple[ModelInput, ...]:
    """Return `FORM_PREDICTORS` as their entry in `inputs` or, if derived, as flags."""
    inputs_by_name = {item.name: item for item in inputs}
    return tuple(
        inputs_by_name.get(name, ModelInput(name, name, "flag")) for name in FORM_PREDICTORS
    )


def mask_examination_items(columns: Columns, fraction: float, seed: int) -> Columns:
    """Return `columns` with a `fraction` of the examinations incomplete, as in an ambulance.

    Half of those lack visual fields, neglect and ataxia; in the others each deficit is masked with
    probability 0.3. Both patterns are assumptions.
    """
    rng = np.random.default_rng(seed)
    draws = rng.random(count_rows(columns))
    is_short, is_random = draws < fraction / 2, (fraction / 2 <= draws) & (draws < fraction)
    masked = dict(columns)
    for deficit, items in DEFICITS.items():
        is_skipped = is_random & (rng.random(len(draws)) < 0.3)
        if deficit in _OFTEN_SKIPPED:
            is_skipped |= is_short
        masked |= {name: np.where(is_skipped, np.nan, columns[name]) for name in items}
    return masked
