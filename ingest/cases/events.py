"""The event types of a case. Their tags and field names are the stored format."""

from datetime import datetime
from typing import Any, Self

import msgspec

from ingest.cases.position import Position, TransferMinutes
from ingest.cases.result import ShownResult
from ingest.core.times import get_current_time
from ingest.recording import Recording
from ingest.schema.catalogue import FIELDS


class TimedEvent(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The base of all events. `at` is the time on the tablet's clock."""

    at: datetime = msgspec.field(default_factory=get_current_time)


class Answered(TimedEvent, frozen=True, tag="answered"):
    """Form fields set by one tap. A value of None clears the field.

    `from_notes` holds the unconfirmed flags that release 0.1.0 read from notes that it removed.
    They are displayed, and never used as answers.

    Examination items go to examination `examination_number`. A glucose corrects reading
    `glucose_number`, or is the first reading; `GlucoseMeasured` adds another. Both numbers start
    at 1 and default to the latest.
    """

    values: dict[str, Any]
    from_notes: dict[str, bool] | None = None
    examination_number: int | None = None
    glucose_number: int | None = None

    def __post_init__(self) -> None:
        for name, value in self.values.items():
            if isinstance(value, str) and name in FIELDS and FIELDS[name].kind == "time":
                self.values[name] = datetime.fromisoformat(value)


class ExaminationStarted(TimedEvent, frozen=True, tag="examination_started"):
    """Starts the next examination, which holds only `values`. Examination 1 needs no event."""

    values: dict[str, Any] = {}


class GlucoseMeasured(TimedEvent, frozen=True, tag="glucose_measured"):
    """A new glucose reading at `at`. `values` holds one of `GLUCOSE_FIELDS`."""

    values: dict[str, Any]


class TreatmentGiven(TimedEvent, frozen=True, tag="treatment_given"):
    """A dose at `at`. `name` is one of `TREATMENT_FIELDS`; the first dose sets that field."""

    name: str


class DoseCorrected(TimedEvent, frozen=True, tag="dose_corrected"):
    """Moves dose `number` (from 1, in time order) of the treatment `name` by `shift_minutes`.

    None removes that dose. A dose never moves past `at`.
    """

    name: str
    number: int
    shift_minutes: int | None


class UpdateGiven(TimedEvent, frozen=True, tag="update_given"):
    """The confirmed destination has been told the case as it stood at `at`."""


class ReadingsTyped(TimedEvent, frozen=True, tag="readings_typed"):
    """Manually entered vital signs, by signal name. Their reading time is `at`."""

    values: dict[str, float]


class ReadingExcluded(TimedEvent, frozen=True, tag="reading_struck"):
    """A reading excluded as an artefact. `time` is as displayed; a pressure is excluded whole."""

    signal: str
    time: datetime


class RecordingAttached(TimedEvent, frozen=True, tag="recording_attached"):
    """A monitor's recording, confirmed as this patient's.

    `shift` is the seconds to add to the monitor's clock to get the tablet's. `source` is the
    SHA-256 of the export's location, never the path; it is empty if unknown.
    """

    key: str
    data: bytes
    shift: float = 0.0
    source: str = ""

    @classmethod
    def from_recording(
        cls, recording: Recording, shift: float = 0.0, at: datetime | None = None
    ) -> Self:
        """Return the event that attaches `recording` at `at`, with `shift` in seconds."""
        return cls(
            get_recording_key(recording), recording.to_bytes(), shift, at=at or get_current_time()
        )


class RecordingExtended(TimedEvent, frozen=True, tag="recording_grown"):
    """A later version of the attached recording.

    `data` is the full recording or, if `is_addition`, a delta against the last full version.
    """

    key: str
    data: bytes
    shift: float = 0.0
    is_addition: bool = False


class RecordingDetached(TimedEvent, frozen=True, tag="recording_detached"):
    """Removes the attached recording, which belongs to another patient."""


class TwelveLeadAttached(TimedEvent, frozen=True, tag="twelve_lead_attached"):
    """A 12-lead from another device, beside the recording. Fields as in `RecordingAttached`."""

    key: str
    data: bytes
    shift: float = 0.0


class TwelveLeadsDetached(TimedEvent, frozen=True, tag="twelve_leads_detached"):
    """Removes every 12-lead that `TwelveLeadAttached` added."""


class DriveTimesSet(TimedEvent, frozen=True, tag="drives_set"):
    """Replaces the drive times: `scene_to_local`, `scene_to_centre` and `local_to_centre`."""

    minutes: dict[str, float]


class PositionEntered(TimedEvent, frozen=True, tag="position_entered"):
    """A position that the user set on the map or by a search. None clears the position.

    `transfer_minutes` holds the region's times between hospitals, unless they are unchanged.
    """

    position: Position | None = None
    transfer_minutes: TransferMinutes | None = None


class PositionMeasured(TimedEvent, frozen=True, tag="position_measured"):
    """A receiver's fix. It is not an entry, so Undo skips it. Fields as in `PositionEntered`."""

    position: Position | None = None
    transfer_minutes: TransferMinutes | None = None


class DestinationDecided(TimedEvent, frozen=True, tag="decided"):
    """The physician's choice of destination. A `kind` of None clears the decision."""

    kind: str | None
    hospital: str | None = None
    reason: str = ""


class OutcomeRecorded(TimedEvent, frozen=True, tag="outcome_known"):
    """The hospital's diagnosis. It is stored outside the form, so that no model receives it."""

    diagnosis: str | None


class SetupUsed(TimedEvent, frozen=True, tag="setup_used"):
    """The model (name, version, evidence) and full protocol that produce subsequent results."""

    model: dict[str, str] | None
    protocol_name: str
    protocol: dict[str, Any]


class ResultShown(TimedEvent, frozen=True, tag="result_shown"):
    """The result that the result panel displayed from `at` onward."""

    result: ShownResult


class Redacted(TimedEvent, frozen=True, tag="redacted"):
    """In an exported case, replaces a result or an extension of a removed recording."""


class Undone(TimedEvent, frozen=True, tag="undone"):
    """Cancels the latest entry that has not been undone."""


AnswerEvent = Answered | ExaminationStarted | GlucoseMeasured | TreatmentGiven | DoseCorrected
"""The events that change the form."""

UserEntry = (
    AnswerEvent
    | ReadingsTyped
    | ReadingExcluded
    | RecordingAttached
    | RecordingDetached
    | TwelveLeadAttached
    | TwelveLeadsDetached
    | DriveTimesSet
    | PositionEntered
    | DestinationDecided
    | UpdateGiven
)
"""The events that a user enters and can undo."""

CaseEvent = (
    UserEntry
    | PositionMeasured
    | RecordingExtended
    | OutcomeRecorded
    | SetupUsed
    | ResultShown
    | Redacted
    | Undone
)


def get_recording_key(recording: Recording) -> str:
    """Return a key that is stable while an incident's export grows, and unique to the incident."""
    first_times = (series.times[0] for series in recording.readings.values())
    start = min(first_times, default="") if recording.started_at is None else recording.started_at
    # Not every file of an export names the serial number.
    return f"{recording.device}|{recording.incident_id or recording.serial}|{start}"
