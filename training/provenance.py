"""Detects overlap between a table and the rows that a bundle was fitted or recalibrated on."""

import hashlib
import logging
import re
from dataclasses import dataclass
from typing import Any, Final, Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from ingest.core.text import normalize_key
from ingest.outcomes import STROKE_TYPE
from ingest.tables.table import Table
from models.inference.graph_inputs import build_input_matrix
from models.inference.probability import Float64Array
from models.inference.table_encoding import encode_inputs
from models.manifest import Manifest
from training.arrays import IndexArray
from training.data.dataset import Dataset
from training.data.identifiers import encode_patients, is_identifier_name
from training.data.row_filter import (
    Hashes,
    RowFilter,
    build_filter,
    combine_hashes,
    compute_surprisal,
    estimate_shared_rows,
    hash_cells,
)
from training.report.document import Caution, ReportSection, ReportTopic

logger = logging.getLogger(__name__)

ROWS_CHECKSUM_KEY: Final = "rows_sha256"
ROW_FILTERS_KEY: Final = "row_filters"
ORIGINAL_EVIDENCE_KEY: Final = "original_evidence"
"""The evidence of a bundle before its first update, which may have raised it."""
PATIENT_DIGESTS_KEY: Final = "patient_digests"
# As `cohort` writes it. Any other id could be guessed, so no digest of it is stored.
_PSEUDONYM: Final = re.compile(r"p[0-9a-f]{20}")
_DIGEST_LENGTH: Final = 12
_COLUMN_GROUP_COUNT: Final = 3
_OTHER_COLUMN_PREFIX: Final = "column:"


@dataclass(frozen=True)
class TrainingOverlap:
    """Whether a table holds rows that a bundle was fitted or recalibrated on."""

    status: Literal["found", "none", "unknown"]
    """`unknown`: the tables are not identical, but a partial overlap cannot be tested."""
    estimated_rows: int = 0

    @property
    def is_found(self) -> bool:
        """Whether an overlap was detected."""
        return self.status == "found"

    def describe(self) -> str:
        """Return the finding as a sentence."""
        if self.is_found:
            return (
                "This model was fitted or recalibrated on patients in this table (about "
                f"{self.estimated_rows:,} of its rows)."
            )
        if self.status == "unknown":
            return (
                "A partial overlap with the model's training rows cannot be tested: the bundle "
                "has no row filter for this table's columns."
            )
        return "No overlap with the model's training rows was detected among the rows analysed."

    def report_finding(self) -> ReportSection:
        """Log a found or untested overlap as a warning, and return the report section for it."""
        if self.status == "none":
            return ReportSection(
                ReportTopic.METHODS, "Overlap with the training rows", [self.describe()]
            )
        title, advice = "Overlap not tested", "Make sure that these are other patients."
        if self.is_found:
            title = "Not a validation"
            advice = "These figures flatter it, and are no validation: use other patients alone."
        text = f"{self.describe()} {advice}"
        logger.warning(text)
        return ReportSection(ReportTopic.SUMMARY, title, [Caution(text)])

    def to_metrics(self) -> dict[str, object]:
        """Return the entries for metrics.json."""
        return {"fitted_on_this_table": self.is_found, "overlap": self}


def compute_rows_checksum(manifest: Manifest, table: Table) -> str:
    """Return a checksum of the inputs of `manifest` in `table`, ignoring row order and format."""
    values = np.nan_to_num(_encode_matrix(manifest, table) + 0, nan=np.inf).astype("<f4")
    return hashlib.sha256(values[np.lexsort(values.T)].tobytes()).hexdigest()


def fingerprint_rows(manifest: Manifest, table: Table) -> dict[str, Any]:
    """Return the provenance entries by which `detect_overlap` recognises rows of `table`."""
    filters = msgspec.to_builtins(_build_filters(manifest, table))
    entries = {ROWS_CHECKSUM_KEY: compute_rows_checksum(manifest, table), ROW_FILTERS_KEY: filters}
    if digests := _hash_pseudonyms(table, _find_labelled_rows(manifest, table)):
        entries[PATIENT_DIGESTS_KEY] = " ".join(sorted(set(digests.values())))
    return entries


def add_row_fingerprints(manifest: Manifest, table: Table) -> Manifest:
    """Return `manifest` with the fingerprints of the rows of `table` in its provenance."""
    return replace(manifest, provenance=manifest.provenance | fingerprint_rows(manifest, table))


def get_recalibrations(manifest: Manifest) -> list[dict[str, object]]:
    """Return the provenance of each recalibration or revision of `manifest`, oldest first."""
    return list(manifest.provenance.get("recalibrations", ()))


def detect_overlap(manifest: Manifest, table: Table) -> TrainingOverlap:
    """Test `table` against the rows of the bundle's fit and of each of its recalibrations."""
    fits = [manifest.provenance, *get_recalibrations(manifest)]
    if compute_rows_checksum(manifest, table) in [fit.get(ROWS_CHECKSUM_KEY) for fit in fits]:
        return TrainingOverlap("found", len(table))
    original_evidence = manifest.provenance.get(ORIGINAL_EVIDENCE_KEY, manifest.evidence)
    if ROWS_CHECKSUM_KEY not in manifest.provenance and original_evidence != "patients":
        del fits[0]  # Built from a simulation or from published coefficients, without a table.
    rows = _find_labelled_rows(manifest, table)
    cells = _hash_inputs(manifest, table, rows)
    filters_by_fit = [
        msgspec.convert(fit.get(ROW_FILTERS_KEY, ()), list[RowFilter]) for fit in fits
    ]
    if any(set(each.columns) - cells.keys() for filters in filters_by_fit for each in filters):
        cells |= _hash_other_columns(manifest, table, rows)
    usable_by_fit = [
        [each for each in filters if set(each.columns) <= cells.keys()]
        for filters in filters_by_fit
    ]
    if shared_count := sum(estimate_shared_rows(filters, cells) for filters in usable_by_fit):
        return TrainingOverlap("found", min(shared_count, len(rows)))
    return TrainingOverlap("none" if all(usable_by_fit) else "unknown")


def exclude_fitted_patients(
    manifest: Manifest, table: Table, dataset: Dataset, row_indices: IndexArray
) -> tuple[Dataset, IndexArray]:
    """Return `dataset` and `row_indices`, its rows in `table`, without the model's own patients.

    They are recognised exactly, at any visit, by the pseudonyms that `cohort` gives them.
    """
    fits = [manifest.provenance, *get_recalibrations(manifest)]
    fitted = {digest for fit in fits for digest in str(fit.get(PATIENT_DIGESTS_KEY, "")).split()}
    digests = _hash_pseudonyms(table, row_indices) if fitted else {}
    is_fitted = np.isin(row_indices, [row for row, digest in digests.items() if digest in fitted])
    if not is_fitted.any():
        return dataset, row_indices
    reason = "the model was fitted on this patient"
    return dataset.exclude_rows(is_fitted, reason), row_indices[~is_fitted]


def _hash_pseudonyms(table: Table, rows: IndexArray) -> dict[int, str]:
    """Return a digest of the id, by row index, for those of `rows` whose id is a pseudonym."""
    if not (name := table.find_id_column()):
        return {}
    return {
        row: hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_LENGTH]
        for row, text in zip(rows.tolist(), table.get_texts(name)[rows].tolist(), strict=True)
        if _PSEUDONYM.fullmatch(text)
    }


def _build_filters(manifest: Manifest, table: Table) -> list[RowFilter]:
    """Return at most three filters, each without one third of the inputs where that suffices.

    A dropped or edited column then leaves one filter intact. If the inputs vary too little, the
    table's other columns, and last its identifiers, are added.
    """
    rows = _find_labelled_rows(manifest, table)
    cells, patients = _hash_inputs(manifest, table, rows), encode_patients(table)[rows]
    inputs = list(cells)
    partial = [build_filter(cells, names, patients) for names in _split_columns(cells) if names]
    filters = [each for each in partial if each]
    if len(filters) == _COLUMN_GROUP_COUNT:
        return filters
    if whole := build_filter(cells, inputs, patients):
        return [whole, *filters]
    others = _hash_other_columns(manifest, table, rows)
    identifiers = [n for n in others if is_identifier_name(n.removeprefix(_OTHER_COLUMN_PREFIX))]
    measurements = [name for name in others if name not in identifiers]
    # Another table may number its rows alike, so a unique column does not rule out coincidence.
    collision_rate = float(np.mean(2 ** -compute_surprisal(combine_hashes(cells, inputs))))
    extended = [
        build_filter(cells | others, [*inputs, *names], patients, 2 * collision_rate)
        for names in (measurements, identifiers)
        if names
    ]
    return [each for each in extended if each]


def _split_columns(cells: dict[str, Hashes]) -> list[list[str]]:
    """Divide the columns into groups of similar entropy, and return each group's complement."""
    entropy = {name: float(compute_surprisal(hashes).mean()) for name, hashes in cells.items()}
    groups: list[list[str]] = [[] for _ in range(_COLUMN_GROUP_COUNT)]
    for name in sorted(entropy, key=lambda name: -round(entropy[name], 6)):
        min(groups, key=lambda group: sum(entropy[member] for member in group)).append(name)
    return [[name for name in cells if name not in group] for group in groups if group]


def _encode_matrix(manifest: Manifest, table: Table) -> Float64Array:
    names = [item.name for item in manifest.inputs]
    return build_input_matrix(encode_inputs(manifest.inputs, table), names).astype(np.float64)


def _find_label_columns(manifest: Manifest, table: Table) -> list[str]:
    names = [manifest.label, STROKE_TYPE.name] if manifest.task == "triage" else [manifest.label]
    return [found for name in names if name and (found := table.find_column(name))]


def _find_labelled_rows(manifest: Manifest, table: Table) -> IndexArray:
    """Return the indices of rows with a label, or of all rows if the label is in another column."""
    has_label = np.zeros(len(table), dtype=bool)
    for name in _find_label_columns(manifest, table):
        has_label |= table.get_texts(name) != ""
    return np.flatnonzero(has_label) if has_label.any() else np.arange(len(table))


def _hash_inputs(manifest: Manifest, table: Table, rows: IndexArray) -> dict[str, Hashes]:
    matrix = _encode_matrix(manifest, table)[rows]
    return {
        item.name: hash_cells(item.name, values)
        for item, values in zip(manifest.inputs, matrix.T, strict=True)
    }


def _hash_other_columns(manifest: Manifest, table: Table, rows: IndexArray) -> dict[str, Hashes]:
    """Hash the columns that are neither inputs nor labels. `5`, `5.0` and `5,0` hash alike."""
    excluded = {table.find_column(item.name) for item in manifest.inputs}
    excluded.update(_find_label_columns(manifest, table))
    return {
        _OTHER_COLUMN_PREFIX + normalize_key(name): hash_cells(
            normalize_key(name), [_normalize_cell(text) for text in table.get_texts(name)[rows]]
        )
        for name in table.names
        if name not in excluded
    }


def _normalize_cell(text: str) -> str:
    try:
        return f"{float(text.replace(',', '.')):.10g}"
    except ValueError:
        return text.casefold()
