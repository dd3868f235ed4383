from dataclasses import replace

import numpy as np
import pytest

from models.inference.onnx_session import OnnxSession
from models.inference.probability import logit
from tests.training.estimators.binary.synthetic_task import make_task
from training.model_selection.candidate import Candidate
from training.model_selection.selection_rules import CandidateScores
from training.model_selection.task import Fold
from training.model_selection.tuning import ForwardSearch
from training.tasks.binary.preparation import resolve_classes
from training.tasks.binary.task import build_selection_rule, list_partners


@pytest.mark.parametrize(("max_count", "expected"), [(4, [1, 2]), (1, [1])])
def test_forward_selection_stops_at_the_first_local_optimum(max_count, expected):
    aucs = {1: 0.70, 2: 0.80, 3: 0.80, 4: 0.90}
    search = ForwardSearch(max_count)
    proposed = search.propose(Candidate("logistic"), lambda item: aucs[item.feature_count])
    assert [candidate.feature_count for candidate in proposed] == expected


@pytest.mark.parametrize(("error", "expected"), [(0.005, 0), (0.015, 1), (0.05, 3)])
def test_simplest_learner_within_a_standard_error_is_selected(error, expected):
    aucs = {
        Candidate("graph", "mrmr"): 0.83,
        Candidate("forest", "mrmr"): 0.82,
        Candidate("logistic", "forward"): 0.79,
        Candidate("logistic", "all"): 0.80,
        Candidate("logistic", "forward", smote=True): 0.805,
    }
    values = np.array(list(aucs.values()))
    scores = CandidateScores.from_replicates(values, np.array([values - error, values + error]))
    assert build_selection_rule(list(aucs)).select(scores) == expected


def test_only_tied_learners_of_the_same_predictors_are_averaged():
    selected, boosting = Candidate("logistic", "all"), Candidate("boosting", "all")
    others = [Candidate("forest", "mrmr"), Candidate("network", "all")]
    assert list_partners(selected, [selected, boosting, *others]) == [boosting]
    assert not list_partners(Candidate("logistic", "forward"), [Candidate("tree", "forward")])


def test_the_graph_of_an_average_gives_the_mean_of_the_log_odds():
    task = make_task()
    first, second = (task.fit_calibrated(Candidate(name)) for name in ("logistic", "boosting"))
    graph = replace(first, partners=(second,)).to_onnx()
    actual = OnnxSession(graph.SerializeToString()).run(task.dataset.X)
    expected = sum(logit(model.predict_proba(task.dataset.X)) for model in (first, second)) / 2
    np.testing.assert_allclose(logit(actual["probabilities"]), expected, atol=1e-3)
    assert (actual["low"] < actual["probabilities"]).all()


def test_test_rows_do_not_affect_what_a_fold_learns():
    """Covers imputation, ranking, SMOTE, calibration and selection."""
    task, other = make_task(), make_task(seed=1).dataset

    def run_fold():
        fold = Fold(task, np.arange(200), np.arange(200, 300), seed=0)
        (tuned,), result = task.prepare_fold([Candidate("logistic", "forward", smote=True)], fold)
        return result, fold.fit_predict(tuned)["scores"][0]

    expected = run_fold()
    task.dataset.X[201:], task.dataset.y[200:] = 50 * other.X[201:], other.y[200:]
    assert run_fold() == expected


@pytest.mark.parametrize(
    ("common", "rare", "event"), [("poor", "good", "poor"), ("1", "0", "1"), ("a", "b", "b")]
)
def test_default_event_is_the_poor_outcome_or_else_the_rarer_class(common, rare, event):
    assert resolve_classes(np.array([common, common, rare]), "label", event=None)[1] == event
