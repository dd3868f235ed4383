"""Reading exports in batches, while rows are computed."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from ingest.monitors import read_export
from tests.training.data.cohort.conftest import write_export
from training.data.cohort import export_workers

FORMS = "id,age,assessed_at,diagnosis\nA,61,2024-03-14 14:10,lvo\n"


@pytest.mark.parametrize("batch_size", [1, 100])
@pytest.mark.parametrize("names", ["ab", "ba"])
def test_the_row_is_of_the_best_export_in_any_order(run_cohort, monkeypatch, batch_size, names):
    monkeypatch.setattr(export_workers, "_BATCH_SIZE", batch_size)
    write_export(names[0], pressures=(150, 170, 190), patient="A")
    write_export(names[1], pressures=(120, 130), patient="A")
    (row,) = run_cohort("--exports=exports", forms=FORMS).rows
    assert (row["sbp_count"], row["sbp_mean"]) == ("3", "170")


def test_an_emptied_cell_is_logged_once_and_only_for_a_written_row(run_cohort):
    write_export("A"), write_export("B")
    forms = "id,dbp,assessed_at,diagnosis\nA,195,2024-03-14 14:10,lvo\nB,195,2024-03-14 14:10,\n"
    run_cohort("--exports=exports", forms=forms + "C,80,2024-03-14 14:10,lvo\n")
    assert Path("out/cohort.left-out.csv").read_text().splitlines()[1:] == [
        "form,forms.csv,3,left out,,no diagnosis",
        "form,forms.csv,2,emptied,dbp,the latest diastolic is not below the latest systolic",
    ]


@pytest.mark.parametrize(
    ("date_order", "day"), [("day_first", "2024-03-02"), ("month_first", "2024-02-03")]
)
def test_the_mappings_date_order_applies_to_a_table_of_vitals(run_cohort, date_order, day):
    write_export("A", day="02/03/2024")
    Path("mapping.toml").write_text(f'version = 2\ndate_order = "{date_order}"\n')
    forms = FORMS.replace("2024-03-14", day)
    (row,) = run_cohort("--exports=exports", "--mapping=mapping.toml", forms=forms).rows
    assert row["sbp_mean"] == "170"


def test_a_recording_is_unchanged_by_the_transfer_between_processes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recording = read_export(write_export("A"))
    restored = pickle.loads(pickle.dumps(recording))
    assert restored == recording
    assert restored.readings["sbp"].values.tolist() == [150, 170, 190]


def test_worker_processes_find_and_read_every_export(run_cohort, monkeypatch):
    monkeypatch.setattr(export_workers, "_BATCH_SIZE", 1)
    monkeypatch.setattr(export_workers, "_MIN_PARALLEL_COUNT", 2)
    forms = "id,age,assessed_at,diagnosis\n"
    for age, directory in [(61, "2024"), (62, "2024/march"), (63, "other"), (64, ".")]:
        path = write_export(f"P{age}", pressures=(100 + age,) * 3)
        (path.parent / directory).mkdir(exist_ok=True)
        path.rename(path.parent / directory / path.name)
        forms += f"P{age},{age},2024-03-14 14:10,lvo\n"
    result = run_cohort(f"--exports={Path('exports').resolve()}", "--jobs=2", forms=forms)
    means = {age: row["sbp_mean"] for age, row in result.index_by("age").items()}
    assert means == {"61": "161", "62": "162", "63": "163", "64": "164"}


def test_slow_libraries_are_imported_neither_by_a_worker_nor_by_the_command():
    script = (
        "import sys, training.data.cohort.export_workers; assert 'pandas' not in sys.modules; "
        "import training.commands.cohort; assert not {'scipy', 'onnxruntime'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
