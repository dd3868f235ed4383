"""The first row of a card on the Service and Updates pages."""

from PySide6.QtWidgets import QHBoxLayout

from app.widgets.icons import Icon
from app.widgets.layout import LayoutItem, create_row
from app.widgets.theme import MARGIN_PX


def create_icon_row(icon_name: str, content: LayoutItem, *buttons: LayoutItem) -> QHBoxLayout:
    """Return a row of the icon `icon_name`, `content`, which stretches, and `buttons`."""
    row = create_row(Icon(icon_name, "accent", size=28), content, *buttons, spacing=MARGIN_PX)
    row.setStretch(1, 1)
    return row
