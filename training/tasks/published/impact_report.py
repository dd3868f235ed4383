"""The outputs of the `head-injury` bundle, optionally checked on the IMPACT data in metamisc.

The models were fitted on most of those patients, so the check covers the transcription and the
graph. It is not an external validation, and nothing is fitted to the data.
"""

from pathlib import Path

import numpy as np

from ingest.schema.columns import Columns
from models.bundle import Bundle
from training.arrays import BoolArray
from training.artifacts import MODEL_FILE, BundleContents, TrainingOutputs
from training.data.public.source_reader import read_source
from training.export.writer import build_bundle
from training.metrics.bootstrap import Bootstrap
from training.metrics.performance import (
    BinaryPerformance,
    BinaryPredictions,
    measure_performance,
    to_metrics,
)
from training.report.document import Caution, Report, ReportSection, ReportTable, ReportTopic
from training.report.performance import build_performance_section, build_summary_section
from training.tasks.published.impact import build_impact_graphs, build_impact_manifest

_METHOD = "Nothing was fitted. Each patient gets the last of these models whose inputs are known."
_SOURCE_TITLE = "IMPACT studies, through the R package metamisc (GPL-3)"
_CAVEAT = (
    "Not an external validation: the models were developed on most of these patients. The file "
    "merges motor scores 1 and 2 (read as 1) and Marshall classes I and II (read as II) and IV and "
    "V (read as V); it has no laboratory values, and death is its only outcome."
)

# field: (column in the file, field value of each of the column's values)
_CATEGORICAL_COLUMNS: dict[str, tuple[str, dict[object, int]]] = {
    "gcs_motor": ("motor_score", {"1/2": 1, "3": 3, "4": 4, "5/6": 5}),
    # pandas reads the value "None" as NaN, and the file has no other missing values.
    "pupils_reactive": ("pupil", {np.nan: 0, "One": 1, "Both": 2}),
    "marshall": ("ct", {"I/II": 2, "III": 3, "IV/V": 5}),
}
_NUMERIC_COLUMNS = {
    "age": "age",
    "hypoxia": "hypox",
    "hypotension": "hypots",
    "tsah": "tsah",
    "edh": "edh",
}


def build_impact_outputs(check_source: Path | None) -> TrainingOutputs:
    """Return the bundle and its report, with AUCs on the file `check_source` if it is given."""
    manifest, graphs = build_impact_manifest(), build_impact_graphs()
    rows = [[variant.label, ", ".join(variant.needs[0].columns)] for variant in manifest.variants]
    table, limits = ReportTable(["Model", "Needs"], rows), [*manifest.limits, manifest.credit]
    report = Report(manifest.title, manifest.evidence, manifest.population)
    report.add_sections(
        ReportSection(ReportTopic.METHODS, "The models", [_METHOD, table]),
        ReportSection(ReportTopic.LIMITATIONS, "Limits and credit", limits),
    )
    results = {}
    if check_source:
        columns, is_dead = read_impact(check_source)
        results = _measure_mortality(build_bundle(manifest, graphs), columns, is_dead)
        blocks = [Caution(_CAVEAT), *build_summary_section(results).blocks]
        report.add_sections(
            ReportSection(ReportTopic.SUMMARY, _SOURCE_TITLE, blocks),
            build_performance_section(results),
        )
    bundles = {MODEL_FILE: BundleContents(manifest, graphs)}
    return TrainingOutputs(report=report, metrics=to_metrics(results), bundles=bundles)


def read_impact(source: Path) -> tuple[Columns, BoolArray]:
    """Return the patients in `source` as catalogue fields, and whether each died by six months."""
    required = [*(name for name, _ in _CATEGORICAL_COLUMNS.values()), *_NUMERIC_COLUMNS.values()]
    frame = read_source(source, "impact.csv*", [*required, "mort"])
    series = {key: frame[name].map(codes) for key, (name, codes) in _CATEGORICAL_COLUMNS.items()}
    series |= {key: frame[name] for key, name in _NUMERIC_COLUMNS.items()}
    columns = {key: np.asarray(values, dtype=np.float64) for key, values in series.items()}
    return columns, frame["mort"].to_numpy() == 1


def _measure_mortality(
    bundle: Bundle, columns: Columns, is_dead: BoolArray
) -> dict[str, BinaryPerformance]:
    """Measure the probability of death of the core and the extended model."""
    bootstrap = Bootstrap(len(is_dead))
    return measure_performance(
        {
            f"dead, {variant.name}": BinaryPredictions.from_arrays(
                is_dead, bundle.compute_raw_scores(columns, index)[:, 0], bootstrap
            )
            for index, variant in enumerate(bundle.manifest.variants[:2])
        }
    )
