"""`ictus-train update`: adapt a triage bundle to new patients, and say whether to install it."""

import argparse

from ingest.core.errors import InputError
from ingest.schema.table_fields import TABLE_FIELDS
from models.bundle import load_bundle
from models.triage.protocol import load_protocol
from training.artifacts import MODEL_FILE, VALIDATED_MODEL_FILE
from training.commands.options import add_training_arguments, parse_training_options
from training.commands.output import emit_outputs
from training.commands.validation import add_validation_arguments, print_validated_checksum
from training.options import load_training_table
from training.tasks.update.task import update_bundle


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("model", metavar="MODEL", help="the bundle in use: a file, or triage")
    add_training_arguments(parser)
    add_validation_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    """Update the bundle and write the outputs; return the exit status."""
    options, bundle = parse_training_options(arguments), load_bundle(arguments.model)
    if bundle.manifest.task != "triage":
        cause = "is not a triage model; for a prognosis model, use evaluate --recalibrate"
        raise InputError(cause, arguments.model)
    for path in (options.output_directory / name for name in (MODEL_FILE, VALIDATED_MODEL_FILE)):
        if bundle.path and path.exists() and path.samefile(bundle.path):
            cause = "holds the model in use, which would be lost; choose another --out"
            raise InputError(cause, options.output_directory)
    protocol = load_protocol(arguments.protocol)
    table, options = load_training_table(
        options, checked_columns=TABLE_FIELDS, manifest=bundle.manifest
    )
    with options.open_job_runner() as runner:
        outputs = update_bundle(
            bundle, table, options, runner, protocol=protocol, site_column=arguments.site
        )
        emit_outputs(options.output_directory, outputs)
    print_validated_checksum(options.output_directory, outputs)
    return 0
