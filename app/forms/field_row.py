"""The label and input control for one catalogue field, and its editor dialogs."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLayout, QWidget

from app.formatting import (
    format_answer,
    format_unit,
    list_answer_options,
)
from app.forms.answer_controls import create_answer_control
from app.i18n import localise, tr
from app.widgets.buttons import Button, ButtonVariant, ChoiceGroup
from app.widgets.dialog import show_choices
from app.widgets.labels import Label
from app.widgets.layout import create_column, create_row
from app.widgets.number_pad import NumberPadDialog
from app.widgets.segmented_control import SegmentedControl
from ingest.core.times import get_current_time
from ingest.schema.episode_fields import ANTICOAGULANT_BRANDS
from ingest.schema.field import Field, FieldValue
from ingest.schema.signals import VITALS

_MAX_PREVIEW_LENGTH = 160
_INLINE_CONTROL_WIDTH_PX = 230


def _add_brand(field: Field, option: tuple[FieldValue, str]) -> tuple[FieldValue, str]:
    """Return `option` with the drug's brand name on a second line, if it has one."""
    value, text = option
    brand = ANTICOAGULANT_BRANDS.get(str(value)) if field.name == "anticoagulant_drug" else None
    return value, f"{text}\n{brand}" if brand else text


class FieldRow(QWidget):
    """A field's label, hint and input control. The owner stores answers and calls `set_value`.

    `clock` returns the reference time for time fields. `number` is the item's number in its
    scale. `show_points` adds each answer's points.
    """

    answered = Signal(str, object)  # The field name, and its value or None if cleared.

    def __init__(
        self,
        field: Field,
        clock: Callable[[], datetime] = get_current_time,
        *,
        number: str = "",
        show_points: bool = False,
    ) -> None:
        super().__init__()
        self.field = field
        self.value: FieldValue | None = None
        self._clock = clock
        self.control: ChoiceGroup | Button
        options = list_answer_options(field)
        if not options:
            variant: ButtonVariant = "row" if field.kind == "text" else "plain"
            icon = "clock" if field.kind == "time" else "pencil"
            self.control = Button(tr("Enter"), self.open_editor, variant, padding=10, icon=icon)
        elif len(field.levels) > 5 and not show_points:
            self.control = ChoiceGroup(map(partial(_add_brand, field), options), column_count=3)
        else:
            self.control = create_answer_control(field, show_points=show_points)
        if isinstance(self.control, ChoiceGroup):
            self.control.selected.connect(self._emit_answer)
        self.control.setAccessibleName(localise(field.label))
        self.setLayout(self._create_layout(number, is_inline=len(options) <= 2))

    def _create_layout(self, number: str, *, is_inline: bool) -> QLayout:
        name_label = self._name_label = Label(self.field.label, "label", wrap=is_inline)
        hint_labels = self._hint_labels = (
            [Label(self.field.hint, "caption")] if self.field.hint else []
        )
        if is_inline:
            self.control.setFixedWidth(_INLINE_CONTROL_WIDTH_PX)
            return create_row(
                create_column(None, name_label, *hint_labels, None, spacing=0), self.control
            )
        number_labels = [Label(number, "label", "accent", wrap=False)] if number else []
        heading = create_row(*number_labels, name_label, *hint_labels)
        heading.setStretch(heading.count() - 1, 1)
        heading.setContentsMargins(0, 4, 0, 0)
        return create_column(heading, self.control, spacing=3)

    def set_previous_value(self, value: FieldValue | None) -> None:
        """Mark `value` as the previous examination's answer. None removes the mark."""
        if isinstance(self.control, SegmentedControl):
            self.control.set_previous_value(value)

    def set_field_text(self, field: Field) -> None:
        """Display the label and hint of `field`, a reworded copy of this row's field."""
        if field is not self.field:
            self.field = field
            self._name_label.setText(field.label)
            self.control.setAccessibleName(localise(field.label))
            for hint_label in self._hint_labels:
                hint_label.setText(field.hint)

    def set_value(self, value: FieldValue | None) -> None:
        """Display `value` without emitting `answered`."""
        if isinstance(self.control, ChoiceGroup):
            if value != self.control.value:
                self.control.set_value(value)
        elif value != self.value or isinstance(value, datetime):
            text = tr("Enter") if value is None else format_answer(self.field, value, self._clock())
            if len(text) > _MAX_PREVIEW_LENGTH:
                text = f"{text[:_MAX_PREVIEW_LENGTH]}…"
            self.control.setText(text)
        self.value = value

    def open_editor(self) -> None:
        """Open the number pad, time picker or keyboard for this field."""
        open_field_editor(self, self.field, self.value, self.answered.emit, self._clock)

    def _emit_answer(self, value: FieldValue | None) -> None:
        self.answered.emit(self.field.name, value)


def open_field_editor(
    owner: QWidget,
    field: Field,
    current_value: FieldValue | None,
    on_answer: Callable[[str, FieldValue | None], object],
    clock: Callable[[], datetime] = get_current_time,
) -> None:
    """Open the editor for a time, text or number `field`.

    `on_answer` receives a field name and its value, or None if cleared. `clock` returns the
    reference time for the time picker.
    """
    from app.widgets.keyboard import KeyboardDialog  # Deferred to speed up start-up.
    from app.widgets.time_picker import TimePickerDialog

    submit_value = partial(on_answer, field.name)

    def open_keyboard() -> None:
        initial_text = str(current_value or "")
        KeyboardDialog(
            owner, field.label, lambda text: submit_value(text.strip() or None), text=initial_text
        ).open()

    if field.kind == "time":
        on_waking = (
            partial(on_answer, "on_waking", True) if field.name == "last_known_well" else None
        )
        TimePickerDialog(owner, field.label, submit_value, clock, on_waking).open()
    elif field.name == "allergies" and not current_value:
        texts = (tr("None known"), tr("Iodinated contrast"))
        actions = [(partial(submit_value, text), text) for text in texts]
        options = [*actions, (open_keyboard, tr("Other: type it"))]
        show_choices(owner, field.label, options, lambda action: action())
    elif field.kind == "text":
        open_keyboard()
    else:
        create_number_pad(owner, field, submit_value, clearable=current_value is not None).open()


def create_number_pad(
    owner: QWidget,
    field: Field,
    on_done: Callable[[float | None], object],
    *,
    clearable: bool = False,
) -> NumberPadDialog:
    """Return an unopened number pad limited to `field.bounds`.

    `on_done` receives the value, or None if `clearable` is set and the user removes it.
    """

    def submit_value(value: float | None) -> None:
        on_done(int(value) if value is not None and field.is_integer else value)

    minimum, maximum = field.bounds
    is_integer = field.is_integer or field.name == "age" or field.name in VITALS
    return NumberPadDialog(
        owner,
        field.label,
        submit_value,
        minimum=minimum,
        maximum=maximum,
        unit=format_unit(field.unit),
        allow_decimals=not is_integer,
        clearable=clearable,
    )
