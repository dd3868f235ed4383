"""Conversion of fitted scikit-learn models to ONNX.

Pipelines are converted step by step. An estimator with a method `to_graph(graph, value)` converts
itself. Neighbours and support vectors are stored in the graph, so fit them on prototypes.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType
from sklearn.base import is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, LinearSVC

from training.export.graph_builder import OPSETS, GraphBuilder
from training.export.parity import ExportError, check_parity

# Probabilities are clipped before the logit: a leaf or neighbourhood may be pure by chance.
MAX_PROBABILITY = 0.999


def to_onnx(classifier: Any, rows: ArrayLike) -> onnx.ModelProto:
    """Return an ONNX model from `X` to `probabilities` for a fitted `classifier`.

    Raises `ExportError` unless it matches `classifier` on probes made from `rows` [rows, columns].
    """
    graph = GraphBuilder(np.shape(rows)[1])
    model = graph.build_model({"probabilities": add_estimator(graph, classifier, graph.input)})
    check_parity(model, classifier.predict_proba, rows)
    return model


def add_estimator(graph: GraphBuilder, estimator: Any, value: str) -> str:
    """Add `estimator` applied to the tensor `value`; return the name of its output.

    The output is a classifier's probabilities or a transformer's result, cast to `graph.dtype`.
    """
    final_step, value = _add_preprocessors(graph, estimator, value)
    if hasattr(final_step, "to_graph"):
        return graph.cast(final_step.to_graph(graph, value))
    return _add_skl2onnx_model(graph, final_step, value)


def add_log_odds(graph: GraphBuilder, classifier: Any, value: str) -> str:
    """Add a binary `classifier` applied to `value`; return the name of its score, [rows, 1].

    This is the ONNX equivalent of `training.learners.predict_log_odds`.
    """
    final_step, value = _add_preprocessors(graph, classifier, value)
    if isinstance(final_step, LogisticRegression | LinearSVC):
        return graph.add_node("Gemm", graph.cast(value), final_step.coef_.T, final_step.intercept_)
    if isinstance(final_step, SVC) and final_step.kernel == "rbf":
        return _add_rbf_decision_function(graph, final_step, value)
    if isinstance(final_step, HistGradientBoostingClassifier):
        return graph.select_columns(
            _add_skl2onnx_model(graph, final_step, value, raw_scores=True), [1]
        )
    positive = graph.select_columns(add_estimator(graph, final_step, value), [1])
    return graph.add_logit(graph.add_node("Clip", positive, 1 - MAX_PROBABILITY, MAX_PROBABILITY))


def _add_preprocessors(graph: GraphBuilder, estimator: Any, value: str) -> tuple[Any, str]:
    """Add a pipeline's transformers, skipping samplers; return its final step and their output."""
    if not isinstance(estimator, Pipeline):
        return estimator, value
    for _, step in estimator.steps[:-1]:
        if step not in (None, "passthrough") and not hasattr(step, "fit_resample"):
            value = add_estimator(graph, step, value)
    return _add_preprocessors(graph, estimator[-1], value)


def _add_rbf_decision_function(graph: GraphBuilder, svm: SVC, value: str) -> str:
    squared = graph.add_squared_distances(value, svm.support_vectors_)
    kernel = graph.add_node(
        "Exp", graph.add_node("Mul", squared, graph.add_constant(-_get_gamma(svm), np.float64))
    )
    weights = graph.add_constant(svm.dual_coef_.T, np.float64)
    return graph.add_node(
        "Add", graph.cast(graph.add_node("MatMul", kernel, weights)), svm.intercept_
    )


def _get_gamma(svm: SVC) -> float:
    """Return the RBF kernel's coefficient, by scikit-learn's definition of `gamma`."""
    if svm.gamma == "scale":
        # It depends on the variance of the training rows, which no public attribute records.
        raise ExportError("an SVC with gamma='scale' cannot be exported; use 'auto' or a number")
    return float(1 / svm.n_features_in_ if svm.gamma == "auto" else svm.gamma)


def _add_skl2onnx_model(graph: GraphBuilder, estimator: Any, value: str, **options: bool) -> str:
    model = convert_sklearn(
        estimator,
        name=type(estimator).__name__,
        initial_types=[("X", FloatTensorType([None, estimator.n_features_in_]))],
        target_opset=OPSETS,
        options={id(estimator): {"zipmap": False, **options}} if is_classifier(estimator) else None,
    )
    *_, result = graph.embed_model(model, graph.cast(value, np.float32)).values()
    return graph.cast(result)
