"""Missing-value codes and spreadsheet errors in training tables. All patients are made up."""

import numpy as np
import pandas as pd
import pytest

from app.cli import main as run_app
from ingest.tables import read_table
from tests.training.command_runner import run_training_command, simulate_cohort
from training.data.missing_codes import find_missing_codes, resolve_declarations

pytestmark = pytest.mark.usefixtures("lean")
ROW_COUNT = 240
BINARY = ("--label", "y", "--learner", "logistic")
ORDINAL = ("--label", "y", "--learner", "concise-multinomial")


def save_and_read(tmp_path, **columns):
    pd.DataFrame(columns).to_csv(tmp_path / "table.csv", index=False)
    return read_table(tmp_path / "table.csv")


def make_patients(seed, code):
    """Return patients whose `score` predicts `y`, with `code` for the first 25 scores."""
    random = np.random.default_rng(seed)
    score = random.integers(11, size=ROW_COUNT)
    outcome = 1 * (0.6 * (score - 5) + random.logistic(size=ROW_COUNT) > 0)
    return pd.DataFrame(
        {
            "score": [code] * 25 + score[25:].tolist(),
            "spo2": random.choice([95, 97, 98, 99, 99, 99], ROW_COUNT),
            "y": outcome,
        }
    )


@pytest.mark.parametrize(
    ("low", "high", "code", "count"),
    [
        (0, 1, 9, 1),
        (0, 6, 9, 8),
        (0, 10, 99, 1),
        (0, 42, 88, 4),
        (0, 42, -1, 6),
        (40, 100, 99, 40),
        (20, 1400, 999, 12),
        (20, 400, -9, 1),
        (-20, 20, -999, 2),
        (15, 45, 99.9, 3),
    ],
)
def test_a_code_is_found(tmp_path, low, high, code, count):
    values = np.random.default_rng(0).integers(low, high + 1, ROW_COUNT).astype(float)
    values[:count] = code
    assert list(find_missing_codes(save_and_read(tmp_path, x=values), "x")) == [code]


@pytest.mark.parametrize("seed", range(10))
def test_real_values_are_not_codes(tmp_path, seed):
    random = np.random.default_rng(seed)
    columns = {
        "spo2": random.choice([94, 95, 99, 99, 99], ROW_COUNT),
        "pulse_on_arrival": np.r_[[99] * 30, random.integers(55, 95, ROW_COUNT - 30)],
        "o2": 100 - random.poisson(2, ROW_COUNT),
        "age": random.normal(76, 11, ROW_COUNT).clip(18, 104).round(),
        "weight": random.normal(80, 14, ROW_COUNT).round(),
        "aspects": 10 - random.binomial(10, 0.15, ROW_COUNT),
        "race": random.integers(10, size=ROW_COUNT),
        "minutes": random.lognormal(5, 1, ROW_COUNT).round(),
        "change": random.normal(0, 4, ROW_COUNT).round(),
        "trend": random.integers(-1, 2, ROW_COUNT),
    }
    table = save_and_read(tmp_path, **columns)
    assert not [name for name in columns if find_missing_codes(table, name)]


@pytest.mark.parametrize(("command", "options"), [("binary", BINARY), ("ordinal", ORDINAL)])
def test_an_undeclared_code_is_refused(tmp_path, capsys, command, options):
    assert run_training_command([command], make_patients(0, 99), tmp_path, *options).status == 1
    error = capsys.readouterr().err
    assert "99 in score (25 of 240 rows)" in error and "--missing score=99," in error


def test_a_declared_code_equals_an_empty_cell_in_training_scoring_and_evaluation(tmp_path):
    aucs, scores = [], []
    for name, code, options in (("coded", 99, ["--missing", "score=99"]), ("empty", None, [])):
        trained = run_training_command(
            ["binary"], make_patients(0, code), tmp_path / name, *BINARY, *options
        )
        model = str(trained.output_directory / "model.ictus")
        evaluated = run_training_command(
            ["evaluate", model], make_patients(1, code), tmp_path / f"{name}-new"
        )
        aucs.append((trained.metrics["auc"], evaluated.metrics["auc"]))
        output_path = tmp_path / f"{name}.csv"
        assert run_app(["predict", model, str(evaluated.table), "--out", str(output_path)]) == 0
        scores.append(output_path.read_text())
    assert aucs[0] == aucs[1]
    assert scores[0] == scores[1]


def test_a_code_without_a_column_spares_measurements(tmp_path):
    table = save_and_read(tmp_path, **make_patients(0, 99))
    assert resolve_declarations(table, ["99"]) == {"score": ["99"]}
    assert "--missing spo2=99" in table.warnings[0]


def test_a_column_can_be_declared_real(tmp_path):
    trained = run_training_command(
        ["binary"], make_patients(0, 99), tmp_path, *BINARY, "--not-missing", "score"
    )
    assert trained.status == 0


@pytest.mark.parametrize("command", [["triage"], ["evaluate", "triage"]])
def test_a_code_within_a_fields_range_is_refused(tmp_path, capsys, command):
    patients = simulate_cohort(300, 0)
    patients.loc[:39, "age"] = 99
    assert run_training_command(command, patients, tmp_path).status == 1
    assert "--missing age=99" in capsys.readouterr().err


@pytest.mark.parametrize("text", ["#DIV/0!", "#¿NOMBRE?", "Err:502", "#####", "pending"])
def test_a_text_does_not_turn_a_score_into_a_category(tmp_path, capsys, text):
    assert run_training_command(["binary"], make_patients(0, text), tmp_path, *BINARY).status == 1
    error = capsys.readouterr().err
    assert "row 2, column score" in error and text in error


def test_a_null_marker_leaves_a_score_numeric(tmp_path):
    inputs = run_training_command(
        ["binary"], make_patients(0, "#NULL!"), tmp_path, *BINARY
    ).bundle.manifest.inputs
    assert [item.kind for item in inputs if item.name == "score"] == ["number"]
