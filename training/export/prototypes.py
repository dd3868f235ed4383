"""Prototypes: means of similar patients, for learners that would otherwise store patients' rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from models.inference.probability import Float64Array
from training.export.parity import ExportError

MIN_PROTOTYPE_SIZE = 5


@dataclass(frozen=True)
class Prototypes:
    """A partition of rows into groups, with each group's mean (`centres`) and row count."""

    centres: Float64Array
    sizes: NDArray[np.intp]
    assignments: NDArray[np.intp]
    """For each row, the index of its prototype."""

    def compute_means(self, values: ArrayLike) -> Float64Array:
        """Return each group's mean of `values`, which is [rows] or [rows, k]."""
        array = np.asarray(values, dtype=np.float64)
        sums = np.zeros((len(self.sizes), *array.shape[1:]))
        np.add.at(sums, self.assignments, array)
        return np.asarray((sums.T / self.sizes).T)


def build_prototypes(
    rows: ArrayLike, max_count: int = 256, labels: ArrayLike | None = None
) -> Prototypes:
    """Partition complete `rows`, one per patient, into about `max_count` groups of five or more.

    Groups are bisected along their principal axis, so the result is deterministic. With `labels`,
    each group has a single label. Raises `ExportError` if a label has under five rows.
    """
    matrix = np.asarray(rows, dtype=np.float64)
    group_size = max(MIN_PROTOTYPE_SIZE, -(-len(matrix) // max_count))
    strata = np.zeros(len(matrix)) if labels is None else np.asarray(labels)
    groups = []
    for label in np.unique(strata):
        members = np.flatnonzero(strata == label)
        if len(members) < MIN_PROTOTYPE_SIZE:
            raise ExportError(
                f"a prototype needs {MIN_PROTOTYPE_SIZE} patients; found {len(members)}"
            )
        groups += _bisect(matrix, members, max(1, len(members) // group_size))
    assignments = np.empty(len(matrix), dtype=np.intp)
    for index, members in enumerate(groups):
        assignments[members] = index
    centres = np.array([matrix[members].mean(axis=0) for members in groups])
    return Prototypes(centres, np.bincount(assignments), assignments)


def _bisect(
    matrix: Float64Array, members: NDArray[np.intp], group_count: int
) -> list[NDArray[np.intp]]:
    if group_count == 1:
        return [members]
    ordered = members[np.argsort(_project_on_principal_axis(matrix[members]), kind="stable")]
    split_index = len(members) * (group_count // 2) // group_count
    return _bisect(matrix, ordered[:split_index], group_count // 2) + _bisect(
        matrix, ordered[split_index:], group_count - group_count // 2
    )


def _project_on_principal_axis(rows: Float64Array) -> Float64Array:
    """Return approximate first principal component scores: two steps of power iteration."""
    centred = rows - rows.mean(axis=0)
    projection = centred @ centred[np.argmax(np.einsum("ij,ij->i", centred, centred))]
    return np.asarray(centred @ (projection @ centred))
