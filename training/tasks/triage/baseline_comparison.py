"""Tests the challengers and the baselines, for the report. No selection depends on it."""

from dataclasses import dataclass

import numpy as np

from models.bundle import Bundle, load_bundle
from models.inference.probability import Float64Array
from models.triage.protocol import TriageProtocol
from training.data.dataset import Dataset
from training.data.diagnoses import ISCHEMIC, ISCHEMIC_SUBTYPES
from training.estimators.cascade.targets import StageTargets
from training.jobs import JobRunner
from training.metrics.bootstrap import Bootstrap, ConfidenceInterval
from training.metrics.discrimination import WeightedAuc
from training.metrics.performance import BinaryPerformance, BinaryPredictions
from training.model_selection.candidate import Candidate
from training.report.document import ReportSection, ReportTopic
from training.tasks.external_validation.paired_comparison import (
    CURRENT_MODEL_KEY,
    BaselineDifference,
    PairedComparison,
    build_difference_blocks,
)
from training.tasks.triage.development import CascadeDevelopment
from training.tasks.triage.loading import list_unread_findings
from training.tasks.triage.revision import fit_cascade_layer, predict_revised_cascade
from training.tasks.triage.stage_task import StageTask, build_feature_matrix


@dataclass(frozen=True, kw_only=True)
class ChallengerResult:
    """One learner's performance on one stage. The field names are keys in metrics.json."""

    learner: str
    parameters: dict[str, object]
    smote: bool
    cross_validated: float
    test_auc: ConfidenceInterval
    exported: bool


def evaluate_challengers(
    development: CascadeDevelopment,
    test: Dataset,
    test_targets: StageTargets,
    bootstrap: Bootstrap,
    runner: JobRunner,
) -> dict[str, list[ChallengerResult]]:
    """Return each stage's tuned learners, fitted on all training rows and scored on `test`."""
    X = build_feature_matrix(test, development.feature_names)
    pairs = [(each, tuned) for each in development.stage_results for tuned in each.tuned_learners]
    calls = [(stage_result.task, tuned.candidate, X) for stage_result, tuned in pairs]
    test_scores = runner.map("Challengers", _fit_and_predict, calls)
    results: dict[str, list[ChallengerResult]] = {}
    for (stage_result, tuned), scores in zip(pairs, test_scores, strict=True):
        stage, candidate = stage_result.task.stage, tuned.candidate
        mask, target = test_targets[stage]
        predictions = BinaryPredictions.from_arrays(target == 1, scores, bootstrap, mask=mask)
        results.setdefault(stage, []).append(
            ChallengerResult(
                learner=candidate.learner,
                parameters=candidate.parameters,
                smote=candidate.smote,
                cross_validated=tuned.score,
                test_auc=predictions.compute_auc(),
                exported=candidate == stage_result.selected,
            )
        )
    return results


def compute_search_gain(
    development: CascadeDevelopment, test: Dataset, results: dict[str, BinaryPerformance]
) -> dict[str, ConfidenceInterval]:
    """Return the cascade's AUC on `test` minus the default cascade's, for classes in `results`."""
    if development.default_cascade is None:
        return {}
    searched = development.cascade.predict_proba(test.columns)
    default = development.default_cascade.predict_proba(test.columns)
    gains = {}
    for index, name in enumerate(development.cascade.classes_):
        if name in results:
            predictions = results[name].predictions
            gains[name], _ = predictions.bootstrap.compare_statistics(
                WeightedAuc(predictions.y_true, searched[predictions.row_mask, index]),
                WeightedAuc(predictions.y_true, default[predictions.row_mask, index]),
            )
    return gains


def compare_with_baselines(
    bundle: Bundle,
    development: CascadeDevelopment,
    train: Dataset,
    test: Dataset,
    bootstrap: Bootstrap,
    protocol: TriageProtocol,
) -> tuple[dict[str, BaselineDifference], ReportSection]:
    """Return how `bundle` differs on `test` from the bundled model, ridge regression and a scale.

    The regression is fitted on `train`, and the scale is that of `protocol`.
    """
    ridge = fit_cascade_layer(development.cascade, train, is_plain_ridge=True)
    by_ridge = predict_revised_cascade(development.cascade, ridge, test.columns)
    baselines = {"ridge": ("Plain regression", by_ridge[None])}
    bundled = load_bundle("triage")
    # Without the examination, the bundled model would lose for a reason that no tablet has.
    if not list_unread_findings(bundled.manifest, train):
        by_bundled = _predict_bundled_model(bundled, test, bundle.manifest.classes)
        baselines = {CURRENT_MODEL_KEY: ("The bundled model", by_bundled[None])} | baselines
    probabilities = bundle.predict_validated(test.columns).probabilities
    comparison = PairedComparison(bundle.manifest, test, probabilities[None], bootstrap, protocol)
    differences = comparison.compare_all(baselines)
    blocks = build_difference_blocks(differences, comparison) if differences else []
    return differences, ReportSection(ReportTopic.SUMMARY, "Beside the baselines", blocks)


def _predict_bundled_model(
    bundled: Bundle, test: Dataset, classes: tuple[str, ...]
) -> Float64Array:
    """Return the bundled model's probabilities, given that the diagnosis is one of `classes`."""
    probabilities = bundled.predict_validated(test.columns).probabilities
    members = (ISCHEMIC_SUBTYPES if name == ISCHEMIC else (name,) for name in classes)
    merged = probabilities @ np.array([np.isin(bundled.manifest.classes, m) for m in members]).T
    return np.asarray(merged / merged.sum(axis=1, keepdims=True))


def _fit_and_predict(task: StageTask, candidate: Candidate, X: Float64Array) -> Float64Array:
    return task.fit(candidate).decision_function(X)
