"""Horizontal bars for probabilities and contributions."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QGridLayout, QWidget

from app.widgets.labels import Label
from app.widgets.layout import clear_layout, draw_box
from app.widgets.theme import get_theme


class FractionBar(QWidget):
    """A horizontal bar on a scale from 0 to 1, with an optional error bar. `height` is in px."""

    def __init__(self, height: int = 10) -> None:
        super().__init__()
        self.filled_range = (0.0, 0.0)
        self.interval: tuple[float, float] | None = None
        self.setFixedHeight(height)
        self.setMinimumWidth(60)

    def set_range(
        self, end: float, start: float = 0.0, interval: tuple[float, float] | None = None
    ) -> None:
        """Fill the bar between `start` and `end`, and draw `interval` as an error bar (all 0-1)."""
        self.filled_range, self.interval = (min(start, end), max(start, end)), interval
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, width, height = get_theme(), self.width(), self.height()
        track = QRectF(0, 0, width, min(10, height))
        start, end = (fraction * width for fraction in self.filled_range)
        with QPainter(self) as painter:
            draw_box(painter, track, theme.divider, radius=3)
            filled_area = QRectF(start, 0, end - start, track.height())
            draw_box(painter, filled_area, theme.series[0], radius=3)
            if self.interval:
                low, high = (round(1 + fraction * (width - 2)) for fraction in self.interval)
                painter.setPen(QPen(QColor(theme.text), 2))
                painter.drawLine(low, height - 3, high, height - 3)
                for x in (low, high):
                    painter.drawLine(x, height - 6, x, height)


class StackedBar(QWidget):
    """A bar divided into up to four fractions, in the theme's `series` colours.

    Accompany it with text that names each fraction in the same order.
    """

    def __init__(self, height: int = 14) -> None:
        super().__init__()
        self.fractions: tuple[float, ...] = ()
        self.setFixedHeight(height)

    def set_fractions(self, fractions: Sequence[float], accessible_name: str = "") -> None:
        """Display `fractions`, which sum to at most 1. `accessible_name` gives them as text."""
        self.setAccessibleName(accessible_name)
        if tuple(fractions) != self.fractions:
            self.fractions = tuple(fractions)
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        gap, left = 2, 0.0
        with QPainter(self) as painter:
            for fraction, colour in zip(self.fractions, get_theme().series, strict=False):
                width = fraction * (self.width() + gap)
                segment = QRectF(left, 0, max(1.0, width - gap), self.height())
                draw_box(painter, segment, colour, radius=3)
                left += width


class BarEntry(NamedTuple):
    """One chart row: a label, a formatted value, and the bar's endpoints from 0 to 1."""

    name: str
    value_text: str
    end: float
    start: float = 0.0


class BarChart(QWidget):
    """A grid with a label, a bar `bar_width` px wide and a value for each `BarEntry`."""

    def __init__(self, bar_width: int = 70) -> None:
        super().__init__()
        self._bar_width = bar_width
        self._rows: list[tuple[Label, FractionBar, Label]] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(2)
        self._grid.setColumnStretch(0, 1)

    def set_entries(self, entries: Sequence[BarEntry]) -> None:
        """Display `entries`. Row widgets are reused if their count is unchanged."""
        if len(entries) != len(self._rows):
            clear_layout(self._grid)
            self._rows = [self._create_row(index) for index in range(len(entries))]
        for (name_label, bar, value_label), entry in zip(self._rows, entries, strict=True):
            name_label.setText(entry.name)
            bar.set_range(start=entry.start, end=entry.end)
            value_label.setText(entry.value_text)

    def _create_row(self, row_index: int) -> tuple[Label, FractionBar, Label]:
        name_label, bar, value_label = Label(), FractionBar(), Label("", "strong", wrap=False)
        bar.setFixedWidth(self._bar_width)
        value_label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        value_label.setFixedWidth(value_label.fontMetrics().horizontalAdvance(">99 %") + 2)
        widgets = name_label, bar, value_label
        for column_index, widget in enumerate(widgets):
            self._grid.addWidget(widget, row_index, column_index)
        return widgets
