from datetime import datetime, timedelta

import pytest
from msgspec import structs

from ingest.core.times import to_wall_clock
from ingest.features import observe
from ingest.recording import Recording
from models.bundle import load_bundle
from models.triage.protocol import ScaleRule, load_protocol
from models.triage.result import compute_triage
from tests.models.example_forms import LEFT_MCA, NORMAL, remove_fields
from tests.models.sample_paths import PROTOCOL_V1_PATH

NOW = datetime(2027, 1, 4, 12)
BORDERLINE = NORMAL | {"arm_right": 3, "leg_right": 3}


def run_triage(form, protocol="madrid-direct", bundle=None, drives=None, recording=None):
    protocol = protocol if hasattr(protocol, "scale") else load_protocol(protocol)
    drives = drives and dict(
        zip(("scene_to_local", "scene_to_centre", "local_to_centre"), drives, strict=False)
    )
    return compute_triage(observe({"assessed_at": NOW} | form, recording), bundle, protocol, drives)


def get_past_time(**duration):
    return NOW - timedelta(**duration)


@pytest.mark.parametrize(
    ("form", "kind", "reason"),
    [
        ({}, "undecided", "not decided"),
        (NORMAL, "stroke_unit", "Madrid-DIRECT 0, negative"),
        (NORMAL | {"age": 95}, "stroke_unit", "Madrid-DIRECT -10, negative"),
        (LEFT_MCA, "thrombectomy_centre", "unknown onset does not rule out"),
        (
            LEFT_MCA | {"on_waking": True, "found_at": get_past_time(hours=1)},
            "thrombectomy_centre",
            "4, pos",
        ),
        (
            LEFT_MCA | {"last_known_well": get_past_time(hours=24)},
            "thrombectomy_centre",
            "4, positive",
        ),
        (
            LEFT_MCA | {"last_known_well": get_past_time(hours=24, minutes=1)},
            "stroke_unit",
            "24 hours",
        ),
        (LEFT_MCA | {"found_at": get_past_time(hours=25)}, "stroke_unit", "24 hours"),
        (
            {"last_known_well": get_past_time(days=2), "found_at": get_past_time(hours=1)},
            "stroke_unit",
            "neurologist",
        ),
        (
            LEFT_MCA | {"last_known_well": get_past_time(days=-2)},
            "thrombectomy_centre",
            "unknown onset",
        ),
        (LEFT_MCA | {"last_known_well": datetime(1970, 1, 1, 1)}, "thrombectomy_centre", "unknown"),
        (LEFT_MCA | {"unstable": True, "glucose_mg_dl": 30}, "nearest_hospital", "Unstable"),
        (LEFT_MCA | {"glucose_mmol_l": 2.5}, "undecided", "Low glucose"),
        (LEFT_MCA | {"glucose_mmol_l": 3.3}, "thrombectomy_centre", "4, positive"),
        (LEFT_MCA | {"glucose_mg_dl": 59}, "undecided", "Low glucose"),
        (LEFT_MCA | {"prior_mrs": 4}, "stroke_unit", "prior dependency"),
        (LEFT_MCA | {"severe_dementia": True}, "stroke_unit", "dementia"),
        (LEFT_MCA | {"terminal_illness": True}, "stroke_unit", "irreversible"),
        (LEFT_MCA | {"age": 88, "prior_mrs": 0}, "stroke_unit", "Only age"),
        (remove_fields(LEFT_MCA, "sbp"), "undecided", "0–4, not decided"),
    ],
)
def test_default_destination(form, kind, reason):
    destination = run_triage(form).destination
    assert destination.kind == kind
    assert reason in " ".join(destination.reasons)


def test_the_protocol_chooses_the_scale_and_the_cut_off():
    hypertensive = LEFT_MCA | {"sbp": 215}
    assert run_triage(hypertensive).destination.kind == "stroke_unit"
    assert run_triage(hypertensive, "race").destination.kind == "thrombectomy_centre"
    strict = structs.replace(load_protocol("race"), scale=ScaleRule("race", 9))
    assert run_triage(hypertensive, strict).destination.kind == "stroke_unit"


@pytest.mark.parametrize(
    ("drives", "kind"),
    [
        ((10, 40), "thrombectomy_centre"),
        ((10, 41), "stroke_unit"),
        ((50, 61), "stroke_unit"),
        ((70, 65), "thrombectomy_centre"),
    ],
)
def test_travel_limits(drives, kind):
    assert run_triage(LEFT_MCA, PROTOCOL_V1_PATH, drives=drives).destination.kind == kind


def test_the_centre_on_call_is_listed_and_an_uncovered_day_is_reported():
    assert [
        hospital.phone for hospital in run_triage(LEFT_MCA, PROTOCOL_V1_PATH).destination.hospitals
    ] == ["000 001"]
    sunday = run_triage(
        LEFT_MCA | {"assessed_at": datetime(2027, 1, 10, 12)}, PROTOCOL_V1_PATH
    ).destination
    assert sunday.hospitals == ()
    assert "rota names no centre" in sunday.reasons[-1]


@pytest.mark.parametrize(
    ("form", "disputed"),
    [
        (BORDERLINE | {"sbp": 180}, "band's edge"),
        (BORDERLINE | {"sbp": 181}, None),
        (LEFT_MCA | {"sbp": 180}, None),
        (NORMAL | {"commands": 1, "unaware_of_arm": True}, "once or twice"),
        (NORMAL | {"commands": 1, "unaware_of_arm": True, "sbp": 180}, "bands, and commands"),
    ],
)
def test_a_disputed_reading_is_mentioned_only_when_it_changes_the_verdict(form, disputed):
    warnings = [warning for warning in run_triage(form).warnings if "disagree" in warning]
    assert [disputed in warning for warning in warnings] == ([True] if disputed else [])


def test_a_verdict_that_depends_on_neglect_warns():
    form = remove_fields(NORMAL, "unaware_of_arm", "unaware_of_weakness") | {
        "arm_left": 4,
        "neglect": 1,
    }
    assert any("standing in" in warning for warning in run_triage(form).warnings)
    assert not run_triage(form | {"gaze": 1}).warnings


def test_a_verdict_that_depends_on_an_untestable_limb_warns():
    form = NORMAL | {"arm_right": 3, "leg_right": "untestable"}
    assert any("untestable" in warning for warning in run_triage(form).warnings)
    assert not run_triage(form | {"gaze": 1}).warnings


def test_an_old_pressure_is_used_and_its_age_is_reported():
    recording = Recording().with_reading("sbp", to_wall_clock(get_past_time(minutes=25)), 195)
    triaged = run_triage(remove_fields(LEFT_MCA, "sbp"), recording=recording)
    assert triaged.score.total_text == "2"
    assert "The last pressure is 25 min old." in triaged.warnings


def test_routes_need_all_three_drives_and_a_choice_to_make():
    form = LEFT_MCA | {"last_known_well": get_past_time(hours=1)}
    assert not run_triage(form, drives=(10, 30)).routes
    assert not run_triage(form | {"unstable": True}, drives=(10, 30, 30)).routes
    assert not run_triage(
        LEFT_MCA | {"found_at": get_past_time(days=2)}, drives=(10, 30, 30)
    ).routes
    fast, slow = run_triage(form, PROTOCOL_V1_PATH, drives=(10, 30, 30)).routes
    assert (fast.local_hospitals, slow.local_hospitals) == (("Unit C",), ("Unit D",))
    assert fast.local_first > slow.local_first


def test_an_anticoagulated_patient_gains_nothing_from_earlier_thrombolysis():
    form = LEFT_MCA | {"last_known_well": get_past_time(hours=2)}
    assert run_triage(form, drives=(5, 130, 130)).routes[0].better == "local_first"
    (route,) = run_triage(form | {"anticoagulant": True}, drives=(5, 130, 130)).routes
    assert route.direct > route.local_first


@pytest.fixture(scope="module")
def bundle():
    return load_bundle("triage")


def test_the_regional_case_mix_shifts_the_odds_by_bayes_rule(bundle):
    before = run_triage(BORDERLINE, bundle=bundle).estimate.probabilities
    after = run_triage(BORDERLINE, PROTOCOL_V1_PATH, bundle).estimate.probabilities
    fitted = bundle.manifest.case_mix
    shift = (10 / 50) / (fitted["lvo"] / fitted["other"])
    odds = before["lvo"] / before["other"]
    assert after["lvo"] / after["other"] == pytest.approx(odds * shift, rel=1e-3)


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        (NORMAL | {"headache": True, "vomiting": True, "sbp": 190}, "subarachnoid"),
        (NORMAL | {"ataxia": 2, "dysarthria": 2}, "posterior"),
        (NORMAL | {"consciousness": 1}, "posterior"),
        (NORMAL | {"vertigo": True}, "posterior"),
        (LEFT_MCA | {"diplopia": True}, "posterior"),
        (LEFT_MCA | {"arm_left": 4, "leg_left": 4}, "posterior"),
        (LEFT_MCA | {"glucose_mg_dl": 35}, "hypoglycemia"),
    ],
)
def test_the_simulated_model_is_never_sure_of_an_unusual_presentation(bundle, form, cause):
    result = run_triage(form, bundle=bundle)
    assert result.estimate.uncertain
    assert f"This may be {cause}" in " ".join(result.estimate.warnings)
    assert result.estimate.withheld == (cause == "hypoglycemia")
    assert "This may be" not in " ".join(result.warnings), "the alert already says so"


def test_drowsiness_and_headache_with_hemiplegia_are_not_withheld(bundle):
    form = LEFT_MCA | {"consciousness": 1, "headache": True}
    assert not run_triage(form, bundle=bundle).estimate.warnings


def test_routes_count_the_minutes_driven_since_the_departure_once():
    form = LEFT_MCA | {"last_known_well": get_past_time(hours=1)}
    at_departure = form | {"assessed_at": get_past_time(minutes=15)}
    (expected,) = run_triage(at_departure, drives=(20, 40, 30)).routes
    on_the_way = form | {"departed_at": get_past_time(minutes=15)}
    (route,) = run_triage(on_the_way, drives=(20, 40, 30)).routes
    assert route.direct == pytest.approx(expected.direct)
    assert route.local_first == pytest.approx(expected.local_first)


def test_a_last_dose_alone_raises_the_anticoagulant_alert():
    result = run_triage(LEFT_MCA | {"anticoagulant_last_dose": get_past_time(hours=2)})
    texts = [alert.text for alert in result.alerts]
    assert "Anticoagulated: drug unknown, last dose 2 h ago." in texts


def test_a_last_dose_in_the_future_is_reported_as_unknown():
    form = LEFT_MCA | {"anticoagulant": True, "anticoagulant_last_dose": NOW + timedelta(days=1)}
    texts = [alert.text for alert in run_triage(form).alerts]
    assert "Anticoagulated: drug unknown, last dose unknown." in texts
