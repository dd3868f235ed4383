"""The Audit page: the service's quality figures, their export, and the import of diagnoses."""

import os
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import batched, count, islice
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QWidget

from app.formatting import format_error
from app.i18n import tr
from app.pages.audit.dashboard import AuditDashboard
from app.pages.audit.measures import PROCESS_MEASURES
from app.pages.audit.metrics import AuditFilter, AuditStatistics
from app.pages.audit.periods import Quarter, get_month_index
from app.pages.audit.report import build_audit_rows
from app.pages.file_export import export_table, get_export_directory, pick_import_file
from app.pages.progress_dialog import TIME_SLICE_SECONDS
from app.session.workspace import Workspace
from app.storage.case_summary import CaseSummary
from app.widgets.buttons import Button
from app.widgets.dialog import show_choices, show_message
from app.widgets.file_picker import pick_save_path
from app.widgets.labels import Label
from app.widgets.layout import (
    MessageCard,
    ScrollArea,
    add_items,
    clear_layout,
    create_column,
    create_row,
)
from app.widgets.notices import EmptyState
from ingest.core.atomic_write import write_atomically

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".gz")
_SUMMARY_BATCH_SIZE = 100


class AuditPage(QWidget):
    """Computes `statistics` in short time slices on the GUI thread, so that no tap is delayed."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._filter = AuditFilter()
        self._cases: list[CaseSummary] = []
        self._steps: Iterator[object] = iter(())
        self._pending_dashboard: AuditDashboard | None = None
        self._report_quarter: Quarter | None = None
        self.statistics = AuditStatistics()
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._run_time_slice)
        self._period_button = Button(
            tr("All dates"),
            self._show_period_choices,
            "row",
            icon="calendar",
            trailing_icon="chevron-down",
        )
        self._setup_button = Button(
            tr("Every protocol and model"),
            self._show_setup_choices,
            "row",
            trailing_icon="chevron-down",
        )
        all_answered_button = Button(
            tr("Only where all three answered"), self._toggle_all_answered, icon="funnel"
        )
        all_answered_button.setCheckable(True)
        self._notice = MessageCard()
        self._scroll_area = ScrollArea()
        self._import_button = Button(
            tr("Add diagnoses from a table"), self._pick_table, icon="file-up"
        )
        self._export_button = Button(
            tr("Export the figures"), self._export_statistics, icon="sheet"
        )
        self._report_button = Button(
            tr("Quarterly report"), self._export_report, "primary", icon="file-text"
        )
        filters = create_row(self._period_button, self._setup_button, all_answered_button)
        actions = create_row(self._import_button, self._export_button, self._report_button)
        for index in range(3):
            filters.setStretch(index, 1)
            actions.setStretch(index, 1)
        self.setLayout(create_column(filters, self._notice, self._scroll_area, actions))

    @property
    def is_counting(self) -> bool:
        """Whether `statistics` is still being computed."""
        return self._timer.isActive()

    def open(self, subject: object = None) -> None:
        """Recompute the statistics from the store. `subject` is ignored."""
        self._cases = []
        self._steps = self._refresh_incrementally()
        self._timer.start(0)
        self._notice.set_text_or_hide("")
        self._show_content(Label(tr("Working…"), "muted"))
        for button in (self._import_button, self._export_button, self._report_button):
            button.setEnabled(False)

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._timer.stop()

    def _run_time_slice(self) -> None:
        deadline = time.perf_counter() + TIME_SLICE_SECONDS
        if all(time.perf_counter() < deadline for _ in self._steps):
            self._timer.stop()

    def _refresh_incrementally(self) -> Iterator[object]:
        """Show the figures at once, and again after upgrading any version 1 summaries."""
        store = self._workspace.store
        for batch in batched(store.iter_summaries(), _SUMMARY_BATCH_SIZE, strict=False):
            self._cases += batch
            yield None
        yield from self._show_figures()
        outdated_indices = [index for index, case in enumerate(self._cases) if case.process is None]
        if outdated_indices:
            text = tr(
                "Reading cases from an earlier version: {count}. Until that ends, the process "
                "measures and the calibration leave them out.",
                count=len(outdated_indices),
            )
            self._notice.set_text_or_hide(text, "warning")
            for index in outdated_indices:
                self._cases[index] = (
                    store.upgrade_summary(self._cases[index].id) or self._cases[index]
                )
                yield None
            yield from self._show_figures()
        self._notice.set_text_or_hide(store.problem or "", "danger")
        self._enable_actions()

    def _show_figures(self) -> Iterator[object]:
        statistics = AuditStatistics()
        yield from statistics.add_cases(self._cases, self._filter)
        self.statistics = statistics
        if not statistics.cases:
            hint = (
                tr("Choose another period, or remove a filter.")
                if statistics.real_cases
                else tr("Figures appear once patients are assessed, or imported under Cases.")
            )
            self._show_content(EmptyState("clipboard-check", tr("No real cases to count."), hint))
            return
        if self._pending_dashboard:
            self._pending_dashboard.deleteLater()
        self._pending_dashboard = dashboard = AuditDashboard(self, self._workspace, statistics)
        steps = dashboard.build_incrementally()
        yield from islice(steps, len(PROCESS_MEASURES))
        self._pending_dashboard = None
        self._show_content(dashboard)  # The remaining figures are appended below the first screen.
        yield from steps

    def _show_content(self, widget: QWidget) -> None:
        clear_layout(self._scroll_area.body)
        add_items(self._scroll_area.body, widget)

    def _enable_actions(self) -> None:
        """Enable the buttons. The report defaults to the latest finished quarter with cases."""
        quarters = self.statistics.list_quarters()
        current_quarter = Quarter.from_month(get_month_index(self._workspace.clock()))
        finished_quarters = [quarter for quarter in quarters if quarter < current_quarter]
        quarter = self._filter.quarter or next(iter(finished_quarters or quarters), None)
        self._report_quarter = quarter
        self._report_button.setText(
            tr("Quarterly report: {quarter}", quarter=quarter.format_name())
            if quarter
            else tr("Quarterly report")
        )
        self._report_button.setEnabled(quarter is not None)
        self._import_button.setEnabled(True)
        self._export_button.setEnabled(bool(self.statistics.cases))

    def _set_filter(self, audit_filter: AuditFilter) -> None:
        self._filter = audit_filter
        self.open()

    def _show_period_choices(self) -> None:
        names: dict[int | Quarter, str] = {
            0: tr("All dates"),
            365: tr("Last 12 months"),
            90: tr("Last 90 days"),
        }
        names.update(
            (quarter, quarter.format_name()) for quarter in self.statistics.list_quarters()
        )
        show_choices(
            self,
            tr("Period"),
            names.items(),
            lambda period: self._set_period(period, names[period]),
        )

    def _set_period(self, period: int | Quarter, name: str) -> None:
        """Filter by `period`: a quarter, a number of days, or 0 for all dates."""
        self._period_button.setText(name)
        if isinstance(period, Quarter):
            self._set_filter(replace(self._filter, since=None, quarter=period))
        else:
            since = self._workspace.clock() - timedelta(days=period) if period else None
            self._set_filter(replace(self._filter, since=since, quarter=None))

    def _toggle_all_answered(self) -> None:
        self._set_filter(replace(self._filter, all_answered=not self._filter.all_answered))

    def _show_setup_choices(self) -> None:
        setup_options = [
            (name, f"{name} ({case_count})")
            for name, case_count in self.statistics.setup_counts.items()
            if name
        ]
        options = [(None, tr("Every protocol and model")), *setup_options]
        show_choices(self, tr("Model and protocol"), options, self._set_setup)

    def _set_setup(self, name: str | None) -> None:
        self._setup_button.setText(name or tr("Every protocol and model"))
        self._set_filter(replace(self._filter, setup=name))

    def _pick_table(self) -> None:
        title = tr("Add diagnoses from a table")
        pick_import_file(
            self, self._workspace, self.import_outcome_table, *_TABLE_SUFFIXES, title=title
        )

    def import_outcome_table(self, path: Path) -> None:
        """Open the dialog that imports diagnoses from the table at `path`."""
        # Imported lazily, so that opening the page does not load the table readers.
        from app.pages.audit.outcome_import_dialog import OutcomeImportDialog

        OutcomeImportDialog(self, self._workspace, path, self._cases, self.open).open()

    def _export_statistics(self) -> None:
        name = f"ictus-audit-{self._workspace.clock():%Y%m%d}.csv"
        export_table(self, self._workspace, name, build_audit_rows(self.statistics, self._filter))

    def _export_report(self) -> None:
        """Save to the last export directory under an unused name, or else prompt for one."""
        if (quarter := self._report_quarter) is None:
            return
        stem = f"ictus-quality-{quarter.year}-Q{quarter.number}"
        directory = get_export_directory(self._workspace)
        if directory and directory.is_dir():
            paths = (
                directory / (f"{stem}-{number}.pdf" if number > 1 else f"{stem}.pdf")
                for number in count(1)
            )
            self._save_report(quarter, next(path for path in paths if not os.path.lexists(path)))
        else:
            pick_save_path(
                self,
                tr("Quarterly report"),
                f"{stem}.pdf",
                lambda path: self._save_report(quarter, path),
            )

    def _save_report(self, quarter: Quarter, path: Path) -> None:
        # Imported lazily, so that opening the page does not load the PDF modules.
        from app.pages.audit.quarterly_pdf import render_quarterly_pdf

        workspace = self._workspace
        content = render_quarterly_pdf(
            self._cases, quarter, workspace.settings.unit_name, workspace.clock()
        )
        try:
            write_atomically(path, content)
        except OSError as error:
            workspace.update_settings(export_directory=None)  # The next tap prompts for another.
            text = tr("{path} was not saved: {cause}", path=str(path), cause=format_error(error))
        else:
            workspace.update_settings(export_directory=str(path.parent))
            text = tr("Saved: {path}", path=str(path))
        show_message(self, tr("Quarterly report"), text)
