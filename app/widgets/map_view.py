"""A touch map of a region: drag to pan, pinch or tap a button to zoom."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from time import perf_counter
from typing import Final

from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, QSizeF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QEventPoint,
    QInputDevice,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QResizeEvent,
    QTouchEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QWidget

from app.i18n import tr
from app.widgets.buttons import Button
from app.widgets.layout import create_column, create_row, draw_box
from app.widgets.map_overlays import MapMarker, draw_legend, draw_markers, position_label
from app.widgets.map_renderer import MapImage, create_map_image, iter_render_steps
from app.widgets.theme import CORNER_RADIUS_PX, SPACING_PX, get_theme
from models.region.region import Region

TAP_SLOP_PX: Final = 12
"""A press that moves further than this at any time is a pan, and never a tap."""
MIN_METRES_PER_PIXEL: Final = 0.5
_MIN_FIT_METRES_PER_PIXEL: Final = 3
_FIT_PADDING_PX: Final = QSizeF(230, 110)  # Room for the callouts and the buttons.
_IMAGE_MARGIN_PX: Final = 256
_RERENDER_MARGIN_PX: Final = 96
_RENDER_BUDGET_SECONDS: Final = 0.005


class MapView(QWidget):
    """Displays `region` and markers. `tapped` passes the latitude and longitude of a tap.

    A frame only copies a cached image that is larger than the widget; the next image is rendered
    between frames. Until the user pans or zooms, the view fits the points of `set_focus_points`.
    `action_row` is a layout at the top left, for buttons over the map.
    """

    tapped = Signal(float, float)

    def __init__(self, region: Region) -> None:
        super().__init__()
        self.region = region
        self.centre = QPointF()  # In map metres.
        self.metres_per_pixel = 1.0
        self.markers: tuple[MapMarker, ...] = ()
        min_x, min_y, max_x, max_y = region.base_map.extent
        self._extent = QRectF(QPointF(min_x, min_y), QPointF(max_x, max_y))
        self._focus_points: list[QPointF] = []
        self._is_following = True
        self._pointers: list[QPointF] = []
        self._tap_origin: QPointF | None = None
        self._image: MapImage | None = None
        self._pending: tuple[MapImage, Iterator[None]] | None = None
        self._render_timer = QTimer(self, interval=0)
        self._render_timer.timeout.connect(self._continue_rendering)
        self.action_row = create_row()
        buttons = (
            Button(text, on_tap, icon=icon, icon_only=True)
            for text, icon, on_tap in (
                (tr("Zoom in"), "plus", partial(self.zoom_by, 2)),
                (tr("Zoom out"), "minus", partial(self.zoom_by, 0.5)),
                (tr("Recentre"), "locate-fixed", self.fit_focus_points),
            )
        )
        actions, controls = create_column(self.action_row, None), create_column(*buttons, None)
        self.setLayout(create_row(actions, None, controls, margin=SPACING_PX))
        self.setMinimumHeight(200)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAttribute(Qt.WidgetAttribute.WA_AcceptTouchEvents)
        self.setAccessibleName(tr("Map"))

    @property
    def is_rendering(self) -> bool:
        """Whether an image of the current view is still being drawn."""
        return self._pending is not None

    def set_markers(self, markers: Iterable[MapMarker]) -> None:
        """Display `markers`, most important first."""
        if (markers := tuple(markers)) != self.markers:
            self.markers = markers
            self.update()

    def set_focus_points(self, coordinates: Iterable[tuple[float, float]]) -> None:
        """Set the (latitude, longitude) pairs that Recentre fits; none means the whole region.

        The view moves at once only if a point is hidden and the user has not panned or zoomed.
        """
        points = [self._project(*pair) for pair in coordinates]
        has_new_count = len(points) != len(self._focus_points)
        self._focus_points = points
        visible_area = self._compute_area(-SPACING_PX)
        is_outdated = has_new_count or not all(map(visible_area.contains, points))
        if self._is_following and not self._pointers and is_outdated:
            self.fit_focus_points()

    def fit_focus_points(self) -> None:
        """Pan and zoom so that all focus points are visible, and follow them from now on."""
        points = self._focus_points or [self._extent.topLeft(), self._extent.bottomRight()]
        xs, ys = [point.x() for point in points], [point.y() for point in points]
        area = QRectF(QPointF(min(xs), min(ys)), QPointF(max(xs), max(ys)))
        self._set_view(area.center(), max(self._compute_fit_scale(area), _MIN_FIT_METRES_PER_PIXEL))
        self._is_following = True

    def zoom_by(self, factor: float, anchor: QPointF | None = None) -> None:
        """Magnify by `factor` around `anchor`, in widget px; by default around the centre."""
        offset = QPointF() if anchor is None else anchor - QRectF(self.rect()).center()
        scale = self._clamp_scale(self.metres_per_pixel / factor)
        self._set_view(self.centre + offset * (self.metres_per_pixel - scale), scale)

    def convert_to_pixels(self, latitude: float, longitude: float) -> QPointF:
        """Return the widget position in px of a point in degrees."""
        return self._convert_metres(self._project(latitude, longitude))

    def _project(self, latitude: float, longitude: float) -> QPointF:
        return QPointF(*self.region.base_map.projection.project(latitude, longitude))

    def _convert_metres(self, point: QPointF) -> QPointF:
        return (point - self.centre) / self.metres_per_pixel + QRectF(self.rect()).center()

    def _compute_fit_scale(self, area: QRectF) -> float:
        size = (QSizeF(self.size()) - _FIT_PADDING_PX).expandedTo(QSizeF(50, 50))
        return max(area.width() / size.width(), area.height() / size.height())

    def _clamp_scale(self, metres_per_pixel: float) -> float:
        limit = 2 * self._compute_fit_scale(self._extent)
        return max(MIN_METRES_PER_PIXEL, min(metres_per_pixel, limit))

    def _set_view(self, centre: QPointF, metres_per_pixel: float) -> None:
        extent = self._extent
        self.centre = QPointF(
            min(max(centre.x(), extent.left()), extent.right()),
            min(max(centre.y(), extent.top()), extent.bottom()),
        )
        self.metres_per_pixel = self._clamp_scale(metres_per_pixel)
        self._is_following = False
        self.update()

    def _compute_area(self, margin_px: int) -> QRectF:
        """Return the visible rectangle in map metres, enlarged by `margin_px` on each side."""
        size = QSizeF(self.width() + 2 * margin_px, self.height() + 2 * margin_px)
        area = QRectF(QPointF(), size * self.metres_per_pixel)
        area.moveCenter(self.centre)
        return area

    def _is_usable(self, image: MapImage | None, margin_px: int) -> bool:
        return (
            image is not None
            and image.theme == get_theme()
            and math.isclose(image.metres_per_pixel, self.metres_per_pixel)
            and image.area.contains(self._compute_area(margin_px))
        )

    def _start_rendering_if_needed(self) -> None:
        is_pinching = len(self._pointers) > 1
        pending_image = self._pending[0] if self._pending else None
        if (
            is_pinching
            or self._is_usable(pending_image, 0)
            or self._is_usable(self._image, _RERENDER_MARGIN_PX)
        ):
            return
        area = self._compute_area(_IMAGE_MARGIN_PX)
        image = create_map_image(area, self.metres_per_pixel, get_theme(), self.devicePixelRatio())
        self._pending = image, iter_render_steps(self.region.base_map, image)
        self._render_timer.start()

    def _continue_rendering(self) -> None:
        if self._pending is None:
            return
        image, steps = self._pending
        deadline = perf_counter() + _RENDER_BUDGET_SECONDS
        for _ in steps:
            if perf_counter() > deadline:
                return
        self._image, self._pending = image, None
        self._render_timer.stop()
        self.update()

    def _move_pointers(self, pointers: Sequence[QPointF]) -> None:
        """Pan and zoom from the previous positions of the pressed `pointers`, in widget px."""
        previous, self._pointers = self._pointers, list(pointers[:2])
        if not previous:
            self._tap_origin = pointers[0]
        if self._tap_origin is not None:
            if len(pointers) == 1 and QLineF(self._tap_origin, pointers[0]).length() <= TAP_SLOP_PX:
                return
            previous, self._tap_origin = [self._tap_origin], None
        if len(previous) != len(self._pointers):
            return
        old, new = QLineF(previous[0], previous[-1]), QLineF(self._pointers[0], self._pointers[-1])
        if old.length() > 0 and new.length() > 0:
            self.zoom_by(new.length() / old.length(), old.center())
        shift = (old.center() - new.center()) * self.metres_per_pixel
        self._set_view(self.centre + shift, self.metres_per_pixel)

    def _release_pointers(self, position: QPointF | None) -> None:
        """End the gesture at `position` in widget px, or cancel it if that is None."""
        origin, self._tap_origin, self._pointers = self._tap_origin, None, []
        self.update()
        if origin is None or position is None or QLineF(origin, position).length() > TAP_SLOP_PX:
            return
        point = self.centre + (origin - QRectF(self.rect()).center()) * self.metres_per_pixel
        self.tapped.emit(*self.region.base_map.projection.unproject(point.x(), point.y()))

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QTouchEvent):
            return super().event(event)
        points = event.points()
        pressed = [p.position() for p in points if p.state() != QEventPoint.State.Released]
        if event.type() == QEvent.Type.TouchCancel:
            self._release_pointers(None)
        elif event.type() == QEvent.Type.TouchBegin and self.childAt(points[0].position()):
            event.ignore()  # Qt then synthesizes the mouse events that the button needs.
            return False
        elif pressed:
            self._move_pointers(pressed)
        else:
            self._release_pointers(points[0].position())
        event.accept()
        return True

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if _is_mouse_or_pen(event) and not self.childAt(event.position()):
            self._pointers = []
            self._move_pointers([event.position()])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if _is_mouse_or_pen(event) and self._pointers:
            self._move_pointers([event.position()])

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if _is_mouse_or_pen(event):
            self._release_pointers(event.position())

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(2 ** (event.angleDelta().y() / 240), event.position())

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._is_following:
            self.fit_focus_points()

    def _draw_labels(
        self, painter: QPainter, image: MapImage, occupied_boxes: list[QRectF]
    ) -> None:
        """Draw the visible place names of `image`, clear of `occupied_boxes` and of each other."""
        visible_area = self._compute_area(0)
        for position, label in image.labels:
            if visible_area.contains(position) and (
                box := position_label(
                    self._convert_metres(position), label.deviceIndependentSize(), occupied_boxes
                )
            ):
                occupied_boxes.append(box)
                painter.drawImage(box.topLeft().toPoint(), label)

    def paintEvent(self, event: QPaintEvent) -> None:
        self._start_rendering_if_needed()
        theme, outline = get_theme(), QPainterPath()
        outline.addRoundedRect(self.rect(), CORNER_RADIUS_PX, CORNER_RADIUS_PX)
        with QPainter(self) as painter:
            painter.setClipPath(outline)
            painter.fillRect(self.rect(), QColor(theme.background))
            if (image := self._image) and image.theme == theme:
                corner = self._convert_metres(image.area.topLeft()).toPoint()
                magnification = image.metres_per_pixel / self.metres_per_pixel
                size = image.image.deviceIndependentSize() * magnification
                painter.drawImage(QRectF(QPointF(corner), size), image.image)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            points = (self.convert_to_pixels(m.latitude, m.longitude) for m in self.markers)
            occupied_boxes = draw_markers(painter, zip(self.markers, points, strict=True))
            if image and image.theme == theme:
                self._draw_labels(painter, image, occupied_boxes)
            draw_legend(
                painter, self.rect(), self.metres_per_pixel, self.region.manifest.attribution
            )
            painter.setClipping(False)
            draw_box(painter, self.rect(), None, theme.divider)


def _is_mouse_or_pen(event: QMouseEvent) -> bool:
    """Return False for the mouse event with which Windows duplicates a touch."""
    return event.deviceType() != QInputDevice.DeviceType.TouchScreen
