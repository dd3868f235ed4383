"""The card that says where to go: the protocol's advice, or the physician's confirmed choice."""

from dataclasses import dataclass

from app.formatting import format_clock_time, format_drive_minutes, list_open_items
from app.i18n import localise, tr
from app.widgets.fonts import HEADING_FONT_PX, SMALL_FONT_PX, TITLE_FONT_PX, create_font
from app.widgets.icons import Icon
from app.widgets.labels import Label
from app.widgets.layout import Card, create_column, create_row
from app.widgets.theme import MARGIN_PX, SPACING_PX, Tone
from ingest.cases.events import DestinationDecided
from ingest.core.times import compute_minutes_between
from models.triage.destination import DESTINATION_LABELS, DestinationKind
from models.triage.protocol import Hospital
from models.triage.result import TriageResult
from models.triage.route_notes import MAX_POSITION_AGE_MINUTES

# Red is reserved for critical alerts. A stroke unit is not green: a negative scale does not
# exclude an occlusion.
DESTINATION_TONES: dict[str, Tone] = {
    "thrombectomy_centre": "accent",
    "stroke_unit": "plain",
    "nearest_hospital": "warning",
    "undecided": "plain",
}
_MAX_LISTED_HOSPITALS = 2
_MAX_TITLE_LENGTH = 22
_MAX_NAME_LENGTH = 80


@dataclass(frozen=True)
class Confirmation:
    """The physician's `decision`, and the kind that the protocol advised then, if recorded."""

    decision: DestinationDecided
    advised_kind: str | None = None

    @property
    def kind(self) -> DestinationKind:
        """The decided kind; `undecided` if a case file holds one that this version lacks."""
        return next(
            (kind for kind in DESTINATION_LABELS if kind == self.decision.kind), "undecided"
        )


def format_hospital(hospital: Hospital) -> str:
    """Return the name of `hospital`, followed by its phone number if it has one."""
    return f"{hospital.name} · {_format_phone(hospital)}" if hospital.phone else hospital.name


def select_implied_hospital(kind: DestinationKind, triage: TriageResult) -> Hospital | None:
    """Return the quickest eligible hospital of `kind`, else the only one, else None."""
    option = triage.ranking.select(kind)
    return option.hospital if option else None


def get_deciding_reason(triage: TriageResult) -> str:
    """Return the untranslated reason that decides the destination; empty if it is the scale."""
    reason = next(iter(triage.destination.reasons), "")
    return "" if reason == triage.score.summary else reason


def describe_disagreement(triage: TriageResult, confirmation: Confirmation | None) -> str:
    """Return the protocol's current advice if it is not the confirmed destination, else ""."""
    advice = triage.destination
    if confirmation and (hospital := triage.on_call_alternative):
        return tr("On call at the arrival: {hospital}.", hospital=format_hospital(hospital))
    if confirmation is None or advice.kind == confirmation.kind:
        return ""
    if confirmation.advised_kind not in (None, advice.kind):
        text = tr("The advice has changed: {destination}.", destination=advice.label)
    elif advice.kind == "undecided":
        return ""
    else:
        text = tr("The protocol advises: {destination}.", destination=advice.label)
    return f"{text} {localise(get_deciding_reason(triage))}".strip()


class DestinationCard(Card):
    """Displays a destination with its hospital, phone, drive time and deciding reason."""

    def __init__(self) -> None:
        self.status_label = Label("", "overline")
        self.destination_label = Label("", "title")
        self._hospital_label = Label("", "title")
        self._phone_icon, self._phone_label = Icon("phone", size=16), Label("", "label")
        self._drive_icon, self._drive_label = Icon("ambulance", size=18), Label("", "caption")
        self._details_label = Label("", "compact")
        contact_row = create_row(
            self._phone_icon, self._phone_label, self._drive_icon, self._drive_label, spacing=5
        )
        contact_row.setStretch(1, 4)
        contact_row.setStretch(3, 6)
        super().__init__(
            create_column(
                self.status_label, self.destination_label, self._hospital_label, spacing=0
            ),
            contact_row,
            self._details_label,
            spacing=3,
        )
        self.body.setContentsMargins(MARGIN_PX, SPACING_PX, SPACING_PX, SPACING_PX)

    def show_triage(self, triage: TriageResult, confirmation: Confirmation | None = None) -> None:
        """Display the destination of `confirmation`, or else the one that `triage` advises."""
        kind = confirmation.kind if confirmation else triage.destination.kind
        if confirmation:
            decision = confirmation.decision
            time = format_clock_time(decision.at, triage.observation.assessed_at)
            status, name = tr("Confirmed {time}", time=time), decision.hospital or ""
            hospital = next((h for h in triage.protocol.hospitals if h.name == name), None)
        else:
            hospital = select_implied_hospital(kind, triage)
            status = tr("Destination") if kind == "undecided" else tr("Advised destination")
            name = hospital.name if hospital else ""
        self.status_label.setText(status)
        self._show_title(kind, name)
        self._phone_label.set_text_or_hide(_format_phone(hospital) if hospital else "")
        self._drive_label.set_text_or_hide(_format_transport(triage))
        self._phone_icon.setHidden(self._phone_label.isHidden())
        self._drive_icon.setHidden(self._drive_label.isHidden())
        details = [] if name else _describe_hospitals(kind, triage)
        if kind == triage.destination.kind:
            details = [get_deciding_reason(triage), *list_open_items(triage), *details]
        details += triage.route_notes[:1]  # The card is pinned; the panel lists the others.
        self._details_label.set_text_or_hide("\n".join(map(localise, filter(None, details))))
        self._set_colours(kind)

    def _show_title(self, kind: DestinationKind, hospital_name: str) -> None:
        self.destination_label.setText(DESTINATION_LABELS[kind])
        if len(hospital_name) > _MAX_NAME_LENGTH:
            hospital_name = f"{hospital_name[:_MAX_NAME_LENGTH]}…"
        self._hospital_label.set_text_or_hide(hospital_name)
        for label, font_size in (
            (self.destination_label, SMALL_FONT_PX if hospital_name else TITLE_FONT_PX),
            (self._hospital_label, _select_name_font_size(hospital_name)),
        ):
            if label.font().pixelSize() != font_size:
                label.setFont(create_font(font_size, bold=True))

    def _set_colours(self, kind: DestinationKind) -> None:
        tone, is_filled = DESTINATION_TONES[kind], kind != "undecided"
        self.set_tone(tone, filled=is_filled)
        for label in (
            self.status_label,
            self.destination_label,
            self._hospital_label,
            self._phone_label,
            self._drive_label,
            self._details_label,
        ):
            label.set_tone(tone, filled=is_filled)
        for icon in (self._phone_icon, self._drive_icon):
            icon.set_icon(icon.name, tone, filled=is_filled)


def _select_name_font_size(hospital_name: str) -> int:
    if len(hospital_name) <= _MAX_TITLE_LENGTH:
        return TITLE_FONT_PX
    return HEADING_FONT_PX if len(hospital_name) <= 2 * _MAX_TITLE_LENGTH else SMALL_FONT_PX


def _format_phone(hospital: Hospital) -> str:
    # No-break spaces prevent a line break inside the number.
    return hospital.phone.replace(" ", "\N{NO-BREAK SPACE}")


def _format_transport(triage: TriageResult) -> str:
    clocks, observation = triage.clocks, triage.observation
    if clocks.expected_arrival is None:
        return ""
    time = format_clock_time(clocks.expected_arrival, observation.assessed_at)
    if "arrived_at" in observation.form or clocks.drive_minutes is None:
        return tr("Arrived at {time}", time=time)
    # A typed time, or one from a lost fix, counts from the past: it is not the time left.
    minutes_left = compute_minutes_between(observation.assessed_at, clocks.expected_arrival)
    if clocks.drive_minutes - minutes_left > MAX_POSITION_AGE_MINUTES:
        return tr("arrival {time}", time=time)
    drive = format_drive_minutes(clocks.drive_minutes, clocks.drive_minutes_range)
    return tr("{drive} · arrival {time}", drive=drive, time=time)


def _describe_hospitals(kind: DestinationKind, triage: TriageResult) -> list[str]:
    hospitals = [option.hospital for option in triage.ranking.list_eligible(kind)]
    if len(hospitals) > _MAX_LISTED_HOSPITALS:
        return [tr("{count} eligible hospitals", count=len(hospitals))]
    if (
        not hospitals
        and kind != "undecided"
        and (phone := triage.protocol.coordinating_centre_phone)
    ):
        return [tr("Coordinating centre · {phone}", phone=phone)]
    return [*map(format_hospital, hospitals)]
