"""The top bar's buttons. Their size never depends on their text, so a refresh moves nothing."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QSizePolicy

from app.widgets.buttons import Button, ButtonColours
from app.widgets.fonts import CAPTION_FONT_PX, CONTROL_FONT_PX, create_font, measure_text
from app.widgets.icons import TONE_ICONS, draw_icon
from app.widgets.layout import draw_box
from app.widgets.theme import ICON_PX, MIN_TOUCH_TARGET_PX, SPACING_PX, get_theme

CONTROL_HEIGHT_PX = 52

_PADDING_PX = 10
_CAPTION_HEIGHT_PX, _VALUE_HEIGHT_PX = 16, 19
_LINES_HEIGHT_PX = _CAPTION_HEIGHT_PX + _VALUE_HEIGHT_PX
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class TextPair(NamedTuple):
    """A small `caption` above a bold `value`."""

    caption: str = ""
    value: str = ""

    def measure_width(self) -> int:
        """Return the width of the longer line, in px."""
        return max(
            measure_text(self.caption, CAPTION_FONT_PX, False)[0],
            measure_text(self.value, CONTROL_FONT_PX, True)[0],
        )


class BarButton(Button):
    """An icon with `short_text` beside it, or below it when compact. `text` is the full name."""

    def __init__(self, text: str, short_text: str, icon: str, on_tap: Callable[[], object]) -> None:
        super().__init__(text, on_tap, "bar", icon=icon)
        self._short_text = short_text
        self.set_compact(False)

    def set_compact(self, is_compact: bool) -> None:
        """Select the narrow or the wide arrangement."""
        self._is_compact = is_compact
        self.setFixedSize(self._compute_required_size(0).width(), CONTROL_HEIGHT_PX)

    def _compute_required_size(self, width: int) -> QSize:
        if self._is_compact:
            width = measure_text(self._short_text, CAPTION_FONT_PX, True)[0] + SPACING_PX
        else:
            width = measure_text(self._short_text, CONTROL_FONT_PX, True)[0]
            width += ICON_PX + SPACING_PX + 2 * _PADDING_PX + 2
        return QSize(max(CONTROL_HEIGHT_PX, width), CONTROL_HEIGHT_PX)

    def _paint_text(self, painter: QPainter) -> None:
        colour, area = painter.pen().color(), self.rect()
        if self._is_compact:
            draw_icon(painter, self._icon, QRect(0, 7, area.width(), ICON_PX), colour)
            painter.setFont(create_font(CAPTION_FONT_PX, bold=True))
            text_area = area.adjusted(0, ICON_PX + 6, 0, -2)
            painter.drawText(text_area, Qt.AlignmentFlag.AlignCenter, self._short_text)
        else:
            draw_icon(painter, self._icon, QRect(_PADDING_PX, 0, ICON_PX, area.height()), colour)
            text_area = area.adjusted(_PADDING_PX + ICON_PX + SPACING_PX, 0, 0, 0)
            painter.drawText(text_area, _LEFT, self._short_text)


class _StatusButton(Button):
    """A bar button that turns amber while it needs attention."""

    def __init__(self, on_tap: Callable[[], object], icon: str = "") -> None:
        super().__init__("", on_tap, "bar", icon=icon)
        self.needs_attention = False
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(CONTROL_HEIGHT_PX)

    def _compute_required_size(self, width: int) -> QSize:
        return QSize(MIN_TOUCH_TARGET_PX, CONTROL_HEIGHT_PX)

    def _select_colours(self) -> ButtonColours:
        if self.needs_attention and not self.isDown():
            theme = get_theme()
            return ButtonColours(theme.warning_fill, theme.warning_fill, theme.on_warning_fill)
        return super()._select_colours()

    def _draw_lines(
        self, painter: QPainter, area: QRect, lines: TextPair, alignment: Qt.AlignmentFlag
    ) -> None:
        """Draw `lines` at the top of `area`. A line that is too long is elided."""
        colour = painter.pen().color()
        caption_colour = colour if self.needs_attention else QColor(get_theme().on_bar_muted)
        top = area.top()
        for text, font, height, line_colour in (
            (lines.caption, create_font(CAPTION_FONT_PX), _CAPTION_HEIGHT_PX, caption_colour),
            (lines.value, create_font(CONTROL_FONT_PX, bold=True), _VALUE_HEIGHT_PX, colour),
        ):
            painter.setFont(font)
            painter.setPen(line_colour)
            elided_text = painter.fontMetrics().elidedText(
                text, Qt.TextElideMode.ElideRight, area.width() + 2
            )
            painter.drawText(
                QRect(area.left(), top, area.width() + 2, height), alignment, elided_text
            )
            top += height


class TileStatus(NamedTuple):
    """The content of a `StatusTile`. Without a caption, the value wraps over two lines."""

    lines: TextPair
    needs_attention: bool = False


class StatusTile(_StatusButton):
    """An icon and a `TextPair`. Without room, the icon is omitted unless it is a warning."""

    def __init__(self, icon: str, on_tap: Callable[[], object]) -> None:
        super().__init__(on_tap, icon)
        self._lines = TextPair()

    def set_status(self, status: TileStatus) -> None:
        """Display `status`, and repaint only if it changed."""
        lines, needs_attention = status
        if (lines, needs_attention) != (self._lines, self.needs_attention):
            self._lines, self.needs_attention = lines, needs_attention
            self.setText("\n".join(filter(None, lines)))
            self.update()

    def _compute_text_area(self) -> QRect:
        area = self.rect().adjusted(_PADDING_PX, 0, -SPACING_PX, 0)
        beside_icon = area.adjusted(ICON_PX + SPACING_PX, 0, 0, 0)
        return beside_icon if self.needs_attention or self._does_text_fit_in(beside_icon) else area

    def _does_text_fit_in(self, area: QRect) -> bool:
        if self._lines.caption:
            return self._lines.measure_width() <= area.width()
        width, height = measure_text(self._lines.value, CAPTION_FONT_PX, True, area.width())
        return width <= area.width() and height <= area.height()

    def does_text_fit(self) -> bool:
        return self._does_text_fit_in(self._compute_text_area())

    def _paint_text(self, painter: QPainter) -> None:
        area = self._compute_text_area()
        if area.left() > _PADDING_PX:
            icon = TONE_ICONS["warning"] if self.needs_attention else self._icon
            icon_area = QRect(_PADDING_PX, 0, ICON_PX, area.height())
            draw_icon(painter, icon, icon_area, painter.pen().color())
        if self._lines.caption:
            area.setTop((area.height() - _LINES_HEIGHT_PX) // 2)
            self._draw_lines(painter, area, self._lines, _LEFT)
        else:
            painter.setFont(create_font(CAPTION_FONT_PX, bold=True))
            painter.drawText(area, _LEFT.value | Qt.TextFlag.TextWordWrap.value, self._lines.value)


class WindowStatus(NamedTuple):
    """The content of a `WindowClockButton`. The fractions, 0 to 1, are of the window."""

    description: str = ""  # The same content as sentences: the button's text and accessible name.
    onset: TextPair = TextPair()
    window: TextPair = TextPair()
    elapsed_fraction: float | None = None  # None hides the progress bar.
    arrival_fraction: float = 0
    needs_attention: bool = False


class WindowClockButton(_StatusButton):
    """The onset time on the left, the time left on the right, and a progress bar below them."""

    def __init__(self, on_tap: Callable[[], object]) -> None:
        super().__init__(on_tap)
        self.status = WindowStatus()

    def set_status(self, status: WindowStatus) -> None:
        """Display `status`, and repaint only if it changed."""
        if status != self.status:
            self.status, self.needs_attention = status, status.needs_attention
            self.setText(status.description)
            self.update()

    def _compute_window_width(self) -> int:
        return self.status.window.measure_width() + (ICON_PX + 4 if self.needs_attention else 0)

    def does_text_fit(self) -> bool:
        text_width = self.status.onset.measure_width() + self._compute_window_width()
        return text_width + SPACING_PX + 2 * _PADDING_PX <= self.width()

    def _paint_text(self, painter: QPainter) -> None:
        status, colour = self.status, painter.pen().color()
        top = (self.height() - _LINES_HEIGHT_PX) // 2 if status.elapsed_fraction is None else 4
        area = QRect(_PADDING_PX, top, self.width() - 2 * _PADDING_PX, _LINES_HEIGHT_PX)
        window_width = self._compute_window_width()
        onset_area = area.adjusted(0, 0, -window_width - SPACING_PX, 0)
        self._draw_lines(painter, onset_area, status.onset, _LEFT)
        self._draw_lines(painter, area.translated(-2, 0), status.window, _RIGHT)
        if self.needs_attention:
            icon_area = QRect(area.right() - window_width, top, ICON_PX, area.height())
            draw_icon(painter, TONE_ICONS["warning"], icon_area, colour)
        if status.elapsed_fraction is not None:
            for fraction, opacity in (
                (1, 0.25),
                (status.arrival_fraction, 0.45),
                (status.elapsed_fraction, 1),
            ):
                painter.setOpacity(opacity)
                width = area.width() * min(1, max(0, fraction))
                draw_box(
                    painter, QRectF(area.left(), area.bottom() + 3, width, 5), colour, radius=2
                )
