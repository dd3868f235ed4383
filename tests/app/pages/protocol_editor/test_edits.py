import datetime as dt
import tomllib

import pytest
from msgspec.structs import replace

from app.pages.protocol_editor.coordinates import parse_coordinates
from app.pages.protocol_editor.edits import remove_item, set_rota_names, set_value
from ingest.core.errors import InputError
from models.triage import protocol as schema
from models.triage.protocol import DutyHours, Hospital, Rota, RotaDuty, Transfer, load_protocol
from models.triage.protocol_writer import encode_protocol
from models.triage.rota_coverage import compute_day_coverage

NORTH = 'Nörd "A" \\ #1'
MONDAY = dt.date(2027, 3, 1)
PROTOCOL = schema.TriageProtocol(
    format_version=2,
    name="<b>Ours</b>",
    scale=schema.ScaleRule("race", 4, True, True, "latest"),
    version="1.10",
    stroke_code=schema.StrokeCodeCriteria(2, True, True),
    windows=schema.TreatmentWindows(4.125, 12),
    travel=schema.TravelLimits(45, 0),
    case_mix=schema.RegionalCaseMix(1, 2.5, 1000, 4),
    model=schema.ModelRule(0.00005, "0" * 64),
    door_times=schema.DoorTimes(1, 2, 3, 4, 5),
    hospitals=(
        Hospital(NORTH, "thrombectomy_centre", "+34600", 0, 2, 3, 4, 40.123, -0.00001, True),
        Hospital("South", "thrombectomy_centre", duty_hours=(DutyHours(8, 20.5, ("tuesday",)),)),
        Hospital("East", "stroke_unit", "007"),
    ),
    rota=Rota(
        8, (RotaDuty(NORTH, ("monday",), (dt.date(2027, 3, 9),)), RotaDuty("South", ("tuesday",)))
    ),
    targets=schema.TimeTargets(12),
    coordinating_centre_phone="061",
    transfers=(Transfer("East", NORTH, 33), Transfer("East", "South", 21)),
    calibration=schema.DriveCalibration(0.9, 0.7, 1.4, 25),
)


def test_every_key_survives_a_round_trip(tmp_path):
    path = tmp_path / "ours.toml"
    path.write_bytes(encode_protocol(PROTOCOL))
    assert load_protocol(path) == PROTOCOL
    assert tomllib.loads(path.read_text("utf-8")).keys() == set(PROTOCOL.__struct_fields__)


def test_a_version_1_protocol_is_written_as_the_current_version(tmp_path):
    path = tmp_path / "race.toml"
    path.write_bytes(encode_protocol(load_protocol("race")))
    assert load_protocol(path) == replace(load_protocol("race"), format_version=2)


def test_renaming_a_hospital_updates_the_rota_and_transfers():
    edited = set_value(PROTOCOL, ("hospitals", 0, "name"), "North")
    assert [duty.hospital for duty in edited.rota.duties] == ["North", "South"]
    assert edited.transfers[0] == Transfer("East", "North", 33)


def test_removing_or_downgrading_a_centre_leaves_no_reference_to_it():
    removed = remove_item(PROTOCOL, ("hospitals",), 0)
    assert removed.transfers == (Transfer("East", "South", 21),)
    downgraded = set_value(PROTOCOL, ("hospitals", 0, "kind"), "stroke_unit")
    assert removed.rota.duties == downgraded.rota.duties == (RotaDuty("South", ("tuesday",)),)


def test_another_scale_does_not_inherit_the_cut_off():
    edited = schema.validate_protocol(set_value(PROTOCOL, ("scale", "name"), "madrid_direct"))
    assert edited.scale.cut_off == 2


def test_a_date_overrides_its_weekday_and_no_other_day():
    edited = set_rota_names(PROTOCOL, dt.date(2027, 3, 2), {NORTH})
    names = [compute_day_coverage(edited, dt.date(2027, 3, day)).names for day in (1, 2, 9, 16)]
    assert names == [{NORTH}, {NORTH}, {NORTH}, {"South"}]
    assert set_rota_names(edited, dt.date(2027, 3, 2), ()) == PROTOCOL


@pytest.mark.parametrize(
    ("day", "expected"),
    [(1, []), (2, [("02 20:30", "03 08:00")]), (3, [("03 08:00", "04 08:00")])],
)
def test_gaps_follow_the_rota_and_duty_hours(day, expected):
    gaps = compute_day_coverage(PROTOCOL, MONDAY.replace(day=day)).gaps
    assert [(f"{start:%d %H:%M}", f"{end:%d %H:%M}") for start, end in gaps] == expected


@pytest.mark.parametrize(
    "text",
    [
        "40.425, -3.71",
        " (40.425,-3.71) ",
        "40,425 −3,71",
        "40,425; -3,71",
        "40,425,-3,71",
        "40.425° N, 3.71° O",
        "40°25'30\"N 3°42'36\"W",
    ],
)
def test_coordinates_are_read_as_people_copy_them(text):
    assert parse_coordinates(text) == pytest.approx((40.425, -3.71))


@pytest.mark.parametrize(
    "text", ["", "40,41", "40.4168", "95.1, 3.2", "40.1, -3.7 W", "40°75'N 3°42'W", "1" * 9999]
)
def test_ambiguous_coordinates_are_rejected(text):
    with pytest.raises(InputError, match="latitude"):
        parse_coordinates(text)
