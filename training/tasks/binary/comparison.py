"""Cross-validate the binary task of each time point, and measure the outer folds' predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from models.inference.probability import Float64Array
from training.arrays import BoolArray
from training.estimators.binary.calibrated import CalibratedBinaryModel
from training.jobs import JobRunner
from training.metrics.bootstrap import Bootstrap, ConfidenceInterval
from training.metrics.classification import compute_rates
from training.metrics.cross_validated_auc import compute_cross_validated_auc
from training.metrics.discrimination import compute_auc
from training.metrics.performance import BinaryPerformance, BinaryPredictions, measure_performance
from training.metrics.uncertainty import UncertaintyMetrics, measure_uncertainty
from training.model_selection.candidate import Candidate
from training.model_selection.cross_validation import CrossValidator, cross_validate
from training.tasks.binary.candidates import format_candidate
from training.tasks.binary.task import BinaryTask, InnerFoldResult

_SELECTED_MODEL_TITLE = "Chosen model"


@dataclass(frozen=True, kw_only=True)
class BinaryCandidateMetrics:
    """One candidate's outer-fold metrics. The field names are keys in `metrics.json`."""

    candidate: Candidate
    auc: ConfidenceInterval
    f1: float
    accuracy: float
    balanced_accuracy: float
    fold_aucs: Float64Array
    times_chosen: int
    forward_count: float | None
    """The median number of predictors that forward selection kept."""


@dataclass(frozen=True, kw_only=True)
class TimePointResult:
    """The final model of one time point, and the metrics of the procedure that selected it."""

    task: BinaryTask
    model: CalibratedBinaryModel
    inner_result: InnerFoldResult
    """From the inner folds of all rows."""
    candidate_metrics: list[BinaryCandidateMetrics]
    fold_aucs: Float64Array
    performance: BinaryPerformance
    masked_performance: BinaryPerformance | None
    """For the stroke form: with items masked in every examination."""
    uncertainty: dict[str, UncertaintyMetrics]

    @property
    def name(self) -> str:
        """The time point's name."""
        return self.task.time_point.name

    @property
    def candidate(self) -> Candidate:
        """The selected candidate."""
        return self.model.classifier.candidate

    @property
    def title(self) -> str:
        """The titles of the selected candidate and of any that are averaged with it."""
        members = (self.model, *self.model.partners)
        return ", averaged with ".join(format_candidate(m.classifier.candidate) for m in members)

    @property
    def predictor_names(self) -> list[str]:
        """The names of the predictors that the final model reads, in table order."""
        return self.task.dataset.get_predictor_names(self.model.classifier.predictor_indices)


def train_time_points(
    tasks: Sequence[BinaryTask],
    candidates: Sequence[Candidate],
    *,
    runner: JobRunner,
    resample_count: int,
    entropy_threshold: float,
) -> list[TimePointResult]:
    """Run nested cross-validation of `candidates`, and fit the final model of each of `tasks`.

    All tasks share their rows and outer folds, so that paired tests can compare them. A prediction
    is uncertain above `entropy_threshold`, in nats.
    """
    first = tasks[0]
    all_rows = np.arange(len(first.dataset))
    # The last split has no test rows: its inner folds select the final model.
    splits = [*first.split_rows(all_rows, first.budget.outer_fold_count), (all_rows, all_rows[:0])]
    validators = cross_validate(tasks, candidates, splits, runner=runner, title="Nested folds")
    bootstrap = Bootstrap(len(all_rows), first.dataset.groups, resample_count, first.seed)
    return [
        _OuterFoldEvaluator(task, validator, candidates, bootstrap).build_result(entropy_threshold)
        for task, validator in zip(tasks, validators, strict=True)
    ]


@dataclass(frozen=True, kw_only=True)
class _CalibratedPredictions:
    """Each row's prediction from the outer fold that held it out."""

    probabilities: Float64Array
    y_pred: BoolArray
    """At the learner's own decision boundary, before calibration. SMOTE shifts this boundary."""
    deviations: Float64Array
    """The first-order standard deviation of each probability; NaN if the learner has none."""


class _OuterFoldEvaluator:
    def __init__(
        self,
        task: BinaryTask,
        validator: CrossValidator[InnerFoldResult],
        candidates: Sequence[Candidate],
        bootstrap: Bootstrap,
    ) -> None:
        self._task, self._validator = task, validator
        self._candidates, self._bootstrap = candidates, bootstrap
        self._y = task.dataset.y
        self._test_indices = [fold.test_indices for fold in validator.folds[:-1]]
        self._inner_results = validator.fold_details[:-1]

    def build_result(self, entropy_threshold: float) -> TimePointResult:
        final = self._validator.fold_details[-1]
        selected = self._collect_predictions()
        masked_performance = None
        if self._task.dataset.X_masked is not None:
            masked = self._collect_predictions(score_key="masked_scores")
            masked_performance = self._measure_performance(masked.probabilities)
        model, *partners = (
            self._task.fit_calibrated(final.tuning[index].candidate)
            for index in (final.selected_index, *final.partner_indices)
        )
        return TimePointResult(
            task=self._task,
            model=replace(model, partners=tuple(partners)),
            inner_result=final,
            candidate_metrics=list(map(self._measure_candidate, range(len(self._candidates)))),
            fold_aucs=self._compute_fold_aucs(selected.probabilities),
            performance=self._measure_performance(selected.probabilities),
            masked_performance=masked_performance,
            uncertainty=self._measure_uncertainty(selected, entropy_threshold),
        )

    def _collect_predictions(
        self, candidate_index: int | None = None, score_key: str = "scores"
    ) -> _CalibratedPredictions:
        """Calibrate one candidate's scores; by default, of those that each fold averages."""
        probabilities, scores, deviations = np.full((3, len(self._y)), np.nan)
        for fold_index, rows in enumerate(self._test_indices):
            inner = self._inner_results[fold_index]
            index = inner.selected_index if candidate_index is None else candidate_index
            predictions = self._validator.predict_by_fold(self._candidates[index])[fold_index]
            calibration = inner.calibrations[index]
            scores[rows] = predictions[score_key]
            log_odds = [calibration(scores[rows])]
            for partner in inner.partner_indices if candidate_index is None else ():
                by_fold = self._validator.predict_by_fold(self._candidates[partner])
                log_odds.append(inner.calibrations[partner](by_fold[fold_index][score_key]))
            probabilities[rows] = expit(np.mean(log_odds, axis=0))
            deviations[rows] = predictions.get("deviations", np.nan) * calibration.slope
        return _CalibratedPredictions(
            probabilities=probabilities,
            y_pred=scores >= 0,
            deviations=deviations * probabilities * (1 - probabilities),
        )

    def _measure_candidate(self, index: int) -> BinaryCandidateMetrics:
        predictions = self._collect_predictions(index)
        rates = compute_rates(self._y, predictions.y_pred)
        tuned = [inner.tuning[index].candidate for inner in self._inner_results]
        counts = [candidate.feature_count for candidate in tuned if candidate.feature_count]
        return BinaryCandidateMetrics(
            candidate=self._candidates[index],
            auc=self._compute_mean_auc(predictions.probabilities),
            f1=rates["f1"],
            accuracy=rates["accuracy"],
            balanced_accuracy=(rates["sensitivity"] + rates["specificity"]) / 2,
            fold_aucs=self._compute_fold_aucs(predictions.probabilities),
            times_chosen=sum(inner.selected_index == index for inner in self._inner_results),
            forward_count=float(np.median(counts)) if counts else None,
        )

    def _measure_performance(self, probabilities: Float64Array) -> BinaryPerformance:
        predictions = BinaryPredictions.from_arrays(self._y, probabilities, self._bootstrap)
        (pooled,) = measure_performance({"": predictions}).values()
        return replace(pooled, auc=self._compute_mean_auc(probabilities))

    def _measure_uncertainty(
        self, selected: _CalibratedPredictions, threshold: float
    ) -> dict[str, UncertaintyMetrics]:
        by_title = {_SELECTED_MODEL_TITLE: selected} | {
            format_candidate(candidate): self._collect_predictions(index)
            for index, candidate in enumerate(self._candidates)
            if candidate.learner == "graph"
        }
        return {
            title: measure_uncertainty(
                self._y,
                predictions.probabilities,
                predictions.deviations,
                threshold=threshold,
                bootstrap=self._bootstrap,
            )
            for title, predictions in by_title.items()
        }

    def _compute_mean_auc(self, probabilities: Float64Array) -> ConfidenceInterval:
        return compute_cross_validated_auc(
            self._y, probabilities, self._test_indices, self._bootstrap
        )

    def _compute_fold_aucs(self, probabilities: Float64Array) -> Float64Array:
        return np.array(
            [compute_auc(self._y[rows], probabilities[rows]) for rows in self._test_indices]
        )
