import numpy as np
import pytest
from scipy import stats
from sklearn.feature_selection import f_classif

from tests.training.estimators.binary.synthetic_task import make_task
from training.estimators.binary.feature_ranking import compute_chi_square_weights, select_by_mrmr


def test_chi_square_weights_are_scipy_statistics_divided_by_the_largest():
    dataset = make_task().dataset
    X, y = dataset.X, dataset.y
    binned = np.digitize(X[:, 0], np.histogram(X[:, 0], 10)[1][1:-1])
    expected = np.array(
        [
            stats.chi2_contingency(stats.contingency.crosstab(cells, y).count)[0]
            for cells in (binned, X[:, 2])
        ]
    )
    actual = compute_chi_square_weights(X[:, [0, 2]], y, is_number=[True, False])
    assert actual == pytest.approx(expected / expected.max())


def test_mrmr_matches_a_reference_calculation_and_skips_a_near_duplicate():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(500, 6))
    design[:, 1] = design[:, 0] + rng.normal(0, 0.05, 500)
    y = design[:, 0] + 0.6 * design[:, 2] + rng.normal(size=500) > 0
    relevance, correlation = f_classif(design, y)[0], np.abs(np.corrcoef(design.T))
    expected = [int(relevance.argmax())]
    while len(expected) < 4:
        remaining = set(range(6)) - set(expected)
        expected.append(
            max(remaining, key=lambda index: relevance[index] / correlation[index, expected].mean())
        )
    assert select_by_mrmr(design, y, range(6), max_count=4) == expected
    assert expected[1] == 2
