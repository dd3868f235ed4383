import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from training.metrics.bootstrap import Bootstrap
from training.metrics.calibration import WeightedCalibration, compute_calibration_curve
from training.metrics.classification import (
    compute_objective_score,
    compute_rate_intervals,
    compute_rates,
)
from training.metrics.decision_curve import compute_net_benefit
from training.metrics.discrimination import WeightedAuc, compute_auc, compute_roc_curve
from training.metrics.fairness import compare_sex_and_age_groups, compare_subgroups
from training.metrics.performance import BinaryPredictions
from training.metrics.univariate import run_univariate_tests


def simulate_risks(size, seed=0):
    rng = np.random.default_rng(seed)
    risk = expit(rng.normal(-1, 1.2, size))
    return rng.random(size) < risk, risk


def test_weighted_auc_equals_scikit_learn_on_each_resample_with_ties():
    y_true, risk = simulate_risks(300)
    tied = risk.round(1)
    (weights,) = Bootstrap(300, resample_count=5).iter_weights()
    expected = [metrics.roc_auc_score(y_true, tied, sample_weight=row) for row in weights]
    assert WeightedAuc(y_true, tied)(weights) == pytest.approx(expected)


def test_auc_is_undefined_without_both_classes():
    assert np.isnan(compute_auc(np.ones(9, bool), np.arange(9.0)))


def test_auc_interval_matches_hanley_and_mcneil():
    y_true, risk = simulate_risks(2000)
    actual = Bootstrap(2000).compute_interval(WeightedAuc(y_true, risk))
    a, events, others = actual.value, y_true.sum(), (~y_true).sum()
    spread = (events - 1) * (a / (2 - a) - a**2) + (others - 1) * (2 * a**2 / (1 + a) - a**2)
    error = np.sqrt((a * (1 - a) + spread) / (events * others))
    assert actual.high - actual.low == pytest.approx(2 * 1.96 * error, rel=0.15)


def test_repeating_a_patients_row_does_not_narrow_the_interval():
    y_true, risk = simulate_risks(200)
    once = Bootstrap(200).compute_interval(WeightedAuc(y_true, risk))
    patients = np.tile(np.arange(200), 4)
    repeated = Bootstrap(800, patients).compute_interval(
        WeightedAuc(y_true[patients], risk[patients])
    )
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high))


def test_a_paired_difference_separates_signal_from_noise():
    y_true, risk = simulate_risks(500)
    signal, noise = WeightedAuc(y_true, risk), WeightedAuc(y_true, risk[::-1])
    gain, p_value = Bootstrap(500).compare_statistics(signal, noise)
    assert gain.low > 0 and p_value < 0.01
    assert Bootstrap(500).compare_statistics(signal, signal)[1] == 1


def test_rates_and_objectives_equal_scikit_learn():
    y_true, risk = simulate_risks(300)
    y_pred = risk >= 0.4
    for name in ("f1", "precision", "recall"):
        expected = getattr(metrics, f"{name}_score")(y_true, y_pred)
        assert compute_objective_score(name, y_true, risk, 0.4) == pytest.approx(expected)
    actual = compute_rates(y_true, y_pred)
    assert actual["specificity"] == pytest.approx(metrics.recall_score(~y_true, ~y_pred))
    assert actual["npv"] == pytest.approx(metrics.precision_score(~y_true, ~y_pred))
    assert actual["accuracy"] == pytest.approx(metrics.accuracy_score(y_true, y_pred))


def test_a_rate_of_one_has_a_wilson_interval():
    y_true = np.arange(40) < 5
    actual = compute_rate_intervals(y_true, y_true, Bootstrap(40))["sensitivity"]
    assert (actual.low, actual.high) == pytest.approx(
        stats.binomtest(5, 5).proportion_ci(method="wilson")
    )


def test_calibration_exposes_an_overconfident_model():
    y_true, risk = simulate_risks(6000)
    overconfident = expit(2 * logit(risk))
    slope, ratio, brier, ici = WeightedCalibration(y_true, overconfident)(np.ones((1, 6000)))[0]
    reference = LogisticRegression(C=1e9, tol=1e-9).fit(logit(overconfident)[:, None], y_true)
    assert slope == pytest.approx(reference.coef_[0, 0], abs=1e-4)
    assert ratio == pytest.approx(y_true.mean() / overconfident.mean())
    assert brier == pytest.approx(metrics.brier_score_loss(y_true, overconfident))
    assert ici == pytest.approx(np.abs(overconfident - risk).mean(), abs=0.015)


def test_a_constant_prediction_has_no_slope_and_one_bin():
    y_true, constant = np.arange(100) < 30, np.full(100, 0.2)
    slope, _, _, ici = WeightedCalibration(y_true, constant)(np.ones((1, 100)))[0]
    assert np.isnan(slope) and ici == pytest.approx(0.1)
    (only,) = compute_calibration_curve(y_true, constant)
    assert only.observed.value == 0.3


def test_no_step_of_a_roc_curve_is_a_single_patient():
    y_true, risk = simulate_risks(83)
    false_positive_rate, true_positive_rate = compute_roc_curve(y_true, risk)
    y_pred = false_positive_rate * (~y_true).sum() + true_positive_rate * y_true.sum()
    assert np.diff(y_pred).round().min() >= 10 and y_pred[[0, -1]] == pytest.approx([0, 83])


def test_net_benefit_equals_a_manual_calculation():
    y_true = np.array([1, 1, 1, 0, 0, 0, 0, 0, 0, 0], bool)
    y_pred = np.array([1, 1, 0, 1, 0, 0, 0, 0, 0, 0], float)
    assert compute_net_benefit(y_true, y_pred, np.array([0.2])) == pytest.approx(0.2 - 0.1 * 0.25)


def test_univariate_tests_control_false_discoveries():
    rng = np.random.default_rng(1)
    y_true = rng.random(400) < 0.4
    columns = {f"noise{index}": rng.normal(size=400) for index in range(60)}
    columns["shifted"] = rng.normal(size=400) + y_true
    columns["flag"] = (rng.random(400) < 0.2 + 0.3 * y_true).astype(float)
    columns |= {"constant": np.ones(400), "empty": np.full(400, np.nan)}
    actual = {test.name: test for test in run_univariate_tests(columns, y_true)}
    assert {name for name in actual if actual[name].q_value < 0.05} == {"shifted", "flag"}
    assert actual["flag"].test == "Chi-square" and len(actual) == 62
    expected = stats.mannwhitneyu(columns["shifted"][y_true], columns["shifted"][~y_true]).pvalue
    assert actual["shifted"].p_value == pytest.approx(expected)
    assert run_univariate_tests({"constant": np.ones(400)}, y_true) == []


def test_fairness_differences_equal_a_manual_calculation_and_omit_small_groups():
    y_true = np.tile(np.arange(20) < 10, 2)
    y_pred = np.r_[[1] * 8, [0] * 11, 1, [1] * 5, [0] * 14, 1].astype(float)
    first = np.arange(40) < 20
    groups = {"first": first, "second": ~first, "tiny": np.arange(40) % 10 == 0}
    result = compare_subgroups(
        BinaryPredictions.from_arrays(y_true, y_pred, Bootstrap(40, resample_count=20)), groups
    )
    assert result.demographic_parity_difference == pytest.approx(9 / 20 - 6 / 20)
    assert result.equalized_odds_difference == pytest.approx(0.8 - 0.5)
    assert result.groups["tiny"] is None


def test_age_bands_hold_every_patient_once():
    y_true, risk = simulate_risks(1500)
    ages = np.random.default_rng(2).integers(30, 99, 1500).astype(float)
    predictions = BinaryPredictions.from_arrays(y_true, risk, Bootstrap(1500, resample_count=10))
    results = compare_sex_and_age_groups(predictions, {"age": ages})
    assert list(results) == ["age"] and len(results["age"].groups) == 10
    assert sum(group.patients for group in results["age"].groups.values()) == 1500


def test_cached_and_uncached_resamples_are_equal(monkeypatch):
    indices = np.random.default_rng(4).integers(30, size=(12, 30))
    expected = [np.bincount(row, minlength=30) for row in indices]
    bootstrap = Bootstrap(30, resample_count=12, seed=4)
    next(bootstrap.iter_weights())[:] = 0  # Mutating a block must not change the cache.
    assert np.array_equal(bootstrap.compute_replicates(np.copy), expected)
    monkeypatch.setattr("training.metrics.bootstrap._MAX_CACHED_BYTES", 0)
    assert np.array_equal(bootstrap.compute_replicates(np.copy), expected)
