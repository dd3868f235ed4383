import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from training.metrics.bootstrap import Bootstrap
from training.metrics.uncertainty import measure_uncertainty


def test_uncertainty_metrics_match_direct_counts():
    probabilities = np.repeat([0.01, 0.99, 0.45], 20)
    y_true = np.array([False] * 20 + [True] * 20 + [True, False] * 10)
    metrics = measure_uncertainty(
        y_true,
        probabilities,
        deviations=np.full(60, np.nan),
        threshold=0.6,
        bootstrap=Bootstrap(60, resample_count=50),
    )
    lowest, highest = metrics.by_threshold[0], metrics.by_threshold[-1]
    assert (lowest.share, lowest.auc, lowest.accuracy) == pytest.approx((2 / 3, 1, 1))
    assert (highest.share, highest.accuracy) == pytest.approx((1, 5 / 6))
    assert highest.auc == pytest.approx(roc_auc_score(y_true, probabilities))
    assert (metrics.wrong_when_certain.value, metrics.wrong_when_uncertain.value) == (0, 0.5)
