"""Hospital selection from drive times. Expected values are calculated by hand."""

from datetime import datetime, timedelta
from statistics import NormalDist

import numpy as np
import pytest
from msgspec import structs

from ingest.cases.events import DestinationDecided
from ingest.cases.position import CasePosition, Position
from ingest.core.errors import InputError
from ingest.features import observe
from models.triage.drive_calibration import Trip, fit_calibration
from models.triage.protocol import (
    DoorTimes,
    DriveCalibration,
    DutyHours,
    Hospital,
    Rota,
    RotaDuty,
    Transfer,
    TravelLimits,
    load_protocol,
    validate_protocol,
)
from models.triage.result import compute_triage
from models.triage.route_comparison import RACE_POSITIVE_CASE_MIX, compare_routes
from tests.models.example_forms import LEFT_MCA
from tests.models.sample_paths import PROTOCOL_V1_PATH

NOW = datetime(2027, 1, 5, 7, 30)  # A Tuesday.
HOSPITALS = (
    Hospital("Far", "thrombectomy_centre"),
    Hospital("Near", "thrombectomy_centre"),
    Hospital("Unit", "stroke_unit"),
    Hospital("General", "general"),
)
MINUTES = {"Far": 50, "Near": 40, "Unit": 10, "General": 5}
PROTOCOL = structs.replace(load_protocol(), hospitals=HOSPITALS)


def make_position(minutes=MINUTES, age_minutes=0, **options):
    point = Position(40, -3, "gps", minutes)
    return CasePosition(point, NOW - timedelta(minutes=age_minutes), **options)


def run_triage(position=None, *, form=(), typed=None, decision=None, **protocol_changes):
    observation = observe(LEFT_MCA | {"assessed_at": NOW} | dict(form))
    protocol = structs.replace(PROTOCOL, **protocol_changes)
    position = position or make_position()
    return compute_triage(observation, None, protocol, typed, decision=decision, position=position)


def test_the_quickest_centre_gets_a_calibrated_range():
    result = run_triage(calibration=DriveCalibration(0.5, 0.75, 1.5, 30))
    assert result.destination.hospital.name == "Near"
    assert (result.clocks.drive_minutes, result.clocks.drive_minutes_range) == (20, (15, 30))
    assert result.clocks.expected_arrival == NOW + timedelta(minutes=20)
    assert [item.hospital.name for item in result.ranking.options] == [*reversed(MINUTES)]
    assert result.to_json()["drive_minutes"] == MINUTES


@pytest.mark.parametrize(
    ("near_minutes", "expected_name", "has_note"),
    [(10, "Near", False), (28, "Near", True), (31, "Far", False)],
)
def test_the_rota_applies_at_the_arrival_time(near_minutes, expected_name, has_note):
    rota = Rota(8, (RotaDuty("Near", ("monday",)), RotaDuty("Far", ("tuesday",))))
    result = run_triage(make_position(MINUTES | {"Near": near_minutes}), rota=rota)
    assert result.destination.hospital.name == expected_name
    assert any("phone first" in note for note in result.route_notes) == has_note


@pytest.mark.parametrize(
    ("shift", "expected_name"),
    [
        (DutyHours(8, 15), "Near"),
        (DutyHours(20, 8), "Far"),
        (DutyHours(20, 9, ("monday",)), "Near"),
        (DutyHours(20, 9, ("tuesday",)), "Far"),
        (DutyHours(0, 24, ("tuesday",)), "Near"),
    ],
)
def test_duty_hours_apply_at_the_arrival_time(shift, expected_name):
    hospitals = (HOSPITALS[0], structs.replace(HOSPITALS[1], duty_hours=(shift,)))
    assert run_triage(hospitals=hospitals).destination.hospital.name == expected_name


def test_a_typed_time_overrides_the_region_in_the_travel_limit():
    limits = TravelLimits(max_extra_minutes=25)
    assert run_triage(travel=limits).destination.hospital.name == "Unit"
    result = run_triage(travel=limits, typed={"scene_to_centre": 30})
    assert result.destination.hospital.name == "Near"
    assert (result.clocks.drive_minutes, result.clocks.drive_minutes_range) == (30, None)


def test_moving_updates_the_arrival_and_not_the_destination():
    moved = make_position({"Far": 20, "Near": 35, "Unit": 1}, 2, minutes_at_decision=MINUTES)
    result = run_triage(
        moved,
        form={"departed_at": NOW - timedelta(minutes=12)},
        decision=DestinationDecided("thrombectomy_centre", "Near"),
        travel=TravelLimits(max_extra_minutes=15),
        typed={"scene_to_local": 30},
    )
    assert result.transport.option.hospital.name == "Near"
    assert result.clocks.expected_arrival == NOW + timedelta(minutes=33)


def test_passing_a_stroke_unit_does_not_reverse_the_advice():
    moved = make_position({"Far": 45, "Near": 35, "Unit": 1}, minutes_at_decision=MINUTES)
    limits, decision = TravelLimits(max_extra_minutes=30), DestinationDecided("thrombectomy_centre")
    assert run_triage(moved, travel=limits).destination.kind == "stroke_unit"
    result = run_triage(moved, travel=limits, decision=decision)
    assert result.destination.kind == "thrombectomy_centre"
    assert result.transport.option is None  # The position selects no hospital for a decision.


@pytest.mark.parametrize(
    ("position", "expected_text"),
    [
        (make_position(None), "off the map"),
        (make_position(age_minutes=7), "7 min ago"),
        (make_position({"Far": 50, "Unit": 10}), "may be nearer: Near"),
    ],
)
def test_a_doubtful_position_has_a_note(position, expected_text):
    (note,) = run_triage(position).route_notes
    assert expected_text in note


def test_the_route_comparison_takes_the_best_stroke_unit():
    hospitals = (*HOSPITALS, Hospital("Fast", "stroke_unit", door_to_needle=20))
    position = make_position(
        MINUTES | {"Fast": 15}, transfer_minutes={"Unit": {"Near": 35}, "Fast": {"Near": 99}}
    )
    (route,) = run_triage(
        position,
        form={"last_known_well": NOW - timedelta(minutes=60)},
        hospitals=hospitals,
        transfers=(Transfer("Fast", "Far", 25),),
    ).routes
    drives = {"scene_to_local": 15, "scene_to_centre": 40, "local_to_centre": 25}
    expected = compare_routes(RACE_POSITIVE_CASE_MIX, 60, drives, DoorTimes(20))
    assert route.local_hospitals == ("Fast",)
    assert (route.direct, route.local_first) == (expected.direct, expected.local_first)


def test_a_fixed_transfer_needs_no_region():
    protocol = structs.replace(PROTOCOL, transfers=(Transfer("Unit", "Near", 25),))
    observation = observe(LEFT_MCA | {"assessed_at": NOW})
    typed = {"scene_to_local": 10, "scene_to_centre": 40}
    expected = compute_triage(observation, None, PROTOCOL, typed | {"local_to_centre": 25}).routes
    assert len(expected) == 1
    assert compute_triage(observation, None, protocol, typed).routes == expected


@pytest.mark.parametrize(
    "changes",
    [
        {"transfers": (Transfer("Unit", "Unlisted", 5),)},
        {"transfers": (Transfer("Unit", "Unit", 5),)},
        {"transfers": (Transfer("Unit", "Far", 5), Transfer("Unit", "Far", 6))},
        {"hospitals": (Hospital("A", "general", latitude=40),)},
    ],
)
def test_inconsistent_geography_is_refused(changes):
    with pytest.raises(InputError, match=next(iter(changes))):
        validate_protocol(structs.replace(PROTOCOL, **changes))


def test_the_version_2_sample_keeps_its_geography():
    protocol = load_protocol(PROTOCOL_V1_PATH.with_stem("protocol-v2"))
    first, second, *_ = protocol.hospitals
    assert (first.latitude, first.longitude, first.neurosurgery) == (40.0054, -19.9894, True)
    assert second.duty_hours == (DutyHours(8, 20.5, ("thursday", "friday")),)
    assert protocol.transfers == (Transfer("Unit C", "Centre A", 35),)
    assert protocol.calibration == DriveCalibration(0.85, 0.75, 1.4, 42)
    assert protocol.coordinating_centre_phone == "000 112"


def test_calibration_ignores_forgotten_milestones_and_covers_80_percent():
    ratios = 0.8 * np.exp([NormalDist(0, 0.15).inv_cdf(rank / 401) for rank in range(1, 401)])
    trips = [Trip(20, 20 * ratio) for ratio in ratios] + [Trip(20, 600), Trip(20, 0)] * 20
    calibration = fit_calibration(trips)
    assert (calibration.trip_count, calibration.factor) == (400, pytest.approx(0.8, abs=0.002))
    assert calibration.low_ratio == pytest.approx(np.exp(-1.2816 * 0.15), abs=0.002)
    assert calibration.high_ratio == pytest.approx(np.exp(1.2816 * 0.15), abs=0.002)
    with pytest.raises(InputError, match="There are 19"):
        fit_calibration(trips[:19])
