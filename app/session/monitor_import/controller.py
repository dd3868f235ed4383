"""Connects the monitor import state machine to Qt: timers, background reads and signals."""

from concurrent.futures import Future
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from app.formatting import format_monitor_time
from app.i18n import tr
from app.session.directory_watcher import DirectoryWatcher, PollResult
from app.session.imported_recording import ImportedFile, ImportedPatientRecord, ImportedRecording
from app.session.monitor_import import matching
from app.session.monitor_import.offers import RecordingOffer
from app.session.monitor_import.state_machine import CaseSession, MonitorImportStateMachine
from app.session.reader_process import (
    MAX_READ_ATTEMPTS,
    ReaderTimeoutError,
    read_export_in_subprocess,
)
from app.session.record_import import PatientRecordImporter, RecordOffer
from app.session.task_runner import TaskRunner
from ingest.core.errors import InputError
from ingest.core.message import Message

POLL_INTERVAL_MS = 1000
TIMEOUT_BANNER_MS = 60_000
"""How long the banner stays after the reader has recovered from a timeout."""
_IDLE_TO_LISTING_RATIO = 10  # A large directory is polled less often, to keep taps responsive.


class MonitorImportController(QObject):
    """Reads exports in the background and passes them to a `MonitorImportStateMachine`.

    Attributes:
        error: Why the last export could not be read.
        is_directory_missing: Whether the watched directory cannot be listed.
    """

    changed = Signal()

    def __init__(self, session: CaseSession) -> None:
        super().__init__()
        self.error: InputError | None = None
        self.is_directory_missing = False
        self._session = session
        self._state_machine = MonitorImportStateMachine(session, self._request_waveforms)
        self._record_importer = PatientRecordImporter(session)
        self._watcher: DirectoryWatcher | None = None
        self._queued_waveform_path: Path | None = None
        self._offer_inputs: object = None
        self._has_timed_out = False
        self._poll_runner = TaskRunner(self)
        self._import_runner = TaskRunner(self)
        self._waveform_runner = TaskRunner(self)
        self._poll_timer = QTimer(self, singleShot=True)
        self._poll_timer.timeout.connect(self._start_poll)
        self._banner_timer = QTimer(self, singleShot=True)
        self._banner_timer.timeout.connect(self._clear_timeout)

    @property
    def offer(self) -> RecordingOffer | None:
        """The recording that waits for a tap."""
        return self._state_machine.offer

    @property
    def record_offer(self) -> RecordOffer | None:
        """The patient record that waits for a tap."""
        return self._record_importer.offer

    @property
    def is_importing(self) -> bool:
        """Whether an export that the user chose is being read."""
        return self._import_runner.is_busy

    @property
    def is_reading_waveforms(self) -> bool:
        """Whether the traces of the attached export are being read."""
        return self._waveform_runner.is_busy

    @property
    def status(self) -> str:
        """The translated text of the top bar's monitor button."""
        attached = self._session.state.attachment
        if self.offer and not self.offer.warnings:
            return tr("Monitor: confirm")
        if self.record_offer and not self.record_offer.warnings:
            return tr("Record: confirm")
        if self.is_directory_missing:
            return tr("Monitor folder missing")
        if self.is_importing:
            return tr("Reading the export…")
        if self.offer or self._has_timed_out:
            return tr("Monitor: check")
        if self.record_offer:
            return tr("Record: check")
        if attached:
            last_time = matching.get_last_tablet_time(attached)
            return tr("Monitor {time}", time=format_monitor_time(last_time, self._session.clock()))
        return tr("Monitor: check") if self.error else tr("No monitor")

    @property
    def banner(self) -> str:
        """A `Message` if the attached readings may be wrong or out of date, otherwise empty."""
        if self.offer and self.offer.is_revision:
            return Message("The attached monitor file has changed. Check it under Vitals.")
        if self._has_timed_out:
            return Message("Monitor import stalled and was restarted. Check the latest readings.")
        return ""

    def set_watch_directory(self, directory: Path | None) -> None:
        """Start polling `directory` for exports, or stop if it is None."""
        if directory == (self._watcher.directory if self._watcher else None):
            return
        self._watcher = DirectoryWatcher(directory) if directory else None
        self._poll_runner.discard_pending_tasks()
        self.is_directory_missing, self.error = False, None
        self._poll_timer.start(0)
        self._state_machine.clear_candidates()
        self._record_importer.clear_candidates()
        self._clear_timeout()

    def import_path(self, path: Path) -> None:
        """Read the export at `path` in the background, and offer it."""
        self.error = None
        self._import_runner.discard_pending_tasks()
        self._start_import(Path(path), attempt=0)
        self.changed.emit()

    def accept_offer(
        self,
        shown: RecordingOffer,
        *,
        as_just_measured: bool = False,
        from_patient_start: bool = False,
    ) -> None:
        """Attach the offer `shown`. See `MonitorImportStateMachine.accept_offer`."""
        self._state_machine.accept_offer(
            shown, as_just_measured=as_just_measured, from_patient_start=from_patient_start
        )
        self.changed.emit()

    def decline_offer(self) -> None:
        """Dismiss the current offer."""
        self._state_machine.decline_offer()
        self.changed.emit()

    def accept_record(self, shown: RecordOffer, *, replace_entered: bool = False) -> None:
        """Apply the record `shown`. See `PatientRecordImporter.accept_offer`."""
        self._record_importer.accept_offer(shown, replace_entered=replace_entered)
        self.changed.emit()

    def decline_record(self) -> None:
        """Dismiss the offered patient record."""
        self._record_importer.decline_offer()
        self.changed.emit()

    def detach_twelve_leads(self) -> None:
        """Remove the 12-leads that were attached beside the recording."""
        self._state_machine.detach_twelve_leads()
        self.changed.emit()

    def detach_recording(self) -> None:
        """Remove the attached recording from the case."""
        self._state_machine.detach_recording()
        self.changed.emit()

    def reset_for_new_case(self) -> None:
        """Discard the pending reads and the decisions of the previous live case."""
        self._import_runner.discard_pending_tasks()
        self._waveform_runner.discard_pending_tasks()
        self._queued_waveform_path = self.error = None
        self._state_machine.reset_for_new_case()
        self._record_importer.reset_for_new_case()
        self.changed.emit()

    def refresh_offer(self) -> None:
        """Recompute the offer if the attachment, the patient ID or the minute has changed."""
        record_offer = self.record_offer
        self._record_importer.update_offer()
        if self.record_offer != record_offer:
            self.changed.emit()
        state = self._session.state
        minute = self._session.clock().timestamp() // 60
        inputs = state.attachment, state.twelve_leads, state.form.get("id"), minute
        if inputs != self._offer_inputs:
            self._offer_inputs = inputs
            self._state_machine.update_offer()
            self.changed.emit()

    def close(self) -> None:
        """Stop polling and discard pending callbacks."""
        self._poll_timer.stop()
        self._banner_timer.stop()
        for runner in (self._poll_runner, self._import_runner, self._waveform_runner):
            runner.discard_pending_tasks()

    def _start_poll(self) -> None:
        if self._watcher:
            self._poll_runner.submit(self._watcher.poll, self._handle_poll)

    def _handle_poll(self, future: Future[PollResult]) -> None:
        # First, so that an exception cannot end the polling.
        self._poll_timer.start(POLL_INTERVAL_MS)
        result = future.result()
        if self._watcher and not result.recordings:
            idle_ms = round(self._watcher.listing_cpu_seconds * 1000 * _IDLE_TO_LISTING_RATIO)
            self._poll_timer.start(max(POLL_INTERVAL_MS, idle_ms))
        if result == PollResult(is_directory_missing=self.is_directory_missing):
            return
        self.is_directory_missing, self.error = result.is_directory_missing, result.error
        if result.has_timed_out:
            self._report_timeout()
        elif result.recordings or result.records or result.error:
            self._report_recovery()
        self._state_machine.receive_watched(result.recordings)
        self._record_importer.receive_watched(result.records)
        self.changed.emit()

    def _start_import(self, path: Path, attempt: int) -> None:
        read = partial(read_export_in_subprocess, path, attempt=attempt)
        self._import_runner.submit(read, partial(self._handle_import, path, attempt))

    def _handle_import(self, path: Path, attempt: int, future: Future[ImportedFile]) -> None:
        try:
            if isinstance(imported := future.result(), ImportedPatientRecord):
                self._record_importer.receive_manual_import(imported)
            else:
                self._state_machine.receive_manual_import(imported)
            self._report_recovery()
        except InputError as error:
            if self._handle_read_error(error, attempt):
                self._start_import(path, attempt + 1)
        self.changed.emit()

    def _request_waveforms(self, path: Path, attempt: int = 0) -> None:
        if self._waveform_runner.is_busy:
            self._queued_waveform_path = path
            return
        self._queued_waveform_path = None
        read = partial(read_export_in_subprocess, path, waveforms=True, attempt=attempt)
        self._waveform_runner.submit(read, partial(self._handle_waveforms, path, attempt))

    def _handle_waveforms(self, path: Path, attempt: int, future: Future[ImportedFile]) -> None:
        try:
            if isinstance(imported := future.result(), ImportedRecording):
                self._state_machine.receive_waveforms(imported)
            self._report_recovery()
        except InputError as error:
            if self._handle_read_error(error, attempt):
                self._request_waveforms(self._queued_waveform_path or path, attempt + 1)
        if self._queued_waveform_path:
            self._request_waveforms(self._queued_waveform_path)
        self.changed.emit()

    def _handle_read_error(self, error: InputError, attempt: int) -> bool:
        """Report `error`, and return whether the read should be retried."""
        if isinstance(error, ReaderTimeoutError):
            self._report_timeout()
            if attempt + 1 < MAX_READ_ATTEMPTS:
                return True
        else:
            self._report_recovery()
        self.error = error
        return False

    def _report_timeout(self) -> None:
        self._has_timed_out = True
        self._banner_timer.stop()

    def _report_recovery(self) -> None:
        if self._has_timed_out and not self._banner_timer.isActive():
            self._banner_timer.start(TIMEOUT_BANNER_MS)

    def _clear_timeout(self) -> None:
        self._has_timed_out = False
        self.changed.emit()
