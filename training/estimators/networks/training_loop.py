"""Minibatch training with Adam and early stopping. Requires the `deep` extra.

Every compiled function receives arrays of a fixed size, whatever the number of patients, so the
folds of a cross-validation share one compilation.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np
import optax
from numpy.typing import NDArray

from training.arrays import IndexArray

type PyTree = Any  # Nested lists, tuples or dicts of arrays.
# (parameters, constants, batch, key) -> the loss of each row. A key of None disables dropout.
# Pass a module-level function or a frozen dataclass: JAX caches compilations by its hash.
type LossFunction = Callable[[PyTree, PyTree, PyTree, jax.Array | None], jax.Array]

_BATCH_SIZE = 128
_STEPS_PER_ROUND = 20
_VALIDATION_BATCH_SIZE = 512


@dataclass(frozen=True, kw_only=True)
class TrainingSchedule:
    """Optimiser settings. A round is 20 steps of 128 rows, followed by a validation pass."""

    max_rounds: int = 60
    early_stopping_rounds: int = 5
    """Stop after this many rounds without a lower validation loss."""
    learning_rate: float = 1e-3
    weight_decay: float = 1e-3
    validation_fraction: float = 0.2


def train_network(
    loss: LossFunction,
    parameters: PyTree,
    arrays: Sequence[NDArray[Any]],
    *,
    schedule: TrainingSchedule,
    seed: int,
    constants: PyTree = None,
) -> PyTree:
    """Train from `parameters`, and return those with the lowest validation loss as NumPy arrays.

    Each of `arrays` has one row per patient. The last holds the class, which stratifies the
    validation split. `constants` is passed unchanged to every call of `loss`.
    """
    rng = np.random.default_rng(seed)
    train_indices, validation_indices = _split_rows(arrays[-1], schedule.validation_fraction, rng)
    rates = (schedule.learning_rate, schedule.weight_decay)
    state = _initialize_optimizer_state(parameters, rates)
    best_parameters, best_loss, best_round = parameters, np.inf, 0
    for round_index in range(schedule.max_rounds):
        batch_indices = rng.choice(train_indices, (_STEPS_PER_ROUND, _BATCH_SIZE))
        batches = tuple(array[batch_indices] for array in arrays)
        seeds = rng.integers(2**31, size=_STEPS_PER_ROUND, dtype=np.int32)
        parameters, state = _run_round(loss, parameters, state, constants, (batches, seeds), rates)
        validation_loss = _sum_losses(loss, parameters, constants, arrays, validation_indices)
        if validation_loss < best_loss:
            best_parameters, best_loss, best_round = parameters, validation_loss, round_index
        elif round_index - best_round >= schedule.early_stopping_rounds:
            break
    return jax.tree.map(np.asarray, best_parameters)


def apply_dropout(
    values: jax.Array, rate: float, key: jax.Array | None, layer_index: int = 0
) -> jax.Array:
    """Zero a fraction `rate` of `values` and rescale the rest. A `key` of None disables it."""
    if key is None or rate == 0:
        return values
    mask = jax.random.bernoulli(jax.random.fold_in(key, layer_index), 1 - rate, values.shape)
    return values * mask / (1 - rate)


def _split_rows(
    y: NDArray[Any], validation_fraction: float, rng: np.random.Generator
) -> tuple[IndexArray, IndexArray]:
    """Return the training and the validation indices, stratified by `y`."""
    shuffled = rng.permutation(len(y))
    by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
    is_validation = np.arange(len(y)) % round(1 / validation_fraction) == 0
    return by_class[~is_validation], by_class[is_validation]


def _build_optimizer(learning_rate: float, weight_decay: float) -> optax.GradientTransformation:
    return optax.chain(optax.add_decayed_weights(weight_decay), optax.adam(learning_rate))


@jax.jit
def _initialize_optimizer_state(parameters: PyTree, rates: tuple[float, float]) -> PyTree:
    return _build_optimizer(*rates).init(parameters)


@partial(jax.jit, static_argnums=0)
def _run_round(
    loss: LossFunction,
    parameters: PyTree,
    state: PyTree,
    constants: PyTree,
    steps: PyTree,
    rates: tuple[float, float],
) -> PyTree:
    optimizer = _build_optimizer(*rates)

    def run_step(carry: PyTree, step: PyTree) -> tuple[PyTree, None]:
        (current, state), (batch, seed) = carry, step
        key = jax.random.key(seed, impl="rbg")
        gradient = jax.grad(lambda trial: loss(trial, constants, batch, key).mean())(current)
        updates, state = optimizer.update(gradient, state, current)
        return (optax.apply_updates(current, updates), state), None

    return jax.lax.scan(run_step, (parameters, state), steps)[0]


@partial(jax.jit, static_argnums=0)
def _compute_row_losses(
    loss: LossFunction, parameters: PyTree, constants: PyTree, batch: PyTree
) -> jax.Array:
    return loss(parameters, constants, batch, None)


def _sum_losses(
    loss: LossFunction,
    parameters: PyTree,
    constants: PyTree,
    arrays: Sequence[NDArray[Any]],
    indices: IndexArray,
) -> float:
    total = 0.0
    for start in range(0, len(indices), _VALIDATION_BATCH_SIZE):
        batch_indices = indices[start : start + _VALIDATION_BATCH_SIZE]
        padded_indices = np.resize(batch_indices, _VALIDATION_BATCH_SIZE)
        batch = tuple(array[padded_indices] for array in arrays)
        losses = np.asarray(_compute_row_losses(loss, parameters, constants, batch))
        total += float(losses[: len(batch_indices)].sum())
    return total
