"""Drafts a lesson from a recorded case, with a stage for each later examination."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np
from msgspec.structs import replace

from app.pages.teaching.lesson import (
    CUFF_INTERVAL_MINUTES,
    MAX_MINUTES_AGO,
    MAX_STAGE_MINUTES,
    MAX_STAGES,
    Lesson,
    LessonReading,
    LessonStage,
    StageTrigger,
    generate_lesson_id,
)
from app.pages.teaching.lesson_edits import READING_SIGNALS, apply_values
from app.session.case_timeline import CaseTimeline, ReplayMoment
from ingest.cases.deidentify import deidentify
from ingest.core.times import compute_minutes_between, to_utc, to_wall_clock
from ingest.episode import select_history_answers
from ingest.features import Observation
from ingest.recording import to_timedelta
from ingest.schema.catalogue import FIELDS, GLUCOSE_FIELDS
from ingest.schema.field import Form
from models.triage.route_comparison import DRIVE_LABELS

_MAX_COPIED_CYCLES = 6
_TREATMENT_TRIGGERS: tuple[StageTrigger, ...] = (
    "glucose_given_at",
    "antihypertensive_at",
    "anticonvulsant_at",
)


def create_lesson_from_replay(moment: ReplayMoment) -> Lesson:
    """Return a draft lesson of the case up to `moment`, built only from a de-identified copy."""
    case = deidentify(moment.timeline.case)
    state = CaseTimeline(case).compute_state(moment.position)
    observation = state.observe()
    draft = Lesson(
        id=generate_lesson_id(),
        fictional=case.fictional,
        diagnosis=case.get_state().diagnosis,
        hides_findings=True,
        drive_minutes={
            name: minutes for name, minutes in state.drive_minutes.items() if name in DRIVE_LABELS
        },
    )
    first = observation.examinations[0]
    is_serial = bool(observation.treatments) or len(observation.examinations) > 1
    start = first.assessed_at if is_serial and first.answers else observation.assessed_at
    form = select_history_answers(observation.form) | dict(first.answers)
    form.pop("posterior_check_skipped", None)
    for name, value in form.items():
        if isinstance(value, datetime):
            minutes_ago = compute_minutes_between(value, start)
            form[name] = draft.assessed_at - timedelta(minutes=minutes_ago)
    for reading in observation.glucose_readings[:1]:
        form = {name: value for name, value in form.items() if name not in GLUCOSE_FIELDS}
        form[reading.field_name] = reading.value
    # The first stage ends at the first treatment or the second examination.
    end_times = [dose.time for dose in observation.treatments]
    end_times += [record.assessed_at for record in observation.examinations[1:]]
    end = min((*end_times, observation.assessed_at), key=to_utc)
    return replace(
        apply_values(draft, form, draft.assessed_at),
        readings=_sample_readings(observation, end),
        stages=tuple(_iter_stages(observation, start))[:MAX_STAGES],
    )


def _iter_stages(observation: Observation, start: datetime) -> Iterator[LessonStage]:
    """Yield a stage for each later examination, then for each other effect of a treatment."""
    first, *later = observation.examinations
    previous, glucose = dict(first.answers), next(iter(observation.glucose_readings), None)
    triggers = set()
    for record in (record for record in later if record.answers):
        changes = {key: val for key, val in record.answers.items() if previous.get(key) != val}
        previous |= record.answers
        if record.glucose and record.glucose != glucose:
            glucose = record.glucose
            changes[glucose.field_name] = glucose.value
        trigger, since = _find_trigger(observation.form, start, record.assessed_at)
        triggers.add(trigger)
        yield _build_stage(observation, trigger, since, record.assessed_at, changes)
    for trigger in _TREATMENT_TRIGGERS:
        given_at = observation.form.get(trigger)
        if isinstance(given_at, datetime) and trigger not in triggers:
            readings = observation.glucose_readings[-1:] if trigger == "glucose_given_at" else ()
            changes = {reading.field_name: reading.value for reading in readings}
            yield _build_stage(observation, trigger, given_at, observation.assessed_at, changes)


def _find_trigger(form: Form, start: datetime, time: datetime) -> tuple[StageTrigger, datetime]:
    """Return the latest treatment or departure before `time`, or else `start`."""
    events: list[tuple[StageTrigger, object]] = [("departure", form.get("departed_at"))]
    events += [(name, form.get(name)) for name in _TREATMENT_TRIGGERS]
    earlier = [
        (trigger, event_time)
        for trigger, event_time in events
        if isinstance(event_time, datetime) and to_utc(event_time) <= to_utc(time)
    ]
    return max(earlier, key=lambda item: to_utc(item[1])) if earlier else ("start", start)


def _build_stage(
    observation: Observation, trigger: StageTrigger, since: datetime, time: datetime, changes: Form
) -> LessonStage:
    minutes = min(max(round(compute_minutes_between(since, time)), 1), MAX_STAGE_MINUTES)
    vitals = {
        signal: value
        for reading in _sample_readings(observation, time)
        for signal, value in reading.values.items()
    }
    return apply_values(LessonStage(trigger, minutes, vitals=vitals), changes, time)


def _sample_readings(observation: Observation, end: datetime) -> tuple[LessonReading, ...]:
    """Return each signal's last value per cuff cycle before `end`, and its latest of any age."""
    assessed_at = to_wall_clock(end)
    values_by_age: dict[int, dict[str, float]] = {}
    for signal in (name for name in READING_SIGNALS if name in observation.readings):
        series = observation.readings[signal]
        is_earlier = series.times <= assessed_at
        if not is_earlier.any():
            continue
        age_minutes = (assessed_at - series.times[is_earlier]) / to_timedelta(60)
        cycles = (np.minimum(age_minutes, MAX_MINUTES_AGO) // CUFF_INTERVAL_MINUTES).astype(int)
        for cycle in {*cycles[cycles < _MAX_COPIED_CYCLES].tolist(), int(cycles[-1])}:
            value = float(series.values[is_earlier][cycles == cycle][-1])
            low, high = FIELDS[signal].bounds
            if low <= value <= high:
                values_by_age.setdefault(cycle * CUFF_INTERVAL_MINUTES, {})[signal] = value
    return tuple(
        LessonReading(minutes_ago, values_by_age[minutes_ago])
        for minutes_ago in sorted(values_by_age, reverse=True)
    )
