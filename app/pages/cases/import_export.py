"""The dialogs and incremental steps that export and import case files."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from PySide6.QtWidgets import QWidget

from app.formatting import format_error
from app.i18n import tr
from app.pages.file_export import pick_export_path
from app.pages.progress_dialog import ProgressDialog, ProgressSteps
from app.session.workspace import Workspace
from app.storage.case_export import export_cases, generate_file_name
from app.storage.case_store import CaseStore
from app.widgets.dialog import show_choices, show_message
from app.widgets.keyboard import KeyboardDialog
from app.widgets.pin_dialog import require_pin
from ingest.cases import file
from ingest.cases.case import Case
from ingest.cases.deidentify import make_pseudonym
from ingest.core.errors import InputError
from ingest.core.times import get_current_time

_IMPORT_BATCH_SIZE = 20


def export_cases_incrementally(
    store: CaseStore, case_ids: Sequence[str], path: Path, passphrase: str | None
) -> ProgressSteps:
    """Write the cases with `case_ids` to `path`, yielding the count after each case.

    The file is encrypted with `passphrase`, or de-identified if that is None. Returns the message
    for the user.
    """
    saved_count = yield from export_cases(store, case_ids, path, passphrase, get_current_time())
    message = tr("Cases saved: {count}. File: {path}", count=saved_count, path=str(path))
    if skipped_count := len(case_ids) - saved_count:
        return tr("{told}\nDamaged, and left out: {count}.", told=message, count=skipped_count)
    return message


def import_cases_incrementally(
    store: CaseStore, path: Path, passphrase: str | None, on_single_case: Callable[[str], object]
) -> ProgressSteps:
    """Import the case file `path` into `store`, yielding the count read after each batch.

    A de-identified copy of a case that `store` has in full is skipped, so that it is not counted
    twice. Returns the message for the user. For a file with one case, calls `on_single_case` with
    the stored case's ID and returns an empty message.
    """
    ids_by_pseudonym = {
        make_pseudonym(summary.id): summary.id for summary in store.list_summaries()
    }
    cases = file.read_case_file(path, passphrase)
    read_count = new_count = 0
    last_case: Case | None = None
    while batch := list(islice(cases, _IMPORT_BATCH_SIZE)):
        new_count += store.import_cases(case for case in batch if case.id not in ids_by_pseudonym)
        read_count, last_case = read_count + len(batch), batch[-1]
        if store.has_unsaved_cases:
            raise InputError(tr("The import stopped: the disk is full or cannot be written."))
        # A file of one case finishes in the first step, before any dialog shows.
        if read_count > 1:
            yield read_count
    if last_case and read_count == 1:
        on_single_case(ids_by_pseudonym.get(last_case.id, last_case.id))
        return ""
    return tr(
        "Cases imported: {new}. Already here: {known}.", new=new_count, known=read_count - new_count
    )


def start_case_export(owner: QWidget, workspace: Workspace, case_ids: Sequence[str]) -> None:
    """Prompt for the export type and the directory, then export the cases with `case_ids`."""

    def prompt_for_path(passphrase: str | None) -> None:
        def run_export(path: Path) -> None:
            workspace.update_settings(export_directory=str(path.parent))
            steps = export_cases_incrementally(workspace.store, case_ids, path, passphrase)
            ProgressDialog(owner, tr("Export"), steps, on_close=lambda: None).open()

        file_name = generate_file_name(is_complete=passphrase is not None)
        pick_export_path(owner, workspace, file_name, run_export)

    options = (
        (
            partial(prompt_for_path, None),
            tr("De-identified\nFor training and teaching: no IDs, notes or dates"),
        ),
        (
            partial(
                require_pin, owner, partial(_prompt_for_new_passphrase, owner, prompt_for_path)
            ),
            tr("Complete, encrypted\nFor backup or transfer: opens only with a passphrase"),
        ),
    )
    show_choices(
        owner, tr("Cases to export: {count}", count=len(case_ids)), options, lambda action: action()
    )


def start_case_import(
    owner: QWidget,
    store: CaseStore,
    path: Path,
    on_single_case: Callable[[str], object],
    on_close: Callable[[], object],
) -> None:
    """Prompt for the passphrase of `path` if it is encrypted, then import it into `store`.

    `on_single_case` receives the case ID if the file has one case. `on_close` is called when the
    progress dialog closes.
    """

    def run_import(passphrase: str | None) -> None:
        steps = import_cases_incrementally(store, path, passphrase, on_single_case)
        ProgressDialog(owner, tr("Import"), steps, on_close).open()

    try:
        if file.needs_passphrase(path):
            KeyboardDialog(owner, tr("Passphrase"), run_import, hint=path.name, secret=True).open()
        else:
            run_import(None)
    except InputError as error:
        show_message(owner, tr("Import"), format_error(error))


def _prompt_for_new_passphrase(
    owner: QWidget, on_done: Callable[[str], object], hint: str = ""
) -> None:
    """Prompt for a passphrase twice, since a typo would make the export unrecoverable."""

    def on_first_entry(passphrase: str) -> None:
        try:
            file.check_passphrase(passphrase)
        except InputError as error:
            _prompt_for_new_passphrase(owner, on_done, format_error(error))
        else:
            KeyboardDialog(
                owner, tr("The passphrase again"), partial(on_second_entry, passphrase), secret=True
            ).open()

    def on_second_entry(passphrase: str, confirmation: str) -> None:
        if confirmation == passphrase:
            on_done(passphrase)
        else:
            _prompt_for_new_passphrase(owner, on_done, tr("The two did not match. Start again."))

    hint = hint or tr("Use several words. Nobody can open the file without them.")
    KeyboardDialog(owner, tr("Choose a passphrase"), on_first_entry, hint=hint, secret=True).open()
