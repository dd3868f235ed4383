"""Ranking of unanswered fields by the expected change in a predicted probability.

The model is evaluated on each typical answer to each unanswered field. The answers' weights are
exponentially tilted until the expected probability after the answer equals the current probability,
as it must for a calibrated model.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ingest.schema.catalogue import SIDES
from ingest.schema.columns import Column, get_column, get_untestable_column_name
from models.bundle import Bundle, CaseMix
from models.explain import TargetClasses, get_class_indices
from models.inference.input_labels import get_input_label, get_source_signal
from models.inference.prediction import NO_VARIANT
from models.inference.probability import Float64Array
from models.manifest import ModelInput

MIN_EXPECTED_CHANGE = 0.002
_LIMBS = ("arm", "leg")
_OPPOSITE_LIMB_FIELDS = {
    f"{limb}_{a}": f"{limb}_{b}" for limb in _LIMBS for a, b in (SIDES, SIDES[::-1])
}
_TOTAL_FIELDS = ("nihss", "gcs", "hemiparesis", "aphasia", "madrid_direct", "race")
# A rare answer is absent from `ModelInput.typical` but can be decisive, so weights have a floor.
_MIN_ANSWER_WEIGHT = 0.02
# Candidate tilts: the log-odds added to an answer's weight across the range of its effect.
_TILTS = np.linspace(-4, 4, 81)[:, None]


@dataclass(frozen=True)
class RankedQuestion:
    """An unanswered field and the expected effect of answering it."""

    name: str
    """The field's name."""
    label: str
    expected_change: float
    """The expected absolute change in the target's probability."""


def ask_next(
    bundle: Bundle,
    columns: Mapping[str, Column],
    target: TargetClasses = "lvo",
    case_mix: CaseMix = None,
) -> list[RankedQuestion]:
    """Return one patient's unanswered fields, in descending order of expected change.

    `columns` holds arrays of length one. `target` names the class, or the classes to sum, and
    `case_mix` holds a region's proportion of each class. Changes under `MIN_EXPECTED_CHANGE` are
    omitted, and the list is empty where `estimate` withholds the probabilities. Raises `InputError`
    for an unknown key or an invalid value in `columns`.
    """
    columns = bundle.validate(columns)
    if bundle.predict_validated(columns).withheld.any():
        return []
    class_indices = get_class_indices(bundle, target)
    variant_index = int(bundle.select_variants(columns)[0])
    variant_index = 0 if variant_index == NO_VARIANT else variant_index
    inputs = bundle.manifest.get_variant_inputs(bundle.manifest.variants[variant_index])
    answers = {
        item.name: _list_candidate_answers(item)
        for item in _find_unanswered_inputs(inputs, columns)
    }
    if not class_indices or not answers:
        return []
    rows = _build_counterfactual_rows(
        inputs, columns, {name: values for name, (values, _) in answers.items()}
    )
    current, *counterfactuals = np.split(
        bundle.compute_raw_scores(rows, variant_index, case_mix)[:, class_indices].sum(axis=1),
        np.cumsum([1, *(len(values) for values, _ in answers.values())])[:-1],
    )
    changes = {
        name: _compute_expected_change(probabilities, weights, current[0])
        for (name, (_, weights)), probabilities in zip(
            answers.items(), counterfactuals, strict=True
        )
    }
    questions = [
        RankedQuestion(item.name, get_input_label(item), change)
        for item in inputs
        if (change := _get_bilateral_change(changes, item.name)) >= MIN_EXPECTED_CHANGE
    ]
    return sorted(
        questions,
        key=lambda question: (
            -question.expected_change,
            -_get_side_weakness(question.name, columns),
        ),
    )


def _get_bilateral_change(changes: Mapping[str, float], name: str) -> float:
    """Return the larger change of a limb's two sides, which are one question to the model."""
    change = changes.get(name, 0.0)
    return max(change, changes.get(_OPPOSITE_LIMB_FIELDS.get(name, name), 0.0)) if change else 0.0


def _get_side_weakness(name: str, columns: Mapping[str, Column]) -> float:
    """Return a tie-breaker that prefers a weak side, then a side not yet found normal."""
    side = name.rpartition("_")[2]
    limbs = [get_column(columns, f"{limb}_{side}")[0] for limb in _LIMBS]
    return float(np.nan_to_num(np.fmax(*limbs), nan=0.5))


def _find_unanswered_inputs(
    inputs: tuple[ModelInput, ...], columns: Mapping[str, Column]
) -> list[ModelInput]:
    """Return the missing inputs, except totals, monitor summaries and untestable items."""
    return [
        item
        for item in inputs
        if item.typical
        and item.name not in _TOTAL_FIELDS
        and item.name not in ("irregular_rhythm", "nihss_change")
        and get_source_signal(item.name) in (None, item.name)
        and np.isnan(get_column(columns, item.name)[0])
        and np.isnan(get_column(columns, f"{item.name}_mean")[0])
        and get_column(columns, get_untestable_column_name(item.name))[0] != 1
    ]


def _list_candidate_answers(item: ModelInput) -> tuple[Float64Array, Float64Array]:
    """Return the values to try for `item`, and their prior weights."""
    bounds = [
        bound for bound in (item.low, item.high) if bound is not None and item.kind != "number"
    ]
    values = np.array(sorted({*item.typical, *bounds}))
    weights = np.maximum((values[:, None] == item.typical).mean(axis=1), _MIN_ANSWER_WEIGHT)
    return values, weights / weights.sum()


def _build_counterfactual_rows(
    inputs: tuple[ModelInput, ...],
    columns: Mapping[str, Column],
    answers: Mapping[str, Float64Array],
) -> dict[str, Column]:
    """Return the patient's own row, followed by one row for each candidate answer."""
    row_count = 1 + sum(map(len, answers.values()))
    rows = {item.name: np.full(row_count, get_column(columns, item.name)[0]) for item in inputs}
    start = 1
    for name, values in answers.items():
        rows[name][start : start + len(values)] = values
        start += len(values)
    return rows


def _compute_expected_change(
    probabilities: Float64Array, prior_weights: Float64Array, current: float
) -> float:
    """Return the mean absolute deviation of `probabilities`, with the mean tilted to `current`."""
    spread = float(np.ptp(probabilities))
    if not spread > 0:
        return 0.0
    weights = prior_weights * np.exp(_TILTS * (probabilities - probabilities.min()) / spread)
    weights /= weights.sum(axis=1, keepdims=True)
    tilted_weights = weights[np.argmin(np.abs(weights @ probabilities - current))]
    return float(tilted_weights @ np.abs(probabilities - tilted_weights @ probabilities))
