"""One run of a scenario: its clock, stages, monitor and the trainee's entries. No Qt."""

from datetime import datetime, timedelta
from typing import Final, Literal, NamedTuple

from msgspec.structs import replace

from app.pages.teaching.checks import CHECK_BY_FIELD, CHECK_SECONDS
from app.pages.teaching.lesson import CUFF_INTERVAL_MINUTES, Lesson, LessonStage
from ingest.cases.case import Case
from ingest.cases.events import (
    Answered,
    DestinationDecided,
    DriveTimesSet,
    ReadingExcluded,
    ReadingsTyped,
    UserEntry,
)
from ingest.episode import select_history_answers
from ingest.features import Observation
from ingest.schema.catalogue import TREATMENT_FIELDS
from ingest.schema.field import FieldValue
from models.bundle import Bundle
from models.triage.destination import DestinationKind
from models.triage.protocol import TriageProtocol
from models.triage.result import TriageResult, compute_triage

type ScenarioStep = Literal["decide", "pre_alert", "depart", "drive", "update"]
type ActionKind = Literal[
    "check", "stage", "treatment", "decision", "pre_alert", "departure", "update"
]

_ENTRY_SECONDS: Final = 0.01  # Keeps entries in a strict order between two ticks of the clock.
_UNEVENTFUL_DRIVE_SECONDS: Final = 180


class Action(NamedTuple):
    """An event `seconds` after the start.

    `subject` is the check's name, the stage's index, the treatment's field or the destination.
    """

    seconds: float
    kind: ActionKind
    subject: str = ""


class ScenarioRun:
    """The state of `lesson` being played. Its case exists only in memory.

    `seconds` is the scenario time since the start, and `actions` is in time order.
    """

    def __init__(self, lesson: Lesson) -> None:
        self.lesson = lesson
        self.seconds = 0.0
        self.actions: list[Action] = []
        self.destination: DestinationKind | None = None
        self.excluded_readings: dict[int, datetime] = {}  # Index in the lesson -> when excluded.
        self._entries: list[UserEntry] = []
        self._has_driven = False
        self._next_cuff_seconds = 60.0 * CUFF_INTERVAL_MINUTES
        values = select_history_answers(lesson.compute_values())
        if lesson.hides_findings:
            values = {name: value for name, value in values.items() if name not in CHECK_BY_FIELD}
        # The events that the trainee cannot undo.
        self._events: list[UserEntry] = [
            *(
                ReadingsTyped(reading.values, at=lesson.get_reading_time(reading))
                for reading in lesson.readings
            ),
            Answered({**values, "on_scene_at": self.now}, at=self.now),
            DriveTimesSet(lesson.drive_minutes, at=self.now),
        ]
        self.advance_clock(0)

    @property
    def now(self) -> datetime:
        """The scenario's current time."""
        return self.get_time_at(self.seconds)

    @property
    def next_step(self) -> ScenarioStep:
        """The step that moves the scenario on. No stage that is due can be skipped."""
        if self.destination is None:
            return "decide"
        if not self.list_actions("pre_alert"):
            return "pre_alert"
        if not self.list_actions("departure"):
            return "depart"
        return "update" if self._has_driven and not self._list_due_stages() else "drive"

    @property
    def decision_seconds(self) -> float:
        """The time of the first choice of destination, or the current time if there is none."""
        return next((action.seconds for action in self.list_actions("decision")), self.seconds)

    @property
    def can_undo(self) -> bool:
        """Whether there is a form entry to undo."""
        return bool(self._entries)

    def get_time_at(self, seconds: float) -> datetime:
        """Return the time `seconds` after the start."""
        return self.lesson.assessed_at + timedelta(seconds=seconds)

    def list_actions(self, kind: ActionKind) -> list[Action]:
        """Return the actions of `kind`, in time order."""
        return [action for action in self.actions if action.kind == kind]

    def list_started_stages(self, seconds: float) -> list[LessonStage]:
        """Return the stages that had begun at `seconds`, in the order in which they began."""
        actions = (action for action in self.list_actions("stage") if action.seconds <= seconds)
        return [self.lesson.stages[int(action.subject)] for action in actions]

    def compute_true_values(self, seconds: float) -> dict[str, FieldValue]:
        """Return the patient's true form values at `seconds`."""
        return self.lesson.compute_values(self.list_started_stages(seconds))

    def advance_clock(self, seconds: float) -> bool:
        """Add `seconds` to the clock. Return whether a stage began or the monitor measured."""
        end, has_changed = self.seconds + seconds, False
        while True:
            due = self._list_due_stages()
            is_stage = bool(due) and due[0][0] <= self._next_cuff_seconds
            event_seconds = due[0][0] if is_stage else self._next_cuff_seconds
            if event_seconds > end:
                self.seconds = end
                return has_changed
            self.seconds, has_changed = max(self.seconds, event_seconds), True
            if is_stage:
                self._add_action("stage", str(due[0][1]))
            if not is_stage or self.lesson.stages[due[0][1]].vitals:
                self._measure_vitals()

    def perform_check(self, name: str) -> None:
        """Make the check `name`, which takes `CHECK_SECONDS`."""
        self.advance_clock(CHECK_SECONDS)
        self._add_action("check", name)

    def add_entry(self, entry: UserEntry) -> None:
        """Record the form's `entry` at the current time. A treatment may trigger a stage."""
        self.advance_clock(_ENTRY_SECONDS)
        self._entries.append(replace(entry, at=self.now))
        self._update_treatments()

    def undo_entry(self) -> None:
        """Remove the last form entry. A stage that has begun is not reversed."""
        del self._entries[-1:]
        self._update_treatments()

    def toggle_reading(self, index: int) -> None:
        """Exclude the pressure of the lesson's reading `index`, or include it again."""
        if self.excluded_readings.pop(index, None) is None:
            self.excluded_readings[index] = self.now

    def choose_destination(self, kind: DestinationKind) -> None:
        """Set or change the destination."""
        if kind != self.destination:
            self.destination = kind
            self._events.append(DestinationDecided(kind, at=self.now))
            self._add_action("decision", kind)

    def depart(self) -> None:
        """Leave the scene."""
        self._events.append(Answered({"departed_at": self.now}, at=self.now))
        self._add_action("departure")
        self.advance_clock(_ENTRY_SECONDS)

    def drive_on(self) -> None:
        """Advance the clock to the next stage, or by three minutes if none is due."""
        due, self._has_driven = self._list_due_stages(), True
        self.advance_clock(
            due[0][0] - self.seconds + _ENTRY_SECONDS if due else _UNEVENTFUL_DRIVE_SECONDS
        )

    def send_pre_alert(self) -> None:
        """Record the pre-alert, which precedes the departure."""
        self._events.append(Answered({"pre_alert_at": self.now}, at=self.now))
        self._add_action("pre_alert")

    def send_update(self) -> None:
        """Record the last report to the hospital, which ends the scenario."""
        self._add_action("update")

    def build_case(self) -> Case:
        """Return a new case with the monitor's readings and the entries so far."""
        lesson = self.lesson
        exclusions = (
            ReadingExcluded("sbp", lesson.get_reading_time(lesson.readings[index]), at=time)
            for index, time in self.excluded_readings.items()
        )
        events = sorted((*self._events, *self._entries, *exclusions), key=lambda event: event.at)
        return Case(events, fictional=lesson.fictional, deidentified=not lesson.fictional)

    def observe(self) -> Observation:
        """Return what has been recorded so far."""
        return self.build_case().get_state().observe(self.now)

    def compute_triage(self, bundle: Bundle | None, protocol: TriageProtocol) -> TriageResult:
        """Return the triage of what has been recorded so far."""
        state = self.build_case().get_state()
        return compute_triage(
            state.observe(self.now), bundle, protocol, state.drive_minutes, decision=state.decision
        )

    def _add_action(self, kind: ActionKind, subject: str = "") -> None:
        self.actions.append(Action(self.seconds, kind, subject))

    def _measure_vitals(self) -> None:
        self._next_cuff_seconds = self.seconds + 60 * CUFF_INTERVAL_MINUTES
        if vitals := self.lesson.compute_vitals(self.list_started_stages(self.seconds)):
            self._events.append(ReadingsTyped(vitals, at=self.now))

    def _update_treatments(self) -> None:
        """Keep one action for each treatment in the form, however it was entered or removed."""
        form = self.build_case().get_state().form
        self.actions = [
            action
            for action in self.actions
            if action.kind != "treatment" or action.subject in form
        ]
        given = {action.subject for action in self.list_actions("treatment")}
        for name in TREATMENT_FIELDS:
            if name in form and name not in given:
                self._add_action("treatment", name)
        self.advance_clock(_ENTRY_SECONDS)

    def _list_due_stages(self) -> list[tuple[float, int]]:
        """Return the start time and index of each triggered stage that has not begun, by time."""
        trigger_seconds = {"start": 0.0}
        for action in (*self.list_actions("departure"), *self.list_actions("treatment")):
            trigger_seconds[action.subject or "departure"] = action.seconds
        started = {int(action.subject) for action in self.list_actions("stage")}
        return sorted(
            (trigger_seconds[stage.trigger] + 60 * stage.minutes, index)
            for index, stage in enumerate(self.lesson.stages)
            if stage.trigger in trigger_seconds and index not in started
        )
