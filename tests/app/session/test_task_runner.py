import itertools
import queue
import threading
from functools import partial

import pytest
from PySide6.QtCore import QObject

from app.session.task_runner import TaskRunner

TIMEOUT_SECONDS = 20


@pytest.fixture
def runner(qapp):
    parent = QObject()
    runner = TaskRunner(parent, poll_interval_ms=1)
    yield runner
    runner.discard_pending_tasks()


def wait_until_idle(qtbot, runner):
    qtbot.waitUntil(lambda: not runner.is_busy, timeout=TIMEOUT_SECONDS * 1000)


@pytest.mark.parametrize("submit", [TaskRunner.submit, TaskRunner.submit_latest])
def test_function_runs_in_a_worker_and_callback_on_the_gui_thread(qtbot, runner, submit):
    threads = []
    submit(
        runner,
        threading.current_thread,
        lambda future: threads.extend([future.result(), threading.current_thread()]),
    )
    assert runner.is_busy
    wait_until_idle(qtbot, runner)
    assert [thread is threading.main_thread() for thread in threads] == [False, True]


def test_exception_is_delivered_through_the_future(qtbot, runner):
    futures = []
    runner.submit(lambda: 1 / 0, futures.append)
    wait_until_idle(qtbot, runner)
    assert isinstance(futures[0].exception(), ZeroDivisionError)


def test_discarded_task_finishes_without_its_callback(qtbot, runner):
    release, threads, futures = threading.Event(), queue.SimpleQueue(), []

    def wait_for_release():
        threads.put(threading.current_thread())
        release.wait(TIMEOUT_SECONDS)

    runner.submit(wait_for_release, futures.append)
    runner.discard_pending_tasks()
    assert not runner.is_busy
    release.set()
    threads.get(timeout=TIMEOUT_SECONDS).join()
    runner.submit(lambda: "second", futures.append)
    wait_until_idle(qtbot, runner)
    assert [future.result() for future in futures] == ["second"]


def test_submit_latest_skips_superseded_tasks_and_never_overlaps(qtbot, runner):
    release, calls, futures = threading.Event(), [], []

    def record_call(name):
        calls.append(f"start {name}")
        release.wait(TIMEOUT_SECONDS)
        calls.append(f"end {name}")
        return name

    runner.submit_latest(partial(record_call, "running"), futures.append)
    qtbot.waitUntil(lambda: bool(calls))
    runner.submit_latest(partial(record_call, "queued"), futures.append)
    qtbot.wait(5)
    runner.submit_latest(partial(record_call, "delayed"), futures.append, delay_ms=60_000)
    runner.submit_latest(partial(record_call, "latest"), futures.append)
    qtbot.wait(5)
    release.set()
    wait_until_idle(qtbot, runner)
    assert calls == ["start running", "end running", "start latest", "end latest"]
    assert [future.result() for future in futures] == ["latest"]


def test_submit_iterator_delivers_every_item_after_a_pause(qtbot, runner):
    futures = []
    runner.discard_pending_tasks()
    runner.pause_worker(0.01)
    runner.submit_iterator(iter(range(3)), futures.append)
    wait_until_idle(qtbot, runner)
    assert futures[0].result() == [0, 1, 2]


def test_discarding_stops_an_infinite_iterator(runner):
    threads = queue.SimpleQueue()

    def generate_numbers():
        threads.put(threading.current_thread())
        yield from itertools.count()

    runner.submit_iterator(generate_numbers(), pytest.fail)
    thread = threads.get(timeout=TIMEOUT_SECONDS)
    runner.discard_pending_tasks()
    thread.join(TIMEOUT_SECONDS)
    assert not thread.is_alive()
