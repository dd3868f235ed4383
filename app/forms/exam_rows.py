"""The fixed-height rows of the rapid examination."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QMargins, QSize, Signal
from PySide6.QtWidgets import QSizePolicy, QWidget

from app.formatting import format_level
from app.forms.answer_controls import classify_answers, create_answer_control
from app.forms.exam_answers import LIMB_FIELDS, infer_weak_side
from app.i18n import tr
from app.widgets.labels import Label
from app.widgets.layout import create_column, create_row
from app.widgets.segmented_control import SegmentedControl
from app.widgets.theme import MIN_TOUCH_TARGET_PX, Tone
from app.widgets.value_tile import ValueTile
from ingest.schema.catalogue import FIELDS, SIDES
from ingest.schema.field import UNTESTABLE, FieldValue, Form

_LABEL_WIDTH_PX = 112
_SEVERITY_TONES: dict[str | None, Tone] = {"mild": "warning", "severe": "danger"}


class ExamRow(QWidget):
    """A `title` above a short `hint`, beside `controls` of equal width; `control` is the first."""

    def __init__(self, title: str, hint: str, *controls: SegmentedControl) -> None:
        super().__init__()
        self.control = controls[0]
        self.title, self.hint = (
            Label(title, "label", wrap=False),
            Label(hint, "caption", wrap=False),
        )
        for label in (self.title, self.hint):
            label.setFixedWidth(_LABEL_WIDTH_PX)
        labels = create_column(None, self.title, self.hint, None, spacing=0)
        self._layout = create_row(labels, spacing=6)
        for control in controls:
            self._layout.addWidget(control, 1)
        self.setLayout(self._layout)
        self.setFixedHeight(MIN_TOUCH_TARGET_PX)


def _get_continued_side(form: Form, previous: Form) -> str | None:
    """Return the one weak side in `previous`, unless `form` scores a limb of the other side."""
    side = infer_weak_side(previous)
    other_limbs = [limb for name in LIMB_FIELDS if name != side for limb in LIMB_FIELDS[name]]
    return side if side in LIMB_FIELDS and form.keys().isdisjoint(other_limbs) else None


class _LimbTile(ValueTile):
    """A tile that fits the height of an `ExamRow`."""

    def _compute_required_size(self, width: int) -> QSize:
        size = super()._compute_required_size(width)
        return size.shrunkBy(QMargins(0, 0, 0, 4))


class LimbRow(ExamRow):
    """Scores one `limb`, `arm` or `leg`, of the weak side.

    Without a single weak side, it shows a tile for each side instead, in the same rectangle. A tap
    on a tile calls `on_tile_tapped` with the field's name.
    """

    answered = Signal(str, object)  # The field name, and its value or None if cleared.

    def __init__(
        self, limb: str, title: str, hint: str, on_tile_tapped: Callable[[str], object]
    ) -> None:
        self._names = {side: f"{limb}_{side}" for side in SIDES}
        field = FIELDS[self._names["left"]]
        super().__init__(title, hint, create_answer_control(field, field.levels.items()))
        self._default_title, self._default_hint = title, hint
        self._on_tile_tapped = on_tile_tapped
        self._field_name: str | None = None
        self.tiles: dict[str, ValueTile] = {}
        self.control.selected.connect(self._emit_answer)

    def show_answers(self, weak_side: str | None, form: Form, previous: Form) -> None:
        """Display the scores in `form` for `weak_side`, and mark those in `previous`.

        Until a re-examination has a `weak_side`, the row stays on the previous weak side.
        """
        limbs = [limb for side_limbs in LIMB_FIELDS.values() for limb in side_limbs]
        if weak_side is None:
            weak_side = _get_continued_side(form, previous)
        name = self._field_name = self._names.get(weak_side or "")
        is_empty = weak_side is None and form.keys().isdisjoint(limbs)
        uses_tiles = not is_empty and (name is None or form.get(name) == UNTESTABLE)
        title = FIELDS[name].label if name and not uses_tiles else self._default_title
        self.title.setText(title)
        self.hint.setText(tr("choose a side") if is_empty else self._default_hint)
        if title != self.control.accessibleName():
            self.control.set_name(title)
        self.control.setEnabled(name is not None)
        self.control.set_value(form.get(name or ""))
        self.control.set_previous_value(previous.get(name or ""))
        if uses_tiles:
            self._show_tiles(form, previous)
        if self.control.isHidden() != uses_tiles and self.tiles:
            self.control.setHidden(uses_tiles)
            for tile in self.tiles.values():
                tile.setVisible(uses_tiles)

    def _show_tiles(self, form: Form, previous: Form) -> None:
        for name in self._names.values():
            if name not in self.tiles:
                self.tiles[name] = tile = _LimbTile(partial(self._on_tile_tapped, name))
                tile.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
                self._layout.addWidget(tile, 1)
            field, value = FIELDS[name], form.get(name)
            previous_text = format_level(field, previous.get(name)) if value is None else ""
            self.tiles[name].set_value(
                tr("{limb}, before", limb=field.label) if previous_text else field.label,
                format_level(field, value),
                previous_text,
                _SEVERITY_TONES.get(classify_answers(field).get(value), "plain"),
            )

    def _emit_answer(self, value: FieldValue | None) -> None:
        self.answered.emit(self._field_name, value)
