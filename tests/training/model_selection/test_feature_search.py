import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from training.model_selection.completeness import compute_completeness_thresholds, select_thresholds
from training.model_selection.feature_search import search_pareto_front
from training.model_selection.splits import make_folds
from training.model_selection.subset_scorer import SubsetScorer


def simulate_rows(log_odds, row_count=600, feature_count=80, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, feature_count))
    return X, rng.random(row_count) < expit(log_odds(X))


def search_front(X, y, objective="auc"):
    return search_pareto_front(
        SubsetScorer(X, y, make_folds(y, None, 3, 0), objective),
        population_size=24,
        generation_count=10,
        seed=0,
    )


def test_completeness_thresholds_trade_rows_for_features():
    X = np.ones((100, 4))
    X[:10, 1] = X[50:, 2] = X[4:, 3] = np.nan
    thresholds = compute_completeness_thresholds(X)
    assert [(t.percent, list(t.feature_indices), t.row_mask.sum()) for t in thresholds] == [
        (100, [0], 100),
        (90, [0, 1], 90),
        (50, [0, 1, 2], 40),
    ]
    selected = select_thresholds(thresholds, np.arange(100) % 2 == 0, min_events=25, max_count=5)
    assert [threshold.percent for threshold in selected] == [100, 90]


def test_the_surrogate_scores_a_subset_as_logistic_regression_does():
    X, y = simulate_rows(lambda x: x[:, 0] - x[:, 1])
    splits, subset = make_folds(y, None, 3, 0), np.arange(80) < 5
    reference = cross_val_predict(
        LogisticRegression(), X[:, subset], y, cv=splits, method="decision_function"
    )
    actual = SubsetScorer(X, y, splits).score(subset)
    assert actual == pytest.approx(roc_auc_score(y, reference), abs=0.015)


@pytest.mark.parametrize("objective", ["auc", "f1"])
def test_the_front_finds_linear_and_u_shaped_signals_and_no_noise(objective):
    X, y = simulate_rows(lambda x: x[:, 7] - x[:, 50] + x[:, 31] ** 2 - 1)
    front = search_front(X, y, objective)
    assert front.select_by_penalised_error().feature_indices == (7, 31, 50)
    scores = [subset.score for subset in front.subsets]
    assert scores == sorted(set(scores))


def test_on_noise_the_best_score_is_inflated_but_the_penalty_rejects_every_subset():
    front = search_front(*simulate_rows(lambda x: 0 * x[:, 0]))
    assert front.select_highest_score().score > 0.56
    assert front.select_by_penalised_error() is None


@pytest.mark.parametrize("feature_count", [1, 2, 3])
def test_a_search_among_very_few_features(feature_count):
    X, y = simulate_rows(lambda x: 2 * x[:, 0], feature_count=feature_count)
    assert search_front(X, y).select_by_penalised_error().feature_indices == (0,)
