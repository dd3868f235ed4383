"""A scale's total as one model input, from its items or else from a recorded total."""

from collections.abc import Mapping
from typing import Final

import numpy as np

from ingest.schema.columns import Column, get_column
from models.scales.definitions import DEDUCTION_FIELDS, SCALES

MAX_OPEN_POINTS: Final = 1
"""An assumption: the widest range of totals whose midpoint still stands for the total."""


def compute_scale_total(scale_name: str, columns: Mapping[str, Column]) -> Column:
    """Return each patient's total on `SCALES[scale_name]`, or NaN if too many items are missing.

    Where neither the items nor a recorded total determine it, a missing pressure or age deducts
    nothing, and a range of at most `MAX_OPEN_POINTS` gives its midpoint.
    """
    scale = SCALES[scale_name]
    exact = scale.score_columns(columns)
    items = {name: values for name, values in columns.items() if name != scale.recorded_total}
    items |= {name: np.nan_to_num(get_column(columns, name)) for name in DEDUCTION_FIELDS}
    partial = scale.score_columns(items)
    is_narrow = partial.high - partial.low <= MAX_OPEN_POINTS
    midpoint = np.where(is_narrow, (partial.low + partial.high) / 2, np.nan)
    return np.where(exact.low == exact.high, exact.low, midpoint)
