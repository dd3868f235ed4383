"""The scale sections of the Why? dialog: sums, findings and the comparison of examinations."""

from collections.abc import Iterator

from PySide6.QtWidgets import QGridLayout, QWidget

from app.formatting import list_cautions
from app.handover.examinations import describe_findings
from app.handover.findings import has_findings_examined
from app.handover.phrasing import build_sentence
from app.i18n import localise, tr
from app.result.scale_card import build_sum_chips, describe_routing
from app.widgets.chips import ChipRow
from app.widgets.labels import Label, LabelStyle, format_bullet_list
from app.widgets.layout import Card
from app.widgets.notices import AlertRow, CaveatRow, SectionHeader
from app.widgets.theme import SMALL_SPACING_PX
from models.scales.score import ScaleScore
from models.triage.examinations import ExaminationResult
from models.triage.result import TriageResult


def iter_routing_widgets(triage: TriageResult) -> Iterator[QWidget]:
    """Yield the protocol's sum, the findings, the reasons, the alerts and each examination."""
    routing, routing_text = triage.routing_examination, describe_routing(triage)
    card = _build_sum_card(triage.score, "title")
    for text in filter(None, (_describe_examination(routing), routing_text)):
        card.body.addWidget(Label(text))
    yield card
    yield SectionHeader(tr("Advised destination"), "map-pin")
    yield Label(triage.destination.label, "strong")
    displayed = (localise(triage.score.summary), routing_text)
    if reasons := [text for text in triage.destination.reasons if localise(text) not in displayed]:
        yield Label(format_bullet_list(reasons))
    yield Label(tr("Protocol: {name}", name=triage.protocol.name), "caption")
    if triage.alerts:
        yield SectionHeader(tr("Alerts"), "triangle-alert")
        yield from (AlertRow(alert.text, alert.severity) for alert in triage.alerts)
    yield CaveatRow(
        format_bullet_list([t for t in list_cautions(triage) if t not in triage.estimate.warnings])
    )
    examinations = [item for item in triage.examinations if item.answers]
    if len(examinations) > 1:
        yield SectionHeader(tr("Examinations"), "stethoscope")
        yield from (_build_examination_card(item, triage) for item in examinations)


def iter_other_scale_widgets(triage: TriageResult) -> Iterator[QWidget]:
    """Yield the sum of every scale except the protocol's, for the routing examination."""
    yield SectionHeader(tr("Other scales"), "list-checks")
    yield Label(tr("A dashed item is unanswered, and makes the total a range."), "caption")
    container = QWidget()
    grid = QGridLayout(container)
    grid.setContentsMargins(0, 0, 0, 0)
    scores = {n: s for n, s in triage.scales.items() if n != triage.protocol.scale.name}
    if nihss := scores.pop("nihss", None):
        yield _build_sum_card(nihss, "strong")
    for index, score in enumerate(scores.values()):
        card = _build_sum_card(score, "strong")
        card.body.addStretch(1)
        grid.addWidget(card, *divmod(index, 2))
        grid.setColumnStretch(index % 2, 1)
    yield container


def _build_sum_card(score: ScaleScore, style: LabelStyle) -> Card:
    card = Card(
        Label(score.summary, style), ChipRow(build_sum_chips(score)), spacing=6, outlined=True
    )
    if score.cut_off is not None:
        card.body.addWidget(Label(tr("Cut-off: {points}", points=score.cut_off), "caption"))
    return card


def _build_examination_card(examination: ExaminationResult, triage: TriageResult) -> Card:
    title = tr("Examination {number}", number=examination.number)
    if not examination.valid:
        title = f"{title} · {tr('Not valid for routing: low glucose.')}"
    elif examination is triage.routing_examination:
        title = f"{title} · {tr('Used for the destination')}"
    names = dict.fromkeys((triage.protocol.scale.name, "race", "nihss"))
    return Card(
        Label(title, "strong"),
        Label(_describe_examination(examination)),
        Label(" · ".join(localise(examination.scales[name].summary) for name in names), "small"),
        ChipRow(build_sum_chips(examination.scales[triage.protocol.scale.name])),
        spacing=SMALL_SPACING_PX,
        outlined=True,
    )


def _describe_examination(examination: ExaminationResult) -> str:
    answers = examination.answers
    return build_sentence(describe_findings(answers)) if has_findings_examined(answers) else ""
