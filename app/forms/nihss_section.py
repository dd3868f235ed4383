"""The NIHSS section: the full NIHSS with its running total, the GCS and other findings."""

from PySide6.QtGui import QResizeEvent

from app.forms.examination_switcher import format_examination_title
from app.forms.section import FormSection, FormState
from app.i18n import tr
from app.widgets.labels import Label
from app.widgets.layout import Card, create_row
from app.widgets.theme import MARGIN_PX, SPACING_PX
from ingest.schema.catalogue import GCS_PARTS, NIHSS_ITEMS
from ingest.schema.columns import encode_form
from models.scales.definitions import NIHSS_ITEM_NUMBERS, SCALES

_HEADER_HEIGHT_PX = 44


class NihssSection(FormSection):
    """The totals stay above the scrolling items."""

    def __init__(self) -> None:
        super().__init__()
        self.total_label = Label("", "title", wrap=False)
        self._progress_label = Label("", "small", wrap=False)
        self._examination_label = Label("", "label", wrap=False)
        row = create_row(
            self.total_label, self._progress_label, None, self._examination_label, spacing=MARGIN_PX
        )
        self._header = Card(row, tone="accent")
        self._header.body.setContentsMargins(MARGIN_PX, 0, MARGIN_PX, 0)
        self._header.setParent(self)
        self.setViewportMargins(0, _HEADER_HEIGHT_PX + SPACING_PX + 4, 0, 0)
        for name, number in NIHSS_ITEM_NUMBERS.items():
            self.add_row(name, number, show_points=True)
        self.add_row("nihss")
        self.add_heading(tr("Glasgow Coma Scale"), "eye")
        for name in GCS_PARTS:
            self.add_row(name, show_points=True)
        self.add_row("gcs")
        self.add_heading(tr("Other findings"), "hand")
        self.add_rows(("grip", "unstable"))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        width = self.viewport().width() - 2 * MARGIN_PX
        self._header.setGeometry(MARGIN_PX, SPACING_PX, width, _HEADER_HEIGHT_PX)

    def show_state(self, state: FormState) -> None:
        super().show_state(state)
        totals = SCALES["nihss"].score_columns(encode_form(state.form))
        low, high = int(totals.low[0]), int(totals.high[0])
        self.total_label.setText(f"NIHSS {low}" if low == high else f"NIHSS {low}–{high}")
        answered_count = sum(name in state.form for name in NIHSS_ITEMS)
        self._progress_label.setText(
            tr("{count} of {total} items", count=answered_count, total=len(NIHSS_ITEMS))
        )
        examination = state.observation.examinations[state.examination_number - 1]
        self._examination_label.setText(format_examination_title(examination))
