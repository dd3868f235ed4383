"""Writes a task's outputs, and prints its summary and warnings."""

import sys
from pathlib import Path

from training.artifacts import TrainingOutputs, write_outputs


def emit_outputs(output_directory: Path, outputs: TrainingOutputs) -> None:
    """Write `outputs` to `output_directory`; print results to stdout and warnings to stderr."""
    for path in write_outputs(output_directory, outputs):
        print(path)
    if outputs.report.evidence == "simulated":
        print("Simulated patients: no figure here is a measure of accuracy.", file=sys.stderr)
    for line in outputs.summary:
        print(line)
    for warning in outputs.warnings:
        print(warning, file=sys.stderr)
