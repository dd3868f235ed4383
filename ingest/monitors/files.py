"""A common interface to an export's files, whether on disk or in a zip."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath

from ingest.core.archive import (
    MAX_COMPRESSION_RATIO,
    MEGABYTE,
    RATIO_CHECK_MIN_BYTES,
    Archive,
    is_compressed,
    iter_file_chunks,
    make_too_large_error,
)

MAX_EXPORT_BYTES = 1024 * MEGABYTE
HEAD_BYTES = 4096
_FIRST_CHUNK_BYTES = 1 << 14
_CHUNK_BYTES = 1 << 16
_NON_ASCII_BYTES = b"\0" + bytes(range(128, 256))


@dataclass(frozen=True, eq=False)
class ExportFile:
    """The file at `path`, or the `member` of the zip at `path`."""

    path: Path
    archive: Archive | None = None
    member: str = ""

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.archive else str(self.path)

    @cached_property
    def name(self) -> str:
        """The file name, without directories."""
        return PureWindowsPath(self.member).name if self.archive else self.path.name

    @cached_property
    def head(self) -> bytes:
        """The first `HEAD_BYTES` bytes, which are used to detect the format."""
        return self._first_chunk[:HEAD_BYTES]

    @cached_property
    def head_ascii(self) -> bytes:
        """`head` without leading whitespace, NULs or non-ASCII bytes: equal in every encoding."""
        return self.head.translate(None, _NON_ASCII_BYTES).lstrip()

    def get_size(self) -> int:
        """Return the size in bytes: on disk, or uncompressed for a zip member."""
        return self.archive.sizes[self.member] if self.archive else self.path.stat().st_size

    def iter_chunks(self) -> Iterator[bytes]:
        """Yield the decompressed content in chunks."""
        if len(self._first_chunk) < _FIRST_CHUNK_BYTES:  # That is the whole file.
            return iter([self._first_chunk] if self._first_chunk else [])
        return self._iter_chunks(_CHUNK_BYTES)

    def read(self, max_bytes: int = MAX_EXPORT_BYTES) -> bytearray:
        """Return the decompressed content. Raises `InputError` if the size exceeds `max_bytes`."""
        if self.get_size() > max_bytes:
            raise make_too_large_error(str(self), max_bytes)
        content = bytearray()
        for chunk in self._iter_chunks(MEGABYTE):
            content += chunk
        return content

    @cached_property
    def _first_chunk(self) -> bytes:
        return next(self._iter_chunks(_FIRST_CHUNK_BYTES), b"")

    def _iter_chunks(self, size: int) -> Iterator[bytes]:
        if self.archive:
            return self.archive.iter_chunks(self.member, size)
        return iter_file_chunks(self.path, self._get_max_bytes(), size)

    def _get_max_bytes(self) -> int:
        """A gzip or bzip2 file declares no size, so the zip compression ratio limit applies."""
        if not is_compressed(self.path):
            return MAX_EXPORT_BYTES
        return min(
            MAX_EXPORT_BYTES, max(RATIO_CHECK_MIN_BYTES, MAX_COMPRESSION_RATIO * self.get_size())
        )


def list_zip_files(path: Path, archive: Archive) -> list[ExportFile]:
    """Return the non-hidden members of `archive`, the zip at `path`, sorted by name."""
    files = (ExportFile(path, archive, member) for member in sorted(archive.sizes))
    return [file for file in files if _is_visible(file.name)]


def iter_files_by_directory(root: Path) -> Iterator[list[ExportFile]]:
    """Yield the list of files in `root`, then that of each directory below it."""
    for directory, subdirectories, names in os.walk(root):
        subdirectories[:] = sorted(filter(_is_visible, subdirectories))
        yield list_existing_files(Path(directory), sorted(names))


def list_existing_files(directory: Path, names: list[str]) -> list[ExportFile]:
    """Return the non-hidden files among `names` in `directory`, without compressed duplicates."""
    paths = (directory / name for name in names if _is_visible(name))
    return [
        ExportFile(path) for path in paths if path.is_file() and not _has_decompressed_copy(path)
    ]


def _has_decompressed_copy(path: Path) -> bool:
    """Return whether `path` is a file such as `case.json.bz2` next to `case.json`."""
    return is_compressed(path) and path.with_suffix("").is_file()


def _is_visible(name: str) -> bool:
    """Return False for hidden files, such as macOS's `._x` and Office's `~$x`."""
    return not name.startswith((".", "~$"))
