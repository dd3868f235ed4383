"""Renders a 12-lead ECG at 25 mm/s and 10 mm/mV, in four columns with a rhythm strip."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Final

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from app.formatting import format_number, format_unit
from app.i18n import localise, tr
from app.widgets.theme import create_font
from ingest.recording import SampleArray, TwelveLeadEcg
from ingest.schema.signals import ECG_MEASUREMENTS, LEADS

MM_PER_SECOND: Final = 25
MM_PER_MILLIVOLT: Final = 10
PAGE_SIZE_MM: Final = QSizeF(265, 140)
LEFT_MARGIN_MM: Final = 10
BASELINES_MM: Final = (25, 55, 85, 120)
_COLUMN_SECONDS: Final = 2.5
_DURATION_TOLERANCE_SECONDS: Final = 0.5
_FONT_PIXELS: Final = 40
_LABEL_OFFSET_MM: Final = QPointF(1.5, -11)


@dataclass(frozen=True)
class EcgColours:
    """Hex colours of the ECG background, the 1 mm and 5 mm grids, and the trace."""

    background: str
    minor_grid: str
    major_grid: str
    trace: str


DAY_ECG_COLOURS: Final = EcgColours("#ffffff", "#fbe3e3", "#eba5a5", "#000000")
NIGHT_ECG_COLOURS: Final = EcgColours("#120d0e", "#261a1b", "#54302f", "#e8e2dc")


@dataclass(frozen=True)
class _LeadPanel:
    """The time range and page position of one lead's trace."""

    lead: str
    start_seconds: float
    duration_seconds: float
    baseline_mm: float

    @property
    def left_mm(self) -> float:
        return LEFT_MARGIN_MM + self.start_seconds * MM_PER_SECOND

    @property
    def label_position(self) -> QPointF:
        return QPointF(self.left_mm, self.baseline_mm) + _LABEL_OFFSET_MM


_LEAD_PANELS: Final = (
    *(
        _LeadPanel(lead, index // 3 * _COLUMN_SECONDS, _COLUMN_SECONDS, BASELINES_MM[index % 3])
        for index, lead in enumerate(LEADS)
    ),
    _LeadPanel("II", 0, 4 * _COLUMN_SECONDS, BASELINES_MM[3]),
)


def paint_twelve_lead(
    painter: QPainter,
    rect: QRectF,
    twelve_lead: TwelveLeadEcg,
    ecg_colours: EcgColours = DAY_ECG_COLOURS,
) -> None:
    """Paint `twelve_lead`, scaled to fit `rect`.

    The grid and the traces use one scale factor, so the calibration is preserved. A `rect` that
    measures `PAGE_SIZE_MM` on the device gives true size.
    """
    scale = min(rect.width() / PAGE_SIZE_MM.width(), rect.height() / PAGE_SIZE_MM.height())
    if scale <= 0:
        return
    page = QRectF(QPointF(), PAGE_SIZE_MM)
    painter.save()
    painter.translate(rect.center() - page.center() * scale)
    painter.scale(scale, scale)
    painter.setClipRect(page, Qt.ClipOperation.IntersectClip)
    painter.fillRect(page, QColor(ecg_colours.background))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    _paint_grid(painter, ecg_colours)
    # The trace is 0.22 mm wide, or at least one device pixel.
    painter.setPen(QPen(QColor(ecg_colours.trace), max(0.22, 1.1 / scale)))
    painter.drawLines(
        [line for baseline in BASELINES_MM for line in _build_calibration_pulse(baseline)]
    )
    for panel in _LEAD_PANELS:
        _paint_panel(painter, panel, twelve_lead)
    _paint_label(painter, QPointF(LEFT_MARGIN_MM, PAGE_SIZE_MM.height() - 2), "25 mm/s    10 mm/mV")
    painter.restore()


def find_unlabelled_leads(visible_area: QRectF) -> Iterator[tuple[str, QPointF]]:
    """Yield the name and label position of each lead with a visible trace but a hidden label.

    `visible_area` and the positions are in page millimetres.
    """
    for panel in _LEAD_PANELS:
        trace = QRectF(
            panel.left_mm, panel.baseline_mm - 2, panel.duration_seconds * MM_PER_SECOND - 4, 4
        )
        if visible_area.intersects(trace) and not visible_area.contains(
            panel.label_position - QPointF(0, 2)
        ):
            yield panel.lead, panel.label_position


def format_ecg_measurements(twelve_lead: TwelveLeadEcg) -> str:
    """Return the monitor's measurements on one line, such as `PR 160 ms · QRS 92 ms`."""
    parts = []
    for name, field in ECG_MEASUREMENTS.items():
        if (value := twelve_lead.measurements.get(name)) is not None:
            unit = "°" if field.unit == "deg" else f" {format_unit(field.unit)}"
            parts.append(
                f"{localise(field.label)} {format_number(value)}{unit}".replace(" ", "\xa0")
            )
    return " · ".join(parts)


def _paint_grid(painter: QPainter, ecg_colours: EcgColours) -> None:
    width, height = round(PAGE_SIZE_MM.width()), round(PAGE_SIZE_MM.height())
    for step, colour, thickness in (
        (1, ecg_colours.minor_grid, 0.12),
        (5, ecg_colours.major_grid, 0.2),
    ):
        painter.setPen(QPen(QColor(colour), thickness))
        painter.drawLines([QLineF(x, 0, x, height) for x in range(0, width + 1, step)])
        painter.drawLines([QLineF(0, y, width, y) for y in range(0, height + 1, step)])


def _build_calibration_pulse(baseline_mm: float) -> list[QLineF]:
    """Return the segments of a 1 mV, 200 ms calibration pulse."""
    top = baseline_mm - MM_PER_MILLIVOLT
    corners = [
        (1, baseline_mm),
        (3, baseline_mm),
        (3, top),
        (8, top),
        (8, baseline_mm),
        (9, baseline_mm),
    ]
    return [QLineF(*start, *end) for start, end in pairwise(corners)]


def _paint_panel(painter: QPainter, panel: _LeadPanel, ecg: TwelveLeadEcg) -> None:
    lead = ecg.leads.get(panel.lead, np.empty(0, np.float32))
    # A lead may end before its column does, as in a 2.5 s or 5 s report. It then shows its last
    # complete column.
    column_count = int((len(lead) / ecg.rate + _DURATION_TOLERANCE_SECONDS) / _COLUMN_SECONDS)
    last_start_seconds = max(column_count - 1, 0) * _COLUMN_SECONDS
    start_index = round(min(panel.start_seconds, last_start_seconds) * ecg.rate)
    samples = lead[start_index : start_index + round(panel.duration_seconds * ecg.rate)]
    is_recorded = bool(np.isfinite(samples).any())
    label = panel.lead if is_recorded else tr("{lead}: not recorded", lead=panel.lead)
    _paint_label(painter, panel.label_position, label)
    if panel.start_seconds:
        ticks = (panel.baseline_mm - 5, panel.baseline_mm + 2)
        painter.drawLines([QLineF(panel.left_mm, y, panel.left_mm, y + 3) for y in ticks])
    if is_recorded:
        painter.drawLines(list(_build_trace_segments(samples, ecg.rate, panel)))


def _build_trace_segments(samples: SampleArray, rate: float, panel: _LeadPanel) -> Iterator[QLineF]:
    """Return the trace as segments, which Qt draws much faster than one wide path.

    Segments next to a non-finite sample are omitted.
    """
    is_finite = np.isfinite(samples)
    millivolts = np.clip(samples.astype(float) - np.median(samples[is_finite]), -20, 20)
    x = panel.left_mm + np.arange(len(samples)) * MM_PER_SECOND / rate
    y = panel.baseline_mm - millivolts * MM_PER_MILLIVOLT
    lines = np.column_stack([x[:-1], y[:-1], x[1:], y[1:]])[is_finite[:-1] & is_finite[1:]]
    return (QLineF(*line) for line in lines.tolist())


def _paint_label(painter: QPainter, position: QPointF, text: str) -> None:
    """Paint `text` 4 mm high. Font sizes are whole pixels, so a large font is scaled down."""
    painter.save()
    painter.translate(position)
    painter.scale(4 / _FONT_PIXELS, 4 / _FONT_PIXELS)
    painter.setFont(create_font(_FONT_PIXELS, bold=True))
    painter.drawText(QPointF(), text)
    painter.restore()
