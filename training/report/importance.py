"""Global SHAP importance of any bundle: the tablet's explanations, averaged over patients."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ingest.schema.columns import Columns, count_rows, get_column, take_rows
from models.bundle import Bundle
from models.explain import explain
from models.inference.probability import Float64Array
from training.arrays import MIN_CELL_COUNT
from training.progress import create_progress_bar
from training.report.document import ReportSection, ReportTopic
from training.report.plots import plot_bars, plot_dots

SAMPLE_SIZE_BY_EFFORT = {"quick": 40, "standard": 150, "thorough": 400}
_MAX_PLOTTED_COUNT = 14


@dataclass(frozen=True)
class ShapleyImportance:
    """A finding's Shapley values in percentage points.

    `size` is the mean absolute value; `when_low` and `when_high` are the means among patients whose
    finding is at most, or above, the sample mean.
    """

    size: float
    when_low: float
    when_high: float


def compute_shapley_importance(
    bundle: Bundle, columns: Columns, target: str, sample_size: int, seed: int
) -> dict[str, ShapleyImportance]:
    """Return each finding's importance for the class `target`, largest first.

    It is computed on `sample_size` rows of `columns`, sampled with `seed`.
    """
    sample = np.random.default_rng(seed).permutation(count_rows(columns))[:sample_size]
    shapley: dict[str, Float64Array] = defaultdict(lambda: np.zeros(len(sample)))
    inputs: dict[str, list[str]] = defaultdict(list)
    explained_count = 0
    for index, row in enumerate(create_progress_bar("Shapley values", sample, delay=2)):
        if explanation := explain(bundle, take_rows(columns, slice(row, row + 1)), target):
            explained_count += 1
            for contribution in explanation.contributions:
                shapley[str(contribution.label)][index] = 100 * contribution.value
                inputs[str(contribution.label)] += contribution.inputs
    # The codes of an unordered category are neither low nor high.
    unordered = {item.name for item in bundle.manifest.inputs if item.levels}
    sample_columns = take_rows(columns, sample)
    sample_columns |= dict.fromkeys(unordered, np.full(len(sample), np.nan))
    importance = {
        label: _summarise_finding(
            values, _get_finding_values(sample_columns, inputs[label]), explained_count
        )
        for label, values in shapley.items()
        if np.count_nonzero(values) >= MIN_CELL_COUNT
    }
    return dict(sorted(importance.items(), key=lambda pair: -pair[1].size))


def _get_finding_values(columns: Columns, names: list[str]) -> Float64Array:
    """Return the values of the most frequent input in `names`; for a sided input, the maximum."""
    name = max(names, key=names.count).removesuffix("_left").removesuffix("_right")
    return np.asarray(
        np.fmax.reduce([get_column(columns, name + suffix) for suffix in ("", "_left", "_right")])
    )


def _summarise_finding(
    shapley: Float64Array, finding_values: Float64Array, explained_count: int
) -> ShapleyImportance:
    known = finding_values[~np.isnan(finding_values)]
    mean = known.mean() if known.size else np.nan
    low, high = (
        float(shapley[mask].mean()) if mask.sum() >= MIN_CELL_COUNT else np.nan
        for mask in (finding_values <= mean, finding_values > mean)
    )
    return ShapleyImportance(float(np.abs(shapley).sum() / explained_count), low, high)


def build_importance_section(
    importance: dict[str, ShapleyImportance], target: str
) -> ReportSection:
    """Return the section that plots the findings with the highest `importance` for `target`."""
    top = dict(list(importance.items())[:_MAX_PLOTTED_COUNT])
    by_value = {
        "Low or absent": [item.when_low for item in top.values()],
        "High or present": [item.when_high for item in top.values()],
    }
    blocks = (
        "Shapley (SHAP) values of the whole model, as the tablet computes them, averaged over a "
        "sample of patients. They show what the model uses, not what causes the outcome.",
        plot_bars(
            {label: item.size for label, item in top.items()},
            "Percentage points",
            f"Mean size of each finding's effect on the probability of {target}.",
        ),
        plot_dots(list(top), by_value, "Percentage points", "Mean effect, by the finding's value."),
    )
    return ReportSection(
        ReportTopic.PERFORMANCE, f"What drives the answer: {target}", blocks if top else ()
    )
