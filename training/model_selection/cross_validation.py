"""The cross-validation driver: out-of-fold predictions, scores and comparisons of candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any, Final

import numpy as np

from models.inference.probability import Float64Array
from training.arrays import IndexArray
from training.jobs import JobRunner
from training.metrics.bootstrap import Bootstrap, WeightedStatistic
from training.model_selection.candidate import Candidate
from training.model_selection.selection_rules import CandidateScores, SelectionRule
from training.model_selection.splits import Split
from training.model_selection.task import Fold, LearningTask, Predictions

_SELECTION_RESAMPLE_COUNT: Final = 200


@dataclass(frozen=True)
class FoldOutput[DetailsT]:
    """The result of one fold's job. `predictions` has one entry for each candidate."""

    predictions: list[Predictions]
    details: DetailsT


class CrossValidator[DetailsT = None]:
    """Evaluates any candidate of `task` on the same `splits`, fitting each one only once.

    `seeds` has one seed for each split; the default is `task.seed` for all. `test_indices`, `y`,
    `patients` and the predictions list the test rows fold by fold, so with repeated splits a row
    appears once in each repeat.
    """

    def __init__(
        self,
        task: LearningTask[Any, DetailsT],
        splits: Sequence[Split],
        seeds: Sequence[int] | None = None,
    ) -> None:
        self.task = task
        self.folds = [
            Fold(task, train_indices, test_indices, seed)
            for (train_indices, test_indices), seed in zip(
                splits, seeds or [task.seed] * len(splits), strict=True
            )
        ]
        self.test_indices = np.concatenate([fold.test_indices for fold in self.folds])
        self.y = task.dataset.y[self.test_indices]
        self.patients = task.dataset.patients[self.test_indices]
        self.fold_details: list[DetailsT] = []
        self._predictions: dict[Candidate, list[Predictions]] = {}

    def predict_by_fold(self, candidate: Candidate) -> list[Predictions]:
        """Return the predictions of `candidate` for each fold that has test rows."""
        if candidate not in self._predictions:
            self._predictions[candidate] = [
                fold.fit_predict(candidate) for fold in self.folds if fold.test_indices.size
            ]
        return self._predictions[candidate]

    def predict(self, candidate: Candidate) -> Predictions:
        """Return the out-of-fold predictions of `candidate`, aligned with `test_indices`."""
        by_fold = self.predict_by_fold(candidate)
        return {name: np.concatenate([each[name] for each in by_fold]) for name in by_fold[0]}

    def to_row_order(self, values: Float64Array, repeat_count: int = 1) -> Float64Array:
        """Rearrange `values`, aligned with `test_indices`, as [repeat_count, dataset rows, ...].

        A row that a repeat did not test is NaN.
        """
        repeats = np.arange(repeat_count).repeat(len(values) // repeat_count)
        ordered = np.full((repeat_count, len(self.task.dataset), *values.shape[1:]), np.nan)
        ordered[repeats, self.test_indices] = values
        return ordered

    def score(self, candidate: Candidate) -> float:
        """Return the task's objective for the out-of-fold predictions of `candidate`."""
        return float(self._build_statistic(candidate)(np.ones((1, len(self.y))))[0])

    def compare(
        self, candidates: Sequence[Candidate], resample_count: int = _SELECTION_RESAMPLE_COUNT
    ) -> CandidateScores:
        """Return the scores of `candidates`, with standard errors from resampling patients."""
        bootstrap = Bootstrap(len(self.y), self.patients, resample_count, self.task.seed)
        return CandidateScores(
            [self.score(candidate) for candidate in candidates],
            lambda index: bootstrap.compute_replicates(self._build_statistic(candidates[index])),
        )

    def select(self, candidates: Sequence[Candidate], rule: SelectionRule) -> Candidate:
        """Return the one of `candidates` that `rule` selects."""
        return candidates[rule.select(self.compare(candidates))]

    def add_fold_outputs(
        self, candidates: Sequence[Candidate], outputs: Sequence[FoldOutput[DetailsT]]
    ) -> None:
        """Store the `outputs` that jobs computed for `candidates`, one for each fold."""
        self.fold_details = [output.details for output in outputs]
        tested = [output.predictions for output in outputs if output.predictions]
        for index, candidate in enumerate(candidates):
            self._predictions[candidate] = [predictions[index] for predictions in tested]

    def _build_statistic(self, candidate: Candidate) -> WeightedStatistic:
        return self.task.build_statistic(self.y, self.predict(candidate))


def cross_validate[DetailsT](
    tasks: Sequence[LearningTask[Any, DetailsT]],
    candidates: Sequence[Candidate],
    splits: Sequence[Split],
    *,
    runner: JobRunner,
    title: str,
    seeds: Sequence[int] | None = None,
) -> list[CrossValidator[DetailsT]]:
    """Evaluate `candidates` in one resumable job for each task and split.

    Each job calls the task's `prepare_fold`, then fits and tests the candidates that it returns.
    A split without test rows only calls `prepare_fold`. `title` labels the progress bar.

    Returns a validator for each of `tasks`, with the predictions stored under `candidates`.
    """
    validators = [CrossValidator(task, splits, seeds) for task in tasks]
    calls = [
        (fold.task, candidates, fold.train_indices, fold.test_indices, fold.seed)
        for validator in validators
        for fold in validator.folds
    ]
    output_class: Any = FoldOutput
    outputs = runner.map(title, _run_fold, calls, result_type=output_class[tasks[0].details_type])
    for validator, task_outputs in zip(
        validators, batched(outputs, len(splits), strict=True), strict=True
    ):
        validator.add_fold_outputs(candidates, task_outputs)
    return validators


def _run_fold[DetailsT](
    task: LearningTask[Any, DetailsT],
    candidates: Sequence[Candidate],
    train_indices: IndexArray,
    test_indices: IndexArray,
    seed: int,
) -> FoldOutput[DetailsT]:
    fold = Fold(task, train_indices, test_indices, seed)
    prepared, details = task.prepare_fold(candidates, fold)
    predictions = [fold.fit_predict(each) for each in prepared] if test_indices.size else []
    return FoldOutput(predictions, details)
