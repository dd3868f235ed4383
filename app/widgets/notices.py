"""Read-only components: alert and caveat rows, section headers and empty states."""

from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from app.widgets.buttons import Button
from app.widgets.icons import TONE_ICONS, Icon
from app.widgets.labels import Label
from app.widgets.layout import Card, create_column, create_row
from app.widgets.theme import LARGE_SPACING_PX, MARGIN_PX, SPACING_PX, Tone

type AlertSeverity = Literal["critical", "warning", "info"]

_SEVERITY_TONES: dict[AlertSeverity, Tone] = {
    "critical": "danger",
    "warning": "warning",
    "info": "accent",
}


class AlertRow(Card):
    """A clinical alert, with a distinct fill and icon for each severity. Hidden if empty."""

    def __init__(self, text: str = "", severity: AlertSeverity = "info") -> None:
        self.label = Label("", "label")
        self._icon = Icon("", size=22)
        super().__init__(create_row(self._icon, self.label, spacing=10), outlined=True)
        self.body.setContentsMargins(MARGIN_PX, 7, SPACING_PX, 7)
        self.set_alert(text, severity)

    def set_alert(self, text: str, severity: AlertSeverity) -> None:
        """Display `text` in the style of `severity`, or hide the row if `text` is empty."""
        self.severity = severity
        tone, is_filled = _SEVERITY_TONES[severity], severity != "info"
        self.set_tone(tone, filled=is_filled)
        self.label.set_tone(tone, filled=is_filled)
        self._icon.set_icon(TONE_ICONS[tone], tone, filled=is_filled)
        self.label.setText(text)
        _set_hidden(self, not text)


class CaveatRow(QWidget):
    """A limitation of the model: small text without a fill, unlike an alert. Hidden if empty."""

    def __init__(self, text: str = "", icon: str = "info") -> None:
        super().__init__()
        self.label = Label("", "caption")
        self.setLayout(create_row(Icon(icon, size=16), self.label))
        self.set_text_or_hide(text)

    def set_text_or_hide(self, text: str) -> None:
        """Set `text`, and hide the row if it is empty."""
        self.label.setText(text)
        _set_hidden(self, not text)


def _set_hidden(widget: QWidget, is_hidden: bool) -> None:
    # Showing a widget that has no parent yet would open it as a window.
    if is_hidden or widget.parentWidget() is not None:
        widget.setHidden(is_hidden)


class SectionHeader(QWidget):
    """A small upper-case heading with an optional Lucide `icon`."""

    def __init__(self, text: str, icon: str = "") -> None:
        super().__init__()
        self.label = Label(text, "overline")
        row = create_row(self.label)
        if icon:
            row.insertWidget(0, Icon(icon, "accent", size=18))
        row.setContentsMargins(0, 6, 0, 0)
        self.setLayout(row)


class EmptyState(QWidget):
    """A centred Lucide `icon`, a `title`, a `text` that says what to do next, and `actions`."""

    def __init__(self, icon: str, title: str, text: str = "", *actions: Button) -> None:
        super().__init__()
        self.title = Label(title, "heading")
        self.label = Label(text, "muted")
        for label in (self.title, self.label):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        badge = Card(Icon(icon, "accent", size=36), tone="accent", margin=14)
        column = create_column(
            None,
            create_row(None, badge, None),
            self.title,
            self.label,
            create_row(None, *actions, None),
            None,
            spacing=MARGIN_PX,
            margin=LARGE_SPACING_PX,
        )
        self.setLayout(column)
