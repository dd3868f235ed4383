"""The estimator of every ordinal candidate: a learner fitted on one of three predictor sets."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Final, Self

import numpy as np

from models.inference.probability import Float64Array
from models.manifest import ModelInput
from training.arrays import IndexArray
from training.data.dataset import Dataset
from training.data.encoding import Matrix
from training.estimators.ordinal.importance import compute_predictor_importance
from training.estimators.ordinal.imputation import RegressionImputer
from training.estimators.ordinal.model import OrdinalModel, OutputHead
from training.estimators.ordinal.regression import fit_multinomial, fit_proportional_odds
from training.model_selection.candidate import Candidate
from training.model_selection.task import FitCache

REGRESSION_HEADS: Final[dict[str, OutputHead]] = {
    "proportional-odds": "ordinal",
    "multinomial": "multinomial",
}
NETWORK_HEADS: Final[dict[str, OutputHead]] = {
    "network-ordinal": "ordinal",
    "network-multinomial": "multinomial",
}
ADDED_PREDICTOR_COUNT: Final = 8
_RANKING_CANDIDATE = Candidate("network-multinomial", selection="all")


@dataclass(kw_only=True)
class OrdinalClassifier:
    """Fits `candidate.learner` on the predictor set `candidate.selection`.

    The set `concise` is `concise_indices`, `extended` adds the most important other predictors,
    and `all` has every predictor as a token. Classifiers fitted on the same rows may share a
    `cache`, which holds their imputations and the importance ranking.
    """

    candidate: Candidate
    predictors: Sequence[ModelInput]
    concise_indices: tuple[int, ...]
    level_count: int
    imputation_count: int
    """Also the number of networks that are averaged, each with its own validation split."""
    seed: int = 0
    cache: FitCache = field(default_factory=FitCache)
    predictor_indices_: list[int] = field(init=False, repr=False)
    model_: OrdinalModel = field(init=False, repr=False)

    def fit(self, X: Matrix, y: IndexArray, *, groups: IndexArray | None = None) -> Self:
        """Fit on `X` (NaN is missing) and the level indices `y`. `groups` is each row's patient."""
        train = Dataset.from_arrays(X, y, groups)
        if self.candidate.selection == "all":
            self.predictor_indices_ = list(range(len(self.predictors)))
        elif self.candidate.selection == "extended":
            self.predictor_indices_ = [*self.concise_indices, *self.select_added_predictors(train)]
        else:
            self.predictor_indices_ = list(self.concise_indices)
        fit = self._fit_network if self.candidate.learner in NETWORK_HEADS else self._fit_regression
        self.model_ = self.cache.get_or_compute(self.candidate, lambda: fit(train))
        return self

    def predict_proba(self, X: Matrix) -> Float64Array:
        """Return the probabilities [rows, levels]. `X` has a column for each of `predictors`."""
        return self.model_.predict_proba(X[:, self.predictor_indices_])

    def compute_importance(self, train: Dataset) -> Float64Array:
        """Return each predictor's SHAP importance in a token network fitted on `train`.

        `train` must be the rows that `cache` belongs to, so no test row affects the ranking.
        """

        def compute() -> Float64Array:
            ranker = replace(self, candidate=_RANKING_CANDIDATE)
            ranker.fit(train.X_fit, train.y, groups=train.patients)
            return compute_predictor_importance(ranker.model_, train.X_fit, self.seed)

        return self.cache.get_or_compute("importance", compute)

    def select_added_predictors(self, train: Dataset) -> list[int]:
        """Return the predictors that the extended set adds on `train`, most important first."""
        importance = self.compute_importance(train)
        addable = list_addable_predictors(self.predictors, self.concise_indices)
        return sorted(addable, key=lambda index: -importance[index])[:ADDED_PREDICTOR_COUNT]

    def _impute(self, train: Dataset) -> tuple[RegressionImputer, list[Matrix]]:
        def compute() -> tuple[RegressionImputer, list[Matrix]]:
            X, rng = train.X[:, self.predictor_indices_], np.random.default_rng(self.seed)
            predictors = [self.predictors[index] for index in self.predictor_indices_]
            imputer = RegressionImputer.fit(predictors, X)
            return imputer, imputer.draw_imputations(X, train.y, self.imputation_count, rng)

        return self.cache.get_or_compute(("imputations", self.candidate.selection), compute)

    def _fit_regression(self, train: Dataset) -> OrdinalModel:
        """Average the coefficients over the imputations, following Rubin's rules."""
        imputer, designs = self._impute(train)
        head = REGRESSION_HEADS[self.candidate.learner]
        fit = fit_multinomial if head == "multinomial" else fit_proportional_odds
        fits = [fit(design.astype(np.float64), train.y, self.level_count) for design in designs]
        weights, bias = (np.mean(values, axis=0) for values in zip(*fits, strict=True))
        return OrdinalModel(imputer, [(weights, bias)], head, prior=np.ones(self.level_count))

    def _fit_network(self, train: Dataset) -> OrdinalModel:
        from training.estimators.ordinal.network_training import OrdinalNetworkTrainer

        head, member_count = NETWORK_HEADS[self.candidate.learner], self.imputation_count
        trainer = OrdinalNetworkTrainer(train.y, self.level_count, head, self.seed)
        if self.candidate.selection == "all":
            return trainer.fit_token_network(self.predictors, train.X, train.patients, member_count)
        imputer, designs = self._impute(train)
        # Complete data has a single imputation, which every member then uses.
        return trainer.fit_dense_network(imputer, (designs * member_count)[:member_count])


def list_addable_predictors(
    predictors: Sequence[ModelInput], concise_indices: Sequence[int]
) -> list[int]:
    """Return the indices of the `predictors` that are neither concise nor free text."""
    return [
        index
        for index, predictor in enumerate(predictors)
        if predictor.kind != "text" and index not in concise_indices
    ]
