"""`ictus predict`: a model's probabilities for each row of a table."""

import argparse
import sys
from pathlib import Path

from ingest.tables import read_table
from ingest.tables.csv_writer import check_output_is_not_input, write_csv
from models.bundle import load_bundle
from models.estimate import EVIDENCE_LABELS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's arguments to `parser`."""
    parser.add_argument(
        "model", metavar="MODEL", help="a bundle file, or a bundled name such as triage"
    )
    parser.add_argument(
        "table", type=Path, metavar="TABLE", help="CSV, TSV or xlsx, one row a patient"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="CSV", help="the file to write")
    parser.add_argument(
        "--details", action="store_true", help="add intervals, uncertain, variant and withheld"
    )
    parser.add_argument(
        "--date-order",
        choices=("day_first", "month_first"),
        help="how to read 02/03/2024, where the table's other dates do not show it",
    )


def run(arguments: argparse.Namespace) -> int:
    """Score `arguments.table`, write `arguments.out` and return the exit status."""
    bundle = load_bundle(arguments.model)
    check_output_is_not_input(arguments.out, [arguments.table, bundle.path or arguments.table])
    table = read_table(arguments.table, date_order=arguments.date_order)
    scored = bundle.score_table(table, details=arguments.details)
    write_csv(scored.frame, arguments.out)
    for warning in scored.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    manifest = bundle.manifest
    evidence = f"{EVIDENCE_LABELS[manifest.evidence]} ({manifest.name} {manifest.version})."
    print(evidence, file=sys.stderr)
    return 0
