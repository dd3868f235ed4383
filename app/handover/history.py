"""Words the patient's age and sex, the onset, the medication and the history. No Qt."""

from datetime import datetime
from typing import Final

from app.formatting import format_level, format_number
from app.handover.findings import HISTORY_FLAGS, describe_answer
from app.handover.phrasing import (
    build_sentence,
    format_spoken_time,
    join_sentences,
    join_with_and,
    truncate_text,
)
from app.i18n import tr
from ingest.core.message import Message
from ingest.core.times import compute_minutes_between
from ingest.features import Observation
from ingest.schema.catalogue import FIELDS
from ingest.schema.consistency import RECENT_DOSE_SECONDS
from ingest.schema.field import Form, MinimumAge
from models.triage.destination import list_exclusions
from models.triage.result import TriageResult

ONSET_SYMPTOMS: Final = ("headache", "vomiting", "seizure")
_MIN_ADULT_AGE: Final = 15
_MAX_ALLERGIES_LENGTH: Final = 80


def describe_patient(form: Form) -> str:
    """Return the sex and age in `form`, as in `72-year-old woman`."""
    sex, age = form.get("sex"), form.get("age")
    if not isinstance(age, int | float):
        if sex is None:
            return tr("patient of unknown age")
        return tr("woman of unknown age") if sex == "female" else tr("man of unknown age")
    if isinstance(age, MinimumAge):
        if sex is None:
            return tr("patient aged {age} or over", age=int(age))
        if sex == "female":
            return tr("woman aged {age} or over", age=int(age))
        return tr("man aged {age} or over", age=int(age))
    if age < 2:
        return tr("child under 2")
    if sex is None:
        return tr("{age}-year-old patient", age=int(age))
    if age < _MIN_ADULT_AGE:
        girl, boy = tr("{age}-year-old girl", age=int(age)), tr("{age}-year-old boy", age=int(age))
        return girl if sex == "female" else boy
    woman, man = tr("{age}-year-old woman", age=int(age)), tr("{age}-year-old man", age=int(age))
    return woman if sex == "female" else man


def describe_presentation(triage: TriageResult, findings: str = "") -> str:
    """Return the sentence with the patient, the phrase `findings` and the onset times."""
    observation, onset = triage.observation, triage.onset
    form, now = observation.form, observation.assessed_at
    text = ", ".join(filter(None, (describe_patient(form), findings)))
    well_at, found_at = form.get("last_known_well"), form.get("found_at")
    if isinstance(well_at, datetime) and onset.minutes_since_well is not None:
        text = _append_last_seen_well(text, form, format_spoken_time(well_at, now))
    else:
        text = tr("{patient}, onset time unknown", patient=text)
    found_time = ""
    if isinstance(found_at, datetime) and onset.minutes_since_found is not None:
        found_time = format_spoken_time(found_at, now)
    if form.get("on_waking"):
        found = tr("symptoms on waking {time}", time=found_time or tr("at an unknown time"))
    elif found_time and onset.minutes_since_found != onset.minutes_since_well:
        found = tr("symptoms noticed {time}", time=found_time)
    else:
        found = ""
    return join_sentences(build_sentence(text, found), describe_onset_conflict(triage))


def describe_onset_conflict(triage: TriageResult) -> str:
    """Return a warning if an onset time is impossible or follows an examination, or else ""."""
    if triage.onset.has_invalid_time:
        return tr("An onset time as entered is impossible.")
    well_at = triage.observation.form.get("last_known_well")
    if isinstance(well_at, datetime) and any(
        item.answers and compute_minutes_between(item.assessed_at, well_at) >= 1
        for item in triage.examinations
    ):
        return tr("An examination is timed before last known well: check the times and the clock.")
    return ""


def _append_last_seen_well(text: str, form: Form, time: str) -> str:
    """Append the `time` last seen well to `text`. Each sex has a template, for Spanish gender."""
    match form.get("sex"):
        case "female":
            return tr("{woman}, last seen well {time}", woman=text, time=time)
        case "male":
            return tr("{man}, last seen well {time}", man=text, time=time)
        case _:
            return tr("{patient}, last seen well {time}", patient=text, time=time)


def describe_history_flag(observation: Observation, name: str) -> str:
    """Return a phrase with the answer to the history flag `name` in `observation`."""
    if name == "seizure" and observation.has_late_seizure:
        return tr("seizure recorded after the first assessment")
    return describe_answer(name, bool(observation.form[name])) or ""


def describe_onset_symptoms(observation: Observation) -> str:
    """Return a sentence with any headache, vomiting or seizure in `observation`."""
    names = filter(observation.form.get, ONSET_SYMPTOMS)
    return build_sentence(join_with_and(describe_history_flag(observation, n) for n in names))


def describe_anticoagulant(observation: Observation) -> str:
    """Return a sentence with the anticoagulant and its last dose, or that it is unknown."""
    form, now = observation.form, observation.assessed_at
    is_taken, drug = form.get("anticoagulant"), form.get("anticoagulant_drug")
    last_dose = form.get("anticoagulant_last_dose")
    if is_taken is None and not last_dose:
        return tr("Anticoagulation unknown.")
    if is_taken is False:
        if (
            drug is None
            and isinstance(last_dose, datetime)
            and compute_minutes_between(last_dose, now) * 60 > RECENT_DOSE_SECONDS
        ):
            time = format_spoken_time(last_dose, now)
            return tr("No current anticoagulant; last dose {time}.", time=time)
        if drug or last_dose:
            return tr("Anticoagulation uncertain: the answers conflict.")
        return tr("No anticoagulants.")
    if drug is None:
        text = tr("anticoagulated, drug unknown")
    elif drug == "other":
        text = tr("anticoagulated with an unlisted drug")
    else:
        label = format_level(FIELDS["anticoagulant_drug"], drug).lower()
        text = tr("anticoagulated with {drug}", drug=tr("heparin") if drug == "heparin" else label)
    if isinstance(last_dose, datetime) and compute_minutes_between(last_dose, now) >= 0:
        return build_sentence(text, tr("last dose {time}", time=format_spoken_time(last_dose, now)))
    return build_sentence(text, tr("last dose unknown"))


def get_exclusions(triage: TriageResult, *, include_advice: bool = True) -> list[Message]:
    """Return the protocol's exclusions that apply, whichever reason decided the destination.

    `include_advice` adds the advice to the crew that qualifies an exclusion.
    """
    return list(
        list_exclusions(
            triage.observation, triage.onset, triage.protocol, include_advice=include_advice
        )
    )


def list_history(triage: TriageResult) -> list[str]:
    """Return a phrase for each positive history answer that no other sentence gives."""
    form, criteria = triage.observation.form, triage.protocol.stroke_code
    is_stated_elsewhere = dict.fromkeys((*ONSET_SYMPTOMS, "anticoagulant"), True) | {
        "severe_dementia": criteria.exclude_severe_dementia,
        "terminal_illness": criteria.exclude_terminal_illness,
    }
    phrases = [
        describe_answer(name, True) or ""
        for name in HISTORY_FLAGS
        if form.get(name) and not is_stated_elsewhere.get(name)
    ]
    if isinstance(mrs := form.get("prior_mrs"), int) and mrs <= criteria.max_prior_mrs:
        phrases.append(tr("baseline mRS {mrs}", mrs=mrs))
    if isinstance(weight := form.get("weight_kg"), int | float):
        phrases.append(tr("weight {weight} kg", weight=format_number(weight)))
    if allergies := truncate_text(form.get("allergies", ""), _MAX_ALLERGIES_LENGTH):
        phrases.append(tr("allergies: {allergies}", allergies=allergies))
    return phrases
