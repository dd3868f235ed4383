"""The IMPACT models of outcome six months after a head injury, as the `head-injury` bundle.

Steyerberg et al., "Predicting outcome after traumatic brain injury: development and international
validation of prognostic scores based on admission characteristics", PLoS Medicine 2008. The
coefficients are from two independent transcriptions that agree; the original table was not seen.
"""

from collections.abc import Mapping
from typing import Final

import numpy as np
import onnx
from msgspec.structs import replace

from ingest.core.message import Message
from ingest.schema.catalogue import FIELDS
from ingest.schema.columns import get_untestable_column_name
from models.manifest import DerivedColumn, Manifest, ModelInput, Need, Variant
from training.export.describe import describe_input
from training.export.graph_builder import GraphBuilder

BUNDLE_NAME: Final = "head-injury"
CLASSES: Final = ("dead", "unfavourable", "favourable")

type ImpactCoefficients = tuple[float, float, float, float, float, float]
"""Log-odds of (death, death or unfavourable outcome) in the core, extended and laboratory model."""

_INTERCEPTS: ImpactCoefficients = (-3.109, -2.644, -3.787, -3.023, -3.184, -2.470)
_SLOPES: Mapping[str, ImpactCoefficients] = {
    "age": (0.034, 0.038, 0.032, 0.033, 0.020, 0.029),
    "hypoxia": (0, 0, 0.237, 0.316, 0.360, 0.396),
    "hypotension": (0, 0, 0.667, 0.614, 0.366, 0.440),
    "tsah": (0, 0, 0.606, 0.567, 0.740, 0.666),
    "edh": (0, 0, -0.379, -0.572, -0.510, -0.687),
    "glucose_mmol_l": (0, 0, 0, 0, 0.097, 0.085),
    "hb_g_dl": (0, 0, 0, 0, -0.086, -0.092),
}
_UNTESTABLE_LEVEL = 0  # A graph receives a missing motor score only if it is untestable.
_SWELLING: ImpactCoefficients = (0, 0, 0.774, 0.543, 0.715, 0.508)
_MASS_LESION: ImpactCoefficients = (0, 0, 0.651, 0.497, 0.807, 0.571)
_LEVEL_COEFFICIENTS: Mapping[str, Mapping[int, ImpactCoefficients]] = {
    "gcs_motor": {
        # The last is transcribed as 0.059, probably a typo, so the laboratory model is not used
        # for an untestable motor score.
        _UNTESTABLE_LEVEL: (0.522, 0.885, 0.425, 0.837, np.nan, np.nan),
        1: (1.447, 1.393, 1.205, 1.218, 0.965, 1.105),
        2: (1.397, 2.078, 1.207, 1.852, 1.109, 1.801),
        3: (0.797, 1.266, 0.746, 1.185, 0.778, 1.186),
        4: (0.390, 0.632, 0.313, 0.575, 0.310, 0.548),
    },
    "pupils_reactive": {
        0: (1.239, 1.216, 0.970, 1.003, 0.533, 0.712),
        1: (0.514, 0.592, 0.334, 0.442, 0.090, 0.201),
    },
    "marshall": {
        1: (0, 0, -0.298, -0.530, -0.150, -0.567),
        3: _SWELLING,
        4: _SWELLING,
        5: _MASS_LESION,
        6: _MASS_LESION,
    },
}
_MAX_LEVEL = 6

_CORE = ("age", "gcs_motor", "pupils_reactive")
_EXTENDED = (*_CORE, "hypoxia", "hypotension", "marshall", "tsah", "edh")
_LABORATORY = (*_EXTENDED, "glucose_mmol_l", "hb_g_dl")
_VARIANT_PREDICTORS = {"core": _CORE, "extended": _EXTENDED, "laboratory": _LABORATORY}
_VARIANT_LABELS = {
    "core": Message("Core model: age, motor score and pupils"),
    "extended": Message("Extended model: with the CT and secondary insults"),
    "laboratory": Message("Laboratory model: with glucose and hemoglobin too"),
}
_MOTOR_UNTESTABLE = get_untestable_column_name("gcs_motor")
_MOTOR_EXAMINED = DerivedColumn("motor_examined", "present", ("gcs_motor", _MOTOR_UNTESTABLE))

# The reference patient of explanations, and the ranges outside which the page warns. Both are
# assumptions, except for the range of the GCS, which is not a predictor and only drives a warning.
_REFERENCE_VALUES = {
    "age": 30,
    "gcs_motor": 6,
    "pupils_reactive": 2,
    "marshall": 2,
    "glucose_mmol_l": 6,
    "hb_g_dl": 14,
}
_RANGES = {"age": (14, 90), "glucose_mmol_l": (3, 20), "hb_g_dl": (6, 17), "gcs": (3, 12)}


def build_impact_manifest() -> Manifest:
    """Return the bundle's manifest, with the core, extended and laboratory variants."""
    input_names = (*_CORE, "gcs", *_LABORATORY[len(_CORE) :])
    untestable = ModelInput(_MOTOR_UNTESTABLE, kind="flag", reference=0)
    return Manifest(
        name=BUNDLE_NAME,
        version="2008",
        task="ordinal",
        evidence="published",
        classes=CLASSES,
        inputs=(*map(_build_input, input_names), untestable),
        derived=(_MOTOR_EXAMINED,),
        variants=tuple(map(_build_variant, _VARIANT_PREDICTORS)),
        title=Message("Head injury"),
        label="outcome_6m",
        outcome=Message("Outcome at six months"),
        population=Message(
            "IMPACT: 8,509 patients with moderate or severe head injury, from 11 studies."
        ),
        limits=(
            Message("For a head injury with a GCS of 12 or less. It overstates a milder one."),
            Message("Published in 2008, from findings on admission to hospital."),
            Message("It describes groups of patients, and is no ground for withdrawing care."),
        ),
        credit="Steyerberg et al., PLoS Medicine 2008",
    )


def build_impact_graphs() -> list[onnx.ModelProto]:
    """Return the graph of each variant in the manifest."""
    return [
        _build_graph(predictors, coefficient_slice=slice(2 * index, 2 * index + 2))
        for index, predictors in enumerate(_VARIANT_PREDICTORS.values())
    ]


def _build_input(name: str) -> ModelInput:
    low, high = _RANGES.get(name, FIELDS[name].bounds)
    reference = _REFERENCE_VALUES.get(name, 0)
    return replace(describe_input(name), low=low, high=high, reference=reference)


def _build_variant(name: str) -> Variant:
    predictors = _VARIANT_PREDICTORS[name]
    motor = "gcs_motor" if name == "laboratory" else _MOTOR_EXAMINED.name
    required = tuple(motor if column == "gcs_motor" else column for column in predictors)
    return Variant(name, (*predictors, "gcs"), (Need(required),), _VARIANT_LABELS[name])


def _build_graph(predictors: tuple[str, ...], coefficient_slice: slice) -> onnx.ModelProto:
    graph = GraphBuilder(len(predictors) + 1)
    add_node = graph.add_node
    log_odds = graph.add_constant([_INTERCEPTS[coefficient_slice]])
    for index, name in enumerate(predictors):
        log_odds = add_node("Add", log_odds, _add_term(graph, name, index, coefficient_slice))
    cumulative = add_node("Sigmoid", log_odds)
    dead = graph.select_columns(cumulative, [0])
    # The two regressions were fitted separately, and cross for a few young patients.
    poor = add_node("Max", dead, graph.select_columns(cumulative, [1]))
    unfavourable, favourable = add_node("Sub", poor, dead), add_node("Sub", 1.0, poor)
    probabilities = add_node("Concat", dead, unfavourable, favourable, axis=1)
    return graph.build_model({"probabilities": probabilities})


def _add_term(graph: GraphBuilder, name: str, index: int, coefficient_slice: slice) -> str:
    if name in _SLOPES:
        column = graph.select_columns(graph.input, [index])
        return graph.add_node("Mul", column, _SLOPES[name][coefficient_slice])
    lookup_table = np.zeros((_MAX_LEVEL + 1, 2))
    for level, coefficients in _LEVEL_COEFFICIENTS[name].items():
        lookup_table[level] = coefficients[coefficient_slice]
    levels = graph.fill_missing(graph.select_columns(graph.input, index), _UNTESTABLE_LEVEL)
    return graph.add_node("Gather", lookup_table, graph.cast(levels, np.int64))
