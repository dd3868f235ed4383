"""The verdict of `update`: whether the evidence supports installing the new model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from training.metrics.sample_size import count_further_patients
from training.tasks.external_validation.paired_comparison import (
    CURRENT_MODEL_KEY,
    SCALE_KEY,
    BaselineDifference,
)
from training.tasks.update.strategies import Strategy


@dataclass(frozen=True)
class Verdict:
    """A decision, and its explanation in sentences for a medical director."""

    decision: Literal["install", "keep"]
    reasons: list[str]
    further_patients: int | None = 0
    """How many more patients would settle it: 0 if none are needed, None if too many."""


def decide_verdict(
    strategy: Strategy, differences: Mapping[str, BaselineDifference], objection: str | None
) -> Verdict:
    """Return `install` if the new model is clearly more accurate, and routes no clearly worse.

    `differences` must hold `CURRENT_MODEL_KEY`. An `objection` forces `keep`.
    """
    current = differences[CURRENT_MODEL_KEY]
    assert current.log_loss is not None
    if objection:
        return Verdict("keep", [objection])
    if strategy == "keep":
        return Verdict(
            "keep", ["No update predicted these patients better than the model in use."], None
        )
    if current.routing and current.routing.net_benefit.high < 0:
        return Verdict("keep", ["The new model chooses the hospital clearly less well."])
    if current.log_loss.high < 0:
        reason = "The new model's probabilities are clearly more accurate on your patients."
        return Verdict("install", [reason, *_describe_routing(differences)])
    further = count_further_patients(current.log_loss, current.patients)
    if current.log_loss.value >= 0 or further is None:
        reason = "After allowing for the choice of a strategy, the new model shows no gain."
        return Verdict("keep", [reason], None)
    reasons = [
        "The new model looks more accurate, but the gain could be chance.",
        f"About {further:,} more cases would settle it.",
    ]
    return Verdict("keep", reasons, further)


def _describe_routing(differences: Mapping[str, BaselineDifference]) -> list[str]:
    sentences = []
    for key, name in ((CURRENT_MODEL_KEY, "the model in use"), (SCALE_KEY, "the protocol's scale")):
        if key in differences and (routing := differences[key].routing):
            change = routing.right_hospital.value
            certainty = "" if routing.further_patients == 0 else ", which could be chance"
            sentences.append(
                f"Per 100 patients it sends {abs(change):.1f} {'more' if change >= 0 else 'fewer'} "
                f"to the right hospital than {name}{certainty}."
            )
    return sentences
