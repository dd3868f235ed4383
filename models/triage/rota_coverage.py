"""The days and hours in which a protocol has no thrombectomy centre on call."""

import datetime as dt
from collections.abc import Sequence
from itertools import pairwise
from typing import Final, NamedTuple, get_args

from msgspec.structs import replace

from ingest.core.message import Message
from models.triage.protocol import Rota, TriageProtocol, Weekday

WEEKDAY_LABELS: Final = (
    Message("Monday"),
    Message("Tuesday"),
    Message("Wednesday"),
    Message("Thursday"),
    Message("Friday"),
    Message("Saturday"),
    Message("Sunday"),
)
_MAX_LISTED_RANGES: Final = 8
_ONE_DAY: Final = dt.timedelta(days=1)
_HORIZON: Final = dt.timedelta(days=5 * 366)


class DayCoverage(NamedTuple):
    """`names` are on call for some of the day. `gaps` are the (start, end) times without any."""

    names: frozenset[str]
    gaps: tuple[tuple[dt.datetime, dt.datetime], ...]


def compute_day_coverage(protocol: TriageProtocol, date: dt.date) -> DayCoverage:
    """Return the coverage of the 24 hours from the rota's change on `date`, in local time."""
    first_hour = protocol.rota.changes_at_hour
    offsets = {0.0, 24.0} | {
        (hour - first_hour) % 24
        for centre in protocol.list_hospitals("thrombectomy_centre")
        for shift in centre.duty_hours
        for hour in (shift.from_hour, shift.to_hour)
    }
    midnight = dt.datetime.combine(date, dt.time())
    times = {midnight + dt.timedelta(minutes=round(60 * (first_hour + h))) for h in offsets}
    names: set[str] = set()
    gaps: list[tuple[dt.datetime, dt.datetime]] = []
    for start, end in pairwise(sorted(times)):
        if centres := protocol.list_on_call_centres(start + (end - start) / 2):
            names.update(centre.name for centre in centres)
        elif gaps and gaps[-1][1] == start:
            gaps[-1] = gaps[-1][0], end
        else:
            gaps.append((start, end))
    return DayCoverage(frozenset(names), tuple(gaps))


def describe_uncovered_hours(protocol: TriageProtocol, today: dt.date) -> list[Message]:
    """Return sentences that name the hours, from `today` on, that duty hours leave uncovered.

    Days that have no centre on the rota are left to `describe_uncovered_days`.
    """
    if not any(centre.duty_hours for centre in protocol.list_hospitals("thrombectomy_centre")):
        return []
    duties = protocol.rota.duties
    weekly_duties = tuple(replace(duty, dates=()) for duty in duties)
    weekly_protocol = replace(protocol, rota=replace(protocol.rota, duties=weekly_duties))
    rota_weekdays = {weekday for duty in duties for weekday in duty.weekdays}
    weekdays_by_hours: dict[str, list[int]] = {}
    for index, weekday in enumerate(get_args(Weekday)):
        if weekday in rota_weekdays or not duties:
            date = today + (index - today.weekday()) * _ONE_DAY
            weekdays_by_hours.setdefault(_format_gaps(weekly_protocol, date), []).append(index)
    dates_by_hours: dict[str, list[dt.date]] = {}
    for date in sorted({date for duty in duties for date in duty.dates}):
        if today <= date <= today + _HORIZON:
            dates_by_hours.setdefault(_format_gaps(protocol, date), []).append(date)
    days_by_hours = [
        *((hours, _join_weekdays(indices)) for hours, indices in weekdays_by_hours.items()),
        *((hours, _join_dates(dates)) for hours, dates in dates_by_hours.items()),
    ]
    return [
        Message("Duty hours leave no centre on call on {days}: {hours}.", days=days, hours=hours)
        for hours, days in days_by_hours
        if hours
    ]


def _format_gaps(protocol: TriageProtocol, date: dt.date) -> str:
    gaps = compute_day_coverage(protocol, date).gaps
    return ", ".join(f"{start:%H:%M}–{end:%H:%M}" for start, end in gaps)


def describe_uncovered_days(rota: Rota, today: dt.date) -> list[Message]:
    """Return sentences that name the days, from `today` on, with no centre on call.

    A rota without duties covers every day, because every centre then counts as on call.
    """
    covered = {weekday for duty in rota.duties for weekday in duty.weekdays}
    uncovered = [index for index, name in enumerate(get_args(Weekday)) if name not in covered]
    if not rota.duties or not uncovered:
        return []
    dates = {
        date
        for duty in rota.duties
        for date in duty.dates
        if today <= date <= today + _HORIZON and date.weekday() in uncovered
    }
    dated_weekdays = sorted({date.weekday() for date in dates})
    messages = []
    if weekdays := [index for index in uncovered if index not in dated_weekdays]:
        messages.append(
            Message("The rota has no centre on call on {days}.", days=_join_weekdays(weekdays))
        )
    if dates:
        last_date = max(dates)
        period = (today + offset * _ONE_DAY for offset in range((last_date - today).days))
        if missing := [
            day for day in period if day.weekday() in dated_weekdays and day not in dates
        ]:
            messages.append(
                Message("The rota has no centre on call on {days}.", days=_join_dates(missing))
            )
        messages.append(
            Message(
                "After {date}, the rota has no centre on call on {days}.",
                date=last_date.isoformat(),
                days=_join_weekdays(dated_weekdays),
            )
        )
    return messages


def _join_weekdays(indices: Sequence[int]) -> Message:
    """Return a list of weekdays in which each name can still be translated."""
    first = WEEKDAY_LABELS[indices[0]]
    if len(indices) == 1:
        return first
    return Message("{first}, {rest}", first=first, rest=_join_weekdays(indices[1:]))


def _join_dates(dates: Sequence[dt.date]) -> str:
    """Return ascending `dates` as a list in which consecutive days form a range."""
    ranges: list[tuple[dt.date, dt.date]] = []
    for date in dates:
        if ranges and ranges[-1][1] + _ONE_DAY == date:
            ranges[-1] = (ranges[-1][0], date)
        else:
            ranges.append((date, date))
    texts = [str(start) if start == end else f"{start} … {end}" for start, end in ranges]
    omitted_count = sum((end - start).days + 1 for start, end in ranges[_MAX_LISTED_RANGES:])
    listed = ", ".join(texts[:_MAX_LISTED_RANGES])
    if omitted_count:
        return Message("{dates} and {count} more", dates=listed, count=omitted_count)
    return listed
