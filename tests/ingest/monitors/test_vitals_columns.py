import pytest

from ingest.core.errors import InputError
from ingest.monitors import read_export
from tests.ingest.monitors.builders import make_lifepak_event, make_lifepak_report, write_files

TIME = "2024-03-14 10:00"
KPA = 760 / 101.325


def read_rows(tmp_path, header, *rows):
    """Read a table through its directory, so that its header must be recognised as well."""
    return read_export(write_files(tmp_path, {"v.csv": "\n".join([header, *rows]).encode()}))


def get_latest_values(recording):
    return {signal: series.values[-1] for signal, series in recording.readings.items()}


@pytest.mark.parametrize(
    "header",
    [
        "Time,NOM_ECG_CARD_BEAT_RATE,NOM_PULS_OXIM_SAT_O2,NOM_PRESS_BLD_NONINV_SYS,"
        "NOM_PRESS_BLD_NONINV_DIA,NOM_RESP_RATE",
        "Time,ECG_HR,SpO2,NIBP_Systolic,NIBP_Diastolic,RR",
        "charttime,heartrate,o2sat,sbp,dbp,resprate",
        "observation_time,heartrate,sao2,noninvasivesystolic,noninvasivediastolic,respiration",
        "Time,Solar8000/HR,Solar8000/PLETH_SPO2,Solar8000/NIBP_SBP,Solar8000/NIBP_DBP,Solar8000/RR",
        "Date/Time,HR bpm,%SpO2,NBP Sys [mmHg],NBP Dias [mmHg],RESP (1/min)",
        "Time (local),Pulse Rate,SpO2 %,SYS,DIA,Resp/min",
        "Fecha y hora,Pulso,Sat O2,TA sistólica,TA diastólica,FR (rpm)",
    ],
)
def test_device_and_database_headers(tmp_path, header):
    recording = read_rows(tmp_path, header, f"{TIME},82,96,171,94,17")
    expected = {"heart_rate": 82, "spo2": 96, "sbp": 171, "dbp": 94, "resp_rate": 17}
    assert (get_latest_values(recording), recording.warnings) == (expected, ())


@pytest.mark.parametrize("header", ["BP", "NIBP (mmHg)", "TA", "SYS/DIA", "RR", "sbp"])
@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("171/94", {"sbp": 171, "dbp": 94}),
        ("171 / 94 (120) mmHg", {"sbp": 171, "dbp": 94, "map": 120}),
        ("171/P", {"sbp": 171}),
    ],
)
def test_both_pressures_in_one_cell(tmp_path, header, cell, expected):
    recording = read_rows(tmp_path, f"time,{header}", f"{TIME},{cell}", f"{TIME}:30,--/--")
    assert (get_latest_values(recording), recording.warnings) == (expected, ())


def test_an_invalid_pressure_cell_is_refused_with_its_row(tmp_path):
    with pytest.raises(InputError, match=r"row 3.*17l/94"):
        read_rows(tmp_path, "time,BP", f"{TIME},170/90", f"{TIME}:30,17l/94")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["time,EtCO2 (kPa)", f"{TIME},4.8"], {"etco2": 4.8 * KPA}),
        (["time,etco2_kpa", f"{TIME},4.8"], {"etco2": 4.8 * KPA}),
        (["time,etco2", f"{TIME},4.8 kPa"], {"etco2": 4.8 * KPA}),
        (["time,etco2 (mmHg)", f"{TIME},7"], {"etco2": 7}),
        (["time,etco2", ",mmHg", f"{TIME},7"], {"etco2": 7}),
        (["time,hr,etco2,Temp", "hh:mm,bpm,kPa,°F", f"{TIME},80,5,98.6"],
         {"heart_rate": 80, "etco2": 5 * KPA}),
        (["time,NIBP", ",kPa", f"{TIME},24/12"], {"sbp": 24 * KPA, "dbp": 12 * KPA}),
        (["time,SpO2 (fraction),ST II (mV)", f"{TIME},0.97,0.2"], {"spo2": 97, "st_ii": 2}),
    ],
)  # fmt: skip
def test_a_stated_unit_is_converted(tmp_path, lines, expected):
    assert get_latest_values(read_rows(tmp_path, *lines)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("header", "cells", "warning"),
    [
        ("etco2", "5.1", "kPa"),
        ("sbp,dbp", "31,16", "kPa"),
        ("etco2 (%)", "5", "cannot convert"),
        ("RR (ms)", "80", "not used"),
        ("ART_SBP", "120", "not used"),
    ],
)
def test_an_ambiguous_column_is_left_out_with_a_warning(tmp_path, header, cells, warning):
    recording = read_rows(tmp_path, f"time,hr,{header}", f"{TIME},80,{cells}")
    assert get_latest_values(recording) == {"heart_rate": 80}
    assert warning in recording.warnings[0]


def test_one_cell_with_a_unit_does_not_set_the_unit_of_the_others(tmp_path):
    recording = read_rows(tmp_path, "time,etco2", f"{TIME},4.8 kPa", f"{TIME}:30,5.1")
    assert not recording.readings
    assert "kPa" in recording.warnings[0]


def test_lifepak_carbon_dioxide_that_looks_like_kpa_is_left_out(tmp_path):
    recording = read_export(
        write_files(
            tmp_path, {"TrendData.xml": make_lifepak_report(make_lifepak_event(30, etco2=4.9))}
        )
    )
    assert not recording.readings
    assert "kPa" in recording.warnings[0]


def test_a_saturation_of_one_among_fractions_is_no_reading(tmp_path):
    recording = read_rows(tmp_path, "time,spo2", f"{TIME},97", f"{TIME}:10,0.98", f"{TIME}:20,1")
    assert get_latest_values(recording) == {"spo2": 97}


@pytest.mark.parametrize(
    ("header", "valid", "invalid", "heart_rate"),
    [("NIBP Status", "OK", "Artifact", 90), ("bp_valid", 1, 0, 90), ("IsSuspect", "", "true", 80)],
)
def test_a_validity_column_invalidates_its_readings(tmp_path, header, valid, invalid, heart_rate):
    rows = f"{TIME},80,150/90,{valid}", f"{TIME}:30,90,205/110,{invalid}"
    recording = read_rows(tmp_path, f"time,hr,BP,{header}", *rows)
    assert get_latest_values(recording) == {"heart_rate": heart_rate, "sbp": 150, "dbp": 90}
    assert "suspect or invalid were left out: 1, the last at 10:00:30" in recording.warnings[-1]


def test_a_database_extract_of_two_patients_is_refused(tmp_path):
    with pytest.raises(InputError, match="2 patients"):
        read_rows(tmp_path, "stay_id,charttime,heartrate", f"1,{TIME},80", f"2,{TIME},90")


@pytest.mark.parametrize("header", ["PANI (mmHg)", "TANI"])
def test_spanish_non_invasive_pressure_headers(tmp_path, header):
    path = tmp_path / "vitals.csv"
    path.write_text(f"Hora;{header};FC\n15/03/2025 09:55;201/99 (130);88\n")
    readings = read_export(path).readings
    assert (readings["sbp"].values.tolist(), readings["dbp"].values.tolist()) == ([201], [99])
