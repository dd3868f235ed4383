"""Compare the ordinal candidates by repeated cross-validation, correcting for selection bias."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from models.inference.probability import Float64Array
from training.arrays import IndexArray
from training.estimators.ordinal.classifier import OrdinalClassifier
from training.jobs import JobRunner
from training.metrics.bias_correction import compute_bias_corrected_intervals
from training.metrics.bootstrap import Bootstrap, ConfidenceInterval, WeightedStatistic
from training.metrics.concordance import Concordance
from training.metrics.ordinal_thresholds import ThresholdStatistics
from training.model_selection.candidate import Candidate
from training.model_selection.cross_validation import cross_validate
from training.model_selection.selection_rules import (
    CandidateScores,
    SimplestWithinStandardError,
)
from training.model_selection.splits import make_repeated_folds
from training.model_selection.task import Fold, Predictions
from training.tasks.ordinal.task import OrdinalTask

type NamedIntervals = dict[str, ConfidenceInterval]

_SELECTION_RULE = SimplestWithinStandardError(paired=True)


@dataclass(frozen=True, kw_only=True)
class PredictorSetResult:
    """The candidate selected for one predictor set, and the bias-corrected metrics."""

    candidate: Candidate
    concordance: NamedIntervals
    thresholds: list[NamedIntervals]
    """For reaching each level after the first."""


@dataclass(frozen=True, kw_only=True)
class OrdinalComparison:
    """The selected classifiers, fitted on all rows, and the cross-validated metrics."""

    members: list[OrdinalClassifier]
    """The learners that tie on the selected predictor set, simplest first. They are averaged."""
    concordance: NamedIntervals
    """Corrected for the selection among all candidates."""
    predictions: Predictions
    """The mean of the members' out-of-fold predictions in the first repeat, in row order."""
    test_indices: list[IndexArray]
    """Of each fold in the first repeat."""
    candidate_metrics: dict[Candidate, NamedIntervals]
    """The uncorrected concordance, and the c-index minus that of the selected candidate."""
    predictor_sets: dict[str, PredictorSetResult]
    importance: Float64Array
    """Each predictor's mean over the folds; empty if all candidates use the concise set."""
    added_indices: list[int]
    """The predictors that the extended set adds when it is selected on all rows."""

    @property
    def classifier(self) -> OrdinalClassifier:
        """The simplest of `members`. They all read the same predictors."""
        return self.members[0]


def compare_candidates(
    task: OrdinalTask, candidates: Sequence[Candidate], *, runner: JobRunner, resample_count: int
) -> OrdinalComparison:
    """Cross-validate `candidates`, listed simplest first, and fit the selected one on all rows."""
    dataset, budget = task.dataset, task.budget
    splits = make_repeated_folds(
        dataset.y, dataset.groups, budget.fold_count, budget.repeat_count, task.seed
    )
    seeds = range(task.seed, task.seed + len(splits))
    (validator,) = cross_validate(
        [task], candidates, splits, runner=runner, title="Cross-validation", seeds=seeds
    )

    def predict_repeats(candidate: Candidate) -> Predictions:
        return {
            name: validator.to_row_order(values, budget.repeat_count)
            for name, values in validator.predict(candidate).items()
        }

    probabilities = [predict_repeats(candidate)["probabilities"] for candidate in candidates]
    evaluator = _CandidateEvaluator(task, candidates, probabilities, resample_count)
    all_indices = list(range(len(candidates)))
    tied = [candidates[index] for index in evaluator.select_members(all_indices)]
    tied_predictions = [predict_repeats(candidate) for candidate in tied]
    predictor_sets = dict.fromkeys(candidate.selection for candidate in candidates)
    final_fold = Fold.from_all_rows(task)
    members: list[OrdinalClassifier] = [final_fold.fit(candidate) for candidate in tied]
    has_extended_set = "extended" in predictor_sets
    return OrdinalComparison(
        members=members,
        concordance=evaluator.compute_corrected_concordance(all_indices),
        predictions={
            name: np.mean([each[name][0] for each in tied_predictions], axis=0)
            for name in tied_predictions[0]
        },
        test_indices=[test_indices for _, test_indices in splits[: budget.fold_count]],
        candidate_metrics=evaluator.measure_candidates(tied[0]),
        predictor_sets={name: evaluator.measure_predictor_set(name) for name in predictor_sets},
        importance=np.mean(validator.fold_details, axis=0),
        added_indices=(
            members[0].select_added_predictors(final_fold.train) if has_extended_set else []
        ),
    )


class _CandidateEvaluator:
    """Bootstraps each candidate's `probabilities` [repeats, rows, levels].

    The repeats are pooled, and a resample draws each patient with all of their predictions.
    """

    def __init__(
        self,
        task: OrdinalTask,
        candidates: Sequence[Candidate],
        probabilities: Sequence[Float64Array],
        resample_count: int,
    ) -> None:
        self._candidates = candidates
        self._y = np.tile(task.dataset.y, task.budget.repeat_count)
        self._probabilities = [values.reshape(len(self._y), -1) for values in probabilities]
        patients = np.tile(task.dataset.patients, task.budget.repeat_count)
        self._bootstrap = Bootstrap(len(patients), patients, resample_count, task.seed)
        self._statistics = [Concordance(self._y, values) for values in self._probabilities]
        self._values = self._compute_concordance(np.ones((1, len(patients))))[0]
        self._replicates = self._bootstrap.compute_replicates(self._compute_concordance)

    def select_members(self, indices: list[int]) -> tuple[int, ...]:
        """Return those of `indices` that are averaged, by the c-index of all rows."""
        return self._find_members(indices, self._build_scores(indices))

    def measure_candidates(self, selected: Candidate) -> dict[Candidate, NamedIntervals]:
        reference = self._candidates.index(selected)
        values, replicates = (
            np.concatenate([scores, scores[..., :1] - scores[..., [reference], :1]], axis=-1)
            for scores in (self._values, self._replicates)
        )
        return {
            candidate: {
                name: ConfidenceInterval.from_replicates(
                    values[index, column], replicates[:, index, column]
                )
                for column, name in enumerate((*Concordance.NAMES, "against_exported"))
            }
            for index, candidate in enumerate(self._candidates)
        }

    def compute_corrected_concordance(self, indices: list[int]) -> NamedIntervals:
        intervals = self._correct_for_selection(indices, Concordance)
        return dict(zip(Concordance.NAMES, intervals, strict=True))

    def measure_predictor_set(self, name: str) -> PredictorSetResult:
        indices = [index for index, item in enumerate(self._candidates) if item.selection == name]
        intervals = self._correct_for_selection(indices, ThresholdStatistics)
        names = ThresholdStatistics.NAMES
        by_threshold = batched(intervals, len(names), strict=True)
        return PredictorSetResult(
            candidate=self._candidates[self.select_members(indices)[0]],
            concordance=self.compute_corrected_concordance(indices),
            thresholds=[dict(zip(names, values, strict=True)) for values in by_threshold],
        )

    def _compute_concordance(self, weights: Float64Array) -> Float64Array:
        """Return [resamples, candidates, Concordance.NAMES]."""
        return np.stack([statistic(weights) for statistic in self._statistics], axis=1)

    def _build_scores(self, indices: list[int]) -> CandidateScores:
        return CandidateScores.from_replicates(
            np.nan_to_num(self._values[indices, 0]), np.nan_to_num(self._replicates[:, indices, 0])
        )

    def _find_members(self, indices: list[int], scores: CandidateScores) -> tuple[int, ...]:
        """Return the tied candidates that use the predictor set of the simplest among them."""
        tied = [indices[index] for index in _SELECTION_RULE.list_tied(scores)]
        predictor_set = self._candidates[tied[0]].selection
        return tuple(index for index in tied if self._candidates[index].selection == predictor_set)

    def _correct_for_selection(
        self,
        indices: list[int],
        build_statistic: Callable[[IndexArray, Float64Array], WeightedStatistic],
    ) -> list[ConfidenceInterval]:
        """Select among `indices` in each resample, and score the average on the omitted rows."""
        scores = self._build_scores(indices)
        selections = [
            self._find_members(indices, scores.with_values(row))
            for row in np.nan_to_num(self._replicates[:, indices, 0])
        ]
        distinct = list(dict.fromkeys(selections))
        return compute_bias_corrected_intervals(
            self._bootstrap,
            np.array([distinct.index(members) for members in selections]),
            lambda index: build_statistic(
                self._y, np.mean([self._probabilities[i] for i in distinct[index]], axis=0)
            ),
        )
