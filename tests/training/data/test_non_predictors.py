"""Identifying fields and records of what the crew did never reach a model."""

import numpy as np
import pandas as pd
import pytest

from ingest.tables import read_table
from training.data.screening import ColumnSelection, load_dataset
from training.tasks.triage.loading import find_searchable_inputs, load_triage_dataset


@pytest.fixture
def table(tmp_path):
    random, row_count = np.random.default_rng(0), 400
    levels = {
        "age": range(50, 90),
        "allergies": ["penicillin", "latex"],
        "witness_phone": ["home", "work"],
        "posterior_check_skipped": ["yes", "no"],
        "departed_at": ["2026-03-14 10:00", "2026-03-14 11:00"],
        "diagnosis": ["lvo", "ischemic_no_lvo"],
    }
    frame = pd.DataFrame({name: random.choice(v, row_count) for name, v in levels.items()})
    frame.to_csv(path := tmp_path / "patients.csv", index=False)
    return read_table(path)


def test_any_table_training_excludes_them(table):
    dataset = load_dataset(table, ColumnSelection(label="diagnosis", allows_text=True))
    assert [item.name for item in dataset.predictors] == ["age"]


def test_triage_training_excludes_them(table):
    assert find_searchable_inputs(load_triage_dataset(table, 0.25)) == ("age",)
