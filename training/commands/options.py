"""The command-line arguments that training commands share, and their parsed forms."""

import argparse
from dataclasses import replace
from pathlib import Path

from ingest.core.errors import InputError
from training.commands.jobs_argument import add_jobs_argument
from training.data.screening import ColumnSelection
from training.model_card import ModelCard
from training.options import EFFORTS, TrainingOptions


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `parse_training_options` reads to `parser`."""
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE", help="CSV, TSV or xlsx, one row a patient's visit")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add("--effort", choices=EFFORTS, default="standard", help="how long to search and resample")
    add("--seed", type=_parse_seed, default=0, help="the same seed and table give the same result")
    add_jobs_argument(parser)
    add("--scheduler", metavar="ADDRESS", help="send the work to this Dask scheduler")
    add("--name", help="the new bundle's name")
    add("--source", help="who the patients are: service or study (default: the table's name)")
    add("--years", default="", help="when they were seen, such as 2024-2026")
    add(
        "--missing",
        nargs="+",
        action="extend",
        default=[],
        metavar="COLUMN=CODE",
        help="codes that mean missing, such as aspects=99; the bundle keeps them",
    )
    add(
        "--not-missing",
        nargs="+",
        action="extend",
        default=[],
        metavar="COLUMN",
        help="columns in which a value such as 99 is real",
    )


def parse_training_options(arguments: argparse.Namespace) -> TrainingOptions:
    """Return the shared options in `arguments`. Raise `InputError` if `--out` is a file."""
    if arguments.out.exists() and not arguments.out.is_dir():
        raise InputError("--out must be a folder, and this is a file", arguments.out)
    return TrainingOptions(
        table_path=arguments.table,
        output_directory=arguments.out,
        effort=arguments.effort,
        seed=arguments.seed,
        process_count=arguments.jobs,
        scheduler=arguments.scheduler,
        name=arguments.name,
        source=arguments.source,
        years=arguments.years,
        missing=arguments.missing,
        not_missing=arguments.not_missing,
    )


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `parse_column_selection` reads to `parser`."""
    add = parser.add_argument
    add("--label", required=True, metavar="COLUMN", help="the outcome; blank rows are left out")
    add("--columns", nargs="+", default=[], metavar="NAME", help="use only these; * is a wildcard")
    add("--exclude", nargs="+", default=[], metavar="NAME", help="leave these out")
    add("--group", metavar="COLUMN", help="hold out whole groups (default: hospital, else id)")
    add("--stroke-form", action="store_true", help="use the triage form, a deficit being level 1+")


def parse_column_selection(arguments: argparse.Namespace) -> ColumnSelection:
    """Return the label, predictor and group columns that `arguments` name."""
    return ColumnSelection(
        label=arguments.label,
        columns=tuple(arguments.columns),
        exclude=tuple(arguments.exclude),
        group=arguments.group,
        stroke_form=arguments.stroke_form,
    )


def add_card_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `apply_card_arguments` reads to `parser`."""
    parser.add_argument("--title", help="what the tablet calls the model")
    parser.add_argument("--outcome", help='the outcome in words, such as "Death within 14 days"')


def apply_card_arguments(card: ModelCard, arguments: argparse.Namespace) -> ModelCard:
    """Return `card` with the `--title` and `--outcome` in `arguments`, where they were given."""
    return replace(
        card, title=arguments.title or card.title, outcome=arguments.outcome or card.outcome
    )


def _parse_seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError("must be a whole number from 0 to 2147483647")
    return int(text)
