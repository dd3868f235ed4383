"""The protocol under edit. It is saved after each change, so a call-out or a crash loses none."""

import tempfile
from pathlib import Path
from typing import Final

from msgspec import structs
from PySide6.QtCore import QObject, Signal

from app.formatting import format_error
from app.i18n import tr
from app.storage.model_registry import get_protocol_slot
from ingest.core.atomic_write import write_atomically
from ingest.core.errors import InputError
from models.triage.protocol import FORMAT_VERSION, TriageProtocol, load_protocol
from models.triage.protocol_writer import encode_protocol

DRAFT_FILE_NAME: Final = "protocol-draft.toml"


class ProtocolDraft(QObject):
    """Holds `protocol`, which is always valid, in the file `path`.

    It starts as the saved draft in `data_directory`, or else as `active_protocol`. `failed` passes
    the translated reason why a change was rejected or could not be saved.
    """

    changed = Signal()
    failed = Signal(str)

    def __init__(self, data_directory: Path, active_protocol: TriageProtocol) -> None:
        super().__init__()
        self.path = data_directory / DRAFT_FILE_NAME
        self.protocol = self.active_protocol = active_protocol
        self.problem = ""
        self._history: list[TriageProtocol] = []

    @property
    def is_modified(self) -> bool:
        """Whether the draft differs from the protocol in use, other than in format version."""
        return _upgrade_format(self.protocol) != _upgrade_format(self.active_protocol)

    @property
    def can_undo(self) -> bool:
        """Whether `undo` has a change to revert."""
        return bool(self._history)

    def load(self, active_protocol: TriageProtocol) -> None:
        """Read the saved draft, or start from `active_protocol`. Sets `problem` if in doubt."""
        if active_protocol != self.active_protocol:
            self._history.clear()  # Its entries derive from the protocol that was replaced.
        self.protocol = self.active_protocol = active_protocol
        self.problem = ""
        try:
            if self.path.exists():
                self.protocol = load_protocol(self.path)
                if not self.is_modified:
                    self.path.unlink()
                elif self._is_older_than_installation():
                    self.problem = tr(
                        "The protocol in use was replaced after this draft was last edited. "
                        "Installing the draft would undo that change."
                    )
        except (InputError, OSError) as error:
            self.problem = tr("The saved draft cannot be read: {cause}", cause=format_error(error))
        self.changed.emit()

    def apply(self, protocol: TriageProtocol) -> bool:
        """Validate and save `protocol` as the draft. Return False, with `failed`, if rejected."""
        previous = self.protocol
        is_applied = self._store(protocol)
        if is_applied and self.protocol != previous:
            self._history.append(previous)
        self.changed.emit()
        return is_applied

    def undo(self) -> None:
        """Revert the last change."""
        if self._history and self._store(self._history[-1]):
            self._history.pop()
        self.changed.emit()

    def _store(self, protocol: TriageProtocol) -> bool:
        try:
            protocol = _reload_protocol(protocol)
            if protocol == _upgrade_format(self.active_protocol):
                self.path.unlink(missing_ok=True)
                self.problem = ""
            else:
                write_atomically(self.path, encode_protocol(protocol))
        except (InputError, OSError) as error:
            self.failed.emit(format_error(error))
            return False
        self.protocol = protocol
        return True

    def _is_older_than_installation(self) -> bool:
        directory = get_protocol_slot().directory  # Installing and rolling back both modify it.
        return directory.exists() and directory.stat().st_mtime > self.path.stat().st_mtime


def _upgrade_format(protocol: TriageProtocol) -> TriageProtocol:
    return structs.replace(protocol, format_version=FORMAT_VERSION)


def _reload_protocol(protocol: TriageProtocol) -> TriageProtocol:
    """Return `protocol` as its file would load. Raises `InputError` if that file is invalid."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / DRAFT_FILE_NAME
        write_atomically(path, encode_protocol(protocol))
        try:
            return load_protocol(path)
        except InputError as error:
            raise InputError(error.cause) from error
