"""Bootstrap confidence intervals, computed from row weights instead of copied rows.

A resample is a vector of weights, each the number of times that its row was drawn. A statistic
sorts or bins the rows once and then scores a block of resamples with array operations.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from models.inference.probability import Float64Array
from training.arrays import LabelArray

# Weights [resamples, rows] -> one value, or one row of values, for each resample.
type WeightedStatistic = Callable[[Float64Array], Float64Array]

_WEIGHTS_PER_BLOCK = 500_000
_MAX_CACHED_BYTES = 50_000_000


@dataclass(frozen=True)
class ConfidenceInterval:
    """A point estimate with its 95% confidence interval; NaN where it is undefined."""

    value: float
    low: float
    high: float

    @classmethod
    def from_replicates(cls, value: float, replicates: Float64Array) -> ConfidenceInterval:
        """Return `value` with the percentile interval of the finite `replicates`.

        Resampling can bias a statistic so that its percentiles exclude `value`. The interval is
        then extended to `value`.
        """
        finite = replicates[np.isfinite(replicates)]
        if not finite.size:
            return cls(float(value), np.nan, np.nan)
        low, high = np.percentile(finite, [2.5, 97.5])
        return cls(float(value), float(np.fmin(low, value)), float(np.fmax(high, value)))


class PValueBound(float):
    """The smallest p-value that a bootstrap can resolve, where no resample crossed zero."""


@dataclass(frozen=True)
class Bootstrap:
    """A seeded resampling scheme for `row_count` rows.

    Rows with equal `groups` values (one patient's visits) are drawn together.
    """

    row_count: int
    groups: LabelArray | None = None
    resample_count: int = 1000
    seed: int = 0

    def iter_weights(self) -> Iterator[Float64Array]:
        """Yield weights [resamples, rows] in blocks that fit the CPU cache; equal on every call."""
        groups = np.arange(self.row_count) if self.groups is None else self.groups
        group_ids, group_indices = np.unique(groups, return_inverse=True)
        block_size = max(1, _WEIGHTS_PER_BLOCK // max(1, self.row_count))
        get_blocks = (
            _get_cached_draw_counts
            if len(group_ids) * self.resample_count <= _MAX_CACHED_BYTES
            else _iter_draw_counts
        )
        for draw_counts in get_blocks(len(group_ids), self.resample_count, block_size, self.seed):
            yield draw_counts.take(group_indices, axis=1).astype(np.float64)

    def compute_replicates(self, statistic: WeightedStatistic) -> Float64Array:
        """Return the value of `statistic` in each resample."""
        return np.concatenate([statistic(block) for block in self.iter_weights()])

    def compute_intervals(self, statistic: WeightedStatistic) -> list[ConfidenceInterval]:
        """Return one confidence interval for each value of `statistic`."""
        values = statistic(np.ones((1, self.row_count))).ravel()
        replicates = self.compute_replicates(statistic).reshape(self.resample_count, -1)
        return [
            ConfidenceInterval.from_replicates(*pair)
            for pair in zip(values, replicates.T, strict=True)
        ]

    def compute_interval(self, statistic: WeightedStatistic) -> ConfidenceInterval:
        """Return the confidence interval of a scalar `statistic`."""
        return self.compute_intervals(statistic)[0]

    def compare_statistics(
        self, first: WeightedStatistic, second: WeightedStatistic
    ) -> tuple[ConfidenceInterval, float]:
        """Return the interval and two-sided p-value of the paired difference `first - second`.

        The p-value is a `PValueBound` if every resample has the same sign.
        """
        unit_weights = np.ones((1, self.row_count))
        replicates = self.compute_replicates(lambda weights: first(weights) - second(weights))
        replicates = replicates[np.isfinite(replicates)]
        tail_count = min((replicates <= 0).sum(), (replicates >= 0).sum())
        p_value = min(1.0, 2 * (tail_count + 1) / (replicates.size + 1))
        difference = (first(unit_weights) - second(unit_weights))[0]
        interval = ConfidenceInterval.from_replicates(difference, replicates)
        is_bound = tail_count == 0 and p_value < 1
        return interval, PValueBound(p_value) if is_bound else float(p_value)

    def select_rows(self, rows: LabelArray) -> Bootstrap:
        """Return this scheme restricted to `rows`, a boolean mask or an array of indices."""
        row_count = len(np.arange(self.row_count)[rows])
        groups = None if self.groups is None else self.groups[rows]
        return Bootstrap(row_count, groups, self.resample_count, self.seed)


def _iter_draw_counts(
    group_count: int, resample_count: int, block_size: int, seed: int
) -> Iterator[NDArray[np.uint8]]:
    """Yield how often each group is drawn, as [block_size, group_count] blocks.

    The counts have mean 1, so uint8 does not overflow.
    """
    rng = np.random.default_rng(seed)
    for start in range(0, resample_count, block_size):
        size = min(block_size, resample_count - start)
        indices = rng.integers(max(1, group_count), size=(size, group_count))
        indices += np.arange(size)[:, None] * group_count
        draw_counts = np.bincount(indices.ravel(), minlength=size * group_count)
        yield draw_counts.reshape(size, group_count).astype(np.uint8)


@lru_cache(maxsize=2)
def _get_cached_draw_counts(
    group_count: int, resample_count: int, block_size: int, seed: int
) -> list[NDArray[np.uint8]]:
    """Return all blocks. Cached, since a report scores dozens of statistics on one scheme."""
    return list(_iter_draw_counts(group_count, resample_count, block_size, seed))
