"""Benchmarks of ordinal and key-muscle prognosis: bootstrap, training, scoring and widgets."""

from itertools import combinations, cycle

import numpy as np
from sklearn.metrics import roc_auc_score

from app.pages.prognosis.distribution import DistributionView
from app.pages.prognosis.muscle_grid import MuscleGrid
from ingest.schema.catalogue import KEY_MUSCLES
from ingest.schema.columns import encode_form, take_rows
from models.bundle import load_bundle
from tests.benchmarks.harness import create_qt_application
from training.data.simulation.cord_injuries import simulate_muscles
from training.data.simulation.head_injuries import simulate_gose
from training.metrics.bootstrap import Bootstrap
from training.metrics.concordance import Concordance

LEVEL_COUNT = 7
FRAME_SECONDS = 0.016


def run_benchmarks(bench):
    for patients, repeats in ((1550, 20), (300, 1)):
        measure_c_index_bootstrap(bench, patients, repeats)
    measure_scoring(bench)
    measure_widgets(bench)
    measure_training(bench)


def compute_reference_c_index(levels, probabilities, sampled):
    """Follow the paper's code: one `roc_auc_score` per pair of levels, with no repeated rows."""
    levels, probabilities, aucs = levels[sampled], probabilities[sampled], []
    for a, b in combinations(range(LEVEL_COUNT), 2):
        rows = (levels == a) | (levels == b)
        score = probabilities[rows, b] / (probabilities[rows, a] + probabilities[rows, b])
        aucs.append(roc_auc_score(levels[rows] == b, score))
    return np.mean(aucs)


def measure_c_index_bootstrap(bench, patients, repeats, resamples=1000, compared=10):
    """Ictus's time includes sorting and resampling; the reference's is scoring alone."""
    rng = np.random.default_rng(0)
    patient = np.tile(np.arange(patients), repeats)
    levels = rng.integers(LEVEL_COUNT, size=patients)[patient]
    probabilities = (
        rng.dirichlet(np.ones(LEVEL_COUNT), len(levels)) + 0.1 * np.eye(LEVEL_COUNT)[levels]
    )
    bootstrap, results = Bootstrap(len(levels), patient, resamples), {}
    sampled = next(bootstrap.iter_weights())[:compared] > 0

    def run_ictus():
        statistic = Concordance(levels, probabilities)
        results["ours"] = bootstrap.compute_replicates(
            lambda weights: statistic(np.minimum(weights, 1))
        )[:, 0]

    def run_reference():
        results["theirs"] = [
            compute_reference_c_index(levels, probabilities, rows) for rows in sampled
        ]

    ictus_seconds, reference_seconds = (
        bench.time_call(run_ictus, 3) / resamples,
        bench.time_call(run_reference, 3) / len(sampled),
    )
    np.testing.assert_allclose(results["ours"][: len(sampled)], results["theirs"], atol=1e-12)
    bench.record_result(
        "One bootstrap resample of the ordinal c-index",
        "Python",
        f"{len(levels):,} predictions",
        ictus_seconds,
        baseline_name="21 `roc_auc_score` calls, equal values",
        baseline=reference_seconds,
        min_speedup=30,
    )


def measure_scoring(bench, batch_size=100_000):
    stroke = {"age": 74, "consciousness": 1, "arm_left": 3, "language": 1, "sbp": 160}
    forms = {
        "stroke-recovery": stroke,
        "head-injury": {"age": 30, "gcs_motor": 5, "pupils_reactive": 2},
        "key-muscles": dict.fromkeys(KEY_MUSCLES, 2),
    }
    for name, form in forms.items():
        bundle, single_row = load_bundle(name), encode_form(form)
        for size, limit in ((1, FRAME_SECONDS), (batch_size, None)):
            columns = take_rows(single_row, np.zeros(size, dtype=int))
            seconds = bench.time_call(lambda b=bundle, c=columns: b.predict(c), 3)
            bench.record_result(
                f"Score `{name}`", "Python", f"rows: {size:,}", seconds, limit=limit
            )


def measure_widgets(bench):
    application = create_qt_application()
    muscles, recovery = load_bundle("key-muscles"), load_bundle("stroke-recovery")
    grid, view, form = MuscleGrid(), DistributionView(), dict.fromkeys(KEY_MUSCLES, 2)
    grades, distributions = cycle((3, 4)), cycle(([0.2, 0.4, 0.3, 0.1], [0.1, 0.3, 0.3, 0.3]))

    def predict(muscle, grade):
        form[muscle] = grade
        grid.show_prediction(muscles.predict(encode_form(form)).probabilities[0])

    grid.set_form(form)
    grid.answered.connect(predict)
    actions = {
        "Grade a muscle, predict and repaint": (
            grid,
            lambda: grid.grade_row.buttons[next(grades)].click(),
        ),
        "Show a distribution": (
            view,
            lambda: view.show_outcome(recovery.manifest, next(distributions)),
        ),
    }
    for feature, (widget, action) in actions.items():
        widget.resize(1000, 480)
        widget.show()
        seconds = bench.time_call(lambda act=action: (act(), application.processEvents()), 21)
        bench.record_result(feature, "window", "one tap", seconds, limit=FRAME_SECONDS)
        widget.close()


def measure_training(bench):
    gose, muscles, output_directory = (
        bench.directory / "gose.csv",
        bench.directory / "muscles.csv",
        bench.directory / "o",
    )
    simulate_gose(300, 0).to_csv(gose, index=False)
    simulate_muscles(315, 0).to_csv(muscles, index=False)
    jobs = [
        ("quick", "300 simulated patients", "ordinal", gose, "--label", "gose"),
        ("quick", "315 simulated patients", "muscles", muscles),
    ]
    if bench.full:
        trial = bench.data_directory / "ist" / "ist_development.csv.gz"
        concise = "AGE,SEX,RCONSC,RSBP,RATRIAL,RSLEEP," + ",".join(f"RDEF{n}" for n in range(1, 8))
        jobs += [
            ("standard", "315 simulated patients", "muscles", muscles),
            (
                "standard",
                "IST, 14,820 patients",
                "ordinal",
                trial,
                "--label",
                "OCCODE",
                "--concise",
                concise,
            ),
        ]
    baseline = bench.time_command("python", "-c", "import training.commands.ordinal", repeats=1)
    for effort, size, *arguments in jobs:
        seconds = bench.time_command(
            "ictus-train", *arguments, "--effort", effort, "--out", output_directory, repeats=1
        )
        feature = f"`ictus-train {arguments[0]}`, {effort}"
        bench.record_result(
            feature, "command", size, seconds, baseline_name="its imports", baseline=baseline
        )
