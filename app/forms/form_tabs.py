"""The assessment form with its navigation rail, shared by the live case, replay and teaching."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from app.forms.entry_rules import (
    complete_anticoagulant_values,
    replaces_confirmed_finding,
    replaces_stale_finding,
)
from app.forms.field_input import prompt_for_field
from app.forms.rapid_exam import RapidExamSection
from app.forms.section import FormSection, FormState
from app.i18n import tr
from app.widgets.buttons import Button
from app.widgets.dialog import Dialog
from app.widgets.fonts import BODY_FONT_PX
from app.widgets.labels import Label
from app.widgets.layout import Surface, add_items, create_row
from app.widgets.navigation_rail import NavigationRail
from app.widgets.theme import MARGIN_PX
from ingest.cases.events import Answered, ExaminationStarted, UserEntry
from ingest.features import Observation
from ingest.schema.catalogue import EXAMINATION_FIELDS, GLUCOSE_FIELDS

# A title, and a factory that is called when the tab is first opened.
type TabDefinition = tuple[str, Callable[[], QWidget]]

_TAB_ICONS = {
    "exam": "stethoscope",
    "history": "clipboard-list",
    "vitals": "activity",
    "nihss": "brain",
    "route": "map-pin",
    "handover": "radio",
    "then": "history",
}
_DEFAULT_TAB_ICON = "book-open"
_CHOICE_HEIGHT_PX = 76


# The window starts on the Exam tab, so each other section is imported when it is first opened.
def _create_history_section() -> QWidget:
    from app.forms.history_section import HistorySection

    return HistorySection()


def _create_nihss_section() -> QWidget:
    from app.forms.nihss_section import NihssSection

    return NihssSection()


def _create_vitals_section() -> QWidget:
    from app.forms.vitals_section import VitalsSection

    return VitalsSection()


class FormTabs(QWidget):
    """Displays an observation and emits `entered` with a case event for each answer.

    The display changes only through `show_observation`. `scale_items` names extra fields for the
    Exam tab. `tabs` adds tabs, or replaces those named `exam`, `history`, `vitals` and `nihss`.
    With `is_serial` the form also emits `ExaminationStarted`, `GlucoseMeasured`, `TreatmentGiven`
    and corrections of earlier examinations. `shows_scores=False` hides each examination's RACE.
    Create a new instance for each patient.
    """

    entered = Signal(object)

    def __init__(
        self,
        observation: Observation,
        scale_items: Iterable[str] = (),
        tabs: Mapping[str, TabDefinition] | None = None,
        *,
        is_serial: bool = False,
        shows_scores: bool = True,
    ) -> None:
        super().__init__()
        self._observation, self._is_serial = observation, is_serial
        self._shows_scores = shows_scores
        self._examination_number = len(observation.examinations)
        self.glucose_field = GLUCOSE_FIELDS[0]
        self.decided_at: datetime | None = None  # When the destination was confirmed.
        self._tab_definitions: dict[str, TabDefinition] = {
            "exam": (tr("Exam"), partial(RapidExamSection, scale_items)),
            "history": (tr("History"), _create_history_section),
            "vitals": (tr("Vitals"), _create_vitals_section),
            "nihss": ("NIHSS", _create_nihss_section),
            **(tabs or {}),
        }
        self.tab_widgets: dict[str, QWidget] = {}
        self.tab_bar = NavigationRail(
            (name, title, _TAB_ICONS.get(name, _DEFAULT_TAB_ICON))
            for name, (title, _) in self._tab_definitions.items()
        )
        self.tab_bar.selected.connect(self.show_tab)
        self._surface = Surface(margin=0)
        self.setLayout(create_row(self.tab_bar, self._surface, spacing=0))
        self.show_tab("exam")

    @property
    def current_tab(self) -> QWidget:
        """The visible tab's widget."""
        return self.tab_widgets[self.tab_bar.value]

    def show_tab(self, name: str) -> None:
        """Switch to the tab `name`, building it on first use."""
        if name not in self.tab_widgets:
            self._build_tab(name)
        self.tab_bar.set_value(name)
        self._refresh()
        for tab in self.tab_widgets.values():
            if tab is not self.current_tab:
                tab.hide()
        margin = 0 if isinstance(self.current_tab, FormSection) else MARGIN_PX
        self._surface.body.setContentsMargins(margin, margin, margin, margin)
        self.current_tab.show()

    def _build_tab(self, name: str) -> None:
        tab = self.tab_widgets[name] = self._tab_definitions[name][1]()
        if isinstance(tab, FormSection):
            tab.entered.connect(self._submit_section_entry)
            tab.examination_selected.connect(self._select_examination)
        self._surface.body.addWidget(tab, 1)

    def show_observation(self, observation: Observation) -> None:
        """Display `observation` in the current tab. Hidden tabs are updated when next shown."""
        if len(observation.examinations) != len(self._observation.examinations):
            self._examination_number = len(observation.examinations)
        self._observation = observation
        self._refresh()

    def _refresh(self) -> None:
        if isinstance(section := self.current_tab, FormSection):
            section.show_state(
                FormState(
                    self._observation,
                    self._examination_number,
                    self.glucose_field,
                    self._is_serial,
                    self._shows_scores,
                )
            )

    def _select_examination(self, number: int) -> None:
        self._examination_number = number
        self._refresh()

    def prompt_for_field(self, name: str) -> None:
        """Open the input dialog for the field or vital sign `name`, and submit its result."""
        prompt_for_field(
            self,
            name,
            self._observation,
            self.submit_entry,
            self.glucose_field,
            is_serial=self._is_serial,
        )

    def submit_entry(self, entry: UserEntry) -> None:
        """Emit `entered` for `entry`, whose findings belong to the latest examination.

        If it replaces a finding after `decided_at`, or a stale one, first ask whether the patient
        has changed.
        """
        if _has_findings(entry):
            self._examination_number = len(self._observation.examinations)
        if isinstance(entry, Answered):
            values = complete_anticoagulant_values(entry.values, self._observation.form)
            entry = replace(entry, values=values)
            if replaces_confirmed_finding(values, self._observation, self.decided_at):
                self._ask_about_change(entry, tr("The destination is already confirmed."))
                return
            if self._is_serial and replaces_stale_finding(values, self._observation):
                reason = tr("Time has passed or treatment was given since this answer.")
                self._ask_about_change(entry, reason)
                return
        self.entered.emit(entry)

    def _submit_section_entry(self, entry: UserEntry) -> None:
        number = self._examination_number
        is_earlier = number < len(self._observation.examinations)
        if not (is_earlier and isinstance(entry, Answered) and _has_findings(entry)):
            self.submit_entry(entry)
        elif self._is_serial:
            reason = tr("You are looking at an earlier examination.")
            self._ask_about_change(replace(entry, examination_number=number), reason)
        else:
            self._refresh()

    def _ask_about_change(self, entry: Answered, reason: str) -> None:
        self._refresh()  # The tapped control must not look selected until the question is answered.
        values = {name: value for name, value in entry.values.items() if value is not None}
        dialog = Dialog(self, tr("Correction or change in the patient?"), Label(reason), width=620)
        dialog.close_button.setText(tr("Cancel"))

        def record_change() -> None:
            self._examination_number = len(self._observation.examinations)
            self.entered.emit(ExaminationStarted(values))

        def record_correction() -> None:
            self.entered.emit(Answered(entry.values, examination_number=entry.examination_number))

        change_effect = tr("Starts a new examination and keeps the earlier one.")
        correction_effect = tr(
            "Replaces the answer in examination {number}.", number=self._examination_number
        )
        for title, effect, icon, action in (
            (tr("The patient has changed"), change_effect, "refresh-cw", record_change),
            (tr("Correct a mistake"), correction_effect, "pencil", record_correction),
        ):
            on_tap = partial(dialog.finish, action)
            button = Button(f"{title}\n{effect}", on_tap, "row", font_size=BODY_FONT_PX, icon=icon)
            button.setMinimumHeight(_CHOICE_HEIGHT_PX)
            add_items(dialog.body, button)
        dialog.open()


def _has_findings(entry: UserEntry) -> bool:
    """Return whether `entry` starts an examination or sets one of its items."""
    if isinstance(entry, Answered):
        return not EXAMINATION_FIELDS.isdisjoint(entry.values)
    return isinstance(entry, ExaminationStarted)
