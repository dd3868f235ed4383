"""The probability of LVO and the recommended destination as a function of replay position."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from app.session.case_timeline import CaseTimeline
from models.triage.alert import Alert
from models.triage.result import TriageResult

_UNIFORM_SAMPLE_COUNT = 120
_MAX_PRESSURE_SAMPLES = 120
_MAX_ENTRY_SAMPLES = 400
_RESOLUTION_SECONDS = 1.0


class CurvePoint(NamedTuple):
    """The values from `position`, in seconds, until the next point."""

    position: float
    lvo_probability: float | None
    destination_kind: str
    alerts: tuple[Alert, ...] = ()


@dataclass(frozen=True)
class ProbabilityCurve:
    """A step function, with `points` sorted by position."""

    points: tuple[CurvePoint, ...] = ()

    @property
    def destination_changes(self) -> list[CurvePoint]:
        """The points whose destination differs from that of the previous point."""
        return [
            current
            for before, current in pairwise(self.points)
            if current.destination_kind != before.destination_kind
        ]


def get_lvo_probability(triage: TriageResult) -> float | None:
    """Return the probability of LVO in `triage`, or None if it is absent or withheld."""
    return (triage.estimate.probabilities or {}).get("lvo")


def build_recorded_curve(timeline: CaseTimeline) -> ProbabilityCurve:
    """Return the curve of the results recorded in `timeline`, without recomputing any."""
    return ProbabilityCurve(
        tuple(
            CurvePoint(
                position, event.result.probabilities.get("lvo"), event.result.destination.kind
            )
            for position, event in timeline.iter_recorded_results()
        )
    )


def sample_curve(
    timeline: CaseTimeline, compute_result: Callable[[float], TriageResult]
) -> Iterator[CurvePoint]:
    """Lazily yield the curve's points in order. `compute_result` takes a position in seconds.

    A destination change between two samples is located to within one second.
    """

    def compute_point(position: float) -> CurvePoint:
        triage = compute_result(position)
        return CurvePoint(
            position, get_lvo_probability(triage), triage.destination.kind, triage.alerts
        )

    previous = None
    for sample in map(compute_point, _list_sample_positions(timeline)):
        while previous and previous.destination_kind != sample.destination_kind:
            previous = _find_first_change(previous, sample, compute_point)
            if previous is not sample:
                yield previous
        yield sample
        previous = sample


def _find_first_change(
    before: CurvePoint, after: CurvePoint, compute_point: Callable[[float], CurvePoint]
) -> CurvePoint:
    """Bisect between `before` and `after` for a point where the destination of `before` ends."""
    while after.position - before.position > _RESOLUTION_SECONDS:
        middle = compute_point((before.position + after.position) / 2)
        if middle.destination_kind == before.destination_kind:
            before = middle
        else:
            after = middle
    return after


def _list_sample_positions(timeline: CaseTimeline) -> list[float]:
    """Return uniform positions, plus those of entries and pressures to catch brief changes."""
    uniform = np.linspace(0, timeline.length, _UNIFORM_SAMPLE_COUNT + 1).tolist()
    entries = _reduce_positions(timeline.entry_positions, _MAX_ENTRY_SAMPLES)
    return sorted(
        {
            *uniform,
            *entries,
            *_reduce_positions(timeline.list_pressure_positions(), _MAX_PRESSURE_SAMPLES),
        }
    )


def _reduce_positions(positions: list[float], max_count: int) -> list[float]:
    return positions[:: len(positions) // max_count + 1]
