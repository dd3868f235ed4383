"""The context that each benchmark module receives: a temporary directory, timers and output.

A module `bench_<topic>.py` defines `run_benchmarks(bench)`.
"""

import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

TABLE_HEADER = (
    "| Feature | Through | Input | Ictus | Beside | It takes | Ratio | Target |\n"
    "|---|---|---|---|---|---|---|---|"
)


def format_value(value, unit):
    """Format `value` in `unit`; durations under a second are shown in milliseconds."""
    if unit != "s":
        return f"{value:.4g} {unit}"
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


@dataclass
class BenchmarkContext:
    directory: Path
    data_directory: Path
    full: bool
    """Whether to include the benchmarks that take minutes."""

    def time_call(self, action, repeats=5):
        """Return the median wall time of `repeats` calls of `action`, in seconds."""
        times = []
        for _ in range(repeats):
            start = time.perf_counter()
            action()
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    def time_command(self, program, *arguments, repeats=3):
        """Return the median wall time, in seconds, of a process of this environment's `program`."""
        command = [Path(sys.executable).parent / program, *map(str, arguments)]
        return self.time_call(
            lambda: subprocess.run(command, check=True, capture_output=True), repeats
        )

    def record_result(
        self, feature, interface, size, value, *,
        baseline_name="", baseline=None, min_speedup=None, max_ratio=None, limit=None, unit="s",
    ):  # fmt: skip
        """Print a table row for `value`, measured through `interface`: window, command or Python.

        `baseline` is the value of `baseline_name`, another implementation or a lower bound. The
        target is `baseline / value >= min_speedup`, `value / baseline <= max_ratio` or `value <=
        limit`.
        """
        ratio = target = ""
        if baseline is not None:
            ratio = (
                f"{baseline / value:.3g}x less" if baseline >= value else f"{value / baseline:.3g}x"
            )
        if min_speedup is not None:
            target, is_met = f"{min_speedup}x less", baseline / value >= min_speedup
        elif max_ratio is not None:
            target, is_met = f"within {max_ratio}x", value / baseline <= max_ratio
        elif limit is not None:
            target, is_met = format_value(limit, unit), value <= limit
        if target:
            target += ": met" if is_met else ": **missed**"
        baseline_text = "" if baseline is None else format_value(baseline, unit)
        cells = (
            feature,
            interface,
            size,
            format_value(value, unit),
            baseline_name,
            baseline_text,
            ratio,
            target,
        )
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    def log_message(self, text):
        print(text, file=sys.stderr, flush=True)


def create_qt_application():
    """Return the QApplication, with the offscreen platform's size hint warning suppressed."""
    from PySide6.QtCore import qInstallMessageHandler
    from PySide6.QtWidgets import QApplication

    def handle_message(kind, context, message):
        if "propagateSizeHints" not in message:
            print(message, file=sys.stderr)

    qInstallMessageHandler(handle_message)
    return QApplication.instance() or QApplication([])
