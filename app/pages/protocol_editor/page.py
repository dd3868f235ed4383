"""The page that edits a draft of the protocol, then installs it or saves it to a file."""

from functools import partial
from pathlib import Path
from typing import Final

from PySide6.QtWidgets import QWidget

from app.formatting import format_error
from app.i18n import tr
from app.pages.file_export import pick_export_path
from app.pages.protocol_editor.draft import ProtocolDraft
from app.pages.protocol_editor.hospitals_tab import HospitalsTab
from app.pages.protocol_editor.rota_tab import RotaTab
from app.pages.protocol_editor.rules_tab import RulesTab
from app.session.workspace import Workspace
from app.storage.service.enrolment import is_enrolled
from app.widgets.buttons import Button, ChoiceGroup
from app.widgets.dialog import show_confirmation, show_message
from app.widgets.labels import Label
from app.widgets.layout import MessageCard, create_column, create_row
from ingest.core.atomic_write import write_atomically
from models.triage.protocol_writer import encode_protocol

_EXPORT_FILE_NAME: Final = "protocol.toml"


class ProtocolEditorPage(QWidget):
    """Edits `draft`, which affects no patient until it is installed."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.draft = draft = ProtocolDraft(workspace.data_directory, workspace.protocol)
        draft.setParent(self)
        self._tabs: dict[str, RulesTab | HospitalsTab | RotaTab] = {
            "rules": RulesTab(draft, workspace),
            "hospitals": HospitalsTab(draft, workspace),
            "rota": RotaTab(draft, workspace),
        }
        titles = (tr("Scale and limits"), tr("Hospitals"), tr("Rota"))
        self._tab_bar = ChoiceGroup(
            zip(self._tabs, titles, strict=True), required=True, variant="tab"
        )
        self._tab_bar.set_value("rules")
        self._tab_bar.selected.connect(self._refresh)
        self._problem_card = MessageCard()
        self._status_label = Label("", "small")
        self._undo_button = Button(tr("Undo change"), draft.undo, icon="undo-2", icon_only=True)
        self._discard_button = Button(tr("Discard"), self._confirm_discard)
        self._install_button = Button(tr("Review and install"), self._preview_install, "primary")
        actions = create_row(
            self._status_label,
            self._undo_button,
            self._discard_button,
            Button(tr("Save to a file"), self._pick_save_path),
            self._install_button,
        )
        actions.setStretch(0, 1)
        column = create_column(self._tab_bar, self._problem_card)
        for tab in self._tabs.values():
            column.addWidget(tab, 1)
        column.addLayout(actions)
        self.setLayout(column)
        draft.changed.connect(self._refresh)
        draft.failed.connect(self._show_rejection)

    def open(self, subject: object = None) -> None:
        """Resume the saved draft, or start from the protocol in use. `subject` is unused."""
        self.draft.load(self._workspace.protocol)

    def _refresh(self) -> None:
        draft = self.draft
        for name, tab in self._tabs.items():
            tab.setVisible(name == self._tab_bar.value)
        self._tabs[self._tab_bar.value].refresh()
        self._problem_card.set_text_or_hide(draft.problem)
        self._status_label.setText(
            tr("Draft saved, not in use") if draft.is_modified else tr("The protocol in use")
        )
        self._status_label.set_tone("warning" if draft.is_modified else "plain")
        self._undo_button.setEnabled(draft.can_undo)
        self._discard_button.setEnabled(draft.is_modified)
        self._install_button.setEnabled(draft.is_modified)

    def _show_rejection(self, cause: str) -> None:
        show_message(self, tr("Edit protocol"), tr("Nothing was changed. {cause}", cause=cause))

    def _confirm_discard(self) -> None:
        show_confirmation(
            self,
            tr("Discard the draft?"),
            tr("The editor returns to the protocol in use."),
            tr("Discard"),
            partial(self.draft.apply, self.draft.active_protocol),
            "danger",
        )

    def _preview_install(self) -> None:
        if is_enrolled():
            text = tr(
                "This tablet accepts only signed files. Save the draft to a file, have your "
                "service sign it, and install that file."
            )
            show_message(self, tr("Edit protocol"), text)
        else:
            self._workspace.show_page("updates", self.draft.path)

    def _pick_save_path(self) -> None:
        title = tr("Save to a file")
        pick_export_path(self, self._workspace, _EXPORT_FILE_NAME, self._save_file, title=title)

    def _save_file(self, path: Path) -> None:
        try:
            write_atomically(path, encode_protocol(self.draft.protocol))
        except OSError as error:
            text = tr("Not saved: {cause}", cause=format_error(error))
        else:
            self._workspace.update_settings(export_directory=str(path.parent))
            text = tr("Saved: {path}", path=str(path))
        show_message(self, tr("Save to a file"), text)
