"""The lesson editor's control for adding and removing a picture."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from app.formatting import format_error
from app.i18n import tr
from app.pages.teaching.pictures import PICTURE_SUFFIXES, PictureButton, import_picture
from app.widgets.buttons import Button
from app.widgets.dialog import show_message
from app.widgets.file_picker import FilePickerDialog
from app.widgets.layout import add_items, clear_layout, create_column, create_row
from app.widgets.notices import CaveatRow
from ingest.core.errors import InputError


class PicturePicker(QWidget):
    """`on_change` receives the new JPEG, which is empty if the picture was removed."""

    def __init__(self, on_change: Callable[[bytes], object]) -> None:
        super().__init__()
        self._on_change = on_change
        self._picture: bytes | None = None
        self._row = create_row()
        note = CaveatRow(tr("Metadata is removed. Use no picture that identifies a patient."))
        self.setLayout(create_column(self._row, note))

    def show_picture(self, picture: bytes) -> None:
        """Show the JPEG `picture` with a button that removes it, or a button that adds one."""
        if picture == self._picture:
            return
        self._picture = picture
        clear_layout(self._row)
        if picture:
            remove_button = Button(tr("Remove the picture"), lambda: self._on_change(b""))
            self._row.addWidget(PictureButton(picture), 1)
            add_items(self._row, remove_button)
        else:
            add_items(self._row, Button(tr("Add a picture"), self._pick_file, icon="image-plus"))

    def _pick_file(self) -> None:
        FilePickerDialog(self, tr("Add a picture"), self._import, suffixes=PICTURE_SUFFIXES).open()

    def _import(self, path: Path) -> None:
        try:
            picture = import_picture(path)
        except InputError as error:
            show_message(self, tr("The picture was not added"), format_error(error))
        else:
            self._on_change(picture)
