"""Builds the spoken update: what has changed since the hospital was last called. No Qt."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from typing import Final

from app.handover.examinations import (
    describe_findings,
    describe_invalid_examination,
    describe_reexamination,
    describe_scores,
    list_changed_scores,
    select_spoken_examinations,
)
from app.handover.findings import HISTORY_FLAGS, list_findings
from app.handover.history import (
    ONSET_SYMPTOMS,
    describe_anticoagulant,
    describe_history_flag,
    describe_patient,
    describe_presentation,
    list_history,
)
from app.handover.phrasing import build_sentence, format_spoken_time, join_sentences
from app.handover.text import (
    Handover,
    describe_arrival,
    describe_caller,
    describe_chosen_destination,
    describe_differing_advice,
    describe_exclusions,
    list_closing_windows,
    list_spoken_alerts,
)
from app.handover.vitals import (
    describe_glucose,
    describe_latest_reading,
    describe_pressures,
    describe_treatments,
    is_pressure_change_notable,
    list_abnormal_vitals,
    list_pressures,
    select_reported_pressures,
)
from app.i18n import tr
from ingest.cases.case import Case
from ingest.cases.events import UpdateGiven
from ingest.cases.state import CaseState
from ingest.core.times import compute_minutes_between
from ingest.features import Observation
from models.bundle import Bundle
from models.triage.result import TriageResult, compute_triage

_MIN_ARRIVAL_CHANGE_MINUTES: Final = 5


def build_last_call_handover(
    case: Case, current: Handover, bundle: Bundle | None
) -> Handover | None:
    """Return the handover of `case` at its last update or else its pre-alert; None without either.

    `current` supplies the protocol and the unit. `bundle` is the triage model, if there is one.
    """
    if (earlier := _get_last_call_state(case)) is None:
        return None
    triage = compute_triage(
        earlier.observe(),
        bundle,
        current.triage.protocol,
        earlier.drive_minutes,
        decision=earlier.decision,
        position=earlier.position,
    )
    return replace(current, triage=triage, state=earlier)


def _get_last_call_state(case: Case) -> CaseState | None:
    state = case.get_state()
    pre_alert_at = state.form.get("pre_alert_at")
    if not isinstance(pre_alert_at, datetime):
        return None
    if len(state.calls) > 1:
        return case.get_state_after(case.events.index(UpdateGiven(at=state.calls[-1].at)) + 1)
    # A time entered as "now" may have been rounded down to the minute.
    if 0 <= compute_minutes_between(pre_alert_at, state.answered_at["pre_alert_at"]) < 1:
        pre_alert_at = state.answered_at["pre_alert_at"]
    return case.get_past_state(pre_alert_at)


def list_changes(earlier: Handover, current: Handover) -> list[str]:
    """Return the sentences that bring a listener from `earlier` to `current`; empty if none."""
    before, after = earlier.triage, current.triage
    sentences = (
        *_iter_alert_changes(before, after),
        *_iter_examination_changes(before, after),
        *_iter_vital_changes(before, after),
        *_iter_history_changes(before, after),
        *_iter_transport_changes(earlier, current),
    )
    return list(filter(None, sentences))


def build_update_text(earlier: Handover, current: Handover) -> str:
    """Return the changes from `earlier` to `current` as a paragraph to be spoken, or ""."""
    if not (changes := list_changes(earlier, current)):
        return ""
    patient = describe_patient(current.triage.observation.form)
    opening = describe_caller(current, tr("Update on the {patient}", patient=patient))
    return join_sentences(opening, *changes)


def _iter_alert_changes(before: TriageResult, after: TriageResult) -> Iterator[str]:
    old, new = list_spoken_alerts(before), list_spoken_alerts(after)
    yield from (sentence for sentence in new if sentence not in old)
    for sentence in old:
        if sentence not in new:
            yield tr("Alert withdrawn: {alert}", alert=sentence[:1].lower() + sentence[1:])


def _iter_examination_changes(before: TriageResult, after: TriageResult) -> Iterator[str]:
    """Yield additions to and corrections of reported examinations, then each later one."""
    reported = [examination for examination in before.examinations if examination.answers]
    current = {examination.number: examination for examination in after.examinations}
    scale_name = after.protocol.scale.name
    last_reported = None
    for old in reported:
        if (new := current.get(old.number)) is None or not new.answers:
            time = format_spoken_time(old.assessed_at, after.observation.assessed_at)
            yield tr("Disregard the examination {time}.", time=time)
            continue
        last_reported = new
        time = format_spoken_time(new.assessed_at, after.observation.assessed_at)
        scores = list_changed_scores(old, new, scale_name)
        if old.answers != new.answers:
            is_amended = list_findings(old.answers) != list_findings(new.answers)
            findings = [describe_findings(new.answers)] if is_amended else []
            if text := "; ".join((*findings, *scores)):
                yield tr("Examination {time}, amended: {findings}.", time=time, findings=text)
        elif new is after.routing_examination and after.score.positive != before.score.positive:
            # A new pressure or age alone changes the total, of which only the verdict is news.
            yield build_sentence(*scores, separator="; ")
        if old.valid and not new.valid:
            yield describe_invalid_examination(new)
    last_number = last_reported.number if last_reported else 0
    later = [item for item in select_spoken_examinations(after) if item.number > last_number]
    if later and last_reported is None:
        yield build_sentence(describe_findings(later[0].answers))
        first = later[0]
        yield describe_scores(after, first) if first.valid else describe_invalid_examination(first)
    for pair in pairwise([last_reported, *later] if last_reported else later):
        yield describe_reexamination(after, *pair)


def _iter_vital_changes(before: TriageResult, after: TriageResult) -> Iterator[str]:
    old, new, now = before.observation, after.observation, after.observation.assessed_at
    old_pressures, pressures = list_pressures(old), list_pressures(new)
    if old_pressures and len(pressures) > len(old_pressures):
        pressures = pressures[len(old_pressures) :]
    if pressures and (
        not old_pressures
        or any(
            is_pressure_change_notable(old_pressures[-1].pressure, item.pressure)
            for item in select_reported_pressures(pressures)
            if item == pressures[-1] or item not in old_pressures
        )
    ):
        yield describe_pressures(pressures, new)
    was_abnormal, abnormal = list_abnormal_vitals(old), list_abnormal_vitals(new)
    yield build_sentence(
        *(text for name, text in abnormal.items() if name not in was_abnormal),
        *(
            describe_latest_reading(new, name)
            for name in was_abnormal
            if name in new.latest and _has_reading_moved(old, new, name)
        ),
        tr("irregular rhythm")
        if after.find_alert("irregular_rhythm") and not before.find_alert("irregular_rhythm")
        else "",
    )
    old_values = [reading[1:] for reading in old.glucose_readings]
    if (values := [reading[1:] for reading in new.glucose_readings]) != old_values:
        is_extension = values[: len(old_values)] == old_values
        yield describe_glucose(new.glucose_readings[len(old_values) if is_extension else 0 :], now)
    if all(dose in new.treatments for dose in old.treatments):
        yield describe_treatments(
            [dose for dose in new.treatments if dose not in old.treatments], now
        )
    else:  # A corrected time must not sound like another dose.
        treatments = describe_treatments(new.treatments, now) or tr("No treatment given.")
        yield join_sentences(tr("Correction."), treatments)


def _has_reading_moved(old: Observation, new: Observation, name: str) -> bool:
    """Return whether the abnormal signal `name` has become normal or changed by over 5 %."""
    old_value, value = old.latest[name][1], new.latest[name][1]
    return name not in list_abnormal_vitals(new) or abs(value - old_value) > 0.05 * old_value


def _iter_history_changes(before: TriageResult, after: TriageResult) -> Iterator[str]:
    old, new = before.observation.form, after.observation.form

    def has_changed(*names: str) -> bool:
        return any(old.get(name) != new.get(name) for name in names)

    if has_changed("age", "sex", "last_known_well", "found_at", "on_waking"):
        yield describe_presentation(after)
    if has_changed("anticoagulant", "anticoagulant_drug", "anticoagulant_last_dose"):
        yield describe_anticoagulant(after.observation)
    # A flag that was spoken and is now denied is a change too.
    flags = [
        describe_history_flag(after.observation, name)
        for name in HISTORY_FLAGS
        if name != "anticoagulant"
        and name in new
        and bool(old.get(name)) != bool(new[name])
        and (name in ONSET_SYMPTOMS or not new[name])
    ]
    stated = list_history(before)
    yield build_sentence(*flags, *(text for text in list_history(after) if text not in stated))
    if (exclusions := describe_exclusions(after)) != describe_exclusions(before):
        yield exclusions or tr("The protocol's exclusions no longer apply.")


def _iter_transport_changes(earlier: Handover, current: Handover) -> Iterator[str]:
    is_destination_changed = describe_chosen_destination(current) != describe_chosen_destination(
        earlier
    )
    if is_destination_changed:
        yield describe_chosen_destination(current)
    if "arrived_at" in current.triage.observation.form:
        return  # The hospital knows of the arrival, and no advice can change the destination.
    old, new = earlier.triage.clocks.expected_arrival, current.triage.clocks.expected_arrival
    if old and new:
        is_arrival_changed = abs(compute_minutes_between(old, new)) >= _MIN_ARRIVAL_CHANGE_MINUTES
    else:
        is_arrival_changed = old is not new
    if is_arrival_changed or is_destination_changed:
        yield describe_arrival(current)
    stated = list_closing_windows(earlier.triage)
    yield from (text for text in list_closing_windows(current.triage) if text not in stated)
    advice = describe_differing_advice(current)
    if advice != describe_differing_advice(earlier) or is_destination_changed:
        yield advice
