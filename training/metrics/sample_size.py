"""Sample sizes: for a precise external validation, and for settling a paired difference.

The validation criteria are those of Riley, Debray, Collins and others, "Minimum sample size for
external validation of a clinical prediction model with a binary outcome", Stat Med 2021,
doi:10.1002/sim.9025. The target widths are those of the authors' worked examples.
"""

import math
from statistics import NormalDist
from typing import Final

import numpy as np

from models.inference.probability import Float64Array, logit
from training.arrays import BoolArray
from training.metrics.bootstrap import ConfidenceInterval
from training.metrics.classification import compute_rates
from training.metrics.discrimination import compute_auc

# The standard errors of 95% intervals that are 0.2 wide, and 0.1 wide for the AUC.
_STANDARD_ERROR: Final = 0.051
_AUC_STANDARD_ERROR: Final = 0.0255
_Z_CONFIDENCE: Final = NormalDist().inv_cdf(0.975)
_Z_POWER: Final = NormalDist().inv_cdf(0.8)
MAX_PRACTICAL_COUNT: Final = 100_000


def compute_ratio_sample_size(prevalence: float, standard_error: float = _STANDARD_ERROR) -> float:
    """Return the patients needed to estimate log(observed / expected) to `standard_error`."""
    return (1 - prevalence) / (prevalence * standard_error**2)


def compute_slope_sample_size(probabilities: Float64Array) -> float:
    """Return the patients needed for the calibration slope, if `probabilities` are calibrated."""
    weights, log_odds = probabilities * (1 - probabilities), logit(probabilities)
    centred = log_odds - weights @ log_odds / weights.sum()
    information = float(np.mean(weights * centred**2))
    return 1 / (_STANDARD_ERROR**2 * information) if information > 0 else math.inf


def compute_auc_sample_size(auc: float, prevalence: float) -> float:
    """Return the patients needed for the AUC: the larger root of Newcombe's variance formula."""
    spread, ratios = auc * (1 - auc), (1 - auc) / (2 - auc) + auc / (1 + auc)
    quadratic = _AUC_STANDARD_ERROR**2 * prevalence * (1 - prevalence)
    linear, constant = spread * ratios / 2, spread * (1 - ratios)
    return (linear + math.sqrt(linear**2 + 4 * quadratic * constant)) / (2 * quadratic)


def compute_net_benefit_sample_size(
    sensitivity: float, specificity: float, prevalence: float, threshold: float
) -> float:
    """Return the patients needed for the standardised net benefit at `threshold`."""
    weight = (1 - prevalence) / prevalence * threshold / (1 - threshold)
    variance = (
        sensitivity * (1 - sensitivity) / prevalence
        + weight**2 * specificity * (1 - specificity) / (1 - prevalence)
        + weight**2 * (1 - specificity) ** 2 / (prevalence * (1 - prevalence))
    )
    return variance / _STANDARD_ERROR**2


def compute_validation_sample_sizes(
    y_true: BoolArray, probabilities: Float64Array, threshold: float
) -> dict[str, int | None]:
    """Return the patients that each criterion needs; None above `MAX_PRACTICAL_COUNT`.

    The anticipated values are those of this sample, which must have both classes.
    """
    prevalence, rates = float(y_true.mean()), compute_rates(y_true, probabilities >= threshold)
    sizes = {
        "observed_over_expected": compute_ratio_sample_size(prevalence),
        "slope": compute_slope_sample_size(probabilities),
        "auc": compute_auc_sample_size(compute_auc(y_true, probabilities), prevalence),
    }
    if 0 < threshold < 1:
        sizes["net_benefit"] = compute_net_benefit_sample_size(
            rates["sensitivity"], rates["specificity"], prevalence, threshold
        )
    return {
        name: math.ceil(size) if size <= MAX_PRACTICAL_COUNT else None
        for name, size in sizes.items()
    }


def count_further_patients(difference: ConfidenceInterval, patient_count: int) -> int | None:
    """Return how many more patients would give the interval of `difference` 80% power to exclude 0.

    It assumes that the estimate from `patient_count` patients is true. Returns 0 if the interval
    already excludes 0, and None if more than `MAX_PRACTICAL_COUNT` are needed.
    """
    if difference.low > 0 or difference.high < 0:
        return 0
    if not abs(difference.value) > 0:
        return None
    standard_error = (difference.high - difference.low) / (2 * _Z_CONFIDENCE)
    total = patient_count * ((_Z_CONFIDENCE + _Z_POWER) * standard_error / difference.value) ** 2
    further = max(math.ceil((total - patient_count) / 10), 1) * 10
    return further if further <= MAX_PRACTICAL_COUNT else None
