"""The cascade as a scikit-learn estimator of DataFrames."""

from typing import Any, Final, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ingest.core.errors import InputError
from ingest.core.text import truncate_for_message
from ingest.features import complete_columns
from ingest.schema.catalogue import DIAGNOSES
from ingest.schema.columns import Columns
from ingest.tables.frame_reader import read_frame
from models.inference.probability import Float64Array
from training.arrays import LabelArray
from training.data.diagnoses import ISCHEMIC
from training.estimators.cascade.classifier import CascadeClassifier
from training.estimators.cascade.settings import CascadeSettings

_LABELS: Final = (*DIAGNOSES, ISCHEMIC)


class TriageClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts the diagnosis from a DataFrame whose columns are named and coded as in a table.

    `settings` holds the cascade's hyperparameters; None gives the defaults. `random_state` seeds
    its folds and masking. Unlike a bundle, it withholds no row, so it is for research only.
    """

    classes_: LabelArray
    """The diagnoses that the training labels were sufficient for, in sorted order."""
    cascade_: CascadeClassifier
    feature_names_in_: LabelArray
    n_features_in_: int

    def __init__(self, settings: CascadeSettings | None = None, random_state: int = 0) -> None:
        self.settings = settings
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: pd.DataFrame, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the cascade on the rows of `X` and their diagnoses `y`.

        `groups` is each row's patient, whose rows the inner folds keep together. Raises
        `InputError` for an invalid cell or label, or if the diagnoses have too few patients.
        """
        columns = _encode_frame(X)
        labels = _validate_labels(y, len(X))
        patients = None if groups is None else _encode_groups(groups, len(X))
        cascade = CascadeClassifier(self.settings or CascadeSettings(), self.random_state)
        self.cascade_ = cascade.fit(columns, labels, groups=patients)
        self.classes_ = np.sort(self.cascade_.classes_)
        self.feature_names_in_ = np.array(list(map(str, X.columns)), dtype=object)
        self.n_features_in_ = X.shape[1]
        return self

    def predict_proba(self, X: pd.DataFrame) -> Float64Array:
        """Return the probabilities [rows of `X`, `classes_`]. An absent column is missing."""
        check_is_fitted(self)
        probabilities = self.cascade_.predict_proba(_encode_frame(X))
        return probabilities[:, np.argsort(self.cascade_.classes_)]

    def predict(self, X: pd.DataFrame) -> LabelArray:
        """Return the most probable diagnosis of each row of `X`."""
        indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[indices]


def _encode_frame(frame: pd.DataFrame) -> Columns:
    table = read_frame(frame)
    columns = {name: values for name, values in table.to_columns().items() if name != "diagnosis"}
    if not columns:
        cause = f"no column is a field or feature: {', '.join(table.names[:5])}"
        raise InputError(cause, table.source)
    return complete_columns(columns)


def _to_vector(name: str, values: ArrayLike, row_count: int) -> Any:
    vector = np.asarray(values, dtype=object)
    if vector.shape != (row_count,):
        raise InputError(f"{name} must have the shape ({row_count},), got {vector.shape}")
    if (missing_count := int(pd.isna(vector).sum())) > 0:
        raise InputError(f"{name} is missing in {missing_count} rows; drop those rows first")
    return vector


def _validate_labels(y: ArrayLike, row_count: int) -> LabelArray:
    labels: LabelArray = _to_vector("y", y, row_count).astype(str)
    if unknown := sorted(set(labels.tolist()).difference(_LABELS)):
        raise InputError(
            f"y holds '{truncate_for_message(unknown[0])}', not one of {', '.join(_LABELS)}"
        )
    return labels


def _encode_groups(groups: ArrayLike, row_count: int) -> LabelArray:
    codes: LabelArray = pd.factorize(_to_vector("groups", groups, row_count))[0]
    return codes
