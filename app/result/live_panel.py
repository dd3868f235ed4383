"""The result panel of the live case, with the primary button that advances the episode."""

from functools import partial
from itertools import takewhile

from app.i18n import localise, tr
from app.result.destination_card import Confirmation, select_implied_hospital
from app.result.panel import ResultPanel
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.fonts import HEADING_FONT_PX
from app.widgets.theme import MIN_TOUCH_TARGET_PX
from ingest.cases.events import Answered, DestinationDecided, ResultShown, UpdateGiven
from ingest.core.message import Message
from models.triage.clocks import NextStep

_STEP_LABELS: dict[NextStep | None, Message] = {
    "confirm_destination": Message("Confirm destination"),
    "pre_alert": Message("Record pre-alert"),
    "depart": Message("Record departure"),
    "arrive": Message("Record arrival"),
    None: Message("Show handover"),
}
_STEP_MILESTONES: dict[NextStep | None, str] = {
    "pre_alert": "pre_alert_at",
    "depart": "departed_at",
    "arrive": "arrived_at",
}
_PRIMARY_BUTTON_HEIGHT_PX = 56


class LiveResultPanel(ResultPanel):
    """Follows the live case of `workspace`, and adds its decision and milestones to that case."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._confirmation: Confirmation | None = None
        self._action_key: object = None
        self.primary_button = Button(
            "",
            self._perform_next_step,
            "primary",
            font_size=HEADING_FONT_PX,
            padding=6,
        )
        for text, icon, on_tap in (
            (tr("Routes"), "route", partial(workspace.show_page, "route")),
            (tr("Decide"), "pencil", self._open_decision_dialog),
        ):
            button = Button(text, on_tap, icon=icon, icon_only=True)
            button.setFixedSize(MIN_TOUCH_TARGET_PX, _PRIMARY_BUTTON_HEIGHT_PX)
            self.actions_row.addWidget(button)
        self.primary_button.setFixedHeight(_PRIMARY_BUTTON_HEIGHT_PX)
        self.actions_row.addWidget(self.primary_button, 1)
        self.updated.connect(self._report_shown_advice)
        workspace.changed.connect(self._refresh)
        workspace.case_switched.connect(self.scroll_area.scroll_to_top)
        self._refresh()

    def _refresh(self) -> None:
        workspace = self._workspace
        self._update_confirmation()
        self.show_triage(
            workspace.triage, workspace.bundle, workspace.bundle_problem, self._confirmation
        )
        self._update_primary_button()

    def _update_confirmation(self) -> None:
        decision = self._workspace.state.decision
        if decision is None:
            self._confirmation = None
        elif self._confirmation is None or self._confirmation.decision != decision:
            events = takewhile(lambda event: event != decision, self._workspace.case.events)
            results = [event.result for event in events if isinstance(event, ResultShown)]
            advised_kind = results[-1].destination.kind if results else None
            self._confirmation = Confirmation(decision, advised_kind)

    def _get_next_step(self) -> NextStep | None:
        """Return the triage's next step, or the pre-alert again if the hospital has changed."""
        step = self.triage.next_step
        return "pre_alert" if step and self._workspace.state.is_diverted else step

    def _update_primary_button(self) -> None:
        step, destination = self._get_next_step(), self.triage.destination
        is_confirming = step == "confirm_destination"
        # A tap aimed at one destination must not confirm another that a new reading has caused.
        action_key = step, (destination.kind, destination.hospital) if is_confirming else None
        if action_key != self._action_key:
            self._action_key = action_key
            self.primary_button.mark_action_changed()
        needs_choice = is_confirming and destination.kind == "undecided"
        self.primary_button.set_variant("plain" if needs_choice else "primary")
        self.primary_button.setText(
            tr("Choose destination") if needs_choice else localise(_STEP_LABELS[step])
        )

    def _perform_next_step(self) -> None:
        workspace, step, kind = self._workspace, self._get_next_step(), self.triage.destination.kind
        if step == "pre_alert" and workspace.state.calls:
            workspace.add_event(UpdateGiven(at=workspace.clock()))
        elif step in _STEP_MILESTONES:
            now = workspace.clock()
            workspace.add_event(Answered({_STEP_MILESTONES[step]: now}, at=now))
        elif step == "confirm_destination":
            if kind == "undecided":
                self._open_decision_dialog()
                return
            hospital = select_implied_hospital(kind, self.triage)
            workspace.add_event(
                DestinationDecided(kind, hospital.name if hospital else None, at=workspace.clock())
            )
        if step != "depart":
            workspace.show_page("handover")

    def _report_shown_advice(self) -> None:
        """Pass the For, Against and Ask next lines on, to be stored with the result."""
        lines = self.prediction_panel.contributions_label.text().splitlines()
        if self.next_field_name:
            lines.append(self.ask_next_button.text())
        is_pending = self.explanation_worker.advice is None
        self._workspace.set_shown_advice(tuple(lines), is_pending=is_pending)

    def _open_decision_dialog(self) -> None:
        from app.result.decision_dialog import DecisionDialog

        DecisionDialog(self, self._workspace).open()
