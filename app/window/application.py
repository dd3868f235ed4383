"""Creates the `QApplication`. A start-up failure gives a one-line error instead of an abort."""

import builtins
import os
import sys
from typing import TYPE_CHECKING

from ingest.core.cli import report_error
from ingest.core.errors import InputError

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

# The libraries that both ONNX Runtime and Qt link to, and of which Qt's packages have copies.
_VISUAL_CPP_LIBRARIES = ("vcruntime140_1.dll", "msvcp140.dll", "msvcp140_1.dll")


def start_application() -> QApplication:
    """Return the `QApplication`, creating it if needed.

    Raises `InputError` if Qt cannot be imported. Exits the process if Qt cannot open a display.
    """
    if sys.platform == "win32":
        _load_visual_cpp_runtime()
    standard_import = builtins.__import__
    try:
        from PySide6.QtCore import QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise InputError(_describe_startup_failure(f"Qt cannot be loaded: {error}")) from None
    # PySide's import hook reads the source of every later module, for `__feature__` imports.
    builtins.__import__ = standard_import
    if isinstance(existing := QApplication.instance(), QApplication):
        return existing

    def handle_qt_message(message_type: QtMsgType, context: object, text: str) -> None:
        if message_type == QtMsgType.QtFatalMsg:
            exit_status = report_error(
                "ictus", _describe_startup_failure("the window cannot open: no display was found")
            )
            os._exit(exit_status)  # Qt aborts once this handler returns

    qInstallMessageHandler(handle_qt_message)
    # The native Windows style ignores much of a palette.
    application = QApplication(["ictus", "-style", "fusion"])
    qInstallMessageHandler(None)
    application.setApplicationName("Ictus")
    return application


def _load_visual_cpp_runtime() -> None:
    """Load the runtime that ONNX Runtime would find, before PySide6 adds its own directories.

    Windows gives each library the copy that is already loaded, and ONNX Runtime, which is imported
    after the first paint, crashes on Qt's older one. Raises `InputError` if there is no other copy.
    """
    import ctypes

    for name in _VISUAL_CPP_LIBRARIES:
        try:
            ctypes.CDLL(name)
        except OSError:
            cause = f"{name} cannot be loaded: install the Microsoft Visual C++ Redistributable"
            raise InputError(cause) from None


def _describe_startup_failure(default_message: str) -> str:
    """Return install instructions if Qt's system libraries are missing, else `default_message`."""
    from app.window.system_libraries import find_missing_libraries, format_install_instructions

    missing = find_missing_libraries() if sys.platform == "linux" else []
    return format_install_instructions(missing) if missing else default_message
