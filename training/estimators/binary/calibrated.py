"""A fitted binary classifier with Platt scaling: the model that a binary bundle holds."""

from dataclasses import dataclass

import numpy as np
import onnx
from scipy.special import expit

from models.inference.probability import Float64Array
from training.data.encoding import Matrix
from training.estimators.binary.classifiers import BinaryClassifier
from training.estimators.logistic import PlattScaling
from training.export.graph_builder import GraphBuilder

Z_95 = 1.96


@dataclass(frozen=True)
class CalibratedBinaryModel:
    """A model whose input holds only the columns in `classifier.predictor_indices`.

    Calibration undoes SMOTE's class balance, and converts an SVM's margin to a probability.
    """

    classifier: BinaryClassifier
    calibration: PlattScaling
    partners: tuple[CalibratedBinaryModel, ...] = ()
    """Models of the same predictors. Their calibrated log-odds are averaged with this one's."""

    def predict_proba(self, X: Matrix) -> Float64Array:
        """Return the calibrated probabilities [rows, 2]; the second column is the event's."""
        inputs = X[:, self._get_input_indices()]
        log_odds = [
            model.calibration(model.classifier.decision_function(inputs))
            for model in (self, *self.partners)
        ]
        event = expit(np.mean(log_odds, axis=0))
        return np.column_stack([1 - event, event])

    def to_onnx(self) -> onnx.ModelProto:
        """Return a graph with the outputs `probabilities` and `uncertainty` (entropy, in nats).

        If the classifier has a standard deviation, `low` and `high` hold the 95% interval.
        """
        graph = GraphBuilder(len(self.classifier.predictor_indices))
        add_node, slope = graph.add_node, self.calibration.slope
        all_columns = graph.select_columns(graph.input, self._get_input_indices())
        event_log_odds, deviation = self._add_log_odds(graph, all_columns)
        if self.partners:
            others = [model._add_log_odds(graph, all_columns)[0] for model in self.partners]
            event_log_odds = add_node("Mean", event_log_odds, *others)
        log_odds = add_node("Mul", event_log_odds, [-1.0, 1.0])
        probabilities = add_node("Sigmoid", log_odds)
        surprisal = add_node("Softplus", add_node("Neg", log_odds))
        entropy = add_node("ReduceSum", add_node("Mul", probabilities, surprisal), [1])
        outputs = {"probabilities": probabilities, "uncertainty": entropy}
        if deviation is not None:
            margin = add_node("Mul", deviation, Z_95 * slope)
            outputs["low"] = add_node("Sigmoid", add_node("Sub", log_odds, margin))
            outputs["high"] = add_node("Sigmoid", add_node("Add", log_odds, margin))
        return graph.build_model(outputs)

    def _add_log_odds(self, graph: GraphBuilder, value: str) -> tuple[str, str | None]:
        """Add the calibrated log-odds [rows, 1] and any uncalibrated standard deviation."""
        add_node, calibration = graph.add_node, self.calibration
        score, deviation = self.classifier.to_graph(graph, value)
        log_odds = add_node("Add", add_node("Mul", score, calibration.slope), calibration.intercept)
        return add_node("Reshape", log_odds, [-1, 1]), deviation

    def _get_input_indices(self) -> list[int]:
        """Map each of the classifier's predictors to an input column; 0 if it is never read."""
        selected = self.classifier.predictor_indices
        return [
            selected.index(index) if index in selected else 0
            for index in range(len(self.classifier.predictors))
        ]
