"""Table 1, p-value bounds and intervals."""

from dataclasses import replace

import numpy as np

from training.artifacts import to_json_value
from training.data.dataset import Dataset
from training.metrics.bootstrap import Bootstrap, ConfidenceInterval
from training.metrics.calibration import compute_calibration_intervals
from training.metrics.fairness import compare_subgroups
from training.metrics.performance import BinaryPredictions, measure_performance
from training.report.document import format_p_value
from training.report.performance import list_cautions
from training.report.study import build_study_sections


def test_table_one_describes_each_diagnosis_and_hides_small_counts():
    y = np.repeat(["other", "lvo"], 21)
    columns = {
        "age": np.r_[np.arange(40, 61), np.arange(70, 91)].astype(float),
        "headache": np.r_[np.arange(21) < 7, np.arange(21) < 2].astype(float),
    }
    dataset = replace(
        Dataset.from_arrays(np.empty((42, 0)), y), columns=columns, characteristics=columns
    )
    table = build_study_sections(dataset, {"Rows": np.ones(42, bool)})[-1].blocks[0]
    _, age, headache = ([str(cell).replace("\u00a0", " ") for cell in row] for row in table.rows)
    assert age[2:4] == ["80 (75 to 85)", "50 (45 to 55)"]
    assert headache[2:4] == ["<24%", "5 to 8"]  # With 9 in all, 7 would reveal the 2.


def test_a_p_value_at_the_bootstrap_floor_is_a_bound():
    bootstrap, values = Bootstrap(50, resample_count=300), np.arange(50.0)
    _, p_value = bootstrap.compare_statistics(lambda w: w @ values, lambda w: w @ -values)
    assert format_p_value(p_value) == "<0.007"  # 2 / 301
    assert to_json_value({"p": p_value}) == {"p": 2 / 301}
    _, p_value = bootstrap.compare_statistics(lambda w: w @ values, lambda w: w @ values[::-1])
    assert format_p_value(p_value)[0].isdigit()


def test_an_estimate_lies_inside_its_interval():
    interval = ConfidenceInterval.from_replicates(0.0, np.linspace(1, 2, 41))
    assert (interval.low, interval.high) == (0.0, 1.975)
    # A calibrated model has an ICI near 0, which every resample exceeds.
    probabilities = np.repeat(np.arange(1, 10) / 10, 10)
    y_true = np.tile(np.arange(10), 9) < np.round(10 * probabilities)
    ici = compute_calibration_intervals(y_true, probabilities, Bootstrap(90, resample_count=200))[
        "ici"
    ]
    assert 0 == ici.low <= ici.value < ici.high


def test_an_underconfident_model_gets_a_caution():
    probabilities = np.repeat([0.4, 0.6], 200)
    y_true = np.r_[np.arange(200) < 20, np.arange(200) < 180]
    predictions = BinaryPredictions.from_arrays(
        y_true, probabilities, Bootstrap(400, resample_count=100)
    )
    cautions = list_cautions(measure_performance({"lvo": predictions}))
    assert cautions == ["Underconfident (calibration slope over 1): lvo."]


def test_subgroup_rates_have_intervals():
    y_true = np.arange(400) % 4 == 0
    probabilities = np.where(np.arange(400) % 8 < 2, 0.6, 0.1)
    predictions = BinaryPredictions.from_arrays(y_true, probabilities, Bootstrap(400))
    intervals = compare_subgroups(predictions, {"all": np.ones(400, bool)}).groups["all"].intervals
    # Half of 100 events are called, and 50 of 300 others. The limits are the normal approximation.
    for name, rate, count in (
        ("true_positive_rate", 0.5, 100),
        ("false_positive_rate", 1 / 6, 300),
    ):
        margin = 1.96 * np.sqrt(rate * (1 - rate) / count)
        actual = [intervals[name].low, intervals[name].value, intervals[name].high]
        np.testing.assert_allclose(actual, [rate - margin, rate, rate + margin], atol=0.015)
