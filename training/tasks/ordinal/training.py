"""Run the ordinal task, from a table to the outputs of `ictus-train ordinal`."""

import logging
from collections.abc import Sequence

from ingest.core.errors import InputError
from models.prognosis.outcome_scale import infer_outcome_scale
from training.artifacts import MODEL_FILE, TrainingOutputs
from training.data.screening import ColumnSelection
from training.estimators.networks.availability import are_networks_available
from training.report.document import format_cell
from training.run_metadata import TrainingRunMetadata, create_report
from training.tasks.ordinal.bundle import build_ordinal_bundle
from training.tasks.ordinal.comparison import compare_candidates
from training.tasks.ordinal.evaluation import encode_levels
from training.tasks.ordinal.levels import resolve_levels
from training.tasks.ordinal.preparation import (
    describe_levels,
    load_ordinal_dataset,
    select_concise_predictors,
)
from training.tasks.ordinal.report import OrdinalReporter
from training.tasks.ordinal.task import OrdinalTask, filter_candidates, get_budget

logger = logging.getLogger(__name__)


def train_ordinal(
    metadata: TrainingRunMetadata,
    selection: ColumnSelection,
    *,
    levels: Sequence[str] = (),
    concise_columns: Sequence[str] = (),
    candidate_name: str | None = None,
) -> TrainingOutputs:
    """Compare the candidates on `metadata.table`, and return the bundle, report and metrics.

    `levels` orders the label's values, and `concise_columns` names the concise predictor set; both
    are inferred if empty. `candidate_name` restricts the comparison to one candidate.
    """
    table, options = metadata.table, metadata.options
    try:
        classes = resolve_levels(table, selection.label, levels)
        dataset = load_ordinal_dataset(table, selection, classes)
        scale = infer_outcome_scale(dataset.label_column, classes)
        defaults_to_all = selection.stroke_form or not are_networks_available()
        concise_indices = select_concise_predictors(
            dataset, table, concise_columns, defaults_to_all=defaults_to_all
        )
        dataset.log_exclusions()
        logger.info("Levels %s", describe_levels(scale))
        if selection.stroke_form:
            dataset = dataset.with_masked_examinations(options.seed)
        task = OrdinalTask(
            dataset=dataset.with_labels(encode_levels(dataset.y, classes, scale)),
            seed=options.seed,
            level_count=len(classes),
            concise_indices=concise_indices,
            budget=get_budget(options.effort, len(dataset)),
        )
        candidates = filter_candidates(task, candidate_name)
    except InputError as error:
        raise error.with_location(options.table_path) from None
    with options.open_job_runner() as runner:
        comparison = compare_candidates(
            task, candidates, runner=runner, resample_count=options.resample_count
        )
        reporter = OrdinalReporter(
            dataset=dataset,
            classes=classes,
            scale=scale,
            task=task,
            comparison=comparison,
            resample_count=options.resample_count,
        )
        return _build_outputs(reporter, metadata)


def _build_outputs(reporter: OrdinalReporter, metadata: TrainingRunMetadata) -> TrainingOutputs:
    contents = build_ordinal_bundle(reporter, metadata)
    report = create_report(contents.manifest)
    report.add_sections(*reporter.build_sections())
    c_index = format_cell(reporter.comparison.concordance["c_index"])
    return TrainingOutputs(
        report=report,
        metrics=reporter.build_metrics(),
        bundles={MODEL_FILE: contents},
        summary=[f"{' + '.join(reporter.member_names)}: ordinal c-index {c_index}"],
        warnings=reporter.list_cautions(),
    )
