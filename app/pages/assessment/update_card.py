"""The Handover tab's card with what the destination has not been told yet."""

from datetime import datetime

from app.formatting import format_destination_kind
from app.handover.phrasing import format_spoken_time, join_sentences, truncate_text
from app.handover.text import Handover
from app.handover.update import build_last_call_handover, build_update_text
from app.i18n import tr
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.fonts import HEADING_FONT_PX, create_font
from app.widgets.labels import Label
from app.widgets.layout import Card, create_row
from ingest.cases.events import DestinationDecided, UpdateGiven

_MAX_NAME_LENGTH = 60


class UpdateCard(Card):
    """Shows the changes since the last call of `workspace`'s live case. Hidden before the first."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._last_call: Handover | None = None
        self._last_call_key: object = None
        self._title_label, self._text_label = Label("", "overline"), Label()
        self._text_label.setFont(create_font(HEADING_FONT_PX))
        self._given_button = Button(tr("Update given"), self._record_update, icon="check")
        title_row = create_row(self._title_label, self._given_button)
        title_row.setStretch(0, 1)
        super().__init__(title_row, self._text_label, spacing=4)

    def show_handover(self, handover: Handover) -> None:
        """Display how `handover`, the live one, differs from the last call."""
        workspace, observation = self._workspace, handover.triage.observation
        calls, pre_alert_at = workspace.state.calls, observation.form.get("pre_alert_at")
        key = (workspace.case, pre_alert_at, calls, workspace.protocol, workspace.bundle)
        if key != self._last_call_key:
            self._last_call_key = key
            self._last_call = build_last_call_handover(workspace.case, handover, workspace.bundle)
        self.setVisible(self._last_call is not None)
        if self._last_call is None or not isinstance(pre_alert_at, datetime):
            return
        is_diverted = workspace.state.is_diverted
        if is_diverted:
            title, text = tr("Destination changed"), _describe_diversion(handover)
        else:
            text = build_update_text(self._last_call, handover)
            is_update = len(calls) > 1
            called_at = calls[-1].at if is_update else pre_alert_at
            time = format_spoken_time(called_at, observation.assessed_at)
            title = _format_title(time, is_update=is_update, has_changes=bool(text))
        if text != self._text_label.text():
            # A tap must not mark as given a change that appeared while the finger was moving.
            self._given_button.mark_action_changed()
        self._title_label.setText(title)
        self._text_label.set_text_or_hide(text)
        # After a diversion, the primary button records the new pre-alert.
        self._given_button.setVisible(bool(text) and not is_diverted)
        self.set_tone("warning" if text else "good")

    def _record_update(self) -> None:
        self._workspace.add_event(UpdateGiven(at=self._workspace.clock()))


def _format_title(time: str, *, is_update: bool, has_changes: bool) -> str:
    if is_update:
        changed = tr("Changed since the call {time}", time=time)
        return changed if has_changes else tr("Nothing new since the call {time}", time=time)
    changed = tr("Changed since the pre-alert {time}", time=time)
    return changed if has_changes else tr("Nothing new since the pre-alert {time}", time=time)


def _describe_diversion(handover: Handover) -> str:
    called = handover.state.calls[-1].decision if handover.state else None
    return join_sentences(
        tr(
            "{place} has had no pre-alert: read it the whole text.",
            place=_format_place(handover.decision),
        ),
        tr("Cancel the pre-alert at {place}.", place=_format_place(called)),
    )


def _format_place(decision: DestinationDecided | None) -> str:
    if decision is None:
        return ""
    name = truncate_text(decision.hospital or "", _MAX_NAME_LENGTH)
    return name or format_destination_kind(decision.kind)
