"""The comparison of direct transport with nearest-first, and its caveats."""

from PySide6.QtWidgets import QWidget

from app.formatting import format_number
from app.i18n import localise, tr
from app.widgets.labels import Label, format_bullet_list
from app.widgets.layout import MessageCard, create_column
from app.widgets.notices import CaveatRow
from models.estimate import EVIDENCE_LABELS
from models.triage.result import TriageResult
from models.triage.route_comparison import DRIVE_LABELS, RouteComparison


class RouteComparisonView(QWidget):
    """Displays the route comparisons of a triage, or why there is none."""

    def __init__(self) -> None:
        super().__init__()
        self._message_card = MessageCard(tone="accent")
        self._evidence_label = Label("", "small", "warning")
        self._source_row = CaveatRow()
        self.setLayout(create_column(self._message_card, self._evidence_label, self._source_row))

    def show_triage(self, triage: TriageResult) -> None:
        """Display the comparisons in `triage`."""
        self._message_card.set_text_or_hide(
            "\n\n".join(map(_format_comparison, triage.routes))
            or _explain_missing_comparison(triage)
        )
        model = triage.model if triage.routes and triage.estimate.probabilities else None
        caveats = [EVIDENCE_LABELS[model.evidence], *triage.estimate.warnings] if model else []
        self._evidence_label.set_text_or_hide(format_bullet_list(caveats))
        source = tr(
            "A second opinion, from the transport model of Holodinsky et al. (2018). Its figures "
            "compare routes and are no prognosis. It leaves out the harm of driving a hemorrhage "
            "further."
        )
        self._source_row.set_text_or_hide(source if triage.routes else "")


def _explain_missing_comparison(triage: TriageResult) -> str:
    ranking = triage.ranking
    if any(option.minutes is not None for option in ranking.region_options):
        return tr(
            "Nothing to compare: no stroke unit comes before a centre on call, too little has "
            "been examined, the patient is unstable, or the thrombectomy window has closed."
        )
    if ranking.typed_minutes.keys() < DRIVE_LABELS.keys():
        return tr("Enter all three drive times to compare direct transport with nearest first.")
    return tr(
        "Nothing to compare: too little has been examined, the patient is unstable, "
        "or the thrombectomy window has closed."
    )


def _format_comparison(route: RouteComparison) -> str:
    outcomes_text = tr(
        "Excellent outcomes in 100 such patients: about {direct} direct, {local} nearest first.",
        direct=format_number(100 * route.direct, 0),
        local=format_number(100 * route.local_first, 0),
    )
    return f"{localise(route.summary)}\n{outcomes_text}"
