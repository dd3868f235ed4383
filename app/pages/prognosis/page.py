"""The Prognosis page. It never writes to the case, so triage cannot depend on it."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLayout, QWidget

from app.formatting import format_error
from app.i18n import tr, translate
from app.pages.prognosis.model_view import PrognosisModelView
from app.session.workspace import Workspace
from app.storage.model_registry import list_prognosis_bundle_paths
from app.widgets.buttons import Button
from app.widgets.dialog import show_choices
from app.widgets.labels import Label
from app.widgets.layout import MessageCard, add_items, clear_layout, create_column, create_row
from app.widgets.notices import EmptyState
from ingest.core.errors import InputError
from ingest.features import Observation, observe
from models.bundle import Bundle, compute_file_sha256, load_bundle

_DEFAULT_MODEL_NAME = "stroke-mortality"


class PrognosisPage(QWidget):
    """Shows one prognosis model at a time, for the live case or a replayed one."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._replay_observation: Observation | None = None
        self._bundles: dict[str, Bundle] = {}
        self._views: dict[str, PrognosisModelView] = {}
        self.selected_model_name = _DEFAULT_MODEL_NAME
        self._model_button = Button(
            "", self._show_model_choices, "row", icon="chart-column", trailing_icon="chevron-down"
        )
        self._back_button = Button(tr("Back to replay"), self._return_to_replay, icon="arrow-left")
        self._note_label = Label("", "small")
        self._error_card = MessageCard(tone="danger")
        self._empty_state = EmptyState(
            "chart-column",
            tr("No prognosis model is installed."),
            tr("Install a bundle under Model and protocol."),
            Button(tr("Model and protocol"), partial(workspace.show_page, "updates"), "primary"),
        )
        self._view_layout = create_column()
        self._model_button.setFixedWidth(400)
        heading = create_row(self._model_button, self._note_label, self._back_button)
        heading.setStretch(1, 1)
        layout = create_column(heading, self._error_card, self._view_layout, self._empty_state)
        layout.setStretch(2, 1)
        layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(layout)
        workspace.changed.connect(self._show_live_case)
        workspace.case_switched.connect(self._clear_views)

    @property
    def view(self) -> PrognosisModelView | None:
        """The view of the selected model, or None if there is none."""
        return self._views.get(self.selected_model_name)

    def open(self, subject: object = None) -> None:
        """Show `subject` if it is a replayed form or `Observation`, and otherwise the live case.

        Answers entered for a replayed patient are discarded, so they never apply to another.
        """
        observation = observe(subject) if isinstance(subject, Mapping) else subject
        observation = observation if isinstance(observation, Observation) else None
        if observation is not None or self._replay_observation is not None:
            self._clear_views()
        self._replay_observation = observation
        self._back_button.setHidden(observation is None)
        live_note = tr("Apart from triage: nothing here changes the case, destination or handover.")
        self._note_label.setText(live_note if observation is None else tr("A replayed patient."))
        self._load_bundles()
        candidates = (
            name
            for name in (self.selected_model_name, _DEFAULT_MODEL_NAME, *self._bundles)
            if name in self._bundles
        )
        self.show_model(next(candidates, ""))

    def show_model(self, name: str) -> None:
        """Show the model whose manifest has this `name`. An empty `name` hides the model button."""
        self.selected_model_name = name
        self._model_button.setHidden(not name)
        if not name:
            return
        bundle = self._bundles[name]
        if name not in self._views:
            self._views[name] = PrognosisModelView(bundle)
            add_items(self._view_layout, self._views[name])
        for view_name, view in self._views.items():
            view.setHidden(view_name != name)
        self._model_button.setText(tr("Model: {title}", title=_format_title(bundle)))
        self._views[name].show_case(self._replay_observation or self._workspace.observation)

    def _load_bundles(self) -> None:
        """Load the installed models. Those with simulated evidence are available only in replay."""
        bundles, errors = {}, []
        for path in list_prognosis_bundle_paths():
            try:
                bundle = self._get_or_load_bundle(path)
            except InputError as error:
                errors.append(format_error(error))
                continue
            if bundle.manifest.evidence != "simulated" or self._replay_observation is not None:
                bundles[bundle.manifest.name] = bundle
        if any(bundles.get(name) is not view.bundle for name, view in self._views.items()):
            self._clear_views()
        self._bundles = bundles
        self._empty_state.setHidden(bool(bundles))
        self._error_card.set_text_or_hide("\n".join(errors))

    def _get_or_load_bundle(self, path: Path) -> Bundle:
        # The path does not identify a bundle: a rollback frees it for the next installation.
        sha256 = compute_file_sha256(path)
        cached = (bundle for bundle in self._bundles.values() if bundle.sha256 == sha256)
        return next(cached, None) or load_bundle(path)

    def _show_model_choices(self) -> None:
        options = [(name, _format_title(bundle)) for name, bundle in self._bundles.items()]
        show_choices(self, tr("Prognosis model"), options, self.show_model)

    def _return_to_replay(self) -> None:
        self._workspace.show_page("replay")

    def _show_live_case(self) -> None:
        if self.isVisible() and self.view and self._replay_observation is None:
            self.view.show_case(self._workspace.observation)

    def _clear_views(self) -> None:
        clear_layout(self._view_layout)
        self._views.clear()

    def showEvent(self, event: QShowEvent) -> None:
        self._show_live_case()


def _format_title(bundle: Bundle) -> str:
    return translate(bundle.manifest.title) or bundle.manifest.name
