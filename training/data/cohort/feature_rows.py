"""A visit's findings and features as a row of the training table, computed as on the tablet."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import batched
from typing import Final, NamedTuple

from ingest.cases.deidentify import TOP_CODED_AGE
from ingest.core.times import compute_minutes_between
from ingest.episode import Episode
from ingest.features import Observation, observe
from ingest.parsing.notes.flags import extract_drug_flags
from ingest.parsing.values import is_likely_other_glucose_unit
from ingest.recording import Recording
from ingest.schema.catalogue import FIELDS, GLUCOSE_FIELDS, NON_PREDICTOR_FIELDS
from ingest.schema.consistency import FieldConflict, list_conflicts_by_form
from ingest.schema.field import FieldValue, Form
from training.data.cohort.records import CohortLog, CohortLogEntry, VisitRecord

type CohortRow = dict[str, FieldValue]

_BATCH_SIZE: Final = 1_000
_NON_IDENTIFYING_FIELDS: Final = frozenset(
    name for name, field in FIELDS.items() if field.kind not in ("text", "time")
).difference(NON_PREDICTOR_FIELDS)


class _ComputedRow(NamedTuple):
    recording: Recording | None
    row: CohortRow
    log_entries: list[CohortLogEntry]


class FeatureRowBuilder:
    """Builds the rows of visit records, reusing those computed while exports were being read."""

    def __init__(self) -> None:
        self._precomputed: dict[VisitRecord, _ComputedRow] = {}

    def precompute_rows(self, recordings: Mapping[VisitRecord, Recording]) -> None:
        """Compute each record's row in case its recording turns out to be the one in `recordings`.

        The records' visits, forms, features and vitals must not change afterwards.
        """
        records = [replace(record, recording=recording) for record, recording in recordings.items()]
        self._precomputed.update(zip(recordings, _iter_computed_rows(records), strict=True))

    def iter_rows(self, records: Sequence[VisitRecord], log: CohortLog) -> Iterator[CohortRow]:
        """Yield the prehospital findings and features of each of `records`, which may be none.

        Emptied cells are entered in `log`.
        """
        self._precomputed = {
            record: computed
            for record, computed in self._precomputed.items()
            if computed.recording is record.recording
        }
        remaining = _iter_computed_rows([item for item in records if item not in self._precomputed])
        for record in records:
            computed = self._precomputed.pop(record, None) or next(remaining)
            log.entries += computed.log_entries
            yield computed.row


def _iter_computed_rows(records: Sequence[VisitRecord]) -> Iterator[_ComputedRow]:
    for batch in batched(records, _BATCH_SIZE, strict=False):
        forms = list(map(_build_timed_form, batch))
        # Merging valid records can produce contradictory fields.
        conflicts_by_form = list_conflicts_by_form(forms)
        for record, form, conflicts in zip(batch, forms, conflicts_by_form, strict=True):
            log = CohortLog()
            _remove_conflicting_fields(form, conflicts, record, log)
            yield _ComputedRow(record.recording, _build_feature_row(form, record, log), log.entries)


def _build_feature_row(form: Form, record: VisitRecord, log: CohortLog) -> CohortRow:
    observation = _observe_record(form, record)
    row: CohortRow = {
        name: value for name, value in observation.form.items() if name in _NON_IDENTIFYING_FIELDS
    }
    row |= {signal: value for signal, (_, value) in observation.latest.items()}
    features = {name: value for name, value in observation.features.items() if value is not None}
    if not (row or record.table_features or any(features.values())):
        return {}
    if record.table_features:
        # If the table supplies a signal's features, do not add others derived from one typed value.
        prefixes = tuple({name.rpartition("_")[0] + "_" for name in record.table_features})
        features = {
            name: value for name, value in features.items() if not name.startswith(prefixes)
        }
    row |= features | record.table_features
    if "notes" in form:
        row |= extract_drug_flags(str(form["notes"]))
    last_known_well, assessed_at = form.get("last_known_well"), form.get("assessed_at")
    if isinstance(last_known_well, datetime) and isinstance(assessed_at, datetime):
        row["minutes_since_well"] = max(
            round(compute_minutes_between(last_known_well, assessed_at)), 0
        )
    return _sanitize_row(row, record, log)


def _observe_record(form: Form, record: VisitRecord) -> Observation:
    """Return what the model would read, which excludes pressures after an antihypertensive."""
    episode = None
    if record.earlier_vitals and isinstance(assessed_at := form.get("assessed_at"), datetime):
        episode = Episode.from_form(form, assessed_at)
        episode = replace(episode, earlier_vitals=record.earlier_vitals)
    return observe(form, record.recording, episode=episode).for_examination(1)


def _build_timed_form(record: VisitRecord) -> dict[str, FieldValue]:
    """Return a copy of the form, in which `assessed_at` defaults to the visit's exact time."""
    form = dict(record.form)
    if time := record.visit.exact_time:
        form.setdefault("assessed_at", time)
    return form


def _remove_conflicting_fields(
    form: dict[str, FieldValue],
    conflicts: Sequence[FieldConflict],
    record: VisitRecord,
    log: CohortLog,
) -> None:
    for conflict in conflicts:
        if conflict.is_convention:
            continue
        for name in filter(form.__contains__, conflict.fields):
            del form[name]
            log.record_emptied_cell(record.source, name, conflict.cause)


def _sanitize_row(row: CohortRow, record: VisitRecord, log: CohortLog) -> CohortRow:
    """Cap the age, and fix values that the table reader would misread or reject."""
    numbers = {
        name: value
        for name in ("age", *GLUCOSE_FIELDS, "sbp", "dbp")
        if isinstance(value := row.get(name), int | float)
    }
    if numbers.get("age", 0) >= TOP_CODED_AGE:
        row["age"] = TOP_CODED_AGE
        row.pop("madrid_direct", None)  # It deducts a point for each year over 85.
    for name in GLUCOSE_FIELDS:
        if name in numbers and is_likely_other_glucose_unit(FIELDS[name].unit, numbers[name]):
            row[name] = f"{numbers[name]:g} {FIELDS[name].unit}"
    if "sbp" in numbers and numbers.get("dbp", 0) >= numbers["sbp"]:
        del row["dbp"]
        log.record_emptied_cell(
            record.source, "dbp", "the latest diastolic is not below the latest systolic"
        )
    return row
