from datetime import datetime, timedelta, timezone

import pytest

from ingest.cases.events import DestinationDecided
from ingest.cases.position import CasePosition, Position
from ingest.features import observe
from models.triage.protocol import load_protocol
from models.triage.result import compute_triage
from tests.models.example_forms import LEFT_MCA
from tests.models.sample_paths import PROTOCOL_V1_PATH
from tests.models.triage.test_result import NOW, get_past_time, run_triage

DRIVES = {"scene_to_local": 10, "scene_to_centre": 30}


def run_episode(minutes_ago, protocol="madrid-direct", drives=DRIVES, **options):
    times = {name: get_past_time(minutes=minutes) for name, minutes in minutes_ago.items()}
    observation = observe(LEFT_MCA | times | {"assessed_at": NOW})
    return compute_triage(observation, None, load_protocol(protocol), drives, **options)


@pytest.mark.parametrize(
    ("minutes_ago", "on_scene", "minutes_to_arrival"),
    [
        ({}, None, 30),
        ({"on_scene_at": 16}, 16, 30),
        ({"on_scene_at": 25, "departed_at": 10}, 15, 20),
        ({"departed_at": 45}, None, 0),
        ({"on_scene_at": 60, "departed_at": 40, "arrived_at": 5}, 20, -5),
        ({"on_scene_at": 60, "arrived_at": 5}, None, -5),
    ],
)
def test_time_on_scene_and_expected_arrival(minutes_ago, on_scene, minutes_to_arrival):
    clocks = run_episode(minutes_ago).clocks
    assert clocks.on_scene_minutes == on_scene
    assert clocks.is_over_target == (on_scene in (16, 20))
    assert clocks.expected_arrival == NOW + timedelta(minutes=minutes_to_arrival)


def test_the_windows_follow_the_confirmed_destination():
    decision = DestinationDecided("stroke_unit", at=NOW.astimezone())
    short, long = run_episode({"last_known_well": 100}, decision=decision).clocks.windows
    assert (short.minutes_left, short.minutes_left_at_arrival, short.door_minutes) == (170, 160, 60)
    assert long.closes_at == NOW + timedelta(hours=24, minutes=-100)


def test_the_time_found_starts_no_window():
    assert run_episode({"found_at": 30}).clocks.windows == ()


def test_a_drive_time_by_hospital_gives_the_arrival():
    result = run_episode({}, PROTOCOL_V1_PATH, None)
    assert result.clocks.expected_arrival is None
    minutes = {hospital.name: 5 for hospital in result.protocol.hospitals}
    minutes[result.destination.hospitals[0].name] = 22
    position = CasePosition(Position(0, 0, "map", minutes), NOW)
    clocks = run_episode({}, PROTOCOL_V1_PATH, None, position=position).clocks
    assert clocks.expected_arrival == NOW + timedelta(minutes=22)


def test_the_arrival_keeps_the_offset_of_the_form():
    now = datetime(2027, 1, 4, 12, tzinfo=timezone(timedelta(hours=5, minutes=45)))
    clocks = run_triage(LEFT_MCA | {"assessed_at": now}, drives=(10, 30)).clocks
    assert clocks.expected_arrival.isoformat() == "2027-01-04T12:30:00+05:45"


@pytest.mark.parametrize(
    ("is_confirmed", "milestones", "step"),
    [
        (False, (), "confirm_destination"),
        (True, (), "pre_alert"),
        (True, ("departed_at",), "pre_alert"),
        (True, ("pre_alert_at",), "depart"),
        (True, ("pre_alert_at", "departed_at"), "arrive"),
        (False, ("arrived_at",), None),
    ],
)
def test_next_step(is_confirmed, milestones, step):
    decision = DestinationDecided("stroke_unit", at=NOW.astimezone()) if is_confirmed else None
    assert run_episode(dict.fromkeys(milestones, 1), decision=decision).next_step == step
