import json
import subprocess
import sys
from datetime import datetime

import pytest

from ingest.core.errors import InputError
from ingest.forms import parse_form, read_form

FORM = {
    "id": "007",
    "age": 78,
    "assessed_at": datetime(2024, 3, 14, 14, 32),
    "gaze": 2,
    "headache": True,
    "glucose_mmol_l": 5.5,
    "notes": "FA crónica",
}
RAW_JSON = """{"ID": "007", "Edad": "78", "Assessed at": "14 de marzo de 2024 14:32", "gaze": 2.0,
 "cefalea": "Sí", "Glucose (mmol/L)": "5,5", "notas": "FA crónica", "sbp": null, "face": "n/a"}"""
ROW = "id;Edad;assessed_at;gaze;headache;glucose_mmol_l;notes;{}\n"
ROW += "007;78;14/03/2024 14:32;2;Sí;5,5;FA crónica;7\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_unnormalized_form_gives_the_clean_one(tmp_path, encoding):
    path = tmp_path / "form.json"
    path.write_text(RAW_JSON, encoding, newline="\r\n")
    assert read_form(path) == FORM


def test_a_table_of_one_row_is_a_form_and_its_extra_column_is_named(tmp_path):
    path = tmp_path / "form.csv"
    path.write_text(ROW.format("Ambulancia"), "cp1252")
    warnings = []
    assert read_form(path, warnings) == FORM
    assert warnings == ["these columns were not used: Ambulancia"]
    with pytest.raises(InputError, match="'Ambulancia' is not a field"):
        read_form(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"arm_rigth": 4}', "'arm_rigth' is not a field; did you mean 'arm_right'?"),
        ('{"glucose": 5.5}', "'glucose' has no unit"),
        ('{"gaze": 7}', "gaze: '7' is not one of the levels"),
        ('{"age": 70, "age": 80}', "age: is given twice"),
        ('{"age": 70, "EDAD": 80}', "age: is given twice"),
        ('{"age": {"years": 70}}', "age: needs a single value"),
        ('{\n"glucose_mmol_l": 5,5}', "line 2, column 21: JSON needs a decimal point"),
        ('{"age": 70,}', "no comma after the last field"),
        ('{"age": 70', "ends before"),
        ('{"age": ' + "9" * 9000 + "}", "is not a number"),
        ("[" * 100_000, "one flat JSON object"),
        ("[1, 2]", "one flat JSON object"),
        (" \n", "empty"),
        (" " * 2_000_000, "limit of 1 MB"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_form_names_the_file_location_and_cause(tmp_path, text, message):
    path = tmp_path / "form.json"
    path.write_text(text)
    with pytest.raises(InputError) as caught:
        read_form(path)
    assert str(caught.value).startswith(f"{path}: ")
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"last_known_well": "2024-03-14 12:00", "found_at": "2024-03-14 11:00"}, "found_at is"),
        ({"last_known_well": "2024-03-15 12:00", "assessed_at": "2024-03-14 13:00"}, "after"),
        ({"nihss": 3, "arm_left": 4}, "nihss total"),
        ({"nihss": 42, "arm_left": "untestable"}, "nihss total"),
        ({"gcs": 15, "gcs_verbal": 2}, "gcs total"),
        ({"gcs": 7, "gcs_motor": 6}, "gcs total"),
        ({"sbp": 90, "dbp": 180}, "diastolic"),
        ({"glucose_mg_dl": 99, "glucose_mmol_l": 9.9}, "disagree"),
    ],
)
def test_contradictions_are_refused(answers, cause):
    with pytest.raises(InputError, match=cause):
        parse_form(answers)


@pytest.mark.parametrize(
    "answers",
    [
        {"nihss": 4, "arm_left": 4},
        {"gcs": 12, "gcs_eye": 4, "gcs_verbal": 2, "gcs_motor": 6},
        {"glucose_mg_dl": 100, "glucose_mmol_l": 6},
        # The clocks went back in between.
        {"last_known_well": "2024-10-27T02:50+02:00", "found_at": "2024-10-27T02:10+01:00"},
    ],
)
def test_answers_that_can_all_be_true_pass(answers):
    assert parse_form(answers).keys() == answers.keys()


def test_one_date_determines_the_order_of_another():
    form = parse_form({"last_known_well": "12/03/2024 23:00", "found_at": "13/03/2024 7:00"})
    assert form["last_known_well"] == datetime(2024, 3, 12, 23)


def test_a_table_of_two_patients_is_not_a_form(tmp_path):
    (tmp_path / "two.csv").write_text("age,gaze\n70,1\n80,2\n")
    with pytest.raises(InputError, match="2 rows"):
        read_form(tmp_path / "two.csv")


def test_reading_a_json_form_imports_no_pandas(tmp_path):
    (tmp_path / "form.json").write_text(json.dumps({"age": 70}))
    script = (
        "import sys, pathlib; from ingest.forms import read_form;"
        "print(read_form(pathlib.Path(sys.argv[1])), 'pandas' in sys.modules)"
    )
    command = [sys.executable, "-c", script, tmp_path / "form.json"]
    assert subprocess.check_output(command, text=True).strip() == "{'age': 70} False"
