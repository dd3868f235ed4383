"""The hyperparameters of the cascade and of its stages."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Final

STAGES: Final = ("stroke", "ischemic", "hemorrhage", "lvo")


@dataclass(frozen=True)
class StageSettings:
    """The hyperparameters of one binary stage. The field names are stored in a bundle."""

    learner: str | None = None
    """A name in `training.learners.LEARNERS`. None is the stage's default, monotone learner."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    inputs: tuple[str, ...] | None = None
    """Names of fields, features or derived columns. None means `get_default_inputs`."""
    smote: bool = False


@dataclass(frozen=True)
class CascadeSettings:
    """The hyperparameters of a `CascadeClassifier`."""

    stroke: StageSettings = StageSettings()
    ischemic: StageSettings = StageSettings()
    hemorrhage: StageSettings = StageSettings()
    lvo: StageSettings = StageSettings()
    prior: float | None = None
    """Naive Bayes' prior of ischemic stroke; None uses its frequency among the strokes.
    Calibration cancels it, so it affects only the hard gate."""
    hard_gate: bool = False
    """As in the Madrid study: P(LVO) is 0 unless naive Bayes classifies the stroke as ischemic."""
    fold_count: int = 5
    masked_copy_count: int = 2
    """The number of copies of each row, with some inputs masked, that are added for fitting."""
    effective_patient_count: int | None = None
    """The number of real patients behind the rows, if it is smaller. It widens the intervals."""

    def get_stage(self, name: str) -> StageSettings:
        """Return the settings of the stage `name`, one of `STAGES`."""
        stage: StageSettings = getattr(self, name)
        return stage
