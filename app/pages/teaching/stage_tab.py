"""The lesson editor's tab for a later stage: when it begins, and what is announced."""

from collections.abc import Callable
from typing import Final

from msgspec.structs import replace

from app.formatting import format_duration
from app.i18n import LANGUAGES, get_language, localise, tr
from app.pages.teaching.lesson import MAX_STAGE_MINUTES, MAX_TEXT_LENGTH, LessonStage, StageTrigger
from app.pages.teaching.paragraph_keyboard import ParagraphKeyboard
from app.pages.teaching.picture_picker import PicturePicker
from app.pages.teaching.story_tab import format_text_preview
from app.widgets.buttons import Button, ChoiceGroup
from app.widgets.dialog import show_confirmation
from app.widgets.labels import Label
from app.widgets.layout import ScrollArea, add_items
from app.widgets.notices import SectionHeader
from app.widgets.number_pad import NumberPadDialog
from app.widgets.segmented_control import SegmentedControl
from ingest.core.message import Message
from ingest.schema.catalogue import FIELDS

_TRIGGER_LABELS: Final[dict[StageTrigger, str]] = {
    "start": Message("Arrival on scene"),
    "departure": FIELDS["departed_at"].label,
    "glucose_given_at": FIELDS["glucose_given_at"].label,
    "antihypertensive_at": FIELDS["antihypertensive_at"].label,
    "anticonvulsant_at": FIELDS["anticonvulsant_at"].label,
}


class StageTab(ScrollArea):
    """Edits one stage. `on_change` receives the new stage, or None if it was deleted."""

    def __init__(self, on_change: Callable[[LessonStage | None], object]) -> None:
        super().__init__()
        self._stage, self._on_change = LessonStage(), on_change
        self._triggers = ChoiceGroup(_TRIGGER_LABELS.items(), required=True, column_count=3)
        self._triggers.selected.connect(self._set_trigger)
        self._delay_button = Button("", self._prompt_for_delay, "row", icon="timer")
        self._languages = SegmentedControl(LANGUAGES.items(), required=True)
        self._languages.set_value(get_language())
        self._languages.selected.connect(self._show_text)
        self._text_button = Button("", self._prompt_for_text, "row")
        self.picture_picker = PicturePicker(
            lambda picture: on_change(replace(self._stage, picture=picture))
        )
        hint = tr("Enter what changes on the other tabs. Everything else stays as it was.")
        add_items(
            self.body,
            Label(hint, "small"),
            SectionHeader(tr("Begins after"), "timer"),
            self._triggers,
            self._delay_button,
            SectionHeader(tr("What the trainee is told"), "bell"),
            self._languages,
            self._text_button,
            self.picture_picker,
            Button(tr("Delete this stage"), self._confirm_delete, "danger", icon="trash-2"),
        )

    def show_stage(self, stage: LessonStage) -> None:
        """Make `stage` the one being edited."""
        self._stage = stage
        self._triggers.set_value(stage.trigger)
        self._delay_button.setText(tr("Delay: {time}", time=format_duration(stage.minutes)))
        self.picture_picker.show_picture(stage.picture)
        self._show_text()

    def _show_text(self) -> None:
        text = self._stage.texts.get(self._languages.value, "")
        self._text_button.setText(format_text_preview(tr("Text"), text))

    def _set_trigger(self, trigger: StageTrigger) -> None:
        self._on_change(replace(self._stage, trigger=trigger))

    def _prompt_for_delay(self) -> None:
        def set_delay(minutes: float | None) -> None:
            self._on_change(replace(self._stage, minutes=minutes or 0))

        title = localise(_TRIGGER_LABELS[self._stage.trigger])
        NumberPadDialog(self, title, set_delay, maximum=MAX_STAGE_MINUTES, unit="min").open()

    def _prompt_for_text(self) -> None:
        language = self._languages.value

        def set_text(text: str) -> None:
            self._on_change(
                replace(self._stage, texts=self._stage.texts | {language: text.strip()})
            )

        keyboard = ParagraphKeyboard(
            self,
            tr("What the trainee is told"),
            set_text,
            text=self._stage.texts.get(language, ""),
            hint=tr("Write no real names, places or dates."),
        )
        keyboard.line_edit.setMaxLength(MAX_TEXT_LENGTH)
        keyboard.open()

    def _confirm_delete(self) -> None:
        show_confirmation(
            self,
            tr("Delete this stage"),
            tr("Its text, picture and changes are erased."),
            tr("Delete for good"),
            lambda: self._on_change(None),
            "danger",
        )
