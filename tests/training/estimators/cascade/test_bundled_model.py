"""Tests of the bundled triage model. Figures on simulated patients are not accuracy."""

from datetime import datetime

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from ingest.features import observe
from ingest.recording import Recording
from ingest.schema.catalogue import DIAGNOSES, GCS_PARTS, NIHSS_ITEMS
from ingest.tables import read_table
from models.estimate import estimate
from models.inference.graph_inputs import build_input_matrix
from models.scales.definitions import score_scales
from tests.training.estimators.cascade.conftest import compute_calibration_slope
from tests.training.known_miss import KNOWN_MISS
from training.data.simulation.patients import simulate_patients
from training.data.stroke_form import RAPID_EXAMINATION
from training.estimators.cascade.inputs import FOCAL_INPUTS, add_derived_inputs
from training.learners import fit_learner, predict_log_odds

SEVERE = {"face": 2, "gaze": 2, "commands": 2, "age": 74}
SEVERE |= {"arm_right": 4, "arm_left": 0, "leg_right": 3, "leg_left": 0}


def estimate_form(bundle, form, recording=None, case_mix=None):
    return estimate(bundle, observe(form, recording).columns, case_mix)


def select_partial_form(patients, name):
    columns = patients.columns
    return {
        "complete": columns,
        "no monitor": {k: v for k, v in columns.items() if not k.startswith(("sbp", "dbp", "irr"))},
        "rapid": {name: columns[name] for name in RAPID_EXAMINATION},
        "nihss": {"nihss": sum(columns[name] for name in NIHSS_ITEMS)},
        "gcs": {"gcs": sum(columns[name] for name in GCS_PARTS)},
    }[name]


def test_its_lvo_auc_is_above_every_scales(triage_bundle, unseen_patients):
    lvo = unseen_patients.diagnosis == "lvo"
    auc = roc_auc_score(lvo, triage_bundle.predict_raw(unseen_patients.columns).probabilities[:, 0])
    scales = [
        roc_auc_score(lvo, scale.low) for scale in score_scales(unseen_patients.columns).values()
    ]
    assert max(scales) < auc < 0.89  # above the best field study, the simulation would be wrong


# Unconstrained boosting gains by lowering P(LVO) for the severest deficits.
@pytest.mark.parametrize("is_monotone", [True, pytest.param(False, marks=KNOWN_MISS)])
def test_its_lvo_auc_is_within_0_015_of_boosting(triage_bundle, unseen_patients, is_monotone):
    names = triage_bundle.manifest.variants[0].columns
    training = simulate_patients(20_000, seed=7, with_missing=False)
    X_train, X_test = (
        build_input_matrix(add_derived_inputs(p.columns), names)
        for p in (training, unseen_patients)
    )
    constraints = [int(is_monotone and name in FOCAL_INPUTS) for name in names]
    parameters = {"max_iter": 150, "max_depth": 3, "monotonic_cst": constraints}
    models = [
        fit_learner(name, X_train, training.diagnosis == "lvo", tuned)
        for name, tuned in (("logistic", None), ("boosting", parameters))
    ]
    lvo = unseen_patients.diagnosis == "lvo"
    best = max(roc_auc_score(lvo, predict_log_odds(model, X_test)) for model in models)
    probabilities = triage_bundle.predict_raw(unseen_patients.columns).probabilities
    assert roc_auc_score(lvo, probabilities[:, 0]) > best - 0.015


@pytest.mark.parametrize("with_missing", [False, True])
def test_every_diagnosis_is_calibrated(triage_bundle, with_missing):
    patients = simulate_patients(20_000, seed=2024, with_missing=with_missing)
    probabilities = triage_bundle.predict_raw(patients.columns).probabilities
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    for name, probability in zip(DIAGNOSES, probabilities.T, strict=True):
        assert 0.9 <= compute_calibration_slope(patients.diagnosis == name, probability) <= 1.1
        assert probability.mean() == pytest.approx(np.mean(patients.diagnosis == name), abs=0.02)


@pytest.mark.parametrize(
    ("form", "min_auc"), [("no monitor", 0.83), ("rapid", 0.78), ("nihss", 0.73), ("gcs", 0.6)]
)
def test_a_partial_form_is_calibrated_and_its_interval_holds_the_full_answer(
    triage_bundle, unseen_patients, form, min_auc
):
    lvo, prediction = (
        unseen_patients.diagnosis == "lvo",
        triage_bundle.predict_raw(select_partial_form(unseen_patients, form)),
    )
    probability, low, high = prediction.probabilities[:, 0], prediction.low, prediction.high
    assert roc_auc_score(lvo, probability) > min_auc
    assert probability.mean() == pytest.approx(lvo.mean(), abs=0.02)
    assert 0.9 <= compute_calibration_slope(lvo, probability) <= 1.1
    full = triage_bundle.predict_raw(unseen_patients.columns).probabilities
    assert ((low <= full) & (full <= high)).mean(axis=0).min() >= 0.9


@pytest.mark.parametrize(("form", "scale"), [("rapid", "race"), ("nihss", "nihss")])
def test_a_partial_form_ranks_as_well_as_the_scale_that_it_gives(
    triage_bundle, unseen_patients, form, scale
):
    lvo, columns = unseen_patients.diagnosis == "lvo", select_partial_form(unseen_patients, form)
    scale_auc = roc_auc_score(lvo, score_scales(unseen_patients.columns)[scale].low)
    auc = roc_auc_score(lvo, triage_bundle.predict_raw(columns).probabilities[:, 0])
    assert round(auc, 3) >= round(scale_auc, 3)


@KNOWN_MISS
@pytest.mark.parametrize(("form", "min_auc"), [("rapid", 0.81), ("nihss", 0.77)])
def test_a_partial_form_reaches_its_auc_target(triage_bundle, unseen_patients, form, min_auc):
    prediction = triage_bundle.predict_raw(select_partial_form(unseen_patients, form))
    assert (
        roc_auc_score(unseen_patients.diagnosis == "lvo", prediction.probabilities[:, 0]) > min_auc
    )


def test_uncertain_answers_are_the_ones_more_often_wrong(triage_bundle, unseen_patients):
    prediction = triage_bundle.predict_raw(unseen_patients.columns)
    is_error = (prediction.probabilities[:, 0] > 0.35) != (unseen_patients.diagnosis == "lvo")
    assert is_error[prediction.uncertain].mean() > 2.5 * is_error[~prediction.uncertain].mean()
    straddles = (prediction.low[:, 0] <= 0.35) & (prediction.high[:, 0] >= 0.35)
    np.testing.assert_array_equal(prediction.uncertain, straddles)


def test_on_real_patients_it_tells_hemorrhage_from_ischemic_stroke(triage_bundle, ist_patients):
    columns, types = ist_patients
    stroke, probabilities = types != "other", triage_bundle.predict_raw(columns).probabilities
    hemorrhage_given_stroke = probabilities[:, 2] / probabilities[:, :3].sum(axis=1)
    assert roc_auc_score(types[stroke] == "hemorrhage", hemorrhage_given_stroke[stroke]) >= 0.63


def test_hemorrhage_auc_in_the_tartu_registry(triage_bundle, real_data):
    table = read_table(real_data / "tartu" / "tartu.csv")
    probabilities = triage_bundle.predict(triage_bundle.encode(table)).probabilities
    assert np.isfinite(probabilities).all()
    hemorrhage_given_stroke = probabilities[:, 2] / probabilities[:, :3].sum(axis=1)
    assert roc_auc_score(table.parse_numbers("y"), hemorrhage_given_stroke) >= 0.66


@pytest.mark.parametrize(
    ("low", "high", "expected"), [(0, 7, 80 / 444), (8, 9, 19 / 52), (10, 42, 191 / 245)]
)
def test_an_nihss_total_gives_purruckers_lvo_rate(
    triage_bundle, unseen_patients, low, high, expected
):
    totals = select_partial_form(unseen_patients, "nihss")["nihss"]
    is_ischemic = np.isin(unseen_patients.diagnosis, DIAGNOSES[:2])
    totals = totals[is_ischemic & (low <= totals) & (totals <= high)]
    lvo, no_lvo, _, _ = triage_bundle.predict({"nihss": totals}).probabilities.T
    assert np.mean(lvo / (lvo + no_lvo)) == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize("history", [{}, {"age": 70, "sex": "male", "sbp": 160}])
@pytest.mark.parametrize(
    ("comatose", "alert"),
    [
        *(({"gcs": total}, {"gcs": 15}) for total in (3, 6, 8)),
        (
            dict(zip(GCS_PARTS, (2, 2, 4), strict=True)),
            dict(zip(GCS_PARTS, (4, 5, 6), strict=True)),
        ),
        ({"consciousness": 3}, {"consciousness": 0}),
    ],
)
def test_coma_multiplies_the_odds_of_hemorrhage_by_four(triage_bundle, history, comatose, alert):
    odds = []
    for form in (comatose, alert):
        lvo, no_lvo, hemorrhage, other = estimate_form(
            triage_bundle, history | form
        ).probabilities.values()
        odds.append(hemorrhage / np.array([lvo + no_lvo, lvo + no_lvo + other]))
    assert (odds[0] / odds[1]).min() >= 4


@pytest.mark.parametrize(
    ("stroke", "mimic"),
    [
        ({"sbp": 172, "dbp": 93}, {"sbp": 143, "dbp": 78}),
        ({"heart_rate": 60}, {"heart_rate": 120}),
        ({"spo2": 97}, {"spo2": 86}),
    ],
)
def test_vital_signs_separate_stroke_from_mimic_in_reduced_consciousness(
    triage_bundle, stroke, mimic
):
    first, second = (
        estimate_form(triage_bundle, {"age": 70, "consciousness": 2} | form).probabilities
        for form in (stroke, mimic)
    )
    assert first["other"] < second["other"] - 0.02


def test_worsening_favours_hemorrhage_and_improvement_favours_tia(triage_bundle):
    columns = {name: [value] * 3 for name, value in SEVERE.items()} | {"nihss_change": [-6, 0, 6]}
    _, _, hemorrhage, other = triage_bundle.predict(columns).probabilities.T
    assert hemorrhage[0] < hemorrhage[1] < hemorrhage[2]
    assert other[0] > other[1] >= other[2]


def test_every_patient_is_answered_and_none_is_confidently_a_mimic(triage_bundle, unseen_patients):
    prediction = triage_bundle.predict(unseen_patients.columns)
    assert np.isfinite(prediction.probabilities).all()
    confident_classes = prediction.probabilities[~prediction.uncertain].argmax(axis=1)
    assert set(confident_classes) == {0, 1, 2}
    assert len(confident_classes) > 0.25 * len(unseen_patients.diagnosis)


@pytest.mark.parametrize("form", [{}, {"age": 80, "sbp": 150, "atrial_fibrillation": True}])
def test_without_an_examination_there_is_no_answer(triage_bundle, form):
    result = estimate_form(triage_bundle, form)
    assert (result.probabilities, result.intervals, result.uncertain) == (None, None, True)


@pytest.mark.parametrize("form", [{"gaze": 2}, {"gcs": 15}, {"arm_left": 0}, {"face": 0}])
def test_one_finding_is_never_a_confident_answer(triage_bundle, form):
    assert estimate_form(triage_bundle, form).uncertain


def test_textbook_patients(triage_bundle):
    embolic = estimate_form(triage_bundle, SEVERE | {"sbp": 145, "atrial_fibrillation": True})
    bleed = estimate_form(triage_bundle, SEVERE | {"sbp": 220, "headache": True, "vomiting": True})
    normal = estimate_form(triage_bundle, dict.fromkeys(NIHSS_ITEMS, 0) | {"age": 50, "sbp": 125})
    assert embolic.probabilities["lvo"] > 0.7 and not embolic.uncertain
    assert bleed.probabilities["hemorrhage"] > 0.6
    assert normal.probabilities["lvo"] < 0.03 and normal.intervals["lvo"][1] < 0.35


def test_youth_does_not_explain_away_a_severe_stroke(triage_bundle):
    young = estimate_form(triage_bundle, SEVERE | {"age": 28, "sbp": 130}).probabilities
    assert max(young, key=young.get) == "lvo"


def test_limbs_not_examined_are_not_taken_as_normal(triage_bundle):
    one_side = {"gaze": 2, "commands": 2, "face": 2, "arm_left": 0, "leg_left": 0}
    both_sides = one_side | {"arm_right": 0, "leg_right": 0}
    one, both = (
        triage_bundle.predict_raw(observe(form).columns) for form in (one_side, both_sides)
    )
    assert one.probabilities[0, 0] > both.probabilities[0, 0] + 0.05
    assert estimate_form(triage_bundle, one_side).probabilities is None


def test_the_stages_multiply_to_the_answer(triage_bundle):
    result = estimate_form(triage_bundle, SEVERE)
    assert list(result.stages) == ["stroke", "ischemic", "hemorrhage", "bayes", "lvo"]
    product = result.stages["stroke"] * result.stages["bayes"] * result.stages["lvo"]
    assert result.probabilities["lvo"] == pytest.approx(product)


def test_a_pressure_older_than_the_window_still_counts(triage_bundle):
    form = SEVERE | {"assessed_at": datetime(2025, 3, 1, 10, 30)}
    old = Recording().with_reading("sbp", datetime(2025, 3, 1, 10, 5), 220)
    assert observe(form, old).features["sbp_mean"] is None
    typed_now = estimate_form(triage_bundle, form | {"sbp": 220}).probabilities
    assert estimate_form(triage_bundle, form, old).probabilities == typed_now
    assert (
        typed_now["hemorrhage"]
        > estimate_form(triage_bundle, form).probabilities["hemorrhage"] + 0.1
    )


def test_a_regional_case_mix_recalibrates_it_for_that_region(triage_bundle, unseen_patients):
    leiden = {"lvo": 0.076, "ischemic_no_lvo": 0.343, "hemorrhage": 0.074, "other": 0.507}
    weights = np.zeros(len(unseen_patients.diagnosis))
    for name, fraction in leiden.items():
        weights[unseen_patients.diagnosis == name] = fraction / np.sum(
            unseen_patients.diagnosis == name
        )
    shifted = triage_bundle.predict_raw(unseen_patients.columns, leiden)
    assert weights @ shifted.probabilities == pytest.approx(list(leiden.values()), abs=0.012)
    assert ((shifted.low < shifted.probabilities) & (shifted.probabilities < shifted.high)).all()


def test_a_child_is_outside_what_it_was_fitted_on(triage_bundle):
    result = estimate_form(triage_bundle, SEVERE | {"age": 9, "sbp": 305})
    assert result.uncertain
    assert [text.split()[0] for text in result.warnings] == ["Age", "Systolic"]
