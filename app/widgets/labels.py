"""Word-wrapped plain-text labels."""

from collections.abc import Sequence
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QLabel

from app.i18n import localise
from app.widgets.fonts import (
    BODY_FONT_PX,
    CAPTION_FONT_PX,
    DISPLAY_FONT_PX,
    FIGURE_FONT_PX,
    HEADING_FONT_PX,
    SMALL_FONT_PX,
    TITLE_FONT_PX,
    create_font,
)
from app.widgets.theme import PaletteRole, Tone

type LabelStyle = Literal[
    "caption",
    "overline",
    "small",
    "compact",
    "label",
    "body",
    "strong",
    "muted",
    "heading",
    "title",
    "display",
    "figure",
]

_STYLE_FONTS: dict[LabelStyle, tuple[int, bool]] = {
    "caption": (CAPTION_FONT_PX, False),
    "overline": (CAPTION_FONT_PX, True),
    "small": (SMALL_FONT_PX, False),
    "compact": (SMALL_FONT_PX, False),
    "label": (SMALL_FONT_PX, True),
    "body": (BODY_FONT_PX, False),
    "strong": (BODY_FONT_PX, True),
    "muted": (BODY_FONT_PX, False),
    "heading": (HEADING_FONT_PX, True),
    "title": (TITLE_FONT_PX, True),
    "display": (DISPLAY_FONT_PX, True),
    "figure": (FIGURE_FONT_PX, True),
}
_MUTED_STYLES = ("caption", "overline", "small", "muted")
_MAX_CACHED_HEIGHTS = 32
_TONE_ROLES: dict[Tone, PaletteRole] = {
    "plain": PaletteRole.WindowText,
    "accent": PaletteRole.Link,
    "good": PaletteRole.ToolTipText,
    "warning": PaletteRole.LinkVisited,
    "danger": PaletteRole.BrightText,
}


def format_bullet_list(lines: Sequence[str]) -> str:
    """Return the translated `lines` joined by newlines, with bullets if there are two or more."""
    return "\n".join(f"• {line}" if len(lines) > 1 else line for line in map(localise, lines))


class Label(QLabel):
    """A plain-text label. A `Message` is translated; any other string is displayed verbatim.

    `filled` selects the text colour for the solid fill of `tone`.
    """

    def __init__(
        self,
        text: str = "",
        style: LabelStyle = "body",
        tone: Tone = "plain",
        *,
        wrap: bool = True,
        filled: bool = False,
    ) -> None:
        super().__init__()
        self._text = ""
        self._heights: dict[tuple[int, int], int] = {}  # By width and minimum height.
        self._is_muted = style in _MUTED_STYLES
        font_size, bold = _STYLE_FONTS[style]
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(wrap)
        font = create_font(font_size, bold=bold)
        if style == "overline":
            font.setCapitalization(QFont.Capitalization.AllUppercase)
            font.setLetterSpacing(QFont.SpacingType.AbsoluteSpacing, 0.4)
        self.setFont(font)
        if wrap:
            # Otherwise one long word, such as a path, would widen the window.
            self.setMinimumWidth(1)
        self.set_tone(tone, filled=filled)
        self.setText(text)

    def setText(self, text: str) -> None:
        if (translated := localise(text)) != self._text:
            self._text, self._heights = translated, {}
            super().setText(translated)

    def clear(self) -> None:
        self.setText("")

    def setFont(self, font: QFont | str | Sequence[str]) -> None:
        self._heights = {}
        super().setFont(font)

    def heightForWidth(self, width: int) -> int:
        # `QLabel` shapes its text on every call, and each enclosing layout makes several.
        key = width, self.minimumHeight()
        if key not in self._heights:
            if len(self._heights) >= _MAX_CACHED_HEIGHTS:
                self._heights = {}
            self._heights[key] = super().heightForWidth(width)
        return self._heights[key]

    def set_text_or_hide(self, text: str) -> None:
        """Set `text`, and hide the label if it is empty."""
        self.setText(text)
        self.setHidden(not text)

    def set_tone(self, tone: Tone, *, filled: bool = False) -> None:
        """Set the text colour from `tone`. Colour must never be the only indicator of meaning."""
        if filled:
            role = PaletteRole.Shadow if tone == "warning" else PaletteRole.ToolTipBase
        elif self._is_muted and tone == "plain":
            role = PaletteRole.PlaceholderText
        else:
            role = _TONE_ROLES[tone]
        if role != self.foregroundRole():
            self.setForegroundRole(role)
