import os
import queue
import random
import shutil
import signal
import stat
import sys
import threading
import time
from contextlib import closing, contextmanager
from datetime import timedelta
from itertools import count
from pathlib import Path
from typing import get_args

import msgspec
import pytest
import sqlcipher3

from app.storage.case_store import CaseStore
from app.storage.case_summary import CaseSummary
from app.storage.key_store import FileKeyStore, VaultKeyStore
from app.storage.search_query import parse_search_query
from ingest.cases.case import Case
from ingest.cases.events import (
    Answered,
    CaseEvent,
    DestinationDecided,
    ExaminationStarted,
    OutcomeRecorded,
    PositionEntered,
    PositionMeasured,
    RecordingAttached,
    RecordingDetached,
    Redacted,
    ResultShown,
    TreatmentGiven,
)
from ingest.cases.position import Position
from ingest.cases.redaction import redact_removed_recordings
from ingest.core.errors import InputError
from ingest.core.times import get_current_time
from tests.ingest.cases.builders import get_time_at_minute, make_recording, make_result

SAMPLES = Path(__file__).with_name("samples")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork, modes or limits")


@pytest.fixture
def reopen_store(tmp_path):
    """Return a function that closes the previous store and opens a new one, as a restart does."""
    stores = []

    def reopen(key_store=None):
        while stores:
            stores.pop().close()
        stores.append(CaseStore(tmp_path, key_store or FileKeyStore()))
        return stores[0]

    yield reopen
    stores[0].close()


def add_patient(store, name, **answers):
    store.set_live_case(case := Case())
    case.add_event(Answered({"id": name, **answers}))
    return case


def list_patient_ids(store, query=""):
    return [summary.patient_id for summary in store.list_summaries(parse_search_query(query))]


def test_the_live_case_is_resumed_unless_replaced_or_expired(reopen_store):
    store = reopen_store()
    case = add_patient(store, "A", last_known_well=get_time_at_minute(0))
    case.add_event(RecordingAttached.from_recording(make_recording(sbp={0: 150})))
    store = reopen_store()
    assert store.resume_live_case().events == case.events
    store.set_live_case(Case())
    store = reopen_store()
    store.resume_live_case().add_event(
        Answered({"id": "B"}, at=get_current_time() - timedelta(hours=13))
    )
    store = reopen_store()
    assert (store.resume_live_case().events, list_patient_ids(store)) == ([], ["A", "B"])


def make_event(number, at=None):
    """Return event `number` of a sequence of results, entries, positions and multi-page notes."""
    at = at or get_current_time().replace(microsecond=0, second=0, minute=0)
    if number % 3 == 1:
        return ResultShown(make_result(warnings=(str(number),)), at=at)
    if number % 6 == 2:
        return ExaminationStarted({"gaze": number % 3, "arm_left": number % 5}, at=at)
    if number % 6 == 3:
        return Answered({"departed_at": at, "leg_left": number % 5}, at=at)
    if number % 12 == 5:
        return TreatmentGiven("antihypertensive_at", at=at)
    if number % 12 in (6, 11):
        position = Position(40 + number / 1e4, -3.7, "gps" if number % 2 else "map", {"A": 12.5})
        event_type = PositionMeasured if number % 2 else PositionEntered
        return event_type(position, {"A": {"B": 20.0}}, at=at)
    return Answered({"notes": f"{number} " * (3000 if number % 7 == 0 else 1)}, at=at)


def write_until_killed(directory, pipe):
    try:
        os.write(pipe, b"s")
        store = CaseStore(directory)
        case = store.resume_live_case()
        for number in count(len(case.events)):
            case.add_event(make_event(number))
            os.write(pipe, b"!" if store.problem else b".")
    finally:
        os._exit(1)


def start_and_kill_writer(directory, event_count, delay_seconds):
    """Kill a writer `delay_seconds` after `event_count` saves; return its reported save count."""
    read_fd, write_fd = os.pipe()
    if (child_pid := os.fork()) == 0:
        os.close(read_fd)  # If the test exits, the broken pipe ends the child.
        write_until_killed(directory, write_fd)
    os.close(write_fd)
    with os.fdopen(read_fd, "rb", buffering=0) as pipe:
        reported = b"".join(pipe.read(1) for _ in range(event_count + 1))
        time.sleep(delay_seconds)
        os.kill(child_pid, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1]) == -signal.SIGKILL
        reported += pipe.read()
    assert b"!" not in reported
    return reported.count(b".")


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork.*")  # The child uses none of the parent's threads.
def test_200_kills_lose_nothing_that_was_reported_saved(tmp_path):
    rng, stored_counts = random.Random(0), {}
    for iteration in range(200):
        directory = tmp_path / str(iteration // 5)  # Every fifth kill interrupts a new store.
        saved_count = stored_counts.get(directory, 0) + start_and_kill_writer(
            directory, event_count=rng.randrange(3), delay_seconds=rng.uniform(0, 0.004)
        )
        store = CaseStore(directory)
        case = store.resume_live_case()
        events, problem = case.events, store.problem
        store.close()
        assert problem is None
        assert saved_count <= len(events) <= saved_count + 1
        for number, event in enumerate(events):
            assert event == make_event(number, event.at)
        started_count = sum(isinstance(event, ExaminationStarted) for event in events)
        examinations = case.get_state().observe().examinations
        assert sum("gaze" in item.answers for item in examinations) == started_count
        stored_counts[directory] = len(events)
    assert sum(stored_counts.values()) >= 200


def test_each_commit_is_flushed_to_the_disk_off_the_callers_thread(reopen_store, monkeypatch):
    store, flushed = reopen_store(), queue.SimpleQueue()
    case = add_patient(store, "A")
    store = reopen_store()
    monkeypatch.setattr(os, "fsync", lambda file: flushed.put(threading.current_thread()))
    store.load_case(case.id).add_event(Answered({"gaze": 2}))
    assert flushed.get(timeout=20) is not threading.current_thread()


def test_nothing_readable_reaches_the_disk(reopen_store, tmp_path):
    add_patient(reopen_store(), "Zacarias", notes="Sintrom")
    written = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert not any(word in written.lower() for word in (b"zacarias", b"sintrom", b"sqlite"))


@posix_only
def test_only_the_owner_can_read_the_key(reopen_store, tmp_path):
    add_patient(reopen_store(), "A")
    assert stat.S_IMODE((tmp_path / "cases.key").stat().st_mode) == 0o600


class FakeVault(dict):
    locked = False

    def get_password(self, service, username):
        if self.locked:
            raise RuntimeError("locked")
        return self.get(service)

    def set_password(self, service, username, password):
        self[service] = password


def test_with_a_credential_store_no_key_is_on_disk_and_a_locked_one_loses_nothing(
    reopen_store, tmp_path
):
    vault = FakeVault()
    add_patient(reopen_store(VaultKeyStore(vault)), "A")
    assert not list(tmp_path.glob("*.key"))
    vault.locked = True
    store = reopen_store(VaultKeyStore(vault))
    add_patient(store, "B")
    assert store.has_unsaved_cases
    vault.locked = False
    store.flush_unsaved()
    assert store.problem is None
    assert list_patient_ids(reopen_store(VaultKeyStore(vault))) == ["B", "A"]


def delete_key(directory):
    (directory / "cases.key").unlink()


def overwrite_key(directory):
    (directory / "cases.key").write_text("0" * 64)


def corrupt_header(directory):
    with (directory / "cases.db").open("r+b") as file:
        file.write(b"\xff" * 500)


def raise_schema_version(directory):
    connection = sqlcipher3.connect(str(directory / "cases.db"))
    connection.execute(f"PRAGMA key = \"x'{(directory / 'cases.key').read_text()}'\"")
    connection.execute("PRAGMA user_version = 3")
    connection.close()


@pytest.mark.parametrize(
    ("corrupt", "expected_text"),
    [
        (delete_key, "is lost"),
        (overwrite_key, "key is wrong"),
        (corrupt_header, "damaged"),
        (raise_schema_version, "newer"),
    ],
)
def test_a_store_that_will_not_open_is_explained_and_left_alone(
    reopen_store, tmp_path, corrupt, expected_text, capfd
):
    store = reopen_store()
    add_patient(store, "A")
    store.close()
    intact = {path: path.read_bytes() for path in tmp_path.iterdir()}
    corrupt(tmp_path)
    corrupted_files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    add_patient(reopen_store(), "B")
    store = reopen_store()
    assert expected_text in store.problem
    assert store.resume_live_case().get_state().form == {"id": "B"}
    assert {path: path.read_bytes() for path in corrupted_files} == corrupted_files
    assert capfd.readouterr().err == ""
    for path, content in intact.items():
        path.write_bytes(content)
    store = reopen_store()
    assert (store.problem, list_patient_ids(store)) == (None, ["B", "A"])


def test_a_new_case_is_saved_whichever_page_is_corrupt(reopen_store, tmp_path):
    store = reopen_store()
    add_patient(store, "A", notes="x" * 9000)
    store.close()
    intact = (tmp_path / "cases.db").read_bytes()
    for start in range(4096, len(intact), 4096):
        for extra_path in tmp_path.glob("cases-*"):
            extra_path.unlink()
        (tmp_path / "cases.db").write_bytes(intact[: start + 99] + b"?" * 9 + intact[start + 108 :])
        store = reopen_store()
        store.resume_live_case()
        case = add_patient(store, "B")
        case.add_event(RecordingAttached.from_recording(make_recording(sbp={0: 150})))
        assert not store.has_unsaved_cases
        store = reopen_store()
        assert store.resume_live_case().events == case.events
        store.close()


@contextmanager
def simulate_full_disk():
    """Make the kernel reject every write to a file."""
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@posix_only
@pytest.mark.parametrize("from_launch", [False, True])
def test_events_are_buffered_while_the_disk_is_full_and_written_afterwards(
    reopen_store, from_launch
):
    store = reopen_store()
    add_patient(store, "A")
    if from_launch:
        store.close()
    with simulate_full_disk():
        store = reopen_store() if from_launch else store
        first = store.resume_live_case()
        first.add_event(Answered({"gaze": 2}))
        second = add_patient(store, "B")
        problem, listed = store.problem, list_patient_ids(store)
    assert "disk is full" in problem
    assert listed == ["B", "A"]
    store.flush_unsaved()
    assert store.problem is None
    store = reopen_store()
    assert store.load_case(first.id).events == first.events
    assert store.resume_live_case().events == second.events


def test_a_directory_that_cannot_be_created_does_not_stop_a_triage(tmp_path):
    (tmp_path / "home").write_text("in the way")
    store = CaseStore(tmp_path / "home", FileKeyStore())
    assert add_patient(store, "A").get_state().form == {"id": "A"}
    assert store.has_unsaved_cases
    (tmp_path / "home").unlink()
    store.flush_unsaved()
    assert store.problem is None
    store.close()


def test_deletion_overwrites_the_case_and_empties_the_log(reopen_store, tmp_path):
    store = reopen_store()
    deleted_case = add_patient(store, "A", notes="x" * 50_000)
    add_patient(store, "B")
    store = reopen_store()
    before = (tmp_path / "cases.db").read_bytes()
    loaded_case = store.load_case(deleted_case.id)
    store.delete_cases([deleted_case.id])
    after = (tmp_path / "cases.db").read_bytes()
    untouched = [start for start in range(0, len(before), 4096) if before[start:][:4096] in after]
    # The notes filled 24 pages, in the event and in the search words.
    assert len(before) // 4096 - len(untouched) >= 24
    assert (tmp_path / "cases.db-wal").stat().st_size == 0
    loaded_case.add_event(Answered({"age": 70}))
    assert list_patient_ids(store) == ["B"]
    with pytest.raises(InputError, match="no longer"):
        store.load_case(deleted_case.id)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", ["b-2", "A-1"]),
        ("a-1", ["A-1"]),
        ("NUNEZ", ["A-1"]),
        ("male", ["b-2"]),
        ("14/03/2026 74", ["A-1"]),
        ("14", ["b-2"]),
        ("lvo", ["A-1"]),
        ("thrombectomy", ["A-1"]),
        ("%", []),
        ("' OR 1=1 --", []),
    ],
)
def test_search(reopen_store, query, expected):
    store = reopen_store()
    first = {"id": "A-1", "age": 74, "sex": "female", "notes": "Calle Núñez"}
    store.import_cases(
        [
            Case(
                [
                    Answered(first, at=get_time_at_minute(0)),
                    DestinationDecided("thrombectomy_centre"),
                    OutcomeRecorded("lvo"),
                ]
            ),
            Case([Answered({"id": "b-2", "age": 14, "sex": "male"}, at=get_time_at_minute(5))]),
        ]
    )
    assert list_patient_ids(store, query) == expected


def test_an_import_extends_a_case_and_never_replaces_it(reopen_store):
    store = reopen_store()
    case = add_patient(store, "A")
    longer = Case([*case.events, OutcomeRecorded("lvo")], id=case.id)
    other = Case([Answered({"id": "B"})] * 3, id=case.id)
    assert [store.import_cases([copy]) for copy in (longer, longer, other)] == [1, 0, 0]
    assert reopen_store().load_case(case.id).events == longer.events


def test_a_version_1_store_opens(reopen_store, tmp_path):
    shutil.copy(SAMPLES / "version-1.db", tmp_path / "cases.db")
    (tmp_path / "cases.key").write_text("1" * 64)
    store = reopen_store()
    state = store.load_case(store.list_summaries()[0].id).get_state()
    assert (state.form["age"], state.diagnosis, store.problem) == (74, "lvo", None)
    assert state.observe().latest["sbp"][1] == 165
    assert store.list_summaries()[0].decisions.protocol is True


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("12 de Octubre", ["A 17"]),
        ("A 17", ["A 17"]),
        ("b 7", ["B-7"]),
        ("80", ["B-7", "A 17"]),
        ("portal 3", ["B-7"]),
        ("other side", ["B-7"]),
        ("26", []),
        ("10", []),
    ],
)
def test_search_finds_short_numbers_and_code_words_in_free_text(reopen_store, query, expected):
    store = reopen_store()
    decision = DestinationDecided("stroke_unit", "Hospital 12 de Octubre", at=get_time_at_minute(1))
    answers = {"id": "B-7", "age": 80, "notes": "Portal 3, other side"}
    store.import_cases(
        [
            Case([Answered({"id": "A 17", "age": 80}, at=get_time_at_minute(0)), decision]),
            Case([Answered(answers, at=get_time_at_minute(5))]),
        ]
    )
    assert list_patient_ids(store, query) == expected


def test_import_extends_a_case_whose_export_was_redacted(reopen_store):
    store = reopen_store()
    case = add_patient(store, "A")
    case.add_event(RecordingAttached.from_recording(make_recording(sbp={0: 231})))
    case.add_event(RecordingDetached())
    returned = Case([*redact_removed_recordings(case).events, OutcomeRecorded("lvo")], id=case.id)
    assert store.import_cases([returned]) == 1
    assert store.load_case(case.id).get_state().diagnosis == "lvo"


def test_writing_to_a_version_1_store_raises_its_version_and_keeps_its_cases(
    reopen_store, tmp_path
):
    shutil.copy(SAMPLES / "version-1.db", tmp_path / "cases.db")
    (tmp_path / "cases.key").write_text("1" * 64)
    store = reopen_store()
    case = store.load_case(store.list_summaries()[0].id)
    case.add_event(ResultShown(make_result("stroke_unit")))
    assert reopen_store().load_case(case.id).events == case.events
    with closing(sqlcipher3.connect(str(tmp_path / "cases.db"))) as connection:
        connection.execute(f"PRAGMA key = \"x'{'1' * 64}'\"")
        assert connection.execute("PRAGMA user_version").fetchall() == [(2,)]


def test_a_version_2_store_opens(reopen_store, tmp_path):
    shutil.copy(SAMPLES / "version-2.db", tmp_path / "cases.db")
    (tmp_path / "cases.key").write_text("2" * 64)
    store = reopen_store()
    summary, earlier_summary = store.list_summaries()
    state = store.load_case(earlier_summary.id).get_state()
    assert (state.form["age"], state.diagnosis, store.problem) == (74, "lvo", None)
    assert [alert.code for alert in state.result_event.result.alerts] == ["anticoagulant"]

    case = store.load_case(summary.id)
    # `Redacted` occurs only in exported cases.
    assert {type(event) for event in case.events} == {*get_args(CaseEvent)} - {Redacted}
    state = case.get_state()
    assert [item.answers["arm_right"] for item in state.observe().examinations] == [1, 4]
    assert state.recording.readings["sbp"].values.tolist() == [150, 165]
    assert (state.form["glucose_mg_dl"], len(state.twelve_leads)) == (112, 1)
    assert (state.position.point.source, state.decision.hospital) == ("gps", "Hospital Central")
    assert (summary.process.scene_minutes, summary.process.onset_to_door_minutes) == (18, 110)
    assert store.list_exported_ids(is_complete=True) == {case.id}


def test_a_summary_keeps_its_stored_keys():
    stored = {
        "id": "A",
        "started_at": "2026-03-14T10:00:00Z",
        "advised": "stroke_unit",
        "decided": "thrombectomy_centre",
        "calls": {"physician": True},
    }
    assert msgspec.to_builtins(msgspec.convert(stored, CaseSummary)) == stored
