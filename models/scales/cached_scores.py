"""One patient's scale results, computed on first use and cached by the values that they read."""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Final

from ingest.schema.columns import Column, make_single_row_columns
from models.scales.definitions import DEDUCTION_FIELDS, SCALES, StrokeScale, select_scale_columns
from models.scales.examination import BoundedExamination
from models.scales.score import ScaleScore

_EXAMINATION_CACHE_SIZE: Final = 64

type _Row = frozenset[tuple[str, float]]
"""A patient's values as a cache key. It omits NaN, which is not equal to itself."""


class LazyScaleScores(Mapping[str, ScaleScore]):
    """The result on each of `scales`, by name, of the one patient in `columns`.

    A scale is scored when it is first read, because a tap displays only three of them. A new
    pressure or age rescores only the scales that deduct points for it.
    """

    def __init__(self, scales: Mapping[str, StrokeScale], columns: Mapping[str, Column]) -> None:
        self._scales = scales
        self._scores: dict[str, ScaleScore] = {}
        values = ((name, column.item()) for name, column in select_scale_columns(columns).items())
        self._row = frozenset(item for item in values if not math.isnan(item[1]))
        self._findings = frozenset(item for item in self._row if item[0] not in DEDUCTION_FIELDS)

    def __getitem__(self, name: str) -> ScaleScore:
        if name not in self._scores:
            scale = self._scales[name]
            has_deductions = any(item in scale.items for item in DEDUCTION_FIELDS)
            self._scores[name] = _score_row(scale, self._row if has_deductions else self._findings)
        return self._scores[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._scales)

    def __len__(self) -> int:
        return len(self._scales)

    def __repr__(self) -> str:
        return repr(dict(self))


@lru_cache(maxsize=_EXAMINATION_CACHE_SIZE * len(SCALES))
def _score_row(scale: StrokeScale, row: _Row) -> ScaleScore:
    return ScaleScore.from_examination(scale, _build_examination(row))


@lru_cache(maxsize=_EXAMINATION_CACHE_SIZE)
def _build_examination(row: _Row) -> BoundedExamination:
    return BoundedExamination(make_single_row_columns(dict(row)))
