"""Discrimination and calibration of an ordinal model at each threshold of its scale."""

import numpy as np

from models.inference.probability import Float64Array
from models.prognosis.outcome_scale import compute_exceedance_probabilities
from training.arrays import IndexArray
from training.metrics.calibration import WeightedCalibration
from training.metrics.discrimination import WeightedAuc

_CALIBRATION_COLUMNS = [WeightedCalibration.NAMES.index(name) for name in ("slope", "ici")]


class ThresholdStatistics:
    """The measures in `NAMES` for reaching each level after the first.

    `y_true` holds level indices, and `probabilities` is [rows, levels].
    """

    NAMES = ("auc", "calibration_slope", "ici")

    def __init__(self, y_true: IndexArray, probabilities: Float64Array) -> None:
        self._statistics = [
            (WeightedAuc(y_true >= level, scores), WeightedCalibration(y_true >= level, scores))
            for level, scores in enumerate(compute_exceedance_probabilities(probabilities).T)
            if level
        ]

    def __call__(self, weights: Float64Array) -> Float64Array:
        """Return [resamples, thresholds x NAMES] for the row `weights` [resamples, rows]."""
        return np.hstack(
            [
                np.column_stack([auc(weights), calibration(weights)[:, _CALIBRATION_COLUMNS]])
                for auc, calibration in self._statistics
            ]
        )
