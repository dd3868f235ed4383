"""The study's grid search over naive Bayes' prior, on the training rows' out-of-fold scores."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from training.arrays import LabelArray
from training.estimators.cascade.classifier import CascadeClassifier
from training.estimators.cascade.combiner import fit_naive_bayes
from training.estimators.cascade.targets import build_stage_targets
from training.metrics.classification import compute_rates

PRIORS: Final = tuple(np.round(np.arange(0.05, 1, 0.05), 2).tolist())


@dataclass(frozen=True)
class PriorResult:
    """The classification rates at one `prior` of ischemic stroke."""

    prior: float
    rates: dict[str, dict[str, float]]
    """`compute_rates` with `ischemic`, and with `hemorrhage`, as the positive class."""

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the two classes."""
        return (self.rates["ischemic"]["f1"] + self.rates["hemorrhage"]["f1"]) / 2


def search_prior(cascade: CascadeClassifier, diagnosis: LabelArray) -> list[PriorResult]:
    """Return a result for each of `PRIORS`, given the `diagnosis` that `cascade` was fitted to.

    The list is empty if the cascade has no stages for the type of stroke.
    """
    if "ischemic" not in cascade.stage_models_:
        return []
    mask, target = build_stage_targets(diagnosis)["ischemic"]
    ischemic_scores = cascade.out_of_fold_scores_["ischemic"][mask]
    hemorrhage_scores = cascade.out_of_fold_scores_["hemorrhage"][mask]
    y_true, results = target[mask] == 1, []
    for prior in PRIORS:
        bayes = fit_naive_bayes(ischemic_scores, hemorrhage_scores, target[mask], prior)
        y_pred = bayes(ischemic_scores, hemorrhage_scores) > 0
        rates = {
            "ischemic": compute_rates(y_true, y_pred),
            "hemorrhage": compute_rates(~y_true, ~y_pred),
        }
        results.append(PriorResult(prior, rates))
    return results


def select_prior(results: list[PriorResult]) -> float | None:
    """Return the prior with the best macro F1. Ties go to the highest, which gates fewest LVOs."""
    return max(reversed(results), key=lambda result: result.macro_f1).prior if results else None
