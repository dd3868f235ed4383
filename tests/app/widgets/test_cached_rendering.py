"""A widget that caches its size or its image equals a new widget with the same content."""

import random

from PySide6.QtWidgets import QLabel

from app.widgets.fonts import create_font
from app.widgets.labels import Label
from app.widgets.theme import apply_theme
from app.widgets.trend_plot import TrendMarker, TrendPlot
from tests.ingest.cases.builders import make_recording


def test_label_height_equals_that_of_qt_after_any_change(qapp):
    generator, label = random.Random(1), Label()
    changes = (
        lambda: label.setText("hemorrhage " * generator.randrange(12)),
        lambda: label.setFont(create_font(generator.choice((13, 22)))),
        lambda: label.setMinimumHeight(generator.choice((0, 60))),
        label.clear,
    )
    for _ in range(100):
        generator.choice(changes)()
        for width in (120, 300):
            assert label.heightForWidth(width) == QLabel.heightForWidth(label, width)


def test_trend_image_follows_the_readings_markers_size_and_theme(qapp):
    def grab_plot(plot, readings, markers, width):
        plot.set_readings(readings, markers)
        plot.resize(width, plot.height())
        return plot.grab().toImage()

    first = make_recording(sbp={0: 150, 5: 160}).readings
    second = make_recording(sbp={0: 150, 5: 230}).readings
    markers = [TrendMarker(first["sbp"].times[0], "Exam 1")]
    reused_plot, images = TrendPlot(), []
    for is_night, *content in (
        (True, first, [], 400),
        (True, second, [], 400),
        (True, second, markers, 400),
        (True, second, markers, 500),
        (False, second, markers, 500),
    ):
        apply_theme(night=is_night)
        qapp.processEvents()  # Delivers the palette to the existing widget.
        image = grab_plot(reused_plot, *content)
        assert image == grab_plot(TrendPlot(), *content)
        assert image not in images
        images.append(image)
