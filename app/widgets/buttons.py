"""Touch buttons with word-wrapped text and a minimum size of 48 x 48 px."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

from PySide6.QtCore import QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeySequence, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from app.i18n import localise
from app.widgets.fonts import CONTROL_FONT_PX, create_font, measure_text
from app.widgets.icons import draw_icon
from app.widgets.input_guard import GuardedButton
from app.widgets.layout import draw_box
from app.widgets.theme import (
    CORNER_RADIUS_PX,
    ICON_PX,
    MIN_TOUCH_TARGET_PX,
    SPACING_PX,
    get_theme,
)

type ButtonVariant = Literal[
    "plain", "primary", "danger", "warning", "quiet", "row", "advised row", "tab", "option", "bar"
]

_ROW_VARIANTS = ("row", "advised row")
_REGULAR_WEIGHT_VARIANTS = (*_ROW_VARIANTS, "option")
_VERTICAL_PADDING_PX = 3
_UNLIMITED_WIDTH_PX = 10_000
_WORD_WRAP_FLAG = Qt.TextFlag.TextWordWrap.value


class ButtonColours(NamedTuple):
    """A button's hex colours in its current state. None means not painted."""

    background: str | None
    outline: str | None
    foreground: str


class Button(GuardedButton):
    """A touch button that calls `on_tap` when clicked. `font_size` and `padding` are in px.

    The `row` variants are left-aligned, for lists; `quiet` and `tab` have no outline; `bar` is for
    the top bar. `icon` and `trailing_icon` are Lucide names. With `icon_only`, `text` is not
    painted and serves as the accessible name.
    """

    def __init__(
        self,
        text: str = "",
        on_tap: Callable[[], object] | None = None,
        variant: ButtonVariant = "plain",
        *,
        font_size: int = CONTROL_FONT_PX,
        padding: int = 14,
        icon: str = "",
        trailing_icon: str = "",
        icon_only: bool = False,
    ) -> None:
        super().__init__()
        self._variant: ButtonVariant = variant
        self._padding = padding
        self._on_tap = on_tap
        self._icon, self._trailing_icon, self._is_icon_only = icon, trailing_icon, icon_only
        self._font_size, self._is_bold = font_size, variant not in _REGULAR_WEIGHT_VARIANTS
        self.setFont(create_font(font_size, bold=self._is_bold))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.setText(text)
        self.clicked.connect(self._on_clicked)

    def _on_clicked(self) -> None:
        if self._on_tap:
            self._on_tap()

    def setText(self, text: str) -> None:
        super().setText(localise(text))
        if "&" in text:  # Qt interprets an ampersand as a mnemonic marker.
            self.setShortcut(QKeySequence())

    def set_variant(self, variant: ButtonVariant) -> None:
        """Set the visual style, and repaint if it changed."""
        if variant != self._variant:
            self._variant = variant
            self.update()

    def set_icon(self, icon: str, *, icon_only: bool = False) -> None:
        """Set the leading icon (none if empty), and whether it is painted without the text."""
        if (icon, icon_only) != (self._icon, self._is_icon_only):
            self._icon, self._is_icon_only = icon, icon_only
            self.updateGeometry()
            self.update()

    def _compute_icon_widths(self) -> tuple[int, int]:
        """Return the px that the leading and the trailing icon take, with their spacing."""
        width = ICON_PX + SPACING_PX
        return width if self._icon else 0, width if self._trailing_icon else 0

    def _compute_required_size(self, width: int) -> QSize:
        """Return the size in px that the text needs when wrapped to a button `width` px wide."""
        if self._is_icon_only:
            return QSize(MIN_TOUCH_TARGET_PX, MIN_TOUCH_TARGET_PX)
        reserved_width = 2 * self._padding + sum(self._compute_icon_widths())
        text_width, text_height = measure_text(
            self.text(), self._font_size, self._is_bold, width - reserved_width
        )
        vertical_padding = SPACING_PX if self._variant in _ROW_VARIANTS else _VERTICAL_PADDING_PX
        return QSize(
            max(MIN_TOUCH_TARGET_PX, text_width + reserved_width + 1),
            max(MIN_TOUCH_TARGET_PX, text_height + 2 * vertical_padding),
        )

    def sizeHint(self) -> QSize:
        return QSize(
            self._compute_required_size(_UNLIMITED_WIDTH_PX).width(), self._compute_wrapped_height()
        )

    def _compute_wrapped_height(self) -> int:
        has_geometry = self.testAttribute(Qt.WidgetAttribute.WA_Resized)
        return self.heightForWidth(self.width() if has_geometry else _UNLIMITED_WIDTH_PX)

    def resizeEvent(self, event: QResizeEvent) -> None:
        # A layout limits a fixed-height button to its size hint, so update the hint after wrapping.
        if self._compute_wrapped_height() > self.height():
            self.updateGeometry()

    def minimumSizeHint(self) -> QSize:
        # A list row may contain a long user-entered name, which must not widen the window.
        return QSize(
            MIN_TOUCH_TARGET_PX
            if self._variant in _ROW_VARIANTS
            else self._compute_required_size(0).width(),
            MIN_TOUCH_TARGET_PX,
        )

    def heightForWidth(self, width: int) -> int:
        return self._compute_required_size(width).height()

    def does_text_fit(self) -> bool:
        """Return whether the text is fully visible at the button's current size."""
        required = self._compute_required_size(self.width())
        return required.width() <= self.width() + 1 and required.height() <= self.height()

    def _select_colours(self) -> ButtonColours:
        """Return the colours. A checked button is filled, which needs no colour vision to see."""
        theme, variant = get_theme(), self._variant
        if variant == "bar":
            if not self.isEnabled():
                return ButtonColours(None, theme.bar_control, theme.bar_border)
            background = theme.bar if self.isDown() else theme.bar_control
            return ButtonColours(background, theme.bar_border, theme.on_bar)
        is_borderless = variant in ("quiet", "tab")
        if not self.isEnabled():
            if self.isChecked():
                return ButtonColours(theme.chip, theme.border, theme.muted)
            return ButtonColours(None, None if is_borderless else theme.divider, theme.border)
        if self.isDown():
            return ButtonColours(theme.accent_tint, theme.accent, theme.accent)
        if variant == "tab":
            if self.isChecked():
                return ButtonColours(theme.accent_tint, None, theme.accent)
            return ButtonColours(None, None, theme.muted)
        if variant == "danger" and self.isChecked():
            return ButtonColours(theme.danger_fill, theme.danger, theme.on_fill)
        if variant == "primary" or self.isChecked():
            return ButtonColours(theme.plain_fill, theme.border, theme.on_fill)
        match variant:
            case "advised row":
                return ButtonColours(theme.accent_tint, theme.accent, theme.accent)
            case "danger":
                return ButtonColours(theme.danger_tint, theme.danger, theme.danger)
            case "warning":
                return ButtonColours(theme.warning_fill, theme.warning, theme.on_warning_fill)
            case "quiet":
                return ButtonColours(None, None, theme.accent)
            case _:
                return ButtonColours(theme.control, theme.border, theme.text)

    def paintEvent(self, event: QPaintEvent) -> None:
        self.record_area()
        colours = self._select_colours()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_frame(painter, colours)
            if self.hasFocus():
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.setPen(QPen(QColor(colours.foreground), 2))
                radius = CORNER_RADIUS_PX - 3
                painter.drawRoundedRect(self.rect().adjusted(3, 3, -3, -3), radius, radius)
            painter.setPen(QColor(colours.foreground))
            self._paint_text(painter)

    def _paint_frame(self, painter: QPainter, colours: ButtonColours) -> None:
        draw_box(painter, self.rect(), colours.background, colours.outline)
        if self._variant == "tab" and self.isChecked():
            width = self.width() - 2 * CORNER_RADIUS_PX
            underline = QRectF(CORNER_RADIUS_PX, self.height() - 4, width, 4)
            draw_box(painter, underline, colours.foreground, radius=2)
        elif self._variant == "option" and self.isChecked():
            text_width = self.width() - 2 * self._padding
            text_area = QRect(0, 0, *measure_text(self.text(), self._font_size, False, text_width))
            text_area.moveCenter(self.rect().center())
            icon_area = QRect(4, 3, 14, 14)
            if icon_area.intersects(text_area.adjusted(0, 2, 0, 0)):
                icon_area = QRect(self.width() // 2 - 5, 0, 10, 10)
            draw_icon(painter, "check", icon_area, colours.foreground)

    def _paint_text(self, painter: QPainter) -> None:
        """Paint the icons and the text in the colour of `painter`'s pen."""
        colour, height = painter.pen().color(), self.height()
        if self._is_icon_only:
            draw_icon(painter, self._icon, QRect(0, (height - 24) // 2, self.width(), 24), colour)
            return
        leading_width, trailing_width = self._compute_icon_widths()
        area = self.rect().adjusted(
            self._padding + leading_width, 0, -self._padding - trailing_width, 0
        )
        is_row = self._variant in _ROW_VARIANTS
        alignment = Qt.AlignmentFlag.AlignLeft if is_row else Qt.AlignmentFlag.AlignHCenter
        flags = (alignment | Qt.AlignmentFlag.AlignVCenter).value | _WORD_WRAP_FLAG
        painter.drawText(area, flags, self.text())
        if not is_row and (self._icon or self._trailing_icon):
            text_width, _ = measure_text(self.text(), self._font_size, self._is_bold, area.width())
            inset = (area.width() - text_width) // 2
            area.adjust(inset, 0, -inset, 0)
        for icon, left in (
            (self._icon, area.left() - leading_width),
            (self._trailing_icon, area.right() + SPACING_PX),
        ):
            if icon:
                draw_icon(painter, icon, QRect(left, 0, ICON_PX, height), colour)


class ChoiceGroup(QWidget):
    """A single-selection grid of buttons, one for each `(value, text)` in `options`.

    Tapping the selected button clears the selection unless `required` is set. `column_count`
    defaults to the number of options.
    """

    selected = Signal(object)  # The value, or None if cleared. Emitted only on a tap.

    def __init__(
        self,
        options: Iterable[tuple[Any, str]],
        *,
        required: bool = False,
        column_count: int | None = None,
        variant: ButtonVariant = "option",
    ) -> None:
        super().__init__()
        self._variant: ButtonVariant = variant
        self.buttons: dict[Any, Button] = {}
        self.value: Any = None
        self._is_required = required
        options = list(options)
        column_count = column_count or len(options)
        self._grid = grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(6)
        for index, (value, text) in enumerate(options):
            button = self._create_button(value, text)
            button.setCheckable(True)
            button.setSizePolicy(_allow_vertical_growth(button.sizePolicy()))
            button.clicked.connect(self._on_button_clicked)
            self.buttons[value] = button
            grid.addWidget(button, *divmod(index, column_count))
            grid.setColumnStretch(index % column_count, 1)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)

    def _create_button(self, value: Any, text: str) -> Button:
        return Button(text, variant=self._variant, padding=5)

    def set_value(self, value: Any) -> None:
        """Select `value`, or nothing if it is None, without emitting `selected`."""
        self.value = value
        for option, button in self.buttons.items():
            button.setChecked(value is not None and option == value)

    def _on_button_clicked(self) -> None:
        value = next(value for value, button in self.buttons.items() if button is self.sender())
        self.set_value(None if value == self.value and not self._is_required else value)
        self.selected.emit(self.value)


def _allow_vertical_growth(policy: QSizePolicy) -> QSizePolicy:
    """Return `policy`, changed so that a button grows to the height of its grid row."""
    policy.setVerticalPolicy(QSizePolicy.Policy.Preferred)
    return policy
