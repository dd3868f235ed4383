"""One patient's prognosis from any bundle, and the input fields that it needs.

Nothing here is read by triage or written to a case.
"""

from dataclasses import dataclass

import numpy as np

from ingest.core.message import Message
from ingest.features import Observation
from ingest.schema.catalogue import FIELDS
from ingest.schema.columns import Columns, encode_value, get_column, get_untestable_column_name
from ingest.schema.field import UNTESTABLE, Field, FieldValue, Form
from ingest.schema.signals import SIGNALS
from models.bundle import Bundle
from models.estimate import Estimate, estimate
from models.inference.input_labels import get_input_label, get_source_signal
from models.inference.table_encoding import encode_levels
from models.manifest import Manifest, ModelInput, Variant
from models.prognosis.outcome_scale import get_outcome_scale
from models.scales.definitions import SCALES

_TOTAL_FIELDS = ("nihss", "gcs")
_MAX_INPUT_VALUE = 9_999_999
_SAMPLE_COUNT = 200
# An untestable column is set by its field's "Cannot test" answer, and has no question of its own.
_FIELD_BY_UNTESTABLE_COLUMN = {get_untestable_column_name(name): name for name in FIELDS}


@dataclass(frozen=True)
class PrognosisResult:
    """`probability` is that of the primary outcome, or None if too few inputs are known."""

    estimate: Estimate
    probability: float | None = None
    unanswered_inputs: tuple[ModelInput, ...] = ()
    unanswered_range: tuple[float, float] | None = None
    """The 5th and 95th percentiles of `probability` over typical values of unanswered inputs."""
    model_interval: tuple[float, float] | None = None

    @property
    def interval(self) -> tuple[float, float] | None:
        """The smallest interval that covers `unanswered_range` and `model_interval`.

        The model's interval alone is as narrow for an empty form as for a complete one.
        """
        bounds = [*(self.unanswered_range or ()), *(self.model_interval or ())]
        if self.probability is None or not bounds:
            return None
        return min(self.probability, *bounds), max(self.probability, *bounds)

    @property
    def uncertain(self) -> bool:
        """Whether the model is uncertain, or `unanswered_range` includes 0.5."""
        spans_half = (
            self.unanswered_range is not None
            and self.unanswered_range[0] < 0.5 < self.unanswered_range[1]
        )
        return self.estimate.uncertain or spans_half


def get_primary_outcome(manifest: Manifest) -> tuple[str, tuple[str, ...]]:
    """Return the label of the outcome to show and explain, and the classes that it sums."""
    if manifest.task == "ordinal":
        label, class_indices = get_outcome_scale(manifest).good_outcome
        return label, tuple(manifest.classes[index] for index in class_indices)
    return manifest.outcome or manifest.classes[-1], manifest.classes[-1:]


def get_input_field(item: ModelInput) -> Field:
    """Return the form field for `item`.

    A numeric input outside the catalogue accepts any number; the estimate warns if it is outside
    the fitted range.
    """
    if _is_catalogued(item):
        return FIELDS[item.name]
    label = item.label or item.name
    if item.kind == "category":
        return Field(
            item.name, "category", "findings", label, levels={level: level for level in item.levels}
        )
    if item.kind in ("flag", "text"):
        return Field(item.name, item.kind, "findings", label)
    if signal := SIGNALS.get(item.name):
        low, high = signal.bounds
    else:
        low = -_MAX_INPUT_VALUE if (item.low or 0) < 0 else 0
        high = _MAX_INPUT_VALUE
    label, is_integer = get_input_label(item), item.kind == "level"
    return Field(
        item.name,
        "number",
        "findings",
        label,
        hint=_format_range_hint(item),
        unit=item.unit,
        low=low,
        high=high,
        is_integer=is_integer,
    )


def extract_answers(observation: Observation, manifest: Manifest) -> dict[str, FieldValue]:
    """Return the values that `observation` has for `manifest`'s inputs, by name.

    A vital sign is its latest reading, and a total is the sum of its items.
    """
    answers: dict[str, FieldValue] = {}
    for item in manifest.inputs:
        number = _get_numeric_value(observation.columns, item.name)
        if (item.kind == "number" or get_source_signal(item.name)) and not np.isnan(number):
            answers[item.name] = round(number, 2)
        elif item.name in observation.form and (_is_catalogued(item) or item.kind == "text"):
            answers[item.name] = observation.form[item.name]
    return answers


def encode_answers(manifest: Manifest, answers: Form) -> Columns:
    """Return `answers` as a column of length one for each of `manifest`'s inputs."""
    return {item.name: np.array([_encode_answer(item, answers)]) for item in manifest.inputs}


def compute_prognosis(bundle: Bundle, answers: Form) -> PrognosisResult:
    """Return the prognosis from the last variant (time point) whose needs `answers` meet."""
    manifest, columns = bundle.manifest, encode_answers(bundle.manifest, answers)
    estimated = estimate(bundle, columns)
    if estimated.probabilities is None or estimated.variant is None:
        return PrognosisResult(estimated)
    classes = get_primary_outcome(manifest)[1]
    interval = (
        estimated.intervals[classes[0]] if estimated.intervals and len(classes) == 1 else None
    )
    unanswered = tuple(
        item
        for item in _list_question_inputs(manifest, estimated.variant)
        if item.name not in answers
    )
    return PrognosisResult(
        estimated,
        sum(estimated.probabilities[name] for name in classes),
        unanswered,
        _sample_unanswered_range(bundle, estimated.variant, columns, unanswered),
        interval,
    )


def group_inputs_by_variant(manifest: Manifest) -> list[tuple[Variant, list[ModelInput]]]:
    """Return each variant with the inputs that it is the first to read, omitting empty groups."""
    seen: set[str] = set()
    groups = []
    for variant in manifest.variants:
        inputs = _list_question_inputs(manifest, variant)
        if new_inputs := [item for item in inputs if item.name not in seen]:
            groups.append((variant, new_inputs))
        seen |= {item.name for item in manifest.get_variant_inputs(variant)}
    return groups


def _format_range_hint(item: ModelInput) -> str:
    """Return the fitted range as a hint, because a table's column has no declared unit."""
    if item.low is None or item.high is None:
        return ""
    return Message("Fitted on {low:g} to {high:g}", low=item.low, high=item.high)


def _list_question_inputs(manifest: Manifest, variant: Variant) -> list[ModelInput]:
    return [
        item
        for item in manifest.get_variant_inputs(variant)
        if item.name not in _FIELD_BY_UNTESTABLE_COLUMN
    ]


def _is_catalogued(item: ModelInput) -> bool:
    """Return whether `item` is a catalogue field, not a custom input that shares its name."""
    field = FIELDS.get(item.name)
    if field is None or item.kind == "text":
        return False
    return item.kind != "category" or item.levels == tuple(map(str, field.levels))


def _get_numeric_value(columns: Columns, name: str) -> float:
    if name in _TOTAL_FIELDS:
        total = SCALES[name].score_columns(columns)
        return float(total.low[0]) if total.low[0] == total.high[0] else np.nan
    return float(get_column(columns, name)[0])


def _encode_answer(item: ModelInput, answers: Form) -> float:
    if item.name in _FIELD_BY_UNTESTABLE_COLUMN:
        return 1.0 if answers.get(_FIELD_BY_UNTESTABLE_COLUMN[item.name]) == UNTESTABLE else np.nan
    if item.name not in answers:
        return np.nan
    if item.kind in ("category", "text"):
        return float(encode_levels(item, [str(answers[item.name])])[0])
    return encode_value(get_input_field(item), answers[item.name])


def _sample_unanswered_range(
    bundle: Bundle, variant: Variant, columns: Columns, unanswered: tuple[ModelInput, ...]
) -> tuple[float, float] | None:
    """Sample the unanswered inputs independently from their typical values, with a fixed seed."""
    manifest, rng = bundle.manifest, np.random.default_rng(0)
    samples = {
        item.name: rng.choice(item.typical, _SAMPLE_COUNT) for item in unanswered if item.typical
    }
    if not samples:
        return None
    rows = {name: np.repeat(values, _SAMPLE_COUNT) for name, values in columns.items()} | samples
    probabilities = bundle.compute_raw_scores(rows, manifest.variants.index(variant))
    outcome_probabilities = probabilities[
        :, np.isin(manifest.classes, get_primary_outcome(manifest)[1])
    ].sum(axis=1)
    low, high = np.quantile(outcome_probabilities, [0.05, 0.95]).tolist()
    return low, high
