"""Parsers for dates and times in English, Spanish and spreadsheet formats."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from itertools import filterfalse
from typing import Literal

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import fold_case_and_accents, truncate_for_message

type DateOrder = Literal["day_first", "month_first"]

_YEARS = range(1970, 2200)  # A monitor whose clock was never set counts from 1970.
_PLACEHOLDERS = (date(1970, 1, 1), datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC))
_TWO_DIGIT_PIVOT = 69  # As in `strptime`: 68 is 2068, and 69 is 1969.
_MONTH_NAMES = (
    "january enero",
    "february febrero",
    "march marzo",
    "april abril",
    "may mayo",
    "june junio",
    "july julio",
    "august agosto",
    "september septiembre setiembre",
    "october octubre",
    "november noviembre",
    "december diciembre",
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, None)
}
SPANISH_WEEKDAYS = {
    "lunes": "monday",
    "martes": "tuesday",
    "miercoles": "wednesday",
    "jueves": "thursday",
    "viernes": "friday",
    "sabado": "saturday",
    "domingo": "sunday",
}
_WEEKDAY = re.compile(
    rf"^(?:{'|'.join(SPANISH_WEEKDAYS)}|[a-z]{{3,6}}day"
    r"|lun|mie|jue|vie|sab|dom|mon|tue|wed|thu|fri|sat|sun|mar(?=\W+\d+\W+(?:de )?[a-z]{3}))\b"
)
_FILLER_WORDS = frozenset(
    {"de", "del", "a", "la", "las", "at", "of", "st", "nd", "rd", "th", "t", "o"}
)
_TIME_OF_DAY = re.compile(
    r"(?<![\d:])(?P<hour>\d{1,2})(?::|h|(?<=[ t]\d\d)\.(?=\d\d(?![./\d]))|(?<=^\d\d)\.(?=\d\d$))"
    r"(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?|h(?:oras|rs?|s)?\.?)?"
    r" ?(?P<zone>z|utc|gmt|[+-]\d\d(?::?\d\d)?)?$"
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d|\d{8}T\d{4}")
_NUMERIC_DATE = re.compile(r"(?<![\d/.-])(\d{1,2}) ?[/.-] ?(\d{1,2}) ?[/.-] ?\d{2,4}")
_TOKEN = re.compile(r"\d+|[^\W\d]+|[^\s,/.-]")
_SERIAL_DATE = re.compile(r"\d{5}(?:[.,]\d+)?")
_MAX_TEXT_LENGTH = 80


class _AmbiguousDateError(Exception):
    """The date is valid both day first and month first."""


def parse_datetime(text: str, order: DateOrder | None = None) -> datetime:
    """Parse `text` as `parse_date_or_datetime` does, but raise `InputError` if it has no time."""
    parsed = parse_date_or_datetime(text, order)
    if not isinstance(parsed, datetime):
        raise InputError(
            Message("'{value}' has a date but no time of day", value=truncate_for_message(text))
        )
    return parsed


def parse_date_or_datetime(text: str, order: DateOrder | None = None) -> date | datetime:
    """Parse `text` as a date, or as a datetime if it has a time of day.

    `order` resolves dates such as 02/03/2024. Raises `InputError` if `text` is invalid or
    ambiguous.
    """
    try:
        parsed = _parse_date_or_datetime(text, order)
    except _AmbiguousDateError:
        raise InputError(_describe_ambiguous_date(text)) from None
    except ValueError, KeyError, OverflowError:
        raise InputError(_describe_invalid_date(text)) from None
    if parsed.year not in _YEARS or (parsed.year == _YEARS.start and parsed in _PLACEHOLDERS):
        raise InputError(_describe_invalid_date(text))
    return parsed


@dataclass(frozen=True)
class ClockTime:
    """A time of day. `day_offset` is 1 for 24:00, which is 00:00 of the following day."""

    time_of_day: time
    day_offset: int = 0

    def combine_with(self, day: date) -> datetime:
        """Return the datetime at this time of `day`."""
        return datetime.combine(day, self.time_of_day) + timedelta(days=self.day_offset)


def parse_time_of_day(text: str) -> ClockTime:
    """Parse `text` as a time of day with no date. Raises `InputError` if it is invalid."""
    match = _TIME_OF_DAY.fullmatch(_normalize_text(text))
    try:
        if match:
            return _to_clock_time(match)
    except ValueError:
        pass
    raise InputError(
        Message("'{value}' is not a time of day like 14:32", value=truncate_for_message(text))
    )


def infer_date_order(texts: Iterable[str]) -> DateOrder | None:
    """Return the date order that `texts` imply, such as day first for 25/03/2024, or None.

    Raises `InputError` if they contain both orders.
    """
    examples_by_order: dict[DateOrder, str] = {}
    for text in filterfalse(_ISO.match, texts):
        if match := _NUMERIC_DATE.search(text[:_MAX_TEXT_LENGTH]):
            first, second = int(match[1]), int(match[2])
            if min(first, second) <= 12 < max(first, second) <= 31:
                examples_by_order.setdefault(
                    "day_first" if first > second else "month_first", match[0]
                )
    if len(examples_by_order) > 1:
        cause = Message(
            "the dates mix day first ({day_first}) and month first ({month_first})",
            day_first=examples_by_order["day_first"],
            month_first=examples_by_order["month_first"],
        )
        raise InputError(cause)
    return next(iter(examples_by_order), None)


def _normalize_text(text: str) -> str:
    if len(text) > _MAX_TEXT_LENGTH:
        return ""
    return " ".join(fold_case_and_accents(text).split())


def _parse_date_or_datetime(text: str, order: DateOrder | None) -> date | datetime:
    if _ISO.match(text) and (text[-1].isdigit() or text[-1] == "Z"):
        return datetime.fromisoformat(text)
    normalized = _normalize_text(text)
    time_match = _TIME_OF_DAY.search(normalized)
    day = _parse_date(normalized[: time_match.start()] if time_match else normalized, order)
    return _to_clock_time(time_match).combine_with(day) if time_match else day


def _to_clock_time(match: re.Match[str]) -> ClockTime:
    hour = int(match["hour"])
    if match["half"]:
        if hour > 12:
            raise ValueError(match[0])
        hour = hour % 12 + (12 if match["half"] == "p" else 0)
    zone = "Z" if (match["zone"] or "").isalpha() else match["zone"] or ""
    seconds = f"{match['second'] or '00'}.{match['fraction'] or '0'}"
    # `fromisoformat` returns 24:00 as 00:00, and rejects any later time.
    time_of_day = time.fromisoformat(f"{hour:02}:{match['minute']}:{seconds}{zone}")
    return ClockTime(time_of_day, day_offset=hour // 24)


@lru_cache(maxsize=64)  # A table of vitals has the same date in every row.
def _parse_date(text: str, order: DateOrder | None) -> date:
    parts = [part for part in _TOKEN.findall(_WEEKDAY.sub("", text)) if part not in _FILLER_WORDS]
    if len(parts) == 1 and len(parts[0]) == len("yyyymmdd"):
        return date.fromisoformat(parts[0])
    first, second, third = parts
    if first.isdigit() and len(first) == len("yyyy"):
        return date(int(first), _MONTHS.get(second) or int(second), int(third))
    if first.isalpha():
        return date(_parse_year(third), _MONTHS[first], int(second))
    if second.isalpha():
        return date(_parse_year(third), _MONTHS[second], int(first))
    day, month = _resolve_day_and_month(int(first), int(second), order)
    return date(_parse_year(third), month, day)


def _resolve_day_and_month(first: int, second: int, order: DateOrder | None) -> tuple[int, int]:
    if order is not None:
        return (first, second) if order == "day_first" else (second, first)
    if first != second and 1 <= first <= 12 and 1 <= second <= 12:
        raise _AmbiguousDateError
    return max(first, second), min(first, second)


def _parse_year(digits: str) -> int:
    year = int(digits)
    if len(digits) != len("yy"):
        return year
    return year + (2000 if year < _TWO_DIGIT_PIVOT else 1900)


def _describe_ambiguous_date(text: str) -> Message:
    return Message(
        "'{value}' is ambiguous: the day or the month may come first; "
        "write the year first, like 2024-03-14 14:32",
        value=truncate_for_message(text),
    )


def _describe_invalid_date(text: str) -> Message:
    if _SERIAL_DATE.fullmatch(text):
        return Message(
            "'{value}' is a spreadsheet's day number; format the cells as dates and save again",
            value=truncate_for_message(text),
        )
    return Message(
        "'{value}' is not a date and time like 2024-03-14 14:32", value=truncate_for_message(text)
    )
