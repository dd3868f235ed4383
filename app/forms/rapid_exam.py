"""The Exam section: the rapid examination, in rows that never move."""

from collections.abc import Iterable
from functools import partial

from PySide6.QtWidgets import QSizePolicy

from app.formatting import format_level
from app.forms import exam_answers
from app.forms.answer_controls import MultiSelectControl, create_answer_control
from app.forms.exam_rows import ExamRow, LimbRow
from app.forms.examination_switcher import ExaminationSwitcher
from app.forms.field_input import prompt_for_reading
from app.forms.field_row import create_number_pad
from app.forms.section import FormSection, FormState
from app.i18n import tr
from app.widgets.fonts import SMALL_FONT_PX
from app.widgets.layout import add_items, create_row
from app.widgets.segmented_control import SegmentedControl, Severity
from app.widgets.value_tile import ValueTile
from ingest.cases.events import Answered
from ingest.schema.catalogue import FIELDS, GLUCOSE_FIELDS, POSTERIOR_SIGNS, SIDES

_TILE_HEIGHT_PX = 52
_SPEECH_SEVERITIES: dict[str, Severity] = {
    "normal": "normal",
    "slurred": "mild",
    "mild_aphasia": "mild",
    "severe_aphasia": "severe",
    "mute": "severe",
}


class RapidExamSection(FormSection):
    """Selecting the weak side scores the unaffected limbs as 0.

    `scale_items` names fields to append, if the section does not have them already.
    """

    def __init__(self, scale_items: Iterable[str] = ()) -> None:
        super().__init__(spacing=5)
        self._controls: dict[str, SegmentedControl] = {}
        self._limb_rows: list[LimbRow] = []
        self._add_tiles()
        self.switcher = ExaminationSwitcher(self.state)
        self.switcher.entered.connect(self.entered)
        self.switcher.selected.connect(self.examination_selected)
        add_items(self.body, self.switcher)
        self._add_weakness_rows()
        self._add_item_row("face", tr("Face"), tr("show teeth"))
        self._add_item_row("gaze", tr("Gaze"), tr("follow a finger"))
        self._add_item_row("commands", tr("Commands"), tr("eyes, fist"))
        self._add_recognition_row()
        self._add_speech_row()
        self._add_item_row("consciousness", tr("Alertness"), tr("voice, touch, pain"))
        self._add_posterior_row()
        self.add_rows([name for name in scale_items if name not in self.rows | self.tiles])

    def _add_tiles(self) -> None:
        self.unstable_tile = ValueTile(self._toggle_unstable)
        self.unstable_tile.setCheckable(True)
        row = create_row(spacing=6)
        for tile, stretch in (
            (self.create_tile("age", FIELDS["age"].label), 5),
            (self.create_tile("sbp", tr("Systolic")), 8),
            (self.create_tile(GLUCOSE_FIELDS[0], tr("Glucose")), 8),
            (self.unstable_tile, 7),
        ):
            # A tile's size must not depend on its value.
            tile.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            tile.setFixedHeight(_TILE_HEIGHT_PX)
            row.addWidget(tile, stretch)
        add_items(self.body, row)

    def _add_exam_row(self, row: ExamRow, *names: str) -> None:
        self.rows |= dict.fromkeys(names, row)
        add_items(self.body, row)

    def _add_weakness_rows(self) -> None:
        self.weak_side_selector = SegmentedControl(
            [
                ("neither", tr("No weakness")),
                ("left", tr("Left only")),
                ("right", tr("Right only")),
                ("both", tr("Both sides")),
            ],
            severities={"neither": "normal"},
            name=tr("Weak side"),
            font_size=SMALL_FONT_PX,
        )
        self.weak_side_selector.selected.connect(self._on_weak_side_selected)
        self._add_exam_row(ExamRow(tr("Weak side"), tr("the patient's"), self.weak_side_selector))
        for limb, title, hint in (
            ("arm", tr("Arm"), tr("hold up 10 s")),
            ("leg", tr("Leg"), tr("hold up 5 s")),
        ):
            row = LimbRow(limb, title, hint, self.prompt_for_input)
            row.answered.connect(self.emit_answer)
            self._limb_rows.append(row)
            self._add_exam_row(row, *(f"{limb}_{side}" for side in SIDES))

    def _create_control(self, name: str, *flag_texts: str) -> SegmentedControl:
        """Return the control of the field `name`. `flag_texts` replace No and Yes."""
        options = list(zip((False, True), flag_texts, strict=False))
        control = self._controls[name] = create_answer_control(FIELDS[name], options)
        control.selected.connect(partial(self.emit_answer, name))
        return control

    def _add_item_row(self, name: str, title: str, hint: str) -> None:
        self._add_exam_row(ExamRow(title, hint, self._create_control(name)), name)

    def _add_recognition_row(self) -> None:
        row = ExamRow(
            tr("Recognition"),
            tr("clap; whose arm?"),
            self._create_control("unaware_of_weakness", tr("Admits deficit"), tr("Denies deficit")),
            self._create_control("unaware_of_arm", tr("Knows arm"), tr("Disowns arm")),
        )
        self._add_exam_row(row, "unaware_of_weakness", "unaware_of_arm")

    def _add_speech_row(self) -> None:
        format_language = partial(format_level, FIELDS["language"])
        options = [
            ("normal", format_language(0)),
            ("slurred", FIELDS["dysarthria"].label),
            *((key, format_language(level)) for key, level in exam_answers.LANGUAGE_LEVELS.items()),
        ]
        self._speech_control = MultiSelectControl(options, _SPEECH_SEVERITIES, tr("Speech"))
        self._speech_control.selected.connect(self._on_speech_tapped)
        row = ExamRow(tr("Speech"), tr("name, repeat"), self._speech_control)
        self._add_exam_row(row, "language", "dysarthria")

    def _add_posterior_row(self) -> None:
        labels = {name: FIELDS[name].label for name in POSTERIOR_SIGNS}
        options = {
            "none": tr("No signs"),
            **labels,
            "gait_ataxia": tr("Ataxia"),
            exam_answers.SKIP_FIELD: tr("Skip"),
        }
        severities: dict[str, Severity] = {"none": "normal"}
        severities.update((name, "mild") for name in POSTERIOR_SIGNS)
        self._posterior_control = MultiSelectControl(options.items(), severities, tr("Brainstem"))
        self._posterior_control.selected.connect(self._on_posterior_tapped)
        row = ExamRow(tr("Brainstem"), tr("posterior signs"), self._posterior_control)
        self._add_exam_row(row, *POSTERIOR_SIGNS)

    def prompt_for_input(self, name: str) -> None:
        if name == "age" and name not in self.state.form:
            self._prompt_for_age_and_sex()
        else:
            super().prompt_for_input(name)

    def _prompt_for_age_and_sex(self) -> None:
        pad = create_number_pad(self, FIELDS["age"], self._on_age_entered)
        sex_control = create_answer_control(FIELDS["sex"])
        sex_control.set_value(self.state.form.get("sex"))
        sex_control.selected.connect(partial(self.emit_answer, "sex"))
        pad.body.insertWidget(0, sex_control)
        pad.open()

    def _on_age_entered(self, age: float | None) -> None:
        self.emit_answer("age", age)
        if "sbp" not in self.state.observation.latest:
            prompt_for_reading(self, "sbp", self.entered.emit)

    def _toggle_unstable(self) -> None:
        # A second tap withdraws the answer. It does not assert that the patient is stable.
        self.emit_answer("unstable", self.unstable_tile.isChecked() or None)

    def _on_weak_side_selected(self, choice: str | None) -> None:
        form = self.state.form
        changes = exam_answers.compute_limb_changes(choice, form)
        if any(form.get(name) != value for name, value in changes.items()):
            self.entered.emit(Answered(changes))
        else:
            self.show_state(self.state)

    def _on_speech_tapped(self, option: str) -> None:
        self.entered.emit(Answered(exam_answers.compute_speech_changes(option, self.state.form)))

    def _on_posterior_tapped(self, option: str) -> None:
        self.entered.emit(Answered(exam_answers.compute_posterior_changes(option, self.state.form)))

    def show_state(self, state: FormState) -> None:
        if state.examination_number != self.state.examination_number:
            self.weak_side_selector.set_value(None)
        super().show_state(state)
        form, previous = state.form, state.previous_answers
        self.switcher.show_state(state)
        self._show_unstable()
        self._show_weakness()
        for name, control in self._controls.items():
            control.set_value(form.get(name))
            control.set_previous_value(previous.get(name))
        for control, find_selection in (
            (self._speech_control, exam_answers.find_speech_selection),
            (self._posterior_control, exam_answers.find_posterior_selection),
        ):
            control.set_values(find_selection(form), find_selection(previous))

    def _show_unstable(self) -> None:
        unstable = self.state.form.get("unstable")
        self.unstable_tile.setChecked(bool(unstable))
        text = "" if unstable is None else tr("Yes") if unstable else tr("No")
        self.unstable_tile.set_value(
            FIELDS["unstable"].label, text, tr("Tap if so"), "danger" if unstable else "plain"
        )

    def _show_weakness(self) -> None:
        form, previous = self.state.form, self.state.previous_answers
        choice, inferred = self.weak_side_selector.value, exam_answers.infer_weak_side(form)
        # A side stays selected while its own limbs score 0, so that a mis-tap can be corrected.
        is_retained = (choice, inferred) in (
            ("left", "neither"),
            ("right", "neither"),
            ("both", None),
        )
        weak_side = choice if is_retained else inferred
        self.weak_side_selector.set_value(weak_side)
        self.weak_side_selector.set_previous_value(exam_answers.infer_weak_side(previous))
        for row in self._limb_rows:
            row.show_answers(weak_side, form, previous)
