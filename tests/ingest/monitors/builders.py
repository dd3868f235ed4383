"""Builders of small synthetic exports in each monitor format."""

import json
import zipfile
from datetime import datetime, timedelta

START = datetime(2024, 3, 14, 10, 0)
NAMESPACE = "http://www.physiocontrol.com/code-stat/research-exporter"
# Seconds after START, and the vitals then. Every format is written from these.
VITALS = [
    (30, {"heart_rate": 80, "spo2": 97, "resp_rate": 16, "etco2": 35}),
    (60, {"heart_rate": 84, "sbp": 170, "dbp": 95, "map": 120}),
    (90, {"heart_rate": 91, "spo2": 95}),
    (300, {"heart_rate": 88, "sbp": 182, "dbp": 99, "map": 127}),
]
LIFEPAK_NAMES = {
    "heart_rate": "VitalsHeartRate",
    "spo2": "VitalsSPO2Saturation",
    "sbp": "VitalsNIBPSystolic",
    "dbp": "VitalsNIBPDiastolic",
    "map": "VitalsNIBPMean",
    "resp_rate": "VitalsRespRate",
    "etco2": "VitalsCO2",
}


def get_time_at(seconds):
    return START + timedelta(seconds=seconds)


def list_readings(recording, signal):
    """Return the readings of `signal` as (seconds after `START`, value) pairs."""
    series = recording.readings[signal]
    times = ((time - START).total_seconds() for time in series.times.tolist())
    return list(zip(times, series.values.tolist(), strict=True))


def make_lifepak_event(seconds, kind="Trend", **values):
    value_elements = "".join(
        f'<Value DataType="Integer" Type="{LIFEPAK_NAMES.get(name, name)}">{value}</Value>'
        for name, value in values.items()
    )
    return (
        f'<Event Type="{kind}"><DateTime>{get_time_at(seconds - 2).isoformat()}</DateTime>'
        f"<AdjustedTime>{get_time_at(seconds).isoformat()}</AdjustedTime>"
        f"<Label>Señal</Label><Values>{value_elements}</Values></Event>\n"
    )


def make_lifepak_report(*events, kind="TrendData", incident="I-1", body="", version=11):
    text = (
        f'<Report Type="{kind}" IncidentID="{incident}" PatientID="P-{incident}">\n'
        "<Device><Model>LP15</Model><SerialNumber>S-1</SerialNumber></Device>\n"
        f"<Events>\n{make_lifepak_event(0, 'PowerOn')}{''.join(events)}</Events>{body}</Report>"
    )
    return _encode_document(text, version)


def make_lifepak_waveform(
    channels, rate=125, unit="mV", scale=1, offset="00:00:05", incident="I-1", version=11
):
    """`channels` maps a name to its samples, or to the text of its data."""
    records = "".join(
        f"<RecordData><Channel>{name}</Channel><Waveforms><XValues><XOffset>{offset}</XOffset>"
        f'<SampleRate unit="Hz">{rate}</SampleRate></XValues><YValues unit="{unit}"><RealValue>'
        f"<Scale>{scale}</Scale><Data>{_format_samples(samples)}</Data></RealValue></YValues></Waveforms>"
        "</RecordData>\n"
        for name, samples in channels.items()
    )
    text = (
        f'<ECGRecord><Comment>{incident}</Comment><PatientDemographics patientID="P-{incident}"/>'
        f'<Record acquisitionDate="{get_time_at(-2):%Y-%m-%d}" '
        f'acquisitionTime="{get_time_at(-2):%H:%M:%S}.00000">'
        f"{records}</Record></ECGRecord>"
    )
    return _encode_document(text, version)


def _format_samples(samples):
    return samples if isinstance(samples, str) else ",".join(f"{sample:.6g}" for sample in samples)


def _encode_document(text, version):
    if version == 12:
        text = f'<Export xmlns="{NAMESPACE}">{text}</Export>'
    return f'<?xml version="1.0" encoding="Windows-1252"?>\n{text}'.encode("cp1252")


def make_lifepak_export(version=11):
    return make_lifepak_report(
        *(make_lifepak_event(seconds, **values) for seconds, values in VITALS), version=version
    )


def make_zoll_trend(seconds, values, cuff_seconds=None):
    def make_parameter(signal):
        state = "valid" if signal in values else "unmonitored"
        return {"TrendData": {"Val": {"#text": values.get(signal, 72)}, "DataState": state}}

    cuff = {
        "Sys": make_parameter("sbp"),
        "Dia": make_parameter("dbp"),
        "Map": make_parameter("map"),
    }
    cuff["Time"] = get_time_at(cuff_seconds or seconds).isoformat() if "sbp" in values else 0
    names = {"Hr": "heart_rate", "Spo2": "spo2", "Resp": "resp_rate", "Etco2": "etco2"}
    trend = {name: make_parameter(signal) for name, signal in names.items()} | {"Nibp": cuff}
    return {
        "TrendRpt": {"StdHdr": {"DevDateTime": get_time_at(seconds).isoformat()}, "Trend": trend}
    }


def make_zoll_export(*records):
    records = records or [make_zoll_trend(*row) for row in VITALS]
    return json.dumps({"ZOLL": {"FullDisclosure": [{"FullDisclosureRecord": records}]}}).encode()


def make_vitals_table():
    rows = (
        ",".join(
            [
                get_time_at(seconds).isoformat(),
                *(str(values.get(name, "")) for name in LIFEPAK_NAMES),
            ]
        )
        for seconds, values in VITALS
    )
    return "\n".join([",".join(["time", *LIFEPAK_NAMES]), *rows, ""]).encode()


def write_files(directory, files):
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (directory / name).write_bytes(content)
    return directory


def write_zip(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path
