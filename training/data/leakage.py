"""Detects target leakage: a column that reveals the label, as a date of death reveals death."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from ingest.schema.columns import Column
from training.arrays import BoolArray, LabelArray
from training.metrics.discrimination import compute_auc

LEAKAGE_AUC: Final = 0.98
SUSPICIOUS_AUC: Final = 0.93
# A legitimate measurement can almost separate the extreme levels of a long scale.
_MULTICLASS_LEAKAGE_AUC: Final = 0.995
_MIN_CLASS_SIZE: Final = 10


def is_leakage(auc: float, is_number: bool, y: LabelArray) -> bool:
    """Return whether a column's univariate `auc` for the labels `y` is implausibly high."""
    is_multiclass_measurement = is_number and len(np.unique(y)) > 2
    return auc >= (_MULTICLASS_LEAKAGE_AUC if is_multiclass_measurement else LEAKAGE_AUC)


def compute_univariate_auc(
    values: Column, is_number: bool, y: LabelArray, levels: Sequence[str] = ()
) -> float:
    """Return the highest AUC of the column `values`, or its missingness, for any class in `y`.

    With ordered `levels`, each threshold is tested too, since a column such as "good outcome" is
    the label dichotomised.
    """
    classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    tested_codes = np.flatnonzero(counts >= _MIN_CLASS_SIZE)[: 1 if len(classes) == 2 else None]
    dichotomies = (np.isin(y, levels[:count]) for count in range(2, len(levels) - 1))
    targets = [codes == code for code in tested_codes]
    targets += [each for each in dichotomies if min(each.sum(), (~each).sum()) >= _MIN_CLASS_SIZE]
    return max((_compute_target_auc(values, is_number, target) for target in targets), default=0.5)


def _compute_target_auc(values: Column, is_number: bool, y_true: BoolArray) -> float:
    if is_number:
        imputed = (np.where(np.isnan(values), extreme, values) for extreme in (-np.inf, np.inf))
        return max(0.5 + abs(compute_auc(y_true, scores) - 0.5) for scores in imputed)
    categories = np.unique(values, return_inverse=True)[1]
    event_rates = np.bincount(categories, y_true) / np.bincount(categories)
    return compute_auc(y_true, event_rates[categories])
