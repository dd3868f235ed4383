"""The menu dialog: pages, demo patients, language, theme and unit name."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from app.i18n import tr
from app.session.demo_patients import DEMO_PATIENTS
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog, show_choices
from app.widgets.labels import Label
from app.widgets.layout import add_items, create_column, create_grid, create_row
from app.widgets.notices import SectionHeader
from app.widgets.segmented_control import SegmentedControl
from app.window.page_registry import PAGES
from app.window.setting_controls import UnitNameTile, create_language_selector
from ingest.core.version import VERSION


class MenuDialog(Dialog):
    """Opens pages and changes the language and theme settings of `workspace`."""

    def __init__(self, owner: QWidget, workspace: Workspace) -> None:
        super().__init__(owner, tr("Menu"), width=620)
        self._workspace = workspace
        about = tr(
            "Ictus {version}. For research and training: not a certified medical device. "
            "The physician decides.",
            version=VERSION,
        )
        qt_notice = tr(
            "Uses Qt, © The Qt Company Ltd., under the GNU LGPL 3: see THIRD-PARTY-NOTICES.txt."
        )
        add_items(
            self.body,
            self._create_action_buttons(owner),
            SectionHeader(tr("This tablet")),
            create_row(create_language_selector(self._set_language), self._create_theme_selector()),
            UnitNameTile(workspace),
            create_column(
                Label(about, "caption"), Label(qt_notice, "caption"), spacing=2, margin=4
            ),
        )

    def _create_action_buttons(self, owner: QWidget) -> QGridLayout:
        show_page = self._workspace.show_page
        actions: list[tuple[str, str, Callable[[], object]]] = [
            (page.title, page.icon, partial(show_page, name)) for name, page in PAGES.items()
        ]
        actions.append(
            (tr("Demo patients"), "users", partial(show_demo_choices, owner, self._workspace))
        )
        buttons = []
        for title, icon, action in actions:
            button = Button(
                title,
                partial(self.finish, action),
                "row",
                font_size=17,
                icon=icon,
                trailing_icon="chevron-right",
            )
            button.setMinimumHeight(60)
            buttons.append(button)
        return create_grid(buttons, 2)

    def _create_theme_selector(self) -> SegmentedControl:
        options = [(False, tr("Day")), (True, tr("Night"))]
        themes = SegmentedControl(options, required=True, name=tr("Theme"))
        themes.set_value(self._workspace.settings.night)
        themes.selected.connect(self._set_theme)
        return themes

    def _set_language(self, code: str) -> None:
        self.dismiss()
        self._workspace.update_settings(language=code)

    def _set_theme(self, night: bool) -> None:
        self.dismiss()
        self._workspace.update_settings(night=night)


def show_demo_choices(owner: QWidget, workspace: Workspace) -> Dialog:
    """Open and return a list of the demo patients. The current case stays in the store."""
    options = [(demo, demo.title) for demo in DEMO_PATIENTS.values()]
    title = tr("Choose a fictional patient")
    return show_choices(owner, title, options, workspace.open_demo_patient)
