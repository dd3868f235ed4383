"""Report sections that describe a dataset, independently of the model."""

import numpy as np

from ingest.schema.columns import Columns
from training.data.dataset import Dataset
from training.data.exclusions import group_by_reason
from training.metrics.univariate import UnivariateTestResult, run_univariate_tests
from training.report import participants
from training.report.document import Caution, ReportSection, ReportTable, ReportTopic
from training.report.study import build_study_sections


def build_dataset_sections(dataset: Dataset) -> list[ReportSection]:
    """Return the sections on excluded columns, the study, missingness and univariate tests."""
    exclusions = group_by_reason(dataset.excluded_columns)
    rows = [[reason, ", ".join(names)] for reason, names in exclusions.items()]
    tables = [ReportTable(["Left out, as", "Columns"], rows)] if rows else []
    samples = {"Rows": np.ones(len(dataset), dtype=bool)}
    return [
        ReportSection(ReportTopic.METHODS, "Columns", [*tables, *map(Caution, dataset.warnings)]),
        *build_study_sections(dataset, samples),
        participants.build_missingness_section(dataset.columns),
        participants.build_univariate_section(dataset.label_column, compute_associations(dataset)),
    ]


def compute_associations(dataset: Dataset) -> list[UnivariateTestResult]:
    """Return each predictor's test against the label, on each patient's first row.

    A category with over two levels is unordered, so each level is tested as an indicator.
    """
    first_rows = np.unique(dataset.patients, return_index=True)[1]
    columns: Columns = {}
    for item, values in zip(dataset.predictors, dataset.X[first_rows].T, strict=True):
        if item.kind == "text":
            continue
        if len(item.levels) <= 2:
            columns[item.name] = values.astype(np.float64)
            continue
        for code, level in enumerate(item.levels):
            columns[f"{item.name}: {level}"] = np.where(np.isnan(values), np.nan, values == code)
    return run_univariate_tests(columns, dataset.y[first_rows])
