import os
import stat
import sys

import pytest

from ingest.core.atomic_write import replace_atomically, write_atomically

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="requires POSIX file semantics")


def test_a_failed_write_keeps_the_old_content_and_no_temporary_file(tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes(b"old")
    with pytest.raises(ZeroDivisionError), replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(b"partial")
        raise ZeroDivisionError
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_content_is_synced_before_the_rename(tmp_path, monkeypatch):
    path = tmp_path / "new" / "table.csv"
    sync_calls = []

    def record_sync(descriptor):
        sync_calls.append((os.fstat(descriptor).st_size, path.exists()))

    monkeypatch.setattr(os, "fsync", record_sync)
    write_atomically(path, b"12345")
    assert sync_calls[0] == (5, False)
    assert path.read_bytes() == b"12345"


@posix_only
def test_permissions_are_kept_or_restricted_to_the_owner(tmp_path):
    path = tmp_path / "file"
    path.touch()
    path.chmod(0o640)
    write_atomically(path, b"a")
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    write_atomically(path, b"b", owner_only=True)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@posix_only
def test_a_symbolic_link_is_followed_and_a_pipe_is_refused(tmp_path):
    target, link, pipe = tmp_path / "target", tmp_path / "link", tmp_path / "pipe"
    link.symlink_to(target)
    write_atomically(link, b"a")
    assert link.is_symlink()
    assert target.read_bytes() == b"a"
    os.mkfifo(pipe)
    with pytest.raises(OSError, match="not a regular file"):
        write_atomically(pipe, b"a")
    assert pipe.is_fifo()
