"""Merging several records of one visit, as in section 2.1.1 of the Madrid study.

Text is concatenated; of other values, the most severe finding or highest number is kept. Serial
forms are not duplicates, and are reduced by `training.data.cohort.episodes` instead.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Final

from ingest.outcomes import NO_ID
from ingest.schema.catalogue import EPISODE_TIME_FIELDS, FIELDS, GCS_PARTS, KEY_MUSCLES
from ingest.schema.field import UNTESTABLE, FieldValue
from ingest.tables.visits import Visit
from training.data.cohort.episodes import set_serial_findings
from training.data.cohort.records import MERGED, CohortLog, CohortLogEntry, VisitRecord

SAME_VISIT_HOURS: Final = 3
"""An assumption: a second crew's record falls within it, and a second stroke code does not."""

MAX_AGE_DIFFERENCE_YEARS: Final = 10
"""An assumption: two crews' guesses at one patient's age differ by no more."""

_MINIMUM_MERGED_FIELDS: Final = frozenset(
    {*GCS_PARTS, "gcs", "pupils_reactive", *KEY_MUSCLES, "last_known_well", "found_at"}
    | EPISODE_TIME_FIELDS
)


def merge_duplicates(records: Iterable[VisitRecord], log: CohortLog) -> list[VisitRecord]:
    """Return one record per visit. Merged and excluded `records` are entered in `log`."""
    by_patient: dict[str, list[VisitRecord]] = defaultdict(list)
    for record in records:
        if record.visit.patient_key:
            by_patient[record.visit.patient_key].append(record)
        else:
            log.record_exclusion(record.source, NO_ID)
    return [
        visit_records[0] if len(visit_records) == 1 else _merge_records(visit_records, log)
        for patient_records in by_patient.values()
        for visit_records in _group_by_visit(patient_records, log)
        if _check_ages_agree(visit_records, log)
    ]


def _check_ages_agree(records: Sequence[VisitRecord], log: CohortLog) -> bool:
    """Return whether `records` could be one patient's; if not, log them as excluded.

    An id may be mistyped, or be a row number that restarts in each file.
    """
    ages = [_to_number(record.form["age"]) for record in records if "age" in record.form]
    if not ages or max(ages) - min(ages) <= MAX_AGE_DIFFERENCE_YEARS:
        return True
    for record in records:
        log.record_exclusion(record.source, "its id is shared by records of very different ages")
    return False


def _group_by_visit(records: Sequence[VisitRecord], log: CohortLog) -> list[list[VisitRecord]]:
    """Group one patient's records. One with an imprecise time joins a visit only if unambiguous."""
    visits: list[list[VisitRecord]] = []
    for record in sorted(records, key=_rank_by_time_precision):
        candidates = [visit for visit in visits if _is_same_visit(visit[0].visit, record.visit)]
        if len(candidates) > 1:
            log.record_exclusion(
                record.source, "its date does not tell which of several visits it is"
            )
        elif candidates:
            candidates[0].append(record)
        else:
            visits.append([record])
    return visits


def _rank_by_time_precision(record: VisitRecord) -> tuple[bool, bool, str]:
    visit = record.visit
    return visit.start is None, visit.exact_time is None, str(visit.start)


def _is_same_visit(first: Visit, second: Visit) -> bool:
    hours = first.compute_hours_until(second)
    tolerance_hours = SAME_VISIT_HOURS if first.exact_time and second.exact_time else 0
    return hours is None or abs(hours) <= tolerance_hours


def _merge_records(records: Sequence[VisitRecord], log: CohortLog) -> VisitRecord:
    first = records[0]
    for record in records[1:]:
        log.entries.append(
            CohortLogEntry(record.source, MERGED, "another record of the same visit")
        )
    timed = [record for record in records if record.visit.exact_time]
    latest = timed[-1] if timed else first  # All findings were known by then.
    recordings = [record.recording for record in records if record.recording is not None]
    merged = VisitRecord(
        latest.visit,
        first.source,
        diagnoses=[diagnosis for record in records for diagnosis in record.diagnoses],
        is_simulated=any(record.is_simulated for record in records),
        has_unusable_diagnosis=any(record.has_unusable_diagnosis for record in records),
        recording=recordings[-1] if recordings else None,
        incident_id=max(record.incident_id for record in records),
        monitor_serial=max(record.monitor_serial for record in records),
    )
    if not set_serial_findings(merged, records):
        merged.form = merge_values([record.form for record in records], merged, log)
        merged.table_features = merge_values([item.table_features for item in records], merged, log)
    merged.extra_columns = merge_values([record.extra_columns for record in records], merged, log)
    return merged


def merge_values(
    records: Sequence[Mapping[str, FieldValue]], target: VisitRecord, log: CohortLog
) -> dict[str, Any]:
    """Return one value per name in `records`.

    Conflicting categories, such as two sexes, are omitted and logged against `target`.
    """
    merged = {}
    for name in dict.fromkeys(name for record in records for name in record):
        values = list(dict.fromkeys(record[name] for record in records if name in record))
        if (value := _select_value(name, values)) is None:
            log.record_emptied_cell(target.source, name, "the visit's records disagree")
        else:
            merged[name] = value
    return merged


def _select_value(name: str, values: Sequence[FieldValue]) -> FieldValue | None:
    if len(values) == 1:
        return values[0]
    if name in FIELDS and FIELDS[name].kind == "text":
        return "\n".join(map(str, values))
    scored = [value for value in values if value != UNTESTABLE]
    if any(isinstance(value, str) for value in scored):
        return None
    return (min if name in _MINIMUM_MERGED_FIELDS else max)(scored, key=_to_number)


def _to_number(value: FieldValue) -> float:
    return float(value) if isinstance(value, str | int | float) else value.timestamp()
