"""Tiles that each display and edit one key of the draft, within the limits of its schema."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, Final, NamedTuple

from msgspec import inspect
from PySide6.QtCore import QSize
from PySide6.QtWidgets import QSizePolicy, QWidget

from app.formatting import format_number
from app.i18n import tr
from app.pages.protocol_editor.draft import ProtocolDraft
from app.pages.protocol_editor.edits import KeyPath, get_value, set_value
from app.pages.protocol_labels import format_hour
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog, show_choices
from app.widgets.keyboard import KeyboardDialog
from app.widgets.layout import create_grid
from app.widgets.number_pad import NumberPadDialog
from app.widgets.theme import MIN_TOUCH_TARGET_PX
from app.widgets.value_tile import ValueTile
from ingest.core.message import Message
from ingest.core.text import strip_invisible_characters
from models.triage.protocol import TriageProtocol

_DEFAULT_MAXIMUM: Final = 99
_BOOLEAN_OPTIONS: Final[Mapping[Any, str]] = {True: Message("Yes"), False: Message("No")}


class Setting(NamedTuple):
    """A key of the protocol. `placeholder` describes its absence; `options` label its values."""

    path: KeyPath
    label: str
    unit: str = ""
    placeholder: str = ""
    options: Mapping[Any, str] | None = None


class GridTile(ValueTile):
    """A tile whose text cannot widen its grid column, and which fills the height of its row."""

    def __init__(self, on_tap: Callable[[], object]) -> None:
        super().__init__(on_tap)
        policy = self.sizePolicy()
        policy.setVerticalPolicy(QSizePolicy.Policy.Preferred)
        self.setSizePolicy(policy)

    def minimumSizeHint(self) -> QSize:
        return QSize(MIN_TOUCH_TARGET_PX, MIN_TOUCH_TARGET_PX)


class SettingTile(GridTile):
    """Displays `setting` of `draft`, and prompts for a new value on a tap."""

    def __init__(self, draft: ProtocolDraft, setting: Setting) -> None:
        super().__init__(self._prompt_for_value)
        self._draft, self._setting = draft, setting
        self._type, self._is_optional = _inspect_key(setting.path)
        is_boolean = isinstance(self._type, inspect.BoolType)
        self._options = _BOOLEAN_OPTIONS if is_boolean else setting.options

    def refresh(self) -> None:
        """Display the draft's current value."""
        setting = self._setting
        value = get_value(self._draft.protocol, setting.path)
        if self._options:
            text = self._options[value]
        elif isinstance(value, int | float):
            text = f"{format_number(value)} {setting.unit}".strip()
        else:
            text = value or ""
        self.set_value(setting.label, text, setting.placeholder)

    def _prompt_for_value(self) -> None:
        setting, schema = self._setting, self._type
        if self._options:
            show_choices(self, setting.label, self._options.items(), self._store_value)
        elif isinstance(schema, inspect.IntType | inspect.FloatType):
            NumberPadDialog(
                self,
                setting.label,
                self._store_value,
                minimum=schema.ge or schema.gt or 0,
                maximum=schema.le or schema.lt or _DEFAULT_MAXIMUM,
                unit=setting.unit,
                allow_decimals=isinstance(schema, inspect.FloatType),
                clearable=self._is_optional,
            ).open()
        else:
            text = get_value(self._draft.protocol, setting.path)
            KeyboardDialog(self, setting.label, self._store_text, text=text).open()

    def _store_text(self, text: str) -> None:
        self._store_value(normalize_text(text))

    def _store_value(self, value: object) -> None:
        self._draft.apply(set_value(self._draft.protocol, self._setting.path, value))


def normalize_text(text: str) -> str:
    """Return `text` without invisible characters and surrounding or repeated spaces."""
    return " ".join(strip_invisible_characters(text).split())


def prompt_for_hour(owner: QWidget, title: str, on_done: Callable[[float], object]) -> None:
    """Prompt for a time of day in steps of 30 minutes, and pass it on as a decimal hour."""
    dialog = Dialog(owner, title, width=720)
    dialog.close_button.setText(tr("Cancel"))
    buttons = (
        Button(format_hour(step / 2), partial(dialog.finish, on_done, step / 2), padding=4)
        for step in range(48)
    )
    dialog.body.addLayout(create_grid(buttons, 8))
    dialog.open()


@cache
def _inspect_key(path: KeyPath) -> tuple[inspect.Type, bool]:
    """Return the type of the key at `path`, with its constraints, and whether it may be None."""
    schema: Any = inspect.type_info(TriageProtocol)
    for key in path:
        if isinstance(key, int):
            schema = schema.item_type
        else:
            schema = next(field.type for field in schema.fields if field.name == key)
    if isinstance(schema, inspect.UnionType):
        return next(t for t in schema.types if not isinstance(t, inspect.NoneType)), True
    return schema, False
