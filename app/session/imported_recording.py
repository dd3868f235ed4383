"""A recording together with the identity and modification time of the files it was read from."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from ingest.cases.events import get_recording_key
from ingest.recording import Recording

if TYPE_CHECKING:
    from ingest.patient_record import PatientRecord

_MIN_TIMESTAMP = datetime(1971, 1, 2, tzinfo=UTC).timestamp()  # Windows has no local time for 1970.


@dataclass(frozen=True, eq=False)
class ImportedRecording:
    """One version of a monitor export.

    Attributes:
        path: The file or directory that was read.
        recording: Its content, on the monitor's clock.
        modified_at: The latest modification time of the export's files.
        source: A digest of the export's location. It is constant while the export grows, and
            is stored in the case instead of the path, which can contain a patient's name.
        is_resting_ecg: Whether it is a single 12-lead, which is attached beside the monitor's
            recording. Its traces have been read.
    """

    path: Path
    recording: Recording
    modified_at: datetime
    source: str
    is_resting_ecg: bool = False

    @property
    def key(self) -> str:
        """The device and start time. Tables of two patients can have the same key."""
        return get_recording_key(self.recording)


@dataclass(frozen=True)
class ImportedPatientRecord:
    """One version of the patient record in the file at `path`."""

    path: Path
    record: PatientRecord
    modified_at: datetime


type ImportedFile = ImportedRecording | ImportedPatientRecord


def has_measurements(recording: Recording) -> bool:
    """Return whether `recording` has a reading, a 12-lead or a rhythm score."""
    return bool(recording.readings or recording.twelve_leads or len(recording.rhythm))


def get_modification_time(files: Sequence[Path]) -> datetime:
    """Return the latest modification time of `files`. Raises `OSError` if one is missing."""
    timestamp = max(_MIN_TIMESTAMP, *(file.stat().st_mtime for file in files))
    return datetime.fromtimestamp(timestamp, UTC)


def describe_export(path: Path, recording: Recording, files: Sequence[Path]) -> ImportedRecording:
    """Return `recording`, read from `path`, with the source and modification time of `files`.

    Raises:
        OSError: One of `files` no longer exists.
    """
    modified_at = get_modification_time(files)
    return ImportedRecording(path, recording, modified_at, _compute_source(recording, files))


def _compute_source(recording: Recording, files: Sequence[Path]) -> str:
    file = files[0].resolve()
    # A LIFEPAK export is a set of XML files that gains members, so no one file identifies it.
    if len(files) > 1 or file.name.lower().endswith((".xml", ".xml.gz", ".xml.bz2")):
        incident = recording.incident_id or get_recording_key(recording)
        location = f"{os.path.normcase(file.parent)}\0{incident}"
    else:
        location = os.path.normcase(file)
    return hashlib.sha256(location.encode(errors="surrogatepass")).hexdigest()
