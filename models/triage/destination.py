"""The rules that choose a destination from a protocol and a routing verdict."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Final

from ingest.core.message import Message
from ingest.features import Observation
from models.triage.examinations import ExaminationResult, compute_deductions
from models.triage.onset import OnsetTiming
from models.triage.protocol import Hospital, TriageProtocol
from models.triage.ranking import DestinationKind as DestinationKind
from models.triage.ranking import HospitalRanking
from models.triage.vital_alerts import has_low_glucose

DESTINATION_LABELS: Final[Mapping[DestinationKind, Message]] = {
    "thrombectomy_centre": Message("Thrombectomy centre"),
    "stroke_unit": Message("Nearest stroke unit"),
    "nearest_hospital": Message("Nearest hospital"),
    "undecided": Message("Not decided yet"),
}


@dataclass(frozen=True)
class Destination:
    """The recommended kind of hospital, the reasons for it and the eligible hospitals."""

    kind: DestinationKind
    reasons: tuple[str, ...]
    """The deciding reason comes first."""
    hospitals: tuple[Hospital, ...] = ()
    """Those on call at their arrival time, quickest first."""
    hospital: Hospital | None = None
    """The quickest of `hospitals`; without drive times, the only one."""

    @property
    def label(self) -> Message:
        """The translatable name of `kind`."""
        return DESTINATION_LABELS[self.kind]


@dataclass(frozen=True)
class RoutingVerdict:
    """The LVO verdict used for routing: the protocol's scale's, or the model's if it may lead."""

    positive: bool | None
    reasons: tuple[str, ...]
    is_valid: bool = True
    """False while every examination precedes the correction of a low glucose."""


def choose_destination(
    observation: Observation,
    routing: ExaminationResult,
    verdict: RoutingVerdict,
    protocol: TriageProtocol,
    ranking: HospitalRanking,
    limit_ranking: HospitalRanking,
) -> Destination:
    """Return the destination that `protocol` gives for one patient.

    `routing` is the examination that routes. `ranking` selects the hospital, and the travel
    limits apply to the drive times of `limit_ranking`.
    """
    kind, reasons = _choose_destination_kind(observation, routing, verdict, protocol, limit_ranking)
    hospitals = tuple(option.hospital for option in ranking.list_eligible(kind))
    if kind == "thrombectomy_centre" and not hospitals and protocol.list_hospitals(kind):
        reasons = (*reasons, _describe_missing_centre(protocol))
    option = ranking.select(kind)
    return Destination(kind, reasons, hospitals, option.hospital if option else None)


def _describe_missing_centre(protocol: TriageProtocol) -> Message:
    if any(centre.duty_hours for centre in protocol.list_hospitals("thrombectomy_centre")):
        return Message("No centre is on call at the arrival: ask the dispatcher.")
    return Message("The rota names no centre for today: ask the dispatcher.")


def _choose_destination_kind(
    observation: Observation,
    routing: ExaminationResult,
    verdict: RoutingVerdict,
    protocol: TriageProtocol,
    ranking: HospitalRanking,
) -> tuple[DestinationKind, tuple[str, ...]]:
    if observation.form.get("unstable"):
        return "nearest_hospital", (Message("Unstable airway, breathing or circulation."),)
    if has_low_glucose(observation):
        return "undecided", (Message("Low glucose: correct it, then examine again."),)
    if not verdict.is_valid:
        return "undecided", (Message("Examined before the glucose was corrected: examine again."),)
    onset = OnsetTiming.from_observation(observation)
    if exclusions := tuple(list_exclusions(observation, onset, protocol)):
        return "stroke_unit", exclusions + verdict.reasons
    if verdict.positive is None:
        return "undecided", verdict.reasons
    if not verdict.positive:
        return "stroke_unit", (
            *verdict.reasons,
            *_check_age_exception(routing, protocol),
        )
    if travel_reasons := tuple(_check_travel_limits(protocol, ranking)):
        return "stroke_unit", travel_reasons + verdict.reasons
    if onset.minutes_since_well is None:
        reason = Message("An unknown onset does not rule out thrombectomy.")
        return "thrombectomy_centre", (*verdict.reasons, reason)
    return "thrombectomy_centre", verdict.reasons


def list_exclusions(
    observation: Observation,
    onset: OnsetTiming,
    protocol: TriageProtocol,
    *,
    include_advice: bool = True,
) -> Iterator[Message]:
    """Yield each reason for which `protocol` excludes the patient from direct transport.

    With `include_advice`, a reason is followed by any advice to the crew that qualifies it.
    """
    form, criteria = observation.form, protocol.stroke_code
    hours = protocol.windows.thrombectomy_hours
    if onset.elapsed_minutes is not None and onset.elapsed_minutes > hours * 60:
        yield Message("Last known well more than {hours:g} hours ago.", hours=hours)
        found_minutes = onset.minutes_since_found
        if include_advice and found_minutes is not None and found_minutes <= hours * 60:
            yield Message("Found since then, so the onset may be later: ask the neurologist.")
    if isinstance(mrs := form.get("prior_mrs"), int) and mrs > criteria.max_prior_mrs:
        yield Message("Outside the stroke code: prior dependency (mRS {mrs}).", mrs=mrs)
    if criteria.exclude_severe_dementia and form.get("severe_dementia"):
        yield Message("Outside the stroke code: moderate or severe dementia.")
    if criteria.exclude_terminal_illness and form.get("terminal_illness"):
        yield Message("Outside the stroke code: severe irreversible illness.")


def _check_age_exception(routing: ExaminationResult, protocol: TriageProtocol) -> Iterator[Message]:
    """Yield a note if only the age deduction makes Madrid-DIRECT negative, with mRS 0 or 1."""
    scores = routing.scales
    score, mrs = scores["madrid_direct"], routing.observation.form.get("prior_mrs", 0)
    if protocol.scale.name != "madrid_direct" or score.positive is not False or mrs not in (0, 1):
        return
    without_age = scores["madrid_direct_modified"].min
    if score.is_recorded:
        without_age = score.min + compute_deductions(routing)["age"]
    if score.cut_off is not None and without_age >= score.cut_off:
        yield Message(
            "Only age makes it negative. With excellent baseline function, "
            "discuss direct transfer with the neurologist."
        )


def _check_travel_limits(protocol: TriageProtocol, ranking: HospitalRanking) -> Iterator[Message]:
    """Yield each of `protocol`'s travel limits that the drive to the centre exceeds."""
    to_centre = ranking.get_minutes("thrombectomy_centre")
    to_local = ranking.get_minutes("stroke_unit")
    max_total, max_extra = protocol.travel.max_total_minutes, protocol.travel.max_extra_minutes
    # The limits do not apply if the centre is also the nearest hospital.
    if to_centre is None or (to_local is not None and to_centre <= to_local):
        return
    if max_total is not None and to_centre > max_total:
        yield Message("The centre is more than {limit:g} min away.", limit=max_total)
    if max_extra is not None and to_local is not None and to_centre - to_local > max_extra:
        yield Message("The centre adds more than {limit:g} min of driving.", limit=max_extra)
