"""The sections of a triage training report that describe model selection."""

from collections.abc import Mapping
from typing import Final

from models.estimate import STAGE_LABELS
from models.inference.support import MIN_SUPPORT, PRESENTATION_LABELS
from models.manifest import Manifest
from training.arrays import MIN_CELL_COUNT
from training.data.exclusions import group_by_reason
from training.metrics.bootstrap import ConfidenceInterval
from training.model_selection.completeness import compute_completeness_thresholds
from training.options import TrainingOptions
from training.report.document import Plot, ReportBlock, ReportSection, ReportTable, ReportTopic
from training.report.plots import PlotSeries, plot_lines
from training.tasks.triage.baseline_comparison import ChallengerResult
from training.tasks.triage.development import CascadeDevelopment
from training.tasks.triage.recipes import CASCADE_LEARNER, TriageRecipe
from training.tasks.triage.stage_search import StageSearchResult, SubsetSearchResult
from training.tasks.triage.stage_task import FOLD_COUNT, StageTask

_MAX_PLOTTED_FRONTS: Final = 5
_OBJECTIVE_TITLES: Final = {"auc": "AUC", "f1": "F1", "precision": "precision", "recall": "recall"}


def build_methods_section(
    recipe: TriageRecipe, options: TrainingOptions, excluded_columns: Mapping[str, str]
) -> ReportSection:
    """Return the design of the run, and `excluded_columns` grouped by their reasons."""
    input_rule = (
        "The best subset on the front replaces a stage's usual inputs, as in the Madrid study."
        if recipe.inputs == "replace"
        else "What it finds beyond chance is added to a stage's usual inputs, if the stage's own "
        "learner then does better by more than a standard error."
    )
    blocks: list[ReportBlock] = [
        f"Recipe {recipe.name}, effort {options.effort}, seed {options.seed}. First, "
        f"{recipe.test_fraction:.0%} of the patients were set aside at random within each "
        "diagnosis. Nothing that selects, tunes, balances or calibrates saw them, and all of a "
        "patient's rows stay on one side of every split. The figures are those of the model "
        "fitted without them. The bundle was then refitted on everyone, with the same settings.",
        "For each stage, NSGA-II searched subsets of variables on the completeness ladder, "
        f"scoring each by {FOLD_COUNT}-fold cross-validation of a fast additive model. "
        f"{input_rule} SMOTE, where used, is inside the folds, and the cascade is then calibrated "
        f"on real out-of-fold rows. Intervals are from {options.resample_count:,} bootstrap "
        "resamples of the test patients.",
    ]
    if recipe.has_revision_layer:
        blocks.append(
            "A penalised regression on the cascade's out-of-fold probabilities and the inputs "
            "gives the final probabilities. It adds the linear effects that trees learn slowly."
        )
    if exclusions := group_by_reason(excluded_columns):
        rows = [[reason, ", ".join(names)] for reason, names in exclusions.items()]
        blocks.append(ReportTable(["Because", "Columns"], rows, "Left out of the model"))
    return ReportSection(ReportTopic.METHODS, "Design", blocks)


def build_search_section(development: CascadeDevelopment, recipe: TriageRecipe) -> ReportSection:
    """Return the features that NSGA-II proposed, all completeness thresholds, and the fronts."""
    results = development.stage_results
    search_rows = [
        [
            result.task.stage,
            _describe_threshold(search),
            str(len(search.threshold.feature_indices)),
            int(search.threshold.row_mask.sum()),
            f"{search.front.evaluation_count:,}",
            ", ".join(result.task.get_feature_names(search.select_features(recipe)))
            or "nothing beyond chance",
        ]
        for result in results
        for search in result.subset_searches
    ]
    threshold_rows = [
        [
            result.task.stage,
            f"{threshold.percent}%",
            str(len(threshold.feature_indices)),
            int(threshold.row_mask.sum()),
        ]
        for result in results
        for threshold in compute_completeness_thresholds(result.task.dataset.X)
    ]
    search_header = ["Stage", "Rung", "Variables", "Rows", "Subsets scored", "Proposed"]
    threshold_header = ["Stage", "Known for", "Variables", "Complete rows"]
    blocks: tuple[ReportBlock, ...] = (
        "A rung of the completeness ladder holds the variables known for at least that share of "
        "patients. Each point of a front is the best of many subsets, so it flatters: the fewer "
        "the patients, the more.",
        ReportTable(search_header, search_rows),
        ReportTable(threshold_header, threshold_rows, "The whole ladder", collapsed=True),
        *(_plot_fronts(result) for result in results if result.subset_searches),
    )
    return ReportSection(ReportTopic.DEVELOPMENT, "Completeness ladder and Pareto fronts", blocks)


def build_stage_section(
    task: StageTask, inputs: tuple[str, ...], challengers: list[ChallengerResult]
) -> ReportSection:
    """Return the final `inputs` of one stage, and the table of its `challengers`."""
    defaults = task.get_feature_names(task.default_indices)
    added = [name for name in inputs if name not in defaults]
    text = f"Inputs: {', '.join(inputs)}. Brought in by the search: {', '.join(added) or 'none'}."
    blocks = (text, _build_challenger_table(task, challengers))
    return ReportSection(ReportTopic.DEVELOPMENT, f"Stage: {STAGE_LABELS[task.stage]}", blocks)


def build_prior_section(development: CascadeDevelopment, recipe: TriageRecipe) -> ReportSection:
    """Return the plot of both classes' precision and recall against naive Bayes' prior."""
    title, results = "The naive-Bayes prior", development.prior_results
    if not results:
        return ReportSection(ReportTopic.DEVELOPMENT, title, ())
    series = [
        PlotSeries(
            f"{name} {rate_title}",
            [result.prior for result in results],
            [result.rates[name][rate] for result in results],
        )
        for name in ("ischemic", "hemorrhage")
        for rate, rate_title in (("ppv", "precision"), ("sensitivity", "recall"))
    ]
    origin = "as given" if recipe.prior else "which gives the best mean F1 of the two classes"
    effect = (
        "It sets the hard gate: a patient whom naive Bayes calls hemorrhagic gets no LVO."
        if recipe.hard_gate
        else "It moves no probability, since calibration follows and there is no hard gate."
    )
    blocks = (
        f"The prior is {development.prior}, {origin}. {effect}",
        plot_lines(series, "Prior of ischemic stroke", "Out of fold", "The search over the prior."),
    )
    return ReportSection(ReportTopic.DEVELOPMENT, title, blocks)


def build_support_section(manifest: Manifest) -> ReportSection:
    """Return the table of training patients with each unusual presentation."""
    rows = [
        [str(PRESENTATION_LABELS[name]), count or f"<{MIN_CELL_COUNT}", count >= MIN_SUPPORT]
        for name, count in manifest.support.items()
    ]
    blocks = (
        f"With under {MIN_SUPPORT} training patients who had the signs of a presentation, the "
        "bundle gives no probability for a patient who has them.",
        ReportTable(["Signs of", "Training patients", "Enough"], rows),
    )
    return ReportSection(ReportTopic.LIMITATIONS, "Support for unusual presentations", blocks)


def build_gain_section(gains: dict[str, ConfidenceInterval]) -> ReportSection:
    """Return each class's `gains` in AUC over the default cascade."""
    blocks: list[ReportBlock] = []
    if any(gain.value for gain in gains.values()):
        header = ["Outcome", "AUC with the search, less AUC without"]
        blocks.append(ReportTable(header, list(gains.items())))
    elif gains:
        blocks.append(
            "The search found nothing clearly better than the plain cascade, and kept it."
        )
    return ReportSection(ReportTopic.PERFORMANCE, "What the search gained", blocks)


def _describe_threshold(search: SubsetSearchResult) -> str:
    rows = "everyone" if search.threshold.row_mask.all() else "complete cases"
    return f"{search.threshold.percent}% known, {rows}"


def _plot_fronts(result: StageSearchResult) -> Plot:
    series = [
        PlotSeries(
            _describe_threshold(search),
            [len(subset.feature_indices) for subset in search.front.subsets],
            [subset.score for subset in search.front.subsets],
            has_markers=True,
        )
        for search in result.subset_searches[-_MAX_PLOTTED_FRONTS:]
    ]
    objective = f"Cross-validated {_OBJECTIVE_TITLES[result.task.objective]}"
    caption = f"Pareto fronts. {STAGE_LABELS[result.task.stage]}."
    return plot_lines(series, "Variables in the subset", objective, caption)


def _build_challenger_table(task: StageTask, challengers: list[ChallengerResult]) -> ReportTable:
    rows = []
    for each in challengers:
        title = task.get_learner_spec(each.learner).title
        parameters = ", ".join(f"{name} {value}" for name, value in each.parameters.items())
        rows.append(
            [
                f"{title}, the cascade's own" if each.learner == CASCADE_LEARNER else title,
                parameters or "default",
                each.smote,
                each.cross_validated,
                each.test_auc,
                each.exported,
            ]
        )
    objective = f"Training {_OBJECTIVE_TITLES[task.objective]}, cross-validated"
    header = ["Learner", "Parameters", "SMOTE", objective, "Test AUC", "Exported"]
    caption = "Challengers on the same inputs (the test column chose nothing)"
    return ReportTable(header, rows, caption)
