"""A class's agreement with the answer key for each item, and its progress by day."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from statistics import median
from typing import NamedTuple

from app.pages.teaching.attempt_log import Attempt
from ingest.schema.catalogue import FIELDS


class ItemAgreement(NamedTuple):
    """How many of the `graded_count` answers to the field `name` matched the key."""

    name: str
    agreed_count: int
    graded_count: int


class DailyProgress(NamedTuple):
    """The totals of one `day`. `decision_seconds` is the median, or None if none was recorded."""

    day: date
    attempt_count: int
    correct_destination_count: int
    agreed_count: int
    graded_count: int
    decision_seconds: float | None


def compute_item_agreement(attempts: Sequence[Attempt]) -> list[ItemAgreement]:
    """Return each item's agreement, lowest first.

    Version 1 attempts are excluded: they name only the wrong items, which would bias the share.
    """
    agreed: Counter[str] = Counter()
    wrong: Counter[str] = Counter()
    for attempt in attempts:
        if attempt.format_version > 1:
            agreed.update(attempt.findings_agreed.split())
            wrong.update(attempt.findings_wrong.split())
    graded = agreed + wrong
    items = (ItemAgreement(name, agreed[name], graded[name]) for name in FIELDS if name in graded)
    return sorted(items, key=lambda item: item.agreed_count / item.graded_count)


def compute_daily_progress(attempts: Sequence[Attempt]) -> list[DailyProgress]:
    """Return the totals of `attempts` for each day that has any, oldest first."""
    attempts_by_day: dict[date, list[Attempt]] = {}
    for attempt in attempts:
        attempts_by_day.setdefault(attempt.finished_at.date(), []).append(attempt)
    progress = []
    for day, group in sorted(attempts_by_day.items()):
        times = [item.seconds_to_decision for item in group if item.seconds_to_decision is not None]
        progress.append(
            DailyProgress(
                day,
                attempt_count=len(group),
                correct_destination_count=sum(item.destination_right for item in group),
                agreed_count=sum(item.findings_right for item in group),
                graded_count=sum(item.findings_scored for item in group),
                decision_seconds=median(times) if times else None,
            )
        )
    return progress
