from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from models.inference.probability import Float64Array
from training.data.dataset import Dataset
from training.jobs import JobRunner
from training.model_selection.candidate import Candidate
from training.model_selection.cross_validation import CrossValidator, cross_validate
from training.model_selection.selection_rules import HighestScore
from training.model_selection.splits import make_folds, make_repeated_folds
from training.model_selection.task import LearningTask
from training.model_selection.tuning import FixedSearch, ForwardSearch, tune

ROW_COUNT = 120
DEFAULT = Candidate("logistic")


class LeadingColumnsClassifier:
    """Logistic regression on the first `feature_count` columns."""

    def __init__(self, candidate):
        self.columns = slice(candidate.feature_count)
        self.model = LogisticRegression(**candidate.parameters)

    def fit(self, X, y, *, groups=None):
        self.model.fit(X[:, self.columns], y)
        return self

    def predict_proba(self, X):
        return self.model.predict_proba(X[:, self.columns])


@dataclass(frozen=True, kw_only=True)
class LogisticTask(LearningTask):
    def build_estimator(self, candidate, fold):
        return LeadingColumnsClassifier(candidate)

    def predict(self, estimator, fold):
        return {"scores": super().predict(estimator, fold)["probabilities"][:, 1]}


@dataclass(frozen=True, kw_only=True)
class OneColumnTask(LogisticTask):
    details_type = Float64Array

    def prepare_fold(self, candidates, fold):
        return [replace(each, feature_count=1) for each in candidates], fold.train.X.mean(axis=0)


@pytest.fixture(scope="module")
def dataset():
    """Columns 0 and 1 determine the label; column 2 is constant."""
    X = np.random.default_rng(0).normal(size=(ROW_COUNT, 3)) * [1, 1, 0]
    return Dataset.from_arrays(X, X[:, 0] + X[:, 1] > 0)


def predict_with_scikit_learn(X, y, splits):
    return cross_val_predict(LogisticRegression(), X, y, cv=splits, method="predict_proba")[:, 1]


def test_repeated_predictions_and_score_match_scikit_learn(dataset):
    splits = make_repeated_folds(dataset.y, None, fold_count=3, repeat_count=2, seed=0)
    validator = CrossValidator(LogisticTask(dataset=dataset), splits)
    expected = [
        predict_with_scikit_learn(dataset.X, dataset.y, repeat)
        for repeat in (splits[:3], splits[3:])
    ]
    actual = validator.to_row_order(validator.predict(DEFAULT)["scores"], repeat_count=2)
    np.testing.assert_allclose(actual, expected)
    expected_auc = roc_auc_score(np.tile(dataset.y, 2), np.concatenate(expected))
    assert validator.score(DEFAULT) == pytest.approx(expected_auc)


def test_jobs_fit_the_prepared_candidates_and_resume_from_the_journal(
    dataset, tmp_path, monkeypatch
):
    splits, all_rows = make_folds(dataset.y, None, 3, seed=0), np.arange(ROW_COUNT)
    expected = predict_with_scikit_learn(dataset.X[:, :1], dataset.y, splits)
    for _ in ("computed", "resumed"):
        (validator,) = cross_validate(
            [OneColumnTask(dataset=dataset)],
            [DEFAULT],
            [*splits, (all_rows, all_rows[:0])],
            runner=JobRunner(journal_directory=tmp_path),
            title="Folds",
        )
        (actual,) = validator.to_row_order(validator.predict(DEFAULT)["scores"])
        np.testing.assert_allclose(actual, expected)
        assert validator.fold_details[-1].tolist() == dataset.X.mean(axis=0).tolist()
        monkeypatch.setattr(LeadingColumnsClassifier, "fit", None)  # A second fit would fail.


def test_forward_search_stops_before_the_first_uninformative_column(dataset):
    validator = CrossValidator(LogisticTask(dataset=dataset), make_folds(dataset.y, None, 3, 0))
    result = tune(validator, DEFAULT, ForwardSearch(max_count=3), HighestScore())
    assert result.candidate.feature_count == 2
    assert result.trial_scores[0] < result.trial_scores[1] == result.score


def test_a_random_sample_of_settings_is_limited_to_the_grid():
    search = FixedSearch.from_random_sample({"C": (0.1, 1.0)}, trial_count=5, seed=0)
    start, *variants = search.propose(DEFAULT, score=None)
    assert start == DEFAULT
    assert sorted(variant.parameters["C"] for variant in variants) == [0.1, 1.0]
