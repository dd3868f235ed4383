"""Controls for the settings that both the menu and the first start offer."""

from collections.abc import Callable

from app.i18n import LANGUAGES, get_language, tr
from app.session.workspace import Workspace
from app.storage.settings import MAX_UNIT_NAME_LENGTH
from app.widgets.keyboard import KeyboardDialog
from app.widgets.pin_dialog import require_pin
from app.widgets.segmented_control import SegmentedControl
from app.widgets.value_tile import ValueTile


def create_language_selector(on_selected: Callable[[str], object]) -> SegmentedControl:
    """Return a selector of the languages. `on_selected` receives the tapped language's code."""
    selector = SegmentedControl(LANGUAGES.items(), required=True, name=tr("Display language"))
    selector.set_value(get_language())
    selector.selected.connect(on_selected)
    return selector


class UnitNameTile(ValueTile):
    """Displays the unit name of `workspace`'s settings, and edits it when tapped."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(lambda: require_pin(self, self._open_keyboard))
        self._workspace = workspace
        self._refresh()

    def _refresh(self) -> None:
        self.set_value(tr("Unit name"), self._workspace.settings.unit_name)

    def _open_keyboard(self) -> None:
        keyboard = KeyboardDialog(
            self,
            tr("Unit name"),
            self._save_unit_name,
            text=self._workspace.settings.unit_name,
            hint=tr("The call sign that the handover gives to the hospital."),
        )
        keyboard.line_edit.setMaxLength(MAX_UNIT_NAME_LENGTH)
        keyboard.open()

    def _save_unit_name(self, text: str) -> None:
        self._workspace.update_settings(unit_name=" ".join(text.split()))
        self._refresh()
