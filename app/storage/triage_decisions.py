"""The binary triage decisions of a case. They are stored in its summary for the audit."""

import msgspec

from ingest.cases.case import Case
from ingest.cases.events import SetupUsed
from ingest.cases.state import CaseState


class TriageDecisions(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """Whether each decision maker chose the thrombectomy centre. None means no decision.

    Attributes:
        protocol: The protocol's advice.
        model: Whether the model's LVO probability reached its threshold.
        physician: The confirmed destination.
        model_was_uncertain: Whether the estimate was marked as uncertain.
        minutes_to_decision: The time from the start of the case to the decision.
        setup: The names and versions of the protocol and the model.
        lvo_probability: The model's probability of LVO, if one was shown.
    """

    protocol: bool | None = None
    model: bool | None = None
    physician: bool | None = None
    model_was_uncertain: bool = False
    minutes_to_decision: float | None = None
    setup: str = ""
    lvo_probability: float | None = None


def extract_triage_decisions(case: Case, state: CaseState) -> TriageDecisions:
    """Return the decisions of `case`, given its `state` at the time of the decision."""
    result = state.result_event.result if state.result_event else None
    lvo_probability = result.probabilities.get("lvo") if result else None
    threshold = result.lvo_threshold if result else None
    seconds = case.seconds_to_decision
    return TriageDecisions(
        protocol=_is_thrombectomy_centre(result.destination.kind if result else None),
        model=None
        if lvo_probability is None or threshold is None
        else lvo_probability >= threshold,
        physician=_is_thrombectomy_centre(state.decision.kind if state.decision else None),
        model_was_uncertain=result is not None and result.uncertain,
        minutes_to_decision=None if seconds is None else seconds / 60,
        setup=_format_setup_name(state.setup) if state.setup else "",
        lvo_probability=lvo_probability,
    )


def _is_thrombectomy_centre(kind: str | None) -> bool | None:
    return None if kind in (None, "undecided") else kind == "thrombectomy_centre"


def _format_setup_name(setup: SetupUsed) -> str:
    model = setup.model or {}
    protocol = f"{setup.protocol_name} {setup.protocol.get('version', '')}"
    names = (protocol.strip(), f"{model.get('name', '')} {model.get('version', '')}".strip())
    return " + ".join(filter(None, names))
