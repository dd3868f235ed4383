"""Size-limited reading of zip, gzip and bzip2 files. Every archive is opened through here."""

import bz2
import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from ingest.core.errors import InputError
from ingest.core.message import Message

MEGABYTE = 1 << 20
MAX_BYTES = 256 * MEGABYTE
MAX_MEMBERS = 2_000
# Real exports compress about 15:1. Only a zip bomb exceeds both the ratio and the size.
MAX_COMPRESSION_RATIO = 200
RATIO_CHECK_MIN_BYTES = 32 * MEGABYTE

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)
_DECOMPRESSORS: dict[str, Callable[[Path], io.BufferedIOBase]] = {
    ".gz": gzip.GzipFile,
    ".bz2": bz2.BZ2File,
}


class _BoundedFile(io.BufferedReader):
    """Rejects reads over 2 MB: `zipfile` loads the whole central directory in one call."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > 2 * MEGABYTE:
            raise _make_too_many_members_error(self.name)
        return super().read(size)


class Archive:
    """A validated zip, read in memory. `sizes` maps member names to uncompressed bytes."""

    def __init__(self, zip_file: zipfile.ZipFile, path: Path) -> None:
        self._zip = zip_file
        self._path = path
        self.sizes = {
            member.filename: member.file_size
            for member in zip_file.infolist()
            if not member.filename.endswith("/")
        }

    def iter_chunks(self, name: str, size: int = MEGABYTE) -> Iterator[bytes]:
        """Yield member `name` in chunks of `size` bytes, up to its declared size."""
        try:
            with self._zip.open(name) as member:
                while chunk := member.read(size):
                    yield chunk
        except _ZIP_ERRORS as error:
            raise _make_damaged_error(self._path) from error

    def read(self, name: str) -> bytes:
        """Return the content of member `name`."""
        return b"".join(self.iter_chunks(name))


def is_compressed(path: Path) -> bool:
    """Return whether `path` has a `.gz` or `.bz2` suffix."""
    return path.suffix.lower() in _DECOMPRESSORS


def iter_file_chunks(path: Path, max_bytes: int, size: int = MEGABYTE) -> Iterator[bytes]:
    """Yield the content of `path` in chunks of `size` bytes, decompressing `.gz` and `.bz2`.

    Raises `InputError` if the file is unreadable, is corrupt or exceeds `max_bytes`.
    """
    decompressor = _DECOMPRESSORS.get(path.suffix.lower())
    try:
        with decompressor(path) if decompressor else io.FileIO(path) as file:
            byte_count = 0
            while chunk := file.read(size):
                if (byte_count := byte_count + len(chunk)) > max_bytes:
                    raise make_too_large_error(path, max_bytes)
                yield chunk
    except (OSError, EOFError, zlib.error) as error:
        if isinstance(error, OSError) and error.errno:
            raise make_unreadable_error(path, error) from error
        raise InputError(Message("the compressed file is damaged or cut short"), path) from error


@contextmanager
def open_archive(path: Path, max_bytes: int = MAX_BYTES) -> Iterator[Archive]:
    """Open the zip at `path`.

    Raises `InputError` if it is corrupt, has an unsafe member or exceeds `max_bytes` uncompressed.
    """
    try:
        file = _BoundedFile(io.FileIO(path))
    except OSError as error:
        raise make_unreadable_error(path, error) from error
    with file:
        try:
            zip_file = zipfile.ZipFile(file)
        except InputError:
            raise
        except _ZIP_ERRORS as error:
            raise _make_damaged_error(path) from error
        with zip_file:
            _check_listing(zip_file.infolist(), path, max_bytes)
            yield Archive(zip_file, path)


def read_archive(path: Path, max_bytes: int = MAX_BYTES) -> dict[str, bytes]:
    """Return the members of the zip at `path` by name, up to `max_bytes` uncompressed in total."""
    with open_archive(path, max_bytes) as archive:
        return {name: archive.read(name) for name in archive.sizes}


def make_unreadable_error(path: Path | str, error: OSError) -> InputError:
    """Return the `InputError` for an OS `error` while reading `path`."""
    return InputError(Message("cannot be read: {reason}", reason=error.strerror), str(path))


def make_too_large_error(path: Path | str, max_bytes: int) -> InputError:
    """Return the `InputError` for a `path` whose content exceeds `max_bytes`."""
    cause = Message("is larger than the limit of {limit} MB", limit=max_bytes // MEGABYTE)
    return InputError(cause, str(path))


def _check_listing(members: list[zipfile.ZipInfo], path: Path, max_bytes: int) -> None:
    if len(members) > MAX_MEMBERS:
        raise _make_too_many_members_error(path)
    uncompressed_bytes = sum(member.file_size for member in members)
    if uncompressed_bytes > max_bytes:
        raise make_too_large_error(path, max_bytes)
    if uncompressed_bytes > max(RATIO_CHECK_MIN_BYTES, MAX_COMPRESSION_RATIO * path.stat().st_size):
        cause = Message("unpacks to more than {limit} times its size", limit=MAX_COMPRESSION_RATIO)
        raise InputError(cause, str(path))
    seen_names: set[str] = set()
    for member in members:
        if problem := _find_member_problem(member, seen_names):
            raise InputError(problem, str(path), ascii(member.filename[:80]))
        seen_names.add(member.filename)


def _find_member_problem(member: zipfile.ZipInfo, seen_names: set[str]) -> Message | None:
    name = PureWindowsPath(member.filename)  # Parses both slashes and drive letters.
    if name.anchor or ".." in name.parts:
        return Message("the path leads outside the zip")
    if member.filename in seen_names:
        return Message("the name is in the zip twice")
    if member.flag_bits & 1:
        return Message("is protected by a password; unpack the zip first")
    # `zipfile` cannot limit memory use for the other compression methods.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return Message("uses an unsupported compression method; zip it again with Deflate")
    return None


def _make_too_many_members_error(path: Path | str) -> InputError:
    return InputError(Message("holds more than {limit} files", limit=MAX_MEMBERS), str(path))


def _make_damaged_error(path: Path) -> InputError:
    return InputError(Message("is not a zip file, or is damaged or cut short"), str(path))
