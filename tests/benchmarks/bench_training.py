"""Benchmarks of retraining and evaluation, against the Madrid study's feature subset search."""

import io
import json
import time
from contextlib import redirect_stderr, redirect_stdout

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RandomizedSearchCV, cross_validate
from threadpoolctl import threadpool_limits

from ingest.features import FEATURE_NAMES
from ingest.schema.table_fields import TABLE_FIELDS
from models.inference.graph_inputs import build_input_matrix
from training.cli import main
from training.data.simulation.patients import simulate_patients
from training.estimators.cascade.inputs import add_derived_inputs
from training.learners import fit_learner, predict_log_odds
from training.metrics.bootstrap import Bootstrap
from training.metrics.discrimination import WeightedAuc, compute_auc
from training.model_selection.feature_search import search_pareto_front
from training.model_selection.splits import make_folds
from training.model_selection.subset_scorer import SubsetScorer

SUBSET = (
    *("age", "sex", "gaze", "face", "arm", "leg", "commands", "questions", "language", "neglect"),
    *("consciousness", "atrial_fibrillation", "sbp_min", "sbp_delta", "sbp_median", "dbp_mean"),
    *("heart_rate_mean", "heart_rate_sd", "heart_rate_max", "spo2_median", "spo2_min"),
    *("resp_rate_mean", "glucose_mg_dl"),
)
SUBSET_SIZE = "306 simulated patients x 23"


def run_benchmarks(bench):
    with threadpool_limits(1):
        measure_subset_scoring(bench)
        measure_bootstrap(bench)
    measure_training_commands(bench)


def measure_cpu_time(action):
    start = time.process_time()
    result = action()
    return time.process_time() - start, result


def simulate_ischemic_patients(count, seed):
    simulated = simulate_patients(3 * count, seed, with_missing=False)
    rows = np.flatnonzero(np.isin(simulated.diagnosis, ("lvo", "ischemic_no_lvo")))[:count]
    matrix = build_input_matrix(add_derived_inputs(simulated.columns), SUBSET)[rows].astype(float)
    return np.nan_to_num(matrix), simulated.diagnosis[rows] == "lvo"


def fit_published_search(matrix, y_true, splits):
    """A 10-draw, 3-fold random search over 200-2,000 trees of depth 2-20, inside three folds."""
    space = {"n_estimators": range(200, 2001, 200), "max_depth": range(2, 21, 2)}
    boosting = GradientBoostingClassifier(random_state=0)
    search = RandomizedSearchCV(boosting, space, n_iter=10, cv=3, scoring="roc_auc", random_state=0)
    return cross_validate(search, matrix, y_true, cv=splits, return_estimator=True)["estimator"]


def fit_fold_models(matrix, y_true, splits):
    return [fit_learner("boosting", matrix[train], y_true[train]) for train, _ in splits]


def score_by_boosting(matrix, y_true, splits):
    scores = np.empty(len(y_true))
    for model, (_, test) in zip(fit_fold_models(matrix, y_true, splits), splits, strict=True):
        scores[test] = predict_log_odds(model, matrix)[test]
    return compute_auc(y_true, scores)


def measure_subset_scoring(bench):
    matrix, y_true = simulate_ischemic_patients(306, seed=1)
    splits = make_folds(y_true, None, 3, 0)
    fitted = min(
        measure_cpu_time(lambda: score_by_boosting(matrix, y_true, splits))[0] for _ in range(3)
    )
    search_seconds, front = measure_cpu_time(
        lambda: search_pareto_front(SubsetScorer(matrix, y_true, splits), 100, 100, 0)
    )
    comparison = {}
    if bench.full:
        seconds, reference = measure_cpu_time(lambda: fit_published_search(matrix, y_true, splits))
        comparison = {
            "baseline_name": "the study's recipe",
            "baseline": seconds,
            "min_speedup": 200,
        }
        ictus = fit_fold_models(matrix, y_true, splits)
        compare_held_out_auc(bench, matrix, y_true, splits, ictus, reference)
    bench.record_result("One subset by boosting, CPU", "Python", SUBSET_SIZE, fitted, **comparison)
    screened = search_seconds / front.evaluation_count
    bench.record_result("One subset in NSGA-II, CPU", "Python", SUBSET_SIZE, screened, **comparison)


def compare_held_out_auc(bench, matrix, y_true, splits, ictus, reference):
    test_sample = simulate_ischemic_patients(5000, seed=2)
    samples = {
        "the three held-out folds": [
            (matrix[test_indices], y_true[test_indices]) for _, test_indices in splits
        ],
        "5,000 fresh simulated patients": [test_sample] * 3,
    }
    for name, parts in samples.items():
        shortfalls = [
            1
            - np.mean(
                [
                    roc_auc_score(y, predict_log_odds(m, x))
                    for m, (x, y) in zip(models, parts, strict=True)
                ]
            )
            for models in (ictus, reference)
        ]
        bench.record_result(
            "1 - held-out AUC of that boosting",
            "Python",
            name,
            shortfalls[0],
            baseline_name="the study's recipe",
            baseline=shortfalls[1],
            max_ratio=1,
            unit="",
        )


def measure_bootstrap(bench):
    for count in (300, 30_000):
        rng = np.random.default_rng(0)
        y_true = rng.random(count) < 0.3
        scores, draws = rng.normal(y_true), rng.integers(count, size=(20, count))
        ictus = measure_cpu_time(
            lambda t=y_true, s=scores: Bootstrap(len(t)).compute_interval(WeightedAuc(t, s))
        )
        reference = measure_cpu_time(
            lambda t=y_true, s=scores, d=draws: [roc_auc_score(t[r], s[r]) for r in d]
        )
        bench.record_result(
            "AUC of one bootstrap resample, CPU",
            "Python",
            f"{count:,} patients",
            ictus[0] / 1000,
            baseline_name="scikit-learn",
            baseline=reference[0] / len(draws),
        )


def write_simulated(path, patients, seed):
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as stderr:
        arguments = [
            "simulate",
            "--patients",
            str(patients),
            "--seed",
            str(seed),
            "--out",
            str(path),
        ]
        assert main(arguments) == 0, stderr.getvalue()


def write_wide_table(path, patients, variables=271):
    """Simulated patients, then noise in every other monitor feature, then hospital-only columns."""
    write_simulated(path, patients, seed=1)
    frame, rng = pd.read_csv(path), np.random.default_rng(0)
    free_count = variables - len(frame.columns.difference(["id", "simulated", "diagnosis"]))
    features = [name for name in FEATURE_NAMES if name not in frame and "_count" not in name]
    names = [*features, *(f"laboratory_{index}" for index in range(free_count))][:free_count]
    recorded, noise = rng.random(patients), {}
    for name in names:
        low, high = np.clip(TABLE_FIELDS[name].bounds, -5, 900) if name in features else (0, 1)
        known = recorded < rng.uniform(0.1, 1)
        noise[name] = np.where(known, rng.uniform(low, high, patients).round(2), np.nan)
    pd.concat([frame, pd.DataFrame(noise)], axis=1).to_csv(path, index=False)
    return path


def measure_training_commands(bench):
    table, output_directory = (
        write_wide_table(bench.directory / "wide.csv", 2000),
        bench.directory / "retrained",
    )
    efforts = {"quick": 60, "standard": 600} if bench.full else {"quick": 60}
    for effort, limit in efforts.items():
        arguments = ("triage", table, "--out", output_directory, "--effort", effort)
        seconds = bench.time_command("ictus-train", *arguments, repeats=1)
        bench.record_result(f"Retraining, {effort}", "command", "2,000 x 271", seconds, limit=limit)
        gain = json.loads((output_directory / "metrics.json").read_text())["gain_from_search"][
            "lvo"
        ]["value"]
        bench.log_message(
            f"{effort}: the search changed the held-out LVO AUC by {gain:+.3f} (simulated)"
        )
    for patients in (300, 20_000) if bench.full else (300,):
        table_path = bench.directory / "new.csv"
        write_simulated(table_path, patients, seed=2)
        arguments = (
            "evaluate",
            "triage",
            table_path,
            "--out",
            bench.directory / "judged",
            "--recalibrate",
        )
        seconds = bench.time_command("ictus-train", *arguments, repeats=1)
        bench.record_result(
            "Evaluation with recalibration", "command", f"{patients:,} patients", seconds
        )
