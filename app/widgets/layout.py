"""Box layout helpers, cards and touch scroll areas."""

from collections.abc import Iterable, Sequence

from PySide6.QtCore import QCoreApplication, QEvent, QObject, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QBoxLayout,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QScrollBar,
    QScroller,
    QScrollerProperties,
    QVBoxLayout,
    QWidget,
)

from app.widgets.icons import TONE_ICONS, Icon
from app.widgets.labels import Label
from app.widgets.theme import CORNER_RADIUS_PX, MARGIN_PX, SPACING_PX, PaletteRole, Tone, get_theme

type LayoutItem = QWidget | QLayout | None  # None adds a stretch.


def create_row(*items: LayoutItem, spacing: int = SPACING_PX, margin: int = 0) -> QHBoxLayout:
    """Return a horizontal layout of `items`. `spacing` and `margin` are in px."""
    return _populate_layout(QHBoxLayout(), items, spacing, margin)


def create_column(*items: LayoutItem, spacing: int = SPACING_PX, margin: int = 0) -> QVBoxLayout:
    """Return a vertical layout of `items`. `spacing` and `margin` are in px."""
    return _populate_layout(QVBoxLayout(), items, spacing, margin)


def create_grid(
    widgets: Iterable[QWidget], column_count: int, *, spacing: int = SPACING_PX
) -> QGridLayout:
    """Return a grid of `widgets` in `column_count` equal columns. `spacing` is in px."""
    grid = QGridLayout()
    grid.setSpacing(spacing)
    for index, widget in enumerate(widgets):
        grid.addWidget(widget, *divmod(index, column_count))
    for column_index in range(column_count):
        grid.setColumnStretch(column_index, 1)
    return grid


def _populate_layout[Box: QBoxLayout](
    box: Box, items: Sequence[LayoutItem], spacing: int, margin: int
) -> Box:
    box.setSpacing(spacing)
    box.setContentsMargins(margin, margin, margin, margin)
    add_items(box, *items)
    return box


def add_items(box: QBoxLayout, *items: LayoutItem) -> None:
    """Append widgets and layouts to `box`. An item of None adds a stretch."""
    for item in items:
        if item is None:
            box.addStretch(1)
        elif isinstance(item, QLayout):
            box.addLayout(item)
        else:
            box.addWidget(item)


def clear_layout(layout: QLayout) -> None:
    """Remove all items from `layout` recursively, and delete their widgets."""
    while (item := layout.takeAt(0)) is not None:
        if (widget := item.widget()) is not None:
            widget.hide()
            widget.deleteLater()
        elif (child_layout := item.layout()) is not None:
            clear_layout(child_layout)


class Surface(QWidget):
    """An edge-to-edge container in the surface colour; `body` is a vertical layout of `items`."""

    def __init__(self, *items: LayoutItem, margin: int = MARGIN_PX) -> None:
        super().__init__()
        self.body = create_column(*items, margin=margin)
        self.setLayout(self.body)
        self.setBackgroundRole(PaletteRole.Base)
        self.setAutoFillBackground(True)


class Card(QWidget):
    """A rounded container whose `body` is a vertical layout of `items`.

    The background is the tint of `tone`, or its solid fill if `filled`. `outlined` adds a
    hairline, for a plain card on a `Surface` or in a dialog.
    """

    def __init__(
        self,
        *items: LayoutItem,
        tone: Tone = "plain",
        margin: int = MARGIN_PX,
        spacing: int = SPACING_PX,
        filled: bool = False,
        outlined: bool = False,
    ) -> None:
        super().__init__()
        self._tone: Tone = tone
        self._is_filled, self._is_outlined = filled, outlined
        self.body = create_column(*items, margin=margin, spacing=spacing)
        self.setLayout(self.body)

    def set_tone(self, tone: Tone, *, filled: bool = False) -> None:
        """Set the background from `tone`. Colour must never be the only indicator of meaning."""
        if (tone, filled) != (self._tone, self._is_filled):
            self._tone, self._is_filled = tone, filled
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = get_theme()
        background = theme.get_background(self._tone, filled=self._is_filled)
        outline = theme.divider if self._is_outlined and not self._is_filled else None
        with QPainter(self) as painter:
            # Repainting one child label must not rasterize the whole antialiased shape.
            if (
                self.rect()
                .adjusted(CORNER_RADIUS_PX, 1, -CORNER_RADIUS_PX, -1)
                .contains(event.rect())
            ):
                painter.fillRect(event.rect(), QColor(background))
            else:
                draw_box(painter, self.rect(), background, outline)


def draw_box(
    painter: QPainter,
    area: QRect | QRectF,
    background: QColor | str | None,
    outline: QColor | str | None = None,
    radius: float = CORNER_RADIUS_PX,
) -> None:
    """Draw a rounded rectangle with a 1 px `outline`. A colour of None is not painted."""
    inset = 0 if outline is None else 0.5
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setBrush(Qt.BrushStyle.NoBrush if background is None else QColor(background))
    painter.setPen(Qt.PenStyle.NoPen if outline is None else QColor(outline))
    painter.drawRoundedRect(QRectF(area).adjusted(inset, inset, -inset, -inset), radius, radius)


class MessageCard(Card):
    """A tinted card with the icon of `tone` and one label, hidden while the text is empty."""

    def __init__(self, text: str = "", tone: Tone = "warning") -> None:
        self.label = Label(text, tone=tone)
        self._icon = Icon(TONE_ICONS[tone], tone)
        row = create_row(self._icon, self.label, spacing=10)
        super().__init__(row, tone=tone)
        self.body.setContentsMargins(MARGIN_PX, SPACING_PX, MARGIN_PX, SPACING_PX)
        if not text:
            self.hide()

    def set_text_or_hide(self, text: str, tone: Tone | None = None) -> None:
        """Set `text` and, if given, `tone`. Hide the card if `text` is empty."""
        if tone:
            self.set_tone(tone)
            self.label.set_tone(tone)
            self._icon.set_icon(TONE_ICONS[tone], tone)
        self.label.setText(text)
        self.setHidden(not text)


class _ScrollIndicator(QScrollBar):
    """A narrow scroll bar that indicates the position. Users scroll by dragging the content."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedWidth(10)

    def paintEvent(self, event: QPaintEvent) -> None:
        scale = self.height() / max(1, self.maximum() + self.pageStep())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(get_theme().border))
            painter.drawRoundedRect(
                QRectF(4, self.value() * scale, 6, self.pageStep() * scale), 3, 3
            )


class ScrollArea(QScrollArea):
    """A vertical touch scroll area whose `body` is a vertical layout of `items`."""

    def __init__(self, *items: LayoutItem, spacing: int = SPACING_PX) -> None:
        super().__init__()
        # Wrapping a viewport made by Qt has PySide load every widget class, which slows start-up.
        self.setViewport(QWidget())
        self.body = create_column(*items, spacing=spacing)
        content = QWidget()
        content.setLayout(create_column(self.body, None, spacing=0))
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBar(_ScrollIndicator())
        content.setAutoFillBackground(False)
        self.viewport().setAutoFillBackground(False)
        enable_touch_scrolling(self)

    def settle_layout(self) -> None:
        """Lay out the content now, innermost first, instead of over several event loop passes.

        Otherwise Qt paints between two passes, and paints again whatever the later ones move.
        """
        for index in range(self.body.count()):
            if (item := self.body.itemAt(index)) and (widget := item.widget()):
                QCoreApplication.sendPostedEvents(widget, QEvent.Type.LayoutRequest)
        for receiver in (self.widget(), self.viewport(), self):
            QCoreApplication.sendPostedEvents(receiver, QEvent.Type.LayoutRequest)

    def scroll_to_top(self) -> None:
        """Stop any kinetic scrolling and reset the scroll position."""
        QScroller.scroller(self.viewport()).stop()
        self.verticalScrollBar().setValue(0)


class _PressCanceller(QObject):
    """Releases pressed buttons when a drag starts.

    `QScroller` consumes the release event, so a pressed button would otherwise look selected.
    """

    def on_scroller_state_changed(self, state: QScroller.State) -> None:
        if state == QScroller.State.Dragging and (area := self.parent()):
            for button in area.findChildren(QAbstractButton):
                button.setDown(False)


def enable_touch_scrolling(area: QAbstractScrollArea) -> None:
    """Make a drag scroll `area` and cancel the button press that started it."""
    # Pens and resistive screens send mouse events, and Qt synthesizes them for unhandled touches.
    QScroller.grabGesture(area.viewport(), QScroller.ScrollerGestureType.LeftMouseButtonGesture)
    # The call returns a new gesture ID, for which PySide creates an enum class of about 5 kB. Its
    # private cache would keep that class until the process ends.
    getattr(Qt.GestureType, "_sbk_missing_", {}).clear()
    metric = QScrollerProperties.ScrollMetric
    no_overshoot = QScrollerProperties.OvershootPolicy.OvershootAlwaysOff
    properties = QScrollerProperties()
    properties.setScrollMetric(metric.MousePressEventDelay, 0.0)
    properties.setScrollMetric(metric.VerticalOvershootPolicy, no_overshoot)
    properties.setScrollMetric(metric.HorizontalOvershootPolicy, no_overshoot)
    scroller = QScroller.scroller(area.viewport())
    scroller.setScrollerProperties(properties)
    scroller.stateChanged.connect(_PressCanceller(area).on_scroller_state_changed)
