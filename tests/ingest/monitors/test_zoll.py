import bz2
import gzip
import json
import re

import numpy as np
import pytest

from ingest.core.errors import InputError
from ingest.monitors import read_export
from ingest.recording import Recording
from tests.ingest.monitors.builders import (
    get_time_at,
    list_readings,
    make_zoll_export,
    make_zoll_trend,
    write_files,
)


def test_the_real_case_matches_an_independent_parse(real_data, tmp_path):
    content = bz2.decompress((real_data / "zoll" / "ZOLL_test_case.json.bz2").read_bytes())
    recording = read_export(write_files(tmp_path, {"case.json": content}), waveforms=True)
    records = json.loads(content)["ZOLL"]["FullDisclosure"][0]["FullDisclosureRecord"]
    reports = [record["TrendRpt"] for record in records if "TrendRpt" in record]
    for signal, name in {"heart_rate": "Hr", "spo2": "Spo2", "etco2": "Etco2"}.items():
        expected = {
            (np.datetime64(report["StdHdr"]["DevDateTime"], "ms"), data["Val"]["#text"])
            for report in reports
            if (data := report["Trend"][name]["TrendData"])["DataState"] == "valid"
        }
        series = recording.readings[signal]
        assert list(zip(series.times, series.values, strict=True)) == sorted(expected)
    systolic = [95, 194, 74, 185, 156, 109, 92, 65, 73, 100]
    assert recording.readings["sbp"].values.tolist() == systolic
    assert "left out: 1, the last at 07:56:12" in recording.warnings[-1]
    frames = (w["WaveRec"] for r in records for w in r.get("ContinWaveRec", {}).get("Waveform", []))
    pads = np.concatenate([f["UnpackedSamples"] for f in frames if f["WaveTypeVar"] == "Pads"])
    wave = recording.waveforms["Pads"]
    assert (wave.count_samples(), wave.compute_mean()) == (len(pads), pytest.approx(pads.mean()))
    assert recording.patient_id == ""


def test_a_cuff_reading_has_its_own_timestamp(tmp_path):
    cuff = {"sbp": 170, "dbp": 95, "map": 120}
    write_files(
        tmp_path,
        {"a.json": make_zoll_export(make_zoll_trend(60, cuff, 45), make_zoll_trend(90, cuff, 45))},
    )
    assert list_readings(read_export(tmp_path), "sbp") == [(45, 170)]


def test_carbon_dioxide_in_per_cent_is_not_taken_for_mmhg(tmp_path):
    trend = make_zoll_trend(30, {"etco2": 5})
    trend["TrendRpt"]["Trend"]["Etco2"]["TrendData"]["Val"]["@UnitsVal"] = "%"
    recording = read_export(write_files(tmp_path, {"a.json": make_zoll_export(trend)}))
    assert (recording.readings, recording.unrecognized_names) == ({}, ("Etco2 (%)",))


def test_a_twelve_lead(tmp_path):
    analysis = {"QrsDur": 92, "PAxis": -(2**31), "StValues": [1]}
    stored = {
        "StdHdr": {"DevDateTime": get_time_at(60).isoformat()},
        "SampleRate": 500,
        "LeadData": {"LeadI": [400, 0], "LeadII": [800, 0]},
        "AnalysisResult": analysis | {"Statements": {"Statement": ["Sinus rhythm"]}},
    }
    recording = read_export(
        write_files(tmp_path, {"a.json": make_zoll_export({"Ecg12LeadRec": stored})}), True
    )
    (ecg,) = recording.twelve_leads
    assert (ecg.measurements, ecg.statements) == ({"ecg_qrs": 92}, ("Sinus rhythm",))
    assert ecg.leads["III"].tolist() == pytest.approx([1, 0])
    assert recording.unrecognized_names == ("StValues",)


def test_a_truncated_file(tmp_path):
    with pytest.raises(InputError, match=r"a.json.*cut short"):
        read_export(write_files(tmp_path, {"a.json": make_zoll_export()[:-40]}))


@pytest.mark.parametrize(
    ("state", "expected"),
    [("valid", 1), ("Valid", 1), (" VALID ", 1), ("invalid", 0), ("Unmonitored", 0), ("", 0)],
)
def test_only_the_valid_state_counts_in_any_case(tmp_path, state, expected):
    trend = make_zoll_trend(30, {"heart_rate": 80})
    trend["TrendRpt"]["Trend"]["Hr"]["TrendData"]["DataState"] = state
    assert (
        len(read_export(write_files(tmp_path, {"a.json": make_zoll_export(trend)})).readings)
        == expected
    )


@pytest.mark.parametrize(("suffix", "compress"), [("bz2", bz2.compress), ("gz", gzip.compress)])
def test_a_compressed_case_alone_with_its_copy_and_truncated(tmp_path, suffix, compress):
    compressed_path, systolic = tmp_path / f"a.json.{suffix}", [(60, 170), (300, 182)]
    compressed_path.write_bytes(compress(make_zoll_export()))
    assert (
        list_readings(read_export(compressed_path), "sbp")
        == list_readings(read_export(tmp_path), "sbp")
        == systolic
    )
    assert (
        list_readings(read_export(write_files(tmp_path, {"a.json": make_zoll_export()})), "sbp")
        == systolic
    )
    compressed_path.write_bytes(compress(make_zoll_export())[:-20])
    with pytest.raises(InputError, match="cut short"):
        read_export(compressed_path)


def test_a_compressed_bomb_is_stopped(tmp_path):
    write_files(
        tmp_path, {"a.json.bz2": bz2.compress(b'{"ZOLL":') + bz2.compress(b" " * 2**20) * 2000}
    )
    with pytest.raises(InputError, match="32 MB"):
        read_export(tmp_path)


def test_the_real_case_without_its_text_fields(real_data, tmp_path):
    content = bz2.decompress((real_data / "zoll" / "ZOLL_test_case.json.bz2").read_bytes())
    text_fields = rb'"(DataState|@UnitsVal|WaveTypeVar)"'
    original = read_export(write_files(tmp_path / "a", {"a.json": content}), waveforms=True)
    numeric = re.sub(text_fields, rb'"Ignored\1"', content)
    recording = read_export(write_files(tmp_path / "b", {"a.json": numeric}), waveforms=True)
    assert recording == original
    assert recording.waveforms.keys() == original.waveforms.keys()


@pytest.mark.parametrize(
    ("flag", "is_suspect"), [("true", True), (True, True), (1, True), ("false", False), (0, False)]
)
def test_a_suspect_cuff_reading_is_left_out_of_every_report(tmp_path, flag, is_suspect):
    reports = [
        make_zoll_trend(30, {"sbp": 150}),
        *(make_zoll_trend(s, {"sbp": 205}, 55) for s in (60, 90)),
    ]
    reports[1]["TrendRpt"]["Trend"]["Nibp"]["IsSuspect"] = flag
    recording = read_export(write_files(tmp_path, {"a.json": make_zoll_export(*reports)}))
    assert list_readings(recording, "sbp") == (
        [(30, 150)] if is_suspect else [(30, 150), (55, 205)]
    )
    assert any("suspect" in warning for warning in recording.warnings) == is_suspect


def test_a_stored_warning_names_the_signal_in_the_clinicians_language(tmp_path):
    report = make_zoll_trend(30, {"sbp": 150})
    report["TrendRpt"]["Trend"]["Nibp"]["IsSuspect"] = True
    recording = read_export(write_files(tmp_path, {"a.json": make_zoll_export(report)}))
    (warning,) = Recording.from_bytes(recording.to_bytes()).warnings
    assert warning.values["signal"].template == "Blood pressure"


@pytest.mark.parametrize(
    ("unit", "expected"),
    [({"@UnitsVal": "kPa"}, [37.503]), ({"@Units": 2}, [5]), ({"@Units": 9}, [])],
)
def test_carbon_dioxide_is_read_only_in_a_known_unit(tmp_path, unit, expected):
    trend = make_zoll_trend(30, {"etco2": 5})
    trend["TrendRpt"]["Trend"]["Etco2"]["TrendData"]["Val"] |= unit
    readings = read_export(write_files(tmp_path, {"a.json": make_zoll_export(trend)})).readings
    values = [value for series in readings.values() for value in series.values]
    assert values == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_non_ascii_text_is_read_in_each_encoding(tmp_path, encoding):
    record = {"NewCase": {"UniqueCaseId": "Año ≥ 1"}}
    text = json.dumps(json.loads(make_zoll_export(record)), ensure_ascii=False)
    recording = read_export(write_files(tmp_path, {"a.json": text.encode(encoding)}))
    assert recording.incident_id == "Año ≥ 1"
