"""The paper's calculation of concordance: one `roc_auc_score` for each pair of levels."""

from itertools import combinations

import numpy as np
from sklearn.metrics import roc_auc_score


def compute_reference_concordance(levels, probabilities):
    """Return the ordinal c-index and Somers' D of `probabilities` [rows, levels]."""
    aucs, pair_sizes = [], []
    for lower, upper in combinations(np.unique(levels), 2):
        rows = (levels == lower) | (levels == upper)
        total = probabilities[rows, lower] + probabilities[rows, upper]
        aucs.append(roc_auc_score(levels[rows] == upper, probabilities[rows, upper] / total))
        pair_sizes.append((levels == lower).sum() * (levels == upper).sum())
    return np.mean(aucs), 2 * np.average(aucs, weights=pair_sizes) - 1
