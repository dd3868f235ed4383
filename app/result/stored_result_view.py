"""Displays a stored result in the order of the result panel, without recomputing it."""

from collections.abc import Iterator

from PySide6.QtWidgets import QWidget

from app.i18n import tr
from app.result import stored_result_text
from app.result.destination_card import DESTINATION_TONES
from app.result.scale_card import build_item_chips
from app.widgets.chips import ChipRow
from app.widgets.labels import Label
from app.widgets.layout import Card, add_items, clear_layout, create_column
from app.widgets.notices import AlertRow
from ingest.cases.result import ShownResult
from ingest.cases.state import CaseState


class StoredResultView(QWidget):
    """The destination, examinations, sum, alerts and estimate that a case recorded."""

    def __init__(self) -> None:
        super().__init__()
        self._layout = create_column(spacing=6)
        self.setLayout(self._layout)

    def show_state(self, state: CaseState) -> None:
        """Display the last result that `state` recorded, or the reason why it has none."""
        clear_layout(self._layout)
        add_items(self._layout, *_iter_widgets(state))


def _iter_widgets(state: CaseState) -> Iterator[QWidget]:
    if (reason := stored_result_text.describe_missing_result(state)) or not state.result_event:
        yield Label(reason, "muted")
        return
    result = state.result_event.result
    title, *reasons = stored_result_text.describe_destination(result)
    tone = DESTINATION_TONES.get(result.destination.kind, "plain")
    is_filled = result.destination.kind != "undecided"
    yield Card(
        Label(title, "heading", tone, filled=is_filled),
        Label("\n".join(reasons), "compact", tone, filled=is_filled),
        tone=tone,
        filled=is_filled,
        outlined=True,
        spacing=2,
    )
    if totals := [*stored_result_text.describe_routing_scale(result)]:
        chips = ChipRow(build_item_chips(stored_result_text.list_scale_items(result)))
        yield Card(Label("\n".join(totals), "label"), chips, outlined=True)
    for severity, text in stored_result_text.list_stored_alerts(result):
        yield AlertRow(text, severity)
    yield _build_estimate_card(state, result)
    other_scales = {name: s for name, s in result.scales.items() if name != result.scale_name}
    if scale_lines := [*stored_result_text.describe_scales(other_scales)]:
        yield Card(
            Label(tr("Other scales"), "overline"),
            Label("\n".join(scale_lines), "compact"),
            outlined=True,
            spacing=4,
        )


def _build_estimate_card(state: CaseState, result: ShownResult) -> Card:
    """Return a card with the evidence level above the estimate, as in the result panel."""
    evidence = stored_result_text.format_model_evidence(state)
    has_model = bool(state.setup and state.setup.model)
    lines = stored_result_text.describe_model_output(result, has_model=has_model)
    return Card(
        Label(tr("Model estimate"), "overline"),
        *([Label(evidence, "small", "warning")] if evidence else []),
        Label("\n".join(lines)),
        Label("\n".join(stored_result_text.describe_setup(state)), "caption"),
        outlined=True,
        spacing=4,
    )
