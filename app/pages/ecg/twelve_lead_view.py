"""A 12-lead ECG view with pinch zoom and drag panning."""

from typing import Final

from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QEventPoint,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QTouchEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QWidget

from app.widgets.ecg_painter import (
    DAY_ECG_COLOURS,
    NIGHT_ECG_COLOURS,
    PAGE_SIZE_MM,
    find_unlabelled_leads,
    paint_twelve_lead,
)
from app.widgets.theme import NIGHT_THEME, create_font, get_theme
from ingest.recording import TwelveLeadEcg

MAX_ZOOM: Final = 4.0


class TwelveLeadView(QWidget):
    """Shows one 12-lead ECG. `zoom` ranges from 1, where the whole paper fits, to `MAX_ZOOM`."""

    zoomed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.zoom = 1.0
        self._centre = QPointF(0.5, 0.5)  # The view's centre, in fractions of the paper size.
        self._ecg: TwelveLeadEcg | None = None
        self._drag_origin = QPointF()
        self._is_pinching = False
        self._pixmap = QPixmap()
        self._pixmap_key: tuple[object, ...] = ()
        self.setAttribute(Qt.WidgetAttribute.WA_AcceptTouchEvents)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_ecg(self, ecg: TwelveLeadEcg | None) -> None:
        """Show `ecg`, or nothing if None. The zoom is reset unless `taken_at` is unchanged."""
        if not (ecg and self._ecg and ecg.taken_at == self._ecg.taken_at):
            self._pixmap, self._pixmap_key = QPixmap(), ()
            self.reset_zoom()
        self._ecg = ecg
        self.update()

    def reset_zoom(self) -> None:
        """Fit the whole paper in the view."""
        self.zoom_by(1 / self.zoom)

    def zoom_by(self, factor: float, anchor: QPointF | None = None) -> None:
        """Multiply the zoom by `factor` around the pixel `anchor`, by default the view's centre."""
        anchor = QRectF(self.rect()).center() if anchor is None else anchor
        corner, previous_zoom = self.get_paper_rect().topLeft(), self.zoom
        self.zoom = min(max(round(previous_zoom * factor, 6), 1.0), MAX_ZOOM)
        self._move_corner_to(anchor - (anchor - corner) * (self.zoom / previous_zoom))
        self.zoomed.emit()

    def get_paper_rect(self) -> QRectF:
        """Return the paper's rectangle in view pixels."""
        size = self._compute_paper_size()
        centre = QPointF(self._centre.x() * size.width(), self._centre.y() * size.height())
        return QRectF(QRectF(self.rect()).center() - centre, size)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QTouchEvent):
            self._handle_touch(event)
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._drag_origin = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._move_by(event.position() - self._drag_origin)
        self._drag_origin = event.position()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(1.25 ** (event.angleDelta().y() / 120), event.position())

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._ecg is None:
            return
        if not self._is_pinching:  # During a pinch, the cached pixmap is scaled.
            self._update_pixmap(self._ecg)
        corner = self.get_paper_rect().topLeft().toPoint()
        with QPainter(self) as painter:
            target = QRectF(corner, self._compute_paper_size().toSize())
            painter.drawPixmap(target, self._pixmap, QRectF(self._pixmap.rect()))
            self._paint_lead_labels(painter)

    def _paint_lead_labels(self, painter: QPainter) -> None:
        """Label each visible trace whose own label is outside the view, to prevent confusion."""
        paper = self.get_paper_rect()
        scale = paper.width() / PAGE_SIZE_MM.width()
        painter.setFont(create_font(20, bold=True))
        painter.setPen(QColor(get_theme().text))
        visible_area = QRectF(-paper.topLeft() * (1 / scale), QSizeF(self.size()) * (1 / scale))
        for lead, position_mm in find_unlabelled_leads(visible_area):
            position = paper.topLeft() + position_mm * scale
            label_rect = QRectF(max(position.x(), 0), max(position.y() - 28, 0), 56, 28)
            painter.fillRect(label_rect, QColor(get_theme().surface))
            painter.drawText(label_rect, Qt.AlignmentFlag.AlignCenter, lead)

    def _update_pixmap(self, ecg: TwelveLeadEcg) -> None:
        size = self._compute_paper_size().toSize() * self.devicePixelRatioF()
        colours = NIGHT_ECG_COLOURS if get_theme() is NIGHT_THEME else DAY_ECG_COLOURS
        if self._pixmap_key != (key := (size, colours, tuple(ecg.leads))):
            self._pixmap, self._pixmap_key = QPixmap(size), key
            self._pixmap.fill(colours.background)
            with QPainter(self._pixmap) as painter:
                paint_twelve_lead(painter, QRectF(self._pixmap.rect()), ecg, colours)

    def _handle_touch(self, event: QTouchEvent) -> None:
        points = [point for point in event.points() if point.state() != QEventPoint.State.Released]
        self._is_pinching = len(points) > 1 and event.type() != QEvent.Type.TouchCancel
        if points and all(point.state() != QEventPoint.State.Pressed for point in points):
            first, second = points[0], points[-1]
            current = first.position(), second.position()
            previous = _get_previous_position(first), _get_previous_position(second)
            self._move_by((current[0] + current[1] - previous[0] - previous[1]) * 0.5)
            if previous_distance := _compute_distance(*previous):
                self.zoom_by(
                    _compute_distance(*current) / previous_distance, (current[0] + current[1]) * 0.5
                )
        self.update()

    def _move_by(self, delta: QPointF) -> None:
        self._move_corner_to(self.get_paper_rect().topLeft() + delta)

    def _move_corner_to(self, corner: QPointF) -> None:
        size = self._compute_paper_size()
        self._centre = QPointF(
            _compute_centre_fraction(corner.x(), size.width(), self.width()),
            _compute_centre_fraction(corner.y(), size.height(), self.height()),
        )
        self.update()

    def _compute_paper_size(self) -> QSizeF:
        available_size = QSizeF(self.size()).expandedTo(QSizeF(10, 10))
        return PAGE_SIZE_MM.scaled(available_size, Qt.AspectRatioMode.KeepAspectRatio) * self.zoom


def _compute_centre_fraction(corner: float, paper_length: float, view_length: float) -> float:
    """Return the view's centre as a fraction of the paper, clamped to keep the view filled."""
    half_view = min(view_length / 2 / paper_length, 0.5)
    return min(max((view_length / 2 - corner) / paper_length, half_view), 1 - half_view)


def _get_previous_position(point: QEventPoint) -> QPointF:
    is_stationary = point.state() == QEventPoint.State.Stationary
    return point.position() if is_stationary else point.lastPosition()


def _compute_distance(first: QPointF, second: QPointF) -> float:
    return QLineF(first, second).length()
