"""Matching of a hospital table's rows to stored cases. An ambiguous row is never assigned."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from app.storage.case_summary import CaseSummary
from ingest import outcomes
from ingest.core.message import Message
from ingest.outcomes import HospitalOutcome, get_distinct_diagnoses, match_outcomes, read_outcomes
from ingest.tables import read_table
from ingest.tables.visits import Visit

NEW = Message("To be added")
ALREADY_RECORDED = Message("Already recorded")
NO_ID = Message("The row has no patient ID")
NO_CASE = Message("No case has this patient ID")
OTHER_DATE = Message("This patient's case is of another date")
SEVERAL_CASES = Message("Fits more than one case: add it by hand")
ROWS_DISAGREE = Message("Rows for one case disagree")
DIAGNOSIS_CONFLICT = Message("The case has another diagnosis: change it by hand")
NO_DIAGNOSIS = Message("The row has no diagnosis")
LVO_UNKNOWN = Message("Ischemic, but the row does not say whether LVO")


class OutcomeRowMatch(NamedTuple):
    """The matching `status` of one row. `diagnosis` combines all the rows of its `case`."""

    row: HospitalOutcome
    status: Message
    case: CaseSummary | None = None
    diagnosis: str | None = None


def read_outcome_rows(path: Path) -> list[HospitalOutcome]:
    """Return the outcomes in the table at `path`. Raises `InputError` if it is unusable."""
    return read_outcomes(read_table(path))


def match_rows_to_cases(
    rows: Sequence[HospitalOutcome], cases: Sequence[CaseSummary]
) -> list[OutcomeRowMatch]:
    """Return a match for each of `rows`, in table order. Fictional `cases` never match."""
    visits_by_patient: dict[str, list[tuple[Visit, CaseSummary]]] = defaultdict(list)
    for case in cases:
        if case.patient_id and not case.fictional:
            visit = Visit.from_id_and_time(case.patient_id, case.started_at)
            visits_by_patient[visit.patient_key].append((visit, case))
    matches = []
    rows_by_case: dict[CaseSummary, list[HospitalOutcome]] = defaultdict(list)
    for row in rows:
        candidates = (
            visits_by_patient.get(row.visit.patient_key, []) if row.visit.patient_key else []
        )
        matching_cases = [
            case for visit, case in candidates if match_outcomes([visit], [row])[0].outcome_indices
        ]
        if len(matching_cases) == 1:
            rows_by_case[matching_cases[0]].append(row)
        else:
            matches.append(
                OutcomeRowMatch(
                    row, _get_unmatched_status(row, len(candidates), len(matching_cases))
                )
            )
    for case, case_rows in rows_by_case.items():
        matches += _classify_rows(case, case_rows)
    return sorted(matches, key=lambda row_match: row_match.row.row)


def collect_new_diagnoses(matches: Sequence[OutcomeRowMatch]) -> dict[str, str]:
    """Return the diagnoses of the `matches` with status `NEW`, keyed by case ID."""
    return {
        row_match.case.id: row_match.diagnosis
        for row_match in matches
        if row_match.status == NEW and row_match.case and row_match.diagnosis
    }


def _get_unmatched_status(row: HospitalOutcome, candidate_count: int, match_count: int) -> Message:
    if not row.visit.patient_key:
        return NO_ID
    if match_count:
        return SEVERAL_CASES
    return OTHER_DATE if candidate_count else NO_CASE


def _classify_rows(case: CaseSummary, rows: Sequence[HospitalOutcome]) -> Iterator[OutcomeRowMatch]:
    diagnoses = get_distinct_diagnoses([row.diagnosis for row in rows])
    diagnosis = next(iter(diagnoses)) if len(diagnoses) == 1 else None
    if diagnosis is None:
        status = ROWS_DISAGREE if diagnoses else NO_DIAGNOSIS
    elif case.diagnosis:
        status = (
            ALREADY_RECORDED
            if len(get_distinct_diagnoses([diagnosis, case.diagnosis])) == 1
            else DIAGNOSIS_CONFLICT
        )
    else:
        status = LVO_UNKNOWN if diagnosis == outcomes.ISCHEMIC else NEW
    return (OutcomeRowMatch(row, status, case, diagnosis) for row in rows)
