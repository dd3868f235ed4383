import os
import shutil
import threading
from contextlib import contextmanager
from types import SimpleNamespace

from app.session import directory_watcher
from app.session.directory_watcher import (
    MAX_FILES_PER_POLL,
    MAX_INCOMPLETE_POLLS,
    DirectoryWatcher,
    PollResult,
)
from app.session.reader_process import (
    MAX_READ_ATTEMPTS,
    ReaderTimeoutError,
    read_export_in_subprocess,
)

TABLE = "time,sbp\n2026-03-14 10:00,150\n2026-03-14 10:03,185\n"


def poll_repeatedly(watcher, count):
    return [watcher.poll() for _ in range(count)]


def get_pressures(results):
    recordings = [imported for result in results for imported in result.recordings]
    return [imported.recording.readings["sbp"].values.tolist() for imported in recordings]


def test_a_table_cut_in_the_middle_of_a_number_waits_for_the_rest(tmp_path):
    watcher = DirectoryWatcher(tmp_path)
    (tmp_path / "vitals.csv").write_text(TABLE[:-2])
    assert get_pressures(poll_repeatedly(watcher, MAX_INCOMPLETE_POLLS)) == []
    (tmp_path / "vitals.csv").write_text(TABLE)
    assert get_pressures(poll_repeatedly(watcher, 10)) == [[150, 185]]


def test_a_table_that_never_stops_growing_is_still_read(tmp_path):
    watcher, results = DirectoryWatcher(tmp_path), []
    for extra in range(MAX_INCOMPLETE_POLLS + 1):
        rows = "".join(f"2026-03-14 11:0{n},140\n" for n in range(extra))
        (tmp_path / "vitals.csv").write_text(TABLE + rows)
        results.append(watcher.poll())
    assert get_pressures(results) == [[150, 185] + [140] * MAX_INCOMPLETE_POLLS]


def test_a_real_export_is_read_once_whole_and_a_cut_one_is_named(tmp_path, lifepak_export):
    [source] = lifepak_export.rglob("*_Continuous.xml")
    content, path = source.read_bytes(), tmp_path / source.name
    watcher = DirectoryWatcher(tmp_path)
    path.write_bytes(content[: len(content) // 2])
    *waiting, last = poll_repeatedly(watcher, MAX_INCOMPLETE_POLLS + 1)
    assert all(result == PollResult() for result in waiting)
    assert source.name in str(last.error)
    path.write_bytes(content)
    [imported] = poll_repeatedly(watcher, 2)[1].recordings
    assert len(imported.recording.readings["heart_rate"]) == 36


def test_of_a_full_directory_only_the_newest_are_read(tmp_path):
    for day in range(1, 29):
        path = tmp_path / f"{day}.csv"
        path.write_text(f"time,sbp\n2026-02-{day:02} 10:00,{100 + day}\n")
        os.utime(path, (1e9 + day, 1e9 + day))
    results = get_pressures(poll_repeatedly(DirectoryWatcher(tmp_path), 5))
    assert results == [[128 - index] for index in range(MAX_FILES_PER_POLL)]


def test_a_directory_can_be_deleted_and_recreated(tmp_path):
    directory = tmp_path / "exports"
    directory.mkdir()
    watcher = DirectoryWatcher(directory)
    watcher.poll()
    shutil.rmtree(directory)
    assert watcher.poll().is_directory_missing
    (directory / "today").mkdir(parents=True)
    (directory / "today" / "vitals.csv").write_text(TABLE)
    assert get_pressures(poll_repeatedly(watcher, 2)) == [[150, 185]]


def test_growth_is_detected_when_directory_entries_are_stale_as_on_ntfs(tmp_path, monkeypatch):
    path = tmp_path / "vitals.csv"
    path.write_text(TABLE)
    stale_status = path.stat()

    @contextmanager
    def scan_stale_entries(directory):
        yield [
            SimpleNamespace(
                name=path.name, path=str(path), is_file=lambda: True, stat=lambda: stale_status
            )
        ]

    fake_os = SimpleNamespace(**vars(os) | {"scandir": scan_stale_entries})
    monkeypatch.setattr(directory_watcher, "os", fake_os)
    watcher = DirectoryWatcher(tmp_path)
    assert get_pressures(poll_repeatedly(watcher, 2)) == [[150, 185]]
    with path.open("a") as file:
        file.write("2026-03-14 10:06,190\n")
        file.flush()
        assert get_pressures(poll_repeatedly(watcher, 2)) == [[150, 185, 190]]


def test_two_tables_with_the_same_first_time_are_both_reported(tmp_path):
    (tmp_path / "a.csv").write_text(TABLE)
    (tmp_path / "b.csv").write_text(TABLE.replace("185", "220"))
    results = poll_repeatedly(DirectoryWatcher(tmp_path), 2)
    assert sorted(get_pressures(results)) == [[150, 185], [150, 220]]


def test_a_file_that_always_times_out_is_reported_and_blocks_no_other(tmp_path, monkeypatch):
    attempts = []

    def read_or_time_out(path, attempt):
        if path.name == "good.csv":
            return read_export_in_subprocess(path)
        attempts.append(attempt)
        raise ReaderTimeoutError("timed out", path)

    monkeypatch.setattr(directory_watcher, "read_export_in_subprocess", read_or_time_out)
    for index, name in enumerate(["good.csv", "hanging.csv"]):
        (tmp_path / name).write_text(TABLE)
        os.utime(tmp_path / name, (1e9 + index, 1e9 + index))
    results = poll_repeatedly(DirectoryWatcher(tmp_path), 10)
    assert get_pressures(results[:3]) == [[150, 185]]
    assert attempts == list(range(MAX_READ_ATTEMPTS))
    assert [result.error.source.name for result in results if result.error] == ["hanging.csv"]


def test_a_listing_that_hangs_counts_as_a_missing_directory(tmp_path, monkeypatch):
    may_return = threading.Event()
    monkeypatch.setattr(directory_watcher, "LISTING_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(
        directory_watcher, "_scan_files", lambda directory: may_return.wait() and []
    )
    assert DirectoryWatcher(tmp_path).poll().is_directory_missing
    may_return.set()
