from datetime import date

import pytest
from msgspec.structs import replace

from models.triage.protocol import DutyHours, Hospital, Rota, RotaDuty, load_protocol
from models.triage.protocol_check import list_protocol_warnings

TODAY = date(2030, 1, 9)  # A Wednesday.
WORKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday")
MAIN = Hospital("Main", "thrombectomy_centre", latitude=40.48, longitude=-3.69)
DAYTIME = Hospital(
    "Daytime",
    "thrombectomy_centre",
    latitude=40.38,
    longitude=-3.70,
    duty_hours=(DutyHours(from_hour=8, to_hour=15),),
)


def list_warnings(hospitals, *duties):
    rota = Rota(changes_at_hour=8, duties=duties)
    return list_protocol_warnings(replace(load_protocol(), hospitals=hospitals, rota=rota), TODAY)


def test_hours_without_a_centre_are_named_by_weekday_and_by_date():
    assert list_warnings((MAIN, DAYTIME)) == []
    assert list_warnings(
        (MAIN, DAYTIME),
        RotaDuty("Main", WORKDAYS, (date(2030, 1, 12),)),
        RotaDuty("Daytime", ("saturday",), (date(2030, 1, 1), date(2030, 2, 5))),
    ) == [
        "The rota has no centre on call on Sunday.",
        "Duty hours leave no centre on call on Saturday: 15:00–08:00.",
        "Duty hours leave no centre on call on 2030-02-05: 15:00–08:00.",
    ]


@pytest.mark.parametrize(
    ("latitude", "longitude", "expected"),
    [(-3.6, 40.4, "of Unit seem to be swapped"), (40.4, 3.6, "Unit is over 200 km")],
)
def test_distant_hospital_is_named(latitude, longitude, expected):
    unit = Hospital("Unit", "stroke_unit", latitude=latitude, longitude=longitude)
    (warning,) = list_warnings((MAIN, DAYTIME, unit))
    assert expected in warning
