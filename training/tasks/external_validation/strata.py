"""Validation by period and by site, and the sample size that a validation needs."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Final, Literal

import numpy as np

from ingest.core.errors import InputError
from ingest.core.text import normalize_key
from ingest.tables.table import Table
from training.arrays import MIN_CELL_COUNT, BoolArray, LabelArray
from training.data.identifiers import find_hospital_column
from training.metrics.bootstrap import ConfidenceInterval
from training.metrics.calibration import compute_calibration_intervals
from training.metrics.performance import BinaryPredictions
from training.metrics.sample_size import MAX_PRACTICAL_COUNT, compute_validation_sample_sizes
from training.report.document import Caution, ReportBlock, ReportSection, ReportTable, ReportTopic

logger = logging.getLogger(__name__)

type StratumKind = Literal["period", "site"]
type Strata = dict[StratumKind, LabelArray]
"""For each kind that a table records: each row's stratum, or "" if it is not known."""

_SITE_HEADERS: Final = ("site", "site_id", "hospital", "hospital_id", "centre", "center", "centro")
_YEAR_HEADERS: Final = ("year", "ano")
_TIME_COLUMN: Final = "assessed_at"
_MIN_STRATUM_ROWS: Final = 30
_MAX_SITE_COUNT: Final = 12
_OTHER_SITES: Final = "Other sites"
_CRITERION_TITLES: Final = {
    "observed_over_expected": "Observed / expected, interval 0.2 wide",
    "slope": "Calibration slope, interval 0.2 wide",
    "auc": "AUC, interval 0.1 wide",
    "net_benefit": "Standardised net benefit, interval 0.2 wide",
}


@dataclass(frozen=True, kw_only=True)
class StratumPerformance:
    """Performance in one period or site. The field names are keys in metrics.json."""

    rows: int | None
    events: int | None
    """Both are None where subtraction would reveal the counts of an unmeasured stratum."""
    auc: ConfidenceInterval
    slope: ConfidenceInterval
    observed_over_expected: ConfidenceInterval


def read_strata(table: Table, site_column: str | None = None) -> Strata:
    """Return the period and the site of each row of `table`, where it has at least two of them.

    `site_column` names the sites; by default, a column with a header such as `site` does.
    """
    strata: Strata = {}
    if _TIME_COLUMN in table:
        try:
            strata["period"] = _label_periods(table.parse_times(_TIME_COLUMN))
        except InputError as error:  # A prognosis table's times are otherwise never parsed.
            logger.warning("No validation by period: %s", error)
    elif name := _find_column(table, _YEAR_HEADERS):  # `cohort` writes no dates.
        strata["period"] = table.get_texts(name).astype(str)
    if name := site_column or _find_column(table, _SITE_HEADERS) or find_hospital_column(table):
        strata["site"] = _label_sites(table.get_texts(table.resolve_column(name)).astype(str))
    return {kind: labels for kind, labels in strata.items() if len(list_strata(labels)) > 1}


def _find_column(table: Table, headers: tuple[str, ...]) -> str | None:
    return next((name for name in table.names if normalize_key(name) in headers), None)


def take_strata(strata: Strata, indices: LabelArray) -> Strata:
    """Return `strata` for the rows at `indices`."""
    return {kind: labels[indices] for kind, labels in strata.items()}


def list_strata(labels: LabelArray) -> list[str]:
    """Return the distinct known `labels`, sorted. Periods sort chronologically."""
    return sorted(set(labels.tolist()) - {""})


def _label_periods(times: LabelArray) -> LabelArray:
    """Return years or, if fewer than two of them are large enough, half-years or quarters."""
    months = times.astype("datetime64[M]").astype(np.int64)
    labels = np.full(len(times), "")
    for template, length in (("{}", 12), ("{} H{}", 6), ("{} Q{}", 3)):
        texts = [template.format(1970 + m // 12, m % 12 // length + 1) for m in months.tolist()]
        labels = np.where(np.isnat(times), "", texts)
        if (np.unique(labels[labels != ""], return_counts=True)[1] >= _MIN_STRATUM_ROWS).sum() > 1:
            break
    return labels


def _label_sites(texts: LabelArray) -> LabelArray:
    """Return the largest sites by name, ignoring case and spacing, and pool the others."""
    keys = np.array([normalize_key(text) or text for text in texts.tolist()], dtype=str)
    distinct, first_rows, inverse, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    is_named = (counts >= _MIN_STRATUM_ROWS) & (ranks < _MAX_SITE_COUNT) | (distinct == "")
    return np.asarray(np.where(is_named, texts[first_rows], _OTHER_SITES)[inverse])


def measure_strata(
    predictions: BinaryPredictions, labels: LabelArray
) -> dict[str, StratumPerformance | None]:
    """Return the performance in each stratum; None where there are too few events.

    `labels` has one entry for each row of the arrays that `predictions` was selected from.
    """
    labels = labels[predictions.row_mask]
    masks = {name: labels == name for name in list_strata(labels)}
    results = {name: _measure_stratum(predictions, mask) for name, mask in masks.items()}
    if predictions.has_small_remainder(masks):
        measured = {name: each for name, each in results.items() if each}
        largest = max(measured, key=lambda name: masks[name].sum())
        results[largest] = replace(measured[largest], rows=None, events=None)
    return results


def _measure_stratum(predictions: BinaryPredictions, mask: BoolArray) -> StratumPerformance | None:
    subset = predictions.select_rows(mask)
    if not subset.is_measurable:
        return None
    calibration = compute_calibration_intervals(
        subset.y_true, subset.probabilities, subset.bootstrap
    )
    return StratumPerformance(
        rows=len(subset.y_true),
        events=int(subset.y_true.sum()),
        auc=subset.compute_auc(),
        slope=calibration["slope"],
        observed_over_expected=calibration["observed_over_expected"],
    )


def build_strata_section(
    kind: StratumKind, results: Mapping[str, StratumPerformance | None], target: str, method: str
) -> ReportSection:
    """Return the section on `results` for the class `target`. `method` says what scored them."""
    rows = [
        [
            name,
            each.rows or "hidden",
            each.events or "hidden",
            each.auc,
            each.slope,
            each.observed_over_expected,
        ]
        for name, each in results.items()
        if each
    ]
    header = [kind.capitalize(), "Rows", f"With {target}", "AUC", "Calibration slope"]
    blocks: list[ReportBlock] = [method]
    if rows:
        blocks.append(ReportTable([*header, "Observed / expected"], rows))
    if omitted := [name for name, each in results.items() if each is None]:
        blocks.append(
            f"Not measured, with under {MIN_CELL_COUNT} patients on one side: {', '.join(omitted)}."
        )
    return ReportSection(ReportTopic.PERFORMANCE, f"Validation by {kind}", blocks)


def assess_sample_size(
    predictions: BinaryPredictions, target: str
) -> tuple[dict[str, object], ReportSection]:
    """Return the metrics and the section on Riley's criteria, for `predictions` of `target`."""
    sizes = compute_validation_sample_sizes(
        predictions.y_true, predictions.probabilities, predictions.threshold
    )
    patients = predictions.bootstrap.groups
    count = len(predictions.y_true) if patients is None else len(np.unique(patients))
    is_met = {name: size is not None and size <= count for name, size in sizes.items()}
    rows = [
        [
            _CRITERION_TITLES[name],
            f"{size:,}" if size is not None else f">{MAX_PRACTICAL_COUNT:,}",
            is_met[name],
        ]
        for name, size in sizes.items()
    ]
    blocks: list[ReportBlock] = [
        f"Patients needed for precise 95% intervals for {target}, by the criteria of Riley and "
        "others (Stat Med 2021, doi:10.1002/sim.9025). The anticipated values are this sample's. "
        f"It has {count:,} patients.",
        ReportTable(["Criterion", "Patients needed", "Met"], rows),
    ]
    if not all(is_met.values()):
        blocks.append(Caution("The sample is too small for some criteria: read the intervals."))
    metrics = {"patients": count, "needed": sizes, "sufficient": all(is_met.values())}
    return metrics, ReportSection(ReportTopic.METHODS, "Sample size", blocks)
