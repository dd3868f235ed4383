"""What a training task declares to the cross-validation driver, and the fold that it runs in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self, cast

import numpy as np

from models.inference.probability import Float64Array
from training.arrays import IndexArray, LabelArray
from training.data.dataset import Dataset
from training.metrics.bootstrap import WeightedStatistic
from training.metrics.discrimination import WeightedAuc
from training.model_selection.candidate import Candidate

type Predictions = dict[str, Float64Array]
"""Named outputs of one estimator. Axis 0 of each array is the rows that it was tested on."""


class Estimator(Protocol):
    """The methods of a scikit-learn classifier that training relies on."""

    def fit(self, X: Any, y: LabelArray, *, groups: IndexArray | None = None) -> Self:
        """Fit on the rows of `X`. `groups` is each row's patient; None means one row each."""

    def predict_proba(self, X: Any) -> Float64Array:
        """Return the class probabilities, with the classes on the last axis."""


class FitCache:
    """Intermediate results that estimators fitted on the same rows share, such as imputations."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}

    def get_or_compute[ValueT](self, key: Hashable, compute: Callable[[], ValueT]) -> ValueT:
        """Return the value stored under `key`, calling `compute` to make it on first use."""
        if key not in self._values:
            self._values[key] = compute()
        return cast(ValueT, self._values[key])


@dataclass(frozen=True, kw_only=True)
class LearningTask[EstimatorT: Estimator, DetailsT = None](ABC):
    """A dataset, and how candidates are built, queried and scored on it.

    A subclass implements `build_estimator` and overrides the defaults that do not suit it. It is
    sent to worker processes, and its fields are hashed into the journal's keys.
    """

    dataset: Dataset
    seed: int = 0

    details_type: ClassVar[Any] = None
    """`DetailsT` at run time, with which the journal decodes the result of `prepare_fold`."""

    @abstractmethod
    def build_estimator(self, candidate: Candidate, fold: Fold) -> EstimatorT:
        """Return the unfitted estimator for `candidate`, using `fold.seed` and `fold.cache`."""

    def predict(self, estimator: EstimatorT, fold: Fold) -> Predictions:
        """Return the outputs of the fitted `estimator` for `fold.test_indices`."""
        return {"probabilities": estimator.predict_proba(self.dataset.X[fold.test_indices])}

    def build_statistic(self, y: LabelArray, predictions: Predictions) -> WeightedStatistic:
        """Return the objective to maximise. The default is the AUC of `predictions["scores"]`."""
        return WeightedAuc(y, predictions["scores"])

    def prepare_fold(
        self, candidates: Sequence[Candidate], fold: Fold
    ) -> tuple[Sequence[Candidate], DetailsT]:
        """Return the candidate to fit in place of each of `candidates`, and the fold's details.

        Nested cross-validation tunes here. An override must use only `fold.train_indices`.
        """
        return candidates, cast(DetailsT, None)

    def fit(self, candidate: Candidate) -> EstimatorT:
        """Return the estimator for `candidate`, fitted on every row of the dataset."""
        return cast(EstimatorT, Fold.from_all_rows(self).fit(candidate))


class Fold:
    """One split of a task's dataset. Estimators are fitted on its training rows alone."""

    def __init__(
        self,
        task: LearningTask[Any, Any],
        train_indices: IndexArray,
        test_indices: IndexArray,
        seed: int,
    ) -> None:
        self.task = task
        self.train_indices = train_indices
        self.test_indices = test_indices
        self.seed = seed
        self.cache = FitCache()

    @classmethod
    def from_all_rows(cls, task: LearningTask[Any, Any]) -> Self:
        """Return the fold for a final fit: every row is a training row."""
        indices = np.arange(len(task.dataset))
        return cls(task, train_indices=indices, test_indices=indices[:0], seed=task.seed)

    @cached_property
    def train(self) -> Dataset:
        """The training rows."""
        return self.task.dataset.take(self.train_indices)

    def fit(self, candidate: Candidate) -> Any:
        """Return the task's estimator for `candidate`, fitted on the training rows."""
        estimator = self.task.build_estimator(candidate, self)
        return estimator.fit(self.train.X_fit, self.train.y, groups=self.train.patients)

    def fit_predict(self, candidate: Candidate) -> Predictions:
        """Fit `candidate` on the training rows, and return its outputs for the test rows."""
        predictions = self.task.predict(self.fit(candidate), self)
        return {name: np.asarray(values, dtype=np.float64) for name, values in predictions.items()}
