import numpy as np
import pytest

from ingest.schema.columns import make_single_row_columns
from models.scales.totals import compute_scale_total

RIGHT_HEMIPLEGIA = {"arm_right": 4, "leg_right": 4, "arm_left": 0, "leg_left": 0, "gaze": 1}


@pytest.mark.parametrize(
    ("scale", "values", "expected"),
    [
        ("madrid_direct", RIGHT_HEMIPLEGIA | {"commands": 2, "sbp": 185, "age": 87}, 4 - 1 - 2),
        ("madrid_direct", RIGHT_HEMIPLEGIA | {"commands": 2}, 4),
        ("madrid_direct", RIGHT_HEMIPLEGIA, 3.5),
        ("madrid_direct", {"gaze": 2, "age": 70}, np.nan),
        ("madrid_direct", {"madrid_direct": -1, "sbp": 150, "age": 70}, -1),
        ("race", RIGHT_HEMIPLEGIA | {"face": 2, "commands": 2, "race": 3}, 9),
        ("race", {"race": 6}, 6),
        ("race", {"age": 70}, np.nan),
    ],
)
def test_a_total_comes_from_the_items_or_the_record(scale, values, expected):
    total = compute_scale_total(scale, make_single_row_columns(values))
    np.testing.assert_array_equal(total, [expected])
