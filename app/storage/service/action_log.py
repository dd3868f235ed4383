"""The log of guarded actions. It holds no case ID, no path and no text that a user entered."""

from contextlib import suppress
from datetime import datetime
from typing import Final

import msgspec

from app.storage.service.paths import get_service_path, write_service_file
from ingest.core.message import Message
from ingest.core.times import get_current_time

ACTION_LABELS: Final = {
    "cases_deleted": Message("Cases deleted"),
    "cases_expired": Message("Cases deleted by retention"),
    "complete_export": Message("Complete export"),
    "deidentified_export": Message("De-identified export"),
    "store_recovered": Message("Case store recovered"),
    "installed": Message("File installed"),
    "install_refused": Message("File refused for its signature"),
    "rolled_back": Message("File rolled back"),
    "page_unlocked": Message("Page unlocked"),
    "setting_changed": Message("Setting changed"),
    "enrolled": Message("Key enrolled"),
    "unenrolled": Message("Key removed"),
    "pin_set": Message("PIN set"),
    "pin_removed": Message("PIN removed"),
    "pin_rejected": Message("Wrong PIN"),
}
_FILE_NAME: Final = "log.jsonl"


class LogEntry(msgspec.Struct, frozen=True):
    """One line of the log. `detail` is a count, a digest, or the name of a setting or page."""

    at: datetime
    action: str
    detail: str = ""
    format_version: int = 1


def log_action(action: str, detail: object = "") -> None:
    """Append `action`, a key of `ACTION_LABELS`. A failed write does not block the action."""
    path = get_service_path(_FILE_NAME)
    line = msgspec.json.encode(LogEntry(get_current_time(), action, str(detail)))
    with suppress(OSError):
        lines = path.read_bytes().splitlines() if path.exists() else []
        write_service_file(path, b"\n".join([*lines, line, b""]))


def read_log() -> list[LogEntry]:
    """Return the entries, oldest first, without any damaged line. Raises `OSError`."""
    path = get_service_path(_FILE_NAME)
    entries = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            entries.append(msgspec.json.decode(line, type=LogEntry))
    return entries
