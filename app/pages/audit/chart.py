"""The chart of estimates and their intervals, for the page and the quarterly report."""

import math
from collections.abc import Sequence
from itertools import pairwise

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from app.pages.audit.metrics import CaseGroup
from app.pages.audit.report import format_estimate
from app.widgets.fonts import CAPTION_FONT_PX, create_font
from app.widgets.theme import Theme, get_theme

_MINUTE_STEP = 20  # Twice the step of the middle tick.


def paint_chart(
    painter: QPainter,
    rect: QRectF,
    groups: Sequence[CaseGroup],
    theme: Theme,
    font_size: int = CAPTION_FONT_PX,
) -> None:
    """Paint a point and an error bar for each of `groups` in `rect`. `font_size` is in px.

    A group with cases but no value is shaded. References are joined by a dashed line.
    """
    is_duration = groups[0].estimate.event_count is None
    highest = max(group.estimate.high or group.estimate.value or 0 for group in groups)
    maximum = _MINUTE_STEP * max(1, math.ceil(highest / _MINUTE_STEP)) if is_duration else 1
    ticks = {
        value: f"{value:.0f} min" if is_duration else f"{100 * value:.0f} %"
        for value in (0, maximum / 2, maximum)
    }
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setFont(create_font(font_size))
    measure_width = painter.fontMetrics().horizontalAdvance
    plot = rect.adjusted(measure_width(ticks[maximum]) + 6, font_size * 0.7, 0, -font_size - 8)
    step = plot.width() / len(groups)

    def locate_point(index: float, value: float) -> QPointF:
        return QPointF(
            plot.left() + (index + 0.5) * step, plot.bottom() - plot.height() * value / maximum
        )

    painter.setPen(QColor(theme.muted))
    for index, group in enumerate(groups):
        if group.estimate.total and group.estimate.value is None:
            band = QRectF(locate_point(index - 0.5, maximum), locate_point(index + 0.5, 0))
            painter.fillRect(band.toAlignedRect(), QColor(theme.background))
            painter.drawText(band, Qt.AlignmentFlag.AlignHCenter, "*")
    for value, text in ticks.items():
        start = locate_point(-0.5, value)
        painter.setPen(QColor(theme.divider))
        painter.drawLine(start, locate_point(len(groups) - 0.5, value))
        painter.setPen(QColor(theme.muted))
        painter.drawText(start + QPointF(-measure_width(text) - 6, font_size * 0.35), text)
    label_stride = math.ceil((max(measure_width(group.axis_label) for group in groups) + 3) / step)
    for index in range(len(groups) - 1, -1, -label_stride):
        label = groups[index].axis_label
        painter.drawText(
            locate_point(index, 0) + QPointF(-measure_width(label) / 2, font_size + 5), label
        )
    references = [
        locate_point(index, group.reference)
        for index, group in enumerate(groups)
        if group.reference is not None
    ]
    painter.setPen(QPen(QColor(theme.text), 1.2, Qt.PenStyle.DashLine))
    if len(references) == 1:
        references = [references[0] + QPointF(offset, 0) for offset in (-step / 2, step / 2)]
    for start, end in pairwise(references):
        painter.drawLine(QLineF(start, end))
    painter.setPen(QPen(QColor(theme.accent), 1.5))
    painter.setBrush(QColor(theme.accent))
    for index, group in enumerate(groups):
        estimate = group.estimate
        if estimate.low is not None and estimate.high is not None:
            painter.drawLine(locate_point(index, estimate.low), locate_point(index, estimate.high))
        if estimate.value is not None:
            painter.drawEllipse(locate_point(index, estimate.value), 2.5, 2.5)
    painter.restore()


class EstimateChart(QWidget):
    """The chart of `groups`, `height` px tall. Its accessible name lists the values."""

    def __init__(self, groups: Sequence[CaseGroup], height: int = 96) -> None:
        super().__init__()
        self.groups = groups
        self.setFixedHeight(height)
        self.setAccessibleName(
            "; ".join(f"{group.name}: {format_estimate(group.estimate)}" for group in groups)
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_chart(painter, QRectF(self.rect()), self.groups, get_theme())
