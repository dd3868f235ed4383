"""Copies of the rows with some inputs masked, so that the cascade is fitted on partial forms."""

from collections.abc import Iterable, Mapping
from typing import Final

import numpy as np

from ingest.schema.catalogue import (
    EXAMINATION_FIELDS,
    FIELDS,
    GCS_PARTS,
    NIHSS_ITEMS,
    POSTERIOR_SIGNS,
    SIDES,
)
from ingest.schema.columns import Column, Columns, count_rows, get_column
from models.inference.input_labels import get_source_signal
from training.arrays import BoolArray
from training.data.stroke_form import RAPID_EXAMINATION
from training.estimators.cascade.inputs import add_derived_inputs

# The items that a row keeps, with their probability. The remaining rows keep a random subset.
_EXAMINATION_PATTERNS: Final = (
    ((*NIHSS_ITEMS, *RAPID_EXAMINATION, *GCS_PARTS, *POSTERIOR_SIGNS, "grip"), 0.1),
    (RAPID_EXAMINATION, 0.15),
    (NIHSS_ITEMS, 0.1),
    (("nihss",), 0.1),
    (("gcs",), 0.08),
    (("nihss", "gcs"), 0.03),
    (("consciousness",), 0.03),
)
_MULTI_READING_SUFFIXES: Final = ("_sd", "_delta", "_slope")


def make_masked_copy(
    columns: Mapping[str, Column], names: Iterable[str], rng: np.random.Generator
) -> Columns:
    """Return the fields and features `names`, with a random subset masked in each row."""
    row_count = count_rows(columns)
    derived = add_derived_inputs(columns)
    with_totals = {**columns, "nihss": derived["nihss_total"], "gcs": derived["gcs_total"]}
    keep_masks = _draw_examination_masks(columns, rng)
    keep_probability = np.where(rng.random(row_count) < 0.25, 1.0, rng.uniform(-0.2, 1, row_count))
    masked = {}
    for name in names:
        source = get_source_signal(name) or name
        if source not in keep_masks:
            keep_masks[source] = rng.random(row_count) < keep_probability
        is_kept = keep_masks[source]
        if name.endswith(_MULTI_READING_SUFFIXES):
            is_kept = is_kept & (rng.random(row_count) < 0.75)
        fill_value = 0 if name.endswith("_count") else np.nan
        masked[name] = np.where(is_kept, get_column(with_totals, name), fill_value)
    return masked


def _draw_examination_masks(
    columns: Mapping[str, Column], rng: np.random.Generator
) -> dict[str, BoolArray]:
    """Return, for each examination item, the rows that keep it."""
    row_count = count_rows(columns)
    probabilities = [probability for _, probability in _EXAMINATION_PATTERNS]
    pattern = rng.choice(
        len(probabilities) + 1, row_count, p=[*probabilities, 1 - sum(probabilities)]
    )
    is_random_subset, keep_probability = pattern == len(probabilities), rng.random(row_count) ** 1.3
    masks = {}
    for name in FIELDS:
        if name in EXAMINATION_FIELDS:
            patterns = [i for i, (items, _) in enumerate(_EXAMINATION_PATTERNS) if name in items]
            probability = keep_probability / 4 if name in ("nihss", "gcs") else keep_probability
            is_drawn = is_random_subset & (rng.random(row_count) < probability)
            masks[name] = np.isin(pattern, patterns) | is_drawn
    masks |= dict.fromkeys(GCS_PARTS, masks[GCS_PARTS[0]])
    return masks | _draw_limb_masks(columns, masks, rng)


def _draw_limb_masks(
    columns: Mapping[str, Column], masks: Mapping[str, BoolArray], rng: np.random.Generator
) -> dict[str, BoolArray]:
    """Most rows keep both sides of a limb or neither. Some record only the weaker side."""
    row_count = count_rows(columns)
    is_paired, is_weak_side_only = rng.random(row_count) < 0.8, rng.random(row_count) < 0.15
    limb_masks = {}
    for limb in ("arm", "leg"):
        for side, other_side in (SIDES, SIDES[::-1]):
            name = f"{limb}_{side}"
            is_stronger = get_column(columns, name) < get_column(columns, f"{limb}_{other_side}")
            is_kept = np.where(is_paired, masks[f"{limb}_left"], masks[name])
            limb_masks[name] = is_kept & ~(is_weak_side_only & is_stronger)
    return limb_masks
