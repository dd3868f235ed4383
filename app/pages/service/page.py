"""The Service page. The window asks for the PIN before it opens."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Final

from PySide6.QtWidgets import QWidget

from app.formatting import format_error
from app.i18n import tr
from app.pages.icon_row import create_icon_row
from app.pages.service.log_dialog import open_log_dialog
from app.session.workspace import Workspace
from app.storage.service import enrolment, pin
from app.storage.service.maintenance import write_recovery_files
from app.storage.settings import MAX_RETENTION_DAYS
from app.widgets.buttons import Button
from app.widgets.dialog import show_confirmation
from app.widgets.file_picker import FilePickerDialog, pick_directory
from app.widgets.labels import Label
from app.widgets.layout import (
    Card,
    MessageCard,
    ScrollArea,
    add_items,
    clear_layout,
    create_column,
)
from app.widgets.number_pad import NumberPadDialog
from app.widgets.pin_dialog import PinDialog, require_pin
from ingest.core.errors import InputError
from ingest.trust.keys import PUBLIC_KEY_SUFFIX

_MAX_PATH_LENGTH: Final = 36


class ServicePage(QWidget):
    """Shows one card for each of the service's controls on this tablet."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._error_card = MessageCard(tone="danger")
        self._card_list = ScrollArea(spacing=6)
        self.setLayout(create_column(self._error_card, self._card_list))

    def open(self, subject: object = None) -> None:
        """Refresh the cards. If `subject` is the path of a key file, preview its enrolment."""
        self._error_card.set_text_or_hide("")
        self._refresh()
        if isinstance(subject, Path):
            self._preview_enrolment(subject)

    def _refresh(self) -> None:
        clear_layout(self._card_list.body)
        add_items(
            self._card_list.body,
            self._build_key_card(),
            self._build_pin_card(),
            self._build_classroom_card(),
            self._build_retention_card(),
            self._build_outbox_card(),
            _build_card(
                "scroll-text",
                tr("Action log"),
                tr("Deletions, exports, installs and settings"),
                tr("It holds no patient data."),
                Button(tr("Show the log"), partial(self._apply_change, self._open_log)),
            ),
        )

    def _open_log(self) -> None:
        open_log_dialog(self)

    def _apply_change(self, change: Callable[[], object]) -> None:
        try:
            change()
        except (InputError, OSError) as error:
            self._error_card.set_text_or_hide(format_error(error))
        else:
            self._error_card.set_text_or_hide("")
        self._refresh()

    def _update_settings(self, **changes: object) -> None:
        self._apply_change(partial(self._workspace.update_settings, **changes))

    def _build_key_card(self) -> Card:
        title = tr("Service key")
        if not enrolment.is_enrolled():
            note = tr("Unsigned files are accepted, and a moved case store cannot be recovered.")
            button = Button(tr("Enrol"), self._pick_key_file, "primary")
            return _build_card("shield-off", title, tr("Not enrolled"), note, button)
        try:
            key = enrolment.load_enrolled_key()
            name, note = (key.name, key.fingerprint) if key else ("", "")
        except InputError as error:
            name, note = tr("Damaged: no file can be installed"), format_error(error)
        return _build_card(
            "shield-check",
            title,
            name,
            note,
            Button(tr("Replace the key"), self._pick_key_file),
            Button(tr("Remove the key"), partial(self._guard_change, enrolment.remove_enrolment)),
        )

    def _guard_change(self, change: Callable[[], object]) -> None:
        """Apply `change` after another PIN entry, because the page may have been left open."""
        require_pin(self, partial(self._apply_change, change))

    def _pick_key_file(self) -> None:
        FilePickerDialog(
            self, tr("Service key"), self._preview_enrolment, suffixes=(PUBLIC_KEY_SUFFIX,)
        ).open()

    def _preview_enrolment(self, path: Path) -> None:
        self._apply_change(lambda: self._confirm_enrolment(enrolment.read_key_candidate(path)))

    def _confirm_enrolment(self, candidate: enrolment.KeyCandidate) -> None:
        def enrol_key() -> None:
            candidate.enrol()
            write_recovery_files(self._workspace.store)

        candidate.check_replaceable()
        text = tr(
            "Check this fingerprint with your service:\n{fingerprint}\n\nThe tablet will install "
            "only files signed with this key, and its holder will be able to recover the cases. "
            "Files that are already installed stay in use.",
            fingerprint=candidate.key.fingerprint,
        )
        apply_change = self._apply_change if candidate.is_endorsed else self._guard_change
        show_confirmation(
            self, candidate.key.name, text, tr("Enrol"), partial(apply_change, enrol_key)
        )

    def _build_pin_card(self) -> Card:
        title = tr("Service PIN")
        note = tr("Guards deletion, complete exports, installs and settings, never patient care.")
        if not pin.has_pin():
            button = Button(tr("Set a PIN"), self._prompt_for_new_pin, "primary")
            return _build_card("lock-open", title, tr("No PIN is set"), note, button)
        return _build_card(
            "lock",
            title,
            tr("A PIN is set"),
            note,
            Button(tr("Change the PIN"), partial(require_pin, self, self._prompt_for_new_pin)),
            Button(tr("Remove the PIN"), partial(self._guard_change, pin.remove_pin)),
        )

    def _prompt_for_new_pin(self) -> None:
        def prompt_again(first_pin: str) -> None:
            def check_match(second_pin: str) -> None:
                if second_pin != first_pin:
                    raise InputError(tr("The two PINs differ."))

            PinDialog(self, tr("The new PIN again"), check_match, save_pin).open()

        def save_pin(new_pin: str) -> None:
            self._apply_change(partial(pin.set_pin, new_pin))

        PinDialog(self, tr("New PIN"), pin.check_pin_format, prompt_again).open()

    def _build_classroom_card(self) -> Card:
        if self._workspace.settings.is_classroom:
            status = tr("Real cases are hidden")
            button = Button(
                tr("End the class"), partial(self._update_settings, classroom_since=None)
            )
        else:
            status = tr("Real cases are visible")
            button = Button(tr("Start a class"), self._confirm_classroom)
        note = tr("Hides earlier real cases, and pauses the watch folder and the outbox.")
        return _build_card("graduation-cap", tr("Classroom mode"), status, note, button)

    def _confirm_classroom(self) -> None:
        text = tr("The live case is saved and closed.")
        if not pin.has_pin():
            text = tr("{text} Without a PIN, any trainee can end the class.", text=text)
        show_confirmation(
            self, tr("Classroom mode"), text, tr("Start a class"), self._workspace.start_classroom
        )

    def _build_retention_card(self) -> Card:
        days = self._workspace.settings.retention_days
        status = tr("Cases are kept until someone deletes them")
        if days:
            status = tr("Days kept after a complete export: {days}", days=days)
        note = tr("A case that was never exported in full, or has changed since, is always kept.")
        button = Button(tr("Set the days"), self._prompt_for_retention)
        return _build_card("calendar-clock", tr("Retention"), status, note, button)

    def _prompt_for_retention(self) -> None:
        NumberPadDialog(
            self,
            tr("Days after export"),
            lambda days: self._update_settings(retention_days=int(days) if days else None),
            minimum=1,
            maximum=MAX_RETENTION_DAYS,
            clearable=self._workspace.settings.retention_days is not None,
        ).open()

    def _build_outbox_card(self) -> Card:
        def set_directory(path: Path) -> None:
            self._update_settings(outbox_directory=str(path))

        title, directory = tr("Outbox folder"), self._workspace.settings.outbox_directory
        buttons = [
            Button(tr("Choose a folder"), partial(pick_directory, self, title, set_directory))
        ]
        status = directory or tr("No outbox")
        if directory:
            buttons.append(
                Button(tr("Remove"), partial(self._update_settings, outbox_directory=None))
            )
            if len(directory) > _MAX_PATH_LENGTH:
                status = f"…{directory[-_MAX_PATH_LENGTH:]}"
        note = tr("The FHIR bundle and PDF are written there at the pre-alert and on arrival.")
        return _build_card("folder-output", title, status, note, *buttons)


def _build_card(icon_name: str, title: str, status: str, note: str, *buttons: Button) -> Card:
    text_column = create_column(
        Label(title, "overline"), Label(status, "heading"), Label(note, "small"), spacing=2
    )
    return Card(create_icon_row(icon_name, text_column, *buttons))
