"""Runs slow functions outside the GUI thread, and delivers their results on it."""

import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QTimer

from app.session.daemon_threads import start_daemon_thread

type TaskCallback[T] = Callable[[Future[T]], object]

_SWITCH_INTERVAL_SECONDS = 0.0002
# One thread, so that a burst of taps cannot start computations that compete with painting.
_serial_executor = ThreadPoolExecutor(max_workers=1, thread_name_prefix="serial-task")


@dataclass
class _IteratorControl:
    """Flags that the GUI thread sets and the `submit_iterator` threads read."""

    is_cancelled: bool = False
    paused_until: float = 0.0  # In `time.monotonic` seconds.


class TaskRunner(QObject):
    """Runs functions in threads, and calls their callbacks on the GUI thread.

    A function must not access Qt objects. A timer polls for results, so no thread emits a signal
    and the runner can be deleted at any time. Each callback receives the finished future, whose
    `result()` returns the function's value or raises its exception.

    Args:
        parent: The owner. Deleting it discards the pending callbacks.
        poll_interval_ms: The interval between checks for finished tasks.
    """

    def __init__(self, parent: QObject, *, poll_interval_ms: int = 15) -> None:
        super().__init__(parent)
        # A tap releases the GIL many times, and by default waits 5 ms to reacquire it.
        sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
        self._callbacks: dict[Future[Any], TaskCallback[Any]] = {}
        self._delayed_task: tuple[Callable[[], Any], TaskCallback[Any]] | None = None
        self._iterator_control = _IteratorControl()
        self._poll_timer = QTimer(self, interval=poll_interval_ms)
        self._poll_timer.timeout.connect(self._dispatch_callbacks)
        self._delay_timer = QTimer(self, singleShot=True)
        self._delay_timer.timeout.connect(self._start_delayed_task)
        self._idle_timer = QTimer(self, singleShot=True, interval=0)
        self._idle_timer.timeout.connect(self._start_delay)

    @property
    def is_busy(self) -> bool:
        """Whether any callback is pending."""
        return bool(self._callbacks or self._delayed_task)

    def submit[T](self, function: Callable[[], T], on_done: TaskCallback[T]) -> None:
        """Call `function` in a new thread, then `on_done` with its future.

        The thread is a daemon: a read that hangs on a dead network share cannot keep Ictus open.
        """
        self._add_callback(start_daemon_thread(function), on_done)

    def submit_latest[T](
        self, function: Callable[[], T], on_done: TaskCallback[T], *, delay_ms: int = 0
    ) -> None:
        """Discard the pending tasks, call `function` after `delay_ms`, then call `on_done`.

        Such tasks run one at a time, on a thread that all runners share and that is joined at
        exit. `function` must therefore be short, and must not block on I/O. The delay starts
        once the event loop is free, so that it cannot elapse before the caller's repaint begins.
        """
        self.discard_pending_tasks()
        self._delayed_task = function, on_done
        self._delay_timer.stop()
        self._delay_timer.setInterval(delay_ms)
        self._idle_timer.start()

    def submit_iterator[T](self, iterator: Iterator[T], on_done: TaskCallback[list[T]]) -> None:
        """Consume the lazy `iterator` in a daemon thread, then call `on_done` with its items.

        Between items, the thread obeys `pause_worker` and `discard_pending_tasks`.
        """
        self.submit(partial(_collect_items, iterator, self._iterator_control), on_done)

    def pause_worker(self, seconds: float) -> None:
        """Suspend the `submit_iterator` tasks for `seconds`, to leave the GIL to the GUI thread."""
        self._iterator_control.paused_until = time.monotonic() + seconds

    def discard_pending_tasks(self) -> None:
        """Discard pending callbacks, and cancel queued tasks. A running call is not interrupted."""
        for future in self._callbacks:
            future.cancel()
        self._callbacks.clear()
        self._delayed_task = None
        self._iterator_control.is_cancelled = True
        self._iterator_control = _IteratorControl()
        self._delay_timer.stop()
        self._poll_timer.stop()

    def _start_delay(self) -> None:
        if self._delayed_task:
            self._delay_timer.start()

    def _start_delayed_task(self) -> None:
        if self._delayed_task:
            function, on_done = self._delayed_task
            self._delayed_task = None
            self._add_callback(_serial_executor.submit(function), on_done)

    def _add_callback[T](self, future: Future[T], on_done: TaskCallback[T]) -> None:
        self._callbacks[future] = on_done
        self._poll_timer.start()

    def _dispatch_callbacks(self) -> None:
        for future in [future for future in self._callbacks if future.done()]:
            # An earlier callback of this loop may have discarded this one.
            if on_done := self._callbacks.pop(future, None):
                on_done(future)
        if not self._callbacks:
            self._poll_timer.stop()


def _collect_items[T](iterator: Iterator[T], control: _IteratorControl) -> list[T]:
    items = []
    for item in iterator:
        items.append(item)
        while (remaining_seconds := control.paused_until - time.monotonic()) > 0:
            time.sleep(remaining_seconds)
        if control.is_cancelled:
            break
    return items
