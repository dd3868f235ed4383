import shutil
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from app.storage.case_export import export_cases
from app.storage.case_store import CaseStore
from app.storage.service.maintenance import run_maintenance
from ingest.cases.case import Case
from ingest.cases.events import Answered, OutcomeRecorded
from ingest.cases.file import read_case_file
from ingest.core.times import get_current_time
from tests.app.service.conftest import PASSPHRASE, generate_keys, run_ictus

DAY = timedelta(days=1)


def add_live_case(store, age):
    store.set_live_case(case := Case())
    case.add_event(Answered({"age": age}, at=get_current_time()))
    return case


def list_ages(store):
    return sorted(summary.age for summary in store.list_summaries())


def mark_exported(store, now, *cases, is_complete=True):
    store.record_export({case.id: len(case.events) for case in cases}, now, is_complete=is_complete)


@pytest.fixture
def store(ictus_home):
    with closing(CaseStore(ictus_home)) as case_store:
        yield case_store


def test_export_writes_new_or_all_cases_while_the_store_is_open(store, tmp_path):
    (passphrase_path := tmp_path / "passphrase.txt").write_text(f"{PASSPHRASE}\r\n", "utf-8-sig")

    def export_ids(name, *options):
        path = tmp_path / f"{name}.ictuscase"
        complete = ("--passphrase-file", passphrase_path)
        assert run_ictus("cases", "export", "--out", path, *complete, *options) == 0
        return {case.id for case in read_case_file(path, PASSPHRASE)} if path.exists() else None

    first, second = add_live_case(store, 61), add_live_case(store, 62)
    assert run_ictus("cases", "export", "--out", tmp_path) == 0
    [deidentified_path] = tmp_path.glob("ictus-cases-*.ictuscase")
    assert [case.deidentified for case in read_case_file(deidentified_path)] == [True, True]
    assert export_ids("1") == {first.id, second.id}
    assert export_ids("2") is None
    second.add_event(OutcomeRecorded("lvo", at=get_current_time()))
    assert not store.problem
    assert export_ids("3") == {second.id}
    assert export_ids("4", "--all") == {first.id, second.id}


def test_failed_or_cancelled_export_marks_nothing(store, tmp_path):
    case = add_live_case(store, 61)
    (existing_path := tmp_path / "earlier.ictuscase").write_bytes(b"earlier")
    assert run_ictus("cases", "export", "--out", existing_path) == 1
    assert existing_path.read_bytes() == b"earlier"
    assert run_ictus("cases", "export", "--out", tmp_path / "unplugged" / "a.ictuscase") == 1
    assert run_ictus("cases", "export", "--out", tmp_path / "missing-directory") == 1
    assert not (tmp_path / "missing-directory").exists()
    steps = export_cases(store, [case.id], tmp_path / "a.ictuscase", None, get_current_time())
    next(steps)
    steps.close()
    assert not store.list_exported_ids(is_complete=False)


def test_retention_deletes_only_complete_unchanged_exports(store):
    expired, changed, deidentified, _, live = (add_live_case(store, age) for age in range(61, 66))
    now = get_current_time()
    mark_exported(store, now, expired, changed, live)
    mark_exported(store, now, deidentified, is_complete=False)
    changed.add_event(OutcomeRecorded("lvo", at=now))
    deleted_counts = [run_maintenance(store, 3, now + day * DAY) for day in range(1, 7)]
    assert deleted_counts == [0, 0, 0, 1, 0, 0]
    assert list_ages(store) == [62, 63, 64, 65]


@pytest.mark.parametrize("clock_days", [[3650, 3650.1], [-3650, 0], [0.9, 0, 0.9, 0, 0.9]])
def test_clock_jump_does_not_expire_a_case(store, clock_days):
    now = get_current_time()
    mark_exported(store, now, add_live_case(store, 61))
    add_live_case(store, 62)
    for days in clock_days:
        run_maintenance(store, 1, now + days * DAY)
    assert list_ages(store) == [61, 62]


@pytest.mark.parametrize("has_other_key", [False, True])
def test_moved_store_is_recovered_only_with_its_recovery_key(
    store, key_directory, ictus_home, tmp_path, monkeypatch, has_other_key
):
    add_live_case(store, 61)
    assert run_ictus("service", "enrol", key_directory / "service.ictuskey") == 0
    store.close()
    moved = shutil.copytree(ictus_home, tmp_path / "moved", ignore=shutil.ignore_patterns("*.key"))
    monkeypatch.setenv("ICTUS_HOME", str(moved))
    if has_other_key:
        (moved / "cases.key").write_text("ab" * 32)
    other_key_path = generate_keys(tmp_path / "other") / "service-recovery.pem"
    assert run_ictus("cases", "recover", "--key", other_key_path) == 1
    assert run_ictus("cases", "export", "--out", tmp_path) == 1
    for _ in range(2):
        assert run_ictus("cases", "recover", "--key", key_directory / "service-recovery.pem") == 0
    with closing(CaseStore(moved)) as recovered:
        assert (list_ages(recovered), recovered.problem) == ([61], None)
    assert not has_other_key or (moved / "cases.key").read_text() == "ab" * 32


def test_version_1_store_is_exported_and_expires_only_when_not_live(ictus_home, tmp_path):
    shutil.copy(Path(__file__).parents[1] / "storage/samples/version-1.db", ictus_home / "cases.db")
    (ictus_home / "cases.key").write_text("1" * 64)
    now, path = get_current_time(), tmp_path / "old.ictuscase"
    with closing(CaseStore(ictus_home)) as store:
        [summary] = store.list_summaries()
        store.set_live_case(live_case := store.load_case(summary.id))
        events = live_case.events
        list(export_cases(store, [summary.id], path, PASSPHRASE, now))
        assert [case.events for case in read_case_file(path, PASSPHRASE)] == [events]
        assert sum(run_maintenance(store, 1, now + day * DAY) for day in (1, 2)) == 0
        add_live_case(store, 61)
        assert run_maintenance(store, 1, now + 3 * DAY) == 1
