"""Draws a region's base map into an image in short steps, so that no frame waits for it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Final

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from app.widgets.fonts import CAPTION_FONT_PX, SMALL_FONT_PX, create_font, measure_text
from app.widgets.theme import Theme
from models.region.base_map import BaseMap, LineClass
from models.region.polylines import Polylines

_SEGMENTS_PER_STEP: Final = 200
_STREET_SCALE_METRES_PER_PIXEL: Final = 5
_LINE_WIDTHS_PX: Final = {
    LineClass.WATER: 2.5,
    LineClass.SECONDARY: 1.5,
    LineClass.PRIMARY: 2.0,
    LineClass.MOTORWAY: 3.0,
}
_HALO_OFFSETS_PX: Final = ((-1.5, 0), (1.5, 0), (0, -1.5), (0, 1.5))


@dataclass(frozen=True)
class MapImage:
    """An image of `area`, a rectangle in map metres, at `metres_per_pixel` in `theme`.

    `labels` holds each place name's position in map metres and its image. They are not part of
    `image`, so that they can move out from under a marker.
    """

    image: QImage
    area: QRectF
    metres_per_pixel: float
    theme: Theme
    labels: list[tuple[QPointF, QImage]] = field(default_factory=list)


def create_map_image(
    area: QRectF, metres_per_pixel: float, theme: Theme, pixel_ratio: float
) -> MapImage:
    """Return a blank image of `area`, with `pixel_ratio` device pixels per logical pixel."""
    size = (area.size() * (pixel_ratio / metres_per_pixel)).toSize()
    image = QImage(size, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(pixel_ratio)
    image.fill(QColor(theme.background))
    return MapImage(image, area, metres_per_pixel, theme)


def iter_render_steps(base_map: BaseMap, target: MapImage) -> Iterator[None]:
    """Draw the lines and labels of `base_map` into `target`, yielding after each bounded step."""
    area = target.area
    bounds = area.left(), area.top(), area.right(), area.bottom()
    lines_by_class: dict[LineClass, list[Polylines]] = defaultdict(list)
    for key in base_map.list_tiles(base_map.select_level(target.metres_per_pixel), *bounds):
        for line_class, lines in base_map.get_tile(key).items():
            lines_by_class[line_class].append(lines)
    for line_class in sorted(lines_by_class):
        pen = _create_pen(line_class, target)
        for lines in lines_by_class[line_class]:
            segments = _compute_visible_segments(lines, target)
            for start in range(0, len(segments), _SEGMENTS_PER_STEP):
                columns = segments[start : start + _SEGMENTS_PER_STEP].T.tolist()
                with QPainter(target.image) as painter:
                    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                    painter.setPen(pen)
                    painter.drawLines(list(map(QLineF, *columns, strict=True)))
                yield
    occupied_boxes: list[QRectF] = []
    for label in base_map.list_labels(target.metres_per_pixel, *bounds, limit=200):
        position = QPointF(label.x, label.y)
        _add_label(target, label.text, position, occupied_boxes, bold=label.kind == "settlement")
        yield


def _compute_visible_segments(lines: Polylines, target: MapImage) -> NDArray[np.float64]:
    """Return x1, y1, x2, y2 in px for each straight piece of `lines` that may touch `target`."""
    area, scale = target.area, target.metres_per_pixel
    points = (lines.points - np.array([area.left(), area.top()])) / scale
    indices = lines.list_piece_starts()
    starts, ends = points[indices], points[indices + 1]
    size = np.array([area.width(), area.height()]) / scale
    is_visible = ((np.maximum(starts, ends) >= 0) & (np.minimum(starts, ends) <= size)).all(axis=1)
    return np.hstack([starts[is_visible], ends[is_visible]], dtype=np.float64)


def _create_pen(line_class: LineClass, target: MapImage) -> QPen:
    theme = target.theme
    colour, opacity = {
        LineClass.WATER: (theme.accent, 0.3),
        LineClass.RAILWAY: (theme.series[2], 0.3),
        LineClass.SERVICE: (theme.border, 0.3),
        LineClass.MINOR: (theme.border, 0.55),
        LineClass.SECONDARY: (theme.border, 0.8),
    }.get(line_class, (theme.border, 1.0))
    width = _LINE_WIDTHS_PX.get(line_class, 1.0)
    if target.metres_per_pixel < _STREET_SCALE_METRES_PER_PIXEL:
        width *= 2
    # An opaque blend, because translucent segments would be darker where they overlap.
    front, back = QColor(colour), QColor(theme.background)
    blend = QColor(
        round(opacity * front.red() + (1 - opacity) * back.red()),
        round(opacity * front.green() + (1 - opacity) * back.green()),
        round(opacity * front.blue() + (1 - opacity) * back.blue()),
    )
    return QPen(blend, width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.SquareCap)


def _add_label(
    target: MapImage, text: str, position: QPointF, occupied_boxes: list[QRectF], *, bold: bool
) -> None:
    """Add `text` at `position` (map metres) to `target`, unless it overlaps `occupied_boxes`."""
    font_size = SMALL_FONT_PX if bold else CAPTION_FONT_PX
    width, height = measure_text(text, font_size, bold)
    padded_box = QRectF(0, 0, width + 16, height + 10)
    padded_box.moveCenter((position - target.area.topLeft()) / target.metres_per_pixel)
    if any(map(padded_box.intersects, occupied_boxes)):
        return
    occupied_boxes.append(padded_box)
    box, pixel_ratio = QRectF(0, 0, width + 6, height + 2), target.image.devicePixelRatio()
    image = QImage((box.size() * pixel_ratio).toSize(), QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(pixel_ratio)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setFont(create_font(font_size, bold=bold))
        painter.setPen(QColor(target.theme.background))
        for offset in _HALO_OFFSETS_PX:
            painter.drawText(box.translated(*offset), Qt.AlignmentFlag.AlignCenter, text)
        painter.setPen(QColor(target.theme.muted))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
    target.labels.append((position, image))
