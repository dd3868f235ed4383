"""Decision curve analysis: the net benefit of acting on a prediction, by risk threshold."""

import numpy as np

from models.inference.probability import Float64Array
from training.arrays import BoolArray

DECISION_THRESHOLDS = np.linspace(0.02, 0.8, 40)


def compute_net_benefit(
    y_true: BoolArray, probabilities: Float64Array, thresholds: Float64Array = DECISION_THRESHOLDS
) -> Float64Array:
    """Return the net benefit per row at each of `thresholds`.

    Net benefit is true positives minus false positives weighted by the odds of the threshold. Pass
    a binary rule as `probabilities` of 0 and 1, and the treat-all policy as ones.
    """
    y_pred = probabilities >= thresholds[:, None]
    true_positives = (y_pred & y_true).mean(axis=1)
    false_positives = (y_pred & ~y_true).mean(axis=1)
    return np.asarray(true_positives - false_positives * thresholds / (1 - thresholds))
