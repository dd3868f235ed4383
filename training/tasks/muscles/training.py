"""Run the key-muscle task, from a table to the outputs of `ictus-train muscles`."""

from msgspec.structs import replace

from ingest.core.message import Message
from ingest.schema.catalogue import KEY_MUSCLES
from models.manifest import Manifest, Need, Variant
from models.prognosis.motor_scores import MAX_GRADE, MUSCLE_CLASSES
from training.artifacts import MODEL_FILE, BundleContents, TrainingOutputs, to_json_value
from training.data.dataset import Dataset
from training.data.key_muscles import FOLLOW_UP_COLUMNS, MIN_GRADED_MUSCLES, load_muscle_dataset
from training.estimators.muscles.baselines import BASELINES
from training.estimators.muscles.classifier import MuscleClassifier
from training.export.describe import describe_input
from training.export.parity import check_parity
from training.jobs import JobRunner
from training.model_card import ModelCard
from training.model_selection.candidate import Candidate
from training.model_selection.cross_validation import cross_validate
from training.model_selection.selection_rules import HighestScore
from training.report.document import ReportSection, ReportTable, ReportTopic
from training.report.participants import build_missingness_section
from training.report.small_counts import CountRange
from training.run_metadata import TrainingRunMetadata, create_report
from training.tasks.muscles.report import MuscleReporter
from training.tasks.muscles.task import EXPORTABLE_LEARNERS, MuscleTask

MIN_PATIENT_COUNT = 30
MUSCLE_CARD = ModelCard(
    title=Message("Key-muscle recovery"),
    outcome=Message("The grade of each key muscle at six months"),
    limits=(
        Message("For a traumatic cervical cord injury, examined within 24 hours."),
        Message("It needs 16 of the 20 grades. A muscle without one is judged by its neighbours."),
    ),
)

_METHODS = (
    "The nested ensemble has four learners for each muscle (SVC, AdaBoost, a stump and a dummy), "
    "and AdaBoost on their five-fold predictions. Its challenger is one multinomial regression for "
    "all muscles, each described by its grade, its distance below the motor level and the grades "
    "around it.",
    "Unless --learner says otherwise, the one with the smaller mean absolute error is refitted on "
    "all the patients and exported. This is internal validation, and the winner's figures are not "
    "corrected for its having won.",
)


def train_muscles(metadata: TrainingRunMetadata, learner: str | None = None) -> TrainingOutputs:
    """Compare the learners on `metadata.table`, and return the bundle, report and metrics.

    The bundle holds `learner`, or by default the one with the lowest mean absolute error.
    """
    options = metadata.options
    dataset = load_muscle_dataset(metadata.table, MIN_PATIENT_COUNT)
    task = MuscleTask(dataset=dataset, seed=options.seed, effort=options.effort)
    with options.open_job_runner() as runner:
        reporter = _compare_learners(task, learner, runner, options.resample_count)
        classifier = task.fit(Candidate(reporter.model_name))
        assert isinstance(classifier, MuscleClassifier)
        graph = classifier.to_onnx()
        check_parity(graph, lambda X: classifier.predict_proba(X).reshape(len(X), -1), dataset.X)
    manifest = _build_manifest(reporter, len(dataset), metadata)
    report = create_report(manifest)
    report.add_sections(*reporter.build_sections(), *_build_design_sections(dataset))
    return TrainingOutputs(
        report=report,
        metrics=reporter.build_metrics(),
        bundles={MODEL_FILE: BundleContents(manifest, [graph])},
        summary=[reporter.format_summary()],
        warnings=reporter.list_cautions(),
    )


def _compare_learners(
    task: MuscleTask, forced_learner: str | None, runner: JobRunner, resample_count: int
) -> MuscleReporter:
    exportable = [Candidate(name) for name in EXPORTABLE_LEARNERS]
    candidates = [*exportable, *map(Candidate, BASELINES)]
    splits, design = task.split_rows()
    (validator,) = cross_validate(
        [task], candidates, splits, runner=runner, title="Held-out patients"
    )
    scores = {
        candidate.learner if name == "probabilities" else name: values
        for candidate in candidates
        for name, values in validator.predict(candidate).items()
    }
    return MuscleReporter(
        validator.y,
        scores,
        model_name=forced_learner or validator.select(exportable, HighestScore()).learner,
        design=design,
        resample_count=resample_count,
        seed=task.seed,
    )


def _build_manifest(
    reporter: MuscleReporter, patient_count: int, metadata: TrainingRunMetadata
) -> Manifest:
    return metadata.build_manifest(
        "muscles",
        patient_count,
        {"learner": reporter.model_name},
        task="muscles",
        classes=MUSCLE_CLASSES,
        inputs=tuple(replace(describe_input(name), low=0, high=MAX_GRADE) for name in KEY_MUSCLES),
        variants=(Variant("admission", KEY_MUSCLES, (Need(KEY_MUSCLES, MIN_GRADED_MUSCLES),)),),
        limits=reporter.list_cautions(),
        metrics=to_json_value(reporter.primary_metrics),
    )


def _build_design_sections(dataset: Dataset) -> list[ReportSection]:
    excluded_count = CountRange.from_count(dataset.table_row_count - len(dataset))
    row_count = CountRange.from_count(dataset.table_row_count).widen_range([], [excluded_count])
    flow = [("In the table", row_count), ("With both examinations", len(dataset))]
    flow_table = ReportTable(["Step", "Rows"], flow)
    columns = zip((*KEY_MUSCLES, *FOLLOW_UP_COLUMNS), (*dataset.X.T, *dataset.y.T), strict=True)
    return [
        ReportSection(ReportTopic.METHODS, "Design", _METHODS),
        ReportSection(ReportTopic.PARTICIPANTS, "Patient flow", [flow_table]),
        build_missingness_section(dict(columns)),
    ]
