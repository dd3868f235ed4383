"""A table without the `simulated` column stands in here for a service's real patients."""

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.metrics import roc_auc_score

from ingest.tables import read_table
from models.bundle import load_bundle
from models.inference.probability import reweight_probabilities
from models.manifest import Recalibration
from models.scales.definitions import score_scales
from tests.training.command_runner import run_training_command, simulate_cohort
from training.cli import main
from training.data.labels import read_triage_labels, select_labelled_rows
from training.data.public.ist import read_ist
from training.export.writer import write_bundle
from training.tasks.external_validation.recalibration import (
    compose_recalibrations,
    cross_validate_recalibration,
    fit_recalibration,
)

pytestmark = pytest.mark.usefixtures("lean")
EVALUATE = ["evaluate", "triage"]


def write_modified_bundle(directory, **changes):
    bundle = load_bundle("triage")
    return write_bundle(
        directory / "old.ictus", replace(bundle.manifest, **changes), bundle.graphs
    ).path


def test_metrics_and_transfers_equal_a_direct_calculation(tmp_path):
    frame = simulate_cohort(400, seed=11)
    result, bundle = run_training_command(EVALUATE, frame, tmp_path), load_bundle("triage")
    columns = bundle.encode(read_table(result.table))
    risk, lvo = (
        bundle.predict(columns).probabilities[:, 0],
        (frame["diagnosis"] == "lvo").to_numpy(),
    )
    is_answered = ~np.isnan(risk)
    expected_auc = roc_auc_score(lvo[is_answered], risk[is_answered])
    assert result.metrics["auc"]["lvo"]["value"] == pytest.approx(expected_auc)
    race = score_scales(columns)["race"].verdict
    decided = ~np.isnan(race) & is_answered
    by_race, by_model, lvo = race[decided] == 1, risk[decided] >= 0.35, lvo[decided]
    actual = result.metrics["scales"]["race"]
    avoided = 100 * ((lvo & ~by_race).mean() - (lvo & ~by_model).mean())
    assert actual["second_transfers_avoided_per_100"]["value"] == pytest.approx(avoided)
    extra = 100 * (by_model.mean() - by_race.mean())
    assert actual["extra_centre_load_per_100"]["value"] == pytest.approx(extra)
    assert (
        len(result.metrics["populations"]) == 3
        and not (result.output_directory / "model.ictus").exists()
    )
    assert not any(shift["drifted"] for shift in result.metrics["drift"].values())


def test_drift_names_the_input_that_moved(tmp_path):
    frame = simulate_cohort(300, seed=12)
    drift = run_training_command(
        EVALUATE, frame.assign(age=frame["age"].clip(35) - 15), tmp_path
    ).metrics["drift"]
    assert [name for name in drift if drift[name]["drifted"]] == ["age"]
    assert drift["age"]["standardised"] < -0.8


def test_recalibration_corrects_an_overconfident_model_and_never_raises_its_evidence(tmp_path):
    overconfident = write_modified_bundle(
        tmp_path, recalibration=Recalibration((1.5, 0, 0, 0), slope=2)
    )
    frame = simulate_cohort(600, seed=13, simulated=False)
    result = run_training_command(["evaluate", overconfident], frame, tmp_path, "--recalibrate")
    assert result.metrics["calibration"]["lvo"]["slope"]["high"] < 0.8
    assert "Overconfident" in result.page.text_content()
    new = result.bundle.manifest
    assert new.recalibration.slope == pytest.approx(1, abs=0.2)
    assert new.metrics["calibration"]["lvo"]["observed_over_expected"]["value"] == pytest.approx(
        1, abs=0.05
    )
    assert new.evidence == "simulated" and "Recalibrated" in new.limits[-1]
    rerun = run_training_command(
        ["evaluate", result.output_directory / "model.ictus"], frame, tmp_path / "again"
    )
    assert rerun.metrics["fitted_on_this_table"] and "Not a validation" in rerun.page.text_content()


def test_recalibrating_on_simulated_patients_makes_a_bundle_simulated(tmp_path):
    real = write_modified_bundle(tmp_path, evidence="patients")
    result = run_training_command(
        ["evaluate", real], simulate_cohort(150, seed=14), tmp_path, "--recalibrate"
    )
    assert result.bundle.manifest.evidence == "simulated"


def test_a_registry_without_mimics_cannot_recalibrate_them_away(tmp_path, capsys):
    frame = simulate_cohort(200, seed=15).query("diagnosis != 'other'")
    result = run_training_command(EVALUATE, frame, tmp_path, "--recalibrate")
    assert result.status == 1 and not (result.output_directory / "model.ictus").exists()
    assert "other has 0 (10 more needed)" in capsys.readouterr().err


def test_strokes_without_vessel_imaging_do_not_make_lvo_look_rare(tmp_path):
    frame = simulate_cohort(2000, seed=16)
    unknown = frame["diagnosis"].isin(["lvo", "ischemic_no_lvo"]) & (frame.index % 3 > 0)
    frame.loc[unknown, ["diagnosis", "stroke_type"]] = ["", "ischemic"]
    metrics = run_training_command(EVALUATE, frame, tmp_path).metrics
    ratio = metrics["calibration"]["lvo"]["observed_over_expected"]
    assert ratio["low"] < 1 < ratio["high"] and "ischemic" in metrics["auc"]


def test_another_models_directory_is_not_overwritten_but_a_rerun_is_allowed(tmp_path, capsys):
    frame = simulate_cohort(150, seed=3)
    first = run_training_command(EVALUATE, frame, tmp_path, "--recalibrate")
    assert (
        first.status,
        run_training_command(EVALUATE, frame, tmp_path, "--recalibrate").status,
    ) == (0, 0)
    assert run_training_command(EVALUATE, frame, tmp_path).status == 1
    assert "recalibrated" in first.metrics
    trained = write_modified_bundle(tmp_path, name="ours").replace(
        first.output_directory / "model.ictus"
    )
    assert run_training_command(EVALUATE, frame, tmp_path, "--recalibrate").status == 1
    assert load_bundle(trained).manifest.name == "ours"
    assert capsys.readouterr().err.count("another --out") == 2


def test_one_id_for_everyone_is_refused(tmp_path, capsys):
    assert (
        run_training_command(
            EVALUATE, simulate_cohort(100, seed=3).assign(id="removed"), tmp_path
        ).status
        == 1
    )
    assert "100 labelled rows share too few patient ids (1)" in capsys.readouterr().err


def test_the_models_own_directory_is_not_overwritten(tmp_path, capsys):
    model = write_modified_bundle(tmp_path).rename(tmp_path / "model.ictus")
    assert main(["evaluate", str(model), "new.csv", "--out", str(tmp_path), "--recalibrate"]) == 1
    assert "another --out" in capsys.readouterr().err


def test_a_prognosis_bundle_is_evaluated_by_its_own_label(real_data, tmp_path, capsys):
    frame = read_ist(real_data / "ist").sample(1500, random_state=0)
    frame["death_14d"] = frame["death_14d"].str.upper()
    result = run_training_command(["evaluate", "stroke-mortality"], frame, tmp_path)
    assert 0.74 < result.metrics["auc"]["dead"]["value"] < 0.86
    assert set(result.metrics["fairness"]) == {"sex", "age"}
    assert (
        run_training_command(
            ["evaluate", "stroke-mortality"], frame, tmp_path, "--label", "sex"
        ).status
        == 1
    )
    assert "is not a class of this model (alive, dead)" in capsys.readouterr().err


def test_an_ordinal_bundle_gets_its_concordance(real_data, tmp_path):
    frame = read_ist(real_data / "ist").sample(1000, random_state=0)
    result = run_training_command(["evaluate", "stroke-recovery"], frame, tmp_path, "--recalibrate")
    assert 0.7 < result.metrics["ordinal"]["c_index"]["value"] < 0.8
    assert result.bundle.manifest.evidence == "patients"


def test_a_row_pasted_twice_is_one_patient(tmp_path):
    frame = simulate_cohort(100, seed=17)
    frame.loc[29, frame.columns != "id"] = frame.loc[0, frame.columns != "id"]
    frame.to_csv(tmp_path / "table.csv", index=False)
    table = read_table(tmp_path / "table.csv")
    assert select_labelled_rows(table, {}, read_triage_labels(table)).patient_count == 99


def test_cross_validation_hides_each_patient_from_their_own_recalibration():
    rng = np.random.default_rng(0)
    probabilities, labels = rng.dirichlet([1, 1], 60), rng.integers(2, size=60)
    compatible = np.eye(2, dtype=bool)[labels]
    step = fit_recalibration(probabilities, compatible)
    apparent = reweight_probabilities(probabilities, step.offsets, step.slope)
    out_of_fold = cross_validate_recalibration(probabilities, compatible, np.arange(60), seed=0)
    assert np.log(out_of_fold[compatible]).sum() < np.log(apparent[compatible]).sum()


def test_two_recalibrations_compose_into_one():
    first, second = Recalibration((0.3, -0.2, 0), 1.4), Recalibration((-1, 0.5, 0.1), 0.6)
    probabilities, composed = np.array([[0.2, 0.7, 0.1]]), compose_recalibrations(first, second)
    sequential = reweight_probabilities(
        reweight_probabilities(probabilities, first.offsets, first.slope),
        second.offsets,
        second.slope,
    )
    assert reweight_probabilities(probabilities, composed.offsets, composed.slope) == pytest.approx(
        sequential
    )
