"""What the trainee has seen and heard during a scenario, newest first."""

from app.formatting import format_duration
from app.i18n import get_language, localise, tr
from app.pages.teaching.checks import CHECKS, QUESTION_CHECKS
from app.pages.teaching.lesson_widgets import describe_action
from app.pages.teaching.narration import describe_findings
from app.pages.teaching.pictures import PictureButton
from app.pages.teaching.scenario_run import Action, ScenarioRun
from app.widgets.labels import Label
from app.widgets.layout import Card, ScrollArea
from app.widgets.theme import SMALL_SPACING_PX, SPACING_PX, Tone
from models.triage.route_comparison import DRIVE_LABELS


class ScenarioFeed(ScrollArea):
    """A card for the vignette of `run`, and one for each of its actions."""

    def __init__(self, run: ScenarioRun) -> None:
        super().__init__(spacing=SMALL_SPACING_PX)
        self._run = run
        self._shown_actions: set[Action] = set()
        lesson, texts = run.lesson, run.lesson.get_texts(get_language())
        lines = [texts.vignette]
        lines += [
            f"{localise(label)}: {format_duration(lesson.drive_minutes[name])}"
            for name, label in DRIVE_LABELS.items()
            if name in lesson.drive_minutes
        ]
        if lesson.hides_findings:
            hint = tr("Examine and ask with these buttons, and record what you find in the form.")
            self.body.addWidget(Label(hint, "caption"))
        self._add_card(texts.title, "\n".join(lines), lesson.picture)

    def show_new_actions(self) -> None:
        """Add a card for each action that has none yet, and scroll to it."""
        for action in self._run.actions:
            if action not in self._shown_actions:
                self._shown_actions.add(action)
                self._add_action_card(action)
                self.scroll_to_top()

    def _add_action_card(self, action: Action) -> None:
        run, time = self._run, self._run.get_time_at(action.seconds)
        if action.kind == "check":
            check, values = CHECKS[action.subject], run.compute_true_values(action.seconds)
            text = describe_findings(check.fields, values, time) or tr("No information.")
            self._add_card(f"{time:%H:%M} · {localise(check.label)}", text)
        elif action.kind == "stage":
            stage = run.lesson.stages[int(action.subject)]
            # A witness volunteers new history. New findings have to be examined for.
            changed_names = {*stage.findings, *stage.minutes_ago}
            names = (name for check in QUESTION_CHECKS.values() for name in check.fields)
            history = describe_findings(
                filter(changed_names.__contains__, names), run.lesson.compute_values([stage]), time
            )
            text = "\n".join(filter(None, (stage.get_text(get_language()), history)))
            title = f"{time:%H:%M} · {tr('New event')}"
            self._add_card(
                title, text or tr("The patient looks different."), stage.picture, "accent"
            )
        else:
            self._add_card(f"{time:%H:%M} · {describe_action(run, action)}", "")

    def _add_card(self, title: str, text: str, picture: bytes = b"", tone: Tone = "plain") -> None:
        card = Card(Label(title, "label", "accent"), tone=tone, margin=SPACING_PX, spacing=2)
        if text:
            card.body.addWidget(Label(text, "compact"))
        if picture:
            card.body.addWidget(PictureButton(picture))
        self.body.insertWidget(0, card)
