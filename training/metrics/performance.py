"""Binary predictions and their performance, as used by reports and metrics.json."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from models.inference.probability import Float64Array
from training.arrays import MIN_CELL_COUNT, BoolArray
from training.metrics.bootstrap import Bootstrap, ConfidenceInterval
from training.metrics.calibration import compute_calibration_intervals
from training.metrics.classification import compute_rate_intervals
from training.metrics.discrimination import WeightedAuc


@dataclass(frozen=True)
class BinaryPredictions:
    """Held-out predictions of one class or ordinal threshold.

    `row_mask` selects the evaluated rows from the source arrays; `y_true`, `probabilities` and
    `bootstrap` cover those rows only. A probability of `threshold` or more is a positive
    prediction.
    """

    row_mask: BoolArray
    y_true: BoolArray
    probabilities: Float64Array
    bootstrap: Bootstrap
    threshold: float

    @classmethod
    def from_arrays(
        cls,
        y_true: BoolArray,
        probabilities: Float64Array,
        bootstrap: Bootstrap,
        threshold: float = 0.5,
        mask: BoolArray | None = None,
    ) -> BinaryPredictions:
        """Return the predictions of the rows in `mask` whose probability is not NaN."""
        row_mask = ~np.isnan(probabilities) if mask is None else mask & ~np.isnan(probabilities)
        selected = probabilities[row_mask].astype(np.float64)
        return cls(
            row_mask,
            y_true[row_mask].astype(bool),
            selected,
            bootstrap.select_rows(row_mask),
            threshold,
        )

    def select_rows(self, mask: BoolArray) -> BinaryPredictions:
        """Return the subgroup in `mask`, which covers the rows of `y_true`."""
        return BinaryPredictions.from_arrays(
            self.y_true, self.probabilities, self.bootstrap, self.threshold, mask
        )

    @property
    def is_measurable(self) -> bool:
        """Whether there are at least `MIN_CELL_COUNT` positive rows and as many negative rows."""
        return bool(min(self.y_true.sum(), (~self.y_true).sum()) >= MIN_CELL_COUNT)

    def has_small_remainder(self, groups: Mapping[str, BoolArray]) -> bool:
        """Return whether subtracting the measurable `groups` from the totals leaves a small count.

        `groups` are disjoint masks over the rows of `y_true`.
        """
        masks = [mask for mask in groups.values() if mask.any()]
        measured = [mask for mask in masks if self.select_rows(mask).is_measurable]
        if len(measured) in (0, len(masks)):
            return False
        is_hidden = ~np.any(measured, axis=0)
        return bool(is_hidden.any()) and not self.select_rows(is_hidden).is_measurable

    def compute_auc(self) -> ConfidenceInterval:
        """Return the AUC with its confidence interval; NaN unless `is_measurable`."""
        if not self.is_measurable:
            return ConfidenceInterval(np.nan, np.nan, np.nan)
        return self.bootstrap.compute_interval(WeightedAuc(self.y_true, self.probabilities))


@dataclass(frozen=True)
class BinaryPerformance:
    """Discrimination, classification rates and calibration of `predictions`."""

    predictions: BinaryPredictions
    auc: ConfidenceInterval
    rates: dict[str, ConfidenceInterval]
    calibration: dict[str, ConfidenceInterval]


def measure_performance(
    predictions_by_name: Mapping[str, BinaryPredictions],
) -> dict[str, BinaryPerformance]:
    """Return the performance of each measurable entry of `predictions_by_name`."""
    return {
        name: BinaryPerformance(
            predictions,
            predictions.compute_auc(),
            compute_rate_intervals(
                predictions.y_true,
                predictions.probabilities >= predictions.threshold,
                predictions.bootstrap,
            ),
            compute_calibration_intervals(
                predictions.y_true, predictions.probabilities, predictions.bootstrap
            ),
        )
        for name, predictions in predictions_by_name.items()
        if predictions.is_measurable
    }


def to_metrics(results: Mapping[str, BinaryPerformance]) -> dict[str, object]:
    """Return the keys of metrics.json that all commands share, each a mapping by class name."""
    return {
        "auc": {name: result.auc for name, result in results.items()},
        "calibration": {name: result.calibration for name, result in results.items()},
        "classification": {
            name: {"threshold": result.predictions.threshold, **result.rates}
            for name, result in results.items()
        },
    }
