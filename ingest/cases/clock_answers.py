"""Coarsens the onset and last-dose times of a de-identified case that were chosen by the clock.

Such a time is usually on the hour, like 22:00. Its exact distance from the start of the case would
reveal the start's minute and second. So would the moment at which an alert that counts from it
changed.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Final

import msgspec

from ingest.cases import events
from ingest.cases.result import ShownAlert
from ingest.cases.stored_text import StoredMessage, decode_json_value, store_text
from ingest.core.message import Message
from ingest.core.times import compute_minutes_between
from ingest.schema.catalogue import EPISODE_TIME_FIELDS

_ENTRY_TOLERANCE_SECONDS: Final = 2


def round_clock_answers(
    originals: Sequence[events.CaseEvent],
    shifted: Sequence[events.CaseEvent],
    origin: datetime,
    resolution: timedelta,
) -> list[events.CaseEvent]:
    """Return `shifted`, the copies of `originals`, with rounded times other than episode times.

    A time given as minutes ago keeps those whole minutes. Any other moves back to a multiple of
    `resolution` from `origin`, which never understates the time since onset.
    """
    rounded = list(shifted)
    answers = sorted(
        # At equal times the onset comes first, because it bounds `found_at`.
        (copy.values[name], name != "last_known_well", index, name, time)
        for index, (event, copy) in enumerate(zip(originals, shifted, strict=True))
        if isinstance(event, events.Answered) and isinstance(copy, events.Answered)
        for name, time in event.values.items()
        if isinstance(time, datetime) and name not in EPISODE_TIME_FIELDS
    )
    clock_answer_names, latest_onset = set(), datetime.min
    for shifted_time, _, index, name, original_time in answers:
        event = rounded[index]
        assert isinstance(event, events.Answered)
        if (minutes_ago := _find_whole_minutes_ago(original_time, originals[index].at)) is None:
            time = shifted_time - (shifted_time - origin) % resolution
            clock_answer_names.add(name)
        else:
            time = event.at - timedelta(minutes=minutes_ago)
        if name == "last_known_well":
            latest_onset = max(latest_onset, time)
        elif name == "found_at":
            time = max(time, latest_onset)
        rounded[index] = msgspec.structs.replace(event, values=event.values | {name: time})
    return _remove_timed_alerts(rounded, clock_answer_names) if clock_answer_names else rounded


def _find_whole_minutes_ago(time: datetime, entered_at: datetime) -> int | None:
    """Return the minutes from `time` to `entered_at`, or None if `time` may be a clock time."""
    minutes = compute_minutes_between(time, entered_at)
    is_whole = abs(minutes - round(minutes)) * 60 < _ENTRY_TOLERANCE_SECONDS
    return round(minutes) if is_whole and (time.second or time.microsecond) else None


def _remove_timed_alerts(
    copies: list[events.CaseEvent], clock_answer_names: set[str]
) -> list[events.CaseEvent]:
    """Remove what alerts compute from the clock answers, and results that changed only in that."""
    kept: list[events.CaseEvent] = []
    previous_alerts = previous_result = None
    for event in copies:
        if isinstance(event, events.ResultShown):
            alerts = event.result.alerts
            untimed = tuple(filter(None, (_make_untimed(a, clock_answer_names) for a in alerts)))
            result = msgspec.structs.replace(event.result, alerts=untimed)
            is_redundant = alerts != previous_alerts and result == previous_result
            previous_alerts, previous_result = alerts, result
            if not is_redundant:
                kept.append(events.ResultShown(result, at=event.at))
            continue
        if isinstance(event, events.SetupUsed | events.Redacted):
            previous_result = None
        kept.append(event)
    return kept


def _make_untimed(alert: ShownAlert, clock_answer_names: set[str]) -> ShownAlert | None:
    """Return `alert` without a figure that counts from a clock answer, or None to omit it."""
    if alert.code == "window_closing" and not clock_answer_names <= {"anticoagulant_last_dose"}:
        return None
    if (
        alert.code == "anticoagulant"
        and "anticoagulant_last_dose" in clock_answer_names
        and isinstance(alert.text, StoredMessage)
        and "drug" in alert.text.values
    ):
        drug = decode_json_value(alert.text.values["drug"])
        text = store_text(Message("Anticoagulated: {drug}.", drug=drug))
        return ShownAlert(alert.code, text, alert.severity)
    return alert
