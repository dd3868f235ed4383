"""The fully connected and the population-graph network. Only `fit` imports JAX."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.special import expit

from models.inference.probability import Float64Array
from training.arrays import BoolArray, IndexArray
from training.data.encoding import Matrix
from training.estimators.binary.classifiers import BinaryClassifier
from training.estimators.binary.population_graph import (
    DROPOUT_RATE,
    EdgeRule,
    PatientLayer,
    PopulationGraph,
)
from training.estimators.networks.dense import (
    Layer,
    add_layers,
    apply_layers,
    apply_relu,
    pad_to_multiple,
)
from training.export.graph_builder import GraphBuilder

type EdgeOutcome = Literal["mortality", "function"]

# For each outcome: the predictor in which connected patients must be equal, and the limit on
# their age difference in years.
EDGE_CRITERIA = {"mortality": ("sex", 4.0), "function": ("prior_mrs", 3.0)}
DROPOUT_PASS_COUNT = 100
_PROFILE_PREDICTORS = ("age", "sex", "nihss", "prior_mrs")
_INPUT_WIDTH_MULTIPLE = 32
_PREDICTION_BATCH_SIZE = 256
_PROBABILITY_FLOOR = 1e-6


@dataclass(kw_only=True)
class DenseNetworkClassifier(BinaryClassifier):
    """A fully connected network. The candidate's parameters hold its `learning_rate`."""

    max_rounds: int
    layers_: list[Layer] = field(init=False, repr=False)

    def _fit_model(self, X: Matrix, y: BoolArray, patients: IndexArray) -> None:
        from training.estimators.binary.network_training import build_schedule, train_dense_layers

        self.encoder_ = self.encoder_.standardise(X)
        design = pad_to_multiple(self.encoder_.transform(X), _INPUT_WIDTH_MULTIPLE)
        schedule = build_schedule(self.max_rounds, self.candidate.parameters["learning_rate"])
        (weights, bias), *rest = train_dense_layers(design, y, schedule=schedule, seed=self.seed)
        self.layers_ = [(weights[: len(self.encoder_.predictor_indices)], bias), *rest]

    def predict_scores(self, X: Matrix) -> tuple[Float64Array, None]:
        """Return each row's log-odds, and no standard deviation."""
        return apply_layers(self.layers_, self.encoder_.transform(X))[:, 0].astype(np.float64), None

    def to_graph(self, graph: GraphBuilder, value: str) -> tuple[str, None]:
        """Add `predict_scores` of the tensor `value` to `graph`, and return the output's name."""
        return add_layers(graph, self.layers_, self.encoder_.to_graph(graph, value)), None


@dataclass(kw_only=True)
class GraphNetworkClassifier(BinaryClassifier):
    """A population-graph network with Monte Carlo dropout.

    Dropout applies only to the patient's own units: a prototype represents many patients, whose
    masks would average out. The candidate's parameters hold the `learning_rate`.
    """

    max_rounds: int
    edge_outcome: EdgeOutcome = "mortality"
    population_: PopulationGraph = field(init=False, repr=False)
    layers_: list[PatientLayer] = field(init=False, repr=False)
    dropout_masks_: list[Matrix] = field(init=False, repr=False)
    """[passes, 1, units] for each hidden layer. Stored so that predictions are deterministic."""

    def _fit_model(self, X: Matrix, y: BoolArray, patients: IndexArray) -> None:
        from training.estimators.binary.network_training import build_schedule, train_graph_layers

        rng = np.random.default_rng(self.seed)
        self.encoder_ = self.encoder_.standardise(X)
        design = pad_to_multiple(self.encoder_.transform(X), _INPUT_WIDTH_MULTIPLE)
        first_rows = np.unique(patients, return_index=True)[1]
        self.population_, node_features = PopulationGraph.fit(
            self._build_edge_rule(X), X[first_rows], design[first_rows]
        )
        (weights, messages, bias), *rest = train_graph_layers(
            design,
            y,
            patient_laplacian=self.population_.compute_patient_laplacian(X),
            node_laplacian=self.population_.compute_node_laplacian(),
            node_features=node_features,
            schedule=build_schedule(self.max_rounds, self.candidate.parameters["learning_rate"]),
            seed=self.seed,
            rng=rng,
        )
        self.layers_ = [(weights[: len(self.encoder_.predictor_indices)], messages, bias), *rest]
        self.dropout_masks_ = [_draw_dropout_mask(len(bias), rng) for *_, bias in self.layers_[:-1]]

    def _build_edge_rule(self, X: Matrix) -> EdgeRule:
        """Return the paper's rule, with the top-ranked predictors in place of any absent ones."""
        indices = {predictor.name: index for index, predictor in enumerate(self.predictors)}
        stratum_name, max_distance = EDGE_CRITERIA[self.edge_outcome]
        ranked = self.ranking_.chi_square_order
        ordered = [index for index in ranked if self.predictors[index].kind != "category"]
        named = [indices[name] for name in _PROFILE_PREDICTORS if name in indices]
        profile = tuple(dict.fromkeys([*named, *ordered]))[: len(_PROFILE_PREDICTORS)]
        distance_index = indices.get("age")
        if distance_index is None:
            distance_index = (ordered or ranked)[0]
            # The paper's four years are about a third of the standard deviation of age.
            max_distance = float(np.nanstd(X[:, distance_index])) / 3
        return EdgeRule(
            distance_index=distance_index,
            max_distance=max_distance,
            stratum_index=indices.get(stratum_name),
            # The correlation of two-element profiles is always 1 or -1.
            profile_indices=profile if len(profile) > 2 else (),
        )

    @property
    def predictor_indices(self) -> list[int]:
        """The sorted indices of the selected predictors and of those that define the edges."""
        encoded = self.encoder_.predictor_indices.tolist()
        return sorted({*encoded, *self.population_.rule.column_indices})

    def predict_scores(self, X: Matrix) -> tuple[Float64Array, Float64Array]:
        """Return the log-odds of the passes' mean probability, and the SD of their log-odds."""
        batches = np.split(X, range(_PREDICTION_BATCH_SIZE, len(X), _PREDICTION_BATCH_SIZE))
        passes = np.hstack([self._run_passes(batch) for batch in batches]).astype(np.float64)
        event = expit(passes).mean(axis=0) + _PROBABILITY_FLOOR
        no_event = expit(-passes).mean(axis=0) + _PROBABILITY_FLOOR
        return np.log(event / no_event), passes.std(axis=0)

    def to_graph(self, graph: GraphBuilder, value: str) -> tuple[str, str]:
        """Add `predict_scores` of the tensor `value` to `graph`, and return the outputs' names."""
        add_node = graph.add_node

        def add_mean(passes: str) -> str:
            return add_node("ReduceMean", passes, [0], keepdims=0)

        def add_log_mean_probability(passes: str) -> str:
            # ONNX Runtime approximates Sigmoid, too coarsely near 0 to take its logarithm.
            inverse = add_node("Add", add_node("Exp", add_node("Neg", passes)), 1.0)
            mean = add_mean(add_node("Reciprocal", inverse))
            return add_node("Log", add_node("Add", mean, _PROBABILITY_FLOOR))

        passes = self._add_passes(graph, value)
        log_no_event = add_log_mean_probability(add_node("Neg", passes))
        residual = add_node("Sub", passes, add_mean(passes))
        deviation = add_node("Sqrt", add_mean(add_node("Mul", residual, residual)))
        return add_node("Sub", add_log_mean_probability(passes), log_no_event), deviation

    def _run_passes(self, X: Matrix) -> Matrix:
        """Return the log-odds of each dropout pass, [passes, rows]."""
        hidden = self.encoder_.transform(X)
        laplacian = self.population_.compute_patient_laplacian(X)
        for index, (self_weights, messages, bias) in enumerate(self.layers_):
            if index:
                hidden = apply_relu(hidden) * self.dropout_masks_[index - 1]
            hidden = hidden @ self_weights + (laplacian @ messages + bias)
        return hidden[..., 0]

    def _add_passes(self, graph: GraphBuilder, value: str) -> str:
        add_node = graph.add_node
        hidden = self.encoder_.to_graph(graph, value)
        laplacian = self.population_.to_graph(graph, value)
        for index, (self_weights, messages, bias) in enumerate(self.layers_):
            if index:
                hidden = add_node("Mul", add_node("Relu", hidden), self.dropout_masks_[index - 1])
            aggregated = add_node("Gemm", laplacian, messages, bias)
            hidden = add_node("Add", add_node("MatMul", hidden, self_weights), aggregated)
        return hidden


def _draw_dropout_mask(unit_count: int, rng: np.random.Generator) -> Matrix:
    is_kept = rng.random((DROPOUT_PASS_COUNT, 1, unit_count)) >= DROPOUT_RATE
    return (is_kept / (1 - DROPOUT_RATE)).astype(np.float32)
