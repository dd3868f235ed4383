"""The stroke scales, computed from one examination as ranges while items are unanswered.

docs/reference/scales.md gives each scale's source, and the inexact mappings from NIHSS items.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from ingest.core.message import Message
from ingest.schema.catalogue import EXAMINATION_FIELDS, FIELDS, GCS_PARTS, LIMB_FIELDS, NIHSS_ITEMS
from ingest.schema.columns import Column, Columns, get_column, get_untestable_column_name
from models.scales.examination import BoundedExamination

_ARMS = ("arm_left", "arm_right")
_RECOGNITION = ("unaware_of_weakness", "unaware_of_arm")
DEDUCTION_FIELDS: Final = ("sbp", "age")
_SCALE_COLUMNS: Final = frozenset(
    {*EXAMINATION_FIELDS, *map(get_untestable_column_name, EXAMINATION_FIELDS), *DEDUCTION_FIELDS}
)

_ARM, _LEG, _FACE, _GAZE = Message("Arm"), Message("Leg"), Message("Face"), Message("Gaze")
_COMMANDS, _SPEECH_TERM = Message("Commands"), Message("Speech")

type Terms = Mapping[str, NDArray[Any]]
"""The points of each term of a scale's sum, by label, with one value for each patient.

An array may have a leading axis of alternatives, where an unanswered item selects what is scored.
"""


@dataclass(frozen=True)
class ScaleRange:
    """The lowest and highest total that each patient's unanswered items allow."""

    low: Column
    high: Column
    cut_off: float | None

    @property
    def verdict(self) -> Column:
        """1 for positive, 0 for negative, NaN while the range spans the cut-off."""
        if self.cut_off is None:
            return np.full_like(self.low, np.nan)
        positive = self.low >= self.cut_off
        return np.where(positive | (self.high < self.cut_off), positive, np.nan)


@dataclass(frozen=True)
class StrokeScale:
    """The terms of a scale's sum, its cut-off and the fields that it reads."""

    label: str
    compute_terms: Callable[[BoundedExamination], Terms]
    cut_off: int | None
    """Positive at this total or more."""
    items: tuple[str, ...]
    recorded_total: str | None = None
    """The field that holds the total where the items were not recorded."""
    item_numbers: tuple[str, ...] = ()
    """The published number of each term, if the scale has them."""

    @property
    def finding_items(self) -> tuple[str, ...]:
        """The `items` that belong to the examination, which excludes pressure and age."""
        return tuple(name for name in self.items if name not in DEDUCTION_FIELDS)

    def score_columns(self, columns: Mapping[str, Column]) -> ScaleRange:
        """Return the range of totals for each patient in `columns`."""
        return self.score_examination(BoundedExamination(columns))

    def score_examination(self, lower_bound: BoundedExamination) -> ScaleRange:
        """Return the range of totals from `lower_bound` to its opposite bound."""
        low_terms, high_terms = map(self.compute_terms, (lower_bound, lower_bound.opposite))
        return self.sum_terms(low_terms, high_terms, lower_bound.columns)

    def sum_terms(
        self, low_terms: Terms, high_terms: Terms, columns: Mapping[str, Column]
    ) -> ScaleRange:
        """Return the range of totals, given the terms at the two bounds of `columns`.

        A recorded total replaces the range if it lies within it, or if no finding was recorded.
        """
        low, high = _sum_points(*low_terms.values()), _sum_points(*high_terms.values())
        if low.ndim > 1:
            low, high = low.min(axis=0), high.max(axis=0)
        if self.recorded_total and self.recorded_total in columns:
            total = columns[self.recorded_total]
            findings = np.stack([get_column(columns, name) for name in self.finding_items])
            has_no_items = np.isnan(findings).all(axis=0)
            is_used = ((low <= total) & (total <= high)) | (has_no_items & ~np.isnan(total))
            low, high = np.where(is_used, total, low), np.where(is_used, total, high)
        return ScaleRange(low, high, self.cut_off)


def _sum_points(*points: NDArray[Any]) -> Column:
    total: Column = sum(points[1:], points[0].astype(np.float64))
    return total


def _count_levels_reached(item: Column, *levels: int) -> Column:
    """Return one point for each of `levels` that the NIHSS `item` reaches."""
    return _sum_points(*(item >= level for level in levels))


def score_madrid_direct(
    exam: BoundedExamination,
    *,
    deduct_age: bool = True,
    bands_start_above_180: bool = False,
    cortical_items_add_up: bool = False,
) -> Terms:
    """Return the Madrid-DIRECT terms of each patient in `exam`.

    Without `deduct_age`, age deducts no points. `bands_start_above_180` and `cortical_items_add_up`
    select between public versions of the scale, which disagree on them.
    """
    terms: dict[str, NDArray[Any]] = {
        _ARM: exam.arm >= 3,
        _LEG: exam.leg >= 3,
        _GAZE: exam["gaze"] >= 1,
    }
    commands, recognition = exam["commands"] >= 1, exam.agnosia >= 1
    if cortical_items_add_up:
        terms |= {_COMMANDS: commands, Message("Recognition"): recognition}
    else:
        terms[Message("Commands/recognition")] = commands | recognition
    tens_over_180 = (exam.opposite["sbp"] - 180) / 10
    band = np.ceil(tens_over_180) if bands_start_above_180 else np.floor(tens_over_180) + 1
    terms[Message("Pressure")] = -np.minimum(np.maximum(band, 0), 4)
    if deduct_age:
        terms[Message("Age")] = -np.maximum(np.floor(exam.opposite["age"]) - 85, 0)
    return terms


def _score_race(exam: BoundedExamination) -> Terms:
    """Score RACE. Left weakness selects the cortical item, so both its bounds are alternatives."""
    alternatives = [_score_race_lateralized_items(exam, left) for left in (exam, exam.opposite)]
    arm, leg, cortical = np.array(alternatives).swapaxes(0, 1)
    return {
        _FACE: _count_levels_reached(exam["face"], 1, 2),
        _ARM: arm,
        _LEG: leg,
        _GAZE: exam["gaze"] >= 1,
        Message("Aphasia/agnosia"): cortical,
    }


def _score_race_lateralized_items(
    exam: BoundedExamination, left: BoundedExamination
) -> tuple[Column, Column, Column]:
    """Score arm, leg, and agnosia with left weakness or else aphasia; the higher if bilateral."""
    # A drift makes a side weak and scores nothing, so the lowest total has no more than that.
    scored = left if exam.is_upper_bound else exam
    arm, leg = (
        np.maximum(exam[f"{limb}_right"], scored[f"{limb}_left"]) for limb in ("arm", "leg")
    )
    aphasia, agnosia = exam["commands"], exam.agnosia
    if_left_weak = np.where(exam.is_weak("right"), np.maximum(aphasia, agnosia), agnosia)
    cortical = np.where(left.is_weak("left"), if_left_weak, aphasia)
    return _count_levels_reached(arm, 2, 3), _count_levels_reached(leg, 2, 3), cortical


def _score_lams(exam: BoundedExamination) -> Terms:
    return {
        _FACE: exam["face"] >= 1,
        _ARM: _count_levels_reached(exam.arm, 1, 3),
        Message("Grip"): exam["grip"],
    }


def _score_c_stat(exam: BoundedExamination) -> Terms:
    return {
        _GAZE: 2 * (exam["gaze"] >= 1),
        Message("Questions and commands"): (exam["questions"] >= 1) & (exam["commands"] >= 1),
        _ARM: exam.arm >= 2,
    }


def _score_fast_ed(exam: BoundedExamination) -> Terms:
    return {
        _FACE: exam["face"] >= 2,
        _ARM: _count_levels_reached(exam.arm, 1, 3),
        _SPEECH_TERM: _count_levels_reached(exam["language"], 1, 2),
        _GAZE: exam["gaze"],
        Message("Neglect"): exam["neglect"],
    }


def _score_cpss(exam: BoundedExamination) -> Terms:
    return {_FACE: exam["face"] >= 1, _ARM: exam.arm >= 1, _SPEECH_TERM: exam.speech_affected}


def _score_g_fast(exam: BoundedExamination) -> Terms:
    return {_GAZE: exam["gaze"] >= 1, **_score_cpss(exam)}


def _score_pass(exam: BoundedExamination) -> Terms:
    return {
        Message("Questions"): exam["questions"] >= 1,
        _GAZE: exam["gaze"] >= 1,
        _ARM: exam.arm >= 1,
    }


def _score_van(exam: BoundedExamination) -> Terms:
    """Score VAN, which is a conjunction and so has one term."""
    cortical = _sum_points(exam["gaze"], exam["visual"], exam["language"], exam["neglect"]) >= 1
    return {Message("Weak arm with cortical sign"): (exam.arm >= 1) & cortical}


def _score_items(items: tuple[str, ...], exam: BoundedExamination) -> Terms:
    return {FIELDS[item].label: exam[item] for item in items}


_MADRID_ITEMS = (*LIMB_FIELDS, "gaze", "commands", *_RECOGNITION, "sbp")
_SPEECH = ("language", "dysarthria")
NIHSS_ITEM_NUMBERS: Final = dict(zip(NIHSS_ITEMS, (
    "1a", "1b", "1c", "2", "3", "4", "5a", "5b", "6a", "6b", "7", "8", "9", "10", "11",
), strict=True))  # fmt: skip

SCALES: Final[Mapping[str, StrokeScale]] = {
    "madrid_direct": StrokeScale(
        "Madrid-DIRECT", score_madrid_direct, 2, (*_MADRID_ITEMS, "age"), "madrid_direct"
    ),
    "madrid_direct_modified": StrokeScale(
        Message("Madrid-DIRECT without age"),
        partial(score_madrid_direct, deduct_age=False),
        2,
        _MADRID_ITEMS,
    ),
    "race": StrokeScale(
        "RACE", _score_race, 5, ("face", *LIMB_FIELDS, "gaze", "commands", *_RECOGNITION), "race"
    ),
    "lams": StrokeScale("LAMS", _score_lams, 4, ("face", *_ARMS, "grip")),
    "c_stat": StrokeScale("C-STAT", _score_c_stat, 2, ("gaze", "questions", "commands", *_ARMS)),
    "fast_ed": StrokeScale(
        "FAST-ED", _score_fast_ed, 4, ("face", *_ARMS, "language", "gaze", "neglect")
    ),
    "g_fast": StrokeScale("G-FAST", _score_g_fast, 3, ("gaze", "face", *_ARMS, *_SPEECH)),
    "pass": StrokeScale("PASS", _score_pass, 2, ("questions", "gaze", *_ARMS)),
    "van": StrokeScale("VAN", _score_van, 1, (*_ARMS, "gaze", "visual", "language", "neglect")),
    "cpss": StrokeScale("CPSS", _score_cpss, 1, ("face", *_ARMS, *_SPEECH)),
    "nihss": StrokeScale(
        "NIHSS",
        partial(_score_items, NIHSS_ITEMS),
        None,
        NIHSS_ITEMS,
        "nihss",
        tuple(NIHSS_ITEM_NUMBERS.values()),
    ),
    "gcs": StrokeScale("GCS", partial(_score_items, GCS_PARTS), None, GCS_PARTS, "gcs"),
}


def select_scale_columns(columns: Mapping[str, Column]) -> Columns:
    """Return those of `columns` that a scale can read: the findings, the pressure and the age."""
    return {name: values for name, values in columns.items() if name in _SCALE_COLUMNS}


def score_scales(
    columns: Mapping[str, Column], names: Iterable[str] = SCALES
) -> dict[str, ScaleRange]:
    """Return the range of each scale in `names` (default: all) for the patients in `columns`."""
    exam = BoundedExamination(columns)
    return {name: SCALES[name].score_examination(exam) for name in names}
