import numpy as np
import pytest
from sklearn import metrics
from sklearn.ensemble import AdaBoostClassifier

from training.data.simulation.cord_injuries import simulate_muscles
from training.estimators.muscles.classifier import impute_grades
from training.estimators.muscles.ensemble import (
    EnsembleMuscleClassifier,
    encode_thermometer,
    fit_adaboost,
)
from training.estimators.muscles.pooled import PooledMuscleClassifier, compute_distance_below_level
from training.export.parity import check_parity
from training.metrics.grade_agreement import GradeAgreement


def simulate_grades(patient_count, seed):
    """Return the early and the six-month grades."""
    return np.hsplit(simulate_muscles(patient_count, seed).to_numpy(float)[:, :40], 2)


def interleave_sides(left, right):
    return np.column_stack([left, right]).reshape(1, 20).astype(float)


@pytest.fixture(scope="module")
def classifiers():
    X, y = simulate_grades(120, seed=0)
    y[:, 0] = 5  # A muscle with a single outcome.
    y[::9, 7] = np.nan
    return {
        "pooled": PooledMuscleClassifier().fit(X, y),
        "ensemble": EnsembleMuscleClassifier(stump_count=4).fit(X, y),
    }


@pytest.mark.parametrize("name", ["pooled", "ensemble"])
def test_classifier_beats_the_no_change_baseline_and_exports(classifiers, name):
    (X, y), classifier = simulate_grades(200, seed=1), classifiers[name]
    probabilities = classifier.predict_proba(X)
    assert probabilities.sum(axis=2) == pytest.approx(1)
    assert np.abs(probabilities.argmax(axis=2) - y).mean() < 0.7 * np.abs(X - y).mean()
    difference = check_parity(
        classifier.to_onnx(), lambda rows: classifier.predict_proba(rows).reshape(len(rows), -1), X
    )
    assert difference < 1e-9


def test_svc_stores_prototypes_instead_of_patients(classifiers):
    assert len(classifiers["ensemble"].first_stage_.kernel_centres) <= 120 // 5


def test_ungraded_muscle_is_imputed_from_its_neighbours_with_less_certainty(classifiers):
    side = [5, 5, 5, 5, 5, 0, 0, 0, 0, 0]
    complete, predict_proba = interleave_sides(side, side), classifiers["pooled"].predict_proba
    incomplete = np.where(np.isin(np.arange(20), [8, 10]), np.nan, complete)
    assert impute_grades(incomplete).tolist() == complete.tolist()
    assert predict_proba(incomplete)[0, 8, 5] < predict_proba(complete)[0, 8, 5]


def test_distance_is_counted_from_the_motor_level_of_each_side():
    # Left: C6 at grade 3 under a normal C5 is the level. Right: C5 at grade 4 is the level.
    grades = interleave_sides([5, 3, 2, 0, 0, 0, 0, 0, 0, 0], [4, 5, 5, 5, 5, 5, 5, 5, 5, 5])
    expected = interleave_sides([0, 0, 1, 2, 3, 4, 4, 4, 4, 4], [0, 1, 2, 3, 4, 4, 4, 4, 4, 4])
    assert compute_distance_below_level(grades).tolist() == expected.tolist()


def test_vote_coefficients_reproduce_adaboost():
    X, y = simulate_grades(150, seed=2)
    train, target = encode_thermometer(X), y[:, 6].astype(int)
    test = encode_thermometer(simulate_grades(300, seed=3)[0])
    weights, bias = fit_adaboost(train, target, stump_count=25)
    expected = AdaBoostClassifier(n_estimators=25, random_state=0).fit(train, target).predict(test)
    assert (test @ weights + bias).argmax(axis=1).tolist() == expected.tolist()


def test_grade_agreement_matches_scikit_learn():
    X, y = simulate_grades(60, seed=4)
    y[::4, 3] = np.nan
    y_true, y_pred = y[~np.isnan(y)], X[~np.isnan(y)]
    expected = [
        metrics.accuracy_score(y_true, y_pred),
        metrics.mean_absolute_error(y_true, y_pred),
        metrics.cohen_kappa_score(y_true, y_pred, weights="quadratic"),
        *metrics.precision_recall_fscore_support(y_true, y_pred, average="macro")[:3],
    ]
    agreement = GradeAgreement(y, np.eye(6)[X.astype(int)])
    assert agreement(np.ones((1, 60)))[0] == pytest.approx(expected)
    confusions = agreement.muscle_confusions.sum(axis=0)
    assert confusions.tolist() == metrics.confusion_matrix(y_true, y_pred).tolist()
