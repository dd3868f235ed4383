"""The simulated cohort against published figures. targets.toml gives the sources."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats.contingency import odds_ratio
from sklearn.metrics import roc_auc_score

from ingest.schema.catalogue import DIAGNOSES, NIHSS_ITEMS, SIDES
from ingest.schema.consistency import find_conflicts
from models.scales.definitions import score_scales
from tests.training.known_miss import KNOWN_MISS
from training.data.public.ist import read_ist, select_before_ct
from training.data.simulation.parameters import read_parameters
from training.data.simulation.patients import simulate_patients
from training.data.simulation.targets import read_targets

ISCHEMIC = ("lvo", "ischemic_no_lvo")


@pytest.fixture(scope="module")
def cohort():
    return simulate_patients(20_000, seed=11, with_missing=False)


@pytest.fixture(scope="module")
def scales(cohort):
    return score_scales(cohort.columns)


def compute_odds_ratio(first, second):
    return first / (1 - first) / (second / (1 - second))


def select_group(cohort, name):
    is_tia = cohort.syndrome == "tia"
    is_subarachnoid = cohort.syndrome == "subarachnoid_hemorrhage"
    return {
        "intracerebral": (cohort.diagnosis == "hemorrhage") & ~is_subarachnoid,
        "ischemic_or_tia": np.isin(cohort.diagnosis, ISCHEMIC) | is_tia,
        "mimic": (cohort.diagnosis == "other") & ~is_tia,
    }[name]


def test_the_case_mix_is_catalonias(cohort):
    fractions = [np.mean(cohort.diagnosis == name) for name in DIAGNOSES]
    assert fractions == pytest.approx([0.221, 0.293, 0.178, 0.097 + 0.210], abs=0.01)


def test_mild_occlusions_and_the_auc_of_race(cohort, scales):
    is_lvo = cohort.diagnosis == "lvo"
    assert 0.20 <= np.mean(scales["nihss"].low[is_lvo] <= 7) <= 0.35
    assert 0.77 <= roc_auc_score(is_lvo, scales["race"].low) <= 0.83


@pytest.mark.parametrize(
    ("diagnosis", "percentiles", "expected"),
    [
        ("lvo", [25, 50, 75], [5, 7, 8]),
        ("ischemic_no_lvo", [50, 75], [3, 5]),
        ("hemorrhage", [50, 75], [6, 7]),
        ("other", [25, 50, 75], [1, 2, 4]),  # Mimics'; TIAs, a third of the group, have 1, 3 and 5.
        pytest.param("ischemic_no_lvo", [25], [2], marks=KNOWN_MISS),
        pytest.param("hemorrhage", [25], [4], marks=KNOWN_MISS),
    ],
)
def test_race_quartiles_are_catalonias(cohort, scales, diagnosis, percentiles, expected):
    race = scales["race"].low[cohort.diagnosis == diagnosis]
    # The source gives integers from 100 to 300 patients. Their standard error is about 0.3 points
    # and rounding adds up to 0.5, so an adjacent integer is compatible with them.
    assert np.percentile(race, percentiles) == pytest.approx(expected, abs=1)


@pytest.mark.parametrize(
    ("scale", "has_lvo", "low", "high"),
    [
        ("race", True, 0.66, 0.85),
        ("race", False, 0.60, 0.90),
        pytest.param("madrid_direct_modified", True, 0.67, 0.79, marks=KNOWN_MISS),
        ("madrid_direct_modified", False, 0.60, 0.82),
        # From the Madrid study's 0.65 for LVO to 0.79 for thrombectomy.
        pytest.param("madrid_direct", True, 0.65, 0.79, marks=KNOWN_MISS),
        ("madrid_direct", False, 0.75, 0.82),
    ],
)
def test_sensitivity_and_specificity_are_in_the_published_range(
    cohort, scales, scale, has_lvo, low, high
):
    verdicts = scales[scale].verdict[(cohort.diagnosis == "lvo") == has_lvo]
    assert low <= np.mean(verdicts == has_lvo) <= high


def test_each_syndrome_has_its_signature(cohort, scales):
    columns = cohort.columns | {
        "better_arm": np.minimum(*(cohort.columns[f"arm_{s}"] for s in SIDES))
    }
    signatures = [
        ("language", "dominant_occlusion", "non_dominant_occlusion"),
        ("neglect", "non_dominant_occlusion", "lacune"),
        ("language", "distal_occlusion", "lacune"),
        ("better_arm", "basilar_occlusion", "deep_hemorrhage"),
        ("headache", "subarachnoid_hemorrhage", "deep_hemorrhage"),
        ("vertigo", "infratentorial_hemorrhage", "lobar_hemorrhage"),
        ("diplopia", "brainstem_or_cerebellar_infarct", "vestibular"),
        ("seizure", "seizure", "tia"),
    ]
    for name, typical, atypical in signatures:
        first, second = (columns[name][cohort.syndrome == s].mean() for s in (typical, atypical))
        assert first > 3 * second, (name, typical)


def test_the_gcs_and_the_nihss_cohere(cohort, scales):
    columns, gcs = cohort.columns, scales["gcs"].low
    assert find_conflicts(columns) == []
    assert gcs[columns["consciousness"] == 3].max() <= 8
    assert gcs[columns["consciousness"] == 0].min() >= 9
    assert (gcs[scales["nihss"].low == 0] == 15).all()
    assert gcs[columns["language"] == 3].max() <= 12


def test_an_earlier_stroke_leaves_deficits(cohort):
    is_vestibular, prior = cohort.syndrome == "vestibular", cohort.columns["prior_stroke"] == 1
    is_weak = np.maximum(cohort.columns["arm_left"], cohort.columns["arm_right"]) > 0
    assert is_weak[is_vestibular & prior].mean() > 2 * is_weak[is_vestibular & ~prior].mean()


def test_successive_cuff_readings_differ_as_in_eicu(cohort, real_data):
    readings = pd.read_csv(real_data / "eicu" / "cuff_readings.csv.gz")
    steps = readings.sort_values("observationoffset").groupby("patientunitstayid").diff().dropna()
    steps = steps[steps["observationoffset"].between(1, 15)]
    real = steps[["noninvasivesystolic", "noninvasivediastolic"]].to_numpy().T
    simulated = np.array([np.diff(cohort.readings[name]).ravel() for name in ("sbp", "dbp")])
    simulated = simulated[:, ~np.isnan(simulated[0])]
    assert simulated.std(axis=1) == pytest.approx(real.std(axis=1), rel=0.1)
    assert np.median(abs(simulated), axis=1) == pytest.approx(np.median(abs(real), axis=1), abs=2)
    assert np.corrcoef(simulated)[0, 1] == pytest.approx(np.corrcoef(real)[0, 1], abs=0.08)


@pytest.mark.parametrize(
    ("group", "low", "high"),
    [
        ("intracerebral", 165.1, 179.7),
        pytest.param("ischemic_or_tia", 152.3, 157.0, marks=KNOWN_MISS),
        ("mimic", 142.5, 148.6),
    ],
)
def test_pressures_are_within_the_canadian_confidence_intervals(cohort, group, low, high):
    """The 95% intervals are those of Gioia and others, Neurology 2016;86:2146, PMID 27194383."""
    assert low <= cohort.columns["sbp"][select_group(cohort, group)].mean() <= high


def test_the_ischemic_pressure_lies_between_those_of_its_two_sources(cohort):
    canada, berlin = 154.7, 164
    assert canada <= cohort.columns["sbp"][np.isin(cohort.diagnosis, ISCHEMIC)].mean() <= berlin


def test_gaze_has_its_published_odds_ratio_for_lvo(cohort):
    fractions = [np.mean(cohort.columns["gaze"][cohort.diagnosis == name] > 0) for name in ISCHEMIC]
    assert 4.6 <= compute_odds_ratio(*fractions) <= 13.1


@pytest.fixture(scope="module")
def trial(real_data):
    return select_before_ct(read_ist(real_data / "ist"))


def test_the_odds_ratio_of_waking_for_hemorrhage_is_the_trials(cohort, trial):
    real = trial["on_waking"].astype(float).groupby(trial["stroke_type"]).mean()
    values, diagnosis = cohort.columns["on_waking"], cohort.diagnosis
    simulated = values[diagnosis == "hemorrhage"], values[np.isin(diagnosis, ISCHEMIC)]
    expected = compute_odds_ratio(real["hemorrhage"], real["ischemic"])
    assert compute_odds_ratio(*map(np.mean, simulated)) == pytest.approx(expected, abs=0.07)


def test_the_odds_ratio_of_af_for_hemorrhage_is_in_the_trials_interval(cohort, trial):
    counts = pd.crosstab(trial["stroke_type"], trial["atrial_fibrillation"].astype(float))
    interval = odds_ratio(counts.loc[["ischemic", "hemorrhage"]]).confidence_interval()
    # As in the fit's target: intracerebral hemorrhage against infarction, without coma.
    values, is_awake = cohort.columns["atrial_fibrillation"], cohort.columns["consciousness"] < 3
    groups = select_group(cohort, "intracerebral"), np.isin(cohort.diagnosis, ISCHEMIC)
    actual = compute_odds_ratio(*(values[rows & is_awake].mean() for rows in groups))
    assert interval.low <= actual <= interval.high


def test_findings_correlate_by_side_and_severity(cohort):
    columns = cohort.columns
    left, right = (
        (columns["arm_left"] > columns["arm_right"]),
        (columns["arm_right"] > columns["arm_left"]),
    )
    assert columns["language"][right].mean() > 5 * columns["language"][left].mean()
    assert columns["neglect"][left].mean() > 3 * columns["neglect"][right].mean()
    assert np.corrcoef(columns["arm_left"][left], columns["leg_left"][left])[0, 1] > 0.4


@pytest.mark.parametrize("name", ["resp_rate_mean", "glucose_mg_dl", "sbp_slope"])
def test_a_signal_without_evidence_is_uninformative(cohort, name):
    known = ~np.isnan(cohort.columns[name])
    for diagnosis in DIAGNOSES:
        auc = roc_auc_score(cohort.diagnosis[known] == diagnosis, cohort.columns[name][known])
        assert auc == pytest.approx(0.5, abs=0.02)


def test_missingness_keeps_the_same_patients_and_is_independent_of_diagnosis(cohort):
    recorded = simulate_patients(20_000, seed=11).recorded
    for name in ("gaze", "language", "headache", "sbp_mean"):
        known = ~np.isnan(recorded[name])
        assert 0.5 < known.mean() < 0.95
        np.testing.assert_array_equal(recorded[name][known], cohort.recorded[name][known])
        assert known[cohort.diagnosis == "lvo"].mean() == pytest.approx(known.mean(), abs=0.02)
    totals = ~np.isnan(recorded["nihss"])
    assert totals.any()
    assert all(np.isnan(recorded[name][totals]).all() for name in NIHSS_ITEMS)


def test_every_parameter_names_its_source():
    parameters = read_parameters()
    sourced = (*parameters.syndromes.values(), parameters.case_mix, parameters.cuff)
    assert all(each.source for each in (*sourced, parameters.recorded, *read_targets().tables))
