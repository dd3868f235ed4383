"""Parses a column's time point from its name: `tici_post`, `aspects_24h`, `NIHSS day 7`."""

import re
from dataclasses import dataclass

from ingest.core.text import normalize_key

_HOURS_PER_DAY = 24
_HOURS_PER_UNIT = {
    "hour": 1,
    "day": _HOURS_PER_DAY,
    "week": 7 * _HOURS_PER_DAY,
    "month": 30 * _HOURS_PER_DAY,
    "year": 365 * _HOURS_PER_DAY,
}
_UNITS = {
    spelling: unit
    for unit, spellings in {
        "hour": "h hr hrs hour hours horas",
        "day": "d day days dia dias",
        "week": "w wk wks week weeks semana semanas",
        "month": "m mo month months mes meses",
        "year": "y yr yrs year years",
    }.items()
    for spelling in spellings.split()
}
_MAX_YEARS = 2  # A larger count is an age or a duration: `over_80_years`.
_COUNT = r"(?P<count>\d{1,3})"
_LONG_UNITS = "|".join(spelling for spelling in _UNITS if len(spelling) > 1)
_DURATION_PATTERNS = tuple(
    map(
        re.compile,
        (
            rf"_{_COUNT}(?P<unit>[hdwmy])$",
            rf"(?<![\d_])_?{_COUNT}_?(?P<unit>{_LONG_UNITS})($|_)",
            # One digit and a letter may be part of a name: `t2d`, `3d_volume`.
            r"(?<!\d)(?P<count>\d{2,3})_?(?P<unit>[hd])($|_)",
            rf"_(?P<unit>day|dia)_?{_COUNT}($|_)",
            rf"^(?P<unit>day|dia)_?{_COUNT}_",
            r"(^|_)(mrs|gose?|barthel|dead|death|mortality)_?(?P<count>14|30|90|180|365)(?P<unit>)$",
        ),
    )
)
_PAST_TIME_PATTERN = re.compile(
    r"(^|_)(prior|previous|pre|before|last|past|ago|history|hx|previ[oa]s?|ultim[oa]s|antes)($|_)"
)


@dataclass(frozen=True, order=True)
class TimePoint:
    """When a value becomes known. `hours` since admission is approximate, and used for ordering."""

    hours: float
    name: str


ADMISSION = TimePoint(0, "admission")
FOLLOW_UP = TimePoint(30 * _HOURS_PER_DAY, "follow-up")
_KEYWORD_PATTERNS = {
    # These include the outcome columns that `ictus-train cohort` writes.
    TimePoint(0.5, "after treatment"): re.compile(r"._post$|^(thrombolysis|thrombectomy)$"),
    TimePoint(20 * _HOURS_PER_DAY, "discharge"): re.compile(
        r"discharge|(^|_)(al_alta|length_of_stay)($|_)|(^|_)los(_days)?$"
    ),
    FOLLOW_UP: re.compile(r"follow_?up|^died$"),
}


def parse_time_point(column: str) -> TimePoint:
    """Return the time point that the name `column` states, or `ADMISSION` if it states none."""
    key = normalize_key(column)
    patterns = () if _PAST_TIME_PATTERN.search(key) else _DURATION_PATTERNS
    for match in filter(None, (pattern.search(key) for pattern in patterns)):
        count, unit = int(match["count"]), _UNITS[match["unit"] or "day"]
        if count and (unit != "year" or count <= _MAX_YEARS):
            name = f"1 {unit}" if count == 1 else f"{count} {unit}s"
            return TimePoint(count * _HOURS_PER_UNIT[unit], name)
    matches = (point for point, pattern in _KEYWORD_PATTERNS.items() if pattern.search(key))
    return next(matches, ADMISSION)


def is_known_after_label(column: str, label: str) -> bool:
    """Return whether `column` is from the time point of `label` or later (default: follow-up)."""
    label_time = parse_time_point(label)
    return parse_time_point(column) >= (FOLLOW_UP if label_time == ADMISSION else label_time)
