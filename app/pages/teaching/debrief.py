"""The debrief: the trainee's run beside the answer key, scale, model and diagnosis."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from PySide6.QtWidgets import QGridLayout, QWidget

from app.formatting import format_answer, format_level, format_percent
from app.i18n import get_language, localise, tr
from app.pages.teaching.answer_key import build_replay_case
from app.pages.teaching.checks import CHECKS
from app.pages.teaching.debrief_timeline import build_timeline_card
from app.pages.teaching.grading import DESTINATION_CHOICES, GradedScenario
from app.pages.teaching.lesson_widgets import (
    build_lesson_banner,
    format_elapsed_time,
    format_lesson_reading,
)
from app.pages.teaching.pre_alert import build_pre_alert_text
from app.result.panel import ResultPanel
from app.result.prediction_panel import format_diagnosis
from app.result.split_view import SplitView
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.icons import Icon
from app.widgets.labels import Label, format_bullet_list
from app.widgets.layout import (
    Card,
    LayoutItem,
    ScrollArea,
    add_items,
    clear_layout,
    create_column,
    create_row,
)
from app.widgets.notices import SectionHeader
from app.widgets.segmented_control import SegmentedControl
from app.widgets.theme import Tone
from ingest.core.message import Message
from ingest.schema.catalogue import FIELDS
from ingest.schema.field import FieldValue
from models.triage.result import TriageResult

_RECOGNITION_ANSWERS = {
    "unaware_of_weakness": (Message("Admits deficit"), Message("Denies deficit")),
    "unaware_of_arm": (Message("Knows arm"), Message("Disowns arm")),
}


class _ComparisonRow(NamedTuple):
    label: str
    given: str
    expected: str
    is_correct: bool


class DebriefView(QWidget):
    """Shows the feedback on `graded` beside the result panel for the answer key.

    `on_next` starts the next patient of a drill; it is None outside one.
    """

    def __init__(
        self,
        workspace: Workspace,
        graded: GradedScenario,
        on_leave: Callable[[], object],
        on_next: Callable[[], object] | None = None,
    ) -> None:
        super().__init__()
        self._workspace, self.graded = workspace, graded
        self.result = ResultPanel()
        self.result.scroll_area.body.insertWidget(
            0, Label(tr("This panel shows Ictus given the right findings."), "caption")
        )
        self.result.show_triage(graded.key_triage, workspace.bundle, workspace.bundle_problem)
        self.result.ask_next_button.hide()
        buttons = [
            Button(tr("Replay"), self._replay_key, icon="circle-play"),
            Button(tr("Done"), on_leave, "plain" if on_next else "primary"),
        ]
        if on_next:
            buttons.append(Button(tr("Next patient"), on_next, "primary"))
        selector = SegmentedControl(
            [
                (_build_summary_cards, tr("Summary")),
                (lambda graded: [build_timeline_card(graded)], tr("Timeline")),
                (lambda graded: [_build_findings_card(graded)], tr("Findings")),
                (_build_pre_alert_cards, tr("Pre-alert")),
            ],
            required=True,
        )
        selector.set_value(_build_summary_cards)
        selector.selected.connect(self._show_cards)
        self._cards = ScrollArea(*_build_summary_cards(graded), spacing=6)
        feedback = QWidget()
        feedback.setLayout(create_column(selector, self._cards, spacing=6))
        banner = build_lesson_banner(graded.run.lesson, *buttons)
        layout = create_column(banner, SplitView(feedback, self.result), spacing=6)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def _show_cards(self, build_cards: Callable[[GradedScenario], list[Card]]) -> None:
        clear_layout(self._cards.body)
        add_items(self._cards.body, *build_cards(self.graded))
        self._cards.scroll_to_top()

    def _replay_key(self) -> None:
        case = build_replay_case(self.graded.run.lesson, self._workspace.protocol)
        self._workspace.show_page("replay", case)


def _build_summary_cards(graded: GradedScenario) -> list[Card]:
    tone: Tone = "good" if graded.is_passed else "danger"
    card = Card(
        Label(tr("Passed") if graded.is_passed else tr("Not passed"), "title", tone), spacing=6
    )
    for is_correct, title, details in _iter_criteria(graded):
        row_tone: Tone = "good" if is_correct else "danger"
        texts = create_column(Label(title, "strong", row_tone), spacing=0)
        if details:
            texts.addWidget(Label(details, "compact"))
        card.body.addLayout(create_row(Icon("check" if is_correct else "x", row_tone), texts))
    return [card, Card(*_iter_diagnosis_labels(graded), spacing=4)]


def _iter_criteria(graded: GradedScenario) -> Iterator[tuple[bool, str, str]]:
    """Yield whether each criterion is met, its title and its details."""
    is_correct = graded.is_destination_correct
    title = tr("Right destination") if is_correct else tr("Another destination was better")
    yield is_correct, title, _describe_destination(graded)
    if skipped := graded.skipped_checks:
        labels = (localise(CHECKS[name].label) for name in skipped)
        yield False, tr("Not checked, or not checked again after a change"), " · ".join(labels)
    for name in graded.missed_treatments:
        yield False, tr("Treatment not recorded"), FIELDS[name].label
    yield (
        graded.correct_finding_count == len(graded.findings) and graded.is_verdict_correct,
        _format_finding_count(graded),
        f"{tr('You')}: {localise(graded.trainee_triage.score.summary)}\n"
        f"{tr('Key')}: {localise(graded.key_triage.score.summary)}",
    )
    yield not graded.omissions, _format_omission_count(graded), ""
    departures = graded.run.list_actions("departure")
    scene_seconds = departures[0].seconds if departures else graded.run.seconds
    target_minutes = graded.key_triage.clocks.on_scene_target_minutes
    yield (
        scene_seconds <= 60 * target_minutes,
        tr("Decision at {time}", time=format_elapsed_time(graded.run.decision_seconds)),
        tr(
            "On scene for {time}; the target is {target:g} min.",
            time=format_elapsed_time(scene_seconds),
            target=target_minutes,
        ),
    )


def _format_finding_count(graded: GradedScenario) -> str:
    correct_count, graded_count = graded.correct_finding_count, len(graded.findings)
    return tr("Findings right: {right} of {scored}", right=correct_count, scored=graded_count)


def _format_omission_count(graded: GradedScenario) -> str:
    if not graded.omissions:
        return tr("The pre-alert left nothing out")
    return tr("Missing or wrong in the pre-alert: {count}", count=len(graded.omissions))


def _build_pre_alert_cards(graded: GradedScenario) -> list[Card]:
    tone: Tone = "danger" if graded.omissions else "good"
    omissions = Card(Label(_format_omission_count(graded), "heading", tone), tone=tone)
    if graded.omissions:
        add_items(
            omissions.body, Label(format_bullet_list([item.text for item in graded.omissions]))
        )
    row = create_row(spacing=16)
    for title, run, triage in (
        (tr("You"), graded.run, graded.trainee_triage),
        (tr("Key"), graded.key_run, graded.key_triage),
    ):
        text = Label(build_pre_alert_text(run, triage), "compact")
        row.addLayout(create_column(SectionHeader(title, "radio"), text, None), 1)
    return [omissions, Card(row)]


def _describe_destination(graded: GradedScenario) -> str:
    accepted = " / ".join(
        localise(DESTINATION_CHOICES[kind]) for kind in graded.accepted_destinations
    )
    lines = [tr("You chose: {where}", where=DESTINATION_CHOICES[graded.chosen_destination])]
    if graded.accepted_destinations != (graded.chosen_destination,):
        lines.append(tr("Counts as right: {where}", where=accepted))
    if graded.accepted_destinations != (graded.key_triage.destination.kind,):
        lines.append(
            tr("By the protocol: {destination}", destination=graded.key_triage.destination.label)
        )
        if graded.run.lesson.destinations:
            lines.append(tr("What counts as right here is the opinion of the case's author."))
    return "\n".join(lines)


def _iter_diagnosis_labels(graded: GradedScenario) -> Iterator[LayoutItem]:
    lesson, probabilities = graded.run.lesson, graded.key_triage.estimate.probabilities
    texts = lesson.get_texts(get_language())
    diagnosis = format_level(FIELDS["diagnosis"], lesson.diagnosis)
    yield Label(tr("Diagnosis: {diagnosis}", diagnosis=diagnosis), "heading", "accent")
    if texts.outcome:
        yield Label(texts.outcome)
    if probabilities:
        most_probable = max(probabilities, key=probabilities.__getitem__)
        values = {
            "diagnosis": format_diagnosis(most_probable),
            "share": format_percent(probabilities[most_probable]),
        }
        yield Label(tr("The model's first choice: {diagnosis}, {share}", **values), "muted")
    if graded.key_triage.estimate.withheld or (
        probabilities and graded.key_triage.estimate.uncertain
    ):
        yield Label(_describe_uncertainty(graded.key_triage), tone="warning")
    if texts.learning_point:
        yield Label(tr("Learning point"), "heading", "accent")
        yield Label(texts.learning_point)


def _describe_uncertainty(triage: TriageResult) -> str:
    """Return a statement that the model is uncertain, followed by the warnings of `triage`."""
    sentences = [tr("The model is uncertain here."), *map(localise, triage.estimate.warnings)]
    if triage.estimate.withheld:
        sentences.append(tr("So Ictus shows the crew no probabilities."))
    return " ".join(sentences)


def _build_findings_card(graded: GradedScenario) -> Card:
    grid = QGridLayout()
    for column_index, title in enumerate(("", tr("You"), tr("Key"))):
        grid.addWidget(Label(title, "strong"), 0, column_index)
        grid.setColumnStretch(column_index, 1)
    for row_index, row in enumerate(_iter_comparison_rows(graded), 1):
        symbol = "\N{CHECK MARK}" if row.is_correct else "\N{BALLOT X}"
        tone: Tone = "good" if row.is_correct else "danger"
        given = Label(f"{symbol} {localise(row.given)}", tone=tone)
        for column_index, label in enumerate((Label(row.label), given, Label(row.expected))):
            grid.addWidget(label, row_index, column_index)
    return Card(Label(_format_finding_count(graded), "heading", "accent"), grid)


def _format_recognition(name: str, value: FieldValue) -> str:
    return localise(_RECOGNITION_ANSWERS[name][bool(value)])


def _iter_comparison_rows(graded: GradedScenario) -> Iterator[_ComparisonRow]:
    """Yield rows for the scale, the pressure artefacts and the findings, incorrect ones first."""
    lesson = graded.run.lesson
    trainee_score, key_score = graded.trainee_triage.score, graded.key_triage.score
    yield _ComparisonRow(
        tr("Scale"),
        trainee_score.summary,
        key_score.summary,
        is_correct=(trainee_score.min, trainee_score.max) == (key_score.min, key_score.max),
    )
    status_texts = {True: tr("Pressure struck out"), False: tr("Pressure kept")}
    for index in sorted(graded.run.excluded_readings.keys() | lesson.artefact_indices):
        is_struck = index in graded.run.excluded_readings
        is_artefact = index in lesson.artefact_indices
        name = format_lesson_reading(lesson, lesson.readings[index])
        yield _ComparisonRow(
            name,
            status_texts[is_struck],
            status_texts[is_artefact],
            is_correct=is_struck == is_artefact,
        )
    for finding in sorted(graded.findings, key=lambda finding: finding.is_correct):
        format_value: Callable[[FieldValue], str] = partial(
            format_answer, FIELDS[finding.name], at=lesson.assessed_at
        )
        label = FIELDS[finding.name].label
        # "Does not recognise the arm: No" is hard to read.
        if finding.name in _RECOGNITION_ANSWERS:
            label = tr("Recognition")
            format_value = partial(_format_recognition, finding.name)
        given = tr("Not scored") if finding.given is None else format_value(finding.given)
        if not finding.was_examined:
            given = tr("Not examined")
        if finding.since_seconds:
            time = graded.run.get_time_at(finding.since_seconds)
            label = tr("{item}, from {time}", item=label, time=f"{time:%H:%M}")
        yield _ComparisonRow(
            label,
            given,
            format_value(finding.expected),
            is_correct=finding.is_correct,
        )
