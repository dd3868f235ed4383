import openpyxl
import pytest

from ingest.core.errors import InputError
from ingest.monitors import read_export
from tests.ingest.monitors.builders import get_time_at, list_readings, write_files


def read_csv_export(tmp_path, text):
    return read_export(write_files(tmp_path, {"v.csv": text.encode("cp1252")}) / "v.csv")


@pytest.mark.parametrize(
    "text",
    [
        "time,hr,etco2\n2024-03-14T10:01:00,,n/a\n2024-03-14T10:00:30,80,35.5\n",
        "Exportación\n\n Hora ;FC;EtCO2 (mmHg)\n\n14/03/2024 10:00:30;80;35,5\n;;\n",
        "fecha\thora\tHeart Rate\tetco2\r\n14 de marzo de 2024\t10:00:30\t80\t35.5\r\n",
        "time,hr,etco2\n2024-03-14 10:00:30,80 bpm,35.5 mmHg\n",
    ],
)
def test_formatting_variants_give_the_same_readings(tmp_path, text):
    recording = read_csv_export(tmp_path, text)
    assert list_readings(recording, "heart_rate") == [(30, 80)]
    assert list_readings(recording, "etco2") == [(30, 35.5)]


def test_a_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Time", "SpO2"])
    workbook.active.append([get_time_at(30), 96])
    workbook.save(tmp_path / "v.xlsx")
    assert list_readings(read_export(tmp_path / "v.xlsx"), "spo2") == [(30, 96)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,hr\n03/04/2024 10:00,80\n", "row 2.*ambiguous"),
        ("time,hr\n2024-03-14 10:00,80\n,81\n", "row 3.*time is missing"),
        ("time,hr\nn/a,80\n2024-03-14 10:00,81\n", "row 2.*time is missing"),
        ("time,hr\n2024-03-14 10:00,eighty\n", "row 2, column hr"),
        ("time,etco2\n2024-03-14 10:00,5 psi\n", "row 2, column etco2"),
        ("time,spo2,haert_rate\n2024-03-14 10:00,97,80\n", "did you mean 'heart_rate'"),
        ("time,spo2\n2024-03-14 10:00,1\n2024-03-14 10:01,0.97\n", "row 3.*fraction"),
        (
            "date,time,hr\n2024-03-14,23:58,80\n2024-03-14,23:59,81\n2024-03-14,00:01,82\n",
            "row 4.*changes at midnight",
        ),
        ("when,hr\n2024-03-14 10:00,80\n", "needs a column named time"),
        ("time,age\n2024-03-14 10:00,80\n", "no column of vitals"),
        ("id,time,hr\na,2024-03-14 10:00,80\nb,2024-03-14 10:01,80\n", "2 patients"),
    ],
)
def test_invalid_input_is_refused_with_its_location(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_csv_export(tmp_path, text)


def test_every_dropped_value_has_a_warning(tmp_path):
    recording = read_csv_export(tmp_path, "time,spo2,etco2 (%)\n2024-03-14 10:00,970,5\n")
    assert not recording.readings
    assert "etco2 (%)" in recording.warnings[0]
    assert "Impossible SpO2" in recording.warnings[1]


def test_a_monitors_own_headers_beside_unused_columns(tmp_path):
    recording = read_csv_export(
        tmp_path, "Timestamp,NIBP Sys,NIBP Dia,Temp\n2024-03-14 10:00:30,170,95,36\n"
    )
    assert (list_readings(recording, "sbp"), list_readings(recording, "dbp")) == (
        [(30, 170)],
        [(30, 95)],
    )
    assert recording.warnings == ("these columns were not used: Temp",)


def test_a_workbook_is_found_in_a_directory_among_others(tmp_path):
    for name, rows in {
        "v": [["Time", "SpO2"], [get_time_at(30), 96]],
        "crew": [["name", "time"]],
    }.items():
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.save(tmp_path / f"{name}.xlsx")
    write_files(tmp_path, {"broken.xlsx": b"PK"})
    assert list_readings(read_export(tmp_path), "spo2") == [(30, 96)]


def test_heart_rate_takes_precedence_over_pulse(tmp_path):
    recording = read_csv_export(tmp_path, "time,Pulse,HR\n2024-03-14 10:00:30,61,80\n")
    assert list_readings(recording, "heart_rate") == [(30, 80)]
    assert recording.warnings == ("these columns were not used: Pulse",)
    assert list_readings(
        read_csv_export(tmp_path, "time,Pulse\n2024-03-14 10:00:30,61\n"), "heart_rate"
    ) == [(30, 61)]


@pytest.mark.parametrize(
    ("minutes", "warnings"),
    [((1, 2, 3, 4), []), ((4, 3, 2, 1), []), ((1, 3, 2, 4), ["Row 4 is out of order"])],
)
def test_rows_sort_either_way_and_a_misordered_row_is_reported(tmp_path, minutes, warnings):
    rows = "".join(f"2024-03-14 10:0{minute},{80 + minute}\n" for minute in minutes)
    recording = read_csv_export(tmp_path, f"time,hr\n{rows}")
    assert list_readings(recording, "heart_rate") == [(60, 81), (120, 82), (180, 83), (240, 84)]
    assert [text.split(".")[0] for text in recording.warnings] == warnings


def test_a_last_row_with_a_mistyped_date_is_reported(tmp_path):
    recording = read_csv_export(tmp_path, "time,hr\n2024-03-14 10:00,80\n2024-03-15 10:01,81\n")
    assert "Row 3 is more than 6 hours" in recording.warnings[0]


def test_readings_keep_their_order_and_intervals_when_the_clocks_go_back(tmp_path):
    recording = read_csv_export(
        tmp_path, "time,hr\n2024-10-27T02:58+02:00,80\n2024-10-27T02:03+01:00,90\n"
    )
    series = recording.readings["heart_rate"]
    assert [f"{time:%H:%M}" for time in series.times.tolist()] == ["01:58", "02:03"]
    assert series.values.tolist() == [80, 90]
    assert "clocks changed" in recording.warnings[0]


def test_a_systolic_under_its_diastolic_invalidates_only_that_row(tmp_path):
    rows = "2024-03-14 10:01,80,120,93\n2024-03-14 10:02,170,95,120\n"
    recording = read_csv_export(tmp_path, f"time,Systolic BP,Diastolic BP,map\n{rows}")
    readings = [list_readings(recording, signal) for signal in ("sbp", "dbp", "map")]
    assert readings == [[(120, 170)], [(120, 95)], [(120, 120)]]


@pytest.mark.parametrize(
    ("date_order", "expected"), [("day_first", "2024-01-02"), ("month_first", "2024-02-01")]
)
def test_date_order_resolves_an_ambiguous_date(tmp_path, date_order, expected):
    path = write_files(tmp_path, {"vitals.csv": b"time,hr\n02/01/2024 00:51,80\n"}) / "vitals.csv"
    assert str(read_export(path, date_order=date_order).started_at) == f"{expected}T00:51:00.000"
    with pytest.raises(InputError, match="ambiguous"):
        read_export(path)
