import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from tests.training.estimators.binary.synthetic_task import make_task
from training.metrics.bootstrap import Bootstrap
from training.metrics.cross_validated_auc import compute_cross_validated_auc
from training.metrics.paired_test import run_paired_test


def test_cross_validated_auc_is_the_fold_mean_regardless_of_score_offsets():
    dataset, folds = make_task().dataset, np.split(np.arange(300), 3)
    y, scores = dataset.y, dataset.X[:, 0] + np.repeat([0, 10, -10], 100)
    actual = compute_cross_validated_auc(y, scores, folds, Bootstrap(300, resample_count=200))
    expected = np.mean([roc_auc_score(y[rows], scores[rows]) for rows in folds])
    assert actual.value == pytest.approx(expected)
    assert actual.low < expected < actual.high


def test_paired_test_matches_scipy_and_its_correction_is_more_conservative():
    first, second = np.array([[0.81, 0.84, 0.79, 0.83, 0.8], [0.8, 0.8, 0.79, 0.8, 0.78]])
    result = run_paired_test(first, second)
    assert result.p_value == pytest.approx(stats.ttest_rel(first, second).pvalue)
    assert result.corrected_p_value > result.p_value
