"""Benchmarks of binary prognosis: the population graph, training, scoring and the page."""

import io
import subprocess
import sys
import time
from contextlib import redirect_stderr, suppress
from pathlib import Path

import numpy as np
import psutil
from sklearn.linear_model import LogisticRegression

from ingest.tables import read_table
from ingest.tables.csv_writer import write_csv
from models.bundle import load_bundle
from models.inference.graph_inputs import add_derived_columns, build_input_matrix
from models.prognosis.result import compute_prognosis
from tests.benchmarks.harness import create_qt_application
from training.data.public.ist import read_ist, read_ist_columns
from training.data.screening import ColumnSelection, load_dataset
from training.data.simulation.stroke_outcomes import simulate_discharge, simulate_thrombectomy
from training.estimators.binary.population_graph import EdgeRule, PopulationGraph
from training.jobs import JobRunner
from training.tasks.binary.candidates import BUDGETS, DEFAULT_CANDIDATES, filter_candidates
from training.tasks.binary.comparison import train_time_points
from training.tasks.binary.task import BinaryTask

FORM = {"age": 78, "sex": "male", "sbp": 170, "consciousness": 1, "face": 2, "arm_left": 3}


def run_benchmarks(bench):
    for patients in (1000, 8000):
        measure_graph_step(bench, patients)
    measure_quick_training(bench)
    measure_one_prognosis(bench)
    measure_page(bench)
    if (bench.data_directory / "ist").is_dir():
        measure_trial_scoring(bench)
        if bench.full:
            measure_standard_training(bench)
    if bench.full:
        measure_shuffled_label_coverage(bench)


def measure_graph_step(bench, patients):
    """Time building the population graph and one propagation of the features."""
    table = simulate_thrombectomy(patients, 0).assign(male=lambda t: t["sex"] == "male")
    values = table[["age", "male", "nihss", "prior_mrs"]].to_numpy(np.float32)
    features = np.random.default_rng(0).normal(size=(patients, 40)).astype(np.float32)
    rule = EdgeRule(distance_index=0, max_distance=4, stratum_index=1, profile_indices=(0, 1, 2, 3))

    def propagate_over_prototypes():
        population, means = PopulationGraph.fit(rule, values, features)
        return population.compute_patient_laplacian(values) @ means

    def propagate_over_dense_graph():
        adjacency = (abs(values[:, [0]] - values[:, 0]) < 4) & (values[:, [1]] == values[:, 1])
        profiles = (values - values.mean(axis=0)) / values.std(axis=0)
        weights = adjacency * (0.5 + 0.5 * np.corrcoef(profiles, dtype=np.float32))
        roots = np.sqrt(weights.sum(axis=1, keepdims=True))
        return -(weights @ (features / roots)) / roots

    bench.record_result(
        "Population graph",
        "Python",
        f"{patients:,} patients",
        bench.time_call(propagate_over_prototypes, 3),
        baseline_name="dense adjacency",
        baseline=bench.time_call(propagate_over_dense_graph, 1),
    )


def measure_quick_training(bench):
    table = bench.directory / "discharge.csv"
    write_csv(simulate_discharge(600, 0), table)
    options = (
        "--label",
        "death_discharge",
        "--effort",
        "quick",
        "--out",
        bench.directory / "quick",
    )
    bench.record_result(
        "binary, quick",
        "command",
        "600 patients, 17 candidates",
        bench.time_command("ictus-train", "binary", table, *options, repeats=1),
        baseline_name="its imports",
        baseline=bench.time_command("python", "-c", "import training.commands.binary", repeats=1),
    )


def measure_one_prognosis(bench):
    bundle = load_bundle("stroke-mortality")
    seconds = bench.time_call(lambda: compute_prognosis(bundle, FORM), 50)
    bench.record_result("Prognosis with its range", "Python", "1 patient", seconds, limit=0.016)


def measure_page(bench):

    from app.pages.prognosis.page import PrognosisPage
    from app.session.workspace import Workspace

    application = create_qt_application()
    workspace = Workspace(data_directory=bench.directory / "prognosis-home")
    page = PrognosisPage(workspace)
    page.resize(1008, 700)
    page.show()

    def run_and_paint(action):
        action()
        application.processEvents()

    opening = bench.time_call(lambda: run_and_paint(lambda: page.open(FORM)), 3)
    bench.record_result("Prognosis page, opening", "window", "stroke-mortality", opening)
    button = page.view.form.rows["face"].control.buttons[0]
    tap = bench.time_call(lambda: run_and_paint(button.click), 21)
    bench.record_result("Prognosis page, a tap", "window", "stroke-mortality", tap, limit=0.016)
    page.close()
    workspace.close()


def measure_trial_scoring(bench):
    patients, path = read_ist(bench.data_directory / "ist"), bench.directory / "ist.csv"
    write_csv(patients, path)
    bundle = load_bundle("stroke-mortality")
    columns, manifest = bundle.encode(read_table(path)), bundle.manifest
    matrix = build_input_matrix(
        add_derived_columns(columns, manifest.derived), manifest.variants[0].columns
    )
    matrix = np.nan_to_num(matrix).astype(np.float64)
    baseline_model = LogisticRegression(solver="newton-cholesky").fit(
        matrix, patients["death_14d"] == "dead"
    )
    bench.record_result(
        "stroke-mortality, with intervals",
        "Python",
        f"{len(patients):,} patients",
        bench.time_call(lambda: bundle.predict(columns)),
        baseline_name="scikit-learn on a ready matrix",
        baseline=bench.time_call(lambda: baseline_model.predict_proba(matrix)),
    )


def measure_standard_training(bench):
    """Time both methods at two time points, with the graph network. Memory sums all processes."""
    table = bench.directory / "ist-columns.csv"
    write_csv(read_ist_columns(bench.data_directory / "ist"), table)
    command = [Path(sys.executable).parent / "ictus-train", "binary", table, "--jobs", "2"]
    command += [
        "--label",
        "dependency_6m",
        "--exclude",
        "death_14d",
        "--out",
        bench.directory / "ist",
    ]
    start, peak_bytes = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):  # A worker may exit before its memory is read.
            processes = [process, *process.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(child.memory_info().rss for child in processes))
        time.sleep(0.5)
    assert process.returncode == 0
    size = "14,820 patients, 2 time points"
    bench.record_result("binary, standard", "command", size, time.perf_counter() - start, limit=600)
    bench.record_result(
        "binary, standard", "command", size, peak_bytes / 1e6, limit=2000, unit="MB"
    )


def measure_shuffled_label_coverage(bench, shuffles=100):
    """Measure how often the AUC's 95% interval excludes 0.5 when the labels are shuffled."""
    frame, path = simulate_discharge(400, 0), bench.directory / "shuffled.csv"
    candidates = filter_candidates(DEFAULT_CANDIDATES, effort="quick", learner="logistic")
    miss_count = 0
    for seed in range(shuffles):
        shuffled = np.random.default_rng(seed).permutation(frame["death_discharge"])
        write_csv(frame.assign(death_discharge=shuffled), path)
        dataset = load_dataset(read_table(path), ColumnSelection("death_discharge"))
        dataset = dataset.with_labels(dataset.y == "dead")
        task = BinaryTask(dataset=dataset, seed=seed, budget=BUDGETS["quick"])
        with redirect_stderr(io.StringIO()):  # a progress bar for each shuffle
            (result,) = train_time_points(
                [task], candidates, runner=JobRunner(), resample_count=300, entropy_threshold=0.6
            )
        miss_count += not result.performance.auc.low <= 0.5 <= result.performance.auc.high
    bench.record_result(
        "Shuffled labels: intervals that miss 0.5",
        "Python",
        f"{shuffles} shuffles",
        100 * miss_count / shuffles,
        limit=5,
        unit="%",
    )
