"""Drift: how new patients differ from the training patients that a manifest summarises."""

from dataclasses import dataclass

import numpy as np

from ingest.schema.columns import get_column
from models.bundle import Bundle
from models.inference.probability import Float64Array
from models.manifest import Manifest, ModelInput
from training.arrays import MIN_CELL_COUNT, BoolArray
from training.data.dataset import Dataset
from training.report.document import (
    Caution,
    ReportBlock,
    ReportSection,
    ReportTable,
    ReportTopic,
    format_percentage,
)
from training.report.plots import plot_bars
from training.report.small_counts import CountRange, hide_small_counts

# A manifest keeps twenty rounded quantiles, which cannot show a smaller shift than this.
_MIN_NOTABLE_SHIFT = 0.3
_MIN_STANDARD_ERRORS = 3
_MAX_PLOTTED_COUNT = 12


@dataclass(frozen=True)
class InputShift:
    """An input's mean in training (`before`) and `now`; `standardised` is in pooled SDs."""

    before: float
    now: float
    standardised: float
    drifted: bool


def compute_input_shifts(bundle: Bundle, dataset: Dataset) -> dict[str, InputShift]:
    """Return the shift of each input of `bundle` that `dataset` has enough of, largest first."""
    shifts = {
        item.name: shift
        for item in bundle.manifest.inputs
        if (shift := _compute_shift(item, get_column(dataset.columns, item.name)))
    }
    return dict(sorted(shifts.items(), key=lambda pair: -abs(pair[1].standardised)))


def _compute_shift(item: ModelInput, values: Float64Array) -> InputShift | None:
    now, before = values[~np.isnan(values)], np.array(item.typical)
    if not before.size or len(now) < 4 * MIN_CELL_COUNT:
        return None
    if len(item.levels) > 2:  # Unordered codes have no mean: take the level that moved most.
        shifts = (_compare_means(before == code, now == code) for code in range(len(item.levels)))
        return max(shifts, key=lambda shift: abs(shift.standardised))
    return _compare_means(before, now)


def _compare_means(before: Float64Array | BoolArray, now: Float64Array | BoolArray) -> InputShift:
    pooled_sd = np.sqrt((before.var() + now.var()) / 2) + 1e-9
    difference = float(np.clip((now.mean() - before.mean()) / pooled_sd, -9, 9))
    drifted = abs(difference) > max(_MIN_NOTABLE_SHIFT, _MIN_STANDARD_ERRORS / np.sqrt(len(now)))
    return InputShift(
        round(float(before.mean()), 1), round(float(now.mean()), 1), difference, bool(drifted)
    )


def find_absent_inputs(manifest: Manifest, dataset: Dataset) -> list[str]:
    """Return the names of the inputs of `manifest` that are missing in every row of `dataset`."""
    names = (item.name for item in manifest.inputs)
    return [name for name in names if np.isnan(get_column(dataset.columns, name)).all()]


def build_drift_section(
    bundle: Bundle, dataset: Dataset, shifts: dict[str, InputShift]
) -> ReportSection:
    """Return the section that compares the case mix and `shifts` with those of training."""
    manifest = bundle.manifest
    drifted = [name for name, shift in shifts.items() if shift.drifted]
    absent = find_absent_inputs(manifest, dataset)
    blocks: list[ReportBlock] = [
        Caution(f"Shifted since the model was fitted: {', '.join(drifted)}.")
        if drifted
        else f"None of the {len(shifts)} inputs that could be compared has shifted notably.",
        *([f"Inputs that no patient here has: {', '.join(absent)}."] if absent else []),
        *([_build_case_mix_table(bundle, dataset)] if manifest.case_mix else []),
    ]
    if shifts:
        largest = {
            name: shift.standardised for name, shift in list(shifts.items())[:_MAX_PLOTTED_COUNT]
        }
        blocks.append(plot_bars(largest, "Shift of the mean, in SD", "The inputs that moved most."))
        blocks.append(_build_shift_table(bundle, dataset, shifts))
    return ReportSection(ReportTopic.PARTICIPANTS, "Drift", blocks)


def _build_case_mix_table(bundle: Bundle, dataset: Dataset) -> ReportTable:
    compatible = dataset.match_classes(bundle.manifest.classes)
    counts = hide_small_counts(compatible.sum(axis=0))
    rows = [
        [
            name,
            f"{bundle.manifest.case_mix[name]:.1%}",
            "not known for all"
            if (compatible[allowed].sum(axis=1) > 1).any()
            else _format_share(count, len(dataset)),
        ]
        for name, allowed, count in zip(bundle.manifest.classes, compatible.T, counts, strict=True)
    ]
    return ReportTable(["Class", "When fitted", "Here"], rows, "Case mix")


def _format_share(count: CountRange, total: int) -> str:
    if count.is_exact or count.value < MIN_CELL_COUNT:
        return format_percentage(count.value, total)
    return f"{count.low / total:.1%} to {count.high / total:.1%}"


def _build_shift_table(
    bundle: Bundle, dataset: Dataset, shifts: dict[str, InputShift]
) -> ReportTable:
    outside = bundle.find_out_of_range_rows(dataset.columns)
    rows = [
        [
            name,
            f"{shift.before:.1f}",
            f"{shift.now:.1f}",
            f"{shift.standardised:+.1f}",
            format_percentage(int(np.sum(outside.get(name, 0))), len(dataset)),
        ]
        for name, shift in shifts.items()
    ]
    header = ["Input", "Mean when fitted (about)", "Mean here", "Shift, SD", "Outside fitted range"]
    return ReportTable(header, rows, "Every input", collapsed=True)
