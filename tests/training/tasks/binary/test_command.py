import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from ingest.tables import read_table
from tests.training.command_runner import TrainingCommandRun, run_training_command
from training.cli import main
from training.data.simulation.stroke_outcomes import simulate_discharge, simulate_thrombectomy
from training.estimators.networks import availability
from training.tasks.binary.candidates import filter_candidates
from training.tasks.binary.recipes import RECIPES

pytestmark = pytest.mark.slow


def run_binary(directory, frame, label, *options):
    return run_training_command(["binary"], frame, directory, "--label", label, *options)


def train_bundle(directory, frame, label, *options):
    run = run_binary(directory, frame, label, *options)
    assert run.status == 0
    return run


def encode_training_table(run):
    return run.bundle.encode(read_table(run.table))


def read_report(run):
    return (run.output_directory / "report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def custom_run(tmp_path_factory):
    """A run on a logistic relationship in uncatalogued columns, with values that must not leak.

    Returns the run, the events and their true probabilities.
    """
    rng = np.random.default_rng(1)
    marker, noise = rng.normal(size=(2, 400))
    ward = rng.choice(["north", "south", "east"], 400).astype(object)
    risk = 1 / (1 + np.exp(1.2 - 1.5 * marker - (ward == "south")))
    ward[:4] = "Lighthouse"
    is_event = rng.random(400) < risk
    frame = pd.DataFrame(
        {
            "ticket": 73_000_000 + 9173 * rng.permutation(400),
            "Patient Name": [f"Quixote {number}" for number in range(400)],
            "marker": np.where(rng.random(400) < 0.1, np.nan, marker),
            "noise": noise,
            "ward": ward,
            "funeral": np.where(is_event, "held", ""),
            "status": np.where(is_event, "Lost", "Kept"),
        }
    )
    return train_bundle(tmp_path_factory.mktemp("custom"), frame, "status"), is_event, risk


def test_default_run_compares_the_papers_learners_and_selects_the_simplest(custom_run):
    run, is_event, risk = custom_run
    comparison = run.metrics["time_points"]["admission"]["comparison"]
    forward = {
        (row["candidate"]["learner"], row["candidate"]["smote"])
        for row in comparison
        if row["candidate"]["selection"] == "forward"
    }
    learners = ("linear_svm", "pca_linear_svm", "tree", "forest", "naive_bayes", "logistic")
    assert forward == {(learner, smote) for learner in learners for smote in (False, True)}
    assert run.metrics["learner"] == "logistic"
    assert set(run.metrics["auc"]) == {"Kept", "Lost"}
    auc = run.metrics["auc"]["Lost"]
    assert auc["low"] < roc_auc_score(is_event, risk) < auc["high"]


def test_bundle_predicts_close_to_the_true_risk(custom_run):
    run, _, risk = custom_run
    assert run.bundle.manifest.classes == ("Kept", "Lost")
    assert run.bundle.manifest.evidence == "patients"
    prediction = run.bundle.predict(encode_training_table(run))
    assert np.nanmean(np.abs(prediction.probabilities[:, 1] - risk)) < 0.1
    is_predicted = prediction.variant == 0
    assert (prediction.low[is_predicted] <= prediction.probabilities[is_predicted]).all()
    assert (prediction.probabilities[is_predicted] <= prediction.high[is_predicted]).all()


def test_identifiers_rare_values_and_leaking_columns_reach_no_output(custom_run):
    run = custom_run[0]
    assert set(run.metrics["left_out"]) == {"ticket", "Patient Name", "funeral"}
    for secret in ("Quixote", "Lighthouse"):
        assert secret not in read_report(run) + json.dumps(run.metrics)
    with zipfile.ZipFile(run.output_directory / "model.ictus") as archive:
        bundle_bytes = b"".join(map(archive.read, archive.namelist()))
    for secret in (b"Quixote", b"Lighthouse", b"ticket", b"funeral"):
        assert secret not in bundle_bytes


def test_patient_without_inputs_gets_no_probability(custom_run):
    assert np.isnan(custom_run[0].bundle.predict({}).probabilities).all()


def test_shuffled_labels_give_an_auc_interval_that_covers_chance(tmp_path):
    frame = simulate_discharge(300, 0)
    rng = np.random.default_rng(0)
    frame["death_discharge"] = rng.permutation(frame["death_discharge"])
    frame[[f"noise{number}" for number in range(40)]] = rng.normal(size=(300, 40))
    run = train_bundle(tmp_path, frame, "death_discharge", "--learner", "logistic")
    assert run.metrics["auc"]["dead"]["low"] < 0.5 < run.metrics["auc"]["dead"]["high"]
    assert "Not shown to be better than chance" in read_report(run)
    assert "Not shown to be better than chance" in run.bundle.manifest.limits[0]


def test_six_variable_recipe_exports_a_calibrated_svm_with_smote(tmp_path):
    options = ["--label", "death_discharge", "--recipe", "six-variable-svm", "--effort", "quick"]
    status = main(["binary", "discharge-example", *options, "--jobs", "1", "--out", str(tmp_path)])
    assert status == 0
    run = TrainingCommandRun(status, tmp_path / "discharge-example.csv", tmp_path)
    admission = run.metrics["time_points"]["admission"]
    assert admission["chosen"] == {"learner": "linear_svm", "selection": "all", "smote": True}
    inputs = {"nihss", "age", "platelets", "glucose_mg_dl", "heart_failure"}
    assert set(admission["inputs"]) == inputs | {"myocardial_infarction"}
    assert run.bundle.manifest.evidence == "simulated"
    mean_risk = run.bundle.predict(encode_training_table(run)).probabilities[:, 1].mean()
    prevalence = (pd.read_csv(run.table)["death_discharge"] == "dead").mean()
    assert mean_risk == pytest.approx(prevalence, abs=0.04)


@pytest.fixture(scope="module")
def graph_run(tmp_path_factory):
    options = ("--recipe", "thrombectomy", "--learner", "graph", "--select", "mrmr")
    frame = simulate_thrombectomy(300, 0).filter(regex="^(?!.*_post)")
    return train_bundle(tmp_path_factory.mktemp("graph"), frame, "outcome_90d", *options)


def test_each_variant_reads_only_earlier_columns_and_the_latest_applicable_predicts(graph_run):
    bundle, columns = graph_run.bundle, encode_training_table(graph_run)
    admission, later = bundle.manifest.variants
    assert not any(name.endswith(("_24h", "_90d")) for name in admission.columns)
    assert any(name.endswith("_24h") for name in later.columns)
    assert "death_90d" in graph_run.metrics["left_out"]
    assert set(bundle.predict(columns).variant) == {1}
    early = {name: values for name, values in columns.items() if not name.endswith("_24h")}
    assert set(bundle.predict(early).variant) == {0}


def test_graph_network_uncertainty_is_deterministic_and_independent_of_the_batch(graph_run):
    columns = encode_training_table(graph_run)
    batch = graph_run.bundle.predict(columns)
    assert np.array_equal(graph_run.bundle.predict(columns).uncertainty, batch.uncertainty)
    single = graph_run.bundle.predict({name: values[7:8] for name, values in columns.items()})
    assert single.uncertainty[0] == pytest.approx(batch.uncertainty[7], abs=1e-5)
    entropy = -(batch.probabilities * np.log(batch.probabilities)).sum(axis=1)
    assert batch.uncertainty == pytest.approx(entropy, abs=1e-5)
    assert np.array_equal(batch.uncertain, batch.uncertainty > 0.6)
    assert (batch.high > batch.low).all()
    assert graph_run.metrics["auc"]["poor"]["low"] > 0.5
    assert "Uncertainty: 24 hours" in read_report(graph_run)


def test_without_jax_only_a_forced_network_is_rejected(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(availability, "find_spec", lambda name: None)
    run = run_binary(tmp_path, simulate_discharge(200, 0), "death_discharge", "--learner", "graph")
    assert run.status
    assert "need the deep extra" in capsys.readouterr().err
    candidates = filter_candidates(RECIPES["thrombectomy"].candidates, effort="standard")
    assert [candidate.learner for candidate in candidates] == ["logistic", "forest", "boosting"]


def test_forced_svm_discriminates_with_few_events(tmp_path):
    run = train_bundle(tmp_path, simulate_discharge(130, 1), "death_discharge", "--learner", "svm")
    assert "svm" in run.metrics["learner"]
    assert run.metrics["auc"]["dead"]["value"] > 0.7


def test_same_seed_gives_the_same_bundle_regardless_of_spelling(tmp_path):
    options = ("death_discharge", "--learner", "logistic", "--select", "all")
    frame = simulate_discharge(200, 0)
    clean = train_bundle(tmp_path / "clean", frame, *options)
    respelled_frame = frame.rename(columns={"age": "Edad"})
    respelled_frame["heart_failure"] = frame["heart_failure"].map({True: "Sí", False: "no"})
    respelled_frame.loc[::9, "death_discharge"] = frame["death_discharge"].str.upper()
    bundle = train_bundle(tmp_path / "respelled", respelled_frame, *options).bundle
    assert bundle.graphs == clean.bundle.graphs
    frame.head(3).to_csv(clean.table, index=False)
    assert len(bundle.predict(bundle.encode(read_table(clean.table))).variant) == 3


@pytest.mark.parametrize(
    ("row_count", "label", "options", "cause"),
    [
        (200, "nihss", (), "must have two classes"),
        (200, "death", (), "no column 'death'"),
        (60, "death_discharge", (), "too few events"),
        (200, "death_discharge", ("--event", "gone"), "--event gone is not one of alive, dead"),
        (200, "death_discharge", ("--columns", "platelet"), "did you mean 'platelets'"),
        (200, "death_discharge", ("--edges", "function"), "needs a prior_mrs column"),
        (200, "death_discharge", ("--group", "diabetes"), "needs at least 3"),
        (200, "death_discharge", ("--exclude", "*"), "no column can be a predictor"),
        (200, "death_discharge", ("--stroke-form",), "no column 'sex'"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(tmp_path, capsys, row_count, label, options, cause):
    run = run_binary(tmp_path, simulate_discharge(row_count, 0), label, *options)
    assert run.status == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert "table.csv" in line
    assert not run.output_directory.exists()
