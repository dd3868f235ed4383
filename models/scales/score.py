"""One patient's result on one scale."""

from dataclasses import dataclass

import numpy as np

from ingest.core.message import Message
from ingest.schema.columns import get_column
from models.scales.definitions import StrokeScale
from models.scales.examination import BoundedExamination

_MINUS = "\N{MINUS SIGN}"


@dataclass(frozen=True)
class ScoreItem:
    """One term of a scale's sum: its points, or their range while an answer is missing."""

    label: str
    min: int
    max: int
    number: str = ""
    """The item's published number, such as "5a"; empty if the scale has none."""

    @property
    def is_open(self) -> bool:
        """Whether an unanswered field could change the points."""
        return self.min != self.max

    @property
    def points_text(self) -> str:
        """The signed points or their range; "?" for an unanswered deduction."""
        if self.is_open:
            return "?" if self.min < 0 else f"{self.min}–{self.max}"
        return f"{self.min:+}".replace("-", _MINUS) if self.min else "0"

    @property
    def text(self) -> Message:
        """The number, label and points, as in `5a Left arm +4`."""
        text = Message("{item} {points}", item=self.label, points=self.points_text)
        return Message("{number} {item}", number=self.number, item=text) if self.number else text


@dataclass(frozen=True)
class ScaleScore:
    """The range of one patient's total on a scale, and the verdict."""

    label: str
    min: int
    max: int
    positive: bool | None
    """None while unanswered items could change the verdict, or if the scale has no cut-off."""
    cut_off: int | None
    items: tuple[ScoreItem, ...] = ()
    """The sum, term by term; empty if `is_recorded`."""
    is_recorded: bool = False
    """Whether a recorded total replaces items that were not recorded."""

    @classmethod
    def from_examination(cls, scale: StrokeScale, exam: BoundedExamination) -> ScaleScore:
        """Score the one patient in `exam`, which must be the lower bound, on `scale`."""
        low_terms, high_terms = scale.compute_terms(exam), scale.compute_terms(exam.opposite)
        totals = scale.sum_terms(low_terms, high_terms, exam.columns)
        verdict = totals.verdict[0]
        positive = None if np.isnan(verdict) else bool(verdict)
        low, high = int(totals.low[0]), int(totals.high[0])
        numbers = scale.item_numbers or ("",) * len(low_terms)
        items = tuple(
            ScoreItem(label, int(min(points.flat)), int(max(high_terms[label].flat)), number)
            for (label, points), number in zip(low_terms.items(), numbers, strict=True)
        )
        is_recorded = (
            low == high
            and scale.recorded_total is not None
            and float(get_column(exam.columns, scale.recorded_total)[0]) == low
            and any(item.is_open for item in items)
        )
        return cls(
            scale.label,
            low,
            high,
            positive,
            scale.cut_off,
            () if is_recorded else items,
            is_recorded,
        )

    @property
    def lower_bound(self) -> int | None:
        """`min`, or None if it comes from an unanswered deduction, such as -35 for age."""
        return None if self.min < 0 and self.min != self.max else self.min

    @property
    def total_text(self) -> str:
        """The total or its range, formatted for display."""
        if self.min == self.max:
            return str(self.min)
        if self.lower_bound is None:
            return Message("at most {most}", most=self.max)
        return f"{self.min}–{self.max}"

    @property
    def summary(self) -> Message:
        """A translatable line with the scale's label, the total and the verdict."""
        values = {"scale": self.label, "points": self.total_text}
        if self.cut_off is None:
            return Message("{scale} {points}", **values)
        if self.positive is None:
            return Message("{scale} {points}, not decided", **values)
        if self.positive:
            return Message("{scale} {points}, positive", **values)
        return Message("{scale} {points}, negative", **values)
