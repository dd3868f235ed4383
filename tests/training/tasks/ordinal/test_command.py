import zipfile

import numpy as np
import pandas as pd
import pytest

from ingest.tables import read_table
from tests.training.command_runner import run_training_command
from tests.training.metrics.reference_concordance import compute_reference_concordance
from training.data.simulation.head_injuries import simulate_gose
from training.estimators.networks import availability

pytestmark = pytest.mark.slow

REGRESSION_OPTIONS = ("--learner", "concise-multinomial")


def run_ordinal(directory, frame, label, *options):
    return run_training_command(["ordinal"], frame, directory, "--label", label, *options)


def train_bundle(directory, frame, label, *options):
    run = run_ordinal(directory, frame, label, *options)
    assert run.status == 0
    return run


def predict_frame(run, frame):
    path = run.table.with_name("new.csv")
    frame.to_csv(path, index=False)
    return run.bundle.predict(run.bundle.encode(read_table(path))).probabilities


def make_frame(levels, row_count=200):
    """Return rows whose `outcome` is evenly spread over `levels` and rises with `burden`."""
    rng = np.random.default_rng(0)
    burden = rng.normal(size=row_count)
    ranks = np.argsort(np.argsort(burden + rng.normal(0, 0.7, row_count)))
    outcome = np.array(levels, object)[ranks * len(levels) // row_count]
    return pd.DataFrame({"burden": burden.round(2), "outcome": outcome})


@pytest.fixture(scope="module")
def gose_run(tmp_path_factory):
    return train_bundle(tmp_path_factory.mktemp("gose"), simulate_gose(400, 0), "gose")


def test_all_ten_candidates_are_compared_on_three_predictor_sets(gose_run):
    metrics = gose_run.metrics
    assert len(metrics["candidates"]) == 10
    assert list(metrics["auc"]) == list("1345678")
    assert len(metrics["concise"]) == 10
    assert set(metrics["added"][:3]) >= {"nfl_pg_ml", "gfap_ng_ml"}
    for result in metrics["predictor_sets"].values():
        assert list(result["thresholds"]) == list("345678")
        assert 0.6 < result["c_index"]["low"] < result["c_index"]["high"] < 0.9


def test_the_learners_that_tie_on_the_selected_predictors_are_averaged(gose_run):
    names = gose_run.metrics["averaged_learners"]
    assert names[0] == gose_run.metrics["learner"] and len(names) > 1
    assert len({name.partition("-")[0] for name in names}) == 1
    assert gose_run.bundle.manifest.provenance["averaged_learners"] == names


def test_c_index_on_new_patients_lies_in_the_reported_interval(gose_run):
    frame = simulate_gose(1500, 1)
    levels = np.unique(frame["gose"], return_inverse=True)[1]
    actual = compute_reference_concordance(levels, predict_frame(gose_run, frame))[0]
    reported = gose_run.metrics["c_index"]
    assert reported["low"] < actual < reported["high"]
    assert gose_run.bundle.manifest.evidence == "simulated"


def test_too_few_inputs_get_no_prediction(gose_run):
    assert np.isnan(predict_frame(gose_run, pd.DataFrame({"age": [40]}))).all()


def test_no_rare_text_reaches_the_bundle_or_the_report(tmp_path):
    frame = make_frame([1, 2, 3, 4])
    frame["story"] = np.where(frame["outcome"] > 2, "Skull fracture!", "slipped")
    frame.loc[::3, "story"] = [f"Zacarias fell at number {n}" for n in range(67)]
    frame.loc[[1, 2, 4, 5], "story"] = "Kicked by Rocinante"
    run = train_bundle(tmp_path, frame, "outcome", "--learner", "all-network-multinomial")
    with zipfile.ZipFile(run.output_directory / "model.ictus") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    content += b"".join(p.read_bytes() for p in run.output_directory.iterdir() if p.is_file())
    assert b"zacarias" not in content.lower()
    assert b"rocinante" not in content.lower()
    texts = ["skull  FRACTURE", "Skull fracture!", "slipped", "never seen"]
    probabilities = predict_frame(run, pd.DataFrame({"burden": 0, "story": texts}))
    respelled, fracture, slipped, _ = probabilities
    assert respelled.tolist() == fracture.tolist()
    assert fracture[2:].sum() > slipped[2:].sum() + 0.3


@pytest.mark.parametrize(
    ("levels", "options"),
    [
        ([-2, 2, 10, 20], ()),
        (["none", "mild", "severe"], ("--levels", "None,mild", "severe")),
    ],
)
def test_levels_are_ordered_by_value_or_as_listed(tmp_path, levels, options):
    run = train_bundle(tmp_path, make_frame(levels), "outcome", *REGRESSION_OPTIONS, *options)
    assert run.bundle.manifest.classes == tuple(map(str, levels))
    low, high = predict_frame(run, pd.DataFrame({"burden": [-2, 2]})).argmax(axis=1)
    assert (low, high) == (0, len(levels) - 1)


def test_rankin_classes_keep_their_values_although_the_scale_is_reversed(tmp_path, capsys):
    frame = make_frame(range(7)).rename(columns={"outcome": "mrs_90d"})
    frame["nihss_7d"] = frame["mrs_90d"] * 3 + np.arange(200) % 9
    run = train_bundle(tmp_path, frame, "mrs_90d", "--learner", "concise-proportional-odds")
    assert predict_frame(run, pd.DataFrame({"burden": [-2, 2]})).argmax(axis=1).tolist() == [0, 6]
    assert run.metrics["left_out"] == {"nihss_7d": "it dates from after the first day"}
    assert "from worst to best: mRS 6: Dead" in capsys.readouterr().err


def test_shuffled_labels_give_an_interval_that_covers_chance(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(availability, "find_spec", lambda name: None)
    frame = make_frame([1, 2, 3])
    frame["outcome"] = np.random.default_rng(1).permutation(frame["outcome"])
    run = train_bundle(tmp_path, frame, "outcome")
    metrics = run.metrics
    assert metrics["c_index"]["low"] < 0.5 < metrics["c_index"]["high"]
    assert all(auc["low"] < 0.5 < auc["high"] for auc in metrics["auc"].values())
    assert list(metrics["candidates"]) == ["concise-proportional-odds", "concise-multinomial"]
    assert "deep extra" in capsys.readouterr().err
    assert "better than chance" in run.page.text_content()


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (make_frame(["good", "fair", "poor"]), (), "list the levels in order with --levels"),
        (make_frame(["good", "fair", "poor"]), ("--levels", "good,fiar,poor"), "fiar"),
        (make_frame([1, 2, 3]), ("--levels", "1", "2", "1"), "twice"),
        (make_frame([0, 1, 2, 99]), (), '99 looks like a code for "not known"'),
        (make_frame(range(40)), (), "2 to 15 levels"),
        (make_frame([1]), (), "2 to 15 levels"),
        (make_frame([1] * 49 + [2] * 50 + [3]), (), "3 has 2 (3 more needed)"),
        (make_frame([1, 2, 3], row_count=30), (), "50 are needed"),
        (make_frame([1, 2, 3]), ("--concise", "weight"), "weight"),
        (make_frame([1, 2, 3]), ("--learner", "extended-multinomial"), "no predictors"),
    ],
)
def test_bad_input_gets_one_line_and_no_files(tmp_path, capsys, frame, options, cause):
    run = run_ordinal(tmp_path, frame, "outcome", *options)
    assert run.status == 1
    line = capsys.readouterr().err.splitlines()[-1]
    assert "table.csv" in line
    assert cause in line
    assert not run.output_directory.exists()


def test_predictor_too_rare_for_a_fold_gives_the_level_frequencies(tmp_path):
    frame = make_frame([1, 2, 2, 3]).assign(burden=np.arange(200) < 5)
    run = train_bundle(tmp_path, frame, "outcome", *REGRESSION_OPTIONS)
    actual = predict_frame(run, pd.DataFrame({"burden": [False]}))[0]
    assert actual == pytest.approx([0.25, 0.5, 0.25], abs=0.02)
