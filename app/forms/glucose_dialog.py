"""The number pad for a new glucose measurement or the correction of an earlier one."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from app.formatting import format_clock_time, format_glucose
from app.i18n import tr
from app.widgets.buttons import Button
from app.widgets.number_pad import NumberPadDialog
from app.widgets.segmented_control import SegmentedControl
from ingest.cases.events import Answered, GlucoseMeasured, UserEntry
from ingest.features import Observation
from ingest.schema.catalogue import FIELDS, GLUCOSE_FIELDS
from ingest.schema.field import FieldValue
from ingest.schema.glucose import HIGH, LOW


class GlucoseDialog(NumberPadDialog):
    """Prompts for glucose in mg/dL or mmol/L, and passes the event to `on_entry`.

    `number` is the reading of `observation` to correct, from 1. With None the value is a new
    measurement, and with 0 it is the only one. `default_field` selects the unit of a first reading.
    """

    def __init__(
        self,
        owner: QWidget,
        observation: Observation,
        default_field: str,
        on_entry: Callable[[UserEntry], object],
        number: int | None = None,
    ) -> None:
        readings = observation.glucose_readings
        reading = readings[(number or 0) - 1] if readings else None
        title = tr("Glucose")
        if reading:
            title = tr("Correct the glucose") if number else tr("New glucose")
        super().__init__(
            owner, title, self._submit_glucose, allow_decimals=True, clearable=bool(number)
        )
        self._on_entry, self._is_new = on_entry, number is None
        self._number = number if number != len(readings) else None
        self._unit_selector = SegmentedControl(
            [(name, FIELDS[name].unit) for name in GLUCOSE_FIELDS], required=True
        )
        self._unit_selector.selected.connect(self._select_unit)
        self.body.insertWidget(0, self._unit_selector)
        self._select_unit(reading.field_name if reading else default_field)
        for key in (LOW, HIGH):
            self.add_result_key(key, partial(self._submit_glucose, key))
        if reading and self._is_new:
            text = tr(
                "Correct {value} ({time}) instead",
                value=format_glucose(reading),
                time=format_clock_time(reading.time, observation.assessed_at),
            )

            def open_correction() -> None:
                GlucoseDialog(owner, observation, default_field, on_entry, len(readings)).open()

            on_tap = partial(self.finish, open_correction)
            self.body.insertWidget(0, Button(text, on_tap, "row", icon="pencil"))

    def _select_unit(self, name: str) -> None:
        self._unit_selector.set_value(name)
        self.set_range(*FIELDS[name].bounds, FIELDS[name].unit)

    def _submit_glucose(self, value: FieldValue | None) -> None:
        values = {self._unit_selector.value: value}
        if self._is_new:
            self._on_entry(GlucoseMeasured(values))
        else:
            cleared = dict.fromkeys(GLUCOSE_FIELDS)
            self._on_entry(Answered(cleared | values, glucose_number=self._number))
