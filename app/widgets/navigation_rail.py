"""A vertical rail of icon buttons that selects one section of a page."""

from collections.abc import Iterable
from functools import partial

from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from app.widgets.buttons import Button, ButtonColours
from app.widgets.fonts import CAPTION_FONT_PX, measure_text
from app.widgets.icons import draw_icon
from app.widgets.layout import create_column
from app.widgets.theme import MIN_TOUCH_TARGET_PX, SPACING_PX, get_theme

_MIN_WIDTH_PX, _ITEM_HEIGHT_PX = 76, 76
_ICON_PX = 26


class _RailButton(Button):
    def __init__(self, text: str, icon: str) -> None:
        super().__init__(text, variant="tab", font_size=CAPTION_FONT_PX, icon=icon)
        self.setCheckable(True)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)

    def _compute_required_size(self, width: int) -> QSize:
        text_width, text_height = measure_text(self.text(), CAPTION_FONT_PX, True)
        height = max(MIN_TOUCH_TARGET_PX, _ICON_PX + text_height + 6)
        return QSize(max(_MIN_WIDTH_PX, text_width + 12), height)

    def sizeHint(self) -> QSize:
        return QSize(self.minimumSizeHint().width(), _ITEM_HEIGHT_PX)

    def _paint_frame(self, painter: QPainter, colours: ButtonColours) -> None:
        if colours.background:
            painter.fillRect(self.rect(), QColor(colours.background))
        if self.isChecked():
            painter.fillRect(QRect(0, 0, 4, self.height()), QColor(colours.foreground))

    def _paint_text(self, painter: QPainter) -> None:
        top, width = (self.height() - _ICON_PX - 22) // 2, self.width()
        draw_icon(painter, self._icon, QRect(0, top, width, _ICON_PX), painter.pen().color())
        text_area = QRect(2, top + _ICON_PX + 4, width - 2, 18)
        painter.drawText(text_area, Qt.AlignmentFlag.AlignCenter, self.text())


class NavigationRail(QWidget):
    """One button for each `(key, text, Lucide icon name)` in `sections`. The first is selected."""

    selected = Signal(object)  # The section's key. Emitted only on a tap.

    def __init__(self, sections: Iterable[tuple[str, str, str]]) -> None:
        super().__init__()
        self.buttons = {key: _RailButton(text, icon) for key, text, icon in sections}
        for key, button in self.buttons.items():
            button.clicked.connect(partial(self._select_section, key))
        layout = create_column(*self.buttons.values(), spacing=0)
        layout.addStretch()
        layout.setContentsMargins(0, SPACING_PX, 1, 0)
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        self.set_value(next(iter(self.buttons)))

    def set_value(self, key: str) -> None:
        """Select the section `key` without emitting `selected`."""
        self.value = key
        for other_key, button in self.buttons.items():
            button.setChecked(other_key == key)

    def _select_section(self, key: str, is_checked: bool = False) -> None:
        self.set_value(key)
        self.selected.emit(key)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = get_theme()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.surface))
            painter.fillRect(QRect(self.width() - 1, 0, 1, self.height()), QColor(theme.divider))
