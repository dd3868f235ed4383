"""The dialog that sets a hospital's location on the map or from typed coordinates."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QWidget

from app.formatting import format_error
from app.i18n import localise, tr
from app.pages.protocol_editor.coordinates import format_coordinates, parse_coordinates
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog
from app.widgets.keyboard import KeyboardDialog
from app.widgets.labels import Label
from app.widgets.layout import add_items, create_row
from app.widgets.map_overlays import MapMarker
from app.widgets.map_view import MapView
from app.widgets.place_search_dialog import PlaceSearchDialog
from ingest.core.errors import InputError
from models.region.hospital_check import describe_distant_location
from models.region.places import Place
from models.region.region import Region
from models.triage.protocol import Hospital

type Location = tuple[float, float]
"""A latitude and a longitude, in degrees."""


def get_location(hospital: Hospital) -> Location | None:
    """Return the coordinates of `hospital`, or None if it has none."""
    if hospital.latitude is None or hospital.longitude is None:
        return None
    return hospital.latitude, hospital.longitude


class LocationDialog(Dialog):
    """Passes the new location of `hospital`, or None to remove it, to `on_done`.

    With a `region`, it shows a map that also marks the other `hospitals`.
    """

    def __init__(
        self,
        owner: QWidget,
        hospital: Hospital,
        hospitals: Sequence[Hospital],
        region: Region | None,
        on_done: Callable[[Location | None], object],
    ) -> None:
        super().__init__(
            owner, hospital.name, width=1000 if region else 700, full_height=region is not None
        )
        self._region, self._location = region, get_location(hospital)
        self._name, self._hospitals = hospital.name, hospitals
        self._other_markers = [
            MapMarker(*location, "muted", other.name)
            for other in hospitals
            if other != hospital and (location := get_location(other))
        ]
        self.close_button.setText(tr("Cancel"))
        self._status_label = Label("", "strong")
        self._accept_button = Button(
            tr("Use this location"), lambda: self.finish(on_done, self._location), "primary"
        )
        actions = create_row(Button(tr("Type coordinates"), self._prompt_for_coordinates))
        self.map_view = MapView(region) if region else None
        if self.map_view:
            self.map_view.tapped.connect(self._set_location)
            self.body.addWidget(self.map_view, 1)
            add_items(actions, Button(tr("Find address"), self._open_search))
        else:
            note = tr("No region is installed, so there is no map. Type the coordinates.")
            add_items(self.body, Label(note, "muted"))
        if self._location:
            add_items(actions, Button(tr("Remove"), lambda: self.finish(on_done, None)))
        add_items(actions, self._accept_button)
        add_items(self.body, self._status_label, actions)
        self._refresh()
        self._centre_map()

    def _set_location(self, latitude: float, longitude: float) -> None:
        self._location = round(latitude, 6), round(longitude, 6)
        self._refresh()

    def _centre_map(self) -> None:
        if self.map_view and self._location:
            self.map_view.set_focus_points([self._location])
            self.map_view.fit_focus_points()

    def _refresh(self) -> None:
        location, region = self._location, self._region
        text = format_coordinates(*location) if location else tr("Mark the ambulance entrance.")
        is_off_map = bool(location and region and region.look_up(*location) is None)
        if is_off_map:
            text = tr("{coordinates}: not near a road of the installed region", coordinates=text)
        warning = location and describe_distant_location(self._name, location, self._hospitals)
        if warning:
            text += f"\n{localise(warning)}"
        self._status_label.setText(text)
        self._status_label.set_tone("warning" if is_off_map or warning else "plain")
        self._accept_button.setEnabled(location is not None)
        if self.map_view:
            own_markers = [MapMarker(*location, "candidate")] if location else []
            self.map_view.set_markers([*own_markers, *self._other_markers])

    def _prompt_for_coordinates(self, text: str | None = None, error_text: str = "") -> None:
        if text is None:
            text = format_coordinates(*self._location) if self._location else ""
        hint = error_text or tr("Latitude, then longitude. South and west are negative.")
        KeyboardDialog(
            self, tr("Type coordinates"), self._submit_coordinates, text=text, hint=hint
        ).open()

    def _submit_coordinates(self, text: str) -> None:
        try:
            self._set_location(*parse_coordinates(text))
        except InputError as error:
            self._prompt_for_coordinates(text, format_error(error))
        else:
            self._centre_map()

    def _open_search(self) -> None:
        if self._region:
            PlaceSearchDialog(self, self._region, self._choose_place).open()

    def _choose_place(self, place: Place) -> None:
        self._set_location(place.latitude, place.longitude)
        self._centre_map()
