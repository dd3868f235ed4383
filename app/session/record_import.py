"""Decides which patient record is offered to the live case, and what it changes. No Qt, no I/O."""

from dataclasses import dataclass
from datetime import datetime

from app.session.imported_recording import ImportedPatientRecord
from app.session.monitor_import.offers import STALE_AFTER_SECONDS
from app.session.monitor_import.state_machine import MAX_CANDIDATES, CaseSession
from ingest.cases.events import Answered
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.text import fold_case_and_accents
from ingest.schema.catalogue import GLUCOSE_FIELDS
from ingest.schema.consistency import find_form_conflicts
from ingest.schema.field import FieldValue, Form


@dataclass(frozen=True)
class RecordOffer:
    """A patient record that is applied only after a tap.

    Attributes:
        imported: The record as it was read.
        additions: Its values for fields that are empty.
        conflicts: Its values that contradict what was entered.
        entered: The entered values that they contradict.
        warnings: Every reason why it may not be this patient's.
    """

    imported: ImportedPatientRecord
    additions: dict[str, FieldValue]
    conflicts: dict[str, FieldValue]
    entered: dict[str, FieldValue]
    warnings: tuple[Message, ...]


class PatientRecordImporter:
    """Turns the records that were read, and the physician's taps, into `offer` and case events."""

    def __init__(self, session: CaseSession) -> None:
        self.offer: RecordOffer | None = None
        self._session = session
        self._candidates: list[ImportedPatientRecord] = []  # Newest file first.
        self._manual_import: ImportedPatientRecord | None = None
        self._declined: list[ImportedPatientRecord] = []
        self._used: list[tuple[str, ImportedPatientRecord]] = []  # With the ID of the case.
        self._switched_at: datetime = (
            session.case.started_at if session.case.events else session.clock()
        )

    def receive_watched(self, records: list[ImportedPatientRecord]) -> None:
        """Process the new or modified records of the watched directory."""
        by_path = {each.path: each for each in (*self._candidates, *records)}
        by_age = sorted(by_path.values(), key=lambda each: each.modified_at, reverse=True)
        self._candidates = by_age[:MAX_CANDIDATES]
        self.update_offer()

    def receive_manual_import(self, imported: ImportedPatientRecord) -> None:
        """Offer a record that the user chose. Raises `InputError` in a fictional case."""
        if self._session.case.fictional:
            raise InputError(Message("A fictional case takes no real patient record."))
        offer = self._build_offer(imported)
        if not (offer.additions or offer.conflicts):
            raise InputError(Message("holds nothing that is not already entered"), imported.path)
        self._manual_import = imported
        self.update_offer()

    def accept_offer(self, shown: RecordOffer, *, replace_entered: bool = False) -> None:
        """Apply `shown` as one undoable entry, unless the offer has changed since.

        Entered values are kept unless `replace_entered`.
        """
        if shown != self.offer:
            return
        values: dict[str, FieldValue | None] = dict(shown.additions)
        if replace_entered:
            values |= dict.fromkeys(shown.entered) | shown.conflicts
        self._used = [*self._used[-MAX_CANDIDATES:], (self._session.case.id, shown.imported)]
        self.decline_offer()
        if values:
            self._session.add_event(Answered(values, at=self._session.clock()))
        self.update_offer()

    def decline_offer(self) -> None:
        """Dismiss the offer for the live case."""
        if self.offer:
            self._declined.append(self.offer.imported)
        self._manual_import = None
        self.update_offer()

    def reset_for_new_case(self) -> None:
        """Discard the decisions of the previous live case. A record that it used stays used."""
        self._manual_import, self._switched_at = None, self._session.clock()
        self._declined.clear()
        self.update_offer()

    def clear_candidates(self) -> None:
        """Discard the records of the previously watched directory."""
        self._candidates.clear()
        self.update_offer()

    def update_offer(self) -> None:
        """Recompute `offer`: a manual import, or else the newest record that changes something.

        A record that is not the newest is offered only if it has no warnings, and no newer one
        has its patient ID.
        """
        self.offer = None
        if self._session.case.fictional:
            return
        candidates = [self._manual_import] if self._manual_import else self._candidates
        decided = [each.record for each in self._declined]
        for rank, imported in enumerate(candidates):
            is_decided = imported.record in decided or any(imported == u for _, u in self._used)
            if is_decided and not self._manual_import:
                continue
            if any(_is_same_patient(newer, imported) for newer in candidates[:rank]):
                continue
            offer = self._build_offer(imported)
            if (offer.additions or offer.conflicts) and not (rank and offer.warnings):
                self.offer = offer
                return

    def _build_offer(self, imported: ImportedPatientRecord) -> RecordOffer:
        form, values = self._session.state.form, imported.record.values
        changes = {name: v for name, v in values.items() if not _is_equal(form.get(name), v)}
        groups = [
            *((name,) for name in changes),
            GLUCOSE_FIELDS,
            *(conflict.fields for conflict in find_form_conflicts({**form, **changes})),
        ]
        conflicts: dict[str, FieldValue] = {}
        entered: dict[str, FieldValue] = {}
        for group in groups:
            new = {name: changes[name] for name in group if name in changes}
            old = {name: form[name] for name in group if name in form}
            if new and old:
                conflicts |= new
                entered |= {n: v for n, v in old.items() if n in changes or n not in values}
        additions = {name: value for name, value in changes.items() if name not in conflicts}
        warnings = self._list_warnings(imported, conflicts)
        return RecordOffer(imported, additions, conflicts, entered, warnings)

    def _list_warnings(
        self, imported: ImportedPatientRecord, conflicts: Form
    ) -> tuple[Message, ...]:
        session, warnings = self._session, []
        written_at = imported.modified_at.timestamp()
        if "id" in conflicts:
            warnings.append(Message("The record has another patient ID."))
        if any(
            case_id != session.case.id and _is_same_patient(used, imported)
            for case_id, used in self._used
        ):
            warnings.append(Message("This record was used in another case."))
        elif session.clock().timestamp() - written_at > STALE_AFTER_SECONDS:
            warnings.append(Message("Old record: it may be an earlier patient's."))
        elif written_at < self._switched_at.timestamp():
            warnings.append(Message("The record arrived before this case was opened."))
        return tuple(warnings)


def _is_equal(entered: FieldValue | None, value: FieldValue) -> bool:
    if isinstance(entered, str) and isinstance(value, str):
        return fold_case_and_accents(entered) == fold_case_and_accents(value)
    return entered == value


def _is_same_patient(first: ImportedPatientRecord, second: ImportedPatientRecord) -> bool:
    patient_id = first.record.values.get("id")
    return first.record == second.record or (
        patient_id is not None and patient_id == second.record.values.get("id")
    )
