import numpy as np
import pytest

from training.model_selection.selection_rules import (
    CandidateScores,
    HighestScore,
    KeepFirstUnlessBeaten,
    SimplestWithinStandardError,
)

VALUES = np.array([0.70, 0.74, 0.76, 0.76])
STANDARD_ERRORS = np.array([0.03, 0.07, 0.07, 0.07])
# Two perfectly correlated resamples: a paired error is the difference of two standard errors.
REPLICATES = np.array([VALUES - STANDARD_ERRORS, VALUES + STANDARD_ERRORS])


@pytest.mark.parametrize(
    ("rule", "expected_index"),
    [
        (HighestScore(), 2),
        (KeepFirstUnlessBeaten(margin=0.05), 2),
        (KeepFirstUnlessBeaten(margin=0.07), 0),
        (KeepFirstUnlessBeaten(standard_errors=1), 2),
        (KeepFirstUnlessBeaten(standard_errors=2), 0),
        (SimplestWithinStandardError(paired=False), 0),
        (SimplestWithinStandardError(paired=False, complexities=[0, 0, 1, 1]), 1),
        (SimplestWithinStandardError(paired=True), 2),
        (SimplestWithinStandardError(paired=True, complexities=[0, 1, 3, 2]), 3),
    ],
)
def test_each_rule_selects_the_expected_candidate(rule, expected_index):
    assert rule.select(CandidateScores.from_replicates(VALUES, REPLICATES)) == expected_index


def test_a_subset_of_scores_keeps_its_own_errors():
    scores = CandidateScores.from_replicates(VALUES, REPLICATES).take([2, 0])
    assert scores.compute_standard_error(1) == pytest.approx(0.03)
    assert scores.compute_paired_error(0, 1) == pytest.approx(0.04)


def test_candidates_within_a_standard_error_of_the_best_are_tied():
    # Each score has a standard error of 0.03.
    scores = CandidateScores.from_replicates([0.70, 0.75, 0.73], np.array([[0.0] * 3, [0.06] * 3]))
    assert SimplestWithinStandardError(paired=False).list_tied(scores) == [1, 2]
