"""The markers, scale bar and credit that are painted over a map."""

import math
from collections.abc import Iterable
from typing import Final, Literal, NamedTuple

from PySide6.QtCore import QPointF, QRect, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from app.widgets.fonts import CAPTION_FONT_PX, CONTROL_FONT_PX, create_font, measure_text
from app.widgets.icons import draw_icon
from app.widgets.layout import draw_box
from app.widgets.theme import get_theme

type MarkerStyle = Literal["selected", "plain", "muted", "position", "candidate"]

_MAX_SCALE_BAR_PX: Final = 100
_CALLOUT_OFFSET_PX: Final = 24
_BADGE_RADIUS_PX: Final = 17
_BADGE_ICONS: Final = {"position": "ambulance", "candidate": "map-pin"}


class MapMarker(NamedTuple):
    """A point in degrees. The styles `position` and `candidate` show an icon and no `text`."""

    latitude: float
    longitude: float
    style: MarkerStyle
    text: str = ""


def draw_markers(painter: QPainter, markers: Iterable[tuple[MapMarker, QPointF]]) -> list[QRectF]:
    """Draw each marker at its point in px, and return the boxes that they cover.

    Earlier markers get the best callout positions.
    """
    markers = list(markers)
    badges = [(marker, point) for marker, point in markers if marker.style in _BADGE_ICONS]
    occupied_boxes = [_create_box(point, 34, 34) for _, point in badges]
    callouts = []
    for marker, point in markers:
        if marker.style not in _BADGE_ICONS:
            occupied_boxes.append(_position_callout(marker.text, point, occupied_boxes))
            callouts.append((marker, point, occupied_boxes[-1]))
    for callout in reversed(callouts):
        _draw_callout(painter, *callout)
    for marker, point in badges:
        _draw_badge(painter, marker, point)
    return [*occupied_boxes, *(_create_box(point, 11, 11) for _, point, _ in callouts)]


def position_label(point: QPointF, size: QSizeF, occupied_boxes: list[QRectF]) -> QRectF | None:
    """Return a box of `size` at or near `point` (px) that overlaps no `occupied_boxes`, or None."""
    width, height = size.width(), size.height()
    vertical, horizontal = QPointF(0, height / 2 + 7), QPointF(width / 2 + _BADGE_RADIUS_PX + 2, 0)
    offsets = (QPointF(), vertical, -vertical, vertical * 1.8, horizontal, -horizontal)
    boxes = (_create_box(point + offset, width, height) for offset in offsets)
    return next((box for box in boxes if not any(map(box.intersects, occupied_boxes))), None)


def _create_box(centre: QPointF, width: float, height: float) -> QRectF:
    return QRectF(centre.x() - width / 2, centre.y() - height / 2, width, height)


def _position_callout(text: str, point: QPointF, occupied_boxes: list[QRectF]) -> QRectF:
    """Return the first box above, below or beside `point` that overlaps no `occupied_boxes`."""
    width = measure_text(text, CONTROL_FONT_PX, True)[0] + 18
    vertical, horizontal = QPointF(0, _CALLOUT_OFFSET_PX), QPointF(width / 2 + 12, 0)
    offsets = (-vertical, vertical, horizontal, -horizontal, -vertical * 1.5, vertical * 1.5)
    boxes = [_create_box(point + offset, width, 28) for offset in offsets]
    return next((box for box in boxes if not any(map(box.intersects, occupied_boxes))), boxes[0])


def _draw_callout(painter: QPainter, marker: MapMarker, point: QPointF, box: QRectF) -> None:
    theme = get_theme()
    background, outline, foreground = {
        "selected": (theme.accent_fill, theme.accent, theme.on_fill),
        "plain": (theme.surface, theme.text, theme.text),
    }.get(marker.style, (theme.surface, theme.border, theme.muted))
    painter.setPen(QPen(QColor(outline), 2))
    painter.drawLine(point, box.center())
    draw_box(painter, _create_box(point, 11, 11), outline, theme.surface, radius=5)
    draw_box(painter, box, background, outline, radius=7)
    painter.setFont(create_font(CONTROL_FONT_PX, bold=True))
    painter.setPen(QColor(foreground))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, marker.text)


def _draw_badge(painter: QPainter, marker: MapMarker, point: QPointF) -> None:
    theme, is_position = get_theme(), marker.style == "position"
    painter.setPen(QPen(QColor(theme.on_fill if is_position else theme.warning), 2))
    painter.setBrush(QColor(theme.plain_fill if is_position else theme.warning_fill))
    painter.drawEllipse(point, _BADGE_RADIUS_PX, _BADGE_RADIUS_PX)
    colour = theme.on_fill if is_position else theme.on_warning_fill
    draw_icon(painter, _BADGE_ICONS[marker.style], _create_box(point, 20, 20), colour)


def draw_legend(painter: QPainter, area: QRect, metres_per_pixel: float, credit: str) -> None:
    """Draw a scale bar at the bottom left of `area`, and `credit` at its bottom right."""
    theme = get_theme()
    max_metres = _MAX_SCALE_BAR_PX * metres_per_pixel
    magnitude = 10.0 ** math.floor(math.log10(max_metres))
    metres = next((n * magnitude for n in (5, 2) if n * magnitude <= max_metres), magnitude)
    distance = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
    bar_width, top = metres / metres_per_pixel, area.bottom() - 24
    distance_width = measure_text(distance, CAPTION_FONT_PX, False)[0]
    credit_width = measure_text(credit, CAPTION_FONT_PX, False)[0] + 12
    scale_box = QRectF(5, top, bar_width + distance_width + 18, 20)
    credit_box = QRectF(area.right() - credit_width - 4, top, credit_width, 20)
    for box in (scale_box, credit_box):
        draw_box(painter, box, theme.surface, radius=6)
    draw_box(painter, QRectF(11, top + 9, bar_width, 3), theme.muted, radius=0)
    painter.setFont(create_font(CAPTION_FONT_PX))
    painter.setPen(QColor(theme.muted))
    centred = Qt.AlignmentFlag.AlignCenter
    painter.drawText(scale_box.adjusted(bar_width + 6, 0, 0, 0), centred, distance)
    painter.drawText(credit_box, centred, credit)
