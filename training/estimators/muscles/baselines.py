"""Reference predictions that a key-muscle model should outperform."""

from typing import Final, Self, cast

import numpy as np

from models.inference.probability import Float64Array
from models.prognosis.motor_scores import GRADE_COUNT
from training.arrays import IndexArray
from training.estimators.muscles.classifier import impute_grades
from training.model_selection.task import Estimator


class NoChangeBaseline:
    """Predicts that every muscle keeps its early grade."""

    def fit(self, X: Float64Array, y: Float64Array, *, groups: IndexArray | None = None) -> Self:
        """Return `self`; there is nothing to fit."""
        return self

    def predict_proba(self, X: Float64Array) -> Float64Array:
        """Return one-hot probabilities [patients, muscles, grades] for the early grades `X`."""
        return cast(Float64Array, np.eye(GRADE_COUNT)[impute_grades(X).astype(int)])


class MajorityBaseline:
    """Predicts the most frequent later grade for every muscle."""

    grade_: int

    def fit(self, X: Float64Array, y: Float64Array, *, groups: IndexArray | None = None) -> Self:
        """Find the most frequent grade in `y`, ignoring NaN."""
        self.grade_ = int(np.bincount(y[~np.isnan(y)].astype(int), minlength=GRADE_COUNT).argmax())
        return self

    def predict_proba(self, X: Float64Array) -> Float64Array:
        """Return one-hot probabilities [patients, muscles, grades] for the early grades `X`."""
        return cast(Float64Array, np.eye(GRADE_COUNT)[np.full(X.shape, self.grade_)])


BASELINES: Final[dict[str, type[Estimator]]] = {
    "no_change": NoChangeBaseline,
    "majority": MajorityBaseline,
}
