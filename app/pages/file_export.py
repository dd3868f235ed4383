"""The default export directory, and the file prompts and CSV export that several pages share."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from app.formatting import format_error
from app.i18n import tr
from app.session.task_runner import TaskRunner
from app.session.workspace import Workspace
from app.widgets.dialog import show_message
from app.widgets.file_picker import FilePickerDialog, pick_save_path
from ingest.core.errors import InputError

type TableRows = Sequence[Mapping[str, object]]


def get_export_directory(workspace: Workspace) -> Path | None:
    """Return the directory of the last export, or None if there was none."""
    directory = workspace.settings.export_directory
    return Path(directory) if directory else None


def pick_import_file(
    owner: QWidget,
    workspace: Workspace,
    on_selected: Callable[[Path], object],
    *suffixes: str,
    title: str = "",
) -> None:
    """Prompt for a file with one of `suffixes`, starting in the last export's directory."""
    directory = get_export_directory(workspace)
    FilePickerDialog(
        owner, title or tr("Import"), on_selected, suffixes=suffixes, initial_directory=directory
    ).open()


def pick_export_path(
    owner: QWidget,
    workspace: Workspace,
    file_name: str,
    on_selected: Callable[[Path], object],
    *,
    title: str = "",
) -> None:
    """Prompt for the directory of a new `file_name`, starting in the last export's directory."""
    directory = get_export_directory(workspace)
    pick_save_path(owner, title or tr("Export"), file_name, on_selected, directory)


def export_table(owner: QWidget, workspace: Workspace, file_name: str, rows: TableRows) -> None:
    """Prompt for a directory, write `rows` there as CSV in a thread, and show the result.

    `file_name` is the name of the new file, and `owner` is the parent of the dialogs.
    """

    def on_path_selected(path: Path) -> None:
        workspace.update_settings(export_directory=str(path.parent))
        TaskRunner(owner).submit(partial(write_csv_rows, rows, path), show_result)

    def show_result(future: Future[Path]) -> None:
        try:
            show_message(owner, tr("Export"), tr("Saved: {path}", path=str(future.result())))
        except InputError as error:
            show_message(owner, tr("Export"), format_error(error))

    pick_export_path(owner, workspace, file_name, on_path_selected)


def write_csv_rows(rows: TableRows, path: Path) -> Path:
    """Write `rows` to `path` as CSV, with their keys as the header, and return `path`."""
    import pandas as pd  # Imported lazily, because it is slow to load.

    from ingest.tables.csv_writer import write_csv

    write_csv(pd.DataFrame(rows), path)
    return path
