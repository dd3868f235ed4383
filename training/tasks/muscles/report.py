"""The metrics and the report sections of key-muscle models on held-out patients."""

from collections.abc import Mapping, Sequence

import numpy as np

from ingest.schema.catalogue import FIELDS, KEY_MUSCLES
from models.inference.probability import Float64Array
from models.prognosis.motor_scores import ANTIGRAVITY_GRADE, GRADE_COUNT, MAX_GRADE, MUSCLE_CLASSES
from training.arrays import MIN_CELL_COUNT
from training.estimators.muscles.baselines import BASELINES
from training.metrics.bootstrap import Bootstrap, ConfidenceInterval
from training.metrics.grade_agreement import GradeAgreement
from training.metrics.performance import BinaryPredictions
from training.report.document import (
    Caution,
    ReportBlock,
    ReportSection,
    ReportTable,
    ReportTopic,
    format_cell,
)
from training.report.performance import plot_calibration_curves
from training.report.plots import plot_dots
from training.tasks.muscles.task import EXPORTABLE_LEARNERS

_MODEL_TITLES = {
    "bundle": "The bundle",
    "pooled": "Pooled by distance below the level",
    "ensemble": "Nested ensemble",
    "no_change": "Baseline: no change",
    "majority": "Baseline: the commonest grade",
    "svc": "First stage: SVC",
    "adaboost": "First stage: AdaBoost",
    "weak_learner": "First stage: weak learner",
    "dummy": "First stage: dummy",
}
_METRIC_TITLES = {
    "accuracy": "Grade exactly right",
    "mean_absolute_error": "Mean absolute error",
    "weighted_kappa": "Weighted kappa",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "average_precision": "Average precision",
    "error_against_no_change": "Error less that of no change",
}
_PRIMARY_METRICS = ("accuracy", "mean_absolute_error", "weighted_kappa")
_PAPER_METRICS = ("accuracy", "precision", "recall", "f1", "average_precision")
_MUSCLE_LABELS = [str(FIELDS[muscle].label) for muscle in KEY_MUSCLES]


class MuscleReporter:
    """Presents each model's `scores` [patients, muscles, grades] against the grades `y_true`.

    `scores` must include the baselines. `model_name` is the model that the report is about, and
    `design` describes how the patients were held out.
    """

    def __init__(
        self,
        y_true: Float64Array,
        scores: Mapping[str, Float64Array],
        *,
        model_name: str,
        design: str,
        resample_count: int,
        seed: int,
    ) -> None:
        self.model_name = model_name
        self._y_true, self._model_scores, self._design = y_true, scores[model_name], design
        self._bootstrap = Bootstrap(len(y_true), None, resample_count, seed)
        self._agreements = {
            name: GradeAgreement(y_true, scores[name]) for name in _MODEL_TITLES if name in scores
        }
        self._metrics = {name: self._measure_model(name) for name in self._agreements}

    @property
    def primary_metrics(self) -> dict[str, object]:
        """The accuracy, mean absolute error and kappa of `model_name`."""
        return {key: self._metrics[self.model_name][key] for key in _PRIMARY_METRICS}

    def format_summary(self) -> str:
        """Return a line with the mean absolute error of `model_name`."""
        error = format_cell(self.primary_metrics["mean_absolute_error"])
        return f"{_MODEL_TITLES[self.model_name]}: mean absolute error {error} grades"

    def list_cautions(self) -> list[str]:
        """Return a caution for each baseline that `model_name` does not significantly beat."""
        return [
            f"Not shown to have a smaller error than this: {_MODEL_TITLES[name].lower()}."
            for name in BASELINES
            if not self._compare_errors(self.model_name, name).high < 0
        ]

    def build_metrics(self) -> dict[str, object]:
        """Return the contents of `metrics.json`."""
        by_muscle = self._agreements[self.model_name].measure_by_muscle()
        return {
            "auc": dict(zip(MUSCLE_CLASSES, self._compute_class_aucs(), strict=True)),
            "learner": self.model_name,
            **self.primary_metrics,
            "models": self._metrics,
            "muscles": {
                muscle: dict(zip(GradeAgreement.NAMES, values, strict=True))
                for muscle, values in zip(KEY_MUSCLES, by_muscle, strict=True)
            },
        }

    def build_sections(self) -> list[ReportSection]:
        """Return the report's performance sections."""
        names = dict.fromkeys((self.model_name, "ensemble"))
        return [
            self._build_summary_section(),
            self._build_paper_section(),
            self._build_muscles_section(),
            *(self._build_confusion_section(name) for name in names if name in self._agreements),
        ]

    def _measure_model(self, name: str) -> dict[str, object]:
        intervals = self._bootstrap.compute_intervals(self._agreements[name])
        return {
            **dict(zip(GradeAgreement.NAMES, intervals, strict=True)),
            "average_precision": self._agreements[name].compute_average_precision(),
            "error_against_no_change": self._compare_errors(name, "no_change"),
        }

    def _compare_errors(self, first: str, second: str) -> ConfidenceInterval:
        """Return the mean absolute error of the model `first` minus that of `second`."""
        return self._bootstrap.compare_statistics(
            self._agreements[first].compute_error, self._agreements[second].compute_error
        )[0]

    def _compute_class_aucs(self) -> list[ConfidenceInterval]:
        scores = self._model_scores
        return [
            BinaryPredictions.from_arrays(
                observed == grade,
                scores[:, muscle, grade],
                self._bootstrap,
                mask=~np.isnan(observed),
            ).compute_auc()
            for muscle, observed in enumerate(self._y_true.T)
            for grade in range(GRADE_COUNT)
        ]

    def _build_metrics_table(self, names: Sequence[str], keys: Sequence[str]) -> ReportTable:
        rows = [
            [_MODEL_TITLES[name], *(self._metrics[name][key] for key in keys)] for name in names
        ]
        return ReportTable(["Model", *(_METRIC_TITLES[key] for key in keys)], rows)

    def _build_summary_section(self) -> ReportSection:
        main_models = (self.model_name, *EXPORTABLE_LEARNERS, *BASELINES)
        names = [name for name in self._metrics if name in main_models]
        blocks: list[ReportBlock] = [
            f"{self._design}: {len(self._y_true):,} patients, all muscles together. "
            "Errors are in grades, kappa has quadratic weights, and intervals resample patients.",
            self._build_metrics_table(names, (*_PRIMARY_METRICS, "error_against_no_change")),
            *map(Caution, self.list_cautions()),
        ]
        title = f"Reported on: {_MODEL_TITLES[self.model_name].lower()}"
        return ReportSection(ReportTopic.SUMMARY, title, blocks)

    def _build_paper_section(self) -> ReportSection:
        text = (
            "Pooled over grades, as in the paper, precision, recall and F1 all equal the share "
            "that is exactly right, and reward always naming the commonest grade. Here they are "
            "means over the grades."
        )
        table = self._build_metrics_table(list(self._metrics), _PAPER_METRICS)
        return ReportSection(ReportTopic.PERFORMANCE, "The paper's measures", [text, table])

    def _build_muscles_section(self) -> ReportSection:
        by_model = {
            name.replace("_", " "): self._agreements[name].measure_by_muscle()
            for name in (*EXPORTABLE_LEARNERS, "bundle", "no_change")
            if name in self._agreements
        }
        blocks: list[ReportBlock] = []
        for key in ("mean_absolute_error", "f1"):
            column, title = GradeAgreement.NAMES.index(key), _METRIC_TITLES[key]
            series = {name: values[:, column].tolist() for name, values in by_model.items()}
            blocks.append(plot_dots(_MUSCLE_LABELS, series, title, f"{title} for each muscle."))
        blocks.append(self._plot_calibration())
        return ReportSection(ReportTopic.PERFORMANCE, "Each muscle", blocks)

    def _plot_calibration(self) -> ReportBlock:
        is_graded = ~np.isnan(self._y_true)
        observed, scores = self._y_true[is_graded], self._model_scores[is_graded]
        return plot_calibration_curves(
            {
                f"Grade {grade} or more": BinaryPredictions.from_arrays(
                    observed >= grade, scores[:, grade:].sum(axis=1), Bootstrap(len(observed))
                )
                for grade in (1, ANTIGRAVITY_GRADE, MAX_GRADE)
            }
        )

    def _build_confusion_section(self, name: str) -> ReportSection:
        confusions = self._agreements[name].muscle_confusions
        tables = [_build_confusion_table(confusions.sum(axis=0), "All muscles", collapsed=False)]
        for counts, label in zip(confusions, _MUSCLE_LABELS, strict=True):
            tables.append(_build_confusion_table(counts, label, collapsed=True))
        title = f"Confusion matrices: {_MODEL_TITLES[name].lower()}"
        return ReportSection(ReportTopic.PERFORMANCE, title, tables)


def _build_confusion_table(counts: Float64Array, caption: str, *, collapsed: bool) -> ReportTable:
    header = ["Found", *(f"Predicted {grade}" for grade in range(GRADE_COUNT))]
    # Exact cells would give the hidden ones by subtraction, from sums that the tables share.
    rounded = np.where(counts < MIN_CELL_COUNT, counts, np.round(counts / 5) * 5).astype(int)
    rows = [[str(grade), *row] for grade, row in enumerate(rounded.tolist())]
    return ReportTable(header, rows, f"{caption}, to the nearest 5", collapsed=collapsed)
