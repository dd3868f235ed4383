"""One stage of the cascade as a `LearningTask`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final

import numpy as np

from models.inference.probability import Float64Array
from models.inference.support import MIN_SUPPORT
from models.scales.atypical_signs import detect_low_glucose
from training.arrays import LabelArray
from training.data.dataset import Dataset
from training.estimators.cascade.augmentation import build_stage_matrix
from training.estimators.cascade.inputs import FOCAL_INPUTS, get_default_inputs
from training.estimators.cascade.settings import StageSettings
from training.estimators.cascade.stages import DEFAULT_LEARNERS, StageClassifier
from training.estimators.cascade.targets import build_stage_targets
from training.learners import LEARNERS, LearnerSpec
from training.metrics.bootstrap import WeightedStatistic
from training.metrics.classification import make_objective_statistic
from training.model_selection.candidate import Candidate
from training.model_selection.cross_validation import CrossValidator
from training.model_selection.splits import make_folds
from training.model_selection.task import Fold, LearningTask, Predictions
from training.tasks.triage.recipes import CASCADE_LEARNER, TriageRecipe

FOLD_COUNT: Final = 3


@dataclass(frozen=True, kw_only=True)
class StageTask(LearningTask[StageClassifier]):
    """The training rows that `stage` applies to, with boolean labels."""

    stage: str
    feature_names: tuple[str, ...]
    """The columns of `dataset.X`."""
    objective: str = "auc"
    default_indices: tuple[int, ...] = ()
    """The columns that the stage uses without a search."""
    addable_indices: tuple[int, ...] = ()
    """The columns that the search may add to those."""

    def build_estimator(self, candidate: Candidate, fold: Fold) -> StageClassifier:
        """Return the unfitted classifier of this stage for `candidate`."""
        settings = self.to_stage_settings(candidate)
        return StageClassifier(self.stage, settings, self.feature_names, fold.seed)

    def predict(self, estimator: StageClassifier, fold: Fold) -> Predictions:
        """Return log-odds shifted so that 0 is midway between the classes' training means.

        This makes classifications at 0 comparable between learners, with or without SMOTE.
        """
        scores = estimator.decision_function(self.dataset.X)
        train_scores, y = scores[fold.train_indices], fold.train.y
        midpoint = (train_scores[y].mean() + train_scores[~y].mean()) / 2
        return {"scores": scores[fold.test_indices] - midpoint}

    def build_statistic(self, y: LabelArray, predictions: Predictions) -> WeightedStatistic:
        """Return `objective`, classifying a score of 0 or more as positive."""
        return make_objective_statistic(self.objective, y, predictions["scores"], 0.0)

    def create_validator(self) -> CrossValidator:
        """Return a validator on this stage's folds, which are the same for every candidate."""
        splits = make_folds(self.dataset.y, self.dataset.groups, FOLD_COUNT, self.seed)
        return CrossValidator(self, splits)

    def get_learner_spec(self, name: str) -> LearnerSpec:
        """Return the registry entry of learner `name`, resolving `CASCADE_LEARNER`."""
        return LEARNERS[DEFAULT_LEARNERS[self.stage] if name == CASCADE_LEARNER else name]

    def get_feature_names(self, indices: Iterable[int]) -> tuple[str, ...]:
        """Return the names of the columns at `indices`."""
        return tuple(self.feature_names[index] for index in indices)

    def to_stage_settings(self, candidate: Candidate) -> StageSettings:
        """Return `candidate` as this stage's entry in `CascadeSettings`."""
        return StageSettings(
            learner=None if candidate.learner == CASCADE_LEARNER else candidate.learner,
            parameters=candidate.parameters,
            inputs=self.get_feature_names(candidate.feature_indices or ()),
            smote=candidate.smote,
        )


def build_stage_tasks(
    train: Dataset, feature_names: tuple[str, ...], recipe: TriageRecipe, seed: int
) -> list[StageTask]:
    """Return a task on `feature_names` for each stage that `train` has enough labels for."""
    X, targets = build_feature_matrix(train, feature_names), build_stage_targets(train.y)
    has_hypoglycemia_support = (
        train.count_patients(detect_low_glucose(train.columns)) >= MIN_SUPPORT
    )
    # Focal signs affect the type of stroke through the LVO stage, within bounds that keep a worse
    # examination from lowering P(LVO). Using them in other stages too would void those bounds.
    forbidden = FOCAL_INPUTS if "lvo" in targets else ()
    tasks = []
    for stage, (mask, target) in targets.items():
        defaults = get_default_inputs(stage, with_lvo="lvo" in targets)
        if stage == "stroke" and has_hypoglycemia_support:
            defaults = (*defaults, "glucose_mg_dl")  # It distinguishes hypoglycemia from stroke.
        addable = [name for name in feature_names if name not in (*defaults, *forbidden)]
        available_defaults = [name for name in defaults if name in feature_names]
        tasks.append(
            StageTask(
                dataset=Dataset.from_arrays(X[mask], target[mask] == 1, train.patients[mask]),
                seed=seed,
                stage=stage,
                feature_names=feature_names,
                objective=recipe.get_objective(stage),
                default_indices=tuple(map(feature_names.index, available_defaults)),
                addable_indices=tuple(map(feature_names.index, addable)),
            )
        )
    return tasks


def build_feature_matrix(dataset: Dataset, feature_names: tuple[str, ...]) -> Float64Array:
    """Return the inputs `feature_names` of `dataset`, rounded to float32 as in a graph."""
    return build_stage_matrix(dataset.columns, feature_names).astype(np.float64)
