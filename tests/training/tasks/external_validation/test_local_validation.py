"""A table without the `simulated` column stands in here for a service's real patients."""

import hashlib
import re

import numpy as np
import pytest

from ingest.tables import read_table
from models.bundle import load_bundle
from models.scales.definitions import score_scales
from models.triage.lead_rule import get_validation_failure
from models.triage.protocol import BUNDLED_PROTOCOL_DIRECTORY, load_protocol
from tests.training.command_runner import run_training_command, simulate_cohort
from tests.training.tasks.external_validation.test_evaluate import write_modified_bundle
from tests.training.tasks.external_validation.test_overlap import save_table
from training.export.writer import write_bundle
from training.provenance import add_row_fingerprints

pytestmark = [pytest.mark.usefixtures("lean"), pytest.mark.slow]
EVALUATE = ["evaluate", "triage"]


def test_the_recorded_validation_equals_a_direct_calculation(tmp_path, capsys):
    frame = simulate_cohort(700, seed=51, simulated=False)
    frame.loc[:39, "glucose_mg_dl"] = 35
    result = run_training_command(EVALUATE, frame, tmp_path)
    path = result.output_directory / "validated.ictus"
    assert hashlib.sha256(path.read_bytes()).hexdigest() in capsys.readouterr().out
    bundle = load_bundle(path)
    assert bundle.graphs == load_bundle("triage").graphs
    columns = bundle.encode(read_table(result.table))
    risk, has_lvo = bundle.predict(columns).probabilities[:, 0], frame["diagnosis"] == "lvo"
    is_answered = ~np.isnan(risk)
    assert not is_answered[:40].any() and result.metrics["withheld_rows"] >= 40
    assert "withholds its probabilities" in result.page.text_content()
    validation = bundle.manifest.local_validation
    assert validation.lvo_count == (has_lvo & is_answered).sum()
    assert validation.no_lvo_count == (~has_lvo & is_answered).sum()
    expected_ratio = validation.lvo_count / np.nansum(risk)
    assert validation.observed_over_expected.value == pytest.approx(expected_ratio, rel=1e-4)
    verdict = score_scales(columns)["race"].verdict
    rows = is_answered & ~np.isnan(verdict)
    race = next(comparison for comparison in validation.comparisons if comparison.scale == "race")
    index = validation.thresholds.index(0.2)
    for curve, y_pred in (
        (race.model_net_benefit, risk >= 0.2),
        (race.scale_net_benefit, verdict == 1),
    ):
        expected = (
            (y_pred & has_lvo)[rows].sum() - (y_pred & ~has_lvo)[rows].sum() / 4
        ) / rows.sum()
        assert curve[index] == pytest.approx(expected, abs=1e-5)


def test_a_model_earns_the_lead_only_under_the_protocol_that_was_validated(tmp_path, capsys):
    model = write_modified_bundle(tmp_path, evidence="patients")
    protocol_path = tmp_path / "protocol.toml"
    shipped = (BUNDLED_PROTOCOL_DIRECTORY / "race.toml").read_text(encoding="utf-8")
    protocol_path.write_text(
        re.sub(r"(?m)^cut_off.*$", "", shipped).replace("[scale]", "[scale]\ncut_off = 7"),
        encoding="utf-8",
    )
    frame = simulate_cohort(2000, seed=56, simulated=False)
    result = run_training_command(["evaluate", model], frame, tmp_path, "--protocol", protocol_path)
    assert "No local validation" in capsys.readouterr().err  # It has no row filters.
    table = save_table(simulate_cohort(300, seed=57), tmp_path)
    bundle = load_bundle(model)
    write_bundle(model, add_row_fingerprints(bundle.manifest, table), bundle.graphs)
    result = run_training_command(["evaluate", model], frame, tmp_path, "--protocol", protocol_path)
    assert "The model may lead" in capsys.readouterr().err
    manifest = load_bundle(result.output_directory / "validated.ictus").manifest
    assert get_validation_failure(manifest, load_protocol(protocol_path)) is None
    assert "does not cover" in get_validation_failure(manifest, load_protocol("race"))


def test_one_simulated_patient_prevents_a_validation(tmp_path, capsys):
    frame = simulate_cohort(200, seed=52, simulated=False)
    result = run_training_command(EVALUATE, frame.assign(simulated=frame.index == 7), tmp_path)
    assert result.metrics["local_validation"] is None and not list(
        result.output_directory.glob("*.ictus")
    )
    assert "the patients are simulated" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("item", "scale"), [("grip", "lams"), ("gaze", "race"), ("age", "madrid_direct")]
)
def test_a_scale_without_one_of_its_items_is_not_computable(tmp_path, item, scale):
    frame = simulate_cohort(300, seed=53, simulated=False).drop(columns=item)
    result = run_training_command(EVALUATE, frame, tmp_path)
    assert scale not in result.metrics["scales"] and "cpss" in result.metrics["scales"]
    assert item in result.metrics["scales_not_computable"][scale]
    assert "Not computable" in result.page.text_content()
    assert scale not in [
        comparison["scale"] for comparison in result.metrics["local_validation"]["comparisons"]
    ]


def test_retraining_reports_an_ignored_examination(tmp_path, capsys):
    frame = simulate_cohort(300, seed=54)[
        ["id", "age", "sex", "sbp", "atrial_fibrillation", "diagnosis"]
    ]
    result = run_training_command(["triage"], frame, tmp_path)
    assert result.metrics["ignores_examination"] and "examination" in capsys.readouterr().err
    assert "The examination is ignored" in result.page.text_content()
    assert result.metrics["scales"] == result.metrics["populations"] == {}


@pytest.mark.parametrize("hypoglycemic_count", [0, 80])
def test_retraining_records_support_and_answers_only_with_it(tmp_path, hypoglycemic_count):
    frame = simulate_cohort(600, seed=55, simulated=False)
    frame["glucose_mg_dl"] = frame["glucose_mg_dl"].clip(70)
    frame.loc[frame.index < hypoglycemic_count, ["glucose_mg_dl", "diagnosis"]] = [35, "other"]
    result = run_training_command(["triage"], frame, tmp_path)
    bundle = result.bundle
    assert bundle.manifest.support["hypoglycemia"] == hypoglycemic_count
    assert not result.metrics["ignores_examination"]
    prediction = bundle.predict(bundle.encode(read_table(result.table)))
    if hypoglycemic_count:
        assert np.nanmean(prediction.probabilities[:hypoglycemic_count, -1]) > 0.6
    else:
        patient = {"glucose_mg_dl": np.array([35.0]), "arm_left": np.array([4.0])}
        assert bundle.predict(patient).withheld.all()
