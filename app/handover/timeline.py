"""Lists the timed facts of an episode in order, for the printed record. No Qt."""

from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from app.formatting import format_destination_kind, format_glucose
from app.handover.examinations import (
    describe_findings,
    describe_invalid_examination,
    list_score_phrases,
    select_reported_scores,
)
from app.handover.findings import has_findings_examined
from app.handover.phrasing import build_sentence, truncate_text
from app.handover.text import MAX_NAME_LENGTH, Handover
from app.handover.vitals import list_pressures, select_reported_pressures
from app.i18n import localise, tr
from ingest.cases.events import DestinationDecided
from ingest.core.times import restore_local_offset, to_common_wall_clock
from ingest.schema.catalogue import FIELDS, MILESTONE_FIELDS
from models.triage.result import TriageResult

_TIME_FIELDS = ("anticoagulant_last_dose", "last_known_well", "found_at", *MILESTONE_FIELDS)


class TimelineEntry(NamedTuple):
    """One fact: its time, its translated name and any details."""

    time: datetime
    event: str
    details: str = ""


def build_timeline(handover: Handover) -> list[TimelineEntry]:
    """Return the onset, milestones, examinations, key measurements and treatments in time order."""
    entries = [*_iter_entries(handover)]
    times, _ = to_common_wall_clock([entry.time for entry in entries])
    order = sorted(range(len(entries)), key=lambda index: times[index] or entries[index].time)
    now = handover.triage.observation.assessed_at
    return [entries[i]._replace(time=restore_local_offset(entries[i].time, now)) for i in order]


def _iter_entries(handover: Handover) -> Iterator[TimelineEntry]:
    triage = handover.triage
    observation = triage.observation
    for name in _TIME_FIELDS:
        if isinstance(time := observation.form.get(name), datetime):
            details = _describe_time_field(handover, name)
            yield TimelineEntry(time, localise(FIELDS[name].label), details)
    pressures = list_pressures(observation)
    for time, pressure in dict.fromkeys((*pressures[:1], *select_reported_pressures(pressures))):
        yield TimelineEntry(
            observation.resolve_reading_time(time), tr("Pressure"), f"{pressure.text} mmHg"
        )
    for reading in observation.glucose_readings:
        yield TimelineEntry(reading.time, tr("Glucose"), format_glucose(reading))
    yield from _iter_examinations(triage)
    for time, name in observation.treatments:
        yield TimelineEntry(time, localise(FIELDS[name].label))
    if decision := handover.decision:
        yield TimelineEntry(decision.at, tr("Destination decided"), _format_destination(decision))
    for previous, call in pairwise(handover.state.calls if handover.state else ()):
        is_pre_alert = previous.is_other_destination(call.decision)
        label = localise(FIELDS["pre_alert_at"].label) if is_pre_alert else tr("Update given")
        yield TimelineEntry(call.at, label, _format_destination(call.decision))
    if (arrival := triage.clocks.expected_arrival) and "arrived_at" not in observation.form:
        yield TimelineEntry(arrival, tr("Expected arrival"))


def _format_destination(decision: DestinationDecided | None) -> str:
    if decision is None:
        return ""
    hospital = truncate_text(decision.hospital or "", MAX_NAME_LENGTH)
    return " · ".join(filter(None, (hospital, format_destination_kind(decision.kind))))


def _describe_time_field(handover: Handover, name: str) -> str:
    triage, state = handover.triage, handover.state
    if name == "pre_alert_at" and state and state.calls:
        return _format_destination(state.calls[0].decision)
    if name == "found_at" and triage.observation.form.get("on_waking"):
        return tr("On waking")
    if name == "departed_at" and (minutes := triage.clocks.on_scene_minutes) is not None:
        return tr("After {minutes} min on scene", minutes=int(minutes))
    return ""


def _iter_examinations(triage: TriageResult) -> Iterator[TimelineEntry]:
    for examination in triage.examinations:
        if not examination.answers:
            continue
        has_findings = has_findings_examined(examination.answers)
        findings = describe_findings(examination.answers) if has_findings else ""
        if examination.valid:
            phrases = list_score_phrases(examination.scales, triage.protocol.scale.name)
            scores = [
                phrases[name]
                for name in select_reported_scores(triage, examination)
                if name in phrases
            ]
        else:
            scores = [describe_invalid_examination(examination)]
        yield TimelineEntry(
            examination.assessed_at,
            tr("Examination {number}", number=examination.number),
            "\n".join(filter(None, (build_sentence(findings), " · ".join(scores)))),
        )
