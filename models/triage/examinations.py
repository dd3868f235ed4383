"""The scales and the model estimate for each examination, and the choice of the one that routes."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, lru_cache, partial
from typing import Final

from ingest.core.message import Message
from ingest.core.times import to_wall_clock
from ingest.episode import ExaminationRecord
from ingest.features import Observation
from ingest.schema.catalogue import LIMB_FIELDS, POSTERIOR_SIGNS
from ingest.schema.columns import Columns, encode_form, make_single_row_columns
from ingest.schema.field import FieldValue, Form
from models.bundle import Bundle
from models.estimate import Estimate, estimate_validated
from models.inference.uncertainty_rules import MIN_NIHSS_CHANGE
from models.scales.cached_scores import LazyScaleScores
from models.scales.definitions import SCALES, StrokeScale
from models.scales.score import ScaleScore
from models.triage.protocol import TriageProtocol

MIN_CHANGE_POINTS: Final = {"race": 2, "nihss": MIN_NIHSS_CHANGE}
"""The least change that counts, by scale. The thresholds are assumptions."""

_ITEMS_BY_COARSE_FINDING: Final = {"hemiparesis": LIMB_FIELDS, "aphasia": ("commands", "language")}
_CACHE_SIZE: Final = 32
_INVALID_EXAMINATION: Final = Message("This examination was made before glucose was given.")

type _Row = tuple[tuple[str, float | None], ...]
"""One patient's columns as a cache key. None replaces NaN, which is not equal to itself."""


class ModelCallError(Exception):
    """The model raised while estimating. The message is the original exception's type name."""


@dataclass(frozen=True, eq=False)
class ExaminationResult:
    """One examination's scales and estimate. `observation` is the history with its `answers`."""

    number: int
    assessed_at: datetime
    answers: Form
    observation: Observation
    scales: Mapping[str, ScaleScore]
    valid: bool
    """False if the examination was made before a low glucose was corrected."""
    compute_estimate: Callable[[], Estimate] = field(repr=False)

    @cached_property
    def estimate(self) -> Estimate:
        """The model's estimate, computed on first use. Raises `ModelCallError` if that fails."""
        return self.compute_estimate()


def evaluate_examinations(
    observation: Observation,
    bundle: Bundle | None,
    protocol: TriageProtocol,
    case_mix: Mapping[str, float] | None,
) -> tuple[ExaminationResult, ...]:
    """Return the result of each examination in `observation`, in order.

    Scores and estimates are cached by their inputs, so an unchanged examination is not recomputed.
    """
    results = []
    case_mix_key = tuple(case_mix.items()) if case_mix else None
    for record in observation.examinations:
        examination = observation.for_examination(record.number)
        results.append(
            ExaminationResult(
                number=record.number,
                assessed_at=record.assessed_at,
                answers=record.answers,
                observation=examination,
                scales=LazyScaleScores(protocol.scales, examination.columns),
                valid=record.is_valid,
                compute_estimate=partial(
                    _estimate_examination, record, bundle, examination.columns, case_mix_key
                ),
            )
        )
    return tuple(results)


def _get_row_values(columns: Columns) -> dict[str, float | None]:
    values = ((name, column.item()) for name, column in columns.items())
    return {name: None if math.isnan(value) else value for name, value in values}


def _estimate_examination(
    record: ExaminationRecord,
    bundle: Bundle | None,
    columns: Columns,
    case_mix: tuple[tuple[str, float], ...] | None,
) -> Estimate:
    if bundle is None:
        return Estimate()
    if not record.is_valid and not (record.glucose and record.glucose.is_low):
        # The low value was never recorded, so the bundle's own hypoglycemia rule cannot apply.
        reasons = (_INVALID_EXAMINATION,)
        return Estimate(warnings=reasons, withheld_reasons=reasons)
    values = _get_row_values(columns)
    if all(item.name != "nihss_change" for item in bundle.manifest.inputs):
        # It changes with each later examination, which would invalidate the cached estimate.
        values.pop("nihss_change", None)
    return _estimate_row(bundle, tuple(values.items()), case_mix)


@lru_cache(maxsize=_CACHE_SIZE)
def _estimate_row(
    bundle: Bundle, row: _Row, case_mix: tuple[tuple[str, float], ...] | None
) -> Estimate:
    columns = make_single_row_columns(dict(row))
    try:
        return estimate_validated(bundle, columns, dict(case_mix) if case_mix else None)
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        raise ModelCallError(type(error).__name__) from error


def select_routing_examination(
    examinations: Sequence[ExaminationResult], protocol: TriageProtocol
) -> ExaminationResult:
    """Return the examination that routes: by `scale.examination`, the worst or latest valid one.

    An examination without a verdict replaces one that has a verdict only if it follows the last
    verdict and shows a change that could reverse it, in answers that were not given again since.
    So does a deterioration during hypoglycemia. With none valid, it is the latest.
    """
    started = [item for item in examinations if item.answers] or [examinations[-1]]
    valid = [item for item in started if item.valid]
    if not valid:
        return started[-1]
    name, is_worst = protocol.scale.name, protocol.scale.examination == "worst"
    decided = [item for item in valid if item.scales[name].positive is not None]
    if not decided:
        return valid[-1]
    chosen = max(decided, key=lambda item: _rank_severity(item, name)) if is_worst else decided[-1]
    is_positive = chosen.scales[name].positive
    if is_worst and is_positive:
        return chosen
    repeated: set[str] = set()
    for item in reversed(started[started.index(decided[-1]) + 1 :]):
        answers = {key: value for key, value in item.answers.items() if key not in repeated}
        current = replace(item, answers=answers)
        if is_positive:
            is_reopened = item.valid and has_worse_item(chosen, current, protocol)
        else:
            is_reopened = has_worse_item(current, chosen, protocol)
        if answers and is_reopened:
            return item if item.valid else started[-1]
        if item.valid:
            repeated.update(item.answers)
    return chosen


def select_routing_observation(observation: Observation, protocol: TriageProtocol) -> Observation:
    """Return the history and the examination of `observation` that routes under `protocol`."""
    examinations = evaluate_examinations(observation, None, protocol, None)
    return select_routing_examination(examinations, protocol).observation


def compute_deductions(examination: ExaminationResult) -> dict[str, int]:
    """Return by field the Madrid-DIRECT points that `sbp` and `age` deduct at `examination`'s time.

    A recorded total includes them. The pressure is the last one up to that time, or else the first.
    """
    observation = examination.observation
    values: dict[str, FieldValue] = {"age": observation.form.get("age", 0), "sbp": 0.0}
    if readings := observation.readings.get("sbp"):
        time = max(to_wall_clock(examination.assessed_at), readings.times[0])
        values["sbp"] = float(readings.slice_until(time).values[-1])
    # With no finding answered, the lowest total is the deduction.
    baseline: dict[str, FieldValue] = {"age": 0, "sbp": 0}
    return {
        name: -int(
            SCALES["madrid_direct"].score_columns(encode_form(baseline | {name: value})).low[0]
        )
        for name, value in values.items()
    }


def has_worse_item(
    examination: ExaminationResult, reference: ExaminationResult, protocol: TriageProtocol
) -> bool:
    """Return whether an item of `protocol`'s scale is worse in `examination` than in `reference`.

    An abnormal item counts as worse if `reference` has only a recorded total. Where the items were
    not recorded, a coarse finding or another scale's total can show the difference.
    """
    name = protocol.scale.name
    default = 0 if reference.scales[name].is_recorded else None
    pairs = (
        (examination.answers.get(item), reference.answers.get(item, default))
        for item in protocol.scales[name].finding_items
    )
    return (
        any(isinstance(a, int) and isinstance(b, int) and a > b for a, b in pairs)
        or _has_new_coarse_finding(examination.answers, reference.answers, protocol.scales[name])
        or _has_higher_recorded_total(examination, reference, name)
    )


def _has_new_coarse_finding(answers: Form, reference: Form, scale: StrokeScale) -> bool:
    """Return whether a finding that `scale` reads is in `answers`, and absent in `reference`."""
    for finding, all_items in _ITEMS_BY_COARSE_FINDING.items():
        items = [item for item in all_items if item in scale.items]
        is_present = answers.get(finding) or any(
            isinstance(level := answers.get(item), int) and level > 0 for item in items
        )
        is_absent = reference.get(finding) is False or (
            finding not in reference and all(reference.get(item) == 0 for item in items)
        )
        if items and is_present and is_absent:
            return True
    return False


def _has_higher_recorded_total(
    examination: ExaminationResult, reference: ExaminationResult, scale_name: str
) -> bool:
    """Return whether a recorded total puts `examination` `MIN_CHANGE_POINTS` above `reference`.

    A recorded Madrid-DIRECT total counts if it makes `examination` positive and `reference` not.
    """
    if (
        ("madrid_direct" in examination.answers or "madrid_direct" in reference.answers)
        and examination.scales["madrid_direct"].positive
        and False in (reference.scales[name].positive for name in ("madrid_direct", scale_name))
        and not reference.scales["madrid_direct"].positive
    ):
        return True
    # Without a verdict, `reference` may have a low total only because it is unfinished.
    has_verdict = reference.scales[scale_name].positive is not None
    return any(
        (name in reference.answers or (name in examination.answers and has_verdict))
        and examination.scales[name].min - reference.scales[name].min >= min_points
        for name, min_points in MIN_CHANGE_POINTS.items()
    )


def _rank_severity(examination: ExaminationResult, scale_name: str) -> tuple[int, ...]:
    """Return a sort key: certain points, posterior signs, completeness, and then recency."""
    score, race, nihss = (examination.scales[name] for name in (scale_name, "race", "nihss"))
    sign_count = sum(bool(examination.answers.get(name)) for name in POSTERIOR_SIGNS)
    points = (bool(score.positive), score.min, race.min, nihss.min)
    return *points, sign_count, -race.max, examination.number
