"""Pure functions that edit a lesson. They never copy free text or dates from a form."""

from collections.abc import Mapping
from datetime import datetime
from typing import get_args

from msgspec.structs import replace

from app.pages.teaching.lesson import (
    CUFF_INTERVAL_MINUTES,
    MAX_MINUTES_AGO,
    MAX_READINGS,
    Lesson,
    LessonReading,
    LessonStage,
    TimeField,
)
from ingest.cases.events import Answered, ReadingsTyped
from ingest.core.times import compute_minutes_between
from ingest.schema.catalogue import FIELDS
from ingest.schema.field import FieldValue

READING_SIGNALS = tuple(
    name for name, field in FIELDS.items() if field.group == "vitals" and "glucose" not in name
)


def apply_entry(lesson: Lesson, entry: Answered | ReadingsTyped, stage_number: int = 0) -> Lesson:
    """Return `lesson` with the values of `entry` in stage `stage_number`; 0 is the start.

    At the start, vital signs update the latest reading. In a stage, None removes the change.
    """
    if not stage_number:
        if isinstance(entry, ReadingsTyped):
            return _update_latest_reading(lesson, entry.values)
        return apply_values(lesson, entry.values, lesson.assessed_at)
    stage = lesson.stages[stage_number - 1]
    if isinstance(entry, ReadingsTyped):
        stage = replace(stage, vitals=stage.vitals | entry.values)
    else:
        stage = apply_values(stage, entry.values, lesson.assessed_at)
    return replace_stage(lesson, stage_number, stage)


def replace_stage(lesson: Lesson, stage_number: int, stage: LessonStage | None) -> Lesson:
    """Return `lesson` with `stage` as stage `stage_number` (from 1). None deletes that stage."""
    stages = list(lesson.stages)
    stages[stage_number - 1 : stage_number] = [stage] if stage else []
    return replace(lesson, stages=tuple(stages))


def apply_values[Part: (Lesson, LessonStage)](
    part: Part, values: Mapping[str, FieldValue | None], start: datetime
) -> Part:
    """Return `part` with the form `values`. Times are stored as minutes before `start`."""
    findings, times = dict(part.findings), dict(part.minutes_ago)
    for name, value in values.items():
        findings.pop(name, None)
        if value is not None and not isinstance(value, datetime) and is_finding(name):
            findings[name] = value
    for time_field in (name for name in get_args(TimeField) if name in values):
        times.pop(time_field, None)
        time = values[time_field]
        if isinstance(time, datetime):
            minutes_ago = round(compute_minutes_between(time, start))
            if minutes_ago >= 0:
                times[time_field] = min(minutes_ago, MAX_MINUTES_AGO)
    return replace(part, findings=findings, minutes_ago=times)


def is_finding(name: str) -> bool:
    """Return whether the field `name` may be stored in `Lesson.findings`."""
    field = FIELDS[name]
    return (
        field.kind not in ("text", "time")
        and field.group != "label"
        and name not in READING_SIGNALS
    )


def append_reading(lesson: Lesson) -> Lesson:
    """Return `lesson` with a new empty reading, and the others one cuff interval earlier."""
    earlier = (
        replace(
            reading, minutes_ago=min(reading.minutes_ago + CUFF_INTERVAL_MINUTES, MAX_MINUTES_AGO)
        )
        for reading in lesson.readings
    )
    return replace(
        lesson, readings=(*earlier, LessonReading(minutes_ago=0, values={}))[-MAX_READINGS:]
    )


def toggle_artefact(lesson: Lesson, index: int) -> Lesson:
    """Return `lesson` with the `artefact` flag of the reading at `index` inverted."""
    readings = list(lesson.readings)
    readings[index] = replace(readings[index], artefact=not readings[index].artefact)
    return replace(lesson, readings=tuple(readings))


def _update_latest_reading(lesson: Lesson, values: dict[str, float]) -> Lesson:
    *earlier, newest = lesson.readings or (LessonReading(minutes_ago=0, values={}),)
    return replace(lesson, readings=(*earlier, replace(newest, values=newest.values | values)))
