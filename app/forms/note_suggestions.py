"""Answers that the notes suggest, each confirmed with one tap."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QPainter
from PySide6.QtWidgets import QSizePolicy, QWidget

from app.formatting import format_level
from app.i18n import localise, tr
from app.widgets.buttons import Button
from app.widgets.fonts import create_font
from app.widgets.layout import create_column
from app.widgets.notices import SectionHeader
from app.widgets.theme import get_theme
from ingest.cases.events import Answered
from ingest.parsing.notes.flags import NOTE_FIELDS, extract_anticoagulant_drug, find_suggestions
from ingest.schema.catalogue import FIELDS
from ingest.schema.field import FieldValue, Form

_BUTTON_HEIGHT = 52
_TEXT_MARGIN = 8
_FONT_PIXELS = 14


class _SuggestionButton(Button):
    """A fixed-size button. The first line of its text is the answer, and the second the quote."""

    def __init__(self, on_tap: Callable[[], object]) -> None:
        super().__init__("", on_tap, "advised row")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(_BUTTON_HEIGHT)

    def heightForWidth(self, width: int) -> int:
        return _BUTTON_HEIGHT

    def does_text_fit(self) -> bool:
        """Return whether the first line fits. The quote is elided instead."""
        metrics = QFontMetrics(create_font(_FONT_PIXELS, bold=True))
        title = self.text().partition("\n")[0]
        return metrics.horizontalAdvance(title) <= self.width() - 2 * _TEXT_MARGIN

    def _paint_text(self, painter: QPainter) -> None:
        if not self.isEnabled():
            painter.setPen(QColor(get_theme().muted))
        area = self.rect().adjusted(_TEXT_MARGIN, 6, -_TEXT_MARGIN, -6)
        title, _, quote = self.text().partition("\n")
        painter.setFont(create_font(_FONT_PIXELS, bold=self.isEnabled()))
        alignment = Qt.AlignmentFlag.AlignTop if quote else Qt.AlignmentFlag.AlignVCenter
        painter.drawText(area, alignment.value, title)
        painter.setFont(create_font(_FONT_PIXELS))
        elided = painter.fontMetrics().elidedText(quote, Qt.TextElideMode.ElideRight, area.width())
        painter.drawText(area, Qt.AlignmentFlag.AlignBottom.value, elided)


class NoteSuggestionList(QWidget):
    """One button for each of `NOTE_FIELDS`, enabled while its suggestion differs from the answer.

    The buttons are always present and have a fixed size, so no control moves when notes change.
    """

    confirmed = Signal(object)  # an `Answered` event

    def __init__(self) -> None:
        super().__init__()
        self._answers: dict[str, dict[str, FieldValue]] = {}  # By button, what a tap confirms.
        self.buttons = {
            name: _SuggestionButton(partial(self._confirm_suggestion, name)) for name in NOTE_FIELDS
        }
        heading = SectionHeader(tr("Suggestions from the notes"), "notebook-pen")
        self.setLayout(create_column(heading, *self.buttons.values(), spacing=6))

    def show_form(self, form: Form) -> None:
        """Display the suggestions for `form["notes"]`, without emitting `confirmed`."""
        notes = str(form.get("notes", ""))
        suggestions = {item.field_name: item for item in find_suggestions(notes)}
        self._answers = {name: {name: item.value} for name, item in suggestions.items()}
        drug = extract_anticoagulant_drug(notes) if "anticoagulant" in suggestions else None
        if drug and form.get("anticoagulant_drug", drug) == drug:
            self._answers["anticoagulant"]["anticoagulant_drug"] = drug
        for name, button in self.buttons.items():
            suggestion, label = suggestions.get(name), localise(FIELDS[name].label)
            answers = self._answers.get(name, {})
            is_pending = any(form.get(key) != value for key, value in answers.items())
            button.setEnabled(is_pending)
            if suggestion is None:
                button.setText(tr("{field}: no suggestion", field=label))
                continue
            values = {"field": label, "answer": tr("Yes") if suggestion.value else tr("No")}
            if "anticoagulant_drug" in answers:
                values["answer"] = format_level(FIELDS["anticoagulant_drug"], drug)
            if is_pending:
                title = tr("Tap to confirm · {field}: {answer}", **values)
            else:
                title = tr("Confirmed · {field}: {answer}", **values)
            button.setText(f"{title}\n“{suggestion.quote}”")

    def _confirm_suggestion(self, field_name: str) -> None:
        """Emit `confirmed` with the suggested answer for `field_name`."""
        self.confirmed.emit(Answered(dict(self._answers[field_name])))
