"""Benchmarks of the readers, features and 12-lead view, against vitabel and parsing alone.

vitabel is a baseline, not a dependency. Install it in a separate environment:

    python -m venv peer && peer/bin/pip install vitabel
    ICTUS_PEER_PYTHON=peer/bin/python python -m tests.benchmarks monitors
"""

import bz2
import json
import os
import re
import subprocess
import sys
import tarfile
import time
from functools import partial
from typing import NamedTuple

import numpy as np
from lxml import etree

from ingest.features import observe
from ingest.monitors import read_export
from ingest.recording import Recording, TimeSeries
from ingest.schema.signals import VITALS
from tests.ingest.monitors import builders

SCRIPT_TEMPLATE = """
import sys, time
{imports}
start = time.perf_counter()
{call}
print(time.perf_counter() - start)
if sys.platform == "linux":
    print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024)
else:
    print("nan")
"""
ICTUS_SCRIPT = SCRIPT_TEMPLATE.format(
    imports="from ingest.monitors import read_export", call="read_export(sys.argv[1], True)"
)
VITABEL_SCRIPT = SCRIPT_TEMPLATE.format(
    imports="from vitabel import Vitals", call="Vitals().add_defibrillator_recording(sys.argv[1])"
)


class LoadCost(NamedTuple):
    seconds: float | None = None
    megabytes: float | None = None
    process_seconds: float | None = None


def run_benchmarks(bench):
    # Both programs are timed with their bytecode compiled, as pip installs them.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(bench.directory / "bytecode")
    with tarfile.open(bench.data_directory / "lifepak" / "LP15.tar.gz") as archive:
        archive.extractall(bench.directory / "lifepak", filter="data")
    lifepak = next((bench.directory / "lifepak").rglob("*_Continuous.xml"))
    real = _measure_lifepak(bench, lifepak)
    _measure_tenfold_export(bench, lifepak, real)
    _measure_zoll(bench)
    _measure_small_files(bench)
    _measure_features(bench)
    _measure_ecg_view(bench)


def _measure_load_cost(python, script, path, repeats):
    """Return the median cost of running `script` on `path`, each time in a new process."""
    costs = []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.run([python, "-c", script, path], check=True, capture_output=True)
        costs.append([*map(float, process.stdout.split()[-2:]), time.perf_counter() - start])
    return LoadCost(*np.median(costs, axis=0))


def _measure_vitabel(bench, path, repeats=1):
    if python := os.environ.get("ICTUS_PEER_PYTHON"):
        subprocess.run([python, "-c", "import vitabel"], check=True, capture_output=True)
        return _measure_load_cost(python, VITABEL_SCRIPT, path, repeats)
    bench.log_message("No peer: set ICTUS_PEER_PYTHON, as bench_monitors.py describes.")
    return LoadCost()


def _record_against_vitabel(bench, row, value, baseline, min_speedup, unit="s"):
    peer = (
        {}
        if baseline is None
        else {"baseline_name": "vitabel", "baseline": baseline, "min_speedup": min_speedup}
    )
    bench.record_result(*row, value, unit=unit, **peer)


def _measure_lifepak(bench, path):
    name, size = "Read LIFEPAK with waveforms", "real, 37 MB"
    ictus, peer = (
        _measure_load_cost(sys.executable, ICTUS_SCRIPT, path, 9),
        _measure_vitabel(bench, path, 3),
    )
    _record_against_vitabel(bench, (name, "Python", size), ictus.seconds, peer.seconds, 20)
    _record_against_vitabel(
        bench, (f"{name}, memory", "Python", size), ictus.megabytes, peer.megabytes, 2, "MB"
    )
    process_seconds = bench.time_command("ictus", "read", path, "--waveforms", "--json", repeats=9)
    _record_against_vitabel(
        bench, (name, "command", size), process_seconds, peer.process_seconds, 20
    )
    triage = bench.time_command("ictus", "triage", "--monitor", path, "--json", repeats=9)
    _record_against_vitabel(
        bench, ("Triage on a LIFEPAK export", "command", size), triage, peer.process_seconds, 20
    )
    baseline_seconds = bench.time_call(lambda: etree.parse(path))
    without_waveforms = bench.time_call(lambda: read_export(path))
    bench.record_result(
        "Read LIFEPAK",
        "Python",
        size,
        without_waveforms,
        baseline_name="parsing its XML",
        baseline=baseline_seconds,
    )
    return ictus


def _measure_tenfold_export(bench, path, real):
    """Time the real export with its events repeated on ten days and traces ten times as long."""
    directory = bench.directory / "tenfold"
    directory.mkdir()
    for file in path.parent.glob("*.xml"):
        content = re.sub(rb"<NumberOfSamples>\d+", b"<NumberOfSamples>", file.read_bytes())
        content = re.sub(rb"(?<=<Data>)[^<]+", lambda data: b",".join([data[0]] * 10), content)
        content = re.sub(rb"(?s)(?<=<Events>).*(?=</Events>)", _repeat_on_ten_days, content)
        (directory / file.name).write_bytes(content)
    large = _measure_load_cost(sys.executable, ICTUS_SCRIPT, directory, 3)
    row, comparison = (
        ("Python", "ten times the real"),
        {"baseline_name": "the real export", "max_ratio": 10},
    )
    bench.record_result(
        "Read LIFEPAK with waveforms", *row, large.seconds, baseline=real.seconds, **comparison
    )
    name = "Read LIFEPAK with waveforms, memory"
    bench.record_result(
        name, *row, large.megabytes, baseline=real.megabytes, unit="MB", **comparison
    )


def _repeat_on_ten_days(events):
    return b"".join(events[0].replace(b"-01-11T", b"-01-%dT" % day) for day in range(11, 21))


def _measure_zoll(bench):
    content = bz2.decompress(
        (bench.data_directory / "zoll" / "ZOLL_test_case.json.bz2").read_bytes()
    )
    path = builders.write_files(bench.directory / "zoll", {"case.json": content}) / "case.json"
    name, size = "Read ZOLL with waveforms", "real, 37 MB"
    ictus, peer = (
        _measure_load_cost(sys.executable, ICTUS_SCRIPT, path, 3),
        _measure_vitabel(bench, path),
    )
    _record_against_vitabel(bench, (name, "Python", size), ictus.seconds, peer.seconds, 20)
    process_seconds = bench.time_command("ictus", "read", path, "--waveforms", "--json")
    _record_against_vitabel(
        bench, (name, "command", size), process_seconds, peer.process_seconds, 20
    )
    without_waveforms, baseline_seconds = (
        bench.time_call(lambda: read_export(path)),
        bench.time_call(lambda: json.loads(content), 1),
    )
    bench.record_result(
        "Read ZOLL",
        "Python",
        size,
        without_waveforms,
        baseline_name="json.loads",
        baseline=baseline_seconds,
    )


def _measure_small_files(bench):
    import pandas as pd

    rows = (
        f"{builders.get_time_at(second).isoformat()},{60 + second % 40},97"
        for second in range(43_200)
    )
    files = {
        "TrendData.xml": builders.make_lifepak_export(),
        "small.csv": builders.make_vitals_table(),
    }
    files["large.csv"] = "\n".join(["time,heart_rate,spo2", *rows]).encode()
    files["large-es.csv"] = _make_spanish_table()
    read_spanish_csv = partial(pd.read_csv, sep=";", decimal=",")
    for name, feature, size, peer, parse in (
        ("TrendData.xml", "Read LIFEPAK", "4 events", "parsing its XML", etree.parse),
        ("small.csv", "Read a vitals table", "4 rows", "pandas", pd.read_csv),
        ("large.csv", "Read a vitals table", "12 hours, each second", "pandas", pd.read_csv),
        ("large-es.csv", "Read a vitals table", "12 hours, Spanish", "pandas", read_spanish_csv),
    ):
        path = builders.write_files(bench.directory / f"only-{name}", {name: files[name]}) / name
        calls = partial(read_export, path), partial(parse, path)
        # Interleaved, so that background load affects both equally.
        rounds = [[bench.time_call(call, 1) for call in calls] for _ in range(21)]
        ictus, baseline_seconds = np.median(rounds, axis=0)
        target = {"max_ratio": 3} if name.startswith("large") else {}
        bench.record_result(
            feature, "Python", size, ictus, baseline_name=peer, baseline=baseline_seconds, **target
        )


def _make_spanish_table():
    """Return 12 hours with a date and a time column, decimal commas and pressures like 171/94."""
    rows = (
        f"{builders.get_time_at(n):%d/%m/%Y;%H:%M:%S};{60 + n % 40};4,{n % 10};{150 + n % 41}/94"
        for n in range(43_200)
    )
    return "\n".join(["Fecha;Hora;FC;EtCO2 (kPa);TA", *rows]).encode()


def _measure_features(bench):
    rng, start = np.random.default_rng(0), np.datetime64(builders.START, "ms")
    for hours in (2, 12):
        times = start + np.arange(hours * 120) * 30_000
        readings = {
            name: TimeSeries.from_unsorted(times, rng.integers(60, 99, len(times)))
            for name in VITALS
        }
        beats = start + rng.integers(600, 900, hours * 4800).cumsum()
        recording = Recording(readings=readings, beats=beats)
        seconds = bench.time_call(lambda recording=recording: observe({"age": 70}, recording), 200)
        bench.record_result("Features", "Python", f"{hours} hours, 7 signals", seconds, limit=0.001)


def _measure_ecg_view(bench):
    from PySide6.QtWidgets import QApplication

    from app.pages.ecg.twelve_lead_view import TwelveLeadView
    from tests.ingest.ecg.records import load_twelve_leads

    application = QApplication.instance() or QApplication(["benchmark", "-platform", "offscreen"])
    view = TwelveLeadView()
    view.resize(1008, 520)
    view.show()
    application.processEvents()
    ecgs = load_twelve_leads(bench.data_directory)
    seconds = bench.time_call(
        lambda: (view.show_ecg(None), view.show_ecg(next(ecgs)), view.repaint())
    )
    bench.record_result("Draw a 12-lead", "window", "real, 500 Hz", seconds)
    view.zoom_by(4)
    bench.record_result(
        "Move a 12-lead", "window", "zoomed 4 times", bench.time_call(view.repaint), limit=0.016
    )
    view.close()
