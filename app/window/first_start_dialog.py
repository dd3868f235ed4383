"""Asks for the language, unit name and protocol when Ictus starts for the first time."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from app.formatting import format_error
from app.i18n import tr
from app.session.workspace import Workspace
from app.storage import model_registry
from app.storage.service.enrolment import is_enrolled
from app.storage.service.pin import has_pin
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog
from app.widgets.labels import Label
from app.widgets.layout import MessageCard, add_items, create_row
from app.widgets.notices import CaveatRow, SectionHeader
from app.widgets.segmented_control import SegmentedControl
from app.window.setting_controls import UnitNameTile, create_language_selector
from ingest.core.errors import InputError
from models.triage.protocol import load_protocol

_DEMO_NAME = "occlusion"


class FirstStartDialog(Dialog):
    """Applies each choice to `workspace` at once, so the dialog can be left at any point."""

    closes_when_file_opens = True

    def __init__(self, owner: QWidget, workspace: Workspace) -> None:
        super().__init__(owner, tr("Welcome to Ictus"), width=600)
        self._workspace = workspace
        self._error_card = MessageCard(tone="danger")
        self.close_button.setText(tr("Skip"))
        actions = create_row(
            Button(tr("Try a demo patient"), partial(self.finish, self._open_demo), icon="play"),
            Button(tr("Start"), self.dismiss, "primary", trailing_icon="chevron-right"),
        )
        actions.setContentsMargins(0, 12, 0, 0)
        add_items(
            self.body,
            Label(tr("Set up this tablet. You can change all of this later in the menu."), "muted"),
            SectionHeader(tr("Display language"), "languages"),
            create_language_selector(self._set_language),
            SectionHeader(tr("Ambulance unit"), "ambulance"),
            UnitNameTile(workspace),
            SectionHeader(tr("Protocol"), "clipboard-list"),
            self._create_protocol_selector(),
            actions,
            CaveatRow(tr("For research and training: not a certified medical device.")),
            self._error_card,
        )

    def dismiss(self) -> None:
        """Save the settings, whose file marks the first start as done, and close the dialog."""
        super().dismiss()
        self._workspace.save_settings()

    def _create_protocol_selector(self) -> QWidget:
        workspace = self._workspace
        paths = model_registry.list_bundled_protocol_paths()
        protocols = {path: load_protocol(path) for path in paths}
        self._active_path = next(
            (path for path, protocol in protocols.items() if protocol == workspace.protocol), None
        )
        if self._active_path is None or workspace.protocol_problem:
            # One tap must not replace the protocol that the service installed.
            text = tr("Installed by your service: {name}", name=workspace.protocol.name)
            return Label(workspace.protocol_problem or text, "strong")
        if is_enrolled() or has_pin():
            return Label(workspace.protocol.name, "strong")
        options = [(path, protocol.name) for path, protocol in protocols.items()]
        self._protocol_selector = SegmentedControl(options, required=True, name=tr("Protocol"))
        self._protocol_selector.set_value(self._active_path)
        self._protocol_selector.selected.connect(self._install_protocol)
        return self._protocol_selector

    def _install_protocol(self, path: Path) -> None:
        if path == self._active_path:
            return
        try:
            model_registry.install_file(path)
        except (InputError, OSError) as error:
            self._error_card.set_text_or_hide(
                tr("The protocol was not changed: {cause}", cause=format_error(error))
            )
            self._protocol_selector.set_value(self._active_path)
            return
        self._active_path = path
        self._error_card.set_text_or_hide("")
        self._workspace.reload_model_and_protocol()

    def _set_language(self, code: str) -> None:
        window = self.window()
        self.dismiss()
        self._workspace.update_settings(language=code)
        FirstStartDialog(window, self._workspace).open()

    def _open_demo(self) -> None:
        from app.session.demo_patients import DEMO_PATIENTS

        self._workspace.open_demo_patient(DEMO_PATIENTS[_DEMO_NAME])
