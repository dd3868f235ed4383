"""Export the time points' models as the variants of one bundle."""

import math
from collections.abc import Sequence

import onnx

from models.manifest import Need, Variant
from training.artifacts import BundleContents, to_json_value
from training.data.dataset import Dataset
from training.data.stroke_form import FORM_NEEDS
from training.data.time_points import parse_time_point
from training.export.parity import check_parity
from training.report.performance import list_cautions
from training.run_metadata import TrainingRunMetadata, build_dataset_manifest
from training.tasks.binary.comparison import TimePointResult


def select_exported_results(results: Sequence[TimePointResult]) -> list[TimePointResult]:
    """Drop each later model that reads no new predictor: no input could show that it applies."""
    return [results[0], *(result for result in results[1:] if _list_new_predictors(result))]


def build_binary_bundle(
    results: Sequence[TimePointResult],
    *,
    dataset: Dataset,
    classes: tuple[str, str],
    metadata: TrainingRunMetadata,
    entropy_threshold: float,
) -> BundleContents:
    """Return the manifest and the parity-checked graphs of `results`.

    `classes` has the event last. A prediction is uncertain above `entropy_threshold`, in nats.
    """
    exported = select_exported_results(results)
    variants = tuple(
        Variant(
            result.name,
            tuple(result.predictor_names),
            _build_needs(result, is_first=result is exported[0]),
            result.name.capitalize(),
            entropy_threshold,
        )
        for result in exported
    )
    aucs = {result.name: result.performance.auc for result in exported}
    class_aucs = dict.fromkeys(classes, exported[-1].performance.auc)
    manifest = build_dataset_manifest(
        dataset,
        metadata,
        classes,
        variants,
        {"learners": {result.name: result.title for result in exported}},
        task="binary",
        outcome=f"{dataset.label_column}: {classes[1]}",
        limits=list_cautions({result.name: result.performance for result in exported}),
        interval_level=0.95,
        metrics=to_json_value({"auc": class_aucs, "variants": aucs}),
    )
    return BundleContents(manifest, [_export_graph(result) for result in exported])


def _build_needs(result: TimePointResult, *, is_first: bool) -> tuple[Need, ...]:
    """Require a third of the model's predictors, and half of those new at a later time point."""
    if result.task.dataset.X_masked is not None:
        return FORM_NEEDS
    names = tuple(result.predictor_names)
    overall_need = Need(names, math.ceil(len(names) / 3))
    if is_first:
        return (overall_need,)
    new_names = _list_new_predictors(result)
    return overall_need, Need(new_names, math.ceil(len(new_names) / 2))


def _export_graph(result: TimePointResult) -> onnx.ModelProto:
    model, graph = result.model, result.model.to_onnx()
    X = result.task.dataset.X[:, model.classifier.predictor_indices]
    check_parity(graph, model.predict_proba, X)
    return graph


def _list_new_predictors(result: TimePointResult) -> tuple[str, ...]:
    time_point = result.task.time_point
    return tuple(name for name in result.predictor_names if parse_time_point(name) == time_point)
