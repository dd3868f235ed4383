"""The replay player: the form and the result panel at the current playback position."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

import msgspec
from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from app.forms.form_tabs import FormTabs
from app.i18n import localise, tr
from app.pages.replay.playback_controls import PlaybackControls
from app.pages.replay.probability_curve import CurvePoint, ProbabilityCurve, sample_curve
from app.pages.replay.recorded_result import (
    RecordedResultTab,
    format_crew_decision,
    format_result_difference,
)
from app.pages.replay.timeline_markers import format_position
from app.result.panel import ResultPanel
from app.result.routes_dialog import RoutesDialog
from app.result.split_view import SplitView
from app.result.stored_result_text import format_case_title
from app.session.case_timeline import (
    NO_OVERRIDES,
    CaseTimeline,
    OverrideEvent,
    ReplayMoment,
    WhatIfOverrides,
)
from app.session.task_runner import TaskRunner
from app.session.workspace import Workspace
from app.storage.case_summary import summarize_case
from app.widgets.buttons import Button
from app.widgets.labels import Label
from app.widgets.layout import Card, MessageCard, add_items, create_column, create_row
from app.widgets.notices import CaveatRow
from app.widgets.theme import SMALL_SPACING_PX, SPACING_PX
from ingest.cases.state import CaseState
from ingest.schema.catalogue import FIELDS, GLUCOSE_FIELDS
from models.triage.result import TriageResult

_MAX_LISTED_OVERRIDES = 3
_WORKER_PAUSE_SECONDS = 0.15  # The curve's worker thread leaves the CPU to the GUI thread.


class ReplayPlayer(QWidget):
    """Plays `timeline` with the workspace's model and protocol, without modifying the workspace.

    `on_open` is called when Open is tapped. Implements `RouteSource` for the routes dialog.
    """

    changed = Signal()

    def __init__(
        self, workspace: Workspace, timeline: CaseTimeline, on_open: Callable[[], object]
    ) -> None:
        super().__init__()
        self._workspace, self.timeline = workspace, timeline
        self.what_if = NO_OVERRIDES
        self.frame = timeline.compute_frame(0, workspace.bundle, workspace.protocol)
        self._curve_cache: dict[bool, ProbabilityCurve] = {}  # Keyed by `bool(self.what_if)`.
        self._curve_cache_key: object = None
        self.curve_runner = TaskRunner(self)
        self.controls = PlaybackControls()
        self._build_form()
        self._build_result_panel()
        main_layout = create_column(
            self._build_banner(on_open), self.form, self.controls, spacing=6
        )
        main_layout.setStretch(1, 1)
        main_widget = QWidget()
        main_widget.setLayout(main_layout)
        self.setLayout(create_row(SplitView(main_widget, self.result)))
        self.controls.moved.connect(self._refresh)
        self.controls.load_timeline(timeline)

    @property
    def state(self) -> CaseState:
        """The case state at the playback position."""
        return self.frame.state

    @property
    def triage(self) -> TriageResult:
        """The triage result at the playback position, with the what-if overrides applied."""
        return self.frame.triage

    def add_event(self, event: object) -> None:
        """Apply `event` as a what-if override if it is an `OverrideEvent`; otherwise ignore it."""
        if isinstance(event, OverrideEvent):
            self._set_what_if(self.what_if.apply_event(event))

    def _build_banner(self, on_open: Callable[[], object]) -> Card:
        self._subject_label = Label("", "caption")
        self._clock_label = Label("", "strong", wrap=False)
        self._clock_label.setFixedWidth(
            self._clock_label.fontMetrics().horizontalAdvance("+000:00:00")
        )
        self._end_what_if_button = Button(
            tr("End what if"), partial(self._set_what_if, NO_OVERRIDES), "danger", padding=6
        )
        warning = Label(tr("REPLAY: not a live patient"), "strong", "warning")
        text_column = create_column(warning, self._subject_label, spacing=0)
        row = create_row(
            text_column,
            self._clock_label,
            self._end_what_if_button,
            Button(tr("Open"), on_open, icon="folder-open", icon_only=True),
        )
        row.setStretch(0, 1)
        row.setContentsMargins(6, 0, 0, 0)
        self._update_subject_label()
        return Card(row, tone="warning", margin=4)

    def _build_form(self) -> None:
        protocol, case = self._workspace.protocol, self.timeline.case
        recorded_tab = (tr("Then"), partial(RecordedResultTab, case.get_state().diagnosis))
        self.form = FormTabs(
            self.triage.observation,
            protocol.scales[protocol.scale.name].items,
            {} if self.timeline.device else {"then": recorded_tab},
        )
        self.form.glucose_field = self._workspace.settings.glucose_field
        self.form.entered.connect(self.add_event)
        self.form.tab_bar.selected.connect(self._refresh)
        if self.timeline.device:
            self.form.show_tab("vitals")

    def _build_result_panel(self) -> None:
        self.result = ResultPanel()
        # The window already gives this page a margin.
        self.result.setContentsMargins(SPACING_PX, SMALL_SPACING_PX, 0, 0)
        self.result.entered.connect(self.form.submit_entry)
        self.result.field_requested.connect(self.form.prompt_for_field)
        self._difference_row = CaveatRow(icon="history")
        self._decision_card = MessageCard(tone="good")
        add_items(self.result.scroll_area.body, self._decision_card, self._difference_row)
        add_items(
            self.result.actions_row,
            Button(tr("Routes"), self._open_routes, padding=6),
            Button(tr("Prognosis"), self._open_prognosis, padding=6),
            Button(tr("Teach"), self._create_lesson, padding=6),
        )

    def _update_subject_label(self) -> None:
        self._end_what_if_button.setVisible(bool(self.what_if))
        if self.what_if:
            self._subject_label.setText(
                tr("What if: {findings}", findings=_format_overrides(self.what_if))
            )
            return
        title = _format_timeline_title(self.timeline)
        self._subject_label.setText(f"{title}  ·  {tr('Change any answer to ask “what if”.')}")

    def _refresh(self) -> None:
        workspace, controls = self._workspace, self.controls
        if controls.is_dragging:
            self.curve_runner.pause_worker(_WORKER_PAUSE_SECONDS)
        self.frame = frame = self.timeline.compute_frame(
            controls.position, workspace.bundle, workspace.protocol, self.what_if
        )
        self._clock_label.setText(self._format_clock())
        self.form.show_observation(frame.triage.observation)
        if isinstance(tab := self.form.current_tab, RecordedResultTab):
            tab.show_state(frame.state)
        # No explanation is computed during playback: it would be stale before it was ready.
        explanation_bundle = None if controls.is_moving else workspace.bundle
        self.result.show_triage(frame.triage, explanation_bundle, workspace.bundle_problem)
        self._difference_row.set_text_or_hide(format_result_difference(frame))
        self._decision_card.set_text_or_hide(format_crew_decision(frame.state))
        self.changed.emit()

    def _format_clock(self) -> str:
        elapsed = format_position(self.controls.position)
        current_time = self.frame.state.at
        return elapsed if self.timeline.case.deidentified else f"{current_time:%H:%M:%S}\n{elapsed}"

    def _set_what_if(self, what_if: WhatIfOverrides) -> None:
        self.what_if = what_if
        self._curve_cache.pop(True, None)
        self._update_subject_label()
        self.controls.pause()
        self._update_curve()

    def _update_curve(self) -> None:
        """Plot the cached curve for the current overrides, or start computing it in a thread."""
        bundle, protocol = self._workspace.bundle, self._workspace.protocol
        timeline, what_if = self.timeline, self.what_if
        if (bundle, protocol) != self._curve_cache_key:
            self._curve_cache_key, self._curve_cache = (bundle, protocol), {}
        self.curve_runner.discard_pending_tasks()
        curve = self._curve_cache.get(bool(what_if))
        self.controls.plot.show_curve(curve, is_what_if=bool(what_if))
        if curve is None:
            points = sample_curve(
                timeline,
                lambda position: timeline.compute_frame(position, bundle, protocol, what_if).triage,
            )
            self.curve_runner.submit_iterator(points, self._on_curve_computed)
            self.curve_runner.pause_worker(_WORKER_PAUSE_SECONDS)

    def _on_curve_computed(self, future: Future[list[CurvePoint]]) -> None:
        self._curve_cache[bool(self.what_if)] = ProbabilityCurve(tuple(future.result()))
        self._update_curve()

    def _open_routes(self) -> None:
        self.controls.pause()
        RoutesDialog(self, self).open()

    def _open_prognosis(self) -> None:
        self._workspace.show_page("prognosis", self.triage.observation)

    def _create_lesson(self) -> None:
        self._workspace.show_page("teaching", ReplayMoment(self.timeline, self.controls.position))

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()
        self._update_curve()

    def hideEvent(self, event: QHideEvent) -> None:
        """Stop playback and the curve computation, to free the CPU for the live assessment."""
        self.curve_runner.discard_pending_tasks()
        if self.controls.is_moving:
            self.controls.pause()


def _format_timeline_title(timeline: CaseTimeline) -> str:
    """Return a title without age or sex: findings appear only from the time of their entry."""
    if timeline.device or timeline.case.fictional:
        return timeline.device[:40] or tr("Fictional")
    summary = summarize_case(timeline.case, timeline.case.get_state())
    return format_case_title(msgspec.structs.replace(summary, age=None, sex=None))


def _format_overrides(what_if: WhatIfOverrides) -> str:
    """Return the labels of the overridden fields, most recent first."""
    labels = (
        tr("Glucose") if name in GLUCOSE_FIELDS else FIELDS[name].label for name in what_if.values
    )
    names = [*dict.fromkeys(map(localise, labels))][::-1]
    if what_if.drives is not None:
        names.append(tr("Drive times"))
    overflow = (
        f" +{len(names) - _MAX_LISTED_OVERRIDES}" if len(names) > _MAX_LISTED_OVERRIDES else ""
    )
    return ", ".join(names[:_MAX_LISTED_OVERRIDES]) + overflow
