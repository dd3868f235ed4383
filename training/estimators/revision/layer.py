"""The revision layer: fitting it, and its probabilities and intervals.

In the cascade, a worse focal sign never lowers the odds of LVO against any other class, and a
higher pressure never lowers those of hemorrhage. A non-negative slope, and weights in which that
class leads, preserve both. The result has the same property, so it can be revised again.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Self

import numpy as np
from scipy.special import softmax

from models.inference.probability import EPSILON, Float64Array, logit, sigmoid
from training.arrays import BoolArray, IndexArray
from training.data.diagnoses import ISCHEMIC_SUBTYPES
from training.estimators.cascade.inputs import FOCAL_INPUTS, get_default_inputs
from training.estimators.cascade.intervals import INTERVAL_Z
from training.estimators.cascade.settings import STAGES
from training.estimators.cascade.targets import MIN_EVENTS
from training.estimators.revision.features import RevisionFeatures
from training.estimators.revision.solver import UNCONSTRAINED, RevisionProblem, solve_revision

_PRESSURE_INPUT: Final = re.compile(r"systolic|diastolic|(sbp|dbp|map)(_(mean|median|min|max))?")
_FOCAL, _CASCADE_INPUT, _OTHER_INPUT, _SEVERITY, _INTERCEPT = range(5)


def group_classes(classes: Sequence[str], compatible: BoolArray) -> Float64Array:
    """Return a 0/1 matrix [classes, groups] of the classes that the labels can tell apart.

    `compatible` [rows, classes] marks the classes that each label allows. With too few LVO
    labels, both ischemic classes form one group. A class that no row has, such as `other` in a
    registry of confirmed strokes, is in no group. The layer leaves both kinds of odds unchanged.
    """
    counts = compatible[compatible.sum(axis=1) == 1].sum(axis=0)
    membership, is_subtype = np.eye(len(classes)), np.isin(classes, ISCHEMIC_SUBTYPES)
    is_ambiguous = compatible.sum(axis=1) > 1
    if is_ambiguous.any() and counts[is_subtype].min() < MIN_EVENTS:
        membership = np.column_stack([is_subtype, membership[:, ~is_subtype]])
    return membership[:, (compatible @ membership).any(axis=0)]


@dataclass(frozen=True, kw_only=True)
class RevisionLayer:
    """softmax(`slope` x log p + features @ `weights`), over the groups of `group_classes`."""

    feature_names: tuple[str, ...]
    features: RevisionFeatures
    membership: Float64Array
    slope: float
    weights: Float64Array
    """[inputs + 2, groups]"""
    contrasts: Float64Array
    """[inputs + 2, classes]: each term's effect on a class's log-odds, at the case mix."""
    covariance_roots: Float64Array
    """[classes, inputs + 2, inputs + 2]. A contrast's variance is |design @ root|^2."""

    @classmethod
    def fit(
        cls,
        probabilities: Float64Array,
        X: Float64Array,
        compatible: BoolArray,
        *,
        classes: Sequence[str],
        feature_names: Sequence[str],
        patients: IndexArray,
        membership: Float64Array,
        is_plain_ridge: bool = False,
    ) -> Self:
        """Fit on a model's `probabilities` [rows, `classes`] for patients that did not fit it.

        `X` is [rows, `feature_names`]; without columns, the layer is a recalibration. A patient's
        rows share one unit of weight. `is_plain_ridge` fits the baseline instead: slope 0, one
        penalty for all inputs, and no constraints.
        """
        features = RevisionFeatures.fit(
            X, np.isin(feature_names, FOCAL_INPUTS) & (not is_plain_ridge)
        )
        leading_classes, penalty_groups = _describe_terms(feature_names, classes, membership)
        # Above 1, the slope could outweigh the unchanged odds within a merged group.
        max_slope = 1.0 if membership.sum(axis=0).max() > 1 else np.inf
        if is_plain_ridge:
            max_slope = 0.0
            leading_classes = np.full_like(leading_classes, UNCONSTRAINED)
            penalty_groups = (penalty_groups == _INTERCEPT).astype(np.intp)
        group_labels = compatible @ membership > 0
        solution = solve_revision(
            RevisionProblem(
                log_probabilities=np.log(np.maximum(probabilities @ membership, EPSILON)),
                design=features.transform(X),
                compatible=group_labels,
                row_weights=1 / np.bincount(patients)[patients],
                leading_classes=leading_classes,
                penalty_groups=penalty_groups,
                max_slope=max_slope,
                has_term_variances=not is_plain_ridge,
            )
        )
        directions = _compute_contrast_directions(group_labels.sum(axis=0) + 1.0) @ membership.T
        covariances = np.einsum("gc,sgth,hc->cst", directions, solution.covariance, directions)
        jitter = 1e-12 * np.eye(len(solution.weights))
        return cls(
            feature_names=tuple(feature_names),
            features=features,
            membership=membership,
            slope=solution.slope,
            weights=solution.weights,
            contrasts=solution.weights @ directions,
            covariance_roots=np.linalg.cholesky(covariances + jitter),
        )

    @property
    def width_factors(self) -> Float64Array:
        """For each class, the multiplier of the revised model's interval in log-odds."""
        is_alone = self.membership @ (self.membership.sum(axis=0) == 1) > 0
        return np.where(is_alone, self.slope, 1.0)

    def predict_proba(self, probabilities: Float64Array, X: Float64Array) -> Float64Array:
        """Return the revision of `probabilities` [rows, classes], for the inputs `X`."""
        floored = np.maximum(probabilities, EPSILON)
        grouped = floored @ self.membership
        scores = self.slope * np.log(grouped) + self.features.transform(X) @ self.weights
        ratios = softmax(scores, axis=1) * grouped.sum(axis=1, keepdims=True) / grouped
        revised = floored * (ratios @ self.membership.T + 1 - self.membership.sum(axis=1))
        return np.asarray(revised / revised.sum(axis=1, keepdims=True))

    def predict_bounds(
        self, revised: Float64Array, half_widths: Float64Array, X: Float64Array
    ) -> tuple[Float64Array, Float64Array]:
        """Return the bounds of the `revised` probabilities.

        `half_widths` are those of the original intervals, in log-odds. Their variance is added to
        that of the weights and that of the missing inputs.
        """
        estimation = ((self.features.transform(X) @ self.covariance_roots) ** 2).sum(axis=2).T
        variance = estimation + self.features.compute_missing_variance(X, self.contrasts)
        margin = np.sqrt((self.width_factors * half_widths) ** 2 + INTERVAL_Z**2 * variance)
        return sigmoid(logit(revised) - margin), sigmoid(logit(revised) + margin)


def _describe_terms(
    feature_names: Sequence[str], classes: Sequence[str], membership: Float64Array
) -> tuple[IndexArray, IndexArray]:
    """Return the leading group and the penalty group of each column of the design matrix."""
    group_indices = {
        name: int(row.argmax()) for name, row in zip(classes, membership, strict=True) if row.any()
    }
    lvo, hemorrhage = (group_indices.get(name, UNCONSTRAINED) for name in ("lvo", "hemorrhage"))
    cascade_inputs = {name for stage in STAGES for name in get_default_inputs(stage)}
    terms = [
        (lvo, _FOCAL)
        if name in FOCAL_INPUTS
        else (
            hemorrhage if _PRESSURE_INPUT.fullmatch(name) else UNCONSTRAINED,
            _CASCADE_INPUT if name in cascade_inputs else _OTHER_INPUT,
        )
        for name in feature_names
    ]
    leading, groups = np.array([*terms, (lvo, _SEVERITY), (UNCONSTRAINED, _INTERCEPT)]).T
    return leading, groups


def _compute_contrast_directions(counts: Float64Array) -> Float64Array:
    """Return [groups, groups]: column k is group k's score minus the others' mean by `counts`."""
    others = counts[:, None] * (1 - np.eye(len(counts)))
    return np.asarray(np.eye(len(counts)) - others / others.sum(axis=0))
