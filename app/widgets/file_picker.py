"""Touch dialogs that select a file or a directory on local or removable storage."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QDir, QFileInfo, QStorageInfo
from PySide6.QtWidgets import QGridLayout, QWidget

from app.i18n import tr
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog, show_confirmation, show_message
from app.widgets.keyboard import KeyboardDialog
from app.widgets.labels import Label
from app.widgets.layout import ScrollArea, add_items, clear_layout, create_row
from app.widgets.notices import EmptyState

_PAGE_SIZE = 60
_REMOVABLE_MOUNT_PREFIXES = ("/media/", "/run/media/", "/mnt/", "/Volumes/")


class FilePickerDialog(Dialog):
    """A file browser that passes the selected path to `on_done`.

    It lists the files with one of `suffixes`: all files if that is empty, and none if it is None.
    A non-empty `directory_button_text` adds a button that selects the current directory.
    """

    def __init__(
        self,
        owner: QWidget,
        title: str,
        on_done: Callable[[Path], object],
        *,
        suffixes: Sequence[str] | None = (),
        directory_button_text: str = "",
        initial_directory: Path | None = None,
    ) -> None:
        super().__init__(owner, title, width=760, full_height=True)
        self._on_done = on_done
        self._suffixes = suffixes
        self._path_label = Label("", "muted")
        self._entry_list = ScrollArea(spacing=6)
        self.close_button.setText(tr("Cancel"))
        up_button = Button(
            tr("Up"), lambda: self.show_directory(self.directory.parent), icon="corner-left-up"
        )
        path_row = create_row(
            up_button,
            self._path_label,
            Button(tr("Type a path"), self._prompt_for_path, icon="keyboard"),
        )
        path_row.setStretch(1, 1)
        add_items(self.body, self._create_location_buttons(), path_row, self._entry_list)
        if directory_button_text:
            add_items(
                self.body,
                Button(
                    directory_button_text, lambda: self.finish(on_done, self.directory), "primary"
                ),
            )
        self.show_directory(
            initial_directory
            if initial_directory and QFileInfo(initial_directory).isDir()
            else Path.home()
        )

    def _create_location_buttons(self) -> QGridLayout:
        grid = QGridLayout()
        for index, (name, root) in enumerate([(tr("Home"), Path.home()), *_list_drives()]):
            grid.addWidget(
                Button(
                    name,
                    partial(self.show_directory, root),
                    icon="hard-drive" if index else "house",
                ),
                *divmod(index, 4),
            )
        return grid

    def show_directory(self, directory: Path) -> None:
        """List `directory`: subdirectories first, then files, each newest first."""
        self.directory = directory
        self._path_label.setText(str(directory))
        clear_layout(self._entry_list.body)
        self._entry_list.scroll_to_top()
        entries = self._list_entries(directory)
        if not entries:
            add_items(self._entry_list.body, self._create_empty_state())
        self._append_entries(entries)

    def _create_empty_state(self) -> EmptyState:
        if self._suffixes is None:
            text = tr("Use this folder with the button below, or tap Up or a drive.")
            return EmptyState("folder-open", tr("No subfolders"), text)
        text = tr("Tap Up or a drive to look elsewhere.")
        return EmptyState("folder-open", tr("Nothing to open in this folder."), text)

    def _list_entries(self, directory: Path) -> list[QFileInfo]:
        filters = QDir.Filter.AllDirs | QDir.Filter.NoDotAndDotDot
        if self._suffixes is not None:
            filters |= QDir.Filter.Files
        patterns = [f"*{suffix}" for suffix in self._suffixes or ("",)]
        return QDir(directory).entryInfoList(
            patterns, filters, QDir.SortFlag.DirsFirst | QDir.SortFlag.Time
        )

    def _append_entries(self, entries: list[QFileInfo]) -> None:
        add_items(self._entry_list.body, *map(self._create_entry_button, entries[:_PAGE_SIZE]))
        if remaining := entries[_PAGE_SIZE:]:
            more_button = Button(tr("Show more"), lambda: self._append_entries(remaining), "quiet")
            more_button.clicked.connect(more_button.hide)
            add_items(self._entry_list.body, more_button)

    def _create_entry_button(self, entry: QFileInfo) -> Button:
        name = entry.fileName() + ("/" if entry.isDir() else "")
        modified_at = entry.lastModified().toString("yyyy-MM-dd HH:mm")
        return Button(
            f"{name}\n{modified_at}",
            partial(self._select_path, Path(entry.filePath())),
            "row",
            icon="folder" if entry.isDir() else "file",
            trailing_icon="chevron-right" if entry.isDir() else "",
        )

    def _select_path(self, path: Path) -> None:
        if QFileInfo(path).isFile() and self._suffixes is not None:
            self.finish(self._on_done, path)
        elif QFileInfo(path).isDir():
            self.show_directory(path)
        else:
            self.show_directory(self.directory)  # The listing may be out of date.
            text = tr(
                "Cannot open {path}. Check the name, and that its drive is connected.",
                path=str(path),
            )
            show_message(self, self.title.text(), text)

    def _prompt_for_path(self) -> None:
        def select_typed_path(text: str) -> None:
            self._select_path(self.directory / text.strip().strip('"'))

        KeyboardDialog(self, tr("Type a path"), select_typed_path, text=str(self.directory)).open()


def _list_drives() -> list[tuple[str, Path]]:
    """Return the label and root of each Windows drive; elsewhere, of `/` and removable media."""
    roots = [drive.filePath() for drive in QDir.drives()]
    if roots == ["/"]:
        mount_points = (volume.rootPath() for volume in QStorageInfo.mountedVolumes())
        roots += [root for root in mount_points if root.startswith(_REMOVABLE_MOUNT_PREFIXES)]
    return [(Path(root).name[:14] or root, Path(root)) for root in roots]


def pick_directory(
    owner: QWidget,
    title: str,
    on_done: Callable[[Path], object],
    initial_directory: Path | None = None,
) -> FilePickerDialog:
    """Open and return a picker that passes the selected directory to `on_done`."""
    button_text = tr("Use this folder")
    picker = FilePickerDialog(
        owner,
        title,
        on_done,
        suffixes=None,
        directory_button_text=button_text,
        initial_directory=initial_directory,
    )
    picker.open()
    return picker


def pick_save_path(
    owner: QWidget,
    title: str,
    file_name: str,
    on_done: Callable[[Path], object],
    initial_directory: Path | None = None,
) -> FilePickerDialog:
    """Open and return a picker that passes `<selected directory>/<file_name>` to `on_done`.

    If that file exists, the user must first confirm overwriting it.
    """

    def confirm_path(directory: Path) -> None:
        path = directory / file_name
        if QFileInfo.exists(str(path)):
            question = tr("{name} already exists in this folder.", name=file_name)
            show_confirmation(
                owner, title, question, tr("Replace it"), lambda: on_done(path), "danger"
            )
        else:
            on_done(path)

    picker = FilePickerDialog(
        owner,
        title,
        confirm_path,
        suffixes=None,
        directory_button_text=tr("Save here"),
        initial_directory=initial_directory,
    )
    picker.open()
    return picker
