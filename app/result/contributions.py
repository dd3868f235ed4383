"""Labels and bar chart entries for finding contributions, used by triage and prognosis."""

from typing import TYPE_CHECKING

import numpy as np

from app.handover.findings import describe_answer
from app.i18n import localise, tr
from app.widgets.bar_chart import BarEntry
from ingest.ecg.rhythm import IRREGULAR_THRESHOLD
from ingest.schema.catalogue import FIELDS, NIHSS_ITEMS, SIDES
from ingest.schema.columns import Columns, get_column

if TYPE_CHECKING:
    from models.explain import Contribution, Explanation

_MIN_PLOTTED_CONTRIBUTION = 0.005  # Smaller values round to 0 percentage points.
_NORMAL_AT_ZERO = (*NIHSS_ITEMS, "grip")
_CONTRALATERAL_FIELDS = {
    f"{limb}_{side}": f"{limb}_{other_side}"
    for limb in ("arm", "leg")
    for side, other_side in (SIDES, SIDES[::-1])
}
_FOCAL_DEFICITS = frozenset((
    *_CONTRALATERAL_FIELDS, "face", "grip", "gaze", "commands", "language", "neglect",
    "unaware_of_weakness", "unaware_of_arm",
))  # fmt: skip


def is_focal_deficit(contribution: Contribution, columns: Columns) -> bool:
    """Return whether `contribution` is that of an abnormal motor or cortical item in `columns`.

    Its reference is the unexamined item, which the model assumes to match the other findings. A
    negative value therefore means no worse than assumed, not evidence against a stroke.
    """
    names = _FOCAL_DEFICITS.intersection(contribution.inputs)
    return any(get_column(columns, name)[0] > 0 for name in names)


def format_finding(contribution: Contribution, columns: Columns) -> str:
    """Return the translated label of `contribution`, qualified if it is absent or normal.

    Without the qualifier, "Against: Vomiting" would imply that the patient vomited. `columns`
    holds the patient's model inputs.
    """
    values = {name: float(get_column(columns, name)[0]) for name in contribution.inputs}
    if all(_is_absent(name, value) for name, value in values.items()):
        # "Does not recognise the arm (no)" would be a double negative.
        phrases = [describe_answer(name, False) for name in values]
        if all(phrases):
            text = ", ".join(filter(None, phrases))
            return text[:1].upper() + text[1:]
        return tr("{finding} (no)", finding=contribution.label)
    if all(name in _NORMAL_AT_ZERO and value == 0 for name, value in values.items()):
        contralateral_fields = [
            _CONTRALATERAL_FIELDS[name] for name in values if name in _CONTRALATERAL_FIELDS
        ]
        if any(np.isnan(get_column(columns, name)[0]) for name in contralateral_fields):
            return tr("{finding} (one side not scored)", finding=contribution.label)
        return tr("{finding} (normal)", finding=contribution.label)
    return localise(contribution.label)


def _is_absent(name: str, value: float) -> bool:
    if name == "irregular_rhythm":
        return value < IRREGULAR_THRESHOLD
    return name in FIELDS and FIELDS[name].kind == "flag" and value == 0


def build_contribution_bars(explanation: Explanation, columns: Columns) -> list[BarEntry]:
    """Return a bar for each contribution of at least 0.5 percentage points, largest first.

    Bars start at the centre and are scaled so that the largest reaches the edge.
    """
    contributions = [
        contribution
        for contribution in explanation.contributions
        if abs(contribution.value) >= _MIN_PLOTTED_CONTRIBUTION
    ]
    span = 2 * max((abs(contribution.value) for contribution in contributions), default=1)
    return [
        BarEntry(
            name=format_finding(contribution, columns),
            value_text=f"{100 * contribution.value:+.0f}",
            start=0.5,
            end=0.5 + contribution.value / span,
        )
        for contribution in contributions
    ]
