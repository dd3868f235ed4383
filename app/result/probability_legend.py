"""The legend of the stacked probability bar."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from app.formatting import format_percent
from app.widgets.fonts import CAPTION_FONT_PX, create_font, measure_text
from app.widgets.labels import Label
from app.widgets.layout import clear_layout, draw_box
from app.widgets.theme import get_theme

_SWATCH_PX = 10


class ProbabilityLegend(QWidget):
    """Lists the classes after the bar's first, each with its colour and its probability."""

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[tuple[Label, Label]] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(_SWATCH_PX + 6, 0, 0, 0)
        self._grid.setVerticalSpacing(0)
        self._grid.setColumnStretch(0, 1)

    def set_entries(self, entries: Sequence[tuple[str, float]], target_probability: float) -> None:
        """Display each translated name and probability (0 to 1) in `entries`.

        The likeliest is bold if it exceeds `target_probability`, that of the bar's first class.
        """
        if len(entries) != len(self._rows):
            clear_layout(self._grid)
            self._rows = [self._create_row(index) for index in range(len(entries))]
        highest = max((probability for _, probability in entries), default=0)
        for row, (name, probability) in zip(self._rows, entries, strict=True):
            is_leading = probability == highest > target_probability
            for label, text in zip(row, (name, format_percent(probability)), strict=True):
                label.setText(text)
                if label.font().bold() != is_leading:
                    label.setFont(create_font(CAPTION_FONT_PX, bold=is_leading))

    def _create_row(self, index: int) -> tuple[Label, Label]:
        name_label, value_label = Label("", "caption"), Label("", "caption", wrap=False)
        value_label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        # A label of fixed size does not invalidate the layout when its text changes.
        width, height = measure_text(format_percent(1), CAPTION_FONT_PX, True)
        value_label.setFixedSize(width + 1, height)
        self._grid.addWidget(name_label, index, 0)
        self._grid.addWidget(value_label, index, 1)
        return name_label, value_label

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for (label, _), colour in zip(self._rows, get_theme().series[1:], strict=False):
                area = label.geometry()
                area.setRect(0, area.center().y() - _SWATCH_PX // 2 + 1, _SWATCH_PX, _SWATCH_PX)
                draw_box(painter, area, colour, radius=3)
