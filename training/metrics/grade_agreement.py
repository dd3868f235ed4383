"""Agreement between predicted and observed key-muscle grades."""

import numpy as np
from sklearn.metrics import average_precision_score

from models.inference.probability import Float64Array
from models.prognosis.motor_scores import GRADE_COUNT
from training.arrays import IndexArray, divide_or_nan

_GRADE_DISTANCES = np.abs(np.arange(GRADE_COUNT) - np.arange(GRADE_COUNT)[:, None])


class GradeAgreement:
    """The measures in `NAMES` of `scores` [patients, muscles, grades] against `y_true`.

    `y_true` is [patients, muscles]; NaN is ignored. Kappa has quadratic weights. Precision, recall
    and F1 are macro averages over the grades that occur: the paper's micro averages all equal the
    accuracy.
    """

    NAMES = ("accuracy", "mean_absolute_error", "weighted_kappa", "precision", "recall", "f1")

    def __init__(self, y_true: Float64Array, scores: Float64Array) -> None:
        is_graded = ~np.isnan(y_true)
        patients, muscles = np.nonzero(is_graded)
        self._y_true, self._scores = y_true[is_graded].astype(np.intp), scores[is_graded]
        self._patient_confusions = self._count_confusions(patients, y_true.shape[0])
        self.muscle_confusions = self._count_confusions(muscles, y_true.shape[1])
        """[muscles, observed grade, predicted grade]"""

    def __call__(self, weights: Float64Array) -> Float64Array:
        """Return [resamples, NAMES] over all muscles, for `weights` [resamples, patients]."""
        return _measure_confusions(np.tensordot(weights, self._patient_confusions, axes=1))

    def compute_error(self, weights: Float64Array) -> Float64Array:
        """Return each resample's mean absolute error, in grades."""
        return self(weights)[:, self.NAMES.index("mean_absolute_error")]

    def measure_by_muscle(self) -> Float64Array:
        """Return [muscles, NAMES]."""
        return _measure_confusions(self.muscle_confusions)

    def compute_average_precision(self) -> float:
        """Return the average precision, pooled over every grade of every muscle."""
        indicators = np.eye(GRADE_COUNT)[self._y_true]
        return float(average_precision_score(indicators.ravel(), self._scores.ravel()))

    def _count_confusions(self, groups: IndexArray, group_count: int) -> Float64Array:
        confusions = np.zeros((group_count, GRADE_COUNT, GRADE_COUNT))
        np.add.at(confusions, (groups, self._y_true, self._scores.argmax(axis=1)), 1)
        return confusions


def _measure_confusions(confusions: Float64Array) -> Float64Array:
    """Return [..., NAMES] for confusion matrices [..., observed grade, predicted grade]."""
    fractions = divide_or_nan(confusions, confusions.sum(axis=(-2, -1), keepdims=True))
    observed, predicted = fractions.sum(axis=-1), fractions.sum(axis=-2)
    correct = np.diagonal(fractions, axis1=-2, axis2=-1)
    chance_disagreement = (observed @ _GRADE_DISTANCES**2 * predicted).sum(axis=-1)
    disagreement = (fractions * _GRADE_DISTANCES**2).sum(axis=(-2, -1))
    kappa = 1 - divide_or_nan(disagreement, chance_disagreement)
    grade_count = (observed + predicted > 0).sum(axis=-1, dtype=np.float64)
    precision, recall, f1 = (
        divide_or_nan(np.nansum(divide_or_nan(correct, denominator), axis=-1), grade_count)
        for denominator in (predicted, observed, (observed + predicted) / 2)
    )
    error = (fractions * _GRADE_DISTANCES).sum(axis=(-2, -1))
    return np.stack([correct.sum(axis=-1), error, kappa, precision, recall, f1], axis=-1)
