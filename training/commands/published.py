"""`ictus-train published`: build a bundle from a published model's coefficients."""

import argparse
from pathlib import Path

from training.commands.output import emit_outputs
from training.tasks.published.impact import BUNDLE_NAME
from training.tasks.published.impact_report import build_impact_outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add = parser.add_argument
    add("model", choices=[BUNDLE_NAME], metavar="MODEL", help=f"{BUNDLE_NAME}: the IMPACT models")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add("--check", type=Path, metavar="SOURCE", help="metamisc's impact.csv, to report AUCs on")


def run(arguments: argparse.Namespace) -> int:
    """Write the bundle and its report to `arguments.out`, and return the exit status."""
    emit_outputs(arguments.out, build_impact_outputs(arguments.check))
    return 0
