"""The `Field` definition, and the types of forms and their values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Final, Literal

type FieldValue = bool | int | float | str | datetime
type Form = Mapping[str, FieldValue]
"""Answers by field name. A field that was not assessed has no key."""

type FieldKind = Literal["text", "time", "flag", "level", "category", "number"]
type FieldGroup = Literal[
    "patient", "times", "nihss", "findings", "story", "vitals", "head", "cord", "label",
    "posterior", "coarse", "neurologist", "milestones", "treatments", "workflow",
]  # fmt: skip

UNTESTABLE: Final = "untestable"
"""The value of an item that was attempted but cannot be examined, such as an amputated limb."""


@dataclass(frozen=True)
class Field:
    """The definition of one form field.

    A `level` is an ordinal integer and a `category` is a string; `levels` maps both to labels. A
    `number` is plausible from `low` to `high`, and is an `int` if `is_integer`.
    """

    name: str
    kind: FieldKind
    group: FieldGroup
    label: str
    hint: str = ""
    levels: Mapping[int, str] | Mapping[str, str] = field(default_factory=dict[int, str])
    unit: str = ""
    low: float | None = None
    high: float | None = None
    is_integer: bool = False
    may_be_untestable: bool = False
    aliases: tuple[str, ...] = ()
    """Alternative column names, matched ignoring case, accents, spaces and punctuation."""
    level_aliases: Mapping[str, int | str] = field(default_factory=dict)
    """Other spellings of the levels, in lower case and without accents."""
    loinc: str = ""

    @property
    def bounds(self) -> tuple[float, float]:
        """The minimum and maximum of the field's encoded value in `Columns`."""
        if self.kind == "level":
            return float(min(self.levels)), float(max(self.levels))
        if self.kind == "category":
            return 0.0, len(self.levels) - 1.0
        if self.low is not None and self.high is not None:
            return self.low, self.high
        return 0.0, 1.0

    def get_level_label(self, level: object) -> str | None:
        """Return the label of `level`, or None if it is not one of `levels`."""
        return next((label for key, label in self.levels.items() if key == level), None)


class MinimumAge(int):
    """An age in years that is a lower bound, as read from `90+` or `>89`."""
