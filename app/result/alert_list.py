"""A column of clinical alerts, with Yes and No buttons on those that ask a question."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from app.i18n import tr
from app.widgets.buttons import Button
from app.widgets.layout import create_column, create_row
from app.widgets.notices import AlertRow
from app.widgets.theme import MIN_TOUCH_TARGET_PX, SMALL_SPACING_PX
from ingest.cases.events import Answered
from models.triage.alert import Alert


class AlertList(QWidget):
    """Displays alerts in the given order, and emits `entered` with the answer to a question."""

    entered = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[AlertRow] = []
        self._alerts: tuple[Alert, ...] = ()
        self._rows_by_key: dict[tuple[str, str | None], AlertRow] = {}
        self._layout = create_column(spacing=SMALL_SPACING_PX)
        self.setLayout(self._layout)
        self.hide()

    def show_alerts(self, alerts: Sequence[Alert]) -> None:
        """Display `alerts`, or hide the list if there are none.

        Each code keeps its row, so a button never starts to answer a different question.
        """
        if tuple(alerts) == self._alerts:
            return
        self._alerts, previous_rows = tuple(alerts), self.rows
        self.rows = [*map(self._get_row, alerts)]
        for row in previous_rows:
            self._layout.removeWidget(row)
            if row not in self.rows:
                row.hide()
        for row, alert in zip(self.rows, alerts, strict=True):
            self._layout.addWidget(row)
            row.set_alert(alert.text, alert.severity)
        self.setHidden(not alerts)

    def _get_row(self, alert: Alert) -> AlertRow:
        key = alert.code, alert.field
        if key not in self._rows_by_key:
            self._rows_by_key[key] = row = AlertRow()
            if alert.field:
                self._add_answer_buttons(row, alert.field)
        return self._rows_by_key[key]

    def _add_answer_buttons(self, row: AlertRow, field_name: str) -> None:
        buttons = [
            Button(text, partial(self._emit_answer, field_name, value), padding=4)
            for value, text in ((False, tr("No")), (True, tr("Yes")))
        ]
        for button in buttons:
            button.setFixedWidth(MIN_TOUCH_TARGET_PX)
        row.body.setDirection(row.body.Direction.LeftToRight)
        row.body.setStretch(0, 1)
        row.body.addLayout(create_row(*buttons, spacing=SMALL_SPACING_PX))

    def _emit_answer(self, field_name: str, value: bool) -> None:
        self.entered.emit(Answered({field_name: value}))
