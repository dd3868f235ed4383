"""The `*.ictuscase` format, which transfers one or more cases between machines.

Without a passphrase it is a zip of de-identified cases. With one it is a SQLCipher database of
complete cases. There is no other variant, so a complete case is never written unencrypted.
"""

import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Final

import msgspec
import sqlcipher3

from ingest.cases.case import Case
from ingest.cases.deidentify import deidentify_events, get_pseudonymous_id
from ingest.cases.events import CaseEvent
from ingest.cases.migration import decode_events
from ingest.cases.redaction import redact_removed_recordings
from ingest.cases.validation import validate_event
from ingest.core.archive import MEGABYTE, make_too_large_error, make_unreadable_error, open_archive
from ingest.core.atomic_write import replace_atomically
from ingest.core.errors import InputError
from ingest.core.message import Message

CASE_FILE_SUFFIX: Final = ".ictuscase"
VERSION: Final = 2
MAX_FILE_BYTES: Final = 4096 * MEGABYTE
MAX_CASE_BYTES: Final = 64 * MEGABYTE
MAX_EVENTS: Final = 50_000
MIN_PASSPHRASE_LENGTH: Final = 12

_HEADER_MEMBER, _CASES_MEMBER = "ictuscase.json", "cases.jsonl"
_PAGE_BYTES = 4096
_COMPRESSION_LEVEL = 3  # The highest of zlib's fast levels.
_DECODE_ERRORS = (msgspec.DecodeError, ValueError, KeyError, TypeError, IndexError, RecursionError)


class _CaseFileHeader(msgspec.Struct):
    format_version: int


class _StoredCase(msgspec.Struct):
    id: Annotated[str, msgspec.Meta(min_length=1, max_length=64)]
    events: Annotated[list[msgspec.Raw], msgspec.Meta(min_length=1, max_length=MAX_EVENTS)]
    fictional: bool = False
    deidentified: bool = False


_CASE_DECODER = msgspec.json.Decoder(_StoredCase)


def read_case_file(path: Path | str, passphrase: str | None = None) -> Iterator[Case]:
    """Yield the validated cases of the file at `path`; an encrypted one needs its `passphrase`.

    Raises `InputError` if the file is invalid or too large, or the passphrase is wrong.
    """
    for stored, events in _iter_validated_cases(Path(path), passphrase):
        yield Case(
            events, id=stored.id, fictional=stored.fictional, deidentified=stored.deidentified
        )


def verify_case_file(path: Path, passphrase: str | None) -> Iterator[str]:
    """Validate the file as `read_case_file` does, but yield only the ID of each case."""
    return (stored.id for stored, _ in _iter_validated_cases(path, passphrase))


def write_case_file(path: Path | str, cases: Iterable[Case], passphrase: str | None = None) -> None:
    """Write `cases` to `path`: de-identified, or complete and encrypted with `passphrase`."""
    with open_case_writer(path, passphrase) as add_case:
        for case in cases:
            add_case(case)


@contextmanager
def open_case_writer(
    path: Path | str, passphrase: str | None = None
) -> Iterator[Callable[[Case], None]]:
    """Yield a function that adds a case, as `write_case_file` does. `path` is written on exit."""
    path = Path(path)
    try:
        path.parent.stat()  # A missing directory may be an unplugged drive: do not create it.
        with (
            replace_atomically(path) as temporary_path,
            _open_zip_writer(temporary_path)
            if passphrase is None
            else _open_encrypted_writer(temporary_path, passphrase) as add_case,
        ):
            yield add_case
    except (OSError, sqlcipher3.Error) as error:
        cause = Message("cannot be written: the disk is full, read-only or gone")
        raise InputError(cause, path) from error


def needs_passphrase(path: Path | str) -> bool:
    """Return whether `path` may be encrypted: not a zip, and a whole number of SQLCipher pages."""
    path = Path(path)
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            return file.read(4) != b"PK\x03\x04" and size > 0 and size % _PAGE_BYTES == 0
    except OSError as error:
        raise make_unreadable_error(path, error) from error


def check_passphrase(passphrase: str) -> None:
    """Raise `InputError` if `passphrase` is shorter than `MIN_PASSPHRASE_LENGTH` characters."""
    if len(passphrase.strip()) < MIN_PASSPHRASE_LENGTH:
        cause = Message(
            "A passphrase needs at least {least} characters.", least=MIN_PASSPHRASE_LENGTH
        )
        raise InputError(cause)


def _encode_case(
    case_id: str, events: list[CaseEvent], fictional: bool, deidentified: bool
) -> bytes:
    fields = {"fictional": fictional, "deidentified": deidentified}
    return msgspec.json.encode({"id": case_id, "events": events, **fields})


def _iter_validated_cases(
    path: Path, passphrase: str | None
) -> Iterator[tuple[_StoredCase, list[CaseEvent]]]:
    bodies = (
        _iter_encrypted_cases(path, passphrase)
        if needs_passphrase(path)
        else _iter_zipped_cases(path)
    )
    for number, body in enumerate(bodies, 1):
        try:
            yield _decode_case(body)
        except InputError as error:
            raise error.with_location(path, Message("case {number}", number=number)) from None


def _decode_case(body: bytes) -> tuple[_StoredCase, list[CaseEvent]]:
    try:
        stored = _CASE_DECODER.decode(body)
        events = decode_events(stored.events)
        for event in events:
            validate_event(event)
    except _DECODE_ERRORS as error:
        raise InputError(Message("is damaged")) from error
    return stored, events


def _check_version(version: int, path: Path) -> None:
    if version > VERSION:
        raise InputError(Message("was saved by a newer Ictus; update to open it"), path)
    if version < 1:
        raise _make_invalid_file_error(path)


def _make_invalid_file_error(path: Path) -> InputError:
    return InputError(Message("is not an Ictus case file, or is damaged or cut short"), path)


@contextmanager
def _open_zip_writer(path: Path) -> Iterator[Callable[[Case], None]]:
    def add_case(case: Case) -> None:
        events = deidentify_events(case)
        body = _encode_case(get_pseudonymous_id(case), events, case.fictional, deidentified=True)
        stream.write(body + b"\n")

    # A default `ZipInfo` is dated 1980, so it does not reveal the export date.
    member = zipfile.ZipInfo(_CASES_MEMBER)
    member.compress_type, member.compress_level = zipfile.ZIP_DEFLATED, _COMPRESSION_LEVEL
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            zipfile.ZipInfo(_HEADER_MEMBER), msgspec.json.encode(_CaseFileHeader(VERSION))
        )
        with archive.open(member, "w", force_zip64=True) as stream:
            yield add_case


def _iter_zipped_cases(path: Path) -> Iterator[bytes]:
    if not zipfile.is_zipfile(path):
        raise _make_invalid_file_error(path)
    with open_archive(path, MAX_FILE_BYTES) as archive:
        if not 0 < archive.sizes.get(_HEADER_MEMBER, 0) < MEGABYTE:
            raise _make_invalid_file_error(path)
        try:
            header = msgspec.json.decode(archive.read(_HEADER_MEMBER), type=_CaseFileHeader)
        except _DECODE_ERRORS as error:
            raise _make_invalid_file_error(path) from error
        _check_version(header.format_version, path)
        if _CASES_MEMBER not in archive.sizes:
            raise _make_invalid_file_error(path)
        yield from _iter_lines(archive.iter_chunks(_CASES_MEMBER), path)


def _iter_lines(chunks: Iterable[bytes], path: Path) -> Iterator[bytes]:
    line = bytearray()
    for chunk in chunks:
        *line_ends, remainder = chunk.split(b"\n")
        for end in line_ends:
            yield bytes(line + end)
            line.clear()
        line += remainder
        if len(line) > MAX_CASE_BYTES:
            raise make_too_large_error(path, MAX_CASE_BYTES)
    if line:
        yield bytes(line)


def _connect_encrypted(path: Path, passphrase: str) -> sqlcipher3.Connection:
    # Keyboards differ in Unicode normalization, and some append a space to each word.
    quoted = unicodedata.normalize("NFC", passphrase.strip()).replace("'", "''").replace("\0", "")
    connection = sqlcipher3.connect(str(path.absolute()))
    connection.execute(f"PRAGMA key = '{quoted}'")
    connection.execute("PRAGMA cipher_log_level = NONE")
    return connection


@contextmanager
def _open_encrypted_writer(path: Path, passphrase: str) -> Iterator[Callable[[Case], None]]:
    def add_case(case: Case) -> None:
        events = redact_removed_recordings(case).events
        body = _encode_case(case.id, events, case.fictional, case.deidentified)
        connection.execute("INSERT INTO cases VALUES (?)", (body,))

    check_passphrase(passphrase)
    with closing(_connect_encrypted(path, passphrase)) as connection:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute(f"PRAGMA user_version = {VERSION}")
        connection.execute("CREATE TABLE cases (body BLOB NOT NULL)")
        yield add_case
        connection.commit()


def _iter_encrypted_cases(path: Path, passphrase: str | None) -> Iterator[bytes]:
    if not (passphrase and passphrase.strip()):
        raise InputError(Message("is encrypted, and needs its passphrase"), path)
    try:
        with closing(_connect_encrypted(path, passphrase)) as connection:
            _check_version(connection.execute("PRAGMA user_version").fetchone()[0], path)
            for (body,) in connection.execute("SELECT body FROM cases ORDER BY rowid"):
                if len(body) > MAX_CASE_BYTES:
                    raise make_too_large_error(path, MAX_CASE_BYTES)
                yield body
    except (sqlcipher3.Error, MemoryError) as error:
        raise InputError(
            Message("the passphrase is wrong, or the file is damaged"), path
        ) from error
