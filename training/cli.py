"""The `ictus-train` command."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec

from ingest.core.cli import report_error, run_command

COMMANDS = {
    "simulate": "draw simulated patients from published figures",
    "cohort": "join forms, monitor exports and hospital outcomes into one table",
    "update": "adapt a triage bundle to your patients, with a verdict: install or keep",
    "triage": "train the triage cascade on a table",
    "evaluate": "evaluate or recalibrate a bundle on new patients",
    "binary": "train a model of a two-class label",
    "ordinal": "train a model of an ordered label",
    "muscles": "train a model of key-muscle grades at six months",
    "dataset": "write a public cohort or a simulated example as a table",
    "region": "build a region file of drive times from an OpenStreetMap extract",
    "keygen": "create a service's signing and recovery keys",
    "sign": "sign bundles, protocols and region files for enrolled tablets",
    "published": "build a bundle from a published model's coefficients",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the subcommand in `arguments` (default: `sys.argv`), and return the exit status."""
    if find_spec("skl2onnx") is None:
        message = 'needs the train extra: in a checkout, pip install ".[train]"'
        return report_error("ictus-train", message)
    arguments = sys.argv[1:] if arguments is None else arguments
    with _log_to_stderr():
        return run_command("ictus-train", "training.commands", COMMANDS, arguments)


@contextmanager
def _log_to_stderr() -> Iterator[None]:
    """Print the `training` package's log messages, from INFO upwards, without a prefix."""
    logger, handler = logging.getLogger("training"), logging.StreamHandler(sys.stderr)
    previous_level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)
