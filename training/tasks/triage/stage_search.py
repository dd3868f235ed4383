"""Model selection for each stage: feature search, choice of inputs, tuning and challengers."""

from dataclasses import dataclass, replace
from itertools import batched
from typing import Final

import numpy as np

from training.jobs import JobRunner
from training.model_selection.candidate import Candidate
from training.model_selection.completeness import (
    CompletenessThreshold,
    compute_completeness_thresholds,
    select_thresholds,
)
from training.model_selection.feature_search import ParetoFront, search_pareto_front
from training.model_selection.selection_rules import KeepFirstUnlessBeaten
from training.model_selection.splits import make_folds, make_holdout_split
from training.model_selection.subset_scorer import SubsetScorer
from training.model_selection.tuning import OptunaSearch, TuningResult, tune
from training.tasks.triage.recipes import (
    BEST_LEARNER,
    CASCADE_LEARNER,
    CHALLENGERS,
    StageSearchBudget,
    TriageRecipe,
)
from training.tasks.triage.stage_task import FOLD_COUNT, StageTask

_SELECTION_RULE: Final = KeepFirstUnlessBeaten(standard_errors=1)
# The best of many trials is biased upwards, so it needs a larger gain.
_TUNING_RULE: Final = KeepFirstUnlessBeaten(standard_errors=2)
_MIN_THRESHOLD_EVENTS: Final = 15
_MAX_SEARCH_ROWS: Final = 10_000
_MIN_BALANCED_FRACTION: Final = 0.3


@dataclass(frozen=True)
class SubsetSearchResult:
    """The Pareto front of the features and rows at one completeness threshold."""

    threshold: CompletenessThreshold
    front: ParetoFront

    def select_features(self, recipe: TriageRecipe) -> tuple[int, ...]:
        """Return the subset that `recipe` takes from the front, as columns of the stage's `X`."""
        if recipe.inputs == "replace":
            return self.to_stage_indices(self.front.select_highest_score().feature_indices)
        subset = self.front.select_by_penalised_error()
        return self.to_stage_indices(subset.feature_indices) if subset else ()

    def to_stage_indices(self, indices: tuple[int, ...]) -> tuple[int, ...]:
        """Convert `indices` among the threshold's features to columns of the stage's `X`."""
        return tuple(self.threshold.feature_indices[list(indices)].tolist())


@dataclass(frozen=True)
class StageSearchResult:
    """Everything that was evaluated for one stage, and the `selected` candidate."""

    task: StageTask
    subset_searches: list[SubsetSearchResult]
    tuned_learners: list[TuningResult]
    """The recipe's learner, then the challengers."""
    selected: Candidate

    @property
    def is_default(self) -> bool:
        """Whether the search kept the stage's default learner, hyperparameters and inputs."""
        return self.selected == Candidate(
            CASCADE_LEARNER, feature_indices=self.task.default_indices
        )


def search_stages(
    tasks: list[StageTask], recipe: TriageRecipe, budget: StageSearchBudget, runner: JobRunner
) -> list[StageSearchResult]:
    """Return the search result of each of `tasks`. Each step is one batch of jobs for all."""
    searches = _search_subsets(tasks, recipe, budget, runner)
    calls = [
        (task, _list_input_candidates(task, stage_searches, recipe))
        for task, stage_searches in zip(tasks, searches, strict=True)
    ]
    starts = runner.map("Inputs", _select_candidate, calls, Candidate)
    tuned = _tune_learners(tasks, starts, recipe, budget, runner)
    selected = [results[0].candidate for results in tuned]
    if recipe.learner == BEST_LEARNER:
        calls = [
            (task, [result.candidate for result in results])
            for task, results in zip(tasks, tuned, strict=True)
        ]
        selected = runner.map("Best learner", _select_candidate, calls, Candidate)
    return list(map(StageSearchResult, tasks, searches, tuned, selected, strict=True))


def _search_subsets(
    tasks: list[StageTask], recipe: TriageRecipe, budget: StageSearchBudget, runner: JobRunner
) -> list[list[SubsetSearchResult]]:
    thresholds_by_task = [_list_thresholds(task, recipe, budget) for task in tasks]
    calls = [
        (task, threshold, budget)
        for task, thresholds in zip(tasks, thresholds_by_task, strict=True)
        for threshold in thresholds
    ]
    fronts = iter(runner.map("NSGA-II", _search_threshold, calls, ParetoFront))
    return [
        [SubsetSearchResult(threshold, next(fronts)) for threshold in thresholds]
        for thresholds in thresholds_by_task
    ]


def _list_thresholds(
    task: StageTask, recipe: TriageRecipe, budget: StageSearchBudget
) -> list[CompletenessThreshold]:
    """Return complete-case thresholds, as in the study, then one with every feature and row."""
    thresholds = compute_completeness_thresholds(task.dataset.X)
    selected = select_thresholds(
        thresholds, task.dataset.y, _MIN_THRESHOLD_EVENTS, budget.threshold_count
    )
    if not thresholds or thresholds[-1].row_mask.all() or (selected and recipe.name == "paper"):
        return selected or thresholds[-1:]
    return [*selected, replace(thresholds[-1], row_mask=np.ones(len(task.dataset), bool))]


def _search_threshold(
    task: StageTask, threshold: CompletenessThreshold, budget: StageSearchBudget
) -> ParetoFront:
    dataset = task.dataset.take(np.flatnonzero(threshold.row_mask))
    if len(dataset) > _MAX_SEARCH_ROWS:
        fraction = _MAX_SEARCH_ROWS / len(dataset)
        _, sample = make_holdout_split(dataset.y, dataset.groups, fraction, task.seed)
        dataset = dataset.take(sample)
    splits = make_folds(dataset.y, dataset.groups, FOLD_COUNT, task.seed + 1)
    X = dataset.X.take(threshold.feature_indices, axis=1)
    scorer = SubsetScorer(X, dataset.y, splits, task.objective)
    return search_pareto_front(scorer, budget.population_size, budget.generation_count, task.seed)


def _list_input_candidates(
    task: StageTask, searches: list[SubsetSearchResult], recipe: TriageRecipe
) -> list[Candidate]:
    """Return a candidate for each input set. With `extend`, the first is the stage's default."""
    subsets = [search.select_features(recipe) for search in searches]
    if recipe.inputs == "extend":
        union = tuple(sorted(set().union(*subsets)))
        subsets = [
            (*task.default_indices, *(index for index in subset if index in task.addable_indices))
            for subset in ((), *subsets, union)
        ]
    all_features = tuple(range(len(task.feature_names)))
    start = _build_start_candidate(task, recipe)
    return [
        replace(start, feature_indices=subset, smote=smote)
        for subset in list(filter(None, dict.fromkeys(subsets))) or [all_features]
        for smote in _list_smote_options(task, start, recipe)
    ]


def _build_start_candidate(task: StageTask, recipe: TriageRecipe) -> Candidate:
    if recipe.learner not in (CASCADE_LEARNER, BEST_LEARNER):
        return Candidate(recipe.learner)
    if fixed := recipe.fixed_stages.get(task.stage):
        learner = fixed.learner or CASCADE_LEARNER
        return Candidate(learner, parameters=dict(fixed.parameters), smote=fixed.smote)
    return Candidate(CASCADE_LEARNER)


def _list_smote_options(
    task: StageTask, candidate: Candidate, recipe: TriageRecipe
) -> tuple[bool, ...]:
    if candidate.learner == CASCADE_LEARNER and task.stage == "hemorrhage":
        return (False,)  # Its prototypes vote with their event rates, which need no balancing.
    if recipe.smote:
        return (recipe.smote == "always",)
    if candidate.parameters:
        return (candidate.smote,)
    prevalence = task.dataset.y.mean()
    is_imbalanced = min(prevalence, 1 - prevalence) < _MIN_BALANCED_FRACTION
    return (False, True) if is_imbalanced else (False,)


def _select_candidate(task: StageTask, candidates: list[Candidate]) -> Candidate:
    return task.create_validator().select(candidates, _SELECTION_RULE)


def _tune_learners(
    tasks: list[StageTask],
    starts: list[Candidate],
    recipe: TriageRecipe,
    budget: StageSearchBudget,
    runner: JobRunner,
) -> list[list[TuningResult]]:
    """Tune each task's start, then each of `CHALLENGERS` on the same inputs."""
    calls = []
    for task, start in zip(tasks, starts, strict=True):
        calls.append((task, [start], 0 if start.parameters else budget.trial_count, recipe.tuning))
        for name in CHALLENGERS:
            challenger = Candidate(name, feature_indices=start.feature_indices)
            smote_options = _list_smote_options(task, challenger, recipe)
            if not budget.challenger_trial_count:
                smote_options = smote_options[:1]
            variants = [replace(challenger, smote=smote) for smote in smote_options]
            calls.append((task, variants, budget.challenger_trial_count, recipe.tuning))
    results = runner.map("Tuning", tune_learner, calls, TuningResult)
    return [list(batch) for batch in batched(results, 1 + len(CHALLENGERS), strict=True)]


def tune_learner(
    task: StageTask, starts: list[Candidate], trial_count: int, method: str
) -> TuningResult:
    """Select one of `starts`, and tune it for `trial_count` trials by one of `TUNING_METHODS`."""
    validator = task.create_validator()
    start = validator.select(starts, _SELECTION_RULE)
    learner = task.get_learner_spec(start.learner)
    search = OptunaSearch(
        space=learner.search_space,
        trial_count=trial_count,
        is_bayesian=method == "bayesian" or (method == "auto" and learner.is_expensive),
        seed=task.seed,
    )
    return tune(validator, start, search, _TUNING_RULE)
