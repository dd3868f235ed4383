"""The four ways to update a triage model, and the plain regression that they are compared with."""

from dataclasses import dataclass, replace
from typing import Final, Literal, Self

import numpy as np

from models.bundle import Bundle
from models.inference.probability import Float64Array
from training.arrays import IndexArray, LabelArray
from training.data.dataset import Dataset
from training.data.diagnoses import ISCHEMIC, ISCHEMIC_SUBTYPES
from training.estimators.cascade.classifier import CascadeClassifier
from training.estimators.cascade.settings import CascadeSettings
from training.estimators.revision.export import build_layer_matrix
from training.estimators.revision.layer import RevisionLayer, group_classes
from training.tasks.triage.revision import (
    find_layer_inputs,
    fit_cascade_layer,
    predict_revised_cascade,
)

type Strategy = Literal["keep", "recalibrate", "revise", "refit"]
type Method = Strategy | Literal["ridge"]

MIN_REFIT_PATIENTS: Final = 20
"""In each class. With fewer, a model is not refitted, and a revision gains no evidence."""
_REFIT_SETTINGS: Final = CascadeSettings(fold_count=3)


@dataclass(frozen=True, kw_only=True)
class UpdateProblem:
    """A service's labelled rows, and what the model in use predicts for them."""

    dataset: Dataset
    classes: tuple[str, ...]
    probabilities: Float64Array
    """[rows, classes], without withholding."""
    feature_names: tuple[str, ...]
    X: Float64Array
    """[rows, `feature_names`]"""
    membership: Float64Array
    """From `group_classes`."""
    seed: int

    @classmethod
    def from_bundle(cls, bundle: Bundle, dataset: Dataset, seed: int) -> Self:
        """Return the problem of updating `bundle`, which must answer for every row of `dataset`."""
        classes, names = bundle.manifest.classes, find_layer_inputs(dataset)
        return cls(
            dataset=dataset,
            classes=classes,
            probabilities=bundle.predict_raw(dataset.columns).probabilities,
            feature_names=names,
            X=build_layer_matrix(bundle.manifest, dataset.columns, names),
            membership=group_classes(classes, dataset.match_classes(classes)),
            seed=seed,
        )

    def take(self, indices: IndexArray) -> Self:
        """Return the problem of the rows at `indices`."""
        return replace(
            self,
            dataset=self.dataset.take(indices),
            probabilities=self.probabilities[indices],
            X=self.X[indices],
        )

    @property
    def labels(self) -> LabelArray:
        """The diagnoses, with LVO status dropped if the model does not predict it."""
        y = self.dataset.y
        return np.where(np.isin(y, ISCHEMIC_SUBTYPES) & (ISCHEMIC in self.classes), ISCHEMIC, y)

    @property
    def covers_every_class(self) -> bool:
        """Whether each of `classes` has `MIN_REFIT_PATIENTS` patients."""
        counts = (self.dataset.count_patients(self.labels == name) for name in self.classes)
        return min(counts) >= MIN_REFIT_PATIENTS

    def list_strategies(self) -> list[Strategy]:
        """Return the strategies that the rows are sufficient for, simplest first."""
        strategies: list[Strategy] = ["keep", "recalibrate", "revise"]
        return [*strategies, "refit"] if self.covers_every_class else strategies


@dataclass(frozen=True)
class UpdatedModel:
    """A layer over the model in use or over a new `cascade`. Without a layer, the model is kept."""

    layer: RevisionLayer | None = None
    cascade: CascadeClassifier | None = None

    def predict_proba(self, problem: UpdateProblem) -> Float64Array:
        """Return the probabilities [rows, classes] of the rows of `problem`."""
        if self.layer is None:
            return problem.probabilities
        if self.cascade:
            return predict_revised_cascade(self.cascade, self.layer, problem.dataset.columns)
        X = problem.X[:, : len(self.layer.feature_names)]
        return self.layer.predict_proba(problem.probabilities, X)


def fit_method(problem: UpdateProblem, method: Method) -> UpdatedModel:
    """Return the model that `method` fits on all rows of `problem`."""
    dataset = problem.dataset
    if method == "keep":
        return UpdatedModel()
    if method == "refit":
        cascade = CascadeClassifier(_REFIT_SETTINGS, problem.seed).fit(
            dataset.columns, problem.labels, groups=dataset.patients
        )
        return UpdatedModel(fit_cascade_layer(cascade, dataset), cascade)
    input_count = 0 if method == "recalibrate" else len(problem.feature_names)
    return UpdatedModel(
        RevisionLayer.fit(
            problem.probabilities,
            problem.X[:, :input_count],
            dataset.match_classes(problem.classes),
            classes=problem.classes,
            feature_names=problem.feature_names[:input_count],
            patients=dataset.patients,
            membership=problem.membership,
            is_plain_ridge=method == "ridge",
        )
    )


def predict_held_out(
    problem: UpdateProblem, method: Method, train_indices: IndexArray, test_indices: IndexArray
) -> Float64Array:
    """Return the probabilities of the test rows from `method`, fitted on the training rows."""
    return fit_method(problem.take(train_indices), method).predict_proba(problem.take(test_indices))
