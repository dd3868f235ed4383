"""`ictus selftest`: an end-to-end check of this installation, from the window to the model."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from app.window.application import start_application
from ingest.core.cli import report_error

_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


def add_arguments(parser: ArgumentParser) -> None:
    """Add nothing: this command takes no arguments."""


def run(arguments: Namespace) -> int:
    """Run the self-test in a temporary data directory, and return the exit status."""
    if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAY_VARIABLES)):
        print("No display: the window is drawn off screen.", file=sys.stderr)
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    start_application()
    from app.window.selftest import run_selftest

    with TemporaryDirectory(ignore_cleanup_errors=True) as data_directory:
        failure = run_selftest(Path(data_directory))
    if failure:
        return report_error("ictus", f"self-test failed: {failure}")
    print("Self-test passed.")
    return 0
