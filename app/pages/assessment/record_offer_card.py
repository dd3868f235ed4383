"""The card that offers a patient record, with what it would fill in and what it contradicts."""

from collections.abc import Mapping
from functools import partial

from app.formatting import format_answer, format_time_with_age
from app.i18n import localise, tr
from app.session.record_import import RecordOffer
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.icons import Icon
from app.widgets.labels import Label
from app.widgets.layout import Card, create_row
from ingest.schema.catalogue import FIELDS
from ingest.schema.field import FieldValue


class RecordOfferCard(Card):
    """Shows the pending record of `workspace`. With a warning, declining is the default."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._controller = workspace.start_monitor_import()
        self._shown_offer: RecordOffer | None = None
        self.details = Label()
        self.warnings = Label("", "strong", "warning")
        self.fill_button = Button("", self._accept_offer)
        self.replace_button = Button(
            tr("Replace my entries"), partial(self._accept_offer, replace_entered=True)
        )
        self.decline_button = Button(tr("Not this patient"), self._controller.decline_record)
        heading = Label(tr("Is this your patient's record?"), "heading")
        super().__init__(
            create_row(Icon("clipboard-list", "accent", size=24), heading),
            self.details,
            self.warnings,
            create_row(self.fill_button, self.decline_button),
            self.replace_button,
            outlined=True,
        )
        self._controller.changed.connect(self.refresh)
        self.hide()

    def refresh(self) -> None:
        """Show the current offer, or hide the card. The card must have a parent."""
        offer = self._controller.record_offer
        if offer == self._shown_offer:
            return
        previous, self._shown_offer = self._shown_offer, offer
        self.setVisible(offer is not None)
        if offer is None:
            return
        if previous:  # A tap that is already under way was aimed at the previous offer.
            for button in (self.fill_button, self.replace_button, self.decline_button):
                button.mark_action_changed()
        record = offer.imported.record
        written = format_time_with_age(
            offer.imported.modified_at.astimezone(), self._workspace.clock()
        )
        details = [record.name, tr("File written: {time}", time=written)]
        if offer.additions:
            details.append(tr("Fills in: {values}", values=self._format_values(offer.additions)))
        details += map(localise, record.warnings)
        warnings = [localise(warning) for warning in offer.warnings]
        if offer.conflicts:
            warnings += (
                tr("You entered: {values}", values=self._format_values(offer.entered)),
                tr("The record says: {values}", values=self._format_values(offer.conflicts)),
            )
        self.details.setText("\n".join(filter(None, details)))
        self.warnings.set_text_or_hide("\n".join(warnings))
        self.set_tone("warning" if warnings else "accent")
        self.fill_button.setText(tr("Fill in empty fields") if warnings else tr("Yes, fill in"))
        self.fill_button.set_variant("plain" if warnings else "primary")
        self.fill_button.setVisible(bool(offer.additions))
        self.replace_button.setVisible(bool(offer.conflicts))
        self.decline_button.set_variant("primary" if offer.warnings else "plain")

    def _format_values(self, values: Mapping[str, FieldValue]) -> str:
        now = self._workspace.clock()
        return "  ·  ".join(
            f"{localise(FIELDS[name].label)} {format_answer(FIELDS[name], value, now)}"
            for name, value in values.items()
        )

    def _accept_offer(self, *, replace_entered: bool = False) -> None:
        if self._shown_offer:
            self._controller.accept_record(self._shown_offer, replace_entered=replace_entered)
