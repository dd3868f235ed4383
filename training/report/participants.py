"""Report sections on the participants' missing values and univariate tests."""

from collections.abc import Mapping, Sequence

import numpy as np

from models.inference.probability import Float64Array
from training.metrics.univariate import UnivariateTestResult
from training.report.document import (
    ReportBlock,
    ReportSection,
    ReportTable,
    ReportTopic,
    format_p_value,
    format_percentage,
)
from training.report.plots import plot_bars
from training.report.small_counts import hide_small_counts

_MAX_VISIBLE_ROWS = 15


def build_missingness_section(columns: Mapping[str, Float64Array]) -> ReportSection:
    """Return the section on how often each of `columns` is missing."""
    row_count = max(map(len, columns.values()), default=0)
    missing_counts = {name: int(np.isnan(values).sum()) for name, values in columns.items()}
    ranked = sorted(
        (name for name in missing_counts if missing_counts[name]),
        key=lambda name: -missing_counts[name],
    )
    complete_count = len(missing_counts) - len(ranked)
    summary = f"{complete_count} of {len(missing_counts)} variables are known for everyone."
    if not ranked:
        return ReportSection(ReportTopic.PARTICIPANTS, "Missing values", [summary])
    rows = [
        [
            name,
            hide_small_counts([missing_counts[name], row_count - missing_counts[name]])[0],
            format_percentage(missing_counts[name], row_count),
        ]
        for name in ranked
    ]
    # Rounded up to a multiple of 5%, so that a bar's length does not reveal a small count.
    percentages = {
        name: 5.0 * np.ceil(20 * missing_counts[name] / row_count)
        for name in ranked[:_MAX_VISIBLE_ROWS]
    }
    blocks = (
        summary,
        plot_bars(
            percentages, "Missing, % of rows (rounded up to 5)", "The variables most often missing."
        ),
        ReportTable(
            ["Variable", "Missing", "Share"], rows, "Every incomplete variable", collapsed=True
        ),
    )
    return ReportSection(ReportTopic.PARTICIPANTS, "Missing values", blocks)


def build_univariate_section(title: str, results: Sequence[UnivariateTestResult]) -> ReportSection:
    """Return the table of `results` (lowest p-value first), with the weaker ones collapsed."""
    header = ["Variable", "Test", "p", "q (FDR)"]
    rows = [
        [
            result.name,
            result.test,
            format_p_value(result.p_value),
            format_p_value(result.q_value),
        ]
        for result in results
    ]
    significant_count = sum(result.q_value < 0.05 for result in results)
    summary = (
        f"{significant_count} of {len(rows)} variables are associated at a false discovery "
        "rate of 5% (Benjamini and Hochberg)."
    )
    visible_count = min(max(significant_count, 3), _MAX_VISIBLE_ROWS // 2)
    collapsed = (
        [ReportTable(header, rows[visible_count:], "The other variables", collapsed=True)]
        if rows[visible_count:]
        else []
    )
    blocks: list[ReportBlock] = (
        [summary, ReportTable(header, rows[:visible_count]), *collapsed] if rows else []
    )
    return ReportSection(ReportTopic.PARTICIPANTS, f"Univariate tests: {title}", blocks)
