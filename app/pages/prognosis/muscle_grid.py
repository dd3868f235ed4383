"""The grid of the 20 key muscles: current grades, motor scores and six-month predictions."""

from collections.abc import Sequence
from functools import partial

from numpy.typing import ArrayLike
from PySide6.QtCore import QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QGridLayout, QSizePolicy, QWidget

from app.formatting import format_percent
from app.i18n import localise, tr
from app.widgets.buttons import ChoiceGroup
from app.widgets.labels import Label
from app.widgets.layout import create_column, create_row
from app.widgets.theme import CORNER_RADIUS_PX, create_font, get_theme
from ingest.schema.catalogue import FIELDS, KEY_MUSCLES, LOWER_MYOTOMES, UPPER_MYOTOMES
from ingest.schema.field import UNTESTABLE, FieldValue, Form
from models.inference.probability import Float64Array
from models.prognosis.motor_scores import (
    GRADE_COUNT,
    LOWER_MUSCLES,
    UPPER_MUSCLES,
    compute_expected_score,
    compute_motor_score,
    list_muscles,
    reshape_by_muscle,
)

# One column per limb, in myotome order. The patient's right is on the left, as on the worksheet.
LIMBS = tuple(
    list_muscles(myotomes, [side])
    for myotomes in (UPPER_MYOTOMES, LOWER_MYOTOMES)
    for side in ("right", "left")
)
MUSCLE_ORDER = tuple(muscle for limb in LIMBS for muscle in limb)

_TILE_HEIGHT_PX = 60
_MIN_TILE_WIDTH_PX = 170
_MIN_HISTOGRAM_TILE_WIDTH_PX = 220  # A narrower tile shows the prediction as text only.
_PADDING_PX = 8
_BAR_PITCH_PX = 13
_ALIGN_CENTRE = Qt.AlignmentFlag.AlignCenter
_ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


def _format_grade(grade: FieldValue | None) -> str:
    if grade is None:
        return "–"
    return tr("NT") if grade == UNTESTABLE else str(grade)


class MuscleTile(QAbstractButton):
    """A muscle's name and `grade`, with a histogram of the predicted `distribution` over 0 to 5."""

    def __init__(self, muscle: str) -> None:
        super().__init__()
        self.grade: FieldValue | None = None
        self.distribution: Float64Array | None = None
        self.setText(localise(FIELDS[muscle].label))
        self.setCheckable(True)
        self.setAutoExclusive(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(_MIN_TILE_WIDTH_PX, _TILE_HEIGHT_PX)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, is_selected = get_theme(), self.isChecked()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setBrush(QColor(theme.accent_tint if is_selected else theme.control))
            painter.setPen(
                QPen(QColor(theme.accent if is_selected else theme.border), 3 if is_selected else 1)
            )
            frame = QRectF(self.rect()).adjusted(1.5, 1.5, -1.5, -1.5)
            painter.drawRoundedRect(frame, CORNER_RADIUS_PX, CORNER_RADIUS_PX)
            painter.setPen(QColor(theme.text))
            text_width = self.width() - self._get_histogram_width() - 2 * _PADDING_PX
            text_rect = QRect(_PADDING_PX + 2, 5, text_width, 20)
            painter.setFont(create_font(14))
            painter.drawText(text_rect, _ALIGN_LEFT, self.text())
            painter.setFont(create_font(22, bold=True))
            painter.drawText(
                text_rect.adjusted(0, 20, 0, 30), _ALIGN_LEFT, _format_grade(self.grade)
            )
            if self.distribution is not None:
                self._paint_prediction(
                    painter, self.distribution, text_rect.adjusted(40, 20, 0, 30)
                )

    def _get_histogram_width(self) -> int:
        return GRADE_COUNT * _BAR_PITCH_PX if self.width() >= _MIN_HISTOGRAM_TILE_WIDTH_PX else 0

    def _paint_prediction(
        self, painter: QPainter, distribution: Float64Array, text_rect: QRect
    ) -> None:
        theme, modal_grade = get_theme(), int(distribution.argmax())
        painter.setFont(create_font(15))
        painter.drawText(
            text_rect, _ALIGN_LEFT, f"→ {modal_grade} ({format_percent(distribution[modal_grade])})"
        )
        if not self._get_histogram_width():
            return
        painter.setFont(create_font(11))
        painter.setPen(QColor(theme.muted))
        baseline_y = self.height() - 18
        for grade, probability in enumerate(distribution):
            left = self.width() - _PADDING_PX - (GRADE_COUNT - grade) * _BAR_PITCH_PX
            height = 1 + probability * (baseline_y - _PADDING_PX)
            painter.fillRect(
                QRectF(left + 1, baseline_y - height, _BAR_PITCH_PX - 2, height),
                theme.get_foreground("accent"),
            )
            painter.drawText(QRect(left, baseline_y, _BAR_PITCH_PX, 14), _ALIGN_CENTRE, str(grade))


class MuscleGrid(QWidget):
    """Grade entry for the selected muscle. Entering a grade selects the next ungraded muscle."""

    answered = Signal(str, object)  # The muscle's name, and its grade or None if cleared.

    def __init__(self) -> None:
        super().__init__()
        self._form: dict[str, FieldValue] = {}
        self._probabilities: ArrayLike | None = None
        self.selected_muscle = MUSCLE_ORDER[0]
        self.tiles = {muscle: MuscleTile(muscle) for muscle in MUSCLE_ORDER}
        self.upper_score, self.lower_score = Label("", "strong"), Label("", "strong")
        self.prompt_label = Label("", "strong", wrap=False)
        self.prediction_label = Label("", "small")
        self.prediction_label.setAlignment(
            Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        )
        self.grade_row = ChoiceGroup(_list_grade_options())
        # The default policy caps the height at the size hint, which clips wrapped text.
        self.grade_row.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        self.grade_row.selected.connect(self._set_grade)
        heading = create_row(self.prompt_label, self.prediction_label)
        heading.setStretch(1, 1)
        self.setLayout(
            create_column(self._build_tile_grid(), heading, self.grade_row, None, spacing=6)
        )
        self._refresh()

    def _build_tile_grid(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setSpacing(4)
        grid.addWidget(self.upper_score, 0, 0, 1, 2)
        grid.addWidget(self.lower_score, 0, 2, 1, 2)
        for column_index, limb in enumerate(LIMBS):
            grid.setColumnStretch(column_index, 1)
            for row_index, muscle in enumerate(limb, 1):
                grid.addWidget(self.tiles[muscle], row_index, column_index)
                self.tiles[muscle].clicked.connect(partial(self._select_muscle, muscle))
        return grid

    def set_form(self, form: Form) -> None:
        """Show the muscle grades in `form`, without emitting `answered`."""
        grades = {muscle: form[muscle] for muscle in KEY_MUSCLES if muscle in form}
        if self._form and not grades:  # A new patient.
            self.selected_muscle = MUSCLE_ORDER[0]
        self._form = grades
        self._refresh()

    def show_prediction(self, probabilities: ArrayLike | None) -> None:
        """Show `probabilities`, the outputs of a `muscles` bundle. None clears the prediction."""
        self._probabilities = probabilities
        self._refresh()

    def _select_muscle(self, muscle: str, _checked: bool = True) -> None:
        self.selected_muscle = muscle
        self._refresh()

    def _set_grade(self, grade: FieldValue | None) -> None:
        muscle = self.selected_muscle
        self._form.pop(muscle, None)
        if grade is not None:
            self._form[muscle] = grade
            index = MUSCLE_ORDER.index(muscle)
            ungraded = (
                name
                for name in MUSCLE_ORDER[index:] + MUSCLE_ORDER[:index]
                if name not in self._form
            )
            self.selected_muscle = next(ungraded, muscle)
        self.show_prediction(None)  # The prediction is stale.
        self.answered.emit(muscle, grade)

    def _refresh(self) -> None:
        predicted = None if self._probabilities is None else reshape_by_muscle(self._probabilities)
        for index, muscle in enumerate(KEY_MUSCLES):
            tile = self.tiles[muscle]
            tile.grade = self._form.get(muscle)
            tile.distribution = None if predicted is None else predicted[index]
            tile.update()
        tile, field = self.tiles[self.selected_muscle], FIELDS[self.selected_muscle]
        tile.setChecked(True)
        self.grade_row.set_value(tile.grade)
        self.prompt_label.setText(f"{localise(field.label)}: {localise(field.hint)}")
        self.prediction_label.setText(_format_grade_distribution(tile.distribution))
        self.upper_score.setText(self._format_motor_score(tr("Upper motor score"), UPPER_MUSCLES))
        self.lower_score.setText(self._format_motor_score(tr("Lower motor score"), LOWER_MUSCLES))

    def _format_motor_score(self, name: str, muscles: Sequence[str]) -> str:
        score = compute_motor_score(self._form, muscles)
        if score.total is None:
            text = tr("{name} {low} to {high} of 50", name=name, low=score.low, high=score.high)
        else:
            text = tr("{name} {total} of 50", name=name, total=score.total)
        if self._probabilities is None:
            return text
        expected_score = round(compute_expected_score(self._probabilities, muscles))
        return tr("{score} → about {later}", score=text, later=expected_score)


def _list_grade_options() -> list[tuple[FieldValue, str]]:
    levels = FIELDS[KEY_MUSCLES[0]].levels
    options: list[tuple[FieldValue, str]] = [
        (grade, f"{grade}\n{localise(text)}") for grade, text in levels.items()
    ]
    return [*options, (UNTESTABLE, f"{tr('NT')}\n{tr('Cannot test')}")]


def _format_grade_distribution(distribution: Float64Array | None) -> str:
    if distribution is None:
        return ""
    probabilities = ",  ".join(
        f"{grade} = {format_percent(probability)}" for grade, probability in enumerate(distribution)
    )
    return tr("Grade at six months: {chances}", chances=probabilities)
