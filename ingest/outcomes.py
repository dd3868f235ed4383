"""Reads hospital diagnoses from a table, and matches them to visits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import truncate_for_message
from ingest.parsing.values import parse_value
from ingest.schema.catalogue import FIELDS
from ingest.schema.field import Field, FieldValue
from ingest.tables.table import Table
from ingest.tables.visits import Visit, find_first_column, read_visits

ISCHEMIC = "ischemic"
"""An ischemic stroke with unknown LVO status."""

STROKE_TYPE_COLUMNS = ("stroke_type", "tipo_ictus", "tipo_de_ictus")
LVO_COLUMNS = ("lvo", "ogv", "large_vessel_occlusion")

# Assumptions: a hospital's record starts within a day of the crew's assessment, and a record
# timed by the emergency call precedes the assessment by a few hours at most.
MAX_HOURS_AFTER_VISIT = 24
MAX_HOURS_BEFORE_VISIT = 3

NO_ID = Message("no patient id")
NO_OUTCOME = Message("no hospital outcome for this patient")
OTHER_DATE = Message("the patient's hospital outcome is of another date")
SEVERAL_VISITS = Message("the hospital outcome fits more than one of the patient's visits")
OUTCOMES_DISAGREE = Message("the diagnoses disagree")
NO_DIAGNOSIS = Message("the hospital outcome has no diagnosis")

STROKE_TYPE = Field(
    "stroke_type",
    "category",
    "label",
    "stroke_type",
    levels={name: name for name in (ISCHEMIC, "hemorrhage", "other")},
    level_aliases=dict.fromkeys(("isquemico", "ictus_isquemico", "ischaemic"), ISCHEMIC)
    | dict.fromkeys(("hemorrhagic", "haemorrhagic", "ictus_hemorragico"), "hemorrhage")
    | {"otro": "other"}
    | {
        spelling: level
        for spelling, level in FIELDS["diagnosis"].level_aliases.items()
        if level in ("hemorrhage", "other")
    },
)


@dataclass(frozen=True)
class HospitalOutcome:
    """One `row` of a hospital's table. `diagnosis` is in `DIAGNOSES`, or `ISCHEMIC` or None.

    `patient_id` is the ID as the table spells it, for display.
    """

    visit: Visit
    diagnosis: str | None
    row: int
    patient_id: str = ""


@dataclass(frozen=True)
class OutcomeMatch:
    """One visit's `diagnosis`, or else the `reason` why it has none.

    `outcome_indices` index the `outcomes` passed to `match_outcomes`.
    """

    diagnosis: str | None = None
    reason: Message | None = None
    outcome_indices: tuple[int, ...] = ()


DIAGNOSES_CONTRADICT = Message("the diagnosis, stroke type and LVO columns contradict each other")


def read_outcomes(table: Table) -> list[HospitalOutcome]:
    """Return each row's outcome: ID, optional date, and `diagnosis` or stroke type and LVO."""
    if not any(name in table for name in ("diagnosis", *STROKE_TYPE_COLUMNS)):
        cause = Message("needs a column diagnosis, or stroke_type and lvo (TIPO_ICTUS and OGV)")
        raise InputError(cause, table.source)
    visits, patient_ids = read_visits(table), table.get_texts(table.find_id_column() or "id")
    rows = zip(visits, read_diagnoses(table), table.row_numbers.tolist(), patient_ids, strict=True)
    return [HospitalOutcome(*row) for row in rows]


def read_diagnoses(table: Table) -> list[str | None]:
    """Return each row's diagnosis, from the diagnosis, stroke type and LVO columns of `table`."""
    all_missing = [None] * len(table)
    type_column = find_first_column(table, STROKE_TYPE_COLUMNS)
    lvo_column = find_first_column(table, LVO_COLUMNS)
    diagnoses = (
        table.parse_column("diagnosis", partial(_parse_label, FIELDS["diagnosis"]))
        if "diagnosis" in table
        else all_missing
    )
    stroke_types = (
        table.parse_column(type_column, partial(_parse_label, STROKE_TYPE))
        if type_column
        else all_missing
    )
    lvo_flags = table.parse_flags(lvo_column) if lvo_column else all_missing
    diagnosis_sets = [
        _collect_diagnoses(*row) for row in zip(diagnoses, stroke_types, lvo_flags, strict=True)
    ]
    is_contradicted = np.array([len(diagnosis_set) > 1 for diagnosis_set in diagnosis_sets])
    table.reject_cells(is_contradicted, lvo_column or "diagnosis", DIAGNOSES_CONTRADICT)
    return [
        diagnosis_set.pop() if len(diagnosis_set) == 1 else None for diagnosis_set in diagnosis_sets
    ]


def get_distinct_diagnoses(diagnoses: Sequence[str | None]) -> set[str]:
    """Return the distinct `diagnoses` of one visit. More than one is a contradiction.

    `ISCHEMIC` is dropped if a more specific ischemic diagnosis is present.
    """
    distinct = {diagnosis for diagnosis in diagnoses if diagnosis}
    return distinct - {ISCHEMIC} if distinct & {"lvo", "ischemic_no_lvo"} else distinct


def match_outcomes(
    visits: Sequence[Visit], outcomes: Sequence[HospitalOutcome]
) -> list[OutcomeMatch]:
    """Assign each of `outcomes` to its patient's nearest visit, and return a match per visit.

    An outcome that fits two `visits` equally is assigned to neither.
    """
    visit_indices_by_patient: dict[str, list[int]] = defaultdict(list)
    for visit_index, visit in enumerate(visits):
        if visit.patient_key:
            visit_indices_by_patient[visit.patient_key].append(visit_index)
    matched: dict[int, list[int]] = defaultdict(list)
    ambiguous_indices: set[int] = set()
    for outcome_index, outcome in enumerate(outcomes):
        candidates = visit_indices_by_patient.get(outcome.visit.patient_key, [])
        nearest = _find_nearest_visits(
            {visit_index: visits[visit_index] for visit_index in candidates}, outcome.visit
        )
        if len(nearest) == 1:
            matched[nearest[0]].append(outcome_index)
        else:
            ambiguous_indices.update(nearest)
    patients_with_outcome = {outcome.visit.patient_key for outcome in outcomes}
    return [
        _combine_outcomes(matched[visit_index], outcomes)
        if visit_index in matched
        else OutcomeMatch(
            reason=_get_unmatched_reason(
                visit, visit_index in ambiguous_indices, visit.patient_key in patients_with_outcome
            )
        )
        for visit_index, visit in enumerate(visits)
    ]


def _parse_label(field: Field, text: str) -> FieldValue | None:
    """Parse a diagnosis or stroke type. The error lists accepted words, in each language."""
    try:
        return parse_value(field, text)
    except InputError as error:
        value = truncate_for_message(text)
        if field is STROKE_TYPE:
            cause = Message(
                "'{value}' is not a known stroke type. Write one of: Ischemic; Hemorrhage; Other",
                value=value,
            )
        else:
            cause = Message(
                "'{value}' is not a known diagnosis. Write one of: Large-vessel occlusion; "
                "Ischemic, no large occlusion; Hemorrhage; TIA or mimic",
                value=value,
            )
        raise InputError(cause) from error


def _collect_diagnoses(
    diagnosis: str | None, stroke_type: str | None, lvo_flag: float | None
) -> set[str]:
    diagnoses = get_distinct_diagnoses([diagnosis, stroke_type, "lvo" if lvo_flag == 1 else None])
    if lvo_flag == 0 and diagnoses & {ISCHEMIC, "lvo"}:
        return diagnoses - {ISCHEMIC} | {"ischemic_no_lvo"}
    return diagnoses


def _find_nearest_visits(visits: dict[int, Visit], outcome_visit: Visit) -> list[int]:
    """Return the indices of the `visits` nearest to `outcome_visit`, and of all undated ones."""
    hours = {index: visit.compute_hours_until(outcome_visit) for index, visit in visits.items()}
    undated = [index for index, gap in hours.items() if gap is None]
    gaps = {
        index: abs(gap)
        for index, gap in hours.items()
        if gap is not None and -MAX_HOURS_BEFORE_VISIT <= gap <= MAX_HOURS_AFTER_VISIT
    }
    min_gap = min(gaps.values(), default=0)
    return undated + [index for index, gap in gaps.items() if gap == min_gap]


def _combine_outcomes(indices: list[int], outcomes: Sequence[HospitalOutcome]) -> OutcomeMatch:
    diagnoses = get_distinct_diagnoses([outcomes[index].diagnosis for index in indices])
    if len(diagnoses) == 1:
        return OutcomeMatch(diagnosis=diagnoses.pop(), outcome_indices=tuple(indices))
    reason = OUTCOMES_DISAGREE if diagnoses else NO_DIAGNOSIS
    return OutcomeMatch(reason=reason, outcome_indices=tuple(indices))


def _get_unmatched_reason(visit: Visit, is_ambiguous: bool, has_outcome: bool) -> Message:
    if not visit.patient_key:
        return NO_ID
    return SEVERAL_VISITS if is_ambiguous else OTHER_DATE if has_outcome else NO_OUTCOME
