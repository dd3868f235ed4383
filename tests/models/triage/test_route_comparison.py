import pytest

from models.triage.protocol import DoorTimes, Hospital
from models.triage.route_comparison import (
    compare_routes,
    predict_lvo_thrombectomy_outcome,
    predict_lvo_thrombolysis_outcome,
    predict_no_lvo_thrombolysis_outcome,
    resolve_door_times,
)

LAMS_CASE_MIX = {"lvo": 0.4538, "ischemic_no_lvo": 0.1092, "hemorrhage": 0.3445, "other": 0.0924}
FAST_DOOR_TIMES = DoorTimes(local_door_to_needle=30, local_door_in_door_out=50)
SLOW_DOOR_TIMES = DoorTimes(local_door_to_needle=60, local_door_in_door_out=120)


def build_drive_minutes(to_centre):
    return {"scene_to_local": 10, "scene_to_centre": to_centre, "local_to_centre": to_centre}


def test_curves_at_two_hours():
    assert predict_lvo_thrombolysis_outcome(120) == pytest.approx(0.1908, abs=5e-5)
    assert predict_lvo_thrombectomy_outcome(120) == pytest.approx(0.3160, abs=5e-5)
    assert predict_no_lvo_thrombolysis_outcome(120) == pytest.approx(0.5736, abs=5e-5)


@pytest.mark.parametrize(
    ("to_centre", "door_times", "direct", "local_first", "better"),
    [
        (30, FAST_DOOR_TIMES, 0.4290, 0.4303, "tie"),
        (30, SLOW_DOOR_TIMES, 0.4290, 0.4206, "tie"),
        (90, FAST_DOOR_TIMES, 0.4150, 0.4263, "local_first"),
        (90, SLOW_DOOR_TIMES, 0.4150, 0.4166, "tie"),
    ],
)
def test_worked_examples(to_centre, door_times, direct, local_first, better):
    routes = compare_routes(LAMS_CASE_MIX, 60, build_drive_minutes(to_centre), door_times)
    assert (routes.direct, routes.local_first) == pytest.approx((direct, local_first), abs=5e-5)
    assert routes.better == better
    assert routes.summary.startswith("No clear difference") == (better == "tie")


def test_thrombectomy_benefit_falls_to_its_floor_and_never_rises_again():
    curve = [predict_lvo_thrombectomy_outcome(minutes) for minutes in range(0, 6000, 5)]
    assert curve == sorted(curve, reverse=True)
    assert predict_lvo_thrombectomy_outcome(271) > 0.28
    assert curve[-1] == 0.129


def test_without_thrombolysis_only_the_time_to_puncture_matters():
    routes = compare_routes(
        LAMS_CASE_MIX, 60, build_drive_minutes(90), FAST_DOOR_TIMES, thrombolysis_window_minutes=0
    )
    gained = (0.3394 - 0.042 + 0.001764) - (0.3394 - 0.048 + 0.002304)  # 210 against 240 min
    assert routes.direct - routes.local_first == pytest.approx(0.4538 * (1 - 0.1328) * gained)


def test_a_hospital_overrides_only_the_door_times_that_it_states():
    local = Hospital("A", "stroke_unit", door_to_needle=25)
    centre = Hospital("B", "thrombectomy_centre", door_to_puncture=45)
    expected = DoorTimes(local_door_to_needle=25, centre_door_to_puncture=45)
    assert resolve_door_times(DoorTimes(), local, centre) == expected
