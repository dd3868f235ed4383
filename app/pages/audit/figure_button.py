"""A figure of the audit as one touch target."""

from collections.abc import Callable

from PySide6.QtCore import QRect, QSize
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QSizePolicy, QWidget

from app.pages.audit.confidence_intervals import AuditEstimate
from app.pages.audit.report import format_estimate, format_estimate_details
from app.widgets.buttons import Button
from app.widgets.icons import draw_icon
from app.widgets.labels import Label
from app.widgets.layout import add_items, create_column
from app.widgets.theme import ICON_PX, MARGIN_PX, SPACING_PX


class FigureButton(Button):
    """Shows `estimate` below `heading`, if given, and above `details`. `name` is its text."""

    def __init__(
        self,
        name: str,
        estimate: AuditEstimate,
        on_tap: Callable[[], object],
        *details: QWidget,
        heading: str = "",
    ) -> None:
        super().__init__(name, on_tap, "row")
        value, interval = format_estimate(estimate), format_estimate_details(estimate)
        self.setAccessibleName(f"{name}: {value}, {interval}")
        labels = [Label(heading, "label")] if heading else []
        labels += [Label(value, "title"), Label(interval, "caption")]
        labels[0].setContentsMargins(0, 0, ICON_PX, 0)
        self._column = create_column(*labels, *details[:-1], None, spacing=2)
        add_items(self._column, *details[-1:])
        self._column.setContentsMargins(MARGIN_PX, SPACING_PX, MARGIN_PX, SPACING_PX)
        self.setLayout(self._column)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def sizeHint(self) -> QSize:
        return self._column.sizeHint()

    def does_text_fit(self) -> bool:
        """Return whether the labels are fully visible at the button's current size."""
        return self._column.totalHeightForWidth(self.width()) <= self.height()

    def _paint_text(self, painter: QPainter) -> None:
        area = QRect(self.width() - ICON_PX - SPACING_PX, SPACING_PX, ICON_PX, ICON_PX)
        draw_icon(painter, "chevron-right", area, painter.pen().color())
