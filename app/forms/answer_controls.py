"""Segmented controls for catalogue fields, and the severity of each answer."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter

from app.formatting import list_answer_options
from app.widgets.buttons import Button
from app.widgets.fonts import CAPTION_FONT_PX, SMALL_FONT_PX, create_font
from app.widgets.segmented_control import Segment, SegmentedControl, Severity
from ingest.schema.catalogue import GCS_PARTS, NIHSS_ITEMS
from ingest.schema.field import Field

# The lowest score that is styled as severe, where it is not 2. A display assumption.
_SEVERE_SCORES = {"arm_left": 3, "arm_right": 3, "leg_left": 3, "leg_right": 3}
_SEVERE_FLAGS = ("unstable", "unaware_of_weakness", "unaware_of_arm", "anticoagulant")
_POINTS_ROW_HEIGHT_PX = 62
_POINTS_OFFSET_PX = 5  # Moves the text down, clear of the points.


def classify_answers(field: Field) -> dict[Any, Severity]:
    """Return the severity of each answer to `field`. An answer that is absent is neutral."""
    if field.kind == "flag" and field.group != "times":
        return {False: "normal", True: "severe" if field.name in _SEVERE_FLAGS else "mild"}
    if field.name in GCS_PARTS:
        scores = {level: len(field.levels) - int(level) for level in field.levels}
    elif field.name in (*NIHSS_ITEMS, "grip"):
        scores = {level: int(level) for level in field.levels}
    else:
        return {}
    severe_score = _SEVERE_SCORES.get(field.name, 2)
    return {
        level: "severe" if score >= severe_score else "mild" if score else "normal"
        for level, score in scores.items()
    }


def create_answer_control(
    field: Field, options: Iterable[tuple[Any, str]] | None = None, *, show_points: bool = False
) -> SegmentedControl:
    """Return a control for `field`, with `options` as `(value, text)` or else all its answers."""
    control_type = _PointsControl if show_points else SegmentedControl
    return control_type(
        options or list_answer_options(field),
        severities=classify_answers(field),
        name=field.label,
        font_size=SMALL_FONT_PX,
    )


class _PointsSegment(Segment):
    points_text = ""

    def _paint_text(self, painter: QPainter) -> None:
        colour = painter.pen().color()
        painter.translate(0, _POINTS_OFFSET_PX)
        super()._paint_text(painter)
        painter.translate(0, -_POINTS_OFFSET_PX)
        painter.setPen(colour)
        painter.setFont(create_font(CAPTION_FONT_PX, bold=True))
        painter.drawText(
            self.rect().adjusted(7, 3, 0, 0), Qt.AlignmentFlag.AlignTop, self.points_text
        )


class _PointsControl(SegmentedControl):
    """Paints each answer's points in the corner of its segment."""

    def _create_button(self, value: Any, text: str) -> Button:
        segment = _PointsSegment(text, self._severities.get(value, "neutral"), self._font_size)
        segment.points_text = str(value) if isinstance(value, int) else ""
        segment.setMinimumHeight(_POINTS_ROW_HEIGHT_PX)
        self.segments[value] = segment
        return segment


class MultiSelectControl(SegmentedControl):
    """Several segments may be checked. `selected` carries the tapped one, checked or not."""

    def __init__(
        self, options: Iterable[tuple[Any, str]], severities: Mapping[Any, Severity], name: str
    ) -> None:
        super().__init__(
            options, severities=severities, required=True, name=name, font_size=SMALL_FONT_PX
        )

    def set_values(self, values: Collection[Any], previous_values: Collection[Any]) -> None:
        """Check `values` and mark `previous_values`, without emitting `selected`."""
        for value, segment in self.segments.items():
            segment.setChecked(value in values)
            if segment.is_previous != (value in previous_values):
                segment.is_previous = not segment.is_previous
                segment.update()
