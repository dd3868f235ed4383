"""The History section: onset, what the neurologist asks, identity and notes."""

from collections.abc import Iterable

from app.forms.section import FormSection, FormState
from app.i18n import tr
from app.widgets.layout import MessageCard, add_items
from ingest.schema.catalogue import get_group_fields
from models.triage.onset import OnsetTiming


class HistorySection(FormSection):
    """The answers that carry forward from one examination to the next."""

    def __init__(self) -> None:
        from app.forms.note_suggestions import NoteSuggestionList  # Deferred for start-up.

        super().__init__()
        self.suggestions = NoteSuggestionList()
        self.suggestions.confirmed.connect(self.entered)
        self._time_order_warning = MessageCard()
        self.add_heading(tr("Onset"), "clock")
        self.add_rows(("last_known_well", "found_at", "on_waking"))
        add_items(self.body, self._time_order_warning)
        self.add_heading(tr("Antithrombotics"), "pill")
        self.add_rows(("anticoagulant", "anticoagulant_drug", "anticoagulant_last_dose"))
        self.add_row("antiplatelet")
        self.add_heading(tr("Symptoms at onset"), "zap")
        self.add_rows(("headache", "vomiting", "seizure"))
        self.add_heading(tr("For the neurologist"), "clipboard-list")
        self._add_remaining_rows(field.name for field in get_group_fields("neurologist"))
        self.add_heading(tr("Patient"), "user")
        self.add_rows(("age", "sex", "id", "prior_mrs"))
        self._add_remaining_rows(field.name for field in get_group_fields("story"))
        # The notes row grows with its text, so it comes last, where it can move no other control.
        add_items(self.body, self.suggestions)
        self.add_row("notes")

    def _add_remaining_rows(self, names: Iterable[str]) -> None:
        self.add_rows(name for name in names if name not in (*self.rows, "notes"))

    def show_state(self, state: FormState) -> None:
        super().show_state(state)
        onset = OnsetTiming.from_observation(state.observation)
        is_out_of_order = (
            onset.minutes_since_well is not None
            and (onset.minutes_since_found or 0) > onset.minutes_since_well + 1
        )
        self._time_order_warning.set_text_or_hide(
            tr("Found before last known well: check both times.") if is_out_of_order else ""
        )
        self.rows["anticoagulant_last_dose"].setEnabled(
            state.form.get("anticoagulant") is not False
        )
        self.suggestions.show_form(state.form)
