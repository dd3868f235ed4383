"""A wrapping row of small read-only labels, painted by one widget so that updates are cheap."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from app.i18n import localise
from app.widgets.fonts import CAPTION_FONT_PX, create_font, measure_text
from app.widgets.layout import draw_box
from app.widgets.theme import SMALL_SPACING_PX, Tone, get_theme

_HORIZONTAL_PADDING_PX, _VERTICAL_PADDING_PX = 7, 3
_RADIUS_PX = 6
_CENTRED_TEXT_FLAGS = Qt.AlignmentFlag.AlignCenter.value | Qt.TextFlag.TextWordWrap.value


class Chip(NamedTuple):
    """A chip's text. One with a `tone` is tinted and bold; an open one has a dashed outline."""

    text: str
    tone: Tone = "plain"
    is_open: bool = False


@lru_cache(maxsize=64)
def _compute_areas(chips: tuple[Chip, ...], width: int) -> tuple[QRect, ...]:
    """Return each chip's rectangle in a row `width` px wide. Do not mutate them."""
    areas = []
    left = top = bottom = 0
    for chip in chips:
        text_width, text_height = measure_text(
            chip.text, CAPTION_FONT_PX, chip.tone != "plain", width - 2 * _HORIZONTAL_PADDING_PX
        )
        chip_width = text_width + 2 * _HORIZONTAL_PADDING_PX
        if left and left + chip_width > width:
            left, top = 0, bottom + SMALL_SPACING_PX
        chip_height = text_height + 2 * _VERTICAL_PADDING_PX
        areas.append(QRect(left, top, chip_width, chip_height))
        left += chip_width + SMALL_SPACING_PX
        bottom = max(bottom, top + chip_height)
    return tuple(areas)


class ChipRow(QWidget):
    """Displays `chips` from left to right, on as many lines as its width requires."""

    def __init__(self, chips: Iterable[Chip] = ()) -> None:
        super().__init__()
        self.chips: tuple[Chip, ...] = ()
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.set_chips(chips)

    def set_chips(self, chips: Iterable[Chip]) -> None:
        """Display `chips`. A `Message` text is translated."""
        translated = tuple(chip._replace(text=localise(chip.text)) for chip in chips)
        if translated != self.chips:
            self.chips = translated
            self.setAccessibleName(self.text())
            self.updateGeometry()
            self.update()

    def text(self) -> str:
        """Return the chips' texts, joined by commas."""
        return ", ".join(chip.text for chip in self.chips)

    def heightForWidth(self, width: int) -> int:
        return max((area.bottom() + 1 for area in _compute_areas(self.chips, width)), default=0)

    def sizeHint(self) -> QSize:
        areas = _compute_areas(self.chips, 10_000)
        return QSize(areas[-1].right() + 1, areas[-1].height()) if areas else QSize(0, 0)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = get_theme()
        with QPainter(self) as painter:
            for chip, area in zip(
                self.chips, _compute_areas(self.chips, self.width()), strict=True
            ):
                if chip.is_open:
                    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                    painter.setBrush(Qt.BrushStyle.NoBrush)
                    painter.setPen(QPen(QColor(theme.border), 1, Qt.PenStyle.DashLine))
                    frame = area.toRectF().adjusted(0.5, 0.5, -0.5, -0.5)
                    painter.drawRoundedRect(frame, _RADIUS_PX, _RADIUS_PX)
                else:
                    tint = theme.chip if chip.tone == "plain" else theme.get_background(chip.tone)
                    draw_box(painter, area, tint, radius=_RADIUS_PX)
                painter.setFont(create_font(CAPTION_FONT_PX, bold=chip.tone != "plain"))
                painter.setPen(theme.get_foreground(chip.tone))
                text_area = area.adjusted(_RADIUS_PX, 0, -_RADIUS_PX, 0)
                painter.drawText(text_area, _CENTRED_TEXT_FLAGS, chip.text)
