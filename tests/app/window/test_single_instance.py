import subprocess
import sys

from app.window.single_instance import SingleInstanceLock

LOCK_HOLDER_SCRIPT = """
import sys, pathlib
from app.window.single_instance import SingleInstanceLock
first = SingleInstanceLock(pathlib.Path(sys.argv[1]))
print(first.acquire(), flush=True)
sys.stdin.read()
"""


def test_a_second_launch_sends_its_path_to_the_first(qtbot, tmp_path):
    first = SingleInstanceLock(tmp_path)
    assert first.acquire()
    with qtbot.waitSignal(first.activation_requested) as activation:
        assert not SingleInstanceLock(tmp_path).acquire(tmp_path / "año.zip")
    assert activation.args == [str((tmp_path / "año.zip").resolve())]
    first.release()


def test_a_killed_window_does_not_block_the_next_launch(qtbot, tmp_path):
    command = [sys.executable, "-c", LOCK_HOLDER_SCRIPT, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        assert first.stdout.readline().strip() == b"True"
        assert not SingleInstanceLock(tmp_path).acquire()
        first.kill()
    assert SingleInstanceLock(tmp_path).acquire()


def test_a_stale_lock_with_a_reused_process_id_does_not_block_the_launch(qtbot, tmp_path):
    lock_path, previous = tmp_path / "ictus.lock", SingleInstanceLock(tmp_path)
    assert previous.acquire()
    content = lock_path.read_bytes()
    previous.release()
    lock_path.write_bytes(content)
    assert SingleInstanceLock(tmp_path).acquire()


def test_an_unwritable_lock_file_does_not_stop_the_launch(qtbot, tmp_path):
    (tmp_path / "home").write_text("not a directory")
    assert SingleInstanceLock(tmp_path / "home").acquire()
