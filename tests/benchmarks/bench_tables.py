"""Benchmarks of forms, `ictus predict` and `ictus-train cohort`, against lower bounds."""

import json
import math

import numpy as np
import pandas as pd

from ingest.forms import read_form
from ingest.tables import read_table
from ingest.tables.csv_writer import write_csv
from models.bundle import load_bundle
from training.data.simulation.patients import simulate_patients
from training.data.simulation.writers import to_frame, write_service_files

SIMULATED_COUNT = 50_000
# Reads the table, runs the model and writes the result, without validation.
PREDICT_BASELINE_SCRIPT = """
import sys, numpy, pandas
from models.bundle import load_bundle
table = pandas.read_csv(sys.argv[1])
numbers = table.drop(columns=["id", "sex", "diagnosis"])
columns = {name: numbers[name].to_numpy(float) for name in numbers}
numpy.save(sys.argv[2], load_bundle("triage").predict_raw(columns).probabilities)
"""
# Reads the two tables and parses each export's XML, without extracting values.
COHORT_BASELINE_SCRIPT = """
import sys, pathlib, pandas
from lxml import etree
directory = pathlib.Path(sys.argv[1])
pandas.read_csv(directory / "forms.csv"), pandas.read_csv(directory / "outcomes.csv")
for path in directory.rglob("*.xml"):
    sum(1 for _ in etree.parse(path).iter())
"""


def run_benchmarks(bench):
    measure_form(bench)
    patients = to_frame(simulate_patients(SIMULATED_COUNT, seed=11))
    for row_count in (100, SIMULATED_COUNT, *([1_000_000] if bench.full else [])):
        measure_predict(bench, patients, row_count)
    for export_count in (2_000, *([20_000] if bench.full else [])):
        measure_cohort(bench, export_count)


def measure_form(bench):
    path = bench.directory / "form.json"
    answers = {"age": 78, "sex": "female", "gaze": 2, "arm_right": 4, "headache": "Sí", "sbp": 178}
    path.write_text(json.dumps(answers), encoding="utf-8")
    seconds = bench.time_call(lambda: read_form(path), 50)
    bench.record_result("Read a form", "Python", "6 answers", seconds)


def measure_predict(bench, patients, row_count):
    table = patients.iloc[np.arange(row_count) % SIMULATED_COUNT].assign(
        id=[f"P{n}" for n in range(row_count)]
    )
    path, output_path = bench.directory / "patients.csv", bench.directory / "scored.csv"
    write_csv(table, path)
    size = f"{row_count:,} rows of {table.shape[1]} columns"
    del table
    repeats = 3 if row_count < SIMULATED_COUNT else 1
    bench.record_result(
        "Predict",
        "command",
        size,
        bench.time_command(
            "ictus", "predict", "triage", path, "--out", output_path, repeats=repeats
        ),
        baseline_name="pandas and the model, unchecked",
        baseline=bench.time_command(
            "python", "-c", PREDICT_BASELINE_SCRIPT, path, output_path, repeats=repeats
        ),
        max_ratio=1.4,
    )
    bundle = load_bundle("triage")
    bench.record_result(
        "Read and check a table",
        "Python",
        size,
        bench.time_call(lambda: bundle.encode(read_table(path)), repeats),
        baseline_name="pandas.read_csv",
        baseline=bench.time_call(lambda: pd.read_csv(path, low_memory=False), repeats),
    )


def measure_cohort(bench, export_count):
    directory = bench.directory / f"service-{export_count}"
    monitored = simulate_patients(2_000, seed=12).is_monitored.mean()
    patients = simulate_patients(math.ceil(export_count / monitored), seed=12)
    write_service_files(patients, directory)
    inputs = [f"--{name}={directory / name}.csv" for name in ("forms", "outcomes")]
    inputs += [f"--exports={directory / 'exports'}", f"--key-file={bench.directory / 'key'}"]
    size = (
        f"{patients.is_monitored.sum():,} simulated exports, {len(patients.is_monitored):,} forms"
    )
    bench.record_result(
        "Cohort",
        "command",
        size,
        bench.time_command(
            "ictus-train", "cohort", *inputs, "--out", directory / "c.csv", repeats=1
        ),
        baseline_name="pandas and lxml, parsing alone",
        baseline=bench.time_command("python", "-c", COHORT_BASELINE_SCRIPT, directory, repeats=1),
        max_ratio=3,
    )
