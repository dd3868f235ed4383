"""The description of one model configuration that model selection can compare."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Candidate:
    """A learner with its hyperparameters and predictors. A task turns it into an estimator."""

    learner: str
    selection: str = "all"
    """The task's name for the method that selects predictors within each fold."""
    feature_count: int | None = None
    """How many of the ranked predictors to use; None uses all that `selection` returns."""
    feature_indices: tuple[int, ...] | None = None
    """Columns of `Dataset.X` that are fixed before cross-validation; None leaves them open."""
    parameters: dict[str, Any] = field(default_factory=dict, hash=False)
    """Overrides of the learner's default hyperparameters."""
    smote: bool = False
    """Whether each fold's training rows are balanced with SMOTE."""
