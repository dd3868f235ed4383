"""Opens the database files of the case store, and tracks which are unusable.

A file that cannot be opened is never modified, and new cases go to the next file name:
`cases.db`, `cases-2.db` and so on. Every file that opens is queried, so restoring a lost key
restores its cases.
"""

from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import msgspec
import sqlcipher3

from app.storage.database import CaseDatabase, NewerStoreError
from app.storage.key_store import KeyStore, generate_key, is_valid_key
from ingest.core.message import Message
from ingest.core.paths import create_data_directory

IO_ERRORS = (OSError, sqlcipher3.OperationalError)
# SQLCipher reports a page that fails authentication as MemoryError.
CORRUPTION_ERRORS = (sqlcipher3.DatabaseError, msgspec.DecodeError, MemoryError)
DATABASE_ERRORS = (*IO_ERRORS, *CORRUPTION_ERRORS)


class DatabaseFiles:
    """The databases in `directory`, opened with the keys in `key_store`."""

    def __init__(self, directory: Path, key_store: KeyStore) -> None:
        self._directory, self._key_store = directory, key_store
        self._databases: dict[Path, CaseDatabase] = {}
        self._errors: dict[Path, Message] = {}
        self._open_existing_databases()

    def __iter__(self) -> Iterator[CaseDatabase]:
        """Iterate over the open databases, newest first."""
        return reversed(list(self._databases.values()))

    @property
    def problem(self) -> Message | None:
        """The banner text for the first unusable file, or None."""
        if not self._errors:
            return None
        return Message(
            "{trouble} The file is left as it is, and new cases are saved in another.",
            trouble=next(iter(self._errors.values())),
        )

    def mark_corrupt(self, database: CaseDatabase) -> None:
        """Report `database` as corrupt and stop writing to it. It is still queried."""
        self._errors[database.path] = _describe_corruption(database.path)

    def close(self) -> None:
        """Close every database."""
        while self._databases:
            self._databases.popitem()[1].close()

    def query_each[T](self, query: Callable[[CaseDatabase], T]) -> list[T]:
        """Return the result of `query` for each database, newest first, skipping failures."""
        results = []
        for database in self:
            try:
                results.append(query(database))
            except CORRUPTION_ERRORS:
                self.mark_corrupt(database)
        return results

    def _iter_candidate_paths(self) -> Iterator[Path]:
        yield self._directory / "cases.db"
        yield from (self._directory / f"cases-{number}.db" for number in count(2))

    def _open_existing_databases(self) -> None:
        paths = set(self._directory.glob("cases*.db")) - self._databases.keys()
        for path in sorted(paths, key=lambda path: (len(path.name), path.name)):
            self._errors.pop(path, None)
            if error := self._try_open_database(path):
                self._errors[path] = error

    def _try_open_database(self, path: Path) -> Message | None:
        """Open the database at `path`. Return None, or the reason if that fails."""
        try:
            key = self._key_store.read_key(path)
            if key is None or not is_valid_key(key):
                return Message(
                    "The key to the cases in {file} is lost. If the tablet was enrolled, your "
                    "service can restore it with “ictus cases recover”.",
                    file=path.name,
                )
            self._databases[path] = _connect(path, key)
        except NewerStoreError:
            return Message("{file} was written by a newer Ictus.", file=path.name)
        except IO_ERRORS:
            return Message("{file} or its key cannot be opened just now.", file=path.name)
        except CORRUPTION_ERRORS:
            return _describe_corruption(path)
        return None

    def list_usable_databases(self) -> list[CaseDatabase]:
        """Return the open databases that are not marked as corrupt, oldest first."""
        return [database for path, database in self._databases.items() if path not in self._errors]

    def get_writable_database(self) -> CaseDatabase:
        """Return the newest usable database, creating one if there is none.

        Raises one of `DATABASE_ERRORS` if it cannot be created.
        """
        if self._databases.keys() <= self._errors.keys():
            self._open_existing_databases()  # An inaccessible file or key may be available again.
        if usable := self.list_usable_databases():
            return usable[-1]
        create_data_directory(self._directory)
        path = next(
            candidate
            for candidate in self._iter_candidate_paths()
            if not candidate.exists() or not candidate.stat().st_size
        )
        # Reuse an existing key: its missing file may be restored later.
        key = self._key_store.read_key(path)
        if key is None or not is_valid_key(key):
            self._key_store.write_key(path, key := generate_key())
        self._databases[path] = CaseDatabase(path, key)
        self._errors.pop(path, None)
        return self._databases[path]


def _connect(path: Path, key: str) -> CaseDatabase:
    try:
        return CaseDatabase(path, key)
    except sqlcipher3.OperationalError:
        return CaseDatabase(path, key, exclusive=True)


def _describe_corruption(path: Path) -> Message:
    return Message("{file} is damaged, or its key is wrong.", file=path.name)
