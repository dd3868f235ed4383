"""The dialog that records the physician's destination, which may differ from the protocol's."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from app.formatting import format_drive_minutes
from app.i18n import tr
from app.result.destination_card import format_hospital, select_implied_hospital
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog
from app.widgets.fonts import BODY_FONT_PX, HEADING_FONT_PX
from app.widgets.keyboard import KeyboardDialog
from app.widgets.labels import Label
from app.widgets.layout import ScrollArea, add_items, create_column, create_row
from ingest.cases.events import DestinationDecided
from models.triage.destination import DESTINATION_LABELS, DestinationKind
from models.triage.protocol import Hospital

_DESTINATION_ICONS: dict[DestinationKind, str] = {
    "thrombectomy_centre": "brain",
    "stroke_unit": "hospital",
    "nearest_hospital": "siren",
}
_MAX_PREVIEW_LENGTH = 120
_SCROLL_MARGIN_PX = 200  # Keeps the first hospitals below a destination kind visible.


class DecisionDialog(Dialog):
    """Lists destination kinds and hospitals, and records the choice in `workspace`."""

    def __init__(self, owner: QWidget, workspace: Workspace) -> None:
        self._workspace = workspace
        self._decision = workspace.state.decision
        self._reason = self._decision.reason if self._decision else ""
        self._is_reason_edited = False
        self._kind_buttons: dict[DestinationKind, Button] = {}
        choices = [choice for kind in _DESTINATION_ICONS for choice in self._create_choices(kind)]
        is_scrollable = len(choices) > 6
        self._choice_list = choice_list = (
            ScrollArea(*choices) if is_scrollable else create_column(*choices)
        )
        self._recommendation_label = Label("", "muted")
        title = tr("Where are you going?")
        super().__init__(
            owner,
            title,
            self._recommendation_label,
            choice_list,
            width=620,
            full_height=is_scrollable,
        )
        self._reason_button = Button("", self._prompt_for_reason, "row", icon="message-square")
        add_items(self.body, self._reason_button)
        if self._decision:
            add_items(
                self.body, Button(tr("Take the decision back"), self._clear_decision, "quiet")
            )
        workspace.changed.connect(self._refresh)
        self._refresh()

    def open(self) -> None:
        """Open the dialog, and scroll to the destination that the protocol recommends."""
        super().open()
        recommended_button = self._kind_buttons.get(self._workspace.triage.destination.kind)
        if recommended_button and isinstance(choice_list := self._choice_list, ScrollArea):
            QTimer.singleShot(
                0,
                self,
                lambda: choice_list.ensureWidgetVisible(recommended_button, 0, _SCROLL_MARGIN_PX),
            )

    def _create_choices(self, kind: DestinationKind) -> list[QWidget]:
        """Return the button for `kind`, then rows for its on-call and off-call hospitals."""
        workspace = self._workspace
        eligible = [option.hospital for option in workspace.triage.ranking.list_eligible(kind)]
        implied = select_implied_hospital(kind, workspace.triage)
        kind_button = self._create_choice_button(
            DESTINATION_LABELS[kind], kind, implied.name if implied else None
        )
        kind_button.set_icon(_DESTINATION_ICONS[kind])
        kind_button.setMinimumHeight(60)
        self._kind_buttons[kind] = kind_button
        off_rota = [h for h in workspace.triage.protocol.list_hospitals(kind) if h not in eligible]
        return [
            kind_button,
            *(self._build_hospital_row(kind, h, is_on_call=True) for h in eligible),
            *(self._build_hospital_row(kind, h, is_on_call=False) for h in off_rota),
        ]

    def _build_hospital_row(
        self, kind: DestinationKind, hospital: Hospital, *, is_on_call: bool
    ) -> QWidget:
        text = format_hospital(hospital)
        option = self._workspace.triage.ranking.find(hospital.name)
        if option and option.minutes is not None:
            text = f"{text} · {format_drive_minutes(option.minutes, option.minutes_range)}"
        if not is_on_call:
            text = tr("{hospital} (not on call)", hospital=text)
        indented = QWidget()
        indented.setLayout(
            create_row(
                self._create_choice_button(text, kind, hospital.name, font_size=BODY_FONT_PX)
            )
        )
        indented.setContentsMargins(40, 0, 0, 0)
        return indented

    def _create_choice_button(
        self,
        text: str,
        kind: DestinationKind,
        hospital: str | None,
        font_size: int = HEADING_FONT_PX,
    ) -> Button:
        button = Button(
            text, partial(self._record_decision, kind, hospital), "row", font_size=font_size
        )
        current_choice = self._decision and (self._decision.kind, self._decision.hospital)
        button.setCheckable(True)
        button.setChecked(current_choice == (kind, hospital))
        return button

    def _refresh(self) -> None:
        recommended = self._workspace.triage.destination
        self._recommendation_label.setText(
            tr("By the protocol: {destination}", destination=recommended.label)
        )
        for kind, button in self._kind_buttons.items():
            button.set_variant("advised row" if kind == recommended.kind else "row")
        reason = self._reason[:_MAX_PREVIEW_LENGTH]
        self._reason_button.setText(
            tr("Reason: {reason}", reason=reason) if reason else tr("Add a reason (optional)")
        )

    def _prompt_for_reason(self) -> None:
        KeyboardDialog(self, tr("Reason"), self._set_reason, text=self._reason).open()

    def _set_reason(self, reason: str) -> None:
        self._reason, self._is_reason_edited = reason.strip(), True
        if self._decision:
            self._workspace.add_event(
                DestinationDecided(self._decision.kind, self._decision.hospital, self._reason)
            )
        self._refresh()

    def _record_decision(self, kind: DestinationKind, hospital: str | None) -> None:
        # The reason for one kind of destination would contradict another on the handover.
        keep_reason = self._is_reason_edited or (self._decision and self._decision.kind == kind)
        self.finish(
            self._workspace.add_event,
            DestinationDecided(kind, hospital, self._reason if keep_reason else ""),
        )
        self._workspace.show_page("handover")

    def _clear_decision(self) -> None:
        self.finish(self._workspace.add_event, DestinationDecided(None))
