"""The dialog that selects the tablet's source of positions."""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.i18n import tr
from app.session.positioning.receivers import BAUD_RATES, list_serial_ports
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog, show_choices, show_message
from app.widgets.labels import Label
from app.widgets.layout import MessageCard, add_items, create_row
from app.widgets.segmented_control import SegmentedControl
from app.widgets.theme import Tone
from app.widgets.value_tile import ValueTile


class PositionSourceDialog(Dialog):
    """Changes the receiver settings of `workspace`, and removes a position that was entered."""

    def __init__(self, owner: QWidget, workspace: Workspace) -> None:
        super().__init__(owner, tr("Position source"), width=620)
        self._workspace = workspace
        options = (
            ("system", tr("Tablet's location")),
            ("serial", tr("Serial GPS receiver")),
            ("off", tr("Off")),
        )
        self._source_selector = SegmentedControl(options, required=True, name=self.title.text())
        self._source_selector.selected.connect(partial(self._update_setting, "position_source"))
        self._port_tile = ValueTile(self._prompt_for_port)
        self._baud_rate_tile = ValueTile(self._prompt_for_baud_rate)
        self._status_card = MessageCard()
        add_items(
            self.body, self._source_selector, create_row(self._port_tile, self._baud_rate_tile)
        )
        position = workspace.triage.position
        if position and position.point.source != "gps" and not position.point.is_demo:
            on_tap = partial(self.finish, workspace.routing.clear_position)
            add_items(self.body, Button(tr("Remove the entered position"), on_tap, icon="eraser"))
        note = tr("A position that you enter overrides GPS until the departure.")
        add_items(self.body, Label(note, "small"), self._status_card)
        workspace.routing.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        settings, routing = self._workspace.settings, self._workspace.routing
        self._source_selector.set_value(settings.position_source)
        self._port_tile.set_value(tr("Port"), settings.serial_port)
        self._baud_rate_tile.set_value(tr("Baud rate"), str(settings.serial_baud_rate))
        for tile in (self._port_tile, self._baud_rate_tile):
            tile.setEnabled(settings.position_source == "serial")
        if routing.installed_region is None:
            self._status_card.set_text_or_hide(tr("GPS needs an installed region."), "warning")
        else:
            tone: Tone = "good" if routing.status.state == "good" else "warning"
            self._status_card.set_text_or_hide(routing.status.text, tone)

    def _update_setting(self, name: str, value: object) -> None:
        self._workspace.update_settings(**{name: value})
        self._refresh()

    def _prompt_for_port(self) -> None:
        options = [(port, f"{port}  {text}".strip()) for port, text in list_serial_ports()]
        if options:
            show_choices(self, tr("Port"), options, partial(self._update_setting, "serial_port"))
        else:
            show_message(self, tr("Port"), tr("No serial port was found. Plug the receiver in."))

    def _prompt_for_baud_rate(self) -> None:
        options = [(rate, str(rate)) for rate in BAUD_RATES]
        on_choice = partial(self._update_setting, "serial_baud_rate")
        show_choices(self, tr("Baud rate"), options, on_choice)
