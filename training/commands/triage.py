"""`ictus-train triage`: retrain the cascade on a table of patients."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Final

from ingest.schema.table_fields import TABLE_FIELDS
from models.triage.protocol import load_protocol
from training.commands.options import add_training_arguments, parse_training_options
from training.commands.output import emit_outputs
from training.commands.validation import add_protocol_argument
from training.learners import LEARNERS
from training.metrics.classification import OBJECTIVES
from training.options import load_training_table
from training.tasks.triage.recipes import BEST_LEARNER, CASCADE_LEARNER, RECIPES, TUNING_METHODS
from training.tasks.triage.training import train_triage

_RECIPE_FIELDS: Final = (
    "learner", "objective", "tuning", "smote", "inputs", "prior", "hard_gate", "test_fraction",
)  # fmt: skip


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    add_training_arguments(parser)
    add_protocol_argument(parser)
    add = parser.add_argument
    add("--recipe", choices=RECIPES, default="default", help="paper: as the Madrid study published")
    add(
        "--learner",
        choices=(CASCADE_LEARNER, BEST_LEARNER, *LEARNERS),
        help=f"what to export (default: {CASCADE_LEARNER}); "
        f"{BEST_LEARNER} takes a clearly better challenger",
    )
    add("--objective", choices=OBJECTIVES, help="what the search maximises (default: auc)")
    add("--tuning", choices=TUNING_METHODS, help="auto: Bayesian for costly learners, else random")
    add("--smote", choices=("always", "never"), help="default: kept where it clearly helps")
    add(
        "--inputs",
        choices=("extend", "replace"),
        help="whether selected variables extend a stage's usual inputs (default) or replace them",
    )
    add(
        "--prior",
        type=_make_fraction_parser(0.01, 0.99),
        help="naive Bayes' prior (default: searched)",
    )
    add(
        "--hard-gate",
        action=argparse.BooleanOptionalAction,
        help="no LVO unless naive Bayes says ischemic",
    )
    add(
        "--test-share",
        dest="test_fraction",
        metavar="TEST_SHARE",
        type=_make_fraction_parser(0.1, 0.5),
        help="held out for the test (default: 0.25)",
    )


def run(arguments: argparse.Namespace) -> int:
    """Train on the table in `arguments`, write the outputs, and return the exit status."""
    options = parse_training_options(arguments)
    overrides = {
        name: value for name in _RECIPE_FIELDS if (value := getattr(arguments, name)) is not None
    }
    recipe = replace(RECIPES[arguments.recipe], **overrides)
    protocol = load_protocol(arguments.protocol)
    table, options = load_training_table(options, checked_columns=TABLE_FIELDS)
    with options.open_job_runner() as runner:
        outputs = train_triage(table, recipe, options, runner, protocol)
        emit_outputs(options.output_directory, outputs)
    return 0


def _make_fraction_parser(low: float, high: float) -> Callable[[str], float]:
    def parse_fraction(text: str) -> float:
        with suppress(ValueError):
            if low <= float(text) <= high:
                return float(text)
        raise argparse.ArgumentTypeError(f"must be from {low} to {high}")

    return parse_fraction
