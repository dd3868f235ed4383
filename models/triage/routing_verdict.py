"""The verdict that routes, from the scale or the model, and the reasons for it."""

from collections.abc import Iterator, Sequence

from ingest.core.message import Message
from models.estimate import Estimate
from models.scales.score import ScaleScore
from models.triage.destination import (
    RoutingVerdict,
)
from models.triage.examinations import (
    ExaminationResult,
    has_worse_item,
)
from models.triage.protocol import TriageProtocol


def select_routing_verdict(
    score: ScaleScore, estimated: Estimate, protocol: TriageProtocol, lead_failure: Message | None
) -> RoutingVerdict:
    """Return the model's verdict if it may lead and is sure, and otherwise the scale's."""
    threshold = protocol.model.lead_from_probability
    if threshold is None:
        return RoutingVerdict(score.positive, (score.summary,))
    if lead_failure:
        return RoutingVerdict(score.positive, (score.summary, lead_failure))
    if estimated.probabilities is None:
        reason = Message("The scale leads: the model gives no probability for this patient.")
        return RoutingVerdict(score.positive, (score.summary, reason))
    low, high = (estimated.intervals or {}).get("lvo", (0.0, 1.0))
    if estimated.uncertain or low < threshold <= high:
        reason = Message("The scale leads: the model is not sure enough.")
        return RoutingVerdict(score.positive, (score.summary, reason))
    percent = round(threshold * 100)
    if low >= threshold:
        reason = Message("The model leads: LVO is {percent} % likely or more.", percent=percent)
    else:
        reason = Message("The model leads: LVO is under {percent} % likely.", percent=percent)
    return RoutingVerdict(low >= threshold, (reason, score.summary))


def iter_examination_reasons(
    examinations: Sequence[ExaminationResult], routing: ExaminationResult, protocol: TriageProtocol
) -> Iterator[Message]:
    """Yield which of several examinations routes, and any incomplete one that may be worse."""
    started = [item for item in examinations if item.answers]
    if len(started) < 2:
        return
    name, is_worst = protocol.scale.name, protocol.scale.examination == "worst"
    valid_count = sum(item.valid for item in started)
    if is_worst and valid_count > 1 and routing.scales[name].positive is not None:
        yield Message("From examination {number}, the worst valid one.", number=routing.number)
    else:
        yield Message("From examination {number}.", number=routing.number)
    for item in started if is_worst and routing.scales[name].positive is False else ():
        is_open = item.valid and item.scales[name].positive is None
        if is_open and has_worse_item(item, routing, protocol):
            yield Message(
                "Examination {number} is incomplete and may have been positive.", number=item.number
            )
