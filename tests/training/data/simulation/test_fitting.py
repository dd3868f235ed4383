"""The targets' statistics, the optimiser and the published comparison."""

import re

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.metrics import roc_auc_score

from models.scales.definitions import score_scales
from training.commands.fit_simulation import REPORT_FILE
from training.data.simulation.fitting import TargetEvaluator, fit_offsets
from training.data.simulation.parameters import format_offsets, read_offsets, read_parameters
from training.data.simulation.patients import simulate_patients
from training.data.simulation.targets import Target, TargetTable, read_targets


def make_table(*targets, held_out=False):
    return TargetTable(name="a", source="a", status="derived", targets=targets, held_out=held_out)


def make_target(statistic, variable, group, reference="", where="", value=1):
    return Target(
        statistic=statistic,
        variable=variable,
        group=group,
        reference=reference,
        where=where,
        value=value,
        tolerance=0.005,
    )


def test_histogram_statistics_equal_those_of_simulated_patients():
    patients = simulate_patients(20_000, seed=4, with_missing=False)
    race, columns = score_scales(patients.columns)["race"].low, patients.columns
    is_lvo, is_other = patients.diagnosis == "lvo", patients.diagnosis == "other"
    lvo_rate, other_rate = (np.mean(race[rows] >= 3) for rows in (is_lvo, is_other))
    expected = {
        make_target("auc", "race", "lvo", "not_lvo"): roc_auc_score(is_lvo, race),
        make_target("share", "", "lvo", "all", "race >= 2 and race < 7"): is_lvo[
            (race >= 2) & (race < 7)
        ].mean(),
        make_target("mean", "sbp", "other", where="consciousness >= 1"): columns["sbp"][
            is_other & (columns["consciousness"] >= 1)
        ].mean(),
        make_target("median", "age", "lvo"): np.median(columns["age"][is_lvo]),
        make_target("difference", "race", "lvo", "other"): race[is_lvo].mean()
        - race[is_other].mean(),
        make_target("likelihood_ratio", "race >= 3", "lvo", "other"): lvo_rate / other_rate,
        make_target("odds_ratio", "race >= 3", "lvo", "other"): lvo_rate
        * (1 - other_rate)
        / other_rate
        / (1 - lvo_rate),
    }
    evaluator = TargetEvaluator(read_parameters(), read_targets(), [make_table(*expected)], 2000, 1)
    actual = evaluator.compute_statistics(read_offsets())
    assert actual == pytest.approx([*expected.values()], rel=0.06)


def test_the_optimiser_reaches_a_fitted_target_and_ignores_a_held_out_one():
    parameters = read_parameters()
    quantities = {
        name: quantity if name == "headache" else replace(quantity, fit_by=None)
        for name, quantity in parameters.quantities.items()
    }
    parameters = replace(parameters, quantities=quantities)
    fitted = make_table(make_target("mean", "headache", "mimic", value=0.3))
    held_out = make_table(make_target("mean", "headache", "lvo", value=0.5), held_out=True)
    targets = replace(read_targets(), tables=(fitted, held_out))
    offsets = fit_offsets(parameters, targets, patient_count=500)
    evaluator = TargetEvaluator(parameters, targets, [fitted], 1000, seed=5)
    assert evaluator.compute_statistics(offsets) == pytest.approx([0.3], abs=0.03)
    assert offsets["headache"]["lvo"] == 0
    assert msgspec.toml.decode(format_offsets(offsets))["offsets"] == offsets


def test_the_published_comparison_is_that_of_the_current_simulation():
    targets = read_targets()
    tables = sorted(targets.tables, key=lambda table: not table.held_out)
    rows = re.findall(r"\| ([-\d.]+) \| [-\d.]+ \| ([-+][\d.]+)", REPORT_FILE.read_text("utf-8"))
    values, residuals = np.array(rows, dtype=float).T
    evaluator = TargetEvaluator(read_parameters(), targets, tables, 4000, seed=2)
    assert values.tolist() == [target.value for _, target in evaluator.targets]
    np.testing.assert_allclose(evaluator.compute_residuals(read_offsets()), residuals, atol=1)
