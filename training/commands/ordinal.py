"""`ictus-train ordinal`: a model of an ordered label, such as GOSE, GOS or mRS."""

import argparse
from dataclasses import replace

from ingest.core.errors import InputError
from ingest.core.message import Message
from training.commands.example_table import resolve_example_table
from training.commands.options import (
    add_card_arguments,
    add_table_arguments,
    add_training_arguments,
    apply_card_arguments,
    parse_column_selection,
    parse_training_options,
)
from training.commands.output import emit_outputs
from training.data.public import ist
from training.model_card import ModelCard
from training.options import load_training_table
from training.run_metadata import TrainingRunMetadata
from training.tasks.ordinal.task import CANDIDATES, get_candidate_name
from training.tasks.ordinal.training import train_ordinal

_RECIPE_NAME = "stroke-recovery"
_RECIPE_LABEL = "outcome_6m"
_RECIPE_CARD = replace(
    ist.CARD,
    title=Message("Stroke recovery"),
    outcome=Message("Outcome at six months"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add_training_arguments(parser)
    add_table_arguments(parser)
    add = parser.add_argument
    add("--levels", nargs="+", default=[], metavar="LEVEL", help="the label's values, in order")
    add("--concise", nargs="+", default=[], metavar="NAME", help="the concise predictor set")
    names = [get_candidate_name(candidate) for candidate in CANDIDATES]
    add("--learner", choices=names, metavar="MODEL", help=f"fit only one of: {', '.join(names)}")
    add("--recipe", choices=[_RECIPE_NAME], help="rebuild the bundled model from the trial's file")
    add_card_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    """Train on the table named in `arguments`, write the outputs and return the exit status."""
    options = resolve_example_table(parse_training_options(arguments), "gose-example")
    selection, levels, card = parse_column_selection(arguments), arguments.levels, ModelCard()
    if arguments.recipe:
        if selection.label != _RECIPE_LABEL:
            raise InputError(f"the recipe {_RECIPE_NAME} takes --label {_RECIPE_LABEL}")
        selection = replace(selection, stroke_form=True)
        levels, card = list(ist.OUTCOMES.values()), _RECIPE_CARD
        options = replace(options, name=options.name or _RECIPE_NAME)
        table, options = load_training_table(options, read=ist.read_ist_table)
    else:
        table, options = load_training_table(options)
    outputs = train_ordinal(
        TrainingRunMetadata(table, options, apply_card_arguments(card, arguments)),
        selection,
        levels=levels,
        concise_columns=arguments.concise,
        candidate_name=arguments.learner,
    )
    emit_outputs(options.output_directory, outputs)
    return 0
