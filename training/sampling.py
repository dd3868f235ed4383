"""Resampling of a fold's training rows: SMOTE, and reduction to prototypes."""

from typing import Final

import numpy as np
from imblearn.over_sampling import SMOTE
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler

from models.inference.probability import Float64Array
from training.arrays import LabelArray
from training.export.prototypes import build_prototypes

_SMOTE_NEIGHBOUR_COUNT: Final = 5


def oversample(X: Float64Array, y: LabelArray, seed: int) -> tuple[Float64Array, LabelArray]:
    """Return `X` and `y`, followed by enough SMOTE rows to balance the classes.

    Synthetic rows keep integer columns integer, and have missing values too. Otherwise a tree
    would learn that a fraction, or a complete row, indicates the minority class.
    """
    minority_count = np.unique(y, return_counts=True)[1].min()
    if minority_count < 2:
        return X, y
    is_missing = np.isnan(X)
    imputed = SimpleImputer(strategy="median", keep_empty_features=True).fit_transform(X)
    scaler = StandardScaler().fit(imputed)
    smote = SMOTE(k_neighbors=min(_SMOTE_NEIGHBOUR_COUNT, minority_count - 1), random_state=seed)
    resampled, y_balanced = smote.fit_resample(
        np.hstack([scaler.transform(imputed), is_missing]), y
    )
    scaled, missingness = np.hsplit(resampled[len(X) :], 2)
    synthetic = scaled * scaler.scale_ + scaler.mean_
    is_integer = (is_missing | (np.round(X) == X)).all(axis=0)
    synthetic = np.where(is_integer, np.round(synthetic), synthetic)
    synthetic = np.where(missingness > 0.5, np.nan, synthetic)
    return np.vstack([X, synthetic]).astype(X.dtype), y_balanced


def reduce_to_prototypes(
    X: Float64Array, y: LabelArray, groups: LabelArray | None
) -> tuple[Float64Array, LabelArray]:
    """Return prototypes of the complete rows `X`, and their labels.

    Each prototype is the mean of at least five patients of one class. Only the first row of each
    of `groups` is used, so that repeat visits do not count as patients.
    """
    if groups is not None:
        first_rows = np.unique(groups, return_index=True)[1]
        X, y = X[first_rows], y[first_rows]
    prototypes = build_prototypes(X, labels=y)
    return prototypes.centres, y[np.unique(prototypes.assignments, return_index=True)[1]]
