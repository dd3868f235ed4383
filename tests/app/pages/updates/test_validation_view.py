from app.pages.updates.validation_view import LocalValidationView
from models.manifest import IntervalEstimate, LocalValidation
from tests.app.support.interaction import collect_text

VALIDATION = LocalValidation(
    population="Northern district, 2026",
    lvo_count=112,
    no_lvo_count=340,
    calibration_slope=IntervalEstimate(0.94, 0.8, 1.1),
    observed_over_expected=IntervalEstimate(1.05, 0.9, 1.2),
    thresholds=(),
    comparisons=(),
)


def test_a_local_validation_shows_its_counts_and_intervals(qtbot):
    text = collect_text(LocalValidationView(VALIDATION), include_hidden=True)
    assert "Patients with LVO\n112" in text
    assert "Patients without LVO\n340" in text
    assert "Calibration slope for LVO\n0.94\n0.80–1.10" in text
    assert "None recorded" in collect_text(LocalValidationView(None), include_hidden=True)
