"""The routing scale's total, its sum item by item, and its trend across examinations."""

from collections.abc import Iterable
from dataclasses import replace

from PySide6.QtWidgets import QWidget

from app.i18n import localise, tr
from app.widgets.chips import Chip, ChipRow
from app.widgets.fonts import HEADING_FONT_PX, TITLE_FONT_PX, create_font, measure_text
from app.widgets.labels import Label
from app.widgets.layout import Card, create_column
from app.widgets.theme import MARGIN_PX, SMALL_SPACING_PX, SPACING_PX
from models.scales.score import ScaleScore, ScoreItem
from models.triage.examinations import ExaminationResult
from models.triage.result import TriageResult
from models.triage.routing_verdict import iter_examination_reasons

_DISPLAYED_SCALES = ("madrid_direct", "race", "nihss")
_DEDUCTION_LABELS = ("Pressure", "Age")
_MAX_TREND_LENGTH = 4
_TITLE_WIDTH_PX = 290


def build_sum_chips(score: ScaleScore) -> list[Chip]:
    """Return a chip for each term of `score`, or one chip if only its total was recorded."""
    if score.is_recorded:
        return [Chip(tr("Recorded total, without items"))]
    return build_item_chips(score.items)


def build_item_chips(items: Iterable[ScoreItem]) -> list[Chip]:
    """Return a chip for each of `items`. Those that score are tinted, and open ones dashed."""
    return [
        Chip(item.text, "accent" if item.min and not item.is_open else "plain", item.is_open)
        for item in items
    ]


def describe_routing(triage: TriageResult) -> str:
    """Return which examination routes, or that none is valid; empty for a single valid one."""
    routing = triage.routing_examination
    if not routing.valid:
        return tr("Not valid for routing: low glucose.") if routing.answers else ""
    if len(triage.examinations) == 1:
        return ""
    reasons = iter_examination_reasons(triage.examinations, routing, triage.protocol)
    return localise(next(reasons, "")) or tr("From examination {number}.", number=routing.number)


def format_trend_total(examination: ExaminationResult, scale_name: str) -> str:
    """Return `examination`'s total on the scale `scale_name`, marked if it cannot route."""
    total = localise(examination.scales[scale_name].total_text)
    return total if examination.valid else tr("{total} (not valid)", total=total)


class ScaleCard(Card):
    """Displays the protocol's scale. The owner hides `details` when there is no room for it."""

    def __init__(self) -> None:
        self.summary_label = Label("", "title")
        self.routing_label = Label("", "caption")
        self.sum_chips = ChipRow()
        self.trend_label = Label("", "label")
        self._other_scales_label = Label("", "caption")
        self.header, self.details = QWidget(), QWidget()
        self.header.setLayout(create_column(self.summary_label, self.routing_label, spacing=0))
        details_layout = create_column(
            self.sum_chips, self.trend_label, self._other_scales_label, spacing=SMALL_SPACING_PX
        )
        details_layout.setContentsMargins(0, SMALL_SPACING_PX, 0, 0)
        self.details.setLayout(details_layout)
        super().__init__(self.header, self.details, spacing=0)
        self.body.setContentsMargins(MARGIN_PX, SPACING_PX, MARGIN_PX, SPACING_PX)

    def show_triage(self, triage: TriageResult) -> None:
        """Display the routing examination of `triage` on the protocol's scale."""
        summary, is_valid = localise(triage.score.summary), triage.routing_examination.valid
        self.summary_label.setText(summary)
        is_title = is_valid and measure_text(summary, TITLE_FONT_PX, True)[0] <= _TITLE_WIDTH_PX
        font_size = TITLE_FONT_PX if is_title else HEADING_FONT_PX
        if self.summary_label.font().pixelSize() != font_size:
            self.summary_label.setFont(create_font(font_size, bold=True))
        notes = (describe_routing(triage), _describe_deductions(triage))
        self.routing_label.set_text_or_hide("\n".join(filter(None, notes)))
        self.routing_label.set_tone("plain" if is_valid else "danger")
        # "Age 0" would read as the patient's age. Why? lists every term.
        score = triage.score
        items = [i for i in score.items if i.min or i.max or i.label not in _DEDUCTION_LABELS]
        self.sum_chips.set_chips(build_sum_chips(replace(score, items=tuple(items))))
        self.trend_label.set_text_or_hide(_format_trend(triage))
        self._other_scales_label.setText(
            " · ".join(
                localise(triage.scales[name].summary)
                for name in _DISPLAYED_SCALES
                if name != triage.protocol.scale.name
            )
        )


def _describe_deductions(triage: TriageResult) -> str:
    """Return a negative total's deductions if RACE is positive, since `details` may be hidden."""
    deductions = [item.text for item in triage.score.items if item.max < 0]
    race = triage.scales["race"]
    if triage.score.positive is not False or not (deductions and race.positive):
        return ""
    return " · ".join(map(localise, (*deductions, race.summary)))


def _format_trend(triage: TriageResult) -> str:
    examinations = [item for item in triage.examinations if item.answers]
    if len(examinations) < 2:
        return ""
    totals = [format_trend_total(item, triage.protocol.scale.name) for item in examinations]
    if len(totals) > _MAX_TREND_LENGTH:
        totals = [totals[0], "…", *totals[1 - _MAX_TREND_LENGTH :]]
    return tr("Trend: {totals}", totals=" → ".join(totals))
