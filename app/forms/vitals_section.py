"""The Vitals section: the latest readings, treatments, the trend and the glucose history."""

from functools import partial

from PySide6.QtWidgets import QSizePolicy

from app.formatting import format_clock_time, format_glucose
from app.forms.glucose_dialog import GlucoseDialog
from app.forms.section import FormSection, FormState
from app.forms.treatment_panel import TreatmentPanel
from app.i18n import tr
from app.widgets.buttons import Button
from app.widgets.layout import add_items, clear_layout, create_column, create_grid
from app.widgets.notices import SectionHeader
from app.widgets.trend_plot import TrendPlot, list_trend_markers
from ingest.episode import GlucoseReading
from ingest.schema.catalogue import FIELDS, GLUCOSE_FIELDS


class VitalsSection(FormSection):
    """The tiles are the first item of `body`, so that an owner can insert a card below them."""

    def __init__(self) -> None:
        super().__init__()
        titles = {
            "sbp": tr("Systolic"),
            "dbp": tr("Diastolic"),
            GLUCOSE_FIELDS[0]: tr("Glucose"),
            **{name: FIELDS[name].label for name in ("heart_rate", "spo2", "resp_rate")},
        }
        tiles = [self.create_tile(name, title) for name, title in titles.items()]
        grid = create_grid(tiles, 3, spacing=6)
        self.treatments = TreatmentPanel(self.state)
        self.treatments.entered.connect(self.entered)
        self.trend = TrendPlot()
        self._glucose_list = create_column(spacing=6)
        self._listed_readings: tuple[GlucoseReading, ...] = ()
        heading = SectionHeader(tr("Treatment: tap when given"), "syringe")
        add_items(self.body, grid, heading, self.treatments, self.trend, self._glucose_list)

    def show_state(self, state: FormState) -> None:
        super().show_state(state)
        observation = state.observation
        self.treatments.show_state(state)
        self.trend.set_readings(observation.readings, list_trend_markers(observation))
        self.trend.setVisible(bool(observation.readings))
        if observation.glucose_readings != self._listed_readings:
            self._list_glucose_readings()

    def _list_glucose_readings(self) -> None:
        observation = self.state.observation
        self._listed_readings = observation.glucose_readings
        clear_layout(self._glucose_list)
        if not self._listed_readings:
            return
        buttons = []
        for number, reading in enumerate(self._listed_readings, 1):
            time_text = format_clock_time(reading.time, observation.assessed_at)
            button = Button(
                f"{format_glucose(reading)} · {time_text}",
                partial(self._correct_glucose, number),
                "danger" if reading.is_low else "plain",
                padding=4,
                icon="octagon-alert" if reading.is_low else "",
            )
            button.setEnabled(self.state.is_serial)
            button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            buttons.append(button)
        heading = SectionHeader(tr("Glucose: tap a reading to correct it"), "droplet")
        add_items(self._glucose_list, heading, create_grid(buttons, 3, spacing=6))

    def _correct_glucose(self, number: int) -> None:
        state = self.state
        GlucoseDialog(
            self, state.observation, state.glucose_field, self.entered.emit, number
        ).open()
