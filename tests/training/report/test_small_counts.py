"""A hidden count must not be recoverable: reports that differ only in it must be identical."""

from dataclasses import replace

import numpy as np
import pytest

from training.data.cohort_summary import CohortSummary
from training.data.dataset import Dataset
from training.metrics.bootstrap import Bootstrap
from training.metrics.fairness import compare_sex_and_age_groups
from training.metrics.performance import BinaryPredictions, measure_performance
from training.report.document import Report
from training.report.participants import build_missingness_section
from training.report.performance import build_summary_section
from training.report.small_counts import hide_small_cells, hide_small_steps
from training.report.study import build_study_sections
from training.tasks.external_validation.strata import measure_strata

SMALL_COUNTS = range(1, 5)


def render_study(class_sizes, seizure_counts, **fields):
    y = np.repeat(["lvo", "hemorrhage", "other"], class_sizes)
    pairs = zip(class_sizes, seizure_counts, strict=True)
    columns = {"seizure": np.concatenate([np.arange(size) < n for size, n in pairs]) * 1.0}
    dataset = Dataset.from_arrays(np.empty((len(y), 0)), y)
    dataset = replace(dataset, columns=columns, characteristics=columns, **fields)
    report = Report("", "patients", "")
    report.add_sections(*build_study_sections(dataset, {"Rows": np.ones(len(y), bool)}))
    return report.render_html()


@pytest.mark.parametrize(
    "render",
    [
        lambda n: render_study((60, 40, 50), (7, n, 30 - n)),
        lambda n: render_study((60, 40, 50), (7, 40 - n, 30 + n)),
        lambda n: render_study((60, 8, 50), (7, n, 30 - n)),
        lambda n: render_study((60 - n, n, 50), (30, 0, 7)),
        lambda n: render_study(
            (60, 40, 50),
            (7, 9, 30),
            flow=(("In the table", 150 + n), ("Left out: no label", n)),
            cohort_summary=CohortSummary(
                table_sha256="", visit_flow=(("Forms read", 170 + n), ("Forms merged: a copy", 20))
            ),
        ),
    ],
    ids=["few with it", "few without it", "a small column", "a rare class", "the flow"],
)
def test_the_study_sections_are_the_same_for_every_hidden_count(render):
    assert len({render(count) for count in SMALL_COUNTS}) == 1


def test_a_missing_count_does_not_reveal_how_few_values_are_known():
    def format_row(known_count):
        column = np.where(np.arange(100) < known_count, 1, np.nan)
        return tuple(map(str, build_missingness_section({"x": column}).blocks[-1].rows[0]))

    assert set(map(format_row, SMALL_COUNTS)) == {("x", "96\u00a0to\u00a099", ">95%")}


def test_a_widened_range_holds_the_true_count():
    steps = [("Forms read", 103), ("Forms merged: a copy", 3), ("Added visits", 2)]
    # 102 visits remain, so 102 + (1 to 4) - (1 to 4) forms were read.
    assert [(each.low, each.high) for each in hide_small_steps(steps)] == [
        (99, 105),
        (1, 4),
        (1, 4),
    ]


def test_a_table_with_both_margins_hides_its_small_cell():
    tables = ([[80 + n, 30 - n], [20, 9], [12 - n, n]] for n in SMALL_COUNTS)
    assert len({str([[*map(str, row)] for row in hide_small_cells(t)]) for t in tables}) == 1


def test_the_summary_does_not_reveal_an_unmeasured_class():
    def list_event_counts(count):
        y, scores = np.repeat([0, 1, 2], (40 - count, 20, count)), np.linspace(0.1, 0.9, 60)
        bootstrap = Bootstrap(60, resample_count=5)
        results = measure_performance(
            {str(n): BinaryPredictions.from_arrays(y == n, scores, bootstrap) for n in range(3)}
        )
        return tuple(str(row[2]) for row in build_summary_section(results).blocks[0].rows)

    assert set(map(list_event_counts, SMALL_COUNTS)) == {("36\u00a0to\u00a039", "20")}


@pytest.fixture
def predictions():
    """Of 300 rows, the first 100 have 2 events, and the others have 50 in each 100."""
    rows = np.arange(300)
    y_true = np.where(rows < 100, rows < 2, rows % 2 == 0)
    scores = np.random.default_rng(0).uniform(0.1, 0.9, 300)
    return BinaryPredictions.from_arrays(y_true, scores, Bootstrap(300, resample_count=5))


def test_an_unmeasured_site_hides_the_counts_of_another(predictions):
    results = measure_strata(predictions, np.repeat(["a", "b", "c"], (100, 120, 80)))
    assert results["a"] is None and (results["c"].rows, results["c"].events) == (80, 40)
    assert results["b"].rows is results["b"].events is None and 0 < results["b"].auc.value < 1


def test_a_sparse_age_band_is_merged_and_a_sparse_sex_hides_the_other(predictions):
    columns = {"age": np.linspace(30, 89, 300), "sex": (np.arange(300) >= 100) * 1.0}
    results = compare_sex_and_age_groups(predictions, columns)
    assert list(results["sex"].groups.values()) == [None, None]
    assert [group.patients for group in results["age"].groups.values()] == pytest.approx(
        [150, 75, 75],
        abs=5,  # A year of age is 5 rows.
    )


def test_support_records_no_small_count():
    columns = {"glucose_mg_dl": np.r_[[40.0] * 4, [100] * 16], "gcs": np.r_[[15.0] * 15, [5] * 5]}
    dataset = replace(Dataset.from_arrays(np.empty((20, 0)), np.zeros(20)), columns=columns)
    support = dataset.count_support()
    assert (support["hypoglycemia"], support["coma"]) == (0, 5)
