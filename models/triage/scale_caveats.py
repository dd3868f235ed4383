"""Warnings for scale verdicts that depend on a disputed definition or an approximation."""

from collections.abc import Iterator, Mapping

from msgspec import structs

from ingest.core.message import Message
from ingest.features import WINDOW_MINUTES, Observation
from ingest.schema.catalogue import FIELDS, LIMB_FIELDS
from ingest.schema.columns import Columns, get_untestable_column_name
from ingest.schema.consistency import COMA_SCORES, find_coma_conflicts
from ingest.schema.field import UNTESTABLE, Form
from models.scales.examination import BoundedExamination
from models.scales.score import ScaleScore
from models.triage.protocol import TriageProtocol, configure_scales


def list_scale_caveats(
    observation: Observation,
    exam: BoundedExamination,
    scores: Mapping[str, ScaleScore],
    protocol: TriageProtocol,
) -> Iterator[Message]:
    """Yield the warnings that apply to one patient's scale results.

    `exam` is the lower bound of `observation`'s examination. `scores` holds the result of each of
    `protocol`'s scales, by name.
    """
    yield from _check_madrid_direct_versions(exam, scores["madrid_direct"], protocol)
    yield from _check_neglect_substitution(
        observation.columns, scores[protocol.scale.name], protocol
    )
    yield from _check_untestable_items(observation.columns, scores[protocol.scale.name], protocol)
    yield from _check_untestable_limbs(observation.form)
    yield from _check_coma_scores(observation.columns)
    if exam.is_weak("left") and exam.is_weak("right"):
        yield Message("Weak on both sides: RACE takes the higher of aphasia and agnosia.")
    if (
        "sbp" in observation.latest
        and not observation.untreated_pressures
        and (age_minutes := observation.get_reading_age_minutes("sbp")) > WINDOW_MINUTES
    ):
        yield Message("The last pressure is {minutes:.0f} min old.", minutes=age_minutes)
    for name in ("madrid_direct", "race", "nihss", "gcs"):
        total, score = observation.form.get(name), scores[name]
        if total is not None and (score.min, score.max) != (total, total):
            yield Message(
                "The {scale} total of {total} does not fit its items, which are used instead.",
                scale=score.label,
                total=total,
            )


def _check_coma_scores(columns: Columns) -> Iterator[Message]:
    """Yield the coma conflicts. Files are rejected for them, but the window takes any answer."""
    for conflict in find_coma_conflicts(columns):
        field = FIELDS[conflict.fields[-1]]
        yield Message(
            "In a coma, NIHSS scores {item} as {level}. Check it and Consciousness.",
            item=field.label,
            level=field.get_level_label(COMA_SCORES[field.name]),
        )


def _check_untestable_limbs(form: Form) -> Iterator[Message]:
    """Yield a warning if an untestable limb may really be a patient who cannot cooperate."""
    untestable_count = sum(form.get(limb) == UNTESTABLE for limb in LIMB_FIELDS)
    if untestable_count > 1 or (untestable_count and form.get("consciousness")):
        yield Message(
            "A limb is untestable only with an amputation or a fused joint, and adds no points. "
            "If the patient cannot cooperate, score the movement that you see."
        )


def _check_madrid_direct_versions(
    exam: BoundedExamination, score: ScaleScore, protocol: TriageProtocol
) -> Iterator[Message]:
    """Yield a warning if another published version of Madrid-DIRECT reverses the verdict."""
    if score.positive is None or score.cut_off is None or score.is_recorded:
        return
    points_to_reverse = max(score.min - score.cut_off + 1, score.cut_off - score.max)
    rule = protocol.scale
    bands = {"bands_start_above_180": not rule.bands_start_above_180}
    cortical = {"cortical_items_add_up": not rule.cortical_items_add_up}
    versions = (
        (bands, Message("whether a pressure at a band's edge deducts the point")),
        (cortical, Message("whether commands and recognition count once or twice")),
        (bands | cortical, Message("the pressure bands, and commands with recognition")),
    )
    for changes, difference in versions:
        if len(changes) < points_to_reverse:  # Each change moves the total by at most one point.
            continue
        alternative = ScaleScore.from_examination(
            configure_scales(structs.replace(rule, **changes))["madrid_direct"], exam
        )
        if alternative.positive is (not score.positive):
            yield Message(
                "Versions of Madrid-DIRECT disagree on {point}. The other reading gives: {other}.",
                point=difference,
                other=alternative.summary,
            )
            return


def _check_neglect_substitution(
    columns: Columns, score: ScaleScore, protocol: TriageProtocol
) -> Iterator[Message]:
    """Yield a warning if the verdict depends on neglect replacing the recognition questions."""
    scale = protocol.scales[protocol.scale.name]
    if score.positive is None or "unaware_of_arm" not in scale.items or "neglect" not in columns:
        return
    without_neglect = {name: values for name, values in columns.items() if name != "neglect"}
    if ScaleScore.from_examination(scale, BoundedExamination(without_neglect)).positive is None:
        yield Message(
            "{scale} rests on neglect standing in for recognition: ask the two questions.",
            scale=score.label,
        )


def _check_untestable_items(
    columns: Columns, score: ScaleScore, protocol: TriageProtocol
) -> Iterator[Message]:
    """Yield a warning if the verdict depends on an untestable item scoring zero."""
    scale = protocol.scales[protocol.scale.name]
    untestable_items = [
        item for item in scale.items if columns.get(get_untestable_column_name(item)) == 1
    ]
    if score.positive is None or not untestable_items:
        return
    dropped = {*untestable_items, *map(get_untestable_column_name, untestable_items)}
    without_untestable = {name: values for name, values in columns.items() if name not in dropped}
    if ScaleScore.from_examination(scale, BoundedExamination(without_untestable)).positive is None:
        yield Message(
            "{scale} rests on an untestable item counting as normal: ask the neurologist.",
            scale=score.label,
        )
