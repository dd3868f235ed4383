"""Exports a triage bundle and a revision layer over it as one bundle."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Final

import numpy as np
import onnx
from msgspec.structs import replace

from ingest.schema.columns import Column
from models.bundle import Bundle
from models.inference.graph_inputs import add_derived_columns, build_input_matrix
from models.inference.onnx_session import STAGE_PREFIX, OnnxSession
from models.inference.probability import EPSILON, Float64Array, logit, reweight_probabilities
from models.manifest import DerivedColumn, Manifest
from training.data.diagnoses import ANY_ISCHEMIC
from training.estimators.cascade.inputs import resolve_derivation
from training.estimators.cascade.intervals import INTERVAL_Z
from training.estimators.revision.layer import RevisionLayer
from training.export.describe import describe_input
from training.export.graph_builder import GraphBuilder
from training.export.parity import check_parity

# The stages that are factors of the probabilities: their own classes, and those they are among.
_FACTOR_STAGES: Final = {
    "stroke": ((*ANY_ISCHEMIC, "hemorrhage"), (*ANY_ISCHEMIC, "hemorrhage", "other")),
    "bayes": (ANY_ISCHEMIC, (*ANY_ISCHEMIC, "hemorrhage")),
    "lvo": (("lvo",), ANY_ISCHEMIC),
}


def build_layer_matrix(
    manifest: Manifest, columns: Mapping[str, Column], names: Sequence[str]
) -> Float64Array:
    """Return the inputs `names` of a layer over `manifest`, as its exported graph receives them."""
    derived = add_derived_columns(columns, _merge_derivations(manifest, names))
    return build_input_matrix(derived, names).astype(np.float64)


def export_revision(
    base: Bundle, layer: RevisionLayer, columns: Mapping[str, Column]
) -> tuple[Manifest, list[onnx.ModelProto]]:
    """Return the manifest and graphs of `layer` over `base`; `columns` are its training rows.

    The manifest's description and evidence are still those of `base`. Raises `ExportError` if a
    graph's outputs differ from those of `layer`.
    """
    original = base.manifest
    derived = _merge_derivations(original, layer.feature_names)
    defined = {item.name for item in original.inputs} | {step.name for step in derived}
    sources = [name for name in resolve_derivation(layer.feature_names)[0] if name not in defined]
    all_columns = add_derived_columns(columns, derived)
    variants, graphs = [], []
    for variant, base_graph in zip(original.variants, base.graphs, strict=True):
        names = tuple(dict.fromkeys((*variant.columns, *layer.feature_names)))
        base_indices = [names.index(name) for name in variant.columns]
        layer_indices = [names.index(name) for name in layer.feature_names]
        graph = _build_graph(original, base_graph, layer, base_indices, layer_indices)
        predict = partial(
            _predict_outputs, original, OnnxSession(base_graph), layer, base_indices, layer_indices
        )
        for output in ("probabilities", "low", "high"):
            check_parity(
                graph, partial(predict, output), build_input_matrix(all_columns, names), output
            )
        variants.append(replace(variant, columns=names))
        graphs.append(graph)
    manifest = replace(
        original,
        inputs=(*original.inputs, *(describe_input(name, columns.get(name)) for name in sources)),
        derived=derived,
        variants=tuple(variants),
        recalibration=None,  # It is now part of the graph.
        known_answers=(),
        local_validation=None,
    )
    return manifest, graphs


def _merge_derivations(manifest: Manifest, names: Sequence[str]) -> tuple[DerivedColumn, ...]:
    """Return the bundle's derived columns, then those of `names` that it does not define."""
    defined = {step.name for step in manifest.derived}
    added = (step for step in resolve_derivation(names)[1] if step.name not in defined)
    return (*manifest.derived, *added)


def _predict_outputs(
    manifest: Manifest,
    session: OnnxSession,
    layer: RevisionLayer,
    base_indices: list[int],
    layer_indices: list[int],
    output: str,
    matrix: Any,
) -> Float64Array:
    """Return the revised graph's `output`, with the layer computed in NumPy."""
    outputs = session.run(np.ascontiguousarray(matrix[:, base_indices]))
    probabilities, X = outputs["probabilities"], matrix[:, layer_indices].astype(np.float64)
    bounds = logit([outputs.get(name, probabilities) for name in ("low", "high")])
    if step := manifest.recalibration:
        probabilities = reweight_probabilities(probabilities, step.offsets, step.slope)
    revised = layer.predict_proba(probabilities, X)
    low, high = layer.predict_bounds(revised, (bounds[1] - bounds[0]) / 2, X)
    return {"probabilities": revised, "low": low, "high": high}[output]


def _build_graph(
    manifest: Manifest,
    base_graph: bytes,
    layer: RevisionLayer,
    base_indices: list[int],
    layer_indices: list[int],
) -> onnx.ModelProto:
    graph = GraphBuilder(len({*base_indices, *layer_indices}), np.float64)
    add = graph.add_node
    embedded = graph.embed_model(
        onnx.load_from_string(base_graph), graph.select_columns(graph.input, base_indices)
    )
    outputs = {name: graph.cast(value) for name, value in embedded.items()}
    original = outputs["probabilities"]
    low, high = (_add_clipped_logit(graph, outputs.get(name, original)) for name in ("low", "high"))
    if step := manifest.recalibration:
        scaled = add("Mul", add("Log", add("Max", original, EPSILON)), float(step.slope))
        original = add("Softmax", add("Add", scaled, np.array(step.offsets, dtype=np.float64)))
    design, missing_variance = layer.features.to_graph(
        graph, graph.select_columns(graph.input, layer_indices), layer.contrasts
    )
    revised = _add_probabilities(graph, layer, original, design)
    projected = add("MatMul", design, np.hstack(list(layer.covariance_roots)))
    by_class = add("Reshape", projected, [-1, *layer.covariance_roots.shape[:2]])
    variance = add("Add", add("ReduceSumSquare", by_class, [2], keepdims=0), missing_variance)
    inherited = add("Mul", add("Sub", high, low), layer.width_factors / 2)
    squared = add("Add", add("Mul", inherited, inherited), add("Mul", variance, INTERVAL_Z**2))
    log_odds, margin = _add_clipped_logit(graph, revised), add("Sqrt", squared)
    outputs |= {
        "probabilities": revised,
        "low": add("Min", add("Sigmoid", add("Sub", log_odds, margin)), revised),
        "high": add("Max", add("Sigmoid", add("Add", log_odds, margin)), revised),
    }
    for stage, class_sets in _FACTOR_STAGES.items():
        if STAGE_PREFIX + stage in outputs:
            own, among = (
                add("MatMul", revised, np.isin(manifest.classes, names)[:, None] * 1.0)
                for names in class_sets
            )
            outputs[STAGE_PREFIX + stage] = add("Div", own, among)
    return graph.build_model(outputs)


def _add_probabilities(
    graph: GraphBuilder, layer: RevisionLayer, original: str, design: str
) -> str:
    """Add `RevisionLayer.predict_proba` to `graph`, and return the result's name."""
    add, membership = graph.add_node, layer.membership
    floored = add("Max", original, EPSILON)
    grouped = add("MatMul", floored, membership)
    scores = add("Gemm", design, layer.weights, add("Mul", add("Log", grouped), layer.slope))
    masses = add("Mul", add("Softmax", scores), add("ReduceSum", grouped, [1]))
    ratios = add("Gemm", add("Div", masses, grouped), membership.T, 1 - membership.sum(axis=1))
    revised = add("Mul", floored, ratios)
    return add("Div", revised, add("ReduceSum", revised, [1]))


def _add_clipped_logit(graph: GraphBuilder, probabilities: str) -> str:
    return graph.add_logit(graph.add_node("Clip", probabilities, EPSILON, 1 - EPSILON))
