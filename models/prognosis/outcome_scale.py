"""Ordinal outcome scales (GOSE, GOS, mRS): level order, labels and exceedance probabilities."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ingest.core.message import Message
from models.inference.probability import Float64Array
from models.manifest import Manifest

MIN_CONDITION_PROBABILITY = 0.01
"""Conditioning on a less probable level is unreliable, so the result is NaN."""

_DEAD = Message("Dead")
_VEGETATIVE = Message("Vegetative state")


@dataclass(frozen=True)
class _StandardScale:
    """A scale's levels from worst to best, and the worst level that counts as independent."""

    name: str
    levels: Mapping[str, str]
    independent_from: str


_GOSE = _StandardScale(
    name="GOSE",
    levels={
        "1": _DEAD,
        "2": _VEGETATIVE,
        "3": Message("Lower severe disability"),
        "4": Message("Upper severe disability"),
        "5": Message("Lower moderate disability"),
        "6": Message("Upper moderate disability"),
        "7": Message("Lower good recovery"),
        "8": Message("Upper good recovery"),
    },
    independent_from="5",
)
_GOS = _StandardScale(
    name="GOS",
    levels={
        "1": _DEAD,
        "2": _VEGETATIVE,
        "3": Message("Severe disability"),
        "4": Message("Moderate disability"),
        "5": Message("Good recovery"),
    },
    independent_from="4",
)
_MRS = _StandardScale(
    name="mRS",
    levels={
        "6": _DEAD,
        "5": Message("Bedridden"),
        "4": Message("Cannot walk alone"),
        "3": Message("Needs help"),
        "2": Message("Slight disability"),
        "1": Message("No disability"),
        "0": Message("No symptoms"),
    },
    independent_from="2",
)
_TEXT_LEVEL_SCALES = (
    _StandardScale(
        name="",
        levels={
            "dead": _DEAD,
            "dependent": Message("Dependent"),
            "not_recovered": Message("Independent, not recovered"),
            "recovered": Message("Recovered"),
        },
        independent_from="not_recovered",
    ),
    _StandardScale(
        name="",
        levels={
            "dead": _DEAD,
            "unfavourable": Message("Vegetative or severely disabled"),
            "favourable": Message("Moderate disability or good recovery"),
        },
        independent_from="favourable",
    ),
)
_SCALES_BY_LABEL = {"gose": _GOSE, "gos e": _GOSE, "gos": _GOS, "mrs": _MRS, "rankin": _MRS}
# Words that say when a scale was scored. Any other, as in `mrs_change`, may alter its meaning.
_TIME_POINT_WORDS = {
    "at", "outcome", "score", "final", "discharge", "alta", "d", "day", "days", "dias",
    "m", "mo", "month", "months", "meses", "y", "year", "years",
}  # fmt: skip
_MAX_ABSENT_LEVELS = 2


def compute_exceedance_probabilities(probabilities: Float64Array) -> Float64Array:
    """Return P(level >= k) for each k along the last axis. The result is non-increasing."""
    return np.minimum(np.cumsum(probabilities[..., ::-1], axis=-1)[..., ::-1], 1.0)


@dataclass(frozen=True)
class OutcomeScale:
    """A bundle's classes as levels: worst to best, or in the bundle's order if unrecognised."""

    class_indices: tuple[int, ...]
    """For each level, its index in the bundle's classes."""
    names: tuple[str, ...]
    is_recognized: bool = False
    """Whether the scale is a standard one, so that a higher level is a better outcome."""
    survival_level: int | None = None
    """The lowest level at which the patient is alive, if level 0 is death."""
    independence_level: int | None = None
    """The lowest level at which the patient is independent, if the scale has one."""

    def order_probabilities(self, probabilities: ArrayLike) -> Float64Array:
        """Return one patient's class `probabilities` in level order."""
        return np.asarray(probabilities, dtype=np.float64)[list(self.class_indices)]

    def compute_exceedance(self, probabilities: ArrayLike, given_level: int = 0) -> Float64Array:
        """Return P(level >= k | level >= `given_level`) for each level k.

        `probabilities` are one patient's, in class order. The result is NaN if the condition's
        probability is under `MIN_CONDITION_PROBABILITY`.
        """
        exceedance = compute_exceedance_probabilities(self.order_probabilities(probabilities))
        if not exceedance[given_level] >= MIN_CONDITION_PROBABILITY:
            return np.full_like(exceedance, np.nan)
        return np.minimum(exceedance / float(exceedance[given_level]), 1.0)

    def describe_threshold(self, level: int) -> str:
        """Return the label of the outcome "`level` or higher"."""
        if level == self.survival_level:
            return Message("Survival")
        if level == self.independence_level:
            return Message("Independence")
        if level == len(self.names) - 1:
            return self.names[level]
        if self.is_recognized:
            return Message("{level} or better", level=self.names[level])
        return Message("{level} or above", level=self.names[level])

    @property
    def good_outcome(self) -> tuple[str, tuple[int, ...]]:
        """The label and class indices of independence, or else of the upper half of the levels."""
        level = self.independence_level or len(self.names) // 2
        return self.describe_threshold(level), self.class_indices[level:]


def get_outcome_scale(manifest: Manifest) -> OutcomeScale:
    """Return the outcome scale of an ordinal bundle's `manifest`."""
    return infer_outcome_scale(manifest.label, manifest.classes)


def infer_outcome_scale(label: str, classes: Sequence[str]) -> OutcomeScale:
    """Return the scale of the column `label` with the values `classes`.

    GOSE, GOS and mRS are recognised by name and values. Other classes keep their order and names.
    """
    words = [
        word for word in re.findall(r"[^\W\d_]+", label.lower()) if word not in _TIME_POINT_WORDS
    ]
    named_scale = _SCALES_BY_LABEL.get(" ".join(words))
    if named_scale and 0 <= len(named_scale.levels) - len(classes) <= _MAX_ABSENT_LEVELS:
        keys = [name.removesuffix(".0") for name in classes]
        if set(keys) <= set(named_scale.levels):
            return _build_standard_scale(named_scale, keys)
    for standard in _TEXT_LEVEL_SCALES:
        if set(classes) == set(standard.levels):
            return _build_standard_scale(standard, classes)
    return OutcomeScale(tuple(range(len(classes))), tuple(classes))


def _build_standard_scale(standard: _StandardScale, classes: Sequence[str]) -> OutcomeScale:
    ranked = list(standard.levels)
    levels = [level for level in ranked if level in classes]
    dependent_count = sum(
        level in classes for level in ranked[: ranked.index(standard.independent_from)]
    )
    return OutcomeScale(
        tuple(classes.index(level) for level in levels),
        tuple(_format_level_name(standard, level, classes) for level in levels),
        is_recognized=True,
        survival_level=1 if levels[0] == ranked[0] else None,
        independence_level=dependent_count if 0 < dependent_count < len(levels) else None,
    )


def _format_level_name(standard: _StandardScale, level: str, classes: Sequence[str]) -> str:
    description = standard.levels[level]
    if standard is _GOSE and level == "3" and "2" not in classes:
        # Postal questionnaires cannot tell these two apart, so studies merge them.
        level, description = "2-3", Message("Vegetative or lower severe disability")
    if not standard.name:
        return description
    return Message("{level}: {words}", level=f"{standard.name} {level}", words=description)
