"""The entry point of both frozen programs: `ictus`, with a console, and `ictusw`, without."""

import io
import sys

from app.cli import main


def main_without_console() -> int:
    """Run `main` and return its exit status. A failure's last line is shown in a message box."""
    sys.stdout, sys.stderr = io.StringIO(), io.StringIO()
    status = main()
    reason = sys.stderr.getvalue().strip().splitlines()[-1:]
    if status and reason and sys.platform == "win32":
        import ctypes

        ctypes.windll.user32.MessageBoxW(None, reason[0], "Ictus", 0x10)
    return status


if sys.argv[1:] == ["--read-exports"]:
    # A frozen build has no Python to start, so it is also the export reader's subprocess.
    from app.session.reader_process import serve_requests

    sys.exit(serve_requests())
sys.exit(main() if sys.stderr else main_without_console())
