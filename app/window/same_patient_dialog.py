"""Asks whether a case that has been inactive for an hour still belongs to the current patient."""

from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from app.formatting import format_time_with_age
from app.i18n import tr
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog, list_open_dialogs
from app.widgets.labels import Label
from app.widgets.layout import add_items, create_row


class SamePatientPrompter(QObject):
    """Opens the dialog over `window` whenever `workspace` has exceeded its inactivity timeout."""

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window, self._workspace = window, workspace
        workspace.changed.connect(self._open_dialog_if_needed)
        self._open_dialog_if_needed()

    def _open_dialog_if_needed(self) -> None:
        if self._workspace.is_inactive and not any(
            isinstance(dialog, _SamePatientDialog) for dialog in list_open_dialogs(self._window)
        ):
            _SamePatientDialog(self._window, self._workspace).open()


class _SamePatientDialog(Dialog):
    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        # Imported here to speed up start-up, which seldom opens this dialog.
        from app.result.stored_result_text import format_case_title
        from app.storage.case_summary import summarize_case

        case_label = Label(
            format_case_title(summarize_case(workspace.case, workspace.state)), "strong"
        )
        last_used_text = format_time_with_age(workspace.last_activity_at, workspace.clock())
        text = tr("Last used: {time}. Either way, this case is kept.", time=last_used_text)
        super().__init__(window, tr("Is this still the same patient?"), case_label, Label(text))
        self.close_button.hide()
        new_patient_button = Button(
            tr("New patient"),
            partial(self.finish, workspace.start_new_case),
            "primary",
            icon="user-plus",
        )
        add_items(
            self.body,
            create_row(
                new_patient_button,
                Button(
                    tr("Same patient"),
                    partial(self.finish, workspace.reset_inactivity_timer),
                    icon="user-check",
                ),
            ),
        )
