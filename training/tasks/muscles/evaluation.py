"""`ictus-train evaluate` for a key-muscle bundle."""

from ingest.schema.catalogue import KEY_MUSCLES
from ingest.tables.table import Table
from models.bundle import Bundle
from models.prognosis.motor_scores import reshape_by_muscle
from training.artifacts import TrainingOutputs
from training.data.key_muscles import load_muscle_dataset
from training.estimators.muscles.baselines import BASELINES
from training.options import TrainingOptions, get_evidence
from training.provenance import detect_overlap
from training.report.document import Report
from training.tasks.muscles.report import MuscleReporter

_MIN_PATIENT_COUNT = 10


def evaluate_muscles(bundle: Bundle, table: Table, options: TrainingOptions) -> TrainingOutputs:
    """Return the report and metrics of `bundle` and of the baselines on `table`."""
    manifest, evidence = bundle.manifest, get_evidence(table)
    dataset = load_muscle_dataset(table, _MIN_PATIENT_COUNT)
    prediction = bundle.predict(dict(zip(KEY_MUSCLES, dataset.X.T, strict=True)))
    scores = {"bundle": reshape_by_muscle(prediction.probabilities)} | {
        name: baseline().fit(dataset.X, dataset.y).predict_proba(dataset.X)
        for name, baseline in BASELINES.items()
    }
    reporter = MuscleReporter(
        dataset.y,
        scores,
        model_name="bundle",
        design="Nothing was refitted",
        resample_count=options.resample_count,
        seed=options.seed,
    )
    title = f"Evaluation of {manifest.name} {manifest.version}"
    report = Report(title, evidence, options.describe_population(evidence, len(dataset)))
    overlap = detect_overlap(manifest, table)
    report.add_sections(overlap.report_finding(), *reporter.build_sections())
    return TrainingOutputs(
        report=report,
        metrics=reporter.build_metrics() | overlap.to_metrics(),
        summary=[reporter.format_summary()],
        warnings=reporter.list_cautions(),
    )
