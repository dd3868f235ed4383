"""The options of a training run, and the loading of its table."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Final, Literal

from ingest.core.version import VERSION
from ingest.tables import read_table
from ingest.tables.missing_cells import clear_missing_codes
from ingest.tables.table import Table
from models.inference.table_encoding import MISSING_CODES_KEY, get_missing_codes
from models.manifest import EvidenceLevel, Manifest
from training.data.cohort_summary import compute_table_sha256
from training.data.missing_codes import (
    MissingCodes,
    merge_missing_codes,
    refuse_missing_codes,
    resolve_declarations,
)
from training.jobs import JobRunner, open_job_runner

type Effort = Literal["quick", "standard", "thorough"]
EFFORTS: Final[tuple[Effort, ...]] = ("quick", "standard", "thorough")
_RESAMPLE_COUNTS: Final = {"quick": 300, "standard": 1000, "thorough": 2000}


@dataclass(frozen=True)
class TrainingOptions:
    """The settings that every task shares. Each corresponds to a command-line argument."""

    table_path: Path
    output_directory: Path
    effort: Effort = "standard"
    seed: int = 0
    process_count: int = -1
    """-1 is one process for each core."""
    scheduler: str | None = None
    """The address of a Dask scheduler."""
    name: str | None = None
    source: str | None = None
    years: str = ""
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    missing_codes: MissingCodes = field(default_factory=dict)
    """`missing` by column, as resolved by `load_training_table`."""

    @property
    def resample_count(self) -> int:
        """The number of bootstrap resamples for `effort`."""
        return _RESAMPLE_COUNTS[self.effort]

    def open_job_runner(self) -> AbstractContextManager[JobRunner]:
        """Return the context of a whole run, which yields its resumable `JobRunner`."""
        # Starting a worker process takes longer than it would save in a quick run.
        is_single_process = self.effort == "quick" and self.process_count == -1
        process_count = 1 if is_single_process else self.process_count
        return open_job_runner(self.output_directory, process_count, self.scheduler)

    def describe_population(self, evidence: EvidenceLevel, patient_count: int) -> str:
        """Return a sentence with the source, the years and `patient_count`."""
        noun = "simulated patients" if evidence == "simulated" else "patients"
        parts = (self.source or self.table_path.name, self.years, f"{patient_count:,} {noun}")
        return ", ".join(filter(None, parts)) + "."

    def build_provenance(self, patient_count: int) -> dict[str, object]:
        """Return the manifest's provenance. It has no date, so a rerun gives the same bytes."""
        provenance: dict[str, object] = {
            "source": self.source or self.table_path.name,
            "years": self.years,
            "patients": patient_count,
            "table_sha256": compute_table_sha256(self.table_path),
            "effort": self.effort,
            "seed": self.seed,
            "ictus": VERSION,
            "scikit_learn": version("scikit-learn"),
        }
        if self.missing_codes:
            provenance[MISSING_CODES_KEY] = self.missing_codes
        return provenance


def load_training_table(
    options: TrainingOptions,
    *,
    checked_columns: Iterable[str] = (),
    manifest: Manifest | None = None,
    read: Callable[[Path], Table] = read_table,
) -> tuple[Table, TrainingOptions]:
    """Return the table with its declared codes emptied, and `options` with those codes recorded.

    The codes are those of `--missing` and, when a bundle is evaluated, of its `manifest`. An
    undeclared code in `checked_columns` or in the manifest's inputs raises `InputError`.
    """
    table = read(options.table_path)
    table.columns_without_codes = frozenset(map(table.resolve_column, options.not_missing))
    inherited = get_missing_codes(manifest) if manifest else {}
    codes = merge_missing_codes(table, inherited, resolve_declarations(table, options.missing))
    clear_missing_codes(table, codes)
    inputs = manifest.inputs if manifest else ()
    numeric_inputs = [item.name for item in inputs if item.kind not in ("category", "text")]
    refuse_missing_codes(table, [*checked_columns, *numeric_inputs])
    return table, replace(options, missing_codes=codes)


def get_evidence(table: Table) -> EvidenceLevel:
    """Return `simulated` if any row of `table` is simulated, else `patients`."""
    return "simulated" if table.is_simulated else "patients"


def compute_bundle_version(provenance: Mapping[str, object]) -> str:
    """Return a short hash of `provenance`, which changes with the table, seed and every choice."""
    return hashlib.sha256(repr(provenance).encode()).hexdigest()[:8]
