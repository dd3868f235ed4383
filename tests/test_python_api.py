"""The Python API: its reference page, DataFrames, and paths as strings."""

import re
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from app.cli import main
from ingest.cases.file import read_case_file, write_case_file
from ingest.core.errors import InputError
from ingest.recording import Recording
from ingest.tables import read_table
from ingest.tables.csv_writer import write_csv
from ingest.tables.frame_reader import read_frame
from models.bundle import load_bundle
from training.estimators.cascade.settings import CascadeSettings
from training.estimators.triage_classifier import TriageClassifier

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def bundle():
    return load_bundle("triage")


@pytest.fixture(scope="module")
def examples():
    """Run the reference page's examples, and return their variables."""
    page = (ROOT / "docs" / "reference" / "python-api.md").read_text(encoding="utf-8")
    variables = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        for example in re.findall(r"(?s)```python\n(.*?)```", page):
            exec(example, variables)
    return variables


def test_the_reference_examples_run(examples):
    assert len(examples["scores"]) == 2
    assert examples["readings"]["sbp"].count() == len(examples["recording"].readings["sbp"])


def test_the_classifier_orders_its_columns_as_its_sorted_classes(examples):
    pipeline, X, y = (examples[name] for name in ("pipeline", "X", "y"))
    assert list(pipeline.classes_) == ["hemorrhage", "ischemic_no_lvo", "lvo", "other"]
    probabilities = pipeline.predict_proba(X)
    for name, column in zip(pipeline.classes_, probabilities.T, strict=True):
        assert column[y == name].mean() > column[y != name].mean()
    assert list(pipeline.predict(X)) == list(pipeline.classes_[probabilities.argmax(axis=1)])
    copy = clone(pipeline[-1])
    assert copy.settings == CascadeSettings(fold_count=2, masked_copy_count=1)
    with pytest.raises(NotFittedError):
        copy.predict(X)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.zeros((2, 2)), ["lvo", "other"], "expected a DataFrame"),
        (pd.DataFrame({"x0": [1, 2]}), ["lvo", "other"], "no column is a field"),
        (pd.DataFrame({"age": [60, 70]}), [0, 1], "y holds '0'"),
        (pd.DataFrame({"age": [60, 70]}), ["lvo", None], "y is missing in 1"),
        (pd.DataFrame({"age": [60, 70]}), ["lvo"], "y must have the shape"),
    ],
)
def test_the_classifier_names_invalid_arguments(X, y, message):
    with pytest.raises(InputError, match=message):
        TriageClassifier().fit(X, y)


def test_a_frame_gets_the_results_and_warnings_of_the_command(bundle, tmp_path, capsys):
    frame = pd.DataFrame(
        {
            "id": ["a", "b", "c", "d"],
            "Edad": pd.array([74, None, 119, 60], dtype="Int64"),
            "sex": pd.Categorical(["female", "male", None, "male"]),
            "diabetes": [True, False, None, False],
            "nihss": [18.0, 3.0, 9.0, np.nan],
            "sbp": np.array([150, 201, np.nan, 130], dtype=np.float32),
            "glucose_mmol_l": [6.1, 1.9, np.nan, 5.5],
            "ward": "A",
        }
    ).set_axis([7, 7, 3, 1])
    frame.to_csv(tmp_path / "in.csv", index=False)
    arguments = [
        "predict",
        "triage",
        tmp_path / "in.csv",
        "--out",
        tmp_path / "out.csv",
        "--details",
    ]
    assert main(list(map(str, arguments))) == 0
    with pytest.warns(UserWarning) as caught:
        results = bundle.predict_frame(frame)
    write_csv(results, str(tmp_path / "frame.csv"))
    assert (tmp_path / "frame.csv").read_text() == (tmp_path / "out.csv").read_text()
    assert list(results.index) == [7, 7, 3, 1]
    assert results["p_lvo"].isna().tolist() == [False, True, False, True]
    expected = capsys.readouterr().err.splitlines()[:-1]
    assert [f"warning: {warning.message}" for warning in caught] == expected


def test_an_empty_row_keeps_its_position(bundle):
    results = bundle.predict_frame(pd.DataFrame({"nihss": [np.nan, 18, np.nan]}))
    assert results["p_lvo"].isna().tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"arm_rigth": [1]}), "did you mean 'arm_right'"),
        (pd.DataFrame({"sbp": [80], "dbp": [120]}), "row 1"),
        (pd.DataFrame({"age": [np.inf]}), "column age"),
        (pd.DataFrame({"age": [[1, 2]]}), "single value"),
        (pd.DataFrame([[70, 71]], columns=["age", "EDAD"]), "same field"),
        (pd.DataFrame([[70]]), "need names"),
        (pd.DataFrame({"age": []}), "needs a row"),
    ],
)
def test_an_invalid_frame_is_refused(bundle, frame, message):
    with pytest.raises(InputError, match=message):
        bundle.predict_frame(frame)


def test_timestamps_in_a_frame_are_times():
    table = read_frame(pd.DataFrame({"assessed_at": pd.to_datetime(["2024-03-02 14:05", None])}))
    assert table.to_forms() == [{"assessed_at": datetime(2024, 3, 2, 14, 5)}, {}]


def test_a_recording_frame_loses_no_reading():
    first, second = datetime(2024, 3, 2, 14, 0), datetime(2024, 3, 2, 14, 1)
    recording = Recording().with_reading("sbp", second, 150).with_reading("sbp", second, 160)
    frame = recording.with_reading("spo2", first, 97).to_frame()
    assert list(frame.index) == [first, second, second]
    assert frame.fillna(0).to_dict("list") == {"sbp": [0, 150, 160], "spo2": [97, 0, 0]}
    assert Recording().to_frame().empty


def test_paths_may_be_strings(tmp_path):
    assert "sbp" in read_table(str(ROOT / "examples" / "vitals.csv"))
    cases = list(read_case_file(f"{ROOT}/tests/ingest/cases/samples/version-1.ictuscase"))
    write_case_file(f"{tmp_path}/copy.ictuscase", cases)
    assert len(list(read_case_file(f"{tmp_path}/copy.ictuscase"))) == len(cases) > 0
