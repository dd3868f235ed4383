"""The published figures of targets.toml, and their values in a simulated cohort.

Every variable is an integer, so each statistic is a function of histograms. They are computed for
each syndrome, and then weighted by the case mix of the study.
"""

import operator
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Final, Literal

import numpy as np
from msgspec import Struct

from ingest.parsing.toml import read_toml
from ingest.schema.columns import Column, Columns
from models.inference.probability import Float64Array
from models.scales.definitions import SCALES
from models.scales.examination import BoundedExamination

TARGETS_FILE: Final = Path(__file__).with_name("targets.toml")

_ISCHEMIC: Final = ("lvo", "ischemic_no_lvo")
_HEMORRHAGE: Final = ("intracerebral", "subarachnoid")
_OTHER: Final = ("tia", "mimic")
GROUP_UNIONS: Final = {
    "all": (*_ISCHEMIC, *_HEMORRHAGE, *_OTHER),
    "not_lvo": ("ischemic_no_lvo", *_HEMORRHAGE, *_OTHER),
    "stroke": (*_ISCHEMIC, *_HEMORRHAGE),
    "ischemic": _ISCHEMIC,
    "ischemic_or_tia": (*_ISCHEMIC, "tia"),
    "hemorrhage": _HEMORRHAGE,
    "other": _OTHER,
}
"""The names that a target may use for several syndrome groups together."""

_COMPARISONS: Final = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
}
_QUANTILES: Final = {"lower_quartile": 0.25, "median": 0.5, "upper_quartile": 0.75}
_BINS: Final = np.arange(300.0)

type HistogramKey = tuple[str, str]
"""A target's `variable` and `where`."""


class Target(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One published `value`: a `statistic` of `variable` in `group`, among patients `where`.

    `variable` and `where` are a name, or comparisons such as "arm >= 3 and leg >= 3". `share` is
    the proportion of `reference` that is in `group`. A difference, ratio or AUC compares `group`
    with `reference`.
    """

    statistic: Literal[
        "mean",
        "lower_quartile",
        "median",
        "upper_quartile",
        "share",
        "difference",
        "odds_ratio",
        "likelihood_ratio",
        "auc",
    ]
    variable: str = ""
    group: str
    reference: str = ""
    where: str = ""
    value: float
    tolerance: float

    def compute_statistic(self, group: Float64Array, reference: Float64Array) -> float:
        """Return the statistic, given the weighted histograms of `group` and `reference`."""
        if self.statistic == "share":
            return float(group.sum() / reference.sum())
        pmf = group / group.sum()
        if self.statistic in _QUANTILES:
            # Each integer is spread over a unit interval, so that the quantile is continuous.
            cdf = np.append(0, pmf.cumsum())
            return float(np.interp(_QUANTILES[self.statistic], cdf, np.arange(len(cdf)) - 0.5))
        mean = float(pmf @ _BINS)
        if self.statistic == "mean":
            return mean
        reference_pmf = reference / reference.sum()
        reference_mean = float(reference_pmf @ _BINS)
        match self.statistic:
            case "auc":
                return float(pmf @ (reference_pmf.cumsum() - reference_pmf / 2))
            case "difference":
                return mean - reference_mean
            case "likelihood_ratio":
                return mean / reference_mean
            case _:
                return mean / (1 - mean) * (1 - reference_mean) / reference_mean

    def compute_residual(self, reached: float) -> float:
        """Return `reached` minus `value` in units of `tolerance`, on the log scale for a ratio."""
        is_ratio = self.statistic.endswith("_ratio")
        difference = np.log(reached / self.value) if is_ratio else reached - self.value
        return float(difference / self.tolerance)


class TargetTable(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The targets from one source. `case_mix` is a key of `TargetTables.case_mixes`."""

    name: str
    source: str
    status: Literal["published", "derived", "recalled"]
    held_out: bool = False
    case_mix: str = ""
    targets: tuple[Target, ...]


class TargetTables(Struct, frozen=True, forbid_unknown_fields=True):
    """The contents of targets.toml."""

    version: int
    case_mixes: dict[str, tuple[float, float, float, float, float]]
    tables: tuple[TargetTable, ...]


def read_targets() -> TargetTables:
    """Read and validate `TARGETS_FILE`."""
    return read_toml(TARGETS_FILE, TargetTables, max_version=1)


def compute_histograms(columns: Columns, keys: Iterable[HistogramKey]) -> Float64Array:
    """Return [keys, bins]: the proportion of the patients in `columns` that falls in each bin."""
    variables = _compute_variables(columns)
    count = len(variables["age"])
    histograms = []
    for variable, where in keys:
        values = _evaluate_expression(variable, variables).astype(np.intp)
        histograms.append(np.bincount(values, _evaluate_expression(where, variables), len(_BINS)))
    return np.array(histograms) / count


def _compute_variables(columns: Columns) -> Columns:
    exam = BoundedExamination(columns)
    siriraj = (
        2.5 * np.ceil(columns["consciousness"] / 2)
        + 2 * (columns["vomiting"] + columns["headache"])
        + 0.1 * columns["dbp"]
        - 3 * columns["diabetes"]
        - 12
    )
    return {
        **columns,
        **{name: scale.score_examination(exam).low for name, scale in SCALES.items()},
        "arm": exam.arm,
        "leg": exam.leg,
        "weakness": np.maximum(exam.arm, exam.leg),
        "cortical": np.maximum(columns["language"], columns["neglect"]),
        "female": 1 - columns["sex"],
        "heart_rate": columns["heart_rate"].round(),
        "siriraj": siriraj,
    }


def _evaluate_expression(expression: str, variables: Mapping[str, Column]) -> Column:
    """Return the variable named `expression`, else 1 where all its comparisons hold."""
    if expression in variables:
        return variables[expression]
    result = np.ones_like(variables["age"])
    for comparison in filter(None, expression.split(" and ")):
        name, symbol, number = comparison.split()
        result *= _COMPARISONS[symbol](variables[name], float(number))
    return result
