"""The triage result for one patient: examinations, destination, alerts and clocks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from msgspec import structs

from ingest.cases.events import DestinationDecided
from ingest.cases.position import CasePosition
from ingest.core.message import Message
from ingest.features import Observation
from ingest.schema.catalogue import FIELDS
from models.bundle import Bundle
from models.estimate import Estimate
from models.manifest import Manifest
from models.scales.examination import BoundedExamination
from models.scales.score import ScaleScore
from models.scales.unanswered_items import find_deciding_items, find_unchecked_items
from models.triage.alert import Alert, AlertCode
from models.triage.alert_rules import contradicts_alert, list_alerts, repeats_alert
from models.triage.clocks import Clocks, NextStep, compute_clocks, get_next_step
from models.triage.destination import (
    Destination,
    choose_destination,
)
from models.triage.destination_drive import Transport, plan_transport
from models.triage.examination_change import ExaminationChange, find_latest_change
from models.triage.examinations import (
    ExaminationResult,
    evaluate_examinations,
    select_routing_examination,
)
from models.triage.findings import accumulate_answers
from models.triage.lead_rule import get_lead_failure
from models.triage.onset import OnsetTiming
from models.triage.pressure_rule import describe_pressure_effect
from models.triage.protocol import Hospital, TriageProtocol
from models.triage.ranking import HospitalRanking, rank_hospitals
from models.triage.route_comparison import (
    RouteComparison,
)
from models.triage.route_notes import iter_hospital_notes, iter_position_notes
from models.triage.routes import list_routes
from models.triage.routing_verdict import iter_examination_reasons, select_routing_verdict
from models.triage.scale_caveats import list_scale_caveats


@dataclass(frozen=True, eq=False)
class TriageResult:
    """The output of `compute_triage`, with the observation and protocol that produced it."""

    observation: Observation
    protocol: TriageProtocol
    model: Manifest | None
    """None when no bundle could be loaded: the scales and the destination need none."""
    examinations: tuple[ExaminationResult, ...]
    routing_examination: ExaminationResult
    """The examination that `scales`, `score` and `estimate` describe."""
    destination: Destination
    onset: OnsetTiming
    routes: tuple[RouteComparison, ...]
    """The route comparisons; empty until the drive times are known."""
    alerts: tuple[Alert, ...]
    """The most severe first."""
    warnings: tuple[str, ...]
    """Caveats about the scales, the model and the input. None is an alert."""
    clocks: Clocks
    next_step: NextStep | None
    change: ExaminationChange | None
    """The change behind the `improved` or `worsened` alert."""
    pressure_note: Message | None
    """Says that another systolic reading would reverse the verdict. Also a destination reason."""
    open_items: tuple[str, ...]
    """The fields to ask next: those that decide the scale, or check a negative one."""
    ranking: HospitalRanking
    transport: Transport
    """The drive to the confirmed destination, or else to the advised one."""
    position: CasePosition | None
    route_notes: tuple[Message, ...]
    """Caveats about the position and the hospital of `transport`."""
    case_mix: Mapping[str, float] | None = None
    """The regional proportions that `estimate` was shifted to, if any."""
    model_sha256: str | None = None

    @property
    def scales(self) -> Mapping[str, ScaleScore]:
        """The routing examination's result on each scale, by name."""
        return self.routing_examination.scales

    @property
    def estimate(self) -> Estimate:
        """The model's estimate for the routing examination."""
        return self.routing_examination.estimate

    @property
    def on_call_alternative(self) -> Hospital | None:
        """The advised hospital, if the confirmed one of that kind is not on call at the arrival."""
        option, advice = self.transport.option, self.destination
        if option is None or advice.kind != self.transport.kind or advice.kind in option.kinds:
            return None
        return None if "arrived_at" in self.observation.form else advice.hospital

    def find_alert(self, code: AlertCode) -> Alert | None:
        """Return the alert with `code`, or None if it is not raised."""
        return next((alert for alert in self.alerts if alert.code == code), None)

    @property
    def score(self) -> ScaleScore:
        """The result on the protocol's scale."""
        return self.scales[self.protocol.scale.name]

    def to_json(self) -> dict[str, Any]:
        """Return the document that `ictus triage --json` prints."""
        destination, model = self.destination, self.model
        return self.estimate.to_json() | {
            "scales": _scales_to_json(self.scales),
            "examinations": [
                {
                    "number": item.number,
                    "assessed_at": item.assessed_at.isoformat(),
                    "scales": _scales_to_json(item.scales),
                    "valid": item.valid,
                    "probabilities": item.estimate.probabilities,
                }
                for item in self.examinations
            ],
            "routing_examination": self.routing_examination.number,
            "sum": [
                {"label": str(item.label), "min": item.min, "max": item.max}
                for item in self.score.items
            ],
            "alerts": [
                {"code": alert.code, "severity": alert.severity, "text": str(alert.text)}
                for alert in self.alerts
            ],
            "clocks": self.clocks.to_json(),
            "destination": {
                "kind": destination.kind,
                "hospital": destination.hospital.name if destination.hospital else None,
                "reasons": [*map(str, destination.reasons)],
                "hospitals": [
                    {"name": hospital.name, "phone": hospital.phone}
                    for hospital in destination.hospitals
                ],
            },
            "drive_minutes": self.position.point.hospital_minutes if self.position else None,
            "routes": [
                {"better": route.better, "summary": str(route.summary)} for route in self.routes
            ],
            "assessed_at": self.observation.assessed_at.isoformat(),
            "features": self.observation.features,
            "model": model
            and {key: getattr(model, key) for key in _MODEL_IDENTITY_KEYS}
            | {"sha256": self.model_sha256},
            "protocol": {"name": self.protocol.name, "version": self.protocol.version},
            "warnings": [
                *(str(alert.text) for alert in self.alerts),
                *map(str, self.warnings),
                *map(str, self.route_notes),
            ],
        }


_MODEL_IDENTITY_KEYS = ("name", "version", "evidence")


def _scales_to_json(scales: Mapping[str, ScaleScore]) -> dict[str, Any]:
    return {
        name: {"min": score.min, "max": score.max, "positive": score.positive}
        for name, score in scales.items()
    }


def compute_triage(
    observation: Observation,
    bundle: Bundle | None,
    protocol: TriageProtocol,
    drive_minutes: Mapping[str, float] | None = None,
    *,
    decision: DestinationDecided | None = None,
    position: CasePosition | None = None,
) -> TriageResult:
    """Return the triage result for the episode in `observation` under `protocol`.

    `bundle` is the triage model, or None to use the scales alone. `drive_minutes` holds the typed
    drive times, under the keys of `DRIVE_LABELS`; they override those from `position`. The clocks
    follow `decision`, the confirmed destination, or else the advised one.
    Raises `ModelCallError` if `bundle` fails.
    """
    drive_minutes = drive_minutes or {}
    manifest, model_sha256 = (bundle.manifest, bundle.sha256) if bundle else (None, None)
    lead_failure = get_lead_failure(manifest, model_sha256, protocol)
    # A model leads with the probabilities that were validated, so no case mix may shift them.
    case_mix = protocol.case_mix_proportions if lead_failure else None
    examinations = evaluate_examinations(observation, bundle, protocol, case_mix)
    routing = select_routing_examination(examinations, protocol)
    score = routing.scales[protocol.scale.name]

    verdict = select_routing_verdict(score, routing.estimate, protocol, lead_failure)
    pressure_note = describe_pressure_effect(observation, routing, protocol)
    reasons = (
        *verdict.reasons,
        *iter_examination_reasons(examinations, routing, protocol),
        *filter(None, [pressure_note]),
    )
    verdict = replace(verdict, reasons=reasons, is_valid=routing.valid)
    ranking = rank_hospitals(observation, protocol, drive_minutes, position)
    limit_ranking = _select_limit_ranking(observation, ranking, position, decision)
    destination = choose_destination(
        observation, routing, verdict, protocol, ranking, limit_ranking
    )

    onset = OnsetTiming.from_observation(observation)
    transport = plan_transport(ranking, destination.kind, decision)
    clocks = compute_clocks(observation, onset, protocol, transport)
    change = find_latest_change(examinations, protocol.scale.name)
    unchecked_items = _list_unchecked_items(observation, examinations, routing, score)
    alerts = list_alerts(
        observation,
        examinations,
        routing=routing,
        score=score,
        is_destination_advised=destination.kind != "undecided",
        unchecked_items=unchecked_items,
        change=change,
        clocks=clocks,
    )
    return TriageResult(
        observation=observation,
        protocol=protocol,
        model=manifest,
        examinations=examinations,
        routing_examination=routing,
        destination=destination,
        onset=onset,
        routes=list_routes(routing, destination, onset, ranking),
        alerts=alerts,
        warnings=_list_warnings(observation, routing, onset, protocol, alerts),
        clocks=clocks,
        next_step=get_next_step(observation.form, decision is not None),
        change=change,
        pressure_note=pressure_note,
        open_items=tuple(_list_deciding_items(examinations[-1], protocol) or unchecked_items),
        ranking=ranking,
        transport=transport,
        position=position,
        route_notes=()
        if "arrived_at" in observation.form
        else _list_route_notes(
            ranking, transport, position, alerts, is_confirmed=decision is not None
        ),
        case_mix=case_mix,
        model_sha256=model_sha256,
    )


def _list_deciding_items(latest: ExaminationResult, protocol: TriageProtocol) -> list[str]:
    name = protocol.scale.name
    if latest.scales[name].positive is not None or not latest.valid:
        return []
    return find_deciding_items(protocol.scales[name], latest.observation)


def _list_unchecked_items(
    observation: Observation,
    examinations: Sequence[ExaminationResult],
    routing: ExaminationResult,
    score: ScaleScore,
) -> list[str]:
    """Return the fields that no valid examination answered, if the scale is negative."""
    if score.positive is not False or not routing.valid:
        return []
    *_, answers = accumulate_answers(item.answers for item in examinations if item.valid)
    return find_unchecked_items({**observation.form, **answers})


def _select_limit_ranking(
    observation: Observation,
    ranking: HospitalRanking,
    position: CasePosition | None,
    decision: DestinationDecided | None,
) -> HospitalRanking:
    """Return the ranking to which the travel limits apply.

    On the way to a centre it is that from where the decision was made. Otherwise, passing a
    stroke unit would reverse the advice.
    """
    if not (decision and decision.kind == "thrombectomy_centre"):
        return ranking
    if position is None or not position.minutes_at_decision:
        return ranking
    point = structs.replace(position.point, hospital_minutes=dict(position.minutes_at_decision))
    origin = CasePosition(point, decision.at)
    return rank_hospitals(observation, ranking.protocol, ranking.typed_minutes, origin)


def _list_route_notes(
    ranking: HospitalRanking,
    transport: Transport,
    position: CasePosition | None,
    alerts: Sequence[Alert],
    *,
    is_confirmed: bool,
) -> tuple[Message, ...]:
    needs_neurosurgery = any(
        alert.code in ("hemorrhage_suspected", "subarachnoid_suspected") for alert in alerts
    )
    return (
        *(iter_position_notes(ranking, position) if position else ()),
        *iter_hospital_notes(
            ranking, transport, is_confirmed=is_confirmed, needs_neurosurgery=needs_neurosurgery
        ),
    )


def _list_warnings(
    observation: Observation,
    routing: ExaminationResult,
    onset: OnsetTiming,
    protocol: TriageProtocol,
    alerts: Sequence[Alert],
) -> tuple[str, ...]:
    exam = BoundedExamination(routing.observation.columns)
    return (
        *list_scale_caveats(routing.observation, exam, routing.scales, protocol),
        *_list_form_warnings(observation, onset),
        *(
            text
            for text in routing.estimate.warnings
            if not (repeats_alert(text, alerts) or contradicts_alert(text, alerts))
        ),
        *observation.warnings,
    )


def _list_form_warnings(observation: Observation, onset: OnsetTiming) -> Iterator[Message]:
    if onset.has_invalid_time:
        yield Message("An onset time is in the future or years ago, so it counts as unknown.")
    for name in observation.fields_from_notes:
        value = observation.form[name]
        if isinstance(value, str):
            answer = FIELDS[name].get_level_label(value) or value
        else:
            answer = Message("Yes") if value else Message("No")
        yield Message(
            "Read from the notes: {field}: {answer}.", field=FIELDS[name].label, answer=answer
        )
    if observation.form.get("notes"):
        from ingest.parsing.notes.flags import find_pending_suggestions  # Not needed at start-up.

        pending = find_pending_suggestions(observation.form)
        if any(item.field_name == "anticoagulant" and item.value for item in pending):
            yield Message(
                "The notes may name an anticoagulant. "
                "It does not count until it is confirmed in the history."
            )
        elif pending:
            yield Message(
                "The notes suggest answers that do not count until they are confirmed in the "
                "history."
            )
