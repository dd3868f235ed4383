"""One SQLCipher file of cases. Errors propagate to `CaseStore`, which handles them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import sqlcipher3

from app.storage.case_summary import (
    CaseSummary,
    build_search_text,
    contains_token,
    delimit_code,
    summarize_case,
)
from app.storage.export_ledger import ExportLedger
from app.storage.wal_flusher import WalFlusher
from ingest.cases.case import Case
from ingest.cases.events import OutcomeRecorded
from ingest.cases.migration import decode_events

SCHEMA_VERSION = 2
"""Version 2 has the tables of version 1. Its events are migrated as they are read."""


class SearchTerm(NamedTuple):
    """Text to find in a case's search text: anywhere, or only as a whole number or word."""

    text: str
    is_whole_token: bool = False

    def matches(self, case_text: str) -> bool:
        """Return whether the term occurs in `case_text`."""
        return (
            contains_token(case_text, self.text) if self.is_whole_token else self.text in case_text
        )


type SearchQuery = Sequence[Sequence[SearchTerm]]
"""Groups of terms. A case matches when it has one term of every group."""


def matches_search(query: SearchQuery, case_text: str) -> bool:
    """Return whether the search text `case_text` matches `query`."""
    return all(any(term.matches(case_text) for term in group) for group in query)


# `instr` comes first, so that SQLite calls into Python only for the few candidate rows.
_TERM_CONDITION = "(instr(words, ?) AND (NOT ? OR contains_token(words, ?)))"
_SCHEMA = f"""
BEGIN;
CREATE TABLE cases (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, started REAL NOT NULL,
    recording TEXT, summary BLOB NOT NULL, words TEXT NOT NULL
);
CREATE INDEX cases_by_start ON cases (started);
CREATE INDEX cases_by_recording ON cases (recording) WHERE recording IS NOT NULL;
CREATE TABLE events (
    case_number INTEGER NOT NULL, position INTEGER NOT NULL, body BLOB NOT NULL,
    PRIMARY KEY (case_number, position)
);
CREATE TABLE live (one INTEGER PRIMARY KEY CHECK (one = 1), id TEXT NOT NULL);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
_BATCH_SIZE = 200
_decode_summary = msgspec.json.Decoder(CaseSummary).decode


class NewerStoreError(Exception):
    """The file was written by a later version of Ictus."""


class CaseDatabase:
    """A connection to the database at `path`, which is created if it does not exist.

    Args:
        path: The database file.
        key: The raw encryption key, as 64 hexadecimal digits.
        exclusive: Lock the file instead of creating SQLite's shared-memory file, for which a full
            disk has no space.

    Raises:
        NewerStoreError: The file's version is above `SCHEMA_VERSION`.
    """

    def __init__(self, path: Path, key: str, *, exclusive: bool = False) -> None:
        self.path, self.key = path, key
        self.exports = ExportLedger(self._execute)
        self._flusher = WalFlusher(path.with_name(f"{path.name}-wal"))
        self._connection = sqlcipher3.connect(str(path), isolation_level=None, timeout=0.2)
        try:
            self._initialize(key, exclusive)
        except BaseException:
            self.close()
            raise

    def _initialize(self, key: str, exclusive: bool) -> None:
        # A raw key is already random, so SQLCipher skips its slow key derivation.
        self._execute(f"PRAGMA key = \"x'{key}'\"")
        self._execute("PRAGMA cipher_log_level = NONE")
        if exclusive:
            self._execute("PRAGMA locking_mode = EXCLUSIVE")
        [(version,)] = self._execute("PRAGMA user_version")
        if version > SCHEMA_VERSION:
            raise NewerStoreError
        self._execute("PRAGMA secure_delete = ON")
        if not version:
            self._execute("PRAGMA journal_mode = WAL")
            self._connection.executescript(_SCHEMA)
        self._execute("PRAGMA synchronous = NORMAL")
        self._is_outdated = 0 < version < SCHEMA_VERSION
        self._connection.create_function("contains_token", 2, contains_token)

    def close(self) -> None:
        """Wait for the pending flush, and close the connection."""
        self._flusher.close()
        self._connection.close()

    def write_cases(self, cases: Sequence[Case], live_case_id: str | None = None) -> None:
        """Append the new events of `cases` and store `live_case_id`, in one transaction."""
        if live_case_id:
            # Otherwise SQLCipher's page cache keeps earlier patients' pages, up to 8 MB.
            self._execute("PRAGMA shrink_memory")
        with self._begin_event_transaction():
            for case in cases:
                self._append_events(case)
            if live_case_id:
                self._execute("INSERT OR REPLACE INTO live VALUES (1, ?)", live_case_id)

    def _append_events(self, case: Case) -> None:
        case_number = self._write_case_row(case)
        [(last_position,)] = self._execute(
            "SELECT max(position) FROM events WHERE case_number = ?", case_number
        )
        first_position = 0 if last_position is None else last_position + 1
        bodies = enumerate(map(msgspec.json.encode, case.events[first_position:]), first_position)
        self._connection.executemany(
            "INSERT INTO events VALUES (?, ?, ?)", ((case_number, *body) for body in bodies)
        )

    def _write_case_row(self, case: Case) -> int:
        state = case.get_state()
        summary = summarize_case(case, state)
        recording_key = state.attachment.key if state.attachment else None
        values = recording_key, msgspec.json.encode(summary), build_search_text(summary, state)
        rows = self._execute(
            "UPDATE cases SET recording = ?, summary = ?, words = ? WHERE id = ? RETURNING number",
            *values, case.id,
        ) or self._execute(
            "INSERT INTO cases (recording, summary, words, id, started)"
            " VALUES (?, ?, ?, ?, ?) RETURNING number",
            *values, case.id, case.started_at.timestamp(),
        )  # fmt: skip
        return int(rows[0][0])

    def add_outcomes(self, outcomes: Mapping[str, OutcomeRecorded]) -> int:
        """Append `outcomes`, keyed by case ID, to the cases without a diagnosis; return the count.

        It is one transaction, and reads no event: an outcome changes only a summary's diagnosis.
        """
        with self._begin_event_transaction():
            return sum(self._add_outcome(*item) for item in outcomes.items())

    def _add_outcome(self, case_id: str, event: OutcomeRecorded) -> bool:
        case_number, summary = self._find_case_row(case_id) or (0, None)
        if summary is None or summary.diagnosis is not None or event.diagnosis is None:
            return False
        self._execute(
            "INSERT INTO events SELECT ?1, max(position) + 1, ?2 FROM events"
            " WHERE case_number = ?1",
            case_number, msgspec.json.encode(event),
        )  # fmt: skip
        summary = msgspec.structs.replace(summary, diagnosis=event.diagnosis)
        self._execute(
            "UPDATE cases SET summary = ?, words = words || ' ' || ? WHERE number = ?",
            msgspec.json.encode(summary), delimit_code(event.diagnosis), case_number,
        )  # fmt: skip
        return True

    def _find_case_row(self, case_id: str) -> tuple[int, CaseSummary] | None:
        rows = self._execute("SELECT number, summary FROM cases WHERE id = ?", case_id)
        return (rows[0][0], _decode_summary(rows[0][1])) if rows else None

    def replace_summary(self, summary: CaseSummary) -> None:
        """Overwrite the stored summary of the case `summary.id`, if this file contains it."""
        self._execute(
            "UPDATE cases SET summary = ? WHERE id = ?", msgspec.json.encode(summary), summary.id
        )

    def read_case(self, case_id: str) -> Case | None:
        """Return the case `case_id`, or None if this file does not contain it."""
        if (case_row := self._find_case_row(case_id)) is None:
            return None
        case_number, summary = case_row
        event_rows = self._execute(
            "SELECT body FROM events WHERE case_number = ? ORDER BY position", case_number
        )
        return Case(
            decode_events(body for (body,) in event_rows),
            id=case_id,
            fictional=summary.fictional,
            deidentified=summary.deidentified,
        )

    def list_case_ids(self) -> list[str]:
        """Return the IDs of the cases in this file."""
        return [case_id for (case_id,) in self._execute("SELECT id FROM cases")]

    def read_live_case_id(self) -> str | None:
        """Return the ID of the live case, or None if this file has never had one."""
        return next((case_id for (case_id,) in self._execute("SELECT id FROM live")), None)

    def list_summaries(self, query: SearchQuery, limit: int | None) -> list[CaseSummary]:
        """Return up to `limit` summaries that match `query`, newest first."""
        groups = (" OR ".join([_TERM_CONDITION] * len(group)) for group in query)
        condition = " AND ".join(["1", *(f"({group})" for group in groups)])
        rows = self._execute(
            f"SELECT summary FROM cases WHERE {condition}"
            " ORDER BY started DESC, number DESC LIMIT ?",
            *(value for group in query for term in group for value in (*term, term.text)),
            -1 if limit is None else limit,
        )
        return [_decode_summary(summary) for (summary,) in rows]

    def iter_summary_batches(self) -> Iterator[list[CaseSummary]]:
        """Yield all summaries in batches. No cursor stays open, so writes can interleave."""
        statement = "SELECT number, summary FROM cases WHERE number > ? ORDER BY number LIMIT ?"
        last_number = 0
        while rows := self._execute(statement, last_number, _BATCH_SIZE):
            last_number = rows[-1][0]
            yield [_decode_summary(summary) for _, summary in rows]

    def find_cases_with_recording(self, key: str) -> list[CaseSummary]:
        """Return the summaries of the cases whose attached recording has `key`."""
        rows = self._execute("SELECT summary FROM cases WHERE recording = ?", key)
        return [_decode_summary(summary) for (summary,) in rows]

    def delete_cases(self, case_ids: Sequence[str]) -> None:
        """Overwrite the pages of `case_ids`, and truncate the log, which holds older copies."""
        with self._begin_transaction():
            self._delete_rows(case_ids)
        self._execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def record_export(
        self, event_counts: Mapping[str, int], timestamp: float, *, is_complete: bool
    ) -> None:
        """Call `ExportLedger.record_export` in one transaction."""
        with self._begin_transaction():
            self.exports.record_export(event_counts, timestamp, is_complete=is_complete)

    def delete_expired_cases(
        self, retention_days: int, timestamp: float, kept_ids: Collection[str | None]
    ) -> set[str]:
        """Delete and return up to `_BATCH_SIZE` expired cases, but not the live one or `kept_ids`.

        It is one transaction, so another process cannot change a case after it was selected.
        """
        with self._begin_transaction():
            expired_ids = set(self.exports.find_expired_ids(retention_days, timestamp))
            case_ids = sorted(expired_ids - {self.read_live_case_id(), *kept_ids})[:_BATCH_SIZE]
            self._delete_rows(case_ids)
        if case_ids:
            self._execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return set(case_ids)

    def _delete_rows(self, case_ids: Sequence[str]) -> None:
        for case_id in case_ids:
            for (number,) in self._execute(
                "DELETE FROM cases WHERE id = ? RETURNING number", case_id
            ):
                self._execute("DELETE FROM events WHERE case_number = ?", number)
                self.exports.delete_records(number)

    def _execute(self, statement: str, *values: object) -> list[Any]:
        rows: list[Any] = self._connection.execute(statement, values).fetchall()
        return rows

    @contextmanager
    def _begin_transaction(self) -> Iterator[None]:
        self._execute("BEGIN IMMEDIATE")
        with self._connection:
            yield

    @contextmanager
    def _begin_event_transaction(self) -> Iterator[None]:
        """Begin a transaction that appends events. It updates the file's version, and flushes."""
        with self._begin_transaction():
            # Not on opening, so that a read-only store of an earlier version still opens.
            if self._is_outdated:
                self._execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
            yield
        self._is_outdated = False
        self._flusher.request_flush()
