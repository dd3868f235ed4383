"""`ictus-train binary`: a model of a two-class label, for each time point in the table."""

import argparse
from dataclasses import replace

from ingest.core.errors import InputError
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
from training.data.screening import ColumnSelection
from training.estimators.binary.networks import EDGE_CRITERIA
from training.metrics.uncertainty import DEFAULT_ENTROPY_THRESHOLD
from training.options import load_training_table
from training.run_metadata import TrainingRunMetadata
from training.tasks.binary.candidates import LEARNER_TITLES, SELECTION_TITLES, filter_candidates
from training.tasks.binary.recipes import RECIPES, BinaryRecipe
from training.tasks.binary.training import train_binary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add_training_arguments(parser)
    add_table_arguments(parser)
    add = parser.add_argument
    add("--event", metavar="CLASS", help="the class to predict (default: the bad, else the rarer)")
    add("--recipe", choices=RECIPES, help="one paper's method, or the bundled model's")
    add("--learner", choices=LEARNER_TITLES, help="force a learner")
    add("--select", choices=SELECTION_TITLES, help="force a way of selecting predictors")
    add("--smote", action=argparse.BooleanOptionalAction, help="force or forbid balancing")
    add("--edges", choices=EDGE_CRITERIA, help="the graph joins by sex, or by prior mRS")
    add(
        "--uncertain-above",
        type=_parse_entropy,
        default=DEFAULT_ENTROPY_THRESHOLD,
        metavar="U",
        help="the entropy above which a prediction is uncertain (default %(default)s)",
    )
    add_card_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    """Train on the table named in `arguments`, write the outputs and return the exit status."""
    options = parse_training_options(arguments)
    recipe = RECIPES.get(arguments.recipe, BinaryRecipe())
    if recipe.label not in (None, arguments.label):
        raise InputError(f"the recipe {arguments.recipe} takes --label {recipe.label}")
    if recipe.label:
        options = replace(options, name=options.name or arguments.recipe)
    smote = recipe.smote if arguments.smote is None else arguments.smote
    candidates = filter_candidates(
        recipe.candidates,
        effort=options.effort,
        learner=arguments.learner or recipe.learner,
        selection=arguments.select or recipe.selection,
        smote=smote,
    )
    options = resolve_example_table(options, "discharge-example", "thrombectomy-example")
    table, options = load_training_table(options, read=recipe.table_reader)
    outputs = train_binary(
        TrainingRunMetadata(table, options, apply_card_arguments(recipe.card, arguments)),
        _apply_recipe(parse_column_selection(arguments), recipe),
        candidates,
        event=arguments.event,
        edge_outcome=arguments.edges,
        requires_smote=bool(smote),
        entropy_threshold=arguments.uncertain_above,
    )
    emit_outputs(options.output_directory, outputs)
    return 0


def _apply_recipe(selection: ColumnSelection, recipe: BinaryRecipe) -> ColumnSelection:
    return replace(
        selection,
        columns=selection.columns or recipe.columns,
        stroke_form=selection.stroke_form or recipe.stroke_form,
        max_missing_fraction=recipe.max_missing_fraction,
    )


def _parse_entropy(text: str) -> float:
    if not 0 < float(text) <= 0.7:
        raise argparse.ArgumentTypeError("must be above 0 and at most 0.7")
    return float(text)
