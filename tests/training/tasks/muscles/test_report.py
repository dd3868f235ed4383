"""The patient flow of the key-muscle report."""

from dataclasses import replace

import numpy as np
import pytest

from training.data.dataset import Dataset
from training.report.document import format_cell
from training.tasks.muscles.training import _build_design_sections


@pytest.mark.parametrize(
    ("table_row_count", "expected"), [(40, "40"), (41, "41 to 44"), (44, "41 to 44"), (45, "45")]
)
def test_the_flow_does_not_reveal_a_small_excluded_count(table_row_count, expected):
    grades = np.zeros((40, 20))
    dataset = replace(Dataset.from_arrays(grades, grades), table_row_count=table_row_count)
    _, flow, _ = _build_design_sections(dataset)
    counts = [format_cell(count).replace("\u00a0", " ") for _, count in flow.blocks[0].rows]
    assert counts == [expected, "40"]
