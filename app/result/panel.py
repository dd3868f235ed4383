"""The result panel, shared by the live case, replay and teaching."""

from PySide6.QtCore import QCoreApplication, QEvent, Qt, Signal
from PySide6.QtWidgets import QBoxLayout, QWidget

from app.formatting import list_cautions
from app.i18n import localise, tr
from app.result.alert_list import AlertList
from app.result.destination_card import Confirmation, DestinationCard, describe_disagreement
from app.result.explanation_worker import ExplanationWorker, get_target_class
from app.result.panel_geometry import SECTION_SPACING_PX, PanelSections
from app.result.prediction_panel import PredictionPanel, PredictionSummary
from app.result.scale_card import ScaleCard, describe_routing
from app.widgets.buttons import Button
from app.widgets.fonts import SMALL_FONT_PX
from app.widgets.labels import Label, format_bullet_list
from app.widgets.layout import ScrollArea, create_column, create_row
from app.widgets.notices import AlertRow, CaveatRow
from app.widgets.theme import SMALL_SPACING_PX, SPACING_PX
from models.bundle import Bundle
from models.scales.unanswered_items import get_worded_field
from models.triage.result import TriageResult


class ResultPanel(QWidget):
    """Displays the destination, the scale's sum, the alerts and the model's estimate.

    The owner can add buttons to `actions_row`, and widgets to `scroll_area.body`.
    """

    entered = Signal(object)  # A case event that answers an alert's question.
    field_requested = Signal(str)  # The field name, when Ask next is tapped.
    updated = Signal()  # The triage or its advice changed.

    triage: TriageResult

    def __init__(self) -> None:
        super().__init__()
        self._is_wide = False
        self.next_field_name: str | None = None
        self.explanation_worker = ExplanationWorker(self)
        self.explanation_worker.ready.connect(self._show_advice)
        self.destination_card, self.scale_card = DestinationCard(), ScaleCard()
        self.disagreement_card = AlertRow()
        self.critical_alerts, self.other_alerts = AlertList(), AlertList()
        for alert_list in (self.critical_alerts, self.other_alerts):
            alert_list.entered.connect(self.entered)
        self.destination_notes = CaveatRow(icon="map-pin")
        self.route_comparison = CaveatRow(icon="route")
        self.warnings = CaveatRow()
        self.prediction_panel, self.prediction_summary = PredictionPanel(), PredictionSummary()
        self.scroll_area = ScrollArea(
            self.other_alerts,
            self.destination_notes,
            self.prediction_panel,
            self.prediction_summary,
            self.route_comparison,
            self.warnings,
            spacing=SECTION_SPACING_PX,
        )
        self._sections = PanelSections(
            destination=self.destination_card,
            disagreement=self.disagreement_card,
            scale=self.scale_card,
            critical_alerts=self.critical_alerts,
            critical_area=ScrollArea(self.critical_alerts),
            scroll_area=self.scroll_area,
            footer=self._build_footer(),
            notices=(self.other_alerts, self.destination_notes),
            prediction=self.prediction_panel,
            summary=self.prediction_summary,
        )
        for widget in (
            self.destination_card,
            self.disagreement_card,
            self.scale_card,
            self._sections.critical_area,
            self.scroll_area,
            self._sections.footer,
        ):
            widget.setParent(self)
        self.setContentsMargins(SPACING_PX, SPACING_PX, SPACING_PX, SMALL_SPACING_PX)

    def _build_footer(self) -> QWidget:
        self.ask_next_button = Button(
            "", self._request_next_field, font_size=SMALL_FONT_PX, padding=6
        )
        why_button = Button(
            tr("Why?"), self._open_explanation_dialog, font_size=SMALL_FONT_PX, padding=10
        )
        questions_row = create_row(why_button, self.ask_next_button, spacing=SECTION_SPACING_PX)
        questions_row.setStretch(1, 1)
        self.actions_row = create_row(spacing=SECTION_SPACING_PX)
        self._buttons_layout = create_column(
            questions_row, self.actions_row, spacing=SECTION_SPACING_PX
        )
        disclaimer = Label(tr("Not a certified medical device. You decide."), "caption")
        disclaimer.setAlignment(Qt.AlignmentFlag.AlignCenter)
        footer = QWidget()
        footer.setLayout(create_column(self._buttons_layout, disclaimer, spacing=2))
        return footer

    def set_wide(self, is_wide: bool) -> None:
        """Lay out the sections in two columns if `is_wide`, else in one."""
        if is_wide == self._is_wide:
            return
        self._is_wide = is_wide
        direction = QBoxLayout.Direction
        self._buttons_layout.setDirection(
            direction.LeftToRight if is_wide else direction.TopToBottom
        )
        for index in (0, 1):
            self._buttons_layout.setStretch(index, int(is_wide))
        self._arrange_sections()

    def compute_wide_height(self, width: int) -> int:
        """Return the height in px that shows the alerts and the probability at `width` px."""
        margins = self.contentsMargins()
        height = self._sections.measure_wide_height(width - margins.left() - margins.right())
        return height + margins.top() + margins.bottom()

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize, QEvent.Type.Show):
            self._arrange_sections()
        return super().event(event)

    def _arrange_sections(self) -> None:
        if self.isVisible():
            self._sections.arrange(self.contentsRect(), is_wide=self._is_wide)
            self.scroll_area.settle_layout()

    def show_triage(
        self,
        triage: TriageResult,
        bundle: Bundle | None,
        model_error: str = "",
        confirmation: Confirmation | None = None,
    ) -> None:
        """Display `triage`, computed with `bundle`. `model_error` explains a `bundle` of None.

        With a `confirmation`, the physician's destination replaces the advised one.
        """
        self.triage = triage
        self.destination_card.show_triage(triage, confirmation)
        self.disagreement_card.set_alert(describe_disagreement(triage, confirmation), "warning")
        self.scale_card.show_triage(triage)
        self.critical_alerts.show_alerts([a for a in triage.alerts if a.severity == "critical"])
        self.other_alerts.show_alerts([a for a in triage.alerts if a.severity != "critical"])
        self.destination_notes.set_text_or_hide(format_bullet_list(_list_notes(triage)))
        summaries = [route.summary for route in triage.routes]
        self.route_comparison.set_text_or_hide(format_bullet_list(summaries))
        cautions = [text for text in list_cautions(triage) if text not in triage.estimate.warnings]
        self.warnings.set_text_or_hide(format_bullet_list(cautions))
        self.prediction_panel.show_triage(triage, model_error)
        self.prediction_summary.show_triage(triage)
        self.explanation_worker.request_advice(triage, bundle)
        self._show_advice()
        # Qt merges this with the sections' own requests, so they are arranged once.
        QCoreApplication.postEvent(self, QEvent(QEvent.Type.LayoutRequest))
        if self._is_wide:
            self.updateGeometry()

    def _show_advice(self) -> None:
        columns = self.triage.routing_examination.observation.columns
        self.prediction_panel.show_advice(
            self.explanation_worker.advice, columns, get_target_class(self.triage)
        )
        self._show_next_question()
        self.updated.emit()

    def _show_next_question(self) -> None:
        """Offer the first item that the protocol needs, or else the model's question."""
        advice = self.explanation_worker.advice
        model_choice = advice.question.name if advice and advice.question else None
        name = next(iter(self.triage.open_items), model_choice)
        if name != self.next_field_name:
            self.next_field_name = name
            self.ask_next_button.mark_action_changed()
        self.ask_next_button.setEnabled(name is not None)
        if name is None:
            self.ask_next_button.setText(tr("Ask next"))
        else:
            label = get_worded_field(name, self.triage.observation.form).label
            self.ask_next_button.setText(tr("Ask next: {question}", question=label))

    def _request_next_field(self) -> None:
        if self.next_field_name:
            self.field_requested.emit(self.next_field_name)

    def _open_explanation_dialog(self) -> None:
        from app.result.explanation_dialog import ExplanationDialog  # Not needed at start-up.

        ExplanationDialog(self).open()


def _list_notes(triage: TriageResult) -> list[str]:
    """Return the reasons and route notes that the destination and scale cards omit."""
    displayed = (localise(triage.score.summary), describe_routing(triage))
    reasons = [text for text in triage.destination.reasons[1:] if localise(text) not in displayed]
    return [*triage.route_notes[1:], *reasons]
