"""Benchmarks of replay (timeline drag, probability curve) and teaching (scenario, export)."""

import gc
import os
import time
from contextlib import closing
from functools import partial

import numpy as np
from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from app.pages.file_export import write_csv_rows
from app.pages.replay.case_chooser import list_case_file_entries
from app.pages.replay.probability_curve import sample_curve
from app.pages.teaching.answer_key import play_answer_key
from app.pages.teaching.attempt_log import build_attempt
from app.pages.teaching.attempt_table import build_attempt_rows
from app.pages.teaching.grading import grade_scenario
from app.pages.teaching.library import load_bundled_lessons
from app.session.case_timeline import CaseTimeline
from app.session.workspace import Workspace
from app.storage.key_store import FileKeyStore
from app.window.application import start_application
from app.window.main_window import MainWindow
from ingest.cases.file import read_case_file, write_case_file
from tests.app.pages.replay.recorded_cases import (
    make_recorded_case,
    make_recording,
    make_two_hour_case,
)
from tests.app.support.layout_checks import process_events

MOVE_COUNT = 300
LEFT_BUTTON = Qt.MouseButton.LeftButton


def run_benchmarks(bench):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    start_application()
    with closing(
        Workspace(data_directory=bench.directory / "replay", key_store=FileKeyStore())
    ) as workspace:
        window = MainWindow(workspace)
        window.show()
        case_timelines = {
            "17 min case": CaseTimeline(make_recorded_case(workspace.bundle)),
            "2 h export at 1 Hz": CaseTimeline.from_recording(make_recording(7200, interval=1)),
            "2 h case, export growing every 30 s": CaseTimeline(
                make_two_hour_case(workspace.bundle)
            ),
        }
        gc.freeze()  # as the command does
        for size, case_timeline in case_timelines.items():
            _measure_replay(bench, window, size, case_timeline)
        _measure_case_file_listing(bench, workspace.bundle)
        _measure_teaching(bench, window)
        gc.unfreeze()


def _measure_replay(bench, window, size, case_timeline):
    workspace = window.workspace
    workspace.show_page("replay")
    page = window.pages["replay"]
    bench.record_result(
        "Open a replay",
        "window",
        size,
        bench.time_call(lambda: _run_and_paint(page.play, case_timeline), 3),
    )
    for tab in ("exam", "vitals"):
        page.player.form.show_tab(tab)
        p99 = _measure_drag(bench, page.player.controls.plot)
        bench.record_result(f"Drag, {tab} tab, 99th percentile", "window", size, p99, limit=0.016)
    page.player.curve_runner.discard_pending_tasks()

    def get_triage_at(position):
        return case_timeline.compute_frame(position, workspace.bundle, workspace.protocol).triage

    seconds = bench.time_call(lambda: [*sample_curve(case_timeline, get_triage_at)], 1)
    bench.record_result("P(LVO) curve, off the window's thread", "Python", size, seconds)


def _measure_drag(bench, timeline):
    """Drag across `timeline` and back, and return the 99th percentile of a move's wall time."""
    sweep = np.linspace(0, timeline.length, MOVE_COUNT // 2)
    points = [
        QPoint(round(timeline.position_to_x(position)), 50) for position in (*sweep, *sweep[::-1])
    ]
    QTest.mousePress(timeline, LEFT_BUTTON, pos=points[1])
    process_events()
    timestamps = []
    for point in points:
        timestamps.append((time.perf_counter(), time.thread_time()))
        _run_and_paint(QTest.mouseMove, timeline, point)
    wall, cpu = np.diff(timestamps, axis=0).T
    QTest.mouseRelease(timeline, LEFT_BUTTON, pos=points[-1])
    median, p99 = 1000 * np.percentile(cpu, (50, 99))
    bench.log_message(
        f"Processor time a move: median {median:.1f} ms, 99th percentile {p99:.1f} ms"
    )
    return np.percentile(wall, 99)


def _measure_teaching(bench, window):
    workspace, lesson = window.workspace, load_bundled_lessons()[0]
    workspace.show_page("teaching")
    page = window.pages["teaching"]
    seconds = bench.time_call(lambda: _run_and_paint(page.start_scenario, lesson))
    bench.record_result("Open a scenario", "window", "one case", seconds)
    setup = workspace.bundle, workspace.protocol
    marked = grade_scenario(play_answer_key(lesson, *setup), *setup)
    attempt = build_attempt(marked, "Class", "", workspace.clock())
    for count in (12, 10_000):
        attempts = [replace(attempt, trainee=f"Trainee {n // 12}") for n in range(count)]
        export = partial(_export_attempts, attempts, bench.directory / "class.csv")
        bench.record_result(
            "Export a class", "Python", f"{count:,} answers", bench.time_call(export, 3)
        )


def _export_attempts(attempts, path):
    write_csv_rows(build_attempt_rows(attempts), path)


def _measure_case_file_listing(bench, bundle):
    case, path = make_recorded_case(bundle), bench.directory / "replay.ictuscase"
    for count in (10, 300):
        write_case_file(path, [case] * count)
        seconds = bench.time_call(lambda: list_case_file_entries(path, None), 1)
        baseline = bench.time_call(lambda: sum(1 for _ in read_case_file(path)), 1)
        feature, size = "List a case file to replay", f"{count} cases"
        bench.record_result(
            feature, "Python", size, seconds, baseline_name="only reading it", baseline=baseline
        )


def _run_and_paint(action, *arguments):
    action(*arguments)
    process_events()
