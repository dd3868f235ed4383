"""The lower and upper bounds of an examination that has unanswered items."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from ingest.schema.catalogue import FIELDS, GCS_PARTS
from ingest.schema.columns import Column, count_rows, get_untestable_column_name
from ingest.schema.consistency import COMA_SCORES, get_item_values


@cache
def _get_bound_columns(name: str) -> tuple[Column, Column]:
    """Return the minimum and the maximum of field `name`, as read-only columns of length one."""
    bounds = np.array(FIELDS[name].bounds, np.float64)
    bounds.flags.writeable = False
    return bounds[:1], bounds[1:]


@dataclass(frozen=True)
class BoundedExamination:
    """Patients' findings, with each unanswered item imputed at its minimum or maximum.

    `is_upper_bound` selects the maximum. Scoring both bounds gives the range of a scale's total.
    """

    columns: Mapping[str, Column]
    is_upper_bound: bool = False
    # A cache shared by both bounds, because twelve scales read the same few items on every tap.
    _item_cache: dict[tuple[str, bool], Column] = field(default_factory=dict, repr=False)

    @cached_property
    def opposite(self) -> BoundedExamination:
        """The other bound, which items that deduct points use."""
        return BoundedExamination(self.columns, not self.is_upper_bound, self._item_cache)

    def __getitem__(self, name: str) -> Column:
        key = name, self.is_upper_bound
        if key not in self._item_cache:
            self._item_cache[name, False], self._item_cache[name, True] = self._impute_item(name)
        return self._item_cache[key]

    def _impute_item(self, name: str) -> tuple[Column, Column]:
        """Return the item at its lower and at its upper bound."""
        is_single_row = count_rows(self.columns) == 1  # For a tap, NumPy's overhead dominates.
        untestable = self.columns.get(get_untestable_column_name(name))
        is_absent = untestable is None and name not in self.columns and name not in COMA_SCORES
        if is_single_row and is_absent:
            return _get_bound_columns(name)
        values = get_item_values(self.columns, name)
        # An untestable NIHSS item adds nothing; an untestable GCS part leaves the total unknown.
        if untestable is not None and name not in GCS_PARTS:
            values = np.where(untestable == 1, 0.0, values)
        if len(values) == 1:
            return _get_bound_columns(name) if math.isnan(values[0]) else (values, values)
        is_missing, (low, high) = np.isnan(values), FIELDS[name].bounds
        return np.where(is_missing, low, values), np.where(is_missing, high, values)

    @cached_property
    def arm(self) -> Column:
        """The NIHSS score of the weaker arm."""
        return np.maximum(self["arm_left"], self["arm_right"])

    @cached_property
    def leg(self) -> Column:
        """The NIHSS score of the weaker leg."""
        return np.maximum(self["leg_left"], self["leg_right"])

    @cached_property
    def speech_affected(self) -> NDArray[np.bool_]:
        """A mask of the patients with aphasia or dysarthria."""
        return (self["language"] >= 1) | (self["dysarthria"] >= 1)

    def is_weak(self, side: str) -> NDArray[np.bool_]:
        """Return a mask of the patients with a weak arm or leg on `side`, "left" or "right"."""
        return (self[f"arm_{side}"] >= 1) | (self[f"leg_{side}"] >= 1)

    @property
    def agnosia(self) -> Column:
        """The number of recognition questions failed, 0-2. Neglect replaces unanswered ones."""
        key = "agnosia", self.is_upper_bound
        if key not in self._item_cache:
            lower, upper = (self.opposite, self) if self.is_upper_bound else (self, self.opposite)
            min_count, max_count = (
                bound["unaware_of_weakness"] + bound["unaware_of_arm"] for bound in (lower, upper)
            )
            for bound in (lower, upper):
                count = np.minimum(np.maximum(bound["neglect"], min_count), max_count)
                self._item_cache["agnosia", bound.is_upper_bound] = count
        return self._item_cache[key]
