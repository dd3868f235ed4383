"""Benchmarks of the latency from a tap to the saved answer and the painted result."""

import gc
import random
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

import numpy as np
import psutil
from PySide6.QtCore import QEvent, QEventLoop, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from app.session.workspace import Workspace
from app.window.application import start_application
from app.window.main_window import MainWindow
from ingest.cases.case import Case
from tests.benchmarks import tap_scenarios

TAP_COUNT = 200
EPISODE_COUNT = 15
BUSY_PROCESS_COUNT = 3
MAX_LAYOUT_DEPTH = 12
IDLE_LIMIT_SECONDS = 0.016
CONTENDED_LIMIT_SECONDS = 0.05
EXPLANATION_LIMIT_SECONDS = 0.1
LONG_CASE_NAME = "3 h of monitor at 1 Hz, region and position"
CASE_BUILDERS = {
    "15 min of monitor": tap_scenarios.build_short_case,
    "five examinations": tap_scenarios.build_serial_case,
    LONG_CASE_NAME: tap_scenarios.build_long_case,
}


class TapTiming(NamedTuple):
    """Seconds to the painted result, the GUI thread's CPU in them, and to the explanation."""

    result: float
    cpu: float
    explanation: float


def run_benchmarks(bench):
    with open_window() as window:
        _record_taps(bench, window, "idle core", IDLE_LIMIT_SECONDS)
        with share_one_core():
            _record_taps(bench, window, "shared core", CONTENDED_LIMIT_SECONDS)


@contextmanager
def open_window():
    """Yield a window on a store of 1,000 cases, after one episode has imported every module."""
    start_application()
    with closing(Workspace()) as workspace:
        events = tap_scenarios.build_short_case().events
        workspace.store.import_cases(Case(events) for _ in range(1000))
        window = MainWindow(workspace)
        window.show()
        gc.freeze()  # as the command does
        measure_taps(window, tap_scenarios.iter_episode_taps(window, 1))
        yield window
        gc.unfreeze()


@contextmanager
def share_one_core():
    """Pin this process's threads, and `BUSY_PROCESS_COUNT` busy processes, to one core."""
    process = psutil.Process()
    cores = process.cpu_affinity()
    with ExitStack() as stack:
        stack.callback(_set_affinity, process, cores)
        _set_affinity(process, cores[-1:])  # Child processes inherit it.
        for _ in range(BUSY_PROCESS_COUNT):
            busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(busy.kill)
        yield


def _set_affinity(process, cores):
    # On Linux the affinity belongs to each thread.
    task_ids = [thread.id for thread in process.threads()] if psutil.LINUX else [process.pid]
    for task_id in task_ids:
        psutil.Process(task_id).cpu_affinity(cores)


def _record_taps(bench, window, condition, limit):
    def record_percentile(feature, size, seconds, limit):
        name = f"{feature}, {condition}, 99th percentile"
        bench.record_result(name, "window", size, np.percentile(seconds, 99), limit=limit)

    def record_timings(timings_by_kind, size):
        for kind, timings in timings_by_kind.items():
            result, cpu, _ = np.array(timings).T
            record_percentile(f"{kind}: saved and painted", size, result, limit)
            bench.log_message(
                f"{len(result)} taps: median {np.median(result) * 1000:.1f} ms; CPU median "
                f"{np.median(cpu) * 1000:.1f} ms, p99 {np.percentile(cpu, 99) * 1000:.1f} ms"
            )

    for size, build_case in CASE_BUILDERS.items():
        taps = tap_scenarios.iter_examination_taps(window, build_case(), TAP_COUNT)
        timings_by_kind = measure_taps(window, taps)
        record_timings(timings_by_kind, size)
        if limit == IDLE_LIMIT_SECONDS:
            seconds = [timing.explanation for timing in timings_by_kind["Exam answer"]]
            record_percentile("Explanation and Ask next", size, seconds, EXPLANATION_LIMIT_SECONDS)
    taps = tap_scenarios.iter_examination_taps(window, tap_scenarios.build_long_case(), TAP_COUNT)
    record_timings(measure_rapid_taps(window, taps), f"{LONG_CASE_NAME}; 10-200 ms between taps")
    taps = tap_scenarios.iter_episode_taps(window, EPISODE_COUNT)
    record_timings(measure_taps(window, taps), LONG_CASE_NAME)


def measure_taps(window, taps):
    """Return the timings of `taps` by kind. Each waits for the last one's background work."""
    timings_by_kind = defaultdict(list)
    for kind, button in taps:
        _run_event_loop(1)
        start = time.perf_counter()
        result_seconds, cpu_seconds = time_tap(button)
        while window.assessment.result_panel.explanation_worker.advice is None:
            _run_event_loop(1)
        _process_paint_events()
        timing = TapTiming(result_seconds, cpu_seconds, time.perf_counter() - start)
        timings_by_kind[kind].append(timing)
        window.workspace.flush_shown_result()  # as the pause before a person's next tap would
    return timings_by_kind


def measure_rapid_taps(window, taps):
    """Like `measure_taps`, but a tap may meet the last one's explanation or result recording.

    Each tap is due at a random time, and the event loop's delay in reaching it is included.
    """
    timings_by_kind, generator = defaultdict(list), random.Random(3)
    for kind, button in taps:
        interval_ms = generator.randint(10, 200)
        due_at = time.perf_counter() + interval_ms / 1000
        _run_event_loop(interval_ms)
        delay_seconds = max(0, time.perf_counter() - due_at)
        result_seconds, cpu_seconds = time_tap(button)
        timings_by_kind[kind].append(TapTiming(delay_seconds + result_seconds, cpu_seconds, np.nan))
    return timings_by_kind


def time_tap(button):
    """Tap `button`, and return the wall and CPU seconds until the window has been repainted."""
    start, cpu_start = time.perf_counter(), time.thread_time()
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)
    _process_paint_events()
    return time.perf_counter() - start, time.thread_time() - cpu_start


def _run_event_loop(duration_ms):
    loop = QEventLoop()
    timer = QTimer(singleShot=True, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(loop.quit)
    timer.start(duration_ms)
    loop.exec()


def _process_paint_events():
    """Process the deletions, timers, layouts and paints that follow a tap in the event loop."""
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    for _ in range(3):
        QApplication.processEvents()
    for _ in range(MAX_LAYOUT_DEPTH):  # Each enclosing layout takes another pass, and may repaint.
        QApplication.sendPostedEvents()
