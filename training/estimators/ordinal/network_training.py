"""Train the class-weighted ordinal networks. Requires the `deep` extra.

The head is selected by an array argument, not by a branch, so both heads share one compilation.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from models.manifest import ModelInput
from training.arrays import IndexArray
from training.data.encoding import Matrix
from training.estimators.networks.dense import (
    Layer,
    apply_layers,
    initialize_layers,
    pad_to_multiple,
)
from training.estimators.networks.training_loop import (
    LossFunction,
    PyTree,
    TrainingSchedule,
    apply_dropout,
    train_network,
)
from training.estimators.ordinal.model import (
    MIN_PROBABILITY,
    OrdinalInputTransformer,
    OrdinalModel,
    OutputHead,
    apply_multinomial_head,
    apply_ordinal_head,
)
from training.estimators.ordinal.tokens import TokenEmbedding, TokenVocabulary
from training.export.prototypes import MIN_PROTOTYPE_SIZE

HIDDEN_SIZE = 32
EMBEDDING_SIZE = 16
DROPOUT_RATE = 0.2

_DENSE_SCHEDULE = TrainingSchedule(
    max_rounds=100,
    early_stopping_rounds=10,
    learning_rate=3e-3,
    weight_decay=3e-3,
    validation_fraction=0.15,
)
_TOKEN_SCHEDULE = TrainingSchedule(
    max_rounds=100,
    early_stopping_rounds=10,
    learning_rate=1e-2,
    weight_decay=1e-4,
    validation_fraction=0.15,
)


class OrdinalNetworkTrainer:
    """Trains an ensemble of networks on the level indices `y`, and merges it into one model."""

    def __init__(self, y: IndexArray, level_count: int, head: OutputHead, seed: int) -> None:
        self._y, self._level_count, self._head = y, level_count, head
        self._rng = np.random.default_rng(seed)
        counts = np.maximum(np.bincount(y, minlength=level_count), 1)
        self._prior = np.asarray(counts / counts.sum())

    def fit_dense_network(
        self, transformer: OrdinalInputTransformer, designs: Sequence[Matrix]
    ) -> OrdinalModel:
        """Train a network with one hidden layer on each of `designs`, and concatenate them."""
        members = []
        for design in designs:
            padded = pad_to_multiple(design, 64)
            layers = self._initialize_layers([padded.shape[1], HIDDEN_SIZE])
            members.append(self._train(_compute_dense_loss, layers, [padded], _DENSE_SCHEDULE))
        hidden_layers, output_layers = zip(*members, strict=True)
        weights, bias = (np.hstack(values) for values in zip(*hidden_layers, strict=True))
        layers = [(weights[: designs[0].shape[1]], bias), self._average_outputs(output_layers)]
        return OrdinalModel(transformer, layers, self._head, self._prior)

    def fit_token_network(
        self, predictors: Sequence[ModelInput], X: Matrix, patients: IndexArray, member_count: int
    ) -> OrdinalModel:
        """Train `member_count` networks of the paper's best design, which has no hidden layer.

        Each token has an embedding and a significance weight. `patients` is each row's patient.
        """
        vocabulary = TokenVocabulary.fit(predictors, X)
        tokens = vocabulary.tokenize(X)
        patient_counts = vocabulary.count_patients(tokens, patients)
        token_count = len(patient_counts)
        inputs = [tokens.astype(np.int32), patient_counts[tokens] >= MIN_PROTOTYPE_SIZE]
        weighted_vectors, output_layers = [], []
        for _ in range(member_count):
            drawn = self._rng.normal(0, 0.01, (token_count, EMBEDDING_SIZE))
            vectors = pad_to_multiple(drawn, 256, axis=0)
            start = vectors, np.zeros_like(vectors[:, 0]), self._initialize_layers([EMBEDDING_SIZE])
            vectors, significance, layers = self._train(
                _compute_token_loss, start, inputs, _TOKEN_SCHEDULE
            )
            weights = np.exp(significance[:token_count, None])
            weighted_vectors.append(vectors[:token_count] * weights)
            output_layers += layers
        embedding = TokenEmbedding.from_vectors(
            vocabulary, np.hstack(weighted_vectors), patient_counts
        )
        layers = [self._average_outputs(output_layers)]
        return OrdinalModel(embedding, layers, self._head, self._prior)

    def _train(
        self,
        loss: LossFunction,
        parameters: PyTree,
        inputs: Sequence[NDArray[np.generic]],
        schedule: TrainingSchedule,
    ) -> PyTree:
        class_weights = (1 / (self._level_count * self._prior)).astype(np.float32)
        return train_network(
            loss,
            parameters,
            (*inputs, self._y.astype(np.int32)),
            schedule=schedule,
            seed=int(self._rng.integers(2**31)),
            constants=(class_weights, np.bool_(self._head == "ordinal")),
        )

    def _initialize_layers(self, input_sizes: Sequence[int]) -> list[Layer]:
        """Return layers that make all levels equally probable, as the class weights do."""
        *hidden, (weights, bias) = initialize_layers([*input_sizes, self._level_count], self._rng)
        if self._head == "ordinal":
            levels_below = np.arange(1, self._level_count)
            log_odds = np.log((self._level_count - levels_below) / levels_below)
            bias[:-1] = log_odds[0], *np.log(np.expm1(-np.diff(log_odds)))
        return [*hidden, (weights / 4 if hidden else weights, bias)]

    def _average_outputs(self, layers: Sequence[Layer]) -> Layer:
        """Return the layer of the members' mean scores. The ordinal head ignores the last score."""
        weights, biases = zip(*layers, strict=True)
        columns = slice(-1 if self._head == "ordinal" else None)
        return np.vstack(weights)[:, columns] / len(layers), np.mean(biases, axis=0)[columns]


def _compute_weighted_loss(scores: jax.Array, y: jax.Array, constants: PyTree) -> jax.Array:
    class_weights, is_ordinal = constants
    probabilities = jnp.where(
        is_ordinal, apply_ordinal_head(scores[:, :-1], jnp), apply_multinomial_head(scores, jnp)
    )
    targets = jax.nn.one_hot(y, scores.shape[1]) * class_weights
    return -jnp.sum(targets * jnp.log(jnp.maximum(probabilities, MIN_PROBABILITY)), axis=1)


def _compute_dense_loss(
    layers: PyTree, constants: PyTree, batch: PyTree, key: jax.Array | None
) -> jax.Array:
    design, y = batch
    scores = apply_layers(
        layers, design, lambda values, index: apply_dropout(values, DROPOUT_RATE, key, index)
    )
    return _compute_weighted_loss(scores, y, constants)


def _compute_token_loss(
    parameters: PyTree, constants: PyTree, batch: PyTree, key: jax.Array | None
) -> jax.Array:
    (vectors, significance, layers), (tokens, is_frequent, y) = parameters, batch
    weighted = vectors * jnp.exp(significance)[:, None]
    pooled = (weighted[tokens] * is_frequent[..., None]).mean(axis=1)
    scores = apply_layers(layers, apply_dropout(pooled, DROPOUT_RATE, key))
    return _compute_weighted_loss(scores, y, constants)
