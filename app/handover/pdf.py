"""Renders the full record of an episode as an A4 document for the hospital."""

import textwrap
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from typing import Final

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from app.formatting import format_level, format_percent, format_timestamp, list_cautions
from app.handover.history import (
    describe_anticoagulant,
    describe_onset_conflict,
    describe_patient,
    get_exclusions,
)
from app.handover.pdf_document import render_pdf
from app.handover.pdf_layout import (
    CONTENT_RECT,
    Block,
    Cell,
    Section,
    create_heading,
    create_row,
)
from app.handover.pdf_tables import (
    LABEL_WIDTH,
    build_history_section,
    build_timeline_section,
    iter_examination_sections,
)
from app.handover.phrasing import build_sentence, join_sentences, truncate_text
from app.handover.qr import render_qr_image
from app.handover.text import (
    Handover,
    build_radio_text,
    describe_arrival,
    describe_chosen_destination,
    describe_differing_advice,
)
from app.handover.vitals import format_vitals
from app.i18n import localise, tr
from app.widgets.ecg_painter import PAGE_SIZE_MM, format_ecg_measurements, paint_twelve_lead
from app.widgets.theme import DAY_THEME
from app.widgets.trend_plot import list_trend_markers, paint_trend
from ingest.core.message import Message
from ingest.core.times import from_wall_clock
from ingest.features import Observation
from ingest.schema.catalogue import FIELDS
from models.estimate import EVIDENCE_LABELS
from models.triage.result import TriageResult

_WIDTH: Final = CONTENT_RECT.width()
_QR_SIZE: Final = 170
_TREND_SIGNAL_HEIGHT, _TREND_AXIS_HEIGHT = 110, 70
_MIN_TREND_READINGS: Final = 3
_MAX_ID_LENGTH: Final = 80
_MAX_ROW_LENGTH: Final = 1200  # Characters. A longer text continues in another row.
# The label, the text colour and the background.
_SEVERITY_STYLES: Final = {
    "critical": (Message("CRITICAL"), DAY_THEME.danger, DAY_THEME.danger_tint),
    "warning": (Message("WARNING"), DAY_THEME.warning, DAY_THEME.warning_tint),
    "info": (Message("NOTE"), DAY_THEME.accent, DAY_THEME.accent_tint),
}


def render_handover_pdf(handover: Handover) -> bytes:
    """Return `handover` as a PDF file of one or more pages. A `QGuiApplication` must exist."""
    return render_pdf(
        _format_title(handover),
        lambda painter: _iter_sections(painter, handover),
        lambda painter, page_label: _paint_page_frame(painter, handover, page_label),
    )


def _format_title(handover: Handover) -> str:
    title = tr("Prehospital stroke record")
    return tr("FICTIONAL PATIENT. {title}", title=title) if handover.fictional else title


def _paint_page_frame(painter: QPainter, handover: Handover, page_label: str) -> None:
    """Paint the header and the footer, which identify a page that is separated from the rest."""
    triage = handover.triage
    observation, protocol = triage.observation, triage.protocol
    band = Cell("", colour=DAY_THEME.on_fill, background=DAY_THEME.plain_fill)
    source = (truncate_text(handover.unit_name, 40), format_timestamp(observation.assessed_at))
    header = create_row(
        painter,
        band._replace(text=_format_title(handover), width=430, font_size=14, bold=True),
        band._replace(
            text=" · ".join(filter(None, source)),
            width=_WIDTH - 430,
            font_size=13,
            is_right_aligned=True,
        ),
        line_colour=None,
    )
    header.paint(QRectF(CONTENT_RECT.left(), 38, _WIDTH, header.height))
    patient = (
        truncate_text(observation.form.get("id", ""), 30),
        describe_patient(observation.form),
    )
    protocol_name = truncate_text(f"{protocol.name} {protocol.version}", _MAX_ID_LENGTH)
    caution = tr("Ictus is not a certified medical device. The physician decides.")
    footer = create_row(
        painter,
        Cell(f"{caution}\n{tr('Protocol: {name}', name=protocol_name)}", 420, 9),
        Cell(
            f"{' · '.join(filter(None, patient))}\n{page_label}",
            _WIDTH - 420,
            9,
            is_right_aligned=True,
        ),
        line_colour=None,
    )
    footer.paint(QRectF(CONTENT_RECT.left(), CONTENT_RECT.bottom() + 6, _WIDTH, footer.height))


def _iter_sections(painter: QPainter, handover: Handover) -> Iterator[Section]:
    triage = handover.triage
    yield Section([], [_build_identity_block(painter, handover)])
    yield Section([create_heading(painter, tr("Alerts"))], [*_iter_alert_rows(painter, triage)])
    yield build_timeline_section(painter, handover)
    yield from iter_examination_sections(painter, triage)
    yield build_history_section(painter, triage)
    yield _build_vitals_section(painter, triage.observation)
    yield from _iter_ecg_sections(painter, handover)
    yield _build_text_section(painter, tr("Destination"), _iter_decision_texts(handover))
    notes = str(triage.observation.form.get("notes", ""))
    yield _build_text_section(painter, tr("Notes"), [("", line) for line in notes.splitlines()])


def _build_identity_block(painter: QPainter, handover: Handover) -> Block:
    """Return the patient's key facts, beside the QR code of the radio text."""
    observation = handover.triage.observation
    form, width = observation.form, _WIDTH - _QR_SIZE - 8
    facts = {
        tr("Patient ID"): truncate_text(form.get("id", ""), _MAX_ID_LENGTH) or tr("Not recorded"),
        tr("Last known well"): _format_onset(handover.triage),
        tr("Anticoagulation"): describe_anticoagulant(observation),
        tr("Allergies"): truncate_text(form.get("allergies", ""), _MAX_ROW_LENGTH)
        or tr("Not recorded"),
        tr("Transport"): join_sentences(
            describe_chosen_destination(handover),
            describe_arrival(handover),
            describe_differing_advice(handover),
        ),
    }
    title = build_sentence(describe_patient(form)).removesuffix(".")
    rows = [create_row(painter, Cell(title, width, 20, bold=True))]
    rows += (
        create_row(
            painter,
            Cell(label, 160, 12, colour=DAY_THEME.muted),
            Cell(text, width - 160, 12, bold=True),
        )
        for label, text in facts.items()
    )
    image = render_qr_image(build_radio_text(handover))

    def paint_block(rect: QRectF) -> None:
        top = rect.top()
        for row in rows:
            row.paint(QRectF(rect.left(), top, width, row.height))
            top += row.height
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        target = QRectF(rect.right() - _QR_SIZE, rect.top(), _QR_SIZE, _QR_SIZE)
        painter.drawImage(target, image.scaled(image.size() * 8))  # Viewers blur a small image.

    return Block(max(_QR_SIZE, sum(row.height for row in rows)), paint_block)


def _format_onset(triage: TriageResult) -> str:
    form = triage.observation.form
    well_at, found_at = form.get("last_known_well"), form.get("found_at")
    is_known = triage.onset.minutes_since_well is not None
    text = (
        format_timestamp(well_at) if isinstance(well_at, datetime) and is_known else tr("Unknown")
    )
    details = [text]
    if isinstance(found_at, datetime) and found_at != well_at:
        details.append(f"{tr('Time found')}: {format_timestamp(found_at)}")
    if form.get("on_waking"):
        details.append(tr("On waking"))
    return " · ".join(details)


def _iter_alert_rows(painter: QPainter, triage: TriageResult) -> Iterator[Block]:
    alerts: list[tuple[str, str]] = []
    if triage.observation.form.get("unstable"):
        alerts.append(("critical", tr("Unstable patient.")))
    if onset_conflict := describe_onset_conflict(triage):
        alerts.append(("warning", onset_conflict))
    # The model's disagreement is printed with its evidence, under Destination.
    alerts += ((a.severity, a.text) for a in triage.alerts if a.code != "model_disagrees")
    alerts += (("warning", exclusion) for exclusion in get_exclusions(triage))
    for severity, text in sorted(alerts, key=lambda alert: [*_SEVERITY_STYLES].index(alert[0])):
        label, colour, background = _SEVERITY_STYLES[severity]
        cell = Cell(localise(label), 80, 12, bold=True, colour=colour, background=background)
        yield create_row(
            painter,
            cell,
            cell._replace(text=localise(text), width=_WIDTH - 80, bold=severity == "critical"),
            line_colour=DAY_THEME.surface,
        )


def _build_vitals_section(painter: QPainter, observation: Observation) -> Section:
    text = tr("Latest: {vitals}", vitals=format_vitals(observation))
    row = create_row(painter, Cell(text), line_colour=None)
    heading = create_heading(painter, tr("Vitals"))
    counts = [len(observation.readings.get(name, ())) for name in ("sbp", "heart_rate", "spo2")]
    if max(counts) < _MIN_TREND_READINGS:
        return Section([heading], [row])
    markers = list_trend_markers(observation)
    chart = Block(
        _TREND_AXIS_HEIGHT + _TREND_SIGNAL_HEIGHT * sum(map(bool, counts)),
        partial(paint_trend, painter, readings=observation.readings, markers=markers),
    )
    return Section([heading, row], [chart])


def _build_text_section(painter: QPainter, title: str, texts: Iterable[tuple[str, str]]) -> Section:
    """Return a section of (label, text) rows. A row without a label takes the full width."""
    rows = []
    for label, text in texts:
        for part in textwrap.wrap(text, _MAX_ROW_LENGTH):
            if label:
                cells = Cell(label, LABEL_WIDTH), Cell(part, _WIDTH - LABEL_WIDTH)
                rows.append(create_row(painter, *cells))
            else:
                rows.append(create_row(painter, Cell(part), line_colour=None))
    return Section([create_heading(painter, title)], rows)


def _iter_decision_texts(handover: Handover) -> Iterator[tuple[str, str]]:
    triage, exclusions = handover.triage, get_exclusions(handover.triage)
    reasons = [reason for reason in triage.destination.reasons if reason not in exclusions]
    sentences = map(build_sentence, map(localise, (triage.destination.label, *reasons)))
    yield tr("Protocol's advice"), join_sentences(*sentences)
    yield tr("Drive times"), join_sentences(*map(localise, triage.route_notes))
    if decision := handover.decision:
        yield tr("Physician's reason"), decision.reason or ""
    yield tr("Model's second opinion"), _describe_estimate(triage)
    withheld = triage.estimate.withheld_reasons
    cautions = (localise(text) for text in list_cautions(triage) if text not in withheld)
    yield tr("Cautions"), join_sentences(*cautions)


def _describe_estimate(triage: TriageResult) -> str:
    estimate, model = triage.estimate, triage.model
    if model is None or not estimate.probabilities:
        return join_sentences(tr("No estimate."), *map(localise, estimate.withheld_reasons))
    parts = []
    for diagnosis, probability in estimate.probabilities.items():
        text = f"{format_level(FIELDS['diagnosis'], diagnosis)} {format_percent(probability)}"
        if estimate.intervals:
            low, high = map(format_percent, estimate.intervals[diagnosis])
            text = tr("{opinion} ({low} to {high})", opinion=text, low=low, high=high)
        parts.append(text)
    number = triage.routing_examination.number
    return join_sentences(
        build_sentence(localise(EVIDENCE_LABELS[model.evidence])),
        build_sentence(
            tr("Examination {number}", number=number), " · ".join(parts), separator=": "
        ),
        tr("The model is uncertain about this patient.") if estimate.uncertain else "",
        build_sentence(tr("Model: {name} {version}", name=model.name, version=model.version)),
    )


def _iter_ecg_sections(painter: QPainter, handover: Handover) -> Iterator[Section]:
    """Yield the latest 12-lead with traces, or else the latest one's measurements."""
    if handover.state is None:
        return
    ecgs = handover.state.recording.slice_until(
        handover.triage.observation.assessed_at
    ).twelve_leads
    if not ecgs:
        return
    ecg = next((ecg for ecg in reversed(ecgs) if ecg.leads), ecgs[-1])
    taken_at = format_timestamp(from_wall_clock(ecg.taken_at))
    if ecg.leads:
        caption = tr("12-lead, {time}. Reduced to fit: measure by the squares.", time=taken_at)
    else:
        caption = tr("12-lead, {time}. Its traces have not been read.", time=taken_at)
    if reading := " · ".join(filter(None, (format_ecg_measurements(ecg), *ecg.statements))):
        reading = truncate_text(reading, _MAX_ROW_LENGTH)
        caption += "\n" + tr("The monitor's reading, unconfirmed: {text}", text=reading)
    blocks = [
        create_heading(painter, tr("ECG")),
        create_row(painter, Cell(caption), line_colour=None),
    ]
    if ecg.leads:
        height = _WIDTH * PAGE_SIZE_MM.height() / PAGE_SIZE_MM.width()
        blocks.append(Block(height, partial(paint_twelve_lead, painter, twelve_lead=ecg)))
    yield Section(blocks[:-1], blocks[-1:])
