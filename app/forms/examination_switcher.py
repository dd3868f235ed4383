"""Selects one of the serial examinations, starts the next, and confirms that nothing changed."""

from functools import lru_cache

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLayout, QWidget

from app.forms.exam_answers import compute_unchanged_answers
from app.forms.section import FormState
from app.i18n import tr
from app.widgets.buttons import Button
from app.widgets.dialog import show_choices
from app.widgets.fonts import CAPTION_FONT_PX, SMALL_FONT_PX
from app.widgets.layout import create_row
from app.widgets.segmented_control import SegmentedControl
from app.widgets.theme import MIN_TOUCH_TARGET_PX
from ingest.cases.events import Answered, ExaminationStarted
from ingest.episode import ExaminationRecord
from ingest.schema.columns import encode_form
from ingest.schema.field import FieldValue
from models.scales.cached_scores import LazyScaleScores
from models.scales.definitions import SCALES

_MAX_SEGMENT_COUNT = 3
_NO_CHANGE_WIDTH_PX = 104


@lru_cache(maxsize=64)
def _score_race(answers: frozenset[tuple[str, FieldValue]]) -> tuple[int, int]:
    score = LazyScaleScores(SCALES, encode_form(dict(answers)))["race"]
    return score.min, score.max


def format_examination_trend(examinations: tuple[ExaminationRecord, ...], number: int) -> str:
    """Return the RACE of examination `number` (from 1), or that it is invalid or empty.

    An arrow gives the change since the previous valid examination, if their ranges are disjoint.
    """
    *earlier, examination = examinations[:number]
    if not examination.answers:
        return tr("Not started")
    if not examination.is_valid:
        return tr("Not valid")
    low, high = _score_race(frozenset(examination.answers.items()))
    text = f"RACE {low}" if low == high else f"RACE {low}–{high}"
    if previous := next((record for record in reversed(earlier) if record.is_valid), None):
        previous_low, previous_high = _score_race(frozenset(previous.answers.items()))
        text += " ↑" if low > previous_high else " ↓" if high < previous_low else ""
    return text


def format_examination_title(examination: ExaminationRecord, *, is_short: bool = False) -> str:
    """Return the number of `examination`, and its time once it has an answer."""
    title = str(examination.number) if is_short else tr("Exam {number}", number=examination.number)
    return (
        f"{title} · {examination.assessed_at.astimezone():%H:%M}" if examination.answers else title
    )


class ExaminationSwitcher(QWidget):
    """Shows at most three examinations. With more, the first segment lists the earlier ones."""

    selected = Signal(int)  # The examination's number.
    entered = Signal(object)

    def __init__(self, state: FormState) -> None:
        super().__init__()
        self._state = state
        self._control: SegmentedControl | None = None
        self.no_change_button = Button(
            tr("No change"), self._confirm_unchanged, font_size=SMALL_FONT_PX, padding=4
        )
        self.no_change_button.setFixedWidth(_NO_CHANGE_WIDTH_PX)
        self.reexamine_button = Button(
            tr("Re-examine"),
            lambda: self.entered.emit(ExaminationStarted()),
            font_size=SMALL_FONT_PX,
            padding=8,
            icon="refresh-cw",
        )
        self.reexamine_button.setFixedWidth(self.reexamine_button.sizeHint().width())
        self._layout = create_row(self.no_change_button, self.reexamine_button, spacing=6)
        # In a layout of this widget, each new total would lay out the whole form again.
        self._row = QWidget(self)
        self._row.setLayout(self._layout)
        self._layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setFixedHeight(MIN_TOUCH_TARGET_PX)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._row.setGeometry(self.rect())

    def show_state(self, state: FormState) -> None:
        """Display the examinations of `state`, without emitting a signal."""
        self._state = state
        examinations = state.observation.examinations
        numbers = [examination.number for examination in examinations[-_MAX_SEGMENT_COUNT:]]
        numbers[0] = min(numbers[0], state.examination_number)
        control = self._get_control(numbers)
        control.set_value(state.examination_number if len(numbers) > 1 else None)
        for number, segment in control.segments.items():
            examination = examinations[number - 1]
            title = format_examination_title(examination, is_short=len(numbers) > 2)
            prefix = "… " if number == numbers[0] and len(examinations) > len(numbers) else ""
            segment.severity = "neutral" if examination.is_valid else "mild"
            segment.setText(prefix + self._append_trend(title, number, "\n"))
        answers = examinations[-1].answers
        is_partial = bool(answers and state.is_latest and self._get_unchanged_answers())
        self.no_change_button.setText(tr("Rest unchanged") if is_partial else tr("No change"))
        self.no_change_button.setEnabled(state.is_latest and bool(self._get_unchanged_answers()))
        self.reexamine_button.setEnabled(bool(answers))
        for button in (self.no_change_button, self.reexamine_button):
            button.setVisible(state.is_serial)

    def _append_trend(self, title: str, number: int, separator: str = " · ") -> str:
        if not self._state.shows_scores:
            return title
        examinations = self._state.observation.examinations
        return title + separator + format_examination_trend(examinations, number)

    def _get_control(self, numbers: list[int]) -> SegmentedControl:
        """Return the control, after rebuilding it if its segments are not those of `numbers`."""
        if self._control and list(self._control.segments) == numbers:
            return self._control
        if self._control:
            self._control.hide()
            self._control.deleteLater()
        options = [(number, "") for number in numbers]
        self._control = SegmentedControl(options, required=True, font_size=CAPTION_FONT_PX)
        self._control.selected.connect(self._select_examination)
        self._layout.insertWidget(0, self._control, 1)
        return self._control

    def _select_examination(self, number: int) -> None:
        examinations = self._state.observation.examinations
        earlier = examinations[: 1 - _MAX_SEGMENT_COUNT]
        if len(earlier) < 2 or number > len(earlier):
            self.selected.emit(number)
            return
        self.show_state(self._state)
        options = [
            (record.number, self._append_trend(format_examination_title(record), record.number))
            for record in earlier
        ]
        show_choices(self, tr("Earlier examinations"), options, self.selected.emit)

    def _get_unchanged_answers(self) -> dict[str, FieldValue]:
        answers = self._state.observation.examinations[-1].answers
        return compute_unchanged_answers(answers, self._state.previous_answers)

    def _confirm_unchanged(self) -> None:
        self.entered.emit(Answered(self._get_unchanged_answers()))
