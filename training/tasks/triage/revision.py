"""A revision layer over a newly fitted cascade, which adds the linear effects that trees miss."""

from typing import Any

from msgspec.structs import replace

from ingest.schema.columns import Columns
from models.inference.probability import Float64Array
from training.artifacts import BundleContents
from training.data.dataset import Dataset
from training.estimators.cascade.augmentation import build_stage_matrix
from training.estimators.cascade.classifier import CascadeClassifier
from training.estimators.cascade.export import export_cascade
from training.estimators.revision.export import export_revision
from training.estimators.revision.layer import RevisionLayer, group_classes
from training.export.writer import build_bundle
from training.tasks.triage.loading import find_searchable_inputs


def find_layer_inputs(dataset: Dataset) -> tuple[str, ...]:
    """Return the inputs of `dataset` that a revision layer may read."""
    # Madrid-DIRECT rises with focal signs and falls with pressure, so no weight suits both.
    return tuple(name for name in find_searchable_inputs(dataset) if name != "madrid_direct_points")


def fit_cascade_layer(
    cascade: CascadeClassifier, dataset: Dataset, *, is_plain_ridge: bool = False
) -> RevisionLayer:
    """Fit a layer on the out-of-fold probabilities of `cascade`, which was fitted on `dataset`.

    With `is_plain_ridge`, the layer is the baseline regression, which ignores the cascade.
    """
    names, compatible = find_layer_inputs(dataset), dataset.match_classes(cascade.classes_)
    return RevisionLayer.fit(
        cascade.out_of_fold_probabilities_,
        build_stage_matrix(dataset.columns, names).astype(float),
        compatible,
        classes=cascade.classes_,
        feature_names=names,
        patients=dataset.patients,
        membership=group_classes(cascade.classes_, compatible),
        is_plain_ridge=is_plain_ridge,
    )


def predict_revised_cascade(
    cascade: CascadeClassifier, layer: RevisionLayer, columns: Columns
) -> Float64Array:
    """Return the probabilities [rows, classes] of `layer` over `cascade` for `columns`."""
    X = build_stage_matrix(columns, layer.feature_names).astype(float)
    return layer.predict_proba(cascade.predict_proba(columns), X)


def export_revised_cascade(
    cascade: CascadeClassifier, layer: RevisionLayer | None, dataset: Dataset, **fields: Any
) -> BundleContents:
    """Return the bundle of `layer`, if any, over `cascade`; both were fitted on `dataset`.

    `fields` are the keyword arguments of `export_cascade`.
    """
    manifest, graphs = export_cascade(cascade, **fields)
    if layer is None:
        return BundleContents(manifest, graphs)
    manifest, graphs = export_revision(build_bundle(manifest, graphs), layer, dataset.columns)
    case_mix = predict_revised_cascade(cascade, layer, dataset.columns).mean(axis=0).round(4)
    return BundleContents(
        replace(manifest, case_mix=dict(zip(manifest.classes, case_mix.tolist(), strict=True))),
        graphs,
    )
