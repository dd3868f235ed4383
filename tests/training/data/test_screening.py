import numpy as np
import pandas as pd
import pytest

from ingest.core.errors import InputError
from ingest.tables import read_table
from ingest.tables.csv_writer import write_csv
from training.data.screening import ColumnSelection, load_dataset
from training.data.time_points import is_known_after_label, parse_time_point

ROW_COUNT = 200
RNG = np.random.default_rng(0)
DEAD = RNG.random(ROW_COUNT) < 0.3
BASE = {"marker": RNG.normal(size=ROW_COUNT), "dead": DEAD}


@pytest.fixture
def load_columns(tmp_path):
    def write_and_load(cells, **selection):
        write_csv(pd.DataFrame(BASE | cells), tmp_path / "table.csv")
        return load_dataset(
            read_table(tmp_path / "table.csv"), ColumnSelection("dead", **selection)
        )

    return write_and_load


def repeat_values(*values):
    return np.resize(np.array(values, dtype=object), ROW_COUNT)


def test_columns_are_typed_by_the_catalogue_or_by_their_cells(load_columns):
    dataset = load_columns(
        {
            "Gender": repeat_values("F", "male"),
            "smoker": repeat_values("Y", "N", "n"),
            "grade": repeat_values(0, 1, 2, 3),
            "tici": repeat_values("0", "1", "2a", "2b", "2B", "3", "2b"),
            "glucose": RNG.integers(70, 130, ROW_COUNT),
        }
    )
    assert {item.name: (item.kind, item.levels) for item in dataset.inputs} == {
        "marker": ("number", ()),
        "sex": ("category", ("female", "male")),
        "smoker": ("flag", ()),
        "grade": ("level", ()),
        "tici": ("category", ("0", "1", "2a", "2b", "3")),
        "glucose": ("number", ()),
    }
    assert not np.isnan(dataset.X).any()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("NHS number", repeat_values(1, 2)),
        ("patient_id", repeat_values(*range(40))),
        ("code", [f"X{number}" for number in range(ROW_COUNT)]),
        ("serial", RNG.permutation(ROW_COUNT) + 1000),
        ("key", RNG.integers(10**8, 10**9, ROW_COUNT)),
    ],
)
def test_an_identifier_is_excluded_even_when_requested(load_columns, name, values):
    dataset = load_columns({name: values}, columns=("marker", name))
    assert [item.name for item in dataset.inputs] == ["marker"]


@pytest.mark.parametrize("name", ["platelets", "lipid_level", "case_mix", "hospital_days", "width"])
def test_a_measurement_is_not_taken_for_an_identifier(load_columns, name):
    assert not load_columns({name: 1000 * RNG.integers(100, 400, ROW_COUNT)}).excluded_columns


def test_a_level_needs_five_patients_not_five_rows(load_columns):
    wards = np.array(["rare"] * 8 + ["north", "south"] * 96)
    ids = np.array(["a", "b"] * 4 + [f"p{number}" for number in range(192)])
    dataset = load_columns({"id": ids, "ward": wards})
    assert dataset.inputs[1].levels == ("north", "south")
    assert np.isnan(dataset.X[:8, 1]).all()
    assert len(set(dataset.groups[:8])) == 2


@pytest.mark.parametrize(
    "values",
    [
        np.where(DEAD, 6, RNG.integers(6, size=ROW_COUNT)),
        np.where(DEAD, RNG.normal(size=ROW_COUNT), np.nan),
        np.where(DEAD, RNG.uniform(0, 14, ROW_COUNT), RNG.uniform(15, 200, ROW_COUNT)),
    ],
)
def test_a_column_that_leaks_the_label_is_excluded_unless_named(load_columns, values):
    assert "gives the label away" in load_columns({"later": values}).excluded_columns["later"]
    assert not load_columns(
        {"later": values}, columns=("marker", "later"), max_missing_fraction=1
    ).excluded_columns


def test_a_typo_in_a_numeric_column_is_reported_not_made_a_category(load_columns):
    volumes = RNG.integers(0, 90, ROW_COUNT).astype(object)
    volumes[9] = "4O"
    with pytest.raises(InputError, match="row 11, column volume"):
        load_columns({"volume": volumes})


def test_whole_hospitals_are_groups_and_a_patient_stays_in_one(load_columns):
    dataset = load_columns({"hospital": np.arange(ROW_COUNT) % 12, "id": np.arange(ROW_COUNT) // 2})
    assert dataset.group_column == "hospital"
    assert np.array_equal(dataset.groups[::2], dataset.groups[1::2])
    assert [item.name for item in dataset.inputs] == ["marker"]


def test_time_points_come_from_the_end_of_a_name():
    names = ["age", "post", "TICI post", "aspects_24h", "fever_3d", "mrs_discharge", "mrs_6m"]
    assert [parse_time_point(name).name for name in names] == [
        *("admission", "admission", "after treatment", "24 hours", "3 days"),
        *("discharge", "6 months"),
    ]
    assert [name for name in names if is_known_after_label(name, "dead")] == ["mrs_6m"]
    assert [name for name in names if is_known_after_label(name, "dead_3d")] == names[-3:]


@pytest.mark.parametrize(
    ("point", "names"),
    [
        ("24 hours", ["NIHSS 24 hours", "24h NIHSS", "nihss24h", "NIHSS a las 24 horas"]),
        ("7 days", ["NIHSS day 7", "Day7_NIHSS", "nihss_7_dias"]),
        ("90 days", ["mRS90", "mrs_90", "90d mRS"]),
        ("discharge", ["Discharge NIHSS", "pre_discharge_mrs", "length_of_stay", "mRS al alta"]),
        ("follow-up", ["mrs_last_follow_up", "Followup mRS"]),
        ("admission", ["t2d", "3d_volume", "over_80_years", "tia_last_7_days", "prior_stroke_3m"]),
    ],
)
def test_time_points_as_hospitals_spell_them(point, names):
    assert {name: parse_time_point(name).name for name in names} == dict.fromkeys(names, point)


def test_the_trials_own_file_gives_only_its_baseline_columns(real_data):
    table = read_table(real_data / "ist" / "ist_development.csv.gz")
    dataset = load_dataset(table, ColumnSelection("ID14"))
    assert {item.name for item in dataset.inputs if item.name[0] != "R"} == {"age", "sex", "STYPE"}
    assert dataset.group_column == "HOSPNUM"
