"""The tables of the class view: by trainee and case, by item, and by day."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from PySide6.QtWidgets import QGridLayout

from app.i18n import tr
from app.pages.teaching.attempt_log import Attempt
from app.pages.teaching.class_statistics import compute_daily_progress, compute_item_agreement
from app.pages.teaching.drill import DRILL_ID_PREFIX
from app.pages.teaching.lesson_widgets import format_elapsed_time
from app.widgets.bar_chart import FractionBar
from app.widgets.labels import Label
from app.widgets.layout import Card, create_column
from app.widgets.theme import LARGE_SPACING_PX, SPACING_PX
from ingest.schema.catalogue import FIELDS

type _Cell = str | tuple[int, int]  # A text, or a numerator and denominator drawn with a bar.


def build_overview_tables(attempts: Sequence[Attempt]) -> list[Card]:
    """Return the totals of `attempts` by trainee, and by case with the hardest first."""
    by_trainee: dict[str, list[Attempt]] = {}
    by_case: dict[str, list[Attempt]] = {}
    for attempt in attempts:
        by_trainee.setdefault(attempt.trainee, []).append(attempt)
        is_drill = attempt.case_id.startswith(DRILL_ID_PREFIX)
        by_case.setdefault("" if is_drill else attempt.case_id, []).append(attempt)
    hardest_first = sorted(by_case.items(), key=lambda item: _compute_success_rates(item[1]))
    titles = tr("Destinations right"), tr("Findings right"), tr("Tries passed")
    trainee_rows = (
        (name or tr("No name"), *_compute_totals(group))
        for name, group in sorted(by_trainee.items())
    )
    case_rows = (
        (group[-1].case if case_id else tr("Drill"), *_compute_totals(group))
        for case_id, group in hardest_first
    )
    return [
        _build_table((tr("Trainee"), *titles), trainee_rows),
        _build_table((tr("Case, hardest first"), *titles), case_rows),
    ]


def build_item_tables(attempts: Sequence[Attempt]) -> list[Card]:
    """Return the agreement of `attempts` with the key for each item, lowest first."""
    rows = (
        (FIELDS[item.name].label, (item.agreed_count, item.graded_count))
        for item in compute_item_agreement(attempts)
    )
    tables = [_build_table((tr("Item, hardest first"), tr("Agreement with the key")), rows)]
    if old_count := sum(attempt.format_version == 1 for attempt in attempts):
        note = tr("Results of Ictus 0.1.0, which lack this detail: {count}", count=old_count)
        tables.append(Card(Label(note, "small")))
    return tables


def build_progress_tables(attempts: Sequence[Attempt]) -> list[Card]:
    """Return the totals of `attempts` for each day."""
    rows = (
        (
            progress.day.isoformat(),
            (progress.correct_destination_count, progress.attempt_count),
            (progress.agreed_count, progress.graded_count),
            "–" if (seconds := progress.decision_seconds) is None else format_elapsed_time(seconds),
        )
        for progress in compute_daily_progress(attempts)
    )
    titles = (
        tr("Day"),
        tr("Destinations right"),
        tr("Findings right"),
        tr("Median time to decision"),
    )
    return [_build_table(titles, rows)]


def _compute_success_rates(attempts: Sequence[Attempt]) -> tuple[float, float]:
    """Return the fractions of `attempts` with the right destination, and that passed."""
    return (
        fmean(attempt.destination_right for attempt in attempts),
        fmean(attempt.passed is not False for attempt in attempts),
    )


def _compute_totals(attempts: Sequence[Attempt]) -> tuple[_Cell, _Cell, _Cell]:
    correct_destinations = sum(attempt.destination_right for attempt in attempts)
    correct_findings = sum(attempt.findings_right for attempt in attempts)
    graded_findings = sum(attempt.findings_scored for attempt in attempts)
    verdicts = [attempt.passed for attempt in attempts if attempt.passed is not None]
    return (
        (correct_destinations, len(attempts)),
        (correct_findings, graded_findings),
        (sum(verdicts), len(verdicts)) if verdicts else "–",
    )


def _build_table(titles: Sequence[str], rows: Iterable[Sequence[_Cell]]) -> Card:
    grid = QGridLayout()
    grid.setHorizontalSpacing(LARGE_SPACING_PX)
    grid.setVerticalSpacing(SPACING_PX)
    for column, title in enumerate(titles):
        grid.addWidget(Label(title, "overline"), 0, column)
        grid.setColumnStretch(column, 2 if column else 3)
    for row, cells in enumerate(rows, 1):
        for column, cell in enumerate(cells):
            if isinstance(cell, str):
                grid.addWidget(Label(cell), row, column)
                continue
            count, total = cell
            bar, text = FractionBar(8), f"{count} / {total}"
            if total:
                bar.set_range(count / total)
                text += f" · {round(100 * count / total)}\N{NO-BREAK SPACE}%"
            grid.addLayout(
                create_column(None, Label(text, "label"), bar, None, spacing=2), row, column
            )
    return Card(grid, outlined=True)
