"""Design tokens: the day and night colours, and layout dimensions. Type tokens are in `fonts`."""

from functools import cache
from typing import Literal, NamedTuple

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from app.widgets.fonts import BODY_FONT_PX as BODY_FONT_PX
from app.widgets.fonts import create_font as create_font
from app.widgets.fonts import measure_text as measure_text

MIN_TOUCH_TARGET_PX = 48  # The minimum for a gloved finger in a moving vehicle.
SMALL_SPACING_PX = 4
SPACING_PX = 8
MARGIN_PX = 12
LARGE_SPACING_PX = 16
CORNER_RADIUS_PX = 10
ICON_PX = 20

PaletteRole = QPalette.ColorRole
type Tone = Literal["plain", "accent", "good", "warning", "danger"]


class Theme(NamedTuple):
    """Hex colours. Text has a contrast of at least 7:1 on its backgrounds, and outlines 3:1."""

    # Backgrounds for any text colour.
    background: str
    surface: str
    control: str
    chip: str
    accent_tint: str
    good_tint: str
    warning_tint: str
    danger_tint: str
    # Text colours.
    text: str
    muted: str
    accent: str
    good: str
    warning: str
    danger: str
    # Solid fills and their text colours.
    on_accent: str  # Text on `accent`.
    plain_fill: str
    accent_fill: str
    good_fill: str
    danger_fill: str
    on_fill: str  # Text on the four fills above.
    warning_fill: str
    on_warning_fill: str
    # The top bar.
    bar: str
    bar_control: str
    bar_border: str
    on_bar: str
    on_bar_muted: str
    # Lines and charts.
    border: str  # The outline of a control.
    divider: str  # A decorative line.
    series: tuple[str, str, str, str]

    def get_foreground(self, tone: Tone, *, filled: bool = False) -> QColor:
        """Return the text colour for `tone`; if `filled`, for text on its solid fill."""
        if filled:
            return QColor(self.on_warning_fill if tone == "warning" else self.on_fill)
        return QColor(self.text if tone == "plain" else getattr(self, tone))

    def get_background(self, tone: Tone, *, filled: bool = False) -> QColor:
        """Return the tint for `tone`, or its solid fill if `filled`."""
        if filled:
            return QColor(getattr(self, f"{tone}_fill"))
        return QColor(self.surface if tone == "plain" else getattr(self, f"{tone}_tint"))


DAY_THEME = Theme(
    background="#e6ebf1",
    surface="#ffffff",
    control="#ffffff",
    chip="#e8ecf2",
    accent_tint="#e0ecfb",
    good_tint="#dcf3e3",
    warning_tint="#fff1cc",
    danger_tint="#fde7e4",
    text="#0f1b2d",
    muted="#3a4859",
    accent="#0a4790",
    good="#0b5028",
    warning="#633d00",
    danger="#8c1912",
    on_accent="#ffffff",
    plain_fill="#0f2744",
    accent_fill="#0b4f9f",
    good_fill="#11602f",
    danger_fill="#a3231b",
    on_fill="#ffffff",
    warning_fill="#ffd875",
    on_warning_fill="#0f1b2d",
    bar="#0f2744",
    bar_control="#1e3c61",
    bar_border="#5a789f",
    on_bar="#ffffff",
    on_bar_muted="#cfdcec",
    border="#73839a",
    divider="#c5ceda",
    series=("#0b4f9f", "#5b8fd0", "#6b2c91", "#73839a"),
)
NIGHT_THEME = Theme(
    background="#090e15",
    surface="#141c27",
    control="#1a2431",
    chip="#222e3d",
    accent_tint="#152a44",
    good_tint="#122e1f",
    warning_tint="#33280e",
    danger_tint="#3a1917",
    text="#e3e9f0",
    muted="#b3c0cf",
    accent="#94c3f5",
    good="#88d7a7",
    warning="#ecc36d",
    danger="#f9aba3",
    on_accent="#08121c",
    plain_fill="#344f75",
    accent_fill="#154a8a",
    good_fill="#15562f",
    danger_fill="#911f18",
    on_fill="#f4f7fb",
    warning_fill="#d9ae4a",
    on_warning_fill="#090e15",
    bar="#0d1828",
    bar_control="#1a2b43",
    bar_border="#526c8f",
    on_bar="#e3e9f0",
    on_bar_muted="#b3c0cf",
    border="#6a7b91",
    divider="#324052",
    series=("#5aa2f2", "#b9d5f5", "#b783dd", "#78899e"),
)


@cache
def get_theme() -> Theme:
    """Return the active theme. Call this on each paint, so that a theme change applies at once."""
    return (
        NIGHT_THEME
        if QApplication.palette().window().color() == QColor(NIGHT_THEME.background)
        else DAY_THEME
    )


def apply_theme(*, night: bool) -> None:
    """Apply the night or day theme to the application, including existing widgets."""
    QApplication.setFont(create_font())
    QApplication.setPalette(_create_palette(NIGHT_THEME if night else DAY_THEME))
    get_theme.cache_clear()


def _create_palette(theme: Theme) -> QPalette:
    palette = QPalette(QColor(theme.control), QColor(theme.background))
    colours_by_role = {
        PaletteRole.WindowText: theme.text,
        PaletteRole.Text: theme.text,
        PaletteRole.ButtonText: theme.text,
        PaletteRole.Base: theme.surface,
        PaletteRole.AlternateBase: theme.chip,
        PaletteRole.PlaceholderText: theme.muted,
        PaletteRole.Highlight: theme.accent,
        PaletteRole.Link: theme.accent,
        PaletteRole.HighlightedText: theme.on_accent,
        # Labels take their colour from a role; these five are otherwise unused.
        PaletteRole.ToolTipText: theme.good,
        PaletteRole.LinkVisited: theme.warning,
        PaletteRole.BrightText: theme.danger,
        PaletteRole.ToolTipBase: theme.on_fill,
        PaletteRole.Shadow: theme.on_warning_fill,
    }
    for role, colour in colours_by_role.items():
        palette.setColor(role, QColor(colour))
    return palette
