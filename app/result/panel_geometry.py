"""Positions the result panel's sections so that the destination and critical alerts stay in view.

A box layout would shrink every section alike. Here space is granted by priority: the actions, the
destination, the critical alerts, the scale's total, the other alerts, the model's summary, the
scale's sum, and last the model's whole card. Whatever gets no space is still in the Why? dialog.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QRect, Qt
from PySide6.QtWidgets import QScrollArea, QWidget

from app.result.alert_list import AlertList
from app.result.prediction_panel import PredictionSummary
from app.result.scale_card import ScaleCard
from app.widgets.theme import MIN_TOUCH_TARGET_PX, SMALL_SPACING_PX

SECTION_SPACING_PX = 6
_MIN_SCROLL_HEIGHT_PX = MIN_TOUCH_TARGET_PX + SECTION_SPACING_PX
_PROBABILITY_HEIGHT_PX = 166  # From the top of the model's card to the bottom of its bar.
_WIDE_PROBABILITY_HEIGHT_PX = 146
_SCROLL_BAR_PX = 12
_LEFT_COLUMN_FRACTION = 0.49


@dataclass(frozen=True)
class PanelSections:
    """The panel's sections. `critical_area` is the scroll area of `critical_alerts`.

    `scroll_area` holds the `notices`, and then `prediction` or its `summary`.
    """

    destination: QWidget
    disagreement: QWidget
    scale: ScaleCard
    critical_alerts: AlertList
    critical_area: QScrollArea
    scroll_area: QWidget
    footer: QWidget
    notices: Sequence[QWidget]
    prediction: QWidget
    summary: PredictionSummary

    def arrange(self, area: QRect, *, is_wide: bool) -> None:
        """Fill `area` with one column, or with two if `is_wide`."""
        area = QRect(area)
        footer_height = _measure_height(self.footer, area.width())
        area.setHeight(area.height() - footer_height - SECTION_SPACING_PX)
        footer_top = area.bottom() + 1 + SECTION_SPACING_PX
        self.footer.setGeometry(area.left(), footer_top, area.width(), footer_height)
        if is_wide:
            self._arrange_two_columns(area)
        else:
            self._position_destination(area)
            critical_height = self._measure_critical_alerts(area.width())
            scroll_height = max(self._measure_scroll_content(area.width()), _MIN_SCROLL_HEIGHT_PX)
            self._position_scale(area, critical_height, scroll_height)
            self._position_critical_alerts(area, critical_height)
            self._position_scroll_area(area, _PROBABILITY_HEIGHT_PX)

    def measure_wide_height(self, width: int) -> int:
        """Return the px that two columns, `width` px in total, need without the scale's sum."""
        left_width = round(width * _LEFT_COLUMN_FRACTION)
        cards = (self.destination, self.disagreement)
        left_height = self._measure_scale(left_width)[0] + _measure_stack(cards, left_width)
        right_width = width - left_width - SECTION_SPACING_PX
        critical_height = self._measure_critical_alerts(right_width)
        scroll_height = self._measure_scroll_content(right_width)
        content_height = min(
            max(left_height, critical_height + scroll_height),
            max(left_height + scroll_height, critical_height),
        )
        return content_height + 2 * SECTION_SPACING_PX + _measure_height(self.footer, width)

    def _arrange_two_columns(self, area: QRect) -> None:
        left_width = round(area.width() * _LEFT_COLUMN_FRACTION)
        left = QRect(area.left(), area.top(), left_width, area.height())
        right = area.adjusted(left_width + SECTION_SPACING_PX, 0, 0, 0)
        self._position_destination(left)
        self._position_critical_alerts(right, self._measure_critical_alerts(right.width()))
        scroll_height = max(self._measure_scroll_content(right.width()), _MIN_SCROLL_HEIGHT_PX)
        left_space = left.height() - self._measure_scale(left_width)[0] - SECTION_SPACING_PX
        is_right_full = right.height() < min(scroll_height, max(left_space, MIN_TOUCH_TARGET_PX))
        self._position_scale(left, 0, scroll_height if is_right_full else 0)
        self._position_scroll_area(left if is_right_full else right, _WIDE_PROBABILITY_HEIGHT_PX)

    def _position_destination(self, area: QRect) -> None:
        for widget in (self.destination, self.disagreement):
            if not widget.isHidden():
                _position_at_top(widget, area, _measure_height(widget, area.width()))

    def _measure_scale(self, card_width: int) -> tuple[int, int]:
        """Return the px that the scale card needs without its details, and for its details."""
        margins = self.scale.body.contentsMargins()
        width = card_width - margins.left() - margins.right()
        height = _measure_height(self.scale.header, width) + margins.top() + margins.bottom()
        return height, _measure_height(self.scale.details, width)

    def _measure_scroll_content(self, width: int) -> int:
        """Return the px of the notices and the model's summary in a scroll area of `width` px."""
        width -= _SCROLL_BAR_PX
        summary_height = _measure_height(self.summary, width) if self.summary.has_estimate else 0
        return _measure_stack(self.notices, width) + summary_height

    def _position_scale(self, area: QRect, critical_height: int, scroll_height: int) -> None:
        """Position the scale in `area`, reserving `critical_height` and `scroll_height` px."""
        height, details_height = self._measure_scale(area.width())
        spare_height = area.height() - height - critical_height
        has_room = details_height + scroll_height + 2 * SECTION_SPACING_PX <= spare_height
        self.scale.details.setHidden(not has_room)
        self.scale.setHidden(spare_height < min(scroll_height, _MIN_SCROLL_HEIGHT_PX))
        if not self.scale.isHidden():
            _position_at_top(self.scale, area, height + details_height if has_room else height)

    def _measure_critical_alerts(self, width: int) -> int:
        heights = [_measure_height(row, width) for row in self.critical_alerts.rows]
        return sum(heights) + SMALL_SPACING_PX * max(len(heights) - 1, 0)

    def _position_critical_alerts(self, area: QRect, height: int) -> None:
        self.critical_area.setHidden(not height)
        if height:
            # A scroll bar left from a narrower layout would wrap the text, and so stay needed.
            policy = Qt.ScrollBarPolicy
            self.critical_area.setVerticalScrollBarPolicy(
                policy.ScrollBarAsNeeded if height > area.height() else policy.ScrollBarAlwaysOff
            )
            _position_at_top(self.critical_area, area, min(height, area.height()))

    def _position_scroll_area(self, area: QRect, probability_height: int) -> None:
        """Fill `area`, with the model's summary if its card's `probability_height` does not fit."""
        notices_height = _measure_stack(self.notices, area.width() - _SCROLL_BAR_PX)
        is_summary = (
            self.summary.has_estimate and notices_height + probability_height > area.height()
        )
        if self.summary.isHidden() == is_summary:
            self.summary.setHidden(not is_summary)
            self.prediction.setHidden(is_summary)
        self.scroll_area.setHidden(area.height() < MIN_TOUCH_TARGET_PX)
        self.scroll_area.setGeometry(area)


def _measure_height(widget: QWidget, width: int) -> int:
    if layout := widget.layout():
        layout.activate()  # Discards the heights that nested layouts cached for the old texts.
    return widget.heightForWidth(width)


def _measure_stack(widgets: Sequence[QWidget], width: int) -> int:
    displayed = (widget for widget in widgets if not widget.isHidden())
    return sum(_measure_height(widget, width) + SECTION_SPACING_PX for widget in displayed)


def _position_at_top(widget: QWidget, area: QRect, height: int) -> None:
    """Give `widget` the top `height` px of `area`, and remove them from `area`."""
    widget.setGeometry(area.left(), area.top(), area.width(), height)
    area.setTop(area.top() + height + SECTION_SPACING_PX)
