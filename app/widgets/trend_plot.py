"""Plots vital signs, examinations and treatments on one time axis, on screen or in a PDF."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPixmap, QPolygonF
from PySide6.QtWidgets import QWidget

from app.formatting import format_unit
from app.i18n import localise, tr
from app.widgets.fonts import CAPTION_FONT_PX, create_font, measure_text
from app.widgets.layout import draw_box
from app.widgets.theme import DAY_THEME, Theme, get_theme
from ingest.cases.pressure import get_latest_pressure
from ingest.core.message import Message
from ingest.core.times import to_wall_clock
from ingest.features import Observation
from ingest.recording import TimeArray, TimeSeries, to_timedelta
from ingest.schema.signals import VITALS
from models.triage.vital_limits import VITAL_LIMITS

TREATMENT_LABELS = {
    "glucose_given_at": Message("Glucose given"),
    "antihypertensive_at": Message("Antihypertensive"),
    "anticonvulsant_at": Message("Anticonvulsant"),
}


class _Subplot(NamedTuple):
    """`low` and `high` are the smallest value range, so that noise does not look like a trend."""

    title: str
    signals: tuple[str, ...]
    low: int
    high: int
    height_weight: float = 1


_SUBPLOTS = (
    _Subplot(Message("Pressure"), ("sbp", "dbp"), 60, 240, 1.5),
    _Subplot(Message("Heart rate"), ("heart_rate",), 40, 160),
    _Subplot(Message("SpO2"), ("spo2",), 90, 100),
)
_VALUE_STEPS = (5, 10, 20, 40, 60, 80, 120, 200)
_MINUTE = np.timedelta64(60_000, "ms")
_MIN_SPAN_MINUTES = 10
_MAX_SPAN_MINUTES = 180
_MAX_POINT_COUNT = 400
_MAX_DOT_COUNT = 40
_SUBPLOT_HEIGHT_PX = 92
_LEFT_MARGIN_PX = 36
_RIGHT_MARGIN_PX = 20
_TIME_AXIS_HEIGHT_PX = 24
_TITLE_HEIGHT_PX = 28
_MIN_GRID_SPACING_PX = 19
_LANE_HEIGHT_PX = 22
_MAX_LANE_COUNT = 3
_RIGHT_ALIGNED = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class TrendMarker(NamedTuple):
    """An examination or a treatment at the wall-clock `time`. `label` is already translated."""

    time: np.datetime64
    label: str
    is_treatment: bool = False


def list_trend_markers(observation: Observation) -> list[TrendMarker]:
    """Return a marker for each started examination and each dose of `observation`, by time."""
    markers = [
        TrendMarker(to_wall_clock(record.assessed_at), tr("Exam {number}", number=record.number))
        for record in observation.examinations
        if record.answers
    ]
    markers += (
        TrendMarker(
            to_wall_clock(dose.time), localise(TREATMENT_LABELS[dose.name]), is_treatment=True
        )
        for dose in observation.treatments
    )
    return sorted(markers)


@dataclass(frozen=True)
class _TrendAxes:
    """Maps times and values to pixel coordinates in `area`."""

    area: QRectF
    start: np.datetime64
    end: np.datetime64
    low: float = 0
    high: float = 1

    def to_x(self, time: np.datetime64 | TimeArray) -> Any:
        fraction = (time - self.start) / (self.end - self.start)
        return self.area.left() + fraction * self.area.width()

    def to_y(self, value: float | NDArray[np.float64]) -> Any:
        return self.area.bottom() - (value - self.low) / (self.high - self.low) * self.area.height()


def paint_trend(
    painter: QPainter,
    rect: QRectF,
    readings: Mapping[str, TimeSeries],
    theme: Theme = DAY_THEME,
    markers: Sequence[TrendMarker] = (),
) -> None:
    """Paint the last three hours of pressure, heart rate and SpO2 into `rect`, with `markers`.

    `readings` maps signal names to series. One unit of `painter` should be about one pixel.
    Abnormal ranges are shaded, and abnormal readings are triangles.
    """
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setFont(create_font(CAPTION_FONT_PX))
    if subplots := _group_recent_series(readings):
        _paint_subplots(painter, rect, subplots, markers, theme)
    else:
        painter.setPen(QColor(theme.muted))
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, tr("No readings yet"))
    painter.restore()


def _group_recent_series(
    readings: Mapping[str, TimeSeries],
) -> dict[_Subplot, dict[str, TimeSeries]]:
    """Return each subplot's non-empty series by signal, limited to `_MAX_SPAN_MINUTES`."""
    available = {
        name: readings[name] for plot in _SUBPLOTS for name in plot.signals if readings.get(name)
    }
    if not available:
        return {}
    start = max(series.times[-1] for series in available.values()) - _MAX_SPAN_MINUTES * _MINUTE
    recent = {name: series.slice_since(start) for name, series in available.items()}
    subplots = {
        plot: {name: recent[name] for name in plot.signals if recent.get(name)}
        for plot in _SUBPLOTS
    }
    return {plot: lines for plot, lines in subplots.items() if lines}


def _paint_subplots(
    painter: QPainter,
    rect: QRectF,
    subplots: dict[_Subplot, dict[str, TimeSeries]],
    markers: Sequence[TrendMarker],
    theme: Theme,
) -> None:
    all_series = [series for lines in subplots.values() for series in lines.values()]
    last_time = max(series.times[-1] for series in all_series)
    markers = [
        item for item in markers if abs(item.time - last_time) / _MINUTE <= _MAX_SPAN_MINUTES
    ]
    times = [last_time, *(series.times[0] for series in all_series), *(m.time for m in markers)]
    end = max(times)
    start = min(end - _MIN_SPAN_MINUTES * _MINUTE, *times)
    area = rect.adjusted(_LEFT_MARGIN_PX, 0, -_RIGHT_MARGIN_PX, -_TIME_AXIS_HEIGHT_PX)
    time_axes = _TrendAxes(area, start, end)
    boxes = _lay_out_markers(time_axes, markers)
    top = max((box.bottom() for box in boxes), default=area.top())
    unit_height = (area.bottom() - top) / sum(subplot.height_weight for subplot in subplots)
    for subplot, lines in subplots.items():
        height = unit_height * subplot.height_weight
        plot_area = QRectF(area.left(), top, area.width(), height)
        plot_area.adjust(0, _TITLE_HEIGHT_PX, 0, 0)
        ticks = _compute_value_ticks(subplot, lines, plot_area.height())
        axes = _TrendAxes(plot_area, start, end, ticks[0], ticks[-1])
        _paint_abnormal_ranges(painter, axes, subplot, theme)
        _paint_grid(painter, axes, ticks, theme)
        _paint_marker_lines(painter, axes, markers, theme)
        _paint_title(painter, axes, subplot, lines, theme)
        for signal, series in lines.items():
            _paint_line(painter, axes, signal, series, theme)
        top += height
    _paint_marker_labels(painter, time_axes, markers, boxes, theme)
    _paint_time_axis(painter, time_axes, theme)


def _compute_value_ticks(subplot: _Subplot, lines: dict[str, TimeSeries], height: float) -> range:
    """Return round values that span `lines`, as many as fit in `height` px."""
    low = min(subplot.low, *(series.values.min() for series in lines.values()))
    high = max(subplot.high, *(series.values.max() for series in lines.values()))
    for step in _VALUE_STEPS:
        ticks = range(math.floor(low / step) * step, math.ceil(high / step) * step + 1, step)
        if len(ticks) - 1 <= max(2, height / _MIN_GRID_SPACING_PX):
            break
    return ticks


def _paint_abnormal_ranges(
    painter: QPainter, axes: _TrendAxes, subplot: _Subplot, theme: Theme
) -> None:
    limits, area = VITAL_LIMITS[subplot.signals[0]], axes.area
    ranges = [(limits.high, axes.high)]
    if len(subplot.signals) == 1:  # A normal diastolic lies in the low systolic range.
        ranges.append((axes.low, limits.low))
    for low, high in ranges:
        if low < high:
            top, bottom = axes.to_y(high), axes.to_y(low)
            band = QRectF(area.left(), top, area.width(), bottom - top)
            painter.fillRect(band, QColor(theme.danger_tint))


def _paint_grid(painter: QPainter, axes: _TrendAxes, ticks: range, theme: Theme) -> None:
    area = axes.area
    for value in ticks:
        y = axes.to_y(value)
        painter.setPen(QPen(QColor(theme.border if value == ticks[0] else theme.divider), 1))
        painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
        painter.setPen(QColor(theme.muted))
        box = QRectF(area.left() - _LEFT_MARGIN_PX, y - 9, _LEFT_MARGIN_PX - 8, 18)
        painter.drawText(box, _RIGHT_ALIGNED, str(value))
    painter.setPen(QPen(QColor(theme.border), 1))
    painter.drawLine(area.topLeft(), area.bottomLeft())


def _paint_title(
    painter: QPainter,
    axes: _TrendAxes,
    subplot: _Subplot,
    lines: dict[str, TimeSeries],
    theme: Theme,
) -> None:
    signal, series = next(iter(lines.items()))
    pressure = get_latest_pressure(lines)
    latest_text = pressure.text if pressure else f"{series.values[-1]:.0f}"
    title = VITALS[signal].label if signal == "dbp" else subplot.title
    box = QRectF(axes.area.left(), axes.area.top() - 21, axes.area.width(), 18)
    low, high = VITAL_LIMITS[signal]
    limits = []
    if math.isfinite(low):
        limits.append(f"<{low:g}")
    if math.isfinite(high):
        limits.append(f"≥{high:g}")
    if signal == "sbp":
        limits[-1] += f"/{VITAL_LIMITS['dbp'].high:g}"
    painter.setPen(QColor(theme.muted))
    painter.drawText(box, _RIGHT_ALIGNED, "▲ " + tr("abnormal: {limits}", limits=", ".join(limits)))
    painter.setPen(QColor(theme.text))
    painter.setFont(create_font(CAPTION_FONT_PX, bold=True))
    text = f"{localise(title)}  {latest_text} {format_unit(VITALS[signal].unit)}"
    painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, text)
    painter.setFont(create_font(CAPTION_FONT_PX))


def _paint_line(
    painter: QPainter, axes: _TrendAxes, signal: str, series: TimeSeries, theme: Theme
) -> None:
    indices = _select_extreme_indices(series) if len(series) > _MAX_POINT_COUNT else slice(None)
    values = series.values[indices]
    xs, ys = axes.to_x(series.times[indices]), axes.to_y(values)
    points = [*map(QPointF, xs.tolist(), ys.tolist(), strict=True)]
    is_sparse = len(points) <= _MAX_DOT_COUNT
    painter.setPen(QPen(QColor(theme.accent), 2 if is_sparse else 1))
    painter.drawPolyline(QPolygonF(points))
    painter.setPen(Qt.PenStyle.NoPen)
    is_abnormal = VITAL_LIMITS[signal].is_abnormal(values)
    extremes = {int(values.argmin()), int(values.argmax())}
    dense_indices = [*(index for index in extremes if is_abnormal[index]), len(points) - 1]
    for index in range(len(points)) if is_sparse else dense_indices:
        point = points[index]
        painter.setBrush(QColor(theme.danger if is_abnormal[index] else theme.accent))
        if is_abnormal[index]:
            corners = (QPointF(0, -7), QPointF(6.5, 5), QPointF(-6.5, 5))
            painter.drawPolygon(QPolygonF([point + corner for corner in corners]))
        else:
            painter.drawEllipse(point, 3.5, 3.5)


def _select_extreme_indices(series: TimeSeries) -> NDArray[np.intp]:
    """Return the indices of the endpoints and of each bin's extrema, which preserves spikes."""
    count, bin_size = len(series), math.ceil(2 * len(series) / _MAX_POINT_COUNT)
    bins = np.pad(series.values, (0, -count % bin_size), "edge").reshape(-1, bin_size)
    bin_starts = np.arange(0, count, bin_size)
    extremes = bin_starts + bins.argmin(axis=1), bin_starts + bins.argmax(axis=1)
    return np.unique(np.concatenate(([0, count - 1], *extremes)))


def _lay_out_markers(axes: _TrendAxes, markers: Sequence[TrendMarker]) -> list[QRectF]:
    """Return each marker's label box, in the first lane where it overlaps no earlier label."""
    area, boxes = axes.area, []
    lane_ends = [-math.inf] * _MAX_LANE_COUNT
    for marker in markers:
        width = measure_text(marker.label, CAPTION_FONT_PX, False)[0] + 12
        left = max(area.left() - _LEFT_MARGIN_PX, axes.to_x(marker.time) - width / 2)
        left = min(left, area.right() + _RIGHT_MARGIN_PX - width)
        free_lanes = (lane for lane, end in enumerate(lane_ends) if end < left)
        lane = next(free_lanes, lane_ends.index(min(lane_ends)))
        lane_ends[lane] = left + width
        boxes.append(QRectF(left, area.top() + lane * _LANE_HEIGHT_PX, width, _LANE_HEIGHT_PX - 2))
    return boxes


def _create_marker_pen(marker: TrendMarker, theme: Theme) -> QPen:
    if marker.is_treatment:
        return QPen(QColor(theme.good), 1.5, Qt.PenStyle.DashLine)
    return QPen(QColor(theme.muted), 1.2, Qt.PenStyle.DotLine)


def _paint_marker_lines(
    painter: QPainter, axes: _TrendAxes, markers: Sequence[TrendMarker], theme: Theme
) -> None:
    for marker in markers:
        x = axes.to_x(marker.time)
        painter.setPen(_create_marker_pen(marker, theme))
        painter.drawLine(QPointF(x, axes.area.top()), QPointF(x, axes.area.bottom()))


def _paint_marker_labels(
    painter: QPainter,
    axes: _TrendAxes,
    markers: Sequence[TrendMarker],
    boxes: list[QRectF],
    theme: Theme,
) -> None:
    bottom = max((box.bottom() for box in boxes), default=0) + 6
    for marker, box in zip(markers, boxes, strict=True):
        x = axes.to_x(marker.time)
        painter.setPen(_create_marker_pen(marker, theme))
        painter.drawLine(QPointF(x, box.bottom()), QPointF(x, bottom))
    for marker, box in zip(markers, boxes, strict=True):
        foreground = theme.good if marker.is_treatment else theme.text
        draw_box(painter, box, theme.good_tint if marker.is_treatment else theme.chip, radius=6)
        painter.setPen(QColor(foreground))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, marker.label)


def _paint_time_axis(painter: QPainter, axes: _TrendAxes, theme: Theme) -> None:
    span, bottom = (axes.end - axes.start) / _MINUTE, axes.area.bottom()
    step = next(step for step in (2, 5, 10, 15, 30, 60) if span / step <= 6)
    painter.setPen(QColor(theme.muted))
    first_tick_minutes = int(np.ceil((axes.start - np.datetime64(0, "ms")) / _MINUTE / step)) * step
    for tick in np.arange(
        np.datetime64(first_tick_minutes, "m"), axes.end + to_timedelta(0.001), step * _MINUTE
    ):
        x = axes.to_x(tick)
        painter.drawLine(QPointF(x, bottom), QPointF(x, bottom + 4))
        box = QRectF(x - 24, bottom + 5, 48, _TIME_AXIS_HEIGHT_PX - 6)
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, f"{tick.item():%H:%M}")


class TrendPlot(QWidget):
    """A widget that displays `paint_trend` in the active theme."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(tr("Trend of the vital signs"))
        self.readings: Mapping[str, TimeSeries] = {}
        self.markers: Sequence[TrendMarker] = ()
        self._pixmap = QPixmap()
        self._pixmap_key: object = None
        self._update_height()

    def set_readings(
        self, readings: Mapping[str, TimeSeries], markers: Sequence[TrendMarker] = ()
    ) -> None:
        """Plot `readings` (series by signal name) with `markers`, and resize to fit them."""
        if (readings, markers) != (self.readings, self.markers):
            self.readings, self.markers, self._pixmap_key = readings, markers, None
            self._update_height()
            self.update()

    def _update_height(self) -> None:
        weight = sum(
            plot.height_weight for plot in _SUBPLOTS if any(map(self.readings.get, plot.signals))
        )
        margin = _TIME_AXIS_HEIGHT_PX + 2 * _LANE_HEIGHT_PX
        self.setFixedHeight(margin + round(_SUBPLOT_HEIGHT_PX * weight))

    def paintEvent(self, event: QPaintEvent) -> None:
        # Scrolling, a dialog and a tab switch all repaint the same plot.
        theme, ratio = get_theme(), self.devicePixelRatioF()
        key = theme, ratio, self.size()
        if key != self._pixmap_key:
            self._pixmap_key, self._pixmap = key, QPixmap(self.size() * ratio)
            self._pixmap.setDevicePixelRatio(ratio)
            self._pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(self._pixmap) as painter:
                paint_trend(painter, QRectF(self.rect()), self.readings, theme, self.markers)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._pixmap)
