"""Joins phrases into sentences and words clock times, in the active language. No Qt."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from app.i18n import get_language, tr
from ingest.core.times import restore_local_offset, to_naive_local_time

_SPANISH_I_SOUND = re.compile(r"h?[ií](?![aeou])", re.IGNORECASE)
_MAX_UNDATED_AGE = timedelta(hours=3)


def join_with_and(phrases: Iterable[str]) -> str:
    """Return `phrases` as in `a, b and c`. In Spanish, `y` becomes `e` before an i sound."""
    *others, last = [*phrases] or [""]
    if not others:
        return last
    if get_language() == "es" and _SPANISH_I_SOUND.match(last):
        return f"{', '.join(others)} e {last}"
    return tr("{others} and {last}", others=", ".join(others), last=last)


def build_sentence(*phrases: str, separator: str = ", ") -> str:
    """Return the non-empty `phrases` as one sentence, or an empty string if there is none."""
    text = separator.join(filter(None, phrases)).removesuffix(".")
    return text and f"{text[0].upper()}{text[1:]}."


def join_sentences(*sentences: str) -> str:
    """Return the non-empty `sentences`, separated by spaces."""
    return " ".join(filter(None, sentences))


def format_spoken_time(time: datetime, now: datetime) -> str:
    """Return `time` as in `at 11:14` or `yesterday at 22:30`, on the patient's wall clock."""
    local = to_naive_local_time(restore_local_offset(time, now))
    if local.hour == 1:  # Spanish takes the singular article for one o'clock.
        text = tr("at 01:{minutes}", minutes=f"{local:%M}")
    else:
        text = tr("at {time}", time=f"{local:%H:%M}")
    local_now = to_naive_local_time(now)
    day_count = (local_now.date() - local.date()).days
    if local_now - local < _MAX_UNDATED_AGE:
        return text  # Just after midnight, "yesterday" would make a recent onset sound late.
    if day_count == 1:
        return tr("yesterday {time}", time=text)
    return tr("{days} days ago {time}", days=day_count, time=text) if day_count > 1 else text


def truncate_text(value: object, max_length: int) -> str:
    """Return the user's text `value` on one line, cut off after `max_length` characters."""
    text = " ".join(str(value).split())
    return text if len(text) <= max_length else f"{text[:max_length]}…"
