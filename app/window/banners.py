"""Messages about the whole application, shown below the page so that they never move the form."""

from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from app.formatting import format_clock_time
from app.i18n import localise, tr
from app.session.workspace import Workspace
from app.widgets.icons import TONE_ICONS, Icon
from app.widgets.labels import Label
from app.widgets.layout import create_column, create_row
from app.widgets.theme import MARGIN_PX, Tone, get_theme
from ingest.core.times import compute_minutes_between

_OLD_CASE_MINUTES = 60


class _Banner(QWidget):
    """A full-width strip in the solid fill of `tone`, hidden while its text is empty."""

    def __init__(self, tone: Tone) -> None:
        super().__init__()
        self._tone: Tone = tone
        self.label = Label("", "label", tone, filled=True)
        row = create_row(Icon(TONE_ICONS[tone], tone, size=18, filled=True), self.label)
        row.setContentsMargins(MARGIN_PX, 5, MARGIN_PX, 5)
        self.setLayout(row)
        self.hide()

    def set_text_or_hide(self, text: str) -> None:
        self.label.setText(text)
        self.setHidden(not text)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), get_theme().get_background(self._tone, filled=True))


class BannerArea(QWidget):
    """Displays the workspace's errors, and a reminder if the case may be another patient's."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._is_case_visible = True
        self.case_reminder = _Banner("accent")
        self.problems = _Banner("danger")
        self.setLayout(create_column(self.case_reminder, self.problems, spacing=0))
        workspace.changed.connect(self.refresh)
        workspace.monitor_changed.connect(self.refresh)
        workspace.settings_changed.connect(self.refresh)

    def set_case_visible(self, is_visible: bool) -> None:
        """Set whether the live case is on screen. The reminder is shown only if it is."""
        self._is_case_visible = is_visible
        self.refresh()

    def refresh(self) -> None:
        """Update both messages from the workspace, and take no space if there is none."""
        workspace = self._workspace
        problems = (
            workspace.store.problem,
            workspace.protocol_problem,
            workspace.routing.banner,
            workspace.settings_problem,
            workspace.monitor_problem,
            workspace.outbox_problem,
            workspace.clock_problem,
            workspace.internal_error,
        )
        problem_text = "\n".join(localise(problem) for problem in problems if problem)
        reminder = self._get_case_reminder() if self._is_case_visible else ""
        self.problems.set_text_or_hide(problem_text)
        self.case_reminder.set_text_or_hide(reminder)
        self.setHidden(not (problem_text or reminder))

    def _get_case_reminder(self) -> str:
        case, now = self._workspace.case, self._workspace.clock()
        if case.fictional:
            return tr("Fictional patient. Tap New for a real one.")
        if case.events and compute_minutes_between(case.started_at, now) > _OLD_CASE_MINUTES:
            started_text = format_clock_time(case.started_at, now)
            return tr("Case begun: {time}. Tap New for someone else.", time=started_text)
        if self._workspace.settings.is_classroom:
            return tr("Classroom mode: the watch folder and the outbox are paused.")
        return ""
