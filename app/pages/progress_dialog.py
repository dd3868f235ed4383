"""A dialog that runs a long store operation on the GUI thread, in short time slices."""

import time
from collections.abc import Callable, Generator

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from app.formatting import format_error
from app.i18n import tr
from app.widgets.dialog import Dialog
from app.widgets.labels import Label
from app.widgets.layout import add_items
from ingest.core.errors import InputError

type ProgressSteps = Generator[int, None, str]
"""Yields the count of processed cases, and returns the final message for the user."""

TIME_SLICE_SECONDS = 0.008


class ProgressDialog(Dialog):
    """Advances the generator `steps`, and shows its progress and its final message.

    Dismissing the dialog closes the generator, so that it can remove a partial file, and then calls
    `on_close`.
    """

    def __init__(
        self, owner: QWidget, title: str, steps: ProgressSteps, on_close: Callable[[], object]
    ) -> None:
        super().__init__(owner, title)
        self._steps, self._on_close = steps, on_close
        self._label = Label()
        add_items(self.body, self._label)
        self.close_button.setText(tr("Cancel"))
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._run_time_slice)
        self._timer.start(0)

    def open(self) -> None:
        """Run one time slice, then show the dialog unless `steps` returned an empty message."""
        self._run_time_slice()
        if self._label.text():
            super().open()
        else:
            self.dismiss()

    def dismiss(self) -> None:
        """Cancel any remaining steps, close the dialog and call `on_close`."""
        self._timer.stop()
        self._steps.close()
        super().dismiss()
        self._on_close()

    def _run_time_slice(self) -> None:
        deadline = time.monotonic() + TIME_SLICE_SECONDS
        try:
            case_count = next(self._steps)
            while time.monotonic() < deadline:
                case_count = next(self._steps)
            self._label.setText(tr("Cases so far: {count}", count=case_count))
        except StopIteration as stop:
            self._show_final_message(stop.value)
        except InputError as error:
            self._label.set_tone("danger")
            self._show_final_message(format_error(error))

    def _show_final_message(self, text: str) -> None:
        self._timer.stop()
        self._label.setText(text)
        self.close_button.setText(tr("Close"))
