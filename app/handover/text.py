"""Builds the spoken pre-alert, in the order in which a stroke team needs it. No Qt.

It contains no patient ID, phone number or notes: a radio channel is not private, and a QR code can
be photographed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Final, Literal, NamedTuple

from app.formatting import format_destination_kind, format_level, format_percent
from app.handover.examinations import (
    describe_examination_time,
    describe_findings,
    describe_invalid_examination,
    describe_reexamination,
    describe_scores,
    select_spoken_examinations,
)
from app.handover.findings import format_inline_label
from app.handover.history import (
    describe_anticoagulant,
    describe_onset_symptoms,
    describe_presentation,
    get_exclusions,
    list_history,
)
from app.handover.phrasing import build_sentence, format_spoken_time, join_sentences, truncate_text
from app.handover.vitals import (
    describe_glucose,
    describe_pressures,
    describe_treatments,
    list_abnormal_vitals,
    list_pressures,
)
from app.i18n import localise, tr
from ingest.core.message import Message
from ingest.schema.catalogue import FIELDS, POSTERIOR_SIGNS
from models.estimate import SHORT_EVIDENCE_LABELS
from models.triage.lead_rule import get_lead_failure
from models.triage.result import TriageResult

if TYPE_CHECKING:  # `ictus triage` has no case, and starts faster without these.
    from ingest.cases.events import DestinationDecided
    from ingest.cases.state import CaseState

type HandoverTopic = Literal[
    "opening", "alerts", "patient", "examination", "vitals", "history", "model", "destination"
]

_SPOKEN_ALERTS: Final = {
    "airway": Message("Airway at risk."),
    "hemorrhage_suspected": Message("Suspected intracranial hemorrhage."),
    "subarachnoid_suspected": Message("Suspected subarachnoid hemorrhage."),
    "basilar_suspected": Message("Possible basilar occlusion."),
}
# The sentence with the facts behind each of these gives it. Any other alert is spoken in full.
_ALERTS_STATED_AS_FACTS: Final = frozenset((
    "hypoglycemia", "hyperglycemia", "glucose_missing", "severe_hypertension", "low_pressure",
    "low_spo2", "irregular_rhythm", "anticoagulant", "seizure_at_onset", "improved", "worsened",
    "posterior_check", "window_closing", "model_disagrees",
))  # fmt: skip
MAX_NAME_LENGTH: Final = 120


@dataclass(frozen=True)
class Handover:
    """The input of every handover format.

    Attributes:
        triage: The result to report.
        state: The case state from which `triage` was computed; None for forms without a case.
        fictional: Whether to mark the patient as fictional.
        unit_name: The ambulance's call sign, or an empty string.
    """

    triage: TriageResult
    state: CaseState | None = None
    fictional: bool = False
    unit_name: str = ""

    @property
    def decision(self) -> DestinationDecided | None:
        """The physician's decision on the destination, if there is one."""
        return self.state.decision if self.state else None


class HandoverLine(NamedTuple):
    """The translated sentences on one topic."""

    topic: HandoverTopic
    text: str


def build_radio_text(handover: Handover) -> str:
    """Return `handover` as one paragraph to be spoken, in the active language."""
    return join_sentences(*(line.text for line in build_handover_lines(handover)))


def build_handover_lines(handover: Handover) -> list[HandoverLine]:
    """Return the non-empty topics of `handover`, in the order of speech.

    A missing value is stated as unknown wherever its omission could be read as normal.
    """
    triage = handover.triage
    observation, now = triage.observation, triage.observation.assessed_at
    alerts = [*list_spoken_alerts(triage)]
    vitals = [describe_episode_pressures(triage), describe_other_vitals(triage)]
    glucose = describe_glucose(observation.glucose_readings, now)
    # A low glucose may explain all that follows, so it is spoken before the findings.
    is_glucose_low = any(reading.is_low for reading in observation.glucose_readings)
    (alerts if is_glucose_low else vitals).append(glucose)
    history = (describe_anticoagulant(observation), build_sentence(*list_history(triage)))
    lines = (
        HandoverLine("opening", describe_opening(handover)),
        HandoverLine("alerts", join_sentences(*alerts)),
        *_iter_examination_lines(triage),
        HandoverLine(
            "vitals", join_sentences(*vitals, describe_treatments(observation.treatments, now))
        ),
        HandoverLine("history", join_sentences(*history, describe_exclusions(triage))),
        HandoverLine("model", _describe_model(triage)),
        HandoverLine(
            "destination",
            join_sentences(
                describe_chosen_destination(handover),
                describe_arrival(handover),
                *list_closing_windows(triage),
                describe_differing_advice(handover),  # Last, or the arrival would seem to be there.
            ),
        ),
    )
    return [line for line in lines if line.text]


def describe_opening(handover: Handover) -> str:
    """Return the first sentence. A patient whom the protocol excludes is not called a code."""
    title = tr("Suspected stroke") if get_exclusions(handover.triage) else tr("Stroke code")
    return describe_caller(handover, title)


def describe_caller(handover: Handover, title: str) -> str:
    """Return `title` as a sentence with the unit's name, after the mark of a fictional patient."""
    unit_name = truncate_text(handover.unit_name, MAX_NAME_LENGTH)
    sentence = build_sentence(title, unit_name and tr("this is {unit}", unit=unit_name))
    return tr("FICTIONAL PATIENT. {title}", title=sentence) if handover.fictional else sentence


def list_spoken_alerts(triage: TriageResult) -> list[str]:
    """Return a sentence for instability and for each alert that no fact in the text states."""
    sentences = [tr("Unstable patient.")] if triage.observation.form.get("unstable") else []
    return sentences + [
        localise(_SPOKEN_ALERTS.get(alert.code, alert.text))
        for alert in triage.alerts
        if alert.code not in _ALERTS_STATED_AS_FACTS
    ]


def _iter_examination_lines(triage: TriageResult) -> Iterator[HandoverLine]:
    examinations = select_spoken_examinations(triage) or [triage.routing_examination]
    first = examinations[0]
    findings = describe_findings(first.answers)
    symptoms = describe_onset_symptoms(triage.observation)
    scores = describe_scores(triage, first)
    if len(examinations) == 1:
        yield HandoverLine(
            "patient", join_sentences(describe_presentation(triage, findings), symptoms)
        )
        texts = [scores if first.valid else describe_invalid_examination(first)]
    else:
        yield HandoverLine("patient", join_sentences(describe_presentation(triage), symptoms))
        time = describe_examination_time(first)
        texts = [join_sentences(build_sentence(time, findings, separator=": "), scores)]
        texts += (describe_reexamination(triage, *pair) for pair in pairwise(examinations))
    if _is_posterior_check_open(triage):
        texts[-1] = join_sentences(texts[-1], tr("Posterior circulation not fully examined."))
    yield from (HandoverLine("examination", text) for text in texts)


def _is_posterior_check_open(triage: TriageResult) -> bool:
    """Return whether the check was asked for or skipped, and nothing else explains the findings."""
    if triage.scales["race"].positive or any(
        alert.code.endswith("_suspected") for alert in triage.alerts
    ):
        return False
    if triage.find_alert("posterior_check"):
        return True
    form = triage.observation.form
    return bool(form.get("posterior_check_skipped")) and not form.keys() >= {
        "consciousness",
        *POSTERIOR_SIGNS,
    }


def describe_episode_pressures(triage: TriageResult) -> str:
    """Return the pressures, after a severe maximum or unpaired diastolic that they do not show."""
    observation = triage.observation
    pressures = list_pressures(observation)
    text = describe_pressures(pressures, observation)
    if (alert := triage.find_alert("severe_hypertension")) and not pressures.is_severe.any():
        return join_sentences(localise(alert.text), text if pressures else "")
    return text


def describe_other_vitals(triage: TriageResult) -> str:
    """Return a sentence with the abnormal vital signs other than the pressure, if there are any."""
    rhythm = tr("irregular rhythm") if triage.find_alert("irregular_rhythm") else ""
    return build_sentence(*list_abnormal_vitals(triage.observation).values(), rhythm)


def describe_exclusions(triage: TriageResult) -> str:
    """Return the protocol's exclusions. Those with the same lead-in share one sentence."""
    reasons_by_lead_in: dict[str, list[str]] = {}
    for exclusion in get_exclusions(triage, include_advice=False):
        lead_in, _, reason = localise(exclusion).removesuffix(".").partition(": ")
        reasons_by_lead_in.setdefault(lead_in, []).append(reason)
    return join_sentences(
        *(
            build_sentence(lead_in, ", ".join(reasons), separator=": ")
            for lead_in, reasons in reasons_by_lead_in.items()
        )
    )


def _describe_model(triage: TriageResult) -> str:
    """Return the model's estimate with its evidence if it may lead or disagrees with the scale."""
    probabilities, model, protocol = triage.estimate.probabilities, triage.model, triage.protocol
    if model is None or not probabilities or "lvo" not in probabilities:
        return ""
    if triage.find_alert("model_disagrees"):
        diagnosis = max(probabilities, key=probabilities.__getitem__)
    elif protocol.model.lead_from_probability is not None and not get_lead_failure(
        model, triage.model_sha256, protocol
    ):
        diagnosis = "lvo"
    else:
        return ""
    return tr(
        "Model: {diagnosis} {probability} ({evidence}).",
        diagnosis=format_inline_label(format_level(FIELDS["diagnosis"], diagnosis)),
        probability=format_percent(probabilities[diagnosis]),
        evidence=SHORT_EVIDENCE_LABELS[model.evidence],
    )


def describe_destination(handover: Handover) -> str:
    """Return the destination, followed by any advice that differs from it."""
    return join_sentences(
        describe_chosen_destination(handover), describe_differing_advice(handover)
    )


def describe_chosen_destination(handover: Handover) -> str:
    """Return a sentence with the decided destination, or else the one that the protocol advises."""
    advice = handover.triage.destination
    if decision := handover.decision:
        return tr(
            "Destination: {place}.", place=_format_place(decision.hospital or "", decision.kind)
        )
    if advice.kind == "undecided":
        return tr("Destination not decided.")
    hospital = advice.hospital.name if advice.hospital else ""
    return tr("Proposed destination: {place}.", place=_format_place(hospital, advice.kind))


def describe_differing_advice(handover: Handover) -> str:
    """Return a sentence with the protocol's advice if the physician has decided otherwise."""
    advice, decision = handover.triage.destination, handover.decision
    if decision and (hospital := handover.triage.on_call_alternative):
        name = truncate_text(hospital.name, MAX_NAME_LENGTH)
        return tr("On call at the arrival: {hospital}.", hospital=name)
    if decision is None or advice.kind in (decision.kind, "undecided"):
        return ""
    return tr("The protocol advises: {kind}.", kind=format_inline_label(advice.label))


def _format_place(hospital: str, kind: str | None) -> str:
    label = format_inline_label(format_destination_kind(kind))
    if hospital and kind != "thrombectomy_centre":  # A chosen hospital need not be the nearest.
        label = tr("stroke unit") if kind == "stroke_unit" else ""
    return ", ".join(filter(None, (truncate_text(hospital, MAX_NAME_LENGTH), label)))


def describe_arrival(handover: Handover) -> str:
    """Return a sentence with the actual or expected arrival; empty without a destination."""
    triage = handover.triage
    if arrival := triage.clocks.expected_arrival:
        time = format_spoken_time(arrival, triage.observation.assessed_at)
        if "arrived_at" in triage.observation.form:
            return tr("Arrived {time}.", time=time)
        return tr("Expected arrival {time}.", time=time)
    if handover.decision is None and triage.destination.kind == "undecided":
        return ""
    return tr("Arrival time unknown.")


def list_closing_windows(triage: TriageResult) -> list[str]:
    """Return a sentence for each open treatment window that closes too soon after the arrival."""
    sentences = []
    for window in triage.clocks.windows:
        if window.is_closing:
            time = format_spoken_time(window.closes_at, triage.observation.assessed_at)
            if window.treatment == "thrombolysis":
                sentences.append(tr("Thrombolysis window closes {time}.", time=time))
            else:
                sentences.append(tr("Thrombectomy window closes {time}.", time=time))
    return sentences
