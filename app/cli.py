"""The `ictus` command."""

import os
import sys
from collections.abc import Sequence

from ingest.core.cli import run_command

COMMANDS = {
    "window": "open the window, with a case, export, bundle or protocol file (the default)",
    "read": "show the readings and features of a monitor export",
    "triage": "triage one patient from a monitor export, a form, or both",
    "predict": "score each row of a table with a model",
    "install": "check a bundle, protocol or region file and bring it into use",
    "rollback": "go back to the bundle, protocol or region that was in use before",
    "cases": "export the stored cases, or recover a store that was moved",
    "service": "enrol a service's key, set the PIN, or show the action log",
    "doctor": "print versions, paths, installed files, clock, GPS and recent errors",
    "selftest": "run a demo case through the window, and exit with 0 or 1",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run `ictus` with `arguments` (default: `sys.argv[1:]`), and return its exit status."""
    # Importing NumPy would start a busy-waiting thread per core, which no command here needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    argv = list(sys.argv[1:] if arguments is None else arguments)
    if not argv or argv[0] not in (*COMMANDS, "-h", "--help", "--version"):
        argv.insert(0, "window")
    return run_command("ictus", "app.commands", COMMANDS, argv)
