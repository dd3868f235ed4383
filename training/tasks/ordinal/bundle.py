"""Export the selected ordinal classifier as a bundle."""

import numpy as np
import onnx

from models.manifest import Need, Variant
from training.artifacts import BundleContents, to_json_value
from training.data.dataset import Dataset
from training.data.stroke_form import FORM_NEEDS
from training.export.graph_builder import GraphBuilder
from training.export.parity import check_parity
from training.run_metadata import TrainingRunMetadata, build_dataset_manifest
from training.tasks.ordinal.report import OrdinalReporter

_COMPLETENESS_QUANTILE = 0.05


def build_ordinal_bundle(
    reporter: OrdinalReporter, metadata: TrainingRunMetadata
) -> BundleContents:
    """Return the manifest, and a parity-checked graph whose outputs follow `reporter.classes`."""
    dataset, comparison = reporter.dataset, reporter.comparison
    models = [member.model_ for member in comparison.members]
    indices = comparison.classifier.predictor_indices_
    names = tuple(dataset.get_predictor_names(indices))
    manifest = build_dataset_manifest(
        dataset,
        metadata,
        reporter.classes,
        (Variant("admission", names, _build_needs(dataset, indices)),),
        {"learner": reporter.candidate_name, "averaged_learners": reporter.member_names},
        task="ordinal",
        limits=reporter.list_cautions(),
        metrics=to_json_value({"auc": reporter.class_aucs, **comparison.concordance}),
    )
    class_levels = np.argsort(reporter.scale.class_indices)
    graph = _average_graphs([m.to_onnx(len(indices), class_levels) for m in models], len(indices))
    check_parity(
        graph,
        lambda X: np.mean([model.predict_proba(X) for model in models], axis=0)[:, class_levels],
        dataset.X[:, indices],
    )
    return BundleContents(manifest, [graph])


def _average_graphs(graphs: list[onnx.ModelProto], width: int) -> onnx.ModelProto:
    """Return a graph of the mean probabilities of `graphs`, which share `width` input columns."""
    if len(graphs) == 1:
        return graphs[0]
    builder = GraphBuilder(width)
    outputs = [builder.embed_model(graph, builder.input)["probabilities"] for graph in graphs]
    return builder.build_model({"probabilities": builder.add_node("Mean", *outputs)})


def _build_needs(dataset: Dataset, indices: list[int]) -> tuple[Need, ...]:
    """Require half of the predictors at `indices`, or fewer if 5% of the rows had fewer."""
    if dataset.derived:
        return FORM_NEEDS
    present_counts = (~np.isnan(dataset.X[:, indices])).sum(axis=1)
    count = min((len(indices) + 1) // 2, int(np.quantile(present_counts, _COMPLETENESS_QUANTILE)))
    return (Need(tuple(dataset.get_predictor_names(indices)), max(count, 1)),)
