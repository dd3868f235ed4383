"""The cohort join: forms and cases, then their monitor exports, then their outcomes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ingest.core.text import truncate_for_message
from ingest.outcomes import (
    NO_DIAGNOSIS,
    NO_ID,
    OUTCOMES_DISAGREE,
    HospitalOutcome,
    get_distinct_diagnoses,
    match_outcomes,
)
from ingest.parsing.field_names import SIMULATED_COLUMN
from ingest.parsing.notes.flags import ANY_DRUG
from ingest.tables.visits import Visit
from training.data.cohort.case_files import read_cases
from training.data.cohort.duplicates import merge_duplicates, merge_values
from training.data.cohort.feature_rows import CohortRow, FeatureRowBuilder
from training.data.cohort.mapping import ColumnMapping
from training.data.cohort.monitor_exports import (
    CohortExport,
    ExportMatcher,
    attach_exports,
    find_export_paths,
    iter_export_batches,
)
from training.data.cohort.output_table import build_label_columns, to_frame
from training.data.cohort.privacy import Pseudonymizer
from training.data.cohort.records import CohortLog, VisitRecord
from training.data.cohort.table_reader import CohortTableReader


@dataclass(frozen=True)
class CohortInputs:
    """The input files and directories by kind, and the options for reading monitor exports."""

    forms: Sequence[Path] = ()
    exports: Sequence[Path] = ()
    outcomes: Sequence[Path] = ()
    cases: Sequence[Path] = ()
    waveforms: bool = False
    jobs: int = -1


def build_cohort(
    inputs: CohortInputs, mapping: ColumnMapping, pseudonymizer: Pseudonymizer
) -> tuple[pd.DataFrame, CohortLog]:
    """Return the training table and the log of everything excluded, merged or emptied.

    The table has one row per visit with a diagnosis and at least one finding or reading. Raises
    `CohortProblemsError` with every problem of the inputs that needs a mapping or a correction.
    """
    log = CohortLog()
    reader = CohortTableReader(mapping, log, bool(inputs.outcomes))
    forms = reader.read_forms(inputs.forms)
    outcomes = reader.read_outcomes(inputs.outcomes)
    cases: list[VisitRecord] = []
    export_paths: list[Path] = []
    with reader.problems.catch_errors():
        cases = read_cases(inputs.cases, log)
    for directory in inputs.exports:
        with reader.problems.catch_errors():
            export_paths += find_export_paths(directory, inputs.jobs)
    reader.problems.raise_if_any(reader.unused_headers)
    for name in mapping.find_absent_columns(reader.tables):
        log.warnings.append(
            f"the mapping names a column that no table has: {truncate_for_message(name)}"
        )
    records = merge_duplicates([*forms, *cases], log)
    row_builder = FeatureRowBuilder()
    batches = iter_export_batches(export_paths, mapping, log, inputs.waveforms, inputs.jobs)
    matches = _match_exports(batches, ExportMatcher(records, reader.patient_ids), row_builder)
    unmatched_exports = attach_exports(matches, log)
    labelled, unmatched_outcomes = _assign_diagnoses(records, outcomes, log)
    labelled += _build_monitor_only_records(unmatched_exports, unmatched_outcomes, records, log)
    rows = []
    feature_rows = row_builder.iter_rows([record for record, _ in labelled], log)
    for (record, diagnosis), features in zip(labelled, feature_rows, strict=True):
        if features:
            log.read_counts["export joined"] += record.recording is not None
            log.read_counts["export alone"] += record.source.kind == "export"
            rows.append(
                _build_row(record, features | build_label_columns(diagnosis), pseudonymizer)
            )
        else:
            log.record_exclusion(record.source, "no finding and no reading")
    return to_frame(rows), log


def _match_exports(
    batches: Iterable[Sequence[CohortExport]],
    matcher: ExportMatcher,
    row_builder: FeatureRowBuilder,
) -> dict[CohortExport, list[VisitRecord]]:
    """Return each export's records, and precompute their rows while the next batches are read."""
    matches: dict[CohortExport, list[VisitRecord]] = {}
    for exports in batches:
        matches |= {export: matcher.find_records(export) for export in exports}
        row_builder.precompute_rows(
            {matches[item][0]: item.recording for item in exports if len(matches[item]) == 1}
        )
    return matches


def _build_row(record: VisitRecord, values: CohortRow, pseudonymizer: Pseudonymizer) -> CohortRow:
    serial = record.recording.serial if record.recording else ""
    is_simulated = record.is_simulated or serial.lower() == SIMULATED_COLUMN  # Set by `simulate`.
    identity: CohortRow = {
        "id": pseudonymizer.hash_id(record.visit.patient_key),
        SIMULATED_COLUMN: is_simulated,
    }
    row = record.extra_columns | values | identity
    if record.extra_columns.get(ANY_DRUG):  # Notes that deny one drug do not deny the others.
        row[ANY_DRUG] = True
    return row


def _assign_diagnoses(
    records: Sequence[VisitRecord], outcomes: Sequence[VisitRecord], log: CohortLog
) -> tuple[list[tuple[VisitRecord, str]], list[VisitRecord]]:
    """Return the records that have exactly one diagnosis, with it, and the unmatched outcomes."""
    hospital_outcomes = [
        HospitalOutcome(row.visit, row.diagnoses[0], row.source.row or 0) for row in outcomes
    ]
    matches = match_outcomes([record.visit for record in records], hospital_outcomes)
    labelled = []
    for record, match in zip(records, matches, strict=True):
        matched = [outcomes[index] for index in match.outcome_indices]
        diagnoses = get_distinct_diagnoses(
            [*record.diagnoses, *(row.diagnoses[0] for row in matched)]
        )
        if len(diagnoses) == 1:
            record.is_simulated |= any(row.is_simulated for row in matched)
            record.extra_columns = merge_values(
                [row.extra_columns for row in (record, *matched)], record, log
            )
            labelled.append((record, diagnoses.pop()))
        else:
            reason = (match.reason or NO_DIAGNOSIS) if outcomes else "no diagnosis"
            if any(row.has_unusable_diagnosis for row in (record, *matched)):
                reason = "its diagnosis was given but cannot be used"
            log.record_exclusion(record.source, OUTCOMES_DISAGREE if diagnoses else reason)
    matched_indices = {index for match in matches for index in match.outcome_indices}
    return labelled, [row for index, row in enumerate(outcomes) if index not in matched_indices]


def _describe_clock_gap(export: CohortExport, records: Sequence[VisitRecord]) -> str:
    """Return how far `export` is from its patient's nearest form, for the terminal."""
    keys = export.match_identifiers({record.visit.patient_key for record in records})
    gaps = (
        record.visit.compute_hours_until(export.visit) or 0
        for record in records
        if record.visit.patient_key in keys
    )
    minutes = 60 * min(gaps, key=abs)
    return (
        f"its readings are {abs(minutes):,.0f} minutes {'after' if minutes > 0 else 'before'} its "
        "patient's form; check the clocks, and see monitor_clock_offset_minutes in a mapping file"
    )


def _build_monitor_only_records(
    exports: Sequence[CohortExport],
    outcomes: Sequence[VisitRecord],
    records: Sequence[VisitRecord],
    log: CohortLog,
) -> list[tuple[VisitRecord, str]]:
    """Return labelled visits that have an export and an outcome but no form, as the study did."""
    patients_with_form = {record.visit.patient_key for record in records}
    patients_without_form = {row.visit.patient_key for row in outcomes} - patients_with_form - {""}
    visits = []
    for export in exports:
        if export.visit.patient_key in patients_without_form:
            visit = Visit.from_id_and_time(export.visit.patient_key, export.visit.end)
            visits.append(VisitRecord(visit, export.source, recording=export.recording))
        elif export.match_identifiers(patients_with_form):
            log.record_exclusion(
                export.source,
                "its patient's form is of another time; check the clocks",
                _describe_clock_gap(export, records),
            )
        else:
            log.record_exclusion(export.source, "no form or outcome has its patient")
    labelled, unmatched_outcomes = _assign_diagnoses(merge_duplicates(visits, log), outcomes, log)
    for row in unmatched_outcomes:
        log.record_exclusion(
            row.source, "no single visit fits it" if row.visit.patient_key else NO_ID
        )
    return labelled
