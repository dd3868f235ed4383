import csv
from dataclasses import dataclass
from pathlib import Path

import pytest

from training.cli import main


@dataclass
class CohortRun:
    status: int
    out: str
    err: str
    rows: list

    def index_by(self, column):
        return {row[column]: row for row in self.rows}


@pytest.fixture
def run_cohort(tmp_path, capsys, monkeypatch):
    """Return a function that saves each keyword's text as <keyword>.csv and runs the command."""
    monkeypatch.chdir(tmp_path)

    def run_cohort(*arguments, **tables):
        for name, text in tables.items():
            Path(f"{name}.csv").write_text(text, "cp1252")
            arguments += (f"--{name}", f"{name}.csv")
        out = Path("out/cohort.csv")
        status = main(["cohort", "--out", str(out), "--jobs", "1", *map(str, arguments)])
        rows = [] if status else list(csv.DictReader(out.read_text("utf-8").splitlines()))
        return CohortRun(status, *capsys.readouterr(), rows)

    return run_cohort


def write_export(name, day="2024-03-14", pressures=(150, 170, 190), patient=""):
    """Write a table of vitals with a pressure at 14:00, 14:05 and 14:10."""
    path = Path("exports") / f"{name}.csv"
    path.parent.mkdir(exist_ok=True)
    rows = (f"{day} 14:{5 * n:02},{sbp},{patient}\n" for n, sbp in enumerate(pressures))
    path.write_text("time,sbp,id\n" + "".join(rows))
    return path
