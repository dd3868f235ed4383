"""The plot of P(LVO) over time, which is also the seek bar."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QPolygonF
from PySide6.QtWidgets import QWidget

from app.formatting import format_destination_kind
from app.i18n import tr
from app.pages.replay.probability_curve import ProbabilityCurve
from app.pages.replay.timeline_markers import MarkerKind, TimelineMarker, merge_alert_markers
from app.result.destination_card import DESTINATION_TONES
from app.widgets.fonts import CAPTION_FONT_PX, create_font
from app.widgets.icons import TONE_ICONS, draw_icon
from app.widgets.theme import CORNER_RADIUS_PX, Tone, get_theme

_LEFT_MARGIN_PX = 54
_RIGHT_MARGIN_PX = 16
_LEGEND_BASELINE_PX = 16
_MARKER_TOP_PX = 22
_TOP_MARGIN_PX = 46
_BAND_HEIGHT_PX = 20
_HEIGHT_PX = 128
_MARKER_PX = 18
_MARKER_STYLES: dict[MarkerKind, tuple[str, Tone]] = {
    "examination": ("stethoscope", "accent"),
    "treatment": ("syringe", "good"),
    "milestone": ("flag", "plain"),
    "critical": (TONE_ICONS["danger"], "danger"),
    "warning": (TONE_ICONS["warning"], "warning"),
    "info": (TONE_ICONS["accent"], "accent"),
}
_CENTRED = Qt.AlignmentFlag.AlignCenter


class TimelinePlot(QWidget):
    """Plots the episode's markers, the curves and a band with the recommended destination."""

    dragged = Signal(float)  # The position under the pointer, in seconds.
    released = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.length = 1.0
        self.position = 0.0
        self.curve: ProbabilityCurve | None = None
        self.recorded_curve = ProbabilityCurve()
        self.markers: list[TimelineMarker] = []
        self._episode_markers: Sequence[TimelineMarker] = ()
        self._is_what_if = False
        self._pixmap: QPixmap | None = None
        self.setFixedHeight(_HEIGHT_PX)
        self.setMinimumWidth(240)
        self.setAccessibleName(tr("Timeline"))

    def reset_plot(
        self, length: float, recorded_curve: ProbabilityCurve, markers: Sequence[TimelineMarker]
    ) -> None:
        """Show `recorded_curve` and `markers` over `length` seconds; clear the computed curve."""
        self.length, self.recorded_curve = length, recorded_curve
        self._episode_markers = markers
        self.show_curve(None)

    def show_curve(self, curve: ProbabilityCurve | None, *, is_what_if: bool = False) -> None:
        """Show the computed `curve`, or a progress text if it is None."""
        self.curve, self._is_what_if, self._pixmap = curve, is_what_if, None
        self.markers = merge_alert_markers(self._episode_markers, curve)
        self.update()

    def show_position(self, position: float) -> None:
        """Move the cursor to `position` seconds."""
        self.position = position
        self.update()

    def position_to_x(self, position: float) -> float:
        """Return the x coordinate, in pixels, of `position` seconds."""
        return _LEFT_MARGIN_PX + position / self.length * (
            self.width() - _LEFT_MARGIN_PX - _RIGHT_MARGIN_PX
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        fraction = (event.position().x() - _LEFT_MARGIN_PX) / (
            self.width() - _LEFT_MARGIN_PX - _RIGHT_MARGIN_PX
        )
        self.dragged.emit(min(max(fraction, 0), 1) * self.length)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.released.emit()

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.PaletteChange):
            self._pixmap = None
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._pixmap is None:
            self._pixmap = self._render_plot()
        theme, x = get_theme(), self.position_to_x(self.position)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._pixmap)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(theme.text), 2))
            painter.drawLine(QPointF(x, _TOP_MARGIN_PX - 2), QPointF(x, self.height() - 4))
            painter.setBrush(QColor(theme.surface))
            painter.drawEllipse(QPointF(x, self.height() - 4 - _BAND_HEIGHT_PX / 2), 9, 9)

    def _convert_probability_to_y(self, probability: float) -> float:
        return _TOP_MARGIN_PX + (1 - probability) * (
            self.height() - _TOP_MARGIN_PX - _BAND_HEIGHT_PX - 10
        )

    def _render_plot(self) -> QPixmap:
        """Render everything but the cursor, so that repainting is independent of curve size."""
        pixmap, theme = QPixmap(self.size() * self.devicePixelRatioF()), get_theme()
        pixmap.setDevicePixelRatio(self.devicePixelRatioF())
        pixmap.fill(QColor(theme.background))
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(create_font(CAPTION_FONT_PX))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.surface))
            painter.drawRoundedRect(QRectF(self.rect()), CORNER_RADIUS_PX, CORNER_RADIUS_PX)
            self._draw_axes(painter)
            colour = theme.warning if self._is_what_if else theme.accent
            self._draw_curve(painter, self.curve or ProbabilityCurve(), QPen(QColor(colour), 3))
            self._draw_curve(
                painter, self.recorded_curve, QPen(QColor(theme.text), 1, Qt.PenStyle.DashLine)
            )
            self._draw_destination_band(painter, self.curve or ProbabilityCurve())
            self._draw_markers(painter)
        return pixmap

    def _draw_markers(self, painter: QPainter) -> None:
        """Draw each marker's icon, shifted clear of its neighbours, with a line to its position."""
        theme, right = get_theme(), self.width() - _MARKER_PX / 2 - 2
        step = min(_MARKER_PX, (right - _MARKER_PX) / max(len(self.markers), 1))
        centre, bottom = 0.0, _MARKER_TOP_PX + _MARKER_PX
        for index, marker in enumerate(self.markers):
            x = self.position_to_x(marker.position)
            centre = min(max(x, centre + step), right - step * (len(self.markers) - 1 - index))
            icon, tone = _MARKER_STYLES[marker.kind]
            area = QRectF(centre - _MARKER_PX / 2, _MARKER_TOP_PX, _MARKER_PX, _MARKER_PX)
            draw_icon(painter, icon, area.adjusted(1, 1, -1, -1), theme.get_foreground(tone))
            painter.setPen(QPen(QColor(theme.border), 1))
            painter.drawLine(QPointF(centre, bottom), QPointF(x, _TOP_MARGIN_PX))

    def _draw_axes(self, painter: QPainter) -> None:
        for fraction in (0, 0.5, 1):
            y = self._convert_probability_to_y(fraction)
            painter.setPen(QPen(QColor(get_theme().divider), 1))
            painter.drawLine(
                QPointF(_LEFT_MARGIN_PX, y), QPointF(self.position_to_x(self.length), y)
            )
            painter.setPen(QColor(get_theme().muted))
            painter.drawText(
                QRectF(0, y - 9, _LEFT_MARGIN_PX - 2, 18), _CENTRED, f"{100 * fraction:.0f} %"
            )
        painter.drawText(QPointF(_LEFT_MARGIN_PX, _LEGEND_BASELINE_PX), self._format_legend())

    def _format_legend(self) -> str:
        if self.curve is None:
            return tr("Working…")
        if all(
            point.lvo_probability is None
            for point in (*self.curve.points, *self.recorded_curve.points)
        ):
            return tr("No probability of LVO at any moment")
        legend = tr("P(LVO), what if") if self._is_what_if else tr("P(LVO), today's model")
        return f"{legend}  ·  {tr('dashed: shown then')}" if self.recorded_curve.points else legend

    def _draw_curve(self, painter: QPainter, curve: ProbabilityCurve, pen: QPen) -> None:
        painter.setPen(pen)
        for polyline in self._iter_polylines(curve):
            painter.drawPolyline(polyline)

    def _iter_polylines(self, curve: ProbabilityCurve) -> Iterator[QPolygonF]:
        """Yield one step polyline for each run of points that have a probability.

        Linear interpolation would show the effect of a finding before it was entered.
        """
        ends = [*(point.position for point in curve.points[1:]), self.length]
        spans = zip(curve.points, ends, strict=False)
        for is_gap, run in groupby(spans, lambda span: span[0].lvo_probability is None):
            if not is_gap:
                corners = (
                    (x, point.lvo_probability or 0)
                    for point, end in run
                    for x in (point.position, end)
                )
                yield QPolygonF(
                    [
                        QPointF(self.position_to_x(x), self._convert_probability_to_y(y))
                        for x, y in corners
                    ]
                )

    def _draw_destination_band(self, painter: QPainter, curve: ProbabilityCurve) -> None:
        starts = [*curve.points[:1], *curve.destination_changes]
        ends = [*(point.position for point in starts[1:]), self.length]
        top, theme = self.height() - _BAND_HEIGHT_PX - 4, get_theme()
        for point, end in zip(starts, ends, strict=False):
            left = self.position_to_x(point.position)
            tone = DESTINATION_TONES[point.destination_kind]
            text = format_destination_kind(point.destination_kind)
            band = QRectF(left, top, self.position_to_x(end) - left, _BAND_HEIGHT_PX)
            is_filled = point.destination_kind != "undecided"
            fill = theme.get_background(tone, filled=True) if is_filled else QColor(theme.chip)
            painter.fillRect(band, fill)
            painter.setPen(theme.get_foreground(tone, filled=is_filled))
            if painter.fontMetrics().horizontalAdvance(text) + 12 < band.width():
                painter.drawText(band, _CENTRED, text)
            if point is not starts[0]:
                painter.setPen(QColor(theme.surface))
                painter.setBrush(QColor(theme.text))
                vertices = (
                    (left, top - 6),
                    (left + 5, top),
                    (left, top + _BAND_HEIGHT_PX),
                    (left - 5, top),
                )
                painter.drawPolygon(QPolygonF([QPointF(*vertex) for vertex in vertices]))
