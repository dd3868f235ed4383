"""The dialog that previews a hospital's outcome table and imports its diagnoses."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import batched
from pathlib import Path

from PySide6.QtWidgets import QWidget

from app.formatting import format_error, format_level
from app.i18n import localise, tr
from app.pages.audit.outcome_matching import (
    ALREADY_RECORDED,
    NEW,
    OutcomeRowMatch,
    collect_new_diagnoses,
    match_rows_to_cases,
    read_outcome_rows,
)
from app.pages.file_export import export_table
from app.pages.progress_dialog import ProgressDialog, ProgressSteps
from app.session.task_runner import TaskRunner
from app.session.workspace import Workspace
from app.storage.case_summary import CaseSummary
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog
from app.widgets.labels import Label
from app.widgets.layout import Card, MessageCard, ScrollArea, add_items, clear_layout, create_row
from app.widgets.theme import Tone
from ingest.cases.events import OutcomeRecorded
from ingest.core.errors import InputError
from ingest.core.text import truncate_for_message
from ingest.schema.catalogue import FIELDS

_CASES_PER_COMMIT = 64
_MAX_LISTED_ROWS = 20
_STATUS_TONES: dict[str, Tone] = {NEW: "good", ALREADY_RECORDED: "accent"}


class OutcomeImportDialog(Dialog):
    """Matches the table at `path` to `cases`, and changes nothing until the user confirms.

    `on_imported` is called when the import's progress dialog closes.
    """

    def __init__(
        self,
        owner: QWidget,
        workspace: Workspace,
        path: Path,
        cases: Sequence[CaseSummary],
        on_imported: Callable[[], object],
    ) -> None:
        self._scroll_area = ScrollArea(Label(tr("Working…")))
        title = tr("Diagnoses in {file}", file=path.name)
        super().__init__(owner, title, self._scroll_area, width=860, full_height=True)
        self._owner, self._workspace, self._on_imported = owner, workspace, on_imported
        self.close_button.setText(tr("Cancel"))
        TaskRunner(self).submit(
            lambda: match_rows_to_cases(read_outcome_rows(path), cases), self._show_matches
        )

    def _show_matches(self, future: Future[list[OutcomeRowMatch]]) -> None:
        clear_layout(self._scroll_area.body)
        try:
            matches = future.result()
        except InputError as error:
            add_items(self._scroll_area.body, MessageCard(format_error(error), "danger"))
            return
        matches_by_status: dict[str, list[OutcomeRowMatch]] = defaultdict(list)
        for row_match in matches:
            matches_by_status[row_match.status].append(row_match)
        unusable_count = sum(
            len(rows)
            for status, rows in matches_by_status.items()
            if status not in (NEW, ALREADY_RECORDED)
        )
        summary = tr("Rows: {rows}. Not usable: {count}.", rows=len(matches), count=unusable_count)
        add_items(self._scroll_area.body, Label(summary, "strong"))
        if any(row_match.row.visit.start is None for row_match in matches_by_status.get(NEW, ())):
            warning = tr("Some rows have no date. Check that they are of this stroke, not another.")
            add_items(self._scroll_area.body, MessageCard(warning))
        for status in sorted(
            matches_by_status, key=lambda status: (status != NEW, status == ALREADY_RECORDED)
        ):
            add_items(self._scroll_area.body, _build_status_card(status, matches_by_status[status]))
        self._add_action_buttons(matches)

    def _add_action_buttons(self, matches: Sequence[OutcomeRowMatch]) -> None:
        diagnoses = collect_new_diagnoses(matches)
        text = tr("Add diagnoses: {count}", count=len(diagnoses))
        accept_button = Button(
            text, partial(self.finish, self._import_diagnoses, diagnoses), "primary", icon="check"
        )
        accept_button.setEnabled(bool(diagnoses))
        add_items(
            self.body,
            create_row(
                Button(tr("Save this list"), partial(self._export_matches, matches), icon="save"),
                accept_button,
            ),
        )

    def _export_matches(self, matches: Sequence[OutcomeRowMatch]) -> None:
        """Export only row numbers and statuses, so that no patient ID leaves the store."""
        rows = [
            {"row": row_match.row.row, "status": localise(row_match.status)}
            for row_match in matches
        ]
        export_table(self, self._workspace, "ictus-matching.csv", rows)

    def _import_diagnoses(self, diagnoses: Mapping[str, str]) -> None:
        steps = add_diagnoses_incrementally(self._workspace, diagnoses)
        ProgressDialog(self._owner, tr("Add diagnoses"), steps, self._on_imported).open()


def add_diagnoses_incrementally(
    workspace: Workspace, diagnoses: Mapping[str, str]
) -> ProgressSteps:
    """Record `diagnoses`, keyed by case ID, in the cases that have none.

    Yields the count added after each commit, and returns the message for the user. Raises
    `InputError` if the store cannot be written.
    """
    added_count = 0
    for batch in batched(diagnoses.items(), _CASES_PER_COMMIT, strict=False):
        now = workspace.clock()
        outcomes = {case_id: OutcomeRecorded(diagnosis, at=now) for case_id, diagnosis in batch}
        live_outcome = outcomes.pop(workspace.case.id, None)
        if live_outcome and workspace.case.get_state().diagnosis is None:
            workspace.add_event(live_outcome)
            added_count += 1
        added_count += workspace.store.add_outcomes(outcomes)
        if workspace.store.has_unsaved_cases:
            raise InputError(tr("The import stopped: the disk is full or cannot be written."))
        yield added_count
    return tr("Diagnoses added: {count} of {total}.", count=added_count, total=len(diagnoses))


def _build_status_card(status: str, matches: Sequence[OutcomeRowMatch]) -> Card:
    lines = [_format_match(row_match) for row_match in matches[:_MAX_LISTED_ROWS]]
    if omitted_count := len(matches) - len(lines):
        lines.append(tr("and {count} more", count=omitted_count))
    heading = Label(f"{localise(status)} ({len(matches)})", "strong")
    return Card(heading, Label("\n".join(lines)), tone=_STATUS_TONES.get(status, "warning"))


def _format_match(row_match: OutcomeRowMatch) -> str:
    case, visit = row_match.case, row_match.row.visit
    patient_id = (case and case.patient_id) or row_match.row.patient_id
    parts = [
        tr("Row {number}", number=row_match.row.row),
        patient_id and tr("ID {id}", id=truncate_for_message(patient_id)),
        visit.start and f"{visit.start:%Y-%m-%d}",
        _format_diagnosis(row_match.row.diagnosis),
        case and tr("case of {time}", time=f"{case.started_at:%Y-%m-%d %H:%M}"),
    ]
    return "  ·  ".join(part for part in parts if isinstance(part, str) and part)


def _format_diagnosis(diagnosis: str | None) -> str:
    field = FIELDS["diagnosis"]
    return format_level(field, diagnosis) if diagnosis in field.levels else ""
