"""SHAP values of the token network, and the predictor importance derived from them."""

import numpy as np

from models.inference.probability import Float64Array
from training.arrays import IndexArray
from training.data.encoding import Matrix
from training.estimators.ordinal.model import OrdinalModel
from training.estimators.ordinal.tokens import TokenEmbedding
from training.export.prototypes import MIN_PROTOTYPE_SIZE

_MAX_EXPLAINED_ROWS = 1000
_MAX_EXPLAINED_TOKENS = 200_000
_PERMUTATION_COUNT = 4


def compute_shapley_values(
    model: OrdinalModel,
    embedding: TokenEmbedding,
    tokens: IndexArray,
    *,
    permutation_count: int,
    seed: int,
) -> Float64Array:
    """Return SHAP values [rows, predictors, levels], in probability, relative to the mean row.

    `tokens` is [rows, predictors]. Predictors are added in `permutation_count` random orders and
    their reverses. An embedding is a sum of vectors, so one cumulative sum gives every coalition
    of an order.
    """
    rng, vectors = np.random.default_rng(seed), embedding.vectors[tokens]
    mean_vectors = vectors.mean(axis=0)
    offsets, mean_design = vectors - mean_vectors, mean_vectors.sum(axis=0)
    baseline = np.tile(model.predict_from_design(mean_design), (len(tokens), 1, 1))
    total = np.zeros((*tokens.shape, len(model.prior)))
    for _ in range(permutation_count):
        permutation = rng.permutation(tokens.shape[1])
        for order in (permutation, permutation[::-1]):
            path = model.predict_from_design(mean_design + np.cumsum(offsets[:, order], axis=1))
            total[:, order] += np.diff(path, axis=1, prepend=baseline)
    return total / (2 * permutation_count)


def compute_predictor_importance(model: OrdinalModel, X: Matrix, seed: int) -> Float64Array:
    """Return, for each column of `X`, the mean absolute SHAP value of its most important token.

    `model` must be a token network. `seed` draws the sample of rows and the permutations.
    """
    embedding = model.transformer
    assert isinstance(embedding, TokenEmbedding)
    token_predictors = embedding.vocabulary.predictor_indices
    sample_size = min(_MAX_EXPLAINED_ROWS, _MAX_EXPLAINED_TOKENS // X.shape[1])
    sample = np.random.default_rng(seed).permutation(len(X))[:sample_size]
    tokens = embedding.vocabulary.tokenize(X[sample])
    shapley_values = compute_shapley_values(
        model, embedding, tokens, permutation_count=_PERMUTATION_COUNT, seed=seed
    )
    magnitudes = np.abs(shapley_values).mean(axis=2)
    row_counts = np.bincount(tokens.ravel(), minlength=len(token_predictors))
    totals = np.bincount(tokens.ravel(), magnitudes.ravel(), len(token_predictors))
    means = np.where(row_counts >= MIN_PROTOTYPE_SIZE, totals / np.maximum(row_counts, 1), 0)
    importance = np.zeros(tokens.shape[1])
    np.maximum.at(importance, token_predictors, means)
    return importance
