from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import check_grad

from models.manifest import ModelInput
from training.estimators.networks.dense import initialize_layers
from training.estimators.ordinal.classifier import OrdinalClassifier
from training.estimators.ordinal.importance import compute_shapley_values
from training.estimators.ordinal.imputation import RegressionImputer
from training.estimators.ordinal.model import OrdinalModel, apply_ordinal_head
from training.estimators.ordinal.regression import (
    compute_proportional_odds_loss,
    fit_proportional_odds,
)
from training.estimators.ordinal.tokens import TokenEmbedding, TokenVocabulary
from training.export.parity import check_parity
from training.model_selection.candidate import Candidate
from training.model_selection.task import FitCache
from training.tasks.ordinal.task import CANDIDATES, get_candidate_name

THRESHOLDS = np.array([-1.5, 0.5, 2.0])
PREDICTORS = (
    ModelInput("signal"),
    ModelInput("proxy"),
    ModelInput("noise"),
    ModelInput("kind", kind="category", levels=("a", "b", "c")),
    ModelInput("note", kind="text", levels=("fall", "crash"), other_level=True),
)


def simulate_rows(row_count, seed):
    """Return X, y and the true probabilities of a proportional-odds model of `signal` and `kind`.

    `proxy` is a noisy copy of `signal`.
    """
    rng = np.random.default_rng(seed)
    signal, noise, error = rng.normal(size=(3, row_count))
    kind, note = rng.integers(3, size=(2, row_count))
    score = 1.5 * signal + 1.5 * (kind == 1)
    y = np.digitize(score + rng.logistic(size=row_count), THRESHOLDS)
    X = np.column_stack([signal, signal + error / 2, noise, kind, note]).astype(np.float32)
    exceedance = 1 / (1 + np.exp(THRESHOLDS - score[:, None]))
    return X, y, -np.diff(exceedance, prepend=1, append=0)


@pytest.fixture(scope="module")
def fit_candidate():
    """A function that fits a candidate on fixed rows, with one cache for all of them."""
    X, y, _ = simulate_rows(1500, seed=0)
    X[::7, 0] = np.nan
    cache = FitCache()
    return lambda candidate: OrdinalClassifier(
        candidate=candidate,
        predictors=PREDICTORS,
        concise_indices=(0, 1),
        level_count=4,
        imputation_count=2,
        cache=cache,
    ).fit(X, y)


def test_proportional_odds_recovers_the_simulated_coefficients():
    X, y, _ = simulate_rows(8000, seed=1)
    design = np.column_stack([X[:, 0], X[:, 2], X[:, 3] == 1]).astype(float)
    weights, bias = fit_proportional_odds(design, y, level_count=4)
    exceedance = 1 - np.cumsum(apply_ordinal_head(bias))[:-1]
    assert weights[:, 0] == pytest.approx([1.5, 0, 1.5], abs=0.1)
    assert not weights[:, 1:].any()
    assert np.log(exceedance / (1 - exceedance)) == pytest.approx(-THRESHOLDS, abs=0.1)


def test_proportional_odds_gradient_matches_finite_differences():
    X, y, _ = simulate_rows(50, seed=2)
    design = X[:, :2].astype(float)
    error = check_grad(
        lambda parameters: compute_proportional_odds_loss(parameters, design, y)[0],
        lambda parameters: compute_proportional_odds_loss(parameters, design, y)[1],
        np.array([0.3, -0.2, 0.5, 0.1, -1.0]),
    )
    assert error < 1e-6


def test_ordinal_head_gives_a_valid_distribution_for_any_scores():
    probabilities = apply_ordinal_head(np.random.default_rng(0).normal(0, 30, (500, 6)))
    assert (probabilities >= 0).all()
    assert probabilities.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("candidate", CANDIDATES, ids=get_candidate_name)
def test_every_candidate_is_calibrated_despite_class_weights_and_exports(fit_candidate, candidate):
    X, _, expected = simulate_rows(2000, seed=3)
    classifier = fit_candidate(candidate)
    actual = classifier.predict_proba(X)
    assert actual.mean(axis=0) == pytest.approx(expected.mean(axis=0), abs=0.04)
    assert np.abs(actual - expected).mean() < (0.08 if candidate.selection == "concise" else 0.06)
    model, indices = classifier.model_, classifier.predictor_indices_
    graph = model.to_onnx(len(indices), output_levels=np.arange(4))
    assert check_parity(graph, model.predict_proba, X[:, indices]) < 1e-5


def test_extended_set_adds_predictors_by_importance_and_excludes_text(fit_candidate):
    assert fit_candidate(Candidate("multinomial", "extended")).predictor_indices_ == [0, 1, 3, 2]


def test_imputations_differ_and_preserve_the_coefficient_that_mean_filling_would_bias():
    X, y, _ = simulate_rows(3000, seed=4)
    X[np.random.default_rng(0).random(3000) < 0.5, 0] = np.nan
    classifier = OrdinalClassifier(
        candidate=Candidate("proportional-odds", "concise"),
        predictors=PREDICTORS,
        concise_indices=(0, 1, 3),
        level_count=4,
        imputation_count=5,
    ).fit(X, y)
    imputer, ((weights, _),) = classifier.model_.transformer, classifier.model_.layers
    signal, proxy = (weights[:, 0] / imputer.encoder.scale)[:2]
    assert (signal, proxy) == pytest.approx((1.5, 0), abs=0.2)
    first, second = imputer.draw_imputations(X[:, [0, 1, 3]], y, 2, np.random.default_rng(0))
    assert (first[:, 0] != second[:, 0]).mean() == pytest.approx(0.5, abs=0.05)
    assert np.isin(first[:, 0], first[~np.isnan(X[:, 0]), 0]).all()


def test_missing_value_of_a_new_row_is_estimated_from_its_other_predictors():
    imputer = RegressionImputer.fit(PREDICTORS[:2], simulate_rows(3000, seed=5)[0][:, :2])
    imputed = imputer.transform(np.array([[np.nan, 2]], dtype=np.float32))[0, 0]
    assert imputed == pytest.approx(2 / 1.25, abs=0.1)  # The regression of signal on proxy.


@pytest.mark.parametrize(("row_count", "bin_count"), [(2000, 20), (30, 6), (4, 1)])
def test_numbers_are_cut_into_quantile_bins_of_at_least_five_rows(row_count, bin_count):
    X = simulate_rows(row_count, seed=6)[0][:, :1]
    counts = np.bincount(TokenVocabulary.fit(PREDICTORS[:1], X).tokenize(X)[:, 0])
    assert bin_count - 1 <= len(counts) <= bin_count
    assert counts.min() >= row_count // bin_count


def test_rare_token_gets_the_mean_vector_of_its_predictor():
    X = np.array([[0]] * 10 + [[1]] * 30 + [[2]] * 8, dtype=np.float32)
    patients = np.r_[np.arange(40), [40, 41] * 4]  # The last eight rows are two patients.
    vocabulary = TokenVocabulary.fit(PREDICTORS[3:4], X)
    patient_counts = vocabulary.count_patients(vocabulary.tokenize(X), patients)
    vectors = np.array([[1.0], [5.0], [99.0], [77.0]])
    embedding = TokenEmbedding.from_vectors(vocabulary, vectors, patient_counts)
    assert embedding.vectors[:, 0].tolist() == [1, 5, 4, 4]


def test_shapley_values_match_enumeration_of_all_permutations():
    rng, X = np.random.default_rng(0), simulate_rows(200, seed=7)[0][:, 2:]
    vocabulary = TokenVocabulary.fit(PREDICTORS[2:], X)
    embedding = TokenEmbedding(vocabulary, rng.normal(size=(len(vocabulary.predictor_indices), 3)))
    model = OrdinalModel(embedding, initialize_layers([3, 4], rng), "multinomial", np.ones(4))
    tokens = vocabulary.tokenize(X)[:10]
    vectors = embedding.vectors[tokens]
    expected = np.zeros((3, 4))
    for order in permutations(range(3)):
        coalition = vectors.mean(axis=0)
        for predictor in order:
            before = model.predict_from_design(coalition.sum(axis=0))
            coalition[predictor] = vectors[0, predictor]
            expected[predictor] += (model.predict_from_design(coalition.sum(axis=0)) - before) / 6
    actual = compute_shapley_values(model, embedding, tokens, permutation_count=2000, seed=0)[0]
    assert np.abs(expected).max() > 0.05
    assert actual == pytest.approx(expected, abs=0.005)
