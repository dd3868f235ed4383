import re
import zipfile

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from ingest.features import observe
from ingest.schema.catalogue import DIAGNOSES
from ingest.schema.table_fields import TABLE_FIELDS
from tests.training.command_runner import run_training_command, simulate_cohort
from training.data.public.ist import read_ist_before_ct
from training.data.simulation.patients import simulate_patients
from training.model_selection.splits import make_holdout_split
from training.tasks.triage import development, stage_search

pytestmark = pytest.mark.slow

SMALL_COLUMN_SET = [
    "id",
    "simulated",
    "diagnosis",
    "age",
    "gaze",
    "arm_left",
    "arm_right",
    "sbp",
    "vomiting",
]


def simulate_ischemic_cohort(patient_count, seed):
    frame = simulate_cohort(patient_count, seed)[SMALL_COLUMN_SET]
    return frame[frame["diagnosis"].isin(DIAGNOSES[:2])].reset_index(drop=True)


@pytest.fixture(scope="module")
def quick_run(tmp_path_factory):
    """A complete quick run. LVO raises `heart_rate_slope`, and a hospital column leaks it."""
    frame = simulate_cohort(500, seed=1)
    lvo = frame["diagnosis"] == "lvo"
    slope = np.random.default_rng(0).normal(2.0 * lvo).round(2)
    frame = frame.assign(heart_rate_slope=slope, thrombectomy=lvo, marshall=1 + lvo)
    return run_training_command(["triage"], frame, tmp_path_factory.mktemp("planted"))


def test_a_signal_planted_in_a_monitor_feature_is_found(quick_run):
    assert "heart_rate_slope" in quick_run.metrics["inputs"]["lvo"]
    assert quick_run.metrics["gain_from_search"]["lvo"]["value"] > 0.03
    assert "Heart rate" in list(quick_run.metrics["shap"])[:3]


def test_the_cascade_is_compared_with_the_bundled_model_ridge_and_the_scale(quick_run):
    differences = quick_run.metrics["differences"]
    assert list(differences) == ["model_in_use", "ridge", "scale"]
    assert differences["model_in_use"]["auc"]["value"] > 0.03  # It ignores the planted signal.


def test_only_what_the_tablet_supplies_is_used_and_the_rest_is_listed(quick_run):
    inputs = {item.name for item in quick_run.bundle.manifest.inputs}
    assert inputs <= set(TABLE_FIELDS) - {"marshall", "diagnosis"}
    left_out = quick_run.metrics["left_out"]
    assert left_out["the tablet cannot supply it"] == ["thrombectomy"]
    assert left_out["it is not on the triage form"] == ["marshall"]


def test_the_bundle_works_without_the_monitor_it_learned_from(quick_run):
    def predict_lvo(**form):
        return quick_run.bundle.predict(observe(form).columns).probabilities[0, 0]

    assert (
        predict_lvo(gaze=2, arm_left=4, leg_left=4)
        > predict_lvo(gaze=0, arm_left=1, leg_left=0) + 0.1
    )
    unseen = simulate_patients(1000, seed=9)
    columns = {name: values for name, values in unseen.columns.items() if "heart_rate" not in name}
    probabilities = quick_run.bundle.predict(columns).probabilities[:, 0]
    assert roc_auc_score(unseen.diagnosis == "lvo", np.nan_to_num(probabilities)) > 0.78


def test_metrics_give_each_class_an_interval_and_each_stage_six_challengers(quick_run):
    assert list(quick_run.metrics["auc"]) == list(DIAGNOSES)
    assert all(auc["low"] < auc["value"] < auc["high"] for auc in quick_run.metrics["auc"].values())
    for challengers in quick_run.metrics["challengers"].values():
        assert [challenger["learner"] for challenger in challengers if challenger["exported"]] == [
            "cascade"
        ]
        assert {challenger["learner"] for challenger in challengers[1:]} == {
            *("tree", "forest", "boosting", "knn", "logistic", "svm")
        }


def test_the_report_is_whole_offline_and_marked_as_simulated(quick_run):
    headings = " | ".join(heading.text_content() for heading in quick_run.page.xpath("//h3"))
    parts = (
        *("Patient flow", "Missing values", "Univariate", "Pareto", "prior", "calibration"),
        *("Decision curves", "Beside the scales", "three populations", "Fairness", "What drives"),
    )
    assert re.search(".*".join(parts), headings)
    assert all(link.startswith(("#", "data:")) for link in quick_run.page.xpath("//@src | //@href"))
    assert quick_run.bundle.manifest.evidence == quick_run.metrics["evidence"] == "simulated"
    assert not re.search(r"accura", " ".join(quick_run.page.xpath("//table//text()")), re.I)


def test_no_output_names_a_patient_or_is_left_over(quick_run):
    files = sorted(quick_run.output_directory.iterdir())
    assert [file.name for file in files] == ["metrics.json", "model.ictus", "report.html"]
    with zipfile.ZipFile(files[1]) as archive:
        contents = [
            files[0].read_bytes(),
            files[2].read_bytes(),
            *map(archive.read, archive.namelist()),
        ]
    assert not any(b"patient-0" in content for content in contents)


def test_shuffled_labels_give_intervals_that_cover_a_half_though_patients_repeat(lean, tmp_path):
    frame = simulate_cohort(300, seed=2)
    frame["diagnosis"] = np.random.default_rng(0).permutation(frame["diagnosis"])
    visits = frame.loc[frame.index.repeat(3)].assign(age=lambda f: f["age"] + np.arange(900) % 3)
    metrics = run_training_command(["triage"], visits, tmp_path).metrics
    assert metrics["patients"] == {"training": 225, "test": 75}
    assert all(auc["low"] <= 0.5 <= auc["high"] for auc in metrics["auc"].values())


def test_the_test_patients_affect_no_choice_but_join_the_final_fit(lean, tmp_path):
    frame = simulate_ischemic_cohort(300, seed=3)
    first = run_training_command(["triage"], frame, tmp_path / "first", "--seed", 5)
    second = run_training_command(["triage"], frame, tmp_path / "again", "--seed", 5)
    assert (first.output_directory / "model.ictus").read_bytes() == (
        second.output_directory / "model.ictus"
    ).read_bytes()
    _, test = make_holdout_split(frame["diagnosis"].to_numpy(str), None, 0.25, seed=5)
    frame.loc[test, ["age", "gaze", "sbp"]] = [30, 2, 250]
    changed = run_training_command(["triage"], frame, tmp_path / "changed", "--seed", 5)
    for key in ("inputs", "pareto_fronts", "prior"):
        assert changed.metrics[key] == first.metrics[key]
    assert (
        changed.bundle.manifest.provenance["stages"] == first.bundle.manifest.provenance["stages"]
    )
    assert changed.bundle.graphs != first.bundle.graphs
    assert changed.metrics["auc"] != first.metrics["auc"]


def test_an_interrupted_search_resumes_to_the_same_model(lean, tmp_path, monkeypatch, capsys):
    frame = simulate_ischemic_cohort(200, seed=3)
    uninterrupted = run_training_command(["triage"], frame, tmp_path / "whole")

    def raise_interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(development.CascadeClassifier, "fit", raise_interrupt)
        assert run_training_command(["triage"], frame, tmp_path / "broken").status == 130
    monkeypatch.setattr(stage_search, "search_pareto_front", raise_interrupt)
    resumed = run_training_command(["triage"], frame, tmp_path / "broken")
    assert "Tuning: resuming, 2 of 2 done" in capsys.readouterr().err
    assert (resumed.output_directory / "model.ictus").read_bytes() == (
        uninterrupted.output_directory / "model.ictus"
    ).read_bytes()


def test_the_papers_recipe_has_its_parameters_split_and_gate(lean, tmp_path):
    frame = simulate_cohort(300, seed=4)[SMALL_COLUMN_SET].query("diagnosis != 'other'")
    frame.loc[frame["diagnosis"] == "hemorrhage", "vomiting"] = 1
    run = run_training_command(["triage"], frame, tmp_path, "--recipe", "paper")
    provenance = run.bundle.manifest.provenance
    stages = provenance["stages"]
    assert stages["ischemic"]["parameters"] == {
        "criterion": "gini",
        "max_depth": 2,
        "min_samples_leaf": 10,
    }
    assert (
        stages["hemorrhage"]["parameters"] == {"n_neighbors": 2} and stages["hemorrhage"]["smote"]
    )
    assert stages["lvo"]["parameters"].items() >= {"max_iter": 600, "max_depth": 4}.items()
    assert provenance["prior"] == 0.6 and provenance["test_patients"] == int(0.3 * len(frame))
    assert (
        run.bundle.predict(simulate_patients(300, seed=5).columns).probabilities[:, 0] == 0
    ).any()
    assert any("hard gate" in limit for limit in run.bundle.manifest.limits)


def test_a_better_challenger_is_exported_on_request(lean, tmp_path):
    frame = simulate_ischemic_cohort(400, seed=6)
    # The cascade's own learner may not learn that deviated gaze speaks against an LVO.
    frame = frame[["diagnosis", "gaze"]].assign(gaze=2 - frame["gaze"])
    run = run_training_command(["triage"], frame, tmp_path, "--learner", "best")
    assert run.bundle.manifest.provenance["stages"]["lvo"]["learner"] == "logistic"
    assert run.metrics["auc"]["lvo"]["low"] > 0.5
    assert run.bundle.manifest.evidence == "patients"


def test_a_table_of_monitor_features_alone_trains(lean, tmp_path):
    frame = simulate_ischemic_cohort(300, seed=6)[["diagnosis"]]
    frame["spo2_slope"] = np.random.default_rng(0).normal(2.0 * (frame["diagnosis"] == "lvo"))
    assert run_training_command(["triage"], frame, tmp_path).metrics["auc"]["lvo"]["low"] > 0.7


def test_the_smallest_table_trains_and_one_patient_fewer_is_told_how_many(lean, tmp_path, capsys):
    frame = simulate_cohort(300, seed=7)[SMALL_COLUMN_SET].groupby("diagnosis").head(20)
    assert list(
        run_training_command(["triage"], frame, tmp_path / "enough").metrics["auc"]
    ) == list(DIAGNOSES)
    capsys.readouterr()
    short = frame.drop(frame.index[frame["diagnosis"] == "hemorrhage"][0])
    assert run_training_command(["triage"], short, tmp_path / "short").status == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "at least 20" in line and "hemorrhage has 19 (1 more needed)" in line


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda frame: frame.drop(columns="diagnosis"), "no column 'diagnosis'"),
        (lambda frame: frame.assign(stroke_type="hemorrhage"), "contradicts the diagnosis"),
        (lambda frame: frame[["id", "diagnosis"]], "no column is an input"),
    ],
)
def test_an_unusable_table_gets_one_line(change, cause, tmp_path, capsys):
    assert (
        run_training_command(
            ["triage"], change(simulate_ischemic_cohort(200, seed=8)), tmp_path
        ).status
        == 1
    )
    (line,) = capsys.readouterr().err.splitlines()
    assert "table.csv" in line and cause in line


def test_the_stroke_trial_trains_the_stages_it_can_and_says_so(lean, real_data, tmp_path):
    run = run_training_command(
        ["triage"], read_ist_before_ct(real_data / "ist"), tmp_path, "--source", "IST"
    )
    manifest = run.bundle.manifest
    assert manifest.classes == ("ischemic", "hemorrhage", "other") and manifest.untrained == (
        "lvo",
    )
    assert manifest.evidence == "patients" and manifest.population.startswith("IST, 4,452 patients")
    assert {"arm", "leg"} <= set(run.metrics["inputs"]["hemorrhage"])
    assert "no LVO labels" in manifest.limits[0]
    assert 0.6 < run.metrics["auc"]["hemorrhage"]["value"] < 0.72


def test_two_dask_workers_give_the_same_files(lean, tmp_path):
    distributed = pytest.importorskip("distributed")
    frame = simulate_ischemic_cohort(200, seed=3)
    local_run = run_training_command(["triage"], frame, tmp_path / "alone")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
    ):
        dask_run = run_training_command(
            ["triage"], frame, tmp_path / "dask", "--scheduler", cluster.scheduler_address
        )
        assert cluster.scheduler.n_tasks > 0
    for name in ("model.ictus", "metrics.json"):
        assert (dask_run.output_directory / name).read_bytes() == (
            local_run.output_directory / name
        ).read_bytes()


def test_a_form_field_that_leaks_the_diagnosis_gets_a_caution(tmp_path, lean, capsys):
    frame = simulate_ischemic_cohort(400, seed=21)
    run = run_training_command(
        ["triage"], frame.assign(gaze=2 * (frame["diagnosis"] == "lvo")), tmp_path
    )
    caution = "recorded before it was known: gaze."
    assert caution in capsys.readouterr().err and caution in run.page.text_content()
    assert any(caution in limit for limit in run.bundle.manifest.limits)
