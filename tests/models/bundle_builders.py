"""Builders of small bundles whose outputs can be calculated by hand."""

import hashlib
import json
import zipfile

import numpy as np
from msgspec.structs import replace

from models.bundle import load_bundle
from models.manifest import (
    DerivedColumn,
    IntervalEstimate,
    LocalValidation,
    Manifest,
    ModelInput,
    Need,
    ScaleComparison,
    Variant,
)
from training.export.graph_builder import GraphBuilder
from training.export.writer import write_bundle


def build_logistic_graph(weights, intercept):
    """Return sigmoid(intercept + weights . x), with NaN as 0; `uncertainty` is the same value."""
    graph = GraphBuilder(len(weights))
    filled = graph.fill_missing(graph.input, np.zeros(len(weights)))
    score = graph.add_node("Gemm", filled, np.array(weights, float)[:, None], [float(intercept)])
    probability = graph.add_node("Sigmoid", score)
    return graph.build_model(
        {"probabilities": graph.add_complement_column(probability), "uncertainty": probability}
    )


def write_two_variant_bundle(path, **changes):
    """`core` needs age; `extended` adds a weak arm and the ward, and needs all three."""
    manifest = {
        "name": "toy",
        "version": "1",
        "task": "binary",
        "evidence": "simulated",
        "classes": ("alive", "dead"),
        "case_mix": {"alive": 0.8, "dead": 0.2},
        "inputs": (
            ModelInput("age", low=20, high=90),
            ModelInput("arm_left", kind="level", low=0, high=4),
            ModelInput("arm_right", kind="level", low=0, high=4),
            ModelInput("ward", kind="category", levels=("general", "intensive")),
        ),
        "derived": (DerivedColumn("weak_arm", "present", ("arm_left", "arm_right")),),
        "variants": (
            Variant("core", ("age",), (Need(("age",)),)),
            Variant(
                "extended",
                ("age", "weak_arm", "ward"),
                (Need(("age", "weak_arm", "ward")),),
                uncertainty_threshold=0.8,
            ),
        ),
    }
    graphs = [build_logistic_graph([0.05], -3), build_logistic_graph([0.05, 1, 2], -4)]
    return write_bundle(path, Manifest(**manifest | changes), graphs)


def write_triage_bundle(path, weights, needs=(), **changes):
    """Write a two-class triage bundle: P(lvo) = sigmoid(weights . x - 2)."""
    manifest = {
        "name": "toy-triage",
        "version": "1",
        "task": "triage",
        "evidence": "patients",
        "classes": ("other", "lvo"),
        "inputs": tuple(ModelInput(name) for name in weights),
        "variants": (Variant("only", tuple(weights), needs),),
    }
    graph = build_logistic_graph(list(weights.values()), -2)
    return write_bundle(path, Manifest(**manifest | changes), [graph])


def edit_bundle_file(path, change, update_checksum=True):
    """Apply `change(manifest as a dict, members)` to a bundle on disk."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members.pop("manifest.json"))
    change(manifest, members)
    members = {"manifest.json": json.dumps(manifest).encode()} | members
    if update_checksum and "manifest.sha256" in members:
        digest = hashlib.sha256(members["manifest.json"]).hexdigest()
        members["manifest.sha256"] = f"{digest}  manifest.json\n"
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def build_columns(**values):
    return {name: np.array(value, dtype=float, ndmin=1) for name, value in values.items()}


# The model's gain over the scale falls from +0.03 at 0.1 to -0.01 at 0.9, and is zero at 0.7.
SCALE_COMPARISON = ScaleComparison(
    scale="madrid_direct",
    cut_off=2,
    lvo_count=100,
    no_lvo_count=100,
    model_net_benefit=(0.33, 0.09),
    scale_net_benefit=(0.30, 0.10),
)
LOCAL_VALIDATION = LocalValidation(
    population="A made-up record for tests.",
    lvo_count=100,
    no_lvo_count=100,
    calibration_slope=IntervalEstimate(1.05, 0.8, 1.3),
    observed_over_expected=IntervalEstimate(0.97, 0.85, 1.1),
    thresholds=(0.1, 0.9),
    comparisons=(SCALE_COMPARISON, replace(SCALE_COMPARISON, scale="race", cut_off=5)),
)


def write_validated_bundle(path, **changes):
    shipped = load_bundle("triage")
    changes = {"evidence": "patients", "local_validation": LOCAL_VALIDATION} | changes
    return write_bundle(path, replace(shipped.manifest, **changes), shipped.graphs)
