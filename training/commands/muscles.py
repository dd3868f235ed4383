"""`ictus-train muscles`: from the 20 key-muscle grades within 24 hours to each at six months."""

import argparse

from ingest.schema.catalogue import KEY_MUSCLES
from training.commands.example_table import resolve_example_table
from training.commands.options import add_training_arguments, parse_training_options
from training.commands.output import emit_outputs
from training.data.key_muscles import FOLLOW_UP_COLUMNS
from training.options import load_training_table
from training.run_metadata import TrainingRunMetadata
from training.tasks.muscles.task import EXPORTABLE_LEARNERS
from training.tasks.muscles.training import MUSCLE_CARD, train_muscles


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add_training_arguments(parser)
    parser.add_argument(
        "--learner", choices=EXPORTABLE_LEARNERS, help="export this one, whichever wins"
    )


def run(arguments: argparse.Namespace) -> int:
    """Train on the table named in `arguments`, write the outputs and return the exit status."""
    options = resolve_example_table(parse_training_options(arguments), "muscles-example")
    grade_columns = (*KEY_MUSCLES, *FOLLOW_UP_COLUMNS)
    table, options = load_training_table(options, checked_columns=grade_columns)
    outputs = train_muscles(TrainingRunMetadata(table, options, MUSCLE_CARD), arguments.learner)
    emit_outputs(options.output_directory, outputs)
    return 0
