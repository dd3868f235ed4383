"""Serial forms, the glucose and pressure rules, and the episode's fields."""

import json
from datetime import datetime, timedelta

import pytest

from ingest.core.errors import InputError
from ingest.features import complete_columns, observe
from ingest.forms import parse_form
from ingest.serial_forms import observe_serial
from ingest.tables import read_table


def get_time(minute):
    return datetime(2026, 3, 14, 10) + timedelta(minutes=minute)


def make_form(minute, **answers):
    return {"assessed_at": get_time(minute), **answers}


def test_serial_forms_are_sorted_and_history_carries_forward():
    observation = observe_serial(
        [
            make_form(25, sbp=150, vomiting=True, id="007"),
            make_form(0, age=70, gaze=2, face=2, sbp=170, vomiting=False, unstable=True, id="7"),
            make_form(20, gaze=0, glucose_mg_dl=110, unstable=False),
        ]
    )
    assert [(item.assessed_at, item.answers) for item in observation.examinations] == [
        (get_time(0), {"gaze": 2, "face": 2}),
        (get_time(20), {"gaze": 0}),
    ]
    assert observation.form == make_form(
        25, id="7", age=70, gaze=0, sbp=150, vomiting=True, unstable=False, glucose_mg_dl=110
    )
    assert observation.readings["sbp"].values.tolist() == [170, 150]
    assert observation.warnings == ()


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"id": "A"}, make_form(5, id="B"), "b.json: id is not the same as in a.json"),
        ({"sex": "male"}, make_form(5, sex="female"), "may be different patients"),
        ({}, {"gaze": 1}, "b.json: each of several forms needs assessed_at"),
        ({}, make_form(0), "their order is unknown"),
        ({}, make_form(25 * 60), "not one stroke code"),
        ({"diabetes": True}, make_form(5, diabetes=False), "false here but true in a.json"),
        ({"anticoagulant": False}, make_form(5, anticoagulant_drug="apixaban"), "names one"),
        ({"arrived_at": get_time(2)}, make_form(5, departed_at=get_time(4)), "after arrived_at"),
        (
            {"glucose_given_at": get_time(-9)},
            make_form(5, glucose_given_at=get_time(-4)),
            "correct one of them",
        ),
    ],
)
def test_incompatible_forms_are_rejected(first, second, expected):
    with pytest.raises(InputError, match=expected):
        observe_serial([make_form(0, **first), second], names=["a.json", "b.json"])


def test_later_treatment_time_is_a_repeated_dose():
    forms = [make_form(m + 1, anticonvulsant_at=get_time(m)) for m in (0, 10)]
    observation = observe_serial([*forms, forms[1] | make_form(20)])
    assert [dose.time for dose in observation.treatments] == [get_time(0), get_time(10)]


@pytest.mark.parametrize(
    ("glucose_by_minute", "dose_minute", "expected"),
    [
        ({}, None, [True, True]),
        ({1: 42}, None, [False, False]),
        ({1: "LO"}, 5, [False, False]),  # A dose does not prove the correction.
        ({1: 42, 15: 130}, None, [False, True]),
        ({1: 42, 22: 130}, 5, [False, True]),
        ({1: 42, 22: 130}, None, [False, False]),
        ({1: 42, 40: 130}, 5, [False, False]),
        ({1: 100, 21: 45}, None, [True, False]),
        ({1: 100, 21: 45, 30: 120}, 22, [True, False]),
        ({15: 130}, 5, [False, True]),  # The low value was never recorded.
        ({1: 60}, None, [True, True]),
    ],
)
def test_examination_before_glucose_correction_is_invalid(glucose_by_minute, dose_minute, expected):
    dose = {} if dose_minute is None else {"glucose_given_at": get_time(dose_minute)}
    forms = [make_form(0, gaze=2, **dose), make_form(20, gaze=2)]
    forms += [make_form(m, glucose_mg_dl=value) for m, value in glucose_by_minute.items()]
    assert [item.is_valid for item in observe_serial(forms).examinations] == expected


@pytest.mark.parametrize(("mmol_l", "expected"), [(3.2, True), (3.3, False)])
def test_low_glucose_threshold_in_mmol_l(mmol_l, expected):
    assert observe({"glucose_mmol_l": mmol_l}).glucose_readings[0].is_low is expected


def test_invalid_examination_keeps_its_low_glucose():
    observation = observe_serial(
        [make_form(0, gaze=2, glucose_mmol_l=2.0), make_form(15, gaze=0, glucose_mg_dl=130)]
    )
    assert observation.for_examination(1).columns["glucose_mg_dl"] == pytest.approx(36.032)
    assert observation.for_examination(2).columns["glucose_mg_dl"] == 130
    assert "nihss_change" not in observation.features


@pytest.mark.parametrize(("is_treated", "expected"), [(True, 228), (False, 165)])
def test_pressure_before_an_antihypertensive_is_scored(is_treated, expected):
    dose = {"antihypertensive_at": get_time(15)} if is_treated else {}
    observation = observe_serial([make_form(0, gaze=1, sbp=228), make_form(30, sbp=165, **dose)])
    scored = observation.for_examination(1)
    assert observation.latest["sbp"][1] == 165
    assert observation.columns["sbp"] == observation.features["sbp_mean"] == expected
    assert scored.columns["sbp"] == scored.latest["sbp"][1] == scored.form["sbp"] == expected


def test_first_pressure_is_used_with_a_warning_if_none_precedes_the_treatment():
    observation = observe_serial(
        [make_form(0, sbp=200, antihypertensive_at=get_time(-5)), make_form(9, sbp=160)]
    )
    assert observation.columns["sbp"] == 200
    assert "No pressure was recorded before" in observation.warnings[0]


@pytest.mark.parametrize(
    ("examinations", "expected"),
    [
        ([{"gaze": 2, "arm_left": 4, "face": 3}, {"gaze": 0, "arm_left": 1, "visual": 2}], -5),
        ([{"gaze": 0, "face": 0}, {"gaze": 1, "face": 2}, {"gaze": 2}], 4),
        ([{"nihss": 18}, {"nihss": 6}], -12),
        ([{"arm_left": "untestable", "gaze": 1}, {"arm_left": 4, "face": 1}], None),
    ],
)
def test_nihss_change_compares_items_that_were_scored_twice(examinations, expected):
    forms = [make_form(10 * index, **answers) for index, answers in enumerate(examinations)]
    assert observe_serial(forms).for_examination(1).features.get("nihss_change") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SINTROM", "acenocoumarol"),
        ("Eliquis® 2,5 mg", "apixaban"),
        ("Rivaroxabán (Xarelto)", "rivaroxaban"),
        ("HBPM", "heparin"),
        ("ninguno", None),
    ],
)
def test_named_drug_implies_anticoagulant_in_forms_and_tables(tmp_path, text, expected):
    form = parse_form({"anticoagulant_drug": text, "notes": "No toma anticoagulantes"})
    assert form.get("anticoagulant_drug") == expected
    assert observe(form).form["anticoagulant"] is bool(expected)
    path = tmp_path / "table.csv"
    path.write_text(
        f"anticoagulant_drug,notes\n{json.dumps(text, ensure_ascii=False)},{form['notes']}\n",
        "utf-8",
    )
    assert complete_columns(read_table(path).to_columns())["anticoagulant"] == bool(expected)


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({"anticoagulant_drug": "Adiro"}, "not one of the levels"),
        ({"anticoagulant_drug": "no Sintrom"}, "not one of the levels"),
        ({"anticoagulant_drug": "Pradaxa", "anticoagulant": "no"}, "names one"),
        ({"on_scene_at": get_time(9), "departed_at": get_time(2)}, "after departed_at"),
        (make_form(0, anticoagulant_last_dose=get_time(30)), "after assessed_at"),
        (make_form(0, anticoagulant="no", anticoagulant_last_dose=get_time(-90)), "48 hours"),
    ],
)
def test_impossible_episode_fields_are_rejected(answers, expected):
    with pytest.raises(InputError, match=expected):
        parse_form(answers)


def test_columns_that_only_resemble_episode_fields_are_unused(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("age,race,dysphasia,temperature,rate\n70,White,1,98.6,3\n71,Asian,0,99,4\n")
    assert read_table(path).to_columns().keys() == {"age"}


def test_a_last_dose_implies_an_anticoagulant_in_a_table(tmp_path):
    path = tmp_path / "doses.csv"
    path.write_text(
        "assessed_at,anticoagulant,anticoagulant_last_dose\n"
        "2026-03-14 10:00,,2026-03-14 08:00\n"
        "2026-03-14 10:00,no,2026-02-01 08:00\n"
        "2026-03-14 10:00,,\n"
    )
    flags = read_table(path).to_columns()["anticoagulant"]
    assert flags.tolist() == pytest.approx([1, 0, float("nan")], nan_ok=True)
