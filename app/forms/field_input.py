"""Dialogs that prompt for one field or vital sign and return the input as a case event."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtWidgets import QWidget

from app.formatting import format_clock_time, format_number, list_answer_options
from app.forms.answer_controls import create_answer_control
from app.forms.field_row import create_number_pad, open_field_editor
from app.forms.glucose_dialog import GlucoseDialog
from app.i18n import tr
from app.widgets.buttons import Button, ChoiceGroup
from app.widgets.dialog import Dialog
from app.widgets.labels import Label
from ingest.cases.events import Answered, ReadingExcluded, ReadingsTyped, UserEntry
from ingest.cases.pressure import get_latest_pressure
from ingest.features import Observation
from ingest.schema.catalogue import FIELDS, GLUCOSE_FIELDS
from ingest.schema.field import Field, FieldValue
from ingest.schema.signals import VITALS
from models.scales.unanswered_items import get_worded_field

type EntryCallback = Callable[[UserEntry], object]


def prompt_for_field(
    owner: QWidget,
    name: str,
    observation: Observation,
    on_entry: EntryCallback,
    glucose_field: str = GLUCOSE_FIELDS[0],
    *,
    is_serial: bool = False,
) -> None:
    """Open the input dialog for the field or vital sign `name`; `on_entry` receives the event.

    `glucose_field` selects the default glucose unit. With `is_serial`, a glucose is a new
    measurement; otherwise it replaces the latest one.
    """
    if name in GLUCOSE_FIELDS:
        number = None if is_serial else len(observation.glucose_readings)
        GlucoseDialog(owner, observation, glucose_field, on_entry, number).open()
    elif name in VITALS:
        prompt_for_reading(owner, name, on_entry, observation if is_serial else None)
    elif list_answer_options(FIELDS[name]):
        _prompt_for_choice(owner, get_worded_field(name, observation.form), on_entry)
    else:
        current_value = observation.form.get(name)
        open_field_editor(
            owner, FIELDS[name], current_value, lambda key, value: on_entry(Answered({key: value}))
        )


def prompt_for_reading(
    owner: QWidget, signal: str, on_entry: EntryCallback, observation: Observation | None = None
) -> None:
    """Prompt for a current value of the vital sign `signal`; `on_entry` receives the event.

    The pad also offers to strike out the latest reading in `observation`: a mistyped value that is
    only superseded would stay in the alerts and the handover.
    """

    def submit_reading(value: float | None) -> None:
        if value is not None:
            on_entry(ReadingsTyped({signal: value}))

    pad = create_number_pad(owner, VITALS[signal], submit_reading)
    # A diastolic is struck out with its systolic.
    if observation and signal in observation.latest and signal != "dbp":
        time, value = observation.latest[signal]
        pressure = get_latest_pressure(observation.readings) if signal == "sbp" else None
        text = tr(
            "Strike out {value} ({time}): it is wrong",
            value=pressure.text if pressure else format_number(value),
            time=format_clock_time(time, observation.assessed_at),
        )

        def replace_reading() -> None:
            on_entry(ReadingExcluded(signal, time))
            prompt_for_reading(owner, signal, on_entry)

        on_tap = partial(pad.finish, replace_reading)
        pad.body.insertWidget(0, Button(text, on_tap, "row", icon="strikethrough"))
    pad.open()


def _prompt_for_choice(owner: QWidget, field: Field, on_entry: EntryCallback) -> None:
    options = list_answer_options(field)
    choices = (
        ChoiceGroup(options, column_count=3)
        if len(field.levels) > 5
        else create_answer_control(field)
    )
    dialog = Dialog(owner, field.label, Label(field.hint, "muted"), choices, width=640)
    choices.selected.connect(lambda value: dialog.finish(on_entry, Answered({field.name: value})))
    dialog.open()


def find_glucose_field(form: Mapping[str, FieldValue | None]) -> str | None:
    """Return the name of the glucose field that is set in `form`, or None."""
    return next((name for name in GLUCOSE_FIELDS if form.get(name) is not None), None)
