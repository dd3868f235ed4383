"""The metrics and the report sections of the ordinal task."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.prognosis.outcome_scale import OutcomeScale
from training.data.dataset import Dataset
from training.metrics.bootstrap import Bootstrap
from training.metrics.concordance import Concordance
from training.metrics.cross_validated_auc import compute_cross_validated_auc
from training.metrics.fairness import compare_sex_and_age_groups
from training.metrics.performance import BinaryPerformance, measure_performance
from training.report import performance
from training.report.dataset import build_dataset_sections
from training.report.document import Caution, ReportBlock, ReportSection, ReportTable, ReportTopic
from training.report.plots import plot_bars
from training.tasks.ordinal.comparison import NamedIntervals, OrdinalComparison
from training.tasks.ordinal.evaluation import CONCORDANCE_TITLES, split_predictions_by_threshold
from training.tasks.ordinal.preparation import describe_levels
from training.tasks.ordinal.task import OrdinalTask, get_candidate_name

_THRESHOLD_TITLES = {"auc": "AUC", "calibration_slope": "Calibration slope", "ici": "ICI"}
_MAX_PLOTTED_PREDICTORS = 15


@dataclass(frozen=True, kw_only=True)
class OrdinalReporter:
    """Presents the `comparison` of the candidates of `task`."""

    dataset: Dataset
    """The rows of `task.dataset`, labelled with `classes` instead of level indices."""
    classes: tuple[str, ...]
    scale: OutcomeScale
    task: OrdinalTask
    comparison: OrdinalComparison
    resample_count: int

    @property
    def candidate_name(self) -> str:
        """The name of the selected candidate."""
        return get_candidate_name(self.comparison.classifier.candidate)

    @property
    def member_names(self) -> list[str]:
        """The names of the candidates that the exported model averages, simplest first."""
        return [get_candidate_name(member.candidate) for member in self.comparison.members]

    @cached_property
    def class_aucs(self) -> NamedIntervals:
        """The one-against-rest AUC of each class."""
        y_true, probabilities = self.task.dataset.y, self.comparison.predictions["probabilities"]
        levels = np.argsort(self.scale.class_indices)
        return {
            name: compute_cross_validated_auc(
                y_true == level,
                probabilities[:, level],
                self.comparison.test_indices,
                self._bootstrap,
            )
            for name, level in zip(self.classes, levels, strict=True)
        }

    def list_cautions(self) -> list[str]:
        """Return a caution unless the c-index's interval lies above 0.5."""
        if self.comparison.concordance["c_index"].low > 0.5:
            return []
        return ["The model is not shown to order patients better than chance."]

    def build_metrics(self) -> dict[str, object]:
        """Return the contents of `metrics.json`."""
        comparison, get_names = self.comparison, self.dataset.get_predictor_names
        level_names = [self.classes[index] for index in self.scale.class_indices]
        predictor_sets = {
            name: {
                "learner": get_candidate_name(result.candidate),
                **result.concordance,
                "thresholds": dict(zip(level_names[1:], result.thresholds, strict=True)),
            }
            for name, result in comparison.predictor_sets.items()
        }
        return {
            "auc": self.class_aucs,
            **comparison.concordance,
            "learner": self.candidate_name,
            "averaged_learners": self.member_names,
            "levels": level_names,
            "thresholds": predictor_sets[comparison.classifier.candidate.selection]["thresholds"],
            "predictor_sets": predictor_sets,
            "candidates": {
                get_candidate_name(candidate): metrics
                for candidate, metrics in comparison.candidate_metrics.items()
            },
            "with_gaps": self._masked_concordance,
            "concise": get_names(self.task.concise_indices),
            "added": get_names(comparison.added_indices),
            "importance": self._rank_predictors(),
            "left_out": self.dataset.excluded_columns,
        }

    def build_sections(self) -> list[ReportSection]:
        """Return the report's sections."""
        sections = [
            self._build_summary_section(),
            ReportSection(ReportTopic.METHODS, "Design", self._describe_methods()),
            self._build_predictors_section(),
            *build_dataset_sections(self.dataset),
            self._build_candidates_section(),
            self._build_importance_section(),
            self._build_predictor_sets_section(),
            self._build_curves_section(),
        ]
        name = str(self.scale.good_outcome[0])
        if good_outcome := self._threshold_performance.get(name):
            predictions = good_outcome.predictions
            fairness = compare_sex_and_age_groups(predictions, self.dataset.columns)
            sections += [
                performance.build_decision_section({name: predictions}),
                performance.build_fairness_section(name, predictions.threshold, fairness),
            ]
        return sections

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        patients = self.dataset.patients
        return Bootstrap(len(patients), patients, self.resample_count, self.task.seed)

    @cached_property
    def _threshold_performance(self) -> dict[str, BinaryPerformance]:
        y_true, probabilities = self.task.dataset.y, self.comparison.predictions["probabilities"]
        return measure_performance(
            split_predictions_by_threshold(self.scale, y_true, probabilities, self._bootstrap)
        )

    @cached_property
    def _masked_concordance(self) -> NamedIntervals | None:
        probabilities = self.comparison.predictions.get("masked_probabilities")
        if probabilities is None:
            return None
        statistic = Concordance(self.task.dataset.y, probabilities)
        intervals = self._bootstrap.compute_intervals(statistic)
        return dict(zip(Concordance.NAMES, intervals, strict=True))

    def _rank_predictors(self) -> dict[str, float]:
        importance = self.comparison.importance
        order = np.argsort(-importance, kind="stable").tolist()
        return dict(zip(self.dataset.get_predictor_names(order), importance[order], strict=True))

    def _build_summary_section(self) -> ReportSection:
        rows = [["Corrected for the choice of model", *self.comparison.concordance.values()]]
        if self._masked_concordance:
            rows.append(["With every examination cut short", *self._masked_concordance.values()])
        thresholds = performance.build_summary_section(self._threshold_performance)
        blocks: list[ReportBlock] = [
            f"Exported: {', averaged with '.join(self.member_names)}.",
            ReportTable(["", *CONCORDANCE_TITLES.values()], rows),
            *thresholds.blocks,
            *map(Caution, self.list_cautions()),
        ]
        return ReportSection(ReportTopic.SUMMARY, thresholds.title, blocks)

    def _describe_methods(self) -> list[str]:
        budget, group_column = self.task.budget, self.dataset.group_column
        unit = f"whole values of {group_column}" if group_column else "whole patients"
        return [
            f"The outcome is {self.dataset.label_column}, {describe_levels(self.scale)}.",
            f"{budget.repeat_count} x {budget.fold_count}-fold stratified cross-validation held "
            f"out {unit}. Scaling, {budget.imputation_count} imputations by predictive mean "
            "matching, the tokens, the SHAP ranking and the extended set were all made afresh "
            "inside each fold.",
            "Models whose c-index is within a standard error of the best are tied. Those that use "
            "the simplest tied set of predictors are averaged and exported. "
            f"To correct for choosing, each of {self.resample_count:,} resamples of the "
            "patients chooses again, and its choice is scored on the patients it left out. This is "
            "internal validation: test the model on later patients with ictus-train evaluate.",
            "The ordinal c-index is the mean, over pairs of levels a < b, of the AUC of "
            "p(b) / (p(a) + p(b)). Somers' D is 2c - 1 with the pairs weighted by their size.",
        ]

    def _build_predictors_section(self) -> ReportSection:
        get_names = self.dataset.get_predictor_names
        names_by_set = {
            "Concise": get_names(self.task.concise_indices),
            "Extended: concise, and": get_names(self.comparison.added_indices),
            "All": [predictor.name for predictor in self.dataset.predictors],
        }
        rows = [[title, ", ".join(names)] for title, names in names_by_set.items() if names]
        table = ReportTable(["Set", "Columns"], rows)
        return ReportSection(ReportTopic.METHODS, "Predictors", [table])

    def _build_candidates_section(self) -> ReportSection:
        rows = [
            [get_candidate_name(candidate), *metrics.values()]
            for candidate, metrics in self.comparison.candidate_metrics.items()
        ]
        header = ["Model", *CONCORDANCE_TITLES.values(), "c-index less the simplest exported one's"]
        table = ReportTable(header, rows, "Simplest first; each on its own, without correction")
        return ReportSection(ReportTopic.DEVELOPMENT, "Models compared", [table])

    def _build_importance_section(self) -> ReportSection:
        top = list(self._rank_predictors().items())[:_MAX_PLOTTED_PREDICTORS]
        points = {name: 100 * value for name, value in top}
        caption = "Each predictor's most important token, in the all-predictor model."
        plots = [plot_bars(points, "Mean absolute SHAP value, points", caption)] if points else []
        return ReportSection(ReportTopic.DEVELOPMENT, "Predictor importance", plots)

    def _build_predictor_sets_section(self) -> ReportSection:
        results = self.comparison.predictor_sets.values()
        rows: list[list[object]] = [
            ["Model", *(get_candidate_name(result.candidate) for result in results)]
        ]
        for key, title in CONCORDANCE_TITLES.items():
            rows.append([title, *(result.concordance[key] for result in results)])
        for key, title in _THRESHOLD_TITLES.items():
            for level in range(1, len(self.classes)):
                values = [result.thresholds[level - 1][key] for result in results]
                rows.append([f"{title}: {self.scale.describe_threshold(level)}", *values])
        header = ["Measure", *(name.capitalize() for name in self.comparison.predictor_sets)]
        caption = "The choice within each predictor set, corrected for choosing"
        table = ReportTable(header, rows, caption)
        return ReportSection(ReportTopic.PERFORMANCE, "Concise against all predictors", [table])

    def _build_curves_section(self) -> ReportSection:
        predictions = {name: item.predictions for name, item in self._threshold_performance.items()}
        plots = (
            performance.plot_roc_curves(predictions),
            performance.plot_calibration_curves(predictions),
        )
        return ReportSection(ReportTopic.PERFORMANCE, "The exported model at each threshold", plots)
