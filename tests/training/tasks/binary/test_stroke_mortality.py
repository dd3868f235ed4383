"""Test the bundled model. It was fitted on all IST rows; only the rebuild holds any out."""

import json

import numpy as np
import pytest

from ingest.schema.columns import encode_form
from models.bundle import load_bundle
from models.estimate import estimate
from training.cli import main

MILD = {"age": 70, "sex": "female", "sbp": 160, "consciousness": 0, "face": 1, "language": 0}
MILD |= {"arm_left": 1, "arm_right": 0, "leg_left": 0, "leg_right": 0}


@pytest.fixture(scope="module")
def bundle():
    return load_bundle("stroke-mortality")


def predict_death(bundle, form):
    return estimate(bundle, encode_form(form)).probabilities["dead"]


def test_manifest_states_the_evidence_limits_and_credit(bundle):
    assert bundle.manifest.evidence == "patients"
    assert bundle.manifest.classes == ("alive", "dead")
    assert "1990s care without reperfusion" in bundle.manifest.limits[0]
    assert "10.7488/ds/104" in bundle.manifest.credit


def test_a_deficit_is_present_from_level_one_on_either_side(bundle):
    mild = predict_death(bundle, MILD)
    assert predict_death(bundle, MILD | {"arm_left": 0, "arm_right": 4, "face": 3}) == mild
    assert predict_death(bundle, MILD | {"arm_left": 0}) < mild
    assert predict_death(bundle, MILD | {"leg_right": 1}) > mild
    assert not estimate(bundle, encode_form(MILD | {"arm_left": 4})).warnings


def test_risk_rises_with_each_level_of_impaired_consciousness(bundle):
    risks = [predict_death(bundle, MILD | {"consciousness": level}) for level in range(4)]
    assert (np.diff(risks) > 0).all()


@pytest.mark.parametrize("item", ["visual", "neglect", "ataxia", "face", "atrial_fibrillation"])
def test_in_an_alert_patient_a_blank_is_neither_normal_nor_abnormal(bundle, item):
    blank = {name: value for name, value in MILD.items() if name != item}
    absent, present = (predict_death(bundle, blank | {item: level}) for level in (0, 1))
    assert absent < predict_death(bundle, blank) < present


def test_without_any_examination_there_is_no_prediction(bundle):
    assert estimate(bundle, encode_form({"age": 80, "sbp": 150})).probabilities is None


def test_one_command_rebuilds_it_and_held_out_hospitals_reach_the_minimum_auc(
    bundle, real_data, tmp_path
):
    source = real_data / "ist" / "ist_development.csv.gz"
    options = ["--label", "death_14d", "--recipe", "stroke-mortality", "--jobs", "1"]
    assert main(["binary", str(source), *options, "--out", str(tmp_path)]) == 0
    rebuilt = load_bundle(tmp_path / "model.ictus")
    for form in (MILD, MILD | {"consciousness": 3, "age": 90}):
        assert predict_death(rebuilt, form) == pytest.approx(predict_death(bundle, form), abs=1e-3)
    metrics = json.loads((tmp_path / "metrics.json").read_text(encoding="utf-8"))
    assert metrics["auc"]["dead"]["value"] >= 0.80
    for measure in ("slope", "observed_over_expected"):
        assert metrics["calibration"]["dead"][measure]["value"] == pytest.approx(1, abs=0.05)
