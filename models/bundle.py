"""Loading, verification and inference for model bundles. See docs/reference/bundles.md."""

import hashlib
import os
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ingest.core.archive import make_unreadable_error, read_archive
from ingest.core.errors import InputError
from ingest.core.message import Message
from ingest.schema.columns import Column, Columns, count_rows, take_rows
from models.bundle_paths import BUNDLE_SUFFIX, BUNDLED_DIRECTORY, MAX_BUNDLE_BYTES
from models.inference.graph_inputs import (
    add_derived_columns,
    build_input_matrix,
    find_rows_meeting_needs,
)
from models.inference.integrity import create_damage_error, decode_manifest, verify_graphs
from models.inference.onnx_session import STAGE_PREFIX, OnnxSession
from models.inference.prediction import NO_VARIANT, Prediction, compute_case_mix_shift
from models.inference.probability import Float64Array, reweight_probabilities
from models.inference.support import find_presentations
from models.inference.uncertainty_rules import find_uncertain_rows
from models.inference.withholding import find_unscored_side_rows, find_withheld_rows
from models.manifest import Manifest, Recalibration

if TYPE_CHECKING:
    import pandas as pd

    from ingest.parsing.dates import DateOrder
    from ingest.tables.table import Table
    from models.inference.table_scoring import ScoredTable

KNOWN_ANSWER_TOLERANCE = 1e-4
BATCH_ROWS = 2048  # Small enough for a graph's intermediate values to stay in the cache.

type CaseMix = Mapping[str, float] | None


class Bundle:
    """A manifest, with an ONNX Runtime session for each of its variants' graphs."""

    def __init__(
        self, manifest: Manifest, graphs: Sequence[bytes], path: Path | None = None
    ) -> None:
        self.manifest = manifest
        self.graphs = tuple(graphs)
        self.path = path
        self.sha256: str | None = None  # The file's digest, set by `load_bundle`.
        self._sessions = [OnnxSession(graph) for graph in graphs]
        outputs = dict.fromkeys(name for session in self._sessions for name in session.output_names)
        self._stages = [
            name.removeprefix(STAGE_PREFIX) for name in outputs if name.startswith(STAGE_PREFIX)
        ]

    def encode(self, table: Table) -> Columns:
        """Return the columns of this model's inputs, read from `table` and validated."""
        from models.inference.table_encoding import encode_table  # Not needed at start-up.

        return encode_table(self.manifest, table)

    def validate(self, columns: Mapping[str, ArrayLike]) -> Columns:
        """Return `columns` as float arrays. Raise `InputError` for a bad key or value."""
        from models.inference.column_validation import validate_columns  # Not needed at start-up.

        return validate_columns(self.manifest, columns)

    def predict(self, columns: Mapping[str, ArrayLike], case_mix: CaseMix = None) -> Prediction:
        """Return each patient's probabilities, from the last variant that applies to them.

        `columns` maps names to one value for each patient, with NaN for missing. `case_mix` holds
        a region's proportion of each class. Withheld patients get NaN; see `withheld_reasons`.
        Raises `InputError` for an unknown key or an impossible value.
        """
        return self.predict_validated(self.validate(columns), case_mix)

    def predict_frame(
        self, frame: pd.DataFrame, case_mix: CaseMix = None, *, date_order: DateOrder | None = None
    ) -> pd.DataFrame:
        """Return the columns of `ictus predict --details` for `frame`, with `frame`'s index.

        `frame` is checked as the command checks a file: an invalid cell raises `InputError`, and
        each of the command's warnings is a `UserWarning`. Withheld patients get NaN. `case_mix`
        holds a region's proportion of each class, and `date_order` resolves ambiguous dates.
        """
        from ingest.tables.frame_reader import read_frame  # Not needed at start-up.

        table = read_frame(frame, date_order=date_order)
        scored = self.score_table(table, case_mix, details=True)
        for warning in scored.warnings:
            warnings.warn(warning, stacklevel=2)
        results = scored.frame if table.find_id_column() else scored.frame.drop(columns="id")
        return results.set_axis(frame.index)

    def score_table(self, table: Table, case_mix: CaseMix = None, *, details: bool) -> ScoredTable:
        """Validate and score `table`. `details` adds intervals, flags and reasons."""
        from models.inference.table_scoring import build_scored_table  # Imports pandas.

        columns = self.encode(table)
        prediction = self.predict_validated(columns, case_mix)
        out_of_range = self.find_out_of_range_rows(columns)
        return build_scored_table(
            self.manifest, table, columns, prediction, out_of_range, details=details
        )

    def predict_validated(
        self, columns: Mapping[str, Column], case_mix: CaseMix = None
    ) -> Prediction:
        """Like `predict`, for columns that `validate` or one of Ictus's readers has checked."""
        prediction = self.predict_raw(columns, case_mix)
        if self.manifest.task != "triage":
            return prediction
        prediction = prediction.mask_rows(find_unscored_side_rows(self.manifest, columns))
        presentations = find_presentations(columns)
        reasons = prediction.select_scored_rows(find_withheld_rows(self.manifest, presentations))
        if reasons:
            prediction = replace(prediction, withheld_reasons=reasons)
            prediction = prediction.mask_rows(prediction.withheld)
        reasons = prediction.select_scored_rows(
            find_uncertain_rows(self.manifest, columns, presentations, prediction)
        )
        uncertain = reduce(np.logical_or, reasons.values(), prediction.uncertain)
        return replace(prediction, uncertain=uncertain, uncertain_reasons=reasons)

    def predict_raw(self, columns: Mapping[str, Column], case_mix: CaseMix = None) -> Prediction:
        """Score every patient, with no input validation and no withholding.

        Internal: for training and evaluation only. Never show these scores for a patient.
        """
        patient_count = count_rows(columns)
        prediction = Prediction.create_empty(
            patient_count, len(self.manifest.classes), self._stages
        )
        batches = [
            slice(start, start + BATCH_ROWS) for start in range(0, patient_count, BATCH_ROWS)
        ]
        if len(batches) == 1:
            self._predict_batch(prediction, columns, batches[0])
        else:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                list(pool.map(lambda rows: self._predict_batch(prediction, columns, rows), batches))
        for recalibration in self._list_recalibrations(case_mix):
            prediction = prediction.apply_recalibration(recalibration)
        return prediction.flag_uncertain_rows(self.manifest)

    def compute_raw_scores(
        self, columns: Mapping[str, Column], variant_index: int, case_mix: CaseMix = None
    ) -> Float64Array:
        """Return the [rows, classes] scores of one variant, whether or not its needs are met.

        Internal: it validates and withholds nothing. Use it only in training, or for counterfactual
        rows of a patient to whom `predict` gives probabilities.
        """
        derived = add_derived_columns(columns, self.manifest.derived)
        matrix = build_input_matrix(derived, self.manifest.variants[variant_index].columns)
        probabilities = self._sessions[variant_index].run(matrix)["probabilities"]
        for recalibration in self._list_recalibrations(case_mix):
            probabilities = reweight_probabilities(
                probabilities, recalibration.offsets, recalibration.slope
            )
        return probabilities

    def select_variants(self, columns: Mapping[str, Column]) -> NDArray[np.intp]:
        """Return the index of the last variant that applies to each patient, or `NO_VARIANT`."""
        return self._select_variants(add_derived_columns(columns, self.manifest.derived))

    def find_out_of_range_rows(self, columns: Mapping[str, Column]) -> dict[str, NDArray[np.bool_]]:
        """Return a mask of the patients outside the fitted range, for each input that has any."""
        masks = {}
        for item in self.manifest.inputs:
            if item.name in columns and item.low is not None and item.high is not None:
                mask = (columns[item.name] < item.low) | (columns[item.name] > item.high)
                if mask.any():
                    masks[item.name] = mask
        return masks

    def _list_recalibrations(self, case_mix: CaseMix) -> list[Recalibration]:
        steps = self.manifest.recalibration, compute_case_mix_shift(self.manifest, case_mix)
        return [step for step in steps if step]

    def _select_variants(self, columns: Columns) -> NDArray[np.intp]:
        variant_indices = np.full(count_rows(columns), NO_VARIANT, dtype=np.intp)
        for index, variant in enumerate(self.manifest.variants):
            variant_indices[find_rows_meeting_needs(columns, variant.needs)] = index
        return variant_indices

    def _predict_batch(
        self, prediction: Prediction, columns: Mapping[str, Column], batch: slice
    ) -> None:
        """Write the graphs' outputs for the rows in `batch` into `prediction`."""
        derived = add_derived_columns(take_rows(columns, batch), self.manifest.derived)
        variant_indices = prediction.variant[batch] = self._select_variants(derived)
        targets = {
            "probabilities": prediction.probabilities,
            "low": prediction.low,
            "high": prediction.high,
            "uncertainty": prediction.uncertainty,
        } | {STAGE_PREFIX + name: values for name, values in prediction.stages.items()}
        for index, variant in enumerate(self.manifest.variants):
            rows = np.flatnonzero(variant_indices == index)
            if rows.size:
                outputs = self._sessions[index].run(
                    build_input_matrix(derived, variant.columns)[rows]
                )
                for name in outputs.keys() & targets.keys():
                    target = targets[name][batch]
                    target[rows] = outputs[name].reshape(rows.size, *target.shape[1:])


def list_bundled_names() -> list[str]:
    """Return the sorted names of the bundles that ship with Ictus."""
    return sorted(path.stem for path in BUNDLED_DIRECTORY.glob(f"*{BUNDLE_SUFFIX}"))


def load_bundle(source: str | Path) -> Bundle:
    """Load the bundle at `source`: a file's path, or the name of a bundled model.

    Verifies its checksums and known answers, and raises `InputError` if it is missing or damaged.
    """
    path = _resolve_bundle_path(source)
    members = read_archive(path, MAX_BUNDLE_BYTES)
    try:
        manifest = decode_manifest(members)
        bundle = _create_verified_bundle(manifest, verify_graphs(manifest, members), path)
    except InputError as error:
        raise error.with_location(str(path)) from error
    bundle.sha256 = compute_file_sha256(path)
    return bundle


def compute_file_sha256(path: Path | str) -> str:
    """Return the SHA-256 of the file at `path`, as a protocol's `model.bundle_sha256` holds it."""
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise make_unreadable_error(path, error) from error


def read_manifest(source: str | Path) -> Manifest:
    """Return the manifest of the bundle at `source`, without loading its graphs."""
    path = _resolve_bundle_path(source)
    try:
        return decode_manifest(read_archive(path, MAX_BUNDLE_BYTES))
    except InputError as error:
        raise error.with_location(str(path)) from error


def _resolve_bundle_path(source: str | Path) -> Path:
    path = Path(source)
    if path.is_file():
        return path
    if str(source) in list_bundled_names():
        return BUNDLED_DIRECTORY / f"{source}{BUNDLE_SUFFIX}"
    cause = Message(
        "is neither a model file nor one of the bundled models ({names})",
        names=", ".join(list_bundled_names()),
    )
    raise InputError(cause, str(source))


def _create_verified_bundle(manifest: Manifest, graphs: list[bytes], path: Path) -> Bundle:
    try:
        bundle = Bundle(manifest, graphs, path)
        is_verified = all(_matches_known_answers(bundle, index) for index in range(len(graphs)))
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        raise create_damage_error(Message("it cannot be run")) from error
    if not is_verified:
        raise create_damage_error(Message("it no longer gives its known answers"))
    return bundle


def _matches_known_answers(bundle: Bundle, variant_index: int) -> bool:
    manifest = bundle.manifest
    name = manifest.variants[variant_index].name
    answers = [answer for answer in manifest.known_answers if answer.variant == name]
    if not answers:
        return False
    columns = {
        item.name: np.array([answer.inputs.get(item.name, np.nan) for answer in answers])
        for item in manifest.inputs
    }
    expected = np.array([answer.probabilities for answer in answers])
    actual = bundle.compute_raw_scores(columns, variant_index)
    return actual.shape == expected.shape == (len(answers), len(manifest.classes)) and bool(
        np.all(np.abs(actual - expected) <= KNOWN_ANSWER_TOLERANCE)
    )
