"""Prints, as JSON, the CPU seconds to add outcomes to stored cases and to export them.

It runs with either release 0.1.0 or this version on `PYTHONPATH`, so it imports by name.
Arguments: the release ("0.1.0" or "current"), the case count and the kind ("short" or "monitored").
"""

import json
import os
import pkgutil
import sys
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from PySide6.QtWidgets import QApplication

from ingest.cases.case import Case
from ingest.cases.events import Answered
from tests.benchmarks import bench_cases

# Each name's location in release 0.1.0 and in this version.
BENCH = "tests.benchmarks.bench_cases"
LOCATIONS = {
    "build_short_case": (f"{BENCH}:_short_case", f"{BENCH}:_build_short_case"),
    "get_time": (f"{BENCH}:minute", f"{BENCH}:get_time_at_minute"),
    "make_recording": (f"{BENCH}:monitor", f"{BENCH}:make_recording"),
    "attach": (f"{BENCH}:RecordingAttached.of", f"{BENCH}:RecordingAttached.from_recording"),
    "decide": (f"{BENCH}:Decided", f"{BENCH}:DestinationDecided"),
    "add_event": (f"{BENCH}:Workspace.add", f"{BENCH}:Workspace.add_event"),
    "import_cases": (f"{BENCH}:CaseStore.take_in", f"{BENCH}:CaseStore.import_cases"),
    "list_summaries": (f"{BENCH}:CaseStore.summaries", f"{BENCH}:CaseStore.list_summaries"),
    "add_outcomes": (f"{BENCH}:adding_steps", f"{BENCH}:add_diagnoses_incrementally"),
    "export_cases": (
        "app.cases.transfer:export_steps",
        "app.pages.cases.import_export:export_cases_incrementally",
    ),
}


def record_monitored_case(api, workspace):
    """Return the events of 20 minutes of readings, 12 answers with their results and a decision."""
    levels = {"sbp": 160, "dbp": 90, "heart_rate": 80, "spo2": 90}
    signals = {s: {n / 2: level + n * n % 9 for n in range(40)} for s, level in levels.items()}
    answers = bench_cases.FINDINGS | {"sex": "female", "arm_left": 0, "leg_left": 0}
    answers |= {"glucose_mg_dl": 110, "anticoagulant": False, "last_known_well": api.get_time(-60)}
    events = [
        api.attach(api.make_recording(**signals), at=api.get_time(0)),
        *(Answered({k: v}, at=api.get_time(n)) for n, (k, v) in enumerate(answers.items(), 1)),
        api.decide("thrombectomy_centre", at=api.get_time(20)),
    ]
    for event in events:
        workspace.clock = partial(getattr, event, "at")
        api.add_event(workspace, event)
        QApplication.processEvents()
    return workspace.case.events


def main(release, case_count, kind):
    index = ("0.1.0", "current").index(release)
    api = SimpleNamespace(**{k: pkgutil.resolve_name(v[index]) for k, v in LOCATIONS.items()})
    _, workspace = QApplication([]), bench_cases.Workspace()
    events = record_monitored_case(api, workspace) if kind == "monitored" else None
    for start in range(0, int(case_count), 100):
        cases = (Case(events or api.build_short_case(n)) for n in range(start, start + 100))
        api.import_cases(workspace.store, cases)
    case_ids = [summary.id for summary in api.list_summaries(workspace.store)]
    path = Path(os.environ["ICTUS_HOME"], "export.ictuscase")
    export = partial(api.export_cases, workspace.store, case_ids, path)
    seconds = {}
    for name, steps in {
        "Add outcomes to cases": api.add_outcomes(workspace, dict.fromkeys(case_ids, "lvo")),
        "Export the store, de-identified": export(None),
        "Export the store, encrypted": export("several long words"),
    }.items():
        start = time.process_time()
        list(steps)
        seconds[name] = time.process_time() - start
    workspace.close()
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
