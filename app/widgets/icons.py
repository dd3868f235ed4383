"""Lucide icons, drawn as glyphs of an icon font. Names are Lucide's, such as `user-plus`."""

from functools import cache

import msgspec
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QWidget

from app.widgets.fonts import ICON_FONT_FILE, ICON_NAMES_FILE, load_font_family
from app.widgets.theme import ICON_PX, Tone, get_theme

TONE_ICONS: dict[Tone, str] = {
    "plain": "info",
    "accent": "info",
    "good": "check",
    "warning": "triangle-alert",
    "danger": "octagon-alert",
}
"""The shape that accompanies each tone, so that colour is never the only indicator."""

_EM_PX = 96


@cache
def _load_code_points() -> dict[str, str]:
    return msgspec.json.decode(ICON_NAMES_FILE.locate().read_bytes(), type=dict[str, str])


@cache
def _create_outline(name: str) -> QPainterPath:
    """Return the outline of icon `name` in a square of `_EM_PX`, with its origin at top left."""
    font = QFont(load_font_family(ICON_FONT_FILE))
    font.setPixelSize(_EM_PX)
    font.setStyleStrategy(QFont.StyleStrategy.NoFontMerging)
    outline = QPainterPath()
    outline.setFillRule(Qt.FillRule.WindingFill)
    outline.addText(QPointF(0, _EM_PX), font, chr(int(_load_code_points()[f"icon-{name}"], 16)))
    return outline


def draw_icon(painter: QPainter, name: str, area: QRect | QRectF, colour: QColor | str) -> None:
    """Draw icon `name` in `colour`, as the largest square centred in `area`.

    Raises `KeyError` if Lucide has no icon `name`.
    """
    outline, area = _create_outline(name), QRectF(area)
    size = min(area.width(), area.height())
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.translate(area.center() - QPointF(size / 2, size / 2))
    painter.scale(size / _EM_PX, size / _EM_PX)
    painter.fillPath(outline, QColor(colour))
    painter.restore()


class Icon(QWidget):
    """A decorative icon, `size` px square, in the text colour of `tone` (see `Label`)."""

    def __init__(
        self, name: str, tone: Tone = "plain", *, size: int = ICON_PX, filled: bool = False
    ) -> None:
        super().__init__()
        self.name = name
        self._tone: Tone = tone
        self._is_filled = filled
        self.setFixedSize(size, size)

    def set_icon(self, name: str, tone: Tone = "plain", *, filled: bool = False) -> None:
        """Display icon `name` in the colour of `tone`. An empty `name` displays nothing."""
        if (name, tone, filled) != (self.name, self._tone, self._is_filled):
            self.name, self._tone, self._is_filled = name, tone, filled
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.name:
            colour = get_theme().get_foreground(self._tone, filled=self._is_filled)
            with QPainter(self) as painter:
                draw_icon(painter, self.name, self.rect(), colour)
