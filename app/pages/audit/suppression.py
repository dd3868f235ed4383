"""Hides the quarterly report's small counts, and each figure that would give one by subtraction.

A count is a set of cases, so two figures that count the same cases share one variable. Sums relate
the variables: events and non-events add up to a total, and the groups of a chart to their quarter.
A figure is printed only if no small count is then a linear combination of the printed ones.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.i18n import tr
from app.pages.audit.confidence_intervals import AuditEstimate
from app.pages.audit.measures import Measure
from app.pages.audit.metrics import AuditStatistics, CaseGroup
from app.pages.audit.report import format_estimate, format_estimate_details
from app.storage.case_summary import CaseSummary

MIN_REPORTED_COUNT: Final = 5  # An assumption.
HIDDEN_TEXT: Final = "*"
_TOLERANCE: Final = 1e-7

type _CaseSet = frozenset[str]


class SuppressedFigures(NamedTuple):
    """What the report may show of one quarter, by measure.

    Attributes:
        texts: The whole quarter's figure, a bound, or `HIDDEN_TEXT`.
        groups: The chart's groups. A hidden one has no value, and its counts must not be printed.
    """

    texts: dict[Measure, str]
    groups: dict[Measure, list[CaseGroup]]


def suppress_figures(
    statistics: AuditStatistics,
    measures: Sequence[Measure],
    groups_by_measure: Mapping[Measure, Sequence[CaseGroup]],
) -> SuppressedFigures:
    """Return the printable figures of `statistics`, which holds one quarter's cases.

    `measures` cover the whole quarter, and each value of `groups_by_measure` partitions it. Of two
    figures that together would reveal a small count, the later one is hidden; groups come last.
    """
    totals = {
        measure: _list_case_sets(measure, statistics.cases)
        for measure in (*measures, *groups_by_measure)
    }
    parts = {
        measure: [_list_case_sets(measure, group.cases) for group in groups]
        for measure, groups in groups_by_measure.items()
    }
    partitions = [
        *(sets[1:] for sets in chain(totals.values(), *parts.values()) if len(sets) > 1),
        *(column for rows in parts.values() for column in zip(*rows, strict=True)),
    ]
    tracker = _DisclosureTracker(partitions, chain.from_iterable(totals.values()))
    texts = {
        measure: _format_total(statistics.compute_estimate(measure), totals[measure], tracker)
        for measure in measures
    }
    suppressed = {}
    for measure, groups in groups_by_measure.items():
        suppressed[measure] = list(groups)
        # The largest groups are published first, so that the smallest is the one to be hidden.
        for index in sorted(range(len(groups)), key=lambda index: -groups[index].estimate.total):
            if not tracker.try_publish(parts[measure][index]):
                estimate = groups[index].estimate._replace(value=None, low=None, high=None)
                suppressed[measure][index] = groups[index]._replace(
                    estimate=estimate, reference=measure.target
                )
    return SuppressedFigures(texts, suppressed)


def format_reported_estimate(estimate: AuditEstimate) -> str:
    """Return the value and details of `estimate`, a dash without cases, or else `HIDDEN_TEXT`."""
    if not estimate.total:
        return "—"
    if estimate.value is None:
        return HIDDEN_TEXT
    return f"{format_estimate(estimate)}\n{format_estimate_details(estimate)}"


def _format_total(
    estimate: AuditEstimate, case_sets: Sequence[_CaseSet], tracker: _DisclosureTracker
) -> str:
    """Return `estimate` in full if `tracker` allows it, or else as a bound or `HIDDEN_TEXT`."""
    count, total = estimate.event_count, estimate.total
    if estimate.value is None or tracker.try_publish(case_sets):
        return format_reported_estimate(estimate)
    has_bound = total >= 2 * MIN_REPORTED_COUNT and any(map(_is_small, case_sets))
    if count is None or not has_bound or not tracker.try_publish(case_sets[:1]):
        return HIDDEN_TEXT
    if count < MIN_REPORTED_COUNT:
        return tr("Fewer than {count} of {total}", count=MIN_REPORTED_COUNT, total=total)
    return tr("More than {count} of {total}", count=total - MIN_REPORTED_COUNT, total=total)


def _list_case_sets(measure: Measure, cases: Iterable[CaseSummary]) -> list[_CaseSet]:
    """Return the IDs in the total of `measure` and, for a proportion, its events and non-events."""
    values = {case.id: value for case in cases if (value := measure.read_value(case)) is not None}
    total = frozenset(values)
    if measure.is_duration:
        return [total]
    events = frozenset(case_id for case_id, value in values.items() if value)
    return [total, events, total - events]


def _is_small(case_set: _CaseSet) -> bool:
    return 0 < len(case_set) < MIN_REPORTED_COUNT


class _DisclosureTracker:
    """Tracks which counts a reader can compute from those published so far.

    Args:
        partitions: Lists of disjoint sets, whose sizes add up to that of their union.
        other_sets: Further sets that may be published.
    """

    def __init__(
        self, partitions: Sequence[Sequence[_CaseSet]], other_sets: Iterable[_CaseSet]
    ) -> None:
        # Two hidden counts of 1 would be revealed by their sum, so small sums are protected too.
        small_parts = [list(filter(_is_small, parts)) for parts in partitions]
        sums = [(frozenset[str]().union(*parts), parts) for parts in (*partitions, *small_parts)]
        sums.append((frozenset(), []))  # A count of 0 is no secret.
        all_sets = chain(other_sets, *partitions, (union for union, _ in sums))
        self._indices = {case_set: index for index, case_set in enumerate(dict.fromkeys(all_sets))}
        self._small_indices = [index for key, index in self._indices.items() if _is_small(key)]
        # Projects onto the changes of the counts that leave everything known unchanged.
        self._projection = np.eye(len(self._indices))
        for union, parts in sums:
            part_rows = self._projection[[self._indices[part] for part in parts]]
            direction = self._projection[self._indices[union]] - part_rows.sum(axis=0)
            self._projection = _remove_direction(self._projection, direction)

    def try_publish(self, case_sets: Iterable[_CaseSet]) -> bool:
        """Record the sizes of `case_sets` as known, unless that determines a small count."""
        projection = self._projection
        for case_set in case_sets:
            projection = _remove_direction(projection, projection[self._indices[case_set]])
        if (projection.diagonal()[self._small_indices] < _TOLERANCE).any():
            return False
        self._projection = projection
        return True


def _remove_direction(
    projection: NDArray[np.float64], direction: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the orthogonal `projection` without `direction`, which lies in its range."""
    squared_norm = direction @ direction
    if squared_norm < _TOLERANCE:
        return projection
    return np.asarray(projection - np.outer(direction, direction) / squared_norm)
