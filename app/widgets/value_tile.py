"""A button that displays a named value."""

from collections.abc import Callable

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QPainter

from app.i18n import localise, tr
from app.widgets.buttons import Button, ButtonColours
from app.widgets.fonts import CAPTION_FONT_PX, CONTROL_FONT_PX, create_font, measure_text
from app.widgets.icons import TONE_ICONS, draw_icon
from app.widgets.theme import MIN_TOUCH_TARGET_PX, Tone, get_theme

_PADDING_PX = 10
_VERTICAL_PADDING_PX = 3
_ICON_PX = 16
_NUMBER_FONT_PX = 20
_MAX_NUMBER_LENGTH = 8
_TEXT_FLAGS = Qt.AlignmentFlag.AlignLeft.value | Qt.TextFlag.TextWordWrap.value


class ValueTile(Button):
    """A two-line button: the name above the value."""

    def __init__(self, on_tap: Callable[[], object]) -> None:
        self._has_value = False
        self._tone: Tone = "plain"
        super().__init__("", on_tap, padding=_PADDING_PX)

    def set_value(self, name: str, value: str, placeholder: str = "", tone: Tone = "plain") -> None:
        """Display `value` under `name`. An empty `value` shows `placeholder`, by default Enter.

        A `tone` other than plain fills the tile and adds the tone's icon, for an abnormal value.
        """
        if tone != self._tone:
            self._tone = tone
            self.updateGeometry()
            self.update()
        self._has_value = bool(value)
        self.setText(f"{localise(name)}\n{localise(value or placeholder) or tr('Enter')}")

    def _select_colours(self) -> ButtonColours:
        if self._tone == "plain" or self.isDown() or not self.isEnabled():
            return super()._select_colours()
        theme = get_theme()
        return ButtonColours(
            theme.get_background(self._tone, filled=True).name(),
            theme.get_foreground(self._tone).name(),
            theme.get_foreground(self._tone, filled=True).name(),
        )

    def _select_font_size(self, value: str) -> int:
        is_number = len(value) <= _MAX_NUMBER_LENGTH and any(map(str.isdigit, value))
        return _NUMBER_FONT_PX if self._has_value and is_number else CONTROL_FONT_PX

    def _get_icon_width(self) -> int:
        return 0 if self._tone == "plain" else _ICON_PX + 4

    def _measure_lines(self, width: int) -> tuple[tuple[int, int], tuple[int, int]]:
        """Return the (width, height) in px of the name and the value, in a tile `width` px wide."""
        name, _, value = self.text().partition("\n")
        text_width, icon_width = width - 2 * _PADDING_PX, self._get_icon_width()
        value_width, value_height = measure_text(
            value, self._select_font_size(value), self._has_value, text_width - icon_width
        )
        name_size = measure_text(name, CAPTION_FONT_PX, False, text_width)
        return name_size, (value_width + icon_width, value_height)

    def _compute_required_size(self, width: int) -> QSize:
        widths, heights = zip(*self._measure_lines(width), strict=True)
        size = QSize(max(widths) + 2 * _PADDING_PX + 1, sum(heights) + 2 * _VERTICAL_PADDING_PX)
        return size.expandedTo(QSize(MIN_TOUCH_TARGET_PX, MIN_TOUCH_TARGET_PX + 4))

    def _paint_text(self, painter: QPainter) -> None:
        theme, colour = get_theme(), painter.pen().color()
        is_plain = self._tone == "plain" and colour == QColor(theme.text)
        name, _, value = self.text().partition("\n")
        (_, name_height), (_, value_height) = self._measure_lines(self.width())
        top = (self.height() - name_height - value_height) // 2
        area = QRect(_PADDING_PX, top, self.width() - 2 * _PADDING_PX, name_height + value_height)
        painter.setFont(create_font(CAPTION_FONT_PX))
        painter.setPen(QColor(theme.muted) if is_plain else colour)
        painter.drawText(area, _TEXT_FLAGS, name)
        if self._tone != "plain":
            icon_area = QRect(_PADDING_PX, top + name_height, _ICON_PX, value_height)
            draw_icon(painter, TONE_ICONS[self._tone], icon_area, colour)
        painter.setFont(create_font(self._select_font_size(value), bold=self._has_value))
        painter.setPen(QColor(theme.accent) if is_plain and not self._has_value else colour)
        painter.drawText(
            area.adjusted(self._get_icon_width(), name_height, 0, 0), _TEXT_FLAGS, value
        )
