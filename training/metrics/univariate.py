"""Univariate tests of each variable against the label, with false discovery rate control."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import stats

from models.inference.probability import Float64Array
from training.arrays import MIN_CELL_COUNT, BoolArray, LabelArray


@dataclass(frozen=True)
class UnivariateTestResult:
    """One variable's test. `q_value` is the Benjamini-Hochberg adjusted p-value."""

    name: str
    test: str
    p_value: float
    q_value: float


def run_univariate_tests(
    columns: Mapping[str, Float64Array], labels: LabelArray
) -> list[UnivariateTestResult]:
    """Test each non-constant variable of `columns` against `labels`; lowest p-value first.

    Binary variables get the chi-square test (Fisher's exact test if an expected count is under 5).
    Others get the Mann-Whitney U test, or Kruskal-Wallis for more than two classes.
    """
    classes = np.unique(labels, return_inverse=True)[1]
    class_masks = [classes == index for index in range(classes.max() + 1)]
    tested = {
        name: result for name in columns if (result := _test_variable(columns[name], class_masks))
    }
    q_values = stats.false_discovery_control([p_value for _, p_value in tested.values()])
    results = [
        UnivariateTestResult(name, *result, float(q_value))
        for (name, result), q_value in zip(tested.items(), np.atleast_1d(q_values), strict=True)
    ]
    return sorted(results, key=lambda result: result.p_value)


def _test_variable(values: Float64Array, class_masks: list[BoolArray]) -> tuple[str, float] | None:
    """Return the test's name and p-value, or None if no test applies."""
    is_known = ~np.isnan(values)
    samples = [values[is_known & mask] for mask in class_masks]
    samples = [sample for sample in samples if len(sample) >= MIN_CELL_COUNT]
    levels = np.unique(np.concatenate(samples)) if len(samples) > 1 else ()
    if len(levels) < 2:
        return None
    if len(levels) > 2:
        if len(samples) == 2:
            return "Mann-Whitney U", float(stats.mannwhitneyu(*samples).pvalue)
        return "Kruskal-Wallis", float(stats.kruskal(*samples).pvalue)
    table = np.array([[(sample == level).sum() for level in levels] for sample in samples])
    result = stats.chi2_contingency(table)
    if len(samples) == 2 and result.expected_freq.min() < 5:
        return "Fisher's exact", float(stats.fisher_exact(table).pvalue)
    return "Chi-square", float(result.pvalue)
