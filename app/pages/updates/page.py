"""The page that lists the active models and protocol, and installs or rolls back each."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from app.formatting import format_error
from app.i18n import localise, tr
from app.pages.icon_row import create_icon_row
from app.pages.updates.comparison_dialog import (
    ComparisonDialog,
    InstallableContent,
    create_signature_row,
    describe_content,
)
from app.pages.updates.model_description import format_model_name
from app.pages.updates.protocol_description import format_protocol_name
from app.pages.updates.region_description import format_region_name
from app.pages.updates.validation_view import LocalValidationView
from app.session.workspace import Workspace
from app.storage import model_registry
from app.storage.model_registry import RegistrySlot
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog, list_open_dialogs, show_choices
from app.widgets.file_picker import FilePickerDialog
from app.widgets.labels import Label
from app.widgets.layout import (
    Card,
    MessageCard,
    ScrollArea,
    add_items,
    clear_layout,
    create_column,
    create_row,
)
from app.widgets.notices import CaveatRow, SectionHeader
from ingest.core.errors import InputError
from models import bundle
from models.bundle_paths import BUNDLE_SUFFIX
from models.estimate import EVIDENCE_LABELS
from models.manifest import Manifest
from models.region.manifest import RegionManifest
from models.region.paths import REGION_SUFFIX
from models.region.reader import read_region_manifest
from models.triage import protocol


class UpdatesPage(QWidget):
    """Shows one card per registry slot."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._last_directory: Path | None = None
        self._status_card = MessageCard()
        self._slot_list = ScrollArea()
        install_button = Button(
            tr("Install from a file"), self._pick_file, "primary", icon="file-up"
        )
        bundled_button = Button(
            tr("Protocols that come with Ictus"), self._pick_bundled_protocol, icon="list"
        )
        edit_button = Button(
            tr("Edit protocol"), partial(workspace.show_page, "protocol_editor"), icon="pencil"
        )
        self.setLayout(
            create_column(
                create_row(install_button, bundled_button, edit_button),
                self._status_card,
                self._slot_list,
            )
        )

    def open(self, subject: object = None) -> None:
        """Refresh the list. If `subject` is a bundle or protocol path, preview its installation."""
        self._status_card.set_text_or_hide("")
        self._refresh()
        if isinstance(subject, Path):
            self._preview_install(subject)

    def _refresh(self) -> None:
        clear_layout(self._slot_list.body)
        if self._is_workspace_stale():
            notice = MessageCard(
                tr("These were changed outside this window, and are not in use yet.")
            )
            add_items(
                self._slot_list.body,
                notice,
                Button(tr("Use them now"), self._reload_workspace, icon="refresh-cw"),
            )
        add_items(
            self._slot_list.body,
            self._build_slot_card(tr("Protocol"), model_registry.get_protocol_slot()),
            self._build_region_card(),
            self._build_slot_card(tr("Triage model"), model_registry.get_triage_slot()),
            *(
                self._build_slot_card(tr("Prognosis model"), slot)
                for slot in model_registry.list_prognosis_slots()
            ),
        )

    def _is_workspace_stale(self) -> bool:
        """Return whether the installed model, protocol or region differs from the loaded one."""
        workspace = self._workspace
        if workspace.routing.is_region_stale:
            return True
        model, _ = _load_content(model_registry.get_triage_slot().current_path)
        installed_protocol, _ = _load_content(model_registry.get_protocol_slot().current_path)
        active_model = workspace.bundle.manifest if workspace.bundle else model
        is_model_stale = model not in (None, active_model)
        return is_model_stale or installed_protocol not in (None, workspace.protocol)

    def _build_region_card(self) -> Card:
        slot = model_registry.get_region_slot()
        if not slot.installed_paths:
            text = tr("None is installed, so drive times are typed.")
            column = create_column(Label(tr("Region"), "overline"), Label(text, "muted"), spacing=2)
            return Card(create_icon_row("map", column))
        card = self._build_slot_card(tr("Region"), slot, "map")
        if mismatches := model_registry.list_region_mismatches():
            add_items(card.body, MessageCard("\n".join(map(localise, mismatches)), "danger"))
        return card

    def _build_slot_card(self, title: str, slot: RegistrySlot, icon_name: str = "route") -> Card:
        content, error_text = _load_content(slot.current_path)
        origin = tr("Installed on this tablet") if slot.installed_paths else tr("Came with Ictus")
        text_column = create_column(Label(f"{title} · {origin}", "overline"), spacing=2)
        row = create_icon_row("brain" if isinstance(content, Manifest) else icon_name, text_column)
        card = Card(row)
        if content is None:
            add_items(text_column, MessageCard(error_text, "danger"))
        else:
            add_items(text_column, Label(_format_content_name(content), "heading"))
            add_items(
                row, Button(tr("Details"), partial(self._show_details, title, content), icon="info")
            )
            if check := slot.check_current_signature():
                add_items(text_column, create_signature_row(check))
        if isinstance(content, Manifest):
            is_simulated = content.evidence == "simulated"
            evidence = localise(EVIDENCE_LABELS[content.evidence])
            add_items(
                text_column, CaveatRow(evidence, "triangle-alert" if is_simulated else "users")
            )
            if content.task == "triage":
                add_items(card.body, LocalValidationView(content.local_validation))
        if slot.installed_paths:
            add_items(
                row, Button(tr("Roll back"), partial(self._preview_rollback, slot), icon="undo-2")
            )
        return card

    def _show_details(self, title: str, content: InstallableContent) -> None:
        area = ScrollArea(spacing=4)
        for name, text in describe_content(content).items():
            add_items(area.body, SectionHeader(name), Label(text))
        Dialog(self, title, area, width=760, full_height=True).open()

    def _pick_file(self) -> None:
        title = tr("Install from a file")
        suffixes = (BUNDLE_SUFFIX, protocol.PROTOCOL_SUFFIX, REGION_SUFFIX)
        FilePickerDialog(
            self,
            title,
            self._on_file_selected,
            suffixes=suffixes,
            initial_directory=self._last_directory,
        ).open()

    def _on_file_selected(self, path: Path) -> None:
        self._last_directory = path.parent
        self._preview_install(path)

    def _pick_bundled_protocol(self) -> None:
        paths = model_registry.list_bundled_protocol_paths()
        options = [(path, format_protocol_name(protocol.load_protocol(path))) for path in paths]
        show_choices(self, tr("Protocols that come with Ictus"), options, self._preview_install)

    def _preview_install(self, path: Path) -> None:
        for dialog in list_open_dialogs(self):  # An open comparison would become stale.
            dialog.dismiss()
        try:
            validated_file = model_registry.validate_file(path)
        except (InputError, OSError) as error:
            self._show_error(error)
            return
        current, _ = _load_content(validated_file.slot.current_path)
        if current == validated_file.content and _is_installed(validated_file):
            self._status_card.set_text_or_hide(
                tr("{name} is installed already.", name=_format_content_name(current)), "good"
            )
            return
        self._status_card.set_text_or_hide("")
        title = tr("{file} passed its checks", file=path.name)
        if validated_file.warnings:
            title = tr("{file} needs your attention", file=path.name)
        dialog = ComparisonDialog(self, title, current, validated_file)
        success_message = tr(
            "{name} is now in use.", name=_format_content_name(validated_file.content)
        )
        dialog.add_accept_button(
            tr("Install"),
            partial(self._apply_change, validated_file.install, success_message),
            self._workspace,
        )
        dialog.open()

    def _preview_rollback(self, slot: RegistrySlot) -> None:
        current, _ = _load_content(slot.current_path)
        validated_file, error_text = None, ""
        try:
            validated_file = slot.validate_previous()
        except (InputError, OSError) as error:
            error_text = format_error(error)
        previous = validated_file.content if validated_file else None
        dialog = ComparisonDialog(self, tr("Roll back"), current, validated_file)
        if error_text:
            dialog.add_warning(
                tr("The earlier file cannot be used: {cause}", cause=error_text), "danger"
            )
        elif previous is None and slot.name == model_registry.REGION_SLOT_NAME:
            dialog.add_warning(
                tr("There is no earlier version, so drive times will have to be typed.")
            )
        elif previous is None:
            dialog.add_warning(tr("There is no earlier version, so this model will be removed."))
        success_message = (
            tr("{name} is now in use.", name=_format_content_name(previous))
            if previous
            else tr("Rolled back.")
        )
        dialog.add_accept_button(
            tr("Roll back"),
            partial(self._apply_change, slot.roll_back, success_message),
            self._workspace,
        )
        dialog.open()

    def _apply_change(self, change: Callable[[], object], success_message: str) -> None:
        try:
            change()
        except (InputError, OSError) as error:
            self._show_error(error)
        else:
            self._status_card.set_text_or_hide(success_message, "good")
            self._reload_workspace()

    def _reload_workspace(self) -> None:
        self._workspace.reload_model_and_protocol()
        self._refresh()

    def _show_error(self, error: InputError | OSError) -> None:
        self._status_card.set_text_or_hide(
            tr("Nothing was changed. {cause}", cause=format_error(error)), "danger"
        )


def _is_installed(validated_file: model_registry.ValidatedFile) -> bool:
    """Return False if a file with the active content adds a signature, or has another SHA-256."""
    check = validated_file.slot.check_current_signature()
    if check and not check.is_accepted:
        return False
    current_path = validated_file.slot.current_path
    if isinstance(validated_file.content, protocol.TriageProtocol) or current_path is None:
        return True
    return bundle.compute_file_sha256(current_path) == validated_file.sha256


def _load_content(path: Path | None) -> tuple[InstallableContent, str]:
    """Return the content of `path` and an empty string, or None and the error message."""
    try:
        if path and path.suffix == REGION_SUFFIX:  # A large region takes seconds to load.
            return read_region_manifest(path), ""
        return (model_registry.load_manifest_or_protocol(path) if path else None), ""
    except (InputError, OSError) as error:
        return None, format_error(error)


def _format_content_name(content: Manifest | protocol.TriageProtocol | RegionManifest) -> str:
    if isinstance(content, RegionManifest):
        return format_region_name(content)
    if isinstance(content, Manifest):
        return format_model_name(content)
    return format_protocol_name(content)
