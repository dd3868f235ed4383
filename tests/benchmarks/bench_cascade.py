"""Benchmarks of the triage model: loading, estimates, explanations, batches and training."""

import os
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ingest.features import observe
from ingest.schema.catalogue import NIHSS_ITEMS
from ingest.schema.columns import get_column, take_rows
from models.ask_next import ask_next
from models.bundle import BATCH_ROWS, load_bundle
from models.estimate import estimate
from models.explain import explain
from models.inference.graph_inputs import add_derived_columns, build_input_matrix
from models.inference.onnx_session import OnnxSession
from training.data.simulation.patients import simulate_patients
from training.estimators.cascade.classifier import CascadeClassifier

RAPID = {"face": 2, "gaze": 2, "commands": 1, "age": 74, "sbp": 165}
RAPID |= {"arm_right": 4, "arm_left": 0, "leg_right": 3, "leg_left": 0}
FULL = dict.fromkeys(NIHSS_ITEMS, 1) | RAPID | {"sex": "female", "gcs": 12}
FULL |= dict.fromkeys(("headache", "vomiting", "seizure", "atrial_fibrillation"), False)


def run_benchmarks(bench):
    bundle = load_bundle("triage")
    bench.record_result(
        "Load and check the triage bundle",
        "Python",
        "bundled model",
        bench.time_call(lambda: load_bundle("triage")),
        baseline_name="bare ONNX session",
        baseline=bench.time_call(lambda: OnnxSession(bundle.graphs[0])),
    )
    for name, form in (("rapid examination", RAPID), ("full form", FULL)):
        measure_one_patient(bench, bundle, name, observe(form).columns)
    compare_with_shap(bench, bundle, observe(RAPID).columns)
    measure_batch_prediction(bench, bundle, 1_000_000 if bench.full else 200_000)
    measure_training(bench)


def measure_one_patient(bench, bundle, name, columns):
    seconds = bench.time_call(lambda: estimate(bundle, columns), 200)
    bench.record_result("Estimate", "Python", name, seconds, limit=0.002)
    seconds = bench.time_call(lambda: (explain(bundle, columns), ask_next(bundle, columns)), 20)
    bench.record_result("Explanation and Ask next", "Python", name, seconds, limit=0.1)


def compare_with_shap(bench, bundle, columns):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import shap

    findings = explain(bundle, columns).contributions

    def predict_coalitions(coalitions):
        rows = {
            name: np.where(included == 1, columns[name][0], np.nan)
            for included, finding in zip(coalitions.T, findings, strict=True)
            for name in finding.inputs
        }
        return bundle.compute_raw_scores(rows, 0)[:, 0]

    explainer = shap.KernelExplainer(predict_coalitions, np.zeros((1, len(findings))))
    bench.record_result(
        "Shapley values",
        "Python",
        "rapid examination",
        bench.time_call(lambda: explain(bundle, columns), 20),
        baseline_name="shap.KernelExplainer",
        baseline=bench.time_call(
            lambda: explainer.shap_values(np.ones(len(findings)), silent=True), 20
        ),
    )


def measure_batch_prediction(bench, bundle, patient_count):
    manifest, simulated = bundle.manifest, simulate_patients(20_000, seed=3).columns
    inputs = {item.name: get_column(simulated, item.name) for item in manifest.inputs}
    columns = take_rows(inputs, np.arange(patient_count) % 20_000)
    matrix = build_input_matrix(
        add_derived_columns(columns, manifest.derived), manifest.variants[0].columns
    )
    session, batches = (
        OnnxSession(bundle.graphs[0]),
        np.array_split(matrix, patient_count // BATCH_ROWS),
    )
    with ThreadPoolExecutor(os.cpu_count()) as pool:  # as many threads as `predict` uses
        baseline = bench.time_call(lambda: list(pool.map(session.run, batches)), 1)
    bench.record_result(
        "Predict",
        "Python",
        f"{patient_count:,} patients",
        bench.time_call(lambda: bundle.predict(columns), 1),
        baseline_name="the graph alone, on as many threads",
        baseline=baseline,
        max_ratio=1.25,
    )


def measure_training(bench):
    for patient_count in (1_000, 100_000):
        arguments = (
            "simulate",
            "--patients",
            patient_count,
            "--out",
            bench.directory / "simulated.csv",
        )
        seconds = bench.time_command("ictus-train", *arguments, repeats=1)
        bench.record_result("Simulate", "command", f"{patient_count:,} patients", seconds)
    patients = simulate_patients(2_000, seed=3)
    seconds = bench.time_call(
        lambda: CascadeClassifier().fit(patients.columns, patients.diagnosis), 1
    )
    bench.record_result("Fit the cascade", "Python", "2,000 patients", seconds)
    if bench.full:
        arguments = "simulate", "--patients", 60_000, "--model", bench.directory / "triage.ictus"
        seconds = bench.time_command("ictus-train", *arguments, repeats=1)
        bench.record_result(
            "Rebuild the bundled model", "command", "60,000 patients", seconds, limit=120
        )
