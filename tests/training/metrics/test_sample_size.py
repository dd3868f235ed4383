"""Expected values are those of the authors' R package, pmvalsampsize, or computed by hand."""

import numpy as np
import pytest

from training.metrics import sample_size


def test_the_ratio_and_auc_criteria_match_the_published_example():
    # An interval of width 1 around a ratio of 1 has a standard error of 0.245 on the log scale.
    assert sample_size.compute_ratio_sample_size(0.018, 0.2455) == pytest.approx(905, abs=1)
    assert sample_size.compute_auc_sample_size(0.8, 0.018) == pytest.approx(4252, rel=0.002)


def test_the_slope_criterion_is_the_inverse_of_the_fisher_information():
    # Log-odds of -1 and 1: the information is p(1 - p) = 0.19661 for each patient.
    probabilities = 1 / (1 + np.exp([-1.0, 1.0]))
    expected = 1 / (0.051**2 * 0.19661)
    assert sample_size.compute_slope_sample_size(probabilities) == pytest.approx(expected, rel=1e-4)


def test_the_net_benefit_criterion_gives_its_standard_error_in_a_simulation():
    count = round(sample_size.compute_net_benefit_sample_size(0.7, 0.8, 0.3, 0.35))
    cells = [0.3 * 0.7, 0.3 * 0.3, 0.7 * 0.2, 0.7 * 0.8]
    found, missed, false_alarms, _ = np.random.default_rng(0).multinomial(count, cells, 20_000).T
    standardised = (found - false_alarms * 0.35 / 0.65) / (found + missed)
    assert standardised.std() == pytest.approx(0.051, rel=0.03)
