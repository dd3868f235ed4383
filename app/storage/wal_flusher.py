"""Flushes SQLite's write-ahead log to the disk outside the GUI thread.

A commit in the log survives a killed process immediately. Surviving a power cut requires an
`fsync`, which can take longer than a frame.
"""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path


class WalFlusher:
    """Calls `fsync` on the log at `wal_path` in a worker thread."""

    def __init__(self, wal_path: Path) -> None:
        self._wal_path = wal_path
        self._executor = ThreadPoolExecutor(1)
        self._pending_flush: Future[None] | None = None

    def request_flush(self) -> None:
        """Schedule a flush, and return without waiting for it."""
        if self._pending_flush:
            self._pending_flush.cancel()  # If it has not begun, the next flush covers it.
        self._pending_flush = self._executor.submit(self._flush)

    def close(self) -> None:
        """Wait for the pending flush, and stop the worker thread."""
        self._executor.shutdown()

    def _flush(self) -> None:
        # SQLite keeps no lock on the log, so closing a second handle to it is harmless.
        # A disk that fails here fails the next commit too, which is reported.
        with suppress(OSError), self._wal_path.open("r+b") as wal_file:
            os.fsync(wal_file.fileno())
