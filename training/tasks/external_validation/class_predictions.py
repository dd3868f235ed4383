"""A bundle's class probabilities as one-versus-rest binary predictions."""

import numpy as np

from models.inference.probability import Float64Array
from models.manifest import Manifest
from training.arrays import BoolArray
from training.data.dataset import Dataset
from training.data.diagnoses import ISCHEMIC, ISCHEMIC_SUBTYPES
from training.metrics.bootstrap import Bootstrap
from training.metrics.performance import BinaryPredictions


def split_predictions_by_class(
    manifest: Manifest, dataset: Dataset, probabilities: Float64Array, bootstrap: Bootstrap
) -> dict[str, BinaryPredictions]:
    """Return one-versus-rest predictions by class, from `probabilities` [rows, classes].

    If some labels have no LVO status, an entry for any ischemic stroke is added.
    """
    compatible = dataset.match_classes(manifest.classes)
    predictions = {
        name: BinaryPredictions.from_arrays(
            compatible[:, index],
            probabilities[:, index],
            bootstrap,
            get_class_threshold(manifest, name),
            _sample_lvo_rows(dataset, bootstrap.seed) if name in ISCHEMIC_SUBTYPES else None,
        )
        for index, name in enumerate(manifest.classes)
    }
    if (compatible.sum(axis=1) > 1).any():
        is_ischemic = np.isin(manifest.classes, ISCHEMIC_SUBTYPES)
        y_true, summed = (
            compatible[:, is_ischemic].sum(axis=1) > 0,
            probabilities[:, is_ischemic].sum(axis=1),
        )
        predictions[ISCHEMIC] = BinaryPredictions.from_arrays(y_true, summed, bootstrap)
    return predictions


def get_class_threshold(manifest: Manifest, name: str) -> float:
    """Return the manifest's threshold if it is for class `name`, else that class's prevalence."""
    if manifest.threshold and manifest.threshold.target == name:
        return manifest.threshold.probability
    return round(manifest.case_mix.get(name, 0.5), 3)


def select_primary_class(manifest: Manifest) -> str:
    """Return the class that decisions use: the threshold's, LVO or hemorrhage, else the rarest."""
    if manifest.threshold:
        return manifest.threshold.target
    if manifest.task == "triage":
        return "lvo" if "lvo" in manifest.classes else "hemorrhage"
    return min(manifest.classes, key=lambda name: manifest.case_mix.get(name, 1))


def _sample_lvo_rows(dataset: Dataset, seed: int) -> BoolArray:
    """Return a mask of the ischemic rows with known LVO status and an equal fraction of the rest.

    Keeping all other rows would lower the LVO prevalence, so a calibrated model would appear
    miscalibrated.
    """
    known, unknown = np.isin(dataset.y, ISCHEMIC_SUBTYPES), dataset.y == ISCHEMIC
    known_fraction = int(known.sum()) / max(1, int((known | unknown).sum()))
    is_sampled = np.random.default_rng(seed).random(len(dataset)) < known_fraction
    return np.asarray(known | (~unknown & is_sampled))
