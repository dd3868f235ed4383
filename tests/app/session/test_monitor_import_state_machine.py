"""The import rules, with real files and a real case store, but no Qt and no subprocess."""

import os
import random
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest

from app.session.imported_recording import ImportedRecording, describe_export
from app.session.monitor_import.state_machine import MonitorImportStateMachine
from app.storage.case_store import CaseStore
from ingest.cases.case import Case
from ingest.cases.deidentify import deidentify
from ingest.cases.events import Answered, ReadingExcluded, RecordingAttached, Undone
from ingest.core.errors import InputError
from ingest.core.times import to_wall_clock
from ingest.monitors import read_export
from ingest.monitors.exports import list_export_files
from ingest.recording import to_timedelta
from tests.ingest.cases.builders import get_time_at_minute, make_recording, make_twelve_lead
from tests.ingest.monitors import builders

STALE_WARNING = "Old export: it may be an earlier patient's."
REPLACE_WARNING = "It would replace the recording that is attached now."
PATIENT_A = {-9: 150, -6: 155, -3: 160}


class FakeSession:
    """A `CaseSession` with a settable clock, and helpers that feed its state machine."""

    is_inactive = False

    def __init__(self, directory):
        self.directory = directory
        self.now = get_time_at_minute(0)
        self.store = CaseStore(directory / "store")
        self.case = self.store.resume_live_case()
        self.waveform_requests = []
        self.machine = MonitorImportStateMachine(self, self.waveform_requests.append)

    def clock(self):
        return self.now

    @property
    def state(self):
        return self.case.get_state()

    @property
    def offer(self):
        return self.machine.offer

    @property
    def pressures(self):
        series = self.state.observe(self.now).readings.get("sbp")
        return series.values.tolist() if series else []

    def add_event(self, event):
        self.case.add_event(event)

    def open_case(self, case):
        self.store.set_live_case(case)
        self.case = case
        self.machine.reset_for_new_case()

    def restart(self):
        self.store.close()
        self.store = CaseStore(self.directory / "store")
        self.case = self.store.resume_live_case()
        self.machine = MonitorImportStateMachine(self, self.waveform_requests.append)

    def write_table(self, sbp_by_minute, name="a.csv", *, age_minutes=0):
        rows = [
            (f"{get_time_at_minute(m):%Y-%m-%d %H:%M}", sbp) for m, sbp in sbp_by_minute.items()
        ]
        return self.write_rows(rows, name, age_minutes=age_minutes)

    def write_rows(self, rows, name="a.csv", *, age_minutes=0):
        path = self.directory / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("time,sbp\n" + "".join(f"{time},{sbp}\n" for time, sbp in rows))
        self.now += timedelta(seconds=1)
        timestamp = self.now.timestamp() - age_minutes * 60
        os.utime(path, (timestamp, timestamp))
        return import_export(path)

    def export_table(self, *arguments, **options):
        self.machine.receive_watched([self.write_table(*arguments, **options)])

    def attach_table(self, *arguments, **options):
        self.export_table(*arguments, **options)
        self.machine.accept_offer(self.offer)


def import_export(path):
    return describe_export(path, read_export(path), list_export_files(path))


@pytest.fixture
def session(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "app.storage.case_store.get_current_time", lambda: get_time_at_minute(0)
    )  # Old cases are not resumed.
    session = FakeSession(tmp_path)
    yield session
    session.store.close()


def test_the_state_machine_imports_neither_qt_nor_the_workspace():
    script = (
        "import sys, app.session.monitor_import.state_machine; "
        "assert not {'PySide6', 'app.session.workspace'} & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("is_restarted", [False, True])
def test_the_attached_file_grows_without_a_tap(session, is_restarted):
    session.attach_table(PATIENT_A)
    if is_restarted:
        session.restart()
    session.export_table(PATIENT_A | {0: 170})
    assert (session.pressures, session.offer) == ([150, 155, 160, 170], None)


@pytest.mark.parametrize("is_restarted", [False, True])
@pytest.mark.parametrize("name", ["b.csv", "other/a.csv", "a.csv"])
@pytest.mark.parametrize(
    "patient_b",
    [{-9: 210}, {-9: 210, -6: 215, -3: 220}, {-9: 210, -6: 215, -3: 220, 0: 225}, {-9: 150, 0: 99}],
    ids=["shorter", "equal times", "longer", "equal first row"],
)
def test_another_patient_with_the_same_first_time_is_an_offer(
    session, patient_b, name, is_restarted
):
    session.attach_table(PATIENT_A)
    if is_restarted:
        session.restart()
    session.export_table(patient_b, name)
    assert session.pressures == [150, 155, 160]
    assert session.offer.warnings
    session.machine.accept_offer(session.offer)
    assert (session.pressures, session.offer) == (list(patient_b.values()), None)
    session.add_event(Undone(at=session.now))
    assert session.pressures == [150, 155, 160]


def test_an_extension_in_another_file_needs_one_tap_and_becomes_the_source(session):
    session.attach_table(PATIENT_A)
    session.export_table(PATIENT_A | {-1: 170}, "b.csv")
    assert session.pressures == [150, 155, 160]
    session.machine.accept_offer(session.offer)
    assert session.offer is None
    session.export_table(PATIENT_A | {-1: 170, 0: 175}, "b.csv")
    assert (session.pressures, session.offer) == ([150, 155, 160, 170, 175], None)


@pytest.mark.parametrize("earlier", [{-14: 220, -12: 210}, {-60: 220}, {-9: 150}])
def test_an_earlier_export_is_not_offered_beside_the_attached_one(session, earlier):
    recordings = [session.write_table(earlier, "earlier.csv"), session.write_table(PATIENT_A)]
    session.machine.receive_watched(recordings)
    session.machine.accept_offer(session.offer)
    assert session.offer is None
    session.restart()
    session.machine.receive_watched(recordings)
    assert (session.pressures, session.offer) == ([150, 155, 160], None)


def test_exports_of_two_monitors_are_ordered_on_the_tablets_clock(session):
    session.export_table({-60: 220}, "earlier.csv")
    session.export_table({-600: 150})
    session.machine.accept_offer(session.offer, as_just_measured=True)
    assert (session.pressures, session.offer) == ([150], None)


def test_an_identical_copy_is_not_offered(session):
    session.attach_table(PATIENT_A)
    session.export_table(PATIENT_A, "copy.csv")
    assert session.offer is None


def test_an_offer_survives_growth_of_the_attached_file_until_declined(session):
    session.attach_table(PATIENT_A)
    session.export_table({-9: 210}, "b.csv")
    session.export_table(PATIENT_A | {-1: 170})
    assert session.offer.warnings == (REPLACE_WARNING,)
    session.machine.decline_offer()
    session.export_table({-9: 210, 0: 215}, "b.csv")
    session.export_table(PATIENT_A | {-1: 170, 0: 175})
    assert (session.pressures, session.offer) == ([150, 155, 160, 170, 175], None)


@pytest.mark.parametrize("route", ["watched", "manual", "saved as"])
@pytest.mark.parametrize(
    "corrected",
    [
        {-9: 150, -6: 155},
        {-6: 155, -3: 250},
        {-9: 150, -3: 250},
        {-9: 150, -6: 155, -3: 150},
        {-9: 150, -6: 155, -4: 250},
        {-12: 150, -6: 155, -3: 250},
    ],
    ids=["last deleted", "first deleted", "middle deleted", "value", "last time", "first time"],
)
def test_a_corrected_table_is_offered_and_replaces_the_readings(session, corrected, route):
    session.attach_table({-9: 150, -6: 155, -3: 250})
    if route == "manual":
        session.machine.receive_manual_import(session.write_table(corrected))
    else:
        session.export_table(corrected, "a.csv" if route == "watched" else "corrected.csv")
    assert session.pressures == [150, 155, 250]
    assert session.offer.is_revision == (route != "saved as")
    session.machine.accept_offer(session.offer)
    assert (session.pressures, session.offer) == (list(corrected.values()), None)


def test_a_declined_revision_is_offered_again_on_import_or_change(session):
    session.attach_table(PATIENT_A)
    session.export_table({-9: 150})
    session.machine.decline_offer()
    session.export_table({-9: 150})
    assert session.offer is None
    session.machine.receive_manual_import(session.write_table({-9: 150}))
    assert session.offer.is_revision
    session.machine.decline_offer()
    session.export_table({-9: 150, 0: 180})
    assert session.offer.is_revision


def test_a_partly_rewritten_file_withdraws_its_offer_when_complete(session):
    session.attach_table(PATIENT_A)
    session.export_table({-9: 150})
    shown = session.offer
    session.export_table(PATIENT_A | {0: 170})
    session.machine.accept_offer(shown)
    assert (session.pressures, session.offer) == ([150, 155, 160, 170], None)


def test_a_revision_keeps_a_strike_unless_it_corrects_that_reading(session):
    session.attach_table({-9: 260, -6: 155, -3: 250})
    for struck_minute in (-9, -3):
        session.add_event(ReadingExcluded("sbp", get_time_at_minute(struck_minute), at=session.now))
    session.attach_table({-9: 260, -6: 155, -3: 150})
    assert session.pressures == [155, 150]


def test_a_tap_does_not_attach_other_content_under_the_same_name(session):
    session.export_table(PATIENT_A)
    shown = session.offer
    session.export_table({-9: 210, -6: 215, -3: 220})
    session.machine.accept_offer(shown)
    assert session.pressures == []


def test_an_attachment_of_unknown_source_needs_one_tap_to_grow(session):
    session.add_event(
        RecordingAttached.from_recording(session.write_table(PATIENT_A).recording, at=session.now)
    )
    session.attach_table(PATIENT_A | {-1: 170})
    session.export_table(PATIENT_A | {-1: 170, 0: 175})
    assert session.pressures == [150, 155, 160, 170, 175]


def test_a_reopened_case_still_needs_a_tap_after_a_restart(session):
    session.attach_table(PATIENT_A)
    first_case = session.case
    session.open_case(Case())
    session.add_event(Answered({"gaze": 2}, at=session.now + timedelta(seconds=5)))
    session.open_case(first_case)
    session.restart()
    session.export_table(PATIENT_A | {0: 220})
    assert session.pressures == [150, 155, 160]
    assert session.offer


def test_only_shared_readings_mark_a_recording_as_another_cases(session):
    session.attach_table(PATIENT_A)
    session.open_case(Case())
    assert "Already attached to another case" in session.offer.warnings[0]
    session.export_table({-9: 210}, "b.csv")
    assert session.offer.warnings == ()


def test_no_edit_changes_an_attached_reading_without_a_tap(session):
    rng = random.Random(7)
    attached = dict(PATIENT_A)
    session.attach_table(attached)
    growth_count = 0
    for _ in range(40):
        table, name = dict(attached), rng.choice(["a.csv", "a.csv", "b.csv"])
        for _ in range(rng.randint(1, 2)):
            row_minute = rng.randint(-8, 0)
            if rng.random() < 0.3:
                table.pop(row_minute, None)
            else:
                table[row_minute] = rng.randint(100, 200)
        session.export_table(dict(sorted(table.items())), name)
        if name == "a.csv" and table.items() > attached.items():
            attached, growth_count = table, growth_count + 1
        assert session.pressures == [sbp for _, sbp in sorted(attached.items())]
    assert growth_count >= 2


def test_the_stored_source_hides_the_path_and_is_dropped_by_deidentification(session):
    session.attach_table(PATIENT_A, "Zacarias.csv")
    assert len(bytes.fromhex(session.state.attachment.source)) == 32
    assert deidentify(session.case).get_state().attachment.source == ""


def test_all_files_of_a_lifepak_export_are_one_source_in_one_directory(tmp_path):
    files = {
        "a_TrendData.xml": builders.make_lifepak_report(builders.make_lifepak_event(60, sbp=170))
    }
    first = import_export(builders.write_files(tmp_path / "in", files) / "a_TrendData.xml")
    files["a_12-Lead 1.xml"] = builders.make_lifepak_report(
        builders.make_lifepak_event(120, "12Lead", heart_rate=88)
    )
    directory = builders.write_files(tmp_path / "in", files)
    sources = {import_export(path).source for path in (directory, directory / "a_12-Lead 1.xml")}
    assert sources == {first.source}
    assert import_export(builders.write_files(tmp_path / "copy", files)).source != first.source


@pytest.mark.parametrize(
    ("last_minute", "file_age", "expected_age"),
    [(-5, 65, 65), (30, 30, 30), (-2, 20, 20), (-5, 12 * 60, 12 * 60), (-40, 0, 40)],
)
def test_an_export_is_as_old_as_its_file_or_its_last_reading(
    session, last_minute, file_age, expected_age
):
    session.export_table({last_minute: 150}, age_minutes=file_age)
    assert STALE_WARNING in session.offer.warnings
    session.machine.accept_offer(session.offer)
    age = session.state.observe(session.now).get_reading_age_minutes("sbp")
    assert age == pytest.approx(expected_age, abs=0.1)


def test_a_file_date_within_tolerance_or_in_the_future_raises_no_warning(session):
    for age_minutes in (6, 0, -60):
        session.export_table({-5: 150}, age_minutes=age_minutes)
        assert (session.offer.warnings, session.offer.shift) == ((), 0)


def test_a_file_dated_years_ago_warns_but_does_not_move_plausible_readings(session):
    session.export_table({-5: 150}, age_minutes=20 * 365 * 24 * 60)
    assert (session.offer.warnings, session.offer.shift) == ((STALE_WARNING,), 0)


@pytest.mark.parametrize("tablet_follows", [True, False])
def test_a_recording_grows_across_a_clock_that_went_back(session, tablet_follows):
    summer, winter = timezone(timedelta(hours=2)), timezone(timedelta(hours=1))
    session.now = datetime(2026, 10, 25, 2, 58, tzinfo=summer)
    rows = [(f"2026-10-25 02:{m}", sbp) for m, sbp in ((48, 150), (51, 260), (54, 155), (57, 160))]
    session.machine.receive_watched([session.write_rows(rows)])
    session.machine.accept_offer(session.offer)
    session.add_event(ReadingExcluded("sbp", datetime(2026, 10, 25, 2, 51), at=session.now))
    expected = [150, 155, 160]
    for row_minute, sbp in ((0, 200), (3, 205), (6, 210)):
        now = datetime(2026, 10, 25, 2, row_minute + 1, tzinfo=winter)
        session.now = now if tablet_follows else now.astimezone(summer)
        rows.append((f"2026-10-25 02:0{row_minute}", sbp))
        expected.append(sbp)
        session.machine.receive_watched([session.write_rows(rows)])
        assert (session.pressures, session.offer) == (expected, None)
        age = session.state.observe(session.now).get_reading_age_minutes("sbp")
        assert age == pytest.approx(1, abs=0.1)


def test_equal_values_at_other_times_are_not_a_clock_change(session):
    session.attach_table({-9: 150})
    session.export_table({-3: 150, 0: 220})
    assert session.pressures == [150]
    assert session.offer.warnings == (REPLACE_WARNING,)


def make_imported(recording):
    return ImportedRecording(
        Path("export"), recording, get_time_at_minute(5).astimezone(UTC), "source"
    )


def test_growth_keeps_the_traces_and_stores_only_the_addition(session):
    session.now = get_time_at_minute(5)
    with_traces = replace(make_recording(sbp={0: 150, 1: 155}), twelve_leads=(make_twelve_lead(1),))
    session.machine.receive_watched([make_imported(with_traces)])
    session.machine.accept_offer(session.offer)
    no_traces = (replace(make_twelve_lead(1), leads={}),)
    grown = replace(make_recording(sbp={0: 150, 1: 155, 2: 160}), twelve_leads=no_traces)
    session.machine.receive_watched([make_imported(grown)])
    assert session.pressures == [150, 155, 160]
    assert len(session.state.recording.twelve_leads[0].leads) == 12
    assert len(session.case.events[-1].data) < len(session.case.events[0].data) / 3
    assert session.waveform_requests == [Path("export")] * 2


def test_traces_are_taken_only_from_a_file_that_still_has_the_attached_readings(session):
    session.now = get_time_at_minute(5)
    session.machine.receive_watched([make_imported(make_recording(sbp={0: 150}))])
    session.machine.accept_offer(session.offer)
    for sbp, expected_count in ((220, 0), (150, 1)):
        recording = replace(make_recording(sbp={0: sbp}), twelve_leads=(make_twelve_lead(1),))
        session.machine.receive_waveforms(make_imported(recording))
        assert len(session.state.recording.twelve_leads) == expected_count


def test_a_patient_id_that_appears_later_and_conflicts_needs_a_tap(session):
    session.now = get_time_at_minute(5)
    session.add_event(Answered({"id": "A1"}, at=session.now))
    session.machine.receive_watched([make_imported(make_recording(sbp={3: 150}))])
    session.machine.accept_offer(session.offer)
    grown = replace(make_recording(sbp={3: 150, 4: 220}), patient_id="B2")
    session.machine.receive_watched([make_imported(grown)])
    assert session.pressures == [150]
    assert session.offer.warnings == ("The monitor has another patient ID: B2.",)


def test_just_measured_moves_the_last_reading_to_now_and_keeps_growing(session):
    session.export_table({-120: 150})
    session.machine.accept_offer(session.offer, as_just_measured=True)
    session.now += timedelta(minutes=3)
    session.export_table({-120: 150, -118: 170})
    assert session.pressures == [150, 170]
    assert to_wall_clock(session.now) - session.state.recording.last_reading_time == to_timedelta(
        61
    )


def test_a_fictional_case_takes_no_export(session):
    session.open_case(Case(fictional=True))
    session.export_table(PATIENT_A)
    assert session.offer is None
    with pytest.raises(InputError, match="fictional case"):
        session.machine.receive_manual_import(session.write_table(PATIENT_A))
