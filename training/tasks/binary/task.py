"""The binary task: its estimators, and the tuning, calibration and selection inside each fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from training.arrays import IndexArray
from training.data.time_points import ADMISSION, TimePoint
from training.estimators.binary.calibrated import CalibratedBinaryModel
from training.estimators.binary.classifiers import BinaryClassifier, LearnerClassifier
from training.estimators.binary.networks import (
    DenseNetworkClassifier,
    EdgeOutcome,
    GraphNetworkClassifier,
)
from training.estimators.logistic import PlattScaling
from training.learners import LEARNERS
from training.model_selection.candidate import Candidate
from training.model_selection.cross_validation import CrossValidator
from training.model_selection.selection_rules import (
    HighestScore,
    KeepFirstUnlessBeaten,
    SimplestWithinStandardError,
)
from training.model_selection.splits import Split, make_folds
from training.model_selection.task import Fold, LearningTask, Predictions
from training.model_selection.tuning import FixedSearch, ForwardSearch, TuningResult, tune
from training.tasks.binary.candidates import LEARNER_TITLES, NETWORK_TITLES, BinaryBudget

_MIN_AUC_GAIN = 0.002  # A smaller gain is noise, and the default hyperparameters are kept.
# With a few graded predictors, a narrow kernel puts every row on the margin and ranks none.
_WIDE_KERNEL = {"C": 0.3, "gamma": 0.01}
_INITIAL_PARAMETERS = {"svm": _WIDE_KERNEL, "pca_svm": _WIDE_KERNEL}


@dataclass(frozen=True, kw_only=True)
class InnerFoldResult:
    """What the inner folds of one training set determined. The lists follow the candidates."""

    tuning: list[TuningResult]
    calibrations: list[PlattScaling]
    selected_index: int
    partner_indices: list[int]
    """The tied candidates that are averaged with the selected one."""
    standard_error: float
    """Of the highest AUC."""


@dataclass(frozen=True, kw_only=True)
class BinaryTask(LearningTask[BinaryClassifier, InnerFoldResult]):
    """Predict the event flags `dataset.y` from the predictors known at `time_point`."""

    details_type: ClassVar[Any] = InnerFoldResult

    budget: BinaryBudget
    time_point: TimePoint = ADMISSION
    edge_outcome: EdgeOutcome = "mortality"
    requires_smote: bool = False
    """If true, candidates without SMOTE are compared but never selected."""

    def build_estimator(self, candidate: Candidate, fold: Fold) -> BinaryClassifier:
        """Return the unfitted classifier for `candidate`."""
        rounds = self.budget.max_network_rounds
        build: Callable[..., BinaryClassifier]
        if candidate.learner == "network":
            build = partial(DenseNetworkClassifier, max_rounds=rounds)
        elif candidate.learner == "graph":
            build = partial(
                GraphNetworkClassifier, max_rounds=rounds, edge_outcome=self.edge_outcome
            )
        else:
            overrides = self.budget.parameter_overrides.get(candidate.learner, {})
            build = partial(LearnerClassifier, parameter_overrides=overrides)
        predictors = self.dataset.predictors
        return build(candidate=candidate, predictors=predictors, seed=fold.seed, cache=fold.cache)

    def predict(self, estimator: BinaryClassifier, fold: Fold) -> Predictions:
        """Return the test rows' uncalibrated `scores`; `deviations` and `masked_scores` if any."""
        scores, deviations = estimator.predict_scores(self.dataset.X[fold.test_indices])
        predictions = {"scores": scores}
        if deviations is not None:
            predictions["deviations"] = deviations
        if (X_masked := self.dataset.X_masked) is not None:
            predictions["masked_scores"] = estimator.decision_function(X_masked[fold.test_indices])
        return predictions

    def prepare_fold(
        self, candidates: Sequence[Candidate], fold: Fold
    ) -> tuple[Sequence[Candidate], InnerFoldResult]:
        """Tune, calibrate and select among `candidates`, using only the fold's training rows."""
        validator = self._build_inner_validator(
            fold.train_indices, self.budget.sufficient_row_count
        )
        tuning = [self._tune_candidate(validator, candidate) for candidate in candidates]
        tuned = [result.candidate for result in tuning]
        eligible = [item for item in tuned if item.smote or not self.requires_smote]
        scores = validator.compare(eligible)
        rule = build_selection_rule(eligible)
        selected = eligible[rule.select(scores)]
        partners = list_partners(selected, [eligible[index] for index in rule.list_tied(scores)])
        return tuned, InnerFoldResult(
            tuning=tuning,
            calibrations=[_fit_calibration(validator, candidate) for candidate in tuned],
            selected_index=tuned.index(selected),
            partner_indices=[tuned.index(item) for item in partners],
            standard_error=scores.compute_standard_error(scores.best_index),
        )

    def fit_calibrated(self, candidate: Candidate) -> CalibratedBinaryModel:
        """Fit a tuned `candidate` on all rows, and calibrate it on their out-of-fold scores."""
        row_count = len(self.dataset)
        validator = self._build_inner_validator(np.arange(row_count), row_count)
        classifier = self.fit(candidate)
        if isinstance(classifier, LearnerClassifier):
            classifier.fit_standard_error(self.dataset.X_fit)
        return CalibratedBinaryModel(classifier, _fit_calibration(validator, candidate))

    def split_rows(self, indices: IndexArray, max_fold_count: int) -> list[Split]:
        """Return stratified folds of the rows at `indices`, with at most one fold per group."""
        groups = self.dataset.groups[indices]
        fold_count = min(max_fold_count, len(np.unique(groups)))
        folds = make_folds(self.dataset.y[indices], groups, fold_count, self.seed)
        return [(indices[train], indices[test]) for train, test in folds]

    def _build_inner_validator(
        self, indices: IndexArray, sufficient_row_count: int
    ) -> CrossValidator[InnerFoldResult]:
        """Use the first inner folds that hold `sufficient_row_count` rows and both classes."""
        splits = []
        for split in self.split_rows(indices, self.budget.inner_fold_count):
            splits.append(split)
            y_test = self.dataset.y[np.concatenate([test for _, test in splits])]
            if len(y_test) >= sufficient_row_count and 0 < y_test.mean() < 1:
                break
        # Inner folds score the augmented rows, so that calibration covers partial examinations.
        dataset = replace(self.dataset, X=self.dataset.X_fit, X_masked=None)
        return CrossValidator(replace(self, dataset=dataset), splits)

    def _tune_candidate(
        self, validator: CrossValidator[InnerFoldResult], candidate: Candidate
    ) -> TuningResult:
        """Tune the predictor count if selection is forward, and otherwise the hyperparameters."""
        learner, budget = candidate.learner, self.budget
        if learner in NETWORK_TITLES:
            parameters, *others = ({"learning_rate": rate} for rate in budget.learning_rates)
            search = FixedSearch([] if learner == "graph" else others)
        else:
            parameters = _INITIAL_PARAMETERS.get(learner, {})
            search_space = LEARNERS[learner].search_space
            search = FixedSearch.from_random_sample(search_space, budget.trial_count, self.seed)
        start = replace(candidate, parameters=parameters)
        if candidate.selection == "forward":
            forward_search = ForwardSearch(max_count=len(self.dataset.predictors))
            return tune(validator, start, forward_search, HighestScore())
        return tune(validator, start, search, KeepFirstUnlessBeaten(margin=_MIN_AUC_GAIN))


def build_selection_rule(candidates: Sequence[Candidate]) -> SimplestWithinStandardError:
    """Return the rule that selects among `candidates`: the simplest within a standard error.

    SMOTE is an additional step, so it counts as complexity within each learner.
    """
    learners = list(LEARNER_TITLES)
    complexities = [(learners.index(item.learner), item.smote) for item in candidates]
    return SimplestWithinStandardError(paired=False, complexities=complexities)


def list_partners(selected: Candidate, tied: Sequence[Candidate]) -> list[Candidate]:
    """Return the other learners among `tied` that read exactly the predictors of `selected`.

    Averaging with them costs the user no further input. Forward selection gives each learner its
    own predictors, and a network has its own measure of uncertainty, so neither is averaged.
    """
    if selected.selection == "forward" or selected.learner in NETWORK_TITLES:
        return []
    return [
        item
        for item in tied
        if (item.selection, item.smote) == (selected.selection, selected.smote)
        and item.learner not in (selected.learner, *NETWORK_TITLES)
    ]


def _fit_calibration(
    validator: CrossValidator[InnerFoldResult], candidate: Candidate
) -> PlattScaling:
    return PlattScaling.fit(validator.predict(candidate)["scores"], validator.y)
