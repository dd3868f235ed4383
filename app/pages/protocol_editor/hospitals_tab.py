"""The tab that lists the protocol's hospitals beside the form for the selected one."""

from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from app.i18n import localise, tr
from app.pages.protocol_editor.draft import ProtocolDraft
from app.pages.protocol_editor.edits import add_hospital
from app.pages.protocol_editor.hospital_form import HospitalForm
from app.pages.protocol_editor.setting_tiles import normalize_text
from app.pages.protocol_labels import HOSPITAL_KIND_LABELS
from app.session.workspace import Workspace
from app.widgets.buttons import Button
from app.widgets.dialog import show_choices
from app.widgets.keyboard import KeyboardDialog
from app.widgets.layout import ScrollArea, add_items, clear_layout, create_column, create_row
from app.widgets.notices import EmptyState
from app.widgets.theme import LARGE_SPACING_PX
from models.triage.protocol import Hospital


class HospitalsTab(QWidget):
    """Adds, selects and edits the hospitals of `draft`."""

    def __init__(self, draft: ProtocolDraft, workspace: Workspace) -> None:
        super().__init__()
        self._draft, self._workspace = draft, workspace
        self._selected_index = 0
        self._list_area, self._form_area = ScrollArea(spacing=6), ScrollArea()
        add_button = Button(tr("Add hospital"), self._prompt_for_name, icon="plus")
        row = create_row(
            create_column(add_button, self._list_area), self._form_area, spacing=LARGE_SPACING_PX
        )
        row.setStretch(0, 1)
        row.setStretch(1, 2)
        self.setLayout(row)

    def refresh(self) -> None:
        """Display the draft's current hospitals."""
        hospitals = self._draft.protocol.hospitals
        self._selected_index = max(0, min(self._selected_index, len(hospitals) - 1))
        clear_layout(self._list_area.body)
        clear_layout(self._form_area.body)
        for index, hospital in enumerate(hospitals):
            details = localise(HOSPITAL_KIND_LABELS[hospital.kind])
            if hospital.latitude is None:
                details += f" · {tr('no location')}"
            button = Button(f"{hospital.name}\n{details}", partial(self._select, index), "row")
            button.setCheckable(True)
            button.setChecked(index == self._selected_index)
            _add_visible_widget(self._list_area, button)
        if hospitals:
            form = HospitalForm(self._draft, self._selected_index, self._workspace)
            _add_visible_widget(self._form_area, form)
        else:
            text = tr("Add the hospitals that your ambulances go to, so that Ictus can name one.")
            add_items(self._form_area.body, EmptyState("hospital", tr("No hospitals yet"), text))

    def _select(self, index: int) -> None:
        self._selected_index = index
        self._form_area.scroll_to_top()
        self.refresh()

    def _prompt_for_name(self) -> None:
        KeyboardDialog(self, tr("Name of the hospital"), self._prompt_for_kind).open()

    def _prompt_for_kind(self, text: str) -> None:
        if name := normalize_text(text):
            options = HOSPITAL_KIND_LABELS.items()
            show_choices(self, tr("Kind of hospital"), options, partial(self._add_hospital, name))

    def _add_hospital(self, name: str, kind: Any) -> None:
        if self._draft.apply(add_hospital(self._draft.protocol, Hospital(name, kind))):
            self._select(len(self._draft.protocol.hospitals) - 1)


def _add_visible_widget(area: ScrollArea, widget: QWidget) -> None:
    """Add and show `widget` at once; while it is hidden, `area` would lose its scroll position."""
    area.body.addWidget(widget)
    widget.show()
