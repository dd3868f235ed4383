"""Buttons for the unanswered fields that the hospital will ask about."""

import math
from collections.abc import Callable
from functools import partial
from typing import Final

from PySide6.QtWidgets import QWidget

from app.i18n import tr
from app.widgets.buttons import Button
from app.widgets.fonts import SMALL_FONT_PX
from app.widgets.labels import Label
from app.widgets.layout import ScrollArea, create_column, create_grid
from app.widgets.theme import MIN_TOUCH_TARGET_PX, SMALL_SPACING_PX
from ingest.core.message import Message
from ingest.features import Observation

# Button labels by field name: what every pre-alert should state, and what can be asked on the way.
_ESSENTIAL_FIELDS: Final = {
    "last_known_well": Message("Last known well"),
    "found_at": Message("Time found"),
    "glucose_mg_dl": Message("Glucose"),
    "sbp": Message("Pressure"),
    "anticoagulant": Message("Anticoagulant?"),
    "anticoagulant_drug": Message("Which anticoagulant?"),
    "anticoagulant_last_dose": Message("Last dose"),
    "prior_mrs": Message("Prior mRS"),
    "age": Message("Age"),
    "sex": Message("Sex"),
}
_FURTHER_FIELDS: Final = {
    "headache": Message("Headache?"),
    "vomiting": Message("Vomiting?"),
    "seizure": Message("Seizure?"),
    "antiplatelet": Message("Antiplatelet?"),
    "recent_surgery": Message("Recent surgery?"),
    "recent_bleeding": Message("Recent bleeding?"),
    "recent_head_injury": Message("Recent head injury?"),
    "prior_stroke": Message("Earlier stroke?"),
    "allergies": Message("Allergies"),
    "weight_kg": Message("Weight"),
    "witness_phone": Message("Witness's phone"),
}
_COLUMN_COUNT: Final = 4
_MIN_VISIBLE_ROWS: Final = 2
_GAP_PX: Final = 6
_ROW_PITCH_PX: Final = MIN_TOUCH_TARGET_PX + _GAP_PX


def is_field_missing(observation: Observation, name: str) -> bool:
    """Return whether the field `name` applies to the patient of `observation` and is unanswered."""
    form = observation.form
    match name:
        case "glucose_mg_dl":
            return not observation.glucose_readings
        case "sbp":
            return name not in observation.latest
        case "anticoagulant_drug" | "anticoagulant_last_dose":
            return bool(form.get("anticoagulant")) and name not in form
        case "found_at":
            return bool(form.get("on_waking")) and name not in form
        case _:
            return name not in form


class MissingFieldsBar(QWidget):
    """A button for each missing field, the essential ones first; hidden if none is missing.

    A tap calls `on_field_tapped` with the field's name. Rows that do not fit scroll.
    """

    def __init__(self, on_field_tapped: Callable[[str], object]) -> None:
        super().__init__()
        self._missing: list[str] | None = None
        self._grid = create_grid((), _COLUMN_COUNT, spacing=_GAP_PX)
        self._scroll_area = ScrollArea(self._grid)
        self._scroll_area.setFixedHeight(_MIN_VISIBLE_ROWS * _ROW_PITCH_PX - _GAP_PX)
        self._buttons: dict[str, Button] = {}
        for name, label in (_ESSENTIAL_FIELDS | _FURTHER_FIELDS).items():
            self._buttons[name] = Button(
                label,
                partial(on_field_tapped, name),
                "plain" if name in _ESSENTIAL_FIELDS else "option",
                font_size=SMALL_FONT_PX,
                padding=5,
            )
            self._grid.addWidget(self._buttons[name])
        heading = Label(tr("The hospital will also ask:"), "overline")
        self.setLayout(create_column(heading, self._scroll_area, spacing=SMALL_SPACING_PX))

    def show_observation(self, observation: Observation) -> None:
        """Show the buttons of the fields that `observation` lacks, or hide the bar."""
        missing = [name for name in self._buttons if is_field_missing(observation, name)]
        if missing == self._missing:
            return
        self._missing = missing
        for name, button in self._buttons.items():
            self._grid.removeWidget(button)
            button.setHidden(name not in missing)
        for index, name in enumerate(missing):
            self._grid.addWidget(self._buttons[name], *divmod(index, _COLUMN_COUNT))
        self.setHidden(not missing)

    def grow_into(self, spare_height: int) -> None:
        """Show as many whole rows as fit in `spare_height` px more (or less, if negative)."""
        fitting_rows = (self._scroll_area.height() + spare_height + _GAP_PX) // _ROW_PITCH_PX
        row_count = math.ceil(len(self._missing or ()) / _COLUMN_COUNT)
        visible_rows = min(row_count, max(fitting_rows, _MIN_VISIBLE_ROWS))
        self._scroll_area.setFixedHeight(max(visible_rows * _ROW_PITCH_PX - _GAP_PX, 0))
