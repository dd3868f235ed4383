"""The method of a triage training run, and the search budget of each effort level."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final

from training.estimators.cascade.settings import StageSettings

CASCADE_LEARNER: Final = "cascade"
"""The name of each stage's default monotone learner, alongside the names in the registry."""
BEST_LEARNER: Final = "best"
CHALLENGERS: Final = ("logistic", "tree", "knn", "svm", "forest", "boosting")
TUNING_METHODS: Final = ("auto", "random", "bayesian")


@dataclass(frozen=True, kw_only=True)
class StageSearchBudget:
    """The limits of the search for one stage."""

    threshold_count: int
    """The number of completeness thresholds on which NSGA-II runs."""
    population_size: int
    generation_count: int
    trial_count: int
    challenger_trial_count: int


BUDGETS: Final = {
    "quick": StageSearchBudget(
        threshold_count=1,
        population_size=20,
        generation_count=8,
        trial_count=2,
        challenger_trial_count=0,
    ),
    "standard": StageSearchBudget(
        threshold_count=3,
        population_size=100,
        generation_count=100,
        trial_count=15,
        challenger_trial_count=10,
    ),
    "thorough": StageSearchBudget(
        threshold_count=20,
        population_size=100,
        generation_count=200,
        trial_count=50,
        challenger_trial_count=40,
    ),
}


@dataclass(frozen=True)
class TriageRecipe:
    """The choices of method. The command's options override those of a named recipe."""

    name: str = "default"
    test_fraction: float = 0.25
    learner: str = CASCADE_LEARNER
    inputs: str = "extend"
    """`extend` adds the selected features to a stage's default inputs; `replace` uses only them."""
    objective: str | None = None
    """The objective of every stage. None uses the stage's entry in `objectives`, else the AUC."""
    objectives: Mapping[str, str] = field(default_factory=dict)
    tuning: str = "auto"
    """One of `TUNING_METHODS`. `auto` is Bayesian for expensive learners, else random."""
    smote: str | None = None
    """`always` or `never`. None tries SMOTE where the classes are imbalanced."""
    prior: float | None = None
    hard_gate: bool = False
    fixed_stages: Mapping[str, StageSettings] = field(default_factory=dict)
    """Stages whose learner and hyperparameters are not tuned."""

    @property
    def has_revision_layer(self) -> bool:
        """Whether a revision layer follows the cascade. A recipe that fixes the model has none."""
        is_open_learner = self.learner in (CASCADE_LEARNER, BEST_LEARNER)
        return is_open_learner and self.inputs == "extend" and not self.hard_gate

    def get_objective(self, stage: str) -> str:
        """Return the name of the objective that the search maximises for `stage`."""
        return self.objective or self.objectives.get(stage, "auc")


_PUBLISHED_TREE: Final = {"criterion": "gini", "max_depth": 2, "min_samples_leaf": 10}
_PUBLISHED_BOOSTING: Final = {"max_iter": 600, "max_depth": 4, "learning_rate": 0.1}
# The closest to the study's unregularised boosting that a bundle allows: a leaf holds five
# patients, each with three rows.
_UNREGULARISED: Final = {"monotonic_cst": None, "l2_regularization": 0.0, "min_samples_leaf": 15}
RECIPES: Final = {
    "default": TriageRecipe(),
    "paper": TriageRecipe(
        name="paper",
        test_fraction=0.3,
        inputs="replace",
        objectives={"ischemic": "recall", "hemorrhage": "precision", "lvo": "auc"},
        prior=0.6,
        hard_gate=True,
        fixed_stages={
            "ischemic": StageSettings("tree", _PUBLISHED_TREE, smote=True),
            "hemorrhage": StageSettings("knn", {"n_neighbors": 2}, smote=True),
            "lvo": StageSettings("boosting", _PUBLISHED_BOOSTING | _UNREGULARISED),
        },
    ),
}
