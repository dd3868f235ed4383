"""One hospital of the ranking, as a button."""

from collections.abc import Callable
from typing import Final, NamedTuple

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QPainter

from app.formatting import format_clock_time, format_drive_minutes, format_duration
from app.i18n import localise, tr
from app.pages.protocol_labels import HOSPITAL_KIND_LABELS
from app.widgets.buttons import Button
from app.widgets.fonts import (
    BODY_FONT_PX,
    CAPTION_FONT_PX,
    CONTROL_FONT_PX,
    create_font,
    measure_text,
)
from app.widgets.icons import draw_icon
from app.widgets.theme import ICON_PX, MIN_TOUCH_TARGET_PX, get_theme
from models.triage.ranking import HospitalOption
from models.triage.result import TriageResult

_NUMBER_WIDTH_PX: Final = 38
_TIME_WIDTH_PX: Final = 132
_PADDING_PX: Final = 12
_MIN_HEIGHT_PX: Final = 54
_TEXT_FLAGS: Final = Qt.AlignmentFlag.AlignLeft.value | Qt.TextFlag.TextWordWrap.value


class HospitalTexts(NamedTuple):
    """The translated texts of a row. `drive` and `arrival` are empty if unknown."""

    name: str = ""
    details: str = ""
    drive: str = ""
    arrival: str = ""


def describe_option(
    option: HospitalOption, triage: TriageResult, *, is_confirmed: bool
) -> HospitalTexts:
    """Return the texts for `option`. `is_confirmed` is whether the physician chose it."""
    hospital, ranking = option.hospital, triage.ranking
    details = [localise(HOSPITAL_KIND_LABELS[hospital.kind])]
    if is_confirmed or hospital == triage.destination.hospital:
        details.insert(0, tr("Confirmed") if is_confirmed else tr("Advised"))
    if not option.is_on_call:
        details.append(tr("not on call at arrival") if option.arrival else tr("not on call now"))
    if hospital.neurosurgery:
        details.append(tr("neurosurgery"))
    is_centre = "thrombectomy_centre" in option.kinds
    if not is_centre and (transfer := ranking.find_transfer(hospital, option.arrival)):
        centre, minutes = transfer
        details.append(tr("{drive} on to {name}", drive=format_duration(minutes), name=centre.name))
    if option.is_typed:
        details.append(tr("typed time"))
    if option.minutes is None or option.arrival is None:
        return HospitalTexts(hospital.name, " · ".join((*details, tr("no drive time"))))
    drive = format_drive_minutes(option.minutes, option.minutes_range)
    arrival = tr("arrival {time}", time=format_clock_time(option.arrival, ranking.now))
    if "arrived_at" in triage.observation.form:
        arrival = ""
    return HospitalTexts(hospital.name, " · ".join(details), drive, arrival)


class HospitalRow(Button):
    """Displays row `number` of the ranking, and calls `on_tap` when tapped."""

    def __init__(self, number: int, on_tap: Callable[[], object]) -> None:
        self._number, self._texts, self._is_on_call = number, HospitalTexts(), True
        super().__init__("", on_tap, "row")

    def show_texts(self, texts: HospitalTexts, *, is_selected: bool, is_on_call: bool) -> None:
        """Display `texts`. A tap that was aimed at another hospital in this row is discarded."""
        if texts.name != self._texts.name:
            self.mark_action_changed()
        self._texts, self._is_on_call = texts, is_on_call
        self.set_variant("advised row" if is_selected else "row")
        self.setText("\n".join(filter(None, texts)))

    def _measure_heights(self, width: int) -> tuple[int, int]:
        """Return the heights in px of the name and the details, in a row `width` px wide."""
        text_width = self._compute_text_width(width)
        return (
            measure_text(self._texts.name, BODY_FONT_PX, True, text_width)[1],
            measure_text(self._texts.details, CAPTION_FONT_PX, False, text_width)[1],
        )

    def _compute_text_width(self, width: int) -> int:
        time_width = _TIME_WIDTH_PX if self._texts.drive else 0
        return width - _NUMBER_WIDTH_PX - time_width - _PADDING_PX

    def _compute_required_size(self, width: int) -> QSize:
        height = sum(self._measure_heights(width)) + _PADDING_PX
        return QSize(MIN_TOUCH_TARGET_PX, max(_MIN_HEIGHT_PX, height))

    def _paint_text(self, painter: QPainter) -> None:
        theme, colour, texts = get_theme(), painter.pen().color(), self._texts
        name_height, details_height = self._measure_heights(self.width())
        top = (self.height() - name_height - details_height) // 2
        text_area = QRect(_NUMBER_WIDTH_PX, top, self._compute_text_width(self.width()), 1000)
        time_area = QRect(0, self.height() // 2 - 18, self.width() - _PADDING_PX, 19)
        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        painter.setFont(create_font(BODY_FONT_PX, bold=True))
        painter.drawText(text_area, _TEXT_FLAGS, texts.name)
        painter.setFont(create_font(CONTROL_FONT_PX, bold=True))
        number_area = QRect(0, 0, _NUMBER_WIDTH_PX, self.height())
        if not self._is_on_call:
            icon_area = QRect(0, self.height() // 2, _NUMBER_WIDTH_PX, ICON_PX - 2)
            draw_icon(painter, "ban", icon_area, theme.warning)
            number_area.translate(0, -10)
        painter.drawText(number_area, Qt.AlignmentFlag.AlignCenter, str(self._number))
        painter.drawText(time_area, right, texts.drive)
        painter.setFont(create_font(CAPTION_FONT_PX))
        painter.setPen(QColor(theme.muted) if colour == QColor(theme.text) else colour)
        painter.drawText(time_area.translated(0, 19), right, texts.arrival)
        if not self._is_on_call:
            painter.setPen(QColor(theme.warning))
        painter.drawText(text_area.translated(0, name_height), _TEXT_FLAGS, texts.details)
