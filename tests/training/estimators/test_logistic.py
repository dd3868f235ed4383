import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from training.estimators.logistic import NON_NEGATIVE, UNBOUNDED, PlattScaling, fit_bounded_logistic


def test_bounded_regression_matches_scikit_learn_until_a_bound_is_active():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(300, 2))
    y = (rng.random(300) < expit(scores @ [1, -1])).astype(int)
    expected = LogisticRegression(C=1 / 5).fit(scores, y).predict_proba(scores)[:, 1]
    weights, intercept = fit_bounded_logistic(scores, y, [NON_NEGATIVE, UNBOUNDED], ridge=5)
    np.testing.assert_allclose(expit(scores @ weights + intercept), expected, atol=1e-3)
    assert fit_bounded_logistic(scores, y, [NON_NEGATIVE] * 2, ridge=5)[0][1] == 0


def test_separated_classes_get_platts_smoothed_targets():
    y = np.arange(11) < 3
    scaling = PlattScaling.fit(np.where(y, 1.0, -1.0), y)
    expected = [(3 + 1) / (3 + 2), 1 / (8 + 2)]
    assert expit(scaling(np.array([1.0, -1.0]))) == pytest.approx(expected, abs=1e-4)


def test_a_reversed_score_is_flattened_but_keeps_its_ranking():
    y = np.arange(20) < 10
    assert 0 < PlattScaling.fit(np.where(y, -1.0, 1.0), y).slope < 0.1
