"""Detection of a clinically relevant change between examinations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Final, Literal

from ingest.core.message import Message
from ingest.schema.catalogue import FIELDS
from ingest.schema.consistency import COMA_LEVEL
from models.scales.atypical_signs import COMA_GCS, NORMAL_GCS
from models.scales.score import ScaleScore
from models.triage.alert import join_labels
from models.triage.examinations import MIN_CHANGE_POINTS, ExaminationResult
from models.triage.findings import has_coma_in_gcs_parts
from models.triage.new_deficits import describe_side_change, list_new_deficits

MIN_CONSCIOUSNESS_DECLINE: Final = {"consciousness": 1, "gcs": 2}
"""The least decline that counts, in levels of NIHSS item 1a and in GCS points. Assumptions."""
_STUPOR_LEVEL: Final = 2
_SUMMARY_FIELDS: Final = ("hemiparesis", "aphasia", "madrid_direct", "race", "nihss")


@dataclass(frozen=True)
class ExaminationChange:
    """A change from `earlier` to `later`, in `scale_name`: a scale, `consciousness` or `side`."""

    direction: Literal["improved", "worsened"]
    earlier: ExaminationResult
    later: ExaminationResult
    scale_name: str
    points: int
    """The size of the change in the scale's total; at least 1."""
    side_change: Message | None = None
    """Says that the weakness is now on the other side."""
    new_deficits: tuple[str, ...] = ()
    """The fields that became abnormal although the total fell. `direction` is then `worsened`."""

    @property
    def text(self) -> Message:
        """The change and any change of side, as in `Improved: RACE from 9 to 1.`"""
        if self.side_change is None:
            return self._describe_measure()
        if self.scale_name == "side":
            return self.side_change
        return Message("{change} {side}", change=self._describe_measure(), side=self.side_change)

    def _describe_measure(self) -> Message:
        if self.scale_name == "consciousness":
            field = FIELDS["consciousness"]
            return Message(
                "Alertness worse: {after} (was: {before}).",
                before=field.get_level_label(_get_consciousness_level(self.earlier)),
                after=field.get_level_label(_get_consciousness_level(self.later)),
            )
        before, after = (item.scales[self.scale_name] for item in (self.earlier, self.later))
        if self.new_deficits:
            labels = [FIELDS[name].label for name in self.new_deficits]
            return Message(
                "New deficit despite a lower {scale}: {items}.",
                scale=after.label,
                items=join_labels(labels),
            )
        if before.min <= after.max and after.min <= before.max:
            # Overlapping ranges do not show the change.
            if self.direction == "improved":
                return Message(
                    "Improved: {scale} down {points} points in the items examined again.",
                    scale=after.label,
                    points=self.points,
                )
            return Message(
                "Worse: {scale} up {points} points in the items examined again.",
                scale=after.label,
                points=self.points,
            )
        values = {"scale": after.label, "before": before.total_text, "after": after.total_text}
        if self.direction == "improved":
            return Message("Improved: {scale} from {before} to {after}.", **values)
        return Message("Worse: {scale} from {before} to {after}.", **values)


def find_latest_change(
    examinations: Sequence[ExaminationResult], routing_scale: str
) -> ExaminationChange | None:
    """Return the most recent change between two of `examinations`, or None.

    The verdict of `routing_scale` must change, or a total by `MIN_CHANGE_POINTS`. Every earlier
    examination is compared, so that small steps add up; the largest change in the most recent
    direction is returned, at the examination that first showed it. A decline in consciousness that
    has not begun to reverse also counts, and outranks a simultaneous improvement. A change of side
    is `worsened`, and so is a lower total with a new deficit.
    """
    change = _find_latest_scale_change(examinations, routing_scale)
    for decline in _iter_consciousness_declines(examinations):
        if (
            change is None
            or change.later.number < decline.later.number
            or (
                change.later is decline.later
                and (change.direction == "improved" or change.new_deficits)
            )
        ):
            return decline
    return change


def _find_latest_scale_change(
    examinations: Sequence[ExaminationResult], routing_scale: str
) -> ExaminationChange | None:
    for index in reversed(range(1, len(examinations))):
        changes = [
            change
            for earlier in examinations[:index]
            if (change := _compare_examinations(earlier, examinations[index], routing_scale))
        ]
        if changes:
            direction = changes[-1].direction
            same_direction = (item for item in reversed(changes) if item.direction == direction)
            change = max(
                same_direction,
                key=lambda item: (bool(item.side_change), item.scale_name == "race", item.points),
            )
            change = _backdate_change(change, examinations, routing_scale)
            return _mark_new_deficits(change, examinations) if direction == "improved" else change
    return None


def _mark_new_deficits(
    change: ExaminationChange, examinations: Sequence[ExaminationResult]
) -> ExaminationChange:
    """Return the improvement `change`, as `worsened` if `change.later` shows a new deficit."""
    previous = examinations[: change.later.number - 1]
    last_known = {name: value for item in previous for name, value in item.answers.items()}
    for reference in (change.earlier.answers, last_known):
        if names := list_new_deficits(reference, change.later.answers):
            return replace(change, direction="worsened", new_deficits=names)
    return change


def _backdate_change(
    change: ExaminationChange, examinations: Sequence[ExaminationResult], routing_scale: str
) -> ExaminationChange:
    """Return `change` at the first examination to show its totals with no contradiction since."""
    for examination in reversed(examinations[change.earlier.number : change.later.number - 1]):
        previous = _compare_examinations(change.earlier, examination, routing_scale)
        if previous and previous.text == change.text:
            change = previous
        elif _has_different_answer(examination, change):
            break
    return change


def _has_different_answer(examination: ExaminationResult, change: ExaminationChange) -> bool:
    """Return whether `examination` contradicts `change.later`. A partial one may do neither."""
    return not examination.answers.keys().isdisjoint(_SUMMARY_FIELDS) or any(
        value != change.later.answers.get(name, value)
        for name, value in examination.answers.items()
    )


def _iter_consciousness_declines(
    examinations: Sequence[ExaminationResult],
) -> Iterator[ExaminationChange]:
    """Yield a decline for each measure whose latest value is worse than an earlier one."""
    measured = [(item, values) for item in examinations if (values := _get_impairments(item))]
    for name, current in measured[-1][1].items() if measured else ():
        *series, (later, _) = ((item, values[name]) for item, values in measured if name in values)
        for earlier, value in reversed(series):
            if value > current:
                break
            if value == current:
                later = earlier
            elif current - value >= MIN_CONSCIOUSNESS_DECLINE[name] and (
                name == "gcs" or _are_levels_comparable(earlier, later)
            ):
                yield ExaminationChange("worsened", earlier, later, name, current - value)
                break


def _are_levels_comparable(first: ExaminationResult, second: ExaminationResult) -> bool:
    """Return whether to compare the levels of consciousness of two examinations.

    A level derived from the GCS is used only if one of them lacks a total, and never against
    stupor, which overlaps with a GCS of 8 or less.
    """
    levels = [item.answers.get("consciousness") for item in (first, second)]
    if None not in levels:
        return True
    scores = (item.scales["gcs"] for item in (first, second))
    return _STUPOR_LEVEL not in levels and any(score.min != score.max for score in scores)


def _get_impairments(examination: ExaminationResult) -> dict[str, int]:
    """Return the recorded measures of consciousness by name. A higher value is worse."""
    impairments = {}
    if (level := _get_consciousness_level(examination)) is not None:
        impairments["consciousness"] = level
    if (gcs := examination.scales["gcs"]).min == gcs.max:
        impairments["gcs"] = -gcs.min
    return impairments


def _get_consciousness_level(examination: ExaminationResult) -> int | None:
    """Return NIHSS item 1a. If it is unanswered, GCS 15 is alert, and 8 or less is coma."""
    if isinstance(level := examination.answers.get("consciousness"), int):
        return level
    gcs = examination.scales["gcs"]
    if gcs.max <= COMA_GCS or has_coma_in_gcs_parts(examination.answers):
        return COMA_LEVEL
    return 0 if gcs.min == NORMAL_GCS else None


def _compare_examinations(
    earlier: ExaminationResult, later: ExaminationResult, routing_scale: str
) -> ExaminationChange | None:
    if not (earlier.answers and later.answers):
        return None
    change = _compare_totals(earlier, later, routing_scale)
    if not (side_change := describe_side_change(earlier.answers, later.answers)):
        return change
    if change and change.direction == "worsened":
        return replace(change, side_change=side_change)
    return ExaminationChange("worsened", earlier, later, "side", 1, side_change)


def _compare_totals(
    earlier: ExaminationResult, later: ExaminationResult, routing_scale: str
) -> ExaminationChange | None:
    before, after = earlier.scales[routing_scale], later.scales[routing_scale]
    has_new_verdict = {before.positive, after.positive} == {True, False}
    for name, min_points in MIN_CHANGE_POINTS.items():
        points = _compute_change(earlier.scales[name], later.scales[name])
        if abs(points) >= min_points and (not has_new_verdict or (points > 0) == after.positive):
            direction: Literal["improved", "worsened"] = "worsened" if points > 0 else "improved"
            return ExaminationChange(direction, earlier, later, name, abs(points))
    if not has_new_verdict:
        return None
    direction = "worsened" if after.positive else "improved"
    points = max(abs(_compute_change(before, after)), 1)
    return ExaminationChange(direction, earlier, later, routing_scale, points)


def _compute_change(before: ScaleScore, after: ScaleScore) -> int:
    """Return the signed change in the total, allowing for unanswered items.

    A deterioration counts on the items scored both times. An improvement counts only if the items
    scored once could not cancel it. An item that is equally open both times is unchanged.
    """
    gain, greatest_gain = after.min - before.max, after.max - before.min
    if before.items and after.items:
        pairs = [pair for pair in zip(before.items, after.items, strict=True) if pair[0] != pair[1]]
        gain = sum(
            max(new.min - old.max, 0) if old.is_open or new.is_open else new.min - old.min
            for old, new in pairs
        )
        greatest_gain = min(greatest_gain, sum(new.max - old.min for old, new in pairs))
    return greatest_gain if greatest_gain < 0 else max(gain, 0)
