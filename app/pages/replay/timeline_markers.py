"""The examinations, treatments, alerts and milestones to mark on a replay's timeline. No Qt."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from app.pages.replay.probability_curve import ProbabilityCurve
from app.session.case_timeline import CaseTimeline
from ingest.core.message import Message
from ingest.core.times import compute_minutes_between
from ingest.schema.catalogue import FIELDS, MILESTONE_FIELDS

type MarkerKind = Literal["examination", "treatment", "milestone", "critical", "warning", "info"]


class TimelineMarker(NamedTuple):
    """An event at `position` seconds. `text` is translatable. An alert's kind is its severity."""

    position: float
    kind: MarkerKind
    text: str


def list_episode_markers(timeline: CaseTimeline) -> list[TimelineMarker]:
    """Return the examinations, treatments, decision and milestones of `timeline`, in order.

    A time outside the timeline, such as one corrected to before the first entry, is clamped to it.
    """
    state = timeline.compute_state(timeline.length)

    def get_position(time: datetime) -> float:
        position = round(timeline.length - 60 * compute_minutes_between(time, state.at), 6)
        return min(max(position, 0), timeline.length)

    observation = state.observe()
    markers = [
        TimelineMarker(
            get_position(examination.assessed_at),
            "examination",
            Message("Examination {number}", number=examination.number),
        )
        for examination in observation.examinations
        if examination.answers
    ]
    markers += (
        TimelineMarker(get_position(time), "treatment", FIELDS[name].label)
        for time, name in observation.treatments
    )
    if state.decision:
        position = get_position(state.decision.at)
        markers.append(TimelineMarker(position, "milestone", Message("Destination decided")))
    markers += (
        TimelineMarker(get_position(time), "milestone", FIELDS[name].label)
        for name in MILESTONE_FIELDS
        if isinstance(time := state.form.get(name), datetime)
    )
    return sorted(markers, key=lambda marker: marker.position)


def merge_alert_markers(
    markers: Sequence[TimelineMarker], curve: ProbabilityCurve | None
) -> list[TimelineMarker]:
    """Return `markers` and the onset of each alert along `curve`, in order of position."""
    alerts = _iter_alert_markers(curve or ProbabilityCurve())
    return sorted((*markers, *alerts), key=lambda marker: marker.position)


def _iter_alert_markers(curve: ProbabilityCurve) -> Iterator[TimelineMarker]:
    previous_keys: set[tuple[str, str]] = set()
    for point in curve.points:
        for alert in point.alerts:
            if (alert.code, alert.severity) not in previous_keys:
                yield TimelineMarker(point.position, alert.severity, alert.text)
        previous_keys = {(alert.code, alert.severity) for alert in point.alerts}


def format_position(position: float) -> str:
    """Return `position` seconds as `+H:MM:SS`."""
    minutes, seconds = divmod(int(position), 60)
    return f"+{minutes // 60}:{minutes % 60:02}:{seconds:02}"
