import numpy as np
import pytest

from ingest.features import complete_columns, observe
from ingest.forms import read_form
from ingest.monitors import read_export
from ingest.tables import read_table
from models.bundle import load_bundle
from training.cli import main


def run_simulate(*arguments):
    return main(["simulate", *map(str, arguments)])


def test_the_table_reads_back_clean_and_says_that_it_is_simulated(tmp_path, capsys):
    assert run_simulate("--patients", 5000, "--seed", 3, "--out", tmp_path / "a.csv") == 0
    table = read_table(tmp_path / "a.csv")
    table.to_columns()
    assert (len(table), table.is_simulated, table.warnings) == (5000, True, [])
    assert "nothing measured on them is accuracy" in capsys.readouterr().err


def test_a_seed_gives_the_same_file_and_another_seed_another(tmp_path):
    for name, seed in zip("abc", (1, 1, 2), strict=True):
        run_simulate("--patients", 20, "--seed", seed, "--out", tmp_path / name)
    first, repeated, other = ((tmp_path / name).read_bytes() for name in "abc")
    assert first == repeated != other


def test_a_form_and_its_export_give_the_tables_row(tmp_path):
    directory = tmp_path / "service"
    run_simulate("--patients", 40, "--out", tmp_path / "a.csv", "--files", directory)
    table = read_table(tmp_path / "a.csv")
    columns = complete_columns(table.to_columns())
    del columns["diagnosis"], columns["irregular_rhythm"]  # a trend file holds no ECG
    del columns["nihss_change"]  # one form is one examination
    for row, patient in enumerate(table.get_texts("id")):
        export = directory / "exports" / patient
        recording = read_export(export) if export.exists() else None
        observed = observe(read_form(directory / "forms" / f"{patient}.json"), recording)
        assert not observed.warnings
        actual = {name: observed.columns.get(name, [np.nan])[0] for name in columns}
        expected = {name: values[row] for name, values in columns.items()}
        assert actual == pytest.approx(expected, abs=1e-3, nan_ok=True)
    assert 20 < len(list((directory / "exports").iterdir())) < 40
    assert (
        len(read_table(directory / "outcomes.csv"))
        == len(read_table(directory / "forms.csv"))
        == 40
    )


def test_a_model_is_rebuilt_by_one_command_and_declares_its_evidence(tmp_path):
    assert run_simulate("--patients", 600, "--model", tmp_path / "model.ictus") == 0
    rebuilt, shipped = load_bundle(tmp_path / "model.ictus"), load_bundle("triage")
    assert rebuilt.manifest.evidence == shipped.manifest.evidence == "simulated"
    assert rebuilt.manifest.derived == shipped.manifest.derived
    assert rebuilt.manifest.limits == shipped.manifest.limits


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--patients", 5], "say what to write"),
        (["--patients", 0, "--out", "a.csv"], "--patients must be from 1 "),
        (["--patients", 10**9, "--out", "a.csv"], "to 1,000,000"),
        (["--patients", 50, "--model", "a.ictus"], "from 500"),
        (["--seed", -1, "--out", "a.csv"], "--seed"),
        (["--files", "."], "new or empty folder"),
    ],
)
def test_bad_arguments_get_one_line_and_write_nothing(
    tmp_path, monkeypatch, capsys, arguments, cause
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "forms.csv").write_text("real patients", encoding="utf-8")
    assert run_simulate(*arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()] == ["real patients"]
