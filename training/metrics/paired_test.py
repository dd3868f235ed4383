"""The paired t-test of two models' AUCs over the same cross-validation folds."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from models.inference.probability import Float64Array
from training.metrics.cross_validated_auc import compute_variance_inflation


@dataclass(frozen=True)
class PairedTestResult:
    """The field names are keys in `metrics.json`."""

    difference: float
    p_value: float
    """Of the uncorrected t-test, which the paper uses. It is anti-conservative."""
    corrected_p_value: float
    """Corrected for the training patients that the folds share."""


def run_paired_test(first: Float64Array, second: Float64Array) -> PairedTestResult:
    """Test the mean of `first - second`, ignoring folds in which either is NaN.

    The p-values are NaN if fewer than two folds remain, or if their differences are all equal.
    """
    differences = (first - second)[np.isfinite(first - second)]
    mean = float(differences.mean()) if len(differences) else np.nan
    if len(differences) < 2 or not differences.std():
        return PairedTestResult(mean, p_value=np.nan, corrected_p_value=np.nan)
    inflation = np.sqrt([1, compute_variance_inflation(len(differences))])
    t_statistics = abs(mean) / stats.sem(differences) / inflation
    p_value, corrected_p_value = (2 * stats.t.sf(t_statistics, len(differences) - 1)).tolist()
    return PairedTestResult(mean, p_value=p_value, corrected_p_value=corrected_p_value)
