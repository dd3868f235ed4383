"""The ECG page: the 12-lead traces, the monitor's measurements and the rhythm assessment."""

from functools import partial

import numpy as np
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from app.formatting import format_time_with_age
from app.i18n import tr
from app.pages.ecg.twelve_lead_view import MAX_ZOOM, TwelveLeadView
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.ecg_painter import format_ecg_measurements
from app.widgets.labels import Label
from app.widgets.layout import MessageCard, ScrollArea, create_column, create_row
from app.widgets.notices import EmptyState
from ingest.core.times import from_wall_clock
from ingest.ecg.rhythm import IRREGULAR_THRESHOLD
from ingest.recording import TwelveLeadEcg

_ZOOM_STEP = 2**0.5
_FINDINGS_HEIGHT_PX = 104


class EcgPage(QWidget):
    """Shows the live case's newest 12-lead ECG, unless the user selected an earlier one."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._selected_time: np.datetime64 | None = None
        self.view = TwelveLeadView()
        self.title = Label(style="strong")
        show_vitals = partial(workspace.show_page, "vitals")
        self.notice = EmptyState(
            "heart-pulse",
            "",
            tr("Record a 12-lead on the monitor and send it, then attach it under Vitals."),
            Button(tr("Vitals"), show_vitals, "primary", icon="activity"),
        )
        self._rhythm_card = MessageCard(tone="plain")
        self.rhythm = self._rhythm_card.label
        self.measurements, self.statements = Label(style="label"), Label(style="small")
        self.earlier_button = Button(
            tr("Earlier"), partial(self._move_selection, -1), icon="chevron-left"
        )
        self.later_button = Button(
            tr("Later"), partial(self._move_selection, 1), trailing_icon="chevron-right"
        )
        self.zoom_in_button = Button(
            tr("Zoom in"), partial(self.view.zoom_by, _ZOOM_STEP), icon="zoom-in", icon_only=True
        )
        self.zoom_out_button = Button(
            tr("Zoom out"),
            partial(self.view.zoom_by, 1 / _ZOOM_STEP),
            icon="zoom-out",
            icon_only=True,
        )
        self.reset_zoom_button = Button(tr("Whole ECG"), self.view.reset_zoom, icon="maximize")
        self._build_layout()
        self.view.zoomed.connect(self._update_zoom_buttons)
        workspace.case_switched.connect(self._clear_selection)
        workspace.changed.connect(self._on_case_changed)

    def open(self, subject: object = None) -> None:
        """Show the newest ECG at the default zoom. `subject` is ignored."""
        self._clear_selection()
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _build_layout(self) -> None:
        toolbar = create_row(
            self.title,
            self.earlier_button,
            self.later_button,
            self.zoom_out_button,
            self.zoom_in_button,
            self.reset_zoom_button,
        )
        toolbar.setStretch(0, 1)
        findings = ScrollArea(self._rhythm_card, self.measurements, self.statements, spacing=4)
        findings.setFixedHeight(_FINDINGS_HEIGHT_PX)
        layout = create_column(toolbar, self.notice, self.view, findings)
        layout.setStretchFactor(self.view, 1)
        layout.setStretchFactor(self.notice, 1)
        self.setLayout(layout)

    def _clear_selection(self) -> None:
        self._selected_time = None
        self.view.show_ecg(None)

    def _on_case_changed(self) -> None:
        if self.isVisible():
            self._refresh()

    def _find_selection(self) -> tuple[tuple[TwelveLeadEcg, ...], int]:
        """Return the case's ECGs and the index of the selected one, or -1 if there is none."""
        ecgs = self._workspace.state.recording.twelve_leads
        matching_indices = (
            index for index, ecg in enumerate(ecgs) if ecg.taken_at == self._selected_time
        )
        return ecgs, next(matching_indices, len(ecgs) - 1)

    def _move_selection(self, offset: int) -> None:
        ecgs, index = self._find_selection()
        index += offset
        self._selected_time = ecgs[index].taken_at if 0 <= index < len(ecgs) - 1 else None
        self._refresh()

    def _refresh(self) -> None:
        ecgs, index = self._find_selection()
        ecg = ecgs[index] if ecgs else None
        self.view.show_ecg(ecg if ecg and ecg.leads else None)
        for button, is_enabled in (
            (self.earlier_button, index > 0),
            (self.later_button, index < len(ecgs) - 1),
        ):
            button.setHidden(len(ecgs) < 2)
            button.setEnabled(is_enabled)
        for widget in (
            self.view,
            self.zoom_in_button,
            self.zoom_out_button,
            self.reset_zoom_button,
        ):
            widget.setHidden(not (ecg and ecg.leads))
        self.title.setText(self._format_title(ecgs, index) if ecgs else "")
        self.notice.title.setText(_format_missing_ecg_notice(ecg))
        self.notice.setHidden(bool(ecg and ecg.leads))
        self._show_findings(ecg)
        self._update_zoom_buttons()

    def _format_title(self, ecgs: tuple[TwelveLeadEcg, ...], index: int) -> str:
        time = format_time_with_age(from_wall_clock(ecgs[index].taken_at), self._workspace.clock())
        return tr(
            "12-lead {number} of {count}: {time}", number=index + 1, count=len(ecgs), time=time
        )

    def _show_findings(self, ecg: TwelveLeadEcg | None) -> None:
        score = self._workspace.observation.features["irregular_rhythm"]
        is_irregular = score is not None and score >= IRREGULAR_THRESHOLD
        self._rhythm_card.set_text_or_hide(
            _format_rhythm(score), "warning" if is_irregular else "plain"
        )
        self.measurements.set_text_or_hide(format_ecg_measurements(ecg) if ecg else "")
        statements = " · ".join(ecg.statements) if ecg else ""
        self.statements.set_text_or_hide(
            statements and tr("The monitor says, unconfirmed: {text}", text=statements)
        )

    def _update_zoom_buttons(self) -> None:
        self.zoom_in_button.setEnabled(self.view.zoom < MAX_ZOOM - 0.01)
        for button in (self.zoom_out_button, self.reset_zoom_button):
            button.setEnabled(self.view.zoom > 1.01)


def _format_missing_ecg_notice(ecg: TwelveLeadEcg | None) -> str:
    if ecg is None:
        return tr("No 12-lead has come from the monitor for this patient.")
    return "" if ecg.leads else tr("The traces of this 12-lead have not come from the monitor yet.")


def _format_rhythm(score: float | None) -> str:
    if score is None:
        return tr("Ictus cannot tell the rhythm: too little clean ECG.")
    if score >= IRREGULAR_THRESHOLD:
        return tr("Ictus finds the rhythm irregular. Look for AF: premature beats do this too.")
    return tr("Ictus finds no irregular rhythm. This does not rule out AF.")
