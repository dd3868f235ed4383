from datetime import date, timedelta

import pytest

from models.triage.protocol import Rota, RotaDuty
from models.triage.rota_coverage import describe_uncovered_days

TODAY = date(2030, 1, 7)  # A Monday.
WORKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday")


def list_january_dates(*days):
    return tuple(date(2030, 1, day) for day in days)


@pytest.mark.parametrize(
    ("duties", "expected"),
    [
        ((), []),
        ((RotaDuty("A", WORKDAYS), RotaDuty("B", ("saturday", "sunday"))), []),
        ((RotaDuty("A", (*WORKDAYS, "sunday")),), ["on Saturday."]),
        ((RotaDuty("A", WORKDAYS, list_january_dates(5, 6)),), ["on Saturday, Sunday."]),
        (
            (RotaDuty("A", WORKDAYS, list_january_dates(12, 26)),),
            ["on Sunday.", "on 2030-01-19.", "After 2030-01-26"],
        ),
        (
            (RotaDuty("A", dates=list_january_dates(*range(7, 15), 18)),),
            ["on 2030-01-15 … 2030-01-17.", "After 2030-01-18"],
        ),
        (
            (RotaDuty("A", dates=tuple(TODAY + timedelta(days=day) for day in range(0, 21, 2))),),
            ["and 2 more", "After 2030-01-27"],
        ),
    ],
)
def test_uncovered_days_are_listed(duties, expected):
    messages = describe_uncovered_days(Rota(duties=duties), TODAY)
    assert all(part in message for part, message in zip(expected, messages, strict=True))
