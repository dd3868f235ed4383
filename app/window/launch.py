"""Creates and shows the main window."""

import signal
import sys
from pathlib import Path
from types import TracebackType

from PySide6.QtGui import QIcon

from app.session.workspace import Workspace
from app.window.main_window import MainWindow


def open_window(path: Path | None = None, *, demo: bool = False) -> MainWindow:
    """Show and return the main window, with the unfinished case or a new one.

    The form is painted and accepts entries first; the model and the result panel follow.
    The file at `path`, if given, is then opened. `demo` opens the list of demo patients.
    With neither, a first start opens its dialog.
    """
    window = MainWindow(Workspace(defer_model=True))
    window.setWindowIcon(QIcon(str(Path(__file__).parents[1] / "icon.png")))
    _install_exception_hook(window.workspace)
    # Each entry is saved immediately, so Ctrl+C can terminate the process.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    area = window.screen().availableGeometry()
    if area.width() <= 1400 or area.height() <= 900:
        window.showMaximized()
    else:
        window.show()
    if path:
        window.open_path(path)
    if demo:
        from app.window.menu_dialog import show_demo_choices

        show_demo_choices(window, window.workspace)
    elif not path and window.workspace.is_first_start:
        from app.window.first_start_dialog import FirstStartDialog

        FirstStartDialog(window, window.workspace).open()
    return window


def _install_exception_hook(workspace: Workspace) -> None:
    """Report uncaught exceptions to `workspace`, which shows them in a banner.

    Qt continues after an exception in a slot, and a windowed build has no console.
    """

    def report_exception(
        error_type: type[BaseException], error: BaseException, error_traceback: TracebackType | None
    ) -> None:
        import traceback

        from app.storage.error_log import log_error

        # The exception message is omitted because it may contain patient data.
        print(*traceback.format_tb(error_traceback), error_type.__name__, sep="", file=sys.stderr)
        log_error(workspace.data_directory, error)
        workspace.report_internal_error(error_type.__name__)

    sys.excepthook = report_exception
