import pytest

from training.report import importance, plots
from training.report.document import Plot
from training.tasks.triage import recipes, stage_search


@pytest.fixture
def lean(monkeypatch):
    """Run the real pipeline with one challenger, no tuning and no plots: four times as fast."""
    monkeypatch.setattr(stage_search, "CHALLENGERS", ("logistic",))
    budget = recipes.StageSearchBudget(
        threshold_count=1,
        population_size=12,
        generation_count=3,
        trial_count=0,
        challenger_trial_count=0,
    )
    monkeypatch.setitem(recipes.BUDGETS, "quick", budget)
    monkeypatch.setitem(importance.SAMPLE_SIZE_BY_EFFORT, "quick", 5)
    monkeypatch.setattr(plots, "_render", lambda draw, caption, **size: Plot("", caption))
