"""The dialog that shows the latest entries of the action log."""

from typing import Final

from PySide6.QtWidgets import QWidget

from app.i18n import localise, tr
from app.storage.service.action_log import ACTION_LABELS, LogEntry, read_log
from app.widgets.dialog import Dialog
from app.widgets.labels import Label
from app.widgets.layout import ScrollArea

_MAX_ENTRY_COUNT: Final = 200


def open_log_dialog(owner: QWidget) -> None:
    """Open the log over `owner`, newest entry first. Raises `OSError` if it cannot be read."""
    lines = map(_format_entry, reversed(read_log()[-_MAX_ENTRY_COUNT:]))
    area = ScrollArea(Label("\n".join(lines) or tr("Nothing has been logged yet.")))
    Dialog(owner, tr("Action log"), area, width=860, full_height=True).open()


def _format_entry(entry: LogEntry) -> str:
    label = localise(ACTION_LABELS.get(entry.action, entry.action))
    return "  ·  ".join(filter(None, (f"{entry.at:%Y-%m-%d %H:%M}", label, entry.detail)))
