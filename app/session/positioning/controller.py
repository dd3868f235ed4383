"""Loads the installed region, runs the receiver, and adds positions to the live case."""

from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Final, Protocol

from PySide6.QtCore import QObject, QTimer, Signal

from app.session.positioning.demo_town import is_in_demo_town, load_demo_lookup
from app.session.positioning.fix import OFF, OFF_MAP, Fix, ReceiverStatus, classify_fix
from app.storage.model_registry import get_region_slot, load_active_region
from app.storage.settings import TabletSettings
from ingest.cases.case import Case
from ingest.cases.events import CaseEvent, PositionEntered, PositionMeasured
from ingest.cases.position import CasePosition, Position, PositionSource, TransferMinutes
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.times import get_uptime
from models.triage.protocol import TriageProtocol

if TYPE_CHECKING:
    from app.session.positioning.receivers import SerialReceiver, SystemReceiver
    from app.session.task_runner import TaskRunner
    from models.region.region import Region
    from models.triage.position_lookup import PositionLookup

_LOAD_DELAY_MS: Final = 300  # The window is painted first.
_POLL_INTERVAL_MS: Final = 1000


class RoutingWorkspace(Protocol):
    """The part of the workspace that `RoutingController` uses."""

    case: Case
    protocol: TriageProtocol
    clock: Callable[[], datetime]

    @property
    def settings(self) -> TabletSettings: ...

    @property
    def is_inactive(self) -> bool: ...

    def add_event(self, event: CaseEvent) -> None: ...

    def flush_shown_result(self) -> None: ...

    def refresh(self) -> None: ...


class RoutingController(QObject):
    """Supplies `workspace` with positions. Without an installed region, it runs nothing.

    Attributes:
        status: The state of the receiver.
        is_loading: Whether the installed region is being loaded.
    """

    changed = Signal()

    def __init__(self, workspace: RoutingWorkspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.status: ReceiverStatus = OFF
        self.is_loading = False
        self._lookup: PositionLookup | None = None
        self._load_problem: Message | None = None
        self._file_key: tuple[Path, int] | None = None
        self._runner: TaskRunner | None = None
        self._receiver: SerialReceiver | SystemReceiver | None = None
        self._receiver_settings: tuple[str, str, int] | None = None
        self._load_timer = QTimer(self, singleShot=True, interval=_LOAD_DELAY_MS)
        self._load_timer.timeout.connect(self._start_loading)
        self._poll_timer = QTimer(self, interval=_POLL_INTERVAL_MS)
        self._poll_timer.timeout.connect(self.poll_receiver)

    @property
    def installed_region(self) -> Region | None:
        """The service's region, once it is loaded."""
        return self._lookup.region if self._lookup else None

    @property
    def region(self) -> Region | None:
        """The region of the live case: the demo town's for a patient who is there."""
        lookup = self._get_case_lookup()
        return lookup.region if lookup else None

    @property
    def region_problems(self) -> tuple[Message, ...]:
        """Why the installed region is unusable, or how it differs from the protocol."""
        if self._load_problem:
            return (self._load_problem,)
        return self._lookup.problems if self._lookup else ()

    @property
    def banner(self) -> Message | None:
        """One line that summarises `region_problems`, or None."""
        if self._load_problem or not self.region_problems:
            return self._load_problem
        return Message(
            "The region does not match the protocol's hospitals: see Model and protocol."
        )

    @property
    def is_region_stale(self) -> bool:
        """Whether the installed region was changed since `reload_region`."""
        return _get_region_file_key() != self._file_key

    def reload_region(self) -> None:
        """Follow a change of the installed region or of the workspace's protocol."""
        previous = self._lookup
        if previous and previous.protocol != self._workspace.protocol:
            self._set_region(previous.region)
        file_key = _get_region_file_key()
        if file_key == self._file_key and not self._load_problem:
            return
        if self._runner:
            self._runner.discard_pending_tasks()
        self._file_key, self._load_problem, self.is_loading = file_key, None, bool(file_key)
        if file_key:
            self._load_timer.start()
        else:
            self._load_timer.stop()
            self._set_region(None)

    def set_position(
        self, latitude: float, longitude: float, source: PositionSource = "map", label: str = ""
    ) -> None:
        """Enter the patient's position, in degrees. It does nothing while `region` is None."""
        if lookup := self._get_case_lookup():
            position = lookup.build_position(latitude, longitude, source, label=label)
            transfers = self._select_new_transfers(lookup)
            self._workspace.add_event(
                PositionEntered(position, transfers, at=self._workspace.clock())
            )

    def clear_position(self) -> None:
        """Remove the live case's position. The receiver's fix replaces it, if it is usable."""
        self._workspace.add_event(PositionEntered(at=self._workspace.clock()))

    def preview_position(self) -> CasePosition | None:
        """Return the receiver's usable position for an empty case, which stores nothing."""
        if self._workspace.case.events or not (self._lookup and (fix := self._get_usable_fix())):
            return None
        position = _build_measured_position(self._lookup, fix)
        return CasePosition(position, self._workspace.clock(), self._lookup.transfer_minutes)

    def record_fix(self) -> bool:
        """Add the receiver's fix to the live case if one is due, and return whether it was."""
        workspace, lookup, fix = self._workspace, self._lookup, self._get_usable_fix()
        if lookup is None or fix is None or not self._is_case_tracked():
            return False
        from app.session.positioning.recording_rules import should_record_fix

        now = workspace.clock()
        if not should_record_fix(workspace.case.get_state(), fix, now):
            return False
        workspace.flush_shown_result()
        position = _build_measured_position(lookup, fix)
        workspace.case.add_event(
            PositionMeasured(position, self._select_new_transfers(lookup), at=now)
        )
        return True

    def poll_receiver(self) -> None:
        """Update `status`, and the live case if a fix is due."""
        status = self._read_status()
        is_status_changed, self.status = status != self.status, status
        if self.record_fix() or (is_status_changed and not self._workspace.case.events):
            self._workspace.refresh()
        if is_status_changed:
            self.changed.emit()

    def close(self) -> None:
        """Stop the receiver, and discard a pending load."""
        self._load_timer.stop()
        if self._runner:
            self._runner.discard_pending_tasks()
        self._close_receiver()

    def _get_case_lookup(self) -> PositionLookup | None:
        return load_demo_lookup() if is_in_demo_town(self._workspace.case) else self._lookup

    def _select_new_transfers(self, lookup: PositionLookup) -> TransferMinutes | None:
        current = self._workspace.case.get_state().position
        is_stored = current is not None and current.transfer_minutes == lookup.transfer_minutes
        return None if is_stored else lookup.transfer_minutes

    def _is_case_tracked(self) -> bool:
        from app.session.positioning.recording_rules import is_episode_in_progress

        workspace = self._workspace
        case, state = workspace.case, workspace.case.get_state()
        is_abandoned = workspace.is_inactive and "departed_at" not in state.form
        return (
            bool(case.events)
            and not is_abandoned
            and is_episode_in_progress(case, state, workspace.clock())
        )

    def _get_usable_fix(self) -> Fix | None:
        reading = self._receiver.reading if self._receiver else None
        if isinstance(reading, Fix) and classify_fix(reading, get_uptime()).state == "good":
            return reading
        return None

    def _read_status(self) -> ReceiverStatus:
        if self._receiver is None or self._lookup is None:
            return OFF
        if not isinstance(reading := self._receiver.reading, Fix):
            return reading
        status = classify_fix(reading, get_uptime())
        is_on_map = self._lookup.region.look_up(reading.latitude, reading.longitude) is not None
        return OFF_MAP if status.state == "good" and not is_on_map else status

    def _start_loading(self) -> None:
        from app.session.task_runner import TaskRunner

        self._runner = self._runner or TaskRunner(self)
        self._runner.submit(load_active_region, self._finish_loading)

    def _finish_loading(self, future: Future[Region | None]) -> None:
        self.is_loading = False
        try:
            region = future.result()
        except (InputError, OSError) as error:
            region = None
            self._load_problem = Message(
                "The region cannot be used, so drive times must be typed: {cause}",
                cause=error.cause if isinstance(error, InputError) else error.strerror or "",
            )
        self._set_region(region)
        self._workspace.refresh()

    def _set_region(self, region: Region | None) -> None:
        from models.triage.position_lookup import PositionLookup

        is_replacement = self._lookup is not None
        self._lookup = PositionLookup(region, self._workspace.protocol) if region else None
        self.update_receiver()
        if is_replacement:
            self._replace_stored_position()
        self.changed.emit()

    def _replace_stored_position(self) -> None:
        """Discard drive times that the previous region or protocol gave to the live case."""
        workspace, lookup = self._workspace, self._lookup
        current = workspace.case.get_state().position
        if current is None or not self._is_case_tracked():
            return
        point, position = current.point, None
        if lookup and point.source != "gps":
            position = lookup.build_position(
                point.latitude, point.longitude, point.source, label=point.label
            )
        if position != point:
            transfers = lookup.transfer_minutes if lookup else None
            workspace.case.add_event(PositionMeasured(position, transfers, at=workspace.clock()))

    def update_receiver(self) -> None:
        """Open the receiver that the settings select, or none without a region."""
        settings = self._workspace.settings
        source = settings.position_source if self._lookup else "off"
        receiver_settings = source, settings.serial_port, settings.serial_baud_rate
        if receiver_settings == self._receiver_settings:
            return
        self._receiver_settings = receiver_settings
        self._close_receiver()
        if source != "off":
            from app.session.positioning.receivers import SerialReceiver, SystemReceiver

            self._receiver = (
                SerialReceiver(self, settings.serial_port, settings.serial_baud_rate)
                if source == "serial"
                else SystemReceiver(self)
            )
            self._poll_timer.start()
        self.status = self._read_status()
        self.changed.emit()

    def _close_receiver(self) -> None:
        self._poll_timer.stop()
        if self._receiver:
            self._receiver.close()
            self._receiver.deleteLater()
            self._receiver = None


def _get_region_file_key() -> tuple[Path, int] | None:
    # A rollback frees its file name for the next installation.
    path = get_region_slot().current_path
    return (path, path.stat().st_mtime_ns) if path else None


def _build_measured_position(lookup: PositionLookup, fix: Fix) -> Position:
    return lookup.build_position(
        fix.latitude,
        fix.longitude,
        "gps",
        accuracy_metres=fix.accuracy_metres,
        heading_degrees=fix.course_degrees if fix.is_moving else None,
    )
