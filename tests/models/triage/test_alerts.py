"""The boundaries of each alert rule, on one examination. Whole episodes run through the command."""

from dataclasses import replace

import pytest

from ingest.features import observe
from ingest.schema.catalogue import POSTERIOR_SIGNS
from models.estimate import Estimate
from models.triage import examinations
from models.triage.protocol import load_protocol
from models.triage.result import compute_triage
from tests.models import example_forms
from tests.models.triage.test_result import get_past_time, run_triage

CHECKED = dict.fromkeys(POSTERIOR_SIGNS, False) | {"glucose_mg_dl": 100}
NORMAL, LEFT_MCA = example_forms.NORMAL | CHECKED, example_forms.LEFT_MCA | CHECKED
VITALS = {"age": 70, "sbp": 150, "glucose_mg_dl": 100}
BLEED_HISTORY = {"headache": True, "vomiting": True}


@pytest.mark.parametrize(
    ("form", "codes"),
    [
        (NORMAL | {"glucose_mg_dl": 60, "spo2": 94, "anticoagulant": False}, []),
        (NORMAL | {"glucose_mg_dl": 400, "sbp": 219, "dbp": 119, "seizure": False}, []),
        ({"glucose_mg_dl": 59}, ["hypoglycemia"]),
        ({"glucose_mg_dl": "LO"}, ["hypoglycemia"]),
        ({"glucose_mg_dl": 401}, ["hyperglycemia"]),
        ({"glucose_mmol_l": "HI"}, ["hyperglycemia"]),
        (NORMAL | {"sbp": 220}, ["severe_hypertension"]),
        ({"sbp": 190, "dbp": 120}, ["severe_hypertension"]),
        ({"sbp": 150, "dbp": 160}, []),
        ({"dbp": 120}, ["severe_hypertension"]),
        ({"spo2": 93}, ["low_spo2"]),
        (LEFT_MCA | {"sbp": 89}, ["low_pressure"]),
        (LEFT_MCA | {"sbp": 90}, []),
        ({"anticoagulant": True}, ["anticoagulant"]),
        ({"seizure": True}, ["seizure_at_onset"]),
        (NORMAL | {"consciousness": 2}, ["basilar_suspected"]),
        (NORMAL | {"ataxia": 2}, ["basilar_suspected"]),
        (NORMAL | {"visual": 3}, ["basilar_suspected"]),
        (NORMAL | {"arm_left": 1, "leg_right": 1}, ["basilar_suspected"]),
        (NORMAL | {"consciousness": 1, "arm_left": 1}, ["basilar_suspected"]),
        ({"gcs": 8}, ["airway", "basilar_suspected"]),
        ({"gcs": 9}, ["basilar_suspected"]),
        ({"gcs": 11, "aphasia": True}, []),
        ({"gcs": 5, "glucose_mg_dl": 30}, ["airway", "hypoglycemia"]),
        (LEFT_MCA | {"consciousness": 2}, []),
        (LEFT_MCA | {"leg_left": 1}, []),
        (LEFT_MCA | {"dysphagia": True, "vertigo": True}, []),
        (LEFT_MCA | {"diplopia": True}, ["basilar_suspected"]),
        (LEFT_MCA | {"arm_left": 4}, ["basilar_suspected"]),
        (NORMAL | {"headache": True}, []),
        (NORMAL | BLEED_HISTORY, ["subarachnoid_suspected"]),
        (NORMAL | BLEED_HISTORY | {"consciousness": 1}, ["subarachnoid_suspected"]),
        (
            NORMAL | BLEED_HISTORY | {"diplopia": True},
            ["subarachnoid_suspected", "basilar_suspected"],
        ),
        (LEFT_MCA | {"headache": True}, []),
        (LEFT_MCA | BLEED_HISTORY, ["hemorrhage_suspected"]),
        (BLEED_HISTORY | {"race": 7}, ["hemorrhage_suspected"]),
        (NORMAL | {"anticoagulant": True, "sbp": 230}, ["severe_hypertension", "anticoagulant"]),
    ],
)
def test_alert_rules(form, codes):
    assert [alert.code for alert in run_triage(form).alerts] == codes


@pytest.mark.parametrize(
    ("answers", "open_items", "has_alert"),
    [
        ({}, ("consciousness", "language", "dysarthria", *POSTERIOR_SIGNS), True),
        ({"gcs": 15, "aphasia": True, "vertigo": False}, POSTERIOR_SIGNS[1:], True),
        (CHECKED | {"consciousness": 0}, ("language", "dysarthria"), False),
        ({"posterior_check_skipped": True}, (), False),
    ],
)
def test_a_negative_scale_keeps_asking_for_the_posterior_check(answers, open_items, has_alert):
    result = run_triage(VITALS | {"madrid_direct": 0} | answers)
    assert result.destination.kind == "stroke_unit"
    assert result.open_items == open_items
    assert bool(result.find_alert("posterior_check")) == has_alert


@pytest.mark.parametrize(
    ("minutes_since_well", "drives", "is_closing"),
    [
        (220, (10, 20), False),  # 220 + 20 of driving + 30 to the needle is exactly 270.
        (221, (10, 20), True),
        (240, None, False),
        (241, None, True),
        (271, (10, 20), False),
        (23 * 60, (10, 20), True),
    ],
)
def test_window_closing_boundaries(minutes_since_well, drives, is_closing):
    form = LEFT_MCA | {"last_known_well": get_past_time(minutes=minutes_since_well)}
    assert bool(run_triage(form, drives=drives).find_alert("window_closing")) == is_closing


@pytest.mark.parametrize(
    ("form", "lvo", "uncertain", "diagnosis"),
    [
        (LEFT_MCA, 0.1, False, "Hemorrhage"),
        (LEFT_MCA, 0.1, True, None),
        (LEFT_MCA, 0.8, False, None),
        (NORMAL, 0.8, False, "Large-vessel occlusion"),
        (NORMAL, 0.55, False, None),
        (NORMAL, 0.1, False, None),
    ],
)
def test_model_disagrees_only_if_sure(monkeypatch, form, lvo, uncertain, diagnosis):
    estimate = Estimate({"lvo": lvo, "hemorrhage": 1 - lvo}, {"lvo": (lvo - 0.1, lvo + 0.1)})
    estimate = replace(estimate, uncertain=uncertain)
    monkeypatch.setattr(examinations, "_estimate_examination", lambda *_: estimate)
    alert = run_triage(form).find_alert("model_disagrees")
    assert (alert and alert.text.values["diagnosis"]) == diagnosis


@pytest.mark.parametrize(("answer", "field"), [({}, "unstable"), ({"unstable": False}, None)])
def test_low_pressure_asks_once_whether_the_patient_is_unstable(answer, field):
    assert run_triage({"sbp": 70} | answer).find_alert("low_pressure").field == field


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ({"sbp_max": 235}, "Severe hypertension: peak 235 mmHg."),
        ({"dbp_max": 125}, "Severe hypertension: peak diastolic 125 mmHg."),
        ({"sbp_max": 219, "dbp_max": 119}, None),
    ],
)
def test_a_severe_maximum_without_its_readings_raises_the_alert(features, expected):
    observation = observe({"sbp": 170, "dbp": 90}, provided_features=features)
    alert = compute_triage(observation, None, load_protocol()).find_alert("severe_hypertension")
    assert (alert and alert.text) == expected
