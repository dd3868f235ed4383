"""Kills the real window while it is tapped. ICTUS_TEST_KILLS=40 makes a long run."""

import json
import os
import random
import subprocess
import sys
import time
from contextlib import closing
from itertools import count
from pathlib import Path

import msgspec
import pytest
from PySide6.QtWidgets import QApplication

from app.pages.teaching.attempt_log import AttemptLog
from app.storage.case_store import CaseStore
from models.region.paths import DEMO_POSITIONS
from tests.app.faults import tablet_actions as actions
from tests.app.faults.tablet_driver import TabletDriver, needs_pty
from tests.app.support.interaction import tap_buttons

pytestmark = [pytest.mark.slow, needs_pty]

KILL_COUNT = int(os.environ.get("ICTUS_TEST_KILLS", "4"))
STEPS = ("answer", "map", "search", "reexamine", "fix", "milestone", "drill", "new_patient")


def perform_step(tablet, step, rng):
    window = tablet.window
    actions.close_dialogs(window)
    tablet.workspace.show_page("assessment")
    window.assessment.form.show_tab("exam")
    section = window.assessment.form.current_tab
    match step:
        case "answer":
            tap_buttons(section.rows["gaze"], rng.choice(["Partial palsy", "Forced deviation"]))
        case "map":
            actions.tap_map(actions.open_route_map(window), rng)
            tap_buttons(window, "Set position here")
        case "search":
            actions.search_address(window)
        case "reexamine":
            section.switcher.reexamine_button.click()
        case "fix":
            tablet.advance_time(2)
            tablet.send_fix(*rng.choice([*DEMO_POSITIONS.values()]), knots=30)
        case "milestone":
            window.assessment.result_panel.primary_button.click()
            if tablet.workspace.state.decision is None:
                tap_buttons(window, "Thrombectomy centre")
        case "drill":
            tablet.workspace.show_page("teaching")
            tap_buttons(window, "Drill")
            actions.finish_scenario(window)
            window.close_pages()
        case "new_patient":
            tap_buttons(window, "New patient")


def report_state(tablet, step):
    """Print the live case and the count of finished scenarios, as a line of JSON."""
    tablet.assert_no_errors()
    workspace = tablet.workspace
    attempts, _ = AttemptLog(workspace.data_directory / "teaching/results.jsonl").read_attempts()
    report = {
        "step": step,
        "case_id": workspace.case.id,
        "events": workspace.case.events,
        "attempt_count": len(attempts),
    }
    print(msgspec.json.encode(report).decode(), flush=True)


def tap_until_killed(root, seed):
    """Run in the child process. If the test exits, the broken pipe ends it."""
    QApplication([])
    rng, tablet = random.Random(seed), TabletDriver(root, pytest.MonkeyPatch())
    report_state(tablet, "start")
    tablet.install_region()
    for step_index in count(seed * 5):
        step = STEPS[step_index % len(STEPS)]
        perform_step(tablet, step, rng)
        report_state(tablet, step)


def start_and_kill_window(root, seed):
    """Return the reports that a new process printed before it was killed."""
    command = [sys.executable, "-m", __name__, str(root), str(seed)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[3]) as child:
        lines = [child.stdout.readline() for _ in range(6)]
        time.sleep(random.Random(seed).uniform(0, 0.3))
        is_running = child.poll() is None
        child.kill()
        lines += child.stdout.readlines()
    assert is_running
    return [json.loads(line) for line in lines if line.endswith(b"\n")]


def test_every_acknowledged_tap_survives_a_kill(tmp_path):
    acknowledged_events, completed_steps, last_report = {}, set(), None
    for seed in range(KILL_COUNT):
        reports = start_and_kill_window(tmp_path, seed)
        if last_report and last_report["events"]:
            # Only "New patient", the step after a drill, may have replaced the live case.
            is_resumed = reports[0]["case_id"] == last_report["case_id"]
            assert is_resumed or (last_report["step"], reports[0]["events"]) == ("drill", [])
        last_report = reports[-1]
        completed_steps |= {report["step"] for report in reports}
        acknowledged_events |= {r["case_id"]: r["events"] for r in reports if r["events"]}
        with closing(CaseStore(tmp_path / "data")) as store:
            assert store.problem is None
            assert not any(summary.fictional for summary in store.list_summaries())
            for case_id, expected in acknowledged_events.items():
                stored = json.loads(msgspec.json.encode(store.load_case(case_id).events))
                assert stored[: len(expected)] == expected
        attempts, corrupt_count = AttemptLog(
            tmp_path / "data/teaching/results.jsonl"
        ).read_attempts()
        assert (len(attempts) - last_report["attempt_count"], corrupt_count) in ((0, 0), (1, 0))
    assert completed_steps == {"start", *STEPS}
    event_types = {event["type"] for events in acknowledged_events.values() for event in events}
    assert {"position_entered", "position_measured", "examination_started"} <= event_types


if __name__ == "__main__":
    try:
        tap_until_killed(Path(sys.argv[1]), int(sys.argv[2]))
    finally:
        sys.excepthook = sys.__excepthook__  # The driver's hook prints nothing.
