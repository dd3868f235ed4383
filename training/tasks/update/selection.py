"""Repeated cross-validation of the strategies, including the cost of choosing one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from models.inference.probability import Float64Array
from training.arrays import IndexArray
from training.jobs import JobRunner
from training.model_selection.splits import make_repeated_folds
from training.options import Effort
from training.tasks.external_validation.paired_comparison import compute_log_losses
from training.tasks.update.strategies import Method, Strategy, UpdateProblem, predict_held_out

FOLD_COUNT: Final = 5
_REPEAT_COUNTS: Final = {"quick": 2, "standard": 5, "thorough": 10}
# Repeats reduce the variance of a small table's metrics; a large table needs few.
_TARGET_PREDICTION_COUNT: Final = 6000
# Starting from a revision, each strategy in turn takes over if its gain in log loss reaches this
# many paired standard errors. A revision includes a recalibration, a refit discards all that the
# model knew, and any change must do better than keeping the model.
_CHALLENGES: Final[tuple[tuple[Strategy, float], ...]] = (
    ("recalibrate", 0.5),
    ("refit", 1.0),
    ("keep", -0.5),
)


@dataclass(frozen=True, kw_only=True)
class StrategySelection:
    """The selected strategy. Arrays are out-of-fold probabilities [repeats, rows, classes]."""

    strategy: Strategy
    by_method: dict[Method, Float64Array]
    cross_fitted: Float64Array
    """From the strategy that the other folds' patients select, for each fold."""
    fold_strategies: list[Strategy]


def select_strategy(problem: UpdateProblem, effort: Effort, runner: JobRunner) -> StrategySelection:
    """Cross-validate every strategy and the ridge baseline on `problem`, and select a strategy."""
    dataset, strategies = problem.dataset, problem.list_strategies()
    repeat_count = min(_REPEAT_COUNTS[effort], max(_TARGET_PREDICTION_COUNT // len(dataset), 2))
    splits = make_repeated_folds(
        dataset.y, dataset.patients, FOLD_COUNT, repeat_count, problem.seed
    )
    methods: list[Method] = [*strategies, "ridge"]
    # A refit costs as much as a hundred revisions, so its first repeat stands for all of them.
    jobs = [
        (method, index)
        for method in methods
        for index in range(FOLD_COUNT if method == "refit" else len(splits))
    ]
    calls = [(problem, method, *splits[index]) for method, index in jobs]
    results = runner.map("Cross-validation", predict_held_out, calls)
    by_method = {name: np.empty((repeat_count, *problem.probabilities.shape)) for name in methods}
    for (method, index), probabilities in zip(jobs, results, strict=True):
        repeats = slice(None) if method == "refit" else index // FOLD_COUNT
        by_method[method][repeats, splits[index][1]] = probabilities

    compatible = dataset.match_classes(problem.classes)
    losses = np.array([compute_log_losses(by_method[name], compatible) for name in strategies])
    cross_fitted, fold_strategies = np.empty_like(by_method["keep"]), []
    for index, (train_indices, test_indices) in enumerate(splits):
        repeat = index // FOLD_COUNT
        strategy = _apply_selection_rule(
            strategies, losses[:, repeat, train_indices], dataset.patients[train_indices]
        )
        cross_fitted[repeat, test_indices] = by_method[strategy][repeat, test_indices]
        fold_strategies.append(strategy)
    return StrategySelection(
        strategy=_apply_selection_rule(strategies, losses.mean(axis=1), dataset.patients),
        by_method=by_method,
        cross_fitted=cross_fitted,
        fold_strategies=fold_strategies,
    )


def _apply_selection_rule(
    strategies: Sequence[Strategy], losses: Float64Array, patients: IndexArray
) -> Strategy:
    """Return the strategy that `losses` [strategies, rows] favour; see `_CHALLENGES`."""
    _, patient_indices, row_counts = np.unique(patients, return_inverse=True, return_counts=True)
    by_patient = {
        name: np.bincount(patient_indices, each) / row_counts
        for name, each in zip(strategies, losses, strict=True)
    }
    selected: Strategy = "revise"
    for challenger, standard_errors in _CHALLENGES:
        if challenger in by_patient:
            gains = by_patient[selected] - by_patient[challenger]
            if gains.mean() >= standard_errors * gains.std() / np.sqrt(len(gains)):
                selected = challenger
    return selected
