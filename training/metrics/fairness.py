"""Fairness: performance compared between the sexes and between age bands."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ingest.schema.catalogue import FIELDS
from ingest.schema.columns import get_column
from models.inference.probability import Float64Array
from training.arrays import MIN_CELL_COUNT, BoolArray, divide_or_nan
from training.metrics.bootstrap import ConfidenceInterval
from training.metrics.classification import compute_rate_intervals
from training.metrics.performance import BinaryPredictions

_MAX_AGE_BANDS = 10
_EVENTS_PER_AGE_BAND = 25


@dataclass(frozen=True)
class SubgroupMetrics:
    """Performance in one subgroup: `patients` rows, with `observed` and `predicted` event rates."""

    patients: int
    observed: float
    predicted: float
    auc: ConfidenceInterval
    selection_rate: float
    true_positive_rate: float
    false_positive_rate: float
    intervals: dict[str, ConfidenceInterval]
    """The interval of each rate above but `predicted`, and of `observed_over_expected`."""


@dataclass(frozen=True)
class FairnessMetrics:
    """Metrics by subgroup (None if too small to report) and the largest differences."""

    groups: dict[str, SubgroupMetrics | None]
    demographic_parity_difference: float
    equalized_odds_difference: float


def make_age_bands(ages: Float64Array, y_true: BoolArray) -> dict[str, BoolArray]:
    """Return a row mask for each quantile band of `ages` (years), by the band's label.

    There is one band for every 25 rows of the rarer value of `y_true`, and from 2 to 10 bands.
    While there are over two, a band with under `MIN_CELL_COUNT` of either value joins a neighbour.
    """
    known = ages[~np.isnan(ages)]
    if not known.size:
        return {}
    event_count = min(y_true.sum(), (~y_true).sum())
    band_count = int(np.clip(event_count // _EVENTS_PER_AGE_BAND, 2, _MAX_AGE_BANDS))
    edges = np.unique(np.round(np.quantile(known, np.arange(1, band_count) / band_count)))
    while len(edges) > 1:
        bands = np.where(np.isnan(ages), -1, np.digitize(ages, edges))
        counts = [
            np.bincount(y_true[bands == index], minlength=2).min()
            for index in range(len(edges) + 1)
        ]
        if min(counts) >= MIN_CELL_COUNT:
            break
        edges = np.delete(edges, min(int(np.argmin(counts)), len(edges) - 1))
    inner_bands = {f"{a:.0f} to {b - 1:.0f}": (ages >= a) & (ages < b) for a, b in pairwise(edges)}
    return {
        f"under {edges[0]:.0f}": ages < edges[0],
        **inner_bands,
        f"{edges[-1]:.0f} and over": ages >= edges[-1],
    }


def compare_subgroups(
    predictions: BinaryPredictions, groups: Mapping[str, BoolArray]
) -> FairnessMetrics:
    """Return the metrics of `groups`, which are disjoint masks over the rows of `predictions`."""
    results = {
        name: _measure_subgroup(predictions.select_rows(mask)) for name, mask in groups.items()
    }
    if predictions.has_small_remainder(groups):
        # A group's rates give its counts, so the whole group is hidden.
        measured = {name: each.patients for name, each in results.items() if each}
        results[min(measured, key=measured.__getitem__)] = None
    subgroup_rates = [
        (result.selection_rate, result.true_positive_rate, result.false_positive_rate)
        for result in results.values()
        if result
    ]
    differences = np.ptp(subgroup_rates, axis=0) if len(subgroup_rates) > 1 else np.full(3, np.nan)
    return FairnessMetrics(results, float(differences[0]), float(differences[1:].max()))


def _measure_subgroup(group: BinaryPredictions) -> SubgroupMetrics | None:
    if not group.is_measurable:
        return None
    y_pred = group.probabilities >= group.threshold
    rates = compute_rate_intervals(group.y_true, y_pred, group.bootstrap)

    def compute_event_rates(weights: Float64Array) -> Float64Array:
        denominators = np.column_stack([weights.sum(axis=1), weights @ group.probabilities])
        return divide_or_nan((weights @ group.y_true)[:, None], denominators)

    observed, observed_over_expected = group.bootstrap.compute_intervals(compute_event_rates)
    specificity = rates["specificity"]
    false_positive_rate = ConfidenceInterval(
        1 - specificity.value, 1 - specificity.high, 1 - specificity.low
    )
    return SubgroupMetrics(
        patients=len(group.y_true),
        observed=float(group.y_true.mean()),
        predicted=float(group.probabilities.mean()),
        auc=group.compute_auc(),
        selection_rate=rates["called"].value,
        true_positive_rate=rates["sensitivity"].value,
        false_positive_rate=false_positive_rate.value,
        intervals={
            "observed": observed,
            "observed_over_expected": observed_over_expected,
            "selection_rate": rates["called"],
            "true_positive_rate": rates["sensitivity"],
            "false_positive_rate": false_positive_rate,
        },
    )


def compare_sex_and_age_groups(
    predictions: BinaryPredictions, columns: Mapping[str, Float64Array]
) -> dict[str, FairnessMetrics]:
    """Return the fairness metrics for `sex` and `age`, if `columns` has values for them.

    `columns` uses the catalogue's codes and covers all rows, before `predictions.row_mask`.
    """
    sex, age = (get_column(columns, name)[predictions.row_mask] for name in ("sex", "age"))
    sexes = {str(name): sex == code for code, name in enumerate(FIELDS["sex"].levels)}
    groupings = {"sex": sexes, "age": make_age_bands(age, predictions.y_true)}
    return {
        name: compare_subgroups(predictions, groups)
        for name, groups in groupings.items()
        if any(mask.any() for mask in groups.values())
    }
