import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

from ingest.core.errors import InputError
from ingest.features import observe
from ingest.monitors import find_exports, read_export
from tests.ingest.monitors.builders import (
    get_time_at,
    list_readings,
    make_lifepak_event,
    make_lifepak_report,
    make_lifepak_waveform,
    write_files,
)


def read_events(tmp_path, *events, **options):
    return read_export(
        write_files(tmp_path, {"TrendData.xml": make_lifepak_report(*events, **options)})
    )


@pytest.fixture(scope="module")
def real_recording(lifepak_export):
    return read_export(lifepak_export, waveforms=True)


def test_real_heart_rates_match_an_independent_parse(real_recording, lifepak_export):
    log = ElementTree.parse(next(lifepak_export.rglob("*CprEventLog.xml")))
    expected = sorted(
        (np.datetime64(event.findtext("AdjustedTime"), "ms"), float(value))
        for event in log.iter("Event")
        if (value := event.findtext("Values/Value[@Type='VitalsHeartRate']"))
    )
    series = real_recording.readings["heart_rate"]
    assert len(expected) == 36
    assert list(zip(series.times, series.values, strict=True)) == expected
    assert (
        list(real_recording.readings),
        real_recording.warnings,
        real_recording.unrecognized_names,
    ) == (["heart_rate"], (), ())
    assert (real_recording.device, real_recording.serial, len(real_recording.beats)) == (
        "LP15",
        "LP1544688890",
        9603,
    )


def test_real_waveforms_match_an_independent_parse(real_recording, lifepak_export):
    counts = {name: wave.count_samples() for name, wave in real_recording.waveforms.items()}
    assert counts == {"CO2": 0, "SpO2": 0, "Impedance": 620_630, "Paddles (Generic)": 1_270_758}
    text = next(lifepak_export.rglob("*_Waveform.xml")).read_text(encoding="cp1252")
    data = re.findall("<Data>([^<]*)", text.partition("<Channel>Paddles")[2])
    pads = real_recording.waveforms["Paddles (Generic)"]
    assert pads.compute_mean() == pytest.approx(
        np.array(",".join(data).split(","), float).mean(), abs=1e-9
    )
    # The file's own <From> says the same.
    assert pads.segments[0].start == np.datetime64("2023-01-11T10:54:35.584")


def test_any_one_real_file_gives_the_whole_export_and_no_waveforms(real_recording, lifepak_export):
    recording = read_export(next(lifepak_export.rglob("*_Waveform.xml")))
    assert recording.readings == real_recording.readings
    assert not recording.waveforms


def test_a_lucas_is_refused_alone_and_ignored_beside_a_monitor(real_data, tmp_path):
    for path in (real_data / "lifepak").glob("Lucas*"):
        with pytest.raises(InputError, match="LUCAS"):
            read_export(shutil.copy(path, tmp_path))
    assert list_readings(
        read_events(tmp_path, make_lifepak_event(30, heart_rate=70)), "heart_rate"
    ) == [(30, 70)]


def test_a_pco_file_says_how_to_export(tmp_path):
    write_files(tmp_path, {"case.PCO": b"\1\2\3"})
    for path in (tmp_path, tmp_path / "case.PCO"):
        with pytest.raises(InputError, match=r"CODE-STAT.*XML"):
            read_export(path)


@pytest.mark.parametrize("kept_length", [0, 20, 70, 300, -3])
def test_a_truncated_file_is_refused_even_as_a_sibling(tmp_path, kept_length):
    content = make_lifepak_report(make_lifepak_event(30, heart_rate=70))
    write_files(tmp_path, {"a_TrendData.xml": content[:kept_length], "a_Continuous.xml": content})
    with pytest.raises(InputError, match=r"a_TrendData.xml.*cut short"):
        read_export(tmp_path / "a_Continuous.xml")


def test_empty_invalid_and_impossible_values_are_not_readings(tmp_path):
    recording = read_events(
        tmp_path,
        make_lifepak_event(10, heart_rate=""),
        make_lifepak_event(20, heart_rate=70, VitalsHeartRateStatus=1),
        make_lifepak_event(30, heart_rate=71, VitalsHeartRateStatus=0, spo2=127),
        make_lifepak_event(40, heart_rate=0),
        make_lifepak_event(50, heart_rate="---", sbp=80, dbp=120, map=93),
    )
    assert list(recording.readings) == ["heart_rate"]
    assert list_readings(recording, "heart_rate") == [(30, 71)]
    assert "Impossible SpO2 values left out: 1." in recording.warnings


def test_a_repeated_cuff_reading_counts_once_at_its_first_time(tmp_path):
    high, low = {"sbp": 170, "dbp": 95, "map": 120}, {"sbp": 170, "dbp": 90, "map": 117}
    events = (
        make_lifepak_event(60, **high),
        make_lifepak_event(30, **high),
        make_lifepak_event(90, **low),
        make_lifepak_event(120, **high),
    )
    assert list_readings(read_events(tmp_path, *events), "sbp") == [
        (30, 170),
        (90, 170),
        (120, 170),
    ]


def test_st_levels_become_features_and_unknown_names_are_kept(tmp_path):
    events = (
        make_lifepak_event(30, VitalsSTLeadV2=1.5, Mystery=4),
        make_lifepak_event(90, STLevel_V2="2,5", VitalsSpCO=1),
    )
    recording = read_events(tmp_path, *events)
    assert observe({}, recording).features["st_v2_slope"] == pytest.approx(1)
    assert recording.unrecognized_names == ("Mystery",)
    assert recording.unused_readings["Mystery"].values.tolist() == [4]


def test_a_bad_time_names_its_line(tmp_path):
    with pytest.raises(InputError, match=r"line 6: '2024-13-14T10:00:30' is not a time"):
        read_events(tmp_path, make_lifepak_event(30, heart_rate=70).replace("-03-", "-13-"))


def test_version_12_waveforms_are_scaled_and_gaps_are_missing(tmp_path):
    trace = make_lifepak_waveform({"II": ",100,,300,", "CO2": ",,,"}, scale=0.01, version=12)
    write_files(
        tmp_path,
        {"Continuous.xml": make_lifepak_report(version=12), "Continuous_Waveform.xml": trace},
    )
    waves = read_export(tmp_path, waveforms=True).waveforms
    (segment,) = waves["II"].segments
    np.testing.assert_array_equal(segment.samples, [np.nan, 1, np.nan, 3, np.nan])
    assert segment.start == np.datetime64(get_time_at(5))
    assert (
        waves["II"].count_samples(),
        waves["II"].compute_mean(),
        waves["CO2"].compute_mean(),
    ) == (2, 2, None)


def test_samples_written_with_decimal_commas_are_refused(tmp_path):
    declared = b"<NumberOfSamples>3</NumberOfSamples></XValues>"
    trace = make_lifepak_waveform({"II": "0,1,0,2,0,3"}).replace(b"</XValues>", declared)
    with pytest.raises(InputError, match="6 samples where 3"):
        read_export(write_files(tmp_path, {"Continuous_Waveform.xml": trace}), waveforms=True)


def test_another_patients_waveform_is_not_attached_by_its_name(tmp_path):
    other_waveform = make_lifepak_waveform({"II": [1, 2]}, incident="I-2")
    write_files(
        tmp_path,
        {"a_Continuous.xml": make_lifepak_report(), "a_Continuous_Waveform.xml": other_waveform},
    )
    assert not read_export(tmp_path / "a_Continuous.xml", waveforms=True).waveforms


def test_files_without_an_incident_id_go_together_by_name(tmp_path):
    unnamed = make_lifepak_report(make_lifepak_event(30, spo2=95)).replace(
        b' IncidentID="I-1" PatientID="P-I-1"', b""
    )
    write_files(
        tmp_path,
        {"Continuous.xml": unnamed, "Continuous_Waveform.xml": make_lifepak_waveform({"II": [1]})},
    )
    recording = read_export(tmp_path, waveforms=True)
    assert (list(recording.readings), list(recording.waveforms)) == (["spo2"], ["II"])


def test_siblings_are_found_in_a_directory_of_many_exports(tmp_path):
    for index in range(40):
        trend = make_lifepak_report(make_lifepak_event(30, heart_rate=60 + index), incident=index)
        log = make_lifepak_report(make_lifepak_event(60, spo2=95), incident=index)
        write_files(tmp_path, {f"{index}_TrendData.xml": trend, f"{index}_CprEventLog.xml": log})
    recordings = [read_export(path) for path in find_exports(tmp_path)]
    rates = sorted(list_readings(recording, "heart_rate")[0][1] for recording in recordings)
    assert rates == list(range(60, 100))
    assert all(list_readings(recording, "spo2") == [(60, 95)] for recording in recordings)


FINDINGS = """<Measurements><HeartRate>88</HeartRate><PRInterval>-1</PRInterval>
<QRSDuration Units="ms"><Value>94</Value></QRSDuration><Measurement Name="QTc" Value="431"/>
<Lead><QRSDuration>80</QRSDuration></Lead><Sokolow>21</Sokolow></Measurements>
<Interpretation><Statement><Code>12</Code><Text>Fibrilación auricular</Text></Statement>
</Interpretation>"""


def test_a_twelve_lead_is_read_tolerantly(tmp_path):
    leads = {"I": [1000, 0], "II": [2000, 500], "Median I": [5, 5]}
    files = {
        "a_12-Lead 1.xml": make_lifepak_report(
            make_lifepak_event(120, "12Lead", heart_rate=88), body=FINDINGS
        ),
        "a_12-Lead 1_Waveform.xml": make_lifepak_waveform(leads, rate=500, unit="uV"),
    }
    without_waveforms, with_waveforms = (
        read_export(write_files(tmp_path, files)),
        read_export(tmp_path, waveforms=True),
    )
    for (ecg,) in (without_waveforms.twelve_leads, with_waveforms.twelve_leads):
        assert ecg.taken_at == np.datetime64(get_time_at(120))
        assert ecg.measurements == {"ecg_rate": 88, "ecg_qrs": 94, "ecg_qtc": 431}
        assert ecg.statements == ("Fibrilación auricular",)
    assert not without_waveforms.twelve_leads[0].leads
    first = {name: samples[0] for name, samples in with_waveforms.twelve_leads[0].leads.items()}
    assert first == pytest.approx({"I": 1, "II": 2, "III": 1, "aVR": -1.5, "aVL": 0, "aVF": 1.5})
    assert {"Sokolow", "PRInterval"} <= set(without_waveforms.unrecognized_names)
    assert observe({}, without_waveforms).features["ecg_qtc"] == 431
    assert "ecg_qtc" not in observe({"assessed_at": get_time_at(119)}, without_waveforms).features


def test_a_lead_in_an_unknown_unit_is_not_drawn(tmp_path):
    write_files(
        tmp_path, {"12-Lead 1_Waveform.xml": make_lifepak_waveform({"V1": [1, 2]}, unit="counts")}
    )
    recording = read_export(tmp_path, waveforms=True)
    assert not recording.twelve_leads[0].leads
    assert recording.unrecognized_names == ("V1 (counts, 125 Hz)",)


def test_a_status_for_the_whole_cuff_invalidates_its_pressures(tmp_path):
    failed = make_lifepak_event(30, heart_rate=80, sbp=250, dbp=90, map=140, VitalsNIBPStatus=2)
    recording = read_export(write_files(tmp_path, {"TrendData.xml": make_lifepak_report(failed)}))
    assert list(recording.readings) == ["heart_rate"]


def test_an_archive_other_than_zip_is_to_be_unpacked(tmp_path):
    with pytest.raises(InputError, match="unpack this one"):
        read_export(write_files(tmp_path, {"case.7z": b"7z"}) / "case.7z")


def test_a_corrupt_unrelated_file_in_the_directory_is_ignored(tmp_path):
    write_files(
        tmp_path,
        {
            "TrendData.xml": make_lifepak_report(make_lifepak_event(30, heart_rate=80)),
            "log.gz": b"junk",
        },
    )
    assert list_readings(read_export(tmp_path), "heart_rate") == [(30, 80)]


def test_a_pressure_in_another_unit_is_not_taken_for_mmhg(tmp_path):
    in_kpa = make_lifepak_event(30, etco2=5).replace("DataType=", 'Units="kPa" DataType=')
    in_percent = make_lifepak_event(45, etco2=5).replace("DataType=", 'Units="%" DataType=')
    recording = read_events(tmp_path, in_kpa, in_percent, make_lifepak_event(60, etco2=35))
    assert list_readings(recording, "etco2") == [(30, pytest.approx(37.503, abs=1e-3)), (60, 35)]
    assert recording.unrecognized_names == ("VitalsCO2 (%)",)


def test_two_patients_in_one_file_are_refused(tmp_path):
    first, second = (
        make_lifepak_report(make_lifepak_event(30, heart_rate=70), incident=i, version=12)
        for i in "AB"
    )
    both = first.replace(b"</Export>", second[second.index(b"<Report") :])
    with pytest.raises(InputError, match="2 incidents"):
        read_export(write_files(tmp_path, {"TrendData.xml": both}))
