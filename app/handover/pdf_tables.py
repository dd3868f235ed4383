"""Builds the PDF's tables: the timeline, the examinations side by side and the history."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import batched
from typing import Final

from PySide6.QtGui import QPainter

from app.formatting import format_answer, format_level, format_timestamp
from app.handover.examinations import select_reported_scores
from app.handover.findings import describe_answer, format_inline_label
from app.handover.pdf_layout import CONTENT_RECT, Cell, Section, create_heading, create_row
from app.handover.phrasing import truncate_text
from app.handover.text import Handover
from app.handover.timeline import build_timeline
from app.i18n import localise, tr
from app.widgets.theme import DAY_THEME
from ingest.core.message import Message
from ingest.schema.catalogue import (
    EXAMINATION_FIELDS,
    FIELDS,
    NIHSS_ITEMS,
    POSTERIOR_SIGNS,
    get_group_fields,
)
from ingest.schema.field import UNTESTABLE, Field, FieldValue
from models.triage.examinations import ExaminationResult
from models.triage.result import TriageResult

LABEL_WIDTH: Final = 170
_WIDTH: Final = CONTENT_RECT.width()
_MAX_EXAMINATION_COLUMNS: Final = 5
_MAX_CELL_LENGTH: Final = 300
_NOT_RECORDED: Final = "—"
# These fields' own labels are negative, so "No" beside them would be a double negative.
_RECOGNITION_LABELS: Final = {
    "unaware_of_weakness": Message("Awareness of the deficit"),
    "unaware_of_arm": Message("Recognition of the arm"),
}
_FIELDS_SHOWN_ELSEWHERE: Final = (
    "notes", "anticoagulant", "anticoagulant_drug", "anticoagulant_last_dose", "allergies",
)  # fmt: skip


def build_timeline_section(painter: QPainter, handover: Handover) -> Section:
    """Return the timeline of `handover`. A date is printed only where it changes."""
    rows, previous_date = [], ""
    for entry in build_timeline(handover):
        date, _, time = format_timestamp(entry.time).partition(" ")
        rows.append(
            create_row(
                painter,
                Cell("" if date == previous_date else date, 80, colour=DAY_THEME.muted),
                Cell(time, 48, bold=True),
                Cell(entry.event, 180),
                Cell(entry.details, _WIDTH - 308),
            )
        )
        previous_date = date
    return Section([create_heading(painter, tr("Timeline"))], rows)


def iter_examination_sections(painter: QPainter, triage: TriageResult) -> Iterator[Section]:
    """Yield the examinations as columns, in tables of at most five. Abnormal answers are bold."""
    examinations = [item for item in triage.examinations if item.answers]
    for group in batched(examinations, _MAX_EXAMINATION_COLUMNS, strict=False):
        width = (_WIDTH - LABEL_WIDTH) / len(group)
        titles = (_format_examination_title(triage, item) for item in group)
        header = create_row(
            painter,
            Cell(
                tr("— means not examined or incomplete"), LABEL_WIDTH, 10, background=DAY_THEME.chip
            ),
            *(Cell(title, width, bold=True, background=DAY_THEME.chip) for title in titles),
        )
        scale_names = {
            name: None for item in group for name in select_reported_scores(triage, item)
        }
        rows = [
            create_row(
                painter,
                Cell(localise(group[0].scales[name].label), LABEL_WIDTH, bold=True),
                *(Cell(_format_score(triage, item, name), width, bold=True) for item in group),
            )
            for name in scale_names
        ]
        rows += (
            create_row(
                painter,
                Cell(localise(_RECOGNITION_LABELS.get(field.name, field.label)), LABEL_WIDTH),
                *(_create_answer_cell(field, item, width) for item in group),
            )
            for field in _list_answered_fields(group)
        )
        unexamined = [
            format_inline_label(FIELDS[name].label)
            for name in (*NIHSS_ITEMS, *POSTERIOR_SIGNS)
            if not any(name in item.answers for item in group)
        ]
        if unexamined:
            text = tr("Not examined: {items}.", items=", ".join(unexamined))
            rows.append(create_row(painter, Cell(text, font_size=10, colour=DAY_THEME.muted)))
        yield Section([create_heading(painter, tr("Examinations")), header], rows)


def _list_answered_fields(examinations: Sequence[ExaminationResult]) -> list[Field]:
    """Return the items that any of `examinations` answers. Recorded totals are scale rows."""
    return [
        field
        for name, field in FIELDS.items()
        if name in EXAMINATION_FIELDS
        and field.kind != "number"
        and any(name in examination.answers for examination in examinations)
    ]


def _format_examination_title(triage: TriageResult, examination: ExaminationResult) -> str:
    name = tr("Examination {number}", number=examination.number)
    title = f"{name}\n{format_timestamp(examination.assessed_at)[-5:]}"
    if not examination.valid:
        return f"{title}\n{tr('Before glucose correction')}"
    if examination is triage.routing_examination and len(triage.examinations) > 1:
        return f"{title}\n{tr('Basis of the advice')}"
    return title


def _format_score(triage: TriageResult, examination: ExaminationResult, name: str) -> str:
    if (score := select_reported_scores(triage, examination).get(name)) is None:
        return _NOT_RECORDED
    total = localise(score.total_text)
    if score.positive is None:
        return total if score.min == score.max else tr("Incomplete")
    if not examination.valid:
        return tr("{points}, not valid", points=total)
    if score.positive:
        return tr("{points}, positive", points=total)
    return tr("{points}, negative", points=total)


def _create_answer_cell(field: Field, examination: ExaminationResult, width: float) -> Cell:
    value = examination.answers.get(field.name)
    if value is None:
        return Cell(_NOT_RECORDED, width, colour=DAY_THEME.muted)
    text = format_level(field, value)
    if value == UNTESTABLE:
        return Cell(text, width)
    if field.name in _RECOGNITION_LABELS:
        text = (describe_answer(field.name, value) or text).capitalize()
    elif field.kind == "level":
        text = f"{value} · {text}"
    normal_value = field.bounds[1] if field.name.startswith("gcs_") else 0
    if value == normal_value:
        return Cell(text, width)
    return Cell(text, width, bold=True, background=DAY_THEME.warning_tint)


def build_history_section(painter: QPainter, triage: TriageResult) -> Section:
    """Return the history answers in two columns, followed by the names of the unanswered ones."""
    form, now = triage.observation.form, triage.observation.assessed_at
    fields = [
        field
        for field in (
            FIELDS["prior_mrs"],
            *get_group_fields("story"),
            *get_group_fields("neurologist"),
        )
        if field.name not in _FIELDS_SHOWN_ELSEWHERE
    ]
    cells = [
        cell
        for field in fields
        if field.name in form
        for cell in _create_history_cells(field, form[field.name], now)
    ]
    rows = [create_row(painter, *group) for group in batched(cells, 4, strict=False)]
    if unanswered := [
        format_inline_label(field.label) for field in fields if field.name not in form
    ]:
        text = tr("Not recorded: {items}.", items=", ".join(unanswered))
        rows.append(create_row(painter, Cell(text, font_size=10, colour=DAY_THEME.muted)))
    return Section([create_heading(painter, tr("History"))], rows)


def _create_history_cells(field: Field, value: FieldValue, now: datetime) -> tuple[Cell, Cell]:
    text = truncate_text(format_answer(field, value, now), _MAX_CELL_LENGTH)
    label_width = LABEL_WIDTH + 30
    return (
        Cell(localise(field.label), label_width),
        Cell(text, _WIDTH / 2 - label_width, bold=value is not False),
    )
