"""The lesson editor's Story tab."""

import textwrap
from collections.abc import Callable
from functools import partial
from typing import get_args

from msgspec.structs import replace

from app.formatting import format_duration
from app.i18n import LANGUAGES, get_language, localise, tr
from app.pages.teaching.grading import DESTINATION_CHOICES
from app.pages.teaching.lesson import MAX_TEXT_LENGTH, MAX_TITLE_LENGTH, Lesson, LessonTexts
from app.pages.teaching.paragraph_keyboard import ParagraphKeyboard
from app.pages.teaching.picture_picker import PicturePicker
from app.widgets.buttons import Button, ChoiceGroup
from app.widgets.keyboard import KeyboardDialog
from app.widgets.labels import Label
from app.widgets.layout import ScrollArea, add_items, create_row
from app.widgets.notices import SectionHeader
from app.widgets.number_pad import NumberPadDialog
from app.widgets.segmented_control import SegmentedControl
from ingest.core.message import Message
from ingest.schema.catalogue import FIELDS
from models.triage.destination import DestinationKind
from models.triage.route_comparison import DRIVE_LABELS

_TEXT_LABELS_AND_HINTS = {
    "title": (Message("Title"), Message("Shown at the start: do not give the answer away.")),
    "vignette": (Message("Vignette"), Message("What the crew sees on arrival, before examining.")),
    "outcome": (Message("At the hospital"), Message("Shown in the debrief.")),
    "learning_point": (Message("Learning point"), Message("Shown in the debrief.")),
}


_MAX_DRIVE_MINUTES = 300


def format_text_preview(label: str, text: str) -> str:
    """Return a button's text: `label` above the beginning of `text`."""
    return f"{localise(label)}\n{textwrap.shorten(text, 150, placeholder='…') or tr('Enter')}"


class StoryTab(ScrollArea):
    """Edits what applies to the whole lesson. `on_change` receives the new lesson."""

    def __init__(self, lesson: Lesson, on_change: Callable[[Lesson], object]) -> None:
        super().__init__()
        self._lesson, self._on_change = lesson, on_change
        self._language_choices = SegmentedControl(LANGUAGES.items(), required=True)
        self._language_choices.set_value(get_language())
        self._language_choices.selected.connect(self._show_texts)
        self._text_buttons = {
            name: Button("", partial(self._prompt_for_text, name), "row", font_size=15)
            for name in _TEXT_LABELS_AND_HINTS
        }
        diagnosis = ChoiceGroup(FIELDS["diagnosis"].levels.items(), required=True, column_count=2)
        diagnosis.set_value(lesson.diagnosis)
        diagnosis.selected.connect(self._set_diagnosis)
        add_items(self.body, self._language_choices, *self._text_buttons.values())
        add_items(self.body, SectionHeader(FIELDS["diagnosis"].label, "brain"), diagnosis)
        destinations_label = tr(
            "Final destinations that count as right. With none chosen, the protocol's does."
        )
        add_items(
            self.body,
            SectionHeader(tr("Destination"), "map-pin"),
            Label(destinations_label, "small"),
            create_row(*map(self._create_destination_button, get_args(DestinationKind))),
        )
        self._drive_buttons = {
            name: Button("", partial(self._prompt_for_drive, name), "row", icon="ambulance")
            for name in DRIVE_LABELS
        }
        visibility = SegmentedControl(
            [(True, tr("Only when examined for")), (False, tr("Stated in the vignette"))],
            required=True,
        )
        visibility.set_value(lesson.hides_findings)
        visibility.selected.connect(
            lambda is_hidden: on_change(replace(self._lesson, hides_findings=is_hidden))
        )
        self._picture_picker = PicturePicker(
            lambda picture: on_change(replace(self._lesson, picture=picture))
        )
        add_items(self.body, *self._drive_buttons.values())
        add_items(self.body, SectionHeader(tr("Findings"), "stethoscope"), visibility)
        add_items(self.body, SectionHeader(tr("Picture"), "image"), self._picture_picker)

    def _prompt_for_drive(self, name: str) -> None:
        def set_drive(minutes: float | None) -> None:
            drives = {key: val for key, val in self._lesson.drive_minutes.items() if key != name}
            if minutes is not None:
                drives[name] = minutes
            self._on_change(replace(self._lesson, drive_minutes=drives))

        NumberPadDialog(
            self,
            DRIVE_LABELS[name],
            set_drive,
            maximum=_MAX_DRIVE_MINUTES,
            unit="min",
            clearable=True,
        ).open()

    def show_lesson(self, lesson: Lesson) -> None:
        """Make `lesson` the one being edited, and show its texts."""
        self._lesson = lesson
        self._show_texts()
        self._picture_picker.show_picture(lesson.picture)
        for name, button in self._drive_buttons.items():
            minutes = lesson.drive_minutes.get(name)
            duration = "–" if minutes is None else format_duration(minutes)
            button.setText(f"{localise(DRIVE_LABELS[name])}: {duration}")

    @property
    def _current_texts(self) -> LessonTexts:
        return self._lesson.texts.get(self._language_choices.value, LessonTexts())

    def _show_texts(self) -> None:
        for name, button in self._text_buttons.items():
            label, text = _TEXT_LABELS_AND_HINTS[name][0], getattr(self._current_texts, name)
            button.setText(format_text_preview(label, text))

    def _create_destination_button(self, kind: DestinationKind) -> Button:
        button = Button(
            DESTINATION_CHOICES[kind],
            partial(self._toggle_destination, kind),
            font_size=15,
            padding=4,
        )
        button.setCheckable(True)
        button.toggled.connect(lambda is_checked: button.set_icon("check" if is_checked else ""))
        button.setChecked(kind in self._lesson.destinations)
        return button

    def _toggle_destination(self, kind: DestinationKind) -> None:
        selected = {*self._lesson.destinations} ^ {kind}
        destinations = tuple(choice for choice in DESTINATION_CHOICES if choice in selected)
        self._on_change(replace(self._lesson, destinations=destinations))

    def _set_diagnosis(self, diagnosis: str) -> None:
        self._on_change(replace(self._lesson, diagnosis=diagnosis))

    def _prompt_for_text(self, name: str) -> None:
        title, purpose = _TEXT_LABELS_AND_HINTS[name]
        hint = f"{localise(purpose)} {tr('Write no real names, places or dates.')}"
        text = getattr(self._current_texts, name)
        dialog_class = KeyboardDialog if name == "title" else ParagraphKeyboard
        keyboard = dialog_class(self, title, partial(self._set_text, name), text=text, hint=hint)
        keyboard.line_edit.setMaxLength(MAX_TITLE_LENGTH if name == "title" else MAX_TEXT_LENGTH)
        keyboard.open()

    def _set_text(self, name: str, text: str) -> None:
        updated_texts = replace(self._current_texts, **{name: text.strip()})
        texts = {**self._lesson.texts, self._language_choices.value: updated_texts}
        self._on_change(replace(self._lesson, texts=texts))
