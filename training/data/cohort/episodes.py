"""Reduces an episode to its training row: the examination that routed at the decision."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Final

from ingest.core.errors import InputError
from ingest.core.times import compute_minutes_between
from ingest.episode import merge_ecg_features
from ingest.features import Observation, observe
from ingest.schema.catalogue import NIHSS_ITEMS
from ingest.schema.signals import SIGNALS
from ingest.serial_forms import merge_serial_forms
from training.data.cohort.records import VisitRecord

if TYPE_CHECKING:
    from ingest.cases.state import CaseState
    from models.triage.protocol import TriageProtocol

MIN_SERIAL_INTERVAL_MINUTES: Final = 5
"""An assumption: forms that are closer in time record one examination twice."""
MIN_REPEATED_ITEMS: Final = 3
"""An assumption: forms that share fewer NIHSS items complement each other."""


def set_case_findings(record: VisitRecord, state: CaseState) -> None:
    """Set `record`'s form and change feature from `state`, the case's state at the decision.

    The examination is the one that routed on screen, else the default protocol's choice.
    """
    episode = state.observe()
    shown = state.result_event.result if state.result_event else None
    count = len(episode.examinations)
    if shown and len(shown.examinations) == count and 1 <= shown.routing_examination <= count:
        routing = episode.for_examination(shown.routing_examination)
    else:
        routing = _select_routing_observation(episode)
    _set_findings(record, episode, routing)


def set_serial_findings(merged: VisitRecord, records: Sequence[VisitRecord]) -> bool:
    """Set `merged`'s findings from `records` and return True, if they are serial forms.

    They are if each has its own time, they repeat an examination, and `observe_serial` accepts
    them. Forms after the pre-alert or the departure were not known at the decision, and are unused.
    """
    times = [time for record in records if (time := record.visit.exact_time)]
    if len(times) < len(records) or not _is_repeated_examination(records, times):
        return False
    forms = [{"assessed_at": time} | item.form for item, time in zip(records, times, strict=True)]
    known_count = max(sum(not _is_after_decision(time, records) for time in times), 1)
    known_features = [record.table_features for record in records[:known_count]]
    try:
        form, episode, features = merge_serial_forms(forms[:known_count], known_features)
    except InputError:
        return False
    merged.visit = records[known_count - 1].visit
    merged.table_features = dict(features) | merge_ecg_features(
        (episode.earlier_ecg_features, features)
    )
    merged.earlier_vitals = episode.earlier_vitals
    observation = observe(form, read_notes=False, episode=episode)
    _set_findings(merged, observation, _select_routing_observation(observation))
    return True


def _is_repeated_examination(records: Sequence[VisitRecord], times: Sequence[datetime]) -> bool:
    intervals = (compute_minutes_between(*pair) for pair in pairwise(times))
    repeated_count = sum(sum(name in item.form for item in records) > 1 for name in NIHSS_ITEMS)
    return (
        all(record.source.kind == "form" for record in records)
        and min(intervals) >= MIN_SERIAL_INTERVAL_MINUTES
        and repeated_count >= MIN_REPEATED_ITEMS
    )


def _is_after_decision(time: datetime, records: Sequence[VisitRecord]) -> bool:
    return any(
        compute_minutes_between(milestone, time) > 0
        for record in records
        for name in ("pre_alert_at", "departed_at")
        if isinstance(milestone := record.form.get(name), datetime)
    )


def _select_routing_observation(episode: Observation) -> Observation:
    if len(episode.examinations) == 1:
        return episode.for_examination(1)
    from models.triage.examinations import select_routing_observation  # Imports ONNX Runtime.

    return select_routing_observation(episode, _load_default_protocol())


@cache
def _load_default_protocol() -> TriageProtocol:
    from models.triage.protocol import load_protocol  # Only serial examinations need it.

    return load_protocol()


def _set_findings(record: VisitRecord, episode: Observation, routing: Observation) -> None:
    # The form's own vitals are readings at its time; the pressure rule is applied to them later.
    vitals = {name: value for name, value in episode.form.items() if name in SIGNALS}
    record.form = {**routing.form, **vitals}
    if (change := routing.features.get("nihss_change")) is not None:
        record.table_features["nihss_change"] = change
