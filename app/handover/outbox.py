"""Writes the FHIR bundle and the PDF to the outbox directory, at the pre-alert and on arrival."""

from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from PySide6.QtCore import QObject, QTimer

from app.session.task_runner import TaskRunner
from app.session.workspace import Workspace
from ingest.cases.case import Case
from ingest.core.atomic_write import write_atomically
from ingest.core.errors import InputError
from ingest.core.message import Message
from models.triage.result import compute_triage

if TYPE_CHECKING:
    from app.handover.text import Handover

QUEUE_FILE_NAME = "outbox-queue.json"
SEND_DELAY_MS = 2000
"""The time in which a mis-tap can be undone. It also keeps rendering out of the tap's repaint."""
RETRY_INTERVAL_MS = 10_000
_LABELS_BY_MILESTONE = {"pre_alert_at": "pre-alert", "arrived_at": "arrival"}


class _Delivery(NamedTuple):
    case_id: str
    milestone: str


class Outbox(QObject):
    """Delivers the handover of each real case in `workspace` when a milestone is set or corrected.

    A change of the patient ID delivers every milestone that is set again.
    Undelivered handovers are retried, also after a restart. The queue file holds only case IDs.
    It lists the live case's milestones before they are set, so that no crash can leave a milestone
    stored but not queued. An entry whose milestone was never set is discarded.
    """

    def __init__(self, parent: QObject, workspace: Workspace) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._queue_path = workspace.data_directory / QUEUE_FILE_NAME
        deliveries = _load_queue(self._queue_path)
        self._saved_deliveries = set(deliveries)
        # The rendered files by name. They are empty until the first attempt.
        self._queue: dict[_Delivery, dict[str, bytes]] = {delivery: {} for delivery in deliveries}
        self._renderer, self._writer = TaskRunner(self), TaskRunner(self)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._send_next)
        self._reset_milestones()
        workspace.case_switched.connect(self._reset_milestones)
        workspace.case_switched.connect(self._save_queue)
        workspace.changed.connect(self._queue_changed_milestones)
        workspace.settings_changed.connect(self._schedule_delivery)
        workspace.closing.connect(self._close)
        self._schedule_delivery()

    @property
    def _is_live_case_deliverable(self) -> bool:
        settings, case = self._workspace.settings, self._workspace.case
        return bool(settings.outbox_directory) and not (
            case.fictional or case.deidentified or settings.is_classroom
        )

    def _get_milestones(self) -> dict[str, object]:
        return {name: self._workspace.state.form.get(name) for name in _LABELS_BY_MILESTONE}

    def _reset_milestones(self) -> None:
        self._milestones = self._get_milestones()
        self._patient_id = self._workspace.state.form.get("id")

    def _queue_changed_milestones(self) -> None:
        previous = self._milestones
        is_new_id = self._workspace.state.form.get("id") != self._patient_id
        self._reset_milestones()
        if (self._milestones == previous and not is_new_id) or not self._is_live_case_deliverable:
            return
        for name, time in self._milestones.items():
            delivery = _Delivery(self._workspace.case.id, name)
            if time is None:
                self._queue.pop(delivery, None)
            elif time != previous[name] or is_new_id:
                self._queue[delivery] = {}
        self._schedule_delivery()

    def _schedule_delivery(self) -> None:
        self._save_queue()
        if self._queue:
            self._timer.start(SEND_DELAY_MS)

    def _send_next(self) -> None:
        workspace = self._workspace
        directory = workspace.settings.outbox_directory
        if not (directory or workspace.settings_problem):
            self._queue.clear()
        is_enabled = directory and not workspace.settings.is_classroom
        pending = self._find_pending_delivery() if is_enabled else None
        self._save_queue()
        if not (directory and pending):
            self._set_problem("")
            return
        self._timer.start(RETRY_INTERVAL_MS)
        delivery, case = pending
        files = self._queue[delivery]
        if self._writer.is_busy:  # A write to an unreachable share can block for minutes.
            self._report_failure()
        elif files:
            write = partial(_write_files, Path(directory), files)
            self._writer.submit(write, partial(self._handle_write, delivery, files))
        elif not self._renderer.is_busy:
            label = _LABELS_BY_MILESTONE[delivery.milestone]
            stem = f"ictus-{case.started_at:%Y%m%d-%H%M}-{case.id[:8]}-{label}"
            # Unlike `submit`, this thread is joined at exit: Qt must outlive its painter.
            self._renderer.submit_latest(
                partial(_render_files, self._build_handover(case), stem),
                partial(self._handle_render, delivery, files),
            )

    def _find_pending_delivery(self) -> tuple[_Delivery, Case] | None:
        """Return the first delivery whose case is readable, and discard obsolete ones before it."""
        for delivery in list(self._queue):
            try:
                case = self._load_case(delivery.case_id)
            except InputError:
                # The case was deleted, unless it is in a database that awaits its key or a repair.
                if not self._workspace.store.problem:
                    del self._queue[delivery]
                continue
            if case.get_state().form.get(delivery.milestone) is not None:
                return delivery, case
            del self._queue[delivery]
        return None

    def _handle_render(
        self, delivery: _Delivery, files: dict[str, bytes], future: Future[dict[str, bytes]]
    ) -> None:
        files |= future.result()
        # Otherwise the milestone changed during rendering, and the timer has its delay.
        if self._queue.get(delivery) is files:
            self._send_next()

    def _handle_write(
        self, delivery: _Delivery, files: dict[str, bytes], future: Future[None]
    ) -> None:
        try:
            future.result()
        except OSError, ValueError:
            self._report_failure()
            return
        if self._queue.get(delivery) is files:  # Otherwise the milestone changed during the write.
            del self._queue[delivery]
        self._set_problem("")
        self._schedule_delivery()

    def _load_case(self, case_id: str) -> Case:
        live_case = self._workspace.case
        return live_case if live_case.id == case_id else self._workspace.store.load_case(case_id)

    def _build_handover(self, case: Case) -> Handover:
        from app.handover.live_case import build_live_handover
        from app.handover.text import Handover

        workspace = self._workspace
        if case is workspace.case:
            return build_live_handover(workspace)
        state = case.get_state()
        triage = compute_triage(
            state.observe(),
            workspace.bundle,
            protocol=workspace.protocol,
            drive_minutes=state.drive_minutes,
            decision=state.decision,
            position=state.position,
        )
        return Handover(triage, state, unit_name=workspace.settings.unit_name)

    def _report_failure(self) -> None:
        self._set_problem(
            Message("The handover is not in the outbox folder yet. Ictus keeps trying.")
        )

    def _set_problem(self, problem: str) -> None:
        if problem != self._workspace.outbox_problem:
            self._workspace.outbox_problem = problem
            self._workspace.changed.emit()

    def _save_queue(self) -> None:
        """Write the queue, with the live case's unset milestones, unless the file has them all."""
        deliveries = dict.fromkeys(self._queue)
        if self._is_live_case_deliverable:
            for name, time in self._milestones.items():
                if time is None:
                    deliveries[_Delivery(self._workspace.case.id, name)] = None
        self._write_queue_file(list(deliveries))

    def _write_queue_file(self, deliveries: list[_Delivery]) -> None:
        if set(deliveries) == self._saved_deliveries:
            return
        with suppress(OSError):  # The queue stays in memory, and the store reports a full disk.
            if deliveries:
                write_atomically(self._queue_path, msgspec.json.encode(deliveries))
            else:
                self._queue_path.unlink(missing_ok=True)
            self._saved_deliveries = set(deliveries)

    def _close(self) -> None:
        self._timer.stop()
        self._renderer.discard_pending_tasks()
        self._writer.discard_pending_tasks()
        self._write_queue_file(list(self._queue))


def _load_queue(path: Path) -> list[_Delivery]:
    try:
        deliveries = msgspec.json.decode(path.read_bytes(), type=list[_Delivery])
    except OSError, msgspec.DecodeError:
        return []
    return [each for each in deliveries if each.milestone in _LABELS_BY_MILESTONE]


def _render_files(handover: Handover, stem: str) -> dict[str, bytes]:
    from app.handover.fhir import build_fhir_bundle
    from app.handover.pdf import render_handover_pdf

    # The bundle is written last, so that its presence implies the PDF's.
    return {
        f"{stem}.pdf": render_handover_pdf(handover),
        f"{stem}.fhir.json": build_fhir_bundle(handover),
    }


def _write_files(directory: Path, files: dict[str, bytes]) -> None:
    directory.stat()  # A missing directory may be an unplugged drive: do not create it.
    for name, content in files.items():
        write_atomically(directory / name, content)
