"""`ictus-train simulate`: simulated patients as a table, as a service's files, or as a model."""

import argparse
import sys
from pathlib import Path

from ingest.core.errors import InputError
from ingest.tables.csv_writer import write_csv
from training.data.simulation.patients import simulate_patients
from training.data.simulation.writers import to_frame, write_service_files

MAX_PATIENTS = 1_000_000
MIN_PATIENTS_FOR_MODEL = 500


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add = parser.add_argument
    add("--patients", type=int, default=2000, metavar="N", help="how many (default: 2000)")
    add("--seed", type=int, default=0, metavar="S", help="the same seed gives the same patients")
    add("--out", type=Path, metavar="CSV", help="write one table, with monitor features")
    add("--files", type=Path, metavar="DIR", help="write forms, LIFEPAK exports and outcomes")
    add("--model", type=Path, metavar="FILE", help="fit the default cascade and write its bundle")
    add("--complete", action="store_true", help="record everything, without the usual gaps")


def run(arguments: argparse.Namespace) -> int:
    """Simulate the patients and write the requested outputs; return the exit status."""
    _validate_arguments(arguments)
    patients = simulate_patients(
        arguments.patients, arguments.seed, with_missing=not arguments.complete
    )
    if arguments.out:
        write_csv(to_frame(patients), arguments.out)
        print(arguments.out)
    if arguments.files:
        write_service_files(patients, arguments.files)
        print(arguments.files)
    if arguments.model:
        # Imported here because scikit-learn is slow to load.
        from training.tasks.triage.simulated_model import fit_simulated_model

        fit_simulated_model(patients, arguments.seed).write(arguments.model)
        print(arguments.model)
    print("Simulated patients: nothing measured on them is accuracy.", file=sys.stderr)
    return 0


def _validate_arguments(arguments: argparse.Namespace) -> None:
    if not (arguments.out or arguments.files or arguments.model):
        raise InputError("say what to write: --out, --files or --model")
    min_count = MIN_PATIENTS_FOR_MODEL if arguments.model else 1
    if not min_count <= arguments.patients <= MAX_PATIENTS:
        raise InputError(f"--patients must be from {min_count} to {MAX_PATIENTS:,}")
    if not 0 <= arguments.seed < 2**31:
        raise InputError(f"--seed must be from 0 to {2**31 - 1}")
    if arguments.files and arguments.files.exists() and any(arguments.files.iterdir()):
        # Simulated patients must never be mixed with real ones.
        raise InputError("--files needs a new or empty folder", arguments.files)
