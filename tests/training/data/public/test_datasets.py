import pandas as pd
import pytest

from ingest.tables import read_table
from training.cli import main
from training.data.public.ist import read_ist, read_ist_columns, select_before_ct
from training.data.public.registry import DATASETS, SimulatedExample
from training.data.public.soop import read_soop


def test_the_trial_in_the_forms_terms_matches_its_own_columns(real_data):
    trial = pd.read_csv(real_data / "ist" / "ist_development.csv.gz", low_memory=False)
    patients = read_ist(real_data / "ist")
    assert len(patients) == 14_937
    assert patients["death_14d"].eq("dead").sum() == trial["ID14"].sum()
    assert patients["outcome_6m"].notna().sum() == trial["OCCODE"].between(1, 4).sum()
    assert patients["visual"].isna().equals(trial["RDEF5"].eq("C"))
    assert patients["language"].sum() == trial["RDEF4"].eq("Y").sum()
    assert patients["consciousness"].eq(0).equals(trial["RCONSC"].eq("F"))
    assert len(select_before_ct(patients)) == trial["RCT"].eq("N").sum()
    assert trial["DDIAGHA"][patients["stroke_type"].eq("hemorrhage")].eq("Y").all()
    is_poor_outcome = read_ist_columns(real_data / "ist")["dependency_6m"].eq("dead_or_dependent")
    assert is_poor_outcome.equals(trial["OCCODE"].isin([1, 2]))


def test_a_limb_deficit_of_the_trial_is_on_one_side(real_data):
    trial = pd.read_csv(real_data / "ist" / "ist_development.csv.gz", low_memory=False)
    patients = read_ist(real_data / "ist")
    for limb, code in (("arm", "RDEF2"), ("leg", "RDEF3")):
        total = patients[f"{limb}_left"] + patients[f"{limb}_right"]
        assert total.fillna(-1).tolist() == trial[code].map({"Y": 1, "N": 0, "C": -1}).tolist()
    left, right = (patients[[f"arm_{s}", f"leg_{s}"]].any(axis=1) for s in ("left", "right"))
    assert not (left & right).any()


def test_soop_keeps_the_738_strokes_with_an_outcome(real_data):
    patients = read_soop(real_data / "soop")
    assert len(patients) == 738
    assert patients["age"].notna().all()
    assert patients["age"].max() == 89


@pytest.mark.parametrize(
    "name", [n for n, entry in DATASETS.items() if isinstance(entry, SimulatedExample)]
)
def test_every_example_is_valid_and_says_that_it_is_simulated(name, tmp_path):
    assert main(["dataset", name, "--patients", "300", "--out", str(tmp_path / "t.csv")]) == 0
    table = read_table(tmp_path / "t.csv")
    assert table.is_simulated
    assert len(table.to_forms()) == 300


def test_the_wrong_file_is_named_and_never_overwritten(tmp_path, capsys):
    source = tmp_path / "ist.csv"
    source.write_text("age\n70\n", encoding="utf-8")
    assert main(["dataset", "ist", str(source), "--out", str(tmp_path / "out.csv")]) == 1
    assert "not the publisher's file" in capsys.readouterr().err
    assert main(["dataset", "ist", str(tmp_path), "--out", str(source)]) == 1
    assert "is one of the inputs" in capsys.readouterr().err
