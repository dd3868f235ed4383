"""Atomic, synced file writes. Every file that Ictus writes goes through this module.

After a crash or a power cut, the destination holds either its old content or all of the new.
"""

import errno
import os
import secrets
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_DEFAULT_MODE = 0o666
_OWNER_ONLY_MODE = 0o600


@contextmanager
def replace_atomically(path: Path, *, owner_only: bool = False) -> Iterator[Path]:
    """Yield an empty temporary file that is synced and renamed to `path` when the block ends.

    If the block raises, the temporary file is removed and `path` is unchanged. Missing parent
    directories are created, a symbolic link is followed, and an existing file's permissions are
    kept. `owner_only` restricts the file to its owner on POSIX. Raises `OSError` on failure.
    """
    destination = Path(os.path.realpath(path))
    destination.parent.mkdir(parents=True, exist_ok=True)
    mode = _OWNER_ONLY_MODE if owner_only else _get_existing_mode(destination)
    # A sibling inherits the directory's Windows ACL. A file from a `tempfile` directory would be
    # restricted to its owner, which is the Administrators group for an elevated process.
    temporary_path = destination.with_name(f".{secrets.token_hex(6)}.part")
    temporary_path.touch(_DEFAULT_MODE if mode is None else _OWNER_ONLY_MODE, exist_ok=False)
    try:
        yield temporary_path
        _sync_path(temporary_path, os.O_RDWR)
        if mode is not None:
            with suppress(OSError):  # FAT and some network file systems have no permissions.
                temporary_path.chmod(mode)
        temporary_path.replace(destination)
    except BaseException:
        with suppress(OSError):
            temporary_path.unlink()
        raise
    if sys.platform != "win32":  # Windows cannot open a directory, and NTFS journals the rename.
        with suppress(OSError):
            _sync_path(destination.parent, os.O_RDONLY)


def write_atomically(path: Path, content: bytes, *, owner_only: bool = False) -> None:
    """Write `content` to `path` through `replace_atomically`."""
    with replace_atomically(path, owner_only=owner_only) as temporary_path:
        temporary_path.write_bytes(content)


def _get_existing_mode(path: Path) -> int | None:
    """Return the permission bits of the regular file at `path`, or None if there is no file."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(mode):  # A rename would replace a device or a pipe.
        raise OSError(errno.EINVAL, "not a regular file", str(path))
    return stat.S_IMODE(mode)


def _sync_path(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
