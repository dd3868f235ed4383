"""Removal of other patients' recordings, and of what was derived from them, before an export."""

import numpy as np

from ingest.cases import events
from ingest.cases.case import Case
from ingest.recording import Recording, TimeSeries

_REMOVAL_TYPES = frozenset({events.RecordingDetached, events.TwelveLeadsDetached, events.Undone})


def redact_removed_recordings(case: Case) -> Case:
    """Return `case` without the recordings that were detached, undone or replaced.

    The results shown and the readings excluded while such a recording was attached go with it.
    Each event is replaced by a placeholder, so indices, times and undo order are unchanged.
    `case` itself is returned if it has nothing to redact, and is never modified.
    """
    if not _may_have_removed_recording(case):
        return case
    case = _redact_removed_twelve_leads(case)
    attachment_indices = _list_attachment_indices(case)
    last_indices = {attached: index for index, attached in enumerate(attachment_indices)}
    removed_indices = {
        attached
        for attached, last_index in last_indices.items()
        if attached is not None
        and attached != attachment_indices[-1]
        and not _is_part_of_final_recording(case, last_index)
    }
    if not removed_indices:
        return case
    redacted_events = (
        _redact_event(case, index) if attached in removed_indices else case.events[index]
        for index, attached in enumerate(attachment_indices)
    )
    return Case(
        redacted_events, id=case.id, fictional=case.fictional, deidentified=case.deidentified
    )


def _may_have_removed_recording(case: Case) -> bool:
    event_types = list(map(type, case.events))
    has_removal = not _REMOVAL_TYPES.isdisjoint(event_types)
    return has_removal or event_types.count(events.RecordingAttached) > 1


def _redact_removed_twelve_leads(case: Case) -> Case:
    """Return `case` without the separate 12-leads that were removed, and results that used them."""
    keys = {event.key for event in case.events if isinstance(event, events.TwelveLeadAttached)}
    removed_keys = keys and keys - {each.key for each in case.get_state().twelve_leads}
    if not removed_keys:
        return case
    redacted_events = list(case.events)
    for index, event in enumerate(case.events):
        if isinstance(event, events.TwelveLeadAttached) and event.key in removed_keys:
            redacted_events[index] = events.Answered({}, at=event.at)
        elif isinstance(event, events.ResultShown) and any(
            each.key in removed_keys for each in case.get_state_after(index).twelve_leads
        ):
            redacted_events[index] = events.Redacted(at=event.at)
    return Case(
        redacted_events, id=case.id, fictional=case.fictional, deidentified=case.deidentified
    )


def _list_attachment_indices(case: Case) -> list[int | None]:
    """Return, for each event, the index of the `RecordingAttached` in force after it, or None."""
    undo_stack: list[int | None] = []
    attached: int | None = None
    attachment_indices = []
    for index, event in enumerate(case.events):
        if isinstance(event, events.UserEntry):
            undo_stack.append(attached)
        if isinstance(event, events.RecordingAttached):
            attached = index
        elif isinstance(event, events.RecordingDetached):
            attached = None
        elif isinstance(event, events.Undone) and undo_stack:
            attached = undo_stack.pop()
        attachment_indices.append(attached)
    return attachment_indices


def _is_part_of_final_recording(case: Case, index: int) -> bool:
    """Return whether the recording attached after event `index` was attached again, whole."""
    earlier, final = case.get_state_after(index + 1).attachment, case.get_state().attachment
    if earlier is None or final is None or earlier.key != final.key:
        return False
    return _contains_recording(final.original, earlier.original)


def _contains_recording(container: Recording, part: Recording) -> bool:
    if (part.patient_id, part.started_at) != (container.patient_id, container.started_at):
        return False
    for signal, series in part.readings.items():
        if container.readings.get(signal, TimeSeries()).slice_until(series.times[-1]) != series:
            return False
    return {ecg.taken_at for ecg in part.twelve_leads} <= {
        ecg.taken_at for ecg in container.twelve_leads
    } and bool(np.isin(part.beats, container.beats).all())


def _redact_event(case: Case, index: int) -> events.CaseEvent:
    """Return the placeholder for an event that occurred while a removed recording was attached."""
    event = case.events[index]
    match event:
        case events.RecordingAttached():
            return events.RecordingDetached(at=event.at)
        case events.RecordingExtended() | events.ResultShown():
            return events.Redacted(at=event.at)
        case events.ReadingExcluded() if not is_typed_reading_exclusion(case, index):
            return events.Answered({}, at=event.at)
        case _:
            return event


def is_typed_reading_exclusion(case: Case, index: int) -> bool:
    """Return whether the event at `index` removes a reading that the crew typed."""
    return len(case.get_state_after(index + 1).typed_readings) < len(
        case.get_state_after(index).typed_readings
    )
