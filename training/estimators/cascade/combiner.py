"""Combines the stages' scores into calibrated probabilities of the diagnoses.

    P(LVO) = P(stroke) x P(ischemic | stroke) x P(LVO | ischemic)

Every coefficient is bounded so that the product inherits each stage's monotonicity.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Final, Self

import numpy as np
from scipy.optimize import minimize

from models.inference.probability import Float64Array, logit, sigmoid
from training.arrays import IndexArray, LabelArray
from training.estimators.cascade.settings import CascadeSettings
from training.estimators.cascade.strata import STRATUM_COUNT, StratifiedScaling, iter_large_strata
from training.estimators.cascade.targets import StageTargets
from training.estimators.logistic import (
    NON_NEGATIVE,
    NON_POSITIVE,
    UNBOUNDED,
    CoefficientBounds,
    LinearPredictor,
)
from training.export.graph_builder import GraphBuilder

type StageScores = Mapping[str, Float64Array]

# Bounds on the weights of log P(LVO | ischemic) and log P(no LVO | ischemic) in the log-odds of
# ischemic stroke. Severity makes hemorrhage more likely, but within them it never lowers P(LVO).
_SEVERITY_BOUNDS: Final[list[CoefficientBounds]] = [(-1, 0), NON_POSITIVE]


def fit_naive_bayes(
    ischemic_scores: Float64Array,
    hemorrhage_scores: Float64Array,
    y: LabelArray,
    prior: float | None,
) -> LinearPredictor:
    """Return Gaussian naive Bayes on two stages' scores, as the log-odds of ischemic stroke.

    `y` is 1 for ischemic stroke, and `prior` its prior probability (None: its frequency). The
    classes share each score's variance, so the model is linear. A score with the wrong sign of
    effect gets weight 0.
    """
    scores = np.column_stack([ischemic_scores, hemorrhage_scores])
    means = np.array([scores[y == label].mean(axis=0) for label in (0, 1)])
    variance = ((scores - means[y]) ** 2).mean(axis=0)
    weights = np.clip((means[1] - means[0]) / (variance + 1e-6), [0, -np.inf], [np.inf, 0])
    prior_log_odds = logit(y.mean() if prior is None else prior)
    intercept = float(prior_log_odds - weights @ means.mean(axis=0))
    return LinearPredictor(tuple(weights.tolist()), intercept)


@dataclass(frozen=True, kw_only=True)
class StageCombiner:
    """The calibration of each factor of the product. It is None if the stage was not fitted."""

    stroke: StratifiedScaling | None
    lvo: StratifiedScaling | None
    bayes: LinearPredictor | None = None
    ischemic: StratifiedScaling | None = None
    hard_gate: bool = False

    @classmethod
    def fit(
        cls,
        scores: StageScores,
        strata: IndexArray,
        targets: StageTargets,
        settings: CascadeSettings,
        rows_per_patient: float,
    ) -> Self:
        """Fit on out-of-fold `scores`, for rows in `strata` (see `assign_strata`).

        The ridge penalty is `rows_per_patient`, since a patient's rows are not independent.
        """

        def calibrate(
            stage: str, terms: list[Float64Array], bounds: list[CoefficientBounds]
        ) -> StratifiedScaling:
            mask, y = targets[stage]
            matrix = np.column_stack(terms)[mask]
            return StratifiedScaling.fit(matrix, y[mask], strata[mask], bounds, rows_per_patient)

        stroke, lvo = (
            calibrate(stage, [scores[stage]], [NON_NEGATIVE]) if stage in targets else None
            for stage in ("stroke", "lvo")
        )
        if "ischemic" not in targets:
            return cls(stroke=stroke, lvo=lvo)
        mask, y = targets["ischemic"]
        bayes = fit_naive_bayes(
            scores["ischemic"][mask], scores["hemorrhage"][mask], y[mask], settings.prior
        )
        terms, bounds = [bayes(scores["ischemic"], scores["hemorrhage"])], [NON_NEGATIVE]
        if lvo:
            terms += _compute_log_probabilities(lvo(strata, scores["lvo"]))
            bounds += _SEVERITY_BOUNDS
        ischemic = calibrate("ischemic", terms, bounds)
        combiner = cls(stroke=stroke, lvo=lvo, bayes=bayes, ischemic=ischemic)
        if lvo is None:
            return combiner
        coefficients, is_lvo = lvo.coefficients.copy(), targets["lvo"][1]
        for stratum, rows in iter_large_strata(strata, is_lvo):
            coefficients[stratum] = combiner._refit_lvo_coefficients(
                {stage: values[rows] for stage, values in scores.items()},
                strata[rows],
                is_lvo[rows],
                start=coefficients[stratum],
            )
        return replace(combiner, lvo=StratifiedScaling(coefficients), hard_gate=settings.hard_gate)

    def _refit_lvo_coefficients(
        self, scores: StageScores, strata: IndexArray, is_lvo: LabelArray, start: Float64Array
    ) -> Float64Array:
        """Return the LVO stage's slope and intercept that calibrate the whole product.

        The severest deficits are mostly hemorrhages, which a monotone P(LVO) cannot express, so
        three calibrated factors can still give an overconfident product.
        """

        def compute_loss(coefficients: Float64Array) -> float:
            lvo = StratifiedScaling(np.tile(coefficients, (STRATUM_COUNT, 1)))
            log_odds = logit(replace(self, lvo=lvo).predict_proba(scores, strata)[:, 0])
            return float(np.mean(np.logaddexp(0, log_odds) - is_lvo * log_odds))

        return np.asarray(minimize(compute_loss, start, bounds=[NON_NEGATIVE, UNBOUNDED]).x)

    def predict_proba(
        self, scores: StageScores, strata: IndexArray, gated: bool = True
    ) -> Float64Array:
        """Return [rows, classes] in the order of `get_classes`. `gated` applies any hard gate."""
        probabilities = [np.ones_like(next(iter(scores.values())))]
        severity_terms: list[Float64Array] = []
        if self.lvo:
            severity_terms = _compute_log_probabilities(self.lvo(strata, scores["lvo"]))
            probabilities = [np.exp(term) for term in severity_terms]
        if self.bayes and self.ischemic:
            bayes_log_odds = self.bayes(scores["ischemic"], scores["hemorrhage"])
            if self.hard_gate and gated:
                gated_lvo = probabilities[0] * (bayes_log_odds > 0)
                probabilities = [gated_lvo, 1 - gated_lvo]
            ischemic = sigmoid(self.ischemic(strata, bayes_log_odds, *severity_terms))
            probabilities = _multiply_by_parent(probabilities, ischemic)
        if self.stroke:
            stroke = sigmoid(self.stroke(strata, scores["stroke"]))
            probabilities = _multiply_by_parent(probabilities, stroke)
        return np.column_stack(probabilities)

    def to_graph(
        self, graph: GraphBuilder, scores: Mapping[str, str], strata: str, gated: bool = True
    ) -> tuple[str, dict[str, str]]:
        """Add `predict_proba` to `graph`. Return its name, and those of the stages' outputs."""
        add = graph.add_node
        probabilities, stages, severity_terms = None, {}, []
        if self.lvo:
            stages["lvo"] = add("Sigmoid", self.lvo.to_graph(graph, strata, scores["lvo"]))
            probabilities = _add_parent_product(graph, None, stages["lvo"])
            severity_terms = [add("Log", add("Max", probabilities, 1e-300))]
        if self.bayes and self.ischemic:
            bayes_log_odds = self.bayes.to_graph(graph, scores["ischemic"], scores["hemorrhage"])
            if self.hard_gate and gated:
                gate = graph.cast(add("Greater", bayes_log_odds, 0.0))
                probabilities = _add_parent_product(graph, None, add("Mul", stages["lvo"], gate))
            for stage in ("ischemic", "hemorrhage"):
                stages[stage] = add("Sigmoid", scores[stage])
            ischemic_log_odds = self.ischemic.to_graph(
                graph, strata, bayes_log_odds, *severity_terms
            )
            stages["bayes"] = add("Sigmoid", ischemic_log_odds)
            probabilities = _add_parent_product(graph, probabilities, stages["bayes"])
        if self.stroke:
            stages["stroke"] = add("Sigmoid", self.stroke.to_graph(graph, strata, scores["stroke"]))
            probabilities = _add_parent_product(graph, probabilities, stages["stroke"])
        assert probabilities is not None
        return probabilities, stages


def _compute_log_probabilities(log_odds: Float64Array) -> list[Float64Array]:
    """Return log p and log (1 - p)."""
    return [-np.logaddexp(0, -log_odds), -np.logaddexp(0, log_odds)]


def _multiply_by_parent(
    conditionals: list[Float64Array], parent: Float64Array
) -> list[Float64Array]:
    """Return each of `conditionals` times their `parent` class's probability, then 1 - parent."""
    return [*(conditional * parent for conditional in conditionals), 1 - parent]


def _add_parent_product(graph: GraphBuilder, conditionals: str | None, parent: str) -> str:
    """Add `_multiply_by_parent` to `graph`. None stands for a single conditional of 1."""
    joint = parent if conditionals is None else graph.add_node("Mul", conditionals, parent)
    return graph.add_node("Concat", joint, graph.add_node("Sub", 1.0, parent), axis=1)
