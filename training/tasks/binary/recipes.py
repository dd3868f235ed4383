"""Named presets of the binary task: each paper's method, and the bundled model's."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ingest.tables import read_table
from ingest.tables.table import Table
from training.data.public import ist
from training.model_card import ModelCard
from training.model_selection.candidate import Candidate
from training.tasks.binary.candidates import (
    DEFAULT_CANDIDATES,
    DISCHARGE_CANDIDATES,
    THROMBECTOMY_CANDIDATES,
)


@dataclass(frozen=True, kw_only=True)
class BinaryRecipe:
    """Default values for `ictus-train binary`. Command-line options take precedence."""

    candidates: tuple[Candidate, ...] = DEFAULT_CANDIDATES
    max_missing_fraction: float = 0.5
    columns: tuple[str, ...] = ()
    learner: str | None = None
    selection: str | None = None
    smote: bool | None = None
    stroke_form: bool = False
    label: str | None = None
    """If set, the only label column that `card` describes."""
    table_reader: Callable[[Path], Table] = read_table
    card: ModelCard = field(default_factory=ModelCard)


RECIPES = {
    "discharge": BinaryRecipe(candidates=DISCHARGE_CANDIDATES, max_missing_fraction=0.1),
    "six-variable-svm": BinaryRecipe(
        columns=(
            "nihss",
            "age",
            "platelets",
            "glucose_m*",
            "heart_failure",
            "myocardial_infarction",
        ),
        learner="linear_svm",
        selection="all",
        smote=True,
    ),
    "thrombectomy": BinaryRecipe(candidates=THROMBECTOMY_CANDIDATES, max_missing_fraction=0.1),
    "stroke-mortality": BinaryRecipe(
        learner="logistic",
        selection="all",
        smote=False,
        stroke_form=True,
        label="death_14d",
        table_reader=ist.read_ist_table,
        card=replace(ist.CARD, title="Stroke mortality", outcome="Death within 14 days"),
    ),
}
