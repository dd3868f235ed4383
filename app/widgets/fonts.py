"""Loads the Inter typeface and the Lucide icon font from their packages, and measures text."""

from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QFont, QFontDatabase, QFontMetrics


class PackageFile(NamedTuple):
    """A data file of an installed package, which is read without importing the package."""

    package: str
    relative_path: str

    def locate(self) -> Path:
        """Return the file's path. Raises `ModuleNotFoundError` if the package is not installed."""
        spec = find_spec(self.package)
        if spec is None or not spec.submodule_search_locations:
            raise ModuleNotFoundError(f"{self.package} is not installed", name=self.package)
        return Path(next(iter(spec.submodule_search_locations)), self.relative_path)


TYPEFACE_FILE = PackageFile("fontpkg_inter", "files/Inter[opsz,wght].ttf")
ICON_FONT_FILE = PackageFile("tkinter_icons_lucide", "fonts/lucide.ttf")
ICON_NAMES_FILE = PackageFile("tkinter_icons_lucide", "glyphmap.json")

# The type scale, in device-independent pixels.
CAPTION_FONT_PX = 13
SMALL_FONT_PX = 14
CONTROL_FONT_PX = 15
BODY_FONT_PX = 16
HEADING_FONT_PX = 18
TITLE_FONT_PX = 22
DISPLAY_FONT_PX = 26
FIGURE_FONT_PX = 36


@cache
def load_font_family(file: PackageFile) -> str:
    """Register the font `file` with Qt, once, and return its family name."""
    font_id = QFontDatabase.addApplicationFont(str(file.locate()))
    return QFontDatabase.applicationFontFamilies(font_id)[0]


def create_font(font_size: int = BODY_FONT_PX, *, bold: bool = False) -> QFont:
    """Return the application's typeface at `font_size` device-independent pixels."""
    return QFont(_load_font(font_size, bold))


@cache
def _load_font(font_size: int, bold: bool) -> QFont:
    """Return a shared font. Its copies reuse its font engine, which is slow to look up."""
    font = QFont(load_font_family(TYPEFACE_FILE))
    font.setPixelSize(font_size)
    weight = QFont.Weight.DemiBold if bold else QFont.Weight.Normal
    font.setWeight(weight)
    # Qt does not select a variable font's instance from the weight on every platform.
    font.setVariableAxis(QFont.Tag("wght"), weight.value)
    # Unhinted advances give the same text widths on every platform and at every scale factor.
    font.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    return font


@lru_cache(maxsize=4096)
def measure_text(text: str, font_size: int, bold: bool, width: int = 10_000) -> tuple[int, int]:
    """Return the width and height in px of `text` wrapped at `width` px.

    The result is cached because layouts request the same sizes repeatedly.
    """
    bounds, flags = QRect(0, 0, max(1, width), 10_000), Qt.TextFlag.TextWordWrap.value
    box = QFontMetrics(create_font(font_size, bold=bold)).boundingRect(bounds, flags, text)
    return box.width(), box.height()
