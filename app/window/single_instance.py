"""Allows one window per data directory. A second launch activates the first and exits.

A lock file identifies the first instance. Activation requests are files in a watched directory, so
no socket or network library is needed.
"""

import sys
import uuid
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QLockFile, QObject, Signal

from ingest.core.atomic_write import write_atomically
from ingest.core.paths import create_data_directory


class SingleInstanceLock(QObject):
    """The lock on `data_directory`. Its holder emits `activation_requested` on later launches."""

    activation_requested = Signal(str)  # The second launch's path argument, or "".

    def __init__(self, data_directory: Path) -> None:
        super().__init__()
        self._request_directory = data_directory / "launches"
        self._lock = QLockFile(str(data_directory / "ictus.lock"))
        self._lock.setStaleLockTime(0)  # The lock is stale only if its process has exited.
        self._watcher = QFileSystemWatcher(self)
        self._watcher.directoryChanged.connect(self._emit_pending_requests)

    def acquire(self, argument: str | Path | None = None) -> bool:
        """Return whether this process should open a window.

        If another process holds the lock, send it the path `argument` and return False.
        """
        with suppress(OSError):
            create_data_directory(self._request_directory.parent)
            self._request_directory.mkdir(exist_ok=True)
        if not self._try_lock() and self._lock.error() == QLockFile.LockError.LockFailedError:
            self._send_activation_request(str(Path(argument).resolve()) if argument else "")
            return False
        # Any other lock error, such as a read-only disk, must not prevent start-up.
        self._consume_requests()
        if self._request_directory.is_dir():
            self._watcher.addPath(str(self._request_directory))
        return True

    def release(self) -> None:
        """Release the lock, if this process holds it."""
        self._lock.unlock()

    def _try_lock(self) -> bool:
        # After a power loss this process may have the process ID in the old lock file, which Qt
        # then considers held. Removal fails while a running process has the file open.
        lock = self._lock
        return lock.tryLock(0) or (lock.removeStaleLockFile() and lock.tryLock(0))

    def _send_activation_request(self, argument: str) -> None:
        if sys.platform == "win32":
            import ctypes

            # Windows requires the newly launched process to grant foreground permission.
            ctypes.windll.user32.AllowSetForegroundWindow(-1)
        request = self._request_directory / f"{uuid.uuid4().hex}.request"
        with suppress(OSError):
            write_atomically(request, argument.encode("utf-8", "surrogateescape"))

    def _emit_pending_requests(self) -> None:
        for argument in self._consume_requests():
            self.activation_requested.emit(argument)

    def _consume_requests(self) -> list[str]:
        arguments = []
        for request in self._request_directory.glob("*.request"):
            with suppress(OSError):
                argument = request.read_text("utf-8", "surrogateescape")
                request.unlink()
                arguments.append(argument)
        return arguments
