"""Shapley values of a bundle's prediction, with one player for each clinical finding.

A finding outside a coalition is treated as not assessed, so the values divide the difference
between the probability with no inputs and the patient's. No background data set is needed.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import comb

import numpy as np
from numpy.typing import NDArray

from ingest.schema.columns import Column, get_column
from models.bundle import Bundle, CaseMix
from models.inference.input_labels import get_finding_label, get_source_signal
from models.inference.prediction import NO_VARIANT
from models.inference.probability import Float64Array
from models.manifest import ModelInput

MAX_COALITIONS = 2048

type Coalitions = NDArray[np.bool_]
type TargetClasses = str | Sequence[str]
"""A class name, or several whose probabilities are summed."""


@dataclass(frozen=True)
class Contribution:
    """The Shapley value of one finding, and the names of the inputs that describe it."""

    label: str
    inputs: tuple[str, ...]
    value: float
    """The change in probability that is attributed to the finding."""


@dataclass(frozen=True)
class Explanation:
    """`baseline` plus all contributions is `probability`. The largest contribution is first."""

    baseline: float
    probability: float
    contributions: tuple[Contribution, ...]

    @property
    def raising(self) -> list[Contribution]:
        """The contributions that raise the probability."""
        return [contribution for contribution in self.contributions if contribution.value > 0]

    @property
    def lowering(self) -> list[Contribution]:
        """The contributions that lower the probability."""
        return [contribution for contribution in self.contributions if contribution.value < 0]


def explain(
    bundle: Bundle,
    columns: Mapping[str, Column],
    target: TargetClasses = "lvo",
    case_mix: CaseMix = None,
) -> Explanation | None:
    """Return the contributions to one patient's probability of `target`.

    `columns` holds arrays of length one, and `case_mix` a region's proportion of each class.
    Returns None where `estimate` gives no probability; its `withheld_reasons` say why. Raises
    `InputError` for an unknown key or an impossible value in `columns`.
    """
    columns = bundle.validate(columns)
    variant_index = int(bundle.predict_validated(columns).variant[0])
    class_indices = get_class_indices(bundle, target)
    if variant_index == NO_VARIANT or not class_indices:
        return None
    findings = group_known_inputs(bundle, variant_index, columns)
    if not findings:
        return None

    def evaluate_coalitions(coalitions: Coalitions) -> Float64Array:
        rows = {
            item.name: np.where(included, columns[item.name][0], _get_reference_value(item))
            for included, items in zip(coalitions.T, findings.values(), strict=True)
            for item in items
        }
        return np.asarray(
            bundle.compute_raw_scores(rows, variant_index, case_mix)[:, class_indices].sum(axis=1)
        )

    baseline, values = compute_shapley_values(evaluate_coalitions, len(findings))
    if not np.isfinite(values).all():
        return None
    contributions = [
        Contribution(label, tuple(item.name for item in items), value)
        for (label, items), value in zip(findings.items(), values.tolist(), strict=True)
    ]
    contributions.sort(key=lambda contribution: -abs(contribution.value))
    return Explanation(baseline, baseline + float(values.sum()), tuple(contributions))


def get_class_indices(bundle: Bundle, target: TargetClasses) -> list[int]:
    """Return the indices of `target`'s classes in the bundle's classes, omitting unknown ones."""
    target_names = [target] if isinstance(target, str) else target
    return [index for index, name in enumerate(bundle.manifest.classes) if name in target_names]


def group_known_inputs(
    bundle: Bundle, variant_index: int, columns: Mapping[str, Column]
) -> dict[str, list[ModelInput]]:
    """Return the variant's inputs that are not missing in `columns`, by finding label."""
    findings = defaultdict(list)
    for item in bundle.manifest.get_variant_inputs(bundle.manifest.variants[variant_index]):
        if not np.isnan(get_column(columns, item.name)[0]):
            findings[get_finding_label(item)].append(item)
    return dict(findings)


def compute_shapley_values(
    value_function: Callable[[Coalitions], Float64Array], player_count: int
) -> tuple[float, Float64Array]:
    """Return the value of the empty coalition, and each player's Shapley value.

    `value_function` maps a [coalitions, `player_count`] mask to one value per coalition. The result
    is exact for up to 11 players, and sampled for more.
    """
    if 2**player_count <= MAX_COALITIONS:
        return _compute_exact_values(value_function, player_count)
    return _sample_permutation_values(value_function, player_count)


def _compute_exact_values(
    value_function: Callable[[Coalitions], Float64Array], player_count: int
) -> tuple[float, Float64Array]:
    codes, bits = np.arange(2**player_count)[:, None], 1 << np.arange(player_count)
    coalitions = (codes & bits) > 0
    values = value_function(coalitions)
    weights = np.array(
        [1 / (player_count * comb(player_count - 1, size)) for size in range(player_count)] + [0]
    )
    gains = values[codes | bits] - values[:, None]
    return float(values[0]), weights[coalitions.sum(axis=1)] @ gains


def _sample_permutation_values(
    value_function: Callable[[Coalitions], Float64Array], player_count: int
) -> tuple[float, Float64Array]:
    """Average the marginal gains over seeded random permutations and their reverses."""
    pair_count = max(2, MAX_COALITIONS // (2 * (player_count + 1)))
    ranks = np.random.default_rng(0).permuted(
        np.tile(np.arange(player_count), (pair_count, 1)), axis=1
    )
    ranks = np.vstack([ranks, player_count - 1 - ranks])
    coalitions = ranks[:, None, :] < np.arange(player_count + 1)[:, None]
    values = value_function(coalitions.reshape(-1, player_count)).reshape(
        len(ranks), player_count + 1
    )
    gains = np.take_along_axis(np.diff(values, axis=1), ranks, axis=1)
    return float(values[0, 0]), gains.mean(axis=0)


def _get_reference_value(item: ModelInput) -> float:
    if item.reference is not None:
        return item.reference
    # Without a monitor a count of readings is 0, never missing.
    return 0.0 if get_source_signal(item.name) and item.name.endswith("_count") else np.nan
