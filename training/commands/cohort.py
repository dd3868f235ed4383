"""`ictus-train cohort`: forms, exports, case files and outcomes as one de-identified table."""

import argparse
import sys
from itertools import product
from pathlib import Path

from ingest.core.cli import report_error, skip_final_garbage_collection
from ingest.core.errors import InputError
from ingest.tables.csv_writer import check_output_is_not_input, write_csv
from training.commands.jobs_argument import add_jobs_argument
from training.data.cohort.builder import CohortInputs, build_cohort
from training.data.cohort.log_report import (
    build_cohort_summary,
    build_log_frame,
    format_details,
    format_summary,
)
from training.data.cohort.mapping import load_mapping
from training.data.cohort.mapping_draft import format_mapping_draft, write_mapping_draft
from training.data.cohort.privacy import Pseudonymizer, get_default_key_path
from training.data.cohort.problems import CohortProblemsError
from training.data.cohort_summary import SUMMARY_SUFFIX, get_companion_path

_INPUT_HELP = {
    "forms": "tables of forms (CSV, xlsx), JSON forms, or folders of them",
    "exports": "folders of monitor exports",
    "outcomes": "the hospitals' tables of diagnoses",
    "cases": "case files from tablets, or folders of them",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add = parser.add_argument
    for name, help_text in _INPUT_HELP.items():
        add(
            f"--{name}",
            type=Path,
            nargs="+",
            action="extend",
            default=[],
            metavar="PATH",
            help=help_text,
        )
    add("--out", type=Path, required=True, metavar="CSV", help="the table to write")
    add("--mapping", type=Path, metavar="TOML", help="your own column names and codes")
    add("--key-file", type=Path, metavar="FILE", help="the hash key; made if it does not exist")
    add("--waveforms", action="store_true", help="also score the rhythm from the ECG (slower)")
    add("--verbose", action="store_true", help="list everything that was left out")
    add_jobs_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    """Build and write the cohort table, its exclusion log and summary; return the exit status."""
    skip_final_garbage_collection()
    try:
        return _write_cohort(arguments)
    except CohortProblemsError as error:
        for problem in error.problems:
            report_error("ictus-train", str(problem.error))
        return 1


def _write_cohort(arguments: argparse.Namespace) -> int:
    if not (arguments.forms or arguments.cases or arguments.exports):
        raise InputError("give --forms, --cases or --exports")
    table_path: Path = arguments.out
    if table_path.is_dir():
        raise InputError("--out must be a file, and this is a folder", table_path)
    log_path = get_companion_path(table_path, ".left-out.csv")
    summary_path = get_companion_path(table_path, SUMMARY_SUFFIX)
    key_path = arguments.key_file or get_default_key_path(table_path)
    _check_output_paths(arguments, key_path, table_path, log_path, summary_path)
    _require_disjoint_inputs(arguments.forms, arguments.outcomes)
    mapping = load_mapping(arguments.mapping)
    pseudonymizer = Pseudonymizer(key_path)
    if pseudonymizer.is_new:
        print(f"A new hash key is in {key_path}. Never send it with a table.", file=sys.stderr)
    paths = {name: getattr(arguments, name) for name in _INPUT_HELP}
    inputs = CohortInputs(**paths, waveforms=arguments.waveforms, jobs=arguments.jobs)
    try:
        frame, log = build_cohort(inputs, mapping, pseudonymizer)
    except CohortProblemsError as error:
        if any(problem.header for problem in error.problems):
            draft = format_mapping_draft(mapping, error.problems, error.unused_headers)
            draft_path = write_mapping_draft(table_path, draft)
            print(f"Wrote the draft mapping {draft_path}. Complete it, and pass it as --mapping.")
        raise
    warnings = [f"warning: {warning}" for warning in log.warnings]
    for line in (*warnings, *format_details(log, arguments.verbose)):
        print(line, file=sys.stderr)
    print("\n".join(format_summary(frame, log)))
    if not len(frame):
        raise InputError("no visit has both a finding and a diagnosis, so nothing was written")
    write_csv(frame, table_path)
    write_csv(build_log_frame(log), log_path)
    build_cohort_summary(log, mapping.study, table_path).write(table_path)
    print(f"Wrote {table_path}, {log_path} and {summary_path}")
    return 0


def _check_output_paths(arguments: argparse.Namespace, key_path: Path, *outputs: Path) -> None:
    """Raise `InputError` if one of `outputs` could overwrite an input or be read back as one."""
    input_paths = [path for name in _INPUT_HELP for path in getattr(arguments, name)]
    for output in outputs:
        check_output_is_not_input(
            output, [*input_paths, key_path, *filter(None, [arguments.mapping])]
        )
        for directory in (*arguments.forms, *arguments.outcomes, *arguments.exports):
            if output.resolve().is_relative_to(directory.resolve()):
                raise InputError(
                    f"is inside the input folder {directory}; write it elsewhere", output
                )
    if key_path.resolve() in map(Path.resolve, outputs):
        raise InputError("is also the file to write; keep the key elsewhere", key_path)


def _require_disjoint_inputs(forms: list[Path], outcomes: list[Path]) -> None:
    """Raise `InputError` if an outcome table would also be read as forms, leaking its findings."""
    for pair in product(forms, outcomes):
        for directory, path in (pair, pair[::-1]):
            if directory.is_dir() and path.resolve().is_relative_to(directory.resolve()):
                cause = "would be read both as forms and as outcomes; give them separate folders"
                raise InputError(cause, path)
