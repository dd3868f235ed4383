import csv
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from onnx import TensorProto, helper

from app.cli import main
from ingest.features import observe
from ingest.forms import parse_form
from ingest.schema.catalogue import DIAGNOSES, KEY_MUSCLES
from models.bundle import list_bundled_names, load_bundle
from models.bundle_paths import BUNDLED_DIRECTORY
from models.estimate import EVIDENCE_LABELS, estimate
from models.manifest import Manifest, ModelInput, Need, Variant
from training.export.writer import write_bundle

TABLE = """id,age,sex,gaze,commands,face,arm_right,arm_left,leg_right,sbp,notes
007,78,female,2,2,2,4,0,4,150,"FA, niega Sintrom"
=1+1,,,,,,,,,,
mild,55,male,0,0,1,1,0,0,205,
"""
SPANISH = """Códigos ictus

ID;Edad;SEXO;Mirada;Órdenes;Face;Arm right;Arm left;Leg right;TAS;Notas;Ambulancia
007;78,0;M;2;2;2;4;0;4;150;FA, niega Sintrom;UVI 3

=1+1;n/a;;;;;;;;;;
mild;55;H;0;0;1;1;0;0;205 mmHg;;UVI 4
"""


@pytest.fixture
def run_predict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_predict(model, text, *options):
        Path("in.csv").write_text(text, "cp1252")
        if main(["predict", str(model), "in.csv", "--out", "out.csv", *options]):
            return None
        return list(csv.DictReader(Path("out.csv").read_text("utf-8").splitlines()))

    return run_predict


def test_each_row_gets_what_the_tablet_would_show(run_predict, capsys):
    rows = run_predict("triage", TABLE)
    assert list(rows[0]) == ["id", *(f"p_{name}" for name in DIAGNOSES)]
    assert [row["id"] for row in rows] == ["007", "'=1+1", "mild"]
    bundle = load_bundle("triage")
    for row, answers in zip(rows, csv.DictReader(TABLE.splitlines()), strict=True):
        expected = estimate(bundle, observe(parse_form(answers)).columns).probabilities
        cells = [row[f"p_{name}"] for name in DIAGNOSES]
        if answers["age"]:
            assert_allclose(list(map(float, cells)), [expected[n] for n in DIAGNOSES], atol=1e-6)
        else:
            assert (cells, expected) == ([""] * 4, None)
    output, err = capsys.readouterr()
    assert not output
    assert "too little to go on in 1 of 3 rows" in err
    assert "Simulated evidence" in err


def test_a_spanish_export_gives_the_same_result_as_a_clean_table(run_predict, capsys):
    assert run_predict("triage", SPANISH) == run_predict("triage", TABLE)
    assert capsys.readouterr().err.count("not used: Ambulancia") == 1


def test_details_give_intervals_and_mark_uncertain_rows(run_predict):
    first, empty, _ = run_predict("triage", TABLE, "--details")
    assert float(first["low_lvo"]) <= float(first["p_lvo"]) <= float(first["high_lvo"])
    assert (empty["uncertain"], empty["variant"], empty["low_lvo"]) == ("true", "", "")


@pytest.mark.parametrize("name", list_bundled_names())
def test_every_bundled_model_scores_a_table(run_predict, capsys, name):
    manifest = load_bundle(name).manifest
    answers = {"age": 70, "sex": "male", "nihss": 14, "sbp": 160, "gcs_motor": 5}
    answers |= {"pupils_reactive": 2, "consciousness": 1, "gaze": 1, "arm_left": 3, "face": 1}
    answers |= {"leg_left": 3, "language": 0, "visual": 1, "neglect": 1, "arm_right": 0}
    answers |= dict.fromkeys(KEY_MUSCLES, 2)
    (row,) = run_predict(name, f"{','.join(answers)}\n{','.join(map(str, answers.values()))}\n")
    expected = estimate(load_bundle(name), observe(parse_form(answers)).columns).probabilities
    assert row.pop("id") == "1"
    assert {key[2:]: float(cell) for key, cell in row.items()} == pytest.approx(expected, abs=1e-6)
    assert EVIDENCE_LABELS[manifest.evidence] in capsys.readouterr().err


@pytest.fixture
def custom_column_bundle(tmp_path):
    """softmax(lactate, index of ward), of columns that the catalogue does not have."""
    ports = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, 2])]
        for name in ("X", "probabilities")
    ]
    graph = helper.make_graph([helper.make_node("Softmax", ["X"], ["probabilities"])], "g", *ports)
    names = ("lactate", "ward")
    manifest = Manifest(
        name="own",
        version="1",
        task="binary",
        evidence="published",
        classes=("a", "b"),
        inputs=(
            ModelInput("lactate", low=0, high=5),
            ModelInput("ward", kind="category", levels=("A", "B")),
        ),
        variants=(Variant("all", names, (Need(names),)),),
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return write_bundle(tmp_path / "own.ictus", manifest, [model]).path


def test_a_model_with_custom_columns(run_predict, capsys, custom_column_bundle):
    rows = run_predict(custom_column_bundle, "Lactate;WARD\n2,5;B\n9;A\n1;ICU\n")
    assert float(rows[0]["p_a"]) == pytest.approx(1 / (1 + np.exp(1 - 2.5)), abs=1e-6)
    assert rows[2]["p_a"] == ""
    err = capsys.readouterr().err
    assert "never saw, such as 'ICU'" in err
    assert "fitted on in 1 of 3 rows: lactate" in err
    assert run_predict(custom_column_bundle, "lactat,ward\n2,A\n") is None
    assert "did you mean 'lactate'" in capsys.readouterr().err


def test_a_bad_cell_is_one_line_and_leaves_the_earlier_result(run_predict, capsys):
    run_predict("triage", TABLE)
    before, _ = Path("out.csv").read_bytes(), capsys.readouterr()
    assert run_predict("triage", TABLE.replace("female,2", "female,5")) is None
    message = "ictus: in.csv: row 2, column gaze: '5' is not one of the levels 0, 1, 2\n"
    assert capsys.readouterr().err == message
    assert Path("out.csv").read_bytes() == before


@pytest.mark.parametrize("output", ["in.csv", "./folder/../in.csv", "model.ictus"])
def test_inputs_are_never_overwritten(run_predict, capsys, output):
    Path("folder").mkdir()
    shutil.copy(BUNDLED_DIRECTORY / "triage.ictus", "model.ictus")
    assert run_predict("model.ictus", TABLE, "--out", output) is None
    assert "one of the inputs" in capsys.readouterr().err
    assert Path("in.csv").read_text() == TABLE


def test_predict_imports_no_qt():
    script = "import sys, app.commands.predict; sys.exit('PySide6' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_an_empty_row_in_a_table_without_ids_warns(run_predict, capsys):
    run_predict("triage", "nihss,age\n12,70\n,\n3,60\n")
    assert "row 3 is empty" in capsys.readouterr().err


def test_a_presentation_that_rests_on_assumptions_is_uncertain(run_predict):
    header = "gaze,commands,face,arm_left,arm_right,leg_left,leg_right,language,headache\n"
    rows = run_predict("triage", header + "0,0,0,0,0,0,0,0,no\n0,0,0,0,0,0,0,0,yes\n", "--details")
    assert ["subarachnoid" in row["uncertain_reasons"] for row in rows] == [False, True]
    assert rows[1]["uncertain"] == "true"


def test_sex_takes_precedence_over_gender(run_predict, capsys):
    alone = run_predict("triage", "sex,gaze\nfemale,2\n")
    assert run_predict("triage", "gender,sex,gaze\nnon-binary,female,2\n") == alone
    assert "not used: gender" in capsys.readouterr().err


def test_an_input_that_no_row_gives_is_named(run_predict, capsys):
    run_predict(
        "stroke-recovery", "age,consciousness,arm_left,leg_left,face,language\n80,1,4,4,2,0\n"
    )
    assert "no row gives them" in capsys.readouterr().err
