"""`python -m training.commands.fit_simulation`: refit the simulation in a source checkout."""

import logging
from pathlib import Path
from typing import Final

from ingest.core.atomic_write import write_atomically
from training.data.simulation.fit_report import format_fit_report
from training.data.simulation.fitting import fit_offsets
from training.data.simulation.parameters import OFFSETS_FILE, format_offsets, read_parameters
from training.data.simulation.targets import read_targets

REPORT_FILE: Final = Path(__file__).parents[2] / "docs" / "models" / "simulation-targets.md"


def main() -> None:
    """Fit the offsets to the published tables, and write `OFFSETS_FILE` and `REPORT_FILE`."""
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    parameters, targets = read_parameters(), read_targets()
    offsets = fit_offsets(parameters, targets)
    write_atomically(OFFSETS_FILE, format_offsets(offsets).encode())
    write_atomically(REPORT_FILE, format_fit_report(parameters, targets, offsets).encode())
    print(OFFSETS_FILE, REPORT_FILE, sep="\n")


if __name__ == "__main__":
    main()
