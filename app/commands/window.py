"""`ictus [FILE]`: open the main window."""

import gc
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from app.window.application import start_application
from ingest.core.errors import InputError
from ingest.core.paths import get_data_directory


def add_arguments(parser: ArgumentParser) -> None:
    """Add this command's arguments to `parser`."""
    source_group = parser.add_mutually_exclusive_group()
    source_group.add_argument(
        "file", nargs="?", type=Path, help="a case file, monitor export, bundle or protocol"
    )
    source_group.add_argument("--demo", action="store_true", help="offer fictional patients to try")


def run(arguments: Namespace) -> int:
    """Run the application until its window closes, and return the exit status."""
    if arguments.file and not arguments.file.exists():
        raise InputError("no such file, folder or command", arguments.file)
    gc.disable()  # Start-up allocates mostly long-lived objects, so collections only delay it.
    try:
        return _run_application(arguments)
    finally:
        gc.enable()


def _run_application(arguments: Namespace) -> int:
    application = start_application()
    from app.window.single_instance import SingleInstanceLock

    instance = SingleInstanceLock(get_data_directory())
    if not instance.acquire(arguments.file):
        print("Ictus is open already: its window has been raised.", file=sys.stderr)
        return 0
    from app.window.launch import open_window

    window = open_window(arguments.file, demo=arguments.demo)
    instance.activation_requested.connect(window.activate_window)
    gc.freeze()  # Otherwise a full collection exceeds a tap's 16 ms budget.
    gc.enable()
    try:
        return application.exec()
    finally:
        window.workspace.close()
        instance.release()
