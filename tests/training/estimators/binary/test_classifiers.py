import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from models.inference.onnx_session import OnnxSession
from tests.training.estimators.binary.synthetic_task import make_task
from training.estimators.binary.calibrated import CalibratedBinaryModel
from training.estimators.logistic import PlattScaling
from training.export.parity import make_probe_rows
from training.model_selection.candidate import Candidate
from training.tasks.binary.candidates import LEARNER_TITLES, NETWORK_TITLES


@pytest.mark.parametrize("learner", LEARNER_TITLES)
def test_every_learner_discriminates_and_exports_within_the_parity_limit(learner):
    parameters = {"learning_rate": 0.005} if learner in NETWORK_TITLES else {}
    candidate = Candidate(learner, parameters=parameters, smote="svm" in learner)
    classifier, test = make_task(600).fit(candidate), make_task(seed=1).dataset
    assert roc_auc_score(test.y, classifier.predict_proba(test.X)[:, 1]) > 0.7
    model = CalibratedBinaryModel(classifier, PlattScaling(weights=(0.8,), intercept=-0.3))
    rows = make_probe_rows(test.X)
    actual = OnnxSession(model.to_onnx().SerializeToString()).run(rows)["probabilities"]
    assert actual == pytest.approx(model.predict_proba(rows), abs=1e-4)


def test_logistic_standard_error_matches_the_deviation_over_repeated_samples():
    row = np.array([[1, 0, 2, 1]], np.float32)
    tasks = [make_task(500, seed) for seed in range(60)]
    classifiers = [task.fit(Candidate("logistic")) for task in tasks]
    expected = np.std([classifier.decision_function(row) for classifier in classifiers])
    actual = classifiers[0].fit_standard_error(tasks[0].dataset.X).predict_scores(row)[1]
    assert actual[0] == pytest.approx(expected, rel=0.25)


def test_calibration_recovers_known_coefficients_and_keeps_the_slope_positive():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 2, 20_000)
    y = rng.random(20_000) < 1 / (1 + np.exp(2 - 0.5 * scores))
    calibration = PlattScaling.fit(scores, y)
    assert (calibration.slope, calibration.intercept) == pytest.approx((0.5, -2), abs=0.06)
    assert PlattScaling.fit(-scores, y).slope > 0
