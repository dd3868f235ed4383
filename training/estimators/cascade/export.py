"""Exports a fitted cascade as one ONNX graph and a manifest."""

from functools import partial
from typing import Any, Final

import numpy as np
import onnx

from models.inference.onnx_session import STAGE_PREFIX
from models.inference.probability import Float64Array
from models.manifest import DecisionThreshold, EvidenceLevel, Manifest, Variant
from training.estimators.cascade.classifier import CascadeClassifier
from training.estimators.cascade.inputs import resolve_derivation
from training.estimators.cascade.intervals import INTERVAL_LEVEL
from training.estimators.cascade.strata import add_strata, assign_strata
from training.export.convert import add_log_odds
from training.export.graph_builder import GraphBuilder
from training.export.parity import check_parity

# The prevalence of LVO among patients with RACE 5 or more, for whom Catalonia bypasses the nearest
# hospital (Carrera et al., J NeuroIntervent Surg 2019;11:751).
LVO_THRESHOLD: Final = 0.35
_STAGE_ORDER: Final = ("stroke", "ischemic", "hemorrhage", "bayes", "lvo")


def export_cascade(
    cascade: CascadeClassifier, *, name: str, version: str, evidence: EvidenceLevel, **fields: Any
) -> tuple[Manifest, list[onnx.ModelProto]]:
    """Return the manifest and graphs for `write_bundle`. `fields` are further manifest fields.

    Raise `ExportError` if the graph's outputs differ from those of `cascade`.
    """
    manifest = Manifest(
        name=name,
        version=version,
        task="triage",
        evidence=evidence,
        classes=cascade.classes_,
        inputs=cascade.manifest_inputs_,
        derived=resolve_derivation(cascade.feature_names_)[1],
        variants=(Variant("cascade", cascade.feature_names_, (cascade.need_,)),),
        label="diagnosis",
        untrained=tuple(c for c in ("lvo", "hemorrhage", "other") if c not in cascade.classes_),
        case_mix=cascade.case_mix_,
        threshold=_select_threshold(cascade),
        interval_level=INTERVAL_LEVEL,
        **fields,
    )
    graph = _build_graph(cascade)
    for output in ("probabilities", "low", "high"):
        check_parity(graph, partial(_predict_output, cascade, output), cascade.parity_rows_, output)
    return manifest, [graph]


def _select_threshold(cascade: CascadeClassifier) -> DecisionThreshold:
    """Return the LVO threshold or, without an LVO stage, the second class's prevalence."""
    if "lvo" in cascade.classes_:
        return DecisionThreshold("lvo", LVO_THRESHOLD)
    return DecisionThreshold(cascade.classes_[1], cascade.case_mix_[cascade.classes_[1]])


def _predict_output(cascade: CascadeClassifier, output: str, matrix: Any) -> Float64Array:
    """Return the graph's `output` computed in NumPy. The interval ignores a hard gate."""
    scores = cascade.predict_stage_scores(matrix)
    strata = assign_strata(matrix, cascade.feature_names_)
    probabilities = cascade.combiner_.predict_proba(scores, strata)
    ungated = cascade.combiner_.predict_proba(scores, strata, gated=False)
    low, high = cascade.interval_model_.predict_bounds(matrix, ungated)
    outputs: dict[str, Float64Array] = {
        "probabilities": probabilities,
        "low": np.minimum(low, probabilities),
        "high": np.maximum(high, probabilities),
    }
    return outputs[output]


def _build_graph(cascade: CascadeClassifier) -> onnx.ModelProto:
    graph = GraphBuilder(len(cascade.feature_names_), np.float64)
    scores, strata = {}, add_strata(graph, cascade.feature_names_)
    for stage, model in cascade.stage_models_.items():
        inputs = graph.select_columns(graph.input, model.feature_indices_)
        scores[stage] = add_log_odds(graph, model.pipeline_, inputs)
    probabilities, stages = cascade.combiner_.to_graph(graph, scores, strata)
    ungated = probabilities
    if cascade.combiner_.hard_gate:  # A gated zero comes from a rule, so it implies no certainty.
        ungated, _ = cascade.combiner_.to_graph(graph, scores, strata, gated=False)
    low, high = cascade.interval_model_.to_graph(graph, ungated)
    outputs = {
        "probabilities": probabilities,
        "low": graph.add_node("Min", low, probabilities),
        "high": graph.add_node("Max", high, probabilities),
    }
    outputs |= {STAGE_PREFIX + name: stages[name] for name in _STAGE_ORDER if name in stages}
    return graph.build_model(outputs)
