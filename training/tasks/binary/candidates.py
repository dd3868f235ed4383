"""The candidates that the binary task compares, and the search budget of each effort level."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ingest.core.errors import InputError
from training.estimators.networks.availability import (
    MISSING_EXTRA_MESSAGE,
    are_networks_available,
    require_networks,
)
from training.learners import LEARNERS
from training.model_selection.candidate import Candidate
from training.options import Effort

logger = logging.getLogger(__name__)

SELECTION_TITLES = {"forward": "forward selection", "mrmr": "MRMR", "all": "all predictors"}
NETWORK_TITLES = {"network": "Fully connected network", "graph": "Population-graph network"}
LEARNER_TITLES = {name: learner.title for name, learner in LEARNERS.items()} | NETWORK_TITLES
"""Ordered from the simplest learner to the most complex."""

DISCHARGE_CANDIDATES = tuple(
    Candidate(learner, selection="forward", smote=smote)
    for learner in ("linear_svm", "pca_linear_svm", "tree", "forest", "naive_bayes", "logistic")
    for smote in (False, True)
)
THROMBECTOMY_CANDIDATES = tuple(
    Candidate(learner, selection="mrmr")
    for learner in ("logistic", "forest", "boosting", *NETWORK_TITLES)
)
# Neither paper fits a model on all predictors, although that is often the best.
DEFAULT_CANDIDATES = (
    *DISCHARGE_CANDIDATES,
    *THROMBECTOMY_CANDIDATES,
    Candidate("logistic", selection="all"),
    Candidate("boosting", selection="all"),
)


@dataclass(frozen=True, kw_only=True)
class BinaryBudget:
    """The amount of cross-validation and tuning at one effort level."""

    outer_fold_count: int
    inner_fold_count: int
    sufficient_row_count: int
    """Inner folds are skipped once this many rows are scored: more would change no selection."""
    trial_count: int
    """The number of hyperparameter settings tried in addition to the default."""
    max_network_rounds: int
    learning_rates: tuple[float, ...]
    """The graph network uses the first; the fully connected network is tuned over all."""
    parameter_overrides: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Fixed hyperparameters, by learner."""


BUDGETS: dict[Effort, BinaryBudget] = {
    "quick": BinaryBudget(
        outer_fold_count=3,
        inner_fold_count=2,
        sufficient_row_count=1000,
        trial_count=0,
        max_network_rounds=15,
        learning_rates=(0.005,),
        parameter_overrides={"forest": {"n_estimators": 15}, "boosting": {"max_iter": 40}},
    ),
    "standard": BinaryBudget(
        outer_fold_count=10,
        inner_fold_count=3,
        sufficient_row_count=4000,
        trial_count=2,
        max_network_rounds=60,
        learning_rates=(0.001,),
        parameter_overrides={"forest": {"n_estimators": 40}},
    ),
    "thorough": BinaryBudget(
        outer_fold_count=10,
        inner_fold_count=5,
        sufficient_row_count=50_000,
        trial_count=6,
        max_network_rounds=200,
        learning_rates=(0.001, 0.01, 0.0001),
    ),
}


def format_candidate(candidate: Candidate) -> str:
    """Return the title of `candidate`, such as "Decision tree (forward selection, SMOTE)"."""
    smote = ", SMOTE" if candidate.smote else ""
    return f"{LEARNER_TITLES[candidate.learner]} ({SELECTION_TITLES[candidate.selection]}{smote})"


def filter_candidates(
    candidates: Sequence[Candidate],
    *,
    effort: Effort,
    learner: str | None = None,
    selection: str | None = None,
    smote: bool | None = None,
) -> tuple[Candidate, ...]:
    """Adapt `candidates` to a forced `learner`, `selection` or `smote`; None forces nothing.

    A forced SVM is also tried with a linear kernel, because the radial one is fitted on
    prototypes and needs many events. Forcing SMOTE keeps each candidate without SMOTE in the
    comparison. Networks are dropped without JAX, and from `DEFAULT_CANDIDATES` at quick effort.
    """
    if learner in NETWORK_TITLES:
        require_networks()
        if smote:
            raise InputError("networks are not trained with SMOTE")
    without_networks = [item for item in candidates if item.learner not in NETWORK_TITLES]
    if learner:
        learners = (learner.replace("svm", "linear_svm"), learner)
        candidates = [
            *(item for item in candidates if item.learner in learners),
            *(Candidate(name, selection="all") for name in learners if name in LEARNER_TITLES),
        ]
    elif len(without_networks) < len(candidates) and not are_networks_available():
        logger.warning("Comparing the other learners only, as %s", MISSING_EXTRA_MESSAGE)
        candidates = without_networks
    elif smote or (effort == "quick" and candidates == DEFAULT_CANDIDATES):
        candidates = without_networks
    adapted = (
        Candidate(item.learner, selection=selection or item.selection, smote=uses_smote)
        for item in candidates
        for uses_smote in {None: (item.smote,), False: (False,), True: (False, True)}[smote]
    )
    return tuple(dict.fromkeys(adapted))
