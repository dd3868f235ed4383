import numpy as np
import pandas as pd
import pytest

from ingest.features import observe
from models.bundle import load_bundle
from models.explain import explain
from models.triage.lead_rule import get_validation_failure
from models.triage.protocol import load_protocol
from tests.training.command_runner import run_training_command
from tests.training.tasks.update.benchmark import (
    align_inputs,
    build_problem,
    predict_ridge,
    score_probabilities,
)
from tests.training.tasks.update.generators import generate_linear
from training.jobs import JobRunner
from training.metrics.bootstrap import Bootstrap, ConfidenceInterval
from training.report import plots
from training.report.document import Plot
from training.tasks.external_validation.paired_comparison import (
    BaselineDifference,
    PairedComparison,
    RoutingDifference,
    compute_log_losses,
)
from training.tasks.update.selection import select_strategy
from training.tasks.update.strategies import UpdateProblem, fit_method
from training.tasks.update.verdict import decide_verdict

LIMBS = ("arm_left", "arm_right", "leg_left", "leg_right")


@pytest.fixture(scope="module", autouse=True)
def skip_slow_steps():
    """Plots and the refit take most of a run's time. `test_a_refit_...` covers the refit."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plots, "_render", lambda draw, caption, **size: Plot("", caption))
        patch.setattr(UpdateProblem, "list_strategies", lambda _: ["keep", "recalibrate", "revise"])
        yield


@pytest.fixture(scope="module")
def triage_bundle():
    return load_bundle("triage")


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    frame = generate_linear(300, seed=1).assign(
        site=np.resize(["North", "north ", "<b>South</b>"], 300),
        assessed_at=pd.date_range("2024-07-01 10:30", periods=300, freq="D"),
    )
    return run_training_command(["update", "triage"], frame, tmp_path_factory.mktemp("first"))


@pytest.fixture(scope="module")
def second_run(first_run, tmp_path_factory):
    """A year later, LVO has become rarer."""
    frame = generate_linear(400, seed=2)
    frame = frame.drop(frame.index[frame["diagnosis"] == "lvo"][:90])
    command = ["update", first_run.output_directory / "model.ictus"]
    return run_training_command(command, frame, tmp_path_factory.mktemp("second"))


@pytest.fixture(scope="module")
def fresh(triage_bundle):
    return build_problem(triage_bundle, generate_linear(3000, seed=99))


def test_the_update_matches_ridge_and_its_reported_loss_holds_on_fresh_patients(
    first_run, fresh, triage_bundle
):
    train = build_problem(triage_bundle, generate_linear(300, seed=1))
    by_ridge = predict_ridge(train, align_inputs(triage_bundle, train, fresh).X)
    by_update = first_run.bundle.predict_raw(fresh.dataset.columns).probabilities
    (ridge_auc, ridge_loss), (auc, loss), (_, bundled_loss) = (
        score_probabilities(fresh, each, "lvo")
        for each in (by_ridge, by_update, fresh.probabilities)
    )
    assert auc > ridge_auc - 0.005 and loss < min(ridge_loss, bundled_loss)
    change = first_run.metrics["differences"]["model_in_use"]["log_loss"]
    assert loss - bundled_loss < change["high"] < 0


def test_the_report_opens_with_the_verdict_and_three_baselines(first_run):
    assert (first_run.metrics["verdict"], first_run.metrics["strategy"]) == ("install", "revise")
    assert first_run.page.xpath("//h3")[0].text_content() == "Verdict: install the new model"
    assert list(first_run.metrics["differences"]) == ["model_in_use", "ridge", "scale"]
    assert "diagnosis" not in {item.name for item in first_run.bundle.manifest.inputs}


def test_sites_ignore_case_and_the_first_period_is_never_scored(first_run):
    assert list(first_run.metrics["by_site"]) == ["<b>South</b>", "North"]
    assert not first_run.page.xpath("//td/b | //th/b")
    assert list(first_run.metrics["by_period"]) == ["2025"]
    assert not first_run.metrics["sample_size"]["sufficient"]


def test_a_cross_validation_is_recorded_but_never_lets_the_model_lead(first_run, triage_bundle):
    manifest = first_run.bundle.manifest
    assert manifest.evidence == "patients" and manifest.local_validation.is_cross_validated
    assert "cross-validated" in get_validation_failure(manifest, load_protocol("madrid-direct"))
    validated = load_bundle(first_run.output_directory / "validated.ictus")
    assert validated.graphs == triage_bundle.graphs
    assert not validated.manifest.local_validation.is_cross_validated


def test_a_revision_with_real_evidence_counts_no_simulated_support(first_run):
    assert first_run.bundle.manifest.support["coma"] == 0
    form = {"consciousness": 3, "arm_left": 4, "arm_right": 4}
    assert first_run.bundle.predict(observe(form).columns).withheld[0]


def test_an_updated_bundle_can_be_updated_and_remembers_both_tables(
    first_run, second_run, tmp_path, capsys
):
    assert second_run.metrics["verdict"] == "install"
    assert second_run.metrics["overlap"]["status"] == "none"
    assert second_run.bundle.manifest.case_mix["lvo"] < first_run.bundle.manifest.case_mix["lvo"]
    command = ["update", second_run.output_directory / "model.ictus"]
    for run in (first_run, second_run):
        assert run_training_command(command, pd.read_csv(run.table), tmp_path).status != 0
        assert "fitted or recalibrated on patients in this table" in capsys.readouterr().err


def test_after_an_update_drift_is_measured_from_the_services_own_patients(first_run, second_run):
    assert first_run.metrics["drift"]["face"]["drifted"]
    for name in ("face", "dysarthria", "neglect"):
        expected = pd.read_csv(first_run.table)[name].mean()
        assert second_run.metrics["drift"][name]["before"] == pytest.approx(expected, abs=0.1)


def test_the_report_describes_the_rows_that_it_measures(first_run):
    rows = [[cell.text_content() for cell in row] for row in first_run.page.iter("tr")]
    analysed = next(row[1] for row in rows if row[0] == "Analysed")
    assert int(analysed) == 300 - first_run.metrics["withheld_rows"] < 300


def test_two_updates_keep_monotonicity_and_symmetry_on_partial_forms(second_run, fresh):
    rng, bundle = np.random.default_rng(0), second_run.bundle
    columns = {
        name: np.where(rng.random(300) < 0.4, np.nan, values[:300])
        for name, values in fresh.dataset.columns.items()
    }

    def predict(**changes):
        changed = {name: np.broadcast_to(value, 300) * 1.0 for name, value in changes.items()}
        return bundle.compute_raw_scores(columns | changed, 0)

    for name in ("gaze", "face", "language", "neglect", "commands", *LIMBS):
        lvo = [predict(**{name: level})[:, 0] for level in range(3)]
        assert np.diff(lvo, axis=0).min() > -1e-6, name
    for name in ("sbp", "dbp"):
        hemorrhage = [predict(**{name: value})[:, 2] for value in range(60, 260, 25)]
        assert np.diff(hemorrhage, axis=0).min() > -1e-6, name
    mirrored = dict(zip(LIMBS, (columns[LIMBS[i]] for i in (1, 0, 3, 2)), strict=True))
    np.testing.assert_array_equal(predict(**mirrored), predict())


def test_the_bundle_keeps_stages_intervals_and_explanations(second_run, triage_bundle):
    columns = observe({"gaze": 2, "arm_left": 4, "arm_right": 0, "sbp": 150}).columns
    prediction = second_run.bundle.predict(columns)
    stages = prediction.stages
    assert stages.keys() == triage_bundle.predict(columns).stages.keys()
    product = stages["stroke"] * stages["bayes"] * stages["lvo"]
    assert product == pytest.approx(prediction.probabilities[:, 0])
    assert (prediction.low < prediction.probabilities).all()
    assert (prediction.probabilities < prediction.high).all()
    assert "gaze" in explain(second_run.bundle, columns).raising[0].inputs


def test_labels_drawn_from_the_model_itself_usually_keep_it(triage_bundle):
    problem, strategies = build_problem(triage_bundle, generate_linear(150, seed=3)), []
    for seed in range(3):
        draws = np.random.default_rng(seed).random((len(problem.dataset), 1))
        indices = (draws > problem.probabilities.cumsum(axis=1)).sum(axis=1)
        dataset = problem.dataset.with_labels(np.array(problem.classes)[indices])
        relabelled = UpdateProblem.from_bundle(triage_bundle, dataset, seed)
        strategies.append(select_strategy(relabelled, "quick", JobRunner()).strategy)
    assert strategies.count("keep") >= 2


def test_what_the_labels_cannot_show_is_left_unchanged(triage_bundle, fresh):
    frame = generate_linear(300, seed=4).query("diagnosis != 'other'")
    frame["diagnosis"] = frame["diagnosis"].replace(["lvo", "ischemic_no_lvo"], "ischemic")
    train = build_problem(triage_bundle, frame)
    before = fresh.probabilities
    after = fit_method(train, "revise").predict_proba(align_inputs(triage_bundle, train, fresh))
    np.testing.assert_allclose(after[:, 3], before[:, 3], rtol=1e-6)
    np.testing.assert_allclose(after[:, 0] / after[:, 1], before[:, 0] / before[:, 1], rtol=1e-6)
    assert np.abs(after[:, 2] - before[:, 2]).mean() > 0.01


def test_a_refit_owes_nothing_to_the_model_in_use(monkeypatch, tmp_path, fresh):
    monkeypatch.setattr(
        "training.tasks.update.task.select_strategy",
        lambda *arguments: replace_strategy(select_strategy(*arguments), "refit"),
    )
    bundle = run_training_command(["update", "triage"], generate_linear(250, 5), tmp_path).bundle
    assert bundle.manifest.evidence == "patients"
    assert bundle.manifest.provenance["strategy"] == "refit"
    probabilities = bundle.predict_raw(fresh.dataset.columns).probabilities
    assert score_probabilities(fresh, probabilities, "lvo")[0] > 0.8


def replace_strategy(selection, strategy):
    return type(selection)(**vars(selection) | {"strategy": strategy})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.head(20), "too few events"),
        (lambda f: f.query("diagnosis != 'hemorrhage'"), "hemorrhage has 0"),
        (lambda f: f[["age", "sbp", "diagnosis"]], "ictus-train triage"),
    ],
)
def test_an_unusable_table_is_refused_with_its_cause(change, message, tmp_path, capsys):
    run = run_training_command(["update", "triage"], change(generate_linear(200, 6)), tmp_path)
    assert run.status != 0 and message in capsys.readouterr().err


def test_the_model_in_use_is_never_overwritten(first_run, capsys):
    path = first_run.output_directory / "model.ictus"
    before, frame = path.read_bytes(), pd.read_csv(first_run.table)
    assert run_training_command(["update", path], frame, first_run.table.parent).status != 0
    assert "would be lost" in capsys.readouterr().err and path.read_bytes() == before


def test_routing_differences_count_patients_per_100(triage_bundle):
    frame = generate_linear(40, seed=7).assign(diagnosis=["lvo"] * 10 + ["other"] * 30)
    dataset, rows = build_problem(triage_bundle, frame).dataset, np.arange(40)

    def to_probabilities(bypasses):
        return np.where(bypasses[:, None], [0.7, 0.1, 0.1, 0.1], [0.1, 0.1, 0.1, 0.7])[None]

    # The new model finds 8 LVOs instead of 4, and bypasses 3 others instead of 1.
    new, old = (rows < 8) | (rows >= 37), (rows < 4) | (rows == 39)
    manifest, protocol = triage_bundle.manifest, load_protocol("madrid-direct")
    comparison = PairedComparison(manifest, dataset, to_probabilities(new), Bootstrap(40), protocol)
    routing = comparison.compare_all({"old": ("Old", to_probabilities(old))})["old"].routing
    assert (routing.lvo_missed.value, routing.needless_bypass.value) == (-10, 5)
    assert (routing.right_hospital.value, routing.wrong_hospital.value) == (5, -5)
    assert routing.net_benefit.value == pytest.approx(10 - 5 * 0.35 / 0.65)


def test_log_loss_ignores_a_class_that_no_patient_could_have():
    compatible = np.array([[True, False, False], [False, True, False]])
    losses = compute_log_losses(np.array([[0.25, 0.25, 0.5]] * 2), compatible)
    assert losses == pytest.approx(np.log(2))


@pytest.mark.parametrize(
    ("strategy", "log_loss", "net_benefit", "expected"),
    [
        ("revise", (-0.05, -0.08, -0.02), (1, -1, 3), ("install", 0)),
        ("revise", (-0.05, -0.08, -0.02), (-3, -5, -1), ("keep", 0)),
        # 400 x (2.8 x 0.04 / 1.96 / 0.02)^2 = 3,269 patients in all.
        ("revise", (-0.02, -0.06, 0.02), (1, -1, 3), ("keep", 2870)),
        ("revise", (0.01, -0.02, 0.04), (1, -1, 3), ("keep", None)),
        ("keep", (-0.05, -0.08, -0.02), (1, -1, 3), ("keep", None)),
    ],
)
def test_only_a_clear_gain_without_clear_harm_is_installed(
    strategy, log_loss, net_benefit, expected
):
    names = ("right_hospital", "wrong_hospital", "lvo_missed", "needless_bypass", "net_benefit")
    intervals = dict.fromkeys(names, ConfidenceInterval(*net_benefit))
    difference = BaselineDifference(
        title="",
        patients=400,
        auc=None,
        log_loss=ConfidenceInterval(*log_loss),
        routing=RoutingDifference(**intervals, further_patients=0),
    )
    verdict = decide_verdict(strategy, {"model_in_use": difference}, None)
    assert (verdict.decision, verdict.further_patients) == expected
