"""Patient IDs and visit times: the keys that link forms, monitor exports and outcomes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Self

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import truncate_for_message
from ingest.core.times import from_wall_clock, to_wall_clock
from ingest.parsing.dates import ClockTime, parse_date_or_datetime, parse_time_of_day
from ingest.parsing.id_headers import is_id_header
from ingest.parsing.patient_ids import normalize_patient_id
from ingest.parsing.scalars import reject_spreadsheet_error
from ingest.tables.table import Table

DATE_COLUMNS = (
    "date", "fecha", "datetime", "fecha_hora", "incident_date", "date_of_incident",
    "fecha_incidente", "admitted_at", "admission_date", "fecha_ingreso", "arrived_at",
)  # fmt: skip
TIME_OF_DAY_COLUMNS = ("time", "hora")

_ROUNDED_ID = re.compile(r"\d[.,]\d+e\+\d+")


@dataclass(frozen=True)
class Visit:
    """A patient and the wall-clock interval of their visit, which is None if unknown.

    `patient_key` is a result of `normalize_patient_id`, and is empty if there is no ID.
    """

    patient_key: str
    start: datetime | None = None
    end: datetime | None = None

    @classmethod
    def from_id_and_time(cls, patient_id: object, when: date | datetime | None) -> Self:
        """Return the visit of `patient_id` at `when`: an exact time, a whole day, or None."""
        patient_key = normalize_patient_id(str(patient_id or ""))
        if isinstance(when, datetime):
            naive_time = from_wall_clock(to_wall_clock(when))
            return cls(patient_key, naive_time, naive_time)
        if when is None:
            return cls(patient_key)
        return cls(patient_key, datetime.combine(when, time.min), datetime.combine(when, time.max))

    @property
    def exact_time(self) -> datetime | None:
        """The time of the visit, or None if it is unknown or only the day is known."""
        return self.start if self.start == self.end else None

    def compute_hours_until(self, other: Visit) -> float | None:
        """Return the hours until `other`: 0 on overlap, negative if earlier, None if unknown."""
        if self.start is None or self.end is None or other.start is None or other.end is None:
            return None
        if other.start > self.end:
            return (other.start - self.end).total_seconds() / 3600
        return min((other.end - self.start).total_seconds() / 3600, 0)


def find_first_column(table: Table, names: Iterable[str]) -> str | None:
    """Return the first column of `table` that matches one of `names`, or None."""
    return next(filter(None, map(table.find_column, names)), None)


def read_visits(table: Table) -> list[Visit]:
    """Return each row's visit, timed by `assessed_at` or else by date and time columns."""
    id_column = table.find_id_column()
    if id_column is None or not (id_column == "id" or is_id_header(id_column)):
        raise InputError(Message("needs a column with the patient's id"), table.source)
    ids = table.parse_column(id_column, _validate_id)
    assessment_times = _parse_dates(table, table.find_column("assessed_at"))
    dates = _drop_midnight_times(_parse_dates(table, find_first_column(table, DATE_COLUMNS)))
    time_column = find_first_column(table, TIME_OF_DAY_COLUMNS)
    if time_column and any(type(day) is date for day in dates):
        dates = list(
            map(
                _combine_date_and_time,
                dates,
                table.parse_column(time_column, parse_time_of_day),
                strict=True,
            )
        )
    rows = zip(ids, assessment_times, dates, strict=True)
    return [Visit.from_id_and_time(patient_id, exact or other) for patient_id, exact, other in rows]


def _validate_id(text: str) -> str:
    reject_spreadsheet_error(text)
    if _ROUNDED_ID.fullmatch(text.lower()):
        cause = Message(
            "a spreadsheet has rounded the id '{value}'; export the column as text",
            value=truncate_for_message(text),
        )
        raise InputError(cause)
    return text


def _parse_dates(table: Table, name: str | None) -> list[date | None]:
    if name is None:
        return [None] * len(table)
    order = table.get_date_order(name)
    return list(table.parse_column(name, lambda text: parse_date_or_datetime(text, order)))


def _drop_midnight_times(dates: list[date | None]) -> list[date | None]:
    """Return `dates` without times if all are midnight, as in a database's date column."""
    if any(isinstance(value, datetime) and value.time() != time.min for value in dates):
        return dates
    return [value.date() if isinstance(value, datetime) else value for value in dates]


def _combine_date_and_time(day: date | None, clock: ClockTime | None) -> date | None:
    return clock.combine_with(day) if type(day) is date and clock is not None else day
