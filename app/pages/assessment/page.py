"""The assessment page: the form and the result panel, bound to the workspace."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from app.forms.field_input import find_glucose_field
from app.forms.form_tabs import FormTabs
from app.i18n import tr
from app.result.split_view import SplitView
from app.session.workspace import Workspace
from app.widgets.layout import add_items, create_row
from ingest.cases.events import Answered, GlucoseMeasured, UserEntry

if TYPE_CHECKING:
    from app.result.live_panel import LiveResultPanel


class AssessmentPage(QWidget):
    """Adds form input to the live case in `workspace`, and refreshes when that case changes.

    The result panel is imported and built once the workspace has loaded its model.
    """

    result_panel: LiveResultPanel

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._has_result_panel = False
        self._build_form()
        self._split_view = SplitView(self.form, None)
        self.setLayout(create_row(self._split_view))
        workspace.changed.connect(self._refresh)
        workspace.case_switched.connect(self._reset_form)
        self._refresh()

    def _build_result_panel(self) -> None:
        from app.result.live_panel import LiveResultPanel

        self.result_panel = LiveResultPanel(self._workspace)
        self.result_panel.entered.connect(self._submit_entry)
        self.result_panel.field_requested.connect(self._prompt_for_field)
        self._split_view.set_result_panel(self.result_panel)

    def _build_form(self) -> None:
        workspace = self._workspace
        self._scale_name = workspace.protocol.scale.name
        tabs = {
            "vitals": (tr("Vitals"), self._create_vitals_tab),
            "route": (tr("Route"), self._create_route_tab),
            "handover": (tr("Handover"), self._create_handover_tab),
        }
        self.form = FormTabs(
            workspace.observation,
            workspace.protocol.scales[self._scale_name].items,
            tabs,
            is_serial=True,
        )
        self.form.entered.connect(self._add_entry)

    def _create_vitals_tab(self) -> QWidget:
        from app.forms.vitals_section import VitalsSection
        from app.pages.assessment.monitor_panel import MonitorPanel
        from app.pages.assessment.record_offer_card import RecordOfferCard

        section, monitor = VitalsSection(), MonitorPanel(self._workspace)
        add_items(section.body, monitor)
        # Below the tiles, which must not move, and above the trend, so that it needs no scrolling.
        section.body.insertWidget(1, monitor.offer)
        record_card = RecordOfferCard(self._workspace)
        section.body.insertWidget(2, record_card)
        record_card.refresh()
        return section

    def _create_route_tab(self) -> QWidget:
        from app.pages.assessment.route.tab import RouteTab

        return RouteTab(self._workspace)

    def _create_handover_tab(self) -> QWidget:
        from app.pages.assessment.handover_tab import HandoverTab

        page = HandoverTab(self._workspace)
        page.field_requested.connect(self._prompt_for_field)
        return page

    def _reset_form(self) -> None:
        """Replace the form, so that no tab, scroll position or partial selection is retained."""
        self.window().setFocus()
        self._build_form()
        self._split_view.replace_main_widget(self.form)

    def _add_entry(self, entry: UserEntry) -> None:
        self._workspace.add_event(entry)
        if isinstance(entry, Answered | GlucoseMeasured):
            glucose_field = find_glucose_field(entry.values)
            if glucose_field and glucose_field != self.form.glucose_field:
                self._workspace.update_settings(glucose_field=glucose_field)
                self._refresh()

    def _prompt_for_field(self, name: str) -> None:
        self.form.prompt_for_field(name)

    def _submit_entry(self, entry: UserEntry) -> None:
        self.form.submit_entry(entry)

    def _refresh(self) -> None:
        workspace = self._workspace
        if workspace.protocol.scale.name != self._scale_name:
            self._reset_form()
        self.form.glucose_field = workspace.settings.glucose_field
        decision = workspace.state.decision
        self.form.decided_at = decision.at if decision else None
        self.form.show_observation(workspace.observation)
        if workspace.is_model_loaded and not self._has_result_panel:
            self._has_result_panel = True
            self._build_result_panel()
