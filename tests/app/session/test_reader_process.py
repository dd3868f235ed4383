import subprocess
import sys

import pytest

from app.session import reader_process
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.monitors import read_export
from tests.ingest.monitors import builders


@pytest.fixture
def export(tmp_path):
    yield builders.write_files(
        tmp_path / "exportación", {"a_TrendData.xml": builders.make_lifepak_export()}
    )
    reader_process.stop_reader_processes()


def read_recording(path):
    return reader_process.read_export_in_subprocess(path, waveforms=True).recording


def test_one_subprocess_is_reused_and_matches_an_in_process_read(export, monkeypatch):
    expected = read_export(export, True)
    reader_process.stop_reader_processes()
    monkeypatch.setattr("ingest.monitors.read_export", None)  # So it cannot be read here.
    assert [read_recording(export) for _ in range(2)] == [expected, expected]
    (process,) = reader_process._idle_processes
    with pytest.raises(InputError) as raised:
        read_recording(export / "missing.xml")
    assert isinstance(raised.value.cause, Message)
    process.popen.kill()
    process.popen.wait()
    assert read_recording(export) == expected


def test_the_subprocess_exits_when_its_input_closes():
    completed = subprocess.run(
        reader_process._build_command(), input=b"", capture_output=True, timeout=60, check=True
    )
    assert completed.stdout == reader_process._HANDSHAKE


def test_a_subprocess_that_dies_raises_an_input_error(export, monkeypatch):
    script = f"import sys; sys.stdout.buffer.write({reader_process._HANDSHAKE!r})"
    reader_process.stop_reader_processes()
    monkeypatch.setattr(reader_process, "_build_command", lambda: [sys.executable, "-c", script])
    with pytest.raises(InputError, match="its reader stopped"):
        read_recording(export)


def test_exports_are_still_read_where_no_subprocess_can_start(export, monkeypatch):
    reader_process.stop_reader_processes()
    monkeypatch.setattr(reader_process, "_build_command", lambda: [str(export / "no-such-program")])
    assert read_recording(export) == read_export(export, True)


def test_exports_are_still_read_if_the_subprocess_exits_at_start(export, monkeypatch):
    reader_process.stop_reader_processes()
    monkeypatch.setattr(reader_process, "_build_command", lambda: [sys.executable, "-c", ""])
    assert read_recording(export) == read_export(export, True)


@pytest.mark.parametrize(
    "output", [b"", reader_process._HANDSHAKE], ids=["at start", "during a read"]
)
def test_a_hung_subprocess_times_out_and_is_replaced(export, monkeypatch, output):
    script = f"import os, time; os.write(1, {output!r}); time.sleep(60)"
    reader_process.stop_reader_processes()
    with monkeypatch.context() as patch:
        patch.setattr(reader_process, "_build_command", lambda: [sys.executable, "-c", script])
        patch.setattr(reader_process, "READ_TIMEOUT_SECONDS", 0.2)
        with pytest.raises(reader_process.ReaderTimeoutError, match="not read within"):
            read_recording(export)
    assert not reader_process.has_reader_process()
    assert read_recording(export) == read_export(export, True)
