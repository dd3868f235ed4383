"""The counts and study description that `cohort` saves beside its table, for training reports."""

import hashlib
from pathlib import Path
from typing import Annotated, Final

import msgspec

from ingest.core.atomic_write import write_atomically
from ingest.core.errors import InputError
from ingest.core.text import read_text

SUMMARY_VERSION: Final = 1
SUMMARY_SUFFIX: Final = ".summary.json"

type FlowSteps = tuple[tuple[str, Annotated[int, msgspec.Meta(ge=0)]], ...]


class StudyDescription(msgspec.Struct, frozen=True):
    """What only the service knows about its study. An empty text is reported as not stated."""

    setting: str = ""
    eligibility: str = ""
    reference_standard: str = ""


class CohortSummary(msgspec.Struct, frozen=True, kw_only=True):
    """How the raw records became the table with the digest `table_sha256`. It holds no cell."""

    version: int = SUMMARY_VERSION
    table_sha256: str
    visit_flow: FlowSteps
    """The forms and cases read, then each step that removed or added visits."""
    linkage_flow: FlowSteps = ()
    """The monitor exports and outcomes read, and those that were not used."""
    study: StudyDescription = StudyDescription()

    def write(self, table_path: Path) -> None:
        """Write this summary beside the table at `table_path`."""
        content = msgspec.json.format(msgspec.json.encode(self)) + b"\n"
        write_atomically(get_companion_path(table_path, SUMMARY_SUFFIX), content)


def get_companion_path(table_path: Path, suffix: str) -> Path:
    """Return `table_path` with `suffix` in place of `.csv` or `.csv.gz`."""
    return table_path.with_name(Path(table_path.name.removesuffix(".gz")).stem + suffix)


def compute_table_sha256(table_path: Path) -> str:
    """Return the SHA-256 of the file at `table_path`."""
    with table_path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def load_cohort_summary(table_path: Path, warnings: list[str]) -> CohortSummary | None:
    """Return the summary beside `table_path`, or None if there is none that describes the table.

    A summary that is unreadable, or that belongs to other content, is reported in `warnings`.
    """
    if not table_path.is_file():
        return None
    path = get_companion_path(table_path, SUMMARY_SUFFIX)
    if not path.is_file():
        return None
    try:
        summary = msgspec.json.decode(read_text(path), type=CohortSummary)
    except (InputError, msgspec.DecodeError) as error:
        cause = f"it cannot be read ({error})"
    else:
        if summary.version > SUMMARY_VERSION:
            cause = f"its format version {summary.version} is newer than {SUMMARY_VERSION}"
        elif summary.table_sha256 != compute_table_sha256(table_path):
            cause = "the table has changed since `cohort` wrote it"
        else:
            return summary
    warnings.append(f"{path.name} is not used in the report: {cause}")
    return None
