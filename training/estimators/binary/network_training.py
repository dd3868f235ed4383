"""Train the layers of the fully connected and the graph network. Requires the `deep` extra."""

from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import optax

from models.inference.probability import logit
from training.arrays import BoolArray
from training.data.encoding import Matrix
from training.estimators.binary.population_graph import (
    CHEBYSHEV_ORDER,
    DROPOUT_RATE,
    MAX_NODES,
    PatientLayer,
    compute_patient_layers,
)
from training.estimators.networks.dense import (
    Layer,
    apply_layers,
    apply_relu,
    initialize_layers,
    initialize_weights,
    pad_to_multiple,
)
from training.estimators.networks.training_loop import (
    PyTree,
    TrainingSchedule,
    apply_dropout,
    train_network,
)

DENSE_HIDDEN_SIZES = (128, 64, 32, 16, 8)
GRAPH_HIDDEN_SIZES = (40, 20)
_EARLY_STOPPING_ROUNDS = 8


def build_schedule(max_rounds: int, learning_rate: float) -> TrainingSchedule:
    """Return the binary networks' schedule for `max_rounds` and `learning_rate`."""
    return TrainingSchedule(
        max_rounds=max_rounds,
        early_stopping_rounds=_EARLY_STOPPING_ROUNDS,
        learning_rate=learning_rate,
    )


def train_dense_layers(
    design: Matrix, y: BoolArray, *, schedule: TrainingSchedule, seed: int
) -> list[Layer]:
    """Return the layers of a fully connected network that predicts `y` from `design`."""
    sizes = (design.shape[1], *DENSE_HIDDEN_SIZES, 1)
    layers = _set_output_bias(initialize_layers(sizes, np.random.default_rng(seed)), y)
    arrays = (design, y.astype(np.float32))
    return list(train_network(_compute_dense_loss, layers, arrays, schedule=schedule, seed=seed))


def train_graph_layers(
    design: Matrix,
    y: BoolArray,
    *,
    patient_laplacian: Matrix,
    node_laplacian: Matrix,
    node_features: Matrix,
    schedule: TrainingSchedule,
    seed: int,
    rng: np.random.Generator,
) -> list[PatientLayer]:
    """Return the layers of a graph network that predicts `y` from `design`.

    `patient_laplacian` is [rows, nodes], `node_laplacian` [nodes, nodes] and `node_features`
    [nodes, design columns]. `rng` draws the initial weights, and `seed` the batches.
    """
    constants = (
        pad_to_multiple(pad_to_multiple(node_laplacian, MAX_NODES), MAX_NODES, axis=0),
        pad_to_multiple(node_features, MAX_NODES, axis=0),
    )
    convolutions = [
        (initialize_weights((CHEBYSHEV_ORDER + 1, *shape), rng), np.zeros(shape[1], np.float32))
        for shape in pairwise((design.shape[1], *GRAPH_HIDDEN_SIZES, 1))
    ]
    convolutions = train_network(
        _compute_graph_loss,
        _set_output_bias(convolutions, y),
        (design, pad_to_multiple(patient_laplacian, MAX_NODES), y.astype(np.float32)),
        schedule=schedule,
        seed=seed,
        constants=constants,
    )
    return [
        (self_weights, messages[: len(node_features)], bias)
        for self_weights, messages, bias in compute_patient_layers(convolutions, *constants)
    ]


def _set_output_bias(layers: list[Layer], y: BoolArray) -> list[Layer]:
    """Start at the prevalence, or early stopping could end training while that is being learnt."""
    bias = logit(np.array([y.mean()])).astype(np.float32)
    return [*layers[:-1], (layers[-1][0], bias)]


def _compute_dense_loss(
    layers: PyTree, _constants: None, batch: PyTree, _key: jax.Array | None
) -> jax.Array:
    design, y = batch
    return jnp.asarray(optax.sigmoid_binary_cross_entropy(apply_layers(layers, design)[:, 0], y))


def _compute_graph_loss(
    convolutions: PyTree, constants: PyTree, batch: PyTree, key: jax.Array | None
) -> jax.Array:
    hidden, laplacian, y = batch
    layers = compute_patient_layers(convolutions, *constants)
    for index, (self_weights, messages, bias) in enumerate(layers):
        if index:
            hidden = apply_dropout(apply_relu(hidden), DROPOUT_RATE, key, index)
        hidden = hidden @ self_weights + laplacian @ messages + bias
    return jnp.asarray(optax.sigmoid_binary_cross_entropy(hidden[:, 0], y))
