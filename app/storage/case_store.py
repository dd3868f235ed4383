"""The encrypted store of cases. A disk, key or file error never interrupts a triage."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from app.storage.case_summary import CaseSummary, build_search_text, summarize_case
from app.storage.database import CaseDatabase, SearchQuery, matches_search
from app.storage.database_files import CORRUPTION_ERRORS, DATABASE_ERRORS, IO_ERRORS, DatabaseFiles
from app.storage.key_store import KeyStore, create_system_key_store
from ingest.cases.case import Case
from ingest.cases.events import CaseEvent, OutcomeRecorded
from ingest.cases.redaction import redact_removed_recordings
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.core.times import compute_minutes_between, get_current_time

RESUME_TIMEOUT = timedelta(hours=12)
_NOT_SAVED = Message(
    "Not saved: the disk is full or cannot be written. Carry on, and keep Ictus open: "
    "everything is saved as soon as the disk is back."
)


class CaseStore:
    """Saves each event of a tracked case when it is added.

    A failed write stays in memory until `flush_unsaved` succeeds, and is reported by `problem`.
    Only `load_case`, `delete_cases` and `record_export` raise.

    Args:
        directory: The directory of the database files. It is created on the first write.
        key_store: The source of the encryption keys; by default the platform's.
    """

    def __init__(self, directory: Path, key_store: KeyStore | None = None) -> None:
        self._databases = DatabaseFiles(directory, key_store or create_system_key_store())
        self._unsaved_cases: dict[str, Case] = {}
        self._unsaved_live_id: str | None = None
        self._loaded_cases: WeakValueDictionary[str, Case] = WeakValueDictionary()

    @property
    def problem(self) -> Message | None:
        """The banner text if a case is unsaved or a database file is unusable, else None."""
        return _NOT_SAVED if self._unsaved_cases else self._databases.problem

    @property
    def has_unsaved_cases(self) -> bool:
        """Whether any event exists only in memory."""
        return bool(self._unsaved_cases)

    def set_live_case(self, case: Case) -> None:
        """Save the events of `case` from now on, and resume it after a restart."""
        self._track_case(case)
        self._unsaved_live_id = case.id
        self._save_case(case)

    def resume_live_case(self) -> Case:
        """Return the last live case, or an empty one if it was idle for over `RESUME_TIMEOUT`."""
        live_ids = self._databases.query_each(CaseDatabase.read_live_case_id)
        live_id = next(filter(None, live_ids), None)
        case = self._find_case(live_id) if live_id else None
        if case is None or _is_expired(case):
            case = self._track_case(Case())
            self._unsaved_live_id = case.id
        return case

    def load_case(self, case_id: str) -> Case:
        """Return the case `case_id`. All callers share one object, whose new events are saved.

        Raises:
            InputError: The case is corrupt or not in the store.
        """
        if case := self._find_case(case_id):
            return case
        raise InputError(Message("This case is damaged, or is no longer in the store."))

    def iter_cases(self, case_ids: Iterable[str]) -> Iterator[Case]:
        """Load the cases in `case_ids` lazily, skipping those that cannot be read."""
        return filter(None, map(self._find_case, case_ids))

    def import_cases(self, cases: Iterable[Case]) -> int:
        """Store `cases`, and return the number that were new or had new events.

        A stored case is only extended, never replaced.
        """
        imported_count = 0
        for case in cases:
            stored = self._find_case(case.id) or self._track_case(_copy_without_events(case))
            stored_event_count = len(stored.events)
            if _is_continuation(case, stored):
                self._add_unsaved_events(stored, case.events[stored_event_count:])
                imported_count += 1
        self.flush_unsaved()
        return imported_count

    def add_outcomes(self, outcomes: Mapping[str, OutcomeRecorded]) -> int:
        """Add `outcomes`, keyed by case ID, to the cases without a diagnosis; return the count.

        A case is loaded only if that is needed to keep its copies, in memory or on disk, equal.
        """
        remaining, added_count = dict(outcomes), 0
        databases = list(self._databases)
        if len(databases) == 1 and not self._databases.problem:
            unloaded = {key: outcomes[key] for key in outcomes if key not in self._loaded_cases}
            # After a failure, the loop below keeps the events in memory and reports the problem.
            with suppress(*DATABASE_ERRORS):
                added_count = databases[0].add_outcomes(unloaded)
                remaining = {key: outcomes[key] for key in outcomes if key not in unloaded}
        for case in self.iter_cases(remaining):
            if case.get_state().diagnosis is None:
                self._add_unsaved_events(case, [remaining[case.id]])
                added_count += 1
        self.flush_unsaved()
        return added_count

    def _add_unsaved_events(self, case: Case, events: Iterable[CaseEvent]) -> None:
        case.on_event = None
        for event in events:
            case.add_event(event)
        self._unsaved_cases[case.id] = self._track_case(case)

    def list_summaries(
        self, query: SearchQuery = (), limit: int | None = None
    ) -> list[CaseSummary]:
        """Return up to `limit` cases that match `query`, newest first, including unsaved ones."""
        stored = self._databases.query_each(lambda database: database.list_summaries(query, limit))
        by_id = {summary.id: summary for summaries in reversed(stored) for summary in summaries}
        for case in self._unsaved_cases.values():
            summary = summarize_case(case, state := case.get_state())
            if matches_search(query, build_search_text(summary, state)):
                by_id[case.id] = summary
        return sorted(by_id.values(), key=lambda summary: -summary.started_at.timestamp())[:limit]

    def iter_summaries(self) -> Iterator[CaseSummary]:
        """Yield the summary of each case once, unordered. Writes may occur during iteration."""
        unsaved = [summarize_case(case, case.get_state()) for case in self._unsaved_cases.values()]
        yield from unsaved
        seen_ids = {summary.id for summary in unsaved}
        for database in self._databases:
            try:
                for batch in database.iter_summary_batches():
                    yield from (summary for summary in batch if summary.id not in seen_ids)
                    seen_ids.update(summary.id for summary in batch)
            except CORRUPTION_ERRORS:
                self._databases.mark_corrupt(database)

    def upgrade_summary(self, case_id: str) -> CaseSummary | None:
        """Recompute the summary of `case_id` from its events, store it if possible, and return it.

        Returns None if the case cannot be read. The events are not changed.
        """
        if (case := self._find_case(case_id)) is None:
            return None
        summary = summarize_case(case, case.get_state())
        for database in self._databases.list_usable_databases():
            # After a failed write, the next audit recomputes the summary.
            with suppress(*DATABASE_ERRORS):
                database.replace_summary(summary)
        return summary

    def find_case_with_recording(
        self, recording_key: str, excluded_case: Case
    ) -> CaseSummary | None:
        """Return the latest case, other than `excluded_case`, with `recording_key` attached."""
        stored = self._databases.query_each(
            lambda database: database.find_cases_with_recording(recording_key)
        )
        matches = [summary for summaries in stored for summary in summaries]
        for case in self._unsaved_cases.values():
            state = case.get_state()
            if state.attachment and state.attachment.key == recording_key:
                matches.append(summarize_case(case, state))
        others = (summary for summary in matches if summary.id != excluded_case.id)
        return max(others, key=lambda summary: summary.started_at.timestamp(), default=None)

    def delete_cases(self, case_ids: Sequence[str]) -> None:
        """Permanently erase the cases in `case_ids`.

        Raises:
            InputError: A database file is corrupt or cannot be written.
        """
        try:
            for database in self._databases:
                database.delete_cases(case_ids)
        except DATABASE_ERRORS as error:
            cause = Message("Could not delete: the store is damaged or cannot be written.")
            raise InputError(cause) from error
        for case_id in case_ids:
            self._unsaved_cases.pop(case_id, None)
            if case := self._loaded_cases.pop(case_id, None):
                case.on_event = None

    def list_exported_ids(self, *, is_complete: bool) -> set[str]:
        """Return the cases that are unchanged since a complete or a de-identified export."""
        exported_ids: set[str] = set()
        pending_ids = set(self._unsaved_cases)
        for stored_ids, unchanged_ids in self._databases.query_each(
            lambda database: (
                database.list_case_ids(),
                database.exports.list_exported_ids(is_complete=is_complete),
            )
        ):
            exported_ids.update(unchanged_ids)
            pending_ids |= set(stored_ids).difference(unchanged_ids)
        return exported_ids - pending_ids

    def record_export(
        self, event_counts: Mapping[str, int], now: datetime, *, is_complete: bool
    ) -> None:
        """Mark cases as exported at `now`. `event_counts` maps each ID to its exported length.

        Raises:
            InputError: A database file cannot be written.
        """
        try:
            for database in self._databases.list_usable_databases():
                database.record_export(event_counts, now.timestamp(), is_complete=is_complete)
        except DATABASE_ERRORS as error:
            cause = Message("The file was saved, but its cases could not be marked as exported.")
            raise InputError(cause) from error

    def delete_expired_cases(self, retention_days: int, now: datetime) -> int:
        """Erase cases that are unchanged `retention_days` after a complete export; count them.

        The live case and unsaved cases are kept. A failed deletion is left to the next call.
        """
        kept_ids = {self._unsaved_live_id, *self._unsaved_cases}
        deleted_ids: set[str] = set()
        for database in self._databases.list_usable_databases():
            with suppress(*DATABASE_ERRORS):
                deleted_ids |= database.delete_expired_cases(
                    retention_days, now.timestamp(), kept_ids
                )
        # A page that still holds a deleted case can add an event, which saves the whole case again.
        for case_id in deleted_ids:
            self._loaded_cases.pop(case_id, None)
        return len(deleted_ids)

    def list_database_keys(self) -> list[tuple[Path, str]]:
        """Return the path and the encryption key of each open database file."""
        return [(database.path, database.key) for database in self._databases]

    def flush_unsaved(self) -> None:
        """Write the unsaved cases and the live case's ID. On failure, keep them in memory."""
        for _ in range(2):  # If the database is corrupt, the second attempt writes to a new file.
            if not (self._unsaved_cases or self._unsaved_live_id):
                return
            try:
                database = self._databases.get_writable_database()
            except DATABASE_ERRORS:
                return
            try:
                database.write_cases(list(self._unsaved_cases.values()), self._unsaved_live_id)
            except IO_ERRORS:
                return
            except CORRUPTION_ERRORS:
                self._databases.mark_corrupt(database)
            else:
                self._unsaved_cases, self._unsaved_live_id = {}, None

    def close(self) -> None:
        """Retry any unsaved write, stop tracking cases and close the database files."""
        if self._unsaved_cases:
            self.flush_unsaved()
        for case in self._loaded_cases.values():
            case.on_event = None
        self._databases.close()

    def _track_case(self, case: Case) -> Case:
        case.on_event = self._save_case
        self._loaded_cases[case.id] = case
        return case

    def _save_case(self, case: Case) -> None:
        if case.events:
            self._unsaved_cases[case.id] = case
        self.flush_unsaved()

    def _find_case(self, case_id: str) -> Case | None:
        if case := self._loaded_cases.get(case_id):
            return case
        copies = filter(
            None, self._databases.query_each(partial(CaseDatabase.read_case, case_id=case_id))
        )
        longest = max(copies, key=lambda copy: len(copy.events), default=None)
        return self._track_case(longest) if longest else None


def _is_continuation(imported: Case, stored: Case) -> bool:
    """Return whether `imported` is `stored` with later events, apart from export redactions."""
    stored_count = len(stored.events)
    if len(imported.events) <= stored_count:
        return False
    if imported.events[:stored_count] == stored.events:
        return True
    extended = Case([*stored.events, *imported.events[stored_count:]])
    return redact_removed_recordings(extended).events == redact_removed_recordings(imported).events


def _copy_without_events(case: Case) -> Case:
    return Case(id=case.id, fictional=case.fictional, deidentified=case.deidentified)


def _is_expired(case: Case) -> bool:
    idle_minutes = compute_minutes_between(case.last_used_at or case.started_at, get_current_time())
    return timedelta(minutes=idle_minutes) > RESUME_TIMEOUT
