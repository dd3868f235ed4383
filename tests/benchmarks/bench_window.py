"""Benchmarks of start-up time and memory."""

import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from unittest import mock

import numpy as np

from app.session.demo_patients import DEMO_PATIENTS
from app.storage.case_store import CaseStore
from ingest.cases.case import Case
from ingest.core.times import get_current_time

# The process ends once its window has been painted and its event loop is free for a tap.
BARE_QT_SCRIPT = """import numpy, lxml.etree, onnxruntime
import os
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QWidget
def stop():
    next(w for w in QApplication.topLevelWidgets() if w.isVisible()).repaint()
    QApplication.processEvents()
    if "MEMORY" in os.environ:
        import psutil
        print(psutil.Process().memory_info().rss, flush=True)
    os._exit(0)
application = QApplication([])
window = QWidget()
window.showMaximized()
QTimer.singleShot(0, stop)
application.exec()
"""
BASELINE_NAME = "bare Qt window with numpy, lxml, onnxruntime"
BARE_ARGUMENTS = ("-c", BARE_QT_SCRIPT)
DRIVER_PATH = Path(__file__).with_name("start_window.py")
# Each of the driver's milestones, with its row title and its maximum ratio to the bare window.
MILESTONES = {
    "tap": ("Start to the first saved tap, bypassing the input guard", 1.3),
    "guarded_tap": ("Start to the first saved tap, with the input guard's delay", None),
    "result": ("Start to painted probabilities", 2),
}
REPEAT_COUNT = 9


def run_benchmarks(bench):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    data_directory, template_directory = bench.directory / "window", bench.directory / "template"
    # An installed Ictus has its bytecode compiled, as do the libraries of the bare window.
    variables = {
        "ICTUS_HOME": str(data_directory),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(bench.directory / "bytecode"),
    }

    def reset_data_directory():
        shutil.rmtree(data_directory, ignore_errors=True)
        if template_directory.exists():
            shutil.copytree(template_directory, data_directory)

    with mock.patch.dict(os.environ, variables):
        _measure_start_up(bench, "first start", data_directory, reset_data_directory)
        shutil.rmtree(data_directory)
        _fill_store(data_directory, 1000)
        data_directory.rename(template_directory)
        _measure_start_up(bench, "1,000 cases, one reopened", data_directory, reset_data_directory)


def _measure_start_up(bench, size, data_directory, reset_data_directory):
    def time_milestone(name):
        reset_data_directory()
        seconds = bench.time_command("python", DRIVER_PATH, name, repeats=1)
        if name != "result":
            with closing(CaseStore(data_directory)) as store:
                assert store.resume_live_case().get_state().form["consciousness"] == 1
        return seconds

    # Interleaved, so that background load affects all equally.
    rounds = [
        [bench.time_command("python", *BARE_ARGUMENTS, repeats=1), *map(time_milestone, MILESTONES)]
        for _ in range(REPEAT_COUNT)
    ]
    bare_seconds, *milestone_seconds = np.median(rounds, axis=0)
    for (title, max_ratio), seconds in zip(MILESTONES.values(), milestone_seconds, strict=True):
        bench.record_result(
            title,
            "window",
            size,
            seconds,
            baseline_name=BASELINE_NAME,
            baseline=bare_seconds,
            max_ratio=max_ratio,
        )
    bench.record_result(
        "Memory",
        "window",
        size,
        _measure_megabytes(DRIVER_PATH, "result"),
        baseline_name=BASELINE_NAME,
        baseline=_measure_megabytes(*BARE_ARGUMENTS),
        limit=200,
        unit="MB",
    )


def _measure_megabytes(*arguments):
    environment = {**os.environ, "MEMORY": "1"}
    process = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, check=True
    )
    return int(process.stdout) / 1e6


def _fill_store(directory, count):
    events = DEMO_PATIENTS["occlusion"].build_case(get_current_time()).events
    with closing(CaseStore(directory)) as store:
        store.import_cases(Case(events) for _ in range(count - 1))
        store.set_live_case(Case(events))
