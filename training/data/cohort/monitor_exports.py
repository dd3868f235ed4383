"""Reading a cohort's monitor exports, and matching each to its visit."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import date
from itertools import chain
from pathlib import Path
from typing import Final

from ingest.core.errors import InputError
from ingest.core.times import from_wall_clock
from ingest.parsing.patient_ids import normalize_patient_id
from ingest.recording import Recording
from ingest.tables.visits import Visit
from training.data.cohort.export_workers import (
    ReadResults,
    find_exports_in_parallel,
    iter_read_results,
)
from training.data.cohort.mapping import ColumnMapping
from training.data.cohort.records import CohortLog, RecordSource, VisitRecord
from training.progress import create_progress_bar

TOLERANCE_HOURS: Final = 0.5
"""An assumption: how long before the first reading, or after the last, a form may be timed."""


@dataclass(frozen=True, eq=False)
class CohortExport:
    """A monitor export. `visit` holds its patient id and the time span of its readings."""

    path: Path
    recording: Recording
    visit: Visit

    @property
    def source(self) -> RecordSource:
        """The export's location, for the log."""
        return RecordSource("export", self.path)

    def match_identifiers(self, known: Set[str]) -> set[str]:
        """Return the `known` ids that match the patient id, else the incident id, else the path."""
        stem = self.path.stem
        for names in (
            [self.visit.patient_key],
            [self.recording.incident_id],
            [stem, stem.rpartition("_")[0], self.path.parent.name],
        ):
            if matches := {key for key in map(normalize_patient_id, names) if key and key in known}:
                return matches
        return set()


class ExportMatcher:
    """Finds an export's records by identifier and time; never by time alone.

    `patient_ids` holds every id in a form or an outcome, including those of excluded records.
    """

    def __init__(self, records: Sequence[VisitRecord], patient_ids: Set[str]) -> None:
        self._by_name: dict[str, list[VisitRecord]] = defaultdict(list)
        self._by_monitor: dict[tuple[str, date], list[VisitRecord]] = defaultdict(list)
        for record in records:
            for name in {record.visit.patient_key, record.incident_id} - {""}:
                self._by_name[name].append(record)
            if record.monitor_serial and (time := record.visit.exact_time):
                self._by_monitor[record.monitor_serial, time.date()].append(record)
        self._known_names = self._by_name.keys() | patient_ids

    def find_records(self, export: CohortExport) -> list[VisitRecord]:
        """Return the records that `export` may belong to."""
        if names := export.match_identifiers(self._known_names):
            groups = [self._by_name.get(name, ()) for name in sorted(names)]
        else:
            days = {time.date() for time in (export.visit.start, export.visit.end) if time}
            serial = normalize_patient_id(export.recording.serial)
            groups = [self._by_monitor.get((serial, day), ()) for day in sorted(days)]
        return _select_by_time(list(dict.fromkeys(chain.from_iterable(groups))), export)


def iter_export_batches(
    paths: Sequence[Path],
    mapping: ColumnMapping,
    log: CohortLog,
    waveforms: bool,
    process_count: int,
) -> Iterator[list[CohortExport]]:
    """Yield the readable exports at `paths` on the forms' clock; log the others as excluded.

    `waveforms` also scores the rhythm from the ECG. `process_count` is joblib's `n_jobs`.
    """
    paths = list(dict.fromkeys(paths))
    log.read_counts["export"] += len(paths)
    serials: set[str] = set()
    with create_progress_bar("Reading exports", total=len(paths), delay=2) as bar:
        for results in iter_read_results(
            paths, waveforms=waveforms, date_order=mapping.date_order, process_count=process_count
        ):
            exports = list(_iter_usable_exports(results, mapping, log))
            serials.update(export.recording.serial for export in exports)
            bar.update(len(results))
            yield exports
    serial_keys = set(map(normalize_patient_id, serials))
    log.warnings += [
        f"the mapping gives a clock offset for a monitor that no export has: {serial}"
        for serial in mapping.monitor_clock_offsets
        if normalize_patient_id(serial) not in serial_keys
    ]


def attach_exports(
    matches: Mapping[CohortExport, Sequence[VisitRecord]], log: CohortLog
) -> list[CohortExport]:
    """Set the recording of each record in `matches`; return the exports that match no record."""
    candidates: dict[VisitRecord, list[CohortExport]] = defaultdict(list)
    for export, matched_records in matches.items():
        if len(matched_records) == 1:
            candidates[matched_records[0]].append(export)
        elif matched_records:
            log.record_exclusion(export.source, "the export fits more than one visit")
    for record, record_exports in candidates.items():
        _attach_best_export(record, record_exports, log)
    return [export for export, matched_records in matches.items() if not matched_records]


def find_export_paths(directory: Path, process_count: int) -> list[Path]:
    """Return the exports in `directory`, which may itself be one, or raise `InputError`."""
    if not directory.exists():
        raise InputError("there is no such file or folder", directory)
    found = (
        find_exports_in_parallel(directory, process_count) if directory.is_dir() else [directory]
    )
    if not found:
        raise InputError("holds no monitor export", directory)
    return found


def _iter_usable_exports(
    results: ReadResults, mapping: ColumnMapping, log: CohortLog
) -> Iterator[CohortExport]:
    for path, result in results.items():
        if isinstance(result, str):
            log.record_exclusion(RecordSource("export", path), "the export cannot be read", result)
            continue
        offset = mapping.get_clock_offset(result.serial)
        recording = result.shift_times(-offset) if offset else result
        if (newest := recording.last_reading_time) is None:
            log.record_exclusion(RecordSource("export", path), "the export has no readings")
            continue
        first = min(series.times[0] for series in recording.readings.values())
        patient_key = normalize_patient_id(recording.patient_id)
        visit = Visit(patient_key, from_wall_clock(first), from_wall_clock(newest))
        yield CohortExport(path, recording, visit)


def _select_by_time(records: Sequence[VisitRecord], export: CohortExport) -> list[VisitRecord]:
    in_tolerance = [
        record for record in records if _compute_gap_hours(record, export) <= TOLERANCE_HOURS
    ]
    return [
        record for record in in_tolerance if not _compute_gap_hours(record, export)
    ] or in_tolerance


def _compute_gap_hours(record: VisitRecord, export: CohortExport) -> float:
    return abs(record.visit.compute_hours_until(export.visit) or 0)


def _attach_best_export(
    record: VisitRecord, exports: Sequence[CohortExport], log: CohortLog
) -> None:
    """Attach the one of a visit's `exports` that has most readings by the form's time."""
    best, *others = exports
    if others:
        best = max(exports, key=lambda export: _count_readings_until(export, record.visit))
    if any(
        abs(best.visit.compute_hours_until(other.visit) or 0) > TOLERANCE_HOURS for other in exports
    ):
        for export in exports:
            log.record_exclusion(
                export.source, "the visit's time does not tell which export is its own"
            )
        return
    for export in exports:
        if export is best and record.recording is None:
            record.recording = export.recording
        else:
            log.record_exclusion(export.source, "the visit has another recording")


def _count_readings_until(export: CohortExport, visit: Visit) -> int:
    recording = export.recording.slice_until(visit.end) if visit.end else export.recording
    return sum(map(len, recording.readings.values()))
