import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from ingest.core.errors import InputError
from models.inference.onnx_session import OnnxSession
from models.inference.probability import sigmoid
from models.manifest import ModelInput, Need, Variant
from tests.models.bundle_builders import build_logistic_graph, write_two_variant_bundle
from training.export.convert import add_log_odds, to_onnx
from training.export.describe import describe_input
from training.export.graph_builder import GraphBuilder
from training.export.neighbours import Neighbours
from training.export.parity import ExportError, check_parity
from training.export.prototypes import build_prototypes
from training.export.writer import write_bundle
from training.learners import LEARNERS, fit_learner, predict_log_odds


@pytest.fixture(scope="module")
def patients():
    """Integers with missing values, like examination items."""
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 4, (300, 4)).astype(np.float32)
    labels = (rows[:, 0] + rng.normal(size=300) > 2).astype(int)
    rows[rng.random(rows.shape) < 0.15] = np.nan
    return rows, labels


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_exports_exactly(patients, name):
    rows, labels = patients
    model, graph = fit_learner(name, rows, labels), GraphBuilder(4)
    exported = graph.build_model(
        {"p": graph.add_node("Sigmoid", add_log_odds(graph, model, graph.input))}
    )
    assert check_parity(exported, lambda x: sigmoid(predict_log_odds(model, x)), rows, "p") < 1e-5


def export_svm(rows, labels, gamma):
    model, graph = fit_learner("svm", rows, labels, {"gamma": gamma}), GraphBuilder(4)
    return model, graph.build_model({"score": add_log_odds(graph, model, graph.input)})


@pytest.mark.parametrize("gamma", ["auto", 0.03])
def test_an_svm_exports_with_its_own_gamma(patients, gamma):
    model, exported = export_svm(*patients, gamma)
    assert check_parity(exported, model.decision_function, patients[0], "score") < 1e-4


def test_an_svm_with_a_data_dependent_gamma_is_refused(patients):
    with pytest.raises(ExportError, match="gamma='scale'"):
        export_svm(*patients, "scale")


def test_neighbours_that_depend_on_tie_breaking_are_refused(patients):
    rows, labels = patients
    model = make_pipeline(SimpleImputer(strategy="median"), KNeighborsClassifier(3))
    with pytest.raises(ExportError, match="gaps and ties"):
        to_onnx(model.fit(rows, labels), rows)


def test_our_neighbours_export_on_the_same_ties(patients):
    rows, labels = patients
    model = make_pipeline(SimpleImputer(strategy="median"), Neighbours(3)).fit(rows, labels)
    exported = OnnxSession(to_onnx(model, rows).SerializeToString()).run(rows)["probabilities"]
    np.testing.assert_allclose(exported, model.predict_proba(rows), atol=1e-4)


def test_a_graph_that_is_wrong_only_on_missing_values_is_refused(patients):
    rows, labels = np.nan_to_num(patients[0]), patients[1]
    unimputed = GaussianNB().fit(rows, labels)
    graph = GraphBuilder(4)
    exported = graph.build_model({"probabilities": add_log_odds(graph, unimputed, graph.input)})

    def predict_imputed(probes):
        return predict_log_odds(unimputed, np.nan_to_num(probes))

    assert check_parity(exported, predict_imputed, rows, with_missing=False) < 1e-4
    with pytest.raises(ExportError):
        check_parity(exported, predict_imputed, rows)


def test_the_parity_tolerance_is_one_in_ten_thousand(patients):
    rows, labels = patients
    model = make_pipeline(SimpleImputer(), LogisticRegression()).fit(rows, labels)
    exported = to_onnx(model, rows)
    check_parity(exported, lambda x: model.predict_proba(x) + 9e-5, rows)
    with pytest.raises(ExportError):
        check_parity(exported, lambda x: model.predict_proba(x) + 1.1e-4, rows)


@given(st.integers(10, 300), st.integers(1, 100), st.integers(1, 5), st.booleans())
def test_a_prototype_is_the_mean_of_at_least_five_patients_of_one_label(
    count, max_count, levels, is_unlabelled
):
    rows = np.random.default_rng(count).integers(levels, size=(count, 3))
    labels = np.arange(count) % 2
    actual = build_prototypes(rows, max_count, None if is_unlabelled else labels)
    assert np.bincount(actual.assignments).min() >= 5
    assert len(actual.centres) <= max(max_count, 2)
    np.testing.assert_allclose(actual.centres[0], rows[actual.assignments == 0].mean(axis=0))
    assert is_unlabelled or set(actual.compute_means(labels)) == {0, 1}


def test_four_patients_make_no_prototype():
    with pytest.raises(ExportError, match="needs 5 patients"):
        build_prototypes(np.eye(4))


def test_a_fitted_range_does_not_reveal_the_oldest_patient():
    described = describe_input("age", np.array([*range(40, 91), 107, np.nan]))
    assert (described.low, described.high, described.label) == (44, 87, "Age")
    assert max(described.typical) <= 87


def test_the_same_model_gives_the_same_bytes(tmp_path):
    first, second = (write_two_variant_bundle(tmp_path / name).path for name in "ab")
    assert first.read_bytes() == second.read_bytes()


def test_a_bundle_that_would_not_load_never_replaces_one_that_does(tmp_path):
    valid = write_two_variant_bundle(tmp_path / "model.ictus")
    before = valid.path.read_bytes()
    three_classes = type(valid.manifest)(
        name="bad",
        version="1",
        task="binary",
        evidence="simulated",
        classes=("a", "b", "c"),
        inputs=(ModelInput("age"),),
        variants=(Variant("only", ("age",), (Need(("age",)),)),),
    )
    with pytest.raises(InputError):
        write_bundle(valid.path, three_classes, [build_logistic_graph([1], 0)])
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
