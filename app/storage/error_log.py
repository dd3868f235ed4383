"""A short log of uncaught exceptions: time, type and code location, never the message."""

import traceback
from contextlib import suppress
from pathlib import Path

from ingest.core.atomic_write import write_atomically
from ingest.core.times import get_current_time

ERROR_LOG_FILE_NAME = "errors.log"
MAX_ENTRIES = 20
_MAX_FRAMES = 3


def log_error(data_directory: Path, error: BaseException) -> None:
    """Append `error` to the log in `data_directory`, unless it repeats the last entry's minute."""
    locations = [
        f"{frame.f_globals.get('__name__')}:{line_number}"
        for frame, line_number in traceback.walk_tb(error.__traceback__)
    ]
    location = " > ".join(locations[-_MAX_FRAMES:])
    entry = f"{get_current_time():%Y-%m-%d %H:%M} {type(error).__name__} at {location}"
    entries = list_errors(data_directory)
    if entry not in entries[-1:]:
        content = "".join(f"{each}\n" for each in [*entries, entry][-MAX_ENTRIES:])
        with suppress(OSError):  # The error may be a full disk.
            write_atomically(data_directory / ERROR_LOG_FILE_NAME, content.encode())


def list_errors(data_directory: Path) -> list[str]:
    """Return the logged entries, oldest first, or none if the log cannot be read."""
    try:
        return (data_directory / ERROR_LOG_FILE_NAME).read_text("utf-8", "replace").splitlines()
    except OSError:
        return []
