import json
import subprocess
import sys
import time
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.monitors import read_export
from ingest.monitors.clock_changes import CLOCK_CHANGED
from tests.ingest.monitors.builders import (
    START,
    make_lifepak_event,
    make_lifepak_report,
    make_lifepak_waveform,
    make_zoll_export,
    make_zoll_trend,
    write_files,
)

SUMMER_TIME_END = "2027-10-31"
ORDINARY_DAY = "2027-05-12"


def to_seconds(day, clock):
    return (datetime.fromisoformat(f"{day}T{clock}") - START).total_seconds()


def build_table(day, rows):
    return {"v.csv": "\n".join(["time,sbp", *(f"{day} {t},{sbp}" for t, sbp in rows)]).encode()}


def build_lifepak(day, rows):
    return {
        "TrendData.xml": make_lifepak_report(
            *(make_lifepak_event(to_seconds(day, t), sbp=sbp) for t, sbp in rows)
        )
    }


def build_zoll(day, rows):
    return {
        "a.json": make_zoll_export(
            *(make_zoll_trend(to_seconds(day, t), {"sbp": sbp}) for t, sbp in rows)
        )
    }


def list_readings(recording, signal="sbp"):
    series = recording.readings[signal]
    return [(f"{t:%H:%M}", v) for t, v in zip(series.times.tolist(), series.values, strict=True)]


@pytest.mark.parametrize("build", [build_table, build_lifepak, build_zoll])
@pytest.mark.parametrize(
    ("day", "written", "expected"),
    [
        (SUMMER_TIME_END, "02:58 02:04", "01:58 02:04"),
        (SUMMER_TIME_END, "02:20 02:50 02:25 02:55", "01:20 01:50 02:25 02:55"),
        (ORDINARY_DAY, "11:40 11:45 10:50 10:55", "10:40 10:45 10:50 10:55"),
        (ORDINARY_DAY, "11:40 11:45 11:30", "11:20 11:25 11:30"),
        (ORDINARY_DAY, "11:40 11:45 11:42 11:44 11:50", "11:32 11:37 11:42 11:44 11:50"),
    ],
)
def test_order_of_recording_overrides_the_clock(tmp_path, build, day, written, expected):
    rows = [(clock, 150 + index) for index, clock in enumerate(written.split())]
    recording = read_export(write_files(tmp_path, build(day, rows)))
    assert list_readings(recording) == [(t, 150 + i) for i, t in enumerate(expected.split())]
    assert recording.warnings == (CLOCK_CHANGED,)


@pytest.mark.parametrize(
    ("day", "written", "expected"),
    [
        (ORDINARY_DAY, "02:58 02:04", "02:04 02:58"),
        (SUMMER_TIME_END, "02:10 02:05", "02:05 02:10"),
        (SUMMER_TIME_END, "02:08 02:03 02:58 02:53", "01:53 01:58 02:03 02:08"),
        (ORDINARY_DAY, "10:55 10:50 11:45 11:40", "10:40 10:45 10:50 10:55"),
    ],
)
def test_a_table_saved_newest_first(tmp_path, day, written, expected):
    rows = [(clock, 200 - index) for index, clock in enumerate(written.split())]
    readings = list_readings(read_export(write_files(tmp_path, build_table(day, rows))))
    assert readings == list(zip(expected.split(), sorted(sbp for _, sbp in rows), strict=True))


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("day", "clocks", "expected"),
    [
        (ORDINARY_DAY, "10:00 10:05 10:10 10:15", "10:00 10:05 10:10 10:15"),
        (SUMMER_TIME_END, "02:50 02:55 02:00 02:05", "01:50 01:55 02:00 02:05"),
    ],
)
def test_a_table_grouped_by_signal(tmp_path, direction, day, clocks, expected):
    rows = [f"{day} {clock},{70 + index}," for index, clock in enumerate(clocks.split())]
    rows += [f"{day} {clock},,{150 + index}" for index, clock in enumerate(clocks.split())]
    text = "\n".join(["time,hr,sbp", *rows[::direction]])
    recording = read_export(write_files(tmp_path, {"v.csv": text.encode()}))
    for signal, first in (("heart_rate", 70), ("sbp", 150)):
        assert list_readings(recording, signal) == [
            (clock, first + index) for index, clock in enumerate(expected.split())
        ]


@pytest.mark.parametrize("build", [build_table, build_lifepak])
def test_repeated_records_are_no_clock_change(tmp_path, build):
    rows = [("10:00", 150), ("10:05", 160), ("10:12", 170)]
    recording = read_export(write_files(tmp_path, build(ORDINARY_DAY, rows + rows[:2])))
    assert (list_readings(recording), recording.warnings) == (rows, ())


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    intervals=st.lists(st.integers(1, 6), min_size=4, max_size=10),
    step=st.integers(20, 180),
    data=st.data(),
)
def test_a_clock_set_back_keeps_the_order(tmp_path_factory, intervals, step, data):
    change_index = data.draw(st.integers(1, len(intervals)))
    minutes = [
        sum(intervals[:i]) - (step if i >= change_index else 0) for i in range(len(intervals) + 1)
    ]
    events = [
        make_lifepak_event(60 * minute, sbp=150 + index) for index, minute in enumerate(minutes)
    ]
    directory = write_files(
        tmp_path_factory.mktemp("export"), {"TrendData.xml": make_lifepak_report(*events)}
    )
    assert read_export(directory).readings["sbp"].values.tolist() == [
        *range(150, 150 + len(events))
    ]


def test_every_lifepak_file_moves_to_the_later_clock(tmp_path):
    trend = (
        make_lifepak_event(60, sbp=150),
        make_lifepak_event(360, sbp=155),
        make_lifepak_event(660 - 3600, sbp=210),
    )
    earlier = (
        make_lifepak_event(120, heart_rate=70, sbp=140),
        make_lifepak_event(121, "QRSSense_Internal"),
    )
    files = {
        "TrendData.xml": make_lifepak_report(*trend),
        "Continuous.xml": make_lifepak_report(*earlier, kind="Continuous"),
        "Continuous_Waveform.xml": make_lifepak_waveform({"II": [0, 1]}),
    }
    recording = read_export(write_files(tmp_path, files), waveforms=True)
    assert list_readings(recording) == [
        ("09:01", 150),
        ("09:02", 140),
        ("09:06", 155),
        ("09:11", 210),
    ]
    starts = recording.started_at, recording.beats[0], recording.waveforms["II"].segments[0].start
    assert [f"{start.item():%H:%M:%S}" for start in starts] == ["09:00:00", "09:02:01", "09:00:05"]


def test_zoll_counter_gives_the_exact_step_and_a_repeated_cuff_reading_stays_old(tmp_path):
    step = -1020
    reports = [
        (60, make_zoll_trend(60, {"sbp": 150}, 50)),
        (400, make_zoll_trend(400 + step, {"sbp": 150}, 50)),
        (500, make_zoll_trend(500 + step, {"sbp": 210}, 490 + step)),
    ]
    for elapsed, record in reports:
        record["TrendRpt"]["StdHdr"]["MsecTime"] = 1000 * elapsed
    recording = read_export(
        write_files(tmp_path, {"a.json": make_zoll_export(*(record for _, record in reports))})
    )
    assert list_readings(recording) == [("09:43", 150), ("09:51", 210)]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no time.tzset")
@pytest.mark.parametrize(
    ("day", "written", "expected"),
    [("2027-11-07", "01:57 01:02", "00:57 01:02"), ("2027-03-14", "01:57 03:02", "02:57 03:02")],
)
def test_the_local_zone_gives_the_summer_time_rule(tmp_path, request, day, written, expected):
    request.addfinalizer(time.tzset)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "America/New_York")
        time.tzset()
        rows = list(zip(written.split(), (150, 210), strict=True))
        recording = read_export(write_files(tmp_path, build_table(day, rows)))
    assert list_readings(recording) == list(zip(expected.split(), (150, 210), strict=True))


def test_the_destination_follows_the_last_pressure_recorded(tmp_path):
    form = {"age": 70, "gaze": 2, "commands": 1, "language": 2, "face": 2, "glucose_mg_dl": 100}
    form |= {"arm_left": 0, "arm_right": 4, "leg_left": 0, "leg_right": 3}
    write_files(tmp_path, {"form.json": json.dumps(form).encode()})

    def get_destination(name, rows):
        export = write_files(tmp_path / name, build_lifepak(SUMMER_TIME_END, rows))
        command = ["triage", "--form", tmp_path / "form.json", "--monitor", export, "--json"]
        output = subprocess.check_output([sys.executable, "-m", "app", *command])
        return json.loads(output)["destination"]

    changed = get_destination("changed", [("02:55", 145), ("02:05", 235)])
    assert (changed["kind"], changed["reasons"][0]) == ("stroke_unit", "Madrid-DIRECT 0, negative")
    assert get_destination("low", [("02:05", 145)])["kind"] == "thrombectomy_centre"
