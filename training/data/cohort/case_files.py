"""Reading the case files exported from tablets into visit records."""

import getpass
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final, NamedTuple

from ingest.cases.case import Case
from ingest.cases.deidentify import get_pseudonymous_id
from ingest.cases.file import CASE_FILE_SUFFIX, needs_passphrase, read_case_file
from ingest.cases.redaction import redact_removed_recordings
from ingest.core.errors import InputError
from ingest.parsing.notes.flags import extract_drug_flags
from ingest.parsing.patient_ids import normalize_patient_id
from ingest.tables.visits import Visit
from training.data.cohort.episodes import set_case_findings
from training.data.cohort.records import (
    MERGED,
    CohortLog,
    CohortLogEntry,
    RecordSource,
    VisitRecord,
)
from training.data.cohort.table_reader import find_files

PASSPHRASE_VARIABLE: Final = "ICTUS_PASSPHRASE"


class _CaseCopy(NamedTuple):
    event_count: int
    is_complete: bool
    record: VisitRecord


def read_cases(paths: Sequence[Path], log: CohortLog) -> list[VisitRecord]:
    """Return one record per case in `paths`. Of a case exported twice, the later copy is used."""
    copies: dict[str, list[_CaseCopy]] = {}
    for source, case in _iter_cases(list(find_files(paths, (CASE_FILE_SUFFIX,))), log):
        log.read_counts["case"] += 1
        copy = _CaseCopy(len(case.events), not case.deidentified, _to_record(case, source))
        copies.setdefault(get_pseudonymous_id(case), []).append(copy)
    records = []
    for case_copies in copies.values():
        *older, newest = sorted(case_copies, key=lambda copy: (copy.event_count, copy.is_complete))
        records.append(newest.record)
        reason = "another copy of the same case"
        log.entries += [CohortLogEntry(copy.record.source, MERGED, reason) for copy in older]
    return records


def _iter_cases(paths: Sequence[Path], log: CohortLog) -> Iterator[tuple[RecordSource, Case]]:
    passphrase = os.environ.get(PASSPHRASE_VARIABLE)
    for path in paths:
        try:
            if not passphrase and needs_passphrase(path) and sys.stdin and sys.stdin.isatty():
                passphrase = getpass.getpass("Passphrase of the encrypted case files: ")
            for number, case in enumerate(read_case_file(path, passphrase), 1):
                yield RecordSource("case", path, number), case
        except InputError as error:
            detail = str(InputError(error.cause, location=error.location))
            log.record_exclusion(
                RecordSource("case", path), "the file cannot be read to its end", detail
            )


def _to_record(case: Case, source: RecordSource) -> VisitRecord:
    """Return the case's state at the triage decision, which is when the model is used."""
    state = redact_removed_recordings(case).state_at_decision()
    patient_id = str(state.form.get("id", ""))
    identifier = (
        patient_id if normalize_patient_id(patient_id) else f"case {get_pseudonymous_id(case)}"
    )
    recording = state.recording
    record = VisitRecord(
        Visit.from_id_and_time(identifier, state.at),
        source,
        diagnoses=[state.diagnosis],
        table_features=dict(extract_drug_flags(str(state.form.get("notes", "")))),
        is_simulated=case.fictional,
        recording=recording if recording.readings or recording.twelve_leads else None,
    )
    set_case_findings(record, state)
    # On the tablet, only confirmed suggestions from the notes are answers.
    record.form = {name: v for name, v in record.form.items() if name not in ("id", "notes")}
    return record
