from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

from ingest.core.errors import InputError
from ingest.schema.columns import take_rows
from models.estimate import estimate
from models.inference.probability import sigmoid
from tests.training.estimators.cascade.conftest import compute_calibration_slope, export_to_bundle
from training.data.simulation.patients import simulate_patients
from training.estimators.cascade.classifier import CascadeClassifier
from training.estimators.cascade.combiner import fit_naive_bayes
from training.estimators.cascade.export import export_cascade
from training.estimators.cascade.settings import CascadeSettings, StageSettings
from training.export.parity import ExportError

QUICK = CascadeSettings(fold_count=3, masked_copy_count=1)


@pytest.fixture(scope="module")
def patients():
    return simulate_patients(1500, seed=0)


@pytest.fixture(scope="module")
def cascade(patients):
    return CascadeClassifier().fit(patients.columns, patients.diagnosis)


def test_the_graph_answers_as_scikit_learn_does(cascade):
    columns = simulate_patients(3000, seed=9).columns
    exported = export_to_bundle(cascade).compute_raw_scores(columns, variant_index=0)
    np.testing.assert_allclose(exported, cascade.predict_proba(columns), atol=1e-5)


def test_a_cascade_whose_graph_would_differ_is_refused(cascade, monkeypatch):
    monkeypatch.setattr("training.export.neighbours.Neighbours.to_graph", add_incorrect_votes)
    with pytest.raises(ExportError):
        export_cascade(cascade, name="test", version="1", evidence="simulated")


def add_incorrect_votes(_, graph, value):
    return graph.add_complement_column(graph.add_node("Sigmoid", value))


def test_a_services_sample_is_calibrated_and_its_intervals_hold_the_large_models_answer(
    cascade, triage_bundle, unseen_patients
):
    prediction = export_to_bundle(cascade).predict_raw(unseen_patients.columns)
    assert (
        0.85
        < compute_calibration_slope(
            unseen_patients.diagnosis == "lvo", prediction.probabilities[:, 0]
        )
        < 1.15
    )
    large = triage_bundle.predict_raw(unseen_patients.columns).probabilities
    assert ((prediction.low <= large) & (large <= prediction.high)).mean() > 0.85


def test_fewer_patients_give_wider_intervals(patients, unseen_patients):
    columns, widths = take_rows(unseen_patients.columns, slice(500)), []
    for evidence in (150, 1500):
        settings = replace(QUICK, effective_patient_count=evidence)
        fitted = CascadeClassifier(settings).fit(patients.columns, patients.diagnosis)
        prediction = export_to_bundle(fitted).predict_raw(columns)
        widths.append(np.mean(prediction.high - prediction.low))
    assert widths[0] > 1.5 * widths[1]


def test_the_same_seed_gives_the_same_graph(patients):
    first, second = (
        CascadeClassifier(QUICK).fit(patients.columns, patients.diagnosis) for _ in "ab"
    )
    assert export_to_bundle(first).graphs == export_to_bundle(second).graphs


def test_repeated_visits_with_random_labels_give_no_signal(patients):
    visits = np.repeat(np.arange(300), 5)
    labels = np.random.default_rng(0).permutation(patients.diagnosis)[visits]
    columns = take_rows(patients.columns, visits)
    fitted = CascadeClassifier(QUICK).fit(columns, labels, groups=visits)
    assert roc_auc_score(labels != "other", fitted.out_of_fold_scores_["stroke"]) < 0.58
    assert fitted.predict_proba(columns).std(axis=0).max() < 0.06


def test_the_hard_gate_loses_occlusions_that_multiplying_keeps(patients, unseen_patients):
    paper = replace(
        QUICK,
        ischemic=StageSettings("tree", {"max_depth": 2, "min_samples_leaf": 10}, smote=True),
        hemorrhage=StageSettings("knn", {"n_neighbors": 2}, smote=True),
        prior=0.6,
    )
    lvo = take_rows(unseen_patients.columns, np.flatnonzero(unseen_patients.diagnosis == "lvo"))
    fits = (
        CascadeClassifier(replace(paper, hard_gate=gate)).fit(patients.columns, patients.diagnosis)
        for gate in (False, True)
    )
    soft, hard = (export_to_bundle(fitted).predict_raw(lvo) for fitted in fits)
    gated = hard.probabilities[:, 0] == 0
    assert gated.mean() > 0.05
    assert soft.probabilities[:, 0].min() > 0
    np.testing.assert_allclose(hard.high[gated, 0], soft.high[gated, 0])
    np.testing.assert_allclose(hard.probabilities.sum(axis=1), 1)


def test_naive_bayes_is_scikit_learns_with_a_shared_variance():
    rng = np.random.default_rng(0)
    ischemic = (rng.random(500) < 0.7).astype(int)
    scores = rng.normal(size=(500, 2)) + np.outer(ischemic, [1, -2])
    reference = GaussianNB(priors=[0.4, 0.6]).fit(scores, ischemic)
    reference.var_[:] = np.average(reference.var_, axis=0, weights=reference.class_count_)
    actual = fit_naive_bayes(*scores.T, ischemic, prior=0.6)(*scores.T)
    np.testing.assert_allclose(sigmoid(actual), reference.predict_proba(scores)[:, 1], atol=1e-5)


def test_a_stage_can_be_given_a_monitor_feature(patients):
    informative_feature = np.random.default_rng(1).normal(size=1500) + 3 * (
        patients.diagnosis == "lvo"
    )
    columns = patients.columns | {"heart_rate_sd": informative_feature}
    settings = replace(QUICK, lvo=StageSettings("logistic", inputs=("heart_rate_sd", "arm")))
    bundle = export_to_bundle(CascadeClassifier(settings).fit(columns, patients.diagnosis))
    lvo = bundle.compute_raw_scores(columns, variant_index=0)[:, 0]
    assert roc_auc_score(patients.diagnosis == "lvo", lvo) > 0.95


def test_without_lvo_labels_no_probability_of_lvo_is_given(ist_patients):
    columns, types = ist_patients
    bundle = export_to_bundle(CascadeClassifier(QUICK).fit(columns, types))
    result = estimate(bundle, take_rows(columns, slice(1)))
    assert list(result.probabilities) == ["ischemic", "hemorrhage", "other"]
    assert "lvo" not in result.stages
    assert bundle.manifest.untrained == ("lvo",)
    assert "gives no probability of LVO" in result.warnings[0]


@pytest.mark.parametrize(
    ("dropped", "warning"), [("other", "assume a stroke"), ("hemorrhage", "there is no bleed")]
)
def test_a_diagnosis_that_the_table_lacks_is_not_reported_as_ruled_out(patients, dropped, warning):
    rows = np.flatnonzero(patients.diagnosis != dropped)
    fitted = CascadeClassifier(QUICK).fit(
        take_rows(patients.columns, rows), patients.diagnosis[rows]
    )
    result = estimate(export_to_bundle(fitted), {"gaze": np.ones(1)})
    assert dropped not in result.probabilities
    assert sum(result.probabilities.values()) == pytest.approx(1)
    assert warning in result.warnings[0]


def test_a_table_without_examinations_gives_a_model_that_needs_none(patients):
    columns = {name: patients.columns[name] for name in ("age", "sbp")}
    bundle = export_to_bundle(CascadeClassifier(QUICK).fit(columns, patients.diagnosis))
    assert estimate(bundle, {"sbp": np.array([200.0])}).probabilities["hemorrhage"] > 0.2
    assert estimate(bundle, {"gaze": np.ones(1)}).probabilities is None


def test_no_patients_value_is_in_the_graph(patients):
    age = patients.columns["age"] + np.random.default_rng(0).random(1500)
    settings = replace(QUICK, hemorrhage=StageSettings("knn", inputs=("age",)))
    fitted = CascadeClassifier(settings).fit(patients.columns | {"age": age}, patients.diagnosis)
    model = fitted.stage_models_["hemorrhage"].pipeline_
    assert 5 * len(model[-1].centres_) <= np.sum(patients.diagnosis != "other")
    (graph,) = export_to_bundle(fitted).graphs
    assert not any(np.float64(np.float32(value)).tobytes() in graph for value in age)


def test_too_few_events_are_refused(patients):
    with pytest.raises(InputError, match="at least 10 patients"):
        CascadeClassifier().fit(take_rows(patients.columns, slice(12)), patients.diagnosis[:12])


def test_scikit_learn_clones_the_settings_without_the_fit(cascade):
    assert clone(CascadeClassifier(QUICK, seed=3)).get_params() == {"settings": QUICK, "seed": 3}
    assert not hasattr(clone(cascade), "classes_")
