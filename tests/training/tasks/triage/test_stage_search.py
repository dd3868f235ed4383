import numpy as np
import pytest
from scipy.special import expit

from training.data.dataset import Dataset
from training.model_selection.candidate import Candidate
from training.tasks.triage.stage_search import tune_learner
from training.tasks.triage.stage_task import StageTask

ROW_COUNT = 600


def make_task(compute_log_odds, feature_count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROW_COUNT, feature_count))
    dataset = Dataset.from_arrays(X, rng.random(ROW_COUNT) < expit(compute_log_odds(X)))
    names = tuple(f"x{index}" for index in range(feature_count))
    return StageTask(dataset=dataset, stage="lvo", feature_names=names)


@pytest.mark.parametrize("method", ["random", "bayesian"])
def test_tuning_replaces_an_underfitted_start(method):
    task = make_task(lambda X: 2 * X.sum(axis=1), feature_count=3)
    stump = Candidate("tree", parameters={"max_depth": 1})
    result = tune_learner(task, [stump], trial_count=5, method=method)
    assert result.candidate.parameters["max_depth"] > 1
    assert result.score > task.create_validator().score(stump) + 0.05


def test_smote_within_folds_finds_no_signal_in_noise():
    task = make_task(lambda X: -1.5, feature_count=6)
    candidate = Candidate("tree", parameters={"max_depth": 8}, smote=True)
    assert task.create_validator().score(candidate) == pytest.approx(0.5, abs=0.07)
