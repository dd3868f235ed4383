"""The main window's top bar."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from app.forms.field_input import prompt_for_field
from app.i18n import tr
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.labels import Label
from app.widgets.layout import create_row
from app.widgets.theme import MARGIN_PX, get_theme
from app.window.bar_controls import CONTROL_HEIGHT_PX, BarButton, StatusTile, WindowClockButton
from app.window.bar_status import describe_monitor, describe_scene_time, describe_window
from ingest.cases.case import Case
from ingest.cases.events import Answered
from ingest.core.times import compute_minutes_between
from ingest.schema.catalogue import MILESTONE_FIELDS

_UNDO_NEW_MINUTES = 5
_MARGIN_PX = 6
_COMPACT_BELOW_PX = 1000
_SCENE_WIDTH_PX, _COMPACT_SCENE_WIDTH_PX = 148, 124
_MONITOR_WIDTH_PX, _COMPACT_MONITOR_WIDTH_PX = 196, 126


class TopBar(QWidget):
    """Shows the case controls on the assessment page, and Back and a title on other pages.

    `on_menu` is called when Menu is tapped.
    """

    def __init__(self, workspace: Workspace, on_menu: Callable[[], object]) -> None:
        super().__init__()
        self._workspace = workspace
        self._has_milestone = False
        self._is_compact = False
        self._replaced_case: Case | None = None
        self.new_patient_button = BarButton(
            tr("New patient"), tr("New"), "user-plus", self._start_new_case
        )
        self.undo_button = BarButton(tr("Undo"), tr("Undo"), "undo-2", self._undo)
        self.onset_button = WindowClockButton(self._prompt_for_last_known_well)
        self.scene_button = StatusTile("timer", self._on_scene_tapped)
        self.monitor_button = StatusTile("heart-pulse", partial(workspace.show_page, "vitals"))
        self.back_button = Button(
            tr("Back to the patient"),
            partial(workspace.show_page, "assessment"),
            "bar",
            icon="arrow-left",
        )
        self.back_button.setFixedSize(self.back_button.sizeHint().width(), CONTROL_HEIGHT_PX)
        self.menu_button = BarButton(tr("Menu"), tr("Menu"), "menu", on_menu)
        self.menu_button.set_compact(True)
        self._title_label = Label("", "title", wrap=False, filled=True)
        self._title_label.setIndent(MARGIN_PX)
        self._patient_buttons = (
            self.new_patient_button,
            self.undo_button,
            self.onset_button,
            self.scene_button,
            self.monitor_button,
        )
        layout = create_row(
            *self._patient_buttons,
            self.back_button,
            self._title_label,
            self.menu_button,
            spacing=_MARGIN_PX,
            margin=_MARGIN_PX,
        )
        layout.setStretchFactor(self.onset_button, 1)
        layout.setStretchFactor(self._title_label, 1)
        self.setLayout(layout)
        self.setFixedHeight(CONTROL_HEIGHT_PX + 2 * _MARGIN_PX)
        self._update_widths()
        self.show_title("")
        workspace.changed.connect(self.refresh)
        workspace.monitor_changed.connect(self.refresh)

    def show_title(self, title: str) -> None:
        """Display a page's `title`, or the case controls if it is empty."""
        if title:  # Another page can delete the case.
            self._replaced_case = None
        self._title_label.set_text_or_hide(title)
        self.back_button.setHidden(not title)
        for button in self._patient_buttons:
            button.setHidden(bool(title))
        self.refresh()

    def refresh(self) -> None:
        """Update Undo, the clocks and the monitor status from the workspace.

        The clocks are part of the triage, so they are blank and disabled until the model is loaded.
        """
        workspace = self._workspace
        idle_minutes = compute_minutes_between(workspace.last_activity_at, workspace.clock())
        if workspace.case.events or idle_minutes > _UNDO_NEW_MINUTES:
            self._replaced_case = None
        self.undo_button.setEnabled(workspace.case.can_undo or self._replaced_case is not None)
        for clock_button in (self.onset_button, self.scene_button):
            clock_button.setEnabled(workspace.is_model_loaded)
        if workspace.is_model_loaded:
            self.onset_button.set_status(describe_window(workspace.triage))
            self.scene_button.set_status(describe_scene_time(workspace.triage))
        self.monitor_button.set_status(describe_monitor(workspace, is_compact=self._is_compact))
        has_milestone = any(name in workspace.state.form for name in MILESTONE_FIELDS)
        if has_milestone != self._has_milestone:
            self._has_milestone = has_milestone
            self.scene_button.mark_action_changed()

    def open_milestones_dialog(self) -> None:
        """Open the dialog that records and corrects the four milestones."""
        from app.window.milestones_dialog import MilestonesDialog  # Not needed at start-up.

        MilestonesDialog(self, self._workspace).open()

    def _start_new_case(self) -> None:
        case = self._workspace.case
        replaced_case = case if case.can_undo else self._replaced_case
        self._workspace.start_new_case()
        self._replaced_case = replaced_case
        self.refresh()

    def _undo(self) -> None:
        """Undo the last entry or, while the new case is still empty, the tap on New."""
        if self._replaced_case:
            self._workspace.open_case(self._replaced_case)
        else:
            self._workspace.undo_last_entry()

    def _on_scene_tapped(self) -> None:
        # After any other milestone, the current time cannot be the time on scene.
        if self._has_milestone:
            self.open_milestones_dialog()
        else:
            now = self._workspace.clock().replace(microsecond=0)
            self._workspace.add_event(Answered({"on_scene_at": now}))

    def _prompt_for_last_known_well(self) -> None:
        prompt_for_field(
            self, "last_known_well", self._workspace.observation, self._workspace.add_event
        )

    def _update_widths(self) -> None:
        is_compact = self._is_compact
        self.new_patient_button.set_compact(is_compact)
        self.undo_button.set_compact(is_compact)
        self.scene_button.setFixedWidth(_COMPACT_SCENE_WIDTH_PX if is_compact else _SCENE_WIDTH_PX)
        self.monitor_button.setFixedWidth(
            _COMPACT_MONITOR_WIDTH_PX if is_compact else _MONITOR_WIDTH_PX
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        if (self.width() < _COMPACT_BELOW_PX) != self._is_compact:
            self._is_compact = not self._is_compact
            self._update_widths()
            self.refresh()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(get_theme().bar))
