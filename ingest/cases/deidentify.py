"""De-identification: copies a case with the same features but no identity, location or date.

Events are rebuilt from an allowlist of fields, so a new field is omitted until it is added here.
"""

import hashlib
import re
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, assert_never

import msgspec
import numpy as np

from ingest.cases import events
from ingest.cases.case import Case
from ingest.cases.clock_answers import round_clock_answers
from ingest.cases.episode_time_rounding import round_episode_times
from ingest.cases.redaction import is_typed_reading_exclusion, redact_removed_recordings
from ingest.cases.result import ShownDestination, ShownExamination, ShownResult, ShownScale
from ingest.cases.stored_text import (
    TEMPLATE_KEY,
    VALUES_KEY,
    StoredMessage,
    StoredText,
    restore_text,
)
from ingest.core.times import from_wall_clock, to_naive_local_time, to_utc
from ingest.recording import Recording
from ingest.schema.catalogue import FIELDS
from ingest.schema.signals import LEADS

DEIDENTIFIED_START = datetime(2000, 1, 15, 12)
"""The start time of every copy. It is weeks away from any daylight saving transition."""
TOP_CODED_AGE = 90
"""Replaces every age of 90 or over."""
CLOCK_TIME_RESOLUTION = timedelta(minutes=15)
"""A time that was given by the clock moves back to a multiple of this.

A coarser step would distort the time since onset, and so the treatment windows in a replay.
"""
_MICROSECOND = timedelta(microseconds=1)
_MINUTE = timedelta(minutes=1)
_MAX_GAP = timedelta(days=1)
_LOCAL_PARTS_OF_PROTOCOL = ("hospitals", "rota", "transfers", "coordinating_centre_phone")
_SCALE_OR_POINTS = re.compile(
    r"Madrid-DIRECT|RACE|LAMS|C-STAT|FAST-ED|G-FAST|PASS|VAN|CPSS|NIHSS|GCS|-?\d\d?(–\d\d?)?"
)


def make_pseudonym(case_id: str) -> str:
    """Return the ID for de-identified copies of `case_id`: a deterministic one-way hash."""
    return hashlib.sha256(f"ictus case {case_id}".encode()).hexdigest()[:32]


def get_pseudonymous_id(case: Case) -> str:
    """Return the ID that the complete and de-identified copies of `case` share."""
    return case.id if case.deidentified else make_pseudonym(case.id)


def deidentify(case: Case) -> Case:
    """Return the de-identified copy of `case`, without any recording that was removed."""
    return Case(
        deidentify_events(case),
        id=get_pseudonymous_id(case),
        fictional=case.fictional,
        deidentified=True,
    )


def deidentify_events(case: Case) -> list[events.CaseEvent]:
    """Return the events of `deidentify(case)`."""
    case = redact_removed_recordings(case)
    copies = list(map(_EventDeidentifier(case).copy_event, range(len(case.events))))
    copies = round_episode_times(case, copies, DEIDENTIFIED_START, CLOCK_TIME_RESOLUTION)
    return round_clock_answers(case.events, copies, DEIDENTIFIED_START, CLOCK_TIME_RESOLUTION)


class _EventDeidentifier:
    def __init__(self, case: Case) -> None:
        self._case = case
        self._start = _truncate_to_milliseconds(to_naive_local_time(case.started_at))
        self._recordings: dict[str, tuple[str, timedelta]] = {}
        self._removed_gap = timedelta()
        self._has_minute_resolution = False
        self._alignment_offset = timedelta()
        answers = (e.values for e in case.events if isinstance(e, events.Answered))
        self._age_is_grouped = any((values.get("age") or 0) >= TOP_CODED_AGE for values in answers)

    def copy_event(self, index: int) -> events.CaseEvent:
        """Return the de-identified copy of the event at `index`. Call it in event order."""
        event = self._case.events[index]
        wall_time = _truncate_to_milliseconds(to_naive_local_time(event.at))
        at = DEIDENTIFIED_START + (wall_time - self._start)
        if clock_offset := self._case.get_clock_offset(index):
            at -= timedelta(milliseconds=round(clock_offset * 1000))
        time_shift = at - wall_time
        match event:
            case events.ResultShown():
                return events.ResultShown(self._copy_result(event.result), at=at)
            case events.Answered():
                return msgspec.structs.replace(event, values=self._copy_values(event, at), at=at)
            case events.ExaminationStarted():
                return events.ExaminationStarted(self._copy_values(event, at), at=at)
            case events.ReadingExcluded():
                time = event.time.replace(tzinfo=None) + time_shift
                time += self._removed_gap if at - time > _MAX_GAP else timedelta()
                if self._alignment_offset and not is_typed_reading_exclusion(self._case, index):
                    time -= self._alignment_offset
                return events.ReadingExcluded(event.signal, time, at=at)
            case events.RecordingAttached() | events.RecordingExtended():
                return self._copy_recording_event(event, at, time_shift)
            case events.TwelveLeadAttached():
                return _copy_twelve_lead_event(event, f"12-lead {index}", at, time_shift)
            case events.DestinationDecided():
                return events.DestinationDecided(event.kind, at=at)
            case events.PositionEntered() | events.PositionMeasured():
                # Minutes to the hospitals would locate the patient as well as coordinates do.
                return type(event)(at=at)
            case events.SetupUsed():
                settings = event.protocol.items()
                shared_settings = {
                    name: value for name, value in settings if name not in _LOCAL_PARTS_OF_PROTOCOL
                }
                return events.SetupUsed(event.model, event.protocol_name, shared_settings, at=at)
            case (
                events.GlucoseMeasured()
                | events.TreatmentGiven()
                | events.DoseCorrected()
                | events.UpdateGiven()
                | events.ReadingsTyped()
                | events.RecordingDetached()
                | events.TwelveLeadsDetached()
                | events.DriveTimesSet()
                | events.OutcomeRecorded()
                | events.Redacted()
                | events.Undone()
            ):
                return msgspec.structs.replace(event, at=at)
            case _:
                assert_never(event)

    def _copy_values(
        self, event: events.Answered | events.ExaminationStarted, at: datetime
    ) -> dict[str, Any]:
        values = {name: v for name, v in event.values.items() if FIELDS[name].kind != "text"}
        for name, value in values.items():
            if isinstance(value, datetime):  # `deidentify_events` rounds it afterwards.
                values[name] = _shift_exactly(value, event.at, at)
        if (values.get("age") or 0) >= TOP_CODED_AGE:
            values["age"] = TOP_CODED_AGE
        if self._age_is_grouped:
            values.pop("madrid_direct", None)  # It deducts a point for each year over 85.
        return values

    def _copy_recording_event(
        self,
        event: events.RecordingAttached | events.RecordingExtended,
        at: datetime,
        time_shift: timedelta,
    ) -> events.CaseEvent:
        # Apply the first shift to the readings, because its value would reveal the monitor's date.
        recording, total_shift = (
            Recording.from_bytes(event.data),
            time_shift + timedelta(seconds=event.shift),
        )
        if isinstance(event, events.RecordingAttached):
            self._removed_gap = _compute_excess_age(recording, at - total_shift)
            self._has_minute_resolution = _has_minute_resolution(recording)
        total_shift += self._removed_gap
        # Readings timed to whole minutes would reveal the second at which the case started.
        is_on_tablet_minutes = self._has_minute_resolution and event.shift % 60 == 0
        self._alignment_offset = total_shift % _MINUTE if is_on_tablet_minutes else timedelta()
        total_shift -= self._alignment_offset
        name = f"recording {len(self._recordings) + 1}"
        key, delta = self._recordings.setdefault(event.key, (name, total_shift))
        data = _strip_identifiers(recording).shift_times(delta).to_bytes()
        shift = (total_shift - delta).total_seconds()
        if isinstance(event, events.RecordingAttached):
            return events.RecordingAttached(key, data, shift, at=at)
        return events.RecordingExtended(key, data, shift, is_addition=event.is_addition, at=at)

    def _copy_result(self, result: ShownResult) -> ShownResult:
        copy = ShownResult(
            destination=ShownDestination(
                result.destination.kind, _filter_impersonal(result.destination.reasons)
            ),
            scales=result.scales,
            scale_name=result.scale_name,
            scale_items=result.scale_items
            if all(_is_impersonal(item.label) for item in result.scale_items)
            else (),
            examinations=result.examinations,
            routing_examination=result.routing_examination,
            alerts=tuple(a for a in result.alerts if _is_impersonal(a.text)),
            probabilities=result.probabilities,
            intervals=result.intervals,
            stages=result.stages,
            uncertain=result.uncertain,
            withheld=result.withheld,
            withheld_reasons=_filter_impersonal(result.withheld_reasons),
            lvo_threshold=result.lvo_threshold,
            model=result.model,
            protocol=result.protocol,
        )
        return _remove_exact_age(copy) if self._age_is_grouped else copy


def _copy_twelve_lead_event(
    event: events.TwelveLeadAttached, key: str, at: datetime, time_shift: timedelta
) -> events.TwelveLeadAttached:
    recording = _strip_identifiers(Recording.from_bytes(event.data))
    total_shift = time_shift + timedelta(seconds=event.shift)
    total_shift += _compute_excess_age(recording, at - total_shift)
    if recording.started_at is not None:
        # A device's time in whole minutes would reveal the second at which the case started.
        taken_at = from_wall_clock(recording.started_at) + total_shift
        total_shift -= timedelta(seconds=taken_at.second, microseconds=taken_at.microsecond)
    return events.TwelveLeadAttached(key, recording.shift_times(total_shift).to_bytes(), at=at)


def _shift_exactly(time: datetime, entered_at: datetime, copy_entered_at: datetime) -> datetime:
    # `copy_entered_at` has millisecond resolution, so the interval must have the same.
    start, end = map(_truncate_to_milliseconds, (time, entered_at))
    return copy_entered_at - (to_utc(end) - to_utc(start))


def _truncate_to_milliseconds(time: datetime) -> datetime:
    excess = time.microsecond % 1000
    return time - _MICROSECOND * excess if excess else time


def _has_minute_resolution(recording: Recording) -> bool:
    """Return whether the recording has readings, all of them timed to a whole minute."""
    times = [series.times for series in recording.readings.values()]
    return bool(times) and all(np.array_equal(t, t.astype("datetime64[m]")) for t in times)


def _compute_excess_age(recording: Recording, monitor_now: datetime) -> timedelta:
    """Return the recording's age beyond two days. For a clock at 1970 it would date the case."""
    last = (
        recording.started_at if recording.last_reading_time is None else recording.last_reading_time
    )
    age = timedelta() if last is None else monitor_now - from_wall_clock(last)
    return max(age - 2 * _MAX_GAP, timedelta())


def _strip_identifiers(recording: Recording) -> Recording:
    """Keep only measurements: device names, statements and warnings can contain identifiers."""
    twelve_leads = tuple(
        replace(ecg, leads={n: ecg.leads[n] for n in LEADS if n in ecg.leads}, statements=())
        for ecg in recording.twelve_leads
    )
    return Recording(
        started_at=recording.started_at,
        readings=recording.readings,
        beats=recording.beats,
        twelve_leads=twelve_leads,
        rhythm=recording.rhythm,
    )


def _filter_impersonal(texts: tuple[StoredText, ...]) -> tuple[StoredText, ...]:
    return tuple(filter(_is_impersonal, texts))


def _is_impersonal(text: object) -> bool:
    """Return whether the stored `text` is a template with only scale names and numbers."""
    if isinstance(text, StoredMessage):
        return not text.values or all(map(_is_impersonal, text.values.values()))
    if isinstance(text, dict):  # A nested message, or a time.
        return TEMPLATE_KEY in text and all(map(_is_impersonal, text[VALUES_KEY].values()))
    if isinstance(text, str):
        return _SCALE_OR_POINTS.fullmatch(text) is not None
    return isinstance(text, int | float)


def _remove_exact_age(result: ShownResult) -> ShownResult:
    """Remove figures that reveal the age: Madrid-DIRECT deducts a point for each year over 85."""
    return msgspec.structs.replace(
        result,
        destination=ShownDestination(result.destination.kind),
        scales=_remove_madrid_direct(result.scales),
        scale_items=() if result.scale_name == "madrid_direct" else result.scale_items,
        examinations=tuple(
            ShownExamination(item.number, _remove_madrid_direct(item.scales), item.valid)
            for item in result.examinations
        ),
        alerts=tuple(alert for alert in result.alerts if not _names_madrid_direct(alert.text)),
        probabilities={name: round(value, 2) for name, value in result.probabilities.items()},
        intervals={},
        stages={},
    )


def _remove_madrid_direct(scales: dict[str, ShownScale]) -> dict[str, ShownScale]:
    return {name: scale for name, scale in scales.items() if name != "madrid_direct"}


def _names_madrid_direct(text: StoredText) -> bool:
    return "Madrid-DIRECT" in restore_text(text)
