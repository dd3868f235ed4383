"""The trainee's timeline beside the answer key's."""

from collections.abc import Iterator
from itertools import groupby

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout

from app.i18n import localise, tr
from app.pages.teaching.checks import CHECKS
from app.pages.teaching.grading import GradedScenario
from app.pages.teaching.lesson_widgets import describe_action, format_elapsed_time
from app.pages.teaching.scenario_run import Action, ScenarioRun
from app.widgets.icons import Icon
from app.widgets.labels import Label
from app.widgets.layout import Card, create_column, create_row
from app.widgets.notices import CaveatRow, SectionHeader
from app.widgets.theme import LARGE_SPACING_PX, SPACING_PX

_ACTION_ICONS = {
    "check": "stethoscope",
    "stage": "bell",
    "treatment": "syringe",
    "decision": "map-pin",
    "departure": "ambulance",
    "pre_alert": "radio",
    "update": "radio",
}


def build_timeline_card(graded: GradedScenario) -> Card:
    """Return a card with a column for the trainee's actions and one for the key's."""
    row = create_row(spacing=LARGE_SPACING_PX)
    for title, run in ((tr("You"), graded.run), (tr("Key"), graded.key_run)):
        heading = tr(
            "{who}: decision at {time}", who=title, time=format_elapsed_time(run.decision_seconds)
        )
        row.addLayout(create_column(Label(heading, "strong"), _build_action_grid(run), None), 1)
    note = CaveatRow(tr("The key's times assume 30 seconds for each check and its entry."))
    return Card(SectionHeader(tr("Timeline"), "timer"), row, note)


def _build_action_grid(run: ScenarioRun) -> QGridLayout:
    grid = QGridLayout()
    grid.setSpacing(SPACING_PX)
    grid.setColumnStretch(2, 1)
    for index, (action, text) in enumerate(_iter_timeline_rows(run)):
        time_label = Label(format_elapsed_time(action.seconds), "label", wrap=False)
        icon = Icon(_ACTION_ICONS[action.kind], "accent", size=18)
        grid.addWidget(time_label, index, 0, Qt.AlignmentFlag.AlignTop)
        grid.addWidget(icon, index, 1, Qt.AlignmentFlag.AlignTop)
        label = Label(text, "label" if action.kind == "decision" else "compact")
        label.setAlignment(Qt.AlignmentFlag.AlignTop)
        grid.addWidget(label, index, 2)
    return grid


def _iter_timeline_rows(run: ScenarioRun) -> Iterator[tuple[Action, str]]:
    """Yield each action with its text. Consecutive checks share a row."""
    for kind, group in groupby(run.actions, key=lambda action: action.kind):
        actions = list(group)
        if kind == "check":
            labels = dict.fromkeys(localise(CHECKS[action.subject].label) for action in actions)
            yield actions[0], " · ".join(labels)
        else:
            yield from ((action, describe_action(run, action)) for action in actions)
