"""95 % confidence intervals for proportions and medians. The tablet build has no SciPy."""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist, median
from typing import NamedTuple

_TAIL_PROBABILITY = 0.025
_Z_SCORE = NormalDist().inv_cdf(1 - _TAIL_PROBABILITY)


class AuditEstimate(NamedTuple):
    """A proportion of `event_count` in `total` or, if `event_count` is None, a median.

    `value` and the interval from `low` to `high` are None if the data are insufficient.
    """

    event_count: int | None
    total: int
    value: float | None = None
    low: float | None = None
    high: float | None = None


def estimate_proportion(count: int, total: int) -> AuditEstimate:
    """Return `count` / `total` with its Wilson score interval."""
    if not total:
        return AuditEstimate(event_count=0, total=0)
    centre = (count + _Z_SCORE**2 / 2) / (total + _Z_SCORE**2)
    half_width = (
        _Z_SCORE
        * math.sqrt(count * (total - count) / total + _Z_SCORE**2 / 4)
        / (total + _Z_SCORE**2)
    )
    low = centre - half_width if count else 0.0
    high = centre + half_width if count < total else 1.0
    return AuditEstimate(event_count=count, total=total, value=count / total, low=low, high=high)


def estimate_median(values: Sequence[float]) -> AuditEstimate:
    """Return the median of `values` with its order-statistic interval, which needs six values."""
    if not values:
        return AuditEstimate(event_count=None, total=0)
    ordered = sorted(values)
    rank = _find_lower_bound_rank(len(ordered))
    low, high = (ordered[rank - 1], ordered[-rank]) if rank else (None, None)
    return AuditEstimate(
        event_count=None, total=len(ordered), value=median(ordered), low=low, high=high
    )


@lru_cache
def _find_lower_bound_rank(total: int) -> int:
    """Return the highest 1-based rank of `total` values that is a valid lower bound, or 0.

    The value at that rank exceeds the true median with at most `_TAIL_PROBABILITY`.
    """
    rank = 0
    log_term = -total * math.log(2)  # The log of the Binomial(total, 1/2) mass at `rank`.
    cumulative_probability = math.exp(log_term)
    while cumulative_probability <= _TAIL_PROBABILITY:
        rank += 1
        log_term += math.log((total - rank + 1) / rank)
        cumulative_probability += math.exp(log_term)
    return rank
