"""Lays out rows of plain text and figures on as many A4 pages as they need.

Lengths are screen pixels at 96 to the inch, as the painters shared with the screen expect.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Final, NamedTuple

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPen, QTextOption

from app.widgets.fonts import create_font
from app.widgets.theme import DAY_THEME

DPI: Final = 96
CONTENT_RECT: Final = QRectF(45, 72, 704, 992)
_PADDING_X, _PADDING_Y = 6, 2.5
_SECTION_GAP = 10


class Cell(NamedTuple):
    """Plain text `width` px wide, with its font size in px and hex colours."""

    text: str
    width: float = CONTENT_RECT.width()
    font_size: int = 11
    bold: bool = False
    colour: str = DAY_THEME.text
    background: str | None = None
    is_right_aligned: bool = False


@dataclass(frozen=True)
class Block:
    """A full-width strip that is never split. `paint` draws it into the rectangle it is given."""

    height: float
    paint: Callable[[QRectF], None]


class Section(NamedTuple):
    """`blocks` below `header`, which is repeated on each page that they run onto."""

    header: Sequence[Block]
    blocks: Sequence[Block]


def create_row(
    painter: QPainter, *cells: Cell, line_colour: str | None = DAY_THEME.divider
) -> Block:
    """Return a block with `cells` side by side, above a line of `line_colour` unless it is None."""
    height = max(_measure_text_height(painter, cell) for cell in cells) + 2 * _PADDING_Y
    return Block(height, partial(_paint_row, painter, cells, line_colour))


def create_heading(painter: QPainter, text: str) -> Block:
    """Return the block of a section's heading `text`."""
    cell = Cell(text.upper(), bold=True, colour=DAY_THEME.accent)
    return create_row(painter, cell, line_colour=DAY_THEME.accent)


def paginate(sections: Iterable[Section]) -> list[list[tuple[Block, QRectF]]]:
    """Return for each page its blocks and their rectangles. An empty section is left out.

    A section moves whole to the next page if it fits there and under a third of it fits here.
    """
    pages: list[list[tuple[Block, QRectF]]] = [[]]
    y, bottom = CONTENT_RECT.top(), CONTENT_RECT.bottom()
    for header, blocks in sections:
        total_height = sum(block.height for block in (*header, *blocks))
        is_kept_whole = 3 * (bottom - y) < total_height <= CONTENT_RECT.height()
        for index, block in enumerate(blocks):
            group = [block] if index else [*header, block]
            if y + sum(item.height for item in group) > bottom or (is_kept_whole and not index):
                pages.append([])
                y, group = CONTENT_RECT.top(), [*header, block]
            for item in group:
                pages[-1].append(
                    (item, QRectF(CONTENT_RECT.left(), y, CONTENT_RECT.width(), item.height))
                )
                y += item.height
        y += _SECTION_GAP if blocks else 0
    return pages


def _select_font(painter: QPainter, cell: Cell) -> QTextOption:
    """Set the font of `cell` on `painter`, and return its text options."""
    font = create_font(cell.font_size, bold=cell.bold)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    # Inter's contextual forms of brackets and dashes would be copied out as private characters.
    font.setFeature(QFont.Tag("calt"), 0)
    painter.setFont(font)
    option = QTextOption(
        Qt.AlignmentFlag.AlignRight if cell.is_right_aligned else Qt.AlignmentFlag.AlignLeft
    )
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    return option


def _measure_text_height(painter: QPainter, cell: Cell) -> float:
    option = _select_font(painter, cell)
    bounds = QRectF(0, 0, cell.width - 2 * _PADDING_X, 100_000)
    return painter.boundingRect(bounds, cell.text or " ", option).height()


def _paint_row(
    painter: QPainter, cells: Sequence[Cell], line_colour: str | None, rect: QRectF
) -> None:
    left = rect.left()
    for cell in cells:
        area = QRectF(left, rect.top(), cell.width, rect.height())
        if cell.background:
            painter.fillRect(area, QColor(cell.background))
        option = _select_font(painter, cell)
        painter.setPen(QColor(cell.colour))
        painter.drawText(area.adjusted(_PADDING_X, _PADDING_Y, -_PADDING_X, 0), cell.text, option)
        left += cell.width
    if line_colour:
        painter.setPen(QPen(QColor(line_colour), 0.7))
        painter.drawLine(QLineF(rect.left(), rect.bottom() - 0.4, left, rect.bottom() - 0.4))
