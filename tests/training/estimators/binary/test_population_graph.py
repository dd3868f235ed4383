"""Compare the prototype graph with the paper's dense graph of all patients."""

import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebval

from models.inference.onnx_session import OnnxSession
from training.estimators.binary import population_graph
from training.estimators.binary.population_graph import (
    EdgeRule,
    PopulationGraph,
    apply_chebyshev_convolution,
    compute_patient_layers,
)
from training.export.graph_builder import GraphBuilder

RULE = EdgeRule(distance_index=0, max_distance=4, stratum_index=1, profile_indices=(0, 1, 2, 3))


@pytest.fixture(scope="module")
def fitted_graph():
    """The patients (age, sex, NIHSS, prior mRS), their graph, and its node features."""
    rng = np.random.default_rng(0)
    columns = [rng.integers(*limits, 150) for limits in ((55, 85), (0, 2), (0, 25), (0, 3))]
    X = np.column_stack(columns).astype(np.float32)
    return X, *PopulationGraph.fit(RULE, X, rng.normal(size=(150, 6)).astype(np.float32))


def repeat_by_patient(population, node_values):
    return np.repeat(node_values, population.node_sizes.astype(int), axis=0)


def compute_dense_laplacian(population, X):
    """Return the Laplacian of all patients, each replaced by their prototype."""
    patients = repeat_by_patient(population, population.nodes[:, 2:])
    correlation = np.corrcoef((patients - X.mean(axis=0)) / X.std(axis=0))
    weights = np.zeros_like(correlation)
    for i, first in enumerate(patients):
        for j, second in enumerate(patients):
            if first[1] == second[1] and abs(first[0] - second[0]) < 4:
                weights[i, j] = (1 + correlation[i, j]) / 2
    scaling = np.diag(weights.sum(axis=1) ** -0.5)
    return np.eye(len(patients)) - scaling @ weights @ scaling


def apply_spectral_convolution(laplacian, features, weights):
    eigenvalues, basis = np.linalg.eigh(laplacian)
    return sum(
        basis @ np.diag(chebval(eigenvalues - 1, unit)) @ basis.T @ features @ weights[order]
        for order, unit in enumerate(np.eye(len(weights)))
    )


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_layer_equals_the_dense_spectral_convolution(fitted_graph, order, monkeypatch):
    monkeypatch.setattr(population_graph, "_EPSILON", 1e-9)
    X, population, features = fitted_graph
    weights = np.random.default_rng(1).normal(size=(order + 1, 6, 5))
    expected = apply_spectral_convolution(
        compute_dense_laplacian(population, X), repeat_by_patient(population, features), weights
    )
    output, *_ = apply_chebyshev_convolution(weights, population.compute_node_laplacian(), features)
    assert repeat_by_patient(population, output) == pytest.approx(expected, abs=1e-4)


def test_patient_equal_to_a_node_gets_that_nodes_output(fitted_graph, monkeypatch):
    monkeypatch.setattr(population_graph, "_EPSILON", 1e-9)
    X, population, features = fitted_graph
    rng, shapes = np.random.default_rng(2), ((6, 5), (5, 1))
    layers = [(rng.normal(size=(4, *shape)), rng.normal(size=shape[1])) for shape in shapes]
    dense_laplacian = compute_dense_laplacian(population, X)
    patient_laplacian = population.compute_patient_laplacian(population.nodes[:, 2:])
    patient_layers = compute_patient_layers(layers, population.compute_node_laplacian(), features)
    actual, expected = features, repeat_by_patient(population, features)
    for (weights, bias), (self_weights, messages, _) in zip(layers, patient_layers, strict=True):
        convolved = apply_spectral_convolution(dense_laplacian, expected, weights)
        expected = np.maximum(convolved + bias, 0)
        actual = np.maximum(actual @ self_weights + patient_laplacian @ messages + bias, 0)
    assert expected.any()
    assert repeat_by_patient(population, actual) == pytest.approx(expected, abs=1e-3)


def test_every_node_represents_at_least_five_patients_of_one_sex(fitted_graph):
    X, population, _ = fitted_graph
    assert population.node_sizes.min() >= 5
    assert population.node_sizes.sum() == len(X)
    assert set(population.nodes[:, 1]) == {0, 1}


def test_onnx_laplacian_matches_numpy_with_missing_values_or_no_neighbour(fitted_graph):
    X, population, _ = fitted_graph
    rows = np.vstack([X[:20], [[18, 0, 4, 0], [np.nan] * 4]]).astype(np.float32)
    graph = GraphBuilder(4)
    model = graph.build_model({"rows": population.to_graph(graph, graph.input)})
    actual = OnnxSession(model.SerializeToString()).run(rows)["rows"]
    assert actual == pytest.approx(population.compute_patient_laplacian(rows), abs=1e-6)
    assert not actual[-2].any()
