"""Run the binary task, from a table to the outputs of `ictus-train binary`."""

from collections.abc import Sequence

from ingest.core.errors import InputError
from training.artifacts import MODEL_FILE, BundleContents, TrainingOutputs, summarize_performance
from training.data.dataset import Dataset
from training.data.screening import ColumnSelection
from training.estimators.binary.networks import EdgeOutcome
from training.export.writer import build_bundle
from training.metrics.uncertainty import DEFAULT_ENTROPY_THRESHOLD
from training.model_selection.candidate import Candidate
from training.options import TrainingOptions
from training.report.document import ReportSection
from training.report.importance import (
    SAMPLE_SIZE_BY_EFFORT,
    build_importance_section,
    compute_shapley_importance,
)
from training.report.performance import list_cautions
from training.run_metadata import TrainingRunMetadata, create_report
from training.tasks.binary.bundle import build_binary_bundle
from training.tasks.binary.candidates import BUDGETS
from training.tasks.binary.comparison import train_time_points
from training.tasks.binary.preparation import (
    load_binary_dataset,
    resolve_edge_outcome,
    split_by_time_point,
)
from training.tasks.binary.report import BinaryReporter
from training.tasks.binary.task import BinaryTask


def train_binary(
    metadata: TrainingRunMetadata,
    selection: ColumnSelection,
    candidates: Sequence[Candidate],
    *,
    event: str | None = None,
    edge_outcome: EdgeOutcome | None = None,
    requires_smote: bool = False,
    entropy_threshold: float = DEFAULT_ENTROPY_THRESHOLD,
) -> TrainingOutputs:
    """Compare `candidates` on `metadata.table`, and return the bundle, report and metrics.

    `event` is the class to predict, and `edge_outcome` selects the graph network's edges; both
    are inferred if None. With `requires_smote`, only a candidate with SMOTE is exported. The
    bundle flags a prediction whose entropy exceeds `entropy_threshold`, in nats.
    """
    options = metadata.options
    try:
        dataset, classes = load_binary_dataset(metadata.table, selection, event)
        edge_outcome = resolve_edge_outcome(dataset, classes[1], edge_outcome)
        dataset.log_exclusions()
        if dataset.derived:
            dataset = dataset.with_masked_examinations(options.seed)
        by_time_point = split_by_time_point(dataset.with_labels(dataset.y == classes[1]))
        tasks = [
            BinaryTask(
                dataset=subset,
                seed=options.seed,
                budget=BUDGETS[options.effort],
                time_point=time_point,
                edge_outcome=edge_outcome,
                requires_smote=requires_smote,
            )
            for time_point, subset in by_time_point.items()
        ]
        with options.open_job_runner() as runner:
            results = train_time_points(
                tasks,
                candidates,
                runner=runner,
                resample_count=options.resample_count,
                entropy_threshold=entropy_threshold,
            )
    except InputError as error:
        raise error.with_location(options.table_path) from None
    reporter = BinaryReporter(
        dataset=dataset, classes=classes, results=results, entropy_threshold=entropy_threshold
    )
    return _build_outputs(reporter, metadata)


def _build_outputs(reporter: BinaryReporter, metadata: TrainingRunMetadata) -> TrainingOutputs:
    dataset, results = reporter.dataset, reporter.results
    contents = build_binary_bundle(
        results,
        dataset=dataset,
        classes=reporter.classes,
        metadata=metadata,
        entropy_threshold=reporter.entropy_threshold,
    )
    report = create_report(contents.manifest)
    report.add_sections(
        *reporter.build_sections(), _explain_bundle(contents, dataset, metadata.options)
    )
    return TrainingOutputs(
        report=report,
        metrics=reporter.build_metrics(),
        bundles={MODEL_FILE: contents},
        summary=[
            *(f"{result.name}: {result.title}" for result in results),
            *summarize_performance(reporter.performances, report.evidence, dataset.patients),
        ],
        warnings=list_cautions(reporter.performances),
    )


def _explain_bundle(
    contents: BundleContents, dataset: Dataset, options: TrainingOptions
) -> ReportSection:
    manifest, event = contents.manifest, contents.manifest.classes[1]
    # The bundle rejects the columns that predictor selection dropped.
    columns = {item.name: dataset.columns[item.name] for item in manifest.inputs}
    importance = compute_shapley_importance(
        build_bundle(manifest, contents.graphs),
        columns,
        event,
        SAMPLE_SIZE_BY_EFFORT[options.effort],
        options.seed,
    )
    return build_importance_section(importance, f"{manifest.label} = {event}")
