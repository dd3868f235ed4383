import numpy as np
import pytest

from tests.training.metrics.reference_concordance import compute_reference_concordance
from training.metrics.bias_correction import compute_bias_corrected_intervals
from training.metrics.bootstrap import Bootstrap
from training.metrics.concordance import Concordance
from training.model_selection.selection_rules import CandidateScores, SimplestWithinStandardError


def make_tied_predictions(row_count, level_count, seed):
    rng = np.random.default_rng(seed)
    levels = rng.integers(level_count, size=row_count)
    weights = rng.integers(1, 4, (row_count, level_count)) + np.eye(level_count)[levels]
    return levels, weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("level_count", [2, 4, 7])
def test_weighted_resample_equals_the_reference_on_repeated_rows(level_count):
    levels, probabilities = make_tied_predictions(120, level_count, seed=level_count)
    bootstrap = Bootstrap(120, np.tile(np.arange(40), 3), resample_count=3)
    (weights,) = bootstrap.iter_weights()
    for counts, actual in zip(weights, Concordance(levels, probabilities)(weights), strict=True):
        rows = np.repeat(np.arange(120), counts.astype(int))
        expected = compute_reference_concordance(levels[rows], probabilities[rows])
        assert actual == pytest.approx(expected, abs=1e-12)


def test_level_absent_from_a_resample_is_omitted():
    levels, probabilities = make_tied_predictions(60, 4, seed=0)
    mask = levels != 2
    actual = Concordance(levels, probabilities)(1.0 * mask[None])[0]
    assert actual == pytest.approx(compute_reference_concordance(levels[mask], probabilities[mask]))


def test_bias_correction_removes_the_optimism_of_selecting_among_random_models():
    best_scores, corrected = [], []
    for seed in range(8):
        rng, bootstrap = np.random.default_rng(seed), Bootstrap(90, resample_count=60, seed=seed)
        levels = np.arange(90) % 3
        models = [Concordance(levels, rng.dirichlet(np.ones(3), 90)) for _ in range(30)]
        best_scores.append(max(model(np.ones((1, 90)))[0, 0] for model in models))
        selected = np.argmax([bootstrap.compute_replicates(model)[:, 0] for model in models], 0)
        corrected.append(
            compute_bias_corrected_intervals(bootstrap, selected, models.__getitem__)[0]
        )
    assert np.mean(best_scores) > 0.59
    assert np.mean([interval.value for interval in corrected]) == pytest.approx(0.5, abs=0.03)
    assert all(interval.low < 0.5 < interval.high for interval in corrected)


@pytest.mark.parametrize(("gain", "expected"), [(0.005, 0), (0.03, 1)])
def test_simpler_model_is_selected_within_a_paired_standard_error(gain, expected):
    values = np.array([0.7, 0.7 + gain])
    replicates = values + np.random.default_rng(0).normal(0, 0.01, (500, 2))
    scores = CandidateScores.from_replicates(values, replicates)
    assert SimplestWithinStandardError(paired=True).select(scores) == expected
