"""`ictus-train evaluate`: evaluate a bundle on new patients, and optionally recalibrate it."""

import argparse
from pathlib import Path

from ingest.core.errors import InputError
from models.bundle import Bundle, load_bundle
from models.triage.protocol import load_protocol
from training.artifacts import MODEL_FILE, VALIDATED_MODEL_FILE
from training.commands.options import add_training_arguments, parse_training_options
from training.commands.output import emit_outputs
from training.commands.validation import add_validation_arguments, print_validated_checksum
from training.options import load_training_table
from training.provenance import get_recalibrations
from training.tasks.external_validation.task import run_external_validation
from training.tasks.muscles.evaluation import evaluate_muscles


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("model", metavar="MODEL", help="a bundle file, or a bundled name")
    add_training_arguments(parser)
    parser.add_argument("--label", metavar="COLUMN", help="the outcome (default: the model's own)")
    parser.add_argument(
        "--recalibrate", action="store_true", help=f"also write a recalibrated {MODEL_FILE}"
    )
    add_validation_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    """Evaluate the bundle and write the outputs; return the exit status."""
    options, bundle = parse_training_options(arguments), load_bundle(arguments.model)
    model_path = options.output_directory / MODEL_FILE
    if model_path.exists() and not (
        arguments.recalibrate and _is_recalibration_of(model_path, bundle)
    ):
        cause = "holds a model and its own report, which would be lost; choose another --out"
        raise InputError(cause, options.output_directory)
    validated_path = options.output_directory / VALIDATED_MODEL_FILE
    if bundle.path and validated_path.exists() and validated_path.samefile(bundle.path):
        cause = "holds the model that is evaluated, which would be lost; choose another --out"
        raise InputError(cause, options.output_directory)
    protocol = load_protocol(arguments.protocol)
    table, options = load_training_table(options, manifest=bundle.manifest)
    if bundle.manifest.task == "muscles":
        if arguments.recalibrate:
            cause = "a key-muscle model cannot be recalibrated; retrain it"
            raise InputError(cause, arguments.model)
        emit_outputs(options.output_directory, evaluate_muscles(bundle, table, options))
        return 0
    outputs = run_external_validation(
        bundle,
        table,
        options,
        protocol=protocol,
        label_column=arguments.label,
        site_column=arguments.site,
        recalibrate=arguments.recalibrate,
    )
    emit_outputs(options.output_directory, outputs)
    print_validated_checksum(options.output_directory, outputs)
    return 0


def _is_recalibration_of(path: Path, bundle: Bundle) -> bool:
    """Return whether the file at `path` is `bundle` recalibrated once, which a rerun replaces."""
    existing = load_bundle(path)
    expected_count = len(get_recalibrations(bundle.manifest)) + 1
    actual_count = len(get_recalibrations(existing.manifest))
    return actual_count == expected_count and existing.graphs == bundle.graphs
