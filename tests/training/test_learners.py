import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from training.export.convert import add_log_odds, to_onnx
from training.export.graph_builder import GraphBuilder
from training.export.parity import check_parity
from training.learners import LEARNERS, fit_learner, predict_log_odds
from training.sampling import oversample, reduce_to_prototypes


def simulate_rows(size, seed):
    rng = np.random.default_rng(seed)
    labels = (rng.random(size) < 0.25).astype(int)
    matrix = rng.normal(size=(size, 4)) + 1.5 * np.outer(labels, [1, 1, 0, 0])
    matrix[:, 1] = matrix[:, 1].round()
    matrix[rng.random(matrix.shape) < 0.1] = np.nan
    matrix[:, 3] = np.nan
    return matrix.astype(np.float32), labels


@pytest.mark.parametrize("smote", [False, True])
@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_learns_with_missing_values_and_exports_exactly(name, smote):
    matrix, labels = simulate_rows(250, seed=0)
    model = fit_learner(name, matrix, labels, smote=smote)
    X_test, y_test = simulate_rows(300, seed=1)
    assert roc_auc_score(y_test, predict_log_odds(model, X_test)) > 0.78
    graph = GraphBuilder(4)
    exported = graph.build_model(
        {"probabilities": graph.add_node("Sigmoid", add_log_odds(graph, model, "X"))}
    )
    check_parity(exported, lambda rows: 1 / (1 + np.exp(-predict_log_odds(model, rows))), X_test)


@pytest.mark.parametrize(("name", "attribute"), [("knn", "centres_"), ("svm", "support_vectors_")])
def test_no_learner_keeps_a_patients_row(name, attribute):
    matrix, labels = simulate_rows(200, seed=0)
    model = fit_learner(name, matrix, labels, smote=True)
    rows = model[:-1].transform(matrix)
    assert np.abs(getattr(model[-1], attribute)[:, None] - rows).sum(axis=2).min() > 1e-3


def test_a_patients_repeat_visits_do_not_make_a_prototype():
    patient_rows = np.arange(10.0)[:, None]
    visits = np.repeat(np.arange(10), 5)
    centres, _ = reduce_to_prototypes(patient_rows[visits], np.zeros(50, int), visits)
    assert sorted(centres.ravel()) == [2, 7]


def test_smote_balances_without_marking_its_rows():
    matrix, labels = simulate_rows(2000, seed=0)
    rows, balanced = oversample(matrix, labels, seed=0)
    synthetic = rows[2000:]
    assert balanced.mean() == 0.5 and np.array_equal(rows[:2000], matrix, equal_nan=True)
    assert np.array_equal(synthetic[:, 1], synthetic[:, 1].round(), equal_nan=True)
    minority_missing_rates = np.isnan(matrix[labels == 1]).mean(axis=0)
    assert np.isnan(synthetic).mean(axis=0) == pytest.approx(minority_missing_rates, abs=0.03)


def test_boosting_exports_a_split_between_two_neighbouring_floats():
    low = np.nextafter(np.float32(1), np.float32(2))  # Their midpoint rounds up, to the even one.
    values = np.repeat([low, np.nextafter(low, np.float32(2))], 50)[:, None]
    model = fit_learner("boosting", values, np.repeat([0, 1], 50))
    assert model.predict(values[[0, -1]]).tolist() == [0, 1]
    assert to_onnx(model, values).graph.node
