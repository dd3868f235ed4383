import json
import threading

import pytest

from app.handover import outbox
from ingest.cases.case import Case
from ingest.cases.events import Answered
from tests.app.window.conftest import launch

__all__ = ["launch"]


@pytest.fixture
def start(launch, tmp_path, qtbot, monkeypatch):
    monkeypatch.setattr(outbox, "SEND_DELAY_MS", 1)
    monkeypatch.setattr(outbox, "RETRY_INTERVAL_MS", 200)

    def start_window():
        window = launch()
        window.workspace.update_settings(outbox_directory=str(tmp_path / "outbox"))
        qtbot.waitUntil(lambda: window.findChild(outbox.Outbox) is not None)
        return window

    return start_window


def add_milestone(workspace, name, patient_id):
    workspace.add_event(Answered({"id": patient_id, name: workspace.clock()}))


def list_queued_ids(workspace):
    entries = json.loads((workspace.data_directory / outbox.QUEUE_FILE_NAME).read_bytes())
    return {case_id for case_id, _ in entries}


def test_only_real_cases_and_milestones_that_stand_are_written(start, tmp_path, qtbot):
    (directory := tmp_path / "outbox").mkdir()
    workspace = start().workspace
    workspace.open_case(Case(fictional=True))
    add_milestone(workspace, "pre_alert_at", "fictional")
    workspace.start_new_case()
    add_milestone(workspace, "pre_alert_at", "undone")
    workspace.undo_last_entry()
    workspace.start_new_case()
    add_milestone(workspace, "pre_alert_at", "A7")
    add_milestone(workspace, "arrived_at", "A7")
    qtbot.waitUntil(lambda: any(directory.glob("*-arrival.fhir.json")), timeout=30_000)
    names = sorted(path.name.split("-", 4)[4] for path in directory.iterdir())
    assert names == ["arrival.fhir.json", "arrival.pdf", "pre-alert.fhir.json", "pre-alert.pdf"]
    assert all(workspace.case.id[:8] in path.name for path in directory.iterdir())
    assert all(path.read_bytes().startswith(b"%PDF") for path in directory.glob("*.pdf"))


def test_missing_directory_is_reported_and_retried_after_a_restart(start, tmp_path, qtbot):
    directory, window = tmp_path / "outbox", start()
    add_milestone(window.workspace, "arrived_at", "first")
    window.workspace.start_new_case()
    window.workspace.add_event(Answered({"id": "second"}))
    qtbot.waitUntil(lambda: "outbox" in window.banners.problems.label.text(), timeout=30_000)
    assert not directory.exists()
    window.workspace.close()
    directory.mkdir()
    workspace = start().workspace
    qtbot.waitUntil(lambda: list_queued_ids(workspace) == {workspace.case.id}, timeout=30_000)
    (path,) = directory.glob("*.json")
    resources = [entry["resource"] for entry in json.loads(path.read_bytes())["entry"]]
    (patient,) = (each for each in resources if each["resourceType"] == "Patient")
    assert patient["identifier"] == [{"value": "first"}]
    assert not workspace.outbox_problem


def test_corrected_patient_id_replaces_the_delivered_handover(start, tmp_path, qtbot):
    (directory := tmp_path / "outbox").mkdir()
    workspace = start().workspace
    add_milestone(workspace, "arrived_at", "wrong-id")
    qtbot.waitUntil(lambda: any(directory.glob("*.json")), timeout=30_000)
    (path,) = directory.glob("*.json")
    workspace.add_event(Answered({"id": "correct-id"}))
    qtbot.waitUntil(lambda: b"correct-id" in path.read_bytes(), timeout=30_000)
    assert b"wrong-id" not in path.read_bytes()


def test_deleted_case_is_not_delivered_by_a_retry(start, tmp_path, qtbot):
    directory, workspace = tmp_path / "outbox", start().workspace
    add_milestone(workspace, "arrived_at", "deleted")
    case_id = workspace.case.id
    qtbot.waitUntil(lambda: bool(workspace.outbox_problem), timeout=30_000)
    workspace.start_new_case()
    workspace.store.delete_cases([case_id])
    qtbot.waitUntil(lambda: not workspace.outbox_problem, timeout=30_000)
    assert case_id not in list_queued_ids(workspace)
    assert not directory.exists()


def test_crash_directly_after_a_milestone_is_stored_loses_no_delivery(start, tmp_path, qtbot):
    (directory := tmp_path / "outbox").mkdir()
    workspace = start().workspace
    workspace.case.add_event(Answered({"pre_alert_at": workspace.clock()}))  # Emits no signal.
    queue_path = workspace.data_directory / outbox.QUEUE_FILE_NAME
    queue_at_crash = queue_path.read_bytes()
    workspace.close()
    queue_path.write_bytes(queue_at_crash)
    workspace = start().workspace
    qtbot.waitUntil(lambda: b"pre_alert_at" not in queue_path.read_bytes(), timeout=30_000)
    qtbot.wait(50)
    assert [path.name.split("-", 4)[4] for path in directory.glob("*.json")] == [
        "pre-alert.fhir.json"
    ]
    workspace.add_event(Answered({"id": "corrected"}))
    assert b"pre_alert_at" in queue_path.read_bytes()


def test_delivery_waits_for_a_lost_key_and_blocks_no_other(start, tmp_path, qtbot):
    directory, workspace = tmp_path / "outbox", start().workspace
    add_milestone(workspace, "arrived_at", "before-the-move")
    first_id = workspace.case.id
    workspace.close()
    key_path = (workspace.data_directory / "cases.key").rename(tmp_path / "cases.key")
    directory.mkdir()
    workspace = start().workspace
    assert "ictus cases recover" in workspace.store.problem
    add_milestone(workspace, "arrived_at", "after-the-move")
    qtbot.waitUntil(lambda: any(directory.glob("*.json")), timeout=30_000)
    workspace.close()
    key_path.rename(workspace.data_directory / "cases.key")
    start()
    qtbot.waitUntil(lambda: any(directory.glob(f"*{first_id[:8]}*.json")), timeout=30_000)


def test_pdf_is_rendered_outside_the_gui_thread(start, tmp_path, qtbot, monkeypatch):
    (directory := tmp_path / "outbox").mkdir()
    threads, render_files = [], outbox._render_files

    def record_thread(*arguments):
        threads.append(threading.current_thread())
        return render_files(*arguments)

    monkeypatch.setattr(outbox, "_render_files", record_thread)
    add_milestone(start().workspace, "arrived_at", "A7")
    qtbot.waitUntil(lambda: any(directory.glob("*.json")), timeout=30_000)
    assert threads
    assert threading.main_thread() not in threads
