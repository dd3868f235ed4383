"""The Route tab's map, on which a tap proposes a position and a second tap confirms it."""

from collections.abc import Sequence
from typing import Final

from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent

from app.formatting import format_duration
from app.i18n import tr
from app.widgets.buttons import Button
from app.widgets.layout import add_items
from app.widgets.map_overlays import MapMarker, MarkerStyle
from app.widgets.map_view import MapView
from models.region.region import Region
from models.triage.ranking import HospitalOption
from models.triage.result import TriageResult

_FOCUSED_HOSPITAL_COUNT: Final = 3


class RouteMap(MapView):
    """Marks the position and the hospitals. `position_confirmed` passes latitude and longitude."""

    position_confirmed = Signal(float, float)

    def __init__(self, region: Region) -> None:
        super().__init__(region)
        self._case_markers: list[MapMarker] = []
        self._candidate: MapMarker | None = None
        self._buttons = (
            Button(tr("Set position here"), self._confirm_candidate, "primary", icon="map-pin"),
            Button(tr("Cancel"), self._discard_candidate, icon="x", icon_only=True),
        )
        add_items(self.action_row, *self._buttons)
        self.tapped.connect(self._propose_candidate)
        self._update_markers()

    def show_triage(self, triage: TriageResult, options: Sequence[HospitalOption]) -> None:
        """Mark the position of `triage`, and each of `options` with its row number."""
        selected = triage.transport.option.hospital if triage.transport.option else None
        markers, focus_points = [], []
        for number, option in enumerate(options, 1):
            hospital = option.hospital
            if hospital.latitude is None or hospital.longitude is None:
                continue
            style: MarkerStyle = "plain" if option.is_on_call else "muted"
            is_focused = number <= _FOCUSED_HOSPITAL_COUNT or hospital == selected
            text = str(number)
            if is_focused and option.minutes is not None:
                # "1 · 10 min" would read as a range.
                text += f") {format_duration(max(1, round(option.minutes)))}"
                focus_points.append((hospital.latitude, hospital.longitude))
            style = "selected" if hospital == selected else style
            markers.append(MapMarker(hospital.latitude, hospital.longitude, style, text))
        if triage.position:
            point = triage.position.point
            markers.append(MapMarker(point.latitude, point.longitude, "position"))
            if point.hospital_minutes is not None:
                focus_points.append((point.latitude, point.longitude))
        self._case_markers = markers
        self._update_markers()
        self.set_focus_points(focus_points if triage.position else ())

    def _propose_candidate(self, latitude: float, longitude: float) -> None:
        self._candidate = MapMarker(latitude, longitude, "candidate")
        self._update_markers()

    def _discard_candidate(self) -> None:
        self._candidate = None
        self._update_markers()

    def _confirm_candidate(self) -> None:
        if candidate := self._candidate:
            self._discard_candidate()
            self.position_confirmed.emit(candidate.latitude, candidate.longitude)

    def _update_markers(self) -> None:
        self.set_markers([*self._case_markers, *filter(None, [self._candidate])])
        for button in self._buttons:
            button.setVisible(self._candidate is not None)

    def hideEvent(self, event: QHideEvent) -> None:
        self._discard_candidate()
