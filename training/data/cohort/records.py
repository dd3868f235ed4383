"""The record of one visit while a cohort is built, and the log of exclusions."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ingest.episode import VitalReading
from ingest.recording import Recording
from ingest.schema.field import FieldValue
from ingest.tables.visits import Visit


class RecordSource(NamedTuple):
    """The file and row that a record was read from; `kind` is form, case, export or outcome."""

    kind: str
    path: Path
    row: int | None = None

    def __str__(self) -> str:
        unit = "case" if self.kind == "case" else "row"
        return str(self.path) if self.row is None else f"{self.path}: {unit} {self.row}"


@dataclass(eq=False)
class VisitRecord:
    """The data of one patient's visit.

    `table_features` holds features that an input table supplied, and `extra_columns` the other
    columns that are copied to the output. `earlier_vitals` are those of earlier serial forms.
    """

    visit: Visit
    source: RecordSource
    form: dict[str, FieldValue] = field(default_factory=dict)
    diagnoses: list[str | None] = field(default_factory=list)
    is_simulated: bool = False
    recording: Recording | None = None
    table_features: dict[str, float] = field(default_factory=dict)
    extra_columns: dict[str, FieldValue] = field(default_factory=dict)
    earlier_vitals: tuple[VitalReading, ...] = ()
    incident_id: str = ""
    monitor_serial: str = ""
    has_unusable_diagnosis: bool = False
    """Whether a diagnosis was given, but emptied as unknown or contradictory."""


class CohortLogEntry(NamedTuple):
    """An exclusion, merge or emptied cell.

    `reason` is one of a few fixed texts. `detail` may quote a cell, so it is never saved.
    """

    source: RecordSource
    action: str
    reason: str
    column: str = ""
    detail: str = ""


EXCLUDED = "left out"
EMPTIED = "emptied"
MERGED = "merged"


@dataclass
class CohortLog:
    """Counts of the records read by kind, and every change made to them on the way to the table."""

    read_counts: Counter[str] = field(default_factory=Counter)
    entries: list[CohortLogEntry] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def record_exclusion(self, source: RecordSource, reason: str, detail: str = "") -> None:
        """Log that the record at `source` was excluded for `reason`."""
        self.entries.append(CohortLogEntry(source, EXCLUDED, reason, detail=detail))

    def record_emptied_cell(
        self, source: RecordSource, column: str, reason: str, detail: str = ""
    ) -> None:
        """Log that `column` of the record at `source` was emptied for `reason`."""
        self.entries.append(CohortLogEntry(source, EMPTIED, reason, column, detail))
