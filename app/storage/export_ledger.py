"""The `exports` table of a case database: which cases were exported, and how long ago.

A row holds the event count at the export. Events are only appended, so a higher count means that
the case has changed. The table is created by the first export.
"""

from collections.abc import Callable, Mapping
from typing import Any, Final

_DAY_SECONDS: Final = 86_400
_SCHEMA: Final = """
CREATE TABLE IF NOT EXISTS exports (
    case_number INTEGER NOT NULL, is_complete INTEGER NOT NULL, event_count INTEGER NOT NULL,
    exported REAL NOT NULL, checked REAL NOT NULL, counted_seconds REAL NOT NULL,
    PRIMARY KEY (case_number, is_complete)
)"""
_SELECT_UNCHANGED: Final = """
SELECT id FROM cases JOIN exports ON case_number = number
WHERE is_complete = ?
AND event_count > (SELECT max(position) FROM events WHERE events.case_number = number)"""


class ExportLedger:
    """Runs its statements through `execute`. The caller provides the transaction."""

    def __init__(self, execute: Callable[..., list[Any]]) -> None:
        self._execute = execute

    def list_exported_ids(self, *, is_complete: bool) -> list[str]:
        """Return the cases that are unchanged since a complete or a de-identified export."""
        rows = self._execute(_SELECT_UNCHANGED, is_complete) if self._has_table() else []
        return [case_id for (case_id,) in rows]

    def record_export(
        self, event_counts: Mapping[str, int], timestamp: float, *, is_complete: bool
    ) -> None:
        """Record `event_counts`, keyed by case ID. An unchanged case keeps its first export."""
        self._execute(_SCHEMA)
        for case_id, event_count in event_counts.items():
            self._execute(
                "INSERT OR REPLACE INTO exports SELECT number, ?1, ?2, ?3, ?3, 0 FROM cases"
                " WHERE id = ?4 AND NOT EXISTS (SELECT 1 FROM exports"
                " WHERE case_number = number AND is_complete = ?1 AND event_count >= ?2)",
                is_complete, event_count, timestamp, case_id,
            )  # fmt: skip

    def find_expired_ids(self, retention_days: int, timestamp: float) -> list[str]:
        """Advance each case's age to `timestamp`, and return those past `retention_days`.

        One call adds at most a day to an age, and expiry takes one extra day. So a clock that
        jumps forward, by any amount, cannot expire a case early.
        """
        if not self._has_table():
            return []
        self._execute(
            "UPDATE exports SET checked = ?1,"
            " counted_seconds = counted_seconds + max(0, min(?1 - checked, ?2)) WHERE is_complete",
            timestamp, _DAY_SECONDS,
        )  # fmt: skip
        retention_seconds = retention_days * _DAY_SECONDS
        rows = self._execute(
            f"{_SELECT_UNCHANGED} AND counted_seconds >= ? AND exported <= ?",
            True, retention_seconds + _DAY_SECONDS, timestamp - retention_seconds,
        )  # fmt: skip
        return [case_id for (case_id,) in rows]

    def delete_records(self, case_number: int) -> None:
        """Delete the rows of the case `case_number`."""
        if self._has_table():
            self._execute("DELETE FROM exports WHERE case_number = ?", case_number)

    def _has_table(self) -> bool:
        return bool(self._execute("SELECT 1 FROM sqlite_master WHERE name = 'exports'"))
