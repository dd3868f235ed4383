"""The dialog that lists the cases behind one figure, and opens each in replay."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from app.formatting import format_duration, format_error, format_percent
from app.i18n import tr
from app.pages.audit.chart import EstimateChart
from app.pages.audit.measures import CALIBRATION_MEASURE, Measure
from app.pages.audit.metrics import CaseGroup
from app.pages.audit.report import format_estimate, format_estimate_details, format_measure_title
from app.result.stored_result_text import format_case_outcome, format_case_title
from app.session.workspace import Workspace
from app.storage.case_summary import CaseSummary
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog, show_message
from app.widgets.labels import Label
from app.widgets.layout import ScrollArea, add_items, clear_layout, create_row
from app.widgets.notices import EmptyState
from app.widgets.segmented_control import SegmentedControl
from ingest.core.errors import InputError

PAGE_SIZE = 25


class CaseListDialog(Dialog):
    """Lists the cases of `overall` that count in `measure`, or those of one of `groups`."""

    def __init__(
        self,
        owner: QWidget,
        workspace: Workspace,
        measure: Measure,
        overall: CaseGroup,
        groups: Sequence[CaseGroup],
    ) -> None:
        super().__init__(owner, format_measure_title(measure), width=900, full_height=True)
        self._workspace, self._measure = workspace, measure
        self._groups = [overall, *groups]
        self.entries: list[tuple[CaseSummary, float]] = []
        self._summary_label = Label("", "strong")
        self._case_list = ScrollArea(spacing=6)
        self.group_control = SegmentedControl(
            [(index, group.axis_label) for index, group in enumerate(self._groups)],
            required=True,
            name=tr("Cases"),
        )
        self.group_control.set_value(0)
        self.group_control.selected.connect(self._show_group)
        if measure.meaning:
            add_items(self.body, Label(measure.meaning, "small"))
        add_items(
            self.body,
            EstimateChart(groups, 130),
            self.group_control,
            self._summary_label,
            self._case_list,
        )
        self._show_group(0)

    def _show_group(self, index: int) -> None:
        group = self._groups[index]
        self.entries = self._measure.list_case_values(group.cases)
        parts = [
            f"{group.name}: {format_estimate(group.estimate)}",
            format_estimate_details(group.estimate),
        ]
        if self._measure is CALIBRATION_MEASURE and group.reference is not None:
            parts.append(tr("expected: {value}", value=format_percent(group.reference)))
        if omitted_count := len(group.cases) - len(self.entries):
            parts.append(tr("not counted: {count}", count=omitted_count))
        self._summary_label.setText(" · ".join(parts))
        self._show_page_at(0)

    def _show_page_at(self, offset: int) -> None:
        body, end = self._case_list.body, offset + PAGE_SIZE
        clear_layout(body)
        add_items(body, *(self._create_row(*entry) for entry in self.entries[offset:end]))
        if not self.entries:
            hint = tr("A case counts once it has the milestones or the diagnosis that it needs.")
            add_items(body, EmptyState("search-x", tr("No case matches."), hint))
        pager = create_row()
        if offset:
            show_previous = partial(self._show_page_at, offset - PAGE_SIZE)
            add_items(pager, Button(tr("Previous cases"), show_previous, icon="chevron-left"))
        if end < len(self.entries):
            show_next = partial(self._show_page_at, end)
            add_items(pager, Button(tr("More cases"), show_next, trailing_icon="chevron-right"))
        add_items(body, pager)
        self._case_list.scroll_to_top()

    def _create_row(self, case: CaseSummary, value: float) -> Button:
        if self._measure.is_duration:
            value_text = format_duration(value)
        elif self._measure is CALIBRATION_MEASURE:
            value_text = format_percent(case.decisions.lvo_probability or 0)
        else:
            value_text = tr("Yes") if value else tr("No")
        text = f"{value_text}  ·  {format_case_title(case)}\n{format_case_outcome(case)}"
        return Button(text, partial(self._open_replay, case.id), "row", trailing_icon="circle-play")

    def _open_replay(self, case_id: str) -> None:
        try:
            case = self._workspace.store.load_case(case_id)
        except InputError as error:
            show_message(self, tr("Cases"), format_error(error))
        else:
            self.finish(self._workspace.show_page, "replay", case)
