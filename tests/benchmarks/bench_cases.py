"""Benchmarks of the case store, case list, case files, audit, monitor import and handover."""

import bz2
import os
import sqlite3
import tarfile
import time
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import count, cycle

import msgspec
import numpy as np
from PySide6.QtWidgets import QApplication

from app.handover.fhir import build_fhir_bundle
from app.handover.pdf import render_handover_pdf
from app.handover.qr import render_qr_image
from app.handover.text import Handover, build_radio_text
from app.pages.audit.outcome_import_dialog import add_diagnoses_incrementally
from app.pages.audit.outcome_matching import (
    collect_new_diagnoses,
    match_rows_to_cases,
    read_outcome_rows,
)
from app.pages.audit.page import AuditPage
from app.pages.cases.page import CasesPage
from app.session.workspace import Workspace
from app.storage.case_store import CaseStore
from ingest.cases.case import Case
from ingest.cases.events import Answered, DestinationDecided, RecordingAttached
from ingest.cases.file import read_case_file, write_case_file
from ingest.monitors import read_export
from tests.app.pages.audit.case_factory import make_finished_case
from tests.app.support.layout_checks import process_events
from tests.benchmarks.harness import create_qt_application
from tests.ingest.cases.builders import get_time_at_minute, make_recording, make_twelve_lead

FRAME_SECONDS = 0.016
FINDINGS = {"age": 74, "arm_right": 4, "leg_right": 3, "gaze": 2, "face": 2, "commands": 1}


def run_benchmarks(bench):
    _ = create_qt_application()
    os.environ["ICTUS_HOME"] = str(bench.directory / "cases-home")
    workspace = Workspace()
    case = _build_two_hour_case(workspace)
    _measure_handover(bench, workspace)
    _measure_past_state(bench, case)
    _measure_case_files(bench, case)
    for size in (100, 10_000):
        _fill_store(workspace.store, size)
        _measure_commit(bench, workspace.store, size)
        _measure_case_list(bench, workspace, size)
        _measure_outcome_import(bench, workspace, size)
        _measure_audit(bench, workspace, size)
    if bench.data_directory.is_dir():
        for size, path in _extract_real_exports(bench).items():
            _measure_monitor_import(bench, workspace, size, path)
    else:
        bench.log_message("No real exports, so monitor import is not timed.")
    workspace.close()


def _build_two_hour_case(workspace):
    """Return a case with 60 answers and their results, two hours of readings and a 12-lead."""
    rng, minutes = np.random.default_rng(0), np.arange(0, 120, 0.5).tolist()
    levels = {"sbp": 160, "dbp": 90, "heart_rate": 80, "spo2": 90}
    signals = {s: {m: v + rng.integers(9) for m in minutes} for s, v in levels.items()}
    recording = replace(make_recording(**signals), twelve_leads=(make_twelve_lead(5),))
    workspace.clock = partial(get_time_at_minute, 0)
    workspace.add_event(RecordingAttached.from_recording(recording, at=get_time_at_minute(0)))
    for step, name in zip(range(1, 61), cycle(FINDINGS)):
        workspace.clock = partial(get_time_at_minute, 2 * step)
        workspace.add_event(Answered({name: FINDINGS[name] - step // 6 % 2}, at=workspace.clock()))
    workspace.add_event(DestinationDecided("thrombectomy_centre", at=get_time_at_minute(120)))
    return workspace.case


def _measure_99th_percentile(action, repeats=300):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return float(np.percentile(times, 99))


def _measure_handover(bench, workspace):
    handover = Handover(workspace.triage, workspace.state)
    formats = {
        "Handover text": build_radio_text,
        "Handover QR code": lambda handover: render_qr_image(build_radio_text(handover)),
        "Handover PDF": render_handover_pdf,
        "Handover FHIR": build_fhir_bundle,
    }
    for name, render in formats.items():
        bench.record_result(
            name, "Python", "2 h, 12-lead", bench.time_call(partial(render, handover))
        )


def _measure_past_state(bench, case):
    times = cycle(np.linspace(0, 120, 300).tolist())
    seconds = _measure_99th_percentile(
        lambda: case.get_state(get_time_at_minute(next(times))).observe()
    )
    size = f"2 h, {len(case.events)} events"
    bench.record_result(
        "Case at a past moment, 99th percentile", "Python", size, seconds, limit=FRAME_SECONDS
    )


def _measure_case_files(bench, case):
    path = bench.directory / "bench.ictuscase"
    for kind, passphrase in (("de-identified", None), ("encrypted", "several long words")):
        for size in (1, 100):
            write = partial(write_case_file, path, [case] * size, passphrase)
            cases = f"{size} x 2 h"
            bench.record_result(f"Export, {kind}", "Python", cases, bench.time_call(write, 1))
            seconds = bench.time_call(lambda p=passphrase: list(read_case_file(path, p)), 1)
            bench.record_result(f"Read case file, {kind}", "Python", cases, seconds)


def _fill_store(store, size):
    numbers = range(len(store.list_summaries()), size)
    store.import_cases(Case(_build_short_case(number)) for number in numbers)


def _build_short_case(number):
    at = get_time_at_minute(0) - timedelta(hours=number)
    answers = {"id": f"P{number:06}", "notes": "found at home by a neighbour", **FINDINGS}
    entries = [Answered({name: value}, at=at) for name, value in answers.items()]
    return entries + make_finished_case(None, at=at).events[1:]


def _measure_commit(bench, store, size):
    case, numbers = Case(), count()
    store.set_live_case(case)
    seconds = _measure_99th_percentile(
        lambda: case.add_event(Answered({"gaze": next(numbers) % 3}))
    )
    body = msgspec.json.encode(case.events[0])
    with closing(
        sqlite3.connect(bench.directory / f"plain-{size}.db", isolation_level=None)
    ) as connection:
        connection.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; CREATE TABLE t (b)"
        )
        baseline = _measure_99th_percentile(
            lambda: connection.execute("INSERT INTO t VALUES (?)", (body,))
        )
    bench.record_result(
        "Commit an event, 99th percentile",
        "Python",
        f"{size:,} cases",
        seconds,
        baseline_name="one unencrypted SQLite insert",
        baseline=baseline,
        limit=FRAME_SECONDS,
    )

    def reopen():
        with closing(CaseStore(bench.directory / "cases-home")) as reopened_store:
            reopened_store.resume_live_case()

    bench.record_result(
        "Open the store and resume", "Python", f"{size:,} cases", bench.time_call(reopen)
    )


def _measure_case_list(bench, workspace, size):
    page = CasesPage(workspace)
    page.resize(1024, 700)
    page.show()
    for feature, query in (("Case list", ""), ("Case search, oldest", f"p{size - 1:06}")):
        seconds = bench.time_call(lambda query=query: (page.search(query), process_events()))
        bench.record_result(feature, "window", f"{size:,} cases", seconds)
    page.close()


def _measure_audit(bench, workspace, size):
    page = AuditPage(workspace)
    page.resize(1024, 700)
    page.show()
    iteration_seconds = []

    def count_cases():
        page.open()
        while page.is_counting:
            iteration_seconds.append(bench.time_call(QApplication.processEvents, 1))

    cases, baseline = f"{size:,} cases", bench.time_call(workspace.store.list_summaries)
    seconds = bench.time_call(count_cases)
    bench.record_result(
        "Audit", "window", cases, seconds, baseline_name="listing them", baseline=baseline
    )
    bench.record_result(
        "Longest pause while auditing",
        "window",
        cases,
        max(iteration_seconds),
        limit=3 * FRAME_SECONDS,
    )
    page.close()


def _measure_outcome_import(bench, workspace, size):
    path, cases = bench.directory / "outcomes.csv", workspace.store.list_summaries()
    rows = (f"{case.patient_id},{case.started_at:%Y-%m-%d},lvo" for case in cases)
    path.write_text("\n".join(["id,date,diagnosis", *rows]), "utf-8")
    seconds = bench.time_call(lambda: match_rows_to_cases(read_outcome_rows(path), cases), 3)
    bench.record_result("Match outcomes to cases", "Python", f"{size:,} rows", seconds)
    new_outcomes = collect_new_diagnoses(match_rows_to_cases(read_outcome_rows(path), cases))
    seconds = bench.time_call(lambda: list(add_diagnoses_incrementally(workspace, new_outcomes)), 1)
    bench.record_result("Add outcomes to cases", "Python", f"{len(new_outcomes):,} cases", seconds)


def _extract_real_exports(bench):
    directory, zoll = bench.directory / "arriving", bench.directory / "zoll-case.json"
    with tarfile.open(bench.data_directory / "lifepak" / "LP15.tar.gz") as export:
        export.extractall(directory, filter="data")
    zoll.write_bytes(
        bz2.decompress((bench.data_directory / "zoll" / "ZOLL_test_case.json.bz2").read_bytes())
    )
    return {"real LIFEPAK, 37 MB": directory, "real ZOLL, 37 MB": zoll}


def _measure_monitor_import(bench, workspace, size, path):
    controller = workspace.start_monitor_import()

    def import_export():
        workspace.start_new_case()
        controller.import_path(path)
        while controller.is_importing:
            time.sleep(0.001)
            QApplication.processEvents()

    baseline = bench.time_call(partial(read_export, path))
    bench.record_result(
        "Import to offer",
        "window",
        size,
        bench.time_call(import_export),
        baseline_name="reading it",
        baseline=baseline,
    )
    workspace.start_new_case()
    controller.import_path(path)
    taps = _time_answers_while(workspace, lambda: controller.is_importing)
    controller.accept_offer(controller.offer, as_just_measured=True)
    taps += _time_answers_while(workspace, lambda: controller.is_reading_waveforms)
    remaining = iter(taps)
    idle = _time_answers_while(workspace, lambda: next(remaining, None) is not None)
    bench.record_result(
        "Slowest answer while an export is read",
        "Python",
        size,
        max(taps),
        baseline_name="with nothing being read",
        baseline=max(idle),
        limit=FRAME_SECONDS,
    )


def _time_answers_while(workspace, is_busy):
    """Return each answer's latency, including waits for the GIL and for pending Qt events."""
    taps, levels = [], cycle(range(3))
    while is_busy():
        start = time.perf_counter()
        time.sleep(0.01)
        QApplication.processEvents()
        workspace.add_event(Answered({"gaze": next(levels)}, at=workspace.clock()))
        taps.append(time.perf_counter() - start - 0.01)
    return taps
