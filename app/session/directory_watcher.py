"""Detects the exports in a directory that are new or modified, and reads them once complete.

It polls, because network shares and memory cards send no reliable change notifications.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from app.session.daemon_threads import call_with_timeout
from app.session.imported_recording import ImportedPatientRecord, ImportedRecording
from app.session.reader_process import (
    MAX_READ_ATTEMPTS,
    ReaderTimeoutError,
    read_export_in_subprocess,
)
from ingest.core.errors import InputError

MAX_FILES_PER_POLL = 8
MAX_INCOMPLETE_POLLS = 5
"""The number of polls to wait for a file that appears incomplete."""
LISTING_TIMEOUT_SECONDS = 30.0
_MAX_DEPTH = 4
_TEXT_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_TEMPORARY_SUFFIXES = (".part", ".tmp", ".crdownload", ".filepart")
_HANDOVER_FILE_NAME = re.compile(r"ictus-\d{8}-\d{4}-.*\.(?:fhir\.json|pdf)", re.IGNORECASE)


@dataclass(frozen=True)
class PollResult:
    """The outcome of one poll.

    Attributes:
        recordings: The new or modified exports, newest first.
        error: Why a file stayed unreadable, if no other file could be read.
        is_directory_missing: Whether listing the directory failed or timed out.
        has_timed_out: Whether a read timed out during this poll.
        records: The new or modified patient records.
    """

    recordings: list[ImportedRecording] = field(default_factory=list)
    error: InputError | None = None
    is_directory_missing: bool = False
    has_timed_out: bool = False
    records: list[ImportedPatientRecord] = field(default_factory=list)


class _FileStatus(NamedTuple):
    modified_ns: int
    size: int


@dataclass
class _PendingFile:
    poll_count: int = 0
    unchanged_poll_count: int = 0
    timeout_count: int = 0


class DirectoryWatcher:
    """Polls `directory`. `listing_cpu_seconds` is the processor time of the last listing."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.listing_cpu_seconds = 0.0
        self._statuses: dict[str, _FileStatus] | None = None
        self._pending: dict[str, _PendingFile] = {}

    def poll(self) -> PollResult:
        """List the directory and read what is ready. This blocks: call it off the GUI thread."""
        try:
            statuses = call_with_timeout(self._list_directory, LISTING_TIMEOUT_SECONDS)
        except OSError:  # Includes TimeoutError.
            return PollResult(is_directory_missing=True)
        self._update_pending(statuses)
        ready = [path for path, pending in self._pending.items() if _is_ready(path, pending)]
        ready.sort(key=statuses.__getitem__, reverse=True)
        # A file that timed out goes last, so that it cannot starve the others.
        ready.sort(key=lambda path: self._pending[path].timeout_count)
        return self._read_files(ready[:MAX_FILES_PER_POLL])

    def _list_directory(self) -> dict[str, _FileStatus]:
        start = time.thread_time()
        statuses = dict(_scan_files(str(self.directory)))
        self.listing_cpu_seconds = time.thread_time() - start
        return statuses

    def _update_pending(self, statuses: dict[str, _FileStatus]) -> None:
        previous = self._statuses or {}
        changed = {path for path, status in statuses.items() if previous.get(path) != status}
        if self._statuses is None:  # Of the existing files, only the newest can be this patient's.
            changed = set(sorted(changed, key=statuses.__getitem__)[-MAX_FILES_PER_POLL:])
        self._statuses = statuses
        paths = (self._pending.keys() & statuses.keys()) | changed
        self._pending = {path: self._pending.get(path, _PendingFile()) for path in paths}
        for path, pending in self._pending.items():
            pending.poll_count += 1
            pending.unchanged_poll_count += 1
            if path in changed:
                pending.unchanged_poll_count = 0

    def _read_files(self, paths: list[str]) -> PollResult:
        by_source: dict[str, ImportedRecording] = {}
        records: list[ImportedPatientRecord] = []
        errors: list[InputError] = []
        for path in paths:
            pending = self._pending[path]
            if pending.timeout_count and (by_source or records):
                break  # Deliver these before a retry that may block again.
            try:
                imported = read_export_in_subprocess(Path(path), attempt=pending.timeout_count)
                if isinstance(imported, ImportedPatientRecord):
                    records.append(imported)
                else:
                    by_source.setdefault(imported.source, imported)
            except ReaderTimeoutError as error:
                pending.timeout_count += 1
                is_final = pending.timeout_count >= MAX_READ_ATTEMPTS
                if is_final:
                    del self._pending[path]
                recordings = list(by_source.values())
                return PollResult(
                    recordings, error if is_final else None, has_timed_out=True, records=records
                )
            except InputError as error:
                if pending.unchanged_poll_count < MAX_INCOMPLETE_POLLS:
                    continue  # The file may be truncated or locked by its writer.
                errors.append(error)
            del self._pending[path]
        first_error = errors[0] if errors and not (by_source or records) else None
        return PollResult(list(by_source.values()), first_error, records=records)


def _is_ready(path: str, pending: _PendingFile) -> bool:
    """Truncated XML, JSON and zip files fail to parse, but a table cut mid-number does not."""
    if path.lower().endswith(_TEXT_TABLE_SUFFIXES):
        if not _has_trailing_newline(path):
            return pending.unchanged_poll_count >= MAX_INCOMPLETE_POLLS
        return pending.unchanged_poll_count > 0 or pending.poll_count > MAX_INCOMPLETE_POLLS
    return pending.unchanged_poll_count > 0


def _has_trailing_newline(path: str) -> bool:
    def read_last_bytes() -> bytes:
        with Path(path).open("rb") as file:
            file.seek(-2, os.SEEK_END)
            return file.read()

    try:
        last_bytes = call_with_timeout(read_last_bytes, LISTING_TIMEOUT_SECONDS)
    except OSError:
        return False
    return last_bytes.rstrip(b"\0").endswith((b"\n", b"\r"))


def _scan_files(directory: str, depth: int = 0) -> Iterator[tuple[str, _FileStatus]]:
    with os.scandir(directory) as entries:
        for entry in entries:
            if entry.name.startswith((".", "~$")) or entry.name.endswith(_TEMPORARY_SUFFIXES):
                continue
            if _HANDOVER_FILE_NAME.fullmatch(entry.name):  # Written by Ictus.
                continue
            with suppress(OSError):  # The entry was deleted during the scan.
                if entry.is_file():
                    # Not `entry.stat()`: on NTFS, a directory entry keeps a stale size and
                    # modification time while the writer holds the file open.
                    status = os.stat(entry.path)  # noqa: PTH116
                    yield entry.path, _FileStatus(status.st_mtime_ns, status.st_size)
                elif depth < _MAX_DEPTH and entry.is_dir(follow_symlinks=False):
                    yield from _scan_files(entry.path, depth + 1)
