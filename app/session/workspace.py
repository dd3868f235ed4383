"""The state that all pages share: the live case, the settings, the model and the protocol."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from PySide6.QtCore import QObject, QTimer, Signal

from app.session.clock_change_detector import ClockChangeDetector
from app.session.positioning.controller import RoutingController
from app.session.positioning.demo_town import move_to_demo_town, select_case_protocol
from app.storage.case_store import RESUME_TIMEOUT, CaseStore
from app.storage.case_summary import CaseSummary
from app.storage.key_store import KeyStore
from app.storage.model_registry import get_protocol_slot, load_active_bundle, load_active_protocol
from app.storage.service.action_log import log_action
from app.storage.settings import SETTINGS_FILE_NAME, SettingsFile, TabletSettings
from ingest.cases.case import Case
from ingest.cases.clock import compute_clock_jump
from ingest.cases.events import Answered, CaseEvent, Undone, UserEntry
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.paths import get_data_directory
from ingest.core.times import compute_minutes_between, get_current_time
from models.triage.protocol import load_protocol

if TYPE_CHECKING:
    from concurrent.futures import Future

    from app.session.demo_patients import DemoPatient
    from app.session.monitor_import.controller import MonitorImportController
    from models.bundle import Bundle
    from models.triage.result import TriageResult

INACTIVITY_TIMEOUT_MINUTES = 60
_MIN_CLOCK_JUMP_SECONDS = 60
_TICK_INTERVAL_MS = 10_000
_MAINTENANCE_INTERVAL_TICKS = 60
_UNLOGGED_SETTINGS = ("language", "night", "glucose_field", "export_directory")
_MODEL_POLL_INTERVAL_MS = 2
_RECORD_DELAY_MS = 100  # A tap's event is saved immediately, and its result after the repaint.


class Workspace(QObject):
    """Holds the live case. Pages change it through `add_event`, and redraw on `changed`.

    `state`, `observation` and `triage` always describe `case` as of the last change or tick.

    Args:
        clock: Returns the current time.
        data_directory: The directory of the cases and settings; by default the user's.
        key_store: The source of the database keys; by default the platform's.
        defer_model: Leave the model to `load_model_in_background`. Until `is_model_loaded`, entries
            are saved and `state` and `observation` follow them, but no result is computed. Reading
            `triage`, `bundle` or `bundle_problem` before then loads the model synchronously.
    """

    changed = Signal()
    case_switched = Signal()  # Precedes `changed`. Receivers discard the previous case's state.
    settings_changed = Signal()
    monitor_changed = Signal()
    page_requested = Signal(str, object)
    closing = Signal()  # Emitted while the store is still open.

    def __init__(
        self,
        clock: Callable[[], datetime] = get_current_time,
        data_directory: Path | None = None,
        key_store: KeyStore | None = None,
        *,
        defer_model: bool = False,
    ) -> None:
        super().__init__()
        self.clock = clock
        self.data_directory = data_directory or get_data_directory()
        self._settings_file = SettingsFile(self.data_directory / SETTINGS_FILE_NAME)
        self.store = CaseStore(self.data_directory, key_store)
        self.case: Case = self.store.resume_live_case()
        self.monitor_controller: MonitorImportController | None = None
        self.is_model_loaded = False
        self.internal_error = self.clock_problem = ""
        self.outbox_problem = ""
        self.last_activity_at = self.case.last_used_at or clock()
        self._clock_change_detector = ClockChangeDetector(clock())
        self._is_closed = False
        self._tick_count = 0
        self._shown_advice: tuple[str, ...] = ()
        self._is_advice_pending = False
        self._record_timer = QTimer(self, singleShot=True, interval=_RECORD_DELAY_MS)
        self._record_timer.timeout.connect(self._record_result_when_complete)
        self._tick_timer = QTimer(self, interval=_TICK_INTERVAL_MS)
        self._tick_timer.timeout.connect(self.tick)
        self._tick_timer.start()
        self.routing = RoutingController(self, parent=self)
        self.settings_changed.connect(self.routing.update_receiver)
        self._load_protocol()
        if not defer_model:
            self._load_model(load_active_bundle)
        self._evaluate_case()

    # Loading the model assigns these three attributes, which then hide their getters.
    @cached_property
    def bundle(self) -> Bundle | None:
        """The active triage model, or None if it cannot be used."""
        self._load_deferred_model()
        return self.bundle

    @cached_property
    def bundle_problem(self) -> str:
        """Why `bundle` is None, else empty."""
        self._load_deferred_model()
        return self.bundle_problem

    @cached_property
    def triage(self) -> TriageResult:
        """The result of the live case."""
        self._load_deferred_model()
        return self.triage

    @property
    def settings(self) -> TabletSettings:
        """The current settings. Change them with `update_settings`."""
        return self._settings_file.settings

    @property
    def settings_problem(self) -> Message | None:
        """The banner text if the settings file could not be read or written."""
        return self._settings_file.problem

    @property
    def is_first_start(self) -> bool:
        """Whether the data directory has no settings and no case, not even an unreadable one."""
        return not (
            self._settings_file.exists() or self.store.problem or self.store.list_summaries(limit=1)
        )

    @property
    def monitor_problem(self) -> str:
        """The banner text if the attached readings may be wrong or out of date, else empty."""
        return self.monitor_controller.banner if self.monitor_controller else ""

    @property
    def is_inactive(self) -> bool:
        """Whether the live case was idle for so long that the patient may have changed."""
        idle_minutes = abs(compute_minutes_between(self.last_activity_at, self.clock()))
        return (
            idle_minutes > INACTIVITY_TIMEOUT_MINUTES
            and self.case.can_undo
            and not self.case.fictional
        )

    def reset_inactivity_timer(self) -> None:
        """Set `last_activity_at` to the current time."""
        self.last_activity_at = self.clock()

    def add_event(self, event: CaseEvent) -> None:
        """Append `event` to the live case, save it, recompute the triage and emit `changed`."""
        self.flush_shown_result()
        self._check_clock_change()
        # A tap after the timeout does not confirm that the patient is the same.
        if isinstance(event, UserEntry | Undone) and not self.is_inactive:
            self.reset_inactivity_timer()
        if isinstance(event, Answered) and "last_known_well" in event.values:
            self.clock_problem = ""
        self.case.add_event(event)
        self.routing.record_fix()
        self.refresh()

    def undo_last_entry(self) -> None:
        """Undo the last user entry of the live case, if there is one."""
        if self.case.can_undo:
            self.add_event(Undone(at=self.clock()))

    def start_new_case(self) -> None:
        """Make an empty case the live case. The previous one stays in the store."""
        self.open_case(Case())

    def open_case(self, case: Case) -> None:
        """Make `case` the live case, and emit `case_switched` and `changed`."""
        self.flush_shown_result()
        self._check_clock_change()
        self.store.set_live_case(case)
        self.case = case
        self.internal_error = self.clock_problem = ""
        self.reset_inactivity_timer()
        self._evaluate_case()
        self.case_switched.emit()
        self.changed.emit()

    def open_demo_patient(self, patient: DemoPatient) -> None:
        """Open `patient`, in the demo town unless the service has installed its own hospitals."""
        case = patient.build_case(self.clock())
        if not (get_protocol_slot().installed_paths and self.protocol.hospitals):
            case = move_to_demo_town(case, patient.scene_name)
        self.open_case(case)

    def show_page(self, name: str, subject: object = None) -> None:
        """Request navigation to a page.

        Args:
            name: A key of the window's page registry, `assessment`, `vitals` or `handover`.
            subject: What the page should open, such as a case or a path.
        """
        self.page_requested.emit(name, subject)

    def start_monitor_import(self) -> MonitorImportController:
        """Return the monitor import controller. The first call creates it and starts polling."""
        if self.monitor_controller is None:
            from app.session.monitor_import.controller import MonitorImportController

            self.monitor_controller = MonitorImportController(self)
            self.monitor_controller.changed.connect(self.monitor_changed)
            self.case_switched.connect(self.monitor_controller.reset_for_new_case)
            self.changed.connect(self.monitor_controller.refresh_offer)
            self._update_watch_directory()
            self.monitor_changed.emit()
        return self.monitor_controller

    def update_settings(self, **changes: object) -> None:
        """Apply and save `changes`, keyed by `TabletSettings` attribute."""
        for name, value in changes.items():
            if name not in _UNLOGGED_SETTINGS and value != getattr(self.settings, name):
                log_action("setting_changed", name)
        self._settings_file.update(**changes)
        self._update_watch_directory()
        self.settings_changed.emit()

    def start_classroom(self) -> None:
        """Turn classroom mode on, and replace the live case with an empty one."""
        self.update_settings(classroom_since=self.clock())
        self.start_new_case()

    def is_case_hidden(self, case: Case | CaseSummary) -> bool:
        """Return whether classroom mode hides `case`.

        The live case and those begun during the class, in the last `RESUME_TIMEOUT`, stay visible:
        one of them may be a physician's patient.
        """
        since, now = self.settings.classroom_since, self.clock()
        if since is None or case.fictional or case.deidentified or case.id == self.case.id:
            return False
        return not max(since, now - RESUME_TIMEOUT) < case.started_at <= now

    def save_settings(self) -> None:
        """Write the current settings, even if they are the defaults."""
        self._settings_file.update()

    def reload_model_and_protocol(self) -> None:
        """Load the active model, protocol and region, and recompute the triage.

        An unreadable protocol is replaced by the default one, and an unreadable model is disabled.
        `protocol_problem` and `bundle_problem` then hold the banner texts.
        """
        self.flush_shown_result()
        self._load_protocol()
        self._load_model(load_active_bundle)
        self.refresh()

    def load_model_in_background(self, on_loaded: Callable[[], object]) -> None:
        """Load the deferred model in a thread, then emit `changed` and call `on_loaded`."""
        from app.session.task_runner import TaskRunner

        def finish_loading(future: Future[Bundle]) -> None:
            if self._is_closed:
                return
            if not self.is_model_loaded:
                self._load_model(future.result)
            self.refresh()
            on_loaded()

        runner = TaskRunner(self, poll_interval_ms=_MODEL_POLL_INTERVAL_MS)
        runner.submit_latest(_import_rules_and_load_bundle, finish_loading)

    def _load_deferred_model(self) -> None:
        self._load_model(load_active_bundle)
        self._evaluate_case()

    def _load_model(self, load_bundle: Callable[[], Bundle]) -> None:
        try:
            self.bundle, self.bundle_problem = load_bundle(), ""
        except (InputError, OSError) as error:
            self._disable_bundle(_describe_load_error(error))
        self.is_model_loaded = True

    def _load_protocol(self) -> None:
        self.protocol_problem = ""
        try:
            self.protocol = load_active_protocol()
        except (InputError, OSError) as error:
            self.protocol = load_protocol()
            self.protocol_problem = Message(
                "Your service's protocol cannot be read, so Ictus follows its own, {name}: {cause}",
                name=self.protocol.name,
                cause=_describe_load_error(error),
            )
        self.routing.reload_region()

    def report_internal_error(self, name: str) -> None:
        """Show a banner for an uncaught exception of type `name`, until the case is switched."""
        if not self.internal_error:
            self.internal_error = Message(
                "Ictus went wrong ({name}), and the screen may be out of date. "
                "Restart it: the case will reopen.",
                name=name,
            )
            self.changed.emit()

    def tick(self) -> None:
        """Retry failed writes, check the clock and recompute the time-dependent results."""
        self.store.flush_unsaved()
        self._settings_file.retry_save()
        self.flush_shown_result()
        self._check_clock_change()
        self._record_clock_jump()
        if self._tick_count % _MAINTENANCE_INTERVAL_TICKS == 0:
            self._run_maintenance(self.settings.retention_days)
        self._tick_count += 1
        self.refresh()

    def refresh(self) -> None:
        """Recompute the triage of the live case at the current time, and emit `changed`."""
        self._evaluate_case()
        self.changed.emit()

    def set_shown_advice(self, lines: tuple[str, ...], *, is_pending: bool = False) -> None:
        """Store the For, Against and Ask next `lines` on screen with the current result.

        While `is_pending`, the model's lines are still being computed, and only
        `flush_shown_result` records the result.
        """
        self._is_advice_pending = is_pending
        if lines != self._shown_advice and not self._is_closed:
            self._shown_advice = lines
            self._record_timer.start()

    def flush_shown_result(self) -> None:
        """Record the displayed result in the case now, if its recording is still pending."""
        if self._record_timer.isActive():
            self._record_timer.stop()
            self._record_result()

    def close(self) -> None:
        """Emit `closing`, stop the timers and the monitor import, and close the store."""
        if self._is_closed:
            return
        self._is_closed = True
        self.closing.emit()
        self._tick_timer.stop()
        self.routing.close()
        self.flush_shown_result()
        if self.monitor_controller:
            self.monitor_controller.close()
            self.monitor_controller.deleteLater()
        self._run_maintenance(retention_days=None)
        self.store.close()
        # Left to the garbage collector, a Qt object may be destroyed on a worker thread.
        self.deleteLater()

    def _run_maintenance(self, retention_days: int | None) -> None:
        from app.storage.service.maintenance import run_maintenance

        run_maintenance(self.store, retention_days, self.clock())

    def _update_watch_directory(self) -> None:
        if self.monitor_controller:
            directory = None if self.settings.is_classroom else self.settings.watch_directory
            self.monitor_controller.set_watch_directory(Path(directory) if directory else None)

    def _check_clock_change(self) -> None:
        change_minutes = self._clock_change_detector.measure_change_minutes(self.clock())
        self.last_activity_at += timedelta(minutes=change_minutes)
        if change_minutes and "last_known_well" in self.state.form:
            self.clock_problem = Message(
                "The tablet's clock was changed by {minutes} min. Enter last known well again.",
                minutes=f"{change_minutes:+}",
            )

    def _record_clock_jump(self) -> None:
        """Add an event after the clock was set back or its UTC offset changed.

        The case moves its readings to the new clock only when it receives an event.
        """
        state, now = self.case.get_state(), self.clock()
        if state.result_event and abs(compute_clock_jump(state.at, now)) >= _MIN_CLOCK_JUMP_SECONDS:
            self.case.add_event(msgspec.structs.replace(state.result_event, at=now))

    def _evaluate_case(self) -> None:
        self.state = self.case.get_state()
        self.observation = self.state.observe(self.clock())
        if self.is_model_loaded:
            self._compute_triage()

    def _compute_triage(self) -> None:
        from models.triage.examinations import ModelCallError
        from models.triage.result import compute_triage

        compute_with_bundle = partial(
            compute_triage,
            self.observation,
            protocol=select_case_protocol(self.case, self.protocol),
            drive_minutes=self.state.drive_minutes,
            decision=self.state.decision,
            position=self.state.position or self.routing.preview_position(),
        )
        try:
            self.triage = compute_with_bundle(self.bundle)
        except ModelCallError as error:
            self._disable_bundle(str(error))
            self.triage = compute_with_bundle(None)
        self._record_timer.start()

    def _record_result_when_complete(self) -> None:
        if self._is_advice_pending:
            self._record_timer.start()
        else:
            self._record_result()

    def _record_result(self) -> None:
        from app.session.result_recorder import record_result

        record_result(
            self.case,
            self.triage,
            self.bundle,
            self.triage.protocol,
            advice=self._shown_advice,
            model_problem=self.bundle_problem,
        )

    def _disable_bundle(self, cause: str) -> None:
        self.bundle = None
        self.bundle_problem = Message(
            "The model cannot be used. The scales and the destination still work. ({cause})",
            cause=cause,
        )


def _import_rules_and_load_bundle() -> Bundle:
    """Do the part of loading the model that accesses neither Qt nor the workspace."""
    import_module("models.triage.result")
    return load_active_bundle()


def _describe_load_error(error: InputError | OSError) -> str:
    if isinstance(error, OSError):
        return error.strerror or str(error)
    parts = {"file": Path(error.source or "").name, "cause": error.cause}
    return Message("{file}: {cause}", **parts) if error.source else error.cause
