"""The Route tab of the live case."""

from functools import partial
from typing import TYPE_CHECKING, Final

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from app.formatting import format_time_with_age
from app.i18n import localise, tr
from app.pages.assessment.route.hospital_row import HospitalRow, describe_option
from app.result.route_comparison_view import RouteComparisonView
from app.result.routes_dialog import DriveTimeForm, RoutesDialog
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.dialog import show_confirmation
from app.widgets.labels import Label
from app.widgets.layout import (
    MessageCard,
    ScrollArea,
    add_items,
    clear_layout,
    create_column,
    create_row,
)
from app.widgets.notices import CaveatRow
from app.widgets.pin_dialog import require_pin
from ingest.cases.events import DestinationDecided
from models.triage.ranking import HospitalOption
from models.triage.result import TriageResult

if TYPE_CHECKING:
    from app.pages.assessment.route.route_map import RouteMap
    from models.region.places import Place

_STATUS_HEIGHT_PX: Final = 56
_MAX_LABEL_LENGTH: Final = 50


class RouteTab(QWidget):
    """Displays the map and the ranked hospitals, and adds positions and decisions to `workspace`.

    Without a region it has no map, and offers typed drive times.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.map_view: RouteMap | None = None
        self._options: list[HospitalOption] = []
        self._rows: list[HospitalRow] = []
        self._map_layout, self._row_layout = create_column(), create_column(spacing=4)
        self._position_label, self._status_label = Label("", "label"), Label("", "caption")
        self._search_button = Button(tr("Find address"), self._open_search, padding=10)
        self._source_button = Button(
            tr("Position source"), self._open_source_dialog, icon="satellite-dish", icon_only=True
        )
        self._notes_card, self._setup_row = MessageCard(), CaveatRow()
        self._time_form = DriveTimeForm(workspace)
        self._comparison_view = RouteComparisonView()
        self._scroll_area = ScrollArea(
            self._time_form,
            self._row_layout,
            self._notes_card,
            self._comparison_view,
            self._setup_row,
        )
        self._scroll_area.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        status = QWidget()
        status.setLayout(
            create_column(None, self._position_label, self._status_label, None, spacing=0)
        )
        status.setMinimumHeight(_STATUS_HEIGHT_PX)
        self._times_button = Button(tr("Type times"), self._open_times_dialog, padding=10)
        toolbar = create_row(status, self._search_button, self._times_button, self._source_button)
        toolbar.setStretch(0, 1)
        self._column = create_column(self._map_layout, toolbar, self._scroll_area, spacing=6)
        self._column.setStretch(2, 5)
        self.setLayout(self._column)
        workspace.changed.connect(self._refresh)
        workspace.routing.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        triage, routing = self._workspace.triage, self._workspace.routing
        self._options = _list_options(triage)
        self._update_map()
        self._update_status()
        self._update_rows()
        self._time_form.refresh()
        is_installed = routing.region is routing.installed_region
        notes = (*triage.route_notes, *(routing.region_problems if is_installed else ()))
        self._notes_card.set_text_or_hide("\n".join(map(localise, notes)))
        self._comparison_view.show_triage(triage)
        self._setup_row.set_text_or_hide("\n".join(self._list_setup_hints()))

    def _update_map(self) -> None:
        routing = self._workspace.routing
        region = routing.region
        if region is not (self.map_view.region if self.map_view else None):
            clear_layout(self._map_layout)
            self.map_view = None
            if region:
                from app.pages.assessment.route.route_map import RouteMap

                self.map_view = RouteMap(region)
                self.map_view.position_confirmed.connect(routing.set_position)
                self._map_layout.addWidget(self.map_view)
                self.map_view.show()
        self._column.setStretch(0, 6 if region else 0)
        self._time_form.setVisible(region is None)
        for button in (self._search_button, self._times_button, self._source_button):
            button.setVisible(region is not None)
        if self.map_view:
            self.map_view.show_triage(self._workspace.triage, self._options)

    def _update_status(self) -> None:
        title, detail, needs_attention = self._describe_position()
        self._position_label.setText(title)
        self._status_label.setText(detail)
        self._status_label.set_tone("warning" if needs_attention else "plain")

    def _describe_position(self) -> tuple[str, str, bool]:
        """Return where the position came from, a line about its use, and whether that warns."""
        routing, triage = self._workspace.routing, self._workspace.triage
        position, status = triage.position, routing.status
        if routing.region is None:
            title = tr("Loading the map…") if routing.is_loading else tr("No map")
            return title, tr("Type the drive times to get an arrival time."), False
        if position is None:
            hint = tr("Tap the map or find the address.")
            return tr("No position"), f"{localise(status.text)} {hint}", True
        point = position.point
        title = point.label[:_MAX_LABEL_LENGTH] or tr("Set on the map")
        if point.source == "gps":
            title = f"GPS, {format_time_with_age(position.located_at, triage.ranking.now)}"
        if point.hospital_minutes is None:
            return title, tr("Off the map: no drive times"), True
        if point.is_demo:
            return title, tr("Invented town. Estimates without traffic"), False
        if point.source == "gps" and status.state != "good":
            return title, localise(status.text), True
        if point.source != "gps":
            return title, tr("Entered, not from GPS. Estimates without traffic"), False
        return title, tr("Estimates without traffic"), False

    def _list_setup_hints(self) -> list[str]:
        routing, hints = self._workspace.routing, []
        if not self._options:
            hints.append(tr("The protocol lists no hospitals. Add them in Menu > Edit protocol."))
        if routing.region is None and not (routing.is_loading or routing.region_problems):
            hints.append(
                tr("For a map and automatic drive times, your service installs a region file.")
            )
        return hints

    def _update_rows(self) -> None:
        triage, decision = self._workspace.triage, self._workspace.state.decision
        for index in range(len(self._rows), len(self._options)):
            self._rows.append(HospitalRow(index + 1, partial(self._confirm_hospital, index)))
            add_items(self._row_layout, self._rows[-1])
        for index, row in enumerate(self._rows):
            row.setVisible(index < len(self._options))
        for row, option in zip(self._rows, self._options, strict=False):
            is_confirmed = decision is not None and decision.hospital == option.hospital.name
            row.show_texts(
                describe_option(option, triage, is_confirmed=is_confirmed),
                is_selected=option is triage.transport.option,
                is_on_call=option.is_on_call,
            )

    def _confirm_hospital(self, index: int) -> None:
        option, triage = self._options[index], self._workspace.triage
        advised = triage.destination
        texts = describe_option(option, triage, is_confirmed=False)
        transport = (texts.drive, texts.arrival, option.hospital.phone)
        lines = [texts.details, " · ".join(filter(None, transport))]
        is_deviation = advised.kind != "undecided" and advised.kind not in option.kinds
        if is_deviation:
            lines.append(tr("By the protocol: {destination}", destination=advised.label))
        show_confirmation(
            self,
            texts.name,
            "\n".join(filter(None, lines)),
            tr("Go to this hospital"),
            partial(self._record_decision, option),
            "warning" if is_deviation or not option.is_on_call else "primary",
        )

    def _record_decision(self, option: HospitalOption) -> None:
        workspace = self._workspace
        kind = option.select_kind(workspace.triage.destination.kind)
        previous = workspace.state.decision
        reason = previous.reason if previous and previous.kind == kind else ""
        workspace.add_event(
            DestinationDecided(kind, option.hospital.name, reason, at=workspace.clock())
        )

    def _open_search(self) -> None:
        from app.widgets.place_search_dialog import PlaceSearchDialog

        position = self._workspace.triage.position
        near = (position.point.latitude, position.point.longitude) if position else None
        if region := self._workspace.routing.region:
            PlaceSearchDialog(self, region, self._set_place, near).open()

    def _set_place(self, place: Place) -> None:
        from app.widgets.place_search_dialog import format_place

        label = format_place(place)[:_MAX_LABEL_LENGTH]
        self._workspace.routing.set_position(place.latitude, place.longitude, "search", label)
        if self.map_view:
            self.map_view.fit_focus_points()

    def _open_times_dialog(self) -> None:
        RoutesDialog(self, self._workspace).open()

    def _open_source_dialog(self) -> None:
        from app.pages.assessment.route.source_dialog import PositionSourceDialog

        require_pin(self, lambda: PositionSourceDialog(self, self._workspace).open())


def _list_options(triage: TriageResult) -> list[HospitalOption]:
    """Return the advised hospital, then the others from the quickest.

    The destination has the transport's time, so that its row agrees with the result panel.
    """
    chosen = triage.transport.option
    options = [
        chosen if chosen and chosen.hospital == option.hospital else option
        for option in triage.ranking.options
    ]
    return sorted(options, key=lambda option: option.hospital != triage.destination.hospital)
