"""Manifest entries for a model's inputs, with statistics that reveal no single patient."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from ingest.schema.catalogue import FIELDS
from ingest.schema.columns import Column
from models.manifest import InputKind, ModelInput
from training.export.prototypes import MIN_PROTOTYPE_SIZE

TYPICAL_VALUE_COUNT = 20
_MIN_UPDATE_VALUE_COUNT = 100  # The mean then has a standard error of 0.1 standard deviations.
_INPUT_KINDS: dict[str, InputKind] = {"flag": "flag", "level": "level", "category": "category"}


def describe_input(name: str, values: Column | None = None) -> ModelInput:
    """Return the manifest entry for `name`, a catalogue field or a numeric column.

    With `values` (NaN is missing), the entry includes their range and typical values.
    """
    item = ModelInput(name, name)
    if field := FIELDS.get(name):
        levels = tuple(map(str, field.levels)) if field.kind == "category" else ()
        item = ModelInput(
            name, str(field.label), _INPUT_KINDS.get(field.kind, "number"), field.unit
        )
        item = replace(item, levels=levels)
    return item if values is None else with_fitted_range(item, values)


def with_fitted_range(item: ModelInput, values: Column) -> ModelInput:
    """Return `item` with the rounded range and quantiles of `values`.

    The four lowest and four highest values are excluded. With under ten values, `item` is returned
    unchanged.
    """
    known = np.sort(values[~np.isnan(values)])
    if len(known) < 2 * MIN_PROTOTYPE_SIZE:
        return item
    trimmed = known[MIN_PROTOTYPE_SIZE - 1 : len(known) - MIN_PROTOTYPE_SIZE + 1]
    quantiles = (np.arange(TYPICAL_VALUE_COUNT) + 0.5) / TYPICAL_VALUE_COUNT
    typical = np.quantile(trimmed, quantiles, method="nearest").tolist()
    if item.kind in ("category", "text"):
        return replace(item, typical=tuple(typical))
    # Round to two significant digits of the range's width: whole years, tens of mm Hg.
    step = 10.0 ** (math.floor(math.log10(trimmed[-1] - trimmed[0] or 1)) - 1)
    step = step if item.kind == "number" else min(step, 1)
    return replace(
        item,
        low=_round_to_step(trimmed[0], step, math.floor),
        high=_round_to_step(trimmed[-1], step, math.ceil),
        typical=tuple(_round_to_step(value, step, round) for value in typical),
    )


def update_typical_values(
    inputs: Sequence[ModelInput], columns: Mapping[str, Column]
) -> tuple[ModelInput, ...]:
    """Return `inputs` with the typical values of `columns`, where those hold enough of them.

    Drift is measured against these values. The fitted ranges stay unchanged.
    """
    updated = []
    for item in inputs:
        values = columns.get(item.name, np.empty(0))
        is_sufficient = np.count_nonzero(~np.isnan(values)) >= _MIN_UPDATE_VALUE_COUNT
        typical = with_fitted_range(item, values).typical if is_sufficient else item.typical
        updated.append(replace(item, typical=typical))
    return tuple(updated)


def _round_to_step(value: float, step: float, rounding: Callable[[float], int]) -> float:
    return float(f"{rounding(round(value / step, 6)) * step:.12g}")
