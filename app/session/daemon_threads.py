"""Runs blocking calls, such as pipe reads and directory listings, in daemon threads."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

THREAD_NAME = "daemon-task"


def start_daemon_thread[T](function: Callable[[], T]) -> Future[T]:
    """Call `function` in a daemon thread, which cannot block exit, and return its future."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # From now on, `Future.cancel` has no effect.

    def run_task() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run_task, name=THREAD_NAME, daemon=True).start()
    return future


def call_with_timeout[T](function: Callable[[], T], timeout_seconds: float) -> T:
    """Return the result of `function`.

    Raises:
        TimeoutError: It did not return within `timeout_seconds`. The call is not interrupted.
    """
    return start_daemon_thread(function).result(timeout_seconds)
