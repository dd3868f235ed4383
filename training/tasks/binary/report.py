"""The metrics and the report outline of the binary task."""

from collections.abc import Sequence
from dataclasses import dataclass

from training.data.dataset import Dataset
from training.metrics.fairness import compare_sex_and_age_groups
from training.metrics.performance import BinaryPerformance, to_metrics
from training.model_selection.candidate import Candidate
from training.report import performance
from training.report.dataset import build_dataset_sections, compute_associations
from training.report.document import ReportSection, ReportTopic
from training.tasks.binary import sections
from training.tasks.binary.candidates import NETWORK_TITLES
from training.tasks.binary.comparison import TimePointResult


@dataclass(frozen=True, kw_only=True)
class BinaryReporter:
    """Presents the `results` of all time points, earliest first."""

    dataset: Dataset
    classes: tuple[str, str]
    """The event is last."""
    results: Sequence[TimePointResult]
    entropy_threshold: float

    @property
    def performances(self) -> dict[str, BinaryPerformance]:
        """Each time point's held-out performance, by display name."""
        event, has_one_time_point = self._event_title, len(self.results) == 1
        by_title = {
            event if has_one_time_point else f"{event}, {result.name}": result.performance
            for result in self.results
        }
        if masked := self.results[0].masked_performance:
            by_title[f"{event}, examinations cut short"] = masked
        return by_title

    @property
    def _event_title(self) -> str:
        return f"{self.dataset.label_column} = {self.classes[1]}"

    def build_metrics(self) -> dict[str, object]:
        """Return the contents of `metrics.json`. The top-level values are the last time point's."""
        last, event = self.results[-1], self.classes[1]
        tests = sections.compare_time_points(self.results)
        return to_metrics({event: last.performance}) | {
            "auc": dict.fromkeys(self.classes, last.performance.auc),
            "event": event,
            "learner": last.candidate.learner,
            "left_out": self.dataset.excluded_columns,
            "time_points": {
                result.name: _build_time_point_metrics(result) | {"against_previous": test}
                for result, test in zip(self.results, tests, strict=True)
            },
            "univariate": compute_associations(self.dataset),
        }

    def build_sections(self) -> list[ReportSection]:
        """Return the report's sections, except for predictor importance."""
        results, event = self.results, self._event_title
        predictions = results[-1].performance.predictions
        fairness = compare_sex_and_age_groups(predictions, self.dataset.columns)
        return [
            performance.build_summary_section(self.performances),
            sections.build_time_points_section(results),
            ReportSection(ReportTopic.METHODS, "Design", self._describe_methods()),
            *build_dataset_sections(self.dataset),
            *map(sections.build_selection_section, results),
            *map(sections.build_comparison_section, results),
            performance.build_performance_section(self.performances),
            *(sections.build_uncertainty_section(item, self.entropy_threshold) for item in results),
            performance.build_decision_section({event: predictions}),
            performance.build_fairness_section(event, predictions.threshold, fairness),
        ]

    def _describe_methods(self) -> list[str]:
        group_column, first = self.dataset.group_column, self.results[0]
        unit = f"whole groups by {group_column}" if group_column else "whole patients"
        paragraphs = [
            f"The outcome is {self._event_title}. "
            f"{len(first.candidate_metrics)} candidates were compared in "
            f"{len(first.fold_aucs)} outer folds, holding out {unit}. Imputation, "
            "ranking, selection, SMOTE, tuning, calibration and the choice of learner were all "
            "repeated inside each fold, so the summary judges the whole procedure.",
            "The AUC is the mean over the folds. Its 95% interval is a bootstrap's, widened "
            "because the folds share training patients; the corrected p-values allow for the same.",
            "A gap in a number takes the fold's median, and a gap in any other answer the fold's "
            "share of each answer. This is internal validation: test the model on later patients "
            "with ictus-train evaluate before relying on it.",
        ]
        if not any(row.candidate.learner in NETWORK_TITLES for row in first.candidate_metrics):
            paragraphs.append(
                "Neither the fully connected nor the population-graph network was compared. With "
                "the deep extra they take part from standard effort up, in the thrombectomy "
                "recipe, or when forced with --learner."
            )
        return paragraphs


def _build_time_point_metrics(result: TimePointResult) -> dict[str, object]:
    ranking, masked = result.model.classifier.ranking_, result.masked_performance
    get_names, order = result.task.dataset.get_predictor_names, ranking.chi_square_order
    return {
        "chosen": _serialize_candidate(result.candidate),
        "inputs": result.predictor_names,
        "auc": result.performance.auc,
        "calibration": result.performance.calibration,
        "with_gaps": {"auc": masked.auc, "calibration": masked.calibration} if masked else None,
        "chi_square": dict(zip(get_names(order), ranking.chi_square_weights[order], strict=True)),
        "mrmr": get_names(ranking.mrmr_order),
        "comparison": [
            vars(row) | {"candidate": _serialize_candidate(row.candidate)}
            for row in result.candidate_metrics
        ],
        "uncertainty": result.uncertainty,
    }


def _serialize_candidate(candidate: Candidate) -> dict[str, object]:
    return {
        "learner": candidate.learner,
        "selection": candidate.selection,
        "smote": candidate.smote,
    }
