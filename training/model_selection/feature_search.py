"""NSGA-II over feature subsets, minimising the subset's size and maximising its score."""

from dataclasses import dataclass
from typing import Any, Final

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.optimize import minimize

from training.arrays import BoolArray
from training.model_selection.subset_scorer import SubsetScorer

_MAX_SUBSET_SIZE: Final = 30


@dataclass(frozen=True)
class FeatureSubset:
    """A point on the Pareto front. `feature_indices` are columns of the scorer's matrix."""

    feature_indices: tuple[int, ...]
    score: float
    penalised_error: float


@dataclass(frozen=True)
class ParetoFront:
    """The non-dominated `subsets`, smallest first."""

    subsets: tuple[FeatureSubset, ...]
    evaluation_count: int
    """The number of distinct subsets that the search scored."""
    null_error: float
    """The penalised error of the empty subset."""

    def select_highest_score(self) -> FeatureSubset:
        """Return the subset with the highest score, whatever its size."""
        return self.subsets[-1]

    def select_by_penalised_error(self) -> FeatureSubset | None:
        """Return the subset with the lowest penalised error, or None if the empty one has it."""
        subset = min(self.subsets, key=lambda subset: subset.penalised_error)
        return subset if subset.penalised_error < self.null_error else None


class _SubsetProblem(Problem):  # type: ignore[misc]
    """The two objectives and the size constraint for pymoo, with memoized scores."""

    def __init__(self, scorer: SubsetScorer) -> None:
        super().__init__(
            n_var=scorer.feature_count, n_obj=2, n_ieq_constr=1, xl=0, xu=1, vtype=bool
        )
        self.scorer = scorer
        self.scores: dict[bytes, float] = {}

    def score(self, subset: BoolArray) -> float:
        key = subset.tobytes()
        if key not in self.scores:
            self.scores[key] = self.scorer.score(subset)
        return self.scores[key]

    def _evaluate(self, x: BoolArray, out: dict[str, Any], *_: object, **__: object) -> None:
        sizes = x.sum(axis=1)
        out["F"] = np.column_stack([sizes, [-self.score(subset) for subset in x.astype(bool)]])
        out["G"] = np.maximum(1 - sizes, sizes - _MAX_SUBSET_SIZE)


def search_pareto_front(
    scorer: SubsetScorer, population_size: int, generation_count: int, seed: int
) -> ParetoFront:
    """Return the front found by NSGA-II with uniform crossover and bit-flip mutation.

    `population_size` and `generation_count` are upper limits, reduced when there are few features.
    """
    problem, feature_count = _SubsetProblem(scorer), scorer.feature_count
    if feature_count == 1:
        masks = np.ones((1, 1), bool)
    else:
        # pymoo retries for a long time when too few distinct subsets exist to fill a generation.
        population_size = min(population_size, 2 ** min(feature_count - 1, 16))
        algorithm = NSGA2(
            pop_size=population_size,
            sampling=_build_initial_population(scorer, population_size, seed),
            crossover=UniformCrossover(),
            mutation=BitflipMutation(),
        )
        termination = ("n_gen", min(generation_count, feature_count))
        masks = minimize(problem, algorithm, termination, seed=seed).X.astype(bool)
    subsets_by_size = {
        int(mask.sum()): FeatureSubset(
            feature_indices=tuple(np.flatnonzero(mask).tolist()),
            score=problem.score(mask),
            penalised_error=scorer.compute_penalised_error(mask),
        )
        for mask in masks
    }
    return ParetoFront(
        subsets=tuple(subsets_by_size[size] for size in sorted(subsets_by_size)),
        evaluation_count=len(problem.scores),
        null_error=scorer.compute_penalised_error(np.zeros(feature_count, bool)),
    )


def _build_initial_population(scorer: SubsetScorer, population_size: int, seed: int) -> BoolArray:
    """Return the steps of a forward selection, then random subsets weighted to strong features.

    Uniform sampling would put half of the features in each subset, and waste the generations on
    removing them.
    """
    feature_count = scorer.feature_count
    errors = [scorer.compute_penalised_error(mask) for mask in np.eye(feature_count, dtype=bool)]
    ranks = np.argsort(np.argsort(errors))
    max_size = min(feature_count, _MAX_SUBSET_SIZE)
    steps = _select_forward(scorer, ranks == 0, max_steps=min(max_size, population_size // 2))
    weights = 1 / (ranks + 5)
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, max_size + 1, (population_size - len(steps), 1))
    sampled = rng.random((len(sizes), feature_count)) < sizes * weights / weights.sum()
    return np.vstack([steps, sampled])


def _select_forward(scorer: SubsetScorer, start: BoolArray, max_steps: int) -> list[BoolArray]:
    """Return `start`, then each one-feature extension that most lowers the penalised error."""
    steps = [start]
    while len(steps) < max_steps:
        extensions = steps[-1] | np.eye(scorer.feature_count, dtype=bool)[~steps[-1]]
        best = min(extensions, key=scorer.compute_penalised_error)
        if scorer.compute_penalised_error(best) >= scorer.compute_penalised_error(steps[-1]):
            break
        steps.append(best)
    return steps
