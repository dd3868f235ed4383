"""The ordinal task: its candidates, their estimator and the budget of each effort level."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Final

from ingest.core.errors import InputError
from training.estimators.networks.availability import (
    MISSING_EXTRA_MESSAGE,
    are_networks_available,
    require_networks,
)
from training.estimators.ordinal.classifier import (
    NETWORK_HEADS,
    REGRESSION_HEADS,
    OrdinalClassifier,
    list_addable_predictors,
)
from training.model_selection.candidate import Candidate
from training.model_selection.task import Fold, LearningTask, Predictions
from training.options import Effort

logger = logging.getLogger(__name__)

CANDIDATES: Final = (
    *(
        Candidate(learner, selection=predictor_set)
        for predictor_set in ("concise", "extended")
        for learner in (*REGRESSION_HEADS, *NETWORK_HEADS)
    ),
    *(Candidate(learner, selection="all") for learner in NETWORK_HEADS),
)
"""Ordered from the simplest to the most complex."""

# Repeats reduce the variance of a small table's metrics; a large table needs few.
_TARGET_PREDICTION_COUNT = 30_000


@dataclass(frozen=True, kw_only=True)
class OrdinalBudget:
    """The amount of cross-validation and imputation."""

    fold_count: int
    repeat_count: int
    imputation_count: int


def get_budget(effort: Effort, row_count: int) -> OrdinalBudget:
    """Return the budget of `effort` for a dataset of `row_count` rows."""
    if effort == "quick":
        return OrdinalBudget(fold_count=3, repeat_count=1, imputation_count=2)
    if effort == "thorough":
        return OrdinalBudget(fold_count=5, repeat_count=20, imputation_count=5)
    repeat_count = min(max(_TARGET_PREDICTION_COUNT // row_count, 2), 10)
    return OrdinalBudget(fold_count=5, repeat_count=repeat_count, imputation_count=4)


@dataclass(frozen=True, kw_only=True)
class OrdinalTask(LearningTask[OrdinalClassifier, list[float]]):
    """Predict the level indices `dataset.y`, on a scale of `level_count` levels."""

    details_type: ClassVar[Any] = list[float]

    level_count: int
    concise_indices: tuple[int, ...]
    budget: OrdinalBudget

    def build_estimator(self, candidate: Candidate, fold: Fold) -> OrdinalClassifier:
        """Return the unfitted classifier for `candidate`."""
        return OrdinalClassifier(
            candidate=candidate,
            predictors=self.dataset.predictors,
            concise_indices=self.concise_indices,
            level_count=self.level_count,
            imputation_count=self.budget.imputation_count,
            seed=fold.seed,
            cache=fold.cache,
        )

    def predict(self, estimator: OrdinalClassifier, fold: Fold) -> Predictions:
        """Return the test rows' `probabilities`, and `masked_probabilities` for the stroke form."""
        predictions = super().predict(estimator, fold)
        if self.dataset.X_masked is not None:
            X_masked = self.dataset.X_masked[fold.test_indices]
            predictions["masked_probabilities"] = estimator.predict_proba(X_masked)
        return predictions

    def prepare_fold(
        self, candidates: Sequence[Candidate], fold: Fold
    ) -> tuple[Sequence[Candidate], list[float]]:
        """Return `candidates` and each predictor's importance; none if all sets are concise."""
        if all(candidate.selection == "concise" for candidate in candidates):
            return candidates, []
        importance = self.build_estimator(candidates[0], fold).compute_importance(fold.train)
        return candidates, importance.tolist()


def get_candidate_name(candidate: Candidate) -> str:
    """Return the name of `candidate` in `--learner` and `metrics.json`."""
    return f"{candidate.selection}-{candidate.learner}"


def filter_candidates(task: OrdinalTask, name: str | None) -> list[Candidate]:
    """Return the candidates that can be fitted on `task`; only the one called `name`, if given."""
    addable = list_addable_predictors(task.dataset.predictors, task.concise_indices)
    has_predictors = {"concise": task.concise_indices, "extended": addable, "all": True}
    candidates = [
        candidate
        for candidate in CANDIDATES
        if has_predictors[candidate.selection] and name in (None, get_candidate_name(candidate))
    ]
    if not candidates:
        raise InputError(f"this table leaves no predictors for {name}; see --concise")
    # The extended set comes from a network's ranking, so it too requires JAX.
    without_networks = [
        candidate
        for candidate in candidates
        if candidate.selection == "concise" and candidate.learner in REGRESSION_HEADS
    ]
    if not without_networks:
        require_networks()
    elif not name and not are_networks_available():
        logger.warning("Comparing the concise regressions only, as %s", MISSING_EXTRA_MESSAGE)
        return without_networks
    return candidates
