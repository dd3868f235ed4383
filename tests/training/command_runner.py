"""Simulates patient tables, and runs `ictus-train` commands on them."""

import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from lxml import html

from models.bundle import load_bundle
from training.cli import main
from training.data.simulation.patients import simulate_patients


def simulate_cohort(patient_count, seed, simulated=True):
    cohort = simulate_patients(patient_count, seed)
    frame = pd.DataFrame(cohort.recorded).round(2)
    return frame.assign(
        id=[f"patient-{number:05}" for number in range(patient_count)],
        sex=frame["sex"].map({0: "female", 1: "male"}),
        diagnosis=cohort.diagnosis,
        **({"simulated": True} if simulated else {}),
    )


@dataclass
class TrainingCommandRun:
    status: int
    table: Path
    output_directory: Path

    @property
    def metrics(self):
        return json.loads((self.output_directory / "metrics.json").read_text(encoding="utf-8"))

    @property
    def page(self):
        return html.fromstring((self.output_directory / "report.html").read_text(encoding="utf-8"))

    @property
    def bundle(self):
        return load_bundle(self.output_directory / "model.ictus")


def run_training_command(command, frame, directory, *options):
    """Run `command`, the arguments before the table, on `frame` at quick effort."""
    directory.mkdir(exist_ok=True)
    table, output_directory = directory / "table.csv", directory / "out"
    frame.to_csv(table, index=False)
    quick_options = ("--effort", "quick", "--jobs", 1)
    arguments = [*command, table, "--out", output_directory, *quick_options, *options]
    return TrainingCommandRun(main(list(map(str, arguments))), table, output_directory)
