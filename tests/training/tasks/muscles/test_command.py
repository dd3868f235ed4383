import numpy as np
import pytest

from ingest.schema.catalogue import KEY_MUSCLES
from ingest.schema.columns import encode_form
from models.bundle import load_bundle
from models.prognosis.motor_scores import reshape_by_muscle
from tests.training.command_runner import run_training_command
from training.data.key_muscles import FOLLOW_UP_COLUMNS
from training.data.simulation.cord_injuries import simulate_muscles


def test_table_with_worksheet_notation_trains_and_exports_the_lowest_error(tmp_path):
    frame = simulate_muscles(80, 0).astype(object)
    frame.loc[0, ["c6_left", "c7_left_6m"]] = "NT"
    frame.loc[1, "c8_right"] = "4*"
    frame.loc[2, list(FOLLOW_UP_COLUMNS)] = None
    run = run_training_command(["muscles"], frame, tmp_path)
    assert run.status == 0
    metrics, manifest = run.metrics, run.bundle.manifest
    errors = {name: row["mean_absolute_error"]["value"] for name, row in metrics["models"].items()}
    assert errors.keys() >= {"svc", "adaboost", "weak_learner", "dummy", "majority", "no_change"}
    assert errors[manifest.provenance["learner"]] == min(errors["pooled"], errors["ensemble"])
    assert list(metrics["auc"]) == list(manifest.classes)
    assert (manifest.evidence, manifest.provenance["patients"]) == ("simulated", 79)


def test_report_cautions_if_the_model_does_not_beat_the_no_change_baseline(tmp_path):
    frame = simulate_muscles(40, 1)
    frame[list(FOLLOW_UP_COLUMNS)] = frame[list(KEY_MUSCLES)].to_numpy()
    run = run_training_command(["evaluate", "key-muscles"], frame, tmp_path)
    assert run.status == 0
    assert run.metrics["models"]["no_change"]["mean_absolute_error"]["value"] == 0
    caution = "Not shown to have a smaller error than this: baseline: no change"
    assert caution in run.page.text_content()


def test_skipped_row_is_reported(tmp_path, capsys):
    frame = simulate_muscles(12, 1).astype(object)
    frame.iloc[-1, 0] = "Total"
    assert run_training_command(["evaluate", "key-muscles"], frame, tmp_path).status == 0
    assert "row 13 holds totals; skipped" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (simulate_muscles(40, 0).drop(columns="t1_left_6m"), "no column t1_left_6m"),
        (simulate_muscles(40, 0).assign(s1_right_6m=7), "row 2, column"),
        (simulate_muscles(20, 0), "30 are needed"),
        (
            simulate_muscles(40, 0).assign(id=np.arange(40) // 2),
            "row 3: this patient is listed twice",
        ),
    ],
)
def test_bad_input_gets_one_line(tmp_path, capsys, frame, cause):
    assert run_training_command(["muscles"], frame, tmp_path).status == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_bundled_model_is_simulated_and_requires_sixteen_grades():
    bundle = load_bundle("key-muscles")
    sufficient, insufficient = (
        bundle.predict(encode_form(dict.fromkeys(KEY_MUSCLES[:count], 3))).probabilities[0]
        for count in (16, 15)
    )
    assert bundle.manifest.evidence == "simulated"
    assert reshape_by_muscle(sufficient).sum(axis=1) == pytest.approx(1)
    assert np.isnan(insufficient).all()
