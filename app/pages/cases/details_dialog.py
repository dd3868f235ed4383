"""The dialog that shows one stored case and records its diagnosis."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from app.i18n import tr
from app.pages.cases.import_export import start_case_export
from app.result.stored_result_text import (
    describe_answers,
    format_case_outcome,
    format_case_title,
)
from app.result.stored_result_view import StoredResultView
from app.session.workspace import Workspace
from app.storage.case_summary import summarize_case
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog, show_confirmation
from app.widgets.labels import Label
from app.widgets.layout import Card, ScrollArea, add_items, create_row
from app.widgets.notices import SectionHeader
from app.widgets.segmented_control import SegmentedControl
from ingest.cases.case import Case
from ingest.cases.events import OutcomeRecorded
from ingest.schema.catalogue import FIELDS


class CaseDetailsDialog(Dialog):
    """The result and findings of `case` at the decision, with Open, Replay, Export and Delete.

    `on_change` is called after the diagnosis changes, and `on_delete` when Delete is tapped.
    """

    def __init__(
        self,
        owner: QWidget,
        workspace: Workspace,
        case: Case,
        on_change: Callable[[], object],
        on_delete: Callable[[], object],
    ) -> None:
        state = case.get_state()
        summary = summarize_case(case, state)
        super().__init__(owner, format_case_title(summary), width=780, full_height=True)
        self._workspace, self._case, self._on_change = workspace, case, on_change
        self._outcome_label = Label(format_case_outcome(summary), "strong")
        diagnosis = SegmentedControl(
            FIELDS["diagnosis"].levels.items(), name=tr("The hospital's diagnosis")
        )
        diagnosis.set_value(state.diagnosis)
        diagnosis.selected.connect(self._record_diagnosis)
        decision_state = case.state_at_decision()
        result_view = StoredResultView()
        result_view.show_state(decision_state)
        details = ScrollArea(
            self._outcome_label,
            SectionHeader(tr("Shown at the time"), "monitor"),
            result_view,
            SectionHeader(tr("Known at the time"), "clipboard-list"),
            Card(Label("\n".join(describe_answers(decision_state))), outlined=True),
        )
        actions = create_row(
            Button(
                tr("Replay"),
                partial(self.finish, workspace.show_page, "replay", case),
                icon="circle-play",
            ),
            Button(
                tr("Export"),
                partial(self.finish, start_case_export, owner, workspace, [case.id]),
                icon="upload",
            ),
            Button(tr("Delete"), partial(self.finish, on_delete), "danger", icon="trash-2"),
        )
        if not case.deidentified:
            open_button = Button(tr("Open"), self._confirm_open, "primary", icon="stethoscope")
            actions.insertWidget(0, open_button)
        add_items(
            self.body,
            details,
            SectionHeader(tr("The hospital's diagnosis"), "hospital"),
            diagnosis,
            actions,
        )

    def _record_diagnosis(self, diagnosis: str | None) -> None:
        is_live = self._case is self._workspace.case
        add_event = self._workspace.add_event if is_live else self._case.add_event
        add_event(OutcomeRecorded(diagnosis, at=self._workspace.clock()))
        self._outcome_label.setText(
            format_case_outcome(summarize_case(self._case, self._case.get_state()))
        )
        self._on_change()

    def _confirm_open(self) -> None:
        workspace = self._workspace
        if self._case is workspace.case:
            self.finish(workspace.show_page, "assessment")
            return
        text = tr("It becomes the live patient, and is judged as of now. The present one is kept.")
        reopen = partial(self.finish, workspace.open_case, self._case)
        show_confirmation(self, tr("Open this case?"), text, tr("Open as the live patient"), reopen)
