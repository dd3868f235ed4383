"""Bootstrap bias-corrected cross-validation (Tsamardinos, Greasidou and Borboudakis, 2018).

The best of several cross-validated scores is optimistic. Each resample of the patients therefore
repeats the selection, and its selected candidate is scored on the out-of-bag patients.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from models.inference.probability import Float64Array
from training.arrays import IndexArray
from training.metrics.bootstrap import Bootstrap, ConfidenceInterval, WeightedStatistic


def compute_bias_corrected_intervals(
    bootstrap: Bootstrap,
    selected_indices: IndexArray,
    build_statistic: Callable[[int], WeightedStatistic],
) -> list[ConfidenceInterval]:
    """Return the out-of-bag mean and 95% interval of each column of a statistic.

    `selected_indices` is the candidate selected in each resample of `bootstrap`.
    `build_statistic(index)` returns that candidate's statistic, and is called once per candidate.
    """
    get_statistic, replicates, start = cache(build_statistic), [], 0
    for weights in bootstrap.iter_weights():
        batch_selection = selected_indices[start : start + len(weights)]
        start += len(weights)
        for index in np.unique(batch_selection).tolist():
            out_of_bag = 1.0 * (weights[batch_selection == index] == 0)
            replicates.append(get_statistic(index)(out_of_bag))
    return [_summarize_replicates(column) for column in np.concatenate(replicates).T]


def _summarize_replicates(replicates: Float64Array) -> ConfidenceInterval:
    finite = replicates[np.isfinite(replicates)]
    return ConfidenceInterval.from_replicates(finite.mean() if finite.size else np.nan, replicates)
