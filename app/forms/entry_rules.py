"""Completes an answer with the values that it implies, and detects a changed finding. No Qt."""

from collections.abc import Mapping
from datetime import datetime
from itertools import pairwise

from app.forms.exam_answers import AnswerChanges
from ingest.core.times import compute_minutes_between
from ingest.features import Observation
from ingest.schema.catalogue import ANTICOAGULANT_DETAILS
from ingest.schema.field import FieldValue, Form

MIS_TAP_MINUTES = 1
"""How long an answer given after the decision can be replaced without a question. An assumption."""
STALE_ANSWER_MINUTES = 10
"""The age from which an answer is never replaced without a question. An assumption."""


def complete_anticoagulant_values(values: AnswerChanges, form: Form) -> AnswerChanges:
    """Return `values`, with the changes that keep the anticoagulant fields of `form` consistent."""
    if values.get("anticoagulant_drug"):
        return values | {"anticoagulant": True}
    if not values.get("anticoagulant", True):
        return values | {name: None for name in ANTICOAGULANT_DETAILS if name in form}
    return values


def replaces_confirmed_finding(
    values: Mapping[str, FieldValue | None], observation: Observation, decided_at: datetime | None
) -> bool:
    """Return whether `values` replace an answer of the latest examination after `decided_at`.

    `decided_at` is when the destination was confirmed, or None. An answer given since then and
    under `MIS_TAP_MINUTES` ago is exempt.
    """
    if decided_at is None:
        return False
    return any(
        compute_minutes_between(decided_at, time) <= 0
        or compute_minutes_between(time, observation.assessed_at) >= MIS_TAP_MINUTES
        for time in _list_replaced_answer_times(values, observation)
    )


def replaces_stale_finding(
    values: Mapping[str, FieldValue | None], observation: Observation
) -> bool:
    """Return whether `values` replace an answer since which the patient may have changed.

    That is one from before a treatment or a glucose correction, or `STALE_ANSWER_MINUTES` old.
    """
    times = [dose.time for dose in observation.treatments]
    times += (new.time for old, new in pairwise(observation.glucose_readings) if old.is_low)
    return any(
        compute_minutes_between(answered_at, observation.assessed_at) >= STALE_ANSWER_MINUTES
        or any(compute_minutes_between(answered_at, time) > 0 for time in times)
        for answered_at in _list_replaced_answer_times(values, observation)
    )


def _list_replaced_answer_times(
    values: Mapping[str, FieldValue | None], observation: Observation
) -> list[datetime]:
    """Return the entry time of each answer of the latest examination that `values` change."""
    examination = observation.examinations[-1]
    return [
        examination.answered_at.get(name, examination.assessed_at)
        for name, value in values.items()
        if examination.answers.get(name, value) != value
    ]
