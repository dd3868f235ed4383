"""The data model of a teaching case (lesson), which is also its file schema."""

import uuid
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from typing import Annotated, Final, Literal

import msgspec
from msgspec import Meta

from ingest.cases.deidentify import DEIDENTIFIED_START
from ingest.core.message import Message
from ingest.episode import GlucoseReading, select_examination_answers
from ingest.schema.catalogue import GLUCOSE_FIELDS
from ingest.schema.field import FieldValue
from ingest.schema.signals import PRESSURE_SIGNALS
from models.triage.destination import DestinationKind

MAX_TITLE_LENGTH: Final = 120
MAX_TEXT_LENGTH: Final = 10_000
MAX_READINGS: Final = 12
MAX_MINUTES_AGO: Final = 365 * 24 * 60
MAX_STAGES: Final = 6
MAX_STAGE_MINUTES: Final = 120
MAX_PICTURE_BYTES: Final = 400_000
CUFF_INTERVAL_MINUTES: Final = 3

type FindingValue = bool | int | float | str
TimeField = Literal["last_known_well", "found_at", "anticoagulant_last_dose"]
type StageTrigger = Literal[
    "start", "departure", "glucose_given_at", "antihypertensive_at", "anticonvulsant_at"
]
type LessonLanguage = Literal["en", "es"]
type MinutesAgo = Annotated[float, Meta(ge=0, le=MAX_MINUTES_AGO)]
type _LessonText = Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]
type _Picture = Annotated[bytes, Meta(max_length=MAX_PICTURE_BYTES)]

_COOPERATION_FIELDS = (
    "unaware_of_weakness", "unaware_of_arm", "dysarthria", "ataxia", "vertigo", "diplopia",
    "gait_ataxia",
)  # fmt: skip


class _LessonStruct(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class LessonTexts(_LessonStruct, frozen=True):
    """A lesson's texts in one language.

    `title` and `vignette` are shown at the start, so they must not reveal the answer.
    """

    title: Annotated[str, Meta(max_length=MAX_TITLE_LENGTH)] = ""
    vignette: _LessonText = ""
    outcome: _LessonText = ""
    learning_point: _LessonText = ""


class LessonReading(_LessonStruct, frozen=True):
    """Vital signs measured together. `artefact` marks the blood pressure as false."""

    minutes_ago: MinutesAgo
    values: dict[str, float]
    artefact: bool = False

    @property
    def has_pressure(self) -> bool:
        """Whether `values` includes a blood pressure."""
        return any(signal in self.values for signal in PRESSURE_SIGNALS)

    @property
    def true_values(self) -> dict[str, float]:
        """`values` without a false blood pressure."""
        return {
            signal: value
            for signal, value in self.values.items()
            if not (self.artefact and signal in PRESSURE_SIGNALS)
        }


class LessonStage(_LessonStruct, frozen=True):
    """A change in the patient, which begins `minutes` after `trigger`.

    `texts` and `picture` (a JPEG) are shown when it begins. `findings`, `minutes_ago` and `vitals`
    hold only the values that change. `minutes_ago` is relative to the start of the scenario.
    """

    trigger: StageTrigger = "departure"
    minutes: Annotated[float, Meta(ge=0, le=MAX_STAGE_MINUTES)] = 5
    texts: dict[LessonLanguage, _LessonText] = {}
    findings: dict[str, FindingValue] = {}
    minutes_ago: dict[TimeField, MinutesAgo] = {}
    vitals: dict[str, float] = {}
    picture: _Picture = b""

    def get_text(self, language: str) -> str:
        """Return the text in `language`, or else in the other language."""
        ordered = sorted(self.texts.items(), key=lambda item: item[0] != language)
        return next((text for _, text in ordered if text), "")


def generate_lesson_id() -> str:
    """Return a random lesson ID."""
    return uuid.uuid4().hex


class Lesson(_LessonStruct, frozen=True):
    """A teaching case.

    `hour` is the time of day at the start, and `minutes_ago` is relative to it. `findings` and
    `readings` describe the patient then, and `stages` the changes. `destinations` are the accepted
    final answers; if it is empty, the protocol's destination is. `kind` names the drill kind that
    the case resembles. Without `hides_findings`, as in format version 1, the vignette states the
    findings and the history is prefilled.
    """

    id: Annotated[str, Meta(pattern=r"\A[a-z0-9-]{8,64}\Z")]
    fictional: bool
    texts: dict[LessonLanguage, LessonTexts] = {}
    hour: Annotated[float, Meta(ge=0, lt=24)] = 12
    findings: dict[str, FindingValue] = {}
    minutes_ago: dict[TimeField, MinutesAgo] = {}
    readings: Annotated[tuple[LessonReading, ...], Meta(max_length=MAX_READINGS)] = ()
    diagnosis: str | None = None
    destinations: tuple[DestinationKind, ...] = ()
    hides_findings: bool = False
    stages: Annotated[tuple[LessonStage, ...], Meta(max_length=MAX_STAGES)] = ()
    drive_minutes: dict[str, float] = {}
    picture: _Picture = b""
    kind: Annotated[str, Meta(max_length=40)] = ""

    def get_texts(self, language: str) -> LessonTexts:
        """Return the texts in `language`. An empty text falls back to the other language."""
        ordered = sorted(self.texts.items(), key=lambda item: item[0] != language)
        versions = zip(*(msgspec.structs.astuple(texts) for _, texts in ordered), strict=True)
        return LessonTexts(*(next(filter(None, texts), "") for texts in versions))

    @property
    def missing_parts(self) -> list[Message]:
        """The labels of the required parts that are still empty."""
        texts = self.get_texts("en")
        required_parts = {
            Message("a title"): texts.title,
            Message("a vignette"): texts.vignette,
            Message("the diagnosis"): self.diagnosis,
            Message("a finding under Exam"): select_examination_answers(self.findings),
        }
        return [name for name, content in required_parts.items() if not content]

    @property
    def is_ready(self) -> bool:
        """Whether the lesson is complete enough to be played."""
        return not self.missing_parts

    @property
    def assessed_at(self) -> datetime:
        """The start time, on the placeholder date of de-identified cases."""
        return datetime.combine(DEIDENTIFIED_START, time()) + timedelta(hours=self.hour)

    @property
    def artefact_indices(self) -> set[int]:
        """The indices in `readings` of the false pressures."""
        return {index for index, reading in enumerate(self.readings) if reading.artefact}

    @property
    def is_glucose_resolved(self) -> bool:
        """Whether the glucose is not low once every stage has begun."""
        reading = GlucoseReading.from_form(self.compute_values(self.stages), self.assessed_at)
        return reading is None or not reading.is_low

    def get_reading_time(self, reading: LessonReading) -> datetime:
        """Return the time at which `reading` was taken."""
        return self.assessed_at - timedelta(minutes=reading.minutes_ago)

    def compute_values(self, stages: Iterable[LessonStage] = ()) -> dict[str, FieldValue]:
        """Return the patient's true form values after `stages`, applied in order.

        A stage with severe aphasia or stupor removes the earlier findings that need cooperation.
        """
        values: dict[str, FieldValue] = {}
        parts: tuple[Lesson | LessonStage, ...] = (self, *stages)
        for part in parts:
            if not part.findings.keys().isdisjoint(GLUCOSE_FIELDS):
                values = {key: value for key, value in values.items() if key not in GLUCOSE_FIELDS}
            if any(part.findings.get(name) in (2, 3) for name in ("language", "consciousness")):
                values = {key: val for key, val in values.items() if key not in _COOPERATION_FIELDS}
            values.update(part.findings)
            for name, minutes_ago in part.minutes_ago.items():
                values[name] = self.assessed_at - timedelta(minutes=minutes_ago)
        return values

    def compute_vitals(self, stages: Iterable[LessonStage] = ()) -> dict[str, float]:
        """Return the patient's true vital signs after `stages`, without the false pressures."""
        vitals = {
            signal: value
            for reading in sorted(self.readings, key=lambda reading: -reading.minutes_ago)
            for signal, value in reading.true_values.items()
        }
        for stage in stages:
            vitals |= stage.vitals
        return vitals
