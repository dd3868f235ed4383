"""Model development: all selection, tuning, fitting and calibration, on training rows only."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ingest.core.errors import InputError
from training.data.dataset import Dataset
from training.estimators.cascade.classifier import CascadeClassifier
from training.estimators.cascade.settings import CascadeSettings
from training.jobs import JobRunner
from training.options import TrainingOptions
from training.tasks.triage.loading import find_searchable_inputs
from training.tasks.triage.prior_search import PriorResult, search_prior, select_prior
from training.tasks.triage.recipes import BUDGETS, TriageRecipe
from training.tasks.triage.stage_search import StageSearchResult, search_stages
from training.tasks.triage.stage_task import build_stage_tasks


@dataclass(frozen=True, kw_only=True)
class CascadeDevelopment:
    """The fitted cascade, and the searches that chose its settings."""

    cascade: CascadeClassifier
    default_cascade: CascadeClassifier | None
    """The cascade with default settings; None if the table has none of its inputs."""
    feature_names: tuple[str, ...]
    """The inputs that the search could choose from."""
    stage_results: list[StageSearchResult]
    prior_results: list[PriorResult]
    prior: float | None


def develop_cascade(
    train: Dataset, recipe: TriageRecipe, options: TrainingOptions, runner: JobRunner
) -> CascadeDevelopment:
    """Search each stage on `train` as `recipe` specifies, then fit the selected cascade."""

    def fit_cascade(settings: CascadeSettings) -> CascadeClassifier:
        classifier = CascadeClassifier(settings, options.seed)
        return classifier.fit(train.columns, train.y, groups=train.patients)

    feature_names = find_searchable_inputs(train)
    if not feature_names:
        cause = "no column is an input that the tablet can supply: see docs/guide/retraining.md"
        raise InputError(cause, options.table_path)
    tasks = build_stage_tasks(train, feature_names, recipe, options.seed)
    results = search_stages(tasks, recipe, BUDGETS[options.effort], runner)
    stages: dict[str, Any] = {
        result.task.stage: result.task.to_stage_settings(result.selected) for result in results
    }
    settings = CascadeSettings(prior=recipe.prior, hard_gate=recipe.hard_gate, **stages)
    cascade = fit_cascade(settings)
    prior_results = search_prior(cascade, train.y)
    prior = recipe.prior or select_prior(prior_results)
    if recipe.hard_gate and prior != recipe.prior:  # Without the gate, calibration cancels a prior.
        cascade = fit_cascade(replace(settings, prior=prior))
    default_cascade = None
    if all(result.is_default for result in results) and not recipe.hard_gate:
        default_cascade = cascade
    else:
        with suppress(InputError):
            default_cascade = fit_cascade(CascadeSettings())
    return CascadeDevelopment(
        cascade=cascade,
        default_cascade=default_cascade,
        feature_names=feature_names,
        stage_results=results,
        prior_results=prior_results,
        prior=prior,
    )
