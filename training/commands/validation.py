"""The arguments and output that `evaluate` and `update` share for a local validation."""

import argparse
import sys
from pathlib import Path

from models.bundle import compute_file_sha256
from models.triage.protocol import DEFAULT_PROTOCOL_NAME
from training.artifacts import VALIDATED_MODEL_FILE, TrainingOutputs


def add_protocol_argument(parser: argparse.ArgumentParser) -> None:
    """Add `--protocol` to `parser`."""
    parser.add_argument(
        "--protocol",
        default=DEFAULT_PROTOCOL_NAME,
        help="the protocol, a file or a shipped name, whose scale the model is compared with "
        f"(default: {DEFAULT_PROTOCOL_NAME})",
    )


def add_validation_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--protocol` and `--site` to `parser`."""
    add_protocol_argument(parser)
    parser.add_argument(
        "--site", metavar="COLUMN", help="validate by this column (default: site or hospital)"
    )


def print_validated_checksum(output_directory: Path, outputs: TrainingOutputs) -> None:
    """Print the SHA-256 of the validated bundle among `outputs`, or warn of a stale one."""
    path = output_directory / VALIDATED_MODEL_FILE
    if VALIDATED_MODEL_FILE in outputs.bundles:
        print(f"bundle_sha256 of {VALIDATED_MODEL_FILE}: {compute_file_sha256(path)}")
    elif path.exists():
        print(f"{path} is from an earlier run, and is unchanged.", file=sys.stderr)
