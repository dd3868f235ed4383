"""Encoding and checking many forms at once."""

from datetime import datetime

from numpy import nan
from numpy.testing import assert_equal

from ingest.schema.columns import encode_forms
from ingest.schema.consistency import find_form_conflicts, list_conflicts_by_form


def test_each_form_is_a_row():
    forms = [
        {"arm_left": "untestable", "notes": "FA"},
        {},
        {"arm_left": 0, "headache": False, "age": 70.5},
    ]
    expected = {
        "age": [nan, nan, 70.5],
        "arm_left": [nan, nan, 0],
        "arm_left_untestable": [1, nan, nan],
        "headache": [nan, nan, 0],
    }
    assert_equal(encode_forms(forms), expected)


def test_each_form_gets_only_its_own_conflicts():
    forms_and_fields = [
        ({"sbp": 90, "dbp": 150}, [("sbp", "dbp")]),
        ({"sbp": 90}, []),
        ({"dbp": 150, "glucose_mmol_l": 5}, []),
        ({}, []),
        ({"glucose_mg_dl": 200, "glucose_mmol_l": 5}, [("glucose_mg_dl", "glucose_mmol_l")]),
        ({"nihss": 2, "arm_left": 4}, [("nihss",)]),
        ({"nihss": 42, "arm_left": "untestable"}, [("nihss",)]),
        ({"nihss": 42}, []),
        ({"found_at": datetime(2024, 3, 2), "assessed_at": datetime(2024, 3, 1)}, [("found_at",)]),
        ({"found_at": datetime(2024, 3, 2)}, []),
    ]
    forms = [form for form, _ in forms_and_fields]
    expected = [fields for _, fields in forms_and_fields]
    for results in (list_conflicts_by_form(forms), map(find_form_conflicts, forms)):
        assert [[conflict.fields for conflict in result] for result in results] == expected
