"""The main window: a top bar, the current page and the banners."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QKeySequence, QPaintEvent, QShortcut, QShowEvent
from PySide6.QtWidgets import QLayout, QWidget

from app.i18n import detect_system_language, get_language, set_language, tr
from app.pages.assessment.page import AssessmentPage
from app.session.workspace import Workspace
from app.storage.service.action_log import log_action
from app.storage.service.pin import has_pin
from app.widgets.dialog import list_open_dialogs, show_confirmation, show_message
from app.widgets.input_guard import InputGuard
from app.widgets.layout import add_items, clear_layout, create_column
from app.widgets.theme import MARGIN_PX, apply_theme
from app.window.banners import BannerArea
from app.window.page_registry import PAGES, find_page_for_file
from app.window.same_patient_dialog import SamePatientPrompter
from app.window.top_bar import TopBar

_ASSESSMENT_TABS = ("vitals", "route", "handover")
_GUARDED_PAGES = ("protocol_editor", "service")
_MONITOR_START_DELAY_MS = 150  # Defers importing the export readers until the result is painted.


class MainWindow(QWidget):
    """The top-level window for `workspace`.

    Switching the case closes all dialogs and deletes all secondary pages, so that no data of the
    previous patient stays on screen. If `workspace` has deferred its model, the first paint starts
    loading it.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.pages: dict[str, QWidget] = {}
        self._input_guard = InputGuard(self)
        self._has_painted = False
        self._is_model_deferred = not workspace.is_model_loaded
        self._is_discard_confirmed = False
        self._monitor_start_timer = QTimer(self, singleShot=True, interval=_MONITOR_START_DELAY_MS)
        self._monitor_start_timer.timeout.connect(workspace.start_monitor_import)
        self._monitor_start_timer.timeout.connect(self._start_outbox)
        self._layout = create_column(spacing=0)
        # The layout must not enlarge the window beyond the screen.
        self._layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(self._layout)
        self.setWindowTitle("Ictus")
        self.setMinimumSize(720, 560)
        self.resize(1024, 768)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._is_night_theme = workspace.settings.night
        apply_theme(night=self._is_night_theme)
        self._build_widgets()
        QShortcut(QKeySequence.StandardKey.Undo, self, self._undo)
        workspace.page_requested.connect(self.show_page)
        workspace.case_switched.connect(self._close_dialogs_and_pages)
        workspace.settings_changed.connect(self._apply_settings)
        workspace.closing.connect(self._dispose)
        SamePatientPrompter(self, workspace)

    def _start_outbox(self) -> None:
        from app.handover.outbox import Outbox

        Outbox(self, self.workspace)

    def _get_configured_language(self) -> str:
        return self.workspace.settings.language or detect_system_language()

    def _build_widgets(self) -> None:
        set_language(self._get_configured_language())
        self.top_bar = TopBar(self.workspace, self._open_menu)
        self.assessment = AssessmentPage(self.workspace)
        add_items(self._layout, self.top_bar)
        self._layout.addWidget(self.assessment, 1)
        self._page_container = QWidget()
        self._page_layout = create_column(margin=MARGIN_PX)
        self._page_container.setLayout(self._page_layout)
        self._layout.addWidget(self._page_container, 1)
        self._page_container.hide()
        self.banners = BannerArea(self.workspace)
        add_items(self._layout, self.banners)
        self.banners.refresh()
        self.setFocus()

    def _apply_settings(self) -> None:
        if self._is_night_theme != self.workspace.settings.night:
            self._is_night_theme = self.workspace.settings.night
            apply_theme(night=self._is_night_theme)
        if get_language() != self._get_configured_language():
            self._close_dialogs_and_pages()
            clear_layout(self._layout)
            self._build_widgets()

    def _close_dialogs_and_pages(self) -> None:
        for dialog in list_open_dialogs(self):
            dialog.dismiss()
        self.close_pages()

    def close_pages(self) -> None:
        """Show the assessment, and delete the secondary pages with their state."""
        self.show_page("assessment")
        while self.pages:
            self.pages.popitem()[1].deleteLater()

    def _undo(self) -> None:
        if self.assessment.isVisible() and not list_open_dialogs(self):
            self.workspace.undo_last_entry()

    def _open_menu(self) -> None:
        from app.window.menu_dialog import MenuDialog

        MenuDialog(self, self.workspace).open()

    def show_page(self, name: str, subject: object = None) -> None:
        """Show `name`: `assessment`, one of `_ASSESSMENT_TABS`, or a key of `PAGES`.

        `subject` is passed to the page's `open` method, if it has one.
        """
        if name in ("assessment", *_ASSESSMENT_TABS):
            self._set_current_page(self.assessment, "")
            if name in _ASSESSMENT_TABS:
                self.assessment.form.show_tab(name)
        elif self._is_page_locked(name):
            from app.widgets.pin_dialog import require_pin

            require_pin(self, partial(self._unlock_page, name, subject))
        else:
            self._open_page(name, subject)

    def _is_page_locked(self, name: str) -> bool:
        shows_hidden_cases = name == "audit" and self.workspace.settings.is_classroom
        return shows_hidden_cases or (name in _GUARDED_PAGES and has_pin())

    def _unlock_page(self, name: str, subject: object) -> None:
        if has_pin():
            log_action("page_unlocked", name)
            self._open_page(name, subject)
        else:
            show_message(self, PAGES[name].title, tr("Classroom mode hides real cases."))

    def _open_page(self, name: str, subject: object) -> None:
        definition = PAGES[name]
        if name not in self.pages:
            self.pages[name] = definition.create_widget(self.workspace)
            self._page_layout.addWidget(self.pages[name])
        page = self.pages[name]
        self._set_current_page(page, definition.title)
        if open_subject := getattr(page, "open", None):
            open_subject(subject)

    def _set_current_page(self, page: QWidget, title: str) -> None:
        for other in (self.assessment, *self.pages.values()):
            if other is not page:
                other.hide()
        self._page_container.setHidden(page is self.assessment)
        page.show()
        self.top_bar.show_title(title)
        self.banners.set_case_visible(page is self.assessment)

    def open_path(self, path: Path) -> None:
        """Open `path` in the page registered for its suffix, or else as a monitor export."""
        for dialog in list_open_dialogs(self):
            if dialog.closes_when_file_opens:
                dialog.dismiss()
        if page_name := find_page_for_file(path):
            self.show_page(page_name, path)
            return
        if self.workspace.case.fictional:
            self.workspace.start_new_case()
        self.show_page("vitals")
        self.workspace.start_monitor_import().import_path(path)

    def activate_window(self, argument: str) -> None:
        """Restore and raise the window, and open the path `argument` unless it is empty."""
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.raise_()
        self.activateWindow()
        if argument:
            self.open_path(Path(argument))

    def showEvent(self, event: QShowEvent) -> None:
        self._input_guard.install()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._has_painted:
            return
        self._has_painted = True
        self._input_guard.record_launch()
        if self._is_model_deferred:
            self.workspace.load_model_in_background(self._monitor_start_timer.start)
        else:
            self._monitor_start_timer.start()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.workspace.store.flush_unsaved()
        if self.workspace.store.has_unsaved_cases and not self._is_discard_confirmed:
            event.ignore()
            warning = tr("Some entries could not be saved. Closing now loses them.")
            show_confirmation(
                self,
                tr("Close Ictus?"),
                warning,
                tr("Close anyway"),
                self._close_without_saving,
                "danger",
            )

    def _close_without_saving(self) -> None:
        self._is_discard_confirmed = True
        self.close()

    def _dispose(self) -> None:
        """Stop all timers and schedule deletion, so that no timer can access the closed store."""
        self._close_dialogs_and_pages()
        self.hide()
        timers: Iterable[QTimer] = self.findChildren(QTimer)
        for timer in timers:
            timer.stop()
        self.deleteLater()
