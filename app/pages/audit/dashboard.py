"""Builds the audit's charts and tables. A tap on any figure lists its cases."""

from collections.abc import Iterator, Sequence
from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from app.formatting import format_percent
from app.i18n import tr
from app.pages.audit.case_list_dialog import CaseListDialog
from app.pages.audit.chart import EstimateChart
from app.pages.audit.figure_button import FigureButton
from app.pages.audit.measures import (
    CALIBRATION_MEASURE,
    DECISION_SOURCES,
    MEASURES_BY_SOURCE,
    MONTHLY_TRIAGE_MEASURES,
    OVERALL_MEASURES,
    PROCESS_MEASURES,
    Measure,
)
from app.pages.audit.metrics import (
    CHART_MONTH_COUNT,
    AuditStatistics,
    CaseGroup,
    compute_expected_lvo_fraction,
)
from app.pages.audit.periods import format_month, get_month_index
from app.pages.audit.report import (
    describe_update_readiness,
    format_measure_title,
    iter_audit_warnings,
)
from app.session.workspace import Workspace
from app.widgets.labels import Label
from app.widgets.layout import MessageCard, add_items, create_column, create_grid
from app.widgets.notices import CaveatRow, SectionHeader

_COLUMN_COUNT = 3


class AuditDashboard(QWidget):
    """The figures of `statistics`. It is empty until `build_incrementally` has been exhausted."""

    def __init__(self, owner: QWidget, workspace: Workspace, statistics: AuditStatistics) -> None:
        super().__init__(owner)
        self._workspace, self._statistics = workspace, statistics
        current_month = get_month_index(workspace.clock())
        self._last_month = max(
            (month for month in statistics.cases_by_month if month <= current_month),
            default=current_month,
        )
        self._body = create_column()
        self.setLayout(self._body)

    def build_incrementally(self) -> Iterator[None]:
        """Create the widgets, yielding after each figure."""
        statistics = self._statistics
        period = tr(
            "Charts: by month, {first} to {last}, with 95 % intervals. Tap a figure for its cases.",
            first=format_month(self._last_month - CHART_MONTH_COUNT + 1),
            last=format_month(self._last_month),
        )
        method = tr(
            "As things stood at the decision, with 95 % intervals. Sent direct means to the "
            "thrombectomy centre; for the model, LVO at or above its threshold. "
            "Fictional cases left out: {count}.",
            count=statistics.fictional_count,
        )
        add_items(
            self._body,
            CaveatRow(period),
            SectionHeader(tr("Process measures"), "timer"),
        )
        yield from self._add_grid(PROCESS_MEASURES, with_charts=True)
        # The first screen may be visible by now. Filling a hidden widget avoids repeated layouts.
        remainder = QWidget()
        remainder.hide()
        add_items(self._body, remainder)
        self._body = create_column()
        remainder.setLayout(self._body)
        warnings = MessageCard(" ".join(iter_audit_warnings(statistics)))
        add_items(self._body, SectionHeader(tr("Triage against the diagnosis"), "target"), warnings)
        yield from self._add_grid((*MONTHLY_TRIAGE_MEASURES, CALIBRATION_MEASURE), with_charts=True)
        add_items(self._body, CaveatRow(method))
        yield from self._add_source_table()
        add_items(self._body, SectionHeader(tr("Cases"), "folder-open"))
        yield from self._add_grid(OVERALL_MEASURES, with_charts=False)
        is_ready, readiness = describe_update_readiness(statistics.real_cases)
        add_items(
            self._body,
            MessageCard(readiness, "good") if is_ready else CaveatRow(readiness, "brain"),
        )
        remainder.show()

    def _add_empty_grid(self, column_count: int) -> QGridLayout:
        grid = create_grid((), column_count)
        add_items(self._body, grid)
        return grid

    def _add_grid(self, measures: Sequence[Measure], *, with_charts: bool) -> Iterator[None]:
        grid = self._add_empty_grid(_COLUMN_COUNT)
        for index, measure in enumerate(measures):
            details = self._create_chart_widgets(measure) if with_charts else []
            button = self._create_button(measure, *details, heading=format_measure_title(measure))
            grid.addWidget(button, *divmod(index, _COLUMN_COUNT))
            yield

    def _create_chart_widgets(self, measure: Measure) -> list[QWidget]:
        widgets: list[QWidget] = [
            Label(measure.meaning, "caption"),
            EstimateChart(self._compute_groups(measure)),
        ]
        if (expected := self._compute_expected_fraction(measure)) is not None:
            widgets.insert(
                0, Label(tr("expected: {value}", value=format_percent(expected)), "label")
            )
        return widgets

    def _add_source_table(self) -> Iterator[None]:
        grid = self._add_empty_grid(len(DECISION_SOURCES) + 1)
        for row_index, measures in enumerate(MEASURES_BY_SOURCE):
            labels = Label(measures[0].label, "strong"), Label(measures[0].meaning, "small")
            grid.addLayout(create_column(None, *labels, None, spacing=0), row_index, 0)
            for column_index, measure in enumerate(measures, 1):
                # Each cell names its source, because a header row would scroll out of view.
                button = self._create_button(measure, heading=DECISION_SOURCES[measure.source])
                grid.addWidget(button, row_index, column_index)
                yield

    def _create_button(
        self, measure: Measure, *details: QWidget, heading: str = ""
    ) -> FigureButton:
        estimate = self._statistics.compute_estimate(measure)
        show_cases = partial(self._show_cases, measure)
        return FigureButton(
            format_measure_title(measure), estimate, show_cases, *details, heading=heading
        )

    def _compute_groups(self, measure: Measure) -> list[CaseGroup]:
        if measure is CALIBRATION_MEASURE:
            return self._statistics.compute_calibration_groups()
        return self._statistics.compute_monthly_groups(measure, self._last_month)

    def _compute_expected_fraction(self, measure: Measure) -> float | None:
        if measure is not CALIBRATION_MEASURE:
            return None
        return compute_expected_lvo_fraction(self._statistics.cases)

    def _show_cases(self, measure: Measure) -> None:
        statistics, name = self._statistics, tr("Total")
        overall = CaseGroup(
            name,
            name,
            statistics.cases,
            statistics.compute_estimate(measure),
            self._compute_expected_fraction(measure),
        )
        CaseListDialog(
            self, self._workspace, measure, overall, self._compute_groups(measure)
        ).open()
