"""The outputs of a training task, and the one function that writes them."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final

import msgspec
import numpy as np
import onnx

from ingest.core.atomic_write import replace_atomically
from models.manifest import Manifest
from training.arrays import IndexArray
from training.export.writer import write_bundle
from training.metrics.performance import BinaryPerformance
from training.report.document import Report, format_cell

MODEL_FILE: Final = "model.ictus"
VALIDATED_MODEL_FILE: Final = "validated.ictus"
REPORT_FILE: Final = "report.html"
METRICS_FILE: Final = "metrics.json"


@dataclass(frozen=True)
class BundleContents:
    """A manifest, and one ONNX graph for each of its variants."""

    manifest: Manifest
    graphs: Sequence[onnx.ModelProto | bytes]

    def write(self, path: Path) -> None:
        """Write the bundle file to `path`."""
        write_bundle(path, self.manifest, self.graphs)


@dataclass(frozen=True, kw_only=True)
class TrainingOutputs:
    """Everything that a task returns to its command."""

    report: Report
    metrics: Mapping[str, object]
    """The contents of metrics.json, apart from `evidence`, which comes from the report."""
    bundles: Mapping[str, BundleContents] = field(default_factory=dict)
    """By file name, such as `MODEL_FILE`."""
    summary: Sequence[str] = ()
    """The headline results, one line each."""
    warnings: Sequence[str] = ()


def write_outputs(output_directory: Path, outputs: TrainingOutputs) -> list[Path]:
    """Write the report, metrics and bundles to `output_directory`, and return the sorted paths.

    No file is replaced until all are written, so a failed run leaves the previous run's files.
    """
    metrics = to_json_value({"evidence": outputs.report.evidence, **outputs.metrics})
    contents = {
        METRICS_FILE: msgspec.json.format(msgspec.json.encode(metrics)) + b"\n",
        REPORT_FILE: outputs.report.render_html().encode(),
    }
    # The stack renames its temporary files only when the block ends without an exception.
    with ExitStack() as stack:
        for name, content in contents.items():
            stack.enter_context(replace_atomically(output_directory / name)).write_bytes(content)
        for name, bundle in outputs.bundles.items():
            bundle.write(stack.enter_context(replace_atomically(output_directory / name)))
    return [output_directory / name for name in sorted([*contents, *outputs.bundles])]


def summarize_performance(
    results: Mapping[str, BinaryPerformance], evidence: str, patients: IndexArray
) -> list[str]:
    """Return a line with the AUC of each of `results`. `patients` is each row's patient index."""
    population = "simulated patients" if evidence == "simulated" else "patients"
    lines = []
    for name, result in results.items():
        patient_count = len(np.unique(patients[result.predictions.row_mask]))
        lines.append(f"{name}: AUC {format_cell(result.auc)} in {patient_count:,} {population}")
    return lines


def to_json_value(value: object) -> Any:
    """Return `value` with dataclasses and NumPy values as JSON types, and NaN as None."""
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=_convert_numpy_value))


def _convert_numpy_value(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, float):  # A subclass, such as `PValueBound`.
        return float(value)
    raise TypeError(f"cannot write {type(value).__name__} as JSON")
