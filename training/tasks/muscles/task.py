"""The key-muscle task: its candidates, their estimators, the objective and the splits."""

from dataclasses import dataclass
from typing import Final

from training.arrays import LabelArray
from training.estimators.muscles.baselines import BASELINES
from training.estimators.muscles.classifier import impute_grades
from training.estimators.muscles.ensemble import EnsembleMuscleClassifier
from training.estimators.muscles.pooled import PooledMuscleClassifier
from training.metrics.bootstrap import WeightedStatistic
from training.metrics.grade_agreement import GradeAgreement
from training.model_selection.candidate import Candidate
from training.model_selection.splits import Split, make_folds, make_holdout_split
from training.model_selection.task import Estimator, Fold, LearningTask, Predictions
from training.options import Effort

EXPORTABLE_LEARNERS: Final = ("pooled", "ensemble")
"""Ordered from the simplest to the most complex."""

_STUMP_COUNTS = {"quick": 10, "standard": 50, "thorough": 100}
_FOLD_COUNTS = {"standard": 5, "thorough": 10}
_TEST_FRACTION = 0.2


@dataclass(frozen=True, kw_only=True)
class MuscleTask(LearningTask[Estimator]):
    """Predict the six-month grades `dataset.y` from the early grades `dataset.X`."""

    effort: Effort

    def build_estimator(self, candidate: Candidate, fold: Fold) -> Estimator:
        """Return the unfitted classifier or baseline that `candidate.learner` names."""
        if candidate.learner == "ensemble":
            return EnsembleMuscleClassifier(stump_count=_STUMP_COUNTS[self.effort], seed=fold.seed)
        if candidate.learner == "pooled":
            return PooledMuscleClassifier()
        return BASELINES[candidate.learner]()

    def predict(self, estimator: Estimator, fold: Fold) -> Predictions:
        """Return the test rows' `probabilities` and, for the ensemble, its first stage's scores."""
        predictions = super().predict(estimator, fold)
        if isinstance(estimator, EnsembleMuscleClassifier):
            predictions |= estimator.predict_first_stage(self.dataset.X[fold.test_indices])
        return predictions

    def build_statistic(self, y: LabelArray, predictions: Predictions) -> WeightedStatistic:
        """Return the negated mean absolute error, in grades."""
        agreement = GradeAgreement(y, predictions["probabilities"])
        return lambda weights: -agreement.compute_error(weights)

    def split_rows(self) -> tuple[list[Split], str]:
        """Return splits stratified by the mean early grade, and their description."""
        severity = impute_grades(self.dataset.X).mean(axis=1).round()
        if self.effort == "quick":
            split = make_holdout_split(severity, None, _TEST_FRACTION, self.seed)
            return [split], "One 80/20 split, as in the paper"
        fold_count = _FOLD_COUNTS[self.effort]
        splits = make_folds(severity, None, fold_count, self.seed)
        return splits, f"{fold_count}-fold cross-validation"
