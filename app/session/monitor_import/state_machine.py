"""Decides which monitor export joins the live case, and when a tap is required. No Qt, no I/O.

A recording grows without a tap only if it comes from the attached source and keeps every attached
reading. Anything else is an offer.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Protocol

from app.session.imported_recording import ImportedRecording
from app.session.monitor_import import matching, offers, patient_boundaries
from app.session.monitor_import.matching import RecordingComparison, RecordingRelation
from app.session.monitor_import.offers import RecordingOffer
from app.storage.case_store import CaseStore
from ingest.cases.case import Case
from ingest.cases.events import (
    CaseEvent,
    RecordingAttached,
    RecordingDetached,
    TwelveLeadAttached,
    TwelveLeadsDetached,
)
from ingest.cases.state import CaseState
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.times import compute_minutes_between
from ingest.recording import Recording, to_timedelta

MAX_CANDIDATES = 8
_CONTINUATIONS = (RecordingRelation.DUPLICATE, RecordingRelation.EXTENSION)


class CaseSession(Protocol):
    """The part of `app.session.workspace.Workspace` that monitor import uses."""

    case: Case
    state: CaseState
    store: CaseStore
    clock: Callable[[], datetime]

    @property
    def is_inactive(self) -> bool:
        """Whether the case was idle for so long that the patient may have changed."""

    def add_event(self, event: CaseEvent) -> None:
        """Append `event` to `case` and update `state`."""


class _DeclinedRecording(NamedTuple):
    key: str
    recording: Recording


class MonitorImportStateMachine:
    """Turns imported recordings and the physician's taps into case events and one `offer`.

    Args:
        session: The live case.
        request_waveforms: Called with the path of an export whose traces should be read and
            passed to `receive_waveforms`.
    """

    def __init__(self, session: CaseSession, request_waveforms: Callable[[Path], None]) -> None:
        self.offer: RecordingOffer | None = None
        self._session = session
        self._request_waveforms = request_waveforms
        self._candidates: dict[str, ImportedRecording] = {}  # By source, oldest file first.
        self._ecg_candidates: dict[str, ImportedRecording] = {}  # Resting 12-leads, likewise.
        self._case_ids_by_ecg_key: dict[str, str] = {}
        self._manual_import: ImportedRecording | None = None
        self._declined: list[_DeclinedRecording] = []
        self._declined_revision: Recording | None = None
        self._superseded: set[ImportedRecording] = set()
        self._replaced: ImportedRecording | None = None
        # Whether a tap confirmed the attachment since the case became live. None after a restart.
        self._is_confirmed: bool | None = None

    def receive_watched(self, recordings: Iterable[ImportedRecording]) -> None:
        """Process the new or modified exports of the watched directory."""
        for imported in recordings:
            if imported.is_resting_ecg:
                self._ecg_candidates[imported.source] = imported
                continue
            self._candidates[imported.source] = imported
            if self._manual_import and self._manual_import.source == imported.source:
                self._manual_import = imported
            self._extend_if_allowed(imported)
        self._candidates = _select_newest(self._candidates)
        self._ecg_candidates = _select_newest(self._ecg_candidates)
        self.update_offer()

    def receive_manual_import(self, imported: ImportedRecording) -> None:
        """Process an export that the user chose. It is offered even if it was declined before.

        Raises:
            InputError: The live case is fictional.
        """
        if self._session.case.fictional:
            raise InputError(Message("A fictional case takes no real monitor export."))
        if imported.source in self._candidates:
            self._candidates[imported.source] = imported
        if imported.is_resting_ecg:
            is_attached = self._is_ecg_attached(imported)
        else:
            is_attached = self._extend_if_allowed(imported)
        self._manual_import = None if is_attached else imported
        self.update_offer()

    def receive_waveforms(self, imported: ImportedRecording) -> None:
        """Add the traces of `imported`, unless its source no longer has the attached readings."""
        comparison = self._compare(imported)
        if comparison.is_same_source and comparison.relation in _CONTINUATIONS:
            session = self._session
            event = matching.build_waveform_event(
                session.state, comparison.recording, session.clock()
            )
            if event:
                session.add_event(event)

    def accept_offer(
        self,
        shown: RecordingOffer,
        *,
        as_just_measured: bool = False,
        from_patient_start: bool = False,
    ) -> None:
        """Attach the offer that was on the screen, unless it was withdrawn or replaced since.

        Args:
            shown: The offer that the physician saw.
            as_just_measured: Shift the last reading to now, for a monitor with a wrong clock.
            from_patient_start: Attach only the readings from `shown.patient_start` on.
        """
        current = self.offer
        if current is None or not offers.is_same_export(shown, current):
            return
        offer = current if current.warnings == shown.warnings else shown  # It may have grown.
        if offer.imported.is_resting_ecg:
            self._attach_ecg(offer, as_just_measured=as_just_measured)
            return
        comparison = self._compare(offer.imported)
        self._manual_import, self._is_confirmed = None, True
        is_continuation = comparison.is_same_source and comparison.relation in _CONTINUATIONS
        if is_continuation and not as_just_measured:
            self._extend(offer.imported, comparison)
        else:
            recording, shift = comparison.recording, offer.shift
            if as_just_measured:
                shift = matching.compute_age_seconds(recording, self._session.clock())
            if from_patient_start and shown.patient_start is not None:
                recording = patient_boundaries.slice_recording(recording, shown.patient_start)
            self._attach(offer.imported, comparison, recording, shift)
        self.update_offer()

    def decline_offer(self) -> None:
        """Dismiss the offer. Only a manual import offers that recording again."""
        if self.offer and self.offer.is_revision:
            self._declined_revision = self.offer.imported.recording
        elif self.offer:
            imported = self.offer.imported
            self._declined.append(_DeclinedRecording(imported.key, imported.recording))
        self._manual_import = None
        self.update_offer()

    def detach_recording(self) -> None:
        """Remove the attached recording from the case, and do not offer it again."""
        if attached := self._session.state.attachment:
            self._declined.append(_DeclinedRecording(attached.key, attached.original))
            self._session.add_event(RecordingDetached(at=self._session.clock()))
            self.update_offer()

    def detach_twelve_leads(self) -> None:
        """Remove the separately attached 12-leads from the case, and do not offer them again."""
        if attached := self._session.state.twelve_leads:
            self._declined += (_DeclinedRecording(each.key, each.original) for each in attached)
            self._session.add_event(TwelveLeadsDetached(at=self._session.clock()))
            self.update_offer()

    def reset_for_new_case(self) -> None:
        """Discard every decision that was made for the previous live case."""
        self._manual_import = self._declined_revision = self._replaced = None
        self._is_confirmed = False
        self._declined.clear()
        self._superseded.clear()
        self.update_offer()

    def clear_candidates(self) -> None:
        """Discard the exports of the previously watched directory."""
        self._candidates.clear()
        self._ecg_candidates.clear()
        self.update_offer()

    def update_offer(self) -> None:
        """Recompute `offer` for the current case state and time."""
        self.offer = None if self._session.case.fictional else self._select_offer()
        if self._session.case.fictional or self._manual_import:
            return
        if self.offer is None or (self.offer.warnings and not self.offer.is_revision):
            ecg_offer = self._select_ecg_offer()
            if ecg_offer and not (self.offer and ecg_offer.warnings):
                self.offer = ecg_offer

    def _select_ecg_offer(self) -> RecordingOffer | None:
        """Return the offer of the newest resting 12-lead, or of an older one without warnings."""
        case_id = self._session.case.id
        for rank, imported in enumerate(reversed(self._ecg_candidates.values())):
            if (
                self._is_ecg_attached(imported)
                or self._case_ids_by_ecg_key.get(imported.key, case_id) != case_id
                or any(_matches_declined(declined, imported) for declined in self._declined)
            ):
                continue
            offer = self._build_offer(imported)
            if rank == 0 or not offer.warnings:
                return offer
        return None

    def _is_ecg_attached(self, imported: ImportedRecording) -> bool:
        return any(each.key == imported.key for each in self._session.state.twelve_leads)

    def _attach_ecg(self, offer: RecordingOffer, *, as_just_measured: bool) -> None:
        session, now, imported = self._session, self._session.clock(), offer.imported
        age = matching.compute_age_seconds(imported.recording, now)
        self._manual_import = None
        self._case_ids_by_ecg_key[imported.key] = session.case.id
        shift = age if as_just_measured else offer.shift
        data = imported.recording.to_bytes()
        session.add_event(TwelveLeadAttached(imported.key, data, shift, at=now))
        self.update_offer()

    def _compare(self, imported: ImportedRecording) -> RecordingComparison:
        return matching.compare_with_attachment(self._session.state.attachment, imported)

    def _extend_if_allowed(self, imported: ImportedRecording) -> bool:
        """Extend the attachment if that needs no tap. Return whether it is now up to date."""
        comparison = self._compare(imported)
        if not (comparison.is_same_source and comparison.relation in _CONTINUATIONS):
            return False
        if offers.has_conflicting_patient_id(comparison.recording, self._session.state):
            return False
        is_extension = comparison.relation is RecordingRelation.EXTENSION
        if is_extension and self._may_be_new_patient(comparison):
            return False
        self._extend(imported, comparison)
        return True

    def _may_be_new_patient(self, comparison: RecordingComparison) -> bool:
        """Return whether the monitor may have moved to another patient since the last reading."""
        session, attached = self._session, self._session.state.attachment
        assert attached
        last_time = matching.get_last_time(attached.original)
        if matching.get_last_time(comparison.recording) <= last_time:
            return False
        if self._is_confirmed is None:
            self._is_confirmed = not patient_boundaries.has_later_case(session.store, session.case)
        if not self._is_confirmed or session.is_inactive:
            return True
        other_case = session.store.find_case_with_recording(attached.key, session.case)
        if (
            other_case
            and compute_minutes_between(session.case.started_at, other_case.started_at) > 0
        ):
            return True
        return patient_boundaries.has_long_gap(comparison.recording, since=last_time)

    def _extend(self, imported: ImportedRecording, comparison: RecordingComparison) -> None:
        session = self._session
        event = matching.build_growth_event(session.state, comparison.recording, session.clock())
        if event:
            session.add_event(event)
        self._request_waveforms(imported.path)

    def _attach(
        self,
        imported: ImportedRecording,
        comparison: RecordingComparison,
        recording: Recording,
        shift: float,
    ) -> None:
        session, now = self._session, self._session.clock()
        previous = session.state.attachment
        self._superseded = set(self._candidates.values())
        self._replaced = self._candidates.get(previous.source) if previous else None
        self._declined_revision = None
        self._declined = [each for each in self._declined if not _matches_declined(each, imported)]
        if previous and comparison.relation in _CONTINUATIONS:
            recording = matching.merge_waveforms(recording, fallback=previous.original)
        data = recording.to_bytes()
        session.add_event(
            RecordingAttached(comparison.key, data, shift, source=imported.source, at=now)
        )
        if previous and comparison.relation is not RecordingRelation.UNRELATED:
            for event in matching.build_strike_events(previous, recording, shift, now):
                session.add_event(event)
        self._request_waveforms(imported.path)

    def _select_offer(self) -> RecordingOffer | None:
        """Prefer a manual import, then the attached source, then the newest export.

        An export that is not the newest is offered only if it has no warnings.
        """
        if self._manual_import:
            return self._build_offer(self._manual_import)
        attached = self._session.state.attachment
        others = dict(self._candidates)
        attached_export = others.pop(attached.source, None) if attached else None
        if attached_export and self._is_offerable(attached_export):
            return self._build_offer(attached_export)
        for rank, imported in enumerate(reversed(others.values())):
            if imported is not self._replaced and self._is_offerable(imported):
                offer = self._build_offer(imported)
                if (rank == 0 or not offer.warnings) and not self._is_outdated(offer):
                    return offer
        return None

    def _is_offerable(self, imported: ImportedRecording) -> bool:
        relation = self._compare(imported).relation
        if relation is RecordingRelation.REVISION:
            return imported.recording != self._declined_revision
        if relation is RecordingRelation.DUPLICATE:
            return False
        return not any(_matches_declined(declined, imported) for declined in self._declined)

    def _is_outdated(self, offer: RecordingOffer) -> bool:
        """Return whether an unrelated export ends before the attached one and can be ignored.

        It can if it was passed over for the attached one, is stale, or is an older file that
        precedes the attached recording or is a snapshot of it.
        """
        attached = self._session.state.attachment
        if attached is None or offer.comparison.relation is not RecordingRelation.UNRELATED:
            return False
        last_time = matching.get_last_time(offer.recording) + to_timedelta(offer.shift)
        if last_time > matching.get_last_tablet_time(attached):
            return False
        if offer.imported in self._superseded:
            return True
        if offer.is_stale and offer.imported.key != attached.key:
            return True
        attached_export = self._candidates.get(attached.source)
        if attached_export is None or offer.imported.modified_at >= attached_export.modified_at:
            return False
        started_at = attached.original.started_at
        if started_at is not None and last_time < started_at + to_timedelta(attached.shift):
            return True
        return matching.contains_readings(attached.original, offer.recording)

    def _build_offer(self, imported: ImportedRecording) -> RecordingOffer:
        session = self._session
        history = patient_boundaries.load_case_history(session.store, session.case, imported.key)
        state = session.state
        if imported.is_resting_ecg:  # It neither continues nor replaces the attached recording.
            state = replace(state, attachment=None)
        return offers.build_offer(imported, state, history, session.clock())


def _select_newest(candidates: dict[str, ImportedRecording]) -> dict[str, ImportedRecording]:
    """Return the `MAX_CANDIDATES` newest of `candidates`, oldest first."""
    by_age = sorted(candidates.values(), key=lambda each: each.modified_at)
    return {each.source: each for each in by_age[-MAX_CANDIDATES:]}


def _matches_declined(declined: _DeclinedRecording, imported: ImportedRecording) -> bool:
    """Return whether `imported` is the `declined` recording or an extension of it."""
    return imported.key == declined.key and matching.contains_readings(
        imported.recording, declined.recording
    )
