"""The result that was displayed during the case, and its difference from the recomputed one."""

from app.formatting import format_destination_kind, format_level, format_percent
from app.i18n import localise, tr
from app.pages.replay.probability_curve import get_lvo_probability
from app.result.stored_result_view import StoredResultView
from app.session.case_timeline import ReplayFrame
from app.widgets.buttons import Button
from app.widgets.dialog import show_message
from app.widgets.labels import Label
from app.widgets.layout import ScrollArea, add_items, create_row
from ingest.cases.state import CaseState
from ingest.schema.catalogue import FIELDS
from models.estimate import EVIDENCE_LABELS

_MIN_PROBABILITY_DIFFERENCE = 0.05  # A smaller difference in P(LVO) is not reported.


class RecordedResultTab(ScrollArea):
    """Shows the recorded result and decision. The later `diagnosis` is shown only on request."""

    def __init__(self, diagnosis: str | None) -> None:
        super().__init__()
        self._diagnosis = diagnosis
        self._state: CaseState | None = None
        self._result_view, self._decision_label = StoredResultView(), Label("", "strong")
        heading = Label(tr("Shown at the time"), "heading")
        diagnosis_button = Button(tr("The hospital's diagnosis"), self._show_diagnosis)
        header = create_row(heading, diagnosis_button)
        header.setStretch(0, 1)
        add_items(self.body, header, self._decision_label, self._result_view)

    def show_state(self, state: CaseState) -> None:
        """Show the recorded result and the decision of `state`, if either has changed."""
        previous, self._state = self._state, state
        if (
            previous
            and previous.result_event is state.result_event
            and state.result_event
            and previous.decision == state.decision
        ):
            return
        self._result_view.show_state(state)
        self._decision_label.set_text_or_hide(format_crew_decision(state))

    def _show_diagnosis(self) -> None:
        diagnosis = format_level(FIELDS["diagnosis"], self._diagnosis) or tr("No diagnosis yet")
        show_message(self, tr("The hospital's diagnosis"), diagnosis)


def format_crew_decision(state: CaseState) -> str:
    """Return the destination and reason that the crew recorded in `state`, or an empty string."""
    if (decision := state.decision) is None:
        return ""
    destination = decision.hospital or format_destination_kind(decision.kind)
    return "\n".join(
        filter(None, (tr("The crew chose: {where}", where=destination), decision.reason))
    )


def format_result_difference(frame: ReplayFrame) -> str:
    """Return the recorded result of `frame` as text if the recomputed one differs, else ""."""
    recorded, current = frame.state.result_event, frame.triage
    if recorded is None:
        return ""
    kind = recorded.result.destination.kind
    recorded_probability = recorded.result.probabilities.get("lvo")
    current_probability = get_lvo_probability(current)
    if recorded_probability is None or current_probability is None:
        is_similar = recorded_probability is current_probability
    else:
        is_similar = abs(recorded_probability - current_probability) < _MIN_PROBABILITY_DIFFERENCE
    if is_similar and kind == current.destination.kind:
        return ""
    if recorded_probability is None:
        return tr("Shown then: {destination}", destination=format_destination_kind(kind))
    text = tr(
        "Shown then: {destination}, LVO {share}",
        destination=format_destination_kind(kind),
        share=format_percent(recorded_probability),
    )
    # The recorded model's evidence level can differ from the one that the panel shows.
    evidence = recorded.result.model.evidence if recorded.result.model else ""
    return ". ".join(filter(None, (text, localise(EVIDENCE_LABELS.get(evidence, "")))))
