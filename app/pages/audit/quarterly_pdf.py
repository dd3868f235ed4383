"""Renders a quarter's figures as an A4 report without any patient's row."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import batched, chain

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from app.formatting import format_percent
from app.handover.pdf_document import render_pdf
from app.handover.pdf_layout import CONTENT_RECT, Block, Cell, Section, create_heading, create_row
from app.handover.phrasing import truncate_text
from app.i18n import localise, tr
from app.pages.audit.chart import paint_chart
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
    AuditFilter,
    AuditStatistics,
    CaseGroup,
    compute_statistics,
)
from app.pages.audit.periods import Quarter, format_month, get_month_index
from app.pages.audit.report import format_measure_title, iter_audit_warnings
from app.pages.audit.suppression import (
    MIN_REPORTED_COUNT,
    SuppressedFigures,
    format_reported_estimate,
    suppress_figures,
)
from app.storage.case_summary import CaseSummary
from app.widgets.theme import DAY_THEME

_WIDTH = CONTENT_RECT.width()
_LABEL_WIDTH = 128
_CHART_HEIGHT = 136
_CHARTS_PER_ROW = 3
_FONT_PX = 10
_MONTHLY_MEASURES = (*PROCESS_MEASURES, *MONTHLY_TRIAGE_MEASURES)
_TRIAGE_ROWS = MEASURES_BY_SOURCE[:2]  # The other metrics repeat the cells of these two.


def render_quarterly_pdf(
    cases: Sequence[CaseSummary], quarter: Quarter, unit_name: str, now: datetime
) -> bytes:
    """Return the report on the `cases` of `quarter` as a PDF file, dated `now`."""
    title = tr("Stroke quality report, {quarter}", quarter=quarter.format_name())
    if get_month_index(now) <= quarter.months[-1]:
        title = tr("{title} (incomplete)", title=title)
    source = " · ".join(filter(None, (truncate_text(unit_name, 40), f"{now:%Y-%m-%d}")))
    # Each charted quarter is suppressed as in its own report, so that no report undoes another.
    last_month = quarter.months[-1]
    quarters = map(Quarter.from_month, range(last_month + 1 - CHART_MONTH_COUNT, last_month, 3))
    statistics = {each: compute_statistics(cases, AuditFilter(quarter=each)) for each in quarters}
    history = [suppress_quarter(statistics[each], each) for each in statistics]
    return render_pdf(
        title,
        partial(_iter_sections, statistics[quarter], history, quarter),
        partial(_paint_page_frame, title, source),
    )


def suppress_quarter(statistics: AuditStatistics, quarter: Quarter) -> SuppressedFigures:
    """Return the figures that the report may print of `statistics`, the cases of `quarter`."""
    groups = {
        measure: statistics.compute_monthly_groups(measure, quarter.months[-1])[-3:]
        for measure in _MONTHLY_MEASURES
    }
    groups[CALIBRATION_MEASURE] = statistics.compute_calibration_groups()
    measures = (*PROCESS_MEASURES, *chain.from_iterable(_TRIAGE_ROWS), *OVERALL_MEASURES)
    return suppress_figures(statistics, measures, groups)


def _paint_page_frame(title: str, source: str, painter: QPainter, page_label: str) -> None:
    band = Cell(
        title, 470, 14, bold=True, colour=DAY_THEME.on_fill, background=DAY_THEME.plain_fill
    )
    source_cell = band._replace(
        text=source, width=_WIDTH - band.width, font_size=11, is_right_aligned=True
    )
    header = create_row(painter, band, source_cell, line_colour=None)
    header.paint(QRectF(CONTENT_RECT.left(), 34, _WIDTH, header.height))
    legend = tr(
        "* Hidden: a count below {count}, or a figure that would reveal one. — No cases. "
        "Ranges are 95 % intervals.",
        count=MIN_REPORTED_COUNT,
    )
    footer = create_row(
        painter,
        Cell(legend, 580, 9),
        Cell(page_label, _WIDTH - 580, 9, is_right_aligned=True),
        line_colour=None,
    )
    footer.paint(QRectF(CONTENT_RECT.left(), CONTENT_RECT.bottom() + 6, _WIDTH, footer.height))


def _iter_sections(
    statistics: AuditStatistics,
    history: Sequence[SuppressedFigures],
    quarter: Quarter,
    painter: QPainter,
) -> Iterator[Section]:
    figures = history[-1]
    rows = [
        [
            localise(measure.label),
            figures.texts[measure],
            *(format_reported_estimate(group.estimate) for group in figures.groups[measure]),
        ]
        for measure in PROCESS_MEASURES
    ]
    yield _build_table(
        painter,
        tr("Process measures"),
        [quarter.format_name(), *map(format_month, quarter.months)],
        rows,
    )
    charts = [
        (measure, [group for each in history for group in each.groups[measure]])
        for measure in _MONTHLY_MEASURES
    ]
    charts.append((CALIBRATION_MEASURE, figures.groups[CALIBRATION_MEASURE]))
    heading = tr(
        "By month, {first} to {last}",
        first=charts[0][1][0].name,
        last=format_month(quarter.months[-1]),
    )
    yield Section(
        [create_heading(painter, heading)],
        [
            Block(_CHART_HEIGHT, partial(_paint_chart_row, painter, row))
            for row in batched(charts, _CHARTS_PER_ROW, strict=False)
        ],
    )
    yield from _iter_triage_sections(painter, statistics, figures)


def _iter_triage_sections(
    painter: QPainter, statistics: AuditStatistics, figures: SuppressedFigures
) -> Iterator[Section]:
    rows = [
        [
            f"{localise(measures[0].label)}\n{localise(measures[0].meaning)}",
            *(figures.texts[measure] for measure in measures),
        ]
        for measures in _TRIAGE_ROWS
    ]
    yield _build_table(
        painter,
        tr("Triage against the diagnosis"),
        [*map(localise, DECISION_SOURCES.values())],
        rows,
    )
    rows = [
        [
            group.name,
            "" if group.reference is None else format_percent(group.reference),
            format_reported_estimate(group.estimate),
        ]
        for group in figures.groups[CALIBRATION_MEASURE]
    ]
    yield _build_table(
        painter, localise(CALIBRATION_MEASURE.label), [tr("LVO expected"), tr("LVO observed")], rows
    )
    rows = [[localise(measure.label), figures.texts[measure]] for measure in OVERALL_MEASURES]
    yield _build_table(painter, tr("Cases"), [], rows)
    setups = "; ".join(sorted(filter(None, statistics.included_setup_counts)))
    notes = [
        *iter_audit_warnings(statistics, with_counts=False),
        tr("A case without a milestone is left out of the measures that need it."),
        f"{tr('Model and protocol')}: {truncate_text(setups, 600) or '—'}",
    ]
    yield Section(
        [],
        [create_row(painter, Cell(note, font_size=_FONT_PX), line_colour=None) for note in notes],
    )


def _build_table(
    painter: QPainter, title: str, column_names: Sequence[str], rows: Sequence[Sequence[str]]
) -> Section:
    def build_row(texts: Sequence[str], *, bold: bool = False) -> Block:
        label_width = max(_LABEL_WIDTH, _WIDTH / (len(texts) + 1))
        width = (_WIDTH - label_width) / (len(texts) - 1)
        label = Cell(texts[0], label_width, _FONT_PX, bold=True)
        return create_row(
            painter, label, *(Cell(text, width, _FONT_PX, bold) for text in texts[1:])
        )

    header = [create_heading(painter, title)]
    if column_names:
        header.append(build_row(["", *column_names], bold=True))
    return Section(header, [*map(build_row, rows)])


def _paint_chart_row(
    painter: QPainter, charts: Sequence[tuple[Measure, Sequence[CaseGroup]]], rect: QRectF
) -> None:
    width = rect.width() / _CHARTS_PER_ROW
    for index, (measure, groups) in enumerate(charts):
        area = QRectF(rect.left() + index * width, rect.top() + 4, width, rect.height() - 4)
        for cell in (
            Cell(format_measure_title(measure), width, _FONT_PX, bold=True),
            Cell(localise(measure.meaning), width, 8),
        ):
            label = create_row(painter, cell, line_colour=None)
            label.paint(QRectF(area.left(), area.top(), width, label.height))
            area.setTop(area.top() + label.height - 4)
        paint_chart(painter, area.adjusted(6, 4, -10, 0), groups, DAY_THEME, font_size=8)
