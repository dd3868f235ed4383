"""A row of joined answer buttons whose selected option is styled by its severity."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from app.i18n import localise, tr
from app.widgets.buttons import Button, ButtonColours, ChoiceGroup
from app.widgets.fonts import CONTROL_FONT_PX, create_font, measure_text
from app.widgets.icons import draw_icon
from app.widgets.layout import draw_box
from app.widgets.theme import CORNER_RADIUS_PX, get_theme

type Severity = Literal["neutral", "normal", "mild", "severe"]

_SEVERITY_ICONS: dict[Severity, str] = {
    "neutral": "check",
    "normal": "check",
    "mild": "triangle-alert",
    "severe": "octagon-alert",
}
_ICON_PX = 16
_ICON_SPACING_PX = 5
_PADDING_PX = 4
_CENTRED_TEXT_FLAGS = Qt.AlignmentFlag.AlignCenter.value | Qt.TextFlag.TextWordWrap.value


class Segment(Button):
    """One option of a `SegmentedControl`. Its size does not depend on its state."""

    def __init__(self, text: str, severity: Severity, font_size: int) -> None:
        super().__init__(text, font_size=font_size, padding=_PADDING_PX)
        self.severity: Severity = severity
        self.is_first = self.is_last = self.is_previous = False

    def _select_colours(self) -> ButtonColours:
        theme = get_theme()
        if self.isDown():
            return ButtonColours(theme.accent_tint, theme.border, theme.accent)
        if not self.isChecked():
            foreground = theme.text if self.isEnabled() else theme.muted
            outline = theme.border if self.isEnabled() else theme.divider
            return ButtonColours(theme.control, outline, foreground)
        background, foreground = {
            "neutral": (theme.plain_fill, theme.on_fill),
            "normal": (theme.good_tint, theme.good),
            "mild": (theme.warning_fill, theme.on_warning_fill),
            "severe": (theme.danger_fill, theme.on_fill),
        }[self.severity]
        return ButtonColours(background, theme.border, foreground)

    def _paint_frame(self, painter: QPainter, colours: ButtonColours) -> None:
        # An inner side's corners are placed outside the widget, where they are clipped.
        overhang = 2 * CORNER_RADIUS_PX
        frame = self.rect().adjusted(
            0 if self.is_first else -overhang, 0, 0 if self.is_last else overhang, 0
        )
        draw_box(painter, frame, colours.background, colours.outline)
        if not self.is_first and colours.outline:
            painter.fillRect(QRect(0, 0, 1, self.height()), QColor(colours.outline))
        if self.is_previous:
            # A checked segment's icon and two lines of text need the segment's full height.
            inset = 1.5 if self.isChecked() else 3.5
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.setPen(QPen(QColor(colours.foreground), 1, Qt.PenStyle.DashLine))
            painter.drawRoundedRect(
                QRectF(self.rect()).adjusted(inset, inset, -inset, -inset), 7, 7
            )

    def _paint_text(self, painter: QPainter) -> None:
        area, colour = self.rect().adjusted(_PADDING_PX, 0, -_PADDING_PX, 0), painter.pen().color()
        icon = "history" if self.is_previous else ""
        if self.isChecked():
            icon = _SEVERITY_ICONS[self.severity]
        if icon:
            icon_area, text_area = self._compute_content_areas(area)
            # The dashed outline alone marks a previous answer whose icon has no room inside it.
            is_stacked = icon_area.height() < area.height()
            if self.isChecked() or not is_stacked or icon_area.top() >= _PADDING_PX:
                draw_icon(painter, icon, icon_area, colour)
                area = text_area
        painter.setFont(create_font(self._font_size, bold=self.isChecked()))
        painter.drawText(area, _CENTRED_TEXT_FLAGS, self.text())

    def _compute_content_areas(self, area: QRect) -> tuple[QRect, QRect]:
        """Return the icon's and the text's part of `area`: side by side if they fit, or stacked."""
        icon_width = _ICON_PX + _ICON_SPACING_PX
        text = self.text()
        width, height = measure_text(text, self._font_size, True, area.width())
        if width + icon_width + 2 <= area.width():
            left = area.left() + (area.width() - width - icon_width) // 2
            icon_area = QRect(left, 0, _ICON_PX, area.height())
            return icon_area, area.adjusted(icon_width, 0, 0, 0)
        size = max(10, min(_ICON_PX, area.height() - height - 2))
        top = max(1, (area.height() - height - size) // 2)
        return (
            QRect(area.left(), top, area.width(), size),
            QRect(area.left(), top + size, area.width(), height),
        )

    def sizeHint(self) -> QSize:
        return QSize(self.minimumSizeHint().width(), super().sizeHint().height())


class SegmentedControl(ChoiceGroup):
    """A `ChoiceGroup` drawn as one joined row, with a segment for each `(value, text)`.

    `severities` maps values to their style when selected; the default is neutral. `name`, the
    question, prefixes each segment's accessible name. `font_size` is in px.
    """

    def __init__(
        self,
        options: Iterable[tuple[Any, str]],
        *,
        severities: Mapping[Any, Severity] | None = None,
        required: bool = False,
        name: str = "",
        font_size: int = CONTROL_FONT_PX,
    ) -> None:
        self._severities, self._font_size = severities or {}, font_size
        self.segments: dict[Any, Segment] = {}
        super().__init__(options, required=required)
        self._grid.setSpacing(0)
        segments = list(self.segments.values())
        segments[0].is_first = segments[-1].is_last = True
        self.set_name(name)

    def _create_button(self, value: Any, text: str) -> Button:
        self.segments[value] = Segment(
            text, self._severities.get(value, "neutral"), self._font_size
        )
        return self.segments[value]

    def set_name(self, name: str) -> None:
        """Set the question that prefixes each segment's accessible name."""
        name = localise(name)
        self.setAccessibleName(name)
        for segment in self.segments.values():
            segment.setAccessibleName(f"{name}: {segment.text()}" if name else "")

    def set_previous_value(self, value: Any) -> None:
        """Mark `value` as the previous examination's answer. None removes the mark."""
        for option, segment in self.segments.items():
            is_previous = value is not None and option == value
            if is_previous != segment.is_previous:
                segment.is_previous = is_previous
                segment.setAccessibleDescription(tr("Previous answer") if is_previous else "")
                segment.update()
