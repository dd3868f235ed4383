"""`Dataset`, the container of labelled rows that every training task uses."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Final, Self

import numpy as np
from numpy.typing import NDArray

from ingest.core.errors import InputError
from ingest.schema.columns import Columns, take_rows
from ingest.tables.table import Table
from models.inference.graph_inputs import add_derived_columns, build_input_matrix
from models.inference.support import count_support
from models.manifest import DerivedColumn, ModelInput
from training.arrays import MIN_CELL_COUNT, BoolArray, IndexArray, LabelArray
from training.data.cohort_summary import CohortSummary
from training.data.diagnoses import ISCHEMIC, ISCHEMIC_SUBTYPES
from training.data.exclusions import get_table_warnings, group_by_reason, log_excluded_columns
from training.data.stroke_form import mask_examination_items

logger = logging.getLogger(__name__)

_AUGMENTED_FRACTION: Final = 0.2


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Labelled rows, the patients that they belong to, and where they came from.

    Every array has one entry for each row. A missing value is NaN.
    """

    X: NDArray[Any]
    """[rows, predictors], as recorded. It has no columns if the model reads `columns` instead."""
    y: LabelArray
    """Class names, flags, level indices, or [rows, outputs] for a model with several outputs."""
    patients: IndexArray
    """An index that the rows of one patient share."""
    groups: IndexArray
    """The units that a split keeps together: hospitals, or else patients."""
    X_augmented: NDArray[Any] | None = None
    """For the stroke form: `X` with a fraction of the examinations masked, to fit on."""
    X_masked: NDArray[Any] | None = None
    """For the stroke form: `X` with every examination masked, to test on."""
    columns: Columns = field(default_factory=dict)
    """The inputs by name, as a bundle receives them."""
    characteristics: Columns = field(default_factory=dict)
    """Descriptive variables in the catalogue's coding, which a model's inputs may not share."""

    predictors: tuple[ModelInput, ...] = ()
    """The columns of `X`: inputs, or values derived from them."""
    inputs: tuple[ModelInput, ...] = ()
    """The entries of `columns` that a form or table supplies."""
    derived: tuple[DerivedColumn, ...] = ()
    label_column: str = ""
    group_column: str | None = None
    table_row_count: int = 0
    flow: tuple[tuple[str, int], ...] = ()
    """The table's row count, then each reason for excluding rows with its row count."""
    cohort_summary: CohortSummary | None = None
    """How the table was built from raw records, if `cohort` wrote it."""
    excluded_columns: dict[str, str] = field(default_factory=dict)
    """The reason why each of the table's unused columns was excluded."""
    warnings: tuple[str, ...] = ()

    @classmethod
    def from_arrays(
        cls, X: NDArray[Any], y: LabelArray, patients: IndexArray | None = None
    ) -> Self:
        """Return a dataset that is grouped by `patients`. None makes each row its own patient."""
        patients = np.arange(len(y)) if patients is None else patients
        return cls(X=X, y=y, patients=patients, groups=patients, table_row_count=len(y))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def X_fit(self) -> NDArray[Any]:
        """The matrix that estimators are fitted on: `X_augmented` if there is one, else `X`."""
        return self.X if self.X_augmented is None else self.X_augmented

    @property
    def patient_count(self) -> int:
        """The number of distinct patients, which may be less than the number of rows."""
        return len(np.unique(self.patients))

    def count_patients(self, mask: BoolArray) -> int:
        """Return the number of distinct patients in the rows where `mask` is true."""
        return len(np.unique(self.patients[mask]))

    def count_support(self) -> dict[str, int]:
        """Return the number of patients with each unusual presentation in their first row.

        Bundles publish these counts, so one under `MIN_CELL_COUNT` is returned as 0.
        """
        first_rows = np.unique(self.patients, return_index=True)[1]
        counts = count_support(take_rows(self.columns, first_rows))
        return {name: count if count >= MIN_CELL_COUNT else 0 for name, count in counts.items()}

    def match_classes(self, classes: Sequence[str]) -> BoolArray:
        """Return [rows, classes]: whether each row's label is compatible with each of `classes`.

        `ischemic` is compatible with both of its subtypes, as a label and as a class.
        """
        matches = np.column_stack([self.y == name for name in classes])
        for index, name in enumerate(classes):
            if name in ISCHEMIC_SUBTYPES:
                matches[:, index] |= self.y == ISCHEMIC
            elif name == ISCHEMIC:
                matches[:, index] |= np.isin(self.y, ISCHEMIC_SUBTYPES)
        return matches

    def find_predictor(self, name: str) -> int | None:
        """Return the column of `X` that holds the predictor `name`, or None if there is none."""
        names = [item.name for item in self.predictors]
        return names.index(name) if name in names else None

    def get_predictor_names(self, indices: Sequence[int]) -> list[str]:
        """Return the names of the columns of `X` at `indices`."""
        return [self.predictors[index].name for index in indices]

    def take(self, indices: IndexArray) -> Self:
        """Return the dataset of the rows at `indices`."""
        return replace(
            self._index_matrices(indices),
            y=self.y[indices],
            patients=self.patients[indices],
            groups=self.groups[indices],
            columns=take_rows(self.columns, indices),
            characteristics=take_rows(self.characteristics, indices),
        )

    def exclude_rows(self, mask: BoolArray, reason: str) -> Self:
        """Return the rows where `mask` is false, with `reason` appended to `flow`."""
        step = (f"Left out: {reason}", int(mask.sum()))
        return replace(self.take(np.flatnonzero(~mask)), flow=(*self.flow, step))

    def exclude_unanswered_rows(self, is_answered: BoolArray) -> Self:
        """Return the rows where `is_answered` is true: those that a model's figures cover.

        A report describes only these. Otherwise, the difference between two of its tables would
        give the diagnosis of a patient whose probabilities were withheld.
        """
        return self if is_answered.all() else self.exclude_rows(~is_answered, "no probability")

    def select_predictors(self, indices: Sequence[int]) -> Self:
        """Return the dataset with only the predictors at `indices`."""
        predictors = tuple(self.predictors[index] for index in indices)
        return replace(self._index_matrices((slice(None), list(indices))), predictors=predictors)

    def with_labels(self, y: LabelArray) -> Self:
        """Return the same rows with the labels `y`."""
        return replace(self, y=y)

    def with_masked_examinations(self, seed: int) -> Self:
        """Return a stroke-form dataset with `X_augmented` and `X_masked` set.

        In hospital data a blank item indicates severity; in an ambulance it may only be skipped.
        """

        def build_matrix(fraction: float, mask_seed: int) -> NDArray[Any]:
            masked = mask_examination_items(self.columns, fraction, mask_seed)
            names = [item.name for item in self.predictors]
            return build_input_matrix(add_derived_columns(masked, self.derived), names)

        return replace(
            self,
            X_augmented=build_matrix(_AUGMENTED_FRACTION, seed),
            X_masked=build_matrix(1, seed + 1),
        )

    def require_sample_size(
        self, classes: Sequence[str], min_events: int, min_groups: int, purpose: str
    ) -> None:
        """Raise `InputError` without `min_events` patients in each class and `min_groups` groups.

        `purpose` names what needs them, for the message.
        """
        counts = {name: self.count_patients(self.y == name) for name in classes}
        require_events(counts, min_events, source=None, purpose=purpose)
        if len(np.unique(self.groups)) < min_groups:
            raise InputError(f"holding out groups needs at least {min_groups} of them")

    def log_exclusions(self) -> None:
        """Log the excluded columns with their reasons, then `warnings`."""
        log_excluded_columns(group_by_reason(self.excluded_columns))
        for warning in self.warnings:
            logger.warning(warning)

    def log_excluded_rows(self, table: Table) -> None:
        """Log each step of `flow` that excluded rows of `table`, then the table's warnings."""
        for step, row_count in self.flow[1:]:
            if row_count:
                logger.warning(f"{step} ({row_count:,} of {len(table):,} rows)")
        for warning in get_table_warnings(table):
            logger.warning(warning)

    def _index_matrices(self, index: Any) -> Self:
        return replace(
            self,
            X=self.X[index],
            X_augmented=None if self.X_augmented is None else self.X_augmented[index],
            X_masked=None if self.X_masked is None else self.X_masked[index],
        )


def require_events(
    counts: Mapping[str, int], min_count: int, source: str | None, purpose: str
) -> None:
    """Raise `InputError` unless each class in `counts` has at least `min_count` patients.

    The message names `purpose`, the file `source`, and how many patients each class lacks.
    """
    shortfalls = [
        f"{name} has {count} ({min_count - count} more needed)"
        for name, count in counts.items()
        if count < min_count
    ]
    if shortfalls:
        cause = f"too few events: {purpose} needs at least {min_count} patients in each class; "
        raise InputError(cause + ", ".join(shortfalls), source=source)
