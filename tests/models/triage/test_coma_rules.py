"""By the NINDS instructions, coma (item 1a of 3) scores item 8 as 2 and item 9 as 3."""

import pytest

from ingest.core.errors import InputError
from ingest.features import observe
from ingest.forms import parse_form
from ingest.tables import read_table
from models.scales.definitions import score_scales


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ({"consciousness": 3}, 3 + 2 + 3),
        ({"consciousness": 3, "language": 3, "gaze": 2}, 3 + 2 + 3 + 2),
        ({"consciousness": 2}, 2),
    ],
)
def test_the_lowest_nihss_includes_what_coma_implies(form, expected):
    assert score_scales(observe(parse_form(form)).columns)["nihss"].low.tolist() == [expected]


def test_a_table_applies_the_rule_to_each_row(tmp_path):
    (tmp_path / "a.csv").write_text("consciousness,language,age\n3,,70\n1,,70\n,,70\n3,3,70\n")
    nihss = score_scales(read_table(tmp_path / "a.csv").to_columns())["nihss"]
    assert nihss.low.tolist() == [8, 1, 0, 8]


@pytest.mark.parametrize(
    ("name", "value"),
    [("language", 0), ("language", 2), ("sensory", 0), ("sensory", 1), ("nihss", 7)],
)
def test_an_answer_that_contradicts_coma_rejects_a_form_and_warns_in_a_table(tmp_path, name, value):
    with pytest.raises(InputError, match=name):
        parse_form({"consciousness": 3, name: value})
    (tmp_path / "a.csv").write_text(f"consciousness,{name}\n0,{value}\n3,{value}\n")
    table = read_table(tmp_path / "a.csv")
    assert table.to_columns()[name].tolist() == [value, value]
    assert any("row 3" in warning and name in warning for warning in table.warnings)
