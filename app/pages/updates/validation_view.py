"""The local validation of a triage bundle, as shown on its card."""

from PySide6.QtWidgets import QWidget

from app.formatting import format_number
from app.i18n import tr
from app.widgets.labels import Label
from app.widgets.layout import add_items, create_column, create_row
from app.widgets.notices import CaveatRow, SectionHeader
from models.manifest import IntervalEstimate, LocalValidation


class LocalValidationView(QWidget):
    """The patient counts and calibration in `validation`, or how to obtain one if it is None."""

    def __init__(self, validation: LocalValidation | None) -> None:
        super().__init__()
        column = create_column(SectionHeader(tr("Local validation"), "clipboard-check"), spacing=4)
        self.setLayout(column)
        if validation is None:
            text = tr("None recorded. The Audit page says when there are enough diagnosed cases.")
            add_items(column, CaveatRow(text))
            return
        figures = create_row()
        for name, value, details in (
            (tr("Patients with LVO"), str(validation.lvo_count), ""),
            (tr("Patients without LVO"), str(validation.no_lvo_count), ""),
            (tr("Calibration slope for LVO"), *_format_estimate(validation.calibration_slope)),
            (tr("Observed/expected LVO"), *_format_estimate(validation.observed_over_expected)),
        ):
            labels = Label(name, "caption"), Label(value, "title"), Label(details, "caption")
            figures.addLayout(create_column(*labels, None, spacing=0), 1)
        add_items(column, Label(validation.population, "small"), figures)


def _format_estimate(estimate: IntervalEstimate) -> tuple[str, str]:
    low, high = format_number(estimate.low, 2), format_number(estimate.high, 2)
    return format_number(estimate.value, 2), tr("{low}–{high}; ideally 1", low=low, high=high)
