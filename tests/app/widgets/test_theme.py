"""Contrast by the WCAG 2 formula, and the fonts."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtGui import QColor, QFontInfo, QImage, QPainter

import app
from app.widgets.fonts import create_font, measure_text
from app.widgets.icons import TONE_ICONS, draw_icon
from app.widgets.theme import DAY_THEME, NIGHT_THEME
from app.window.page_registry import PAGES

TONES = ("plain", "accent", "good", "warning", "danger")
both_themes = pytest.mark.parametrize("theme", [DAY_THEME, NIGHT_THEME], ids=["day", "night"])


def compute_luminance(colour):
    channels = np.array(QColor(colour).getRgbF()[:3])
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


def list_low_contrast_pairs(pairs, min_ratio):
    def compute_ratio(pair):
        darker, lighter = sorted(map(compute_luminance, pair))
        return (lighter + 0.05) / (darker + 0.05)

    return [[QColor(c).name() for c in pair] for pair in pairs if compute_ratio(pair) < min_ratio]


def list_backgrounds(theme):
    return [theme.background, theme.control, theme.chip, *map(theme.get_background, TONES)]


def test_the_contrast_formula_gives_the_known_threshold_for_grey_on_white():
    pairs = [("#595959", "#ffffff"), ("#5a5a5a", "#ffffff")]  # 7.00 and 6.90 to 1.
    assert list_low_contrast_pairs(pairs, 7) == [["#5a5a5a", "#ffffff"]]


@both_themes
def test_text_has_a_contrast_of_seven_to_one(theme):
    foregrounds = [theme.muted, *map(theme.get_foreground, TONES)]
    pairs = [
        *itertools.product(foregrounds, list_backgrounds(theme)),
        *itertools.product([theme.on_bar, theme.on_bar_muted], [theme.bar, theme.bar_control]),
        *(
            (theme.get_foreground(tone, filled=True), theme.get_background(tone, filled=True))
            for tone in TONES
        ),
        (theme.on_accent, theme.accent),
    ]
    assert list_low_contrast_pairs(pairs, 7) == []


@both_themes
def test_control_outlines_and_chart_series_have_a_contrast_of_three_to_one(theme):
    pairs = [
        *itertools.product([theme.border], list_backgrounds(theme)),
        *itertools.product(theme.series, [theme.surface]),
        (theme.bar_border, theme.bar),
        (theme.warning_fill, theme.bar),
    ]
    assert list_low_contrast_pairs(pairs, 3) == []


def test_the_typeface_is_inter_and_bold_is_wider(qapp):
    assert QFontInfo(create_font()).family() == "Inter"
    text = "Thrombectomy centre"
    assert measure_text(text, 16, True)[0] > measure_text(text, 16, False)[0]


def render_icon(name):
    image = QImage(24, 24, QImage.Format.Format_Grayscale8)
    image.fill(0)
    with QPainter(image) as painter:
        draw_icon(painter, name, image.rect(), "white")
    return bytes(image.constBits())


def test_every_icon_that_the_source_names_draws_a_shape(qapp):
    """An unknown name would otherwise raise only when its widget is first painted."""
    pattern = re.compile(r'(?:icon=|\bIcon\(|\bEmptyState\(\s*|\.set_icon\()"([a-z0-9-]+)"')
    names = {page.icon for page in PAGES.values()}
    for path in Path(app.__file__).parent.rglob("*.py"):
        names.update(pattern.findall(path.read_text(encoding="utf-8")))
    assert "chevron-right" in names
    assert [name for name in names if not any(render_icon(name))] == []


def test_severities_differ_in_shape(qapp):
    shapes = {render_icon(TONE_ICONS[tone]) for tone in ("accent", "good", "warning", "danger")}
    assert len(shapes) == 4
