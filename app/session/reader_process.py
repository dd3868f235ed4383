"""Reads exports in a subprocess, because a parser in a thread would hold the GIL during taps.

In a frozen build the subprocess is the program itself, started with `--read-exports`. It
communicates through its standard streams and exits when they close, so it cannot outlive the
window.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import IO, Any

from app.session.daemon_threads import call_with_timeout
from app.session.imported_recording import (
    ImportedFile,
    ImportedPatientRecord,
    describe_export,
    get_modification_time,
    has_measurements,
)
from ingest.core.errors import InputError
from ingest.core.message import Message

READ_TIMEOUT_SECONDS = 20.0
"""The timeout of the first attempt. It doubles with each retry, so a large export is still read."""
MAX_READ_ATTEMPTS = 4
_WAVEFORM_TIMEOUT_FACTOR = 2
_FORM_SUFFIXES = (".json", ".csv", ".tsv", ".xlsx")
_HANDSHAKE = b"ictus reader\n"
_PIPE_ERRORS = (OSError, EOFError, pickle.UnpicklingError)

type _Response = ImportedFile | InputError


class ReaderTimeoutError(InputError):
    """The reader did not respond within its timeout and was killed."""


def read_export_in_subprocess(
    path: Path, *, waveforms: bool = False, attempt: int = 0
) -> ImportedFile:
    """Read the export or patient record at `path`. This blocks, so call it outside the GUI thread.

    Args:
        path: A file, zip or directory, as for `ingest.monitors.read_export`.
        waveforms: Whether to read the traces and score their rhythm.
        attempt: The number of earlier reads of this export that timed out.

    Raises:
        ReaderTimeoutError: The read timed out. The next call starts a new subprocess.
        InputError: The export is unreadable or contains no measurement.
    """
    timeout_seconds = READ_TIMEOUT_SECONDS * 2**attempt
    if waveforms:
        timeout_seconds *= _WAVEFORM_TIMEOUT_FACTOR
    process = _acquire_process()
    # Where policy forbids starting a program, a slow tap is better than no readings.
    read = process.read_export if process else _read_export
    try:
        response = call_with_timeout(partial(read, path.absolute(), waveforms), timeout_seconds)
    except TimeoutError:
        if process:
            process.kill()
        _kill_idle_processes()  # Whatever suspended one process may have suspended the others.
        cause = Message("it was not read within {seconds} s", seconds=round(timeout_seconds))
        raise ReaderTimeoutError(cause, path) from None
    if process and process in _running_processes:
        _idle_processes.append(process)
    if isinstance(response, InputError):
        raise response
    return response


def has_reader_process() -> bool:
    """Return whether a subprocess is running, so that exports are not read in this process."""
    return bool(_running_processes)


def serve_requests() -> int:
    """Run the subprocess: answer requests until standard input closes. Return the exit code."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent process handles Ctrl+C.
    if sys.platform != "win32":
        os.nice(10)
    requests, responses = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr  # A stray print must not corrupt a response.
    with suppress(*_PIPE_ERRORS):
        responses.write(_HANDSHAKE)
        responses.flush()
        while True:
            _send_message(responses, _read_export(*pickle.load(requests)))
    return 0


class _ReaderProcess:
    def __init__(self) -> None:
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NO_WINDOW | subprocess.BELOW_NORMAL_PRIORITY_CLASS
        self.popen = subprocess.Popen(
            _build_command(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            creationflags=flags,
        )
        assert self.popen.stdin and self.popen.stdout
        self._requests, self._responses = self.popen.stdin, self.popen.stdout
        self._has_handshake = False
        _running_processes.add(self)

    def read_export(self, path: Path, waveforms: bool) -> _Response:
        """Send one request and block for its response, or until the process is killed."""
        try:
            if not self._has_handshake and self._responses.read(len(_HANDSHAKE)) != _HANDSHAKE:
                was_killed = self not in _running_processes
                self.close()
                if not was_killed:  # The subprocess cannot start on this machine.
                    return _read_export(path, waveforms)
                return _make_read_error(path, Message("its reader stopped"))
            self._has_handshake = True
            _send_message(self._requests, (path, waveforms))
            response: _Response = pickle.load(self._responses)
        except _PIPE_ERRORS:
            self.close()
            return _make_read_error(path, Message("its reader stopped"))
        return response

    def kill(self) -> None:
        """Kill the process without waiting. A blocked `read_export` then closes the pipes."""
        _running_processes.discard(self)
        self.popen.kill()

    def close(self) -> None:
        """Kill the process, close its pipes and wait for it to exit."""
        self.kill()
        with suppress(OSError), self.popen:
            pass


_running_processes: set[_ReaderProcess] = set()
_idle_processes: list[_ReaderProcess] = []


def _acquire_process() -> _ReaderProcess | None:
    """Return an idle or new process, or None if none can start. Never wait for a busy one."""
    with suppress(IndexError):
        while (process := _idle_processes.pop()).popen.poll() is not None:
            process.close()
        return process
    with suppress(OSError):
        return _ReaderProcess()
    return None


def _kill_idle_processes() -> None:
    with suppress(IndexError):
        while True:
            _idle_processes.pop().close()


@atexit.register
def stop_reader_processes() -> None:
    """Kill every reader process."""
    _kill_idle_processes()
    for process in list(_running_processes):
        process.kill()


def _build_command() -> list[str]:
    if getattr(sys, "frozen", False):
        return [sys.executable, "--read-exports"]
    # -P keeps the working directory, which may be an untrusted USB drive, off the import path.
    return [sys.executable, "-P", "-c", f"from {__name__} import serve_requests; serve_requests()"]


def _send_message(stream: IO[bytes], value: Any) -> None:
    pickle.dump(value, stream, pickle.HIGHEST_PROTOCOL)
    stream.flush()


def _read_export(path: Path, waveforms: bool) -> _Response:
    try:
        try:
            return _read_recording(path, waveforms)
        except InputError as error:
            return _read_patient_record(path, error)
    except Exception as error:  # A parser bug on one file must not block the whole directory.
        return _make_read_error(path, type(error).__name__)


def _read_recording(path: Path, waveforms: bool) -> _Response:
    # Imported here so that the GUI process does not load the parsers.
    from ingest.monitors import read_export
    from ingest.monitors.exports import is_resting_ecg, list_export_files

    recording = read_export(path, waveforms)
    if not has_measurements(recording):
        return InputError(Message("holds no vital signs and no 12-lead"), path)
    is_single_ecg = not recording.readings and is_resting_ecg(path)
    if is_single_ecg and not waveforms:
        recording = read_export(path, waveforms=True)
    imported = describe_export(path, recording, list_export_files(path))
    return replace(imported, is_resting_ecg=is_single_ecg)


def _read_patient_record(path: Path, export_error: InputError) -> _Response:
    """Read `path`, which is no valid export, as a record. Return the more relevant error if not."""
    from ingest.monitors import zoll
    from ingest.monitors.files import ExportFile
    from ingest.patient_record import read_patient_record

    suffix = path.suffix.lower()
    if suffix not in _FORM_SUFFIXES or not path.is_file():
        return export_error
    try:
        if zoll.exports([ExportFile(path)]):
            return export_error
        record = read_patient_record(path, date.today())
    except InputError as error:
        return error if suffix == ".json" else export_error
    if suffix != ".json" and record.values.keys() <= {"id"}:  # An invalid table of vitals.
        return export_error
    return ImportedPatientRecord(path, record, get_modification_time([path]))


def _make_read_error(path: Path, reason: str) -> InputError:
    return InputError(Message("cannot be read: {reason}", reason=reason), path)
