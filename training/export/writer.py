"""Writing a bundle file: graphs, checksums, and known answers for generated inputs."""

import hashlib
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnx
from msgspec.structs import replace

from ingest.core.atomic_write import replace_atomically
from ingest.core.errors import InputError
from ingest.schema.columns import Column
from models.bundle import Bundle, load_bundle
from models.inference.graph_inputs import add_derived_columns, find_rows_meeting_needs
from models.inference.integrity import format_checksum
from models.manifest import (
    CHECKSUM_FILE,
    FORMAT_VERSION,
    MANIFEST_FILE,
    KnownAnswer,
    Manifest,
    ModelInput,
    get_graph_filename,
)
from training.export.parity import ExportError

KNOWN_ANSWER_COUNT = 6


def build_bundle(manifest: Manifest, graphs: Sequence[onnx.ModelProto | bytes]) -> Bundle:
    """Return an in-memory bundle; `graphs` holds one ONNX model per variant of `manifest`."""
    blobs = [item if isinstance(item, bytes) else item.SerializeToString() for item in graphs]
    variants = tuple(
        replace(variant, sha256=hashlib.sha256(blob).hexdigest())
        for variant, blob in zip(manifest.variants, blobs, strict=True)
    )
    return Bundle(replace(manifest, format_version=FORMAT_VERSION, variants=variants), blobs)


def write_bundle(
    path: Path | str, manifest: Manifest, graphs: Sequence[onnx.ModelProto | bytes]
) -> Bundle:
    """Write a bundle of `manifest` and `graphs` (one per variant) to `path`; return it loaded.

    The output is byte-for-byte reproducible. An existing file is replaced only after the new one
    has loaded successfully.
    """
    path = Path(path)
    bundle = build_bundle(manifest, graphs)
    answers = [
        answer for index in range(len(graphs)) for answer in _compute_known_answers(bundle, index)
    ]
    encoded = msgspec.json.encode(
        replace(bundle.manifest, known_answers=tuple(answers)), enc_hook=_encode_value
    )
    manifest_json = msgspec.json.format(encoded, indent=1)
    members = {MANIFEST_FILE: manifest_json, CHECKSUM_FILE: format_checksum(manifest_json)}
    members |= {get_graph_filename(index): graph for index, graph in enumerate(bundle.graphs)}
    with replace_atomically(path) as temporary_path:
        _write_zip(temporary_path, members)
        try:
            written = load_bundle(temporary_path)
        except InputError as error:
            raise InputError(error.cause, str(path), error.location) from error
    written.path = path
    return written


def _write_zip(path: Path, members: dict[str, bytes]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def _encode_value(value: Any) -> Any:
    if isinstance(value, str | Path):
        return "".join(str(value))  # Copies a `Message` into a built-in str.
    return value.tolist()


def _compute_known_answers(bundle: Bundle, variant_index: int) -> list[KnownAnswer]:
    variant = bundle.manifest.variants[variant_index]
    columns = _generate_test_inputs(bundle.manifest, variant_index)
    probabilities = bundle.compute_raw_scores(columns, variant_index)
    if not np.isfinite(probabilities).all():
        raise ExportError(f"variant {variant.name} gives no answer for a patient it applies to")
    return [
        KnownAnswer(
            variant.name,
            {name: float(row[index]) for name, row in columns.items() if not np.isnan(row[index])},
            tuple(answer.round(7).tolist()),
        )
        for index, answer in enumerate(probabilities)
    ]


def _generate_test_inputs(manifest: Manifest, variant_index: int) -> dict[str, Column]:
    """Sample each input independently; odd rows have missing values if the variant allows it."""
    rng = np.random.default_rng(variant_index)
    variant = manifest.variants[variant_index]
    complete = {item.name: _sample_input(item, rng) for item in manifest.inputs}
    is_odd_row = np.arange(KNOWN_ANSWER_COUNT) % 2 == 1
    masked = {
        name: np.where(is_odd_row & (rng.random(KNOWN_ANSWER_COUNT) < 0.3), np.nan, values)
        for name, values in complete.items()
    }
    is_applicable = find_rows_meeting_needs(
        add_derived_columns(masked, manifest.derived), variant.needs
    )
    input_names = [item.name for item in manifest.get_variant_inputs(variant)]
    return {name: np.where(is_applicable, masked[name], complete[name]) for name in input_names}


def _sample_input(item: ModelInput, rng: np.random.Generator) -> Column:
    if item.levels:
        return rng.integers(len(item.levels), size=KNOWN_ANSWER_COUNT).astype(np.float64)
    low, high = item.low or 0.0, 1.0 if item.high is None else item.high
    return rng.uniform(low, high, KNOWN_ANSWER_COUNT).round(3 if item.kind == "number" else 0)
