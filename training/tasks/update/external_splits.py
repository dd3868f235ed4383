"""Validation of the selected strategy on a later period, and on sites that did not fit it."""

from typing import Final

import numpy as np

from models.inference.probability import Float64Array
from training.arrays import BoolArray, LabelArray
from training.jobs import JobRunner
from training.tasks.external_validation.strata import StratumKind, list_strata
from training.tasks.update.strategies import Strategy, UpdateProblem, predict_held_out

METHODS: Final[dict[StratumKind, str]] = {
    "period": "Each period is scored by the selected strategy, fitted on earlier periods alone.",
    "site": "Each site is scored by the selected strategy, fitted on the other sites alone.",
}
_MIN_TRAINING_ROWS: Final = 30


def predict_held_out_strata(
    problem: UpdateProblem,
    strategy: Strategy,
    kind: StratumKind,
    labels: LabelArray,
    runner: JobRunner,
) -> Float64Array:
    """Return each row's probabilities from a fit without its stratum in `labels`; see `METHODS`.

    They are NaN where the remaining rows are too few for `strategy`.
    """
    names, patients, calls = list_strata(labels), problem.dataset.patients, []
    for index, name in enumerate(names):
        is_test = labels == name
        is_train = np.isin(labels, names[:index]) if kind == "period" else labels != ""
        is_train &= ~np.isin(patients, patients[is_test])
        if _is_sufficient(problem, strategy, is_train):
            calls.append((problem, strategy, np.flatnonzero(is_train), np.flatnonzero(is_test)))
    probabilities = np.full_like(problem.probabilities, np.nan)
    results = runner.map(f"Validation by {kind}", predict_held_out, calls)
    for (*_, test_indices), values in zip(calls, results, strict=True):
        probabilities[test_indices] = values
    return probabilities


def _is_sufficient(problem: UpdateProblem, strategy: Strategy, is_train: BoolArray) -> bool:
    if strategy == "refit":
        return problem.take(np.flatnonzero(is_train)).covers_every_class
    return strategy == "keep" or bool(is_train.sum() >= _MIN_TRAINING_ROWS)
