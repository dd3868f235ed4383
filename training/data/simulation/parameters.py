"""The simulation's parameters: starting values in figures.toml, fitted offsets in fitted.toml."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import NormalDist
from typing import Final, Literal

import numpy as np
from msgspec import Struct

from ingest.parsing.toml import read_toml
from models.inference.probability import Float64Array

PARAMETERS_FILE: Final = Path(__file__).with_name("figures.toml")
OFFSETS_FILE: Final = Path(__file__).with_name("fitted.toml")

type SyndromeGroup = Literal[
    "lvo", "ischemic_no_lvo", "intracerebral", "subarachnoid", "tia", "mimic"
]
type SyndromeValues = Mapping[str, float]
"""One syndrome's value of each quantity."""
type Offsets = Mapping[str, Mapping[str, float]]
"""Offsets by quantity, then by the name of a syndrome or of a group."""

_CASE_MIX_INDEX_BY_GROUP: Final = {
    "lvo": 0,
    "ischemic_no_lvo": 1,
    "intracerebral": 2,
    "subarachnoid": 2,
    "tia": 3,
    "mimic": 4,
}
_DIAGNOSIS_BY_CASE_MIX_INDEX: Final = ("lvo", "ischemic_no_lvo", "hemorrhage", "other", "other")


class SourcedParameter(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A parameter with its evidence `status` and its `source`."""

    status: Literal["published", "derived", "assumed"]
    source: str


class CaseMixParameter(SourcedParameter, frozen=True, kw_only=True):
    """The proportions of LVO, ischemic stroke without LVO, hemorrhage, TIA and mimic."""

    values: tuple[float, float, float, float, float]


class Quantity(Struct, frozen=True, forbid_unknown_fields=True):
    """A number that every syndrome has, and how it is fitted; see figures.toml."""

    default: float
    link: Literal["probit", "log", "identity"] = "probit"
    fit_by: Literal["syndrome", "group"] | None = None
    prior_sd: float = 0

    def apply_offset(self, value: float, offset: float) -> float:
        """Return `value` with `offset` added on the `link` scale."""
        if self.link == "identity" or not offset:
            return value + offset
        if self.link == "log":
            return value * math.exp(offset)
        return NormalDist().cdf(NormalDist().inv_cdf(value) + offset)


class Syndrome(SourcedParameter, frozen=True, kw_only=True):
    """A clinical syndrome: its `group`, and the starting `values` that are not the defaults."""

    group: SyndromeGroup
    values: dict[str, float]

    @property
    def diagnosis(self) -> str:
        """The syndrome's label, one of `DIAGNOSES`."""
        return _DIAGNOSIS_BY_CASE_MIX_INDEX[_CASE_MIX_INDEX_BY_GROUP[self.group]]


class CuffVariability(SourcedParameter, frozen=True, kw_only=True):
    """The variability of one patient's cuff readings. Standard deviations are in mmHg."""

    sbp_sd: float
    dbp_sd: float
    correlation: float
    log_scale_sd: float


class RecordingRates(SourcedParameter, frozen=True, kw_only=True):
    """The probability that each part of an assessment is recorded."""

    full_examination: float
    rapid_examination: float
    each_item: float
    gcs: float
    posterior_signs: float
    second_examination: float
    each_story_answer: float
    monitor: float
    rhythm: float
    each_typed_vital: float


class SimulationParameters(Struct, frozen=True, forbid_unknown_fields=True):
    """The contents of figures.toml."""

    version: int
    cohort_size: int
    case_mix: CaseMixParameter
    quantities: dict[str, Quantity]
    syndromes: dict[str, Syndrome]
    cuff: CuffVariability
    recorded: RecordingRates

    def __post_init__(self) -> None:
        for name, syndrome in self.syndromes.items():
            if unknown := syndrome.values.keys() - self.quantities.keys():
                raise ValueError(f"syndrome {name} has unknown quantities: {sorted(unknown)}")

    def resolve_values(self, offsets: Offsets) -> list[SyndromeValues]:
        """Return each syndrome's values with `offsets` applied, in the order of `syndromes`."""
        return [
            {
                name: quantity.apply_offset(
                    syndrome.values.get(name, quantity.default),
                    offsets.get(name, {}).get(
                        syndrome.group if quantity.fit_by == "group" else syndrome_name, 0
                    ),
                )
                for name, quantity in self.quantities.items()
            }
            for syndrome_name, syndrome in self.syndromes.items()
        ]

    def compute_weights(
        self, values: Sequence[SyndromeValues], case_mix: Sequence[float] | None = None
    ) -> Float64Array:
        """Return each syndrome's proportion of all patients, given its `share` in `values`.

        `case_mix` replaces the simulation's own, and need not be normalised.
        """
        indices = np.array([_CASE_MIX_INDEX_BY_GROUP[s.group] for s in self.syndromes.values()])
        shares = np.array([each["share"] for each in values])
        weights = (
            shares
            * (np.array(case_mix or self.case_mix.values) / np.bincount(indices, shares))[indices]
        )
        return np.asarray(weights / weights.sum())


class _OffsetsFile(Struct, frozen=True, forbid_unknown_fields=True):
    version: int
    offsets: dict[str, dict[str, float]]


def read_parameters() -> SimulationParameters:
    """Read and validate `PARAMETERS_FILE`."""
    return read_toml(PARAMETERS_FILE, SimulationParameters, max_version=2)


def read_offsets() -> Offsets:
    """Read the fitted offsets from `OFFSETS_FILE`."""
    return read_toml(OFFSETS_FILE, _OffsetsFile, max_version=1).offsets


def format_offsets(offsets: Offsets) -> str:
    """Return `offsets` as the text of `OFFSETS_FILE`."""
    lines = [
        "# Generated by `python -m training.commands.fit_simulation`. Do not edit.",
        "# Offsets from the starting values of figures.toml, on each quantity's link scale.",
        "",
        "version = 1",
    ]
    for quantity, by_name in offsets.items():
        lines += ["", f"[offsets.{quantity}]", *(f"{k} = {v}" for k, v in by_name.items())]
    return "\n".join(lines) + "\n"
