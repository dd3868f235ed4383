"""`ictus-train dataset`: write a public cohort or a simulated example as a table."""

import argparse
import sys
from pathlib import Path
from pkgutil import resolve_name

from ingest.core.errors import InputError
from ingest.tables.csv_writer import check_output_is_not_input, write_csv
from training.data.public.registry import DATASETS, PublicCohort

_MAX_PATIENTS = 1_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    name_help = "; ".join(f"{name}: {entry.summary}" for name, entry in DATASETS.items())
    parser.add_argument("name", metavar="NAME", choices=DATASETS, help=name_help)
    parser.add_argument(
        "source", metavar="SOURCE", type=Path, nargs="?", help="a cohort's file, or its folder"
    )
    parser.add_argument("--out", metavar="CSV", type=Path, required=True)
    parser.add_argument("--patients", type=int, help="how many an example should have")
    parser.add_argument("--seed", type=int, default=0, help="for an example")


def run(arguments: argparse.Namespace) -> int:
    """Write the named table; return the exit status."""
    entry, source = DATASETS[arguments.name], arguments.source
    if isinstance(entry, PublicCohort):
        if source is None:
            raise InputError(f"{arguments.name} needs SOURCE, the publisher's file or its folder")
        check_output_is_not_input(arguments.out, source.iterdir() if source.is_dir() else [source])
        frame = resolve_name(entry.reader)(source)
    else:
        patient_count = entry.patient_count if arguments.patients is None else arguments.patients
        if source is not None:
            raise InputError(f"{arguments.name} is simulated and takes no SOURCE")
        if not 1 <= patient_count <= _MAX_PATIENTS or arguments.seed < 0:
            raise InputError(f"--patients must be 1 to {_MAX_PATIENTS:,}, and --seed 0 or more")
        frame = resolve_name(entry.simulator)(patient_count, arguments.seed)
    write_csv(frame, arguments.out)
    print(f"{len(frame):,} patients written to {arguments.out}", file=sys.stderr)
    return 0
